"""`read_baskets` and `write_baskets`."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from pathlib import Path

import scipy.sparse as sp
from Orange.data import Table

from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress, scale_progress
from ..io.baskets.layout import Candidate, LayoutOptions
from ..io.baskets.reader import BasketReader
from ..io.baskets.writer import save_baskets
from ..io.files import FilePath
from ..tables.baskets import extract_baskets
from ..tables.data import expand_weights, is_baskets
from .provenance import LINE_SOURCES


def load_basket_table(reader: BasketReader, progress: Progress = ignore_progress) -> Table:
    """Run `reader` and return a sparse table. Messages are left in `reader.layout`."""
    if isinstance(reader.origin, Table):
        reader.origin = expand_weights(reader.origin)
        if is_baskets(reader.origin):
            return _remove_stored_absences(reader.origin)
    name = reader.origin.name if isinstance(reader.origin, Table) else Path(reader.origin).stem
    baskets = reader.read_baskets(scale_progress(progress, 0, 0.95))
    table = baskets.to_table(name)
    if baskets.line_rows is not None:
        LINE_SOURCES.add_record(table, (reader, baskets.line_rows))
    if not isinstance(reader.origin, Table):
        table.__file__ = str(Path(reader.origin).resolve())  # as `Table.from_file` does
    return table


def _remove_stored_absences(table: Table) -> Table:
    """Drop stored values of 0, NaN or less, which Associate would count as present items."""
    if not len(table):
        raise PrivacyError("There are no baskets: the table is empty.")
    matrix = sp.csr_matrix(sp.csr_matrix(table.X) > 0, dtype=float)
    result = Table.from_numpy(
        table.domain, matrix, table.Y.copy(), table.metas.copy(), ids=table.ids
    )
    result.name, result.attributes = table.name, dict(table.attributes)
    return result


def _describe_candidates(candidates: list[Candidate]) -> str:
    """Return a sentence with the keyword arguments that select each candidate, or ""."""
    arguments = (f"{option}={value!r}" for _, option, value in candidates)
    return f" To decide, pass {' or '.join(arguments)}." if candidates else ""


def read_baskets(
    source: FilePath | Table,
    *,
    shape: str | None = None,
    columns: Mapping[str, str] | None = None,
    header: bool | None = None,
    title_rows: int | None = None,
    joiner: str | None = None,
    empty_rows: bool | None = None,
    encoding: str = "utf-8",
    separator: str | None = None,
    sheet: str | None = None,
    strict: bool = True,
    progress: Progress = ignore_progress,
) -> Table:
    """Read baskets from a file, or from a table, into a sparse table with a column per item.

    An option that is left as None is inferred from the data. If another layout could be
    right, a `UserWarning` names the option that selects it.

    Parameters
    ----------
    source : path or Table
        A table, or a CSV, TSV, Excel, ARFF, SPMF, Orange ``.basket`` or FIMI ``.dat`` file.
        A text file may be compressed with gzip (``.gz``).
    shape : {"lines", "long", "joined", "wide", "values"}, optional
        One basket a line, one line an item, items joined in one cell, one column an item,
        or one column an attribute, which gives items such as ``sex=female``.
    columns : mapping, optional
        A column's name and its role: "order", "item", "group", "quantity" or "skip".
        Columns without a name are "Column 1", "Column 2" and so on.
    header : bool, optional
        Whether the first row of the table names the columns.
    title_rows : int, optional
        The number of rows above the table, empty ones included.
    joiner : str, optional
        The character between the items in a cell.
    empty_rows : bool, optional
        Whether an empty row is an empty basket. By default it is in ``.dat`` files and tables.
    encoding : str
        The encoding of a text file. A UTF-16 byte-order mark overrides it.
    separator : str, optional
        The character between the cells of a text file.
    sheet : str, optional
        The worksheet; by default the first that holds a table.
    strict : bool
        Refuse a source whose baskets are likely to be wrong, such as one with rounded order ids.
        If False, it is read with a warning.
    progress : callable
        Called with the completed fraction. It may raise to cancel.

    Returns
    -------
    Table
        One row per basket. Order ids, if any, are in a text column.

    Raises
    ------
    PrivacyError
        If the source cannot be read as baskets, or exceeds a size limit.
    """
    options = LayoutOptions(shape, header, title_rows, columns or {}, joiner, empty_rows)
    reader = BasketReader(source, options, encoding, separator, sheet)
    table = load_basket_table(reader, progress)
    if layout := reader.layout:
        advice = _describe_candidates(layout.candidates)
        if strict and layout.errors:
            message = " ".join(layout.errors)
            raise PrivacyError(f"{message}{advice} To read it anyway, pass strict=False.")
        if messages := layout.errors + layout.warnings:
            warnings.warn(" ".join(messages) + advice, stacklevel=2)
    return table


def write_baskets(
    data: Table,
    path: FilePath,
    *,
    shape: str = "lines",
    order_ids: bool | str = False,
    unknown: str | None = None,
    progress: Progress = ignore_progress,
) -> None:
    """Write baskets to a file from which `read_baskets` gives the same ones, empty ones too.

    The file is read back before it replaces an existing one. Categories, other columns and
    items that no basket has are not written. Randomized baskets keep all their items and their
    parameters.

    Parameters
    ----------
    data : Table
        Baskets, as `read_baskets` and `hide` return them. Whole-number weights repeat rows.
    path : path
        Its extension selects the format: ``.csv``, ``.tsv``, ``.xlsx``, ``.basket`` or ``.dat``.
    shape : {"lines", "long", "joined", "wide"}
        One basket a line, one line an item, items joined in one cell, or one column an item.
    order_ids : bool or str
        Write the first text column, or the named one. Otherwise baskets are numbered from 1
        where the shape needs an id.
    unknown : {"omit", "list"}, optional
        Whether unknown items are left out or listed in a column. Needed only if there are any.
    progress : callable
        Called with the completed fraction. It may raise to cancel.

    Raises
    ------
    PrivacyError
        If the format cannot hold these baskets or the file cannot be written.
    """
    save_baskets(extract_baskets(data, order_ids, unknown), path, shape, progress)
