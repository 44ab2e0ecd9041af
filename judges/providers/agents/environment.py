"""The environment variables that an outside agent gets: the user's, without secrets that are not its own."""

import os
import re
from collections.abc import Sequence

from judges.core.panel import Judge

_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|(^|_)(PAT|PASS|AUTH|SESSION|COOKIE|DSN)($|_)", re.I)
_PASSWORD_IN_ADDRESS = re.compile(r"://[^/\s@]*:[^/\s@]+@")
#: They look like secrets, but are none, or an agent needs them to reach its provider or its stored sign-in.
_HARMLESS = re.compile(r"(ALL|HTTPS?)_PROXY|DBUS_SESSION_BUS_ADDRESS|.*_TOKENS|GIT_CONFIG_KEY_\d+", re.I)
#: They tell where the study is, or that we are running inside an agent ourselves.
_OURS = re.compile(r"OLDPWD|INIT_CWD|JUDGES_.*|CLAUDECODE|CODEX_(THREAD_ID|SANDBOX.*)")
#: By the start of a model's name, more starts of the variables that litellm reads for it.
_ALSO_READ = {"gemini": "GOOGLE_", "vertex_ai": "GOOGLE_", "bedrock": "AWS_"}


def environment_for(judge: Judge, own: tuple[str, ...], panel: Sequence[Judge]) -> dict[str, str]:
    """`own` begins the names of the variables by which the agent signs in.

    It does not get one that another judge uses. That also keeps a subscription from being passed over for a key.
    """
    others = [other for other in panel if other.name != judge.name]
    named = {name for other in others for name in (other.api_key_env, *(other.env or ()))}
    usual = tuple(start for other in others for start in _usual_variables(other))

    def is_given(name: str, value: str) -> bool:
        if name in (judge.env or ()):
            return True
        if name == judge.api_key_env:
            return not judge.agent  # A preset hands it over under a name that the agent keeps from its programs.
        if name in named or _OURS.fullmatch(name):
            return False
        if _HARMLESS.fullmatch(name) or not (_SECRET.search(name) or _PASSWORD_IN_ADDRESS.search(value)):
            return True
        # A key for its provider must not go to the server that `api_base` names.
        return name.startswith(own) and not (name.startswith(usual) or judge.api_base or judge.api_key_env)

    return {name: value for name, value in os.environ.items() if is_given(name, value)}


def _usual_variables(judge: Judge) -> list[str]:
    if judge.is_agent or judge.is_local or judge.api_key_env:
        return []
    provider, slash, _ = judge.model.partition("/")
    if not slash:
        provider = "anthropic" if "claude" in provider else "gemini" if "gemini" in provider else "openai"
    return [f"{provider.upper()}_", *filter(None, [_ALSO_READ.get(provider)])]
