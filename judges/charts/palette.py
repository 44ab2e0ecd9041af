"""Colours that stay apart under colour blindness and in greyscale. A grade has the same one everywhere."""

from collections.abc import Sequence

import numpy as np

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
