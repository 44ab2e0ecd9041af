"""The experts' view of each submission, which judges are measured against."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from judges.analysis.scope import Scope
from judges.domain.rubric import Rubric
from judges.stats.arrays import Floats, Mask, group_means

RANDOM, EVERYTHING, NOT_RANDOM = "random audit", "every submission", "not a random sample"


@dataclass(frozen=True)
class Reference:
    """One element for each submission of the study; NaN where no expert graded it or it is out of scope."""

    passed: Floats
    """The experts' majority: 1, 0, or ½ for a tie."""
    points: Floats
    weight: Floats
    """How many submissions each stands for. It is 0 for those that a random audit did not draw."""
    sample: str

    @classmethod
    def of(cls, scope: Scope) -> Self:
        submissions = scope.grades.submissions
        given = scope.grades.expert_reviews
        given = given.take(scope.submissions[given.submission] & (given.repeat == 1))
        size = len(scope.submissions)
        votes = group_means(given.submission, (given.rank >= scope.pass_rank).astype(float), size)
        is_graded = ~np.isnan(votes)
        is_drawn = is_graded & submissions.is_drawn
        if is_graded[scope.submissions].all():
            weight, sample = is_graded.astype(float), EVERYTHING
        elif is_drawn.any():
            strata = np.unique(
                submissions.cohort * len(scope.grades.solvers) + submissions.solver, return_inverse=True
            )[1]
            probability = group_means(strata, submissions.is_drawn.astype(float), 0)[strata]
            weight, sample = is_drawn / np.where(is_drawn, probability, 1), RANDOM
        else:
            weight, sample = is_graded.astype(float), NOT_RANDOM
        return cls(
            (np.sign(votes - 0.5) + 1) / 2,
            group_means(given.submission, points(scope.grades.rubric)[given.rank], size),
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
