"""`judges show`: everything that the judges said about the submissions to one problem."""

from dataclasses import asdict, dataclass

from judges.core.errors import InputError, retired_name, unknown_name
from judges.core.record import Json
from judges.store import state
from judges.store.reviews import reviews_with_transcripts, rows_about
from judges.store.snapshot import Snapshot


@dataclass(frozen=True)
class ReviewedSubmission:
    solver: str
    attempt: int
    text: str | None
    files: list[str]
    tags: dict[str, str]
    votes: list[Json]
    """Rows of the view `votes`."""
    reviews: list[Json]
    """Rows of the view `reviews`, each with its `transcript`."""


@dataclass(frozen=True)
class ProblemReviews:
    problem_id: str
    title: str | None
    statement: str | None
    submissions: list[ReviewedSubmission]

    def to_dict(self) -> Json:
        return asdict(self)


def problem_reviews(
    snapshot: Snapshot, problem_id: str, solver: str | None, judge: str | None, rubric: str | None
) -> ProblemReviews:
    known, retired = state.names(snapshot), state.retired(snapshot)
    for kind, name in (("problem", problem_id), ("solver", solver), ("judge", judge)):
        if name is not None and name not in known[kind]:
            raise unknown_name(kind, name, known[kind])
        if name is not None and name in retired[kind]:
            raise retired_name(kind, name)
    [problem] = rows_about(snapshot, "problems", {"problem_id": problem_id})
    wanted = {"problem_id": problem_id, "solver": solver}
    submissions = rows_about(snapshot, "submissions", wanted)
    if not submissions:
        raise InputError(f'There is no submission to "{problem_id}"' + (f' by "{solver}".' if solver else "."))
    votes = rows_about(snapshot, "votes", wanted | {"rubric": rubric})
    reviews = reviews_with_transcripts(snapshot, wanted | {"rubric": rubric, "judge": judge})

    def of(submission: Json, rows: list[Json]) -> list[Json]:
        return [row for row in rows if all(row[key] == submission[key] for key in ("solver", "attempt"))]

    reviewed = [
        ReviewedSubmission(
            each["solver"],
            each["attempt"],
            each["text"],
            each["files"] or [],
            each["tags"],
            of(each, votes),
            of(each, reviews),
        )
        for each in submissions
    ]
    return ProblemReviews(problem_id, problem["title"], problem["statement"], reviewed)
