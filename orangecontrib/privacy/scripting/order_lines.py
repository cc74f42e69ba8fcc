"""Join released baskets with the other columns of the order lines that they were read from."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy.sparse as sp
from Orange.data import ContinuousVariable, StringVariable, Table
from Orange.data.util import get_unique_names_duplicates

from ..core.attacks.line_columns import is_associated_with_removals
from ..core.data.columns import classify_labels
from ..core.data.transactions import build_incidence
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, scale_progress
from ..io.baskets.cell_types import DATE, strip_time
from ..io.baskets.encoding import EncodedColumn
from ..io.baskets.rows import DataRows
from ..tables.baskets import Baskets, has_unknown_items
from ..tables.clean import Column, build_clean_table
from ..tables.data import format_column, to_transactions
from .provenance import LINE_SOURCES, Provenance
from .release import Release

_PLAIN_NUMBER = re.compile(r"(-?(0|[1-9]\d{0,9})(\.\d{1,5})?)?")
_AMOUNT, _DIGIT = re.compile(r"^\W*\d|\d[.,]\d|^[A-Z]{3} \d"), re.compile(r"\d")
_TOTAL = "left out: it may be a total or a line number, which would reveal a removed line"


def has_order_lines(data: Table, provenance: Provenance | None) -> bool:
    """Return whether `data` was made from order lines by removing lines or orders alone."""
    if provenance is None or not isinstance(provenance.result, Release):
        return False
    has_source = LINE_SOURCES.get_record(provenance.source) is not None
    return has_source and not provenance.has_false_cells and not has_unknown_items(data)


@dataclass(frozen=True, eq=False)
class OrderLines:
    """A table whose first two columns are the order number and the item.

    `treatments` describes what happened to each column of the source, by name.
    """

    table: Table
    treatments: dict[str, str]

    @classmethod
    def from_release(cls, data: Table, provenance: Provenance, progress: Progress) -> OrderLines:
        """Read the source again, and keep the lines of `data`. Requires `has_order_lines`."""
        source, original_rows = provenance.source, provenance.result.original_rows
        record = LINE_SOURCES.get_record(source)
        assert record is not None
        reader, line_rows = record
        assert reader.source and reader.layout
        layout = replace(reader.layout, notes=[])
        id_columns, (item_column,) = layout.get_columns("order"), layout.get_columns("item")
        others = [i for i in range(layout.width) if i not in (*id_columns, item_column)]
        rows = DataRows(reader.source, layout, scale_progress(progress, 0, 0.6))
        lines = np.flatnonzero(line_rows >= 0)
        orders, columns, poll = line_rows[lines], {}, scale_progress(progress, 0.6, 0.6)
        for index, raw in rows.read_columns([*id_columns, item_column, *others]).items():
            if len(raw.codes) <= lines.max(initial=0):
                raise _create_changed_source_error()
            if index not in id_columns:
                columns[index] = EncodedColumn(raw.codes[lines], raw.values).normalize_values(poll)

        names = pd.Index([variable.name for variable in source.domain.attributes])
        items = names.get_indexer(columns[item_column].values)[columns[item_column].codes]
        original = to_transactions(source).matrix[:, : len(names)]
        if items.min() < 0 or (build_incidence(orders, items, original.shape) != original).nnz:
            raise _create_changed_source_error()
        item_indices = names.get_indexer([variable.name for variable in data.domain.attributes])
        released_rows, released_items = data.X.nonzero()
        released = build_incidence(
            original_rows[released_rows], item_indices[released_items], original.shape
        )
        quantities = [columns[index].codes for index in layout.get_columns("quantity")]
        classifier = _ColumnClassifier(
            orders, items, quantities, np.asarray(released[orders, items]), original > released
        )

        treatments = dict.fromkeys((layout.names[index] for index in id_columns), "renumbered")
        treatments[layout.names[item_column]] = "kept: the items"
        kept = [(layout.names[item_column], columns[item_column])]
        for position, index in enumerate(others):
            progress(0.6 + 0.4 * position / len(others))
            name, column = layout.names[index], _strip_times(columns[index])
            treatments[name] = classifier.select_treatment(
                name, column, layout.roles[index] == "quantity"
            )
            if treatments[name].startswith("kept"):
                treatments[name] += ", without the time" * (column is not columns[index])
                kept.append((name, column))

        numbers = np.zeros(len(source), dtype=np.intp)
        numbers[original_rows] = np.arange(1, len(data) + 1)
        lines = np.flatnonzero(classifier.is_released)
        empty_orders = np.setdiff1d(numbers[original_rows], numbers[orders[lines]])
        line_numbers = np.concatenate([numbers[orders[lines]], empty_orders])
        padded = [
            (name, EncodedColumn(np.pad(codes[lines], (0, len(empty_orders))), values))
            for name, (codes, values) in kept
        ]
        return cls(_build_table(layout.id_name, line_numbers, padded), treatments)


def parse_order_lines(table: Table) -> Baskets:
    """Return the baskets in an `OrderLines.table` that was read back."""
    numbers, items = table.domain.metas[:2]
    orders, cells = (
        table.get_column(numbers).astype(np.intp) - 1,
        np.array(format_column(table, items)),
    )
    names, codes = np.unique(cells[cells != ""], return_inverse=True)
    matrix = build_incidence(orders[cells != ""], codes, (orders.max() + 1, len(names)))
    return Baskets(names.tolist(), matrix)


@dataclass(frozen=True, eq=False)
class _ColumnClassifier:
    """The arrays have an entry for each original line. `removals` is orders by removed items."""

    orders: np.ndarray
    items: np.ndarray
    quantities: list[np.ndarray]
    is_released: np.ndarray
    removals: sp.csr_array

    def select_treatment(self, name: str, column: EncodedColumn, is_quantity: bool) -> str:
        """Return a description that starts with "kept" or "left out"."""
        codes, values = column
        if _is_determined(codes, [self.items]):
            return "kept: it depends only on the item"
        is_per_order = not is_quantity and _count_keys([self.orders, codes]) == _count_keys(
            [self.orders]
        )
        # A column of the order counts once for each order.
        lines = np.flatnonzero(self.is_released)
        lines = (
            lines[np.unique(self.orders[lines], return_index=True)[1]] if is_per_order else lines
        )
        counts = np.bincount(codes[lines], minlength=len(values))
        present = np.flatnonzero(counts[1:]) + 1
        labels = [values[code] for code in present]
        texts = [label for label in labels if not DATE.match(label)]
        # A code such as "S12" may name a shop, but within an order it may number the lines.
        is_numeric = any(map((_AMOUNT if is_per_order else _DIGIT).search, texts))
        if is_numeric and not is_quantity:
            if is_per_order or not _is_determined(codes, [self.items, *self.quantities]):
                return _TOTAL
        elif labels and not is_quantity:
            kind = classify_labels(name, labels, counts[present], False)
            if kind.is_identifying:
                return "left out: it is an identifier or free text"
        strata = np.zeros(len(lines), np.intp) if is_per_order else self.items[lines]
        if is_associated_with_removals(codes[lines], strata, self.removals[self.orders[lines]]):
            return "left out: it points at the orders from which an item was removed"
        return "kept"


def _count_keys(columns: list[np.ndarray]) -> int:
    """Count the distinct combinations of `columns`."""
    return int((~pd.DataFrame(dict(enumerate(columns))).duplicated()).sum())


def _is_determined(codes: np.ndarray, keys: list[np.ndarray]) -> bool:
    """Return whether `codes` is a function of `keys`, which repeat enough to show it."""
    key_count = _count_keys(keys)
    return 2 * key_count <= len(codes) and _count_keys([*keys, codes]) == key_count


def _strip_times(column: EncodedColumn) -> EncodedColumn:
    """Remove the time of day from dates, since it identifies an order."""
    values = [strip_time(text) if DATE.match(text) else text for text in column.values]
    return column if values == column.values else column.replace_values(values)


def _build_table(
    id_name: str, numbers: np.ndarray, named: list[tuple[str, EncodedColumn]]
) -> Table:
    """Build the table, sorted by order number and then by content. The first column has items."""
    id_name, *names = get_unique_names_duplicates([id_name, *(name for name, _ in named)])
    ranks = [np.argsort(np.argsort(values))[codes] for _, (codes, values) in named]
    order = np.lexsort([*ranks[::-1], numbers])
    columns = [Column(ContinuousVariable(id_name), numbers[order].astype(float), "metas")]
    for name, (_, (codes, values)) in zip(names, named, strict=True):
        if len(columns) > 1 and all(map(_PLAIN_NUMBER.fullmatch, values)):
            variable, cells = (
                ContinuousVariable(name),
                np.array([float(v or "nan") for v in values]),
            )
        else:
            variable, cells = StringVariable(name), np.array(values, dtype=object)
        columns.append(Column(variable, cells[codes[order]], "metas"))
    return build_clean_table(columns, len(order))


def _create_changed_source_error() -> PrivacyError:
    return PrivacyError("The order lines have changed since they were read. Read them again.")
