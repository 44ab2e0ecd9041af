"""One request to a judge, and what comes back. Messages are in the OpenAI chat format."""

import json
import re
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from judges.core.record import Json, Record
from judges.core.thinking import after_thinking

_Count = Annotated[int, Field(ge=0, lt=10**12)]


class Request(Record):
    """What is sent for one turn of a conversation."""

    messages: list[Json]
    options: Json = {}
    """How the reply is asked for: `tools` or `response_format`."""
    options_json: str = ""
    """`options` as JSON, where that is at hand. They are long, and the same for every review."""
    shared_prefix: int = 0
    """How many characters of the first user message other submissions' requests begin with too."""

    @property
    def characters(self) -> int:
        """Its size, for estimates."""
        return len(json.dumps([self.messages, self.options]))

    def messages_as_json(self) -> list[str]:
        """A request is written out to be stored and to be sent, and its opening is the same for every judge."""
        return [
            _text_message(each["role"], each["content"]) if each.keys() == {"role", "content"} else compact_json(each)
            for each in self.messages
        ]

    def options_as_json(self) -> str:
        return self.options_json or compact_json(self.options)


def compact_json(value: Json) -> str:
    return json.dumps(value, separators=(",", ":"))


@lru_cache(maxsize=32)
def _text_message(role: str, content: str) -> str:
    return compact_json({"role": role, "content": content})


class Usage(Record):
    """Tokens as billed. Cached and cache-written tokens are part of `input_tokens`."""

    input_tokens: _Count
    output_tokens: _Count
    cached_tokens: _Count = 0
    cache_write_tokens: _Count = 0


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str


def tool_name(written: str) -> str:
    """The name that a model meant by `functions.read_file:0` or `read_file<|channel|>commentary`."""
    return re.sub(r"^(functions?|tools?|default_api)[.:]|(<\||:\d+$).*", "", written.strip(), flags=re.S).strip()


class Span(NamedTuple):
    """A stretch of a submission's file, in characters."""

    path: str
    start: int
    end: int


class ToolResult(Record):
    output: str
    ran_code: bool = False
    span: Span | None = None
    """What the output shows of a file."""


class Reply(Record):
    """The provider answered, usably or not. Read it through its properties, which are the same for every provider."""

    message: Json
    """As the provider gave it, and needs it back."""
    finish_reason: str
    usage: Usage | None = None
    """None when the provider reported none."""
    cost_usd: float | None = None
    """None when the price or the usage is unknown."""
    response: Json = {}
    """The rest of the response: its id, the model that served it, the usage in full."""

    @property
    def content(self) -> str:
        """All that the model wrote as text, with any thinking that the server left in it."""
        return self.message.get("content") or ""

    @property
    def text(self) -> str:
        """What the model said once it had finished thinking."""
        return after_thinking(self.content)

    @property
    def thinking(self) -> str:
        """It is never read as a verdict."""
        separate = self.message.get("reasoning_content") or self.message.get("reasoning") or ""
        return (separate if isinstance(separate, str) else "") + self.content.removesuffix(self.text)

    @property
    def tool_calls(self) -> list[ToolCall]:
        functions = [
            (call["id"], call["function"]) for call in self.message.get("tool_calls") or [] if "function" in call
        ]
        return [
            ToolCall(id_, tool_name(each.get("name") or ""), each.get("arguments") or "") for id_, each in functions
        ]


FailureKind = Literal[
    "rate_limited",  # retried, more slowly
    "unavailable",  # retried
    "timeout",  # retried once
    "unreadable",  # something came back that is no reply; it was probably billed, so it is kept and not retried
    "prompt_cut",  # the server did not show the model the whole request, so the reply cannot count
    "denied",  # a bad key, no credit or an unknown model, so that every request would fail
    "rejected",  # the provider did not accept this request
    "context_overflow",  # the submission is too long for this judge
    "refused",  # the provider's content policy
]


class Failure(Record):
    """The provider gave no reply."""

    kind: FailureKind
    detail: str
    retry_after: float | None = None
    is_general: bool = False
    """Whether it is about the provider as a whole, as 503 is, and so cannot be this request's fault."""
    usage: Usage | None = None
    cost_usd: float | None = 0.0
    """None when the request may have been billed, and nothing says how much."""
    response: Json | None = None
    """What came back, if it may have been paid for."""


class Sending(NamedTuple):
    """A request is about to leave. If the process dies before its `Attempt`, it may still have been billed."""


class Attempt(NamedTuple):
    """How one sending of a request ended."""

    outcome: Reply | Failure
    seconds: float

    @property
    def is_answer(self) -> bool:
        """Whether the outcome is about this submission, and so ends the turn. Other failures are the provider's."""
        return isinstance(self.outcome, Reply) or self.outcome.kind in ("context_overflow", "refused")
