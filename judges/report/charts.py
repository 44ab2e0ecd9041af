"""The Altair charts that notebooks and the report share. Each can be saved: `chart.save("figure.svg")`."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import altair as alt
import numpy as np

from judges.stats.estimate import Estimate

#: Paul Tol's blue and red, for marks that are not grades.
BLUE, RED = "#4477aa", "#cc6677"

_NO_GRADE = {"incomplete": "#ee99aa", "missing": "#dddddd", "pending": "#ffffff"}
_RAMP = np.array([(255, 247, 188), (173, 221, 190), (78, 179, 196), (34, 110, 174), (12, 36, 98)])  # Light to dark.


def grade_colours(grades: Sequence[str]) -> dict[str, str]:
    """For a scale, worst first, and for the states that are no grade."""
    places = np.linspace(0, 1, len(grades))
    channels = np.rint([np.interp(places, np.linspace(0, 1, len(_RAMP)), channel) for channel in _RAMP.T]).astype(int)
    return {
        grade: "#{:02x}{:02x}{:02x}".format(*rgb) for grade, rgb in zip(grades, channels.T, strict=True)
    } | _NO_GRADE


def ink_on(colour: str) -> str:
    """Black or white, whichever can be read on this colour."""
    red, green, blue = (int(colour[at : at + 2], 16) for at in (1, 3, 5))
    return "#000000" if 0.299 * red + 0.587 * green + 0.114 * blue > 128 else "#ffffff"


Chart: TypeAlias = alt.Chart | alt.LayerChart | alt.FacetChart | alt.VConcatChart

_WIDTH = 420
_NAMES = alt.Axis(title=None, labelLimit=260, labelFontSize=12, ticks=False, domain=False, labelPadding=6)


def intervals(
    series: Mapping[str, Mapping[str, Estimate]], title: str, *, as_percent: bool = True, zero_line: bool = False
) -> Chart:
    """A point with its interval for each name, in up to two series."""
    rows = [
        {"series": kind, "name": name, "value": each.value, "low": each.low, "high": each.high}
        for kind, estimates in series.items()
        for name, each in estimates.items()
        if each.value is not None
    ]
    legend = alt.Legend(title=None, orient="bottom") if len(series) > 1 else None
    axis = alt.Axis(
        format=".0%" if as_percent else ".2f", title="with 95% interval", tickCount=6, titleFontWeight="normal"
    )
    base = _chart(rows).encode(
        y=alt.Y("name:N", sort=None, axis=_NAMES),
        yOffset=alt.YOffset("series:N", sort=None),
        color=alt.Color("series:N", scale=alt.Scale(domain=list(series), range=[BLUE, RED]), legend=legend),
    )
    layers = [
        base.mark_rule(strokeWidth=2).encode(x=alt.X("low:Q", axis=axis), x2="high:Q"),
        base.mark_point(filled=True, size=70, opacity=1).encode(x="value:Q"),
    ]
    if zero_line:
        layers.insert(0, _chart([{"zero": 0}]).mark_rule(color="#888888").encode(x="zero:Q"))
    return _titled(alt.layer(*layers), title, height=alt.Step(26 if len(series) == 1 else 15))


def shares(by_name: Mapping[str, Mapping[str, float | None]], grades: Sequence[str], title: str) -> Chart:
    """A stacked bar for each name, best grade first."""
    colours = grade_colours(grades)
    used = [state for state in colours if state not in grades and any(each.get(state) for each in by_name.values())]
    order = [*reversed(grades), *used]
    rows = [
        {"name": name, "grade": grade, "share": each.get(grade), "place": place}
        for name, each in by_name.items()
        for place, grade in enumerate(order)
    ]
    scale = alt.Scale(domain=order, range=[colours[grade] for grade in order])
    bars = (
        _chart(rows)
        .mark_bar(stroke="#666666", strokeWidth=0.4)
        .encode(
            y=alt.Y("name:N", sort=None, axis=_NAMES),
            x=alt.X("share:Q", axis=alt.Axis(format=".0%", title=None, tickCount=5), scale=alt.Scale(domain=[0, 1])),
            color=alt.Color("grade:N", scale=scale, legend=alt.Legend(title=None, orient="bottom", columns=5)),
            order="place:Q",
        )
    )
    return _titled(bars, title, height=alt.Step(26))


def heat_map(
    cells: Sequence[Sequence[float | None]], rows: Sequence[str], columns: Sequence[str], title: str, *, digits: int = 2
) -> Chart:
    """Every cell carries its number, so the colour is only a guide."""
    records = [
        {"row": row, "column": column, "value": value}
        for row, line in zip(rows, cells, strict=True)
        for column, value in zip(columns, line, strict=True)
        if value is not None
    ]
    top = max([1, *(value for line in cells for value in line if value is not None)])
    base = _chart(records).encode(
        y=alt.Y("row:N", scale=alt.Scale(domain=list(rows)), axis=_NAMES),
        x=alt.X(
            "column:N",
            scale=alt.Scale(domain=list(columns)),
            axis=alt.Axis(title=None, labelAngle=-30, labelFontSize=12),
        ),
    )
    colour = alt.Color("value:Q", scale=alt.Scale(scheme="blues", domain=[0, top], clamp=True), legend=None)
    ink = alt.when(alt.datum.value > 0.6 * top).then(alt.value("white")).otherwise(alt.value("black"))
    numbers = base.mark_text().encode(text=alt.Text("value:Q", format=f",.{digits}f"), color=ink)
    tiles = base.mark_rect(stroke="white").encode(color=colour)
    return _titled(alt.layer(tiles, numbers), title, height=alt.Step(34), width=alt.Step(56))


def _chart(rows: Sequence[Mapping[str, object]]) -> Any:
    return alt.Chart({"values": rows})


def _titled(chart: Any, title: str, *, height: alt.Step, width: int | alt.Step = _WIDTH) -> Chart:
    titled: Chart = chart.properties(title=alt.Title(title, anchor="start", fontSize=13), width=width, height=height)
    return titled
