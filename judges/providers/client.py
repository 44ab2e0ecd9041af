"""The client for one model. It is the only layer that retries, and the one that gives up on a judge."""

import asyncio
import random
import time
from collections.abc import AsyncGenerator
from dataclasses import dataclass, replace

from tenacity import AsyncRetrying, RetryCallState, retry_if_result

from judges.core.errors import PendingError
from judges.core.exchange import Attempt, Failure, Reply, Request
from judges.core.panel import Judge
from judges.core.protocols import Backend, GraderStatus
from judges.core.stopping import StopSignal
from judges.providers.models import ModelInfo
from judges.providers.rate_limit import RateLimiter


@dataclass(frozen=True)
class RetryPolicy:
    """A request is retried until either bound is reached. `seconds` run from its first failure of this kind."""

    attempts: int
    seconds: float


#: By kind of failure. Other kinds are not retried.
RETRY_POLICIES = {
    "rate_limited": RetryPolicy(attempts=12, seconds=600),
    "unavailable": RetryPolicy(attempts=7, seconds=25),
    "timeout": RetryPolicy(attempts=2, seconds=float("inf")),  # Only once more, as each try is probably billed.
}
FIRST_WAIT = 1.0  # seconds; it doubles with each retry
_LONGEST_WAIT = 60
_FAILURES_TO_STOP = 3  # different requests, with no answer between them

_ADVICE = {
    "denied": "Check its key, its credit, the model's name and any `api_base`, which often ends in /v1",
    "rate_limited": "Lower its `rpm`, `tpm` or `concurrency`, or wait for the limit to reset",
    "unavailable": "Check `api_base`, the network and the provider's status",
    "timeout": "Raise its `timeout`, or set `stream: true`",
    "rejected": "Check its `params` and `output`",
    "unreadable": "Check `api_base`; the view `requests` has what was sent back",
}


class ModelClient:
    """Sends one judge's requests through a `Backend`, within the judge's concurrency and rate limits."""

    def __init__(self, judge: Judge, info: ModelInfo, backend: Backend) -> None:
        self.judge, self.info = judge, info
        self.status = GraderStatus()
        self._backend = backend
        self._started: asyncio.Task[None] | None = None
        self._limiter = RateLimiter(judge)
        self._stop = StopSignal()
        self._failing: set[object] = set()
        """A token for each request that has failed since the last answer."""

    async def generate(self, request: Request) -> AsyncGenerator[Attempt, None]:
        """Yields each attempt as it ends, until one is answered. Raises `PendingError` on giving up.

        The next attempt waits for the caller to ask for it, so the caller can record and pay for each in between.
        """
        await self._start()
        token = object()
        async for retry in _retrying(self._stop):
            attempt = await self._send(request)
            yield attempt
            if attempt.is_answer:
                return
            self._failing.add(token)
            retry.retry_state.set_result(attempt.outcome)
        assert isinstance(attempt.outcome, Failure)
        self._give_up(attempt.outcome)
        raise PendingError(attempt.outcome.detail)

    def worst_case(self, request: Request) -> float:
        return self.info.worst_case(request)

    def stop(self) -> None:
        """Send nothing more. Requests in flight finish."""
        self._stop.set()
        self._limiter.close()

    def raise_if_stopped(self) -> None:
        self._stop.raise_if_set()

    async def close(self) -> None:
        await self._backend.close()

    async def _start(self) -> None:
        """Start the backend at the first request, so that a slow download holds up no other judge."""
        self._started = self._started or asyncio.create_task(self._backend.start())
        try:
            await self._stop.wait_for(self._started)
        except PendingError as error:
            self._fail(str(error) or None)
            raise

    async def _send(self, request: Request) -> Attempt:
        tokens = request.characters // 3 + (self.judge.max_tokens or 0) if self.judge.tpm else 0
        if not await self._limiter.enter(tokens):
            raise PendingError
        sent_at, outcome = time.monotonic(), None
        try:
            outcome = await self._backend.send(request)
        finally:
            self._limiter.leave(tokens, sent_at, None if _asks_too_long_a_wait(outcome) else outcome)
        attempt = Attempt(outcome, time.monotonic() - sent_at)
        self._count(attempt)
        return attempt

    def _count(self, attempt: Attempt) -> None:
        outcome, cost = attempt.outcome, self.status.cost_usd
        if cost is not None and (isinstance(outcome, Reply) or outcome.kind == "unreadable"):
            cost = None if outcome.cost_usd is None else cost + outcome.cost_usd
        self.status = GraderStatus(self.status.requests + 1, cost, self.status.fault)
        if attempt.is_answer:
            self._failing.clear()

    def _give_up(self, failure: Failure) -> None:
        """Stop the judge if other requests would fail too. One bad request must not, or it would on every run."""
        if failure.kind == "denied" or len(self._failing) >= _FAILURES_TO_STOP or _asks_too_long_a_wait(failure):
            self._fail(f"{failure.detail.rstrip('.')}. {_ADVICE[failure.kind]}, then run the same command again.")

    def _fail(self, fault: str | None) -> None:
        self.status = replace(self.status, fault=self.status.fault or fault)
        self.stop()


def _retrying(stop: StopSignal) -> AsyncRetrying:
    """The retries of one request: exponential backoff with jitter, after any wait that the provider asks for."""
    failed_at: dict[str, list[float]] = {}

    def wait(state: RetryCallState) -> float:
        longest = min(_LONGEST_WAIT, FIRST_WAIT * 2.0 ** (state.attempt_number - 1))
        return (_failure(state).retry_after or 0) + random.uniform(longest / 2, longest)

    def is_spent(state: RetryCallState) -> bool:
        failure = _failure(state)
        times, policy = failed_at.setdefault(failure.kind, []), RETRY_POLICIES[failure.kind]
        times.append(time.monotonic())
        is_late = times[-1] - times[0] + state.upcoming_sleep > policy.seconds + (failure.retry_after or 0)
        return len(times) >= policy.attempts or is_late or _asks_too_long_a_wait(failure)

    return AsyncRetrying(
        retry=retry_if_result(lambda failure: failure.kind in RETRY_POLICIES),
        wait=wait,
        stop=is_spent,
        sleep=stop.sleep,
        retry_error_callback=lambda _: None,  # End the loop, where tenacity would raise.
    )


def _failure(state: RetryCallState) -> Failure:
    assert state.outcome is not None
    failure: Failure = state.outcome.result()
    return failure


def _asks_too_long_a_wait(outcome: Reply | Failure | None) -> bool:
    return isinstance(outcome, Failure) and (outcome.retry_after or 0) > RETRY_POLICIES["rate_limited"].seconds
