"""The submissions of a report, each with its reviews, and the HTML that opens from a cell of the report's grid."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

import numpy as np
from markupsafe import Markup

from judges.analysis.selection import Selection
from judges.core.check import CHECK
from judges.core.keys import digest_of
from judges.core.record import Json
from judges.core.study import identity_of
from judges.report.html import markup
from judges.report.html.markup import Highlight
from judges.report.html.page import JINJA
from judges.store.reviews import reviews_with_transcripts
from judges.store.snapshot import Snapshot
from judges.store.submissions import StoredSubmission, stored_submissions


@dataclass(frozen=True)
class Case:
    stored: StoredSubmission
    reviews: list[Json]
    """Rows of the view `reviews`, the panel's first, each with its `transcript`."""
    passing: tuple[str, ...]
    is_by_experts: bool

    @cached_property
    def anchor(self) -> str:
        """The same in every report of the study, so that links keep working."""
        return "s-" + digest_of(*self.stored.identity)[:10]

    @cached_property
    def votes(self) -> list[Json]:
        return [
            each for each in self.reviews if each["repeat"] == 1 and (each["kind"] == "expert") == self.is_by_experts
        ]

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
        places = {
            f"{section[0]}{number}n{position}": place
            for number, review in enumerate(self.reviews)
            for section in ("remaining_gaps", "overclaims")
            for position, place in enumerate((review["evidence"] or {}).get(section, ()))
            if place["quote_found"] and (place["file"] if place["file"] in self.stored.files else "") == path
        }
        spans = {name: place.get("in_main_text", (place["start"], place["stop"])) for name, place in places.items()}
        return [(start, stop, name) for name, (start, stop) in spans.items() if start < stop]


def cases_of(snapshot: Snapshot, selection: Selection) -> list[Case]:
    rubric, judges = selection.grades.rubric, {*selection.panel.values(), *selection.grades.experts, CHECK}
    reviews = defaultdict(list)
    for row in reviews_with_transcripts(snapshot, {"rubric": rubric.name}, only_with_tools=True):
        if row["judge"] in judges:
            reviews[identity_of(row)].append(row)
    stored = stored_submissions(snapshot)
    identities = map(selection.grades.identity, np.unique(selection.reviews.submission).tolist())
    return [
        Case(
            stored[identity],
            sorted(reviews[identity], key=lambda row: row["kind"] == "expert"),
            rubric.passing(selection.passes_at),
            selection.grades.is_by_experts,
        )
        for identity in identities
        if identity in stored
    ]


# Limits that keep a large study's report quick to build and to open. The page says what they left out.
_TYPESET_CHARACTERS = 6_000_000
_DETAIL_CHARACTERS = 60_000_000
_LONGEST_FILE = 200_000


def case_details(cases: list[Case], chips: Json) -> tuple[Json, int]:
    """The HTML of each case and problem that fits, and how many cases show their mathematics as source."""
    template = JINJA.get_template("case.html")
    details: Json = {"cases": {}, "problems": {}}
    typeset = size = untypeset = 0
    for case in cases:
        if size > _DETAIL_CHARACTERS:
            break
        stored, is_typeset = case.stored, typeset < _TYPESET_CHARACTERS
        is_code = (stored.main_file or "").endswith((".py", ".lean"))
        show = markup.rendered if is_typeset and not is_code else markup.verbatim
        if stored.problem_id not in details["problems"]:
            details["problems"][stored.problem_id] = show(stored.statement or "(The study holds no statement.)", ())
            typeset += len(stored.statement or "")
        files = {
            path: Markup(markup.verbatim(text, case.highlights(path)))
            if text is not None and len(text) <= _LONGEST_FILE
            else None
            for path, text in stored.files.items()
        }
        text = None if stored.text is None else Markup(show(stored.text, case.highlights("")))
        line = (lambda text: Markup(markup.inline(text))) if is_typeset else str
        html = re.sub(
            r">\n\s*<(?!mark|math|code)",
            "><",
            template.render(case=case, text=text, files=files, chips=chips, line=line, zip=zip_longest),
        )
        details["cases"][case.anchor] = html
        typeset += len(stored.text or "") + len(json.dumps([review["reply"] for review in case.reviews])) // 10
        size, untypeset = size + len(html), untypeset + (not is_typeset)
    return details, untypeset
