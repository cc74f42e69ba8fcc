"""A sortable, filterable list of rules, with the sensitive items highlighted."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import override

import numpy as np
from AnyQt.QtCore import QItemSelection, QItemSelectionModel, QModelIndex, QRect, Qt, QTimer, Signal
from AnyQt.QtGui import QFontMetrics, QPainter, QPalette, QResizeEvent
from AnyQt.QtWidgets import (
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)
from Orange.widgets.utils.headerview import HeaderView

from ...core.rules.ruleset import Rules
from ...core.scoring.triage import get_rule_keys
from .base import stack_vertically
from .colors import get_sensitivity_color, get_text_color
from .rule_model import ITEMS_ROLE, RuleModel, compute_sort_order, get_column_title
from .text_table import format_html_table

_PADDING = 3
_MAX_SAVED_RULES = 1000  # each saved rule adds a line to the workflow file
_WIDTH_SAMPLE_SIZE = 40  # rows measured to choose a column's width
_MAX_SELECTION_RANGES = 2000  # Qt is slow with more disjoint ranges
_SORT_AT_ONCE = 150_000  # more rules are sorted in a thread
_SORT_EXECUTOR = ThreadPoolExecutor(max_workers=1)


class RuleView(QWidget):
    """A filter field above a table. Methods identify a rule by its index, not by its row.

    Add further controls beside the filter with `bar.insertWidget`.
    """

    selection_changed = Signal()

    def __init__(self, selectable: bool = True) -> None:
        super().__init__()
        self.model = RuleModel()
        self._selected = np.zeros(0, dtype=np.intp)
        self._is_resetting = False
        self._sort_key = ("", False)  # (column name, descending)
        self._order_future: Future[np.ndarray] | None = None
        self._order_timer = QTimer(self, interval=30, timeout=self._apply_sort_result)

        self.filter = QLineEdit(placeholderText="Filter by item…", clearButtonEnabled=True)
        self.filter.textChanged.connect(self._on_filter_changed)
        self.count = QLabel()
        self.bar = QHBoxLayout()
        self.bar.addWidget(self.filter, 1)
        self.bar.addWidget(self.count)

        self.table = table = QTableView(showGrid=False, wordWrap=False, tabKeyNavigation=False)
        # QHeaderView queries the model for every selected row on each repaint.
        header = HeaderView(Qt.Orientation.Horizontal, table)
        table.setHorizontalHeader(header)
        table.setModel(self.model)
        table.setItemDelegate(_ItemsDelegate(table))
        table.setAlternatingRowColors(True)
        table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        modes = QTableView.SelectionMode
        table.setSelectionMode(modes.ExtendedSelection if selectable else modes.NoSelection)
        table.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        table.verticalHeader().hide()
        header.setSectionsClickable(True)
        header.setSortIndicatorShown(True)
        header.sectionClicked.connect(self._on_header_clicked)
        table.selectionModel().selectionChanged.connect(self._on_selection_changed)

        stack_vertically(self, self.bar, table)

    def set_rules(
        self,
        rules: Rules | None,
        columns: Mapping[str, np.ndarray] | None = None,
        *,
        ratings: np.ndarray | None = None,
        scores: Collection[str] = (),
        mask: np.ndarray | None = None,
    ) -> None:
        """Show `rules`, with further `columns` of numbers or text.

        `ratings` has a number for each of `rules.items`. The columns named in `scores` are
        colored by sensitivity. Only rules in `mask` are listed. The selection and the scroll
        position stay if `rules` is the same object as before.
        """
        is_same, names = rules is self.model.rules, self.model.names
        position = self.table.verticalScrollBar().value()
        if not is_same:
            self._selected = self._selected[:0]
        with self._preserve_selection():
            self.model.set_rules(rules, columns or {}, ratings, scores, mask)
            self._sort_rules()
        if not is_same or names != self.model.names:
            self._fit_columns()
        self.table.verticalScrollBar().setValue(position if is_same else 0)

    def set_mask(self, mask: np.ndarray | None) -> None:
        with self._preserve_selection():
            self.model.set_mask(mask)

    def sort_by(self, name: str, descending: bool = False) -> None:
        """Sort by the column `name`, in the current rules and in any that are set later."""
        self._sort_key = name, descending
        with self._preserve_selection():
            self._sort_rules()

    def get_selection(self) -> np.ndarray:
        """Return the indices of the selected rules in ascending order."""
        return self._selected

    def serialize_selection(self) -> list[list]:
        """Return the labels of both sides of each selected rule, or [] if there are too many."""
        rules, selected = self.model.rules, self._selected
        if rules is None or len(selected) > _MAX_SAVED_RULES:
            return []
        return [[list(left), list(right)] for left, right in get_rule_keys(rules[selected])]

    def set_selection(self, indices: np.ndarray) -> None:
        """Select the rules with `indices`, except those that are filtered out."""
        before, self._selected = self._selected, np.asarray(indices, dtype=np.intp)
        self._show_selection()
        if not np.array_equal(before, self._selected):
            self.selection_changed.emit()

    def to_html(self, limit: int = 20) -> str:
        """Return the first `limit` rows as an HTML table."""
        self._apply_sort_result(wait=True)
        model = self.model
        rows = (
            [model.format_cell(rule, name) for name in model.names]
            for rule in model.visible_rules[:limit]
        )
        omitted = len(model.visible_rules) - limit
        footer = f"<p>… and {omitted:,} more</p>" if omitted > 0 else ""
        return format_html_table(model.names, rows) + footer

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._fit_columns()

    def _sort_rules(self) -> None:
        """Apply `_sort_key`. A long list is sorted in a thread, and keeps its order meanwhile."""
        if self._order_future:
            self._order_future.cancel()
        self._order_future = None
        model, (name, descending) = self.model, self._sort_key
        if not model.rules or name not in model.names:
            return
        arguments = (
            model.rules,
            (model.sides | model.columns)[name],
            name in model.sides,
            descending,
        )
        if len(model.rules) <= _SORT_AT_ONCE:
            model.set_order(compute_sort_order(*arguments))
        else:
            self._order_future = _SORT_EXECUTOR.submit(compute_sort_order, *arguments)
            self._order_timer.start()

    def _apply_sort_result(self, wait: bool = False) -> None:
        if self._order_future is None:
            self._order_timer.stop()
        elif wait or self._order_future.done():
            order, self._order_future = self._order_future.result(), None
            position = self.table.verticalScrollBar().value()
            with self._preserve_selection():
                self.model.set_order(order)
            self.table.verticalScrollBar().setValue(position)

    @contextmanager
    def _preserve_selection(self) -> Iterator[None]:
        """Wrap a model reset, and then reselect the selected rules that are still listed."""
        self._is_resetting = True
        yield
        self._is_resetting = False
        model = self.model
        name, descending = self._sort_key
        order = Qt.SortOrder.DescendingOrder if descending else Qt.SortOrder.AscendingOrder
        section = model.names.index(name) if name in model.names else -1
        self.table.horizontalHeader().setSortIndicator(section, order)
        visible, total = len(model.visible_rules), len(model.rules or ())
        listed = "" if visible == total else f"{visible:,} of {total:,}"
        self.count.setText("Sorting…" if self._order_future else listed)
        self.set_selection(self._selected)

    def _show_selection(self) -> None:
        model, selection = self.model, QItemSelection()
        is_selected = np.zeros(len(model.rules or ()), dtype=bool)
        is_selected[self._selected] = True
        is_row_selected = is_selected[model.visible_rules]
        ranges = np.flatnonzero(np.diff(is_row_selected, prepend=False, append=False)).reshape(
            -1, 2
        )
        if len(ranges) > _MAX_SELECTION_RANGES:
            ranges, is_row_selected = ranges[:0], np.zeros_like(is_row_selected)
        self._selected = np.sort(model.visible_rules[is_row_selected])
        for start, stop in ranges.tolist():
            selection.select(model.index(start, 0), model.index(stop - 1, len(model.names) - 1))
        self._is_resetting = True
        flag = QItemSelectionModel.SelectionFlag.ClearAndSelect
        self.table.selectionModel().select(selection, flag)
        self._is_resetting = False

    def _on_selection_changed(self) -> None:
        if not self._is_resetting:
            is_row_selected = np.zeros(len(self.model.visible_rules), dtype=bool)
            for selection_range in self.table.selectionModel().selection():
                is_row_selected[selection_range.top() : selection_range.bottom() + 1] = True
            self._selected = np.sort(self.model.visible_rules[is_row_selected])
            self.selection_changed.emit()

    def _on_filter_changed(self, text: str) -> None:
        with self._preserve_selection():
            self.model.set_filter_text(text)

    def _on_header_clicked(self, section: int) -> None:
        name, (previous, descending) = self.model.names[section], self._sort_key
        self.sort_by(name, not descending if name == previous else self.model.is_numeric(name))

    def _fit_columns(self) -> None:
        """Fit `columns` to their content, and divide the remaining width between the sides."""
        model, width = self.model, self.fontMetrics().horizontalAdvance
        sample = model.visible_rules[:: max(1, len(model.visible_rules) // _WIDTH_SAMPLE_SIZE)]
        cells = [
            [width(model.format_cell(rule, name)) + 10 for rule in sample] for name in model.names
        ]
        widths = [
            max(
                [
                    width(get_column_title(name)) + (30 if name == self._sort_key[0] else 12),
                    *cell_widths,
                ]
            )
            for name, cell_widths in zip(model.names, cells, strict=True)
        ]
        side_count = len(model.sides)
        scroll_bar = self.style().pixelMetric(QStyle.PixelMetric.PM_ScrollBarExtent)
        available = max(self.width() - scroll_bar - 6 - sum(widths[side_count:]), 210 * side_count)
        line_count = 2 if sum(widths[:side_count]) > available else 1
        weights = np.array(widths[:side_count]) ** 0.7
        widths[:side_count] = [int(available * weight / weights.sum()) for weight in weights]
        for column, column_width in enumerate(widths):
            self.table.setColumnWidth(column, column_width)
        height = line_count * (self.fontMetrics().height() + _PADDING) + _PADDING + 1
        self.table.verticalHeader().setDefaultSectionSize(height)


class _ItemsDelegate(QStyledItemDelegate):
    """Draws rated items on their color, and first, so that a narrow column never elides them."""

    @override
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        items = index.data(ITEMS_ROLE)
        if not items:
            super().paint(painter, option, index)
            return
        option = QStyleOptionViewItem(option)
        self.initStyleOption(option, index)
        option.text = ""
        style = option.widget.style()
        style.drawControl(QStyle.ControlElement.CE_ItemViewItem, option, painter, option.widget)
        selected = option.state & QStyle.StateFlag.State_Selected
        role = QPalette.ColorRole.HighlightedText if selected else QPalette.ColorRole.Text
        painter.save()
        painter.setClipRect(option.rect)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        sorted_items = sorted(items, key=lambda item: -item[1])
        for box, text, rating in _lay_out_items(sorted_items, option.rect, option.fontMetrics):
            if rating:
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(get_sensitivity_color(rating))
                painter.drawRoundedRect(box, 3, 3)
            painter.setPen(get_text_color(rating) if rating else option.palette.color(role))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
        painter.restore()


def _lay_out_items(
    items: list[tuple[str, float]], cell: QRect, metrics: QFontMetrics
) -> list[tuple[QRect, str, float]]:
    """Return (rectangle, text, rating) for the items that fit in `cell`, then for an ellipsis."""
    line_height, line_width = metrics.height() + _PADDING, cell.width() - 4
    line_count = max(1, cell.height() // line_height)
    ellipsis_width = metrics.horizontalAdvance("…") + 2 * _PADDING
    boxes, x, line = [], 0, 0
    for index, (label, rating) in enumerate(items):
        is_last = index == len(items) - 1
        text = " ".join(label.split()) + ("" if rating or is_last else ",")
        width = metrics.horizontalAdvance(text) + 2 * _PADDING
        if x and x + width > line_width and line + 1 < line_count:
            x, line = 0, line + 1
        remaining = line_width - x - (0 if is_last or line + 1 < line_count else ellipsis_width)
        if x and width > remaining and remaining < 4 * ellipsis_width:
            boxes.append((QRect(x, line * line_height, ellipsis_width, line_height - 2), "…", 0.0))
            break
        if width > remaining:
            text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, remaining - 2 * _PADDING)
            width = metrics.horizontalAdvance(text) + 2 * _PADDING
        boxes.append((QRect(x, line * line_height, width, line_height - 2), text, rating))
        x += width + (_PADDING if rating else 0)
    top = cell.top() + (cell.height() - (line + 1) * line_height + 2) // 2
    return [(box.translated(cell.left() + 2, top), text, rating) for box, text, rating in boxes]
