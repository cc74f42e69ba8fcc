"""Co-occurrence counts of pairs of items."""

import numpy as np
import scipy.sparse as sp

from ..utils.arrays import iterate_batches
from ..utils.progress import Progress, ignore_progress

# A sparse product costs about this many times more for each operation than BLAS.
_SPARSE_COST = 200
_BATCH_OPERATIONS = 1 << 24


def count_pairs(
    matrix: sp.csr_array, progress: Progress = ignore_progress, items: np.ndarray | None = None
) -> sp.csr_array:
    """Return items × items counts of the rows of a boolean `matrix` that have both items.

    With `items`, the result has only the rows of those.
    """
    first = matrix if items is None else matrix[:, items]
    row_count, shape = matrix.shape[0], (first.shape[1], matrix.shape[1])
    sparse_work = np.diff(first.indptr).astype(np.int64) * np.diff(matrix.indptr)
    is_dense = row_count * (shape[0] * shape[1] // _SPARSE_COST + shape[1]) < sparse_work.sum()
    batch_work = np.full(row_count, 4 * shape[1]) if is_dense else sparse_work + 1
    counts = None
    for rows in iterate_batches(batch_work, _BATCH_OPERATIONS):
        progress(rows.start / row_count)
        # A batch has at most 2**24 rows, so float32 counts exactly.
        left, right = (part[rows].astype(np.float32) for part in (first, matrix))
        product = left.toarray().T @ right.toarray() if is_dense else left.T.tocsr() @ right
        counts = product.astype(np.int64) if counts is None else counts + product.astype(np.int64)
    return sp.csr_array(shape if counts is None else counts, dtype=np.int64)


def get_pair_counts(counts: sp.csr_array, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the entries of `count_pairs` for each `first[i]` with `second[i]`."""
    rows, row_index = np.unique(first, return_inverse=True)
    columns, column_index = np.unique(second, return_inverse=True)
    selected = counts[rows][:, columns].sorted_indices()
    return selected[row_index, column_index] if len(first) else np.zeros(0, np.int64)
