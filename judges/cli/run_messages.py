"""What `grade` says before it spends, and after."""

from collections.abc import Iterable

from judges.analysis.caveats import panel_caveats
from judges.cli.console import console, print_table, say
from judges.core.wording import count, dollars, listed
from judges.report.tables import Table
from judges.run.estimate import CostRange
from judges.run.plan import Plan
from judges.run.summary import RunSummary

_STILL_COUNTED = {
    "problem": "They still count; `judges retire --problem ID` leaves one out for every solver.",
    "solver": "They still count; `judges retire --solver NAME` leaves one out.",
    "judge": "They still count; `judges retire --judge NAME` leaves one out.",
    "rubric": "",
    "submission": "They still count as graded; an empty text gives one the lowest grade.",
}


def plan_table(summary: RunSummary) -> Table:
    rows = [
        [
            judge.judge,
            judge.model,
            f"{judge.to_do:,}",
            f"{judge.reused:,}",
            _range(judge.cost_low, judge.cost_high),
        ]
        for judge in summary.judges
    ]
    total = summary.to_dict()
    rows.append(
        [
            "all",
            "",
            f"{total['to_do']:,}",
            f"{total['reused']:,}",
            _range(total["cost_low"], total["cost_high"]),
        ]
    )
    return Table(
        f"Reviews under {listed(summary.rubrics)}",
        ["judge", "model", "to do", "reused", "estimated cost"],
        rows,
        labels=2,
    )


def announce_work(plan: Plan, summary: RunSummary, estimates: Iterable[CostRange | None]) -> None:
    job = plan.job
    if job.sandbox_fault:
        say(
            f"Warning: no working sandbox, so run_python is withheld and no code will run: {job.sandbox_fault}",
            "yellow",
        )
    if plan.checks:
        say(
            f"The check would run first, on {count(len(plan.checks), 'submission')}. The judges get only "
            "what it leaves."
        )
    elif not plan.busy_judges:
        reused = sum(judge.reused for judge in summary.judges)
        say(f"Nothing to send: {count(reused, 'review')} reused." if reused else "Nothing to send.")
    if not plan.busy_judges:
        return
    if job.default_panel_note:
        say(job.default_panel_note)
    for caveat in panel_caveats({judge.name: judge.model for judge in job.judges}):
        say(caveat, "yellow")
    if not summary.dry_run:
        print_table(console("stderr"), plan_table(summary))
    _explain_estimate(summary, all(each and each.from_history for each in estimates))


def announce_changes(plan: Plan) -> None:
    for what, reviews in plan.superseded.most_common():
        say(f"This supersedes {count(reviews, 'paid review')}: the {what} changed.", "yellow")
    if plan.superseded:
        say("They stay in the database, and undoing the edit brings them back at no cost.")
    for kind, names in plan.elsewhere.items():
        held = f"The study holds {count(len(names), kind)} that this run does not: {listed(sorted(names))}."
        say(f"{held} {_STILL_COUNTED[kind]}".rstrip())
    for kind, names in plan.retired.items():
        say(f"Retired, and so not graded: {kind} {listed(sorted(names))}.")


def conclude(summary: RunSummary) -> None:
    total = summary.to_dict()
    if total["requests"]:
        say(f"Sent {count(total['requests'], 'request')}; cost {dollars(total['cost_usd'])}.")
    if total["incomplete"]:
        say(
            f"Warning: {count(total['incomplete'], 'review')} incomplete. "
            "`judges status` says why; --retry-incomplete asks again.",
            "yellow",
        )
    for judge in summary.judges:
        if judge.fault and not judge.has_stopped:
            say(f'Judge "{judge.judge}": {judge.fault}', "yellow")
    if summary.check_fault:
        say(f"The check cannot run: {summary.check_fault}", "yellow")
    if summary.pending:
        cause = "The budget is used up. " if summary.budget_reached else ""
        say(
            f"{cause}{count(summary.pending, 'review')} pending. Running the command again goes on from here.",
            "yellow",
        )


def _explain_estimate(summary: RunSummary, from_history: bool) -> None:
    if unpriced := [judge.judge for judge in summary.judges if judge.cost_high is None]:
        say(f"No price is known for {listed(unpriced)}. Give `price: {{input: ..., output: ...}}` in the panel.")
    if from_history:
        say("The estimate comes from what this study's reviews have cost so far.")
    elif any(judge.cost_high for judge in summary.judges):
        say("The estimate is for one request a review; re-asks and tool calls add to it. --budget sets a hard limit.")


def _range(low: float | None, high: float | None) -> str:
    return dollars(high) if not high else f"{dollars(low)} to {dollars(high)}"
