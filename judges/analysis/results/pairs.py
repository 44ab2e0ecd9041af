"""Two sides on the same problems, as `compare` and `ab` both report them."""

from dataclasses import dataclass

from judges.analysis.results.cells import p_value, percent, with_interval
from judges.analysis.results.table import Table
from judges.stats.estimate import Estimate


@dataclass(frozen=True)
class JudgePairs:
    judge: str
    pairs: int
    both: int
    only_a: int
    only_b: int
    neither: int
    difference: Estimate
    p_value: float | None
    p_holm: float | None = None


@dataclass(frozen=True)
class PanelPairs:
    problems: int
    rate_a: float | None
    rate_b: float | None
    difference: Estimate
    """A − B."""
    p_value: float | None


def paired_tables(a: str, b: str, judges: list[JudgePairs], panel: PanelPairs) -> list[Table]:
    summary = [
        f"{panel.problems:,}",
        percent(panel.rate_a),
        percent(panel.rate_b),
        with_interval(panel.difference),
        p_value(panel.p_value),
    ]
    counts = ("pairs", "both", "only_a", "only_b", "neither")
    rows = [
        [each.judge, *(f"{getattr(each, name):,}" for name in counts), p_value(each.p_value), p_value(each.p_holm)]
        for each in judges
    ]
    return [
        Table(f"A = {a}, B = {b}", ["problems", "rate A", "rate B", "A − B (95% interval)", "p"], [summary], labels=0),
        Table("Passed, by judge", ["judge", "pairs", "both", "only A", "only B", "neither", "p", "Holm"], rows),
    ]
