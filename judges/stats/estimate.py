"""Figures with their intervals."""

import math
from dataclasses import dataclass
from typing import Self

Z_95 = 1.96


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. Whatever is undefined is None."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, value: float, low: float, high: float) -> Self:
        """From floats in which NaN means undefined."""
        return cls(*map(defined, (value, low, high))) if math.isfinite(value) else cls()


def defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


@dataclass(frozen=True)
class Share:
    """So many of so many, with an interval that respects their problems."""

    count: int
    of: int
    share: Estimate
