"""One rubric's current reviews as arrays, which stay small and quick at a million rows."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from judges.domain.rubric import Rubric
from judges.store.snapshot import Snapshot

Codes = NDArray[np.int64]
Mask = NDArray[np.bool_]

#: In place of a grade's rank on the scale.
INCOMPLETE, PENDING = -1, -2
#: What the codes of `Reviews.overclaim` stand for; -1 is no answer.
OVERCLAIM = ("not_detected", "detected", "unknown")


@dataclass(frozen=True)
class Submissions:
    """One element for each submission. Problems and solvers are positions in `Grades`' lists."""

    problem: Codes
    solver: Codes
    attempt: Codes
    tags: NDArray[np.object_]
    """As JSON text."""


@dataclass(frozen=True)
class Reviews:
    """One element for each slot."""

    submission: Codes
    judge: Codes
    repeat: Codes
    rank: Codes
    overclaim: Codes
    is_check: Mask
    cost: NDArray[np.float64]
    """NaN where it is unknown."""

    def __len__(self) -> int:
        return len(self.rank)

    def take(self, which: Mask | Codes) -> Self:
        return type(self)(*(getattr(self, column.name)[which] for column in fields(self)))


@dataclass(frozen=True)
class Grades:
    rubric: Rubric
    problems: list[str]
    problem_tags: list[str]
    solvers: list[str]
    judges: list[str]
    models: dict[str, str | None]
    """By judge."""
    submissions: Submissions
    reviews: Reviews


_NUMBERED = """
CREATE OR REPLACE TEMP TABLE numbered_submissions AS
SELECT
    row_number() OVER (ORDER BY problem_id, solver, attempt) - 1 AS submission,
    dense_rank() OVER (ORDER BY solver) - 1 AS solver_code,
    problem_id, solver, attempt, problem, tags
FROM _now.active_submissions
JOIN (SELECT problem_id, row_number() OVER (ORDER BY problem_id) - 1 AS problem FROM problems) USING (problem_id)
"""
_REVIEWS = f"""
SELECT
    submission, list_position($2, judge) - 1 AS judge, repeat,
    CASE status
        WHEN 'complete' THEN list_position($3, grade) - 1 WHEN 'incomplete' THEN {INCOMPLETE} ELSE {PENDING}
    END AS rank,
    coalesce(list_position({list(OVERCLAIM)}, overclaim), 0) - 1 AS overclaim,
    kind = 'check' AS is_check,
    coalesce(cost_usd, 'NaN') AS cost
FROM reviews JOIN numbered_submissions USING (problem_id, solver, attempt)
WHERE rubric = $1 AND kind <> 'expert'
ORDER BY 1, 2, 3
"""


def load(snapshot: Snapshot, rubric: Rubric) -> Grades:
    """Everything is in order of name, so no result depends on the order of the input or of the panel."""
    snapshot.connection.execute(_NUMBERED)
    problems = snapshot.tuples("SELECT problem_id, tags FROM problems ORDER BY problem_id")
    solvers = snapshot.tuples("SELECT DISTINCT solver FROM numbered_submissions ORDER BY solver")
    models = dict(
        snapshot.tuples(
            "SELECT judge, model FROM judges WHERE judge IN (SELECT judge FROM _now.seats WHERE rubric = ?) ORDER BY 1",
            [rubric.name],
        )
    )
    submissions = "SELECT problem, solver_code AS solver, attempt, tags FROM numbered_submissions ORDER BY submission"
    return Grades(
        rubric=rubric,
        problems=[name for name, _ in problems],
        problem_tags=[tags for _, tags in problems],
        solvers=[name for (name,) in solvers],
        judges=list(models),
        models=models,
        submissions=Submissions(**_arrays(snapshot, submissions, [])),
        reviews=Reviews(**_arrays(snapshot, _REVIEWS, [rubric.name, list(models), list(rubric.grades)])),
    )


def _arrays(snapshot: Snapshot, query: str, parameters: list[object]) -> dict[str, Any]:
    columns = {
        name: np.asarray(column) for name, column in snapshot.connection.execute(query, parameters).fetchnumpy().items()
    }
    return {name: column.astype(np.int64) if column.dtype.kind == "i" else column for name, column in columns.items()}
