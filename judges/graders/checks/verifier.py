"""Running whichever check a rubric names."""

from pathlib import Path

from judges.core.check import ToolchainError, Verdict
from judges.core.errors import InputError
from judges.core.extras import has_extra, lacks_extra
from judges.core.rubric import Rubric
from judges.core.study import Problem, Submission
from judges.graders.checks.computed import check_computed
from judges.graders.checks.lean import check_lean, target_of
from judges.graders.checks.worker import Workers
from judges.sandbox.process import HOW_TO_GET_ONE, SandboxError


def require_checkable(rubric: Rubric, problem: Problem) -> None:
    """Refuse a problem that lacks what the rubric's check needs."""
    use = rubric.check.use if rubric.check else None
    lacks = {
        "final-answer": not problem.reference and "a reference answer",
        "computed-solution": not problem.data and "an evaluation_mode, with its reference value or validator",
        "lean-proof": use == "lean-proof" and not target_of(problem.statement) and "a theorem that ends in sorry",
    }
    if what := lacks.get(use or ""):
        raise InputError(f'Rubric "{rubric.name}" needs {what}, and problem "{problem.id}" has none.')


class Verifier:
    def __init__(self, near: Path) -> None:
        """`near` is the study's folder. `close` must follow."""
        self._near, self._workers = near, Workers()

    def verify(self, rubric: Rubric, problem: Problem, submission: Submission) -> Verdict:
        """Blocks. Raises `ToolchainError` if this machine cannot tell."""
        check = rubric.check
        assert check is not None
        # Without it, a computed solution's own imports would fail, and that would be taken for its fault.
        if check.use in ("final-answer", "computed-solution") and not has_extra("math"):
            raise ToolchainError(lacks_extra(check.use, "math"))
        try:
            if check.use == "computed-solution":
                return check_computed(check, problem, submission, rubric.sandbox)
            if check.use == "lean-proof":
                return check_lean(check, problem, submission, rubric.sandbox, self._near)
        except SandboxError as error:
            raise ToolchainError(f"submitted code never runs without a sandbox: {error}. {HOW_TO_GET_ONE}") from None
        return self._workers.check(check, problem, submission)

    def close(self) -> None:
        self._workers.close()
