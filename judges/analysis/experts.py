"""The experts' grades as labels, and the rates that an audit corrects with them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from judges.analysis.selection import Selection
from judges.analysis.solver_rates import SolverRates
from judges.core.rubric import Rubric
from judges.core.wording import count
from judges.stats.arrays import Floats, Mask, group_means
from judges.stats.calibration import Stratum

RANDOM, EVERYTHING, NOT_RANDOM = "random audit", "every submission", "not a random sample"


@dataclass(frozen=True)
class ExpertLabels:
    """One element for each submission of the study; NaN where no expert graded it or it is not selected."""

    passed: Floats
    """The experts' majority: 1, 0, or ½ for a tie."""
    points: Floats
    weight: Floats
    """How many submissions each stands for. It is 0 for those that a random audit did not draw."""
    sample: str

    @classmethod
    def of(cls, selection: Selection) -> Self:
        submissions = selection.grades.submissions
        given = selection.grades.expert_reviews
        given = given.take(selection.submissions[given.submission] & (given.repeat == 1))
        size = len(selection.submissions)
        votes = group_means(given.submission, (given.rank >= selection.pass_rank).astype(float), size)
        is_graded = ~np.isnan(votes)
        is_drawn = is_graded & submissions.is_drawn
        if is_graded[selection.submissions].all():
            weight, sample = is_graded.astype(float), EVERYTHING
        elif is_drawn.any():
            strata = np.unique(
                submissions.cohort * len(selection.grades.solvers) + submissions.solver, return_inverse=True
            )[1]
            probability = group_means(strata, submissions.is_drawn.astype(float), 0)[strata]
            weight, sample = is_drawn / np.where(is_drawn, probability, 1), RANDOM
        else:
            weight, sample = is_graded.astype(float), NOT_RANDOM
        return cls(
            (np.sign(votes - 0.5) + 1) / 2,
            group_means(given.submission, points(selection.grades.rubric)[given.rank], size),
            weight,
            sample,
        )

    @property
    def is_decided(self) -> Mask:
        return np.asarray((self.weight > 0) & (self.passed != 0.5))


def points(rubric: Rubric) -> Floats:
    """Each grade as a number: its score, the number that it spells, or its place on the scale."""
    if rubric.scale[0].score is not None:
        return np.array([step.score for step in rubric.scale], float)
    try:
        return np.array(rubric.grades, float)
    except ValueError:
        return np.arange(len(rubric.scale), dtype=float)


@dataclass(frozen=True)
class Audited:
    """One solver's audit. With a `reason`, it supports no correction."""

    judged: float
    strata: list[Stratum]
    reason: str | None = None


def audited(rates: SolverRates, experts: ExpertLabels) -> Audited:
    selection, every = rates.selection, rates.selection.grades.submissions
    own = np.flatnonzero(selection.submissions & (every.solver == rates.code))
    passed = (rates.reviews.rank >= selection.pass_rank).astype(float)
    # The estimator is unbiased whatever is predicted, so a submission that awaits review may count as 0.
    predicted = np.nan_to_num(group_means(rates.reviews.submission, passed, len(every.solver))[own])
    weight = 1 / (rates.problems * np.bincount(every.problem[own])[every.problem[own]])
    residual, judged = (experts.passed[own] - predicted) * weight, float(predicted @ weight)
    if not np.isnan(residual).any():
        return Audited(judged, [Stratum(len(own), residual, float(weight.mean()))])

    cohort, is_drawn = every.cohort[own], every.is_drawn[own]
    if not is_drawn.any():
        return Audited(judged, [], "no random audit has drawn any of these submissions; run `judges audit`")
    if ungraded := int(np.isnan(residual[is_drawn]).sum()):
        return Audited(judged, [], f"the audit still lacks an expert's grade for {count(ungraded, 'submission')}")
    groups = [cohort == each for each in np.unique(cohort)]
    if not all(is_drawn[group].any() for group in groups):
        return Audited(judged, [], "the audit could not draw some of these submissions; run `judges audit` again")
    return Audited(
        judged, [Stratum(int(group.sum()), residual[group & is_drawn], float(weight[group].mean())) for group in groups]
    )
