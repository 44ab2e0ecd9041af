"""One request to a judge, and what comes back. Messages are in the OpenAI chat format."""

from typing import Literal, NamedTuple

from judges.core.record import Json, Record


class Request(Record):
    messages: list[Json]
    options: Json = {}
    """How the reply is asked for: `tools` or `response_format`."""
    shared_prefix: int = 0
    """How many characters of the first user message other submissions' requests begin with too."""


class Usage(Record):
    """Tokens as billed. Cached and cache-written tokens are part of `input_tokens`."""

    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    cache_write_tokens: int = 0


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str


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
    """The provider answered, usably or not."""

    message: Json
    finish_reason: str
    usage: Usage | None = None
    """None when the provider reported none."""
    cost_usd: float | None = None
    """None when the price or the usage is unknown."""
    response: Json = {}
    """The rest of the response: its id, the model that served it, the usage in full."""

    @property
    def text(self) -> str:
        return self.message.get("content") or ""

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [
            ToolCall(call["id"], call["function"].get("name") or "", call["function"].get("arguments") or "")
            for call in self.message.get("tool_calls") or []
            if "function" in call
        ]


FailureKind = Literal[
    "rate_limited",  # worth retrying, more slowly
    "unavailable",  # worth retrying
    "timeout",
    "denied",  # the key, the quota or the model's name: no other request will do better
    "rejected",  # this request was not accepted
    "context_overflow",  # these two are the judge's answer to this submission
    "refused",
]


class Failure(Record):
    """The provider gave no reply."""

    kind: FailureKind
    detail: str
    retry_after: float | None = None
    cost_usd: float | None = 0.0
    """None when the request was lost on the way, and so may have been billed."""
