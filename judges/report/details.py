"""The texts and reviews that open from the cells of the grid."""

import json
import re
from itertools import zip_longest

from markupsafe import Markup

from judges.domain.record import Json
from judges.report import markup
from judges.report.cases import Case
from judges.report.page import JINJA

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
