"""A collection of itemsets, stored as one padded matrix of item indices."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
import scipy.sparse as sp

from ..utils.arrays import expand_ranges, factorize_rows
from ..utils.progress import Progress, ignore_progress
from .counting import count_itemsets
from .transactions import Item, Transactions, build_incidence, find_item_indices

ITEM_SEPARATOR = ", "


def pad_itemsets(itemsets: Iterable[Iterable[int]]) -> np.ndarray:
    """Convert collections of item indices to a matrix in the format of `Itemsets.members`."""
    lists = [list(items) for items in itemsets]
    sizes = np.array([len(items) for items in lists], dtype=np.intp)
    members = np.full((len(lists), sizes.max(initial=0)), -1, dtype=np.int32)
    members[expand_ranges(np.zeros_like(sizes), sizes)] = list(chain.from_iterable(lists))
    return normalize_members(members)


def normalize_members(members: np.ndarray) -> np.ndarray:
    """Sort each row, remove its duplicate items and move the padding (-1) to the end."""
    # As an unsigned integer, the padding is the largest value.
    members = np.sort(members.astype(np.uint32), axis=1).view(np.int32)
    is_duplicate = (members[:, 1:] == members[:, :-1]) & (members[:, 1:] >= 0)
    if is_duplicate.any():
        members[:, 1:][is_duplicate] = -1
        return normalize_members(members)
    return members[:, : int((members >= 0).any(axis=0).sum())]


def stack_members(*matrices: np.ndarray) -> np.ndarray:
    """Stack member matrices vertically, padding them to a common width."""
    width = max(matrix.shape[1] for matrix in matrices)
    members = np.full((sum(map(len, matrices)), width), -1, dtype=np.result_type(*matrices))
    start = 0
    for matrix in matrices:
        members[start : start + len(matrix), : matrix.shape[1]] = matrix
        start += len(matrix)
    return members


@dataclass(frozen=True, eq=False)
class Itemsets:
    """Subsets of `items`, with their support counts in a table of `n_rows` rows.

    Each row of `members` has the item indices of one itemset in ascending order, padded with -1.
    Until the itemsets are counted, `n_rows` and all `counts` are 0.
    """

    items: tuple[Item, ...]
    members: np.ndarray
    counts: np.ndarray
    n_rows: int

    @classmethod
    def from_members(cls, items: Sequence[Item], members: np.ndarray) -> Itemsets:
        """Build uncounted itemsets."""
        return cls(tuple(items), members, np.zeros(len(members), dtype=np.int64), 0)

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, index: np.ndarray | slice) -> Itemsets:
        return replace(self, members=self.members[index], counts=self.counts[index])

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of items in each itemset."""
        return (self.members >= 0).sum(axis=1)

    @cached_property
    def matrix(self) -> sp.csr_array:
        """The itemsets × items incidence matrix."""
        rows, columns = np.nonzero(self.members >= 0)
        return build_incidence(rows, self.members[rows, columns], (len(self), len(self.items)))

    def gather_values(self, item_values: np.ndarray, padding: float | bool = 0) -> np.ndarray:
        """Return `members` with item i replaced by `item_values[i]`, and -1 by `padding`."""
        return np.append(item_values, np.array(padding, dtype=item_values.dtype))[self.members]

    def format_labels(self) -> np.ndarray:
        """Return an object array with each itemset in the format of the Associate add-on."""
        item_labels = np.array([item.label for item in self.items], dtype=object)
        labels = np.full(len(self), "", dtype=object)
        for size in range(1, self.members.shape[1] + 1):
            rows = np.flatnonzero(self.sizes == size)
            member_labels = item_labels[self.members[rows, :size]].tolist()
            labels[rows] = list(map(ITEM_SEPARATOR.join, member_labels))
        return labels

    def reindex(self, items: Sequence[Item]) -> Itemsets:
        """Index the itemsets by `items`, matched by name. Missing items in use are appended."""
        if tuple(items) == self.items:
            return self
        mapping = find_item_indices(self.items, items)
        used = np.unique(self.members[self.members >= 0])
        missing = used[mapping[used] < 0]
        mapping[missing] = len(items) + np.arange(len(missing))
        all_items = (*items, *(self.items[item] for item in missing))
        return replace(
            self, items=all_items, members=normalize_members(self.gather_values(mapping, -1))
        )

    def recount(self, data: Transactions, progress: Progress = ignore_progress) -> Itemsets:
        """Return the itemsets with their counts in `data`. Items are matched by name."""
        counts = count_itemsets(data.reindex(self.items).matrix, self.members, progress)
        return replace(self, counts=counts, n_rows=data.n_rows)

    def factorize_with(self, other: Itemsets) -> tuple[np.ndarray, np.ndarray]:
        """Return ids for these itemsets and for `other`. Equal itemsets get equal ids."""
        ids, _ = factorize_rows(stack_members(self.members, other.reindex(self.items).members))
        return ids[: len(self)], ids[len(self) :]
