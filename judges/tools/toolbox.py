"""Describing tools to a model, and carrying out its calls."""

from collections.abc import Mapping
from functools import lru_cache, partial

import yaml
from pydantic import ValidationError

from judges.core.exchange import ToolCall, ToolResult
from judges.core.model_json import arguments_of, describe, escape_latex
from judges.core.protocols import Sandbox
from judges.core.record import Json
from judges.core.review import Task
from judges.core.rubric import Rubric
from judges.core.study import Submission
from judges.core.text import encodable
from judges.tools.builtin import TOOLS, Tool, ToolError, Workspace

#: The tool with which a judge hands in its review. The judge's loop handles it.
SUBMIT = "submit_review"
_MISTAKE = "Error: "


def tool_definition(name: str, rubric: Rubric, review_schema: Json) -> Json:
    """A tool as providers are told of it."""
    written = _parsed(rubric.reply_format.tools)[name]
    function = {
        "name": name,
        "description": written["description"].format(limits=rubric.sandbox),
        "parameters": written.get("parameters", review_schema),
    }
    return {"type": "function", "function": function}


def is_mistake(result: ToolResult) -> bool:
    """Whether the call was wrong, and so did nothing."""
    return not result.ran_code and result.output.startswith(_MISTAKE)


class Toolbox:
    """The tools that a judge is offered for one review."""

    def __init__(self, task: Task, shown: Submission, problem_files: Mapping[str, str], sandbox: Sandbox) -> None:
        """`shown` is the task's submission as the judge gets it."""
        self._task = task
        self._workspace = partial(Workspace, shown, problem_files, sandbox, task.rubric.sandbox)

    async def use(self, call: ToolCall, page: int) -> ToolResult:
        """A mistake in the call comes back as the result, for the judge to correct. `page` is in characters."""
        try:
            return await self._read(call).use(self._workspace(page))
        except ToolError as error:
            return ToolResult(output=encodable(f"{_MISTAKE}{error}"))

    def _read(self, call: ToolCall) -> Tool:
        if call.name not in self._task.tools:
            raise ToolError(f'there is no tool "{call.name}". You have: {", ".join((*self._task.tools, SUBMIT))}.')
        tool, as_latex = TOOLS[call.name], escape_latex(call.arguments)
        given = arguments_of(as_latex if tool.takes_latex else call.arguments) or arguments_of(as_latex)
        if given is None:
            raise ToolError("the arguments are not a JSON object.")
        try:
            return tool.model_validate(given)
        except ValidationError as error:
            raise ToolError(f"{describe(error)}.") from None


@lru_cache(maxsize=8)
def _parsed(descriptions: str) -> Json:
    tools: Json = yaml.safe_load(descriptions)
    return tools
