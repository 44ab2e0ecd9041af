"""Where a run's requests are sent from and its code is run.

Everything else (the loop, limits, budget and journal) stays in the driver, whichever runner is used.
"""

from collections.abc import Mapping
from contextlib import AsyncExitStack
from functools import partial
from typing import Protocol

from judges.core.exchange import Failure, Reply, Request
from judges.core.execution import Execution, Limits
from judges.core.panel import Judge
from judges.providers.transport import from_this_machine
from judges.sandbox import process, python


class Runner(Protocol):
    async def sandbox_fault(self) -> str | None:
        """Why code cannot be run; None if it can."""

    async def seat(self, judges: list[Judge]) -> None:
        """Get ready to send to these judges. Raises `InputError` if one cannot be reached at all."""

    async def send(self, judge: Judge, request: Request) -> Reply | Failure: ...

    async def run_python(self, code: str, files: Mapping[str, bytes], limits: Limits) -> Execution: ...


class ThisMachine:
    def __init__(self, stack: AsyncExitStack) -> None:
        """Whatever it starts is stopped when `stack` closes."""
        self._stack = stack

    async def sandbox_fault(self) -> str | None:
        return await process.in_turn(python.fault)

    async def seat(self, judges: list[Judge]) -> None:
        self._send = await self._stack.enter_async_context(from_this_machine(judges))

    async def send(self, judge: Judge, request: Request) -> Reply | Failure:
        return await self._send(judge, request)

    async def run_python(self, code: str, files: Mapping[str, bytes], limits: Limits) -> Execution:
        return await process.in_turn(partial(python.run_python, code, files, limits))
