"""What `ab` returns."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from judges.analysis.results.cells import UNDEFINED, decimal, percent, with_interval
from judges.analysis.results.pairs import JudgePairs, PanelPairs, paired_tables
from judges.analysis.results.result import Charted
from judges.analysis.results.table import Table
from judges.domain.record import Json
from judges.domain.wording import dollars
from judges.stats.estimate import Estimate

if TYPE_CHECKING:
    from judges.charts.plots import Chart


@dataclass(frozen=True)
class Change:
    """A figure under each rubric, on the same items."""

    items: int
    a: float | None
    b: float | None
    difference: Estimate


@dataclass(frozen=True)
class Noise:
    """How often two repeats by one judge differ, with no change of rubric."""

    rubric: str
    items: int
    grade_flips: Estimate
    pass_flips: Estimate


@dataclass(frozen=True, kw_only=True, repr=False)
class RubricTest(Charted):
    a: str
    b: str
    judges: list[JudgePairs]
    panel: PanelPairs
    left_out: int
    """Pairs of submission and judge that lack a complete review under one of the rubrics."""
    detectable: float | None
    """The change in rate that this sample had an 80% chance to detect."""
    transitions: dict[str, dict[str, int]]
    """From each grade under A to each under B, in the first repeat."""
    agreement: Change
    incomplete: Change
    cost_usd: Change
    """For each review."""
    accuracy: Change | None
    noise: list[Noise]

    def chart(self) -> "Chart":
        """Where each grade under A went under B."""
        from judges.charts.plots import heat_map

        cells = [list(row.values()) for row in self.transitions.values()]
        columns = list(next(iter(self.transitions.values())))
        return heat_map(cells, list(self.transitions), columns, f"From {self.a} (rows) to {self.b}", digits=0)

    def _records(self) -> list[Json]:
        return [asdict(each) for each in self.judges]

    def _tables(self) -> list[Table]:
        moves = [[grade, *(f"{n:,}" for n in row.values())] for grade, row in self.transitions.items()]
        changes = [
            _row("agreement (ordinal alpha)", self.agreement, as_percent=False),
            _row("incomplete reviews", self.incomplete),
            *([_row("accuracy against experts", self.accuracy)] if self.accuracy else []),
        ]
        if (cost := self.cost_usd).difference.value is not None:
            spread = f"{cost.difference.value:+.4f} ({cost.difference.low:+.4f} to {cost.difference.high:+.4f})"
            changes.append(["cost of a review", f"{cost.items:,}", dollars(cost.a), dollars(cost.b), spread])
        else:
            changes.append(["cost of a review", "0", dollars(None), dollars(None), UNDEFINED])
        noise = [
            [each.rubric, f"{each.items:,}", with_interval(each.grade_flips), with_interval(each.pass_flips)]
            for each in self.noise
        ]
        return [
            *paired_tables(self.a, self.b, self.judges, self.panel),
            Table("Grade under A (rows) and under B", ["", *next(iter(self.transitions.values()))], moves),
            Table("What else changed", ["figure", "items", "A", "B", "A − B (95% interval)"], changes),
            Table("Flips between repeats, with no change of rubric", ["rubric", "items", "grade", "passed"], noise),
        ]


def _row(name: str, change: Change, *, as_percent: bool = True) -> list[str]:
    show = percent if as_percent else decimal
    return [
        name,
        f"{change.items:,}",
        show(change.a),
        show(change.b),
        with_interval(change.difference, as_percent=as_percent),
    ]
