"""How far the judges agree with one another, and with themselves."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from judges.analysis.caveats import panel_caveats
from judges.analysis.results.agreement import Agreement, JudgeHabits, Pair
from judges.analysis.scope import Scope
from judges.domain.errors import InputError
from judges.domain.wording import count
from judges.stats.agreement import MISSING, Ratings, cohen_kappa, diagonal_share
from judges.stats.arrays import Codes, Mask, mean_of_known
from judges.stats.bootstrap import from_draws
from judges.stats.estimate import Estimate
from judges.store.grades import OVERCLAIM

_DISPUTED = 10


def agreement(scope: Scope, on: str = "grade") -> Agreement:
    labels, values = labelled(scope, on)
    names = list(scope.panel.values())
    submissions, table = scope.by_judge(values)
    ratings = Ratings(table, len(labels), scope.grades.submissions.problem[submissions])
    raw, alpha = from_draws(ratings.raw), from_draws(ratings.alpha(ordinal=False))
    pairs = (_pair(ratings, names, a, b) for a, b in combinations(range(len(names)), 2))
    return Agreement(
        rubric=scope.grades.rubric.name,
        on=on,
        labels=labels,
        items=ratings.items,
        complete_items=ratings.complete_items,
        raw_agreement=raw,
        positive_agreement=from_draws(ratings.positive(scope.pass_rank if on == "grade" else 1)),
        alpha_nominal=alpha,
        alpha_ordinal=from_draws(ratings.alpha(ordinal=True)),
        fleiss_kappa=from_draws(ratings.fleiss()),
        gwet_ac1=from_draws(ratings.gwet()),
        pairs=list(pairs),
        judges=[_habits(scope, values, len(labels), ratings, column) for column in range(len(names))],
        disputed=[
            scope.grades.identify(submissions[row])
            | {
                "labels": {
                    name: labels[value] for name, value in zip(names, table[row], strict=True) if value != MISSING
                }
            }
            for row in most_disputed(table)[:_DISPUTED]
        ],
        notes=[*_notes(ratings, len(table), raw, alpha), *panel_caveats(scope.models)],
    )


def labelled(scope: Scope, on: str) -> tuple[list[str], Codes]:
    """The possible labels, and each review's. A check's verdict is no judge's opinion, so it is missing."""
    reviews = scope.reviews
    is_given = (reviews.rank >= 0) & ~reviews.is_check
    if on == "grade":
        labels, values = list(scope.grades.rubric.grades), reviews.rank
    elif on == "passed":
        labels, values = ["failed", "passed"], (reviews.rank >= scope.pass_rank).astype(np.int64)
    elif on == "overclaim":
        labels, values = list(OVERCLAIM[:2]), reviews.overclaim
        is_given &= reviews.overclaim != OVERCLAIM.index("unknown")
    else:
        raise InputError(f'--on takes grade, passed or overclaim, not "{on}".')
    return labels, np.where(is_given, values, MISSING)


def most_disputed(table: Codes) -> Codes:
    """The rows whose labels differ, by falling variance."""
    known = np.where(table == MISSING, np.nan, table)
    spread = np.nan_to_num(mean_of_known((known - mean_of_known(known, axis=1)[:, None]) ** 2, axis=1))
    return np.argsort(-spread, kind="stable")[: int((spread > 0).sum())]


def repeat_ratings(scope: Scope, values: Codes, levels: int, rows: Mask) -> Ratings:
    """These reviews as a table of (submission, judge) by repeat."""
    reviews = scope.reviews.take(rows)
    judges = len(scope.grades.judges)
    pairs, row = np.unique(reviews.submission * judges + reviews.judge, return_inverse=True)
    repeats, column = np.unique(reviews.repeat, return_inverse=True)
    table = np.full((len(pairs), len(repeats)), MISSING)
    table[row, column] = values[rows]
    return Ratings(table, levels, scope.grades.submissions.problem[pairs // judges])


def _pair(ratings: Ratings, names: list[str], a: int, b: int) -> Pair:
    confusion = ratings.confusion(a, b)
    observed = confusion[0].round().astype(int)
    plain, linear, quadratic = (from_draws(cohen_kappa(confusion, power)) for power in (0, 1, 2))
    raw = from_draws(diagonal_share(confusion))
    return Pair(names[a], names[b], int(observed.sum()), raw, plain, linear, quadratic, observed.tolist())


def _habits(scope: Scope, values: Codes, levels: int, ratings: Ratings, column: int) -> JudgeHabits:
    code, name = list(scope.panel.items())[column]
    lenience, items = ratings.lenience(column)
    own = scope.reviews.judge == code
    if not (scope.reviews.repeat[own] > 1).any():
        return JudgeHabits(name, items, from_draws(lenience), 0, Estimate(), Estimate())
    itself = repeat_ratings(scope, values, levels, own)
    return JudgeHabits(
        name, items, from_draws(lenience), itself.items, from_draws(itself.raw), from_draws(itself.alpha(ordinal=True))
    )


def _notes(ratings: Ratings, submissions: int, raw: Estimate, alpha: Estimate) -> Iterator[str]:
    if raw.value is None:
        yield "Agreement is undefined: no submission has this label from two judges."
        return
    if alpha.value is None:
        yield "Kappa and alpha are undefined: every label is the same, so chance would agree just as well."
    elif raw.value >= 0.8 and alpha.value < 0.6:
        yield (
            "Kappa is low though raw agreement is high because one label is rare, so most agreement is "
            "expected by chance."
        )
    if ratings.complete_items < submissions:
        yield (
            f"The table is uneven: of {count(submissions, 'submission')}, {ratings.items:,} have two or more labels "
            f"and {ratings.complete_items:,} have every judge's. A missing label is left out, not treated as a grade."
        )
    yield "Judges can agree and be wrong together. `judges audit` and `judges calibrate` measure that."
