"""A small read-only table of text, for a widget and for its report."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any, override

from AnyQt.QtCore import QLocale, Qt, QTimer
from AnyQt.QtWidgets import QStyledItemDelegate, QTableWidget, QTableWidgetItem

_PADDING = "\N{NO-BREAK SPACE}" * 3  # separates a number from the text in the next column
_MAX_COLUMN_CHARACTERS = 30
_MAX_WRAPPED_ROWS = 200  # measuring more rows would block the GUI thread


def format_html_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return an HTML table in which `header` and `rows` are escaped."""
    lines = ["".join(f"<th>{escape(title)}</th>" for title in header)]
    # Orange's style sheet disables wrapping, so long cells would overflow the page.
    cell = "<td style='white-space: normal'>{}</td>"
    lines += ("".join(cell.format(escape(text)) for text in row) for row in rows)
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


class TextTable(QTableWidget):
    """The first column and `text_columns` are left-aligned, and the others right-aligned."""

    def __init__(self, text_columns: Sequence[int] = ()) -> None:
        super().__init__()
        self._text_columns = {0, *text_columns}
        self._cells: list[Sequence[str]] = [[]]
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.setShowGrid(bool(text_columns))  # separates a number from the text that follows it
        self.setAlternatingRowColors(True)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.horizontalHeader().setHighlightSections(False)

    def set_cells(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        """Replace the content, and resize the columns to fit it."""
        self._cells = [header, *rows]
        self.clear()
        self.setColumnCount(len(header))
        self.setRowCount(len(rows))
        for column, title in enumerate(header):
            self.setHorizontalHeaderItem(column, self._create_item(title, column))
            for row, cells in enumerate(rows):
                self.setItem(row, column, self._create_item(cells[column], column))
        self.resizeColumnsToContents()

    def fit_height(self) -> None:
        """Fix the height so that all rows are visible without scrolling."""
        header_height = self.horizontalHeader().sizeHint().height()
        self.setFixedHeight(header_height + self.verticalHeader().length() + 2 * self.frameWidth())

    def to_html(self) -> str:
        return format_html_table(self._cells[0], self._cells[1:])

    def _create_item(self, text: str, column: int) -> QTableWidgetItem:
        item, flag = QTableWidgetItem(text), Qt.AlignmentFlag
        alignment = flag.AlignLeft if column in self._text_columns else flag.AlignRight
        item.setTextAlignment(alignment | flag.AlignVCenter)
        return item


class _PaddingDelegate(QStyledItemDelegate):
    @override
    def displayText(self, value: Any, locale: QLocale) -> str:
        return super().displayText(value, locale) + _PADDING


class WrappingTable(TextTable):
    """A table whose last column takes the remaining width, and whose text wraps."""

    def __init__(self, text_columns: Sequence[int] = ()) -> None:
        super().__init__(text_columns)
        self.setItemDelegate(_PaddingDelegate(self))
        self.horizontalHeader().setStretchLastSection(True)
        self.setVerticalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
        self._layout_timer = QTimer(self, singleShot=True, timeout=self._fit_rows)
        self.horizontalHeader().sectionResized.connect(lambda: self._layout_timer.start())

    @override
    def set_cells(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        super().set_cells(header, rows)
        max_width = _MAX_COLUMN_CHARACTERS * self.fontMetrics().averageCharWidth()
        for column in range(len(header) - 1):
            self.horizontalHeaderItem(column).setText(header[column] + _PADDING)
            self.resizeColumnToContents(column)
            self.setColumnWidth(column, min(self.columnWidth(column), max_width))
        self.setColumnWidth(len(header) - 1, max_width // 2)  # the minimum when stretched
        self._layout_timer.start()

    def _fit_rows(self) -> None:
        for row in range(min(self.rowCount(), _MAX_WRAPPED_ROWS)):
            self.resizeRowToContents(row)
