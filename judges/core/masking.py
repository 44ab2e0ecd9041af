"""Hiding who wrote a submission, without touching its mathematics.

A name such as `gpt-5.2` can mean nothing else, and is masked everywhere. One such as `A`, `alpha` or `Gauss` can, and
is masked only where it plainly stands for the author. What is left is listed.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from judges.core.families import FAMILIES

MASK = "anonymous"

_TOKEN = re.compile(r"[^\W\d_]+|\d+")
_BETWEEN = r"(?:\\[_, ]|[-_.:/~ \u2010-\u2014]){0,3}"
_BEFORE, _AFTER = r"(?<![^\W_])(?<!\\)", r"(?![^\W_])"
_FAMILY = re.compile("|".join(FAMILIES.values()), re.I)
#: Family names that a paper may use for something else, as it may cite Claude Berge.
_ALSO_A_WORD = re.compile("claude|opus|sonnet|haiku|fable|gemini|gemma|llama|mistral|glm", re.I)
_AUTHOR = "(?:Agent|Model|System|Team)"
_AUTHORSHIP = re.compile(
    r"\\(?:author|affiliation|affil|address|email|institute|shortauthors)\*?\s*(\[[^\]]{0,300}\])?\s*\{|pdfauthor\s*=\s*\{"
)
_BRACE = re.compile(r"\\.|%[^\n]*|[{}]", re.S)
_LONGEST_AUTHORSHIP = 3000  # characters
_PAPER_SUFFIXES = (".tex", ".md", ".pdf")


class Edit(NamedTuple):
    """The characters from `start` to `stop` are replaced by `text`."""

    start: int
    stop: int
    text: str = MASK


def edited(text: str, edits: list[Edit]) -> str:
    """The text with these edits made. They must be in order, and must not overlap."""
    starts = [0, *(edit.stop for edit in edits)]
    kept = (text[start : edit.start] + edit.text for start, edit in zip(starts, edits, strict=False))
    return "".join(kept) + text[starts[-1] :] if edits else text


def unedited(offset: int, edits: list[Edit], *, is_end: bool = False) -> int:
    """The place in the original text of one in the edited text."""
    shift = 0
    for edit in edits:
        if offset < edit.start + shift + is_end:
            break
        if offset < edit.start + shift + len(edit.text):
            return edit.stop if is_end else edit.start
        shift += len(edit.text) - (edit.stop - edit.start)
    return offset - shift


class Mask:
    """Finds one solver's name in texts and in the names of files."""

    def __init__(self, solver: str) -> None:
        name = re.sub(r" \(\d+\)$", "", solver).rpartition("/")[2] or solver
        tokens = _TOKEN.findall(name)
        self._name = name
        self._hint = max(tokens, key=len, default=name).lower()
        self._family = next((token.lower() for token in tokens if _FAMILY.fullmatch(token)), None)
        self._anywhere = _distinctive(name, tokens)
        self._as_author = _as_author(name)
        self._as_word = re.compile(_BEFORE + re.escape(name) + _AFTER, re.I if len(name) > 2 else 0)
        # A short name is everywhere in mathematics, so it is worth a warning only after a word such as `Agent`.
        self._as_hint = self._as_word if len(name) > 3 else re.compile(rf"\b{_AUTHOR}[ ~]+{re.escape(name)}{_AFTER}")

    def edits(self, text: str) -> list[Edit]:
        """What to replace, in order."""
        found = list(_authorship(text)) if "\\" in text else []
        lowered = text.lower()
        if self._anywhere and (self._family or self._hint) in lowered:
            found += (Edit(*match.span()) for match in self._anywhere.finditer(text))
        if self._spells_the_name(text, lowered):
            found += (Edit(*match.span("name")) for match in self._as_author.finditer(text))
        apart: list[Edit] = []
        for edit in sorted(found, key=lambda edit: (edit.start, -edit.stop)):
            if not apart or edit.start >= apart[-1].stop:
                apart.append(edit)
        return apart

    def paths(self, texts: Mapping[str, str | None]) -> dict[str, str]:
        """The name to show for each file. A file is renamed only if whatever refers to it still does."""
        shown: dict[str, str] = {}
        for path in texts:
            name = self._anywhere.sub(MASK, path) if self._anywhere else path
            if name.lower().endswith(_PAPER_SUFFIXES) and self._as_word.search(base := PurePosixPath(name).name):
                is_referred_to = any(
                    re.search(rf"[{{/\"'(]{re.escape(base.rpartition('.')[0])}\.|{re.escape(base)}", text or "")
                    for text in texts.values()
                )
                name = name if is_referred_to else name.removesuffix(base) + self._as_word.sub(MASK, base)
            shown[path] = path if name != path and (name in texts or name in shown.values()) else name
        return shown

    def shows_in(self, text: str) -> str | None:
        """The first word of a masked text that may still tell who wrote it."""
        lowered = text.lower()
        has_family = self._family and self._family in lowered
        found = re.search(rf"{_BEFORE}{self._family}(?![^\W\d_])", text, re.I) if has_family else None
        found = found or (self._as_hint.search(text) if self._spells_the_name(text, lowered) else None)
        return found[0] if found else None

    def shows_in_path(self, path: str) -> bool:
        return bool(self._as_word.search(path) or self.shows_in(path))

    def _spells_the_name(self, text: str, lowered: str) -> bool:
        """Spares most texts the patterns, which can take more CPU than all the rest of a review."""
        return self._name.lower() in lowered if len(self._name) > 2 else self._name in text


@lru_cache(maxsize=256)
def mask_for(solver: str) -> Mask:
    return Mask(solver)


def _as_author(name: str) -> re.Pattern[str]:
    """A pattern for the name after a word such as `Submission`, or alone on a line such as `Author:`."""
    # A short name must match in case, or "for a submission a reader needs" would lose its article.
    word = f"(?i:{re.escape(name)})" if len(name) > 2 else re.escape(name)
    verbs = r"|(?:(?:written|prepared|submitted|authored|produced|created) by|I am|I'm)\s+" if len(name) > 3 else ""
    work = rf"(?:response|solution|answer|proof)\s*(?:\(|by |from )\s*{_AUTHOR}[ ~]+"
    label = rf"\b(?i:(?:submission|solver)[ ~:#]+|{work}{verbs})"
    line = r"^[ \t*#%_>-]*(?i:authors?|solver|model|by)[*_ ]*:[*_ ]*"
    return re.compile(
        rf"(?:{label}|(?P<line>{line}))(?:\\\w+\{{|[*_]{{1,2}})?(?P<name>{word})"
        r"(?(line)(?=[*_}. \\]*$)|(?![^\W_]|[_^'(]))",
        re.M,
    )


def _distinctive(name: str, tokens: list[str]) -> re.Pattern[str] | None:
    """A pattern for the name as people write it, if it can mean nothing else."""
    at = next((at for at, token in enumerate(tokens) if _FAMILY.fullmatch(token)), None)
    if at is not None:
        # The family's word with a version, or with any further parts of the name in any order: `Claude Opus 4.5`.
        parts = "|".join(map(re.escape, sorted({token for token in tokens if token.isalpha()}, key=len, reverse=True)))
        further = rf"{_BETWEEN}(?:{parts})|(?:\\_|[-_~ \u2010-\u2014]){{0,2}}\d+(?:[.-]\d+)*"
        words = "|".join(token for token in tokens if _FAMILY.fullmatch(token))
        repeat = "+" if _ALSO_A_WORD.fullmatch(tokens[at]) else "*"
        whole = f"{_spelt(tokens)}|" if tokens[1:] else ""
        return re.compile(rf"{_BEFORE}(?:{whole}(?:chat)?(?:{words})(?:{further}){repeat}){_AFTER}", re.I)
    if re.match(r"o[134](?![^\W_])", name):  # In lower case only, unlike the point O1.
        return re.compile(rf"{_BEFORE}(?<!\$){name[:2]}(?:[- ](?:mini|pro|preview|high)|-[\d-]{{4,}})*{_AFTER}")
    if re.fullmatch(r"([A-Z][a-z]{2,}){2,}", name):  # AlphaProof
        return re.compile(_BEFORE + name + _AFTER)
    has_word = any(len(token) >= 3 and token.isalpha() for token in tokens)
    if has_word and len(tokens) > 1 and any(map(str.isdigit, tokens)) and len(name) >= 6:
        # Only as it is spelt: `prover-2` is a name, and `alpha_2` and `alpha - 2` may not be.
        return (
            None if _is_formula(tokens) else re.compile(_BEFORE + re.escape(name).replace("_", r"\\?_") + _AFTER, re.I)
        )
    return None


def _spelt(tokens: list[str]) -> str:
    return _BETWEEN.join(map(re.escape, tokens))


def _is_formula(tokens: list[str]) -> bool:
    """One word and one number, as in `alpha_1`, `case-2` or `lemma3`, could be part of the argument."""
    return len(tokens) == 2 and tokens[0].isalpha()


def _authorship(text: str) -> Iterator[Edit]:
    """The contents of LaTeX's commands for authors, whoever they name."""
    for command in _AUTHORSHIP.finditer(text):
        if command[1]:
            yield Edit(command.start(1), command.end(1), "")
        depth = 1
        for token in _BRACE.finditer(text, command.end(), command.end() + _LONGEST_AUTHORSHIP):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if not depth:
                if text[command.end() : token.start()].strip():
                    yield Edit(command.end(), token.start())
                break
