"""Runs in the sandbox: calls `proposed_solution` with each list of arguments, and prints the results as JSON."""

import json
import numbers
import os
import runpy
import sys
from pathlib import Path
from typing import Any

DIGITS = 110


def plain(value: Any) -> Any:
    """The value as JSON data. A number that JSON cannot hold exactly becomes a string."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset | range):
        return list(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Number) or hasattr(value, "evalf"):
        return str(value)
    raise TypeError(f"the result holds a {type(value).__name__}, which is not plain data")


def digits(value: Any, mp: Any) -> list[str]:
    if hasattr(value, "evalf"):
        value = value.evalf(DIGITS)
    number = mp.mpc(mp.mpmathify(repr(float(value)) if isinstance(value, float) else value))
    return [mp.nstr(number.real, DIGITS), mp.nstr(number.imag, DIGITS)]


def main() -> None:
    from mpmath import mp

    results = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    sys.set_int_max_str_digits(0)
    request = json.loads(Path("_request.json").read_text(encoding="utf-8"))
    mp.dps = DIGITS
    solution = runpy.run_path("_solution.py", run_name="submission")["proposed_solution"]
    values = [
        solution(*(mp.mpf(each) if isinstance(each, str) else each for each in call)) for call in request["calls"]
    ]
    mp.dps = DIGITS
    with results:
        json.dump([digits(value, mp) for value in values] if request["numeric"] else values, results, default=plain)


if __name__ == "__main__":
    main()
