"""`judges leaderboard`: who solved how much, and how firm the ranking is. Its tables are in `leaderboard_tables`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from judges.analysis import breakdowns, leaderboard_tables
from judges.analysis.breakdowns import JudgeBreakdown, PassAtK, ProblemRow
from judges.analysis.caveats import panel_caveats, uneven_panel_caveats
from judges.analysis.compare import pair_up
from judges.analysis.corrections import audited
from judges.analysis.experts import ExpertLabels
from judges.analysis.result import Charted
from judges.analysis.selection import Selection
from judges.analysis.solver_rates import SolverRates, solver_rates
from judges.core.errors import InputError
from judges.core.families import family
from judges.core.record import Json
from judges.core.wording import count, listed
from judges.report.tables import Table
from judges.stats.arrays import Floats, Mask, mean_of_known
from judges.stats.estimate import Estimate, Share, defined
from judges.stats.rates import padded_mean, share_of, wald_interval
from judges.store.grades import INCOMPLETE

if TYPE_CHECKING:
    from judges.report.charts import Chart


@dataclass(frozen=True)
class SolverRow:
    """One solver's results. Its missing submissions and incomplete reviews count as not passed."""

    solver: str
    rate: Estimate
    """The share of problems passed: each judge's, with attempts and repeats averaged, and then the mean over judges."""
    corrected: Estimate | None
    """The rate that the experts would give these same submissions. None unless their grades or an audit allow it."""
    by_judge: dict[str, float | None]
    """By judge, the rate under that judge alone. A judge that has reviewed nothing of this solver is left out."""
    passed_by_judge: dict[str, float]
    """By judge, how many problems it passed. Attempts and repeats are averaged, so it can be a fraction."""
    shares: dict[str, float | None]
    """By grade, its share of the problems, averaged as `rate` is. With `incomplete` and `missing` they add up to 1."""
    outcomes: dict[str, float | None]
    """Like `shares`, for those of the outcomes `solved`, `partial` and `unsolved` that the rubric's grades have."""
    counts: dict[str, int]
    """By grade, how many reviews gave it, over all judges, attempts and repeats."""
    substantive_rate: Estimate | None
    """Like `rate`, for the rubric's `substantive_at` grade or better. None if the rubric has no such grade."""
    substantive_among_unsolved: Share | None
    """Of the complete reviews below the rubric's own pass mark, those at `substantive_at` or better, if it is set."""
    overclaims: dict[str, int]
    """How many reviews gave each answer on overclaiming: `not_detected`, `detected` and `unknown`."""
    overclaim_rate: Share | None
    """The reviews that found an overclaim, among those that said yes or no. None if no review has an answer."""
    overclaim_coverage: float | None
    """The share of the complete and incomplete reviews that said yes or no about overclaiming."""
    attempted_rate: float | None
    """The rate on only the problems for which the solver has a submission."""
    score: Estimate | None
    """The mean score, averaged as `rate` is; missing or incomplete earns the lowest. None if grades have no scores."""
    solver_usage: dict[str, float]
    """The solver's own mean `cost`, `input_tokens`, `output_tokens` and `seconds` per submission, from its tags."""
    problems: int
    """How many problems the rate covers, the missing ones included."""
    missing: int
    """How many problems have no submission from this solver."""
    incomplete: int
    """How many reviews ended without a grade."""
    pending: int
    """How many reviews are planned but not yet done."""
    provisional: bool
    """Whether some judge has yet to review one of the solver's submissions, so that the figures may change."""
    ties: int
    """How many submissions exactly half of the judges passed and the other half failed, in the first repeat."""
    cost_per_solve: Estimate | None
    """The solver's cost of one attempt at each problem ÷ problems solved. None unless every submission has a cost."""
    seconds_per_solve: Estimate | None
    """Like `cost_per_solve`, for the solver's own time."""
    judge_details: dict[str, JudgeBreakdown]
    """By judge, or by expert, the grades and the answers on overclaiming that it gave this solver."""
    pass_at_k: PassAtK | None = None
    """The chance that at least one of k attempts passes. None unless `pass_at_k` was given."""
    corrected_in_general: Estimate | None = None
    """`corrected`, with an interval that covers the choice of problems too."""


@dataclass(frozen=True)
class FamilyLenience:
    """Whether a judge favours the solvers of its own model family."""

    judge: str
    family: str
    """The judge's model family, such as `OpenAI`, as guessed from the model's name."""
    solvers: list[str]
    """The solvers whose names put them in that family."""
    problems: int
    """How many problems have the reviews that the comparison needs."""
    lenience: Estimate
    """How much more it passes these solvers than judges of other families do, less that excess on the other solvers."""


@dataclass(frozen=True)
class Neighbours:
    """Two solvers in adjacent places, compared on the problems and judges that they share."""

    a: str
    """The solver in the higher place."""
    b: str
    """The solver in the next place."""
    difference: Estimate
    """The rate of `a` less that of `b`."""
    p_value: float | None
    """The two-sided p-value of a paired sign-flip test, not adjusted for the number of pairs. None with no pairs."""
    distinguishable: bool
    """Whether `p_value` is below 0.05."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Leaderboard(Charted):
    """Each solver's rate of passes under one rubric, and how firm the ranking is."""

    rubric: str
    passes_at: str
    """The lowest grade that counts as a pass here."""
    ranked_by: str
    """The figure that orders `solvers`: `rate` or `score`."""
    interval: str
    """The method behind each rate's 95% interval: `padded`, which holds up near 0 and 1, or `wald`."""
    judges: list[str]
    """The names of the judges whose reviews are counted."""
    solvers: list[SolverRow]
    """A row for each solver, best first."""
    neighbours: list[Neighbours]
    """A paired test of each solver against the next in the ranking."""
    leave_one_out: dict[str, dict[str, int]]
    """By judge and then by solver, the solver's place by rate without that judge. Equal rates share a place."""
    own_family: list[FamilyLenience]
    """A test of favouritism for each judge that shares a model family with some solver."""
    solved_by: list[Json]
    """What some judge passed in the first repeat: `problem_id`, `solver`, `attempt`, and the `judges` that did."""
    by_experts: bool = False
    """Whether the grades are the experts'. They count together, as the one judge `experts`."""
    by_problem: list[ProblemRow] = field(default_factory=list)
    """With `by_problem=True`, every solver's result on each problem, the most solved problem first."""

    def chart(self) -> "Chart":
        """Each solver's rate with its interval, beside the corrected rate where there is one."""
        from judges.report.charts import intervals

        if self.ranked_by == "score":
            return intervals(
                {"": {row.solver: row.score for row in self.solvers if row.score}},
                "Mean score",
                "Score",
                as_percent=False,
            )
        series = {"judged": {row.solver: row.rate for row in self.solvers}}
        if corrected := {row.solver: row.corrected for row in self.solvers if row.corrected}:
            series["corrected by experts"] = corrected
        return intervals(series, f'Graded "{self.passes_at}" or better', "Share of problems")

    def shares_chart(self) -> "Chart":
        """Each solver's share of each grade, as stacked bars."""
        from judges.report.charts import shares

        grades = list(self.solvers[0].counts) if self.solvers else []
        return shares(
            {row.solver: row.shares for row in self.solvers}, grades, "Share of each grade, averaged over judges"
        )

    def headline(self) -> list[Table]:
        """The main tables, which `judges grade` prints at the end of a run."""
        return leaderboard_tables.headline(self) if self.solvers else []

    def _tables(self) -> list[Table]:
        return [*self.headline(), *leaderboard_tables.details(self)] if self.solvers else []

    def _records(self) -> list[Json]:
        return [asdict(row) for row in self.solvers]


def leaderboard(
    selection: Selection, interval: str = "padded", *, pass_at_k: int | None = None, by_problem: bool = False
) -> Leaderboard:
    if interval not in ("padded", "wald"):
        raise InputError(f'--interval takes padded or wald, not "{interval}".')
    if pass_at_k is not None and not (isinstance(pass_at_k, int) and pass_at_k >= 1):
        raise InputError(f"--pass-at-k must be 1 or more, not {pass_at_k}.")
    raters, selection = selection, selection.pooled  # They differ only where the experts are the panel.
    experts = ExpertLabels.of(selection) if selection.grades.experts else None
    rates = {each.name: each for each in solver_rates(selection)}
    rows = sorted((_solver_row(each, experts, wald=interval == "wald") for each in rates.values()), key=_rank_key)
    if raters is not selection:
        details = {each.name: breakdowns.by_judge(each) for each in solver_rates(raters)}
        rows = [replace(row, judge_details=details[row.solver], ties=0) for row in rows]
    if pass_at_k:
        rows = [replace(row, pass_at_k=breakdowns.passes_within(rates[row.solver], pass_at_k)) for row in rows]
    if selection.grades.rubric.headline == "score":
        rows.sort(key=lambda row: -((row.score and row.score.value) or 0))
    neighbours = []
    for a, b in pairwise(row.solver for row in rows):
        panel = pair_up(selection, rates[a].on_all_problems(), rates[b].on_all_problems()).panel()
        neighbours.append(
            Neighbours(a, b, panel.difference, panel.p_value, panel.p_value is not None and panel.p_value < 0.05)
        )
    has_kin = {family(model or judge) for judge, model in selection.models.items()} & set(map(family, rates)) - {None}
    grids = [each.on_all_problems(missing=np.nan) for each in rates.values()] if has_kin else []
    return Leaderboard(
        rubric=selection.grades.rubric.name,
        passes_at=selection.passes_at,
        ranked_by=selection.grades.rubric.headline,
        interval=interval,
        judges=list(selection.panel.values()),
        solvers=rows,
        neighbours=neighbours,
        leave_one_out={judge: _places(rows, judge) for judge in selection.panel.values() if len(selection.panel) > 1},
        own_family=list(_family_lenience(selection, list(rates), grids)),
        solved_by=list(_solved_by(raters)),
        by_experts=selection.grades.is_by_experts,
        by_problem=breakdowns.side_by_side([rates[row.solver] for row in rows]) if by_problem else [],
        notes=list(_notes(selection, rows, neighbours)),
    )


def _places(rows: list[SolverRow], without: str) -> dict[str, int]:
    """Each solver's place by rate, from 1, if the judge `without` is left out."""
    kept = {row.solver: [rate or 0 for judge, rate in row.by_judge.items() if judge != without] for row in rows}
    means = {solver: round(sum(rates) / len(rates), 12) for solver, rates in kept.items() if rates}
    ranked = sorted(means.values(), reverse=True)
    return {solver: ranked.index(mean) + 1 for solver, mean in means.items()}


def _rank_key(row: SolverRow) -> tuple[float, ...]:
    """The sort key: the rate, and for equal rates the share of each grade, from the best down."""
    rate = -1 if row.rate.value is None else row.rate.value
    return tuple(-round(figure, 12) for figure in (rate, *(row.shares[grade] or 0 for grade in reversed(row.counts))))


def _solved_by(selection: Selection) -> Iterator[Json]:
    submissions, table = selection.by_judge(selection.reviews.rank)
    passes, names = table >= selection.pass_rank, list(selection.panel.values())
    totals = passes.sum(axis=1)
    for row in np.argsort(-totals, kind="stable")[: int((totals > 0).sum())]:
        judges = [name for name, passed in zip(names, passes[row].tolist(), strict=True) if passed]
        yield selection.grades.identify(submissions[row]) | {"judges": judges}


def _notes(selection: Selection, rows: list[SolverRow], neighbours: list[Neighbours]) -> Iterator[str]:
    if not rows:
        yield "No review matches. `judges status` shows what is retired."
        return
    yield from _notes_on_neighbours(neighbours)
    if incomplete := sum(row.incomplete for row in rows):
        yield f"Counted as not passed: {count(incomplete, 'incomplete review')}."
    if any(row.missing for row in rows):
        yield 'A problem with no submission counts as not passed; "of attempted" leaves those out.'
    yield from _notes_on_extras(rows)
    if selection.grades.is_by_experts:
        yield "These are the experts' grades. Those of one submission are averaged, whoever gave them."
        if any(row.provisional for row in rows):
            yield "Provisional rows have submissions that no expert graded."
        return
    if any(row.provisional for row in rows):
        yield "Provisional rows lack some reviews: each judge's rate is taken from those that it has given."
    yield from uneven_panel_caveats({row.solver: row.by_judge for row in rows}, len(selection.panel))
    if any(row.ties for row in rows):
        yield "A tie is a submission that half of the judges passed and half failed."
    yield from panel_caveats(selection.models)
    if any(row.corrected for row in rows):
        yield (
            "A corrected rate is what the experts would give these same submissions; its interval covers the "
            "audit's draw. The interval in general covers the choice of problems too."
        )
    if not selection.reviews.is_check.all():
        yield (
            "The rates are the judges' opinions. Their intervals cover the choice of problems, not the judges' errors."
        )


def _notes_on_neighbours(neighbours: list[Neighbours]) -> Iterator[str]:
    if close := [f"{each.a} and {each.b}" for each in neighbours if not each.distinguishable]:
        yield f"These neighbours cannot be told apart (paired test, p of 0.05 or more): {listed(close)}."
    if len(neighbours) > 1 and len(close) < len(neighbours):
        yield "Tests of neighbours are not adjusted for the number of pairs. Those of `judges compare` are."


def _notes_on_extras(rows: list[SolverRow]) -> Iterator[str]:
    left_out = {row.solver: row.pass_at_k.too_few_attempts for row in rows if row.pass_at_k}
    if few := [f"{solver} ({problems:,})" for solver, problems in left_out.items() if problems]:
        yield f"pass@k leaves out the problems with fewer than k settled attempts: {listed(few)}."
    if any(row.cost_per_solve or row.seconds_per_solve for row in rows):
        yield "Cost and time are the solver's own, for one attempt. Per solve, they are divided by its rate of passes."


def _solver_row(rates: SolverRates, experts: ExpertLabels | None, *, wald: bool) -> SolverRow:
    rubric, rank = rates.selection.grades.rubric, rates.reviews.rank
    rate, audit = rates.estimate(rates.passed), audited(rates, experts) if experts else None
    ranks = {grade: at for at, grade in enumerate(rubric.grades)}
    shares = {
        name: defined(rates.mean(rates.grid(rank == at))) for name, at in (ranks | {"incomplete": INCOMPLETE}).items()
    }
    judges = list(rates.selection.panel.values())
    by_judge = dict(zip(judges, map(defined, rates.by_judge(rates.passed)), strict=True))
    outcomes = {
        outcome: [ranks[step.grade] for step in rubric.scale if step.outcome == outcome]
        for outcome in ("solved", "partial", "unsolved")
    }
    substantive = rank >= ranks[rubric.passing(rubric.substantive_at)[0]] if rubric.substantive_at else None
    is_unsolved = (rank >= 0) & (rank < ranks[rubric.passing()[0]])
    whole, spent = breakdowns.breakdown(rates, np.ones(len(rank), bool)), breakdowns.spending(rates, rate)
    return SolverRow(
        solver=rates.name,
        rate=wald_interval(rate.value, rates.problems) if wald else rate,
        corrected=audit.corrected if audit else None,
        corrected_in_general=audit.in_general if audit else None,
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
        overclaims=whole.overclaims,
        overclaim_rate=whole.overclaim_rate,
        overclaim_coverage=whole.overclaim_coverage,
        attempted_rate=None if rate.value is None else rate.value / rates.attempted_share,
        score=_score(rates),
        solver_usage=spent.mean,
        problems=rates.problems,
        missing=int(rates.missing.sum()),
        incomplete=int((rank == INCOMPLETE).sum()),
        pending=rates.pending,
        provisional=bool(rates.pending) or rates.unassigned,
        ties=_ties(rates),
        cost_per_solve=spent.per_solve.get("cost"),
        seconds_per_solve=spent.per_solve.get("seconds"),
        judge_details=breakdowns.by_judge(rates),
    )


def _share(rates: SolverRates, hits: Mask, among: Mask) -> Share:
    return share_of(hits[among], rates.problem[among])


def _score(rates: SolverRates) -> Estimate | None:
    scores = np.array([step.score for step in rates.selection.grades.rubric.scale if step.score is not None])
    if not len(scores):
        return None
    rank = rates.reviews.rank
    earned = np.where(rank >= 0, scores[rank.clip(0)], scores.min())
    return rates.estimate(rates.grid(earned), (scores.min(), scores.max()))


def _ties(rates: SolverRates) -> int:
    first = rates.reviews.take((rates.reviews.repeat == 1) & (rates.reviews.rank >= 0))
    votes = np.bincount(first.submission)
    passes = np.bincount(first.submission, first.rank >= rates.selection.pass_rank)
    return int(((votes == len(rates.selection.panel)) & (2 * passes == votes)).sum())


def _family_lenience(selection: Selection, solvers: Sequence[str], grids: Sequence[Floats]) -> Iterator[FamilyLenience]:
    """`grids` has, for each solver, the share passed by problem and judge; NaN where there is no review."""
    families = [family(model or judge) for judge, model in selection.models.items()]
    of_solvers = np.array([family(solver) for solver in solvers])
    for column, (judge, own) in enumerate(zip(selection.models, families, strict=True)):
        is_kin, outsiders = of_solvers == own, [each != own for each in families]
        if own is None or not is_kin.any():
            continue
        excess = np.array([grid[:, column] - mean_of_known(grid[:, outsiders], axis=1) for grid in grids])
        differences = mean_of_known(excess[is_kin], axis=0) - mean_of_known(excess[~is_kin], axis=0)
        known = differences[~np.isnan(differences)]
        kin = [solver for solver, flag in zip(solvers, is_kin, strict=True) if flag]
        bound = max(1, float(np.abs(known).max(initial=0)))
        yield FamilyLenience(judge, own, kin, len(known), padded_mean(known, bounds=(-bound, bound), padding=1))
