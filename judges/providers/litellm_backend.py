"""The backend for every provider that litellm knows."""

import asyncio
import json
from typing import Any, ClassVar

from judges.core.errors import InputError, PendingError
from judges.core.exchange import Failure, Reply, Request
from judges.core.panel import Judge
from judges.core.record import Json
from judges.providers import credentials, failures
from judges.providers.models import ModelInfo
from judges.providers.replies import ReplyReader
from judges.providers.sdk import litellm

_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}


class LitellmBackend:
    """litellm translates each request into the provider's own format. Its retries are turned off."""

    _started: ClassVar[set["LitellmBackend"]] = set()
    """All runs in a process share litellm's connections, so only the last backend may close them."""

    def __init__(self, judge: Judge, info: ModelInfo) -> None:
        self._judge, self._info = judge, info
        self._reader = ReplyReader(judge, info)
        self._arguments: Json = {}

    async def start(self) -> None:
        import httpx

        judge = self._judge
        await asyncio.to_thread(litellm)  # The import takes seconds, in which other judges can work.
        try:
            key = credentials.api_key(judge)
        except InputError as error:
            raise PendingError(str(error)) from None
        self._arguments = {
            **judge.params,
            **({"stream": True, "stream_options": {"include_usage": True}} if judge.stream else {}),
            "model": "openai/local" if judge.is_local else judge.model,
            "api_base": judge.api_base,
            "api_key": key,
            "timeout": httpx.Timeout(judge.timeout, connect=failures.CONNECT_SECONDS),
            "max_retries": 0,
        }
        self._started.add(self)

    async def send(self, request: Request) -> Reply | Failure:
        messages = _with_cache_marks(request) if self._info.marks_cache else request.messages
        arguments = self._arguments | request.options | {"messages": [dict(each) for each in messages]}
        received = _Received()
        try:
            async with asyncio.timeout(self._judge.timeout):  # litellm's own is for each gap between bytes.
                response = await litellm().acompletion(**arguments, logger_fn=received)
                if self._judge.stream:
                    return await self._read_stream(response)
        except Exception as error:
            failure = failures.from_exception(error, self._judge)
            could_be_decoding = not self._judge.stream and (failure.cost_usd is None or failure.kind == "rejected")
            text = failures.undecoded_response(error, received.text) if could_be_decoding else None
            return self._reader.read_text(text) if text else failure
        return self._read(response, has_usage=True)

    async def close(self) -> None:
        if self in self._started:
            self._started.remove(self)
            if not self._started:
                await litellm().close_litellm_async_clients()
                litellm().in_memory_llm_clients_cache.flush_cache()  # Or a later run would be handed a closed client.

    async def _read_stream(self, stream: Any) -> Reply | Failure:
        """litellm would supply a missing ending, and estimate missing usage, so both are looked for first."""
        chunks = [chunk async for chunk in stream]
        if stream.received_finish_reason is None and stream.intermittent_finish_reason is None:
            return failures.STREAM_CUT_OFF
        try:
            response = litellm().stream_chunk_builder(chunks)
        except Exception:
            dumped = json.dumps([chunk.model_dump(exclude_none=True, warnings=False) for chunk in chunks], default=str)
            return self._reader.unreadable(dumped, "the chunks of its stream do not fit together")
        return self._read(response, has_usage=any(getattr(chunk, "usage", None) for chunk in stream.chunks))

    def _read(self, response: Any, *, has_usage: bool) -> Reply | Failure:
        try:
            body = response.model_dump(exclude_none=True, warnings=False, exclude=None if has_usage else {"usage"})
        except Exception:
            return self._reader.unreadable(repr(response), "litellm could not convert it")
        return self._reader.read(body, listed_cost=response.hidden_params.get("response_cost"))


class _Received:
    """A `logger_fn` for litellm, which keeps the provider's response as it was before litellm decoded it."""

    text = ""

    def __call__(self, details: Json) -> None:
        if details.get("log_event_type") == "post_api_call" and isinstance(details.get("original_response"), str):
            self.text = details["original_response"]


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
