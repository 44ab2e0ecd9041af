"""A run on stderr: what it is about to do, a bar for each grader, and how it ended."""

import math
from contextlib import suppress
from datetime import timedelta

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table as Grid

from judges.analysis.caveats import panel_caveats
from judges.cli.console import console, is_terminal, plain, print_table, say
from judges.core.check import CHECK
from judges.core.record import Json
from judges.core.wording import count, dollars, grouped, listed
from judges.report.tables import Table
from judges.run.events import Estimated, Event, Finished, Planned, Progressed, Rechecked, Stopping
from judges.run.impact import Impact
from judges.run.plan import Plan
from judges.run.summary import Progress, RunSummary

_LINE_EVERY = 15  # seconds, at least, between lines of progress in a log

_STILL_COUNTED = {
    "problem": "They still count; `judges retire --problem ID` leaves one out for every solver.",
    "solver": "They still count; `judges retire --solver NAME` leaves one out.",
    "judge": "They still count; `judges retire --judge NAME` leaves one out.",
    "rubric": "",
    "submission": "They still count as graded; `judges retire --submission SOLVER/PROBLEM` leaves one out.",
}


class ProgressPrinter:
    """A listener for a run's events. It draws bars on a terminal, and elsewhere prints a plain line now and then."""

    def __init__(self) -> None:
        self._out = console("stderr")
        self._bars: Live | None = None
        self._estimate: RunSummary | None = None
        self._stopped: set[str] = set()
        self._waiting: set[str] = set()
        self._done_by: dict[str, int] = {}
        self._printed: dict[str, tuple[int, int]] = {}
        self._printed_at = 0.0
        self._collects = self._has_batches = False

    def __call__(self, event: Event) -> None:
        with suppress(OSError, SystemExit):  # A closed output stops nothing. On a broken pipe, rich would exit.
            self._print(event)

    def _print(self, event: Event) -> None:
        match event:
            case Planned(plan, unexpectedly_live):
                self._printed.clear()
                self._collects = bool(plan.past.out)
                _announce_impact(plan)
                _announce_left_out(plan.impact)
                _announce_tools(plan)
                _announce_batches(plan, unexpectedly_live)
                for reason, problems in grouped(plan.uncheckable).items():
                    say(
                        f"Warning: {count(len(problems), 'problem')} cannot be checked here, and will stay pending "
                        f"({listed(problems, 40)}): {reason}",
                        "yellow",
                    )
            case Estimated() if event.summary != self._estimate:  # It may have been shown with a question.
                self._estimate = event.summary
                _announce_work(event)
            case Progressed() if event.graders:
                self._show(event)
            case Rechecked(submissions, changed):
                again = count(submissions, "stored verdict")
                say(
                    f"The check has changed, so {again} were checked again: {changed:,} changed.",
                    "yellow" * bool(changed),
                )
            case Stopping():
                say(
                    "Stopping once the requests in flight are back. Ctrl-C again leaves at once, and loses them."
                    + " What is out in batches is safe." * self._has_batches,
                    "yellow",
                )
            case Finished(summary):
                _conclude(summary, "Collected" if self._collects else "Sent")

    def _show(self, event: Progressed) -> None:
        for name, progress in event.graders.items():
            if progress.grader.fault and name not in self._stopped:
                self._stopped.add(name)
                say(f'Warning: Judge "{name}" has stopped: {progress.grader.fault}', "yellow")
            self._note_outage(name, progress)
            self._has_batches |= bool(progress.grader.in_batches)
        if is_terminal(self._out):
            self._draw_bars(event)
        elif event.is_last or event.seconds - self._printed_at > max(_LINE_EVERY, event.seconds / 20):
            self._print_lines(event)
        if event.is_last and (check := event.graders.get(CHECK)):
            settled, left = check.statuses["complete"], check.statuses["undecided"]
            say(f"The check settled {settled:,} of {check.total:,}, and left {left:,} to the judges.")

    def _note_outage(self, name: str, progress: Progress) -> None:
        if progress.grader.outage and name not in self._waiting:
            self._waiting.add(name)
            say(
                f'Judge "{name}" is waiting for its provider to come back (--max-outage): {progress.grader.outage}',
                "yellow",
            )
        elif not progress.grader.outage and name in self._waiting and progress.done > self._done_by[name]:
            self._waiting.remove(name)
            say(f'Judge "{name}" is being answered again.')
        self._done_by[name] = progress.done

    def _draw_bars(self, event: Progressed) -> None:
        grid = Grid.grid(padding=(0, 2))
        for name, progress in event.graders.items():
            bar = ProgressBar(total=progress.total, completed=progress.done, width=20)
            grid.add_row(plain(name), bar, *_figures(progress, event.seconds))
        self._bars = self._bars or Live(console=self._out, auto_refresh=False)
        self._bars.start()
        self._bars.update(grid, refresh=True)
        if event.is_last:
            self._bars.stop()
            self._bars = None

    def _print_lines(self, event: Progressed) -> None:
        self._printed_at = 0 if event.is_last else event.seconds
        for name, progress in event.graders.items():
            if self._printed.get(name) != (state := (progress.done, progress.grader.in_batches)):
                self._printed[name] = state
                say(f"{name}: {', '.join(filter(None, _figures(progress, event.seconds)))}")


def plan_table(summary: RunSummary) -> Table:
    def cost(figures: Json, name: str) -> str:
        low, high = figures[f"{name}_low"], figures[f"{name}_high"]
        return f"{dollars(low)} to {dollars(high)}" if high else dollars(high)

    lines = [*map(vars, summary.judges), summary.to_dict() | {"judge": "all", "model": ""}]
    costs = {"estimated cost": "cost"}
    if any(line["batch_cost_high"] != line["cost_high"] for line in lines):
        costs = {"estimated cost, live": "cost", "with --batch": "batch_cost"}
    rows = [
        [
            line["judge"],
            line["model"],
            f"{line['to_do']:,}",
            f"{line['reused']:,}",
            *(cost(line, name) for name in costs.values()),
        ]
        for line in lines
    ]
    return Table(
        f"Reviews under {listed(summary.rubrics)}", ["judge", "model", "to do", "reused", *costs], rows, labels=2
    )


def _announce_impact(plan: Plan) -> None:
    impact = plan.impact
    for what, reviews in impact.superseded.most_common():
        say(f"This supersedes {count(reviews, 'paid review')}: the {what} changed.", "yellow")
    for noun, grades in (("expert", impact.detached_expert_grades), ("imported", impact.detached_imported_grades)):
        if grades:
            say(
                f"This detaches {count(grades, f'{noun} grade')}: the text or the scale that was graded changed.",
                "yellow",
            )
    if impact.losses:
        say("They stay in the database, and undoing the edit brings them back at no cost.")
    if impact.restored:
        say(f"This brings back {count(impact.restored, 'earlier review')}, at no cost.")
    if impact.before_the_check:
        paid = count(impact.before_the_check, "paid review")
        say(
            f"The check will run on submissions that have {paid}. Where it settles one, its verdict counts instead.",
            "yellow",
        )
    if cap := plan.past.study_budget:
        reserved = sum(request.reserved_usd for request in plan.past.out)
        besides = f", and {dollars(reserved)} is reserved for its batches" if reserved else ""
        say(
            f"The study has spent {dollars(max(0, cap.spent - reserved))} of its budget of {dollars(cap.cap)}{besides}."
        )
    if impact.withdrawn_repeats:
        withdrawn = count(impact.withdrawn_repeats, "pending review")
        say(f"This withdraws {withdrawn} beyond --repeats {plan.job.repeats}. A higher --repeats asks for them again.")


def _announce_left_out(impact: Impact) -> None:
    for kind, names in impact.elsewhere.items():
        held = f"The study holds {count(len(names), kind)} that this run does not: {listed(sorted(names))}."
        say(f"{held} {_STILL_COUNTED[kind]}".rstrip())
    for kind, names in impact.retired.items():
        say(f"Retired, and so not graded: {kind} {listed(sorted(names))}.")


def _announce_tools(plan: Plan) -> None:
    if plan.sandbox.fault and any(plan.runs_code.values()):
        say(
            f"Warning: this study's judges run code, so they cannot do more on this machine: {plan.sandbox.fault}",
            "yellow",
        )
    elif plan.sandbox.fault:
        say(
            f"Warning: no working sandbox, so run_python is withheld and no code will run: {plan.sandbox.fault}",
            "yellow",
        )
    elif not all(plan.runs_code.values()):
        say("The study began without a sandbox, so run_python stays withheld. --update-rubric offers it, and regrades.")


def _announce_batches(plan: Plan, unexpectedly_live: dict[str, str]) -> None:
    for judge, reason in unexpectedly_live.items():
        say(f'Judge "{judge}" works live: {reason}.')
    if out := plan.past.out:
        work = {task.key for task in plan.judge_round().tasks}
        unwanted = sum(request.key not in work for request in out)
        say(f"Earlier runs have {count(len(out), 'request')} out in batches, which will not be sent again.")
        if unwanted:
            say(
                f"Of those, {unwanted:,} belong to no review of this run, as after an edit. They are still billed and "
                "kept, unless `judges cancel` stops them.",
                "yellow",
            )
    for judge in plan.past.batches.keys() - {judge.name for judge in plan.job.judges}:
        if plan.past.batches[judge].open:
            say(
                f'Warning: judge "{judge}" has a batch out, and is not in this panel. Grade with it, or run `judges '
                "cancel` with it, within 29 days: providers then delete the results.",
                "yellow",
            )


def _announce_work(event: Estimated) -> None:
    job, summary = event.plan.job, event.summary
    if event.checks_to_run:
        submissions = count(event.checks_to_run, "submission")
        say(f"The check would run first, on {submissions}. The judges get only what it leaves.")
    elif not event.estimates:
        reused = sum(judge.reused for judge in summary.judges)
        say(f"Nothing to send: {count(reused, 'review')} reused." if reused else "Nothing to send.")
    if not event.estimates:
        return
    if job.default_panel_note:
        say(job.default_panel_note)
    for caveat in panel_caveats({judge.name: judge.model for judge in job.judges}):
        say(caveat, "yellow")
    if not summary.dry_run:  # A dry run prints this table on stdout instead, as its result.
        print_table(console("stderr"), plan_table(summary))
    if unpriced := [name for name, estimate in event.estimates.items() if estimate is None]:
        say(f"No price is known for {listed(unpriced)}. Give `price: {{input: ..., output: ...}}` in the panel.")
    if all(estimate and estimate.from_history for estimate in event.estimates.values()):
        say("The estimate comes from what this study's reviews have cost so far.")
    elif any(judge.cost_high for judge in summary.judges):
        say(
            "The estimate runs from one short reply to many turns of long reasoning. A pilot (--limit 10) narrows it, "
            "and --budget sets a hard limit."
        )


def _figures(progress: Progress, seconds: float) -> list[str]:
    done, incomplete, cost = progress.done, progress.statuses["incomplete"], progress.grader.cost_usd
    if progress.grader.in_batches:
        outlook = f"{progress.grader.in_batches:,} out in batches"
    elif done == progress.total:
        outlook = "done"
    elif progress.grader.fault:
        outlook = "stopped"
    elif progress.grader.outage:
        outlook = "waiting for the provider"
    else:
        outlook = f"{timedelta(seconds=round(seconds * (progress.total - done) / done))} left" if done else ""
    return [
        f"{done:,}/{progress.total:,}",
        f"{incomplete:,} incomplete" if incomplete else "",
        "cost unknown" if cost is None else dollars(cost),
        outlook,
    ]


def _conclude(summary: RunSummary, verb: str) -> None:
    total = summary.to_dict()
    if total["requests"]:
        unknown = total["cost_usd"] is not None and total["requests_of_unknown_cost"]
        besides = f", besides {count(unknown, 'failed request')} of unknown cost" if unknown else ""
        say(f"{verb} {count(total['requests'], 'request')}; cost {dollars(total['cost_usd'])}{besides}.")
    if total["incomplete"]:
        incomplete = count(total["incomplete"], "review")
        say(f"Warning: {incomplete} incomplete. `judges status` says why; --retry-incomplete asks again.", "yellow")
    for judge in summary.judges:
        if judge.fault and not judge.has_stopped:
            say(f'Judge "{judge.judge}": {judge.fault}', "yellow")
    if summary.check_fault and summary.check_fault not in summary.uncheckable.values():
        say(f"The check cannot run: {summary.check_fault}", "yellow")
    if total["in_batches"]:
        say(
            f"{count(total['in_batches'], 'request')} out in batches. Run the same command again to collect and go on; "
            "`judges cancel` stops them." + " The budget holds others back until then." * summary.budget_reached,
            "yellow",
        )
    elif summary.pending and summary.budget_needed is not None:
        say(_about_budget(summary, summary.budget_needed), "yellow")
    elif summary.pending:
        say(f"{count(summary.pending, 'review')} pending. Running the command again goes on from here.", "yellow")


def _about_budget(summary: RunSummary, needed: float) -> str:
    is_study = summary.study_budget_left is not None and summary.study_budget_left <= (summary.budget_left or 0) + 1e-9
    least, pending = dollars(math.ceil(needed * 100) / 100), count(summary.pending, "review")
    if summary.to_dict()["requests"]:
        how = "Raise --study-budget to go on" if is_study else "Running the command again goes on from here"
        return f"The {'study' if is_study else 'run'}'s budget is used up, with {pending} pending. {how}."
    wanted = f"Raise --study-budget to leave at least {least}" if is_study else f"Give a --budget of at least {least}"
    return (
        f"Nothing was sent, since the budget cannot cover the most that one request could cost. {wanted}, or lower "
        f"max_tokens. {pending} pending."
    )
