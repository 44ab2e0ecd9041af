"""The check of `lean-proof`. Compiling runs the submission's code, so nothing that it prints is believed."""

import base64
import binascii
import re
from functools import lru_cache
from pathlib import Path

from judges.core.check import Check, Verdict
from judges.core.errors import PendingError
from judges.core.execution import Execution, Limits
from judges.core.study import Problem, Submission
from judges.graders.checks.code import program, submitted_code
from judges.sandbox import process
from judges.sandbox.lean import lean_toolchain

_SECONDS = 600
_OLEAN_BYTES = 256_000_000
# The problem and the submission get one module name, so that their private and generated names agree.
_COMPILE = ["sh", "-c", "lean -j 2 -o Main.olean Main.lean >&2 && base64 Main.olean"]
_COMMENT = re.compile(r"/-.*?-/|--[^\n]*", re.S)


def target_of(statement: str) -> str | None:
    """The name of the last theorem that has a `sorry`, other than a disproof."""
    theorems = re.split(r"\b(?:theorem|lemma)\s+", _COMMENT.sub("", statement))[1:]
    names = [re.split(r"\.\{|[\s:({\[⦃]", each)[0] for each in theorems if re.search(r"\bsorry\b", each)]
    return next((name for name in reversed(names) if not name.endswith(".disproof")), None)


def check_lean(check: Check, problem: Problem, submission: Submission, limits: Limits, near: Path) -> Verdict:
    """`near` is where to look for the user's Lake project."""
    limits = limits.model_copy(update={"seconds": check.seconds or _SECONDS, "output_bytes": _OLEAN_BYTES})
    trusted = _compiled_problem(problem.statement, limits, near)
    name = re.escape((target_of(problem.statement) or "").rpartition(".")[2])
    source = submitted_code(submission, rf"\b(theorem|lemma|def|axiom)\s+\S*{name}", ".lean") or submission.text
    ran, olean = _compile(source, limits, near)
    if olean is None:
        return Verdict(result="rejected", reason=f"it does not compile: {_complaint(ran)}")
    files = {"Checker.lean": program("Checker.lean").encode(), "problem.olean": trusted, "submission.olean": olean}
    command = ["lean", "-j", "2", "--run", "Checker.lean", target_of(problem.statement) or ""]
    ran = process.run(command, files, lean_toolchain(near), limits)
    result, _, reason = ran.stdout.strip().partition(": ")
    if ran.exit_code != 0 or result not in ("accepted", "rejected", "incomplete"):
        return Verdict(result="incomplete", reason=f"the checker failed: {_complaint(ran)}")
    if result == "accepted":
        return Verdict(result="accepted", reason=f"the kernel accepts the {reason}", details={"kind": reason})
    return Verdict.model_validate({"result": result, "reason": " ".join(reason.split())[:500]})


@lru_cache(maxsize=16)
def _compiled_problem(statement: str, limits: Limits, near: Path) -> bytes:
    ran, olean = _compile(statement, limits, near)
    if olean is None:
        raise PendingError(
            f"the problem itself does not compile ({_complaint(ran)}). If it needs a library such as Mathlib, "
            "keep the study inside a built Lake project, or name one in JUDGES_LEAN_PROJECT."
        )
    return olean


def _compile(source: str, limits: Limits, near: Path) -> tuple[Execution, bytes | None]:
    ran = process.run(_COMPILE, {"Main.lean": source.encode()}, lean_toolchain(near), limits)
    try:
        return ran, base64.b64decode(ran.stdout) if ran.exit_code == 0 else None
    except (binascii.Error, ValueError):
        return ran, None


def _complaint(ran: Execution) -> str:
    said = ran.stderr or ran.stdout
    first_error = max(0, said.rfind("\n", 0, max(0, said.find("error"))))
    return ran.ending if ran.stopped_by else " ".join(said[first_error : first_error + 400].split()) or ran.ending
