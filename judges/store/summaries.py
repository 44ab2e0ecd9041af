"""Counts and single submissions, for `status` and `show`."""

from collections import defaultdict
from typing import Any

from judges.domain.record import Json
from judges.domain.review import Slot
from judges.store.snapshot import Snapshot
from judges.store.state import SLOT


def progress_by_judge(snapshot: Snapshot) -> list[Json]:
    """Spend covers every request ever sent, those behind superseded reviews too."""
    return snapshot.rows(
        """
        SELECT
            rubric, judge, complete, incomplete, pending, coalesce(requests, 0) AS requests,
            coalesce(input_tokens, 0) AS input_tokens, coalesce(output_tokens, 0) AS output_tokens,
            if(requests IS NULL, 0, cost_usd) AS cost_usd,
            sound_without_running, quotes, quotes_not_found
        FROM (
            SELECT
                rubric, judge,
                count(*) FILTER (status = 'complete') AS complete,
                count(*) FILTER (status = 'incomplete') AS incomplete,
                count(*) FILTER (status = 'pending') AS pending,
                count(*) FILTER (sound_without_running) AS sound_without_running,
                coalesce(sum(len(list_filter(found, lambda each: each IS NOT NULL))), 0) AS quotes,
                coalesce(sum(len(list_filter(found, lambda each: each = 'false'))), 0) AS quotes_not_found
            FROM (SELECT *, evidence ->> '$..quote_found' AS found FROM reviews WHERE kind <> 'expert') GROUP BY ALL
        )
        LEFT JOIN (
            SELECT
                rubric, judge, count(*) AS requests,
                sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens,
                if(bool_or(outcome = 'answered' AND cost_usd IS NULL), NULL, sum(cost_usd)) AS cost_usd
            FROM _log.requests GROUP BY ALL
        ) USING (rubric, judge)
        ORDER BY rubric, judge
        """
    )


def totals(snapshot: Snapshot) -> Json:
    [row] = snapshot.rows(
        """
        SELECT
            (SELECT count(*) FROM problems) AS problems,
            (SELECT count(DISTINCT solver) FROM _now.active_submissions) AS solvers,
            (SELECT count(*) FROM _now.active_submissions) AS submissions,
            (
                SELECT count(*) FROM _log.reviews
                ANTI JOIN _now.slots USING (rubric, problem_id, solver, attempt, judge, repeat, content_key)
            ) AS superseded,
            coalesce(sum(cost_usd), 0) AS known_cost_usd,
            count(*) FILTER (cost_usd IS NULL) AS requests_of_unknown_cost
        FROM _log.requests
        """
    )
    return row


def common_reasons(snapshot: Snapshot) -> list[Json]:
    """Why reviews are incomplete or pending, commonest first."""
    return snapshot.rows(
        """
        SELECT judge, status, count(*) AS reviews, min(reason) AS reason FROM reviews
        WHERE status <> 'complete' AND reason IS NOT NULL
        GROUP BY judge, status, regexp_replace(left(reason, 60), '[0-9]+', '', 'g')
        ORDER BY reviews DESC, judge, reason LIMIT 10
        """
    )


def rows_about(snapshot: Snapshot, view: str, wanted: Json) -> list[Json]:
    """The rows of a view whose columns have the wanted values; None wants any."""
    condition, values = _condition(wanted)
    return snapshot.rows(f"FROM {view} WHERE {condition} ORDER BY ALL", values)


def _condition(wanted: Json) -> tuple[str, list[object]]:
    given = {column: value for column, value in wanted.items() if value is not None}
    return " AND ".join(f"{column} = ?" for column in given) or "true", list(given.values())


def reviews_with_transcripts(snapshot: Snapshot, wanted: Json, *, only_with_tools: bool = False) -> list[Json]:
    """Rows of `reviews`, each with its `transcript`: the turns in order, each with its tool calls."""
    condition, values = _condition(wanted)
    turns = snapshot.rows(
        f"""
        SELECT
            {SLOT}, turn, message ->> 'reasoning_content' AS thinking, message ->> 'content' AS text, error,
            coalesce(calls, []) AS calls
        FROM _log.requests JOIN _now.plan USING ({SLOT}, content_key)
        LEFT JOIN (
            SELECT {SLOT}, content_key, round, turn, 'answered' AS outcome,
                list({{'tool': tool, 'arguments': arguments, 'output': output}} ORDER BY position) AS calls
            FROM _log.tool_results GROUP BY ALL
        ) USING ({SLOT}, content_key, round, turn, outcome)
        WHERE {condition} AND round = rounds + (status = 'pending')::INTEGER AND (calls IS NOT NULL OR NOT ?)
        ORDER BY seq
        """,
        [*values, only_with_tools],
    )
    transcripts = defaultdict(list)
    for turn in turns:
        transcripts[tuple(turn.pop(name) for name in Slot._fields)].append(turn)
    reviews = rows_about(snapshot, "reviews", wanted)
    return [row | {"transcript": transcripts.get(tuple(row[name] for name in Slot._fields), [])} for row in reviews]


def seats(snapshot: Snapshot, rubric: str) -> list[Json]:
    query = "SELECT judge, model, settings, tools FROM judges JOIN _now.seats USING (judge) WHERE rubric = ? ORDER BY 1"
    return snapshot.rows(query, [rubric])


def probe_rows(snapshot: Snapshot, rubric: str) -> list[Json]:
    """Each review of a probe, with the same judge's grade for the original."""
    return snapshot.rows(
        """
        SELECT
            problem_id, judge, model, probe, probes.status, probes.grade, probes.passed,
            original.grade AS original, original.passed AS original_passed
        FROM probes JOIN judges USING (judge)
        LEFT JOIN (FROM reviews WHERE repeat = 1) AS original USING (rubric, problem_id, solver, attempt, judge)
        WHERE rubric = ?
        """,
        [rubric],
    )


def passed_submissions(snapshot: Snapshot, rubric: str) -> tuple[set[Any], set[Any]]:
    """Those that most of their experts passed, and those that every judge passed."""
    select = "SELECT problem_id, solver, attempt FROM"
    by_experts = f"{select} reviews WHERE rubric = ? AND kind = 'expert' GROUP BY ALL HAVING avg(passed::INTEGER) > 0.5"
    by_panel = f"{select} votes WHERE rubric = ? AND repeat = 1 AND vote = 'unanimous pass'"
    return set(snapshot.tuples(by_experts, [rubric])), set(snapshot.tuples(by_panel, [rubric]))


def planted_flaws(snapshot: Snapshot, writer: str) -> dict[Any, Json]:
    rows = snapshot.rows("SELECT problem_id, solver, attempt, reply FROM probes WHERE judge = ? AND passed", [writer])
    return {(row["problem_id"], row["solver"], row["attempt"]): row["reply"] for row in rows}
