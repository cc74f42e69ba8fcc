"""Write baskets, and verify that the file reads back unchanged."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, repeat
from pathlib import Path

import numpy as np

from ...core.utils.errors import PrivacyError
from ...core.utils.progress import Progress, ignore_progress, scale_progress
from ...tables.baskets import ID_COLUMN_NAME, Baskets, count_empty_baskets
from ...tables.cells import escape_apostrophe
from ..files import FilePath
from ..saving import check_excel_limits, replace_atomically, write_rows_in_place
from .joined import quote_item
from .layout import SHAPES
from .metadata import format_metadata
from .reader import BasketReader
from .registry import get_format

WRITABLE_SHAPES = {shape: SHAPES[shape] for shape in ("lines", "long", "joined", "wide")}
MAX_WIDE_CELLS = 200_000_000

type Cells = Sequence[str | float]


def prepare_baskets(baskets: Baskets, path: FilePath, shape: str) -> Baskets:
    """Check that the format and `shape` can hold `baskets`, and number them if necessary."""
    if shape not in WRITABLE_SHAPES:
        raise PrivacyError(f"The shape “{shape}” is not one of {', '.join(WRITABLE_SHAPES)}.")
    text_format = get_format(path)
    if Path(path).suffix.lower() == ".gz" or text_format and not text_format.format_lines:
        raise PrivacyError(f"{Path(path).suffix} files can only be read. Save as CSV.")
    if text_format and text_format.format_lines:
        if shape != "lines" or baskets.metas:
            raise PrivacyError(
                f"The {text_format.name} format holds one basket a line, without order ids or "
                "unknown items. Save as CSV or Excel."
            )
        next(text_format.format_lines(baskets.names, []), None)  # validates the names
        return baskets
    basket_count, item_count = baskets.matrix.shape
    if shape == "wide" and basket_count * item_count > MAX_WIDE_CELLS:
        raise PrivacyError(
            f"One column an item would take {basket_count * item_count:,} cells, and the limit is "
            f"{MAX_WIDE_CELLS:,}. Choose another shape."
        )
    ids = baskets.metas.get(ID_COLUMN_NAME, [])
    if shape in ("long", "joined") and len(set(ids)) < len(ids):
        raise PrivacyError("Baskets that share an order id would read back as one in this shape.")
    # A spreadsheet drops empty lines, so a row without items needs an id.
    has_no_empty_lines = (
        shape == "wide"
        and item_count
        or shape == "lines"
        and not count_empty_baskets(baskets.matrix)
    )
    needs_ids = baskets.metas or baskets.randomization or not has_no_empty_lines
    baskets = _add_row_numbers(baskets) if needs_ids else baskets
    if Path(path).suffix.lower() == ".xlsx":
        sizes = np.diff(baskets.matrix.indptr)
        row_count = np.maximum(sizes, 1).sum() if shape == "long" else basket_count
        row_count += len(format_metadata(baskets)) + bool(baskets.metas or shape != "lines")
        width = {"lines": sizes.max(), "wide": item_count}.get(shape, 1)
        check_excel_limits(row_count, len(baskets.metas) + width)
    return baskets


def _add_row_numbers(baskets: Baskets) -> Baskets:
    """Return `baskets` with a first column of row numbers, unless it holds order ids."""
    numbers = map(str, range(1, baskets.matrix.shape[0] + 1))
    return replace(baskets, metas={ID_COLUMN_NAME: list(numbers)} | baskets.metas)


def format_rows(
    baskets: Baskets, shape: str, progress: Progress = ignore_progress
) -> Iterator[Cells]:
    """Yield the metadata, the header and the rows of the result of `prepare_baskets`."""
    yield from ([line] for line in format_metadata(baskets))
    names = baskets.names
    # Ids and unknown items come first, so that their column does not depend on the basket size.
    meta_rows: Iterator[tuple[str, ...]] = (
        zip(*baskets.metas.values(), strict=True) if baskets.metas else repeat(())
    )
    rows = zip(meta_rows, _iterate_item_lists(baskets, shape, progress), strict=False)
    if shape == "wide" and names:
        yield [*baskets.metas, *names]
        for metas, items in rows:
            flags = [0] * len(names)
            for item in items:
                flags[item] = 1
            yield [*metas, *flags]
    elif shape == "joined":
        yield [*baskets.metas, "Items"]
        names = [quote_item(escape_apostrophe(name)) for name in names]
        yield from ([*metas, "; ".join([names[item] for item in items])] for metas, items in rows)
    elif shape == "long":
        yield [*baskets.metas, "Item"]
        for metas, items in rows:
            yield from [[*metas, names[item]] for item in items] or [[*metas, ""]]
    else:
        if baskets.metas:
            max_size = max(1, np.diff(baskets.matrix.indptr).max())
            yield [*baskets.metas, *(f"Item {index + 1}" for index in range(max_size))]
        yield from ([*metas, *[names[item] for item in items]] for metas, items in rows)


def _iterate_item_lists(baskets: Baskets, shape: str, progress: Progress) -> Iterator[list[int]]:
    """Yield the item indices of each basket."""
    indptr, indices = baskets.matrix.indptr, baskets.matrix.indices
    batch_size = max(1, 10_000 // max(1, len(baskets.names))) if shape == "wide" else 1_000
    for first in range(0, len(indptr) - 1, batch_size):
        progress(first / len(indptr))
        bounds = indptr[first : first + batch_size + 1]
        items = indices[bounds[0] : bounds[-1]].tolist()
        yield from (items[start:end] for start, end in pairwise((bounds - bounds[0]).tolist()))


def save_baskets(
    baskets: Baskets, path: FilePath, shape: str, progress: Progress = ignore_progress
) -> None:
    """Write and verify a temporary file, and move it to `path`."""
    baskets = prepare_baskets(baskets, path, shape)
    with replace_atomically(path) as temporary:
        write_verified_baskets(baskets, temporary, shape, progress)


def write_verified_baskets(baskets: Baskets, path: Path, shape: str, progress: Progress) -> Baskets:
    """Write the result of `prepare_baskets`, and return the equal baskets that were read back."""
    while True:
        _write_file(baskets, path, shape, scale_progress(progress, 0, 0.5))
        if actual := _read_back(baskets, path, scale_progress(progress, 0.5, 1)):
            return actual
        if baskets.metas or get_format(path):
            raise PrivacyError(
                "These baskets would not read back the same from such a file, so it was not "
                "written. Save them as CSV, one line an item."
            )
        # Rows without a header can look like another shape, as pairs of numbers do.
        baskets = _add_row_numbers(baskets)


def _write_file(baskets: Baskets, path: Path, shape: str, progress: Progress) -> None:
    text_format = get_format(path)
    if text_format and text_format.format_lines:
        names = list(map(escape_apostrophe, baskets.names))
        lines = text_format.format_lines(names, _iterate_item_lists(baskets, shape, progress))
        with open(path, "w", encoding="utf-8", newline="") as file:
            file.writelines(f"{line}\n" for line in format_metadata(baskets))
            file.writelines(f"{line}\n" for line in lines)
        return
    # Excel needs a byte-order mark for non-ASCII text, but some other programs reject one.
    is_ascii = all("".join(cells).isascii() for cells in (baskets.names, *baskets.metas.values()))
    encoding = "utf-8" if is_ascii else "utf-8-sig"
    write_rows_in_place(path, format_rows(baskets, shape, progress), encoding=encoding)


def _read_back(expected: Baskets, path: Path, progress: Progress) -> Baskets | None:
    """Read `path` with default options. Return None if it is ambiguous or not `expected`."""
    reader = BasketReader(path)
    try:
        actual = reader.read_baskets(progress)
    except PrivacyError:
        return None
    layout = reader.layout
    if layout and (layout.errors or layout.warnings) and not (expected.metas or layout.is_exact):
        return None
    is_equal = (
        (actual.names, actual.metas, actual.randomization, actual.matrix.shape)
        == (expected.names, expected.metas, expected.randomization, expected.matrix.shape)
    ) and not (actual.matrix != expected.matrix).nnz
    return actual if is_equal else None
