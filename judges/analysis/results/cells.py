"""Figures as the text of a table's cells. An undefined one says so."""

from judges.stats.estimate import Estimate

UNDEFINED = "n/a"


def percent(fraction: float | None) -> str:
    return UNDEFINED if fraction is None else f"{fraction:.1%}"


def decimal(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:.2f}"


def interval(estimate: Estimate, *, as_percent: bool = True) -> str:
    show = percent if as_percent else decimal
    return UNDEFINED if estimate.low is None else f"{show(estimate.low)} to {show(estimate.high)}"


def with_interval(estimate: Estimate | None, *, as_percent: bool = True) -> str:
    if estimate is None or estimate.value is None:
        return UNDEFINED
    return f"{(percent if as_percent else decimal)(estimate.value)} ({interval(estimate, as_percent=as_percent)})"


def p_value(p: float | None) -> str:
    return UNDEFINED if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
