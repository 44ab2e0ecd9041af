"""The report as one page."""

import re
from collections import defaultdict
from importlib.metadata import version

import vl_convert
from markupsafe import Markup

from judges.core.rubric import Rubric
from judges.report.charts import Chart, grade_colours, ink_on
from judges.report.html import findings
from judges.report.html.cases import Case, case_details
from judges.report.html.findings import Findings, gaps_table, overclaims_table
from judges.report.html.page import page

_MOST_CELLS = 12_000  # To keep a large report quick to open. The page says what was left out.
_MOST_TAG_VALUES = 30


def document(found: Findings) -> str:
    colours = grade_colours(found.rubric.grades)
    solvers = [row.solver for row in found.board.solvers]
    # What a reader most wants to check comes first, in case not everything fits.
    ranked = sorted(found.cases, key=lambda case: (case.dispute != "pass", not case.passes, not case.dispute))
    problems = list(dict.fromkeys(case.stored.problem_id for case in ranked))
    grid: dict[str, dict[str, list[Case]]] = {
        name: defaultdict(list) for name in sorted(problems[: max(1, _MOST_CELLS // len(solvers))], key=_naturally)
    }
    shown = [case for case in ranked if case.stored.problem_id in grid]
    for case in sorted(shown, key=lambda case: case.stored.attempt):
        grid[case.stored.problem_id][case.stored.solver].append(case)
    chips = {
        name: {"style": f"g{number}", "colour": colour, "ink": ink_on(colour), "mark": _mark(name, found.rubric)}
        for number, (name, colour) in enumerate(colours.items())
    }
    details, untypeset = case_details(shown, chips)
    return page(
        "report",
        found=found,
        finding=list(findings.finding(found)),
        caveats=list(findings.caveats(found)),
        solvers=solvers,
        grid=grid,
        chips=chips,
        tags=_tags(shown),
        overclaim_kinds=overclaims_table(found.cases, solvers),
        gaps=gaps_table(found.cases, solvers),
        details=details,
        left_out={
            "problems": len(problems) - len(grid),
            "details": len(shown) - len(details["cases"]),
            "untypeset": untypeset,
        },
        svg=_svg,
        version=version("panel-judges"),
    )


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
        for name, value in case.stored.tags.items():
            values[name].add(value)
    usable = {
        name: each for name, each in values.items() if len(each) <= _MOST_TAG_VALUES and max(map(len, each)) <= 80
    }
    return [f"{name}={value}" for name in sorted(usable) for value in sorted(usable[name])]


def _svg(chart: Chart) -> Markup:
    return Markup(vl_convert.vegalite_to_svg(chart.to_dict(validate=False), allowed_base_urls=[]))


def _naturally(name: str) -> list[object]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]{1,18})", name))]
