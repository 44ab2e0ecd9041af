"""What is known of a judge's model: its prices and its limits."""

import json
import math
from dataclasses import dataclass

from judges.core.errors import InputError
from judges.core.exchange import MOST_TOKENS_A_PAGE, Request, Usage
from judges.core.panel import Judge, Price
from judges.core.record import Json
from judges.core.wording import did_you_mean
from judges.providers.quirks import ollama_context
from judges.providers.routing import is_direct
from judges.providers.sdk import litellm

_MILLION = 1_000_000
_FRAMING_TOKENS = 1000  # What a provider adds around messages and tools, at most.
_GEMINI_PART = 32_768  # tokens, after which Gemini stops and must be asked to continue
_CACHE_WRITE_PREMIUM = 1.25  # Anthropic's, for a price given without `cache_write`.


@dataclass(frozen=True)
class ModelInfo:
    """From the panel where it says, and otherwise from litellm's list of models."""

    price: Price | None
    """None when it is unknown. An unknown price is never taken to be zero."""
    highest: Price | None
    """The dearest rates that any request could meet, such as those for long prompts."""
    max_output: int | None
    context: int | None
    marks_cache: bool
    """Whether the provider caches only the parts of a prompt that are marked."""
    takes_json_schema: bool = True
    reply_parts: int = 1
    """The most requests that litellm may make for one reply. Each is billed for the prompt and the reply so far."""

    def cost(self, usage: Usage) -> float | None:
        if (price := self.price) is None:
            return None
        fresh = max(0, usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens)
        return (
            fresh * price.input
            + usage.cached_tokens * (price.input if price.cached_input is None else price.cached_input)
            + usage.cache_write_tokens * (price.input if price.cache_write is None else price.cache_write)
            + usage.output_tokens * price.output
        ) / _MILLION

    def worst_case(self, request: Request) -> float:
        """An upper bound, since no token of text is shorter than a byte. Needs `require_bounded` to have passed."""
        if self.highest is None:
            raise ValueError("a request with no known price has no worst case")
        size = len(json.dumps([request.messages, request.options], ensure_ascii=False).encode(errors="replace"))
        size += request.pages * MOST_TOKENS_A_PAGE
        read = sum(size + _FRAMING_TOKENS + part * _GEMINI_PART for part in range(self.reply_parts))
        return (read * self.highest.input + (self.max_output or 0) * self.highest.output) / _MILLION

    def require_bounded(self, judge: Judge) -> None:
        """Raise `InputError` unless every request has a worst case, which a budget needs."""
        if self.highest is None:
            raise InputError(
                f'--budget cannot be kept: the price of judge "{judge.name}" ({judge.model}) is unknown. Give it '
                "in the panel, in US dollars per million tokens, as in `price: {input: 1.40, output: 4.40}`."
            )
        if self.max_output is None and self.highest.output:
            raise InputError(
                f'--budget cannot be kept: nothing limits the replies of judge "{judge.name}". '
                "Give it `params: {max_tokens: 16000}` in the panel."
            )


def model_info(judge: Judge, *, for_budget: bool = False) -> ModelInfo:
    """Raises `InputError` for an unknown provider. litellm is not loaded if the panel says all that is needed."""
    if judge.is_local:
        free = judge.price or Price(input=0, output=0)
        return ModelInfo(free, free, judge.max_tokens, None, marks_cache=False)
    is_priced_direct = is_direct(judge) and judge.price
    is_described = is_priced_direct and (judge.max_tokens or not for_budget)
    provider, listing = ("", {}) if is_described else _listing(judge)
    marks_cache = provider == "anthropic" or (
        "claude" in judge.model and provider in ("bedrock", "vertex_ai", "openrouter", "azure_ai")
    )
    price, highest = _listed_prices(listing, any_tier="service_tier" in judge.params)
    if judge.price:
        price = judge.price
        if marks_cache and price.cache_write is None:
            price = price.model_copy(update={"cache_write": price.input * _CACHE_WRITE_PREMIUM})
        highest = Price(input=max(price.input, price.cache_write or 0, price.cached_input or 0), output=price.output)
    max_output = judge.max_tokens or listing.get("max_output_tokens")
    is_gemini = provider in ("gemini", "vertex_ai") and "gemini" in judge.model
    return ModelInfo(
        price,
        highest,
        max_output,
        ollama_context(judge) or (None if is_priced_direct else listing.get("max_input_tokens")),
        marks_cache,
        takes_json_schema=provider != "deepseek",
        reply_parts=math.ceil((judge.max_tokens or 1) / _GEMINI_PART) if is_gemini else 1,
    )


def reads_pdf(judge: Judge) -> bool:
    """As the panel says, or else litellm's list. OpenRouter passes PDFs on to three providers that take them."""
    if judge.reads_pdf is not None or judge.is_local:
        return bool(judge.reads_pdf)
    provider, listing = _listing(judge)
    is_passed_on = provider == "openrouter" and judge.model.split("/")[1] in ("anthropic", "google", "openai")
    return bool(listing.get("supports_pdf_input") or (is_passed_on and listing.get("supports_vision")))


def _listing(judge: Judge) -> tuple[str, Json]:
    """The model's own entry. litellm's lookups also match lookalike names, and price those at zero."""
    sdk = litellm()
    try:
        name, provider, *_ = sdk.get_llm_provider(judge.model, judge.params.get("custom_llm_provider"))
    except sdk.BadRequestError:
        prefix, slash, _ = judge.model.partition("/")
        known = [str(getattr(each, "value", each)) for each in sdk.provider_list] if slash else sdk.model_cost
        raise InputError(
            f'Judge "{judge.name}": "{judge.model}" does not name a provider that litellm knows.'
            f"{did_you_mean(prefix, known)} Write provider/model; for your own server, openai/NAME with `api_base`."
        ) from None
    name = name.removeprefix("responses/")
    bare = sdk.model_cost.get(name, {})
    is_this_provider = str(bare.get("litellm_provider")).startswith(provider)
    return provider, sdk.model_cost.get(f"{provider}/{name}") or (bare if is_this_provider else {})


def _listed_prices(listing: Json, *, any_tier: bool) -> tuple[Price | None, Price | None]:
    def rate(name: str) -> float | None:
        return listing[name] * _MILLION if listing.get(name) else None

    def dearest(*kinds: str) -> float:
        # Long-lived caches ("above_1hr") and faster service are billed only on request.
        unused = ("hr",) if any_tier else ("hr", "priority", "ultrafast")
        names = [name for name in listing if name.startswith(kinds) and not any(word in name for word in unused)]
        return max(rate(name) or 0 for name in names)

    read, written = rate("input_cost_per_token"), rate("output_cost_per_token")
    if read is None or written is None:
        return None, None
    price = Price(
        input=read,
        output=written,
        cached_input=rate("cache_read_input_token_cost"),
        cache_write=rate("cache_creation_input_token_cost"),
    )
    highest = Price(
        input=dearest("input_cost_per_token", "cache_creation_input_token_cost"),
        output=dearest("output_cost_per_token", "output_cost_per_reasoning_token"),
    )
    return price, highest
