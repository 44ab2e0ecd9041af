"""Which submissions to put before the experts."""

import heapq
import random
from collections import defaultdict

import numpy as np

from judges.analysis.agreement import labelled
from judges.analysis.selection import Selection
from judges.store.grades import Grades


def random_sample(grades: Grades, size: int, seed: int) -> list[int]:
    """`size` more submissions, uniformly within each solver, keeping the solvers' audited shares level.

    Submissions that came after an earlier audit are a stratum of their own, since it could not draw them.
    """
    every = grades.submissions
    strata: dict[tuple[int, int], list[int]] = defaultdict(list)
    for submission, stratum in enumerate(zip(every.solver.tolist(), every.cohort.tolist(), strict=True)):
        strata[stratum].append(submission)
    chance = random.Random(f"{seed}/{every.is_drawn.sum()}")
    queue = []
    for members in strata.values():
        left = [submission for submission in members if not every.is_drawn[submission]]
        chance.shuffle(left)
        queue.append((1 - len(left) / len(members), chance.random(), len(members), left))
    heapq.heapify(queue)
    drawn: list[int] = []
    while queue and len(drawn) < size:
        _, tiebreak, members_count, left = heapq.heappop(queue)
        if left:
            drawn.append(left.pop())
            heapq.heappush(queue, (1 - len(left) / members_count, tiebreak, members_count, left))
    return drawn


def disputed_sample(selection: Selection) -> list[int]:
    """Every submission that some judge passed: the most evenly contested first, the unanimous last."""
    submissions, table = selection.by_judge(labelled(selection, "passed")[1])
    passes, fails = (table == 1).sum(axis=1), (table == 0).sum(axis=1)
    order = np.argsort(-np.minimum(passes, fails), kind="stable")
    return [int(submissions[row]) for row in order if passes[row]]
