"""A stratified sample for an audit: which submissions are alike, and how many of each kind to draw.

The guesses here decide only how precise the corrected rates are. Those are unbiased however wrong the guesses prove.
"""

import heapq
import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from judges.stats.arrays import Codes, Floats, Mask

#: Which way the judges are thought to err: `lenient` ones pass what experts fail, and `strict` ones the reverse.
Lean = Literal["lenient", "strict"]

_FAILED, _CONTESTED, _PASSED = range(3)
_FEWEST, _USUAL = 2, 6  # draws from one stratum: to have a variance, and to be worth a finer cut
_RARITY = 0.75  # How much more doubtful the rarer verdict is, as a power of how much rarer it is.
_WIDTH, _LEAST_DOUBT = 0.2, 0.2  # For leaning judges: how far, in score, the doubt reaches, and what is left beyond.


class Verdicts(NamedTuple):
    """What the judges made of each submission."""

    passes: Floats
    """The share of them that passed it; ½ if none has graded it."""
    score: Floats
    """Its mean grade, from 0 to 1."""
    pass_mark: float
    """The score halfway between the highest grade that fails and the lowest that passes."""

    @property
    def kind(self) -> Codes:
        return np.where(self.passes == 0, _FAILED, np.where(self.passes == 1, _PASSED, _CONTESTED))


def doubt(verdicts: Verdicts, lean: Lean | None) -> Floats:
    """A guess at the standard deviation of the experts' verdict on each submission, up to a factor.

    Where passes are rare, as on open problems, a pass is more often wrong than a fail is, and the other way round.
    For a lenient panel, the experts' pass mark is taken to lie halfway between its own and the top of the scale.
    """
    kind = verdicts.kind
    some_pass, some_fail = max(1, (kind != _FAILED).sum()), max(1, (kind != _PASSED).sum())
    failed, passed = max(1, (kind == _FAILED).sum()), max(1, (kind == _PASSED).sum())
    by_kind = np.array([min(1, some_pass / failed) ** _RARITY, 1, min(1, some_fail / passed) ** _RARITY])
    if lean is None:
        return np.asarray(by_kind[kind])
    end, safe = (1, _FAILED) if lean == "lenient" else (0, _PASSED)
    near = np.maximum(_LEAST_DOUBT, 1 / np.cosh((verdicts.score - (verdicts.pass_mark + end) / 2) / _WIDTH))
    found: Floats = np.where(kind == safe, np.minimum(near, by_kind[safe] / 2), np.maximum(near, 1 - by_kind[safe]))
    return found


def design(earlier: Codes, is_drawn: Mask, verdicts: Verdicts, spread: Floats, size: int) -> tuple[Codes, Codes]:
    """Each submission's stratum, and how many more to draw from each stratum.

    The strata divide the `earlier` ones, so what was drawn uniformly from those is uniform within these too. They are
    only as fine as lets each have a draw. `spread` is `doubt`, times a submission's weight in its solver's rate.
    """
    chance = _chances(spread, min(len(spread), size + int(is_drawn.sum())))
    order = np.lexsort((verdicts.score, verdicts.kind, earlier))
    parents = np.split(order, np.flatnonzero(np.diff(earlier[order])) + 1)
    for fineness in (2, 1, 0):
        families = [list(_divided(parent, verdicts, chance, fineness)) for parent in parents]
        if (
            sum(_needed(each, int(is_drawn[parent].sum())) for parent, each in zip(parents, families, strict=True))
            <= size
        ):
            break
    groups = [group for family in families for group in family]
    strata = np.zeros(len(earlier), np.int64)
    for number, group in enumerate(groups):
        strata[group] = number
    return strata, _allocation(groups, is_drawn, spread, size)


def _needed(parts: list[Codes], drawn: int) -> int:
    """The draws that a stratum needs if it is divided, wherever its earlier ones fell.

    To look where they fell would be a bias: the stratum would stay whole just when they had missed its rare part.
    """
    return max(len(parts) - bool(drawn), sum(min(_FEWEST, len(part)) for part in parts) - drawn)


def _chances(spread: Floats, size: int) -> Floats:
    """In proportion to `spread`, none above 1, and adding up to `size`."""
    is_certain = np.zeros(len(spread), bool)
    while not is_certain.all():
        chance = np.where(is_certain, 1, spread * (size - is_certain.sum()) / spread[~is_certain].sum())
        if not (chance > 1).any():
            return chance
        is_certain |= chance > 1
    return np.ones(len(spread))


def _divided(members: Codes, verdicts: Verdicts, chance: Floats, fineness: int) -> Iterator[Codes]:
    """`members` are in order of kind and score. Fineness 1 sets the rarer verdict apart, and 2 goes on from there."""
    kind = verdicts.kind[members]
    by_kind = [members[kind == each] for each in (_FAILED, _CONTESTED, _PASSED)]
    if fineness < 2 or min(chance[each].sum() for each in by_kind if len(each)) < _FEWEST:
        common = _FAILED if len(by_kind[_FAILED]) >= len(by_kind[_PASSED]) else _PASSED
        by_kind = [members[kind == common], members[kind != common]] if fineness else [members]
    for group in filter(len, by_kind):
        parts = round(chance[group].sum() / _USUAL) if fineness == 2 and (chance[group] < 1).any() else 1
        yield from _cut_by_score(group, verdicts.score, chance, parts)


def _cut_by_score(group: Codes, score: Floats, chance: Floats, parts: int) -> list[Codes]:
    """Into parts that expect about as many draws each. Equal scores stay together."""
    group = group[np.argsort(score[group], kind="stable")]
    steps = np.flatnonzero(np.diff(score[group]) > 1e-9) + 1
    if parts < 2 or not len(steps):
        return [group]
    before, total = np.cumsum(chance[group])[steps - 1], chance[group].sum()
    nearest = {int(np.abs(before - total * part / parts).argmin()) for part in range(1, parts)}
    return np.split(group, sorted(steps[at] for at in nearest if _FEWEST <= before[at] <= total - _FEWEST))


def _allocation(groups: list[Codes], is_drawn: Mask, spread: Floats, size: int) -> Codes:
    """Each draw goes where it lowers the variance most: Neyman's allocation in whole numbers (Wright, 2012)."""
    drawn, more = [int(is_drawn[group].sum()) for group in groups], np.zeros(len(groups), np.int64)
    weights = [float(spread[group].sum()) for group in groups]

    def place_in_queue(at: int) -> tuple[int, float, int]:
        has = drawn[at] + int(more[at])
        return min(has, _FEWEST), -weights[at] / math.sqrt(max(1, has * (has + 1))), at

    queue = sorted(place_in_queue(at) for at, group in enumerate(groups) if drawn[at] < len(group))
    for _ in range(min(size, int((~is_drawn).sum()))):
        *_, at = heapq.heappop(queue)
        more[at] += 1
        if drawn[at] + more[at] < len(groups[at]):
            heapq.heappush(queue, place_in_queue(at))
    return more
