"""The three tools that come with `judges`. Each is a model of its arguments, with a method that uses them.

The submission's files are held in memory, so no path can lead anywhere else.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import ClassVar, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from judges.core.errors import PendingError
from judges.core.exchange import Span, ToolResult
from judges.core.execution import Limits
from judges.core.protocols import Sandbox
from judges.core.study import Submission
from judges.core.wording import did_you_mean
from judges.sandbox.bubblewrap import SCRATCH
from judges.sandbox.process import SandboxError

#: Starts the path by which a model knows a file of the problem.
PROBLEM_FILE = "problem:"

_MOST_MATCHES = 40
_AROUND = 120  # characters on each side of a match
_MOST_LISTED = 200


class Workspace(NamedTuple):
    """What a tool works on."""

    submission: Submission
    problem_files: Mapping[str, str]
    """They can be read and searched. The sandbox, which runs the submission's code, never gets them."""
    sandbox: Sandbox
    limits: Limits
    page: int
    """How many characters of a file the model can take at a time."""


class ToolError(Exception):
    """A mistake in a call. The message goes back to the model, for it to correct."""


class Tool(BaseModel):
    """One call of a tool: typed arguments in, text out. `prompts/tools.yaml` describes each tool to the model."""

    model_config = ConfigDict(extra="forbid")

    takes_latex: ClassVar[bool] = False
    """Whether `\\frac` in an argument is more likely LaTeX than a JSON escape."""

    async def use(self, workspace: Workspace) -> ToolResult:
        raise NotImplementedError


class RunPython(Tool):
    code: str

    async def use(self, workspace: Workspace) -> ToolResult:
        try:
            ran = await workspace.sandbox.run_python(self.code, workspace.submission.contents, workspace.limits)
        except SandboxError as error:
            raise PendingError(f"the sandbox failed: {error}") from None
        streams = {"stdout": ran.stdout, "stderr": ran.stderr}
        printed = [f"{name}:\n{text.rstrip()}" for name, text in streams.items() if text.strip()]
        return ToolResult(output="\n".join([f"[{ran.ending}]", *(printed or ["It printed nothing."])]), ran_code=True)


class ReadFile(Tool):
    path: str
    offset: NonNegativeInt | None = 0

    async def use(self, workspace: Workspace) -> ToolResult:
        path, offset = posixpath.normpath(self.path).removeprefix(f"{SCRATCH}/"), self.offset or 0
        sizes = workspace.submission.sizes | {name: len(text) for name, text in workspace.problem_files.items()}
        path = PROBLEM_FILE + path if path not in sizes and PROBLEM_FILE + path in sizes else path
        if inside := {name: size for name, size in sizes.items() if path == "." or name.startswith(f"{path}/")}:
            return ToolResult(output=listing(inside))
        if path not in sizes:
            hint = did_you_mean(path, sizes)
            raise ToolError(f'the submission has no file "{self.path}".{hint} "." lists its files.')
        included = {file.path: file.text for file in workspace.submission.attachments if file.is_included}
        text = {**included, **workspace.submission.texts, **workspace.problem_files}.get(path)
        if text is None:
            raise ToolError(f"{path} is binary, and can only be read by a program.")
        if offset and offset >= len(text):
            raise ToolError(f"{path} has only {len(text)} characters.")
        end = min(len(text), offset + workspace.page)
        heading = f"[{path}: characters {offset} to {end} of {len(text)}]"
        rest = f"\n[The file goes on: read_file with offset {end}.]" if end < len(text) else ""
        return ToolResult(output=f"{heading}\n{text[offset:end]}{rest}", span=Span(path, offset, end))


class SearchFiles(Tool):
    takes_latex: ClassVar[bool] = True

    query: str = Field(min_length=1)

    async def use(self, workspace: Workspace) -> ToolResult:
        matches = self._matches({**workspace.submission.texts, **workspace.problem_files})
        shown = list(islice(matches, _MOST_MATCHES))
        if next(matches, None):
            shown.append(f"[Only the first {_MOST_MATCHES} matches are shown.]")
        return ToolResult(output="\n".join(shown) or "No match. The query is plain text, not a pattern.")

    def _matches(self, texts: Mapping[str, str]) -> Iterator[str]:
        pattern = re.compile(r"\s+".join(map(re.escape, self.query.split())) or " ", re.I)
        for path, text in texts.items():
            for match in pattern.finditer(text):
                around = " ".join(text[max(0, match.start() - _AROUND) : match.end() + _AROUND].split())
                yield f"{path}, offset {match.start()}: {around}"


TOOLS: dict[str, type[Tool]] = {"run_python": RunPython, "read_file": ReadFile, "search_files": SearchFiles}


def listing(sizes: Mapping[str, int]) -> str:
    """Files with their sizes, shallow ones first."""
    names = sorted(sizes, key=lambda name: (name.count("/"), name))
    lines = [f"{name} ({sizes[name]:,} bytes)" for name in names[:_MOST_LISTED]]
    if len(names) > _MOST_LISTED:
        lines.append(f"[and {len(names) - _MOST_LISTED:,} more; read_file on a folder lists that folder]")
    return "\n".join(lines)
