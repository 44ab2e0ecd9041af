"""What a judge's tasks will cost, as a range."""

import math
from statistics import fmean, stdev
from typing import NamedTuple

from judges.core.exchange import TOKENS_A_PAGE, Usage
from judges.core.review import Task
from judges.graders.llm.grader import ModelGrader

_SAMPLE = 100  # prompts that are rendered to size them
_ENOUGH_HISTORY = 10  # reviews
_SHORT_REPLY, _LONG_REPLY = 500, 16_000  # tokens; the second is for a judge without max_tokens
_CHEAP_PAGE = 258  # tokens, which is what Gemini counts for a page of a PDF


class CostRange(NamedTuple):
    low: float
    high: float
    from_history: bool


def cost_range(grader: ModelGrader, tasks: list[Task], past: list[float]) -> CostRange | None:
    """None if the judge's price is unknown.

    With enough `past` costs of its reviews, three standard errors around their mean. Otherwise one
    request a review, from a short reply to the longest allowed.
    """
    info = grader.client.info
    if info.price is None:
        return None
    if len(past) >= _ENOUGH_HISTORY:
        spread = 3 * stdev(past) * math.sqrt(1 / len(past) + 1 / len(tasks))
        return CostRange(len(tasks) * max(min(past), fmean(past) - spread), len(tasks) * (fmean(past) + spread), True)
    sample = [(each.characters, each.pages) for each in map(grader.first_request, tasks[:: len(tasks) // _SAMPLE + 1])]
    size, pages = map(fmean, zip(*sample, strict=True))
    longest = grader.client.judge.max_tokens or _LONG_REPLY
    low = info.cost(Usage(input_tokens=int(size / 4.5 + pages * _CHEAP_PAGE), output_tokens=min(_SHORT_REPLY, longest)))
    high = info.cost(Usage(input_tokens=int(size / 2.5 + pages * TOKENS_A_PAGE), output_tokens=longest))
    return CostRange(len(tasks) * (low or 0), len(tasks) * (high or 0), False)
