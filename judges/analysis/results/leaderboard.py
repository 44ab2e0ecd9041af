"""What `leaderboard` returns."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from judges.analysis.results import leaderboard_tables
from judges.analysis.results.result import Charted
from judges.analysis.results.table import Table
from judges.domain.record import Json
from judges.stats.estimate import Estimate, Share

if TYPE_CHECKING:
    from judges.charts.plots import Chart


@dataclass(frozen=True)
class SolverRow:
    solver: str
    rate: Estimate
    corrected: Estimate | None
    """The rate that the experts would give, where an audit allows it."""
    by_judge: dict[str, float | None]
    passed_by_judge: dict[str, float]
    """In problems; attempts and repeats make fractions."""
    shares: dict[str, float | None]
    """Of each grade, of `incomplete` and of `missing`. They add up to 1."""
    outcomes: dict[str, float | None]
    counts: dict[str, int]
    """Reviews with each grade."""
    substantive_rate: Estimate | None
    substantive_among_unsolved: Share | None
    overclaims: dict[str, int]
    overclaim_rate: Share | None
    """Detected, among the reviews that determined it."""
    overclaim_coverage: float | None
    """The share of settled reviews that determined it."""
    attempted_rate: float | None
    score: Estimate | None
    solver_usage: dict[str, float]
    """The solver's own mean `cost`, `input_tokens` and `output_tokens`, where the input has such columns."""
    problems: int
    missing: int
    incomplete: int
    pending: int
    provisional: bool
    ties: int
    """Submissions that exactly half of the judges passed and the other half failed."""


@dataclass(frozen=True)
class FamilyLenience:
    judge: str
    family: str
    solvers: list[str]
    problems: int
    lenience: Estimate
    """Its excess over judges of other families on these solvers, less that excess on the other solvers."""


@dataclass(frozen=True)
class Neighbours:
    a: str
    b: str
    difference: Estimate
    p_value: float | None
    distinguishable: bool


@dataclass(frozen=True, kw_only=True, repr=False)
class Leaderboard(Charted):
    rubric: str
    passes_at: str
    ranked_by: str
    interval: str
    judges: list[str]
    solvers: list[SolverRow]
    """Best first."""
    neighbours: list[Neighbours]
    leave_one_out: dict[str, dict[str, int]]
    """By the judge left out, each solver's place. Equal rates share a place."""
    own_family: list[FamilyLenience]
    solved_by: list[Json]
    """Each submission that any judge passed in the first repeat, with the judges that did."""

    def chart(self) -> "Chart":
        """Each solver's rate with its interval, beside the corrected rate where there is one."""
        from judges.charts.plots import intervals

        if self.ranked_by == "score":
            return intervals(
                {"": {row.solver: row.score for row in self.solvers if row.score}}, "Mean score", as_percent=False
            )
        series = {"judged": {row.solver: row.rate for row in self.solvers}}
        if corrected := {row.solver: row.corrected for row in self.solvers if row.corrected}:
            series["corrected by experts"] = corrected
        return intervals(series, f'Graded "{self.passes_at}" or better')

    def shares_chart(self) -> "Chart":
        from judges.charts.plots import shares

        grades = list(self.solvers[0].counts) if self.solvers else []
        return shares(
            {row.solver: row.shares for row in self.solvers}, grades, "Share of each grade, averaged over judges"
        )

    def headline(self) -> list[Table]:
        """The few tables that end a run."""
        return leaderboard_tables.headline(self) if self.solvers else []

    def _tables(self) -> list[Table]:
        return [*self.headline(), *leaderboard_tables.details(self)] if self.solvers else []

    def _records(self) -> list[Json]:
        return [asdict(row) for row in self.solvers]
