"""Whether intervals cover and tests hold their level: `uv run benchmarks/calibration.py`.

Studies of 82 problems and four correlated judges are simulated; the truth is a study of 200,000.
"""

from collections import defaultdict

import numpy as np

from judges.stats.agreement import Ratings, cohen_kappa
from judges.stats.bootstrap import from_draws
from judges.stats.estimate import Estimate
from judges.stats.paired import mean_difference, sign_flip_p
from judges.stats.rates import padded_mean

PROBLEMS, JUDGES = 82, 4
CHANCE = np.random.default_rng(0)
CUTS = np.array([-3.6, -2.0, -0.3, 0.0])  # The last is the pass mark.


def ranks(difficulty: np.ndarray, skill: float) -> np.ndarray:
    quality = skill - difficulty + CHANCE.normal(0, 0.7, len(difficulty))
    return np.searchsorted(CUTS, quality[:, None] + CHANCE.normal(0, 0.5, (len(difficulty), JUDGES)))


def rates(problems: int, skill: float, gap: float) -> tuple[np.ndarray, np.ndarray]:
    difficulty = CHANCE.normal(size=problems)
    first, second = ((ranks(difficulty, each) == 4).mean(axis=1) for each in (skill, skill - gap))
    return first, first - second


def coefficients(problems: int, skill: float) -> dict[str, Estimate]:
    table, found = ranks(CHANCE.normal(size=problems), skill), {}
    for on, values, levels in (("grade", table, 5), ("passed", (table == 4).astype(int), 2)):
        each = Ratings(values, levels, np.arange(problems))
        figures = {"raw": each.raw, "alpha": each.alpha(ordinal=True), "Fleiss": each.fleiss(), "AC1": each.gwet()}
        figures["Cohen"] = cohen_kappa(each.confusion(0, 1))
        found |= {f"{name} on {on}": from_draws(draws) for name, draws in figures.items()}
    return found


def covers(estimate: Estimate, truth: float) -> bool:
    return estimate.low <= truth <= estimate.high


def simulated(skill: float) -> None:
    true_rate, true_gap = (each.mean() for each in rates(200_000, skill, 0.4))
    true_agreement, hits = coefficients(200_000, skill), defaultdict(list)
    for _ in range(4000):
        first, differences = rates(PROBLEMS, skill, 0.4)
        hits["rate"].append(covers(padded_mean(first), true_rate))
        hits["difference"].append(covers(mean_difference(differences), true_gap))
        hits["false positives"].append(sign_flip_p(rates(PROBLEMS, skill, 0)[1]) <= 0.05)
    for _ in range(600):
        for name, estimate in coefficients(PROBLEMS, skill).items():
            if estimate.value is not None:
                hits[name].append(covers(estimate, true_agreement[name].value))
    print(f"true rate {true_rate:.1%}:", "; ".join(f"{name} {np.mean(each):.1%}" for name, each in hits.items()))


if __name__ == "__main__":
    for level in (-2.3, -1.4, 0):
        simulated(level)
