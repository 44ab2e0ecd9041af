"""Judges against experts: their errors, and rates corrected for them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from judges.stats.arrays import Floats
from judges.stats.estimate import Z_95, Estimate


@dataclass(frozen=True)
class Stratum:
    """Submissions from which an audit was drawn uniformly."""

    size: int
    residuals: Floats
    """For each audited submission, (experts − judges) × its weight in the rate."""
    unit: float
    """The mean weight of a submission in the rate."""

    def variance(self, padding: float) -> float:
        """Of the residuals, with `padding` imaginary errors of each sign: a small audit may miss rare ones."""
        values = np.append(self.residuals, [-self.unit, self.unit])
        weights = np.append(np.ones(len(self.residuals)), [padding, padding])
        centre = np.average(values, weights=weights)
        return float((weights * (values - centre) ** 2).sum() / (weights.sum() - 1))


def corrected_rate(judged: float, strata: Sequence[Stratum]) -> Estimate:
    """The rate that the experts would give: the judged rate plus the audit's mean residual.

    This is the difference estimator (Särndal, Swensson and Wretman, 1992), with the finite-population
    correction. Undefined if a stratum has no audited submission.
    """
    if not strata or any(not len(stratum.residuals) for stratum in strata):
        return Estimate()
    value = judged + sum(stratum.size * stratum.residuals.mean() for stratum in strata)
    variance = sum(
        stratum.size**2 * (1 / len(stratum.residuals) - 1 / stratum.size) * stratum.variance(1 / len(strata))
        for stratum in strata
    )
    value, margin = min(1, max(0, value)), Z_95 * math.sqrt(variance)
    return Estimate.of(value, max(0, value - margin), min(1, value + margin))


def more_grades_needed(strata: Sequence[Stratum], margin: float) -> int:
    """How many more audited submissions, spread in proportion, would narrow the interval to ± `margin`."""
    size = sum(stratum.size for stratum in strata)
    spread = sum(stratum.size * stratum.variance(1 / len(strata)) for stratum in strata)
    needed = math.ceil(size * spread / (spread + (margin / Z_95) ** 2))
    return max(0, needed - sum(len(stratum.residuals) for stratum in strata))


def correlation(n: Floats, x: Floats, y: Floats, xx: Floats, yy: Floats, xy: Floats) -> Floats:
    """Pearson's r from sums. NaN where either variable is constant."""
    spread = (n * xx - x**2) * (n * yy - y**2)
    return (n * xy - x * y) / np.sqrt(np.where(spread > 1e-9, spread, np.nan))


def effective_judges(n: Floats, errors: Floats, joint_errors: Floats) -> Floats:
    """k ÷ (1 + (k − 1) r), r being the mean correlation of two judges' errors (Kish's design effect, 1965).

    The sums are of items, of each judge's errors, and of each pair's in the order of `combinations`.
    Undefined with one judge, or if a judge never or always errs.
    """
    k = errors.shape[1]
    pairs = [
        correlation(n, errors[:, a], errors[:, b], errors[:, a], errors[:, b], joint_errors[:, pair])
        for pair, (a, b) in enumerate(combinations(range(k), 2))
    ]
    inflation = 1 + (k - 1) * np.mean(pairs, axis=0)
    return np.asarray(k / np.where(inflation > 1e-9, inflation, np.nan))
