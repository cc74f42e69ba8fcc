"""The editor of column roles."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from AnyQt.QtCore import pyqtSignal
from AnyQt.QtWidgets import (
    QGridLayout,
    QHeaderView,
    QPushButton,
    QSizePolicy,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)
from Orange.data import Variable
from Orange.widgets import gui


class RoleText(NamedTuple):
    title: str
    tooltip: str


# The keys are stored in workflows, and are fields of `Roles`.
ROLES = {
    "identifying": RoleText(
        "Identifying",
        "The column names a person, as a patient number does. It is left out,\n"
        "and rows with the same value count as one person.",
    ),
    "quasi": RoleText(
        "Quasi-identifying",
        "An outsider may know it about a person, such as age or postcode.\nIt is generalized.",
    ),
    "sensitive": RoleText(
        "Sensitive",
        "The secret to protect, such as a diagnosis. It is released unchanged,\n"
        "and l-diversity and t-closeness apply to it.",
    ),
    "harmless": RoleText("Harmless", "No outsider knows it. It is released unchanged."),
    "dropped": RoleText("Left out", "The column is not released."),
}


class RoleEditor(QWidget):
    """A list of columns, with a button for each role that the selected columns can be given."""

    role_assigned = pyqtSignal(list, str)

    def __init__(self) -> None:
        super().__init__()
        self.view = QTreeWidget(rootIsDecorated=False, uniformRowHeights=True)
        self.view.setHeaderLabels(["Column", "Role"])
        self.view.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.view.header().setStretchLastSection(False)
        self.view.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.view.setColumnWidth(1, self.fontMetrics().horizontalAdvance(ROLES["quasi"].title) + 16)
        self.view.setMinimumHeight(110)
        self.view.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.view.itemSelectionChanged.connect(self._update_buttons)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(self.view, 0, 0, 1, 6)
        self.buttons = {}
        # The first row has two buttons and the second three: (row, column, rows, columns).
        cells = [(1, 0, 1, 3), (1, 3, 1, 3), (2, 0, 1, 2), (2, 2, 1, 2), (2, 4, 1, 2)]
        for (role, (title, tooltip)), cell in zip(ROLES.items(), cells, strict=True):
            button = self.buttons[role] = QPushButton(title, toolTip=tooltip, autoDefault=False)
            button.clicked.connect(lambda _=False, role=role: self._assign_role(role))
            layout.addWidget(button, *cell)
        self._update_buttons()

    def set_columns(self, variables: Sequence[Variable]) -> None:
        self.view.clear()
        for variable in variables:
            QTreeWidgetItem(self.view, [variable.name]).setIcon(0, gui.attributeIconDict[variable])
        self.view.setCurrentItem(self.view.topLevelItem(0))

    def show_roles(self, roles: Mapping[str, str]) -> None:
        """Show the role of each column, by name. A column that `roles` lacks shows none."""
        for item in map(self.view.topLevelItem, range(self.view.topLevelItemCount())):
            role = roles.get(item.text(0))
            item.setText(1, ROLES[role].title if role else "")

    def _assign_role(self, role: str) -> None:
        self.role_assigned.emit([item.text(0) for item in self.view.selectedItems()], role)

    def _update_buttons(self) -> None:
        for button in self.buttons.values():
            button.setEnabled(bool(self.view.selectedItems()))
