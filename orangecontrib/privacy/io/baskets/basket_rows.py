"""Read the shapes that have one row for each basket."""

from __future__ import annotations

from itertools import chain, compress

import numpy as np
import pandas as pd

from ...core.utils.arrays import expand_ranges
from ...core.utils.progress import Progress, scale_progress
from ...core.utils.text import format_count
from ...tables.baskets import Baskets
from ...tables.cells import escape_apostrophe, format_names, unescape_cell
from ...tables.data import UNKNOWN_ITEMS
from ..sheets import Chunk
from .cell_types import parse_presence
from .column_names import classify_name
from .encoding import (
    EncodedColumn,
    Encoder,
    build_baskets,
    check_counts,
    combine_columns,
    normalize_cells,
)
from .joined import split_items
from .layout import Layout
from .rows import DataRows, get_cells

type _Entries = tuple[np.ndarray, np.ndarray]  # the row index and the name of each item


def read_basket_rows(rows: DataRows, progress: Progress) -> Baskets:
    layout = rows.layout
    item_encoder, row_indices = Encoder(limit_items=True), []
    id_encoders = {index: Encoder() for index in layout.get_columns("order")}
    unknown_cells: list[str] = []
    basket_count = rows_read = skipped_count = 0
    for chunk in rows.iterate_chunks():
        rows_read += len(chunk)
        if not layout.empty_rows:
            is_filled = [bool("".join(row).strip()) for row in chunk]
            chunk = list(compress(chunk, is_filled))
            if chunk:  # Trailing empty rows are not counted.
                skipped_count = rows_read - basket_count - len(chunk) - is_filled[::-1].index(True)
        indices, names = _ENTRY_READERS[layout.shape](rows, chunk)
        item_encoder.add_cells(names.tolist())
        row_indices.append((indices + basket_count).astype(np.int32))
        check_counts(basket_count := basket_count + len(chunk))
        for index, encoder in id_encoders.items():
            encoder.add_cells(get_cells(chunk, index))
        if layout.unknown_column is not None:
            unknown_cells += map(unescape_cell, get_cells(chunk, layout.unknown_column))

    baskets, items = np.concatenate(row_indices), item_encoder.get_column()
    metas = {}
    if id_encoders:
        step = scale_progress(progress, 0, 0.5)
        columns = [encoder.get_column().normalize_values(step) for encoder in id_encoders.values()]
        basket_by_row, metas[layout.id_name] = _resolve_ids(combine_columns(columns, step), layout)
        baskets, basket_count = basket_by_row[baskets], len(metas[layout.id_name])
    elif skipped_count:
        layout.notes.append(
            f"Skipped {format_count(skipped_count, 'empty row')}. To count such rows, "
            "tick “Empty rows are baskets”."
        )
    if layout.unknown_column is not None:
        metas[UNKNOWN_ITEMS] = unknown_cells
    codes, values = items.normalize_values(scale_progress(progress, 0.5, 0.6))
    if layout.has_float_items:
        values = [value.removesuffix(".0") for value in values]
    entries, unused_items = (
        EncodedColumn(codes[codes > 0], values),
        rows.source.metadata.unused_items,
    )
    return build_baskets(baskets[codes > 0], entries, basket_count, metas, unused_items)


def _resolve_ids(ids: EncodedColumn, layout: Layout) -> tuple[np.ndarray, list[str]]:
    """Return the basket index of each row, and the id of each basket."""
    name = layout.id_name
    if np.count_nonzero(ids.codes) >= len(ids.values):
        is_saved = layout.is_exact and layout.shape != "joined" or layout.unknown_column is not None
        if is_saved or classify_name(name) == "person":
            layout.notes.append(f"“{name}” repeats; each line is still a basket.")
        elif layout.has_scope_conflict or not ids.codes.all():
            layout.warnings.append(f"“{name}” repeats, but each line was read as a basket.")
        else:
            layout.warnings.append(
                f"“{name}” repeats, so lines with the same id were merged into one basket. "
                "To keep them apart, give that column the role Skip."
            )
            return ids.codes - 1, ids.values[1:]
    return np.arange(len(ids.codes)), ids.decode_cells()


def _read_listed_items(rows: DataRows, chunk: Chunk) -> _Entries:
    row, column, cells = _flatten_chunk(chunk)
    is_kept = _is_item_column(rows.layout, column) & (cells != "")
    row, cells = row[is_kept], cells[is_kept]
    if padding := rows.layout.padding:
        is_item = np.array([cell.strip() != padding for cell in cells], dtype=bool)
        last_item = np.full(len(chunk), -1)
        last_item[row[is_item]] = np.flatnonzero(is_item)
        is_kept = np.arange(len(row)) <= last_item[row]
        row, cells = row[is_kept], cells[is_kept]
    return row, cells


def _read_joined_items(rows: DataRows, chunk: Chunk) -> _Entries:
    cells, joiner = get_cells(chunk, rows.layout.get_columns("item")[0]), rows.layout.joiner
    row, _, names = _flatten_chunk([split_items(unescape_cell(cell), joiner) for cell in cells])
    return row, names


def _read_flagged_items(rows: DataRows, chunk: Chunk) -> _Entries:
    row, column, cells = _flatten_chunk(chunk)
    is_kept = _is_item_column(rows.layout, column) & (cells != "") & (cells != "0")
    row, column = row[is_kept], column[is_kept]
    codes, raw_values = pd.factorize(cells[is_kept])
    values = normalize_cells(raw_values.tolist())
    flags = list(map(parse_presence, values))
    if None in flags:
        first = np.argmax(codes == flags.index(None))
        raise rows.create_error(
            chunk[row[first]],
            f"has {format_names([values[codes[first]]])} under "
            f"“{rows.layout.names[column[first]]}”, which is neither a quantity nor a mark such "
            "as 1, yes or t. Correct it, or skip that column.",
        )
    is_present = np.array(flags, dtype=bool)[codes]
    return row[is_present], _get_column_names(rows.layout, column[is_present])


def _read_attribute_values(rows: DataRows, chunk: Chunk) -> _Entries:
    row, column, cells = _flatten_chunk(chunk)
    values = np.array(normalize_cells(cells.tolist()), dtype=object)
    is_kept = _is_item_column(rows.layout, column) & (values != "") & (values != "?")
    return row[is_kept], _get_column_names(rows.layout, column[is_kept]) + "=" + values[is_kept]


_ENTRY_READERS = {
    "lines": _read_listed_items,
    "joined": _read_joined_items,
    "wide": _read_flagged_items,
    "values": _read_attribute_values,
}


def _is_item_column(layout: Layout, columns: np.ndarray) -> np.ndarray:
    """Return a mask. In the shape "lines", columns beyond those of the sample hold items."""
    is_item = [*(role == "item" for role in layout.roles), layout.shape == "lines"]
    return np.take(is_item, columns, mode="clip")


def _get_column_names(layout: Layout, columns: np.ndarray) -> np.ndarray:
    return np.array(list(map(escape_apostrophe, layout.names)), dtype=object)[columns]


def _flatten_chunk(chunk: Chunk) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row index, the column index and the text of every cell."""
    lengths = np.fromiter(map(len, chunk), np.intp, len(chunk))
    row, column = expand_ranges(np.zeros_like(lengths), lengths)
    return row, column, np.fromiter(chain.from_iterable(chunk), object, len(row))
