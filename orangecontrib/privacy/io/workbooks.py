"""Read the worksheets of Excel files as rows of text."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, override

from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress
from ..tables.cells import format_value

type WorksheetRows = tuple[int, Iterator[list[str]]]  # the row count and the rows


class _ProgressError(BaseException):
    """Wraps an exception of a progress callback, so that it is not reported as file damage."""


class _CancellableFile(io.FileIO):
    """Calls `progress` on each read, since openpyxl has no callback while it loads."""

    progress: Progress

    @override
    def read(self, size: int | None = -1) -> bytes:
        try:
            self.progress(0)
        except Exception as error:
            raise _ProgressError(error) from None
        return super().read(size)


@contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    """Convert the many exception types that a damaged workbook causes to `PrivacyError`."""
    try:
        yield
    except _ProgressError as wrapper:
        raise wrapper.args[0] from None
    except Exception as error:
        raise PrivacyError(
            f"{path.name} cannot be read as an Excel workbook ({error}). "
            "It may be damaged, protected by a password, or in another format."
        ) from None


def get_uncompressed_size(path: Path) -> int:
    """Return the size of a workbook's content in bytes."""
    if path.suffix.lower() == ".xls":
        return path.stat().st_size
    with _translate_errors(path), zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


@contextmanager
def open_workbook(
    path: Path, progress: Progress
) -> Iterator[dict[str, Callable[[], WorksheetRows]]]:
    """Yield a reader function for each visible worksheet, by name."""
    if path.suffix.lower() == ".xls":
        import xlrd

        with _translate_errors(path):
            sheets = xlrd.open_workbook(path, logfile=io.StringIO()).sheets()
        yield {s.name: partial(_read_xls_rows, path, s) for s in sheets if not s.visibility}
        return

    import openpyxl

    with _translate_errors(path):
        file = _CancellableFile(path)
    with file:
        file.progress = progress
        with _translate_errors(path):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        file.progress = ignore_progress
        with closing(book):
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            yield {sheet.title: partial(_read_xlsx_rows, path, sheet) for sheet in visible}


def _format_rows(
    path: Path, rows: Iterator[Any], format_cell: Callable[[Any], str]
) -> Iterator[list[str]]:
    with _translate_errors(path):
        yield from (list(map(format_cell, row)) for row in rows)


def _read_xlsx_rows(path: Path, worksheet: Any) -> WorksheetRows:
    from openpyxl.utils.escape import unescape

    def format_cell(cell: Any) -> str:
        value = cell.value
        if isinstance(value, str):
            return unescape(value)
        # A code such as 007 is often the number 7 with the number format 000.
        if type(value) is int and not cell.number_format.strip("0"):
            return str(value).zfill(len(cell.number_format))
        return format_value(value)

    row_count = worksheet.max_row or 0
    worksheet.reset_dimensions()  # Some programs store a wrong size, which would truncate rows.
    return row_count, _format_rows(path, worksheet.iter_rows(), format_cell)


def _read_xls_rows(path: Path, worksheet: Any) -> WorksheetRows:
    import xlrd

    def format_cell(cell: Any) -> str:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return format_value(xlrd.xldate_as_datetime(cell.value, worksheet.book.datemode))
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code[cell.value])
        return format_value(bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value)

    return worksheet.nrows, _format_rows(path, worksheet.get_rows(), format_cell)
