"""Names that are probably one name spelt twice. They are never merged: `2401.1` and `2401.10` can be two papers."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping

from judges.core.text import fuzzy_key
from judges.core.wording import listed

log = logging.getLogger(__name__)


def warn_of_lookalikes(given: Mapping[str, Iterable[str]], known: Mapping[str, set[str]]) -> None:
    """Both arguments hold names by kind; `known` are the study's. A pair is reported only if one name is new."""
    for kind, names in given.items():
        if groups := _alike(names, known[kind]):
            spelt = listed(" and ".join(f'"{name}"' for name in group) for group in groups)
            log.warning(f"These count as different {kind}s, though they look alike: {spelt}.")


def _alike(given: Iterable[str], known: set[str]) -> list[list[str]]:
    alike: dict[str, set[str]] = defaultdict(set)
    for name in {*given, *known}:
        alike[fuzzy_key(name)].add(name)
    return sorted(sorted(group) for group in alike.values() if len(group) > 1 and group - known)
