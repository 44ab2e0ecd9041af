"""How far a study has come, and what it has cost."""

from collections.abc import Iterator

from judges.analysis.results.status import JudgeProgress, Status
from judges.domain.record import Json
from judges.domain.wording import count, dollars, listed
from judges.store import progress, state
from judges.store.snapshot import Snapshot


def status(snapshot: Snapshot) -> Status:
    rows = [JudgeProgress(**row) for row in progress.progress_by_judge(snapshot)]
    totals = progress.totals(snapshot)
    retired = {kind: sorted(names) for kind, names in state.retired(snapshot).items() if names}
    return Status(
        **{name: totals[name] for name in ("problems", "solvers", "submissions", "superseded")},
        complete=sum(row.complete for row in rows),
        incomplete=sum(row.incomplete for row in rows),
        pending=sum(row.pending for row in rows),
        cost_usd=None if any(row.cost_usd is None for row in rows) else totals["known_cost_usd"],
        judges=rows,
        reasons=progress.common_reasons(snapshot),
        retired=retired,
        notes=list(_notes(totals, retired)),
    )


def _notes(totals: Json, retired: dict[str, list[str]]) -> Iterator[str]:
    spent, unknown = totals["known_cost_usd"], totals["requests_of_unknown_cost"]
    if unknown:
        known = f" The others cost {dollars(spent)}." if spent else ""
        yield f"The cost of {count(unknown, 'request')} is unknown (no price, no usage, or lost on the way).{known}"
    else:
        yield f"Spent in all: {dollars(spent)}."
    if totals["superseded"]:
        yield f"Kept in the view review_history: {count(totals['superseded'], 'superseded review')}."
    for kind, names in retired.items():
        yield f"Retired {kind}s: {listed(names)}."
