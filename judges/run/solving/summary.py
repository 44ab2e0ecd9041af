"""What a run of `solve` did, as its caller gets it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from judges.core.panel import SOLVER
from judges.core.record import Json
from judges.run.summary import RunSummary

#: Those of a judge's figures in a run that a solver has too. See `JudgeSummary`.
_FIGURES = (
    "model to_do reused complete incomplete pending in_batches requests cost_low cost_high cost_usd fault".split()
)


@dataclass(frozen=True)
class SolverSummary:
    """One solver's part of a run."""

    solver: str
    model: str
    to_do: int
    reused: int
    complete: int
    incomplete: int
    pending: int
    """These three count all the attempts that the run asked for. Each complete one is a submission."""
    endings: dict[str, int]
    """How many attempts ended in each way, such as `submitted` or `out_of_time`."""
    in_batches: int
    requests: int
    cost_low: float | None
    cost_high: float | None
    """The estimate for `to_do`."""
    cost_usd: float | None
    """What this run spent; None if that is unknown."""
    fault: str | None
    """Why the solver's work is unfinished."""


@dataclass(frozen=True)
class SolveSummary:
    """What a call of `solve` did, or with `dry_run` would do."""

    folder: Path
    """For `judges.grade`."""
    db: Path
    rubric: str
    dry_run: bool
    solvers: list[SolverSummary]
    budget_reached: bool

    @property
    def pending(self) -> int:
        return sum(solver.pending for solver in self.solvers)

    @property
    def is_settled(self) -> bool:
        """Whether nothing is pending or out in a batch, and every solver has made a submission."""
        return not any(solver.pending or solver.in_batches or solver.fault for solver in self.solvers)

    def to_dict(self) -> Json:
        """What `--json` prints."""
        return asdict(self) | {"folder": str(self.folder), "db": str(self.db), "pending": self.pending}


def solve_summary(run: RunSummary, endings: Mapping[str, Counter[str]], folder: Path, db: Path) -> SolveSummary:
    solvers = [
        SolverSummary(
            solver=each.judge.removeprefix(SOLVER),
            endings=dict(endings.get(each.judge, {})),
            **{name: getattr(each, name) for name in _FIGURES},
        )
        for each in run.judges
    ]
    return SolveSummary(folder, db, run.rubrics[0], run.dry_run, solvers, run.budget_reached)
