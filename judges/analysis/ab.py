"""One rubric against another, on the same submissions and judges."""

from collections.abc import Iterator

import numpy as np

from judges.analysis.agreement import labelled, repeat_ratings
from judges.analysis.caveats import panel_caveats
from judges.analysis.pairing import paired
from judges.analysis.reference import Reference
from judges.analysis.results.ab import Change, Noise, RubricTest
from judges.analysis.scope import Scope
from judges.domain.errors import InputError
from judges.domain.wording import count
from judges.stats.agreement import MISSING, Ratings
from judges.stats.arrays import Codes, Floats, Mask, group_means, mean_of_known, ratio
from judges.stats.bootstrap import Bootstrap, from_draws
from judges.stats.estimate import Estimate, defined
from judges.stats.paired import detectable_difference
from judges.store.grades import INCOMPLETE, PENDING


class _Side:
    """One rubric's reviews on a grid of all the study's submissions by the judges that both rubrics have."""

    def __init__(self, scope: Scope, judges: list[str]) -> None:
        self.scope, reviews = scope, scope.reviews
        column = np.array([judges.index(name) if name in judges else -1 for name in scope.grades.judges], int)[
            reviews.judge
        ]
        self._shape = len(scope.submissions), len(judges)
        self._is_shared = column >= 0
        self._cell = reviews.submission * len(judges) + column
        is_complete, is_settled = reviews.rank >= 0, reviews.rank != PENDING
        self.passed = self._grid(reviews.rank >= scope.pass_rank, is_complete)
        self.rank = self._grid(reviews.rank, is_complete & (reviews.repeat == 1))
        self.opinion = self._grid(reviews.rank, is_complete & (reviews.repeat == 1) & ~reviews.is_check)
        self.incomplete = self._grid(reviews.rank == INCOMPLETE, is_settled)
        self.cost = self._grid(reviews.cost, is_settled)
        self.is_assigned = ~np.isnan(self._grid(reviews.rank, np.ones(len(reviews), bool)))

    def _grid(self, values: Floats | Codes | Mask, rows: Mask) -> Floats:
        rows = rows & self._is_shared
        return group_means(self._cell[rows], values[rows].astype(float), self._shape[0] * self._shape[1]).reshape(
            self._shape
        )


def ab(first: Scope, second: Scope) -> RubricTest:
    names = first.grades.rubric.name, second.grades.rubric.name
    if names[0] == names[1]:
        raise InputError(f'Name two different rubrics, not "{names[0]}" twice.')
    judges = [name for name in first.panel.values() if name in second.panel.values()]
    a, b, problem = _Side(first, judges), _Side(second, judges), first.grades.submissions.problem
    pairs = paired(a.passed, b.passed, judges, problem)
    left_out = int((a.is_assigned | b.is_assigned).sum() - (~np.isnan(pairs.a)).sum())
    detectable = detectable_difference(pairs.differences(), pairs.unit)
    return RubricTest(
        a=names[0],
        b=names[1],
        judges=pairs.by_judge(),
        panel=pairs.panel(),
        left_out=left_out,
        detectable=detectable,
        transitions=_transitions(a, b),
        agreement=_agreement(a, b, problem),
        incomplete=_mean_change(a.incomplete, b.incomplete, problem, padded=True),
        cost_usd=_mean_change(a.cost, b.cost, problem, padded=False),
        accuracy=_accuracy(a, b, problem),
        noise=[_noise(scope) for scope in (first, second) if (scope.reviews.repeat > 1).any()],
        notes=[*_notes(first, second, left_out, detectable), *panel_caveats(first.models)],
    )


def _transitions(a: _Side, b: _Side) -> dict[str, dict[str, int]]:
    before, after = a.scope.grades.rubric.grades, b.scope.grades.rubric.grades
    return {
        old: {new: int(((a.rank == row) & (b.rank == column)).sum()) for column, new in enumerate(after)}
        for row, old in enumerate(before)
    }


def _agreement(a: _Side, b: _Side, problem: Codes) -> Change:
    shared = ~np.isnan(a.opinion + b.opinion)
    rows = shared.any(axis=1)
    first, second = (
        Ratings(
            np.where(shared, side.opinion, MISSING)[rows].astype(int),
            len(side.scope.grades.rubric.scale),
            problem[rows],
        )
        for side in (a, b)
    )
    return _change(first.items, first.alpha(ordinal=True), second.alpha(ordinal=True))


def _accuracy(a: _Side, b: _Side, problem: Codes) -> Change | None:
    references = [Reference.of(side.scope) for side in (a, b)]
    reference = next((each for each in references if each.is_decided.any()), None)
    if reference is None:
        return None
    truth = np.where(reference.is_decided, reference.passed, np.nan)[:, None]
    return _mean_change(
        1 - abs(a.passed - truth), 1 - abs(b.passed - truth), problem, padded=True, weights=reference.weight
    )


def _mean_change(a: Floats, b: Floats, problem: Codes, *, padded: bool, weights: Floats | None = None) -> Change:
    """`padded` adds half an imaginary item for each direction in which a share could change."""
    shared = ~np.isnan(a + b)
    rows = shared.any(axis=1)
    if not rows.any():
        return Change(0, None, None, Estimate())
    imaginary = np.array([0.0, 1.0] if padded else [])
    bootstrap = Bootstrap(
        problem[rows], np.full(len(imaginary), 0.5), weights=None if weights is None else weights[rows]
    )
    means = [
        np.append(mean_of_known(np.where(shared, side, np.nan)[rows], axis=1), pad)
        for side, pad in ((a, imaginary), (b, imaginary[::-1]))
    ]
    items = bootstrap.total(np.ones(len(means[0])))
    return _change(int(rows.sum()), *(ratio(bootstrap.total(each), items) for each in means))


def _change(items: int, a: Floats, b: Floats) -> Change:
    return Change(items, defined(a[0]), defined(b[0]), from_draws(a - b))


def _noise(scope: Scope) -> Noise:
    every = np.ones(len(scope.reviews), bool)
    tables = [
        repeat_ratings(scope, values, len(labels), every)
        for labels, values in (labelled(scope, on) for on in ("grade", "passed"))
    ]
    return Noise(scope.grades.rubric.name, tables[0].items, *(from_draws(1 - each.raw) for each in tables))


def _notes(first: Scope, second: Scope, left_out: int, detectable: float | None) -> Iterator[str]:
    if detectable is None:
        yield "No judge has completed a review of the same submission under both rubrics."
        return
    yield (
        f"This sample could detect a change in rate of about {detectable * 100:.1f} points (80% power at the 5% level)."
    )
    if left_out:
        yield f"Left out, for want of a complete review under both rubrics: {count(left_out, 'pair')}."
    if not any((scope.reviews.repeat > 1).any() for scope in (first, second)):
        yield "Some grades would change on a plain repeat too. Grade with --repeats 2 to see how many."
