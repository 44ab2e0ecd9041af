"""Asking work to stop, without cancelling the requests that are already being paid for."""

import asyncio
from contextlib import suppress
from typing import Any, TypeVar

from judges.core.errors import PendingError

_Value = TypeVar("_Value")


class StopSignal:
    """Once it is set, work that has not begun raises `PendingError`, and waits end early."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def set(self) -> None:
        self._event.set()

    @property
    def is_set(self) -> bool:
        return self._event.is_set()

    def raise_if_set(self) -> None:
        if self._event.is_set():
            raise PendingError

    async def sleep(self, seconds: float) -> None:
        """Wakes early if the signal is set."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._event.wait(), seconds)

    async def wait_for(self, work: "asyncio.Future[_Value]") -> _Value:
        """The result of work that costs nothing to abandon. Raises `PendingError` as soon as the signal is set."""
        if not work.done():
            stopped = asyncio.create_task(self._event.wait())
            try:
                either: list[asyncio.Future[Any]] = [work, stopped]
                await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            finally:
                stopped.cancel()
                work.cancel()  # It does nothing to work that is done.
        if work.cancelled() or not work.done():
            raise PendingError
        return work.result()
