"""Write a table with one header row, and read it back."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from Orange.data import Table, Variable

from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress, scale_progress
from ..tables.cells import format_names, unescape_cell
from ..tables.clean import Column, build_clean_table, iterate_columns
from ..tables.data import format_cells
from .files import FilePath
from .saving import check_excel_limits, write_rows_in_place
from .sheets import open_sheet

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".xlsx": None}
_BATCH_CELLS = 50_000
_EXCEL_TOLERANCE = 1e-15  # relative: a workbook stores 16 significant digits


def check_table_format(table: Table, path: FilePath) -> None:
    """Raise `PrivacyError` unless the format of `path` can hold `table`."""
    suffix = Path(path).suffix.lower()
    column_count = len(table.domain.variables) + len(table.domain.metas)
    if not (len(table) and column_count):
        raise PrivacyError("There is nothing to save: the table is empty.")
    if suffix not in _SEPARATORS:
        raise PrivacyError(f"A table is saved as .csv, .tsv or .xlsx, not as “{Path(path).name}”.")
    if suffix == ".xlsx":
        check_excel_limits(len(table) + 1, column_count)


def format_table_rows(
    table: Table, progress: Progress = ignore_progress
) -> Iterator[Sequence[str | float]]:
    """Yield the header and the rows. Only numeric columns give numbers; dates are ISO text."""
    columns = list(iterate_columns(table))
    yield [column.variable.name for column in columns]
    batch_size = max(1, _BATCH_CELLS // len(columns))
    for start in range(0, len(table), batch_size):
        progress(start / len(table))
        batches = (_format_cells(c.variable, c.cells[start : start + batch_size]) for c in columns)
        yield from zip(*batches, strict=True)


def write_verified_table(table: Table, path: Path, progress: Progress) -> Table:
    """Write `table`, and return the table that the file gives. Raise an error if a cell differs."""
    columns = list(iterate_columns(table))
    is_ascii = all(text.isascii() for column in columns for text in _list_texts(column))
    rows = format_table_rows(table, scale_progress(progress, 0, 0.5))
    # Excel needs a byte-order mark for non-ASCII text, but some other programs reject one.
    write_rows_in_place(path, rows, encoding="utf-8" if is_ascii else "utf-8-sig")

    try:
        header, cells = _read_cells(path, len(columns), scale_progress(progress, 0.5, 0.9))
    except PrivacyError:  # Its message names the temporary file.
        raise _create_mismatch_error("The file") from None
    if header != [column.variable.name.strip() for column in columns] or len(cells) != len(table):
        raise _create_mismatch_error("The header or the number of rows")
    actual = []
    for index, column in enumerate(columns):
        progress(0.9 + 0.1 * index / len(columns))
        actual.append(_parse_column(column, cells[:, index]))
    return build_clean_table(actual, len(cells))


def _is_number(variable: Variable) -> bool:
    return variable.is_continuous and not variable.is_time


def _format_cells(variable: Variable, cells: np.ndarray) -> list[str] | list[float]:
    if _is_number(variable):
        return np.asarray(cells, dtype=float).tolist()
    return format_cells(variable, cells, str.strip)


def _list_texts(column: Column) -> list[str]:
    """Return the name of `column` and, unless it is numeric, its distinct cells."""
    variable = column.variable
    values = column.cells[:0] if variable.is_continuous else pd.unique(column.cells)
    return [variable.name, *format_cells(variable, values, str.strip)]


def _read_cells(path: Path, width: int, progress: Progress) -> tuple[list[str], np.ndarray]:
    """Return the header, and the other cells as an object array with `width` columns."""
    separator = _SEPARATORS[path.suffix.lower()]
    sheet = open_sheet(path, separator=separator, max_bytes=sys.maxsize)
    texts: dict[str, str] = {}  # shares equal strings
    cells = [
        texts.get(raw) or texts.setdefault(raw, unescape_cell(raw))
        for row in chain.from_iterable(sheet.iterate_chunks(progress))
        for raw in (*row, *[""] * (width - len(row)))
    ]
    if len(cells) % width:
        raise PrivacyError("A row has more cells than the header.")
    return cells[:width], np.array(cells, dtype=object).reshape(-1, width)[1:]


def _parse_column(expected: Column, texts: np.ndarray) -> Column:
    """Convert `texts` to the type of `expected`. Values with the same text become one value."""
    variable = expected.variable
    written = _format_cells(variable, expected.cells)
    if _is_number(variable):
        try:
            cells = np.where(texts == "", "nan", texts).astype(float)
            is_equal = np.allclose(cells, written, _EXCEL_TOLERANCE, 0, equal_nan=True)
        except ValueError:
            is_equal = False
    elif is_equal := texts.tolist() == written:
        _, first_rows, codes = np.unique(
            pd.factorize(texts)[0], return_index=True, return_inverse=True
        )
        cells = expected.cells[first_rows[codes]]
    if not is_equal:
        raise _create_mismatch_error(f"The column {format_names([variable.name])}")
    return Column(variable, cells, expected.role)


def _create_mismatch_error(subject: str) -> PrivacyError:
    return PrivacyError(
        f"{subject} would not read back the same, so nothing was saved. Try another file format."
    )
