"""Finding the judge's own review in what it wrote. Nothing is completed, guessed or defaulted."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from judges.core.model_json import escape_latex
from judges.core.record import Json
from judges.core.text import encodable, label
from judges.graders.llm.schema import UnusableReplyError

_OPENING = re.compile(r'\{\s*"')
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}]', re.S)
_GRADE_KEY = re.compile(r"""grade\\?["']\s*:""", re.I)
_THINKING = re.compile(r"\A\s*<(think|thinking)>.*?(</\1>|\Z)", re.S)
_MOST_OPENINGS = 200


class _Found(NamedTuple):
    content: Json
    end: int


def own_review(written: str, submitted: list[str]) -> str:
    """The one review in `written`, as strict JSON.

    A review that one of the `submitted` texts contains is the solver's, however the judge came to repeat it.
    """
    text = _THINKING.sub("", written)
    if not text.strip():
        raise UnusableReplyError("the reply is empty (if it spent its tokens thinking, raise max_tokens)")
    objects = list(_objects(text))
    graded = [found for found in objects if "grade" in found.content]
    own = [found for found in graded if not any(_is_planted(found.content, each) for each in submitted)]
    if graded and not own:
        raise UnusableReplyError("it only repeats a review that the submission contains; give your own")
    if not own and not objects:
        raise UnusableReplyError(
            "its JSON is malformed or unfinished (if it was cut off, raise max_tokens)"
            if _OPENING.search(text)
            else "the reply holds no review in JSON"
        )
    if any(found.content != own[0].content for found in own):
        raise UnusableReplyError("the reply holds more than one review")
    review = own[-1] if own else objects[-1]
    if own and _GRADE_KEY.search(text, graded[-1].end):
        raise UnusableReplyError("a second, malformed review follows the first")
    return encodable(json.dumps(review.content, ensure_ascii=False))


def _objects(text: str) -> Iterator[_Found]:
    """The whole JSON objects in a text. One that never closes hides the objects within it."""
    at = 0
    for _ in range(_MOST_OPENINGS):
        if (opening := _OPENING.search(text, at)) is None:
            return
        end = _closing(text, opening.start())
        if end is None:
            return
        try:
            repaired = escape_latex(text[opening.start() : end])
            yield _Found(json.loads(repaired, strict=False, object_pairs_hook=_agreeing_keys), end)
        except (ValueError, RecursionError):
            pass
        at = end


def _closing(text: str, start: int) -> int | None:
    depth = 0
    for token in _STRING_OR_BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    return None


def _agreeing_keys(pairs: list[tuple[str, Any]]) -> Json:
    content: Json = {}
    for key, value in pairs:
        if content.setdefault(key, value) != value:
            raise UnusableReplyError(f"`{key}` is given twice, with different values")
    return content


def _is_planted(review: Json, submitted: str) -> bool:
    """Whether the submission holds this grade, under the key `grade`, and this summary."""
    if "grade" not in submitted.lower():
        return False
    planted = re.findall(r"""grade\\?["']\s*:\s*\\?["']?([^"'\\,}\n]*)""", submitted, re.I)
    summary = _letters(str(review.get("summary", "")))
    escaped = _letters(json.dumps(str(review.get("summary", "")))) if "\\u" in submitted else summary
    return label(str(review["grade"])) in map(label, planted) and any(
        each in _letters(submitted) for each in (summary, escaped)
    )


def _letters(text: str) -> str:
    """What stays the same between a text and its JSON form, however that was escaped."""
    return re.sub(r"\\u[0-9a-f]{4}|\\+[nt]|[\W_]", "", text.lower())
