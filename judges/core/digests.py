"""Short names for content, of which content keys are made. Stored studies depend on them never changing."""

import hashlib
import json


def digest(content: str | bytes) -> str:
    data = content.encode() if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:24]


def digest_of(*parts: object) -> str:
    """The digest of JSON-like values, whatever the order of their keys."""
    return digest(json.dumps(parts, sort_keys=True, separators=(",", ":")))
