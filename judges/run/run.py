"""A job from plan to summary, in the order that things happen. `grade` and `probe` share it."""

import asyncio
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from judges.core.check import CHECK
from judges.core.execution import SandboxStatus
from judges.core.protocols import Sandbox
from judges.core.review import Review, Slot, Task
from judges.graders.checks.grader import obstacles
from judges.graders.llm.grader import ModelGrader
from judges.graders.llm.schema import load_instructor
from judges.run.events import Estimated, Finished, Listener, Planned, Rechecked
from judges.run.job import Job, RunOptions
from judges.run.machines import Machines
from judges.run.plan import Plan, make_plan
from judges.run.recording import Recorder
from judges.run.scheduler import Scheduler
from judges.run.summary import RunSummary, summarise
from judges.store import entries, snapshot
from judges.store.writer import Writer

#: The status and grade of each review that the run has stored.
_Verdicts = dict[Slot, tuple[str, str | None]]


async def run_job(job: Job, database: Path, options: RunOptions, report: Listener) -> RunSummary:
    """Get the job's reviews that the study lacks. Every refusal and every question comes before the first write."""
    async with AsyncExitStack() as stack:
        writer = None if options.dry_run else stack.enter_context(Writer(database))
        machines = await Machines.open(options, stack, database)
        plan, _ = await asyncio.gather(_plan(job, database, machines.sandbox, options), _warm_up(job, database))
        check, judges = await machines.graders(plan)
        report(Planned(plan, machines.unexpectedly_live(job.judges)))
        if writer is None:
            return _preview(plan, judges, machines, report, dry_run=True)
        if options.confirm:
            await _ask_first(plan, judges, machines, options, report)

        writer.append(plan.changes)
        recorder = Recorder.resuming(plan.past, writer)
        verdicts: _Verdicts = {}
        keep = partial(_keep, writer, verdicts)
        checking = Scheduler(plan.check_round(), {CHECK: check}, recorder, keep, report)
        await checking.run()
        _report_rechecks(plan, verdicts, report)

        work = plan.judge_round(verdicts)
        estimates, budget, rounds = machines.estimates(work, judges, plan.past), None, [checking]
        if not checking.was_interrupted:
            judging, budget = await machines.scheduler(work, judges, plan.past, recorder, keep, report)
            report(Estimated(summarise(plan, work, estimates, checking.progress()), estimates, job))
            rounds.append(judging)
            await judging.run()

    progress = {name: each for scheduler in rounds for name, each in scheduler.progress().items()}
    summary = summarise(plan, work, estimates, progress, budget=budget)
    report(Finished(summary))
    if rounds[-1].was_interrupted:
        raise asyncio.CancelledError
    return summary


def _keep(writer: Writer, verdicts: _Verdicts, task: Task, review: Review) -> str:
    writer.append([entries.review(task.key, review)])
    verdicts[task.key.slot] = review.status, review.grade
    return review.status


async def _plan(job: Job, database: Path, sandbox: Sandbox, options: RunOptions) -> Plan:
    status = await sandbox.status() if job.wants_sandbox else SandboxStatus()

    def plan() -> Plan:
        with snapshot.read_state(database) as study:
            plan = make_plan(job, study, status, options.study_budget)
        to_check = [(task.rubric, task.problem) for task in plan.check_round().tasks]
        return replace(plan, uncheckable=obstacles(to_check, job.folder))

    return await asyncio.to_thread(plan)


async def _warm_up(job: Job, database: Path) -> None:
    """A new study is sure to need instructor, whose import takes a second. Planning mostly waits, so they overlap."""
    if job.judges and not snapshot.exists(database):
        await asyncio.to_thread(load_instructor)


def _preview(
    plan: Plan, judges: Mapping[str, ModelGrader], machines: Machines, report: Listener, *, dry_run: bool
) -> RunSummary:
    """Report the most that the judges can have to do, before any check has run."""
    work = plan.judge_round()
    estimates = machines.estimates(work, judges, plan.past)
    summary = summarise(plan, work, estimates, {}, dry_run=dry_run)
    report(Estimated(summary, estimates, plan.job, checks_to_run=len(plan.check_round().tasks)))
    return summary


async def _ask_first(
    plan: Plan, judges: Mapping[str, ModelGrader], machines: Machines, options: RunOptions, report: Listener
) -> None:
    if losses := plan.impact.losses:
        await options.ask(f"Supersede {' and '.join(losses)}?")
    is_paid = not all(grader.client.judge.is_local for grader in judges.values())
    if plan.sandbox.fault and is_paid and not plan.past.costs and not plan.past.transcripts:
        await options.ask("Go on with judges that cannot run code?")
    if plan.job.default_panel_note and is_paid:
        _preview(plan, judges, machines, report, dry_run=False)
        await options.ask("Spend money on this panel?")


def _report_rechecks(plan: Plan, verdicts: _Verdicts, report: Listener) -> None:
    if again := [slot for slot in plan.earlier_verdicts if slot in verdicts]:
        report(Rechecked(len(again), sum(plan.earlier_verdicts[slot] != verdicts[slot] for slot in again)))
