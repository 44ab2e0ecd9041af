"""Savings that together about halve the CPU that litellm spends on a request.

They lean on its internals, and quietly do nothing if those change; `benchmarks/grading.py` would show it.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from judges.providers.sdk import litellm

#: For these, preparing a request does no I/O. Cloud providers may first fetch a token, and block.
_PREPARED_WITHOUT_IO = ("openai/", "anthropic/", "gemini/", "openrouter/", "deepseek/", "hosted_vllm/")


_IS_PRICED_BY_US = ContextVar("is_priced_by_us", default=False)


@contextmanager
def without_extras(*, needs_list_price: bool) -> Iterator[None]:
    """Skip the log record that litellm builds for each reply, and a cost that we would not read.

    The queue of those records also grows without bound while the CPU is busy. A user's own callbacks need both.
    """
    sdk, flag = litellm(), _internal_call_flag()
    is_unwatched = not (sdk.callbacks or sdk.success_callback or sdk.failure_callback)
    tokens = flag.set(is_unwatched), _IS_PRICED_BY_US.set(is_unwatched and not needs_list_price)
    try:
        yield
    finally:
        flag.reset(tokens[0])
        _IS_PRICED_BY_US.reset(tokens[1])


@cache
def _internal_call_flag() -> ContextVar[bool]:
    context = getattr(litellm(), "_internal_context", None)
    return getattr(context, "is_internal_call", None) or ContextVar("unused")


class SparingExecutor(ThreadPoolExecutor):
    """A default executor that prepares litellm's requests in place. The trip to a thread costs more than the work."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        inner = next(iter(getattr(function, "args", ())), None)  # litellm submits partial(context.run, inner).
        settings = getattr(inner, "keywords", {})
        if _IS_PRICED_BY_US.get() and (record := settings.get("litellm_logging_obj")):
            record.response_cost_calculator = lambda *_, **__: None
        if not (settings.get("acompletion") and str(settings.get("model")).startswith(_PREPARED_WITHOUT_IO)):
            return super().submit(function, *args, **kwargs)
        done: Future[Any] = Future()
        try:
            done.set_result(function())
        except Exception as error:
            done.set_exception(error)
        return done
