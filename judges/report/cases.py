"""The submissions of a report, each with its reviews."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from judges.analysis.scope import Scope
from judges.domain.check import CHECK
from judges.domain.digests import digest_of
from judges.domain.record import Json
from judges.domain.study import identity_of
from judges.report.markup import Highlight
from judges.store.reviews import reviews_with_transcripts
from judges.store.snapshot import Snapshot
from judges.store.submissions import StoredSubmission, stored_submissions


@dataclass(frozen=True)
class Case:
    stored: StoredSubmission
    reviews: list[Json]
    """Rows of the view `reviews`, the panel's first, each with its `transcript`."""
    passing: tuple[str, ...]

    @cached_property
    def anchor(self) -> str:
        """The same in every report of the study, so that links keep working."""
        return "s-" + digest_of(*self.stored.identity)[:10]

    @cached_property
    def votes(self) -> list[Json]:
        return [review for review in self.reviews if review["repeat"] == 1 and review["kind"] != "expert"]

    @cached_property
    def passes(self) -> int:
        return sum(vote["grade"] in self.passing for vote in self.votes)

    @property
    def dispute(self) -> str:
        """`pass` if the judges differ on passing it, `grade` if only on its grade, else empty."""
        grades = [vote["grade"] for vote in self.votes if vote["grade"]]
        return "pass" if 0 < self.passes < len(grades) else "grade" if len(set(grades)) > 1 else ""

    def highlights(self, path: str) -> list[Highlight]:
        """The located quotes in one file, named as the template names them."""
        return [
            (place["start"], place["stop"], f"{section[0]}{number}n{position}")
            for number, review in enumerate(self.reviews)
            for section in ("remaining_gaps", "overclaims")
            for position, place in enumerate((review["evidence"] or {}).get(section, ()))
            if place["quote_found"] and (place["file"] if place["file"] in self.stored.files else "") == path
        ]


def cases_of(snapshot: Snapshot, scope: Scope) -> list[Case]:
    rubric, judges = scope.grades.rubric, {*scope.panel.values(), *scope.grades.experts, CHECK}
    reviews = defaultdict(list)
    for row in reviews_with_transcripts(snapshot, {"rubric": rubric.name}, only_with_tools=True):
        if row["judge"] in judges:
            reviews[identity_of(row)].append(row)
    stored = stored_submissions(snapshot)
    identities = map(scope.grades.identity, np.unique(scope.reviews.submission).tolist())
    return [
        Case(
            stored[identity],
            sorted(reviews[identity], key=lambda row: row["kind"] == "expert"),
            rubric.passing(scope.passes_at),
        )
        for identity in identities
        if identity in stored
    ]
