"""Support counting with bitsets."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from ..utils.arrays import expand_ranges, iterate_batches
from ..utils.progress import Progress, ignore_progress

# The temporary arrays of a batch of this many words fit in the CPU cache.
_BATCH_WORDS = 1 << 15
_BATCH_ROWS = 1 << 12
# The cost of a random access to a word, relative to a sequential access.
_RANDOM_ACCESS_COST = 6


def count_bits(bits: np.ndarray) -> np.ndarray:
    """Return the number of set bits along the last axis."""
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.uint32).astype(np.int64)


def unpack_bits(bits: np.ndarray, length: int) -> np.ndarray:
    """Convert the words along the last axis to `length` booleans."""
    octets = np.ascontiguousarray(bits).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=length, bitorder="little").view(bool)


class ItemBits:
    """For each item of a rows × items matrix, a bitset of its rows in 64-bit words.

    An extra last bitset contains all rows, so the padding of itemsets (-1) has no effect.
    """

    def __init__(self, matrix: sp.csr_array, progress: Progress = ignore_progress) -> None:
        self.n_rows, item_count = matrix.shape
        self.word_count = max(1, -(-self.n_rows // 64))
        self.bits = np.zeros((item_count + 1, self.word_count), dtype=np.uint64)
        for start in range(0, self.n_rows, _BATCH_ROWS):
            progress(0)
            bounds = matrix.indptr[start : start + _BATCH_ROWS + 1]
            rows, lengths = np.arange(start, start + len(bounds) - 1), np.diff(bounds)
            word_indices, masks = rows >> 6, np.uint64(1) << (rows & 63).astype(np.uint64)
            items = matrix.indices[bounds[0] : bounds[-1]].astype(np.intp)
            flat_indices = items * self.word_count + np.repeat(word_indices, lengths)
            np.add.at(self.bits.reshape(-1), flat_indices, np.repeat(masks, lengths))
            np.add.at(self.bits[-1], word_indices, masks)

    def find_rows(self, members: np.ndarray) -> np.ndarray:
        """Return, for each itemset, the bitset of the rows that contain it."""
        if not members.shape[1]:
            return self.bits[np.full(len(members), -1)]
        row_bits = self.bits[members[:, 0]]
        for column in members.T[1:]:
            row_bits &= self.bits[column]
        return row_bits

    def count(self, members: np.ndarray, progress: Progress = ignore_progress) -> np.ndarray:
        """Return the number of rows that contain each itemset."""
        counts = np.zeros(len(members), dtype=np.int64)
        step = max(1, _BATCH_WORDS // self.word_count)
        for start in range(0, len(members), step):
            progress(start / len(members))
            batch = members[start : start + step]
            batch = batch[:, (batch >= 0).any(axis=0)]
            counts[start : start + step] = count_bits(self.find_rows(batch))
        return counts

    def count_extensions(
        self,
        prefixes: np.ndarray,
        extension_counts: np.ndarray,
        added_items: np.ndarray,
        progress: Progress = ignore_progress,
    ) -> np.ndarray:
        """Return the support count of each itemset that is a prefix plus one added item.

        Prefix i is extended with each of the next `extension_counts[i]` entries of `added_items`.
        """
        counts = np.empty(len(added_items), dtype=np.int64)
        ends = np.cumsum(extension_counts)
        costs = np.minimum(extension_counts, 4) * self.word_count
        for batch in iterate_batches(costs, 2 * _BATCH_WORDS):
            progress(batch.start / len(extension_counts))
            span = slice(ends[batch.start] - extension_counts[batch.start], ends[batch.stop - 1])
            prefix_bits = self.find_rows(prefixes[batch])
            prefix_indices = np.repeat(np.arange(len(prefix_bits)), extension_counts[batch])
            is_nonzero = prefix_bits != 0
            items = added_items[span]
            if np.count_nonzero(is_nonzero) * _RANDOM_ACCESS_COST < is_nonzero.size:
                counts[span] = self._count_sparse(prefix_bits, is_nonzero, prefix_indices, items)
            else:
                counts[span] = self._count_dense(prefix_bits, prefix_indices, items)
        return counts

    def _count_dense(
        self, prefix_bits: np.ndarray, prefix_indices: np.ndarray, items: np.ndarray
    ) -> np.ndarray:
        """Count the rows in both `prefix_bits[prefix_indices[i]]` and the bitset of `items[i]`."""
        counts = np.empty(len(items), dtype=np.int64)
        step = max(1, 2 * _BATCH_WORDS // self.word_count)
        for start in range(0, len(items), step):
            intersection = self.bits[items[start : start + step]]
            intersection &= prefix_bits[prefix_indices[start : start + step]]
            counts[start : start + step] = count_bits(intersection)
        return counts

    def _count_sparse(
        self,
        prefix_bits: np.ndarray,
        is_nonzero: np.ndarray,
        prefix_indices: np.ndarray,
        items: np.ndarray,
    ) -> np.ndarray:
        """Count as `_count_dense` does, but read only the nonzero words of each prefix."""
        nonzero = np.flatnonzero(is_nonzero)
        bounds = np.searchsorted(nonzero, np.arange(len(prefix_bits) + 1) * self.word_count)
        extensions, entries = expand_ranges(bounds[prefix_indices], np.diff(bounds)[prefix_indices])
        item_offsets = items.astype(np.intp) * self.word_count
        item_words = self.bits.reshape(-1)[
            item_offsets[extensions] + (nonzero % self.word_count)[entries]
        ]
        intersection = item_words & prefix_bits.reshape(-1)[nonzero][entries]
        return np.bincount(extensions, np.bitwise_count(intersection), len(items)).astype(np.int64)


def compact_members(members: np.ndarray, n_items: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the items that occur in `members`, and `members` as indices into those items."""
    is_used = np.zeros(n_items + 1, dtype=bool)
    is_used[members] = True
    is_used[-1] = False
    return np.flatnonzero(is_used), np.where(is_used, np.cumsum(is_used) - 1, -1)[members]


def count_itemsets(
    matrix: sp.csr_array, members: np.ndarray, progress: Progress = ignore_progress
) -> np.ndarray:
    """Return the number of rows of `matrix` that contain each itemset of `members`."""
    used_items, members = compact_members(members, matrix.shape[1])
    return ItemBits(matrix[:, used_items], progress).count(members, progress)
