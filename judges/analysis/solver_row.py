"""One solver's line of the leaderboard."""

import json
import re
from collections import defaultdict
from statistics import fmean

import numpy as np

from judges.analysis.correction import audited
from judges.analysis.reference import Reference
from judges.analysis.results.leaderboard import SolverRow
from judges.analysis.solver_rates import SolverRates
from judges.stats.arrays import Mask
from judges.stats.calibration import corrected_rate
from judges.stats.estimate import Estimate, Share, defined
from judges.stats.rates import share_of, wald_interval
from judges.store.grades import INCOMPLETE, OVERCLAIM


def solver_row(rates: SolverRates, reference: Reference | None, *, wald: bool) -> SolverRow:
    rubric, rank, claims = rates.scope.grades.rubric, rates.reviews.rank, rates.reviews.overclaim
    rate, audit = rates.estimate(rates.passed), audited(rates, reference) if reference else None
    ranks = {grade: at for at, grade in enumerate(rubric.grades)}
    shares = {
        name: defined(rates.mean(rates.grid(rank == at))) for name, at in (ranks | {"incomplete": INCOMPLETE}).items()
    }
    judges = list(rates.scope.panel.values())
    by_judge = dict(zip(judges, map(defined, rates.by_judge(rates.passed)), strict=True))
    outcomes = {
        outcome: [ranks[step.grade] for step in rubric.scale if step.outcome == outcome]
        for outcome in ("solved", "partial", "unsolved")
    }
    substantive = rank >= ranks[rubric.passing(rubric.substantive_at)[0]] if rubric.substantive_at else None
    is_unsolved = (rank >= 0) & (rank < ranks[rubric.passing()[0]])
    is_determined = (claims == 0) | (claims == 1)
    return SolverRow(
        solver=rates.name,
        rate=wald_interval(rate.value, rates.problems) if wald else rate,
        corrected=corrected_rate(audit.judged, audit.strata) if audit and audit.strata else None,
        by_judge={judge: value for judge, value in by_judge.items() if value is not None},
        passed_by_judge={
            judge: float(passes)
            for judge, passes in zip(judges, np.nansum(rates.passed, axis=0), strict=True)
            if by_judge[judge] is not None
        },
        shares=shares | {"missing": 1 - rates.attempted_share},
        outcomes={name: defined(rates.mean(rates.grid(np.isin(rank, at)))) for name, at in outcomes.items() if at},
        counts={grade: int((rank == at).sum()) for grade, at in ranks.items()},
        substantive_rate=None if substantive is None else rates.estimate(rates.grid(substantive)),
        substantive_among_unsolved=None if substantive is None else _share(rates, substantive, is_unsolved),
        overclaims={name: int((claims == code).sum()) for code, name in enumerate(OVERCLAIM)},
        overclaim_rate=_share(rates, claims == OVERCLAIM.index("detected"), is_determined)
        if (claims >= 0).any()
        else None,
        overclaim_coverage=float(is_determined.mean()) if (claims >= 0).any() else None,
        attempted_rate=None if rate.value is None else rate.value / rates.attempted_share,
        score=_score(rates),
        solver_usage=_usage(rates),
        problems=rates.problems,
        missing=int(rates.missing.sum()),
        incomplete=int((rank == INCOMPLETE).sum()),
        pending=rates.pending,
        provisional=bool(rates.pending) or rates.unassigned,
        ties=_ties(rates),
    )


def _share(rates: SolverRates, hits: Mask, among: Mask) -> Share:
    problems = rates.scope.grades.submissions.problem[rates.reviews.submission[among]]
    return share_of(hits[among], problems)


def _score(rates: SolverRates) -> Estimate | None:
    scores = np.array([step.score for step in rates.scope.grades.rubric.scale if step.score is not None])
    if not len(scores):
        return None
    rank = rates.reviews.rank
    earned = np.where(rank >= 0, scores[rank.clip(0)], scores.min())
    return rates.estimate(rates.grid(earned), (scores.min(), scores.max()))


def _usage(rates: SolverRates) -> dict[str, float]:
    every = rates.scope.grades.submissions
    found = defaultdict(list)
    for text in every.tags[rates.scope.submissions & (every.solver == rates.code)]:
        for name, value in json.loads(text).items() if "cost" in text or "_tokens" in text else ():
            if name in ("cost", "input_tokens", "output_tokens") and re.fullmatch(r"\d+\.?\d*(e[-+]?\d+)?", value):
                found[name].append(float(value))
    return {name: fmean(values) for name, values in found.items()}


def _ties(rates: SolverRates) -> int:
    first = rates.reviews.take((rates.reviews.repeat == 1) & (rates.reviews.rank >= 0))
    votes = np.bincount(first.submission)
    passes = np.bincount(first.submission, first.rank >= rates.scope.pass_rank)
    return int(((votes == len(rates.scope.panel)) & (2 * passes == votes)).sum())
