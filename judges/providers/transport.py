"""Where requests are sent from."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager

from judges.core.exchange import Failure, Reply, Request
from judges.core.panel import Judge
from judges.providers import credentials
from judges.providers.litellm_backend import Endpoint, close_connections
from judges.providers.local.serving import served

Send = Callable[[Judge, Request], Awaitable[Reply | Failure]]

#: The runs under way in this process. They share litellm's connections, so only the last may close them.
_SENDING: list[dict[str, Endpoint]] = []


@asynccontextmanager
async def from_this_machine(judges: Iterable[Judge]) -> AsyncIterator[Send]:
    """Check the judges' keys, start their local servers, and yield a function that sends to any of them."""
    judges = list(judges)
    for judge in judges:
        credentials.api_key(judge)
    async with served(judges) as reachable:
        endpoints = {judge.name: Endpoint(judge) for judge in reachable}
        _SENDING.append(endpoints)
        try:
            yield lambda judge, request: endpoints[judge.name].send(request)
        finally:
            _SENDING.remove(endpoints)
            if not _SENDING:
                await close_connections()
