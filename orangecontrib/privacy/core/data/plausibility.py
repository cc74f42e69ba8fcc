"""Implausible pairs: values that the data nearly never has in one row."""

import numpy as np

# A pair is implausible below this lift, if chance would give it at least this many rows.
MAX_LIFT, MIN_EXPECTED_ROWS = 0.05, 3
# An item that implies a value this surely, in at least this many rows, rules out the others.
MIN_CONFIDENCE, MIN_IMPLYING_ROWS = 0.99, 10


def find_implausible_pairs(
    joint: np.ndarray, item_counts: np.ndarray, value_counts: np.ndarray, row_count: int
) -> np.ndarray:
    """Return a mask like `joint`, the counts of some items × the values of one column."""
    expected = item_counts[:, None] / row_count * value_counts
    is_implied = joint >= np.maximum(MIN_CONFIDENCE * item_counts[:, None], MIN_IMPLYING_ROWS)
    is_ruled_out = is_implied.any(axis=1, keepdims=True) & ~is_implied
    return ((expected >= MIN_EXPECTED_ROWS) & (joint < MAX_LIFT * expected)) | is_ruled_out
