"""A runner that hands each request and each run of code to a Dask worker.

They go as direct calls, not as Dask tasks: Dask would rerun the task of a lost worker by itself, which
would be paid for outside the budget and the journal.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from typing import Any, Self

from pydantic import TypeAdapter

from judges.core.errors import InputError
from judges.core.exchange import Failure, Reply, Request
from judges.core.execution import Execution, Limits
from judges.core.extras import has_extra, lacks_extra
from judges.core.panel import Judge
from judges.run import worker
from judges.run.runner import ThisMachine
from judges.sandbox.process import SandboxError

_ANSWER: TypeAdapter[Reply | Failure] = TypeAdapter(Reply | Failure)
_WAIT_FOR_CLUSTER = 15  # seconds
_LOOK_FOR_WORKERS_EVERY = 2
_GRACE = 120  # beyond a call's own time limit
_CODE_ATTEMPTS = 3


class _NoWorkerError(Exception):
    """Nothing was sent."""


class _WorkerLostError(Exception):
    """The call went out, and its fate is unknown."""


class Cluster:
    def __init__(self, client: Any, stack: AsyncExitStack) -> None:
        self._client = client
        self._here = ThisMachine(stack)
        self._workers: list[str] = []
        self._looked_at = float("-inf")
        self._busy: Counter[str] = Counter()

    @classmethod
    async def connect(cls, address: str, stack: AsyncExitStack) -> Self:
        if not has_extra("dask"):
            raise InputError(lacks_extra("--scheduler", "dask"))
        from distributed import Client

        try:
            client = Client(address, asynchronous=True, set_as_default=False, timeout=_WAIT_FOR_CLUSTER)  # type: ignore[no-untyped-call]
            cluster = cls(await stack.enter_async_context(client), stack)
            await cluster._idlest_worker()
            await client.run(worker.check, on_error="raise")
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address} ({error}). Start one: dask scheduler") from None
        except _NoWorkerError:
            raise InputError(f"The cluster at {address} has no worker. Start one: dask worker {address}") from None
        except (ImportError, AttributeError) as error:
            raise InputError(f"Every worker needs this version of judges installed ({error}).") from None
        return cluster

    async def sandbox_fault(self) -> str | None:
        faults = await self._client.run(worker.sandbox_fault)
        return next((f"on worker {address}, {fault}" for address, fault in faults.items() if fault), None)

    async def seat(self, judges: list[Judge]) -> None:
        """Workers use their own keys. A local model is served here, where its weights are."""
        await self._here.seat([judge for judge in judges if judge.is_local])

    async def send(self, judge: Judge, request: Request) -> Reply | Failure:
        if judge.is_local:
            return await self._here.send(judge, request)
        try:
            answer = await self._call(judge.timeout, worker.send, judge.model_dump_json(), request.model_dump_json())
        except _NoWorkerError:
            return Failure(kind="unavailable", detail="the Dask cluster has no worker left")
        except _WorkerLostError as error:
            return Failure(kind="unavailable", detail=str(error), cost_usd=None)
        return _ANSWER.validate_json(answer)

    async def run_python(self, code: str, files: Mapping[str, bytes], limits: Limits) -> Execution:
        for _ in range(_CODE_ATTEMPTS):
            try:
                # No deadline of ours: the worker enforces the limit once the code's turn has come.
                answer = await self._call(None, worker.run_python, code, dict(files), limits.model_dump_json())
                return Execution.model_validate_json(answer)
            except (_NoWorkerError, _WorkerLostError):
                await asyncio.sleep(1)
        raise SandboxError("no Dask worker could run the code")

    async def _call(self, seconds: float | None, function: Callable[..., Awaitable[str]], *arguments: object) -> str:
        address = await self._idlest_worker()
        self._busy[address] += 1
        try:
            async with asyncio.timeout(seconds and seconds + _GRACE):
                answers: dict[str, str] = await self._client.run(function, *arguments, workers=[address])
            return answers[address]
        except SandboxError:
            raise
        except Exception as error:  # However Dask reports it, this worker gave no answer.
            self._workers = [each for each in self._workers if each != address]
            raise _WorkerLostError(f"Dask worker {address} was lost ({type(error).__name__})") from None
        finally:
            self._busy[address] -= 1

    async def _idlest_worker(self) -> str:
        """Workers may come and go during a run."""
        deadline = time.monotonic() + _WAIT_FOR_CLUSTER
        while True:
            if time.monotonic() - self._looked_at > _LOOK_FOR_WORKERS_EVERY:
                self._looked_at = time.monotonic()
                try:
                    self._workers = list(await asyncio.wait_for(self._client.nthreads(), _WAIT_FOR_CLUSTER))
                except Exception:  # The scheduler is gone.
                    self._workers = []
            if self._workers:
                return min(self._workers, key=self._busy.__getitem__)
            if time.monotonic() > deadline:
                raise _NoWorkerError
            await asyncio.sleep(0.2)
