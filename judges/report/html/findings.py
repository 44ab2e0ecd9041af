"""What a report says: its figures, and the sentences and tables that are made from them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from judges.analysis.ab import RubricComparison
from judges.analysis.agreement import Agreement
from judges.analysis.caveats import filter_caveats, panel_caveats, uneven_panel_caveats
from judges.analysis.compare import AllComparisons
from judges.analysis.leaderboard import Leaderboard
from judges.analysis.status import Status
from judges.core.check import CHECK
from judges.core.record import Json
from judges.core.rubric import Rubric
from judges.core.wording import count, listed
from judges.report.html.cases import Case
from judges.report.tables import Table, decimal, interval, p_value, percent, with_interval
from judges.trust.calibration import Calibration
from judges.trust.probe_results import ProbeResults


@dataclass(frozen=True)
class Findings:
    rubric: Rubric
    rubric_version: str
    filters: tuple[str, ...]
    board: Leaderboard
    agreement: Agreement | None
    comparisons: AllComparisons | None
    rubric_tests: list[RubricComparison]
    calibration: Calibration | None
    probes: ProbeResults | None
    status: Status
    judges: list[Json]
    cases: list[Case]


def finding(found: Findings) -> Iterator[str]:
    board, best = found.board, found.board.solvers[0]
    rater = "A deterministic check" if board.judges == [CHECK] else f"A panel of {count(len(board.judges), 'AI judge')}"
    if board.by_experts:
        rater = count(len({judge for row in board.solvers for judge in row.judge_details}), "expert")
    yield (
        f"{rater} graded {count(len(found.cases), 'submission')} by {count(len(board.solvers), 'solver')}, on "
        f"{count(best.problems, 'problem')}."
    )
    if best.rate.value is None:
        yield "No review is settled yet."
        return
    if board.ranked_by == "score":
        yield f"{best.solver} has the highest mean score, {with_interval(best.score, as_percent=False)}."
    elif not best.rate.value:
        yield f"No submission was graded “{board.passes_at}” or better."
    else:
        leaders = [row.solver for row in board.solvers if row.rate.value == best.rate.value]
        lead = f"{best.solver} has" if len(leaders) == 1 else f"{listed(leaders)} share"
        yield (
            f"{lead} the {'highest ' if len(board.solvers) > 1 else ''}rate: {percent(best.rate.value)} "
            "of problems graded "
            f"“{board.passes_at}” or better (95% interval {interval(best.rate)})."
        )
        if len(leaders) == 1 and board.neighbours:
            gap, second = board.neighbours[0], board.solvers[1]
            verdict = "is unlikely to be" if gap.distinguishable else "could be"
            yield (
                f"Its lead over {second.solver} ({percent(second.rate.value)}) {verdict} chance "
                f"(paired p: {p_value(gap.p_value)}, not adjusted for other comparisons)."
            )
    if best.corrected:
        yield f"Corrected by experts' grades, the rate of {best.solver} is {with_interval(best.corrected)}."
    passed = [case for case in found.cases if case.passes]
    if found.agreement and passed:
        unanimous = sum(case.passes == len(case.votes) for case in passed)
        yield f"Of {count(len(passed), 'submission')} that some judge passed, {unanimous:,} had every judge's vote."
    if found.agreement and (alpha := found.agreement.alpha_ordinal.value) is not None:
        yield f"Agreement on the grade is {decimal(alpha)} (ordinal alpha: 0 is chance, 1 is perfect)."


def caveats(found: Findings) -> Iterator[str]:
    rows = found.board.solvers
    yield from filter_caveats(found.filters)
    yield from uneven_panel_caveats({row.solver: row.by_judge for row in rows}, len(found.board.judges))
    yield from panel_caveats(
        {each["judge"]: each["model"] for each in found.judges if each["judge"] in found.board.judges}
    )
    if found.board.judges != [CHECK] and not found.board.by_experts:
        yield "These grades are the judgments of models, which can be wrong together."
        if found.calibration is None:
            yield "No expert has audited them, so their error rates are unknown."
        elif not all(row.corrected for row in rows):
            yield "The experts' grades do not yet allow a corrected rate for every solver."
    if incomplete := sum(row.incomplete for row in rows):
        yield f"Counted as not passed: {count(incomplete, 'incomplete review')}."
    if missing := sum(row.missing for row in rows):
        yield f"Counted as not passed: {count(missing, 'missing submission')}."
    if any(row.provisional for row in rows):
        pending = count(sum(row.pending for row in rows), "review")
        yield f"The figures are provisional: not every judge has reviewed every submission ({pending} pending)."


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
