"""`judges doctor`: whether this machine is ready to grade."""

import shutil
import time
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

from judges.analysis.result import Result
from judges.api.arguments import DEFAULT_DB, PathLike, database_path
from judges.api.blocking import blocking
from judges.api.job import choose_panel
from judges.core import bundled
from judges.core.errors import InputError, PendingError
from judges.core.exchange import Attempt, Failure, Request
from judges.core.machine import EXTRAS, has_extra, install_command
from judges.core.panel import Judge
from judges.core.record import Json
from judges.core.study import Problem, Submission
from judges.core.wording import count, dollars
from judges.graders.llm.conversation import Conversation
from judges.graders.llm.grader import ended_early
from judges.graders.llm.prompts import RequestTemplate
from judges.graders.llm.schema import UnusableReplyError
from judges.inputs.rubrics import PinnedFiles, read_rubric
from judges.providers.backends import backend_for, require_reachable
from judges.providers.local.serving import LocalServers
from judges.providers.models import model_info
from judges.report.tables import Table
from judges.sandbox import python
from judges.store import snapshot, state


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    detail: str


@dataclass(frozen=True, kw_only=True, repr=False)
class DoctorReport(Result):
    ok: bool
    """Whether every judge answered usably. The rest of the machine is optional."""
    judges: list[Finding]
    machine: list[Finding]

    def _records(self) -> list[Json]:
        return [asdict(finding) for finding in (*self.judges, *self.machine)]

    def _tables(self) -> list[Table]:
        return [
            Table(
                title,
                ["", "state", ""],
                [[each.name, "ok" if each.ok else bad, each.detail] for each in findings],
                3,
            )
            for title, findings, bad in (
                ("Judges", self.judges, "FAILED"),
                ("This machine", self.machine, "missing"),
            )
        ]


_PROBLEM = Problem(id="doctor", statement="What is 2 + 3?")
_SUBMISSION = Submission(problem_id="doctor", solver="doctor", text="2 + 3 = 5.")
_LONGEST_WAIT = 120  # seconds


async def doctor_async(panel: PathLike | None = None, *, db: PathLike = DEFAULT_DB) -> DoctorReport:
    """Try each judge with one small request, in its own output mode, and test the sandbox and the extras.

    Nothing is stored, and a judge that fails raises nothing: see the report's `ok`.

    Args:
        panel: A panel file, or a study folder that has one. By default, the panel that `grade` would use.
        db: The study's database, if it has a default panel to try.
    """
    with snapshot.read_state(database_path(db)) as study:
        earlier = state.default_judges(study)
    folder = Path(panel) if panel and Path(panel).is_dir() else None  # noqa: ASYNC240
    judges, default = choose_panel(None if folder else panel, [folder] if folder else [], earlier)
    findings = [await _try(judge) for judge in judges]
    return DoctorReport(
        ok=all(finding.ok for finding in findings),
        judges=findings,
        machine=[_sandbox(), _lean(), *map(_extra, EXTRAS)],
        notes=[default.note] if default else [],
    )


doctor = blocking(doctor_async)


async def _try(judge: Judge) -> Finding:
    rubric = read_rubric(bundled.ROOT / "data" / "doctor.yaml", PinnedFiles({}))
    conversation = Conversation(RequestTemplate(rubric, judge), _PROBLEM, _SUBMISSION)
    quick = judge.model_copy(update={"timeout": min(judge.timeout, _LONGEST_WAIT)})
    try:
        answer, seconds = await _send_once(quick, conversation.request())
    except (InputError, PendingError) as error:
        return Finding(judge.name, False, str(error))
    if isinstance(answer, Failure):
        return Finding(judge.name, False, answer.detail)
    tokens = (
        count(answer.usage.input_tokens + answer.usage.output_tokens, "token") if answer.usage else "no usage given"
    )
    detail = f"{judge.model} answered in {seconds:.1f} s ({tokens}, cost {dollars(answer.cost_usd)})"
    try:
        conversation.add_reply(answer)
        conversation.read_review()
    except UnusableReplyError as error:
        advice = ended_early(answer) or f"{error}. If this happens again, try another `output`"
        return Finding(judge.name, False, f"{detail}, but not usably: {advice}")
    return Finding(judge.name, True, detail)


async def _send_once(judge: Judge, request: Request) -> Attempt:
    """Straight to the backend, so that a fault is reported and not retried."""
    info = model_info(judge)
    require_reachable(judge)
    with closing(LocalServers([judge])) as servers:
        backend = backend_for(judge, info, servers)
        try:
            await backend.start()
            began = time.monotonic()
            return Attempt(await backend.send(request), time.monotonic() - began)
        finally:
            await backend.close()


def _sandbox() -> Finding:
    fault = python.fault()
    return Finding("sandbox", not fault, f"run_python is withheld: {fault}" if fault else "judges can run code")


def _lean() -> Finding:
    found = shutil.which("lean")
    return Finding("Lean 4", bool(found), found or "only the rubric lean-proof needs it")


def _extra(name: str) -> Finding:
    return Finding(f"extra `{name}`", has_extra(name), "" if has_extra(name) else install_command(name))
