"""How one judge is asked under one rubric. It is the same for every submission."""

from judges.core.panel import Judge
from judges.core.record import Json
from judges.core.rubric import Rubric
from judges.graders.llm.grammar import bounded_and_consistent
from judges.graders.llm.prompts import Prompts
from judges.graders.llm.schema import ReviewSchema
from judges.tools import toolbox as tools

_CHARACTERS_PER_TOKEN = 2.5  # Mathematics is dense; prose has about 4.
_ROOM_FOR_REPLY = 8000  # tokens, where max_tokens is not set


def tools_offered(rubric: Rubric, judge: Judge, *, has_sandbox: bool) -> tuple[str, ...]:
    return tuple(name for name in rubric.tools if judge.output == "tools" and (has_sandbox or name != "run_python"))


class RequestTemplate:
    def __init__(self, rubric: Rubric, judge: Judge, *, has_sandbox: bool = False, context: int | None = None) -> None:
        """`context` is the model's context window in tokens, where it is known."""
        self.rubric, self.judge = rubric, judge
        self.tools = tools_offered(rubric, judge, has_sandbox=has_sandbox)
        self.lacks_sandbox = self.tools != tools_offered(rubric, judge, has_sandbox=True)
        self.schema = ReviewSchema(rubric)
        self.prompts = Prompts(rubric, judge.output, self.schema.json_schema, self.tools)
        self.options, self.last_options = self._options(self.tools), self._options(())
        self.capacity: int | None = None
        """About how many characters a request can hold."""
        if context := judge.context or context:
            reply = min(judge.max_tokens or _ROOM_FOR_REPLY, context // 2)
            self.capacity = int((context - reply) * _CHARACTERS_PER_TOKEN)

    def _options(self, offered: tuple[str, ...]) -> Json:
        schema = self.schema.json_schema
        if self.judge.output == "tools":
            described = [tools.definition(name, self.rubric.sandbox, schema) for name in (*offered, tools.SUBMIT)]
            return {"tools": described}  # With no `tool_choice`: models that think first reject a forced tool.
        if self.judge.output == "json_schema":
            if self.judge.is_local:
                schema = bounded_and_consistent(schema, self.rubric, self.judge.max_tokens)
            named = {"name": "review", "strict": True, "schema": schema}
            return {"response_format": {"type": "json_schema", "json_schema": named}}
        return {}
