"""The forms in which text is stored and compared."""

import re
import unicodedata
from functools import lru_cache

_SURROGATE = re.compile("[\ud800-\udfff]")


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
