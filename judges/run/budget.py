"""A limit on a run's spending that is never passed.

Two rules. A request goes out only if its worst case fits beside those of all requests in flight.
A submission is begun only if there is room for all of its reviews, so that few are left half done.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Iterable

from judges.core.review import Slot
from judges.core.study import Identity
from judges.providers.client import UnansweredError
from judges.run.plan import Task

_MARGIN = 1.5  # on a judge's mean cost, where that stands in for a worst case


class OverBudgetError(UnansweredError):
    """There is no room for this review, or for its next request."""


class Budget:
    def __init__(self, limit: float, tasks: Iterable[Task], worst_case: Callable[[Task], float]) -> None:
        """`tasks` are in the order of their submissions in the plan."""
        self.limit = limit
        self.was_reached = False
        self._worst_case = worst_case
        self.spent = 0.0
        """With requests of unknown cost at their worst case."""
        self._in_flight: dict[Slot, float] = {}
        self._promised: dict[Slot, float] = {}
        self._waiting: dict[Identity, dict[Slot, Task]] = defaultdict(dict)
        for task in tasks:
            self._waiting[task.submission.identity][task.ticket.slot] = task
        self._queue = deque(self._waiting.values())
        self._worst: dict[Slot, float] = {}
        self._so_far: dict[Slot, float] = defaultdict(float)
        self._finished: dict[str, tuple[int, float]] = defaultdict(lambda: (0, 0.0))
        self._overrun: dict[str, float] = defaultdict(float)
        self._changed = asyncio.Event()

    def may_begin(self, slot: Slot) -> bool:
        return not self.was_reached or slot in self._promised

    async def begin(self, slot: Slot) -> None:
        """Wait until the slot's submission has been taken on. `end` must follow, even if this raises."""
        while slot not in self._promised:
            if self.was_reached:
                raise OverBudgetError
            # Strictly in order, as each judge works: a promise made out of turn might never be taken up.
            while not self._queue[0]:
                self._queue.popleft()
            group = self._queue[0]
            worst = self._worst = {
                each: self._worst.get(each) or self._worst_case(task) for each, task in group.items()
            }
            needs = {each: max(cost, self._usual(each, 0)) for each, cost in worst.items()}
            room = self.limit - self.spent - sum(self._promised.values())
            # Last of all, reviews can go one after another, each leaving most of its worst case to the next.
            in_turn = max(worst.values()) + sum(self._usual(each, cost) for each, cost in worst.items())
            if sum(needs.values()) <= room or (not self._promised and in_turn <= room):
                self._promised |= needs
                group.clear()
                self._announce()
            elif self._promised:
                await self._changed.wait()
            else:
                self.was_reached = True

    def end(self, slot: Slot, *, finished: bool) -> None:
        self._waiting[slot.submission].pop(slot, None)
        cost = self._so_far.pop(slot, 0.0)
        if finished:
            reviews, total = self._finished[slot.judge]
            self._finished[slot.judge] = reviews + 1, total + cost
        if self._promised.pop(slot, None) is not None:
            self._announce()

    async def reserve(self, slot: Slot, worst_case: float) -> None:
        """Wait until the request fits. `settle` must follow."""
        worst_case = max(worst_case, self._overrun[slot.judge])
        while self.spent + sum(self._in_flight.values()) + worst_case > self.limit:
            if not self._in_flight:
                self.was_reached = True
                raise OverBudgetError
            await self._changed.wait()
        self._in_flight[slot] = worst_case

    def settle(self, slot: Slot, cost: float | None) -> None:
        """A request whose cost is unknown is charged its worst case."""
        reserved = self._in_flight.pop(slot)
        charged = reserved if cost is None else cost
        if charged > reserved:  # The provider ignores max_tokens, or bills for more than it was sent.
            self._overrun[slot.judge] = charged
        self.spent += charged
        self._so_far[slot] += charged
        self._announce()

    def _usual(self, slot: Slot, otherwise: float) -> float:
        reviews, total = self._finished[slot.judge]
        return _MARGIN * total / reviews if reviews else otherwise

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
