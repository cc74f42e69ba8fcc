"""A text box for typing or pasting secrets, one per line, with completion from the data."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import override

from AnyQt.QtCore import QMimeData, QStringListModel, Qt, Signal
from AnyQt.QtGui import QFocusEvent, QKeyEvent, QTextCursor
from AnyQt.QtWidgets import QCompleter, QPlainTextEdit
from Orange.data import Table

from ...tables.data import get_value_columns, list_items

_TOOLTIP = (
    "Type or paste one secret a line, and press Enter.\n"
    "A value that no row may have:\tdiagnosis=Depression\n"
    "A rule:\t\t\twine, cheese -> crackers\n"
    "Any link between two columns:\tdiagnosis -> work"
)
_ITEM_SEPARATOR = re.compile(r",|->|→")
_MIN_LINE_COUNT, _MAX_LINE_COUNT = 3, 8
_ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


class SecretsEditor(QPlainTextEdit):
    """Emits `editing_finished` on Enter, on a paste and on loss of focus, not on each keystroke."""

    editing_finished = Signal()

    def __init__(self, text: str) -> None:
        super().__init__(text, tabChangesFocus=True, toolTip=_TOOLTIP)
        self.setPlaceholderText(
            "Secrets, one a line, such as\ndiagnosis=Depression\nwine -> cheese"
        )
        self.blockCountChanged.connect(self._fit_height)
        self._fit_height()
        self._names = QStringListModel(self)
        self.completer = QCompleter(self._names, self)
        self.completer.setWidget(self)
        self.completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.completer.setFilterMode(Qt.MatchFlag.MatchContains)
        self.completer.activated[str].connect(self._insert_completion)

    def set_data(self, data: Table | None) -> None:
        """Offer the column names and the items of `data` as completions."""
        names: list[str] = []
        if data is not None:
            names += (column.name for column in get_value_columns(data))
            names += (item.label for item in list_items(data))
        self._names.setStringList(names)

    def add_lines(self, lines: Sequence[str]) -> None:
        """Append the `lines` that are not there yet, and emit `editing_finished`."""
        present = list(filter(None, map(str.strip, self.toPlainText().splitlines())))
        self.setPlainText("\n".join(dict.fromkeys([*present, *lines])) + "\n")
        self.moveCursor(QTextCursor.MoveOperation.End)
        self.editing_finished.emit()

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        popup = self.completer.popup()
        if popup.isVisible() and event.key() in (*_ENTER_KEYS, Qt.Key.Key_Tab, Qt.Key.Key_Escape):
            if event.key() not in _ENTER_KEYS or popup.currentIndex().isValid():
                event.ignore()  # The completer handles the key.
                return
            popup.hide()
        super().keyPressEvent(event)
        if event.key() in _ENTER_KEYS:
            self.editing_finished.emit()
        elif event.text().isprintable() and event.text() and (prefix := self._get_prefix()):
            self.completer.setCompletionPrefix(prefix)
            self.completer.complete()
        elif event.key() != Qt.Key.Key_Shift:
            popup.hide()

    @override
    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self.editing_finished.emit()

    @override
    def insertFromMimeData(self, source: QMimeData) -> None:
        super().insertFromMimeData(source)
        self.editing_finished.emit()

    def _fit_height(self) -> None:
        line_count = min(max(self.blockCount() + 1, _MIN_LINE_COUNT), _MAX_LINE_COUNT)
        self.setFixedHeight(line_count * self.fontMetrics().lineSpacing() + 14)

    def _get_prefix(self) -> str:
        """Return the text of the item that ends at the cursor."""
        cursor = self.textCursor()
        cursor.movePosition(QTextCursor.MoveOperation.StartOfBlock, QTextCursor.MoveMode.KeepAnchor)
        return _ITEM_SEPARATOR.split(cursor.selectedText())[-1].lstrip()

    def _insert_completion(self, name: str) -> None:
        cursor = self.textCursor()
        for _ in self._get_prefix():
            cursor.deletePreviousChar()
        cursor.insertText(name)
