"""Carrying out a plan. Each judge works through its own queue, so none waits for another."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from judges.domain.errors import StorageError
from judges.domain.exchange import Failure, Reply, Request
from judges.domain.panel import Judge
from judges.domain.review import Ticket
from judges.grading import loop
from judges.grading.brief import Brief
from judges.grading.budget import Budget
from judges.grading.estimate import characters
from judges.grading.plan import Plan, Task
from judges.providers.line import Line, UnansweredError
from judges.providers.tariff import Tariff, tariff
from judges.providers.transport import Send
from judges.store import entries
from judges.store.writer import Writer


@dataclass
class Tally:
    """One judge's part of a run, so far."""

    total: int
    complete: int = 0
    incomplete: int = 0
    requests: int = 0
    cost_usd: float | None = 0.0
    """None once a reply has come whose cost is unknown."""
    last_error: str | None = None

    @property
    def done(self) -> int:
        return self.complete + self.incomplete


@dataclass
class Seat:
    """A judge with all that a run needs to put it to work."""

    judge: Judge
    tariff: Tariff
    briefs: dict[str, Brief]
    line: Line
    tally: Tally


def seats_for(plan: Plan) -> dict[str, Seat]:
    return {
        judge.name: Seat(
            judge,
            tariff(judge),
            {rubric.name: Brief(rubric, judge) for rubric in plan.job.rubrics},
            Line(judge),
            Tally(len(plan.tasks[judge.name])),
        )
        for judge in plan.busy_judges
    }


class Run:
    def __init__(self, plan: Plan, seats: dict[str, Seat], writer: Writer, send: Send, budget: float | None) -> None:
        self._plan, self._seats, self._writer, self._send = plan, seats, writer, send
        tasks = (task for queue in plan.tasks.values() for task in queue)
        self.budget = None if budget is None else Budget(budget, tasks, self._worst_case)
        self._storage_error: StorageError | None = None

    async def execute(self) -> None:
        """Returns when every task is settled or has been left pending."""
        async with asyncio.TaskGroup() as background:
            folding = background.create_task(self._writer.keep_folding())
            async with asyncio.TaskGroup() as workers:
                for name, seat in self._seats.items():
                    queue = iter(self._plan.tasks[name])
                    # The spare workers keep the line full while others write, or wait to retry.
                    for _ in range(min(seat.tally.total, seat.judge.concurrency * 9 // 8 + 3)):
                        workers.create_task(self._work(seat, queue))
            folding.cancel()
        if self._storage_error:
            raise self._storage_error

    def stop(self) -> None:
        """Send nothing more, and let the requests in flight finish."""
        for seat in self._seats.values():
            seat.line.close()

    async def _work(self, seat: Seat, queue: Iterator[Task]) -> None:
        for task in queue:
            finished = False
            try:
                if not seat.line.is_closed:
                    await self._review(seat, task)
                    finished = True
            except UnansweredError as error:
                seat.tally.last_error = str(error) or seat.tally.last_error
            except StorageError as error:  # What cannot be kept must not be bought.
                self._storage_error = error
                self.stop()
            finally:
                if self.budget:
                    self.budget.end(task.ticket.slot, finished=finished)

    async def _review(self, seat: Seat, task: Task) -> None:
        ticket = task.ticket
        paid = self._plan.replies.pop(ticket, [])
        turn = 0

        async def ask(request: Request) -> Reply | Failure:
            nonlocal turn
            turn += 1
            if turn <= len(paid):
                return paid[turn - 1]
            if self.budget:
                await self.budget.begin(ticket.slot)
            tokens = characters(request) // 3 + (seat.judge.max_tokens or 0) if seat.judge.tpm else 0
            answer = await seat.line.call(partial(self._attempt, seat, ticket, turn, request), tokens)
            await self._writer.sync()
            return answer

        review = await loop.review(seat.briefs[ticket.slot.rubric], task.problem, task.submission, ask)
        self._writer.append([entries.review(ticket, review)])
        if review.status == "complete":
            seat.tally.complete += 1
        else:
            seat.tally.incomplete += 1

    async def _attempt(self, seat: Seat, ticket: Ticket, turn: int, request: Request) -> Reply | Failure:
        """Send once. Whatever comes back is in the journal before anything else happens."""
        if self.budget:
            await self.budget.reserve(ticket.slot, seat.tariff.worst_case(request))
        cost: float | None = 0.0
        try:
            if seat.line.is_closed:
                raise UnansweredError
            began = time.monotonic()
            answer = await self._send(seat.judge, request)
            cost = answer.cost_usd
            _count(seat.tally, answer)
            self._writer.append(
                entries.request(ticket, turn, request, answer, time.monotonic() - began, self._plan.texts)
            )
            return answer
        finally:
            if self.budget:
                self.budget.settle(ticket.slot, cost)

    def _worst_case(self, task: Task) -> float:
        seat = self._seats[task.ticket.slot.judge]
        return seat.tariff.worst_case(seat.briefs[task.ticket.slot.rubric].opening(task.problem, task.submission))


def _count(tally: Tally, answer: Reply | Failure) -> None:
    tally.requests += 1
    if isinstance(answer, Reply) and tally.cost_usd is not None:
        tally.cost_usd = None if answer.cost_usd is None else tally.cost_usd + answer.cost_usd
