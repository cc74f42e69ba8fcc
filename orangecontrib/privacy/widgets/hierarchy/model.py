"""The Qt item model of an outline."""

from collections.abc import Callable, Collection, Mapping
from html import escape
from itertools import groupby
from typing import Any, override

from AnyQt.QtCore import QItemSelection, QModelIndex, Qt
from AnyQt.QtGui import QBrush, QFont, QStandardItem, QStandardItemModel
from AnyQt.QtWidgets import QApplication

from ...core.hierarchy.tree import Node, SensitivityTree
from ...core.hierarchy.unlisted import UnlistedValue
from ...core.hierarchy.validation import UnmatchedNode
from ...core.utils.names import fold_name
from ...core.utils.text import format_count
from ...tables.catalog import Catalog
from ..utils.colors import get_faint_color
from .outline import ROOT, Outline, get_parent_path

Role = Qt.ItemDataRole
NAME_COLUMN, SUPPORT_COLUMN, FIRST_RATING_COLUMN = range(3)

type NodeFilter = Callable[[Node], bool]


class TreeModel(QStandardItemModel):
    """Has the columns name, support, one per dimension, and note.

    Qt stores only the structure, with an empty item per branch, so it can lay out 20,000 rows
    without calling Python. The content of a cell is computed when it is painted.
    """

    def __init__(self) -> None:
        super().__init__()
        self.outline = Outline(SensitivityTree(), Catalog())
        self.unmatched: Mapping[Node, UnmatchedNode] = {}
        self.unlisted: Mapping[Node, UnlistedValue] = {}
        self._rows: dict[Node, list[Node]] = {}
        self._branch_items: dict[Node, QStandardItem] = {}
        self._rows_by_id: dict[int, list[Node]] = {}

    @property
    def tree(self) -> SensitivityTree:
        return self.outline.tree

    @property
    def note_column(self) -> int:
        return FIRST_RATING_COLUMN + len(self.tree.dimensions)

    def rebuild_rows(self, node_filter: NodeFilter | None, sort_column: int, reverse: bool) -> None:
        """Show the nodes that pass `node_filter`, with their ancestors and descendants."""
        self.beginResetModel()
        self.blockSignals(True)
        self.setRowCount(0)
        self.setColumnCount(0)
        self.setHorizontalHeaderLabels(["Name", "Rows", *self.tree.dimensions, "Note"])
        self._rows, self._rows_by_id, self._branch_items = {}, {}, {}
        self._collect_rows(ROOT, node_filter)
        if (key := self._get_sort_key(sort_column)) is not None:
            for rows in self._rows.values():
                rows.sort(key=key, reverse=reverse)
        self._attach_rows(ROOT, self.invisibleRootItem())
        self.blockSignals(False)
        self.endResetModel()

    def get_node(self, index: QModelIndex) -> Node:
        return self._rows_by_id[index.internalId()][index.row()] if index.isValid() else ROOT

    def get_nodes(self, selection: QItemSelection) -> list[Node]:
        nodes: list[Node] = []
        for span in selection:
            if span.isValid():
                nodes += self._rows[self.get_node(span.parent())][span.top() : span.bottom() + 1]
        return list(dict.fromkeys(nodes))

    def list_visible_nodes(self) -> list[Node]:
        """Return the nodes that have a row, including those in collapsed branches."""
        return [node for rows in self._rows.values() for node in rows]

    def get_branch_index(self, branch: Node) -> QModelIndex:
        return self._branch_items[branch].index() if branch in self._branch_items else QModelIndex()

    def build_selection(self, nodes: Collection[Node]) -> QItemSelection:
        """Return a selection of the whole rows of `nodes`, ignoring nodes without a row."""
        selected, selection = set(nodes), QItemSelection()
        for path in dict.fromkeys(map(get_parent_path, nodes)):
            parent, end = self.get_branch_index(Node(*path)), 0
            for is_selected, run in groupby(self._rows.get(Node(*path), ()), selected.__contains__):
                start, end = end, end + len(list(run))
                if is_selected:
                    last = self.index(end - 1, self.note_column, parent)
                    selection.select(self.index(start, NAME_COLUMN, parent), last)
        return selection

    def get_dimension(self, column: int) -> str | None:
        is_rating = FIRST_RATING_COLUMN <= column < self.note_column
        return self.tree.dimensions[column - FIRST_RATING_COLUMN] if is_rating else None

    def get_rating(self, node: Node, dimension: str) -> tuple[float, Node] | None:
        """Return the effective rating of `node` and its source, which is `ROOT` if unlisted."""
        if node in self.unlisted and node not in self.tree.nodes:
            rating = self.unlisted[node].ratings.get(dimension)
            return None if rating is None else (rating, ROOT)
        source = self.tree.find_rating_sources(node).get(dimension)
        return (self.tree.nodes[source][dimension], source) if source else None

    @override
    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        if not index.isValid():
            return None
        node, column = self.get_node(index), index.column()
        if role in (Role.DisplayRole, Role.EditRole):
            return self._format_cell(node, column)
        if role == Role.ToolTipRole:
            tooltip = self._format_tooltip(node, column)
            return f"<qt>{escape(tooltip)}</qt>" if tooltip else None
        if role == Role.TextAlignmentRole and column == SUPPORT_COLUMN:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role == Role.FontRole and column == NAME_COLUMN:
            font = QFont()
            font.setBold(not node.value and not node.groups)
            font.setItalic(self.outline.is_missing(node))
            return font
        if role == Role.ForegroundRole:
            is_faint = column == self.note_column or self.outline.is_missing(node)
            if is_faint and node not in self.unmatched and node not in self.unlisted:
                return QBrush(get_faint_color(QApplication.palette()))
        return None

    def _format_cell(self, node: Node, column: int) -> str:
        if column == NAME_COLUMN:
            return node.path[-1]
        if column == SUPPORT_COLUMN:
            support = self.outline.get_support(node)
            return "" if support is None else "< 0.1%" if 0 < support < 0.001 else f"{support:.1%}"
        if dimension := self.get_dimension(column):
            rating = self.get_rating(node, dimension)
            return f"{round(rating[0], 2):g}" if rating else ""
        return self._format_note(node)

    def _format_tooltip(self, node: Node, column: int) -> str:
        if not (dimension := self.get_dimension(column)):
            return node.label if column == NAME_COLUMN else self._format_cell(node, column)
        rating = self.get_rating(node, dimension)
        if rating is None:
            return "Not rated, which counts as 0. Type a number from 0 to 10."
        if rating[1] == ROOT:
            return f"The ratings do not list {self.unlisted[node]}."
        if rating[1] == node:
            return "This row has its own rating. Press Delete to inherit one instead."
        return f"Inherited from {rating[1].label}"

    def _format_note(self, node: Node) -> str:
        outline = self.outline
        if outline.is_missing(node):
            nearest = self.unmatched[node].nearest if node in self.unmatched else None
            return f"not in the data; nearest: {nearest.path[-1]}" if nearest else "not in the data"
        if node.value:
            return "unlisted" if node in self.unlisted else ""
        if not node.groups and node.attribute in outline.catalog.non_categorical:
            is_text = outline.catalog.columns[node.attribute].is_string
            return "identifier or free text" if is_text else "numeric: rate it as a whole"
        count, rated_count = len(outline.list_values(node)), outline.rated_descendant_counts[node]
        note = format_count(count, "value")
        return f"{note}, {rated_count:,} rated inside" if rated_count else note

    def _collect_rows(self, branch: Node, node_filter: NodeFilter | None) -> bool:
        """Fill `_rows` for `branch` and its descendants. Return whether `branch` is shown."""
        groups = self.outline.child_branches[branch]
        if node_filter is None or (branch != ROOT and node_filter(branch)):
            for group in groups:
                self._collect_rows(group, None)
            self._rows[branch] = self.outline.list_children(branch)
            return True
        rows = [group for group in groups if self._collect_rows(group, node_filter)]
        rows += filter(node_filter, self.outline.child_values.get(branch[:2], ()))
        self._rows[branch] = rows
        return bool(rows)

    def _get_sort_key(self, column: int) -> Callable[[Node], Any] | None:
        if column == NAME_COLUMN:
            return lambda node: fold_name(node.value or node.path[-1])
        if column == SUPPORT_COLUMN:
            return lambda node: -(self.outline.get_support(node) or 0)
        if dimension := self.get_dimension(column):
            return lambda node: -(self.get_rating(node, dimension) or (-1,))[0]
        return None

    def _attach_rows(self, branch: Node, item: QStandardItem) -> None:
        rows = self._rows[branch]
        self._branch_items[branch] = item
        item.setColumnCount(self.note_column + 1)
        item.setRowCount(len(rows))
        if rows:  # Qt gives all children of one item the same internal id.
            self._rows_by_id[self.index(0, NAME_COLUMN, item.index()).internalId()] = rows
        for row, node in enumerate(rows):
            if not node.value and self._rows[node]:
                child = QStandardItem()
                item.setChild(row, NAME_COLUMN, child)
                self._attach_rows(node, child)
