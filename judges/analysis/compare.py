"""`judges compare`: one solver or condition against another, on the same problems."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from judges.analysis.caveats import panel_caveats
from judges.analysis.pairing import JudgePairs, Paired, PanelPairs, paired, paired_tables
from judges.analysis.result import Charted
from judges.analysis.selection import Selection
from judges.analysis.solver_rates import solver_rates
from judges.core.errors import InputError
from judges.core.record import Json
from judges.core.wording import count, listed
from judges.report.tables import Table, p_value, with_interval
from judges.stats.arrays import Floats, grid_means, mean_of_known
from judges.stats.paired import holm
from judges.store.grades import PENDING

if TYPE_CHECKING:
    from judges.report.charts import Chart

#: The most solvers of which every pair is compared.
MOST_SOLVERS = 60


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(Charted):
    """Two solvers or conditions on the same problems. Missing submissions and incomplete reviews do not pass."""

    rubric: str
    a: str
    """Side A: a solver, or a condition written `TAG=VALUE`."""
    b: str
    """Side B, likewise."""
    judges: list[JudgePairs]
    """The comparison under each judge that reviewed both sides."""
    panel: PanelPairs
    """The comparison under those judges together."""
    gained: list[str]
    """The ids of the problems on which the panel passes A more often than B, the widest margin first."""
    lost: list[str]
    """The ids of the problems on which the panel passes B more often than A, the widest margin first."""

    def chart(self) -> "Chart":
        """The difference for the panel and for each judge."""
        from judges.report.charts import intervals

        differences = {"panel": self.panel.difference} | {each.judge: each.difference for each in self.judges}
        return intervals(
            {"": differences}, f"Rate of {self.a} − rate of {self.b}", "Difference in rate", zero_line=True
        )

    def _records(self) -> list[Json]:
        return [asdict(each) for each in self.judges]

    def _tables(self) -> list[Table]:
        rows = [[name, f"{len(ids):,}", listed(ids, 12)] for name, ids in ((self.a, self.gained), (self.b, self.lost))]
        changes = Table("Problems gained and lost", ["does better", "on", "problems"], rows, labels=3)
        return [*paired_tables(self.a, self.b, self.judges, self.panel), changes]


@dataclass(frozen=True)
class SolverPair:
    """Two solvers compared on the same problems, as one of several comparisons."""

    a: str
    """The solver on side A: the one that was named, or else the one with the higher rate."""
    b: str
    """The solver on side B."""
    judges: list[JudgePairs]
    """The comparison under each judge that reviewed both."""
    panel: PanelPairs
    """The comparison under those judges together."""
    p_holm: float | None
    """The panel's p-value after Holm's correction for the number of pairs of solvers."""


@dataclass(frozen=True, kw_only=True, repr=False)
class AllComparisons(Charted):
    """Every pair of solvers, or one solver against each of the others."""

    rubric: str
    comparisons: list[SolverPair]
    """One for each pair."""

    def chart(self) -> "Chart":
        """The panel's difference for each pair."""
        from judges.report.charts import intervals

        differences = {f"{each.a} − {each.b}": each.panel.difference for each in self.comparisons}
        return intervals({"": differences}, "Differences in rate", "First − second", zero_line=True)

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


def compare(selection: Selection, a: str, b: str) -> Comparison:
    """Each side is a solver, or a condition written TAG=VALUE."""
    if a == b:
        raise InputError(f'Name two different solvers or conditions, not "{a}" twice.')
    are_conditions = all("=" in name and name not in selection.grades.solvers for name in (a, b))
    if are_conditions and not _problems(selection, a) & _problems(selection, b):
        raise InputError(f"{a} and {b} share no problem, so nothing can be paired. Use `leaderboard --by TAG`.")
    first, second = _side(selection, a), _side(selection, b)
    pairs = pair_up(selection, first, second)
    margins = np.nan_to_num(mean_of_known(pairs.a - pairs.b, axis=1)).round(12)
    order = np.argsort(-np.abs(margins), kind="stable")
    return Comparison(
        rubric=selection.grades.rubric.name,
        a=a,
        b=b,
        judges=pairs.by_judge(),
        panel=pairs.panel(),
        gained=[selection.grades.problems[problem] for problem in order if margins[problem] > 0],
        lost=[selection.grades.problems[problem] for problem in order if margins[problem] < 0],
        notes=[*_notes(selection, pairs), *panel_caveats(selection.models)],
    )


def compare_all(selection: Selection, only: str | None = None) -> AllComparisons:
    """Every pair of solvers, or `only` against each of the others, with Holm's correction."""
    if only is not None and only not in selection.grades.solvers:
        raise selection.grades.unknown("solver", only)
    ranked = sorted(
        solver_rates(selection), key=lambda rates: (rates.name != only, -np.nan_to_num(rates.mean(rates.passed)))
    )
    if only is None and len(ranked) > MOST_SOLVERS:
        raise InputError(f"{len(ranked):,} solvers make too many pairs. Name one or two.")
    sides = {rates.name: rates.on_all_problems() for rates in ranked}
    pairs = {(a, b): pair_up(selection, sides[a], sides[b]) for a, b in combinations(sides, 2) if only in (None, a)}
    panels = [each.panel() for each in pairs.values()]
    adjusted = holm([panel.p_value for panel in panels])
    rows = [
        SolverPair(a, b, each.by_judge(), panel, p)
        for ((a, b), each), panel, p in zip(pairs.items(), panels, adjusted, strict=True)
    ]
    notes = [
        f"Holm's p allows for making {count(len(rows), 'comparison')}; the intervals do not. They are also "
        "approximate, where p is exact: if the two disagree, trust p."
        if rows
        else "There are fewer than two solvers."
    ]
    if len({tuple(each.judges) for each in pairs.values()}) > 1:
        notes.append("Each pair is compared by the judges that graded both.")
    notes += panel_caveats(selection.models)
    return AllComparisons(rubric=selection.grades.rubric.name, comparisons=rows, notes=notes)


def pair_up(selection: Selection, a: Floats, b: Floats) -> Paired:
    """`a` and `b` are grids of all the study's problems by the selection's judges."""
    return paired(a, b, list(selection.panel.values()), np.arange(len(a)))


def _problems(selection: Selection, condition: str) -> set[int]:
    tag, _, value = condition.partition("=")
    return set(selection.narrowed({tag: value}).problem.tolist())


def _side(selection: Selection, name: str) -> Floats:
    """Problems by judges: the share passed, 0 where nothing was submitted, NaN where no review is settled."""
    if name in selection.grades.solvers:
        found = (rates.on_all_problems() for rates in solver_rates(selection) if rates.name == name)
        return next(found, np.full((len(selection.problems), len(selection.panel)), np.nan))
    tag, equals, value = name.partition("=")
    if not equals:
        raise selection.grades.unknown("solver", name)
    side = selection.narrowed({tag: value})
    rows = side.submissions[selection.reviews.submission] & (selection.reviews.rank != PENDING)
    shape = len(selection.problems), len(selection.panel)
    cells = selection.problem[rows] * shape[1] + selection.column[rows]
    grid = grid_means(cells, selection.reviews.rank[rows] >= selection.pass_rank, shape)
    missing = selection.problems.copy()
    missing[selection.grades.submissions.problem[side.submissions]] = False
    grid[np.ix_(missing, ~np.isnan(grid).all(axis=0))] = 0
    return grid


def _notes(selection: Selection, pairs: Paired) -> Iterator[str]:
    if not pairs.judges:
        yield "There is nothing to compare: no judge has reviewed both sides, or a filter removed one."
        return
    if others := [judge for judge in selection.panel.values() if judge not in pairs.judges]:
        yield f"Left out, because they did not review both sides: {listed(others)}."
    if dropped := int(np.isnan(pairs.a[selection.problems]).sum()):
        yield f"Left out, because a review is pending or was never assigned: {count(dropped, 'pair')}."
    yield (
        "Incomplete reviews and missing submissions count as not passed. Each p is an exact test that flips the signs "
        "of per-problem differences: McNemar's, for one judge and one attempt."
    )
