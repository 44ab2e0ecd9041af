"""What `show` returns."""

from dataclasses import asdict, dataclass

from judges.domain.record import Json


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
class Dossier:
    problem_id: str
    title: str | None
    statement: str | None
    submissions: list[ReviewedSubmission]

    def to_dict(self) -> Json:
        return asdict(self)
