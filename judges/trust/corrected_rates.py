"""The corrected rates that `judges calibrate` reports. `analysis.corrections` estimates them from the audit."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from judges.analysis.compare import MOST_SOLVERS
from judges.analysis.corrections import Audited, audited
from judges.analysis.experts import ExpertLabels
from judges.analysis.selection import Selection
from judges.analysis.solver_rates import solver_rates
from judges.stats.calibration import more_grades_needed
from judges.stats.estimate import Estimate, defined
from judges.stats.sampling import Lean


@dataclass(frozen=True)
class Correction:
    """One solver's rate as the judges give it, and as the experts would."""

    solver: str | None
    """The solver. None in the row for all solvers together."""
    judged_rate: float | None
    """The rate by the judges, as on the leaderboard."""
    corrected: Estimate | None
    """The rate that the experts would give these same submissions. None if their grades do not allow an estimate."""
    reason: str | None
    """Why there is no corrected rate, if there is none."""
    audited: int
    """How many submissions with an expert's grade the corrected rate rests on."""
    more_grades: int | None
    """How many more audited submissions would narrow the interval to ± `precision`. None without a corrected rate."""
    in_general: Estimate | None = None
    """`corrected`, with an interval that covers the choice of problems too."""
    lacking: int = 0
    """How many of the submissions that it needs have no expert's grade yet. The intervals allow for any grade."""


@dataclass(frozen=True)
class CorrectedDifference:
    """The difference between two solvers' corrected rates."""

    a: str
    """The solver with the higher corrected rate."""
    b: str
    """The other solver."""
    difference: Estimate
    """The corrected rate of `a` less that of `b`, on these same submissions."""
    in_general: Estimate
    """`difference`, with an interval that covers the choice of problems too. Undefined if their problems differ."""


def corrected_rates(
    selection: Selection, experts: ExpertLabels, precision: float
) -> tuple[list[Correction], Correction, list[CorrectedDifference]]:
    """Each solver's rates, those of all solvers together, and the differences between solvers."""

    def correction(solver: str | None, judged_rate: float, audit: Audited) -> Correction:
        more = more_grades_needed(audit.strata, precision) if audit.strata else None
        lacking = sum(stratum.lacking for stratum in audit.strata)
        return Correction(
            solver, defined(judged_rate), audit.corrected, audit.reason, audit.graded, more, audit.in_general, lacking
        )

    rates = list(solver_rates(selection))
    audits = {each.name: audited(each, experts) for each in rates}
    judged = [each.mean(each.passed) for each in rates]
    shares = [each.problems / sum(other.problems for other in rates) for each in rates]
    solvers = list(map(correction, audits, judged, audits.values()))
    overall = correction(None, float(np.dot(shares, judged)), Audited.pooled(audits, shares))
    values = {each.solver: each.corrected.value or 0 for each in solvers if each.solver and each.corrected}
    pairs = combinations(sorted(values, key=lambda name: -values[name])[:MOST_SOLVERS], 2)
    differences = [CorrectedDifference(a, b, *audits[a].less(audits[b])) for a, b in pairs]
    return solvers, replace(overall, audited=sum(each.audited for each in solvers)), differences


def lean_of(overall: Correction) -> Lean | None:
    """Which way the judges err, if their rate lies outside the corrected rate's interval."""
    judged, corrected = overall.judged_rate, overall.corrected
    if judged is None or corrected is None or corrected.low is None or corrected.high is None:
        return None
    return "lenient" if judged > corrected.high + 1e-9 else "strict" if judged < corrected.low - 1e-9 else None
