"""What an attempt has used of its turns, time and money.

It is worked out from the transcript alone, so an attempt that is resumed goes on from the same figures, and the hours
in which nothing ran do not count.
"""

from collections.abc import Sequence
from typing import NamedTuple

from judges.core.solving import Ending, Solver
from judges.loop.conversation import Turn

_WARNING_SHARE = 0.8


class Used(NamedTuple):
    """What an attempt has used so far."""

    turns: int
    seconds: float
    cost_usd: float
    share: float
    """The share that it has used of whichever limit is nearest."""
    reached: Ending | None
    """The limit that leaves room for only one more turn, if one does."""

    @property
    def is_near(self) -> bool:
        return self.share >= _WARNING_SHARE


def used_by(turns: Sequence[Turn], costs: Sequence[float], solver: Solver) -> Used:
    """A limit is reached when two more turns, each like the longest or the dearest so far, would pass it.

    `costs` has one for each turn.
    """
    seconds = list(map(_seconds_of, turns))
    limits: dict[Ending, tuple[Sequence[float], float | None]] = {
        "out_of_turns": ([1] * len(turns), solver.max_turns),
        "out_of_time": (seconds, solver.max_hours * 3600),
        "out_of_money": (costs, solver.max_cost_usd),
    }
    share = max(sum(amounts) / limit for amounts, limit in limits.values() if limit)
    reached = (
        name
        for name, (amounts, limit) in limits.items()
        if limit and sum(amounts) + 2 * max(amounts, default=0) > limit
    )
    first: Ending | None = "out_of_turns" if solver.max_turns == 1 else next(reached, None)
    return Used(len(turns), sum(seconds), sum(costs), share, first)


def _seconds_of(turn: Turn) -> float:
    """The time that the model and its tools took. The wait for a batch does not count."""
    return (turn.reply.seconds or 0) + sum(step.result.seconds for step in turn.steps)
