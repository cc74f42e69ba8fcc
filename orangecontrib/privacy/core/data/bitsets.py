"""Converting bitsets of rows to sparse matrices."""

import numpy as np
import scipy.sparse as sp

from ..utils.arrays import iterate_batches
from ..utils.progress import Progress
from .counting import ItemBits, compact_members, count_bits

_BATCH_WORDS = 1 << 17


def match_itemsets(matrix: sp.csr_array, members: np.ndarray, progress: Progress) -> sp.csr_array:
    """Return rows × itemsets, 1 where a row of the boolean `matrix` contains the itemset."""
    used, members = compact_members(members, matrix.shape[1])
    bits = ItemBits(matrix[:, used], progress)
    parts = [sp.csr_array((0, bits.n_rows), dtype=np.float32)]
    for batch in iterate_batches(np.full(len(members), bits.bits.shape[1]), _BATCH_WORDS):
        progress(0)
        parts.append(unpack_to_matrix(bits.find_rows(members[batch]), bits.n_rows))
    return sp.vstack(parts, format="csr").T.tocsr()


def unpack_to_matrix(bits: np.ndarray, column_count: int) -> sp.csr_array:
    """Convert bitsets to the rows of a sparse matrix of ones, in time linear in the set bits."""
    row, word = np.nonzero(bits)
    words = bits[row, word]
    bit_counts = np.bitwise_count(words)
    position = np.cumsum(bit_counts, dtype=np.int64) - bit_counts
    indices = np.empty(int(bit_counts.sum(dtype=np.int64)), dtype=np.int32)
    offset = (word * 64).astype(np.int32)
    while len(words):
        below_lowest = words - np.uint64(1)
        indices[position] = offset + np.bitwise_count(~words & below_lowest)
        words &= below_lowest
        remaining = np.flatnonzero(words)
        words, offset, position = words[remaining], offset[remaining], position[remaining] + 1
    starts = np.append(0, np.cumsum(count_bits(bits))).astype(np.int32)
    ones = np.ones(len(indices), dtype=np.float32)
    return sp.csr_array((ones, indices, starts), shape=(len(bits), column_count))
