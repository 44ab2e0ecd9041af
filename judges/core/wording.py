"""Pieces of the sentences that users read."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from judges.core.text import fuzzy_key


def count(number: int, noun: str) -> str:
    """`1 review`, `1,736 reviews`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dollars(amount: float | None) -> str:
    """An amount of money for a person to read. An unknown amount is never shown as zero."""
    if amount is None:
        return "unknown"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def did_you_mean(word: str, known: Iterable[str], *, closeness: float = 0.6) -> str:
    """A sentence that offers the closest known word, with a leading space; empty if none is close."""
    spelled = {name.casefold(): name for name in known}
    alike = [folded for folded in spelled if fuzzy_key(folded) == fuzzy_key(word)]
    close = alike or get_close_matches(word.casefold(), spelled, n=1, cutoff=closeness)
    return f' Did you mean "{spelled[close[0]]}"?' if close else ""


def listed(names: Iterable[str], most: int = 8) -> str:
    """Names for a message, with a count in place of those that do not fit."""
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def grouped(reasons: Mapping[str, str]) -> dict[str, list[str]]:
    """From each name's reason to each reason's names, so that a message gives it once."""
    names: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        names.setdefault(reason, []).append(name)
    return names
