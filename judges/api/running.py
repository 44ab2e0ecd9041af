"""A job from plan to summary, in the order that things happen. `grade` and `probe` share it."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from judges.cli.console import say
from judges.cli.progress import showing_progress
from judges.cli.run_messages import announce_changes, announce_work, conclude
from judges.core.errors import InputError
from judges.core.wording import count
from judges.run.checking import run_checks
from judges.run.cluster import Cluster
from judges.run.estimate import cost_range
from judges.run.job import Job
from judges.run.plan import Plan, make_plan
from judges.run.runner import Runner, ThisMachine
from judges.run.scheduler import Run
from judges.run.seat import JudgeWorker
from judges.run.summary import RunSummary, summarise
from judges.sandbox import process
from judges.store import snapshot, state
from judges.store.writer import Writer

Confirm = Callable[[str], bool]


@dataclass(frozen=True)
class RunOptions:
    budget: float | None
    dry_run: bool
    scheduler: str | None
    confirm: Confirm | None

    def __post_init__(self) -> None:
        if self.budget is not None and not self.budget >= 0:
            raise InputError(f"--budget must be 0 or more, not {self.budget}.")


async def run_job(job: Job, database: Path, options: RunOptions) -> RunSummary:
    async with AsyncExitStack() as stack:
        writer = None if options.dry_run else stack.enter_context(Writer(database))
        runner: Runner = await Cluster.connect(options.scheduler, stack) if options.scheduler else ThisMachine(stack)
        if job.wants_sandbox:
            job = replace(job, sandbox_fault=await runner.sandbox_fault())
        plan, past = await asyncio.to_thread(_plan, job, database, options)
        announce_changes(plan)
        if writer and plan.superseded:
            await _ask(options, f"Supersede {count(plan.superseded.total(), 'paid review')}?")
        if writer and plan.checks:
            plan.commit(writer)
            await run_checks(plan, writer)

        seats = await asyncio.to_thread(_seats, plan, options.budget)
        estimates = {name: cost_range(seat, past.get(name, [])) for name, seat in seats.items()}
        intended = summarise(plan, seats, estimates, dry_run=options.dry_run)
        announce_work(plan, intended, estimates.values())
        if writer is None:
            return intended
        if job.default_panel_note and not all(judge.is_local for judge in plan.busy_judges):
            await _ask(options, "Spend money on this panel?")
        if seats:
            await runner.seat(plan.busy_judges)
        plan.commit(writer)
        run = Run(plan, seats, writer, runner, options.budget)
        async with showing_progress(seats):
            was_interrupted = await _until_done_or_interrupted(run)
    summary = summarise(plan, seats, estimates, budget=run.budget)
    conclude(summary)
    if was_interrupted:
        raise asyncio.CancelledError
    return summary


def _plan(job: Job, database: Path, options: RunOptions) -> tuple[Plan, dict[str, list[float]]]:
    """The plan, and what each judge's reviews have cost so far."""
    with snapshot.read(database, must_exist=False) as study:
        plan = make_plan(job, study)
        past = state.past_costs(study, [rubric.name for rubric in job.rubrics]) if plan.busy_judges else {}
    should_work = options.scheduler or process.is_installed()
    if job.sandbox_fault and should_work and any("tools" in what for what in plan.superseded):
        # A passing fault, such as a full disk, must not cause the whole study to be paid for again.
        raise InputError(
            f"The study's reviews were made with a sandbox, which fails now: {job.sandbox_fault} "
            "To regrade without one, take run_python out of the rubric's `tools`."
        )
    return plan, past


def _seats(plan: Plan, budget: float | None) -> dict[str, JudgeWorker]:
    seats = {judge.name: JudgeWorker(judge, plan) for judge in plan.busy_judges}
    if budget is not None:
        for seat in seats.values():
            seat.tariff.require_bounded(seat.judge)
    return seats


async def _ask(options: RunOptions, question: str) -> None:
    if options.confirm and not await asyncio.to_thread(options.confirm, question):
        raise InputError("Stopped at your word. Nothing was spent.")


async def _until_done_or_interrupted(run: Run) -> bool:
    working = asyncio.create_task(run.execute())
    try:
        await asyncio.shield(working)
    except asyncio.CancelledError:
        say(
            "Stopping once the requests in flight are back. Ctrl-C again leaves at once, and loses them.",
            "yellow",
        )
        run.stop()
        await working
        return True
    return False
