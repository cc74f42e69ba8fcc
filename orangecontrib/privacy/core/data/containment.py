"""Vectorized subset and intersection tests between collections of itemsets."""

import numpy as np
import scipy.sparse as sp

from ..utils.arrays import find_sorted, iterate_batches
from ..utils.progress import Progress
from .itemsets import Itemsets
from .transactions import build_incidence

_BATCH_ENTRIES = 1 << 22


def find_subsets(supersets: Itemsets, subsets: Itemsets, progress: Progress) -> sp.csr_array:
    """Return a boolean matrix that is true at (i, j) if `supersets[i]` contains `subsets[j]`.

    Builds a prefix tree of `subsets`, and traverses it breadth-first for all `supersets` at once.
    """
    base = len(subsets.items)
    subset_nodes, node_count = np.zeros(len(subsets), dtype=np.int64), 1
    # A traversal state is a superset, its tree node, and the first member that it may match next.
    rows, nodes = np.arange(len(supersets)), np.zeros(len(supersets), dtype=np.int64)
    next_columns = np.zeros(len(supersets), dtype=np.int8)
    visited = [(rows, nodes)]
    for depth in range(int(subsets.sizes.max())):
        is_longer = subsets.sizes > depth
        edges, children = np.unique(
            subset_nodes[is_longer] * base + subsets.members[is_longer, depth], return_inverse=True
        )
        subset_nodes[is_longer] = node_count + children
        states = []
        for column in range(depth, supersets.members.shape[1]):
            progress(0)
            active = np.flatnonzero((next_columns <= column) & (supersets.sizes[rows] > column))
            keys = nodes[active] * base + supersets.members[rows[active], column]
            children = find_sorted(keys, edges)
            is_match = children >= 0
            columns = np.full(is_match.sum(), column + 1)
            states.append((rows[active[is_match]], node_count + children[is_match], columns))
        node_count += len(edges)
        if states:
            rows, nodes, next_columns = map(np.concatenate, zip(*states, strict=True))
            visited.append((rows, nodes))
    rows, nodes = map(np.concatenate, zip(*visited, strict=True))
    terminals = build_incidence(subset_nodes, np.arange(len(subsets)), (node_count, len(subsets)))
    return build_incidence(rows, nodes, (len(supersets), node_count)) @ terminals


def find_overlaps(
    a: sp.csr_array, rows_a: np.ndarray, b: sp.csr_array, rows_b: np.ndarray, progress: Progress
) -> np.ndarray:
    """Return, for each i, whether `a[rows_a[i]]` and `b[rows_b[i]]` share a true column."""
    overlaps = np.zeros(len(rows_a), dtype=bool)
    sizes_a, sizes_b = np.diff(a.indptr)[rows_a], np.diff(b.indptr)[rows_b]
    candidates = np.flatnonzero((sizes_a > 0) & (sizes_b > 0))
    a, b = a.sorted_indices(), b.sorted_indices()
    for batch in iterate_batches((sizes_a + sizes_b)[candidates], _BATCH_ENTRIES):
        progress(batch.start / len(candidates))
        indices = candidates[batch]
        overlaps[indices] = np.diff(a[rows_a[indices]].multiply(b[rows_b[indices]]).indptr) > 0
    return overlaps
