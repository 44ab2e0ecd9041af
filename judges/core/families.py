"""The families of models, and the words by which their names tell them."""

import re

FAMILIES = {
    "Anthropic": "claude|opus|sonnet|haiku|fable",
    "DeepSeek": "deepseek",
    "Google": "gemini|gemma",
    "Meta": "llama",
    "Mistral": "mistral|magistral|mixtral",
    "Moonshot": "kimi",
    "OpenAI": "gpt|chatgpt|o[134]",
    "Qwen": "qwen|qwq",
    "SmolLM": "smollm",
    "xAI": "grok",
    "Z.ai": "glm",
}


def family(name: str) -> str | None:
    """A model's family, guessed from its name and not from the provider that serves it."""
    model = name.lower().rpartition("/")[2]
    found = {
        key: match.start()
        for key, words in FAMILIES.items()
        if (match := re.search(rf"(?<![a-z])({words})(?![a-z])", model))
    }
    return min(found, key=found.__getitem__, default=None)
