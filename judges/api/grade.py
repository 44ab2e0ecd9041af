"""The main job."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

from judges.api.blocking import blocking
from judges.api.job import PathLike, read_job
from judges.api.results import DEFAULT_DB, Results, database_path
from judges.display.console import say
from judges.display.progress import showing_progress
from judges.display.run import announce, conclude
from judges.domain.errors import InputError
from judges.domain.text import count
from judges.grading.cluster import Cluster
from judges.grading.estimate import CostRange, cost_range
from judges.grading.plan import Job, Plan, make_plan
from judges.grading.run import Run
from judges.grading.runner import Runner, ThisMachine
from judges.grading.seat import Seat
from judges.grading.summary import summarise
from judges.sandbox import process
from judges.store import snapshot, state
from judges.store.writer import Writer

Confirm = Callable[[str], bool]


async def grade_async(
    source: PathLike,
    *,
    problems: PathLike | None = None,
    panel: PathLike | None = None,
    rubric: PathLike | Sequence[PathLike] = (),
    db: PathLike = DEFAULT_DB,
    columns: Mapping[str, str] | None = None,
    repeats: int = 1,
    limit: int | None = None,
    budget: float | None = None,
    dry_run: bool = False,
    retry_incomplete: bool = False,
    update_rubric: bool = False,
    scheduler: str | None = None,
    confirm: Confirm | None = None,
) -> Results:
    """Have every judge of the panel review every submission, paying only for what the study lacks.

    The arguments are those of `judges grade`. `confirm`, if given, is asked before a default panel spends
    money and before paid reviews are superseded. Bad input raises `InputError` before anything is spent.
    A judge that cannot be reached raises nothing: its reviews stay pending, as `results.run` shows.
    The first cancellation, or Ctrl-C, lets the requests in flight finish; the second leaves at once.
    """
    _check_numbers(repeats=repeats, limit=limit, budget=budget)
    database = database_path(db)
    rubrics = [rubric] if isinstance(rubric, str | Path) else rubric or []
    job = await asyncio.to_thread(
        read_job, Path(source), database, problems, panel, rubrics, columns or {}, update_rubric
    )
    job = replace(job, repeats=repeats, limit=limit, retry_incomplete=retry_incomplete)
    results = Results(database, rubric=job.rubrics[0].name if len(job.rubrics) == 1 else None)

    async with AsyncExitStack() as stack:
        writer = None if dry_run else stack.enter_context(Writer(database))
        runner: Runner = await Cluster.connect(scheduler, stack) if scheduler else ThisMachine(stack)
        if job.wants_sandbox:
            job = replace(job, sandbox_fault=await runner.sandbox_fault())
        plan, seats, estimates = await asyncio.to_thread(_prepare, job, database, budget)
        results.run = summarise(plan, seats, estimates, dry_run=dry_run)
        announce(plan, results.run, estimates.values())
        if writer is None:
            return results
        if confirm:
            await asyncio.to_thread(_ask, plan, confirm)
        if seats:
            await runner.seat(plan.busy_judges)
        writer.append(plan.changes)
        plan.changes.clear()
        run = Run(plan, seats, writer, runner, budget)
        async with showing_progress(seats):
            was_interrupted = await _until_done_or_interrupted(run)
    results.run = summarise(plan, seats, estimates, budget_reached=bool(run.budget and run.budget.was_reached))
    conclude(results.run)
    if was_interrupted:
        raise asyncio.CancelledError
    return results


grade = blocking(grade_async)


def _check_numbers(**numbers: float | None) -> None:
    for name, number in numbers.items():
        lowest = 0 if name == "budget" else 1
        if number is not None and not number >= lowest:
            raise InputError(f"--{name} must be {lowest} or more, not {number}.")


def _prepare(
    job: Job, database: Path, budget: float | None
) -> tuple[Plan, dict[str, Seat], dict[str, CostRange | None]]:
    with snapshot.read(database, must_exist=False) as study:
        plan = make_plan(job, study)
        past = state.past_costs(study, [rubric.name for rubric in job.rubrics]) if plan.busy_judges else {}
    if job.sandbox_fault and process.is_installed() and any("tools" in what for what in plan.superseded):
        # A passing fault, such as a full disk, must not cause the whole study to be paid for again.
        raise InputError(
            f"The study's reviews were made with a sandbox, which fails now: {job.sandbox_fault} "
            "To regrade without one, take run_python out of the rubric's `tools`."
        )
    seats = {judge.name: Seat(judge, plan) for judge in plan.busy_judges}
    if budget is not None:
        for seat in seats.values():
            seat.tariff.require_bounded(seat.judge)
    return plan, seats, {name: cost_range(seat, past.get(name, [])) for name, seat in seats.items()}


def _ask(plan: Plan, confirm: Confirm) -> None:
    if plan.superseded:
        question = f"Supersede {count(plan.superseded.total(), 'paid review')}?"
    elif plan.job.default_panel_note and not all(judge.is_local for judge in plan.busy_judges):
        question = "Spend money on this panel?"
    else:
        return
    if not confirm(question):
        raise InputError("Stopped at your word. Nothing was spent or changed.")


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
