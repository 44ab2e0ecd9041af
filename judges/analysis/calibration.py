"""How the judges compare with experts."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from judges.analysis.caveats import panel_caveats
from judges.analysis.correction import corrections
from judges.analysis.reference import NOT_RANDOM, Reference, points
from judges.analysis.results.calibration import Calibration, Errors, JudgeErrors, RuleErrors
from judges.analysis.results.cells import decimal, with_interval
from judges.analysis.scope import Scope
from judges.domain.errors import InputError
from judges.domain.record import Json
from judges.domain.wording import count, listed
from judges.stats.agreement import MISSING, Ratings, cohen_kappa, diagonal_share
from judges.stats.arrays import Codes, Floats, Mask, ratio
from judges.stats.bootstrap import Bootstrap, from_draws
from judges.stats.calibration import correlation, effective_judges
from judges.stats.estimate import Estimate, defined


def calibrate(scope: Scope, precision: float = 0.05) -> Calibration:
    if not 0 < precision < 1:
        raise InputError(f"--precision is a fraction, such as 0.05 for ±5 points, not {precision}.")
    if not scope.grades.experts:
        raise InputError("The study has no expert grades. Run `judges audit`, then `judges import --expert`.")
    reference = Reference.of(scope)
    submissions, ranks = scope.by_judge(np.where(scope.reviews.is_check, MISSING, scope.reviews.rank.clip(MISSING)))
    sample = _Sample(scope, reference, submissions)
    passes, is_complete = ranks >= scope.pass_rank, (ranks >= 0).all(axis=1) & sample.is_decided
    votes, seats = passes.sum(axis=1), len(scope.panel)
    rules = {"any": votes > 0, "majority": 2 * votes > seats, "unanimous": votes == seats}
    wrong = passes != (sample.truth == 1)[:, None]
    effective = sample.effective_judges(wrong, is_complete)
    shared = [
        scope.grades.identify(submissions[row]) | {"error": "false pass" if passes[row, 0] else "false fail"}
        for row in np.flatnonzero(is_complete & wrong.all(axis=1))
    ]
    solvers, overall = corrections(scope, reference, precision)
    result = Calibration(
        rubric=scope.grades.rubric.name,
        sample=reference.sample,
        expert_ties=int(((reference.weight > 0) & (reference.passed == 0.5)).sum()),
        judges=[sample.judge(name, ranks[:, column]) for column, name in enumerate(scope.panel.values())],
        rules=[sample.rule(name, passed, is_complete) for name, passed in rules.items()],
        shared_errors=shared,
        effective_judges=effective.value,
        effective_judges_interval=effective,
        expert_agreement=_expert_agreement(scope),
        precision=precision,
        solvers=solvers,
        overall=overall,
    )
    return replace(result, notes=[*_notes(result), *panel_caveats(scope.models)])


class _Sample:
    """The reviewed submissions, with what the experts said and how much each weighs."""

    def __init__(self, scope: Scope, reference: Reference, submissions: Codes) -> None:
        self._scope, self._problem = scope, scope.grades.submissions.problem[submissions]
        self.truth, self._points = reference.passed[submissions], reference.points[submissions]
        self._weight, self.is_decided = reference.weight[submissions], reference.is_decided[submissions]

    def judge(self, name: str, rank: Codes) -> JudgeErrors:
        rows = (rank >= 0) & (self._weight > 0)
        x, y = points(self._scope.grades.rubric)[rank[rows]], self._points[rows]
        total = self._bootstrap(rows).total
        n = total(np.ones(len(x)))
        return JudgeErrors(
            **vars(
                self._errors(
                    self._confusion(rank >= self._scope.pass_rank, rows & self.is_decided), rows & self.is_decided
                )
            ),
            judge=name,
            mean_error=from_draws(ratio(total(x - y), n)),
            mean_absolute_error=from_draws(ratio(total(abs(x - y)), n)),
            pearson_r=from_draws(correlation(n, *map(total, (x, y, x * x, y * y, x * y)))),
            mean_points=defined(ratio(total(x), n)[0]),
            expert_mean_points=defined(ratio(total(y), n)[0]),
        )

    def rule(self, name: str, passed: Mask, rows: Mask) -> RuleErrors:
        confusion = self._confusion(passed, rows)
        excess = ratio(confusion[:, 0, 1] - confusion[:, 1, 0], confusion.sum(axis=(1, 2)))
        return RuleErrors(**vars(self._errors(confusion, rows)), rule=name, mean_error=from_draws(excess))

    def effective_judges(self, wrong: Mask, rows: Mask) -> Estimate:
        if wrong.shape[1] < 2:
            return Estimate()
        errors, bootstrap = wrong[rows].astype(float), self._bootstrap(rows)
        joint = np.stack([a * b for a, b in combinations(errors.T, 2)], axis=1)
        return from_draws(
            effective_judges(bootstrap.total(np.ones(len(errors))), bootstrap.totals(errors), bootstrap.totals(joint))
        )

    def _confusion(self, passed: Mask, rows: Mask) -> Floats:
        """The experts' verdict by the rater's, with half an imaginary item in each cell (Jeffreys' prior)."""
        cells = np.append(2 * (self.truth[rows] == 1) + passed[rows], range(4))
        return self._bootstrap(rows, np.full(4, 0.5)).counts(cells, 4).reshape(-1, 2, 2)

    def _bootstrap(self, rows: Mask, imaginary: Floats | None = None) -> Bootstrap:
        return Bootstrap(self._problem[rows], imaginary, weights=self._weight[rows] if rows.any() else None)

    @staticmethod
    def _errors(confusion: Floats, rows: Mask) -> Errors:
        observed = confusion[0]
        return Errors(
            items=int(rows.sum()),
            accuracy=from_draws(diagonal_share(confusion)),
            sensitivity=from_draws(ratio(confusion[:, 1, 1], confusion[:, 1].sum(axis=1))),
            specificity=from_draws(ratio(confusion[:, 0, 0], confusion[:, 0].sum(axis=1))),
            cohen_kappa=from_draws(cohen_kappa(confusion)),
            pass_rate=defined(float(ratio(observed[:, 1].sum(), observed.sum()))),
            expert_pass_rate=defined(float(ratio(observed[1].sum(), observed.sum()))),
        )


def _expert_agreement(scope: Scope) -> Json:
    given = scope.grades.expert_reviews
    given = given.take(scope.submissions[given.submission] & (given.repeat == 1))
    submissions, row = np.unique(given.submission, return_inverse=True)
    ranks = np.full((len(submissions), len(scope.grades.experts)), MISSING)
    ranks[row, given.judge] = given.rank
    problems = scope.grades.submissions.problem[submissions]
    on_grade = Ratings(ranks, len(scope.grades.rubric.scale), problems)
    on_pass = Ratings(np.where(ranks == MISSING, MISSING, ranks >= scope.pass_rank), 2, problems)
    return {
        "items": on_grade.items,
        "raw_agreement_on_passed": from_draws(on_pass.raw),
        "alpha_ordinal": from_draws(on_grade.alpha(ordinal=True)),
    }


def _notes(result: Calibration) -> Iterator[str]:
    if result.sample == NOT_RANDOM:
        yield (
            "The experts' grades are not a random sample, so these figures describe only the submissions "
            "that they graded."
        )
    complete = result.rules[0].items
    false_passes = sum(each["error"] == "false pass" for each in result.shared_errors)
    if len(result.judges) > 1:
        yield (
            f"All judges are wrong together on {len(result.shared_errors):,} of the "
            f"{count(complete, 'submission')} that "
            f"they all graded: {false_passes:,} passed wrongly and "
            f"{len(result.shared_errors) - false_passes:,} failed wrongly."
        )
        worth = with_interval(result.effective_judges_interval, as_percent=False)
        yield f"Effective number of independent judges among these {len(result.judges)}: {worth}."
    experts = result.expert_agreement
    if experts["items"]:
        yield (
            f"On {count(experts['items'], 'submission')} that several experts graded, they agree on passing "
            f"{with_interval(experts['raw_agreement_on_passed'])} of the time; ordinal alpha is "
            f"{decimal(experts['alpha_ordinal'].value)}."
        )
    else:
        yield "No submission has two experts' grades, so the experts' own agreement is unknown."
    if result.expert_ties:
        yield (
            f"The experts tie on {count(result.expert_ties, 'submission')}: half a pass in rates, and left "
            "out of the errors."
        )
    for reason in dict.fromkeys(each.reason for each in result.solvers if each.reason):
        yield (
            "No corrected rate for "
            f"{listed(each.solver or '' for each in result.solvers if each.reason == reason)}: {reason}."
        )
