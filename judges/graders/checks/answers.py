"""The check of `final-answer`: one committed answer against the reference, compared exactly."""

import re
from collections.abc import Iterator
from typing import Any

import sympy

from judges.core.check import Verdict
from judges.core.thinking import after_thinking
from judges.graders.checks.exact import UnreadableError, value_of

_HEDGE = re.compile(
    r"\b(or|not|no|never|cannot|unless|if|but|however|wait|actually|maybe|perhaps|either|wrong|incorrect|instead)\b|n't|\\neq?\b|\?",
    re.I,
)
_DELIMITER = re.compile(r"\$|\\[()\[\]]|\*\*|\\(begin|end)\{[a-z*]+\}|\\(displaystyle|q?quad|[,;:! ])|&|(?<!~)~(?!~)")
_WORDS = re.compile(r"\\(?:text[a-z]*|mathrm|mbox)\s*\{([^{}]*)\}")
_DASHES = dict.fromkeys(map(ord, "\u2010\u2011\u2012\u2013\u2014\u2212\ufe63\uff0d"), "-")
_NUMBER_WORDS = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|[a-z]+teen|(twen|thir|for|fif|six|seven)ty"
    "|eighty|ninety|hundred|thousand|[a-z]+illion|lakh|crore|dozen|half|halves|third|quarter|(four|fif|six|ten)th"
    "|[a-z]+(enth|edth|andth)|eighth|ninth|twice|double|per ?cent|pi|factorial|squared|cubed|root|times|plus|minus|over"
    "|divided|power"
)
#: How an answer is introduced. After anything else, such as `3 and`, `-`, `twice` or `except`, it may be only a part.
_INTRODUCTION = re.compile(
    r"(^|[:=]|\\(therefore|Rightarrow|implies)|\b(thus|so|hence|therefore|is|are|be|was|were|equals|equal to|to|gets?"
    r"|got|obtain|find|gives|yields|have|has|had|needs?|takes?|costs?|of|exactly),?) *$",
    re.I,
)
_PART_OF = re.compile(
    r"\b((half|third|quarter|root|square|cube|power|multiple|divisor|factor|inverse|reciprocal|all|each|any)s? of"
    r"|(up|down|close|due|compared|added|\d) to|or equal to) *$|[<>!]= *$",
    re.I,
)
#: Words that make the sentence with the box an aside: a check, a witness, a bound, or something that is withdrawn.
_ASIDE = re.compile(
    r"\b(attained|achieved|equality|check|verif\w+|case \d|option|confidence|base \d|modulo|bound|example|wrongly"
    r"|previous|earlier|guess|(second|third) (root|solution|value))\b"
    r"|\b(is|are) -?\d[\d.]*, (which|with|at|when|for)\b",
    re.I,
)
_SAID_EARLIER = re.compile(r"\banswer(?: is|:)\s*(-?\d+(?:\.\d+)?)\b", re.I)
#: All that may follow the answer: a few plain words, such as a unit, and a closing formula.
_ENDING = re.compile(
    r"(?P<words>(\s+[^\W\d_]{2,}|(?<=[a-z])[-'][a-z]+){0,12})\s*[.。]?\s*"
    r"(I hope (it|this) (is correct|helps)[.!]|Q\.?E\.?D\.?|\\(qed|square|blacksquare)|[∎□■])?\s*",
    re.I,
)
_BUILDS_ON = re.compile(rf"\b({_NUMBER_WORDS}|and|more|less|fewer|before|after|without|except|so|then)s?\b", re.I)
#: Signs of several answers in the sentence that leads to the box.
_SEVERAL = re.compile(
    r"\b(solutions|roots|values|answers|zeros|cases)\b[^.]*\b(are|include)\b"
    r"|\b(also|another|other|one of)\b[^,]{0,30}$"
    r"|(?<![\w\\^_])(?P<name>[A-Za-z])(_\{?\w\}?)? *=[^=]*(?<![\w\\^_])(?P=name)(_\{?\w\}?)? *= *$",
    re.I | re.S,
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
#: Units are often left unwritten: minutes, per cent, thousands, millions and degrees.
_UNIT_FACTORS = (*map(sympy.Integer, (60, 100, 1000, 10**6, 10**9)), 180 / sympy.pi)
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
    """The answer that a text ends on. None if anything else in it could be the answer, or a part of it."""
    text = after_thinking(text).strip().translate(_DASHES)
    boxes = list(_boxes(text))
    if boxes:
        if len({_tidy(content) for content, _, _ in boxes}) > 1:
            return None
        answer, start, end = boxes[-1]
    elif stated := _STATED.search(text):
        answer, start, end = stated[1].rstrip("."), stated.start(1), len(text)
    else:
        return text.rstrip(".") if 0 < len(text) <= 80 and "\n" not in text else None
    before, after = (_plain(part) for part in (text[max(0, start - 200) : start], text[end:]))
    lead_in = re.split(r"[.!]\s", before.rstrip())[-1]
    last_words = re.split(r":\s|\n\n", before[-60:])[-1] if lead_in.rstrip()[-1:] not in ".!" else ""
    ending = _ENDING.fullmatch(after)
    if ending is None or _BUILDS_ON.search(ending["words"]) or before.count("{") > before.count("}"):
        return None
    if _SEVERAL.search(lead_in + " ") or _ASIDE.search(lead_in) or set(_SAID_EARLIER.findall(before)) - {_tidy(answer)}:
        return None
    last_words = re.split(r"[.!]\s", last_words)[-1].replace("\n", " ")
    is_whole = _INTRODUCTION.search(last_words.strip()) and not _PART_OF.search(last_words)
    return answer if is_whole and not _HEDGE.search(f"{last_words} {after}") else None


def _plain(latex: str) -> str:
    """Without the marks that open and close formulas, and with the words of `\\text` set free."""
    return _DELIMITER.sub("", _WORDS.sub(r" \1 ", latex))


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
    if wanted != 0 and any(given / wanted in (factor, 1 / factor) for factor in _UNIT_FACTORS):
        return None
    return False
