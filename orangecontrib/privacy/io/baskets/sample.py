"""The first rows of a source, and statistics of their columns."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, dropwhile, pairwise, zip_longest
from operator import eq

from ...core.utils.progress import Progress
from ...tables.cells import normalize_text, unescape_cell
from .cell_types import CODE, DATE, PRICE, CellType, classify_cell, parse_presence
from .column_names import classify_name
from .encoding import are_normalized
from .registry import Source

MAX_TITLE_ROWS = 30
_MAX_ROWS, _MAX_CELLS = 5_000, 100_000
_FOOTER = re.compile(
    r"```|\(\d+ rows?( affected)?\)|end of (the )?(report|file|data|export)|page \d+ of \d+"
    r"|(exported|generated|printed|downloaded)( on| at|:) .*\d.*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Sample:
    """The first non-empty rows, normalized, and their indices among all rows."""

    rows: list[list[str]]
    row_indices: list[int]

    @cached_property
    def cell_counts(self) -> Counter[str]:
        """The number of distinct rows that contain each text. A repeated header counts once."""
        return Counter(chain.from_iterable(map(set, set(map(tuple, self.rows)))))

    def follows_empty_row(self, index: int) -> bool:
        indices = self.row_indices
        return 0 < index < len(indices) and indices[index] > indices[index - 1] + 1


def read_sample(source: Source, progress: Progress) -> Sample:
    @cache
    def normalize_cell(cell: str) -> str:
        """Keep line breaks, since they can be the joiner."""
        return "\n".join(map(normalize_text, unescape_cell(cell).split("\n")))

    chunks = (
        chunk
        if are_normalized(chain.from_iterable(chunk))
        else [list(map(normalize_cell, row)) for row in chunk]
        for chunk in source.iterate_chunks(progress)
    )
    rows: list[list[str]] = []
    row_indices, cell_count = [], 0
    for index, cells in enumerate(chain.from_iterable(chunks)):
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(cells)
            row_indices.append(index)
            cell_count += len(cells)
            if len(rows) >= _MAX_ROWS or cell_count > _MAX_CELLS and len(rows) > MAX_TITLE_ROWS:
                break
    while len(rows) > 2 and is_footer(rows[-1], include_totals=True):
        del rows[-1], row_indices[-1]
    return Sample(rows, row_indices)


def is_footer(cells: list[str], *, include_totals: bool) -> bool:
    """Return whether a row is a closing line of a report, or optionally a row of totals."""
    first, *others = [cell.strip() for cell in cells if cell.strip()] or [""]
    if _FOOTER.fullmatch(first):
        return not others
    is_total = include_totals and re.fullmatch(r"(?i)(grand )?totals?:?|summe?|gesamt", first)
    return bool(is_total) and all(classify_cell(cell) < CellType.TEXT for cell in others)


@dataclass(frozen=True, eq=False)
class Column:
    """A column of the sample. `name` is empty if there is no header."""

    index: int
    name: str
    cells: tuple[str, ...]

    @property
    def label(self) -> str:
        return self.name or f"Column {self.index + 1}"

    @property
    def topic(self) -> str:
        return classify_name(self.name)

    @cached_property
    def non_empty(self) -> list[str]:
        return list(filter(None, self.cells))

    @cached_property
    def values(self) -> Counter[str]:
        return Counter(self.non_empty)

    @cached_property
    def cell_type(self) -> CellType:
        """The 90th percentile of the cell types, which ignores a few outliers."""
        types = sorted(map(classify_cell, self.non_empty))
        return types[-1 - len(types) // 10] if types else CellType.FLAG

    @property
    def is_text(self) -> bool:
        return self.cell_type > CellType.NUMBER

    @cached_property
    def is_date(self) -> bool:
        return self._matches_pattern(DATE)

    @cached_property
    def is_date_or_price(self) -> bool:
        return self.is_date or self._matches_pattern(PRICE)

    @cached_property
    def is_code(self) -> bool:
        return self._matches_pattern(CODE) and not self.is_date

    @property
    def is_unique(self) -> bool:
        return len(self.values) == len(self.cells)

    @property
    def has_duplicates(self) -> bool:
        return len(self.values) < len(self.non_empty)

    @cached_property
    def is_grouped(self) -> bool:
        """Whether values repeat, mostly in adjacent rows, as the ids of order lines do."""
        adjacent_count = sum(map(eq, self.non_empty, self.non_empty[1:]))
        duplicate_count = len(self.non_empty) - len(self.values)
        return len(self.values) > 1 and adjacent_count > 0.75 * duplicate_count

    @cached_property
    def is_counter(self) -> bool:
        """Whether the number in the cells increases by 1 over at least four rows."""
        numbers = (re.sub(r"\D", "", cell)[-18:] for cell in self.cells)
        is_consecutive = all(a and b and int(b) - int(a) == 1 for a, b in pairwise(numbers))
        return is_consecutive and len(self.cells) > 3

    @cached_property
    def absent_count(self) -> int:
        return sum(parse_presence(cell) is False for cell in self.cells)

    def determines_column(self, other: Column) -> bool:
        """Return whether each value occurs with one value of `other`, allowing 2% exceptions."""
        pairs = {(a, b) for a, b in zip(self.cells, other.cells, strict=True) if a and b}
        return len(pairs) <= 1.02 * len(self.values)

    def compute_overlap(self, other: Column) -> float:
        """Return the fraction of the cells of `other` whose value is in this column too."""
        shared_count = sum(count for value, count in other.values.items() if value in self.values)
        return shared_count / max(1, len(other.non_empty))

    def _matches_pattern(self, pattern: re.Pattern[str]) -> bool:
        cells = self.non_empty[:500]
        return sum(bool(pattern.match(cell)) for cell in cells) > 0.8 * len(cells)


def build_columns(rows: list[list[str]], names: list[str]) -> list[Column]:
    columns = zip_longest(names, *rows, fillvalue="")
    return [Column(index, cells[0], cells[1:]) for index, cells in enumerate(columns)]


def is_matrix(rows: list[list[str]]) -> bool:
    """Return whether 30% of `rows` have an empty or repeated cell, unlike lists of items."""
    count = 0
    for row in rows:
        unpadded = list(dropwhile(lambda cell: parse_presence(cell) is False, reversed(row)))
        count += "" in unpadded or len(set(unpadded)) < len(unpadded)
    return count >= 0.3 * len(rows) > 0
