"""Domain records as rows of the log."""

import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from judges.core.check import CHECK
from judges.core.digests import digest
from judges.core.exchange import Failure, Reply, Request, ToolCall, ToolResult, Usage
from judges.core.panel import Judge
from judges.core.record import Json
from judges.core.review import ImportedGrade, Review, ReviewKey, Slot
from judges.core.rubric import Rubric
from judges.core.study import Problem, Submission
from judges.store.journal import Entry


class Texts:
    """Keeps each long text once. A prompt is the same for every judge, and its opening for every review."""

    def __init__(self, stored: set[str]) -> None:
        self._stored = stored

    def add(self, text: str | Callable[[], str], entries: list[Entry]) -> str:
        """The text's key. If the text is new, an entry for it is added to `entries`."""
        key = digest((text if isinstance(text, str) else text()).encode(errors="replace"))
        if key not in self._stored:
            self._stored.add(key)
            entries.append(Entry("texts", {"key": key, "text": text}))
        return key


def problem(problem: Problem) -> Entry:
    keys = {"statement_key": problem.statement_key, "reference_key": problem.reference_key}
    return Entry("problems", {"problem_id": problem.id, **problem.model_dump(exclude={"id"}), **keys})


def submission(submission: Submission, texts: Texts) -> list[Entry]:
    """The submission's new texts, then the submission. A binary file is kept by name and size only."""
    entries: list[Entry] = []
    row = submission.model_dump(exclude={"body", "attachments", "stored_key"})
    row["text_key"] = texts.add(submission.body, entries)
    row["submission_key"] = submission.key
    row["files"] = [
        {
            "path": file.path,
            "bytes": len(file.content),
            "text_key": None if file.text is None else texts.add(file.text, entries),
        }
        for file in submission.attachments
    ]
    return [*entries, Entry("submissions", row)]


def rubric(rubric: Rubric) -> Entry:
    passing = rubric.passing()
    row = {
        "rubric": rubric.name,
        "definition": rubric.model_dump(mode="json", exclude_defaults=True),
        "rubric_key": rubric.key,
        "scale_key": rubric.scale_key,
        "uses_reference": rubric.reference != "hidden" or rubric.check is not None,
        "has_check": rubric.check is not None,
        "grades": [
            {"grade": step.grade, "outcome": step.outcome, "passed": step.grade in passing} for step in rubric.scale
        ],
    }
    return Entry("rubrics", row)


def judge(judge: Judge, *, by_default: bool) -> Entry:
    row = {"judge": judge.name, "model": judge.model, "definition": judge.storable(), "judge_key": judge.key}
    return Entry("judges", row | {"by_default": by_default})


def checker() -> Entry:
    """A check fills slots as a judge does. What it does is part of the rubric's key."""
    return Entry("judges", {"judge": CHECK, "model": None, "definition": None, "judge_key": CHECK, "by_default": False})


def seat(rubric: str, judge: str, tools: tuple[str, ...]) -> Entry:
    return Entry("seats", {"rubric": rubric, "judge": judge, "tools": ",".join(sorted(tools))})


def slot(slot: Slot) -> Entry:
    return Entry("slots", slot._asdict())


def bundled(files: dict[str, str]) -> Iterator[Entry]:
    return (Entry("bundled", {"path": path, "text": text}) for path, text in files.items())


def retirement(kind: str, name: str, *, retired: bool) -> Entry:
    return Entry("retirements", {"kind": kind, "name": name, "retired": retired})


def request(
    ticket: ReviewKey, turn: int, request: Request, answer: Reply | Failure, seconds: float, texts: Texts
) -> list[Entry]:
    entries: list[Entry] = []
    reply = answer if isinstance(answer, Reply) else None
    usage = reply.usage if reply else None
    row = _filed_under(ticket) | {
        "turn": turn,
        "message_keys": [texts.add(_json(message), entries) for message in request.messages],
        "options_key": texts.add(_json(request.options), entries),
        "outcome": answer.kind if isinstance(answer, Failure) else "answered",
        "error": answer.detail if isinstance(answer, Failure) else None,
        **{name: getattr(reply, name, None) for name in ("message", "finish_reason", "response")},
        **{name: getattr(usage, name, None) for name in Usage.model_fields},
        "cost_usd": answer.cost_usd,
        "seconds": round(seconds, 3),
    }
    return [*entries, Entry("requests", row)]


def tool_result(ticket: ReviewKey, turn: int, position: int, call: ToolCall, result: ToolResult) -> Entry:
    asked = {"turn": turn, "position": position, "tool": call.name, "arguments": call.arguments}
    return Entry("tool_results", _filed_under(ticket) | asked | dict(result))


def review(ticket: ReviewKey, review: Review) -> Entry:
    reply = review.reply or {}
    findings = {"overclaim": reply.get("overclaim"), "summary": reply.get("summary")}
    return Entry("reviews", _filed_under(ticket) | dict(review) | findings)


def imported(given: ImportedGrade, bound_to: Json) -> Entry:
    """`bound_to` has the rubric, the keys of the scale and of the texts, and the time."""
    row = {name: value for name, value in zip(given._fields[:-1], given, strict=False) if value is not None}
    return Entry("imports", row | bound_to)


def audit(seed: int, frame: list[Json], items: list[Json], *, is_random: bool) -> Entry:
    kept = ("item", "problem_id", "solver", "attempt", "statement_key", "submission_key")
    issued = [{name: item[name] for name in kept} | {"is_drawn": is_random} for item in items]
    return Entry("audits", {"seed": seed, "frame": frame, "items": issued})


def now() -> str:
    return datetime.now(UTC).replace(tzinfo=None).isoformat()


def _filed_under(ticket: ReviewKey) -> Json:
    return ticket.slot._asdict() | {"content_key": ticket.content_key, "round": ticket.round, "recorded_at": now()}


def _json(value: Json) -> str:
    return json.dumps(value, separators=(",", ":"))
