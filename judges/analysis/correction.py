"""The rate that the experts would give, from the judges' rate and a random audit."""

from dataclasses import dataclass, replace

import numpy as np

from judges.analysis.reference import Reference
from judges.analysis.results.calibration import Correction
from judges.analysis.scope import Scope
from judges.analysis.solver_rates import SolverRates, solver_rates
from judges.domain.wording import count, listed
from judges.stats.arrays import group_means
from judges.stats.calibration import Stratum, corrected_rate, more_grades_needed
from judges.stats.estimate import defined


@dataclass(frozen=True)
class Audited:
    """One solver's audit. With a `reason`, it supports no correction."""

    judged: float
    strata: list[Stratum]
    reason: str | None = None


def audited(rates: SolverRates, reference: Reference) -> Audited:
    scope, every = rates.scope, rates.scope.grades.submissions
    own = np.flatnonzero(scope.submissions & (every.solver == rates.code))
    passed = (rates.reviews.rank >= scope.pass_rank).astype(float)
    # The estimator is unbiased whatever is predicted, so a submission that awaits review may count as 0.
    predicted = np.nan_to_num(group_means(rates.reviews.submission, passed, len(every.solver))[own])
    weight = 1 / (rates.problems * np.bincount(every.problem[own])[every.problem[own]])
    residual, judged = (reference.passed[own] - predicted) * weight, float(predicted @ weight)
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


def corrections(scope: Scope, reference: Reference, precision: float) -> tuple[list[Correction], Correction]:
    def correction(solver: str | None, judged_rate: float, audit: Audited) -> Correction:
        corrected = corrected_rate(audit.judged, audit.strata) if audit.strata else None
        more = more_grades_needed(audit.strata, precision) if audit.strata else None
        return Correction(
            solver,
            defined(judged_rate),
            corrected,
            audit.reason,
            sum(len(each.residuals) for each in audit.strata),
            more,
        )

    rates = list(solver_rates(scope))
    audits = [audited(each, reference) for each in rates]
    judged = [each.mean(each.passed) for each in rates]
    shares = [each.problems / sum(other.problems for other in rates) for each in rates]
    lacking = [each.name for each, audit in zip(rates, audits, strict=True) if audit.reason]
    strata = [
        Stratum(stratum.size, stratum.residuals * share, stratum.unit * share)
        for audit, share in zip(audits, shares, strict=True)
        for stratum in audit.strata
    ]
    whole = Audited(
        float(np.dot(shares, [audit.judged for audit in audits])),
        [] if lacking else strata,
        f"there is none for {listed(lacking)}" if lacking else None,
    )
    solvers = list(map(correction, (each.name for each in rates), judged, audits))
    overall = correction(None, float(np.dot(shares, judged)), whole)
    return solvers, replace(overall, audited=sum(each.audited for each in solvers))
