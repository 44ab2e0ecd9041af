"""A limit on a run's spending that is never passed.

There are two rules. A request goes out only if its worst case fits beside those of all requests in flight. And a
submission is begun only if there is room for all of its reviews, so that few are left half done.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Iterable

from judges.core.errors import PendingError
from judges.core.review import Slot
from judges.core.study import Identity

_MARGIN = 1.5  # times a judge's mean cost, which is what one of its reviews is expected to need


class OverBudgetError(PendingError):
    """There is no room for this review, or for its next request."""


class Budget:
    """For each review call `begin`, then `reserve` and `settle` around each request, and at last `end`."""

    def __init__(self, limit: float, slots: Iterable[Slot], worst_case: Callable[[Slot], float]) -> None:
        """`slots` are in the order in which they will be begun. `worst_case` is that of a slot's first request."""
        self.limit = limit
        self.spent = 0.0
        """With requests of unknown cost at their worst case."""
        self.was_reached = False
        self._worst_case = worst_case
        self._waiting: dict[Identity, dict[Slot, float | None]] = defaultdict(dict)
        """By submission, the reviews that have no room yet, with their worst cases once those are known."""
        for slot in slots:
            self._waiting[slot.submission][slot] = None
        self._queue = deque(self._waiting.values())
        self._set_aside: dict[Slot, float] = {}
        """The room that is kept for each review that may begin."""
        self._in_flight: dict[Slot, float] = {}
        self._spent_on: dict[Slot, float] = defaultdict(float)
        self._finished: dict[str, tuple[int, float]] = defaultdict(lambda: (0, 0.0))
        """By judge, how many reviews it has finished, and their total cost."""
        self._overrun: dict[str, float] = defaultdict(float)
        """By judge, the cost of a request that passed its worst case."""
        self._changed = asyncio.Event()

    def may_begin(self, slot: Slot) -> bool:
        """False if `begin` would raise at once."""
        return not self.was_reached or slot in self._set_aside

    async def begin(self, slot: Slot) -> None:
        """Wait until there is room for all reviews of the slot's submission. `end` must follow, even if this raises."""
        while slot not in self._set_aside:
            if self.was_reached:
                raise OverBudgetError
            if self._make_room_for_next_submission():
                self._wake_waiters()
            elif self._set_aside:
                await self._changed.wait()
            else:
                self.was_reached = True

    def end(self, slot: Slot, *, finished: bool) -> None:
        self._waiting[slot.submission].pop(slot, None)
        cost = self._spent_on.pop(slot, 0.0)
        if finished:
            reviews, total = self._finished[slot.judge]
            self._finished[slot.judge] = reviews + 1, total + cost
        if self._set_aside.pop(slot, None) is not None:
            self._wake_waiters()

    async def reserve(self, slot: Slot, worst_case: float) -> None:
        """Wait until the request fits. `settle` must follow, unless this raises."""
        worst_case = max(worst_case, self._overrun[slot.judge])
        while self.spent + sum(self._in_flight.values()) + worst_case > self.limit:
            if not self._in_flight:
                self.was_reached = True
                raise OverBudgetError
            await self._changed.wait()
        self._in_flight[slot] = worst_case

    def settle(self, slot: Slot, cost: float | None) -> None:
        """Charge the reserved request, if there is one. An unknown cost is charged as the worst case."""
        if (reserved := self._in_flight.pop(slot, None)) is None:
            return
        charged = reserved if cost is None else cost
        if charged > reserved:  # The provider ignores max_tokens, or bills for more than it was sent.
            self._overrun[slot.judge] = charged
        self.spent += charged
        self._spent_on[slot] += charged
        self._wake_waiters()

    def _make_room_for_next_submission(self) -> bool:
        """Submissions go strictly in order, as each judge takes them. Room kept for a later one might never be used."""
        while not self._queue[0]:
            self._queue.popleft()
        reviews = self._queue[0]
        worst = {slot: self._worst_case(slot) if known is None else known for slot, known in reviews.items()}
        reviews.update(worst)
        needs = {slot: max(cost, self._expected(slot, 0)) for slot, cost in worst.items()}
        room = self.limit - self.spent - sum(self._set_aside.values())
        # Near the end, reviews can go one after another, so that only one of them needs its worst case.
        one_by_one = max(worst.values()) + sum(self._expected(slot, cost) for slot, cost in worst.items())
        if sum(needs.values()) > room and (self._set_aside or one_by_one > room):
            return False
        self._set_aside |= needs
        reviews.clear()
        return True

    def _expected(self, slot: Slot, without_history: float) -> float:
        reviews, total = self._finished[slot.judge]
        return _MARGIN * total / reviews if reviews else without_history

    def _wake_waiters(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
