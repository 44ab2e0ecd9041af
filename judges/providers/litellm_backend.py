"""One request to one judge's model, sent exactly once."""

import asyncio
import json
from functools import cached_property
from typing import Any

from judges.core.errors import InputError
from judges.core.exchange import Failure, Reply, Request, Usage
from judges.core.panel import Judge
from judges.core.record import Json
from judges.core.text import encodable
from judges.providers import credentials
from judges.providers.failures import failure_from
from judges.providers.models import tariff
from judges.providers.sdk import litellm
from judges.providers.tuning import without_extras

_CONNECT_SECONDS = 10
_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}


class Endpoint:
    """A judge as this machine reaches it, with this machine's keys."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.tariff = tariff(judge)
        # A shorter "key" is a placeholder, and may well be a word that a review uses.
        self._secrets = credentials.secrets(judge, shortest=16)

    async def send(self, request: Request) -> Reply | Failure:
        """Never raises and never retries."""
        messages = _with_cache_marks(request) if self.tariff.marks_cache else request.messages
        try:
            arguments = self._arguments | request.options | {"messages": [dict(each) for each in messages]}
        except InputError as error:
            return Failure(kind="denied", detail=str(error))
        try:
            async with asyncio.timeout(self.judge.timeout):  # litellm's own is per gap between bytes.
                with without_extras(needs_list_price=bool(self.tariff.price and not self.judge.price)):
                    response = await litellm().acompletion(**arguments)
                if self.judge.stream:
                    return await self._collect(response)
            return self._reply(response, getattr(response, "usage", None))
        except Exception as error:
            return failure_from(error, self.judge)

    @cached_property
    def _arguments(self) -> Json:
        import httpx

        judge = self.judge
        streaming = {"stream": True, "stream_options": {"include_usage": True}} if judge.stream else {}
        return {
            **judge.params,
            **streaming,
            "model": "openai/local" if judge.is_local else judge.model,
            "api_base": judge.api_base,
            "api_key": credentials.api_key(judge),
            "timeout": httpx.Timeout(judge.timeout, connect=_CONNECT_SECONDS),
            "max_retries": 0,
        }

    async def _collect(self, stream: Any) -> Reply | Failure:
        """Join a stream's chunks. litellm would supply a missing ending, and estimate missing usage."""
        chunks = [chunk async for chunk in stream]
        if stream.received_finish_reason is None and stream.intermittent_finish_reason is None:
            return Failure(kind="unavailable", detail="the stream ended before the reply did", cost_usd=None)
        response = litellm().stream_chunk_builder(chunks)
        was_reported = any(getattr(chunk, "usage", None) for chunk in stream.chunks)
        return self._reply(response, response.usage if was_reported else None)

    def _reply(self, response: Any, reported: Any) -> Reply:
        dump = json.dumps(response.model_dump(exclude_none=True, warnings=False), ensure_ascii=False, default=str)
        for secret in self._secrets:
            dump = dump.replace(secret, "[key]")
        body = json.loads(encodable(dump))
        choice = body["choices"][0] if body.get("choices") else {}
        usage = _usage(reported)
        if usage is None:
            body.pop("usage", None)
        return Reply(
            message=choice.pop("message", {"role": "assistant"}),
            finish_reason=choice.get("finish_reason", "stop"),
            usage=usage,
            cost_usd=self._cost(response, usage) if usage else None,
            response=body,
        )

    def _cost(self, response: Any, usage: Usage) -> float | None:
        """By the panel's price; else what the provider billed; else by the list, with its tiers."""
        if self.judge.price or self.judge.is_local:
            return self.tariff.cost(usage)
        billed = getattr(response.usage, "cost", None) if self.judge.model.startswith("openrouter/") else None
        by_list = response._hidden_params.get("response_cost") if self.tariff.price else None
        return billed or by_list or self.tariff.cost(usage)


async def close_connections() -> None:
    """Call before the event loop that sent the requests ends."""
    await litellm().close_litellm_async_clients()
    litellm().in_memory_llm_clients_cache.flush_cache()


def _usage(reported: Any) -> Usage | None:
    if not (reported and reported.prompt_tokens):
        return None
    details = reported.prompt_tokens_details
    written = getattr(reported, "cache_creation_input_tokens", 0) or getattr(details, "cache_write_tokens", 0)
    return Usage(
        input_tokens=reported.prompt_tokens,
        output_tokens=reported.completion_tokens or 0,
        cached_tokens=getattr(details, "cached_tokens", 0) or 0,
        cache_write_tokens=written or 0,
    )


def _with_cache_marks(request: Request) -> list[Json]:
    """Mark the ends of the system prompt, of the problem and, in a longer exchange, of the latest turn."""
    messages = list(request.messages)
    if messages[0]["role"] == "system":
        messages[0] = {**messages[0], "content": [_part(messages[0]["content"]) | _CACHE_MARK]}
    if cut := request.shared_prefix:
        text = messages[1]["content"]
        messages[1] = {**messages[1], "content": [_part(text[:cut]) | _CACHE_MARK, _part(text[cut:])]}
    if len(messages) > 2:
        messages[-1] = messages[-1] | _CACHE_MARK
    return messages


def _part(text: str) -> Json:
    return {"type": "text", "text": text}
