"""Branch and bound search for the generalizations with the lowest discernibility.

Discernibility is the sum of two terms. The *group cost* charges each row the size of its group,
or k if that is more, and never falls when a column is generalized. The *suppression cost* is what
suppression adds to that. So evaluating one node of the lattice gives a lower bound on the group
cost of all coarser nodes, and on the suppression cost of all finer nodes.
"""

from __future__ import annotations

import math
import operator
from bisect import insort
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from ..utils.progress import Progress, ignore_progress
from .generalization import GeneralizationHierarchy
from .groups import Codes
from .requirement import ProtectedColumns, Requirement
from .weighted_rows import Levels, WeightedRows

CHOICE_COUNT = 8
# Work is counted in cells read. A timeout would make the result depend on the computer.
MAX_WORK = 25_000_000_000
# A lattice above this size cannot be searched to the end, so it gets a fraction of the work.
_MAX_SOLVABLE_NODE_COUNT = 10**8
_LARGE_LATTICE_WORK_DIVISOR = 8
# A large table gets at least the work that the greedy descent needs.
_MIN_WORK_PER_ROW = 30_000
# The cost of NumPy calls, as a number of rows, and of grouping and testing, as columns.
_ROW_OVERHEAD = 10_000
_GROUPING_COST = 12
_NODE_CHECK_COST = 40
_MAX_BOX_SIZE = 1 << 15


class Choice(NamedTuple):
    """A generalization: a level index for each column. Choices sort from best to worst."""

    discernibility: int
    suppressed: int
    height: int
    levels: Levels


@dataclass(frozen=True)
class Ranking:
    """The best `choices` of a lattice of `node_count`. Unless `complete`, better ones may exist."""

    choices: tuple[Choice, ...]
    complete: bool
    evaluated_count: int
    node_count: int


def search_generalizations(
    hierarchies: Sequence[GeneralizationHierarchy],
    protected: ProtectedColumns,
    requirement: Requirement,
    progress: Progress = ignore_progress,
) -> Ranking:
    """Rank the generalizations that meet `requirement`. The ranking is empty if there is none."""
    if not requirement.uses_sensitive_columns:
        protected = replace(protected, sensitive=(), is_ordered=())
    search = _LatticeSearch(hierarchies, requirement, progress)
    codes = [hierarchy.codes for hierarchy in hierarchies]
    bottom = (0,) * len(hierarchies)
    rows = WeightedRows(hierarchies, codes, protected, np.ones(len(codes[0]))).merge_rows(bottom)
    try:
        search.descend_greedily(rows)
        search.explore_box(rows, bottom, search.top)
        is_complete = True
    except _WorkLimitError:
        is_complete = False
    return Ranking(tuple(search.best_choices), is_complete, len(search.bounds), search.node_count)


class _WorkLimitError(Exception):
    """Raised to stop the search when it has used up its work limit."""


class _LatticeSearch:
    """The state of a search. A *box* is the set of nodes between a `low` and a `high` node."""

    def __init__(
        self,
        hierarchies: Sequence[GeneralizationHierarchy],
        requirement: Requirement,
        progress: Progress,
    ) -> None:
        self._requirement, self._progress = requirement, progress
        self._row_count = len(hierarchies[0].codes)
        self._suppression_limit = requirement.get_suppression_limit(self._row_count)
        self.top = tuple(len(hierarchy.levels) - 1 for hierarchy in hierarchies)
        self.node_count = math.prod(level + 1 for level in self.top)
        is_solvable = self.node_count <= _MAX_SOLVABLE_NODE_COUNT
        self._max_work = MAX_WORK if is_solvable else MAX_WORK // _LARGE_LATTICE_WORK_DIVISOR
        self._max_work = max(self._max_work, _MIN_WORK_PER_ROW * self._row_count)
        self._work, self._explored_share = 0, 0.0
        self.best_choices: list[Choice] = []
        # For each evaluated node: its group cost, and the bound on the suppression cost.
        self.bounds: dict[Levels, tuple[float, float]] = {}
        # The same data as rows of (*levels, group cost, suppression cost), for vectorized use.
        self._bound_matrix = np.empty((1024, len(hierarchies) + 2))
        value_counts = [hierarchy.levels[0].code_count for hierarchy in hierarchies]
        self._split_order = sorted(range(len(hierarchies)), key=lambda i: -value_counts[i])
        self._rng = np.random.default_rng(0)

    @property
    def _cutoff(self) -> float:
        """The discernibility that a node must beat to enter the ranking."""
        is_full = len(self.best_choices) == CHOICE_COUNT
        return self.best_choices[-1].discernibility if is_full else math.inf

    def descend_greedily(self, rows: WeightedRows) -> None:
        """Run a local search from the top, for a tight cutoff and an answer at the work limit."""
        self._evaluate_node(rows, self.top)
        columns = range(len(self.top))
        single_moves = [((column, step),) for column in columns for step in (-1, 1)]
        swap_moves = [((finer, -1), (coarser, 1)) for finer, coarser in permutations(columns, 2)]
        while self.best_choices:
            current = self.best_choices[0]
            for moves in (single_moves, swap_moves):
                for move in moves:
                    levels = list(current.levels)
                    for column, step in move:
                        levels[column] = min(max(levels[column] + step, 0), self.top[column])
                    self._evaluate_node(rows, tuple(levels))
                if self.best_choices[0] != current:
                    break
            else:
                return

    def explore_box(self, rows: WeightedRows, low: Levels, high: Levels, share: float = 1) -> None:
        """Evaluate or prune every node of a box, which is the fraction `share` of the lattice."""
        shape = [last - first + 1 for first, last in zip(low, high, strict=True)]
        explored_share = self._explored_share + share
        if self._evaluate_node(rows, high)[1] + self._evaluate_node(rows, low)[0] < self._cutoff:
            self._add_work(len(rows.weights), 4 * len(low) + _GROUPING_COST)
            rows = rows.merge_rows(low)
            if math.prod(shape) <= _MAX_BOX_SIZE:
                self._enumerate_box(rows, low, high)
            else:
                column = next(column for column in self._split_order if shape[column] > 1)
                best_level = (self.best_choices[0].levels if self.best_choices else high)[column]
                for level in sorted(range(shape[column]), key=lambda i: abs(i - best_level)):
                    first, last = ((*n[:column], level, *n[column + 1 :]) for n in (low, high))
                    self.explore_box(rows, first, last, share / shape[column])
        self._explored_share = explored_share

    def _enumerate_box(self, rows: WeightedRows, low: Levels, high: Levels) -> None:
        """Evaluate the nodes of a box that no bound prunes."""
        free_columns = [column for column in range(len(low)) if low[column] < high[column]]
        if not free_columns:
            return
        group_costs, suppression_costs = self._compute_box_bounds(low, high, free_columns)
        flat_group_costs, flat_suppression_costs = group_costs.ravel(), suppression_costs.ravel()
        indices = np.flatnonzero(flat_group_costs + flat_suppression_costs < self._cutoff)
        # Adjacent nodes prune the same nodes, so a random order needs the fewest evaluations.
        self._rng.shuffle(indices)
        offsets = np.transpose(np.unravel_index(indices, group_costs.shape))
        self._add_work(len(indices), _NODE_CHECK_COST)
        levels, cutoff = list(low), self._cutoff
        for position, index in enumerate(indices.tolist()):
            if flat_group_costs.item(index) + flat_suppression_costs.item(index) >= cutoff:
                continue
            offset = offsets[position].tolist()
            for column, step in zip(free_columns, offset, strict=True):
                levels[column] = low[column] + step
            group_cost, suppression_cost = self._evaluate_node(rows, tuple(levels))
            coarser = group_costs[*(slice(step, None) for step in offset)]
            finer = suppression_costs[*(slice(step + 1) for step in offset)]
            np.maximum(coarser, group_cost, out=coarser)
            np.maximum(finer, suppression_cost, out=finer)
            cutoff = self._cutoff

    def _compute_box_bounds(
        self, low: Levels, high: Levels, free_columns: list[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return lower bounds on both costs of each node in a box, from all evaluated nodes."""
        evaluated = self._bound_matrix[: len(self.bounds)]
        levels = evaluated[:, :-2].astype(np.intp)
        offsets = (np.clip(levels, low, high) - low)[:, free_columns]
        shape = [high[column] - low[column] + 1 for column in free_columns]
        group_costs, suppression_costs = np.zeros((2, *shape))
        is_finer, is_coarser = (levels <= high).all(axis=1), (levels >= low).all(axis=1)
        np.maximum.at(group_costs, tuple(offsets[is_finer].T), evaluated[is_finer, -2])
        np.maximum.at(suppression_costs, tuple(offsets[is_coarser].T), evaluated[is_coarser, -1])
        for axis in range(len(free_columns)):
            for costs in (group_costs, np.flip(suppression_costs)):
                np.maximum.accumulate(costs, axis=axis, out=costs)
        self._add_work(evaluated.size + group_costs.size * len(shape), 2 * _GROUPING_COST)
        return group_costs, suppression_costs

    def _evaluate_node(self, rows: WeightedRows, levels: Levels) -> tuple[float, float]:
        """Return a node's group cost, and a bound on the suppression cost of all finer nodes."""
        if levels in self.bounds:
            return self.bounds[levels]
        groups = rows.group_rows(levels)
        sizes = np.bincount(groups.values, rows.weights, groups.bound)
        if not rows.protected.column_count:  # Nothing then needs the group indices.
            sizes = sizes.compress(sizes > 0)
        group_cost = _sum_products(sizes, np.maximum(sizes, self._requirement.k))
        suppression_bound = self._rank_node(rows, levels, groups, sizes, group_cost)
        if len(self.bounds) == len(self._bound_matrix):
            self._bound_matrix = np.vstack([self._bound_matrix, self._bound_matrix])
        self._bound_matrix[len(self.bounds)] = (*levels, group_cost, suppression_bound)
        self.bounds[levels] = group_cost, suppression_bound
        # Columns at "any" are not read.
        read_count = sum(map(operator.lt, levels, self.top)) + len(levels) // 8
        self._add_work(len(rows.weights), read_count + _GROUPING_COST)
        return group_cost, suppression_bound

    def _rank_node(
        self, rows: WeightedRows, levels: Levels, groups: Codes, sizes: np.ndarray, cost: float
    ) -> float:
        """Add a node with the group `cost` to the ranking, unless it suppresses too many rows.

        Returns the least suppression cost of all finer nodes: infinity if none is feasible.
        """
        requirement = self._requirement
        test_count = rows.protected.column_count * (2 if requirement.closeness is None else 6)
        self._work += len(rows.weights) * test_count * _GROUPING_COST
        suppression = requirement.check_groups(groups, sizes, rows.protected, rows.weights)
        if suppression.min_row_counts.sum() > self._suppression_limit:
            return math.inf
        row_costs = self._row_count - np.maximum(sizes, requirement.k)
        suppressed_sizes = sizes * suppression.is_suppressed
        if (suppressed_count := int(suppressed_sizes.sum())) <= self._suppression_limit:
            discernibility = int(cost + _sum_products(suppressed_sizes, row_costs))
            insort(self.best_choices, Choice(discernibility, suppressed_count, sum(levels), levels))
            del self.best_choices[CHOICE_COUNT:]
        return _sum_products(suppression.min_row_counts, row_costs)

    def _add_work(self, row_count: int, column_count: int) -> None:
        """Count a pass over some cells, report progress, and stop at the work limit."""
        self._work += (row_count + _ROW_OVERHEAD) * column_count
        if self._work > self._max_work:
            raise _WorkLimitError
        self._progress(max(self._work / self._max_work, self._explored_share))


def _sum_products(first: np.ndarray, second: np.ndarray) -> float:
    # `@` would wake the BLAS threads, which is many times slower on a busy computer.
    return float((first * second).sum())
