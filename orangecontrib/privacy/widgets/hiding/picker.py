"""A dialog for composing secrets from the values and columns of the data, with the mouse."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import compress, groupby, product

from AnyQt.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QWidget,
)
from Orange.data import Table

from ...core.data.transactions import Item
from ...core.utils.progress import Progress
from ...core.utils.text import format_list
from ...tables.columns import ColumnAnalysis
from ...tables.data import to_checked_transactions
from ..utils.background import BackgroundWorker
from ..utils.base import create_plain_label, stack_vertically

_HINT = "Click what must stay secret. A double-click also adds it."
_MIXED_HINT = "Link a column (in bold) to another column, or values to other values."
_MAX_PREVIEW_LINES = 3


def compose_secrets(
    left: Sequence[str], right: Sequence[str], columns: Collection[str]
) -> list[str]:
    """Return the secrets for the selected names, or [] if the two sides do not form any."""
    if not right:
        return list(left)
    column_count = sum(name in columns for name in (*left, *right))
    if not left or set(left) & set(right) or 0 < column_count < len(left) + len(right):
        return []
    if column_count:
        return [f"{first} -> {second}" for first, second in product(left, right)]
    return [f"{', '.join(left)} -> {', '.join(right)}"]


def _list_present_items(data: Table, progress: Progress) -> Iterator[list[Item]]:
    """Yield once the items that hiding analyses, including the bins of numeric columns."""
    transactions = to_checked_transactions(
        ColumnAnalysis.from_table(data, progress).encode_table(data)
    )
    yield list(compress(transactions.items, transactions.item_counts))


class _NameList(QWidget):
    """A titled list with a filter. Rows that the filter hides stay selected."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.filter = QLineEdit(placeholderText="Filter…", clearButtonEnabled=True)
        self.filter.textChanged.connect(self._apply_filter)
        self.view = QListWidget(uniformItemSizes=True)
        self.view.setSelectionMode(QListWidget.SelectionMode.MultiSelection)
        stack_vertically(self, create_plain_label(title), self.filter, self.view)

    def set_names(self, names: Sequence[str], columns: Collection[str]) -> None:
        self.view.addItems(names)
        font = self.view.font()
        font.setBold(True)
        for row, name in enumerate(names):
            if name in columns:
                self.view.item(row).setFont(font)

    def list_selected_names(self) -> list[str]:
        return [item.text() for item in self.view.selectedItems()]

    def _apply_filter(self, text: str) -> None:
        for item in map(self.view.item, range(self.view.count())):
            item.setHidden(text.casefold() not in item.text().casefold())


class SecretPicker(QDialog):
    """After the dialog is accepted, `secrets` has the lines to add."""

    def __init__(self, parent: QWidget, data: Table) -> None:
        super().__init__(parent, windowTitle="Pick Secrets")
        self.setPalette(parent.palette())  # Its placeholder text is legible in a dark palette.
        self.secrets: list[str] = []
        self._columns: set[str] = set()
        self.left = _NameList("Hide these values or columns:")
        self.right = _NameList("Optional: hide only their link to these:")
        lists = QHBoxLayout()
        for side in (self.left, self.right):
            lists.addWidget(side)
            side.view.itemSelectionChanged.connect(self._update_secrets)
            side.view.itemDoubleClicked.connect(self._select_and_add)
        self.preview = create_plain_label("Reading the data…")
        self.preview.setMinimumHeight(3 * self.fontMetrics().lineSpacing())
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.add_button = buttons.addButton("Add", QDialogButtonBox.ButtonRole.AcceptRole)
        self.add_button.setEnabled(False)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        stack_vertically(self, lists, self.preview, buttons, grow=self.left, flush=False)
        self.layout().setStretchFactor(lists, 1)
        self.resize(640, 560)

        self.worker = BackgroundWorker(self)
        self.worker.result_ready.connect(self._show_items)
        self.worker.finished.connect(lambda error: self.preview.setText(error or _HINT))
        self.finished.connect(lambda: self.worker.shutdown())
        self.worker.start_task(_list_present_items, data)

    def _show_items(self, items: list[Item]) -> None:
        self._columns = {item.attribute for item in items if item.attribute}
        names: list[str] = []
        for column, values in groupby(items, lambda item: item.attribute):
            labels = [item.label for item in values]
            names += [column, *labels] if column else sorted(labels, key=str.casefold)
        for side in (self.left, self.right):
            side.set_names(names, self._columns)

    def _select_and_add(self, item: QListWidgetItem) -> None:
        item.setSelected(True)
        self.add_button.click()

    def _update_secrets(self) -> None:
        left, right = self.left.list_selected_names(), self.right.list_selected_names()
        self.secrets = compose_secrets(left, right, self._columns)
        self.add_button.setEnabled(bool(self.secrets))
        listed = format_list(self.secrets, _MAX_PREVIEW_LINES, separator="; ")
        if not self.secrets:
            self.preview.setText(_MIXED_HINT if left else _HINT)
        elif right:
            self.preview.setText(f"The release will give no evidence of: {listed}")
        else:
            self.preview.setText(f"No row of the release will have: {listed}")
