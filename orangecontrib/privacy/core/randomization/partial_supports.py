"""Partial supports: the rows that contain exactly 0, 1, … items of an itemset."""

from collections.abc import Iterator

import numpy as np

from ..data.counting import ItemBits
from ..utils.progress import Progress

_BATCH_WORDS = 1 << 15


def partition_rows_by_overlap(bits: ItemBits, members: np.ndarray) -> np.ndarray:
    """Return bitsets of the rows that contain exactly 0, 1, … items of each itemset.

    The shape is overlap × itemsets × words.
    """
    bitsets = np.zeros((members.shape[1] + 1, len(members), bits.word_count), dtype=np.uint64)
    bitsets[0] = bits.bits[-1]
    for size, items in enumerate(members.T, 1):
        with_item = bitsets[:size] & bits.bits[items]
        bitsets[:size] ^= with_item
        bitsets[1 : size + 1] |= with_item
    return bitsets


def iterate_itemset_batches(count: int, bits: ItemBits, progress: Progress) -> Iterator[slice]:
    """Split `count` itemsets into slices whose bitsets fit in the CPU cache."""
    batch_size = max(1, _BATCH_WORDS // bits.word_count)
    for start in range(0, count, batch_size):
        progress(start / count)
        yield slice(start, start + batch_size)
