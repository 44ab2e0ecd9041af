"""What a Dask worker does for the driver. Records cross as JSON, and nothing is kept on its disk."""

import asyncio
from functools import lru_cache, partial

from judges.core.exchange import Request
from judges.core.execution import Limits
from judges.core.panel import Judge
from judges.providers.litellm_backend import Endpoint
from judges.providers.sdk import litellm
from judges.sandbox import process, python


async def check() -> None:
    """Fails to arrive if `judges` is not installed. Loads litellm while the worker can still answer heartbeats."""
    await asyncio.to_thread(litellm)


async def sandbox_fault() -> str | None:
    return await process.in_turn(python.fault)


async def send(judge: str, request: str) -> str:
    await check()  # For a worker that joined late.
    return (await _endpoint(judge).send(Request.model_validate_json(request))).model_dump_json()


async def run_python(code: str, files: dict[str, bytes], limits: str) -> str:
    work = partial(python.run_python, code, files, Limits.model_validate_json(limits))
    return (await process.in_turn(work)).model_dump_json()


@lru_cache(maxsize=64)
def _endpoint(judge: str) -> Endpoint:
    return Endpoint(Judge.model_validate_json(judge))
