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
from judges.core.wording import listed
from judges.graders.checks.code import program, submitted_code
from judges.sandbox import bubblewrap
from judges.sandbox.lean import lean_setup

_SECONDS = 600
_OLEAN_BYTES = 256_000_000
# The problem and the submission get one module name, so that their private and generated names agree.
# A file that starts with `module` compiles to three parts, and its proofs are in the last. Each part is one line.
_PARTS = (".olean", ".olean.server", ".olean.private")
_PRINT_PARTS = f"for part in {' '.join(_PARTS)}; do [ ! -f Main$part ] || {{ base64 -w0 Main$part; echo; }}; done"
_COMPILE = ["sh", "-c", f"lean -j 2 -o Main.olean Main.lean >&2 && {_PRINT_PARTS}"]
_IMPORT = re.compile(r"^\s*(?:public\s+|meta\s+)*import\s+(?:all\s+)?([\w.«»']+)", re.M)
_HOW_TO_BUILD = "Keep the study inside a built Lake project, or name one in JUDGES_LEAN_PROJECT."
_COMMENT = re.compile(r"/-.*?-/|--[^\n]*", re.S)


def target_of(statement: str) -> str | None:
    """The name of the last theorem that has a `sorry`, other than a disproof."""
    theorems = re.split(r"\b(?:theorem|lemma)\s+", _COMMENT.sub("", statement))[1:]
    names = [re.split(r"\.\{|[\s:({\[⦃]", each)[0] for each in theorems if re.search(r"\bsorry\b", each)]
    return next((name for name in reversed(names) if not name.endswith(".disproof")), None)


def lean_lacks(source: str, near: Path) -> str | None:
    """Why this machine cannot compile a problem: it has no Lean, or a library that the problem imports is not built."""
    try:
        setup = lean_setup(near)
    except PendingError as error:
        return str(error)
    missing = [name for name in _imports(source) if not setup.is_built(name)]
    return f"it imports {listed(missing)}, which Lean does not find. {_HOW_TO_BUILD}" if missing else None


def _imports(source: str) -> list[str]:
    return _IMPORT.findall(_COMMENT.sub("", source))


def check_lean(check: Check, problem: Problem, submission: Submission, limits: Limits, near: Path) -> Verdict:
    """`near` is where to look for the user's Lake project."""
    limits = limits.model_copy(update={"seconds": check.seconds or _SECONDS, "output_bytes": _OLEAN_BYTES})
    trusted, setup = _compiled_problem(problem.statement, limits, near), lean_setup(near)
    name = re.escape((target_of(problem.statement) or "").rpartition(".")[2])
    source = submitted_code(submission, rf"\b(theorem|lemma|def|axiom)\s+\S*{name}", ".lean") or submission.text
    if unbuilt := [each for each in _imports(source) if not setup.is_built(each) and setup.has_source(each)]:
        raise PendingError(f"a submission imports what is not built yet. Run: lake build {' '.join(unbuilt)}")
    ran, parts = _compile(source, limits, near)
    if not parts:
        return Verdict(result="rejected", reason=f"it does not compile: {_complaint(ran)}")
    files = {"Checker.lean": program("Checker.lean").encode()}
    for stem, compiled in (("problem", trusted), ("submission", parts)):
        files |= {stem + suffix: part for suffix, part in zip(_PARTS, compiled, strict=False)}
    command = ["lean", "-j", "2", "--run", "Checker.lean", target_of(problem.statement) or ""]
    ran = bubblewrap.run(command, files, setup.toolchain, limits)
    result, _, reason = ran.stdout.strip().partition(": ")
    if ran.exit_code != 0 or result not in ("accepted", "rejected", "incomplete"):
        return Verdict(result="incomplete", reason=f"the checker failed: {_complaint(ran)}")
    if result == "accepted":
        return Verdict(result="accepted", reason=f"the kernel accepts the {reason}", details={"kind": reason})
    return Verdict.model_validate({"result": result, "reason": " ".join(reason.split())[:500]})


@lru_cache(maxsize=16)
def _compiled_problem(statement: str, limits: Limits, near: Path) -> list[bytes]:
    ran, parts = _compile(statement, limits, near)
    if not parts:
        remedy = (
            "Raise the rubric's `sandbox` limits." if ran.stopped_by else f"Does it need a library? {_HOW_TO_BUILD}"
        )
        raise PendingError(f"the problem itself does not compile ({_complaint(ran)}). {remedy}")
    return parts


def _compile(source: str, limits: Limits, near: Path) -> tuple[Execution, list[bytes]]:
    """The parts of the compiled file; none if it does not compile."""
    ran = bubblewrap.run(_COMPILE, {"Main.lean": source.encode()}, lean_setup(near).toolchain, limits)
    try:
        return ran, list(map(base64.b64decode, ran.stdout.split())) if ran.exit_code == 0 else []
    except (binascii.Error, ValueError):
        return ran, []


def _complaint(ran: Execution) -> str:
    said = ran.stderr or ran.stdout
    first_error = max(0, said.rfind("\n", 0, max(0, said.find("error"))))
    return ran.ending if ran.stopped_by else " ".join(said[first_error : first_error + 400].split()) or ran.ending
