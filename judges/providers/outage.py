"""Waiting out an outage of a provider that has been answering."""

import asyncio
import math
import time
from dataclasses import dataclass

from judges.core.exchange import Failure
from judges.core.stopping import StopSignal

#: The longest wait between two tries, as a multiple of the first. Tries that may be billed are rarer.
_LONGEST_WAIT, _LONGEST_WAIT_IF_BILLED = 20, 300


@dataclass(eq=False)
class FailureStreak:
    """One request's run of failures."""

    since: float = math.inf


class Outage:
    """What one client knows of its provider's health. During an outage its requests take turns to try."""

    def __init__(self, longest: float, first_wait: float, stop: StopSignal) -> None:
        """`longest` is `--max-outage`, in seconds."""
        self.longest, self._first_wait, self._stop = longest, first_wait, stop
        self.cause: Failure | None = None
        """Set while the outage lasts."""
        self.failing: set[FailureStreak] = set()
        """The requests that have failed since the last answer."""
        self._answered_sent_at: float | None = None
        """When the latest request to be answered was sent. A slow answer says nothing of the time since then."""
        self._wait = first_wait
        self._turn = asyncio.Lock()

    @property
    def has_answered(self) -> bool:
        return self._answered_sent_at is not None

    def note_answer(self, sent_at: float) -> None:
        self._answered_sent_at = max(sent_at, self._answered_sent_at or sent_at)
        self.failing.clear()
        self.cause, self._wait = None, self._first_wait

    def note_failure(self, streak: FailureStreak) -> None:
        streak.since = min(streak.since, time.monotonic())
        self.failing.add(streak)

    def goes_on(self, failure: Failure, streak: FailureStreak) -> bool:
        """Whether to keep trying a request whose ordinary retries are spent.

        An error that could be about this one request, or that may have been billed, counts as an outage only if other
        requests fail too and none succeeds.
        """
        if self._answered_sent_at is None:
            return False
        is_down = self._answered_sent_at < streak.since or self.cause is not None
        if not ((failure.is_general and failure.cost_usd == 0) or (is_down and len(self.failing) > 1)):
            return False
        self.cause = failure if is_down else None
        return time.monotonic() < self._deadline(streak)

    def has_outlasted(self, streak: FailureStreak) -> bool:
        """Whether there is an outage that this request has waited for as long as it may."""
        return self.cause is not None and time.monotonic() >= self._deadline(streak)

    async def wait_for_turn(self, streak: FailureStreak) -> None:
        """Returns when this request may try again: alone after a pause, or with all others once one is answered."""
        async with self._turn:
            if self.cause:
                longest = _LONGEST_WAIT if self.cause.cost_usd == 0 else _LONGEST_WAIT_IF_BILLED
                self._wait = min(2 * self._wait, longest * self._first_wait)
                until = min(time.monotonic() + self._wait, self._deadline(streak))
                while self.cause and not self._stop.is_set and time.monotonic() < until:
                    await self._stop.sleep(min(self._first_wait, until - time.monotonic()))

    def _deadline(self, streak: FailureStreak) -> float:
        """A failure from before the provider's last answer was no part of the outage."""
        return max(streak.since, (self._answered_sent_at or 0) if self.cause else 0) + self.longest
