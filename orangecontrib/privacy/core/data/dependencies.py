"""Dependent columns: those that reveal another column, as a code reveals its label."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..utils.progress import Progress
from .pairs import count_pairs
from .transactions import Transactions

# A column determines another if it removes this share of the errors of guessing the mode.
MIN_ERROR_REDUCTION = 0.94
# A column with fewer rows for each value, such as a name, predicts anything by chance.
MIN_ROWS_PER_VALUE = 3
# A column is in order if adjacent rows differ at most this often, as a share of chance.
MAX_DIFFERENCE_RATIO = 0.15


class NumericColumn(NamedTuple):
    """The `cells` of a numeric or date column, with NaN for unknown."""

    name: str
    cells: np.ndarray


def find_dependent_columns(data: Transactions, progress: Progress) -> np.ndarray:
    """Return columns × columns, true where the first column nearly determines the second."""
    column_count = len(data.attributes)
    if not column_count:
        return np.zeros((0, 0), dtype=bool)
    values = np.flatnonzero((data.item_columns >= 0) & (data.item_counts > 0))
    pairs = count_pairs(data.matrix[:, values], progress).tocoo()
    column_of = data.item_columns[values]
    column, target = column_of[pairs.row], column_of[pairs.col]

    # For each pair of columns: the rows in which both are known, and the correct predictions.
    known, correct, correct_by_mode = np.zeros((3, column_count, column_count))
    np.add.at(known, (column, target), pairs.data)
    best, totals = np.zeros((2, len(values), column_count), dtype=pairs.dtype)
    np.maximum.at(best, (pairs.row, target), pairs.data)
    np.add.at(totals, (pairs.col, column), pairs.data)
    np.add.at(correct, column_of, best)
    np.maximum.at(correct_by_mode, column_of, totals)

    mode_errors = known - correct_by_mode.T
    determines = (mode_errors > 0) & (known - correct <= (1 - MIN_ERROR_REDUCTION) * mode_errors)
    value_counts = np.bincount(column_of, minlength=column_count)
    determines &= known >= MIN_ROWS_PER_VALUE * value_counts[:, None]
    np.fill_diagonal(determines, False)
    return determines


def group_dependent_columns(determines: np.ndarray) -> np.ndarray:
    """Return a group index for each column. The columns of a group must change together."""
    return connected_components(determines, directed=False)[1]


def find_revealing_columns(
    data: Transactions,
    numeric_columns: Sequence[NumericColumn],
    targets: Collection[str],
    progress: Progress,
) -> dict[str, str]:
    """Map each numeric column that predicts one of the columns `targets` to that column.

    A number predicts a column if rows that are adjacent in its order nearly always share a value,
    as they do if the column was discretized from it, or if it is the column's code.
    """
    revealing = {}
    for name, cells in numeric_columns if targets else ():
        progress(0)
        shuffled = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(cells)))
        order = shuffled[np.argsort(cells[shuffled], kind="stable")]
        for target in sorted(set(targets) - {name}):
            progress(0)
            if _is_in_order(data.cells[order, data.attributes.index(target)]):
                revealing[name] = target
    return revealing


def find_sorted_items(data: Transactions) -> np.ndarray:
    """Return a mask of the values of columns in which nearly every row repeats the previous."""
    return np.array([*map(_is_in_order, data.cells.T), False])[data.item_columns]


def _is_in_order(cells: np.ndarray) -> bool:
    """Whether adjacent known `cells` differ far less often than by chance."""
    cells = cells[cells >= 0]
    shares = np.bincount(cells) / max(1, len(cells))
    # Even a sorted column differs once at each boundary between two values.
    boundary_count = np.count_nonzero(shares) - 1
    expected = max(0, len(cells) - 1) * (1 - shares @ shares)
    excess = np.count_nonzero(cells[1:] != cells[:-1]) - boundary_count
    return bool(
        expected >= max(3, 2 * boundary_count) and excess <= MAX_DIFFERENCE_RATIO * expected
    )
