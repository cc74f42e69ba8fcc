"""The tree view: painting, typing ratings, and drag and drop."""

from collections.abc import Collection
from typing import Any, override

from AnyQt.QtCore import QItemSelectionModel, QMimeData, QModelIndex, QRectF, QSize, Qt, Signal
from AnyQt.QtGui import QColor, QDrag, QDragLeaveEvent, QKeyEvent, QPainter, QPalette, QPen
from AnyQt.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QLineEdit,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeView,
    QWidget,
)

from ...core.hierarchy.tree import Node
from ..utils.colors import get_sensitivity_color, get_text_color
from .model import FIRST_RATING_COLUMN, NAME_COLUMN, NodeFilter, TreeModel
from .outline import ROOT

_MIME_TYPE = "application/x-orange-privacy-nodes"
SelectionFlag = QItemSelectionModel.SelectionFlag


def paint_rating(
    painter: QPainter, rect: QRectF, rating: float, is_own: bool, text_color: QColor
) -> None:
    """Paint `rating` filled and bold if `is_own`, or else dashed and in `text_color`."""
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    color, font = get_sensitivity_color(rating), painter.font()
    border_color = color.darker(125) if is_own or rating < 4 else color.lighter(115)
    painter.setPen(QPen(border_color, 1, Qt.PenStyle.SolidLine if is_own else Qt.PenStyle.DashLine))
    color.setAlpha(255 if is_own else 45)
    painter.setBrush(color)
    painter.drawRoundedRect(rect.adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)
    font.setBold(is_own)
    font.setItalic(not is_own)
    painter.setFont(font)
    painter.setPen(get_text_color(rating) if is_own else text_color)
    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, f"{round(rating, 2):g}")
    painter.restore()


class TreeView(QTreeView):
    """Translates user input into signals, which `Editor` applies to the tree."""

    rating_typed = Signal(object, str, str)  # nodes, dimension, text
    name_typed = Signal(object, str)
    dropped = Signal(object, object)  # nodes, new parent
    delete_pressed = Signal(object)  # the dimension of the current cell, or None
    search_typed = Signal(str)

    def __init__(self, model: TreeModel) -> None:
        super().__init__()
        self.tree_model = model
        self.node_filter: NodeFilter | None = None
        self.drop_target: Node | None = None  # the branch under the current drag
        self.setModel(model)
        self.setItemDelegate(_RatingDelegate(self))
        self.setUniformRowHeights(True)
        self.setAlternatingRowColors(True)
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        self.setEditTriggers(self.EditTrigger.DoubleClicked | self.EditTrigger.EditKeyPressed)
        self.setDragDropMode(self.DragDropMode.DragDrop)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.header().setSectionsMovable(False)
        self.header().setSectionsClickable(True)
        self.header().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.header().setSortIndicatorShown(True)

    def get_selected_nodes(self) -> list[Node]:
        return self.tree_model.get_nodes(self.selectionModel().selection())

    def select_nodes(
        self, nodes: Collection[Node], column: int = NAME_COLUMN, scroll: bool = True
    ) -> None:
        selection = self.tree_model.build_selection(nodes)
        self.selectionModel().select(selection, SelectionFlag.ClearAndSelect)
        if not selection.isEmpty():
            first = selection[0].topLeft()
            first = self.tree_model.index(first.row(), column, first.parent())
            self.setAutoScroll(scroll)
            self.selectionModel().setCurrentIndex(first, SelectionFlag.NoUpdate)
            self.setAutoScroll(True)
            if scroll:
                self.scrollTo(first)

    @override
    def selectAll(self) -> None:
        # With a filter, the ancestors of the matches are shown only as context.
        if self.node_filter is None:
            super().selectAll()
        else:
            self.select_nodes(
                list(filter(self.node_filter, self.tree_model.list_visible_nodes())), scroll=False
            )

    def can_rename(self, node: Node) -> bool:
        return node.is_group or not self.tree_model.outline.is_in_data(node)

    @override
    def keyboardSearch(self, search: str | None) -> None:
        self.search_typed.emit(search)

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        current = self.currentIndex()
        dimension = self.tree_model.get_dimension(current.column())
        if not current.isValid() or self.state() == self.State.EditingState:
            super().keyPressEvent(event)
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.delete_pressed.emit(dimension)
        elif event.text().isdigit():
            cell = current if dimension else current.siblingAtColumn(FIRST_RATING_COLUMN)
            self.selectionModel().setCurrentIndex(cell, SelectionFlag.NoUpdate)
            self.edit(cell)
            if editor := self.indexWidget(cell):
                editor.insert(event.text())
        else:
            super().keyPressEvent(event)

    @override
    def moveCursor(self, action: QAbstractItemView.CursorAction, modifiers: Any) -> QModelIndex:
        # Left and Right move between ratings; they expand and collapse only in the name column.
        current = self.currentIndex()
        step = {self.CursorAction.MoveLeft: -1, self.CursorAction.MoveRight: 1}.get(action)
        is_collapsed = self.tree_model.hasChildren(current) and not self.isExpanded(current)
        if (
            not step
            or not current.isValid()
            or (not current.column() and (step < 0 or is_collapsed))
        ):
            return super().moveCursor(action, modifiers)
        column = current.column() + step
        if column < FIRST_RATING_COLUMN:
            column = FIRST_RATING_COLUMN if step > 0 else NAME_COLUMN
        return current.siblingAtColumn(min(column, self.tree_model.note_column - 1))

    @override
    def startDrag(self, _actions: Any) -> None:
        mime = QMimeData()
        mime.setData(_MIME_TYPE, b"selection")
        drag = QDrag(self)
        drag.setMimeData(mime)
        drag.exec(Qt.DropAction.MoveAction)

    @override
    def dragEnterEvent(self, event: Any) -> None:
        event.setAccepted(event.source() is self)

    @override
    def dragMoveEvent(self, event: Any) -> None:
        super().dragMoveEvent(event)  # scrolls at the edges
        self._set_drop_target(self._find_drop_target(event))
        event.setAccepted(self.drop_target is not None)

    @override
    def dragLeaveEvent(self, event: Any) -> None:
        super().dragLeaveEvent(event)
        self._set_drop_target(None)

    @override
    def dropEvent(self, event: Any) -> None:
        self.dragLeaveEvent(QDragLeaveEvent())
        if (target := self._find_drop_target(event)) is not None:
            event.accept()
            self.dropped.emit(self.get_selected_nodes(), target)

    def _find_drop_target(self, event: Any) -> Node | None:
        """Return the branch under the pointer, if it can contain the selected nodes."""
        point = event.position().toPoint() if hasattr(event, "position") else event.pos()
        target = Node(*self.tree_model.get_node(self.indexAt(point))[:2])
        nodes = self.get_selected_nodes()
        is_valid = all(node.attribute == target.attribute and any(node[1:]) for node in nodes)
        return target if is_valid and set(nodes).isdisjoint(target.list_ancestry()) else None

    def _set_drop_target(self, target: Node | None) -> None:
        self.drop_target = target
        self.viewport().update()


class _RatingDelegate(QStyledItemDelegate):
    def __init__(self, view: TreeView) -> None:
        super().__init__(view)
        self._view, self._model = view, view.tree_model
        self._edited_nodes: list[Node] = []

    @override
    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex) -> QSize:
        return super().sizeHint(option, index) + QSize(0, 6)

    @override
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        node, dimension = self._model.get_node(index), self._model.get_dimension(index.column())
        if node == self._view.drop_target != ROOT:
            tint = option.palette.color(QPalette.ColorRole.Highlight)
            tint.setAlpha(90)
            painter.fillRect(option.rect, tint)
        if not dimension:
            super().paint(painter, option, index)
            return
        QApplication.style().drawControl(
            QStyle.ControlElement.CE_ItemViewItem, option, painter, self._view
        )
        is_selected = bool(option.state & QStyle.StateFlag.State_Selected)
        role = QPalette.ColorRole.HighlightedText if is_selected else QPalette.ColorRole.Text
        text_color = option.palette.color(role)
        rect = QRectF(option.rect.adjusted(6, 2, -6, -2))
        if rating := self._model.get_rating(node, dimension):
            paint_rating(painter, rect, rating[0], rating[1] == node, text_color)
        if index == self._view.currentIndex():
            painter.save()
            painter.setPen(text_color)
            painter.drawRect(option.rect.adjusted(3, 0, -4, -1))
            painter.restore()

    @override
    def createEditor(self, parent: QWidget, _option: Any, index: QModelIndex) -> QWidget | None:
        node = self._model.get_node(index)
        if self._model.get_dimension(index.column()):
            selected = self._view.get_selected_nodes()
            self._edited_nodes = selected if node in selected else [node]
            return QLineEdit(parent, alignment=Qt.AlignmentFlag.AlignCenter, placeholderText="0–10")
        return (
            QLineEdit(parent)
            if index.column() == NAME_COLUMN and self._view.can_rename(node)
            else None
        )

    @override
    def setModelData(self, editor: QLineEdit, _model: Any, index: QModelIndex) -> None:
        if not editor.isModified():
            return
        editor.setModified(False)
        if dimension := self._model.get_dimension(index.column()):
            self._view.rating_typed.emit(self._edited_nodes, dimension, editor.text())
        else:
            self._view.name_typed.emit(self._model.get_node(index), editor.text())


class Legend(QWidget):
    """Shows the color scale, and the style of an inherited rating."""

    @override
    def sizeHint(self) -> QSize:
        return QSize(400, self.fontMetrics().height() + 4)

    @override
    def paintEvent(self, _event: Any) -> None:
        painter = QPainter(self)
        text_color = self.palette().color(QPalette.ColorRole.WindowText)
        painter.setPen(text_color)
        entries = ["Harmless", *range(0, 11, 2), "Most sensitive", "      Inherited", 6]
        x, measure_width = 0, self.fontMetrics().horizontalAdvance
        for index, entry in enumerate(entries, 1):
            width = measure_width("000") if isinstance(entry, int) else measure_width(entry) + 8
            rect = QRectF(x, 0, width, self.height())
            if isinstance(entry, int):
                paint_rating(painter, rect, entry, index < len(entries), text_color)
            else:
                painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, entry)
            x += width + 2
