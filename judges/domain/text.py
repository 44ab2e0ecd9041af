"""Small rules about text that every layer shares."""

import hashlib
import json
import re
import unicodedata
from functools import lru_cache

_SURROGATE = re.compile("[\ud800-\udfff]")


def digest(content: str | bytes) -> str:
    """A short name for exactly this content. Stored studies depend on it never changing."""
    data = content.encode() if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:24]


def digest_of(*parts: object) -> str:
    """The digest of JSON-like values, whatever the order of their keys."""
    return digest(json.dumps(parts, sort_keys=True, separators=(",", ":")))


def composed(name: str) -> str:
    """One spelling for accents. macOS writes them in file names differently from how they are typed."""
    return unicodedata.normalize("NFC", name)


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON can carry but providers and DuckDB reject."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


@lru_cache(maxsize=4096)
def label(value: str) -> str:
    """The form in which labels are compared: case, spacing and `7.0` for `7` make no difference."""
    word = re.sub(r"[\s_]+", "_", value.strip().casefold())
    return re.sub(r"^(-?\d+)\.0+$", r"\1", word)


def count(number: int, noun: str) -> str:
    """`1 review`, `1,736 reviews`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dollars(amount: float | None) -> str:
    """An amount of money for a person to read. An unknown amount is never shown as zero."""
    if amount is None:
        return "unknown"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"
