"""API keys: read from the environment when a request goes out, and kept out of everything else."""

import os
import re
from collections.abc import Iterable

from judges.core.errors import InputError
from judges.core.panel import Judge
from judges.providers.routing import KEY_VARIABLES, is_direct
from judges.providers.sdk import litellm

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.I)
_IN_ADDRESS = re.compile(r"(?<=://)[^/\s@]+(?=@)|(?<=key=)[^&\s'\"]+", re.I)
_USUAL_VARIABLES = {
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY",),
    "gemini": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
}
_MASK = "[key]"
_NO_KEY = "no-key"  # Clients insist on a key even for servers that have none.


def api_key(judge: Judge) -> str | None:
    """The key to send. None lets litellm read the provider's usual variable. Raises `InputError` if one is missing."""
    if judge.is_local:
        return _NO_KEY
    if judge.api_key_env:
        key = os.environ.get(judge.api_key_env, "").strip()
        if not key:
            raise InputError(f"{judge.label} needs a key: set {judge.api_key_env}.")
        return key
    if is_direct(judge):
        return os.environ.get(KEY_VARIABLES[judge.model.partition("/")[0]], "").strip() or _NO_KEY
    missing = _missing_variables(judge.model)
    if missing and not judge.api_base:
        raise InputError(f"{judge.label} needs a key: set {' or '.join(missing)}.")
    return _NO_KEY if missing else None


def batch_key(judge: Judge, provider: str) -> str:
    """The key itself, for calls that litellm does not make."""
    usual = (os.environ.get(name, "").strip() for name in _USUAL_VARIABLES[provider])
    return api_key(judge) or next(filter(None, usual), _NO_KEY)


def secrets(judge: Judge, shortest: int) -> list[str]:
    """Every value that might be one of the user's keys, longest first."""
    values = [
        value.strip() for name, value in os.environ.items() if name == judge.api_key_env or _SECRET_NAME.search(name)
    ]
    values += [str(value).removeprefix("Bearer ") for value in judge.headers.values()]
    return sorted({value for value in values if len(value) >= shortest}, key=len, reverse=True)


def redact(message: str, judge: Judge) -> str:
    """An error message without the keys that providers and HTTP clients echo."""
    return _IN_ADDRESS.sub(_MASK, masked(message, secrets(judge, shortest=6)))


def masked(text: str, keys: Iterable[str]) -> str:
    """The text with a placeholder for each of `keys`, which come from `secrets`."""
    for key in keys:
        text = text.replace(key, _MASK)
    return text


def _missing_variables(model: str) -> list[str]:
    """Only plain keys count: cloud providers have other ways to sign in, which litellm does not see."""
    found = litellm().validate_environment(model)
    missing: list[str] = [] if found["keys_in_environment"] else found["missing_keys"]
    return missing if all(name.endswith("_API_KEY") for name in missing) else []
