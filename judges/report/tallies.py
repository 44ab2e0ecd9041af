"""What the reviews found missing, counted for each solver."""

from collections import Counter

from judges.analysis.results.table import Table
from judges.report.cases import Case


def gaps_table(cases: list[Case], solvers: list[str]) -> Table:
    counts: Counter[tuple[str, str]] = Counter()
    for case in cases:
        for reply in (vote["reply"] for vote in case.votes if vote["evidence"] and vote["reply"]):
            if "remaining_gaps" in reply:
                severities = {gap["severity"] for gap in reply["remaining_gaps"]}
                counts[case.stored.solver, min(severities, default="none")] += 1
    rows = [[solver, *(f"{counts[solver, worst]:,}" for worst in ("decisive", "minor", "none"))] for solver in solvers]
    return Table("Reviews by their worst gap", ["solver", "decisive", "minor", "none"], rows if counts else [])


def overclaims_table(cases: list[Case], solvers: list[str]) -> Table:
    counts = Counter(
        (case.stored.solver, kind)
        for case in cases
        for vote in case.votes
        if vote["evidence"]
        for kind in {each["kind"] for each in (vote["reply"] or {}).get("overclaims", ())}
    )
    kinds = sorted({kind for _, kind in counts})
    rows = [[kind.replace("_", " "), *(f"{counts[solver, kind]:,}" for solver in solvers)] for kind in kinds]
    return Table("Reviews that found each kind of overclaim", ["kind", *solvers], rows)
