"""OpenAI's Codex, through `codex exec`."""

import json
import os
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

from judges.core.exchange import Usage
from judges.core.record import Json
from judges.providers.agents.preset import AgentReport, Assignment, Invocation, Preset

_KEY = "CODEX_API_KEY"
_RETRY = re.compile(r'{"type":"error","message":"Reconnecting')
#: Features that reach outside its folder, keep something from one review to the next, or never give up.
_TURNED_OFF = """
    apps browser_use computer_use goals hooks image_generation memories multi_agent plugins shell_snapshot
    unbounded_connection_retries
""".split()


def _invocation(run: Assignment) -> Invocation:
    settings = {
        **_where_it_signs_in(),
        "approval_policy": '"never"',
        "web_search": '"disabled"',
        "project_doc_max_bytes": "0",  # It reads no AGENTS.md in or above its folder.
        "allow_login_shell": "false",  # A profile could export keys.
        "shell_environment_policy.ignore_default_excludes": "false",  # Its programs do not get its own key.
        **{f"features.{name}": "false" for name in _TURNED_OFF},
        **({} if run.has_shell else {"features.shell_tool": "false"}),
        **({"model_reasoning_effort": _toml(run.effort)} if run.effort else {}),
        **({"sandbox_mode": '"danger-full-access"'} if run.is_unconfined else _confinement(run)),
    }
    if run.judge.api_base:
        key = f', env_key = "{_KEY}"' if run.key else ""
        server = f'{{name = "judges", base_url = {_toml(run.judge.api_base)}{key}}}'
        settings |= {"model_provider": '"judges"', "model_providers.judges": server}
    arguments = "exec --json --ephemeral --skip-git-repo-check --ignore-user-config --ignore-rules".split()
    arguments += ["--model", run.judge.model, *_as_arguments(settings)]
    return Invocation(arguments, run.prompt, {_KEY: run.key} if run.key else {})


def _confinement(run: Assignment) -> dict[str, str]:
    denied = "".join(f', {_toml(str(path))} = "none"' for path in run.hidden)
    files = f'{{":root" = "read", ":project_roots" = {{"." = "write"}}{denied}}}'
    return {"default_permissions": '"judges"', "permissions.judges.filesystem": files}


def _where_it_signs_in() -> dict[str, str]:
    """The one setting of the user's that it needs: the sign-in may be in the system's keyring."""
    path, name = (
        Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex", "config.toml"),
        "cli_auth_credentials_store",
    )
    try:
        return {name: _toml(tomllib.loads(path.read_text(encoding="utf-8"))[name])}
    except (OSError, ValueError, KeyError):
        return {}


def _sandbox_test(run: Assignment, program: str) -> list[str]:
    return [program, "sandbox", *_as_arguments(_confinement(run)), "--", sys.executable, "-S", "-c", "pass"]


def _as_arguments(settings: dict[str, str]) -> list[str]:
    return [word for name, value in settings.items() for word in ("-c", f"{name}={value}")]


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _read_events(events: Iterator[Json]) -> AgentReport:
    report = AgentReport()
    for event in events:
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": text}}:
                report.text = text
            case {"type": "item.completed", "item": {"type": "command_execution", "command": command} as item}:
                ran = item.get("exit_code") is not None
                report.add_step("shell", {"command": command}, item.get("aggregated_output", ""), ran_code=ran)
            case {"type": "item.completed", "item": {"type": "file_change" | "web_search" | "mcp_tool_call"} as item}:
                report.add_step(item["type"], item, item.get("status", ""))
            case {"type": "turn.failed", "error": {"message": message}}:
                report.error = message
            case {"type": "turn.completed", "usage": usage}:
                report.is_finished = True
                report.usage = Usage(
                    input_tokens=usage["input_tokens"],
                    output_tokens=usage["output_tokens"],
                    cached_tokens=usage.get("cached_input_tokens", 0),
                    cache_write_tokens=usage.get("cache_write_input_tokens", 0),
                )
    return report


PRESET = Preset("codex", "@openai/codex", lambda _: ("CODEX_",), _invocation, _read_events, _RETRY, _sandbox_test)
