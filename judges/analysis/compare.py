"""One solver or condition against another, on the same problems."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from judges.analysis.caveats import panel_caveats
from judges.analysis.pairing import Paired, paired
from judges.analysis.results.compare import AllComparisons, Comparison, SolverPair
from judges.analysis.scope import Scope
from judges.analysis.solver_rates import solver_rates
from judges.domain.errors import InputError
from judges.domain.wording import count, listed
from judges.stats.arrays import Floats, group_means, mean_of_known
from judges.stats.paired import holm
from judges.store.grades import PENDING

_MOST_SOLVERS = 60


def compare(scope: Scope, a: str, b: str) -> Comparison:
    """Each side is a solver, or a condition written TAG=VALUE."""
    if a == b:
        raise InputError(f'Name two different solvers or conditions, not "{a}" twice.')
    are_conditions = all("=" in name and name not in scope.grades.solvers for name in (a, b))
    if are_conditions and not _problems(scope, a) & _problems(scope, b):
        raise InputError(f"{a} and {b} share no problem, so nothing can be paired. Use `leaderboard --by TAG`.")
    first, second = _side(scope, a), _side(scope, b)
    pairs = pair_up(scope, first, second)
    margins = np.nan_to_num(mean_of_known(pairs.a - pairs.b, axis=1)).round(12)
    order = np.argsort(-np.abs(margins), kind="stable")
    return Comparison(
        rubric=scope.grades.rubric.name,
        a=a,
        b=b,
        judges=pairs.by_judge(),
        panel=pairs.panel(),
        gained=[scope.grades.problems[problem] for problem in order if margins[problem] > 0],
        lost=[scope.grades.problems[problem] for problem in order if margins[problem] < 0],
        notes=[*_notes(scope, pairs), *panel_caveats(scope.models)],
    )


def compare_all(scope: Scope, only: str | None = None) -> AllComparisons:
    """Every pair of solvers, or `only` against each of the others, with Holm's correction."""
    if only is not None and only not in scope.grades.solvers:
        raise scope.grades.unknown("solver", only)
    ranked = sorted(
        solver_rates(scope), key=lambda rates: (rates.name != only, -np.nan_to_num(rates.mean(rates.passed)))
    )
    if only is None and len(ranked) > _MOST_SOLVERS:
        raise InputError(f"{len(ranked):,} solvers make too many pairs. Name one or two.")
    sides = {rates.name: rates.on_all_problems() for rates in ranked}
    pairs = {(a, b): pair_up(scope, sides[a], sides[b]) for a, b in combinations(sides, 2) if only in (None, a)}
    panels = [each.panel() for each in pairs.values()]
    adjusted = holm([panel.p_value for panel in panels])
    rows = [
        SolverPair(a, b, each.by_judge(), panel, p)
        for ((a, b), each), panel, p in zip(pairs.items(), panels, adjusted, strict=True)
    ]
    note = (
        f"Holm's p allows for making {count(len(rows), 'comparison')}; the intervals do not."
        if rows
        else "There are fewer than two solvers."
    )
    uneven = (
        ["Each pair is compared by the judges that graded both."]
        if len({tuple(each.judges) for each in pairs.values()}) > 1
        else []
    )
    return AllComparisons(
        rubric=scope.grades.rubric.name, comparisons=rows, notes=[note, *uneven, *panel_caveats(scope.models)]
    )


def pair_up(scope: Scope, a: Floats, b: Floats) -> Paired:
    return paired(a, b, list(scope.panel.values()), np.arange(len(a)))


def _problems(scope: Scope, condition: str) -> set[int]:
    tag, _, value = condition.partition("=")
    return set(scope.narrowed({tag: value}).problem.tolist())


def _side(scope: Scope, name: str) -> Floats:
    """Problems by judges: the share passed, 0 where nothing was submitted, NaN where no review is settled."""
    if name in scope.grades.solvers:
        found = (rates.on_all_problems() for rates in solver_rates(scope) if rates.name == name)
        return next(found, np.full((len(scope.problems), len(scope.panel)), np.nan))
    tag, equals, value = name.partition("=")
    if not equals:
        raise scope.grades.unknown("solver", name)
    side = scope.narrowed({tag: value})
    rows = side.submissions[scope.reviews.submission] & (scope.reviews.rank != PENDING)
    shape = len(scope.problems), len(scope.panel)
    cells = scope.problem[rows] * shape[1] + scope.column[rows]
    grid = group_means(cells, (scope.reviews.rank[rows] >= scope.pass_rank).astype(float), shape[0] * shape[1]).reshape(
        shape
    )
    missing = scope.problems.copy()
    missing[scope.grades.submissions.problem[side.submissions]] = False
    grid[np.ix_(missing, ~np.isnan(grid).all(axis=0))] = 0
    return grid


def _notes(scope: Scope, pairs: Paired) -> Iterator[str]:
    if not pairs.judges:
        yield "There is nothing to compare: no judge has reviewed both sides, or a filter removed one."
        return
    if others := [judge for judge in scope.panel.values() if judge not in pairs.judges]:
        yield f"Left out, because they did not review both sides: {listed(others)}."
    if dropped := int(np.isnan(pairs.a[scope.problems]).sum()):
        yield f"Left out, because a review is pending or was never assigned: {count(dropped, 'pair')}."
    yield (
        "Incomplete reviews and missing submissions count as not passed. Each p is an exact test that flips the signs "
        "of per-problem differences: McNemar's, for one judge and one attempt."
    )
