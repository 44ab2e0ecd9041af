"""`judges calibrate`: how the judges compare with experts."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from judges.analysis.caveats import panel_caveats
from judges.analysis.compare import MOST_SOLVERS
from judges.analysis.corrections import Audited, audited
from judges.analysis.experts import NOT_RANDOM, RANDOM, ExpertLabels, points
from judges.analysis.result import Charted
from judges.analysis.selection import Selection
from judges.analysis.solver_rates import solver_rates
from judges.core.errors import InputError
from judges.core.record import Json
from judges.core.wording import count, listed
from judges.report.tables import UNDEFINED, Table, corrected_text, decimal, interval, percent, with_interval
from judges.stats.agreement import MISSING, Ratings, cohen_kappa, diagonal_share
from judges.stats.arrays import Codes, Floats, Mask, ratio
from judges.stats.bootstrap import Bootstrap, from_draws
from judges.stats.calibration import correlation, effective_judges, more_grades_needed
from judges.stats.estimate import Estimate, defined
from judges.stats.sampling import Lean

if TYPE_CHECKING:
    from judges.report.charts import Chart


@dataclass(frozen=True)
class Errors:
    """Passes and fails against the experts' majority, without the submissions on which the experts tie.

    After a random audit, each submission is weighted by how many it stands for.
    """

    items: int
    """How many submissions are compared."""
    accuracy: Estimate
    """The share of them on which it passes or fails as the experts do."""
    sensitivity: Estimate
    """Of the submissions that the experts passed, the share that it passed."""
    specificity: Estimate
    """Of the submissions that the experts failed, the share that it failed."""
    cohen_kappa: Estimate
    """Cohen's kappa between its passes and the experts': 1 is full agreement, and 0 is what chance would give."""
    pass_rate: float | None
    """The share of the compared submissions that it passed."""
    expert_pass_rate: float | None
    """The share of the compared submissions that the experts passed."""


@dataclass(frozen=True)
class JudgeErrors(Errors):
    """One judge's first repeat against the experts.

    A grade's points are its score, or else the number that it spells, or else its place on the scale from 0.
    """

    judge: str
    mean_error: Estimate
    """The judge's points less the experts' mean, averaged over submissions. Above 0, the judge is lenient."""
    mean_absolute_error: Estimate
    """The mean distance between the judge's points and the experts' mean."""
    pearson_r: Estimate
    """Pearson's correlation between the judge's points and the experts' mean."""
    mean_points: float | None
    """The judge's mean points, on the submissions that experts graded too."""
    expert_mean_points: float | None
    """The experts' mean points on the same submissions."""


@dataclass(frozen=True)
class RuleErrors(Errors):
    """One way of combining the judges' votes, against the experts, on the submissions that every judge graded."""

    rule: str
    """Who must pass a submission: `any` judge, a `majority`, all (`unanimous`), or `chair (NAME)`."""
    mean_error: Estimate
    """The share that the rule passes, less the share that the experts pass."""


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


@dataclass(frozen=True, kw_only=True, repr=False)
class Calibration(Charted):
    """How the judges compare with experts, and each solver's rate once it is corrected for the judges' errors."""

    rubric: str
    sample: str
    """What the experts graded: `random audit`, `every submission` or `not a random sample`."""
    expert_ties: int
    """How many submissions half of their experts passed. Each is half a pass in rates, and is left out of errors."""
    judges: list[JudgeErrors]
    """Each judge against the experts."""
    rules: list[RuleErrors]
    """Each way of combining the judges' votes, and each chair, against the experts."""
    shared_errors: list[Json]
    """Where all judges are wrong: `problem_id`, `solver`, `attempt`, and `error` (`false pass` or `false fail`)."""
    effective_judges: float | None
    """How many independent judges the panel is worth, given how its errors correlate. None if it is undefined."""
    effective_judges_interval: Estimate
    """`effective_judges` with its interval."""
    expert_agreement: Json
    """Among experts: `raw_agreement_on_passed` and `alpha_ordinal`, on the number of `items` that several graded."""
    precision: float
    """The half-width of interval that `more_grades` aims at, as a fraction: 0.05 is ±5 points."""
    solvers: list[Correction]
    """Each solver's judged and corrected rates."""
    overall: Correction
    """The same for all solvers together, each weighted by its number of problems."""
    differences: list[CorrectedDifference]
    """One for each pair of solvers that have corrected rates, among the best 60."""
    lean: Lean | None
    """`lenient` or `strict` if the overall judged rate is above or below the corrected rate's interval; else None."""
    is_stratified: bool
    """Whether the audit was drawn in strata by the judges' grades, and not uniformly within each solver."""
    unfinished: int
    """How many submissions are in later draws of the audit, which do not count until the experts have graded them."""

    def chart(self) -> "Chart":
        """Each judge's and rule's sensitivity and specificity."""
        from judges.report.charts import intervals

        series = {
            key: {name: getattr(each, key) for name, each in self._raters()} for key in ("sensitivity", "specificity")
        }
        return intervals(series, "Against the experts", "Share of the experts' passes, or fails")

    def _raters(self) -> list[tuple[str, Errors]]:
        return [*((each.judge, each) for each in self.judges), *((f"rule: {each.rule}", each) for each in self.rules)]

    def _records(self) -> list[Json]:
        return [asdict(each) for each in (*self.judges, *self.rules)]

    def _tables(self) -> list[Table]:
        errors = [
            [
                name,
                f"{each.items:,}",
                *map(with_interval, (each.accuracy, each.sensitivity, each.specificity)),
                with_interval(each.cohen_kappa, as_percent=False),
            ]
            for name, each in self._raters()
        ]
        distances = [
            [
                each.judge,
                *(
                    with_interval(figure, as_percent=False)
                    for figure in (each.mean_error, each.mean_absolute_error, each.pearson_r)
                ),
            ]
            for each in self.judges
        ]
        rates = [
            [
                each.solver or "overall",
                percent(each.judged_rate),
                corrected_text(each.corrected),
                interval(each.in_general or Estimate()),
                f"{each.audited:,}",
                UNDEFINED if each.more_grades is None else f"{each.more_grades:,}",
            ]
            for each in (*self.solvers, self.overall)
        ]
        return [
            Table(
                f"Against the experts: {self.rubric}, {self.sample}",
                ["", "items", "accuracy", "sensitivity", "specificity", "kappa"],
                errors,
            ),
            Table(
                "Distance from the experts, in points",
                ["judge", "mean error", "mean absolute error", "correlation"],
                distances,
            ),
            Table(
                "Corrected rates",
                [
                    "solver",
                    "judged",
                    "corrected",
                    "in general",
                    "audited",
                    f"more grades for ±{self.precision * 100:g} points",
                ],
                rates,
            ),
            Table(
                "Corrected differences",
                ["A", "B", "A − B on these problems", "in general"],
                [
                    [each.a, each.b, corrected_text(each.difference), interval(each.in_general)]
                    for each in self.differences
                ],
                labels=2,
            ),
        ]


def calibrate(selection: Selection, precision: float = 0.05) -> Calibration:
    if not 0 < precision < 1:
        raise InputError(f"--precision is a fraction, such as 0.05 for ±5 points, not {precision}.")
    if selection.grades.is_by_experts:
        raise InputError("There is no panel to calibrate: these grades are all experts'. Run `judges grade` first.")
    if not selection.grades.experts:
        raise InputError("The study has no expert grades. Run `judges audit`, then `judges import --expert`.")
    experts = ExpertLabels.of(selection)
    submissions, ranks = selection.by_judge(
        np.where(selection.reviews.is_check, MISSING, selection.reviews.rank.clip(MISSING))
    )
    sample = _Sample(selection, experts, submissions)
    passes, is_complete = ranks >= selection.pass_rank, (ranks >= 0).all(axis=1) & sample.is_decided
    votes, panel_size = passes.sum(axis=1), len(selection.panel)
    rules = {"any": votes > 0, "majority": 2 * votes > panel_size, "unanimous": votes == panel_size}
    unread = []
    for name, given in selection.grades.chairs.items():  # On the same items as the voting rules, so that they compare.
        rank = given[submissions]
        rules[f"chair ({name})"] = np.where(rank >= 0, rank >= selection.pass_rank, rules["majority"])
        unread.append(_on_chair(name, int((is_complete & (rank < 0) & (votes > 0)).sum())))
    wrong = passes != (sample.truth == 1)[:, None]
    effective = sample.effective_judges(wrong, is_complete)
    shared = [
        selection.grades.identify(submissions[row]) | {"error": "false pass" if passes[row, 0] else "false fail"}
        for row in np.flatnonzero(is_complete & wrong.all(axis=1))
    ]
    solvers, overall, differences = _corrections(selection, experts, precision)
    result = Calibration(
        rubric=selection.grades.rubric.name,
        sample=experts.sample,
        expert_ties=int(((experts.weight > 0) & (experts.passed == 0.5)).sum()),
        judges=[sample.judge(name, ranks[:, column]) for column, name in enumerate(selection.panel.values())],
        rules=[sample.rule(name, passed, is_complete) for name, passed in rules.items()],
        shared_errors=shared,
        effective_judges=effective.value,
        effective_judges_interval=effective,
        expert_agreement=_expert_agreement(selection),
        precision=precision,
        solvers=solvers,
        overall=overall,
        differences=differences,
        lean=_lean(overall),
        is_stratified=bool(experts.draws.is_stratified.any()),
        unfinished=int((selection.grades.submissions.is_drawn & ~experts.draws.is_drawn & selection.submissions).sum()),
    )
    return replace(
        result, notes=[*_notes(result), *unread, *_notes_on_corrections(result), *panel_caveats(selection.models)]
    )


class _Sample:
    """The reviewed submissions, with what the experts said and how much each weighs."""

    def __init__(self, selection: Selection, experts: ExpertLabels, submissions: Codes) -> None:
        self._selection, self._problem = selection, selection.grades.submissions.problem[submissions]
        self.truth, self._points = experts.passed[submissions], experts.points[submissions]
        self._weight, self.is_decided = experts.weight[submissions], experts.is_decided[submissions]

    def judge(self, name: str, rank: Codes) -> JudgeErrors:
        rows = (rank >= 0) & (self._weight > 0)
        x, y = points(self._selection.grades.rubric)[rank[rows]], self._points[rows]
        total = self._bootstrap(rows).total
        n = total(np.ones(len(x)))
        return JudgeErrors(
            **vars(
                self._errors(
                    self._confusion(rank >= self._selection.pass_rank, rows & self.is_decided), rows & self.is_decided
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


def _corrections(
    selection: Selection, experts: ExpertLabels, precision: float
) -> tuple[list[Correction], Correction, list[CorrectedDifference]]:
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


def _on_chair(name: str, unread: int) -> str:
    rest = f"That includes {count(unread, 'audited submission')} that some judge passed." if unread else ""
    return f"Where the chair {name} has no report, its row takes the majority's vote. {rest}".rstrip()


def _lean(overall: Correction) -> Lean | None:
    judged, corrected = overall.judged_rate, overall.corrected
    if judged is None or corrected is None or corrected.low is None or corrected.high is None:
        return None
    return "lenient" if judged > corrected.high + 1e-9 else "strict" if judged < corrected.low - 1e-9 else None


def _expert_agreement(selection: Selection) -> Json:
    given = selection.grades.expert_reviews
    given = given.take(selection.submissions[given.submission] & (given.repeat == 1))
    submissions, row = np.unique(given.submission, return_inverse=True)
    ranks = np.full((len(submissions), len(selection.grades.experts)), MISSING)
    ranks[row, given.judge] = given.rank
    problems = selection.grades.submissions.problem[submissions]
    on_grade = Ratings(ranks, len(selection.grades.rubric.scale), problems)
    on_pass = Ratings(np.where(ranks == MISSING, MISSING, ranks >= selection.pass_rank), 2, problems)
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
    if result.sample == RANDOM:
        yield (
            "Each audited submission is weighted by how many it stands for, so these are no plain shares of the items."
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


def _notes_on_corrections(result: Calibration) -> Iterator[str]:
    if any(each.corrected for each in result.solvers):
        yield (
            "A corrected figure is what the experts would give these same submissions. Its interval in general also "
            "covers the choice of problems, which no audit can narrow."
        )
    if len(result.differences) > 1:
        yield f"The intervals of the differences are not adjusted for there being {len(result.differences):,} pairs."
    if lacking := sum(each.lacking for each in result.solvers):
        yield (
            f"Still without an expert's grade: {count(lacking, 'submission')}. Each counts as the judges have it, and "
            "the intervals cover both a pass and a fail."
        )
    if result.unfinished:
        yield (
            f"A later draw of {count(result.unfinished, 'submission')} is not yet graded, and is left out of the "
            "corrected rates. `judges audit --withdraw` takes back one that has no grade."
        )
    if result.lean and result.sample == RANDOM:
        yield f"The judges are {result.lean}. With such a panel, `judges audit --expect {result.lean}` is more precise."
    for reason in dict.fromkeys(each.reason for each in result.solvers if each.reason):
        yield (
            "No corrected rate for "
            f"{listed(each.solver or '' for each in result.solvers if each.reason == reason)}: {reason}."
        )
