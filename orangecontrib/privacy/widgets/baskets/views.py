"""The preview tables of Baskets and Save Release."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, override

from AnyQt.QtCore import QAbstractTableModel, QModelIndex, Qt
from AnyQt.QtGui import QFont
from AnyQt.QtWidgets import QApplication, QPushButton, QTableView, QVBoxLayout, QWidget

from ...io.baskets.layout import Candidate
from ...tables.baskets import Baskets
from ..utils.base import create_plain_label
from ..utils.colors import get_faint_color

PREVIEW_ROWS, PREVIEW_COLUMNS = 100, 60
_ROOT_INDEX = QModelIndex()


class _CellModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.rows: Sequence[Sequence[object]] = []
        self.headings: Sequence[str] = []
        self.row_labels: Sequence[object] = []
        self.get_style: Callable[[int, int], str] = lambda _row, _column: ""

    @override
    def rowCount(self, parent: QModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self.rows)

    @override
    def columnCount(self, parent: QModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self.headings)

    @override
    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        row, column = index.row(), index.column()
        if role == Qt.ItemDataRole.DisplayRole and column < len(self.rows[row]):
            return str(self.rows[row][column])[:300].replace("\n", " ⏎ ")
        if role == Qt.ItemDataRole.ForegroundRole and self.get_style(row, column) == "faint":
            return get_faint_color(QApplication.palette())
        if role == Qt.ItemDataRole.FontRole and self.get_style(row, column) == "bold":
            font = QFont()
            font.setBold(True)
            return font
        return None

    @override
    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        labels = self.headings if orientation == Qt.Orientation.Horizontal else self.row_labels
        if role == Qt.ItemDataRole.DisplayRole and section < len(labels):
            return str(labels[section])
        return None


class CellsView(QTableView):
    """A read-only table of plain text."""

    def __init__(self) -> None:
        super().__init__()
        self.cells = _CellModel()
        self.setModel(self.cells)
        self.setWordWrap(False)
        self.setCornerButtonEnabled(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setHighlightSections(False)
        header.setResizeContentsPrecision(20)

    def set_cells(
        self,
        rows: Sequence[Sequence[object]],
        headings: Sequence[str],
        row_labels: Sequence[object] | None = None,
        get_style: Callable[[int, int], str] = lambda _row, _column: "",
    ) -> None:
        """Show `rows`. `get_style(row, column)` returns "bold", "faint" or ""."""
        cells = self.cells
        cells.beginResetModel()
        cells.rows, cells.headings, cells.get_style = rows, headings[:PREVIEW_COLUMNS], get_style
        cells.row_labels = range(1, len(rows) + 1) if row_labels is None else row_labels
        cells.endResetModel()
        metrics = self.fontMetrics()
        for index, heading in enumerate(cells.headings):
            texts = [heading, *(str(row[index])[:60] for row in rows[:30] if index < len(row))]
            width = max(map(metrics.horizontalAdvance, texts))
            self.setColumnWidth(index, min(300, int(width * 1.15) + 16))


class CandidatesView(QWidget):
    """A button for each interpretation of an ambiguous file, with its first baskets."""

    def __init__(self, select_candidate: Callable[[Candidate], None]) -> None:
        super().__init__()
        self._select_candidate = select_candidate
        self.buttons: list[QPushButton] = []
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.addWidget(create_plain_label("Click the reading that is right:", bold=True))

    def set_previews(self, previews: Sequence[tuple[Candidate, Baskets]]) -> None:
        for button in self.buttons:
            button.hide()
            button.deleteLater()
        self.buttons = [self._add_button(*preview) for preview in previews]
        self.setVisible(bool(previews))

    def _add_button(self, candidate: Candidate, baskets: Baskets) -> QPushButton:
        examples = "   ".join(
            "{" + ", ".join(baskets.names[item] for item in items[:20]) + "}"
            for items in baskets.matrix[:4].tolil().rows
        )
        lines = (
            self.fontMetrics().elidedText(line, Qt.TextElideMode.ElideRight, 520)
            for line in (candidate.label, examples)
        )
        button = QPushButton("\n".join(lines).replace("&", "&&"), autoDefault=False)
        button.clicked.connect(lambda: self._select_candidate(candidate))
        self._layout.addWidget(button)
        return button
