"""How one solver's reviews become a rate. docs/reference/statistics.md states these rules."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from judges.analysis.selection import Selection
from judges.stats.arrays import Codes, Floats, Mask, grid_means, mean_of_known
from judges.stats.estimate import Estimate
from judges.stats.rates import padded_mean
from judges.store.grades import PENDING


class SolverRates:
    """One solver's reviews that are not pending, on a grid with attempted problems as rows and judges as columns."""

    def __init__(self, selection: Selection, solver: int, rows: Codes) -> None:
        """`rows` are the solver's positions in `selection.reviews`."""
        self.selection, self.code, self.name = selection, solver, selection.grades.solvers[solver]
        self.attempted, self.missing = selection.problems_of(solver)
        is_settled = selection.reviews.rank[rows] != PENDING
        self.pending = int((~is_settled).sum())
        self.reviews = selection.reviews.take(rows[is_settled])
        self._shape = int(self.attempted.sum()), len(selection.panel)
        self._column = selection.column[rows[is_settled]]
        self.problem = selection.problem[rows[is_settled]]
        """The problem of each of `reviews`."""
        row = (np.cumsum(self.attempted) - 1)[self.problem]
        self.cells = row * self._shape[1] + self._column
        """Where each of `reviews` lies in the flattened grid."""

    @cached_property
    def submissions(self) -> Codes:
        """The solver's selected submissions, as positions among the study's."""
        return np.flatnonzero(self.selection.submissions & (self.selection.grades.submissions.solver == self.code))

    @cached_property
    def problems(self) -> int:
        """How many its rate covers: those that it attempted, and the missing ones."""
        return int(self.attempted.sum() + self.missing.sum())

    @cached_property
    def attempted_share(self) -> float:
        return self._shape[0] / self.problems

    @cached_property
    def passed(self) -> Floats:
        """The share of reviews that passed, by attempted problem and judge."""
        return self.grid(self.reviews.rank >= self.selection.pass_rank)

    @cached_property
    def unassigned(self) -> bool:
        """Whether some judge of the panel has no settled review of some submission."""
        pairs = np.unique(self.reviews.submission * self._shape[1] + self._column)
        return bool(len(pairs) < len(self.submissions) * self._shape[1])

    def grid(self, values: Mask | Floats) -> Floats:
        """One value for each review, averaged over attempts and repeats; NaN where there is no review."""
        return grid_means(self.cells, values, self._shape)

    def on_all_problems(self, *, missing: float = 0) -> Floats:
        """`passed` with a row for every problem of the study, for pairing with another solver's."""
        grid = np.full((len(self.attempted), self._shape[1]), np.nan)
        grid[self.attempted] = self.passed
        grid[np.ix_(self.missing, ~np.isnan(self.passed).all(axis=0))] = missing
        return grid

    def by_judge(self, grid: Floats, floor: float = 0) -> Floats:
        """Each judge's mean over what it reviewed, with the missing problems at `floor`."""
        return floor + (mean_of_known(grid, axis=0) - floor) * self.attempted_share

    def mean(self, grid: Floats, floor: float = 0) -> float:
        """The leaderboard's figure: the plain mean over judges."""
        return float(mean_of_known(self.by_judge(grid, floor), axis=0))

    def estimate(self, grid: Floats, bounds: tuple[float, float] = (0, 1)) -> Estimate:
        """`mean`, with an interval from the spread between problems."""
        per_problem = mean_of_known(grid, axis=1)
        known = per_problem[~np.isnan(per_problem)]
        if not len(known):
            return Estimate()
        value, reviewed = self.mean(grid, bounds[0]), (~np.isnan(grid)).sum(axis=0)
        # Each judge weighs the same however little it saw, so one that saw little makes the sample small.
        size = min(len(known), np.count_nonzero(reviewed) ** 2 / (1 / reviewed[reviewed > 0]).sum())
        centred = known - known.mean() + bounds[0] + (value - bounds[0]) / self.attempted_share
        # While reviews are pending, missing problems are scaled down so that they keep their share of the rate.
        weights = np.append(np.full(len(known), size / len(known)), size * (1 / self.attempted_share - 1))
        spread = padded_mean(np.append(centred, bounds[0]), bounds=bounds, weights=weights)
        return replace(spread, value=value, low=min(value, spread.low or 0), high=max(value, spread.high or 0))


def solver_rates(selection: Selection) -> Iterator[SolverRates]:
    """For each solver with a slot in the selection, in order of name."""
    order = np.argsort(selection.solver, kind="stable")
    solvers, starts = np.unique(selection.solver[order], return_index=True)
    for solver, rows in zip(solvers, np.split(order, starts[1:]), strict=False):
        yield SolverRates(selection, int(solver), rows)
