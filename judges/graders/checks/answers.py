"""The check of `final-answer`: one committed answer against the reference, compared exactly."""

import re
from collections.abc import Iterator
from typing import Any

import sympy

from judges.core.check import Verdict
from judges.graders.checks.exact import UnreadableError, value_of

_HEDGE = re.compile(
    r"\b(or|not|no|never|cannot|unless|if|but|however|wait|actually|maybe|perhaps|either|wrong|incorrect|instead)\b|n't|\\neq?\b|\?",
    re.I,
)
_DELIMITER = re.compile(r"\$|\\[()\[\]]|\*\*")
# What makes a box only a part of the answer, as in `3 and [5]`, `-[5]`, `[2]\pi` or `[3] million`.
_JOINED_BEFORE = re.compile(r"([-+/^\d<>(]|\d *(,|and)|\\(times|cdot|pm|leq?|geq?|sqrt|log|ln|sin|cos|tan)) *$")
_JOINED_AFTER = re.compile(
    r" *([-+*/^\d!%})]|\\(?!text|quad|end)[A-Za-z%]|(,|and) *-?\d|(hundred|thousand|dozen|[mb]illion))"
)
_STATED = re.compile(r"(?:final answer|the answer)(?: is)?:?\s+(.{1,80}?)\s*\Z", re.I)
_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\d)(\{,\}|,\\!\s*|\\,)(?=\d{3}(?!\d))", ""),
        (r"\\(left|right|displaystyle)(?![a-z])|(?<!\\)\\[!,;: ]", " "),
        (r"\\[dt]frac", r"\\frac"),
        (r"\^\{\\circ\}|°", r"^\\circ"),
        ("−", "-"),
        (r"\s+", " "),
        (r"(?<![\w.]) | (?![\w.])", ""),
    )
]
_WRAPPED = re.compile(
    r"\$+([^$]*)\$+|\\\((.*)\\\)|\\\[(.*)\\\]|\\(?:text|textbf|mathrm|mathbf|boxed)\{([^{}]*)\}|\*\*(.*)\*\*"
)
_CLOSE = sympy.Rational(1, 20)


def check_answer(submitted: str, reference: str) -> Verdict:
    answer = committed_answer(submitted)
    if answer is None:
        return Verdict(result="undecided", reason="no single final answer stands out")
    same = _same(
        _tidy(answer), _tidy(committed_answer(reference) or reference if r"\boxed" in reference else reference)
    )
    if same is None:
        return Verdict(result="undecided", reason="exact comparison does not settle it", details={"answer": answer})
    reason = f"the answer {answer[:80]} {'equals' if same else 'is not'} the reference"
    return Verdict(result="accepted" if same else "rejected", reason=reason, details={"answer": answer})


def committed_answer(text: str) -> str | None:
    """The answer that a text ends on; None if it gives several, or hedges."""
    text = text.strip()
    boxes = list(_boxes(text))
    if boxes:
        if len({_tidy(content) for content, _, _ in boxes}) > 1:
            return None
        answer, start, end = boxes[-1]
    elif stated := _STATED.search(text):
        answer, start, end = stated[1].rstrip("."), stated.start(1), len(text)
    else:
        return text.rstrip(".") if len(text) <= 80 and "\n" not in text else None
    before, after = (_DELIMITER.sub("", part) for part in (text[max(0, start - 200) : start], text[end:]))
    lead_in = re.split(r"[.!:]\s|\n\n", before[-60:])[-1]
    is_part = before.count("{") > before.count("}") or _JOINED_BEFORE.search(lead_in) or _JOINED_AFTER.match(after)
    goes_on = len(after) > 200 or re.search(r"\banswer\b.*\d", after, re.I | re.S)
    return None if is_part or goes_on or _HEDGE.search(f"{lead_in} {after}") else answer


def _boxes(text: str) -> Iterator[tuple[str, int, int]]:
    """The content, start and end of each box. A box that never closes has empty content."""
    for opening in re.finditer(r"\\(?:boxed|fbox)\s*\{", text):
        depth = 1
        for brace in re.compile(r"\\.|[{}]").finditer(text, opening.end()):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if depth == 0:
                yield text[opening.end() : brace.start()], opening.start(), brace.end()
                break
        else:
            yield "", opening.start(), len(text)


def _tidy(answer: str) -> str:
    answer = answer.strip()
    while wrapped := _WRAPPED.fullmatch(answer):
        answer = (wrapped[wrapped.lastindex or 0]).strip()
    for pattern, replacement in _SPELLINGS:
        answer = pattern.sub(replacement, answer)
    return answer.strip()


def _same(answer: str, reference: str) -> bool | None:
    """Whether the two are equal; None unless that is certain."""
    if not answer:
        return None
    if answer == reference:
        return True
    if answer[0] + answer[-1] == reference[:1] + reference[-1:] in ("()", "[]", "[)", "(]") and "," in reference:
        parts = answer[1:-1].split(","), reference[1:-1].split(",")
        return True if len(parts[0]) == len(parts[1]) and all(map(_same, *parts)) else None
    for unit in (r"^\circ", r"\%"):
        if answer.endswith(unit) and reference.endswith(unit):
            return _same(answer.removesuffix(unit), reference.removesuffix(unit))
    try:
        given, wanted = value_of(answer), value_of(reference)
    except (UnreadableError, RecursionError, ValueError):
        return None
    if sympy.expand(given - wanted) == 0:
        return True
    return (
        _same_number(given, wanted, is_rounded="." in answer + reference)
        if given.is_number and wanted.is_number
        else None
    )


def _same_number(given: Any, wanted: Any, *, is_rounded: bool) -> bool | None:
    if not (given.is_real and wanted.is_real):
        return None
    if sympy.expand(sympy.radsimp(given) - sympy.radsimp(wanted)) == 0:
        return True
    scale = max(abs(given), abs(wanted))
    if not (given - wanted).is_Rational and abs((given - wanted) / scale).evalf(60) < 1e-40:
        return None
    if is_rounded and abs(given - wanted) <= _CLOSE * scale:  # The problem may allow an approximation.
        return None
    if wanted != 0 and any(given / wanted in (factor, 1 / factor) for factor in (sympy.Integer(100), 180 / sympy.pi)):
        return None  # Per cent and degrees are often left unwritten.
    return False
