"""Carrying out a plan. Each judge works through its own queue, so none waits for another."""

import asyncio
import heapq
from collections.abc import Iterator

from judges.core.errors import StorageError
from judges.core.review import Transcript
from judges.graders.llm import loop
from judges.providers.client import UnansweredError
from judges.run.budget import Budget
from judges.run.plan import Plan, Task
from judges.run.recording import RecordedSession
from judges.run.runner import Runner
from judges.run.seat import JudgeWorker
from judges.sandbox.process import SandboxError
from judges.store import entries
from judges.store.writer import Writer
from judges.tools.toolbox import Toolbox


class Run:
    def __init__(
        self, plan: Plan, seats: dict[str, JudgeWorker], writer: Writer, runner: Runner, budget: float | None
    ) -> None:
        self._plan, self._seats, self._writer, self._runner = plan, seats, writer, runner
        tasks = heapq.merge(*(seat.tasks for seat in seats.values()), key=lambda task: task.place)
        self.budget = None if budget is None else Budget(budget, tasks, self._worst_case)
        self._storage_error: StorageError | None = None

    async def execute(self) -> None:
        """Returns when every task is settled or has been left pending."""
        async with asyncio.TaskGroup() as background:
            folding = background.create_task(self._writer.keep_merging())
            async with asyncio.TaskGroup() as workers:
                for seat in self._seats.values():
                    queue = iter(seat.tasks)
                    # The spare workers keep the line full while others write, run tools or wait to retry.
                    for _ in range(min(len(seat.tasks), seat.judge.concurrency * 9 // 8 + 3)):
                        workers.create_task(self._work(seat, queue))
            folding.cancel()
        if self._storage_error:
            raise self._storage_error

    def stop(self) -> None:
        """Send nothing more, and let the requests in flight finish."""
        for seat in self._seats.values():
            seat.line.close()

    async def _work(self, seat: JudgeWorker, queue: Iterator[Task]) -> None:
        for task in queue:
            finished = False
            try:
                if not seat.line.is_closed and (self.budget is None or self.budget.may_begin(task.ticket.slot)):
                    await self._review(seat, task)
                    finished = True
            except UnansweredError as error:
                seat.tally.last_error = str(error) or seat.tally.last_error
            except SandboxError as error:
                seat.tally.last_error = f"the sandbox failed: {error}"
            except StorageError as error:  # What cannot be kept must not be bought.
                self._storage_error = error
                self.stop()
            finally:
                if self.budget:
                    self.budget.end(task.ticket.slot, finished=finished)

    async def _review(self, seat: JudgeWorker, task: Task) -> None:
        conversation, runner = seat.conversation(task), self._runner
        brief = conversation.brief
        toolbox = Toolbox(brief.tools, task.submission, brief.rubric.sandbox, runner.run_python)
        earlier = self._plan.transcripts.pop(task.ticket, None) or Transcript()
        proceedings = RecordedSession(
            task.ticket, earlier, seat, runner.send, toolbox, self.budget, self._writer, self._plan.texts
        )
        review = await loop.review(conversation, proceedings)
        self._writer.append([entries.review(task.ticket, review)])
        if review.status == "complete":
            seat.tally.complete += 1
        else:
            seat.tally.incomplete += 1

    def _worst_case(self, task: Task) -> float:
        seat = self._seats[task.ticket.slot.judge]
        return seat.tariff.worst_case(seat.conversation(task).request())
