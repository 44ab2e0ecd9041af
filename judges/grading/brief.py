"""How one judge is asked under one rubric, and how its answer is read."""

import json

from judges.domain.exchange import Reply, Request
from judges.domain.panel import Judge
from judges.domain.record import Json
from judges.domain.rubric import Rubric
from judges.domain.study import Problem, Submission
from judges.grading.grammar import bounded_and_consistent
from judges.grading.parsing import arguments_of, own_review
from judges.grading.prompts import Prompts
from judges.grading.schema import ReviewSchema

SUBMIT = "submit_review"


class Brief:
    def __init__(self, rubric: Rubric, judge: Judge) -> None:
        self.rubric, self.judge = rubric, judge
        self._schema = ReviewSchema(rubric)
        self._prompts = Prompts(rubric, judge.output, self._schema.json_schema)
        self._options = self._answer_format()

    def opening(self, problem: Problem, submission: Submission) -> Request:
        return self._prompts.opening(problem, _whole_text(submission), self._options)

    def read(self, reply: Reply, submission: Submission) -> Json:
        """The review in a reply. Raises `UnusableReplyError` with what to correct."""
        return self._schema.validate(own_review(said(reply), _whole_text(submission)))

    def reask(self, request: Request, reply: Reply, error: str) -> Request:
        """The conversation, continued by the reply and by what was wrong with it."""
        correction = self._prompts.reask(error)
        answers = [{"role": "tool", "tool_call_id": call.id, "content": correction} for call in reply.tool_calls]
        messages = [
            *request.messages,
            _replayable(reply),
            *(answers or [{"role": "user", "content": correction}]),
        ]
        return request.model_copy(update={"messages": messages})

    def _answer_format(self) -> Json:
        schema = self._schema.json_schema
        if self.judge.output == "tools":
            tool = {"name": SUBMIT, "description": "Hand in your finished review.", "parameters": schema}
            # Never forced: models that think before they answer reject a forced tool.
            return {"tools": [{"type": "function", "function": tool}], "tool_choice": "auto"}
        if self.judge.output == "json_schema":
            if self.judge.is_local:
                schema = bounded_and_consistent(schema, self.rubric, self.judge.max_tokens)
            named = {"name": "review", "strict": True, "schema": schema}
            return {"response_format": {"type": "json_schema", "json_schema": named}}
        return {}


def said(reply: Reply) -> str:
    """Where the review should be: in the calls of `submit_review`, or else in the text."""
    return "\n".join(call.arguments for call in reply.tool_calls if call.name == SUBMIT) or reply.text


def _whole_text(submission: Submission) -> str:
    if not submission.attachments:
        return submission.text
    parts = [submission.text]
    for file in submission.attachments:
        content = f"[{len(file.content):,} bytes of binary data]" if file.text is None else file.text
        parts.append(f"--- file: {file.path} ---\n{content}")
    return "\n\n".join(parts)


def _replayable(reply: Reply) -> Json:
    """The judge's message, thinking blocks included, in a form that providers accept back."""
    message = dict(reply.message)
    if reply.tool_calls:
        message["tool_calls"] = [_with_valid_arguments(call) for call in message["tool_calls"]]
    elif not reply.text.strip():
        message["content"] = "(no reply)"
    return message


def _with_valid_arguments(call: Json) -> Json:
    written = call.get("function", {}).get("arguments") or ""
    if "function" not in call or (written and arguments_of(written, strict=True) is not None):
        return call
    return call | {"function": call["function"] | {"arguments": json.dumps({"invalid_json": written})}}
