"""A filterable list of values, each with a check box."""

from collections.abc import Sequence
from typing import override

from AnyQt.QtCore import QModelIndex, QSignalBlocker, Qt, Signal
from AnyQt.QtGui import QColor, QPalette
from AnyQt.QtWidgets import (
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from ..utils.base import stack_vertically


class _CheckBoxDelegate(QStyledItemDelegate):
    @override
    def initStyleOption(self, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        """Fusion derives a check box's outline from the window color, invisibly if that is dark."""
        super().initStyleOption(option, index)
        option.palette.setColor(QPalette.ColorRole.Window, QColor(190, 190, 190))


class GroupList(QWidget):
    """Emits `edited` with the checked labels when the user checks or unchecks one."""

    edited = Signal(list)

    def __init__(self) -> None:
        super().__init__()
        self._labels: list[str] = []
        self._checked: list[str] = []
        self.filter = QLineEdit(placeholderText="Filter…", clearButtonEnabled=True)
        self.filter.textChanged.connect(self._apply_filter)
        self.view = QListWidget(uniformItemSizes=True)
        self.view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.view.setItemDelegate(_CheckBoxDelegate(self.view))
        self.view.itemChanged.connect(self._on_item_changed)
        stack_vertically(self, self.filter, self.view)

    def set_labels(self, labels: Sequence[str], checked: Sequence[str]) -> None:
        """List `checked`, even those that `labels` lacks, and then the other `labels`.

        If nothing has changed since the user's last edit, the rows keep their order.
        """
        if (list(labels), list(checked)) == (self._labels, self._checked):
            return
        self._labels, self._checked = list(labels), list(checked)
        with QSignalBlocker(self.view):
            self.view.clear()
            for index, label in enumerate(dict.fromkeys([*checked, *labels])):
                state = Qt.CheckState.Checked if index < len(checked) else Qt.CheckState.Unchecked
                QListWidgetItem(label, self.view).setCheckState(state)
        self._apply_filter()

    def _apply_filter(self) -> None:
        text = self.filter.text().casefold()
        for row in range(self.view.count()):
            self.view.setRowHidden(row, text not in self.view.item(row).text().casefold())

    def _on_item_changed(self, item: QListWidgetItem) -> None:
        self._checked = [label for label in self._checked if label != item.text()]
        if item.checkState() == Qt.CheckState.Checked:
            self._checked.append(item.text())
        self.edited.emit(list(self._checked))
