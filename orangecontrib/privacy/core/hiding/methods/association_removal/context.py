"""What all candidates of one problem share: the checks, and what is known of the columns."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from ....data.dependencies import (
    find_dependent_columns,
    find_revealing_columns,
    group_dependent_columns,
)
from ....data.pairs import count_pairs
from ....data.plausibility import MIN_IMPLYING_ROWS, find_implausible_pairs
from ....utils.arrays import iterate_batches
from ....utils.progress import Progress
from ...problem import HidingProblem
from .basket_columns import has_one_basket_size
from .draft import Draft
from .promise import Promise

# Plausibility is judged among this many of the most frequent values.
MAX_PLAUSIBILITY_VALUES = 6000


class SearchContext:
    """`poll` is called during lazy computations, so that they can be cancelled."""

    def __init__(self, problem: HidingProblem, poll: Progress) -> None:
        self.problem, self.promise, self._poll = problem, Promise(problem, poll), poll
        self.rng = np.random.default_rng(problem.options.seed)
        self.can_shorten_baskets = not has_one_basket_size(problem.data)

    @cached_property
    def determines(self) -> np.ndarray:
        """Columns × columns, true where the first reveals the second."""
        data = self.problem.data
        determines = find_dependent_columns(data, self._poll)
        numeric = [c for c in self.problem.numeric_columns if c.name in data.attributes]
        for column in numeric:
            for target in data.attributes:
                if find_revealing_columns(data, [column], [target], self._poll):
                    determines[tuple(map(data.attributes.index, (column.name, target)))] = True
        return determines

    def find_omitted_items(self, items: Iterable[int]) -> np.ndarray:
        """Return a mask of the items that go if `items` are left out: basket items, or columns.

        A column takes along the columns that reveal it.
        """
        column_of = self.problem.data.item_columns
        is_omitted = np.isin(np.arange(len(column_of)), list(items))
        columns = np.unique(column_of[is_omitted & (column_of >= 0)])
        revealing = np.flatnonzero(self.determines[:, columns].any(axis=1))
        return is_omitted | np.isin(column_of, np.append(columns, revealing))

    def omit_items(self, draft: Draft, items: Iterable[int], reason: str) -> Draft:
        """Leave out the columns of `items`, and those of them that are basket items."""
        data, items = draft.data, list(items)
        is_omitted = self.find_omitted_items(items)
        own_columns = {data.items[item].attribute for item in items}
        omitted = dict(draft.omitted)
        for name in dict.fromkeys(data.items[i].attribute for i in np.flatnonzero(is_omitted)):
            if name:
                why = reason if name in own_columns else "it reveals a column that was left out"
                omitted.setdefault(name, why)
        if not self.can_shorten_baskets:
            draft = draft.remove_rows(data.matrix @ (is_omitted & (data.item_columns < 0)))
        return replace(draft.remove_items(is_omitted), omitted=omitted)

    def count_lost_rules(self, is_removed: np.ndarray) -> int:
        """Count the original's other rules that contain an item in the mask `is_removed`."""
        matrix, rule_counts = self._other_itemsets
        return int(rule_counts @ (matrix @ is_removed))

    def extend_copies(
        self, cells: np.ndarray, sources: np.ndarray, is_copied: np.ndarray, is_swap: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Extend the mask of the columns that each row of `cells` copies from that of `sources`.

        Dependent columns are copied together, and so is each cell that would otherwise form an
        implausible pair; in a swap, in either row. Also returns a mask of the valid rows, which
        are those in which no known cell would become unknown, or the reverse.
        """
        index_of, is_implausible = self._implausible_pairs
        is_copied, pending = is_copied.copy(), np.arange(len(cells))
        is_new = is_copied.copy()
        while len(pending):
            row, column = np.nonzero(is_new[pending])
            row = pending[row]
            is_new[:] = False
            for batch in iterate_batches(np.full(len(row), cells.shape[1]), 1 << 21):
                self._poll(0)
                rows, columns = row[batch], column[batch]
                own, other = index_of[cells[rows]], index_of[sources[rows]]
                copied = np.arange(len(rows)), columns
                clashes = is_implausible[other[copied][:, None], own]
                if is_swap:
                    clashes |= is_implausible[own[copied][:, None], other]
                clashes &= own != other
                clashes |= self._group_of == self._group_of[columns, None]
                index, clashing_column = np.nonzero(clashes)
                is_new[rows[index], clashing_column] = True
            is_new &= ~is_copied
            is_copied |= is_new
            pending = np.flatnonzero(is_new.any(axis=1))
        return is_copied, ~(is_copied & ((cells < 0) != (sources < 0))).any(axis=1)

    @cached_property
    def _other_itemsets(self) -> tuple:
        """The itemsets of the original's other rules as a matrix, and the rules of each."""
        rules = self.problem.original[self.promise.is_other_rule]
        itemsets, rule_counts = np.unique(rules.union, return_counts=True)
        return rules.itemsets[itemsets].matrix, rule_counts

    @cached_property
    def _group_of(self) -> np.ndarray:
        return group_dependent_columns(self.determines)

    @cached_property
    def _implausible_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Each item's index into a symmetric mask of pairs. Rare items share the last index."""
        data, counts = self.problem.data, self.problem.data.item_counts
        values = np.flatnonzero((data.item_columns >= 0) & (counts >= MIN_IMPLYING_ROWS))
        values = values[np.argsort(-counts[values], kind="stable")[:MAX_PLAUSIBILITY_VALUES]]
        index_of = np.full(data.n_items + 1, len(values))
        index_of[values] = np.arange(len(values))
        pair_counts = count_pairs(data.matrix[:, values], self._poll)
        mask = np.zeros((len(values) + 1, len(values) + 1), dtype=bool)
        for column in np.unique(data.item_columns[values]):
            self._poll(0)
            own = np.flatnonzero(data.item_columns[values] == column)
            joint = pair_counts[own].toarray().T
            mask[:-1, own] = find_implausible_pairs(
                joint, counts[values], counts[values[own]], data.n_rows
            )
        return index_of, mask | mask.T
