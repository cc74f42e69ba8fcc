"""Write CSV, TSV and Excel files atomically, with formulas escaped."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..core.utils.errors import PrivacyError
from ..tables.cells import escape_apostrophe, escape_formula, format_value
from .files import FilePath
from .sheets import SEPARATORS, WORKBOOK_SUFFIXES

MAX_EXCEL_ROWS, MAX_EXCEL_COLUMNS, MAX_EXCEL_CELL_LENGTH = 1_048_576, 16_384, 32_767
# Orange's File widget would take a leading apostrophe as the quote character, and merge rows.
_NEEDS_QUOTES = re.compile(f"[\"\r\n{SEPARATORS}]|^sep=|^'")


@contextmanager
def replace_atomically(path: FilePath) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block exits without an exception."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{uuid.uuid4().hex[:12]}{Path(path).suffix}")
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise PermissionError("it is read-only or not a file")
        temporary.touch()
        try:
            if target.exists():
                shutil.copymode(target, temporary)
            yield temporary
            with open(temporary, "rb+") as file:
                os.fsync(file.fileno())
            os.replace(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise PrivacyError(f"{os.fspath(path)} cannot be written: {reason}.") from None


def write_rows(
    path: FilePath,
    rows: Iterable[Sequence[str | float]],
    *,
    separator: str | None = None,
    encoding: str = "utf-8-sig",
) -> None:
    """Write a workbook (.xlsx) or a text file. Strings are stored as text; NaN is an empty cell.

    The separator is a tab for .tsv and .tab and otherwise a comma. The default encoding
    writes the byte-order mark that Excel needs. If `rows` raises, `path` is unchanged.
    """
    with replace_atomically(path) as temporary:
        write_rows_in_place(temporary, rows, separator=separator, encoding=encoding)


def write_rows_in_place(
    path: Path,
    rows: Iterable[Sequence[str | float]],
    *,
    separator: str | None = None,
    encoding: str = "utf-8-sig",
) -> None:
    """`write_rows` for a `path` that `replace_atomically` has yielded."""
    suffix = path.suffix.lower()
    if suffix in WORKBOOK_SUFFIXES and suffix != ".xlsx":
        raise PrivacyError(f"Workbooks are saved as .xlsx, not as {suffix}.")
    if suffix == ".xlsx":
        _write_workbook(path, rows)
        return
    separator = separator or ("\t" if suffix in (".tsv", ".tab") else ",")
    format_field = _FieldCache().__getitem__
    with open(path, "w", encoding=encoding, newline="") as file:
        file.writelines(separator.join(map(format_field, row)) + "\n" for row in rows)


def check_excel_limits(row_count: int, column_count: int) -> None:
    """Raise `PrivacyError` if a worksheet cannot hold that many rows or columns."""
    if row_count > MAX_EXCEL_ROWS or column_count > MAX_EXCEL_COLUMNS:
        raise PrivacyError(
            f"The data exceeds Excel's limit of {MAX_EXCEL_ROWS:,} rows and "
            f"{MAX_EXCEL_COLUMNS:,} columns. Save as CSV."
        )


def compute_sha256(path: FilePath) -> str:
    """Return the hexadecimal SHA-256 digest of a file."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class _FieldCache(dict[str | float, str]):
    """Maps cells to CSV fields. Every candidate separator is quoted, to keep detection reliable."""

    def __missing__(self, cell: str | float) -> str:
        if not isinstance(cell, str):
            return format_value(float(cell)) if cell == cell else ""
        text = escape_formula(cell)
        if _NEEDS_QUOTES.search(text):
            text = '"' + text.replace('"', '""') + '"'
        if len(self) < 200_000:
            self[cell] = text
        return text


def _write_workbook(path: Path, rows: Iterable[Sequence[str | float]]) -> None:
    from tempfile import TemporaryDirectory

    import xlsxwriter

    with TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        options = {"constant_memory": True, "nan_inf_to_errors": True, "tmpdir": directory}
        try:
            with xlsxwriter.Workbook(str(path), options) as book:
                _write_cells(book.add_worksheet(), book.add_format({"num_format": "@"}), rows)
        except xlsxwriter.exceptions.XlsxFileError as error:
            cause = error.args[0]  # The text of an OSError would include the temporary path.
            raise OSError(getattr(cause, "strerror", None) or str(error)) from None


def _write_cells(worksheet: Any, text_format: Any, rows: Iterable[Sequence[str | float]]) -> None:
    for index, row in enumerate(rows):
        check_excel_limits(index + 1, len(row))
        for column, cell in enumerate(row):
            if not isinstance(cell, str):
                if cell == cell:
                    worksheet.write_number(index, column, cell)
            elif len(cell) >= MAX_EXCEL_CELL_LENGTH:
                raise PrivacyError(f"Row {index + 1} has a text too long for Excel. Save as CSV.")
            elif cell:
                text = escape_apostrophe(cell)
                # XlsxWriter would write <r>…</r> as rich-text markup.
                worksheet.write_string(
                    index, column, text + " " * text.endswith("</r>"), text_format
                )
