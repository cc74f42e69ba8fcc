"""Matching of the rows of a release with those of the original, by content.

The distance between two rows is the number of items lost or gained, whichever is larger. In a
table it is the number of cells that differ. It is a metric, so pairing equal rows first is optimal.
"""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment

from ..utils.progress import Progress

UNMATCHED = -1

# Up to this many pairs of rows, the assignment problem is solved exactly.
_MAX_EXACT_PAIRS = 2_000_000
# The fields that changed most get a group each, and all other fields share a few groups.
_SINGLE_GROUP_COUNT, _SHARED_GROUP_COUNT = 40, 8
_MAX_DISTANCES = (2, 3, 4, 6, 8, 12, 16, 24)
# For each distance, the limits on the rounds of hashing and on the rows hashed in all of them.
_MAX_ROUNDS, _MAX_HASHED_ROWS = 40, 2_000_000


def match_rows(
    original: sp.csr_array, released: sp.csr_array, columns: np.ndarray, progress: Progress
) -> np.ndarray:
    """Return a distinct row of `original` for each row of `released`, at a low total distance.

    `columns` has the column index of each item, or -1 for a basket item. If `released` has more
    rows, the surplus is `UNMATCHED`.

    Equal rows are paired first. While too many remain for an exact solution, rows are hashed
    without some fields (columns or basket items), and close rows with equal hashes are paired.
    """
    matcher = _RowMatcher(original, released)
    matcher.pair_by_hash(np.zeros(len(columns), dtype=bool), 0)
    if not matcher.is_small:
        _pair_close_rows(matcher, columns, progress)
    progress(1)
    if matcher.is_small:
        matcher.pair_optimally()
    else:
        matcher.pair_by_hash(np.ones(len(columns), dtype=bool), len(columns))
    return matcher.source_rows


def compute_distances(first: sp.csr_array, second: sp.csr_array) -> np.ndarray:
    """Return the distance between row i of `first` and row i of `second`, for each i."""
    sizes = np.maximum(np.diff(first.indptr), np.diff(second.indptr))
    return sizes - np.diff(first.multiply(second).indptr)


def has_same_order(original: sp.csr_array, released: sp.csr_array) -> bool:
    """Return whether rows with the same index agree clearly more than random rows do."""
    if original.shape != released.shape:
        return False
    before, after = _count_items(original), _count_items(released)
    expected = before @ (after / original.shape[0])
    maximum = np.minimum(before, after).sum()
    return bool(original.multiply(released).nnz - expected >= 0.5 * (maximum - expected) - 1e-6)


class _RowMatcher:
    """A partial matching, with the unmatched rows of both tables."""

    def __init__(self, original: sp.csr_array, released: sp.csr_array) -> None:
        self.original, self.released = original, released
        self.source_rows = np.full(released.shape[0], UNMATCHED)
        self._original_rows = np.arange(original.shape[0])
        self._released_rows = np.arange(released.shape[0])
        self._weights = np.random.default_rng(0).integers(
            2**64, size=original.shape[1], dtype=np.uint64
        )

    @property
    def is_small(self) -> bool:
        return len(self._original_rows) * len(self._released_rows) <= _MAX_EXACT_PAIRS

    def pair_by_hash(self, is_ignored: np.ndarray, max_distance: int) -> np.ndarray:
        """Pair rows that differ only in ignored items. Return how often each item differed."""
        weights = np.where(is_ignored, np.uint64(0), self._weights)
        index_bits = max(self.original.shape[0], self.released.shape[0]).bit_length()
        old_hashes, old = _sort_hashes(self.original @ weights, index_bits)
        new_hashes, new = _sort_hashes(self.released @ weights, index_bits)
        # The k-th released row with a hash is paired with the k-th original row that has it.
        ranks = np.arange(len(new)) - np.searchsorted(new_hashes, new_hashes)
        positions = np.searchsorted(old_hashes, new_hashes) + ranks
        has_partner = positions < np.searchsorted(old_hashes, new_hashes, side="right")
        old, new = old[positions[has_partner]], new[has_partner]

        before, after = self.original[old], self.released[new]
        is_close = compute_distances(before, after) <= max_distance
        if is_close.any():
            self._add_pairs(old[is_close], new[is_close])
        return _count_items((before != after)[is_close])

    def pair_optimally(self) -> None:
        """Pair all remaining rows at the minimum total distance."""
        old_sizes, new_sizes = np.diff(self.original.indptr), np.diff(self.released.indptr)
        common = (self.original.astype(np.int32) @ self.released.T).toarray()
        # A row without a partner costs its size, so a pair saves its smaller size plus its overlap.
        savings = np.minimum.outer(old_sizes, new_sizes) + common
        self._add_pairs(*linear_sum_assignment(savings, maximize=True))

    def _add_pairs(self, old: np.ndarray, new: np.ndarray) -> None:
        """Record pairs, given as indices among the unmatched rows, and remove them from those."""
        self.source_rows[self._released_rows[new]] = self._original_rows[old]
        old = np.delete(np.arange(len(self._original_rows)), old)
        new = np.delete(np.arange(len(self._released_rows)), new)
        self.original, self._original_rows = self.original[old], self._original_rows[old]
        self.released, self._released_rows = self.released[new], self._released_rows[new]


def _pair_close_rows(matcher: _RowMatcher, columns: np.ndarray, progress: Progress) -> None:
    """Pair rows at increasing distances, until `matcher` is small or the rounds are used up."""
    groups = _group_items(matcher, columns)
    group_count = int(groups.max(initial=0)) + 1
    edit_counts = np.ones(group_count)

    def pair_without(ignored_groups: np.ndarray | int, max_distance: int) -> None:
        differences = matcher.pair_by_hash(np.isin(groups, ignored_groups), max_distance)
        edit_counts[:] += np.bincount(groups, differences, group_count)

    for group in range(group_count):
        progress(0.4 * group / group_count)
        if matcher.is_small:
            return
        pair_without(group, 1)

    rng = np.random.default_rng(0)
    for index, max_distance in enumerate(_MAX_DISTANCES):
        row_count = max(1, matcher.original.shape[0], matcher.released.shape[0])
        for _ in range(min(_MAX_ROUNDS, 1 + _MAX_HASHED_ROWS // row_count)):
            progress(0.4 + 0.6 * index / len(_MAX_DISTANCES))
            if matcher.is_small:
                return
            # A basket has few of the items, so many groups can be ignored at once.
            size = rng.integers(max_distance, max(max_distance, group_count // 2) + 1)
            # Groups that were edited in earlier pairs are the most likely to be edited again.
            priorities = rng.exponential(size=group_count) / np.sqrt(edit_counts)
            pair_without(np.argsort(priorities)[:size], max_distance)


def _group_items(matcher: _RowMatcher, columns: np.ndarray) -> np.ndarray:
    """Return the group of each item. Group 0 is the field whose totals changed most."""
    keys = np.where(columns < 0, -1 - np.arange(len(columns)), columns)
    fields = np.unique(keys, return_inverse=True)[1]
    changes = np.abs(_count_items(matcher.original) - _count_items(matcher.released))
    ranks = np.argsort(np.argsort(-np.bincount(fields, changes), kind="stable"))
    return np.minimum(ranks, _SINGLE_GROUP_COUNT + ranks % _SHARED_GROUP_COUNT)[fields]


def _sort_hashes(hashes: np.ndarray, index_bits: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the truncated hashes in order, and their indices. Faster than a stable argsort."""
    keys = np.sort(hashes << index_bits | np.arange(len(hashes), dtype=np.uint64))
    return keys >> index_bits, (keys & (2**index_bits - 1)).astype(np.intp)


def _count_items(matrix: sp.csr_array) -> np.ndarray:
    return np.bincount(matrix.indices, minlength=matrix.shape[1])
