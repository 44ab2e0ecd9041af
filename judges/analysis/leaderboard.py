"""Who solved how much, and how firm the ranking is."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from judges.analysis.caveats import panel_caveats, uneven_panel_caveats
from judges.analysis.compare import pair_up
from judges.analysis.families import family, family_lenience
from judges.analysis.reference import Reference
from judges.analysis.results.leaderboard import Leaderboard, Neighbours, SolverRow
from judges.analysis.scope import Scope
from judges.analysis.solver_rates import solver_rates
from judges.analysis.solver_row import solver_row
from judges.domain.errors import InputError
from judges.domain.record import Json
from judges.domain.wording import count, listed


def leaderboard(scope: Scope, interval: str = "padded") -> Leaderboard:
    if interval not in ("padded", "wald"):
        raise InputError(f'--interval takes padded or wald, not "{interval}".')
    reference = Reference.of(scope) if scope.grades.experts else None
    rates = {each.name: each for each in solver_rates(scope)}
    rows = sorted((solver_row(each, reference, wald=interval == "wald") for each in rates.values()), key=_standing)
    if scope.grades.rubric.headline == "score":
        rows.sort(key=lambda row: -((row.score and row.score.value) or 0))
    neighbours = []
    for a, b in pairwise(row.solver for row in rows):
        panel = pair_up(scope, rates[a].on_all_problems(), rates[b].on_all_problems()).panel()
        neighbours.append(
            Neighbours(a, b, panel.difference, panel.p_value, panel.p_value is not None and panel.p_value < 0.05)
        )
    has_kin = {family(model or judge) for judge, model in scope.models.items()} & set(map(family, rates)) - {None}
    grids = [each.on_all_problems(missing=np.nan) for each in rates.values()] if has_kin else []
    return Leaderboard(
        rubric=scope.grades.rubric.name,
        passes_at=scope.passes_at,
        ranked_by=scope.grades.rubric.headline,
        interval=interval,
        judges=list(scope.panel.values()),
        solvers=rows,
        neighbours=neighbours,
        leave_one_out={judge: _places(rows, judge) for judge in scope.panel.values() if len(scope.panel) > 1},
        own_family=list(family_lenience(scope, list(rates), grids)),
        solved_by=list(_solved_by(scope)),
        notes=list(_notes(scope, rows, neighbours)),
    )


def _places(rows: list[SolverRow], without: str) -> dict[str, int]:
    kept = {row.solver: [rate or 0 for judge, rate in row.by_judge.items() if judge != without] for row in rows}
    means = {solver: round(sum(rates) / len(rates), 12) for solver, rates in kept.items() if rates}
    ranked = sorted(means.values(), reverse=True)
    return {solver: ranked.index(mean) + 1 for solver, mean in means.items()}


def _standing(row: SolverRow) -> tuple[float, ...]:
    """By rate; equal rates by the shares of the grades from the best down."""
    rate = -1 if row.rate.value is None else row.rate.value
    return tuple(-round(figure, 12) for figure in (rate, *(row.shares[grade] or 0 for grade in reversed(row.counts))))


def _solved_by(scope: Scope) -> Iterator[Json]:
    submissions, table = scope.by_judge(scope.reviews.rank)
    passes, names = table >= scope.pass_rank, list(scope.panel.values())
    totals = passes.sum(axis=1)
    for row in np.argsort(-totals, kind="stable")[: int((totals > 0).sum())]:
        judges = [name for name, passed in zip(names, passes[row].tolist(), strict=True) if passed]
        yield scope.grades.identify(submissions[row]) | {"judges": judges}


def _notes(scope: Scope, rows: list[SolverRow], neighbours: list[Neighbours]) -> Iterator[str]:
    if not rows:
        yield "No review matches. `judges status` shows what is retired."
        return
    if close := [f"{each.a} and {each.b}" for each in neighbours if not each.distinguishable]:
        yield f"These neighbours cannot be told apart (paired test, p of 0.05 or more): {listed(close)}."
    if incomplete := sum(row.incomplete for row in rows):
        yield f"Counted as not passed: {count(incomplete, 'incomplete review')}."
    if any(row.missing for row in rows):
        yield 'A problem with no submission counts as not passed; "of attempted" leaves those out.'
    if any(row.provisional for row in rows):
        yield "Provisional rows lack some reviews: each judge's rate is taken from those that it has given."
    yield from uneven_panel_caveats({row.solver: row.by_judge for row in rows}, len(scope.panel))
    if any(row.ties for row in rows):
        yield "A tie is a submission that half of the judges passed and half failed."
    yield from panel_caveats(scope.models)
    if any(row.corrected for row in rows):
        yield (
            "A corrected rate is what the experts would give these same submissions; its interval covers the "
            "audit's draw."
        )
    if not scope.reviews.is_check.all():
        yield (
            "The rates are the judges' opinions. Their intervals cover the choice of problems, not the judges' errors."
        )
