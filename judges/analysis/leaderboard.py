"""Who solved how much."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

import numpy as np

from judges.analysis.caveats import panel_caveats
from judges.analysis.result import Result
from judges.analysis.scope import Scope
from judges.analysis.solver_rates import SolverRates, solver_rates
from judges.analysis.table import Table, decimal, interval, percent
from judges.domain.errors import listed
from judges.domain.record import Json
from judges.domain.text import count
from judges.stats.estimate import Estimate, defined
from judges.store.grades import INCOMPLETE


@dataclass(frozen=True)
class SolverRow:
    solver: str
    rate: Estimate
    by_judge: dict[str, float | None]
    shares: dict[str, float | None]
    """Of each grade, of `incomplete` and of `missing`. They add up to 1."""
    attempted_rate: float | None
    score: Estimate | None
    problems: int
    missing: int
    incomplete: int
    pending: int
    provisional: bool
    ties: int
    """Submissions that exactly half of the judges passed and the other half failed."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Leaderboard(Result):
    rubric: str
    passes_at: str
    judges: list[str]
    solvers: list[SolverRow]
    """Best first."""

    def _records(self) -> list[Json]:
        return [asdict(row) for row in self.solvers]

    def _tables(self) -> list[Table]:
        rows = self.solvers
        if not rows:
            return []
        shares = [
            name
            for name in rows[0].shares
            if name not in ("incomplete", "missing") or any(row.shares[name] for row in rows)
        ]
        return [
            self._ranking(),
            Table(
                "Rate by judge",
                ["solver", *self.judges],
                [[row.solver, *(percent(row.by_judge.get(judge)) for judge in self.judges)] for row in rows],
            ),
            Table(
                "Share of each grade, averaged over judges",
                ["solver", *shares],
                [[row.solver, *(percent(row.shares[name]) for name in shares)] for row in rows],
            ),
        ]

    def _ranking(self) -> Table:
        rows = self.solvers
        columns = {
            "solver": [row.solver + (" (provisional)" if row.provisional else "") for row in rows],
            "rate": [percent(row.rate.value) for row in rows],
            "95% interval": [interval(row.rate) for row in rows],
        }
        if scores := [row.score for row in rows if row.score]:
            columns["score"] = [f"{decimal(each.value)} ({interval(each, as_percent=False)})" for each in scores]
        if any(row.missing for row in rows):
            columns["of attempted"] = [percent(row.attempted_rate) for row in rows]
        for name in ("problems", "missing", "incomplete", "pending", "ties"):
            if any(getattr(row, name) for row in rows):
                columns[name] = [f"{getattr(row, name):,}" for row in rows]
        title = f'Leaderboard: {self.rubric}, graded "{self.passes_at}" or better, {count(len(self.judges), "judge")}'
        return Table(title, list(columns), [list(cells) for cells in zip(*columns.values(), strict=True)])


def leaderboard(scope: Scope) -> Leaderboard:
    rows = sorted(map(_row, solver_rates(scope)), key=_standing)
    return Leaderboard(
        rubric=scope.grades.rubric.name,
        passes_at=scope.passes_at,
        judges=list(scope.panel.values()),
        solvers=rows,
        notes=list(_notes(scope, rows)),
    )


def _standing(row: SolverRow) -> tuple[float, ...]:
    """By rate; equal rates by the shares of the grades from the best down."""
    grades = [share or 0 for name, share in row.shares.items() if name not in ("incomplete", "missing")]
    rate = -1 if row.rate.value is None else row.rate.value
    return tuple(-round(figure, 12) for figure in (rate, *reversed(grades)))


def _row(rates: SolverRates) -> SolverRow:
    rubric, rank = rates.scope.grades.rubric, rates.reviews.rank
    rate = rates.estimate(rates.passed)
    ranks = {grade: at for at, grade in enumerate(rubric.grades)} | {"incomplete": INCOMPLETE}
    shares = {name: defined(rates.mean(rates.grid(rank == at))) for name, at in ranks.items()}
    by_judge = zip(rates.scope.panel.values(), map(defined, rates.by_judge(rates.passed)), strict=True)
    return SolverRow(
        solver=rates.name,
        rate=rate,
        by_judge={judge: value for judge, value in by_judge if value is not None},
        shares=shares | {"missing": 1 - rates.attempted_share},
        attempted_rate=None if rate.value is None else rate.value / rates.attempted_share,
        score=_score(rates),
        problems=rates.problems,
        missing=int(rates.missing.sum()),
        incomplete=int((rank == INCOMPLETE).sum()),
        pending=rates.pending,
        provisional=bool(rates.pending) or rates.unassigned,
        ties=_ties(rates),
    )


def _score(rates: SolverRates) -> Estimate | None:
    scores = np.array([step.score for step in rates.scope.grades.rubric.scale if step.score is not None])
    if not len(scores):
        return None
    rank = rates.reviews.rank
    earned = np.where(rank >= 0, scores[rank.clip(0)], scores.min())
    return rates.estimate(rates.grid(earned), (scores.min(), scores.max()))


def _ties(rates: SolverRates) -> int:
    first = rates.reviews.take((rates.reviews.repeat == 1) & (rates.reviews.rank >= 0))
    votes = np.bincount(first.submission)
    passes = np.bincount(first.submission, first.rank >= rates.scope.pass_rank)
    return int(((votes == len(rates.scope.panel)) & (2 * passes == votes)).sum())


def _notes(scope: Scope, rows: list[SolverRow]) -> Iterator[str]:
    if not rows:
        yield "No review matches."
        return
    if incomplete := sum(row.incomplete for row in rows):
        yield f"Counted as not passed: {count(incomplete, 'incomplete review')}."
    if any(row.missing for row in rows):
        yield 'A problem with no submission counts as not passed; "of attempted" leaves those out.'
    if any(row.provisional for row in rows):
        yield "Provisional rows lack some reviews: each judge's rate is taken from those that it has given."
    panels = {tuple(row.by_judge) for row in rows if row.by_judge}
    if len(panels) > 1:
        fewer = [row.solver for row in rows if len(row.by_judge) < len(scope.panel)]
        yield f"Solvers were graded by different judges, so their rates do not compare. Lacking some: {listed(fewer)}."
    if any(row.ties for row in rows):
        yield "A tie is a submission that half of the judges passed and half failed."
    yield from panel_caveats({judge: scope.grades.models[judge] for judge in scope.panel.values()})
    yield "These are the judges' opinions. The intervals cover the choice of problems, not the judges' errors."
