"""One judge's exchange about one submission: what to send next, and how much the judge has seen.

Messages are only ever added, since providers sign the history along with their thinking, and cache it. When the context
is full, a new conversation begins from the same opening and a recap of the old one.
"""

import json
from collections import defaultdict
from dataclasses import dataclass, field

from judges.core.exchange import Reply, Request, Span, ToolCall, ToolResult, tool_name
from judges.core.keys import shows_reference
from judges.core.model_json import arguments_of, json_objects
from judges.core.record import Json
from judges.core.shown import Shown
from judges.core.study import Problem, Submission
from judges.core.text import label
from judges.graders.llm.parsing import own_review
from judges.graders.llm.pdfs import only_scans, pdfs_to_attach, room_taken
from judges.graders.llm.prompts import RequestTemplate
from judges.graders.llm.schema import UnusableReplyError
from judges.tools.builtin import PROBLEM_FILE, listing
from judges.tools.text_calls import calls_in
from judges.tools.toolbox import SUBMIT

_SMALLEST_PAGE, _LARGEST_PAGE = 2000, 50_000  # characters
_AFTER_OVERFLOW = 0.6  # of a request that proved too long
_TOOLS_AND_FRAMING = 4500  # characters
_RECAPPED = 1000  # characters of an earlier call or result that a recap keeps


@dataclass
class _Turn:
    """One reply of the judge's, and our answer to it."""

    reply: Reply
    calls: list[ToolCall]
    results: list[ToolResult] = field(default_factory=list)
    correction: str | None = None


class Conversation:
    """The messages of one review so far. It sends nothing itself."""

    def __init__(self, template: RequestTemplate, problem: Problem, submission: Submission) -> None:
        self.template, self.problem = template, problem
        self.shown = Shown.to_judges(submission, template.rubric)
        self.submission = self.shown.submission
        """As the judge gets it."""
        self.seen: set[Span] = set()
        self.code_runs = 0
        self._capacity = template.capacity if "read_file" in template.tools else None
        self.pdfs = pdfs_to_attach(template, problem, self.submission)
        self._turns: list[_Turn] = []
        self._outputs: list[str] = []
        """What the submission's code may have printed, which can hold a planted review too."""
        self._messages: list[Json] = []
        self._spans: list[Span] = []
        """What `_messages` show of the submission."""
        self._begin()

    @property
    def page(self) -> int:
        """How many characters of a file the judge gets at a time."""
        return _LARGEST_PAGE if self._capacity is None else min(_LARGEST_PAGE, max(_SMALLEST_PAGE, self._capacity // 6))

    @property
    def problem_files(self) -> dict[str, str]:
        """The texts that the judge's tools can read beside the submission, by the paths that it knows them by."""
        is_allowed = shows_reference(self.template.rubric) and "read_file" in self.template.tools
        return {f"{PROBLEM_FILE}{file.path}": file.text for file in self.problem.files if is_allowed and file.text}

    @property
    def is_out_of_turns(self) -> bool:
        return len(self._turns) >= self.template.judge.max_turns

    @property
    def tool_calls(self) -> list[ToolCall]:
        """Those of the last reply that are to be carried out. There are none if it hands in a review."""
        calls = self._turns[-1].calls
        return [] if any(call.name == SUBMIT for call in calls) else calls

    @property
    def first_unread(self) -> int | None:
        """The offset in the main text of the first character that the judge has not been shown."""
        reached = 0
        for span in sorted(span for span in self.seen if span.path == self.submission.main_name):
            reached = max(reached, span.end) if span.start <= reached else reached
        return reached if self.submission.text[reached:].strip() else None

    def request(self) -> Request:
        """What to send next."""
        if self._capacity is not None and self._has_grown and self._size() > self._capacity:
            self._begin()
        return Request(
            messages=self._messages,
            options=self.template.options,
            options_json=self.template.options_json,
            shared_prefix=self._shared_prefix,
            pdfs=self.pdfs,
        )

    def add_reply(self, reply: Reply) -> None:
        """Add the judge's reply. Only now does what was sent count as seen."""
        self.seen.update(self._spans)
        calls = reply.tool_calls
        if not calls and not any("grade" in each.content for each in json_objects(reply.text)):
            calls = calls_in(reply.text, self.template.tools) if SUBMIT not in reply.text else []
        self._turns.append(_Turn(reply, calls))

    def read_review(self) -> Json:
        """The review in the last reply. Raises `UnusableReplyError` with what to correct."""
        reply = self._turns[-1].reply
        written = [call.arguments for call in reply.tool_calls if call.name == SUBMIT]
        if not written and not reply.text.strip() and reply.thinking.strip():
            raise UnusableReplyError(
                "the reply holds only thinking, which is never read as a review (if the review is in "
                "`reasoning_content`, the server's reasoning parser does not suit this model or `output`)"
            )
        submitted = [*self.submission.texts.values(), *self._outputs]
        grades = self.template.rubric.grades
        review = self.template.schema.validate(own_review("\n".join(written) or reply.text, submitted, grades))
        if written and _grade_in(reply.text, submitted) not in (None, label(review["grade"])):
            # The server may have lifted the call out of the thinking.
            raise UnusableReplyError("the call and the text hold different reviews")
        return review

    def add_results(self, results: list[ToolResult]) -> None:
        """Answer the last reply's tool calls."""
        turn = self._turns[-1]
        turn.results = results
        for call, result in zip(turn.calls, results, strict=True):
            self.code_runs += result.ran_code
            if result.ran_code and "grade" not in call.arguments:  # Otherwise the judge is printing its own draft.
                self._outputs.append(result.output)
        self._spans += [result.span for result in results if result.span]
        self._answer([result.output for result in results])

    def add_correction(self, error: str) -> None:
        """Tell the judge why its last reply was no usable review."""
        turn = self._turns[-1]
        turn.correction = self.template.prompts.notice("reask", error=error)
        self._answer([turn.correction] * max(1, len(turn.reply.tool_calls)))

    def shrink(self) -> bool:
        """After the provider found a request too long, make the next one shorter. False if it cannot be."""
        if (needed := only_scans(self.pdfs, self.problem, self.submission)) != self.pdfs:
            self.pdfs = needed
            self._begin()
            return True
        if "read_file" not in self.template.tools:
            return False
        before = self._size()
        self._capacity = int(before * _AFTER_OVERFLOW)
        self._begin()
        return self._size() < before - _SMALLEST_PAGE

    def _answer(self, texts: list[str]) -> None:
        """Add the last reply, and a text for each of its calls. Calls that were only written out have no ids."""
        reply = self._turns[-1].reply
        added = [_replayable(reply)]
        if reply.tool_calls:
            pairs = zip(reply.tool_calls, texts, strict=True)
            added += [{"role": "tool", "tool_call_id": call.id, "content": text} for call, text in pairs]
            texts = []
        if text := "\n\n".join([*texts, *self._last_turn_notice()]):
            added.append({"role": "user", "content": text})
        self._messages, self._has_grown = [*self._messages, *added], True

    def _last_turn_notice(self) -> list[str]:
        is_due = self.template.tools and len(self._turns) + 1 >= self.template.judge.max_turns
        return [self.template.prompts.notice("last_turn")] if is_due else []

    def _begin(self) -> None:
        """Start a conversation: the opening, and a recap of any turns so far."""
        opening = self._opening()
        *first, last = opening.messages
        recap = [self._recap(_length(opening.messages) + room_taken(self.pdfs))] if self._turns else []
        self._messages = [*first, last | {"content": "\n\n".join([last["content"], *recap, *self._last_turn_notice()])}]
        self._shared_prefix, self._has_grown = opening.shared_prefix, False

    def _opening(self) -> Request:
        """The first messages, with the whole submission or, if that would not fit, its first page."""
        submission, prompts = self.submission, self.template.prompts
        main, notices = submission.main_name, self._notices()
        if "read_file" not in self.template.tools:
            self._spans = [Span(path, 0, len(text)) for path, text in submission.texts.items()]
            return prompts.opening(self.problem, _every_file(submission), after=notices)
        files = f"\n\n--- files of the submission ---\n{listing(submission.sizes)}" if submission.attachments else ""
        shown = len(submission.text)
        opening = prompts.opening(self.problem, submission.text + files, after=notices)
        # A quarter of the room is kept for the judge's own work.
        if self._capacity and shown > 4 * _SMALLEST_PAGE and _length(opening.messages) > 0.75 * self._capacity:
            shown = min(shown, self.page)
            notice = prompts.notice("first_page", path=main, shown=shown, total=len(submission.text))
            opening = prompts.opening(self.problem, submission.text[:shown] + files, after=f"{notice}\n\n{notices}")
        self._spans = [Span(main, 0, shown)]
        return opening

    def _notices(self) -> str:
        """What the judge must know of the PDFs and of the problem's files."""
        notice, notices = self.template.prompts.notice, []
        attached = {pdf.is_shared for pdf in self.pdfs}
        for what, pdf in (("problem", self.problem.pdf), ("submission", self.submission.pdf)):
            if pdf:
                notices.append(
                    notice("pdf", what=what, is_attached=(what == "problem") in attached, is_scan=pdf.is_scan)
                )
        if files := self.problem_files:
            notices.append(notice("problem_files", files=listing({path: len(text) for path, text in files.items()})))
        return "\n\n".join(notices)

    def _recap(self, opening_size: int) -> str:
        """What the judge wrote and did, with the latest results in full as far as they fit.

        It takes about half of the room that the opening leaves, so that the next turns can grow without another.
        """
        room = ((self._capacity or _LARGEST_PAGE + opening_size) - opening_size) // 2
        steps: dict[int, list[Json]] = defaultdict(list)
        for number, turn in reversed(list(enumerate(self._turns, 1))):
            is_latest = number == len(self._turns)
            for call, result in zip(turn.calls, turn.results, strict=False):
                is_kept = len(result.output) <= (room if is_latest else min(room, _RECAPPED))
                is_kept = is_kept or (is_latest and not steps and len(result.output) <= self.page + _RECAPPED)
                arguments = call.arguments[:_RECAPPED] if room > 0 or is_latest else "..."
                steps[number].append({"tool": call.name, "arguments": arguments, "output": is_kept and result.output})
                room -= len(arguments) + is_kept * len(result.output)
                self._spans += [result.span] if is_kept and result.span else []
        turns = [
            {"text": turn.reply.text.strip(), "steps": steps[number]} for number, turn in enumerate(self._turns, 1)
        ]
        return self.template.prompts.notice("recap", turns=turns, correction=self._turns[-1].correction)

    def _size(self) -> int:
        return _length(self._messages) + room_taken(self.pdfs)


def _grade_in(text: str, submitted: list[str]) -> str | None:
    try:
        grade = json.loads(own_review(text, submitted)).get("grade")
    except UnusableReplyError:
        return None
    return None if grade is None else label(str(grade))


def _length(messages: list[Json]) -> int:
    """In characters, about as the model will be given them."""
    texts = (message.get(name) for message in messages for name in ("content", "reasoning_content", "reasoning"))
    calls = (json.dumps(message["tool_calls"]) for message in messages if message.get("tool_calls"))
    return _TOOLS_AND_FRAMING + sum(len(text) for text in (*texts, *calls) if isinstance(text, str))


def _every_file(submission: Submission) -> str:
    parts = [submission.text]
    for file in (file for file in submission.attachments if not file.is_included):
        content = f"[{len(file.content):,} bytes of binary data]" if file.text is None else file.text
        parts.append(f"--- file: {file.path} ---\n{content}")
    return "\n\n".join(parts)


def _replayable(reply: Reply) -> Json:
    """The judge's message with its thinking and signatures, changed only where providers would refuse it."""
    message = dict(reply.message)
    if details := message.get("provider_specific_fields", {}).get("reasoning_details"):  # Where litellm moves them.
        message.setdefault("reasoning_details", details)
    if reply.tool_calls:
        message["tool_calls"] = [_well_formed(call) if "function" in call else call for call in message["tool_calls"]]
    elif not reply.content.strip():
        message["content"] = "(no reply)"
    return message


def _well_formed(call: Json) -> Json:
    written = call["function"].get("arguments") or ""
    if not written or arguments_of(written, strict=True) is None:
        parsed = arguments_of(written)
        written = json.dumps({"invalid_json": written} if parsed is None else parsed)
    name = tool_name(call["function"].get("name") or "") or "unnamed"
    return call | {"function": call["function"] | {"name": name, "arguments": written}}
