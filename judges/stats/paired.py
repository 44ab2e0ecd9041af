"""Comparing two things on the same problems."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from judges.stats.arrays import Floats
from judges.stats.estimate import Z_95, Estimate

_WORK = 20_000_000  # additions that an exact test may take
_COARSEST_GRID = 50
_Z_POWER_80 = 0.8416


def sign_flip_p(differences: Floats) -> float | None:
    """The two-sided p-value for "each difference was as likely to have the other sign" (Fisher, 1935).

    With differences of one size this is the exact McNemar test. Others are enumerated exactly on a grid;
    from about 600 unequal differences the normal approximation may take over. Undefined with no pairs.
    """
    if not len(differences):
        return None
    nonzero = differences[np.abs(differences) > 1e-12]
    sizes = np.unique(np.abs(nonzero).round(12))
    if len(sizes) <= 1:
        return _binomial_p(int((nonzero > 0).sum()), len(nonzero))
    finest = int(_WORK / (len(nonzero) * np.abs(nonzero).sum()))
    exact = math.lcm(*(Fraction(size).limit_denominator(10_000).denominator for size in sizes[:100]))
    if finest < min(exact, _COARSEST_GRID):
        return math.erfc(abs(nonzero.sum()) / math.sqrt(2 * (nonzero**2).sum()))
    steps = np.rint(nonzero * min(exact, finest)).astype(int)
    chances = np.ones(1)  # The chance of each possible sum of the positive differences.
    for step in np.sort(np.abs(steps)):
        grown = np.zeros(len(chances) + step)
        grown[: len(chances)] = chances / 2
        grown[step:] += chances / 2
        chances = grown
    smaller = min(steps[steps > 0].sum(), -steps[steps < 0].sum())
    return min(1.0, 2 * float(chances[: smaller + 1].sum()))


def _binomial_p(successes: int, trials: int) -> float:
    def chance(k: int) -> float:
        ways = math.lgamma(trials + 1) - math.lgamma(k + 1) - math.lgamma(trials - k + 1)
        return math.comb(trials, k) / 2.0**trials if trials < 1000 else math.exp(ways - trials * math.log(2))

    return min(1.0, 2 * math.fsum(map(chance, range(min(successes, trials - successes) + 1))))


def mean_difference(differences: Floats, unit: float = 1) -> Estimate:
    """The mean of per-problem differences between rates. Undefined with no pairs.

    For the interval, half a problem is added at each of ± `unit`, after Agresti and Min (2005). `unit` is
    how far one submission can move its problem's difference.
    """
    if not len(differences):
        return Estimate()
    value, (centre, error) = float(differences.mean()), _padded(differences, unit)
    return Estimate.of(value, max(-1, min(value, centre - Z_95 * error)), min(1, max(value, centre + Z_95 * error)))


def detectable_difference(differences: Floats, unit: float) -> float | None:
    """The true difference that a 5% test on this many problems, this variable, would find 80% of the time."""
    return min(1.0, (Z_95 + _Z_POWER_80) * _padded(differences, unit)[1]) if len(differences) else None


def _padded(differences: Floats, unit: float) -> tuple[float, float]:
    """The mean and its standard error."""
    values, weights = np.append(differences, [-unit, unit]), np.append(np.ones(len(differences)), [0.5, 0.5])
    centre = float(np.average(values, weights=weights))
    return centre, math.sqrt(np.average((values - centre) ** 2, weights=weights) / len(differences))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's (1979) step-down adjustment. Undefined values stay so, and are not counted as tests."""
    ranked = sorted((p, at) for at, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for place, (p, at) in enumerate(ranked):
        adjusted[at] = highest = min(1.0, max(highest, p * (len(ranked) - place)))
    return adjusted
