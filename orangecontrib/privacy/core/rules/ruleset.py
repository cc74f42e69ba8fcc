"""A collection of association rules, stored as arrays with exact support counts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..data.containment import find_overlaps, find_subsets
from ..data.itemsets import Itemsets, normalize_members, stack_members
from ..data.transactions import Item, Transactions, build_incidence
from ..utils.arrays import divide_or_zero, factorize_rows, find_sorted
from ..utils.progress import Progress, ignore_progress, scale_progress
from .thresholds import Thresholds

ARROW = " → "
_PRUNING_MIN_RULES = 2000
_BATCH_SIZE = 1 << 13


@dataclass(frozen=True, eq=False)
class Rules:
    """Rule i is `itemsets[left[i]] → itemsets[right[i]]`, and `union[i]` is their union.

    The itemsets are distinct and shared between rules, so a function of one side is computed once
    per itemset. Itemset 0 is the empty set. A frequent itemset is represented as a rule with an
    empty antecedent, so code that handles rules also handles itemsets.
    """

    itemsets: Itemsets
    union: np.ndarray
    left: np.ndarray
    right: np.ndarray

    @classmethod
    def from_sides(cls, items: Sequence[Item], left: np.ndarray, right: np.ndarray) -> Rules:
        """Build uncounted rules from two matrices in the format of `Itemsets.members`."""
        return cls.from_side_indices(
            items, stack_members(left, right), *np.arange(2 * len(left)).reshape(2, -1)
        )

    @classmethod
    def from_side_indices(
        cls,
        items: Sequence[Item],
        sides: np.ndarray,
        left: np.ndarray,
        right: np.ndarray,
        progress: Progress = ignore_progress,
    ) -> Rules:
        """Build the uncounted rules `sides[left[i]] → sides[right[i]]`."""
        blocks = [np.zeros((1, 0), dtype=np.int32), sides]
        for start in range(0, len(left), _BATCH_SIZE):
            progress(start / len(left))
            batch = slice(start, start + _BATCH_SIZE)
            blocks.append(normalize_members(np.hstack([sides[left[batch]], sides[right[batch]]])))
        members = stack_members(*blocks)
        ids, first_rows = factorize_rows(members, scale_progress(progress, 1, 1))
        side_ids, union_ids = np.split(ids[1:], [len(sides)])
        itemsets = Itemsets.from_members(items, members[first_rows])
        return cls(itemsets, union_ids, side_ids[left], side_ids[right])

    @classmethod
    def merge(cls, first: Rules, second: Rules) -> Rules:
        """Return the union of two collections counted in one table. Items are matched by name."""
        first, second = (
            first.drop_unused_itemsets(),
            second.drop_unused_itemsets().reindex(first.items),
        )
        members = stack_members(first.itemsets.members, second.itemsets.members)
        counts = np.append(first.itemsets.counts, second.itemsets.counts)
        ids, first_rows = factorize_rows(members)
        first_ids, second_ids = np.split(ids, [len(first.itemsets)])
        return cls(
            replace(second.itemsets, members=members[first_rows], counts=counts[first_rows]),
            np.append(first_ids[first.union], second_ids[second.union]),
            np.append(first_ids[first.left], second_ids[second.left]),
            np.append(first_ids[first.right], second_ids[second.right]),
        ).drop_duplicates()

    def __len__(self) -> int:
        return len(self.union)

    def __getitem__(self, index: np.ndarray | slice) -> Rules:
        return Rules(self.itemsets, self.union[index], self.left[index], self.right[index])

    @property
    def items(self) -> tuple[Item, ...]:
        return self.itemsets.items

    @property
    def n_rows(self) -> int:
        return self.itemsets.n_rows

    @property
    def are_itemsets(self) -> bool:
        """Whether the collection is not empty and every antecedent is."""
        return len(self) > 0 and not self.itemsets.sizes[self.left].any()

    @property
    def union_members(self) -> np.ndarray:
        return self.itemsets.members[self.union]

    @property
    def left_members(self) -> np.ndarray:
        return self.itemsets.members[self.left]

    @property
    def right_members(self) -> np.ndarray:
        return self.itemsets.members[self.right]

    @property
    def count(self) -> np.ndarray:
        """The number of rows that contain both sides of each rule."""
        return self.itemsets.counts[self.union]

    @property
    def left_count(self) -> np.ndarray:
        return self.itemsets.counts[self.left]

    @property
    def right_count(self) -> np.ndarray:
        return self.itemsets.counts[self.right]

    @property
    def support(self) -> np.ndarray:
        return divide_or_zero(self.count, self.n_rows)

    @property
    def confidence(self) -> np.ndarray:
        return divide_or_zero(self.count, self.left_count)

    @property
    def lift(self) -> np.ndarray:
        return divide_or_zero(self.count * self.n_rows, self.left_count * self.right_count)

    def is_strong(self, thresholds: Thresholds) -> np.ndarray:
        """Return a mask of the rules that reach `thresholds`."""
        return thresholds.is_strong(self.count, self.left_count, self.n_rows)

    def count_items(self) -> np.ndarray:
        """Return the number of rules that contain each item."""
        return np.bincount(self.union, minlength=len(self.itemsets)) @ self.itemsets.matrix

    def get_side_labels(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the text of the antecedents and the text of the consequents."""
        used, (left, right) = self._find_used_itemsets(self.left, self.right)
        labels = self.itemsets[used].format_labels()
        return labels[left], labels[right]

    def labels(self) -> list[str]:
        """Return the text of each rule, such as "bread, butter → milk"."""
        return [f"{a}{ARROW}{c}" if a else c for a, c in zip(*self.get_side_labels(), strict=True)]

    def drop_unused_itemsets(self) -> Rules:
        """Return the same rules without the itemsets that no rule refers to."""
        empty_set = np.arange(len(self.itemsets))[:1]
        used, indices = self._find_used_itemsets(self.union, self.left, self.right, empty_set)
        return Rules(self.itemsets[used], *indices[:3])

    def drop_duplicates(self) -> Rules:
        """Return the distinct rules, in the order of first occurrence."""
        _, first = np.unique(self._compute_keys(np.arange(len(self.itemsets))), return_index=True)
        return self[np.sort(first)]

    def reindex(self, items: Sequence[Item]) -> Rules:
        """Index the rules by `items`, matched by name. Missing items in use are appended."""
        if tuple(items) == self.items:
            return self
        rules = self.drop_unused_itemsets()
        return replace(rules, itemsets=rules.itemsets.reindex(items))

    def recount(self, data: Transactions, progress: Progress = ignore_progress) -> Rules:
        """Return the rules with their counts in `data`. Items are matched by name."""
        rules = self.drop_unused_itemsets()
        return replace(rules, itemsets=rules.itemsets.recount(data, progress))

    def find_in(self, other: Rules) -> np.ndarray:
        """Return the index of each rule in `other`, or -1. Items are matched by name."""
        if not len(other):
            return np.full(len(self), -1, dtype=np.intp)
        if self.itemsets is other.itemsets:
            own_ids = other_ids = np.arange(len(self.itemsets))
        else:
            own_ids, other_ids = self.itemsets.factorize_with(other.itemsets)
        keys = other._compute_keys(other_ids)
        order = np.argsort(keys)
        indices = find_sorted(self._compute_keys(own_ids), keys[order])
        return np.where(indices >= 0, order[indices], -1)

    def is_specific_form_of(
        self, general: Rules, progress: Progress = ignore_progress
    ) -> np.ndarray:
        """Return a mask of the rules whose two sides contain those of some `general` rule."""
        if not len(self) or not len(general):
            return np.zeros(len(self), dtype=bool)
        general = general.reindex(self.items)
        sizes = general.itemsets.sizes[general.union]
        if len(general) > _PRUNING_MIN_RULES and sizes.min() < sizes.max():
            # The shortest general rules match most rules, and make most longer ones redundant.
            short, long = general[sizes == sizes.min()], general[sizes > sizes.min()]
            is_specific = self.is_specific_form_of(short, progress)
            long = long[~long.is_specific_form_of(short, progress)]
            is_specific[~is_specific] = self[~is_specific].is_specific_form_of(long, progress)
            return is_specific
        lefts, (left,) = self._find_used_itemsets(self.left)
        rights, (right,) = self._find_used_itemsets(self.right)
        general_lefts, (general_left,) = general._find_used_itemsets(general.left)
        general_rights, (general_right,) = general._find_used_itemsets(general.right)
        in_left = find_subsets(self.itemsets[lefts], general.itemsets[general_lefts], progress)
        in_right = find_subsets(self.itemsets[rights], general.itemsets[general_rights], progress)
        pairs = build_incidence(
            general_left, general_right, (len(general_lefts), len(general_rights))
        )
        # `in_left @ pairs` has, for each antecedent, the general consequents that it can match.
        return find_overlaps(in_left @ pairs, left, in_right, right, progress)

    def _compute_keys(self, ids: np.ndarray) -> np.ndarray:
        """Return one integer per rule, which encodes the `ids` of its two itemsets."""
        return ids[self.left].astype(np.int64) << 32 | ids[self.right]

    def _find_used_itemsets(self, *index_arrays: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return the itemsets that `index_arrays` refer to, and the arrays reindexed to those."""
        is_used = np.zeros(len(self.itemsets), dtype=bool)
        for indices in index_arrays:
            is_used[indices] = True
        mapping = np.cumsum(is_used) - 1
        return np.flatnonzero(is_used), [mapping[indices] for indices in index_arrays]
