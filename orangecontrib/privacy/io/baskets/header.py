"""Find the title rows and the header of a sheet. doc/basket-files.md lists the rules."""

from __future__ import annotations

import re

from ...tables.baskets import ID_COLUMN_NAME
from ...tables.data import UNKNOWN_ITEMS
from ..sheets import has_orange_annotations
from .cell_types import CODE, MISSING, CellType, classify_cell
from .column_names import classify_name, find_numbered_names
from .layout import LayoutOptions
from .sample import MAX_TITLE_ROWS, Sample, build_columns, is_matrix

TITLE = re.compile(
    r"^(#\D|//|```)|:$|\w: |\b(report|export(ed)?|extract|generated|baskets|transactions|orders"
    r"|purchases|receipts|sales|data(set)?)\b",
    re.IGNORECASE,
)


def find_table_start(sample: Sample, options: LayoutOptions) -> tuple[int, bool]:
    """Return the index in `sample.rows` at which the table starts, and whether it is a header."""
    rows = sample.rows
    if options.title_rows is not None or not rows:
        start = sum(index < (options.title_rows or 0) for index in sample.row_indices)
        if start == len(rows):
            return start, False
        return start, _score_header(sample, start) > 0 if options.header is None else options.header
    ranks, title_count = {}, 0
    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        if score := _score_header(sample, index):
            ranks[index] = score, sum(map(bool, row)), sample.follows_empty_row(index)
        words = [cell for cell in row if classify_cell(cell) > CellType.NUMBER]
        recurring_count = sum(sample.cell_counts[word] > 1 for word in words)
        is_isolated = len(row) <= 2 or sample.follows_empty_row(index + 1)
        if TITLE.search(row[0]) and is_isolated and not recurring_count:
            title_count += title_count == index < len(rows) - 1
        elif recurring_count * 2 > len(words) or all(CODE.match(r[0]) for r in rows[index:][:3]):
            break  # The data has begun.
    if ranks:
        return max(ranks, key=ranks.__getitem__), options.header is not False
    return title_count, bool(options.header)


def count_annotation_rows(sample: Sample, start: int) -> int:
    """Return the number of rows below the header that are Save Data's, or a line of dashes."""
    if has_orange_annotations(sample.rows[start:]):
        return 2
    first, *others = sample.rows[start + 1 :] or [[]]
    is_line = others and not "".join(first).strip("-=:+")
    is_line = is_line and not any(set(first).intersection(row) - {""} for row in others)
    return sample.row_indices[start + 1] - sample.row_indices[start] if is_line else 0


def _score_header(sample: Sample, index: int) -> int:
    """Return the number of cells in a row that look like column names; 0 if it is no header."""
    row = sample.rows[index]
    is_saved = row[0] == ID_COLUMN_NAME and row[1:2] in (["Item"], ["Items"], [UNKNOWN_ITEMS])
    if (
        is_saved
        or row[:2] == [ID_COLUMN_NAME, "Item 1"]
        or has_orange_annotations(sample.rows[index:])
    ):
        return 2 * len(row)
    body = [other for other in sample.rows[index + 1 : index + 200] if other != row]
    names = list(filter(None, row))
    new_names = [name for name in names if sample.cell_counts[name] == 1]
    topics = [classify_name(name) for name in new_names if classify_cell(name) == CellType.TEXT]
    known_count = sum(map(bool, topics))
    widths = sorted(map(len, body)) or [0]
    columns = build_columns(body, row)[: len(row)]
    typed = [c for c in columns if c.non_empty and classify_cell(c.name) > c.cell_type]
    if all(value.lower() in MISSING for column in typed for value in column.values):
        typed = []  # only padding

    # Rule 1: the row has the usual names of columns.
    series = [row[column] for column in find_numbered_names(row)]
    is_pandas = names == list(map(str, range(len(names)))) and len(row) >= max(2, widths[-1])
    if is_pandas or series and set(series) <= set(new_names) and not series[0].isdigit():
        return known_count + len(row) - is_pandas * index
    is_rectangular = widths[len(widths) // 10] == len(row) == widths[-1]
    is_confirmed = known_count > 1 or len(names) > 1 and (typed or is_rectangular)
    is_only_name = len(set(names)) == 1 and (index == 0 or "order" not in topics)
    if {"item", "items", "order", "person"} & set(topics) and (is_confirmed or is_only_name):
        return known_count + len(typed)

    width = widths[-1 - len(widths) // 10] - (not row[0])
    if len(set(names)) < 0.75 * width or not body or len(names) <= 2 and TITLE.search(row[0]):
        return 0
    # Rule 2: the row has words above numbers, or names above a matrix of flags or quantities.
    is_new_text = len(topics) == len(names) and max(map(len, names)) > 1
    if is_new_text and any(len(column.non_empty) * 2 > len(body) for column in typed):
        return known_count + len(typed)
    flags = [c for c in typed if c.cell_type == CellType.FLAG and not c.values.keys() & {*names}]
    if len(flags) * 2 >= len(row) > 1 and widths[0] == len(row):
        return len(flags)
    sparse = [c for c in columns if not c.is_text and (c.absent_count or c in typed)]
    if is_matrix(body) and len(sparse) > 0.6 * len(row) and len(set(names)) >= widths[-1] - 1:
        return known_count + max(1, len(typed))
    if is_matrix(body) and all(set(column.values) <= {column.name} for column in columns):
        return len(names)  # Each item marks its own column.
    # Rule 3: the row has words that never recur, although the words below it do.
    singleton_count = sum(count == 1 for count in sample.cell_counts.values()) - len(names)
    return is_new_text and len(names) > 1 and singleton_count < 0.02 * len(sample.rows) - 0.4
