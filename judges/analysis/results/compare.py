"""What `compare` returns."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from judges.analysis.results.cells import p_value, with_interval
from judges.analysis.results.pairs import JudgePairs, PanelPairs, paired_tables
from judges.analysis.results.result import Charted
from judges.analysis.results.table import Table
from judges.domain.record import Json
from judges.domain.wording import listed

if TYPE_CHECKING:
    from judges.charts.plots import Chart


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(Charted):
    rubric: str
    a: str
    b: str
    judges: list[JudgePairs]
    panel: PanelPairs
    gained: list[str]
    """The problems on which the panel passes A more often than B, by falling margin."""
    lost: list[str]

    def chart(self) -> "Chart":
        """The difference for the panel and for each judge."""
        from judges.charts.plots import intervals

        differences = {"panel": self.panel.difference} | {each.judge: each.difference for each in self.judges}
        return intervals({"": differences}, f"Rate of {self.a} − rate of {self.b}", zero_line=True)

    def _records(self) -> list[Json]:
        return [asdict(each) for each in self.judges]

    def _tables(self) -> list[Table]:
        rows = [[name, f"{len(ids):,}", listed(ids, 12)] for name, ids in ((self.a, self.gained), (self.b, self.lost))]
        changes = Table("Problems gained and lost", ["does better", "on", "problems"], rows, labels=3)
        return [*paired_tables(self.a, self.b, self.judges, self.panel), changes]


@dataclass(frozen=True)
class SolverPair:
    a: str
    b: str
    judges: list[JudgePairs]
    panel: PanelPairs
    p_holm: float | None


@dataclass(frozen=True, kw_only=True, repr=False)
class AllComparisons(Charted):
    rubric: str
    comparisons: list[SolverPair]

    def chart(self) -> "Chart":
        """The panel's difference for each pair."""
        from judges.charts.plots import intervals

        differences = {f"{each.a} − {each.b}": each.panel.difference for each in self.comparisons}
        return intervals({"": differences}, "Differences in rate", zero_line=True)

    def _records(self) -> list[Json]:
        return [{"a": each.a, "b": each.b, **asdict(each.panel), "p_holm": each.p_holm} for each in self.comparisons]

    def _tables(self) -> list[Table]:
        rows = [
            [
                each.a,
                each.b,
                f"{each.panel.problems:,}",
                with_interval(each.panel.difference),
                p_value(each.panel.p_value),
                p_value(each.p_holm),
            ]
            for each in self.comparisons
        ]
        return [
            Table(
                f"Paired comparisons: {self.rubric}",
                ["A", "B", "problems", "A − B (95% interval)", "p", "Holm"],
                rows,
                2,
            )
        ]
