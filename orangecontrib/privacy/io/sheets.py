"""Read CSV, TSV and Excel files as rows of text. Cells are never converted to numbers."""

from __future__ import annotations

import csv
import re
import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress
from ..tables.cells import unescape_cell
from .files import FilePath, check_file_size, get_fraction_read, open_text, read_text_start
from .workbooks import get_uncompressed_size, open_workbook

# Codec and label, for the Encoding option of a widget.
ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "cp1252": "Western (Windows-1252)",
    "mac-roman": "Western (Mac)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "gb18030": "Chinese (GB18030)",
    "big5": "Chinese (Big5)",
    "cp932": "Japanese (Shift JIS)",
    "cp949": "Korean (Windows-949)",
}
SEPARATORS = "\t;,|"  # in order of precedence
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls")
MAX_BYTES = 200_000_000

_CODE_FENCE = re.compile(r"`{3,}\w*")
_LINE_BREAK = re.compile(r"\r\n?|\n")
_ORANGE_TYPES = ("continuous", "discrete", "string", "time")
_CHUNK_CELLS = 20_000

type Chunk = list[list[str]]


class Row(NamedTuple):
    """The cells of a row, and the 1-based line number at which it starts."""

    line: int
    cells: list[str]

    def get_cell(self, column: int) -> str:
        """Return the text in `column`, or "" beyond the end of the row."""
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Sheet:
    """A delimited text file or a worksheet that can be read repeatedly. See `open_sheet`."""

    path: Path
    encoding: str = "utf-8"
    separator: str = ""  # empty for a workbook
    worksheet: str = ""
    worksheets: tuple[str, ...] = ()
    skipped_lines: int = 0  # leading lines that are not part of the table

    def iterate_chunks(self, progress: Progress = ignore_progress) -> Iterator[Chunk]:
        """Yield all rows in chunks. The cells are raw: `unescape_cell` has not been applied."""
        return self._read_text(progress) if self.separator else self._read_worksheet(progress)

    def iterate_rows(self, progress: Progress = ignore_progress) -> Iterator[Row]:
        """Yield all rows, including empty ones, without their trailing empty cells."""
        line = 1 + self.skipped_lines
        for raw in chain.from_iterable(self.iterate_chunks(progress)):
            cells = [unescape_cell(cell) for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            yield Row(line, cells)
            line += 1 + (len(_LINE_BREAK.findall(",".join(raw))) if self.separator else 0)

    def iterate_non_empty_rows(self, progress: Progress = ignore_progress) -> Iterator[Row]:
        """Yield the rows that are neither empty nor a Markdown code fence."""
        for row in self.iterate_rows(progress):
            if len(row.cells) > 1 or row.cells and not _CODE_FENCE.fullmatch(row.cells[0]):
                yield row

    def _read_worksheet(self, progress: Progress) -> Iterator[Chunk]:
        with open_workbook(self.path, progress) as worksheets:
            row_count, rows = worksheets[self.worksheet]()
            rows_read = 0
            for chunk in split_chunks(islice(rows, self.skipped_lines, None), _CHUNK_CELLS // 4):
                rows_read += len(chunk)
                progress(min(1, rows_read / max(row_count, 1)))
                yield chunk

    def _read_text(self, progress: Progress) -> Iterator[Chunk]:
        with open_text(self.path, self.encoding) as file:
            # After an unclosed quote, the sentinel line becomes part of the last cell.
            sentinel = uuid.uuid4().hex
            lines = chain(islice(file, self.skipped_lines, None), [sentinel])
            reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
            try:
                for chunk in split_chunks(reader):
                    is_last = chunk[-1] and chunk[-1][-1].endswith(sentinel)
                    if is_last and (cell := chunk.pop()[-1]) != sentinel:
                        line = self.skipped_lines + reader.line_num - len(_LINE_BREAK.findall(cell))
                        raise PrivacyError(
                            f'The quotation mark (") on line {line} of {self.path.name} '
                            "is never closed."
                        )
                    progress(get_fraction_read(file))
                    yield chunk
            except csv.Error:
                raise PrivacyError(
                    f"A cell that reaches line {reader.line_num} of {self.path.name} has more than "
                    f'{csv.field_size_limit():,} characters. Is a quotation mark (") left open?'
                ) from None


def open_sheet(
    path: FilePath,
    *,
    encoding: str = "utf-8",
    separator: str | None = None,
    worksheet: str | None = None,
    max_bytes: int = MAX_BYTES,
    progress: Progress = ignore_progress,
) -> Sheet:
    """Check the size of a file, and detect its separator or its first worksheet with a table."""
    path = Path(path)
    check_file_size(path, max_bytes)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        check_file_size(path, max_bytes, get_uncompressed_size(path))
        with open_workbook(path, progress) as sheets:
            if not worksheet:
                worksheet = max(sheets, key=lambda name: _rank_rows(sheets[name]()[1]), default="")
            if worksheet not in sheets:
                raise PrivacyError(f"{path.name} has no sheet called “{worksheet}”.")
            return Sheet(path, worksheet=worksheet, worksheets=tuple(sheets))
    start = read_text_start(path, encoding)
    if declaration := re.match(r"sep=([^\r\n\"])[,;\t]*[\r\n]", start):
        return Sheet(path, encoding, separator or declaration[1], skipped_lines=1)
    return Sheet(path, encoding, separator or find_separator(start))


def read_rows(
    path: FilePath,
    *,
    encoding: str = "utf-8",
    separator: str | None = None,
    max_bytes: int = MAX_BYTES,
    progress: Progress = ignore_progress,
) -> list[Row]:
    """Return the non-empty rows of a file."""
    sheet = open_sheet(
        path, encoding=encoding, separator=separator, max_bytes=max_bytes, progress=progress
    )
    return list(sheet.iterate_non_empty_rows(progress))


def find_separator(text: str) -> str:
    """Return the separator that splits the most lines of `text`, and the most evenly."""

    def score_separator(separator: str) -> float:
        # A single column in which "a; b, c" is quoted for its comma, and none for a semicolon.
        is_quoted = separator in ";|" and any(separator in c and "," in c for c in quoted_lines)
        if is_quoted and f'"{separator}' not in text and f'{separator}"' not in text:
            return 0
        split_lines = [line for line in lines if separator in line]
        if not split_lines:
            return 0.1 if separator == "," else 0
        # The punctuation in "eggs, large", "milk; bread" and "2,50" is often part of a cell.
        patterns = {",": r",(?![ \d])|(?<!\d),\d| ,", ";": ";(?! )| ;"}
        unambiguous = re.compile(patterns.get(separator, re.escape(separator)))
        weight = sum(1 if unambiguous.search(line) else 0.4 for line in split_lines)
        mode_count = max(Counter(line.count(separator) for line in split_lines).values())
        prior = {"\t": 1.2, "|": 0.9}.get(separator, 1)
        return prior * (weight + mode_count * (1 if mode_count > 0.7 * len(lines) else 0.2))

    masked = re.sub(f'(^|[\r\n{SEPARATORS}]) *"(?:[^"]|"")*"', r"\1x", text)  # quoted cells
    lines = [line for line in _LINE_BREAK.split(masked)[:1000] if line.strip(" ")]
    quoted_lines = re.findall(r'(?m)^"([^"\n]*)"\r?$', text)
    return max(SEPARATORS, key=score_separator)


def has_orange_annotations(rows: list[list[str]]) -> bool:
    """Return whether the second of `rows` lists the column types, as Save Data writes them."""
    if len(rows) < 3 or len(rows[0]) != len(rows[1]):
        return False
    for index, cell in enumerate(rows[1]):
        values = {value.replace("\\ ", " ") for value in re.split(r"(?<!\\) ", cell)}
        cells = {row[index] for row in rows[3:100] if index < len(row)} - {"", "?"}
        if cell not in _ORANGE_TYPES and not (len(values) > 1 and cells and cells <= values):
            return False
    return True


def split_chunks(rows: Iterator[list[str]], cell_count: int = _CHUNK_CELLS) -> Iterator[Chunk]:
    """Group `rows` into chunks of about `cell_count` cells."""
    size = 20
    while chunk := list(islice(rows, size)):
        # Chunks of over 500 rows trigger the garbage collector, which then dominates the time.
        width = max(1, len(chunk[-1]), len(chunk[len(chunk) // 2]))
        size = max(1, min(500, cell_count // width))
        yield chunk


def _rank_rows(rows: Iterator[list[str]]) -> int:
    """Return 0 for an empty worksheet, 1 for a few lines of text and 2 for a table."""
    first_rows = list(islice(filter(any, rows), 10))
    is_table = len(first_rows) == 10 or any(sum(map(bool, row)) > 1 for row in first_rows)
    return 2 if is_table else bool(first_rows)
