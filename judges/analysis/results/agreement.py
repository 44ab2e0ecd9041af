"""What `agreement` returns."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from judges.analysis.results.cells import decimal, interval, percent, with_interval
from judges.analysis.results.result import Charted
from judges.analysis.results.table import Table
from judges.domain.record import Json
from judges.stats.estimate import Estimate

if TYPE_CHECKING:
    from judges.charts.plots import Chart


_MATRICES_SHOWN = 6


@dataclass(frozen=True)
class Pair:
    a: str
    b: str
    items: int
    raw_agreement: Estimate
    cohen_kappa: Estimate
    linear_kappa: Estimate
    quadratic_kappa: Estimate
    confusion: list[list[int]]
    """Rows are a's labels and columns b's."""


@dataclass(frozen=True)
class JudgeHabits:
    judge: str
    items: int
    lenience: Estimate
    """Its mean excess over the other judges: in steps of the scale, or as a share for a yes-or-no label."""
    repeated_items: int
    self_agreement: Estimate
    self_alpha: Estimate


@dataclass(frozen=True, kw_only=True, repr=False)
class Agreement(Charted):
    rubric: str
    on: str
    labels: list[str]
    items: int
    """Submissions with two or more labels."""
    complete_items: int
    """Submissions with a label from every judge, which Fleiss' kappa needs."""
    raw_agreement: Estimate
    positive_agreement: Estimate
    alpha_nominal: Estimate
    alpha_ordinal: Estimate
    fleiss_kappa: Estimate
    gwet_ac1: Estimate
    pairs: list[Pair]
    judges: list[JudgeHabits]
    disputed: list[Json]

    def chart(self) -> "Chart":
        """Cohen's kappa for each pair of judges."""
        from judges.charts.plots import heat_map

        names = [each.judge for each in self.judges]
        kappa = {frozenset((pair.a, pair.b)): pair.cohen_kappa.value for pair in self.pairs}
        cells = [[kappa.get(frozenset((a, b))) for b in names] for a in names]
        return heat_map(cells, names, names, f"Cohen's kappa on {self.on}")

    def lenience_chart(self) -> "Chart":
        from judges.charts.plots import intervals

        lenience = {each.judge: each.lenience for each in self.judges}
        return intervals({"": lenience}, self._lenience_title, as_percent=self.on != "grade", zero_line=True)

    @property
    def _lenience_title(self) -> str:
        return (
            "Lenience beside the other judges, in "
            f"{'steps of the scale' if self.on == 'grade' else 'share ' + self.labels[1]}"
        )

    def _records(self) -> list[Json]:
        return [asdict(pair) for pair in self.pairs]

    def _tables(self) -> list[Table]:
        tables = [self._coefficients(), self._pairs(), self._habits()]
        if len(self.pairs) <= _MATRICES_SHOWN:
            tables += [
                Table(
                    f"{pair.a} (rows) against {pair.b}",
                    ["", *self.labels],
                    [
                        [name, *(f"{cell:,}" for cell in row)]
                        for name, row in zip(self.labels, pair.confusion, strict=True)
                    ],
                )
                for pair in self.pairs
            ]
        names = [each.judge for each in self.judges]
        rows = [
            [each["problem_id"], each["solver"], *(each["labels"].get(name, "") for name in names)]
            for each in self.disputed
        ]
        return [*tables, Table("Most disputed", ["problem", "solver", *names], rows, labels=2 + len(names))]

    def _coefficients(self) -> Table:
        positive = "an overclaim" if self.on == "overclaim" else "a pass"
        shares = {"raw agreement": self.raw_agreement, f"agreement on {positive}": self.positive_agreement}
        rows = [[name, percent(each.value), interval(each), f"{self.items:,}"] for name, each in shares.items()]
        for name, each, items in (
            ("Krippendorff's alpha, nominal", self.alpha_nominal, self.items),
            ("Krippendorff's alpha, ordinal", self.alpha_ordinal, self.items),
            ("Fleiss' kappa", self.fleiss_kappa, self.complete_items),
            ("Gwet's AC1", self.gwet_ac1, self.items),
        ):
            rows.append([name, decimal(each.value), interval(each, as_percent=False), f"{items:,}"])
        return Table(f"Agreement on {self.on}: {self.rubric}", ["figure", "value", "95% interval", "items"], rows)

    def _pairs(self) -> Table:
        kappas = {"kappa": "cohen_kappa"} | ({"quadratic kappa": "quadratic_kappa"} if len(self.labels) > 2 else {})
        rows = [
            [pair.a, pair.b, f"{pair.items:,}", percent(pair.raw_agreement.value)]
            + [with_interval(getattr(pair, key), as_percent=False) for key in kappas.values()]
            for pair in self.pairs
        ]
        return Table("Pairs of judges", ["judge", "and", "items", "raw", *kappas], rows, labels=2)

    def _habits(self) -> Table:
        repeats = any(each.repeated_items for each in self.judges)
        rows = [
            [each.judge, f"{each.items:,}", with_interval(each.lenience, as_percent=self.on != "grade")]
            + ([f"{each.repeated_items:,}", with_interval(each.self_agreement)] if repeats else [])
            for each in self.judges
        ]
        columns = ["judge", "items", "lenience", *(["repeated", "agrees with itself"] if repeats else [])]
        return Table(self._lenience_title, columns, rows)
