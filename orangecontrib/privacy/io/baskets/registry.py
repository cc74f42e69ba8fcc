"""Open a basket file or a table as rows of text. The extension or signature selects the format."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from Orange.data import Table

from ...core.utils.progress import Progress
from ...tables.cells import escape_formula
from ...tables.data import format_cells
from ...tables.randomized import get_randomization
from ..files import FilePath, get_format_suffix, get_fraction_read, open_text, read_text_start
from ..sheets import Chunk, Sheet, open_sheet, split_chunks
from .formats import arff, fimi, lists, orange
from .metadata import Metadata, parse_metadata

MAX_FILE_BYTES = 1_000_000_000

type _LineParser = Callable[[Iterable[str]], Iterator[list[str]]]


@dataclass(frozen=True)
class TextFormat:
    """A text format that defines its own layout. Any other file is a CSV or Excel sheet."""

    name: str
    suffixes: tuple[str, ...]
    parse_lines: _LineParser
    format_lines: Callable[[list[str], Iterable[list[int]]], Iterator[str]] | None = None
    has_signature: Callable[[str], bool] = lambda _text: False


FORMATS = (
    TextFormat("ARFF", (".arff",), arff.parse_lines, None, arff.has_signature),
    TextFormat("Orange basket", (".basket", ".bsk"), orange.parse_lines, orange.format_lines),
    TextFormat("FIMI", (".dat", ".spmf"), fimi.parse_lines, fimi.format_lines, fimi.has_signature),
)


@dataclass(frozen=True)
class Source:
    """Rows of text that can be read repeatedly."""

    iterate_chunks: Callable[[Progress], Iterator[Chunk]]
    defaults: Mapping[str, Any] = field(default_factory=dict)  # fields of `LayoutOptions`
    metadata: Metadata = Metadata()
    sheet: Sheet | None = None  # only for CSV and Excel files
    format_name: str = ""  # only for a `TextFormat`


def get_format(path: FilePath) -> TextFormat | None:
    """Return the format that the extension of `path` declares, or None for a sheet."""
    return next((entry for entry in FORMATS if get_format_suffix(path) in entry.suffixes), None)


def open_file(
    path: FilePath, encoding: str, separator: str | None, worksheet: str | None, progress: Progress
) -> Source:
    """Open a basket file. A `separator` that the format does not use makes it a CSV file."""
    sheet = open_sheet(
        path,
        encoding=encoding,
        separator=separator,
        worksheet=worksheet,
        max_bytes=MAX_FILE_BYTES,
        progress=progress,
    )
    is_dat = get_format_suffix(path) == ".dat"
    if sheet.separator and (separator is None or is_dat and separator == " "):
        start = read_text_start(sheet.path, encoding)
        declared = None if is_dat and fimi.is_csv(start, sheet.separator) else get_format(path)
        if entry := next((entry for entry in FORMATS if entry.has_signature(start)), declared):
            with open_text(sheet.path, encoding) as file:
                metadata = parse_metadata(file)
            defaults = {"shape": "lines", "header": False, "title_rows": 0, "empty_rows": True}
            read_chunks = partial(_parse_file, sheet, entry.parse_lines)
            return Source(read_chunks, defaults, metadata, format_name=entry.name)
        if lists.has_signature(start):
            return Source(partial(_parse_file, sheet, lists.parse_lines), {"shape": "lines"})
    metadata = parse_metadata(row.get_cell(0) for row in sheet.iterate_rows(progress))
    line_count = bool(metadata.randomization) + len(metadata.unused_items)
    sheet = replace(sheet, skipped_lines=sheet.skipped_lines + line_count)
    return Source(sheet.iterate_chunks, {}, metadata, sheet)


def _parse_file(sheet: Sheet, parse_lines: _LineParser, progress: Progress) -> Iterator[Chunk]:
    with open_text(sheet.path, sheet.encoding) as file:
        for chunk in split_chunks(parse_lines(file)):
            progress(get_fraction_read(file))
            yield chunk


def open_table(table: Table) -> Source:
    """Open a dense table as a header and rows. Metas come first, since they hold the ids."""
    randomization = get_randomization(table)
    items = [v.name for v in table.domain.attributes if v.is_continuous and randomization]
    defaults = {"header": True, "title_rows": 0, "empty_rows": True}
    return Source(partial(_format_table, table), defaults, Metadata(randomization, tuple(items)))


def _format_table(table: Table, progress: Progress) -> Iterator[Chunk]:
    columns = {v: table.get_column(v) for v in (*table.domain.metas, *table.domain.variables)}
    yield [[variable.name for variable in columns]]
    for start in range(0, len(table), 500):
        progress(start / len(table))
        texts = (
            format_cells(v, c[start : start + 500], escape_formula) for v, c in columns.items()
        )
        yield list(map(list, zip(*texts, strict=True)))
