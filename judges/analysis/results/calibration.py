"""What `calibrate` returns."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from judges.analysis.results.cells import UNDEFINED, percent, with_interval
from judges.analysis.results.result import Charted
from judges.analysis.results.table import Table
from judges.domain.record import Json
from judges.stats.estimate import Estimate

if TYPE_CHECKING:
    from judges.charts.plots import Chart


@dataclass(frozen=True)
class Errors:
    """Passes and fails against the experts'. Submissions on which the experts tie are left out."""

    items: int
    accuracy: Estimate
    sensitivity: Estimate
    specificity: Estimate
    cohen_kappa: Estimate
    pass_rate: float | None
    expert_pass_rate: float | None


@dataclass(frozen=True)
class JudgeErrors(Errors):
    judge: str
    mean_error: Estimate
    """Its points less the experts' mean."""
    mean_absolute_error: Estimate
    pearson_r: Estimate
    mean_points: float | None
    expert_mean_points: float | None


@dataclass(frozen=True)
class RuleErrors(Errors):
    rule: str
    mean_error: Estimate
    """The share that the rule passes, less the experts'."""


@dataclass(frozen=True)
class Correction:
    solver: str | None
    judged_rate: float | None
    corrected: Estimate | None
    reason: str | None
    """Why there is no corrected rate."""
    audited: int
    more_grades: int | None
    """How many more would bring the interval within the wanted precision."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Calibration(Charted):
    rubric: str
    sample: str
    expert_ties: int
    judges: list[JudgeErrors]
    rules: list[RuleErrors]
    shared_errors: list[Json]
    """The submissions on which every judge is wrong."""
    effective_judges: float | None
    effective_judges_interval: Estimate
    expert_agreement: Json
    precision: float
    solvers: list[Correction]
    overall: Correction

    def chart(self) -> "Chart":
        """Each judge's and rule's sensitivity and specificity."""
        from judges.charts.plots import intervals

        series = {
            key: {name: getattr(each, key) for name, each in self._raters()} for key in ("sensitivity", "specificity")
        }
        return intervals(series, "Against the experts")

    def _raters(self) -> list[tuple[str, Errors]]:
        return [*((each.judge, each) for each in self.judges), *((f"rule: {each.rule}", each) for each in self.rules)]

    def _records(self) -> list[Json]:
        return [asdict(each) for each in (*self.judges, *self.rules)]

    def _tables(self) -> list[Table]:
        errors = [
            [
                name,
                f"{each.items:,}",
                *map(with_interval, (each.accuracy, each.sensitivity, each.specificity)),
                with_interval(each.cohen_kappa, as_percent=False),
            ]
            for name, each in self._raters()
        ]
        distances = [
            [
                each.judge,
                *(
                    with_interval(figure, as_percent=False)
                    for figure in (each.mean_error, each.mean_absolute_error, each.pearson_r)
                ),
            ]
            for each in self.judges
        ]
        rates = [
            [
                each.solver or "overall",
                percent(each.judged_rate),
                with_interval(each.corrected),
                f"{each.audited:,}",
                UNDEFINED if each.more_grades is None else f"{each.more_grades:,}",
            ]
            for each in (*self.solvers, self.overall)
        ]
        return [
            Table(
                f"Against the experts: {self.rubric}, {self.sample}",
                ["", "items", "accuracy", "sensitivity", "specificity", "kappa"],
                errors,
            ),
            Table(
                "Distance from the experts, in points",
                ["judge", "mean error", "mean absolute error", "correlation"],
                distances,
            ),
            Table(
                "Corrected rates",
                ["solver", "judged", "corrected", "audited", f"more grades for ±{self.precision * 100:g} points"],
                rates,
            ),
        ]
