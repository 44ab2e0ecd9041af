"""What a judge can do besides hand in its review: read and search the submission's files, and run code.

The files are held in memory, so no path can lead anywhere else.
"""

import posixpath
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from functools import cache

import yaml
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from judges.core import bundled
from judges.core.exchange import Span, ToolCall, ToolResult
from judges.core.execution import Execution, Limits
from judges.core.latex_json import escape_latex
from judges.core.record import Json
from judges.core.study import Submission
from judges.core.text import encodable
from judges.core.wording import did_you_mean
from judges.graders.llm.parsing import arguments_of
from judges.graders.llm.schema import describe
from judges.sandbox.bubblewrap import SCRATCH

SUBMIT = "submit_review"

RunPython = Callable[[str, Mapping[str, bytes], Limits], Awaitable[Execution]]

_MOST_MATCHES = 40
_AROUND = 120  # characters on each side of a match
_MOST_LISTED = 200


class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _RunPython(_Arguments):
    code: str


class _ReadFile(_Arguments):
    path: str
    offset: NonNegativeInt | None = 0


class _SearchFiles(_Arguments):
    query: str = Field(min_length=1)


_ARGUMENTS: dict[str, type[_Arguments]] = {
    "run_python": _RunPython,
    "read_file": _ReadFile,
    "search_files": _SearchFiles,
}


def definition(name: str, limits: Limits, review_schema: Json) -> Json:
    """A tool as providers are told of it."""
    written = _written()[name]
    function = {
        "name": name,
        "description": written["description"].format(limits=limits),
        "parameters": written.get("parameters", review_schema),
    }
    return {"type": "function", "function": function}


@cache
def _written() -> Json:
    tools: Json = yaml.safe_load((bundled.ROOT / "prompts" / "tools.yaml").read_text(encoding="utf-8"))
    return tools


class Toolbox:
    def __init__(self, offered: tuple[str, ...], submission: Submission, limits: Limits, run: RunPython) -> None:
        self._offered, self._submission, self._limits, self._run = offered, submission, limits, run

    async def use(self, call: ToolCall, page: int) -> ToolResult:
        """A mistake in the call comes back as the result, for the judge to correct. `page` is in characters."""
        if call.name not in self._offered:
            return _error(f'there is no tool "{call.name}". You have: {", ".join((*self._offered, SUBMIT))}.')
        as_latex = escape_latex(call.arguments)
        given = arguments_of(as_latex if call.name == "search_files" else call.arguments) or arguments_of(as_latex)
        if given is None:
            return _error("the arguments are not a JSON object.")
        try:
            arguments = _ARGUMENTS[call.name].model_validate(given)
        except ValidationError as error:
            return _error(f"{describe(error)}.")
        if isinstance(arguments, _RunPython):
            execution = await self._run(arguments.code, self._submission.contents, self._limits)
            return ToolResult(output=_report(execution), ran_code=True)
        if isinstance(arguments, _ReadFile):
            return self._read(arguments.path, arguments.offset or 0, page)
        assert isinstance(arguments, _SearchFiles)
        return self._search(arguments.query)

    def _read(self, given: str, offset: int, page: int) -> ToolResult:
        path = posixpath.normpath(given).removeprefix(f"{SCRATCH}/")
        sizes = self._submission.sizes
        if inside := {name: size for name, size in sizes.items() if path == "." or name.startswith(f"{path}/")}:
            return ToolResult(output=listing(inside))
        if path not in sizes:
            return _error(f'the submission has no file "{given}".{did_you_mean(path, sizes)} "." lists its files.')
        text = self._submission.texts.get(path)
        if text is None:
            return _error(f"{path} is binary, and can only be read by a program.")
        if offset and offset >= len(text):
            return _error(f"{path} has only {len(text)} characters.")
        end = min(len(text), offset + page)
        heading = f"[{path}: characters {offset} to {end} of {len(text)}]"
        rest = f"\n[The file goes on: read_file with offset {end}.]" if end < len(text) else ""
        return ToolResult(output=f"{heading}\n{text[offset:end]}{rest}", span=Span(path, offset, end))

    def _search(self, query: str) -> ToolResult:
        pattern = re.compile(r"\s+".join(map(re.escape, query.split())) or " ", re.I)
        matches = self._matches(pattern)
        shown = [line for _, line in zip(range(_MOST_MATCHES), matches, strict=False)]
        if next(matches, None):
            shown.append(f"[Only the first {_MOST_MATCHES} matches are shown.]")
        return ToolResult(output="\n".join(shown) or "No match. The query is plain text, not a pattern.")

    def _matches(self, pattern: re.Pattern[str]) -> Iterator[str]:
        for path, text in self._submission.texts.items():
            for match in pattern.finditer(text):
                around = " ".join(text[max(0, match.start() - _AROUND) : match.end() + _AROUND].split())
                yield f"{path}, offset {match.start()}: {around}"


def listing(sizes: Mapping[str, int]) -> str:
    """Files with their sizes, shallow ones first."""
    names = sorted(sizes, key=lambda name: (name.count("/"), name))
    lines = [f"{name} ({sizes[name]:,} bytes)" for name in names[:_MOST_LISTED]]
    if len(names) > _MOST_LISTED:
        lines.append(f"[and {len(names) - _MOST_LISTED:,} more; read_file on a folder lists that folder]")
    return "\n".join(lines)


def _report(execution: Execution) -> str:
    streams = {"stdout": execution.stdout, "stderr": execution.stderr}
    printed = [f"{name}:\n{text.rstrip()}" for name, text in streams.items() if text.strip()]
    return "\n".join([f"[{execution.ending}]", *(printed or ["It printed nothing."])])


def _error(message: str) -> ToolResult:
    return ToolResult(output=encodable(f"Error: {message}"))
