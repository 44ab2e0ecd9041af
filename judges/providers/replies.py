"""A provider's response as a `Reply`, in the same form whichever backend it came by.

Whatever arrives here has probably been paid for, so nothing is dropped and nothing raises. A response that cannot be
read is kept as a `Failure`, and a cost that cannot be worked out is unknown.
"""

import json
import math
import re
import uuid
from typing import Any

from judges.core.exchange import Failure, Reply, Usage
from judges.core.panel import Judge
from judges.core.record import Json
from judges.core.text import encodable
from judges.providers import credentials
from judges.providers.models import ModelInfo

_MALFORMED = (ValueError, TypeError, AttributeError, LookupError, ArithmeticError, RecursionError)
_LEADING_THINKING = re.compile(r"<(think|thinking)>(.*?)</\1>(.*)", re.S)
#: What other servers call the two endings that leave a reply unfinished.
_ENDINGS = {
    **dict.fromkeys(("max_tokens", "model_length", "model_context_window_exceeded"), "length"),
    **dict.fromkeys(("refusal", "safety", "sensitive", "content_filtered"), "content_filter"),
}


class ReplyReader:
    def __init__(self, judge: Judge, info: ModelInfo) -> None:
        self._judge, self._info = judge, info
        # A shorter "key" is a placeholder, and may well be a word that a review uses.
        self._secrets = credentials.secrets(judge, shortest=16)

    def read_text(self, text: str) -> Reply | Failure:
        """From the body of a successful HTTP response."""
        try:
            body = json.loads(text, strict=False)
        except (ValueError, RecursionError):
            return self.unreadable(text, "it is not JSON")
        return self.read(body)

    def read(self, body: Any, *, listed_cost: float | None = None) -> Reply | Failure:
        """From a chat completion. `listed_cost` is what litellm's price list makes of it, with its tiers."""
        text = self._storable(json.dumps(body, ensure_ascii=False, default=str))
        try:
            return self._reply(json.loads(text, parse_constant=str), listed_cost)
        except _MALFORMED:
            return self.unreadable(text, "it is not a chat completion")

    def unreadable(self, text: str, why: str) -> Failure:
        detail = f"the response cannot be read: {why}"
        return Failure(kind="unreadable", detail=detail, cost_usd=None, response={"raw": self._storable(text)})

    def _reply(self, body: Json, listed_cost: float | None) -> Reply | Failure:
        if body.get("error") or body["choices"] == []:  # The provider failed after it had begun to answer.
            detail = f"the response holds no reply: {str(body.get('error') or 'it has no choices')[:500]}"
            return Failure(kind="unavailable", detail=detail, cost_usd=None, response=body)
        choice = body["choices"][0]
        usage = _usage(body.get("usage"))
        ending = choice.get("finish_reason") or "stop"
        return Reply(
            message=_message(choice.pop("message")),
            finish_reason=_ENDINGS.get(ending.lower(), ending),
            usage=usage,
            cost_usd=self._cost(usage, body["usage"], listed_cost) if usage else None,
            response=body,
        )

    def _cost(self, usage: Usage, reported: Json, listed_cost: float | None) -> float | None:
        """By the panel's price; else what OpenRouter billed; else by litellm's list."""
        if self._judge.price or self._judge.is_local:
            billed = listed_cost = None
        else:
            billed = reported.get("cost") if self._judge.model.startswith("openrouter/") else None
        try:
            cost = billed or (self._info.price and listed_cost) or self._info.cost(usage)
        except _MALFORMED:
            return None
        return cost if isinstance(cost, int | float) and 0 <= cost < math.inf else None

    def _storable(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        return encodable(text)


def _message(given: Json) -> Json:
    """The assistant's message without empty fields. Unknown fields stay, since a provider may need them back."""
    message: Json = {"role": "assistant"} | {name: value for name, value in given.items() if value is not None}
    if extras := message.pop("provider_specific_fields", None):  # Where litellm puts what it has no field for.
        extras = {name: value for name, value in extras.items() if value is not None}
        message |= {"provider_specific_fields": extras} if extras else {}
    if isinstance(message.get("reasoning"), str):
        message.setdefault("reasoning_content", message.pop("reasoning"))
    if isinstance(parts := message.get("content"), list):
        message["content"] = "".join(part["text"] for part in parts if part["type"] == "text")
    if not all(isinstance(message.get(name, ""), str) for name in ("content", "reasoning_content")):
        raise TypeError("a message's content is text")
    if "reasoning_content" not in message and (split := _LEADING_THINKING.match(message.get("content", ""))):
        message |= {"reasoning_content": split[2], "content": split[3]}
    if calls := message.pop("tool_calls", None):
        message["tool_calls"] = list(map(_tool_call, calls))
    return message


def _tool_call(given: Json) -> Json:
    """Some servers leave out a call's id, or send its arguments as an object."""
    call: Json = given | {
        "id": str(given.get("id") or f"call_{uuid.uuid4().hex}"),
        "type": given.get("type") or "function",
    }
    if "function" in call:
        name, arguments = call["function"].get("name") or "", call["function"].get("arguments") or ""
        written = arguments if isinstance(arguments, str) else json.dumps(arguments)
        call["function"] = call["function"] | {"name": str(name), "arguments": written}
    return call


def _usage(reported: Any) -> Usage | None:
    """None unless the provider reported counts that make sense."""
    try:
        details = reported.get("prompt_tokens_details") or {}
        usage = Usage(
            input_tokens=reported["prompt_tokens"],
            output_tokens=reported.get("completion_tokens") or 0,
            cached_tokens=details.get("cached_tokens") or reported.get("prompt_cache_hit_tokens") or 0,
            cache_write_tokens=reported.get("cache_creation_input_tokens") or details.get("cache_write_tokens") or 0,
        )
    except _MALFORMED:
        return None
    return usage if usage.input_tokens else None
