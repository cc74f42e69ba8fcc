"""The questionnaire as an editable table, for the user's own ratings."""

from html import escape
from typing import Any, override

from AnyQt.QtCore import QEvent, QRegularExpression, QSignalBlocker, Qt, Signal
from AnyQt.QtGui import QRegularExpressionValidator
from AnyQt.QtWidgets import QLineEdit, QStyledItemDelegate, QTableWidget, QTableWidgetItem

from ...core.data.transactions import Item
from ...core.scoring.calibration.survey import Question, Questionnaire, Response
from ...io.ratings import parse_rating
from ..utils.colors import get_sensitivity_color, get_text_color

_RATING_COLUMN, _QUESTION_COLUMN = range(2)
_EditHint = QStyledItemDelegate.EndEditHint


class _RatingDelegate(QStyledItemDelegate):
    @override
    def createEditor(self, parent: Any, option: Any, index: Any) -> QLineEdit:
        editor = QLineEdit(parent, alignment=Qt.AlignmentFlag.AlignCenter)
        pattern = QRegularExpression(r"(10|[0-9]([.,][0-9]{0,2})?)?")
        editor.setValidator(QRegularExpressionValidator(pattern, editor))
        return editor

    @override
    def eventFilter(self, editor: Any, event: Any) -> bool:
        # Qt handles Enter asynchronously, so keys that are typed ahead would go to the same cell.
        enter_keys = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if event.type() == QEvent.Type.KeyPress and event.key() in enter_keys:
            self.commitData.emit(editor)
            self.closeEditor.emit(editor, _EditHint.EditNextItem)
            return True
        return super().eventFilter(editor, event)


class AnswerForm(QTableWidget):
    """Typing a number rates the current row, and Enter moves to the next row."""

    ratings_edited = Signal(dict)  # from Item or Question to a rating, or to None to delete it

    def __init__(self) -> None:
        super().__init__(0, 2, alternatingRowColors=True, showGrid=False, tabKeyNavigation=False)
        self.questions: list[Item | Question] = []  # by row
        self.setHorizontalHeaderLabels(["Your rating", "Item or rule"])
        self.setItemDelegateForColumn(_RATING_COLUMN, _RatingDelegate(self))
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setVerticalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(self.fontMetrics().height() + 8)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setSectionResizeMode(_QUESTION_COLUMN, header.ResizeMode.Stretch)
        # Rows grow to fit their text, because an elided rule cannot be rated.
        header.sectionResized.connect(lambda *_: self.resizeRowsToContents())
        self.itemChanged.connect(self._on_item_changed)

    def show_response(self, questionnaire: Questionnaire | None, response: Response) -> None:
        """Update only the cells that have changed, so that an open editor keeps its text."""
        questions: list = [*questionnaire.items, *questionnaire.questions] if questionnaire else []
        with QSignalBlocker(self):
            if questions != self.questions:
                self._create_rows(questions)
            for row, rating in enumerate(map(response.ratings.get, self.questions)):
                cell, text = self.item(row, _RATING_COLUMN), "" if rating is None else f"{rating:g}"
                if cell.data(Qt.ItemDataRole.UserRole) != text:
                    cell.setData(Qt.ItemDataRole.UserRole, text)
                    cell.setText(text)
                    fill = get_sensitivity_color(rating) if rating else None
                    cell.setData(Qt.ItemDataRole.BackgroundRole, fill)
                    cell.setData(
                        Qt.ItemDataRole.ForegroundRole, get_text_color(rating) if rating else None
                    )

    def _create_rows(self, questions: list[Item | Question]) -> None:
        self.questions = questions
        self.setRowCount(0)
        self.setRowCount(len(questions))
        for row, question in enumerate(questions):
            rating_cell, question_cell = QTableWidgetItem(), QTableWidgetItem(question.label)
            rating_cell.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
            question_cell.setFlags(question_cell.flags() & ~Qt.ItemFlag.ItemIsEditable)
            question_cell.setToolTip(f"<p>{escape(question.label)}</p>")
            self.setItem(row, _RATING_COLUMN, rating_cell)
            self.setItem(row, _QUESTION_COLUMN, question_cell)
        self.resizeRowsToContents()
        self.setCurrentCell(0, _RATING_COLUMN)

    @override
    def keyPressEvent(self, event: Any) -> None:
        if event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            selected = (self.questions[index.row()] for index in self.selectedIndexes())
            self.ratings_edited.emit(dict.fromkeys(selected))
            return
        if event.text().isdigit() and self.currentColumn() != _RATING_COLUMN:
            self.setCurrentCell(self.currentRow(), _RATING_COLUMN)
        super().keyPressEvent(event)

    @override
    def closeEditor(self, editor: Any, hint: Any) -> None:
        super().closeEditor(editor, _EditHint.NoHint)
        step = {_EditHint.EditNextItem: 1, _EditHint.EditPreviousItem: -1}.get(hint)
        if step and 0 <= self.currentRow() + step < self.rowCount():
            self.setCurrentCell(self.currentRow() + step, _RATING_COLUMN)

    def _on_item_changed(self, cell: QTableWidgetItem) -> None:
        self.ratings_edited.emit({self.questions[cell.row()]: parse_rating(cell.text())})
