"""Dependencies between columns that only their cells show."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

MIN_PERSON_COUNT = 10
MAX_ROWS_PER_PERSON = 50
# A column is constant per person if it varies this much less within a person than by chance.
_MAX_CHANGE_RATIO = 0.1
_MIN_EXPECTED_CHANGES = 8
_SAMPLE_SIZE = 2000
_MIN_SPARE_ROWS = 10
_RESIDUAL_TOLERANCE = 1e-6
_MIN_COPIED_SHARE = 0.25


def count_constant_columns(ids: np.ndarray, columns: Iterable[np.ndarray], is_ordered: bool) -> int:
    """Count the `columns` that are nearly constant among rows with equal `ids`.

    All arrays are codes with -1 for unknown. If `ids` are ranks of numbers, a column that merely
    bins or rescales them is not counted.
    """
    order = np.argsort(ids, kind="stable")
    order = order[ids[order] >= 0]
    is_same_id = np.diff(ids[order]) == 0
    constant_count = 0
    for codes in columns:
        shares = np.bincount(codes[order] + 1) / len(order)
        expected_changes = is_same_id.sum() * (1 - (shares**2).sum())
        is_change = np.diff(codes[order]) != 0
        is_binning = is_ordered and is_change.sum() < np.count_nonzero(shares)
        is_constant = is_change[is_same_id].sum() <= _MAX_CHANGE_RATIO * expected_changes
        if expected_changes >= _MIN_EXPECTED_CHANGES and is_constant and not is_binning:
            constant_count += 1
    return constant_count


def find_aggregates(protected: Sequence[np.ndarray], candidates: Sequence[np.ndarray]) -> list[int]:
    """Return the indices of the numeric `candidates` that are aggregates of a `protected` column.

    It finds sums, means and products with earlier candidates, and minima, maxima and medians.
    Orange's Aggregate Columns records no `compute_value` for these.
    """
    if not protected or not candidates:
        return []
    step = max(1, len(protected[0]) // _SAMPLE_SIZE)
    matrix = np.column_stack([column[::step] for column in (*protected, *candidates)])
    with np.errstate(divide="ignore", invalid="ignore"):
        log_matrix = np.log(abs(matrix))
    indices = {
        index
        for scaled in (matrix, log_matrix)
        for index in _find_linear_combinations(scaled, len(protected))
    }
    sources, others = matrix.T[: len(protected)], matrix.T[len(protected) :]
    indices |= {
        index
        for index, column in enumerate(others)
        if any(_is_partial_copy(source, column) for source in sources)
    }
    return sorted(indices)


def _find_linear_combinations(matrix: np.ndarray, protected_count: int) -> list[int]:
    """Find the columns that are linear in the earlier ones only with the protected ones."""
    is_finite = np.isfinite(matrix)
    is_usable = is_finite.mean(axis=0) > 0.5
    matrix = np.where(is_usable, matrix, 0)[is_finite[:, is_usable].all(axis=1)]
    if len(np.unique(matrix, axis=0)) < matrix.shape[1] + _MIN_SPARE_ROWS:
        return []
    with_protected = _find_dependent_columns(matrix)[protected_count:]
    without_protected = _find_dependent_columns(matrix[:, protected_count:])
    return np.flatnonzero(with_protected & ~without_protected).tolist()


def _find_dependent_columns(matrix: np.ndarray) -> np.ndarray:
    """Return a mask of the columns that are affine combinations of earlier columns."""
    basis = np.empty((len(matrix), 0))
    is_dependent = np.ones(matrix.shape[1], dtype=bool)
    for index, column in enumerate((matrix - matrix.mean(axis=0)).T):
        residual = column - basis @ (column @ basis)
        norm = np.linalg.norm(residual)
        if np.ptp(column) and norm > _RESIDUAL_TOLERANCE * np.linalg.norm(column):
            basis = np.column_stack([basis, residual / norm])
            is_dependent[index] = False
    return is_dependent


def _is_partial_copy(source: np.ndarray, column: np.ndarray) -> bool:
    """Return whether `column` equals `source` often, and far more often than by chance."""
    match_count = np.count_nonzero(source == column)
    chance_count = np.count_nonzero(np.random.default_rng(0).permutation(source) == column)
    return bool(match_count >= max(_MIN_COPIED_SHARE * len(source), 4 * chance_count, 10))
