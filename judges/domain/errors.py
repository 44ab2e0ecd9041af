"""The two errors that users meet. Each message says what, where, and what to do."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file, argument or setting is wrong. Nothing has been spent or changed."""


class StorageError(OSError):
    """The study cannot be read or written right now. What it already holds is safe."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known word, with a leading space; empty if none is close."""
    spelled = {name.casefold(): name for name in known}
    close = get_close_matches(word.casefold(), spelled, n=1)
    return f' Did you mean "{spelled[close[0]]}"?' if close else ""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a problem, solver, judge, rubric or tag that the study does not hold."""
    names = sorted(known)
    hint = did_you_mean(name, names) or (f" It has: {listed(names)}." if names else "")
    return InputError(f'The study has no {kind} "{name}".{hint}')


def listed(names: Iterable[str], most: int = 8) -> str:
    """Names for a message, with a count in place of those that do not fit."""
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
