"""The requests and tool calls of one review: replayed if they were already made, and recorded if not."""

import time
from functools import partial

from judges.core.exchange import Failure, Reply, Request, ToolCall, ToolResult
from judges.core.review import ReviewKey, Transcript
from judges.providers.client import UnansweredError
from judges.providers.transport import Send
from judges.run.budget import Budget
from judges.run.estimate import characters
from judges.run.seat import JudgeWorker
from judges.store import entries
from judges.store.writer import Writer
from judges.tools.toolbox import Toolbox


class RecordedSession:
    def __init__(
        self,
        ticket: ReviewKey,
        earlier: Transcript,
        seat: JudgeWorker,
        send: Send,
        toolbox: Toolbox,
        budget: Budget | None,
        writer: Writer,
        texts: entries.Texts,
    ) -> None:
        self._ticket, self._earlier, self._seat = ticket, earlier, seat
        self._send, self._toolbox, self._budget = send, toolbox, budget
        self._writer, self._texts = writer, texts
        self._turn = 0

    async def ask(self, request: Request) -> Reply | Failure:
        self._turn += 1
        if self._turn <= len(self._earlier.answers):
            return self._earlier.answers[self._turn - 1]
        if self._budget:
            await self._budget.begin(self._ticket.slot)
        judge = self._seat.judge
        tokens = characters(request) // 3 + (judge.max_tokens or 0) if judge.tpm else 0
        answer = await self._seat.line.call(partial(self._attempt, request), tokens)
        await self._writer.sync()
        return answer

    async def use(self, calls: list[ToolCall], page: int) -> list[ToolResult]:
        results = []
        for position, call in enumerate(calls, 1):
            result = self._earlier.results.get((self._turn, position))
            if result is None:
                if self._seat.line.is_closed:
                    raise UnansweredError
                result = await self._toolbox.use(call, page)
                self._writer.append([entries.tool_result(self._ticket, self._turn, position, call, result)])
            results.append(result)
        return results

    async def _attempt(self, request: Request) -> Reply | Failure:
        """Send once. Whatever comes back is in the journal before anything else happens."""
        seat, slot = self._seat, self._ticket.slot
        if self._budget:
            await self._budget.reserve(slot, seat.tariff.worst_case(request))
        cost: float | None = 0.0
        try:
            if seat.line.is_closed:
                raise UnansweredError
            began = time.monotonic()
            answer = await self._send(seat.judge, request)
            cost, seconds = answer.cost_usd, time.monotonic() - began
            seat.tally.count(answer)
            self._writer.append(entries.request(self._ticket, self._turn, request, answer, seconds, self._texts))
            return answer
        finally:
            if self._budget:
                self._budget.settle(slot, cost)
