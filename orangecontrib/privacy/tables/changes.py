"""The log of what hiding changed: each cell, and a summary for each column."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from Orange.data import ContinuousVariable, Domain, StringVariable, Table

from ..core.hiding.result import HidingResult
from ..core.utils.progress import Progress, iterate_with_progress
from .data import format_cells
from .release import ReleaseContent

WHOLE_ROW = "(whole row)"
PRESENT, ABSENT, UNKNOWN_TEXT = "present", "absent", "?"
MAX_LISTED_VALUES = 5

_FIELDS = ("Column", "Before", "After")


class ColumnChange(NamedTuple):
    """What happened to a column or a basket item, and in how many rows."""

    name: str
    changed: int
    description: str


def list_changes(
    table: Table, result: HidingResult, content: ReleaseContent, progress: Progress
) -> pd.DataFrame:
    """List each changed cell and removed row, with its index `Row` into `table`.

    Columns that are left out are not listed.
    """
    data, released, kept_rows = result.problem.data, result.released, result.kept_rows
    parts = []

    def add_changes(rows: np.ndarray, *fields: object) -> None:
        parts.append(pd.DataFrame({"Row": rows} | dict(zip(_FIELDS, fields, strict=True))))

    for column in iterate_with_progress(content.columns, progress, 1):
        if (name := column.variable.name) not in data.attributes:
            continue
        old, index = table.get_column(name)[kept_rows], data.attributes.index(name)
        is_changed = data.cells[kept_rows, index] != released.cells[:, index]
        if column.variable.is_continuous:
            is_changed = (old != column.cells) & (released.cells[:, index] >= 0)
        old_texts, new_texts = (
            format_cells(variable, cells[is_changed], str.strip)
            for variable, cells in ((table.domain[name], old), (column.variable, column.cells))
        )
        add_changes(
            kept_rows[is_changed], name, old_texts, [text or UNKNOWN_TEXT for text in new_texts]
        )
    if data.is_baskets:
        items = np.flatnonzero(data.item_columns < 0)
        names = np.array([data.items[item].value for item in items], dtype=object)
        had_item = data.matrix[kept_rows][:, items]
        lost = had_item > released.matrix[:, items]
        marked = lost[:, :0] if released.unknown is None else released.unknown[:, items]
        marked.resize(lost.shape)
        if data.unknown is not None:
            marked = marked > data.unknown[kept_rows][:, items]
        for entries, before, after in (
            (lost > marked, PRESENT, ABSENT),
            (lost.multiply(marked), PRESENT, UNKNOWN_TEXT),
            (marked > lost, ABSENT, UNKNOWN_TEXT),
        ):
            rows, indices = entries.sorted_indices().nonzero()
            add_changes(kept_rows[rows], names[indices], before, after)
    add_changes(np.delete(np.arange(data.n_rows), kept_rows), WHOLE_ROW, PRESENT, ABSENT)
    changes = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
    return changes.sort_values("Row", kind="stable")


def build_changes_table(changes: pd.DataFrame, row_numbers: np.ndarray) -> Table:
    """Convert `list_changes` to a table. `row_numbers` has the number to show for each row."""
    domain = Domain([ContinuousVariable("Row", 0)], metas=[StringVariable(n) for n in _FIELDS])
    numbers = row_numbers[changes["Row"].to_numpy(int), None].astype(float)
    table = Table.from_numpy(domain, numbers, metas=changes[list(_FIELDS)].to_numpy(object))
    table.name = "changes"
    return table


def summarize_changes(
    changes: pd.DataFrame, omitted: Mapping[str, str], row_count: int
) -> tuple[ColumnChange, ...]:
    """Describe the changes of each column or item, the most changed first."""
    summaries = [ColumnChange(n, row_count, f"left out: {reason}") for n, reason in omitted.items()]
    for name, lines in changes.groupby("Column", sort=False):
        count, is_unknown = len(lines), lines["After"] == UNKNOWN_TEXT
        if name == WHOLE_ROW:
            name, text = "(whole rows)", f"{count:,} of {row_count:,} removed"
        elif (
            lines["Before"].isin([PRESENT, ABSENT]).all()
            and (is_unknown | (lines["After"] == ABSENT)).all()
        ):
            text = (
                f"made unknown in {count:,} baskets"
                if is_unknown.any()
                else f"removed from {count:,} baskets"
            )
        else:
            counts = lines["Before"].value_counts()
            listed = [
                f"{value} in {n:,} rows" for value, n in counts.iloc[:MAX_LISTED_VALUES].items()
            ]
            if len(counts) > MAX_LISTED_VALUES:
                listed.append(f"{len(counts) - MAX_LISTED_VALUES:,} more values")
            text = f"{'blanked' if is_unknown.all() else 'replaced'}: {', '.join(listed)}"
        summaries.append(ColumnChange(str(name), count, text))
    return tuple(sorted(summaries, key=lambda change: -change.changed))
