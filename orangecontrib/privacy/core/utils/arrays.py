"""General-purpose NumPy utilities."""

from collections.abc import Iterator

import numpy as np

from .progress import Progress, ignore_progress

_COPY_CHUNK_SIZE = 1 << 22


def expand_range_values(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Concatenate `range(start, start + length)` for each start and length."""
    values = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
    values += np.arange(len(values))
    return values


def expand_ranges(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the range index and the value of each element of the concatenated ranges."""
    range_indices = np.repeat(np.arange(len(lengths)), lengths)
    offsets = starts - np.cumsum(lengths) + lengths
    return range_indices, np.arange(len(range_indices)) + offsets[range_indices]


def iterate_batches(sizes: np.ndarray, limit: int) -> Iterator[slice]:
    """Yield consecutive slices of `sizes` that sum to at most `limit`, or have one element."""
    ends = np.cumsum(sizes)
    start = 0
    while start < len(ends):
        max_end = ends[start] - sizes[start] + limit
        stop = max(start + 1, int(np.searchsorted(ends, max_end, side="right")))
        yield slice(start, stop)
        start = stop


def concatenate_with_progress(
    arrays: list[np.ndarray], dtype: type, progress: Progress
) -> np.ndarray:
    """Concatenate one-dimensional `arrays` in chunks, so that a large copy can be cancelled."""
    result: np.ndarray = np.empty(sum(map(len, arrays)), dtype=dtype)
    offset = 0
    for array in arrays:
        for start in range(0, len(array), _COPY_CHUNK_SIZE):
            progress(offset / len(result))
            chunk = array[start : start + _COPY_CHUNK_SIZE]
            result[offset : offset + len(chunk)] = chunk
            offset += len(chunk)
    return result


def factorize_rows(
    matrix: np.ndarray, progress: Progress = ignore_progress
) -> tuple[np.ndarray, np.ndarray]:
    """Assign an id to each distinct row of an integer matrix whose entries are at least -1.

    Returns the id of each row, and the index of the first row with each id.
    """
    base = int(matrix.max(initial=0)) + 2
    keys, key_range = np.zeros(len(matrix), dtype=np.int64), 1
    for column in matrix.T:
        progress(0)
        if key_range * base >= 2**62:
            # Renumber the keys before they overflow.
            distinct_keys, keys = np.unique(keys, return_inverse=True)
            key_range = len(distinct_keys)
        keys *= base
        keys += column + 1
        key_range *= base
    progress(1)
    _, first_rows, ids = np.unique(keys, return_index=True, return_inverse=True)
    return ids, first_rows


def find_sorted(keys: np.ndarray, sorted_values: np.ndarray) -> np.ndarray:
    """Return the index of each key in `sorted_values`, or -1 if it is absent."""
    if not len(sorted_values):
        return np.full(len(keys), -1, dtype=np.intp)
    indices = np.minimum(np.searchsorted(sorted_values, keys), len(sorted_values) - 1)
    return np.where(sorted_values[indices] == keys, indices, -1)


def divide_or_zero(numerator: np.ndarray, denominator: np.ndarray | int) -> np.ndarray:
    """Divide element-wise, with the result 0 where `denominator` is 0."""
    zeros = np.zeros(np.shape(numerator))
    return np.divide(numerator, denominator, out=zeros, where=np.asarray(denominator) != 0)
