"""What litellm must be told for particular providers, where its defaults would lose a review."""

import os
import re

from judges.core.exchange import Failure, Reply
from judges.core.panel import BACKGROUND_TIERS, Judge
from judges.core.record import Json

_OLLAMA = ("ollama/", "ollama_chat/")
_OLLAMA_CONTEXT = 32_768  # tokens, unless the panel says; Ollama's own default can be as low as 4,096
#: From this version on, OpenAI's chat API rejects tools together with reasoning.
_NEEDS_RESPONSES_FROM = (5, 4)


def litellm_arguments(judge: Judge, context: int | None, *, is_gateway: bool | None = None) -> Json:
    """The judge's model and params, as litellm should get them. By default any other address counts as a gateway."""
    if judge.is_local:
        return judge.params | {"model": "openai/local"}
    if judge.model.startswith(_OLLAMA):  # Under `ollama/`, litellm would flatten the tools into the prompt.
        return {"num_ctx": context} | judge.params | {"model": f"ollama_chat/{judge.model.partition('/')[2]}"}
    params = judge.params | ({"service_tier": "flex"} if judge.tier == "flex" else {})
    if is_gateway is None:
        is_gateway = bool(judge.api_base or any(map(os.environ.get, ("OPENAI_BASE_URL", "OPENAI_API_BASE"))))
    if judge.tier in BACKGROUND_TIERS or _uses_responses_api(judge, is_gateway):
        return params | responses_api_arguments(judge)
    return params | {"model": judge.model}


def takes_http_client(model: str) -> bool:
    """Whether litellm ignores `shared_session` for this model's streams, and takes its own kind of `client` instead."""
    return model.startswith(("openrouter/", "deepseek/", "hosted_vllm/", "xai/", "mistral/", "groq/"))


def ollama_context(judge: Judge) -> int | None:
    """The context that Ollama is asked to use, for a judge that runs on it. It cuts longer prompts silently."""
    if not judge.model.startswith(_OLLAMA):
        return None
    context: int = judge.params.get("num_ctx") or judge.context or max(_OLLAMA_CONTEXT, 2 * (judge.max_tokens or 0))
    return context


def responses_api_arguments(judge: Judge) -> Json:
    """OpenAI keeps responses unless told not to. Its reasoning must then come back to us, to be sent again."""
    name = judge.model.removeprefix("openai/").removeprefix("responses/")
    unstored = {"store": False, "include": ["reasoning.encrypted_content"]}
    return {key: judge.params.get(key, value) for key, value in unstored.items()} | {
        "model": f"openai/responses/{name}"
    }


def asks_for_responses_api(judge: Judge, outcome: Reply | Failure) -> bool:
    """Whether a gateway passed on OpenAI's refusal to take this request at its chat API."""
    if not isinstance(outcome, Failure) or outcome.kind != "rejected":
        return False
    return bool(_gpt_version(judge)) and "/v1/responses" in outcome.detail


def _uses_responses_api(judge: Judge, is_gateway: bool) -> bool:
    """A gateway may have no Responses API, so it gets the chat API unless reasoning is asked for by name."""
    if judge.model.startswith("openai/responses/"):
        return True
    effort = judge.params.get("reasoning_effort")
    reasons = effort != "none" and bool(effort or not is_gateway)
    return judge.output == "tools" and reasons and _gpt_version(judge) >= _NEEDS_RESPONSES_FROM


def _gpt_version(judge: Judge) -> tuple[int, ...]:
    found = re.match(r"(?:openai/)?gpt-(\d+(?:\.\d+)?)", judge.model)
    return tuple(map(int, found[1].split("."))) if found else ()
