"""The leaderboard as tables, among them all those of the OpenProblemBench paper."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from judges.core.wording import count, dollars
from judges.report.tables import UNDEFINED, Table, interval, p_value, percent, with_interval
from judges.stats.estimate import Share

if TYPE_CHECKING:
    from judges.analysis.leaderboard import Leaderboard, SolverRow

Columns = dict[str, Callable[["SolverRow"], str]]

_MOST_LISTED = 25


def headline(board: Leaderboard) -> list[Table]:
    rows = board.solvers
    spread = "95% interval" + (" (Wald)" if board.interval == "wald" else "")
    columns: Columns = {"rate": lambda row: percent(row.rate.value), spread: lambda row: interval(row.rate)}
    if rows[0].score:
        score: Columns = {"mean score": lambda row: with_interval(row.score, as_percent=False)}
        columns = score | columns if board.ranked_by == "score" else columns | score
    columns |= _each(sorted({name for row in rows for name in row.solver_usage}), _usage_cell)
    if any(row.corrected for row in rows):
        columns["corrected"] = lambda row: with_interval(row.corrected)
    if any(row.missing for row in rows):
        columns["of attempted"] = lambda row: percent(row.attempted_rate)
    counted = [
        name
        for name in ("problems", "missing", "incomplete", "pending", "ties")
        if any(getattr(row, name) for row in rows)
    ]
    columns |= _each(counted, lambda row, name: f"{getattr(row, name):,}")
    shares = [name for name in rows[0].shares if name in rows[0].counts or any(row.shares[name] for row in rows)]
    title = f'Leaderboard: {board.rubric}, graded "{board.passes_at}" or better, {count(len(board.judges), "judge")}'
    return [
        _table(title, rows, columns, mark_provisional=True),
        _table("Rate by judge (and problems passed)", rows, _each(board.judges, _judge_cell)),
        _table(
            "Share of each grade, averaged over judges",
            rows,
            _each(shares, lambda row, name: percent(row.shares[name])),
        ),
    ]


def details(board: Leaderboard) -> Iterator[Table]:
    rows = board.solvers
    counts = _each(list(rows[0].counts), lambda row, grade: f"{row.counts[grade]:,}")
    yield _table("Reviews with each grade", rows, counts | {"incomplete": lambda row: f"{row.incomplete:,}"})
    if "partial" in rows[0].outcomes:
        outcomes = _each(list(rows[0].outcomes), lambda row, name: percent(row.outcomes[name]))
        yield _table("Share of each outcome, averaged over judges", rows, outcomes)
    if rows[0].substantive_rate:
        progress: Columns = {
            "substantive or solved": lambda row: with_interval(row.substantive_rate),
            "substantive, of complete reviews not solved": lambda row: _share(row.substantive_among_unsolved),
        }
        yield _table("Substantive progress", rows, progress)
    if any(row.overclaim_rate for row in rows):
        claims = _each(["detected", "not_detected", "unknown"], lambda row, name: f"{row.overclaims[name]:,}")
        claims["determined"] = lambda row: percent(row.overclaim_coverage)
        claims["detected, of determined"] = lambda row: with_interval(
            row.overclaim_rate.share if row.overclaim_rate else None
        )
        yield _table("Overclaims", rows, claims)
    yield from _firmness(board)
    yield from _solves(board)


def _firmness(board: Leaderboard) -> Iterator[Table]:
    gaps = [
        [each.a, each.b, with_interval(each.difference), p_value(each.p_value), "yes" if each.distinguishable else "no"]
        for each in board.neighbours
    ]
    yield Table(
        "Neighbours, paired on the judges and problems that they share",
        ["A", "B", "A − B (95% interval)", "p", "told apart"],
        gaps,
        labels=2,
    )
    if board.leave_one_out and len(board.solvers) > 1:
        places = _each(
            list(board.leave_one_out), lambda row, judge: str(board.leave_one_out[judge].get(row.solver, UNDEFINED))
        )
        yield _table("Place with one judge left out", board.solvers, places)
    kin = [
        [each.judge, ", ".join(each.solvers), f"{each.problems:,}", with_interval(each.lenience)]
        for each in board.own_family
    ]
    yield Table(
        "Lenience towards a judge's own model family", ["judge", "solvers", "problems", "extra share passed"], kin, 2
    )


def _solves(board: Leaderboard) -> Iterator[Table]:
    if not board.solved_by:
        return
    tally = Counter((each["solver"], str(len(each["judges"]))) for each in board.solved_by)
    numbers = [str(number) for number in range(len(board.judges), 0, -1)]
    yield _table(
        "Submissions passed by so many judges",
        board.solvers,
        _each(numbers, lambda row, n: f"{tally[row.solver, n]:,}"),
    )
    shown = board.solved_by[:_MOST_LISTED]
    title = f"Passed submissions ({len(shown)} of {len(board.solved_by):,}; --json has all)"
    cells = [[each["problem_id"], each["solver"], ", ".join(each["judges"])] for each in shown]
    yield Table(
        title if shown != board.solved_by else "Passed submissions", ["problem", "solver", "passed by"], cells, 3
    )


def _table(title: str, rows: list[SolverRow], columns: Columns, *, mark_provisional: bool = False) -> Table:
    cells = [
        [
            row.solver + (" (provisional)" if mark_provisional and row.provisional else ""),
            *(cell(row) for cell in columns.values()),
        ]
        for row in rows
    ]
    return Table(title, ["solver", *columns], cells)


def _each(names: list[str], cell: Callable[[SolverRow, str], str]) -> Columns:
    def column(name: str) -> Callable[[SolverRow], str]:
        return lambda row: cell(row, name)

    return {name: column(name) for name in names}


def _judge_cell(row: SolverRow, judge: str) -> str:
    return (
        f"{percent(row.by_judge[judge])} ({round(row.passed_by_judge[judge], 1):,.10g})"
        if judge in row.by_judge
        else UNDEFINED
    )


def _usage_cell(row: SolverRow, name: str) -> str:
    mean = row.solver_usage.get(name)
    return UNDEFINED if mean is None else dollars(mean) if name == "cost" else f"{mean:,.0f}"


def _share(share: Share | None) -> str:
    return f"{share.count:,} of {share.of:,}: {with_interval(share.share)}" if share else UNDEFINED
