"""ARX hierarchy files: a line for each value, followed by its groups from the innermost to `*`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import dropwhile
from pathlib import Path

from ..core.anonymity.generalization import MISSING_VALUE_NAME
from ..core.hierarchy.tree import MAX_DEPTH, Groups, Node
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress, iterate_with_progress, scale_progress
from . import ratings, sheets
from .saving import replace_atomically

_MAX_HEADER_ROWS = 2
# Every common separator is quoted, so that a reader that detects the separator finds ";".
_QUOTED_CHARACTERS = re.compile(r'["\r\n;,\t|]')


def read_arx(
    path: sheets.FilePath, *, encoding: str = "utf-8", progress: Progress = ignore_progress
) -> dict[str, Groups]:
    """Return each value's groups, outermost first, without the root that contains all values.

    A line whose first cell is empty has the groups of `MISSING_VALUE_NAME`.
    """
    rows = list(ratings.read_rows(path, encoding, scale_progress(progress, 0, 0.4)))
    if ratings.find_header_index(rows[:3]) is not None:
        raise PrivacyError("This looks like a file of ratings, not like an ARX hierarchy.")
    rows = list(dropwhile(lambda row: len(row.cells) < 2, rows))
    # ARX writes no header. A header that a user added is recognized by having no root.
    has_root = [any(map(_is_root, row.cells[1:])) for row in rows]
    if 2 * sum(has_root) >= len(rows) and any(has_root[: _MAX_HEADER_ROWS + 1]):
        rows = rows[has_root.index(True) :]
    if not rows:
        raise PrivacyError(
            "An ARX hierarchy has a line for each value: the value, then its groups."
        )

    entries = [(row.cells[0] or MISSING_VALUE_NAME, _parse_groups(row.cells[1:])) for row in rows]
    value_counts = Counter(
        groups[: depth + 1] for _, groups in set(entries) for depth in range(len(groups))
    )
    builder = ratings.TreeBuilder()
    reported_rows = iterate_with_progress(rows, scale_progress(progress, 0.4, 1))
    for row, (value, groups) in zip(reported_rows, entries, strict=True):
        if value == "*" and groups:
            raise PrivacyError(f"Row {row.line}: the first cell must hold the value.")
        if len(groups) > MAX_DEPTH:
            raise PrivacyError(f"Row {row.line}: there are more than {MAX_DEPTH} levels.")
        # ARX repeats a value up to the level at which it is first merged with others.
        while groups and groups[-1] == value and value_counts[groups] == 1:
            groups = groups[:-1]
        with ratings.prefix_row_number(row.line):
            builder.add_node(row.line, Node("", groups, value), {})
    return {node.value: node.groups for node in builder.build_tree(()).nodes}


def write_arx(path: sheets.FilePath, groups: Mapping[str, Groups]) -> None:
    """Write lines of equal length in which each name has one parent, as ARX requires.

    ARX compares cells with its data as text, so they get no spreadsheet formula escape.
    """
    depth = max(map(len, groups.values()), default=0)
    values = ["" if value == MISSING_VALUE_NAME else value for value in groups]
    lines = [
        ["*", *names, *[value] * (depth - len(names))]
        for value, names in zip(values, groups.values(), strict=True)
    ]
    for level in range(2, depth + 1):
        edges = {(line[level - 1], line[level]) for line in lines}
        parent_counts = Counter(child for _, child in edges)
        for line in lines:
            is_cyclic = line[level] != line[level - 1] and line[level] in line[1:level]
            if is_cyclic or parent_counts[line[level]] > 1:
                line[level] += f" ({line[level - 1]})"
    text = "".join(
        ";".join(map(_quote_cell, [value, *reversed(line)])) + "\n"
        for value, line in zip(values, lines, strict=True)
    )
    with replace_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="")


def parse_attribute_name(path: sheets.FilePath) -> str:
    """Return the column name in a file name such as ARX's own `adult_hierarchy_age.csv`."""
    return Path(path).stem.rpartition("hierarchy_")[2].removesuffix("_hierarchy")


def _is_root(name: str) -> bool:
    return set(name) == {"*"} or name.lower() in ("any", "all")


def _parse_groups(cells: Sequence[str]) -> Groups:
    """Convert the cells after the value to group names, outermost first."""
    if "*" in cells:  # Cells after the root are comments.
        cells = cells[: cells.index("*") + 1]
    names = [cell for cell in reversed(cells) if cell]
    if names and _is_root(names[0]):
        del names[0]
    return tuple(dropwhile(lambda name: not name.strip("*"), names))


def _quote_cell(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _QUOTED_CHARACTERS.search(text) else text
