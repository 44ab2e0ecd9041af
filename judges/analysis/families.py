"""Whether a judge is kinder to solvers of its own model family."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from judges.analysis.results.leaderboard import FamilyLenience
from judges.analysis.scope import Scope
from judges.stats.arrays import Floats, mean_of_known
from judges.stats.rates import padded_mean

_FAMILIES = {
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
    """Guessed from a model's name, without the provider that serves it."""
    model = name.lower().rpartition("/")[2]
    found = {
        key: match.start()
        for key, words in _FAMILIES.items()
        if (match := re.search(rf"(?<![a-z])({words})(?![a-z])", model))
    }
    return min(found, key=found.__getitem__, default=None)


def family_lenience(scope: Scope, solvers: Sequence[str], grids: Sequence[Floats]) -> Iterator[FamilyLenience]:
    """`grids` has, for each solver, the share passed by problem and judge; NaN where there is no review."""
    families = [family(model or judge) for judge, model in scope.models.items()]
    of_solvers = np.array([family(solver) for solver in solvers])
    for column, (judge, own) in enumerate(zip(scope.models, families, strict=True)):
        is_kin, outsiders = of_solvers == own, [each != own for each in families]
        if own is None or not is_kin.any():
            continue
        excess = np.array([grid[:, column] - mean_of_known(grid[:, outsiders], axis=1) for grid in grids])
        differences = mean_of_known(excess[is_kin], axis=0) - mean_of_known(excess[~is_kin], axis=0)
        known = differences[~np.isnan(differences)]
        kin = [solver for solver, flag in zip(solvers, is_kin, strict=True) if flag]
        bound = max(1, float(np.abs(known).max(initial=0)))
        yield FamilyLenience(judge, own, kin, len(known), padded_mean(known, bounds=(-bound, bound), padding=1))
