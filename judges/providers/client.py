"""The line to one judge: the only layer that retries, and the one that gives up on the judge."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from tenacity import AsyncRetrying, RetryCallState, retry_if_result

from judges.core.exchange import Failure, Reply
from judges.core.panel import Judge
from judges.providers.rate_limit import RateLimiter

log = logging.getLogger(__name__)

Attempt = Callable[[], Awaitable[Reply | Failure]]


@dataclass(frozen=True)
class RetryPolicy:
    """A request is retried until either bound is reached; `seconds` run from its first failure."""

    attempts: int
    seconds: float


PATIENCE = {
    "rate_limited": RetryPolicy(attempts=12, seconds=600),
    "unavailable": RetryPolicy(attempts=7, seconds=25),
    "timeout": RetryPolicy(attempts=2, seconds=float("inf")),  # The first was probably billed.
}
FIRST_WAIT = 1.0
_LONGEST_WAIT = 60
_FAILURES_TO_STOP = 3  # different requests, with no reply between them

_ADVICE = {
    "denied": "Check its key, its credit, the model's name and any `api_base`, which often ends in /v1",
    "rate_limited": "Lower its `rpm`, `tpm` or `concurrency`, or wait for the limit to reset",
    "unavailable": "Check `api_base`, the network and the provider's status",
    "timeout": "Raise its `timeout`, or set `stream: true`",
    "rejected": "Check its `params` and `output`",
}


class UnansweredError(Exception):
    """The judge could not be asked, or could not be reached. The review stays pending."""


class Line:
    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.fault: str | None = None
        """Why the judge was given up on, and what to do."""
        self._throttle = RateLimiter(judge)
        self._closed = asyncio.Event()
        self._failing: set[Attempt] = set()

    @property
    def is_closed(self) -> bool:
        return self._closed.is_set()

    def close(self) -> None:
        """Send nothing more. Requests in flight finish."""
        self._closed.set()
        self._throttle.close()

    async def call(self, attempt: Attempt, tokens: int) -> Reply | Failure:
        """Make `attempt` until it is answered. A `Failure` is returned only if it is the judge's answer."""
        retries = _Retries()
        retrying = AsyncRetrying(
            retry=retry_if_result(lambda answer: isinstance(answer, Failure) and answer.kind in PATIENCE),
            wait=retries.wait,
            stop=retries.stop,
            sleep=self._sleep,
            retry_error_callback=_answer,
        )
        answer: Reply | Failure = await retrying(self._once, attempt, tokens)
        if isinstance(answer, Reply) or answer.kind not in _ADVICE:
            return answer
        # One bad request must not silence a judge, or it would do so again on every run.
        is_general = len(self._failing) >= _FAILURES_TO_STOP or _asks_too_long_a_wait(answer)
        if (answer.kind == "denied" or is_general) and self.fault is None:
            self.fault = f"{answer.detail.rstrip('.')}. {_ADVICE[answer.kind]}, then run the same command again."
            log.warning(f'Judge "{self.judge.name}" has stopped: {self.fault}')
            self.close()
        raise UnansweredError(answer.detail)

    async def _once(self, attempt: Attempt, tokens: int) -> Reply | Failure:
        if not await self._throttle.enter(tokens):
            raise UnansweredError
        sent_at, answer = time.monotonic(), None
        try:
            answer = await attempt()
        finally:
            self._throttle.leave(tokens, sent_at, None if answer and _asks_too_long_a_wait(answer) else answer)
        if isinstance(answer, Failure) and answer.kind in _ADVICE:
            self._failing.add(attempt)
        else:
            self._failing.clear()
        return answer

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._closed.wait(), seconds)


class _Retries:
    """The waits and bounds of one request, which depend on how it failed."""

    def __init__(self) -> None:
        self._failed_at: dict[str, list[float]] = {}

    def wait(self, state: RetryCallState) -> float:
        longest = min(_LONGEST_WAIT, FIRST_WAIT * 2.0 ** (state.attempt_number - 1))
        return (_answer(state).retry_after or 0) + random.uniform(longest / 2, longest)

    def stop(self, state: RetryCallState) -> bool:
        failure = _answer(state)
        times = self._failed_at.setdefault(failure.kind, [])
        times.append(time.monotonic())
        patience = PATIENCE[failure.kind]
        next_try = times[-1] - times[0] + state.upcoming_sleep
        is_late = next_try > patience.seconds + (failure.retry_after or 0)
        return len(times) >= patience.attempts or is_late or _asks_too_long_a_wait(failure)


def _answer(state: RetryCallState) -> Failure:
    assert state.outcome is not None
    failure: Failure = state.outcome.result()
    return failure


def _asks_too_long_a_wait(answer: Reply | Failure) -> bool:
    return isinstance(answer, Failure) and (answer.retry_after or 0) > PATIENCE["rate_limited"].seconds
