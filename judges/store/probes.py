"""What probes are made from, and what came of them."""

from judges.domain.record import Json
from judges.domain.study import Identity, identity_of
from judges.store.snapshot import Snapshot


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


def passed_submissions(snapshot: Snapshot, rubric: str) -> tuple[set[Identity], set[Identity]]:
    """Those that most of their experts passed, and those that every judge passed."""
    select = "SELECT problem_id, solver, attempt FROM"
    by_experts = f"{select} reviews WHERE rubric = ? AND kind = 'expert' GROUP BY ALL HAVING avg(passed::INTEGER) > 0.5"
    by_panel = f"{select} votes WHERE rubric = ? AND repeat = 1 AND vote = 'unanimous pass'"
    return set(snapshot.tuples(by_experts, [rubric])), set(snapshot.tuples(by_panel, [rubric]))


def planted_flaws(snapshot: Snapshot, writer: str) -> dict[Identity, Json]:
    rows = snapshot.rows("SELECT problem_id, solver, attempt, reply FROM probes WHERE judge = ? AND passed", [writer])
    return {identity_of(row): row["reply"] for row in rows}
