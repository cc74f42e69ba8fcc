"""Convert between Orange tables and `Baskets`, the content of a basket file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import filterfalse

import numpy as np
import scipy.sparse as sp
from Orange.data import Table, Variable
from Orange.data.util import get_unique_names

from ..core.data.transactions import Item
from ..core.hierarchy.tree import format_group_header
from ..core.utils.errors import PrivacyError
from ..core.utils.text import format_count
from .cells import format_names, normalize_text
from .data import (
    UNKNOWN_ITEMS,
    build_basket_table,
    expand_weights,
    format_column,
    format_unknown_items,
    is_baskets,
    to_transactions,
)
from .randomized import RANDOMIZATION, get_randomization

ID_COLUMN_NAME = "Basket"  # the first column of a saved file that has ids
UNKNOWN_OPTIONS = {"omit": "Leave out", "list": "List in a column"}


@dataclass
class Baskets:
    """A boolean matrix of baskets by items. `names` is sorted by `sort_names`."""

    names: list[str]
    matrix: sp.csr_array
    metas: dict[str, list[str]] = field(default_factory=dict)
    groups: dict[str, list[str]] = field(default_factory=dict)  # by item, outermost first
    randomization: str = ""
    line_rows: np.ndarray | None = None  # for order lines: each line's basket, or -1

    def to_table(self, name: str) -> Table:
        """Return a sparse table. The groups of an item become attributes of its variable."""
        item_names = set(self.names)
        metas = {
            get_unique_names(self.names, meta) if meta in item_names else meta: cells
            for meta, cells in self.metas.items()
        }
        table = build_basket_table(self.names, self.matrix, metas)
        table.name = name
        if self.randomization:
            table.attributes[RANDOMIZATION] = self.randomization
        for item, path in self.groups.items():
            for depth, group in enumerate(path):
                if item in item_names:
                    table.domain[item].attributes[format_group_header(depth)] = group
        return table


def sort_names(names: Collection[str]) -> list[str]:
    """Sort integers by value, then other names alphabetically. The order leaks no information."""
    numbers, words = (sorted(select(str.isdigit, names)) for select in (filter, filterfalse))
    return sorted(numbers, key=len) + sorted(words, key=str.casefold)


def count_empty_baskets(matrix: sp.csr_array) -> int:
    return int(np.count_nonzero(np.diff(matrix.indptr) == 0))


def describe_baskets(matrix: sp.csr_array) -> str:
    """Return a sentence with the numbers of baskets and items."""
    basket_count, item_count = matrix.shape
    empty_count = count_empty_baskets(matrix)
    return (
        format_count(basket_count, "basket")
        + (f" ({empty_count:,} empty)" if empty_count else "")
        + f", {format_count(item_count, 'different item')}, "
        f"{matrix.nnz / basket_count:.1f} in a basket on average."
    )


def get_id_columns(table: Table) -> list[Variable]:
    """Return the columns that can hold order ids."""
    return [variable for variable in table.domain.metas if variable.name != UNKNOWN_ITEMS]


def has_unknown_items(table: Table) -> bool:
    return UNKNOWN_ITEMS in table.domain and any(table.get_column(UNKNOWN_ITEMS))


def extract_baskets(table: Table, order_ids: bool | str, unknown: str | None) -> Baskets:
    """Return the content of the file. See `write_baskets` for the parameters."""
    table = expand_weights(table)
    randomization = normalize_text(get_randomization(table))
    if not len(table):
        raise PrivacyError("There are no baskets to save.")
    if unknown not in (None, *UNKNOWN_OPTIONS):
        raise PrivacyError(f"The option unknown must be “omit” or “list”, not “{unknown}”.")
    data = to_transactions(_to_sparse_table(table))
    # The name of an unused item could reveal what was hidden, but estimates need all items.
    is_written = (data.item_counts > 0) | bool(randomization)
    if data.unknown is not None and data.unknown.nnz:
        if unknown is None:
            raise PrivacyError(
                "Some baskets have unknown items, which point at what was hidden. "
                "Choose whether to leave them out or list them in a column."
            )
        if unknown == "list":
            is_written[data.unknown.indices] = True
    names_by_item = {
        index: normalize_text(item.value)
        for index, item in enumerate(data.items)
        if is_written[index] and not item.attribute
    }
    counts = Counter(names_by_item.values())
    if duplicates := [name for name, count in counts.items() if count > 1 or not name]:
        raise PrivacyError(f"Items must differ by more than spaces: {format_names(duplicates)}.")
    names = sort_names(counts)
    indices = {name: index for index, name in enumerate(names)}
    mapping = np.full(data.n_items, -1)
    mapping[list(names_by_item)] = [indices[name] for name in names_by_item.values()]
    data = data.map_items([Item("", name) for name in names], mapping)
    metas = {ID_COLUMN_NAME: _get_order_ids(table, order_ids)} if order_ids else {}
    if unknown == "list" and data.unknown is not None and data.unknown.nnz:
        metas[UNKNOWN_ITEMS] = format_unknown_items(data)
    return Baskets(names, data.matrix, metas, randomization=randomization)


def has_only_item_flags(table: Table) -> bool:
    """Return whether the features of a dense table are all numeric, with only 0 and 1."""
    attributes = table.domain.attributes
    is_numeric = attributes and all(variable.is_continuous for variable in attributes)
    return bool(is_numeric and not sp.issparse(table.X) and ((table.X == 0) | (table.X == 1)).all())


def _to_sparse_table(table: Table) -> Table:
    """Convert baskets that Select Columns or another widget has made dense."""
    if is_baskets(table):
        return table
    if not has_only_item_flags(table):
        raise PrivacyError(
            "This table does not hold baskets. Convert it with Baskets, or save it as a table."
        )
    return Table.from_numpy(table.domain, sp.csr_matrix(table.X), table.Y, table.metas)


def _get_order_ids(table: Table, name: bool | str) -> list[str]:
    """Return the cells of the column `name`, or of the first text column if `name` is True."""
    columns = [v for v in get_id_columns(table) if v.name == name or name is True and v.is_string]
    if not columns:
        detail = "" if name is True else f" called “{name}”"
        raise PrivacyError(f"The table has no column of order ids{detail}.")
    ids = [normalize_text(text) for text in format_column(table, columns[0])]
    if "" in ids:
        raise PrivacyError(f"Basket {ids.index('') + 1:,} has no “{columns[0].name}”.")
    return ids
