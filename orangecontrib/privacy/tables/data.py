"""Orange's data tables as transactions, and baskets as Orange's sparse tables."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
import scipy.sparse as sp
from Orange.data import (
    ContinuousVariable,
    DiscreteVariable,
    Domain,
    StringVariable,
    Table,
    Variable,
)

from ..core.data.transactions import UNKNOWN, Item, Transactions, build_incidence
from ..core.utils.arrays import concatenate_with_progress
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress, scale_progress
from .cells import format_value

# Associate takes any number stored in a sparse table as present, even NaN. So the items that a
# basket only might hold are listed in this text column instead.
UNKNOWN_ITEMS = "Unknown items"
MAX_WEIGHTED_ROWS = 20_000_000


def get_row_weights(table: Table) -> np.ndarray:
    """Return how many times each row counts. Raise `PrivacyError` unless all are whole numbers."""
    if not table.has_weights():
        return np.ones(len(table), dtype=np.intp)
    weights = np.asarray(table.W, dtype=float).ravel()
    is_whole = np.isfinite(weights) & (weights >= 0) & (weights == np.floor(weights))
    if not is_whole.all():
        row = int(is_whole.argmin())
        raise PrivacyError(
            f"Row {row + 1:,} has the weight {weights[row]:g}. Row weights must be whole numbers "
            "that say how many times each row occurs. Round the weights or remove them."
        )
    if weights.sum() > MAX_WEIGHTED_ROWS:
        raise PrivacyError(
            f"The row weights add up to {weights.sum():,.0f}. "
            f"The limit is {MAX_WEIGHTED_ROWS:,} rows."
        )
    return weights.astype(np.intp)


def expand_weights(table: Table) -> Table:
    """Return `table` without weights, with each row repeated as many times as its weight."""
    if not table.has_weights():
        return table
    rows = np.repeat(np.arange(len(table)), get_row_weights(table))
    expanded = Table.from_numpy(
        table.domain,
        table.X[rows],
        table.Y[rows],
        table.metas[rows],
        attributes=table.attributes,
        ids=table.ids[rows],
    )
    expanded.name = table.name
    return expanded


def is_baskets(table: Table) -> bool:
    """Whether `table` holds baskets: a sparse matrix with one numeric column for each item."""
    attributes = table.domain.attributes
    return sp.issparse(table.X) and all(variable.is_continuous for variable in attributes)


def get_categorical_columns(table: Table) -> list[DiscreteVariable]:
    """Return the categorical columns of every role, since a recipient can change roles."""
    return [v for v in (*table.domain.variables, *table.domain.metas) if v.is_discrete]


def get_value_columns(table: Table) -> list[Variable]:
    """Return the columns of every role and type, except those that are basket items."""
    domain = table.domain
    return [*(domain.class_vars if is_baskets(table) else domain.variables), *domain.metas]


def format_column(table: Table, variable: Variable) -> list[str]:
    """Format the cells of a column as text: "" for unknown, and 7 for 7.0."""
    return format_cells(variable, table.get_column(variable), str.strip)


def format_cells(
    variable: Variable, cells: np.ndarray, transform: Callable[[str], str]
) -> list[str]:
    """Format `cells` like `format_column`. `transform` is applied once to each distinct text."""
    codes, values = pd.factorize(cells)
    to_text = variable.str_val if variable.is_discrete or variable.is_time else format_value
    texts = [transform(to_text(value)) for value in values.tolist()]
    return np.array([*texts, ""], dtype=object)[codes].tolist()


def list_items(table: Table) -> list[Item]:
    """List the basket items, and then the values of each categorical column."""
    names = [variable.name for variable in table.domain.attributes] if is_baskets(table) else []
    return [Item("", name) for name in names] + [
        Item(column.name, value)
        for column in get_categorical_columns(table)
        for value in column.values
    ]


def to_transactions(table: Table) -> Transactions:
    """Convert `table` to transactions over `list_items(table)`, sharing no memory with it."""
    items = list_items(table)
    columns = get_categorical_columns(table)
    offset = len(items) - sum(len(column.values) for column in columns)
    cells = np.empty((len(table), len(columns)), dtype=np.int32)
    for index, column in enumerate(columns):
        cells[:, index] = np.nan_to_num(
            np.asarray(table.get_column(column), float) + offset, nan=UNKNOWN
        )
        offset += len(column.values)
    values = Transactions.from_cells(items, cells)
    if not is_baskets(table):
        return values

    # As in Associate, whatever is stored is present, be it 0 or NaN.
    stored = sp.csr_array(table.X)
    shape = (len(table), len(items))
    entries = sp.csr_array(
        (np.ones(stored.nnz, dtype=bool), stored.indices.copy(), stored.indptr.copy()), shape=shape
    )
    entries.sum_duplicates()
    matrix = entries + values.matrix if columns else entries
    return Transactions(tuple(items), matrix, _parse_unknown_items(table, items))


def to_checked_transactions(table: Table) -> Transactions:
    """Call `to_transactions`, and raise `PrivacyError` if there are no rows or no items."""
    if not len(table):
        raise PrivacyError("The data has no rows.")
    transactions = to_transactions(table)
    if not transactions.n_items:
        raise PrivacyError(
            "The data has no categorical columns. Discretize numeric ones first or, if each "
            "is an item, pass the table through Baskets."
        )
    return transactions


def build_basket_table(
    names: Sequence[str],
    matrix: sp.csr_array,
    metas: Mapping[str, Sequence[str]] | None = None,
    progress: Progress = ignore_progress,
) -> Table:
    """Build a sparse table with a 1 wherever the boolean `matrix` is true, and text columns."""
    metas, matrix = metas or {}, sp.csr_array(matrix, dtype=bool)
    domain = Domain(
        [ContinuousVariable(name) for name in names], metas=[StringVariable(name) for name in metas]
    )
    if not matrix.data.all():
        matrix = matrix.copy()
        matrix.eliminate_zeros()
    # Filled afterwards, since SciPy would check the arrays and Orange would then copy them.
    entries = sp.csr_matrix(matrix.shape)
    index_type = np.int32 if matrix.nnz < 2**31 else np.int64
    entries.data = concatenate_with_progress([matrix.data], float, scale_progress(progress, 0, 0.7))
    entries.indices = concatenate_with_progress(
        [matrix.indices], index_type, scale_progress(progress, 0.7, 1)
    )
    entries.indptr = matrix.indptr.astype(index_type)
    text = np.empty((entries.shape[0], len(metas)), dtype=object)
    for index, column in enumerate(metas.values()):
        text[:, index] = column
    return Table.from_numpy(domain, entries, metas=text)


def format_unknown_items(data: Transactions) -> list[str]:
    """Format the cells of the column `UNKNOWN_ITEMS` as CSV lines, so that any name parses."""
    cells = [""] * data.n_rows
    if data.unknown is not None:
        starts, items = data.unknown.indptr, data.unknown.indices
        for row in np.flatnonzero(np.diff(starts)):
            cells[row] = _format_csv_line(
                data.items[i].value for i in items[starts[row] : starts[row + 1]]
            )
    return cells


def _format_csv_line(names: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(names)
    return line.getvalue().removesuffix("\r\n")


def _parse_unknown_items(table: Table, items: Sequence[Item]) -> sp.csr_array | None:
    if UNKNOWN_ITEMS not in table.domain or not table.domain[UNKNOWN_ITEMS].is_string:
        return None
    index_of = {item.value: index for index, item in enumerate(items) if not item.attribute}
    pairs = [
        (row, index_of[name])
        for row, cell in enumerate(table.get_column(UNKNOWN_ITEMS))
        if cell
        for name in next(csv.reader([cell]))
        if name in index_of
    ]
    rows, unknown = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    return build_incidence(rows, unknown, (len(table), len(items)))
