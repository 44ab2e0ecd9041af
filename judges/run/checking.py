"""The first stage of a run: the rubrics' checks, which decide what is left for the judges."""

import asyncio
import logging
import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from judges.core.check import CHECK, ToolchainError, Verdict
from judges.core.review import Review, Slot
from judges.core.rubric import Rubric
from judges.graders.checks.verifier import Verifier
from judges.run.plan import Plan, Task
from judges.sandbox.process import in_turn
from judges.store import entries
from judges.store.writer import Writer

log = logging.getLogger(__name__)

_REPORT_EVERY = 15  # seconds


async def run_checks(plan: Plan, writer: Writer) -> None:
    """File each verdict, and take from the plan the judges' tasks that are no longer needed."""
    rubrics = {rubric.name: rubric for rubric in plan.job.rubrics}
    outcomes: dict[Slot, str] = {}
    reported_at = time.monotonic()

    async def work(queue: Iterator[Task]) -> None:
        nonlocal reported_at
        for task in queue:
            rubric = rubrics[task.ticket.slot.rubric]
            try:
                review = _review(await in_turn(partial(verifier.verify, rubric, task.problem, task.submission)), rubric)
            except ToolchainError as error:
                plan.check_fault, outcomes[task.ticket.slot] = str(error), "deferred"
                continue
            writer.append([entries.review(task.ticket, review)])
            outcomes[task.ticket.slot] = review.status
            if time.monotonic() - reported_at > _REPORT_EVERY:
                reported_at = time.monotonic()
                log.info(f"{CHECK}: {len(outcomes):,}/{len(plan.checks):,}")

    with closing(Verifier(plan.job.folder)) as verifier:
        queue = iter(plan.checks)
        await asyncio.gather(*(work(queue) for _ in range(os.cpu_count() or 1)))
    counts = Counter(outcomes.values())
    log.info(
        f"The check settled {counts['complete']:,} of {len(plan.checks):,}, and left "
        f"{counts['undecided']:,} to the judges."
    )
    plan.counts[CHECK].update(counts)
    plan.checks = []
    for tasks in plan.tasks.values():
        tasks[:] = [task for task in tasks if outcomes.get(task.ticket.slot.check, "undecided") == "undecided"]


def _review(verdict: Verdict, rubric: Rubric) -> Review:
    assert rubric.check is not None
    found = {"kind": "check", "reason": verdict.reason, "reply": {"result": verdict.result, **verdict.details}}
    if verdict.result in rubric.check.final:
        grade = rubric.grades[-1 if verdict.result == "accepted" else 0]
        return Review.model_validate(found | {"status": "complete", "grade": grade})
    goes_on = verdict.result != "incomplete" and rubric.can_prompt
    return Review.model_validate(found | {"status": "undecided" if goes_on else "incomplete"})
