"""The report as one page."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from importlib.metadata import version
from itertools import zip_longest

import vl_convert
from markupsafe import Markup

from judges.analysis.ab import RubricTest
from judges.analysis.agreement import Agreement
from judges.analysis.calibration import Calibration
from judges.analysis.compare import AllComparisons
from judges.analysis.leaderboard import Leaderboard
from judges.analysis.probes import ProbeResults
from judges.analysis.status import Status
from judges.analysis.table import Table
from judges.charts.palette import grade_colours, ink_on
from judges.charts.plots import Chart
from judges.domain.record import Json
from judges.domain.rubric import Rubric
from judges.report import markup, prose
from judges.report.cases import Case
from judges.report.page import JINJA, page

# Limits that keep a large study's report quick to build and to open. The page says what they left out.
_TYPESET_CHARACTERS = 6_000_000
_DETAIL_CHARACTERS = 60_000_000
_LONGEST_FILE = 200_000
_MOST_CELLS = 12_000
_MOST_TAG_VALUES = 30


@dataclass(frozen=True)
class Findings:
    rubric: Rubric
    board: Leaderboard
    agreement: Agreement | None
    comparisons: AllComparisons | None
    rubric_tests: list[RubricTest]
    calibration: Calibration | None
    probes: ProbeResults | None
    status: Status
    judges: list[Json]
    cases: list[Case]


def document(found: Findings) -> str:
    colours = grade_colours(found.rubric.grades)
    solvers = [row.solver for row in found.board.solvers]
    # What a reader most wants to check comes first, in case not everything fits.
    ranked = sorted(found.cases, key=lambda case: (case.dispute != "pass", not case.passes, not case.dispute))
    problems = list(dict.fromkeys(case.stored["problem_id"] for case in ranked))
    grid: dict[str, dict[str, list[Case]]] = {
        name: defaultdict(list) for name in sorted(problems[: max(1, _MOST_CELLS // len(solvers))], key=_naturally)
    }
    shown = [case for case in ranked if case.stored["problem_id"] in grid]
    for case in sorted(shown, key=lambda case: case.stored["attempt"]):
        grid[case.stored["problem_id"]][case.stored["solver"]].append(case)
    chips = {
        name: {"style": f"g{number}", "colour": colour, "ink": ink_on(colour), "mark": _mark(name, found.rubric)}
        for number, (name, colour) in enumerate(colours.items())
    }
    details, untypeset = _details(shown, chips)
    return page(
        "report",
        found=found,
        finding=list(prose.finding(found)),
        caveats=list(prose.caveats(found)),
        solvers=solvers,
        grid=grid,
        chips=chips,
        tags=_tags(shown),
        overclaim_kinds=_overclaim_kinds(found.cases, solvers),
        gaps=_gaps(found.cases, solvers),
        details=details,
        left_out={
            "problems": len(problems) - len(grid),
            "details": len(shown) - len(details["cases"]),
            "untypeset": untypeset,
        },
        svg=_svg,
        version=version("panel-judges"),
    )


def _details(cases: list[Case], chips: Json) -> tuple[Json, int]:
    """The HTML of each case and problem that fits, and how many cases show their mathematics as source."""
    template = JINJA.get_template("case.html")
    details: Json = {"cases": {}, "problems": {}}
    typeset = size = untypeset = 0
    for case in cases:
        if size > _DETAIL_CHARACTERS:
            break
        stored, is_typeset = case.stored, typeset < _TYPESET_CHARACTERS
        is_code = (stored["main_file"] or "").endswith((".py", ".lean"))
        show = markup.rendered if is_typeset and not is_code else markup.verbatim
        if stored["problem_id"] not in details["problems"]:
            details["problems"][stored["problem_id"]] = show(
                stored["statement"] or "(The study holds no statement.)", ()
            )
            typeset += len(stored["statement"] or "")
        files = {
            path: Markup(markup.verbatim(text, case.highlights(path)))
            if text is not None and len(text) <= _LONGEST_FILE
            else None
            for path, text in stored["files"].items()
        }
        text = None if stored["text"] is None else Markup(show(stored["text"], case.highlights("")))
        line = (lambda text: Markup(markup.inline(text))) if is_typeset else str
        html = re.sub(
            r">\n\s*<(?!mark|math|code)",
            "><",
            template.render(case=case, text=text, files=files, chips=chips, line=line, zip=zip_longest),
        )
        details["cases"][case.anchor] = html
        typeset += len(stored["text"] or "") + len(json.dumps([review["reply"] for review in case.reviews])) // 10
        size, untypeset = size + len(html), untypeset + (not is_typeset)
    return details, untypeset


def _mark(state: str, rubric: Rubric) -> str:
    """A character for each grade, so that colour is never the only sign."""
    if state not in rubric.grades:
        return {"incomplete": "!", "pending": "?"}.get(state, "")
    initials = [grade[0].upper() for grade in rubric.grades]
    at = rubric.grades.index(state)
    return initials[at] if len(set(initials)) == len(initials) else str(at)


def _tags(cases: list[Case]) -> list[str]:
    """The `name=value` pairs worth filtering by."""
    values = defaultdict(set)
    for case in cases:
        for name, value in case.tags.items():
            values[name].add(value)
    usable = {
        name: each for name, each in values.items() if len(each) <= _MOST_TAG_VALUES and max(map(len, each)) <= 80
    }
    return [f"{name}={value}" for name in sorted(usable) for value in sorted(usable[name])]


def _gaps(cases: list[Case], solvers: list[str]) -> Table:
    counts: Counter[tuple[str, str]] = Counter()
    for case in cases:
        for reply in (vote["reply"] for vote in case.votes if vote["evidence"] and vote["reply"]):
            if "remaining_gaps" in reply:
                severities = {gap["severity"] for gap in reply["remaining_gaps"]}
                counts[case.stored["solver"], min(severities, default="none")] += 1
    rows = [[solver, *(f"{counts[solver, worst]:,}" for worst in ("decisive", "minor", "none"))] for solver in solvers]
    return Table("Reviews by their worst gap", ["solver", "decisive", "minor", "none"], rows if counts else [])


def _overclaim_kinds(cases: list[Case], solvers: list[str]) -> Table:
    counts = Counter(
        (case.stored["solver"], kind)
        for case in cases
        for vote in case.votes
        if vote["evidence"]
        for kind in {each["kind"] for each in (vote["reply"] or {}).get("overclaims", ())}
    )
    kinds = sorted({kind for _, kind in counts})
    rows = [[kind.replace("_", " "), *(f"{counts[solver, kind]:,}" for solver in solvers)] for kind in kinds]
    return Table("Reviews that found each kind of overclaim", ["kind", *solvers], rows)


def _svg(chart: Chart) -> Markup:
    return Markup(vl_convert.vegalite_to_svg(chart.to_dict(validate=False), allowed_base_urls=[]))


def _naturally(name: str) -> list[object]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]{1,18})", name))]
