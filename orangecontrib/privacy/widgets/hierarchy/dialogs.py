"""The dialogs that choose a column and build groups from code prefixes or intervals."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

from AnyQt.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QInputDialog,
    QLineEdit,
    QListWidget,
    QWidget,
)

from ...core.hierarchy import grouping
from ...core.hierarchy.tree import Groups
from ...core.utils.errors import PrivacyError
from ...core.utils.progress import Progress
from ...core.utils.text import format_count
from ...tables.catalog import MAX_VALUES, Catalog
from ..utils.background import BackgroundWorker
from ..utils.base import create_plain_label

_BASKET_ITEMS_LABEL = "(basket items)"
_MAX_PREVIEW_LINES = 200
_SAMPLE_SIZE = 2_000  # number of values from which levels are proposed


def prompt_attribute(
    parent: QWidget, title: str, attributes: Sequence[str], default: str | None
) -> str | None:
    """Return the one of `attributes` that the user chooses, or None if they cancel."""
    labels = [name or _BASKET_ITEMS_LABEL for name in attributes]
    index = attributes.index(default) if default in attributes else 0
    label, is_accepted = QInputDialog.getItem(parent, title, "Column:", labels, index, False)
    return attributes[labels.index(label)] if is_accepted else None


class BuildDialog(QDialog):
    """Asks for a column and its levels, and previews the groups."""

    def __init__(self, parent: QWidget, catalog: Catalog, attribute: str | None) -> None:
        super().__init__(parent, windowTitle="Build Groups")
        self.groups: dict[str, Groups] = {}
        self._list_values = cache(
            lambda name: [] if catalog.has_too_many_values(name) else catalog.list_values(name)
        )
        self.worker = BackgroundWorker(self)
        self.column_combo = QComboBox()
        self.column_combo.setMinimumContentsLength(20)
        self.column_combo.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        for name in catalog.attributes:
            self.column_combo.addItem(name or _BASKET_ITEMS_LABEL, name)
        self.column_combo.setCurrentIndex(max(self.column_combo.findData(attribute), 0))
        self.method_combo = QComboBox()
        self.method_combo.addItems(["Code prefixes (postcodes, ICD codes)", "Ordered intervals"])
        self.levels_edit = QLineEdit()
        self.levels_label = create_plain_label()
        self.levels_label.setWordWrap(False)
        self.hint_label = create_plain_label()
        self.preview = QListWidget()
        buttons = QDialogButtonBox.StandardButton
        button_box = QDialogButtonBox(buttons.Ok | buttons.Cancel)
        self.ok_button = button_box.button(buttons.Ok)

        form = QFormLayout(self)
        form.addRow("Column:", self.column_combo)
        form.addRow("Group by:", self.method_combo)
        form.addRow(self.levels_label, self.levels_edit)
        for widget in (self.hint_label, self.preview, button_box):
            form.addRow(widget)
        self.resize(480, 400)

        self.worker.result_ready.connect(self._show_groups)
        self.worker.finished.connect(self._show_hint)
        self.finished.connect(lambda: self.worker.shutdown())
        button_box.accepted.connect(self.accept)
        button_box.rejected.connect(self.reject)
        self.column_combo.currentIndexChanged.connect(self._propose_method)
        self.method_combo.activated.connect(self._propose_levels)
        self.levels_edit.textEdited.connect(self._start_preview)
        self._propose_method()

    @property
    def attribute(self) -> str:
        return str(self.column_combo.currentData())

    def _propose_method(self) -> None:
        sample = self._list_values(self.attribute)[:_MAX_PREVIEW_LINES]
        self.method_combo.setCurrentIndex(int(grouping.are_ordered(sample)))
        self._propose_levels()

    def _propose_levels(self) -> None:
        values = self._list_values(self.attribute)
        sample = values[:: 1 + len(values) // _SAMPLE_SIZE]
        if self.method_combo.currentIndex() == 0:
            label, levels = "Characters:", "1, 3"
        elif grouping.are_numbers(sample):
            label, levels = "Widths:", ", ".join(grouping.propose_widths(sample))
        else:
            label, levels = "Values in a group:", "2, 4" if len(values) > 4 else "2"
        self.levels_label.setText(label)
        self.levels_edit.setText(levels)
        self._start_preview()

    def _start_preview(self) -> None:
        self.groups = {}
        self.ok_button.setEnabled(False)
        self.preview.clear()
        by_interval = bool(self.method_combo.currentIndex())
        self.worker.start_task(
            _build_groups, self._list_values(self.attribute), self.levels_edit.text(), by_interval
        )

    def _show_groups(self, result: tuple[dict[str, Groups], list[str]]) -> None:
        self.groups, lines = result
        self.preview.addItems(lines)
        self.ok_button.setEnabled(bool(lines))

    def _show_hint(self, error: str) -> None:
        self.hint_label.setText(
            error or "Each number makes a level. These groups replace the current ones:"
        )


def _build_groups(
    values: Sequence[str], levels_text: str, by_interval: bool, progress: Progress
) -> Iterator[tuple[dict[str, Groups], list[str]]]:
    """Yield the groups of each value, and the lines of their preview."""
    if not values:
        raise PrivacyError(
            f"The column must have from 1 to {MAX_VALUES:,} different values. "
            "For more, use Discretize first."
        )
    try:
        levels = [float(text) for text in re.findall(r"[^\s,;]+", levels_text)]
    except ValueError:
        raise PrivacyError("Enter numbers, separated by commas.") from None
    group_values = grouping.group_by_interval if by_interval else grouping.group_by_prefix
    groups = group_values(values, levels)
    sizes = Counter(filter(None, groups.values()))
    lines = [
        f"{' › '.join(path)}    ({format_count(size, 'value')})"
        for path, size in list(sizes.items())[:_MAX_PREVIEW_LINES]
    ]
    if len(sizes) > _MAX_PREVIEW_LINES:
        lines.append(f"and {len(sizes) - _MAX_PREVIEW_LINES:,} more")
    yield groups, lines
