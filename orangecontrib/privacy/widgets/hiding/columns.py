"""The Columns tab: the kind and treatment of each column, with checkboxes to override it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import override

from AnyQt.QtCore import QModelIndex, QSignalBlocker, Qt, Signal
from AnyQt.QtGui import QPalette
from AnyQt.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem, QTableWidgetItem, QWidget

from ...core.data.columns import ColumnKind
from ...core.hiding.registry import get_method
from ...scripting.release import Release
from ...tables.columns import BIN_COUNT, ColumnAnalysis
from ..utils.base import create_plain_label, stack_vertically
from ..utils.colors import get_faint_color
from ..utils.text_table import WrappingTable

_MAX_ITEM_ROWS = 500
_HEADER = ("Column", "Kind", "Bin", "Rows changed", "Treatment")
_BIN_COLUMN = _HEADER.index("Bin")
_HINT = (
    "Untick a column to leave it out of the release, or tick one to keep it. "
    f"Tick Bin to release up to {BIN_COUNT} ranges in place of exact numbers or dates. "
    "If you keep an identifier or free text, every cell stays true."
)


def list_treatments(
    release: Release, kinds: Mapping[str, ColumnKind], binned: Collection[str]
) -> list[tuple[str, ...]]:
    """Return a row for each column in `kinds`, and then for each changed basket item."""
    changes = {change.name: change for change in release.columns}
    analyses_numbers = get_method(release.options.method).removes_associations
    rows: list[tuple[str, ...]] = []
    for name, kind in kinds.items():
        change = changes.pop(name, None)
        if name in release.result.omitted_columns:
            count, treatment = "", f"Left out: {release.result.omitted_columns[name]}."
        else:
            count, treatment = f"{change.changed if change else 0:,}", "Kept"
            if name in binned:
                treatment = "Released as ranges"
            elif kind is ColumnKind.NUMERIC and analyses_numbers:
                treatment += " with exact values, and checked in ranges"
            elif kind is not ColumnKind.CATEGORICAL:
                treatment += ", and not checked"
            treatment += f"; {change.description}." if change else "."
        rows.append(
            (name, (ColumnKind.NUMERIC if name in binned else kind).value, "", count, treatment)
        )
    others = list(changes.values())
    rows += [(c.name, "", "", f"{c.changed:,}", c.description) for c in others[:_MAX_ITEM_ROWS]]
    if unlisted := others[_MAX_ITEM_ROWS:]:
        count = f"{sum(change.changed for change in unlisted):,}"
        rows.append((f"{len(unlisted):,} more", "", "", count, "See the output Changes."))
    return rows


class _CheckboxDelegate(QStyledItemDelegate):
    """Keeps empty checkboxes visible in a dark palette. Fusion outlines them in the role Window."""

    @override
    def initStyleOption(self, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        super().initStyleOption(option, index)
        option.palette.setColor(QPalette.ColorRole.Window, get_faint_color(option.palette))


class ColumnsView(QWidget):
    """Emits `column_toggled` with a column's name, its kind, and whether it is now ticked.

    Emits `bin_toggled` with a column's name when its checkbox Bin is clicked.
    """

    column_toggled = Signal(str, object, bool)
    bin_toggled = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._kinds: list[tuple[str, ColumnKind]] = []
        self.table = WrappingTable(text_columns=[1, 2, 4])
        for column in (0, _BIN_COLUMN):
            self.table.setItemDelegateForColumn(column, _CheckboxDelegate(self.table))
        self.table.itemChanged.connect(self._on_item_changed)
        self.hint = create_plain_label(_HINT)
        stack_vertically(self, self.table, self.hint, grow=self.table, flush=False)

    def set_release(
        self, release: Release, analysis: ColumnAnalysis, binned: Collection[str]
    ) -> None:
        """Show `release`, in which the numeric columns `binned` were replaced by their bins."""
        kinds = analysis.kinds
        self._kinds = list(kinds.items())
        title = "Column or item" if release.problem.data.is_baskets else "Column"
        with QSignalBlocker(self.table):
            self.table.set_cells((title, *_HEADER[1:]), list_treatments(release, kinds, binned))
            for row, name in enumerate(kinds):
                is_kept = name not in release.result.omitted_columns
                self.table.item(row, 0).setCheckState(_to_check_state(is_kept))
                if name in binned or (is_kept and name in analysis.bins):
                    self.table.item(row, _BIN_COLUMN).setCheckState(_to_check_state(name in binned))
        self.table.setColumnHidden(_BIN_COLUMN, not (analysis.bins or binned))
        self.table.setColumnWidth(0, self.table.columnWidth(0) + 24)  # for the checkbox
        self.hint.setVisible(bool(kinds))

    def _on_item_changed(self, item: QTableWidgetItem) -> None:
        name, kind = self._kinds[item.row()]
        if item.column() == _BIN_COLUMN:
            self.bin_toggled.emit(name)
        else:
            self.column_toggled.emit(name, kind, item.checkState() == Qt.CheckState.Checked)


def _to_check_state(is_checked: bool) -> Qt.CheckState:
    return Qt.CheckState.Checked if is_checked else Qt.CheckState.Unchecked
