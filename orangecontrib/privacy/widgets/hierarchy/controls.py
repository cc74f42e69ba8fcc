"""The controls to the left of the tree."""

from collections.abc import Callable, Mapping
from functools import partial
from html import escape
from typing import Any

from AnyQt.QtCore import Qt
from AnyQt.QtGui import QIcon, QPixmap
from AnyQt.QtWidgets import (
    QAction,
    QComboBox,
    QFormLayout,
    QInputDialog,
    QLabel,
    QMenu,
    QPushButton,
    QWidget,
)

from ...core.hierarchy import editing
from ...core.hierarchy.tree import DIMENSIONS, MAX_RATING
from ...io.ratings import MAX_DIMENSIONS
from ..utils.colors import get_sensitivity_color
from .editor import Editor

type MenuEntries = Mapping[str, Callable[[], Any]]


def create_button(text: str, callback: Callable[[], Any], tooltip: str = "") -> QPushButton:
    button = QPushButton(text, autoDefault=False, toolTip=tooltip)
    button.clicked.connect(lambda: callback())
    return button


def create_action_button(action: QAction, tooltip: str) -> QPushButton:
    """Return a button that triggers `action` and follows its enabled state."""
    button = create_button(action.text(), action.trigger, tooltip)
    button.setEnabled(action.isEnabled())
    action.changed.connect(lambda: button.setEnabled(action.isEnabled()))
    return button


def create_menu_button(text: str, get_entries: Callable[[], MenuEntries]) -> QPushButton:
    """Return a button whose menu is rebuilt from `get_entries` each time it opens."""
    button = QPushButton(text, autoDefault=False)
    menu = QMenu(button)

    def populate_menu() -> None:
        menu.clear()
        for title, callback in get_entries().items():
            menu.addAction(title.replace("&", "&&"), callback)

    menu.aboutToShow.connect(populate_menu)
    button.setMenu(menu)
    return button


class RatingControls(QWidget):
    """One combo box per dimension, which rates all selected rows."""

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self.editor = editor
        self.combos: dict[str, QComboBox] = {}
        self._selection_label = QLabel()
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._form.addRow(self._selection_label)
        self._form.addRow(create_menu_button("Dimensions", self._list_dimension_entries))
        editor.selection_changed.connect(self._update_combos)
        self._update_combos()

    def set_dimension(self, old: str | None, new: str | None) -> None:
        """Add, rename or remove a dimension; see `editing.set_dimension`."""
        if old is None and len(self.editor.tree.dimensions) >= MAX_DIMENSIONS:
            self.editor.error_changed.emit(f"There can be at most {MAX_DIMENSIONS} dimensions.")
        else:
            self.editor.apply_edit("Change of Dimensions", editing.set_dimension, old, new)

    def _list_dimension_entries(self) -> MenuEntries:
        entries: dict[str, Any] = {"Add Dimension…": lambda: self._prompt_name(None)}
        for name in self.editor.tree.dimensions[len(DIMENSIONS) :]:
            entries[f"Rename {name}…"] = lambda name=name: self._prompt_name(name)
            entries[f"Remove {name}"] = lambda name=name: self.set_dimension(name, None)
        return entries

    def _prompt_name(self, old: str | None) -> None:
        prompt = "A kind of sensitivity, such as Commercial or Legal:"
        name, is_accepted = QInputDialog.getText(self, "Dimension", prompt, text=old or "")
        if is_accepted:
            self.set_dimension(old, name.strip())

    def _update_combos(self) -> None:
        tree, selected = self.editor.tree, self.editor.view.get_selected_nodes()
        if tuple(self.combos) != tree.dimensions:
            for combo in self.combos.values():
                self._form.removeRow(combo)
            self.combos = {name: self._create_combo(name) for name in tree.dimensions}
            for row, (name, combo) in enumerate(self.combos.items(), 1):
                elided = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, 110)
                self._form.insertRow(row, QLabel(f"<qt>{escape(elided)}:</qt>"), combo)
        self._selection_label.setText(
            f"{len(selected):,} selected" if selected else "Select rows, and type 0–10."
        )
        own_ratings = [ratings or {} for ratings in map(tree.nodes.get, selected)]
        for name, combo in self.combos.items():
            first, *others = {ratings.get(name, -1) for ratings in own_ratings} or [-1]
            combo.setEnabled(bool(selected))
            combo.setCurrentIndex(-1 if others or first % 1 else int(first) + 1)

    def _create_combo(self, dimension: str) -> QComboBox:
        combo = QComboBox(maxVisibleItems=MAX_RATING + 2)
        combo.addItem("Inherit")
        for rating in range(MAX_RATING + 1):
            swatch = QPixmap(12, 12)
            swatch.fill(get_sensitivity_color(rating))
            combo.addItem(QIcon(swatch), str(rating), float(rating))
        combo.activated.connect(partial(self._on_combo_activated, dimension))
        return combo

    def _on_combo_activated(self, dimension: str, index: int) -> None:
        rating = self.combos[dimension].itemData(index)
        self.editor.rate_nodes(self.editor.view.get_selected_nodes(), {dimension: rating})
