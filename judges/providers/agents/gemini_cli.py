"""Google's Gemini CLI. Its own sandbox lets programs reach the network, so it has a shell only with `shell: true`."""

import json
import re
from collections.abc import Iterator

from judges.core.exchange import Usage
from judges.core.record import Json
from judges.providers.agents.preset import AgentReport, Assignment, Invocation, Preset

_KEY = "GEMINI_API_KEY"
_SHELL = "run_shell_command"
_RETRY = re.compile(r"Attempt \d+ failed")
#: It would put the file that this names into the prompt, and has no setting against that.
_MENTION = re.compile(r"(?<!\\)@(?=\S)")


def _invocation(run: Assignment) -> Invocation:
    tools = ["read_file", "list_directory", "glob", "grep_search"]
    tools += ["write_file", "replace"] * run.may_write + [_SHELL] * run.has_shell
    settings: Json = {
        "tools": {"core": tools},
        "context": {"fileName": "none", "includeDirectoryTree": False},
        "model": {"disableLoopDetection": True},  # It takes a matrix of zeros for a loop, and cuts the answer there.
        "skills": {"enabled": False},
        "hooksConfig": {"enabled": False},
        "experimental": {"enableAgents": False},
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
        "advanced": {"ignoreLocalEnv": True},
    }
    variables = {"GEMINI_CLI_TRUST_WORKSPACE": "true"}  # Or it passes over these settings.
    if run.judge.api_base:
        variables |= {"GOOGLE_GEMINI_BASE_URL": run.judge.api_base, _KEY: "no-key"}
    if run.key or run.judge.api_base:
        settings["security"] = {"auth": {"selectedType": "gemini-api-key"}}
        variables |= {_KEY: run.key} if run.key else {}
    arguments = "--output-format stream-json --approval-mode yolo --extensions none --allowed-mcp-server-names none"
    return Invocation(
        [*arguments.split(), "--model", run.judge.model],
        _MENTION.sub(r"\\@", run.prompt),
        variables,
        {".gemini/settings.json": json.dumps(settings)},
    )


def _read_events(events: Iterator[Json]) -> AgentReport:
    report, calls = AgentReport(), dict[str, Json]()
    for event in events:
        match event:
            case {"type": "message", "role": "assistant", "content": piece}:
                report.text += piece
            case {"type": "tool_use", "tool_id": name}:
                report.text, calls[name] = "", event
            case {"type": "tool_result", "tool_id": name}:
                tool, ran = calls[name]["tool_name"], event.get("status") == "success"
                output = event.get("output") or event.get("error") or ""
                report.add_step(tool, calls[name].get("parameters"), output, ran_code=ran and tool == _SHELL)
            case {"type": "error", "severity": "error", "message": message}:
                report.error = message
            case {"type": "result", "status": status}:
                report.is_finished = status == "success"
                report.error = None if report.is_finished else event.get("error", {}).get("message", report.error)
                if stats := event.get("stats"):
                    report.models = list(stats.get("models", ()))
                    read = stats["input_tokens"]
                    written = max(stats["total_tokens"] - read, stats["output_tokens"])  # The total has its thinking.
                    report.usage = Usage(input_tokens=read, output_tokens=written, cached_tokens=stats["cached"])
    return report


PRESET = Preset("gemini", "@google/gemini-cli", lambda _: ("GEMINI_", "GOOGLE_"), _invocation, _read_events, _RETRY)
