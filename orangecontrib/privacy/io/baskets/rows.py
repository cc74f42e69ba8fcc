"""Read the data rows of a source, without title, header and footer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter

from ...core.utils.errors import PrivacyError
from ...core.utils.progress import Progress
from ...tables.cells import format_names, unescape_cell
from ..sheets import Chunk
from .encoding import EncodedColumn, Encoder
from .fast_csv import read_csv_columns
from .layout import Layout
from .registry import Source
from .sample import is_footer

_MAX_FOOTER_ROWS = 10


@dataclass(frozen=True)
class DataRows:
    source: Source
    layout: Layout
    progress: Progress

    def iterate_chunks(self) -> Iterator[Chunk]:
        layout = self.layout
        rows = chain.from_iterable(self.source.iterate_chunks(self.progress))
        leading_rows = list(islice(rows, layout.first_data_row))
        # Concatenated files repeat their header.
        may_repeat = layout.has_header and (layout.get_columns("order") or layout.shape == "wide")
        header = leading_rows[layout.title_rows] if may_repeat else None
        pending: Chunk = []  # not yielded until it is known not to contain the footer
        while chunk := list(islice(rows, min(500, 20 + 20_000 // len(layout.names)))):
            if header and header in chunk:
                chunk = [row for row in chunk if row != header]
            if len(chunk) > _MAX_FOOTER_ROWS and pending:
                yield self._check_widths(pending)
                pending = []
            pending += chunk
        include_totals = layout.has_header and layout.shape != "lines"
        for index in reversed(range(len(pending))):
            if is_footer(pending[index], include_totals=include_totals):
                layout.notes.append(f"Skipped below the table: “{pending.pop(index)[0]}”.")
            elif "".join(pending[index]).strip():
                break
        yield self._check_widths(pending)

    def read_columns(self, indices: list[int]) -> dict[int, EncodedColumn]:
        """Read whole columns. The first of `indices` must hold order ids."""
        sheet, layout = self.source.sheet, self.layout
        if sheet and (columns := read_csv_columns(sheet, layout, indices, self.progress)):
            ids = columns[indices[0]].values
            has_footer = any(is_footer([value], include_totals=True) for value in ids[-3:])
            if not has_footer and layout.names[indices[0]] not in map(str.strip, ids):
                return columns
        encoders = {index: Encoder(limit_items=layout.roles[index] == "item") for index in indices}
        for chunk in self.iterate_chunks():
            for index, encoder in encoders.items():
                encoder.add_cells(get_cells(chunk, index))
        return {index: encoder.get_column() for index, encoder in encoders.items()}

    def create_error(self, row: list[str], problem: str) -> PrivacyError:
        """Return an error with the line number of `row`, which a second pass finds."""
        if sheet := self.source.sheet:
            cells = list(filter(None, map(unescape_cell, row)))
            rows = islice(sheet.iterate_rows(self.progress), self.layout.title_rows, None)
            line = next(other.line for other in rows if list(filter(None, other.cells)) == cells)
        else:
            raw_rows = chain.from_iterable(self.source.iterate_chunks(self.progress))
            line = next(number for number, other in enumerate(raw_rows, 1) if other == row)
        return PrivacyError(f"Line {line:,} {problem}")

    def _check_widths(self, chunk: Chunk) -> Chunk:
        """Return `chunk`, unless an unquoted separator has added cells to a row."""
        if self.layout.shape == "lines":
            return chunk
        width = self.layout.width
        for row in chunk if max(map(len, chunk), default=0) > width else ():
            if extra := "".join(row[width:]).strip():
                raise self.create_error(
                    row,
                    f"has more cells than the table has columns ({format_names([extra])}). Put "
                    "names that contain the separator in quotation marks, or choose another shape.",
                )
        return chunk


def get_cells(chunk: Chunk, index: int) -> list[str]:
    """Return a column of `chunk`, with "" for rows that are too short."""
    try:
        return list(map(itemgetter(index), chunk))
    except IndexError:
        return [row[index] if index < len(row) else "" for row in chunk]
