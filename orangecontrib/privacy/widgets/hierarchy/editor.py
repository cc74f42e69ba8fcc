"""The tree editor, with its filter, edit actions and undo stack."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, override

from AnyQt.QtCore import QPoint, Qt, QTimer, Signal
from AnyQt.QtGui import QKeySequence
from AnyQt.QtWidgets import (
    QAction,
    QComboBox,
    QHBoxLayout,
    QLineEdit,
    QMenu,
    QToolButton,
    QUndoCommand,
    QUndoStack,
    QWidget,
)

from ...core.hierarchy import editing
from ...core.hierarchy.tree import Groups, Node, SensitivityTree
from ...core.utils.errors import PrivacyError
from ...core.utils.names import fold_name
from ...core.utils.progress import Progress, ignore_progress
from ...io.ratings import parse_rating
from ...tables.catalog import Catalog
from ..utils.base import Placeholder, stack_vertically
from .model import NAME_COLUMN, SUPPORT_COLUMN, NodeFilter, TreeModel
from .outline import ROOT, Outline
from .view import Legend, TreeView

_MAX_FULLY_EXPANDED_ROWS = 25
_MAX_SYNCHRONOUS_ROWS = 2_000  # An edit of more rows runs in a thread.
_NO_DATA_MESSAGE = (
    "Connect a table or baskets to Data, then rate what is sensitive from 0 to 10.\n\n"
    "If you already have a file of ratings, click Load."
)


class Editor(QWidget):
    """Owns the tree. Every edit goes through `apply_edit` or `replace_outline`, and is undoable."""

    changed = Signal()
    error_changed = Signal(str)  # why the last edit failed, or ""
    selection_changed = Signal()
    task_requested = Signal(object, object)  # result callback, function to run in a thread

    def __init__(self) -> None:
        super().__init__()
        self.model = TreeModel()
        self.view = TreeView(self.model)
        self.undo_stack = QUndoStack(self, undoLimit=100)
        self.search_edit = QLineEdit(placeholderText="Search…", clearButtonEnabled=True)
        self.filter_combo = QComboBox()
        self.filter_combo.addItems(["Show all", "Rated", "Not rated", "Not in the data"])
        self.placeholder = Placeholder(self.view)
        self._expanded: set[Node] = set()
        self._search_timer = QTimer(self, singleShot=True, interval=150, timeout=self.refresh_rows)

        add_action, keys = self._add_action, QKeySequence.StandardKey
        self.undo_action = add_action("Undo", self.undo_stack.undo, keys.Undo)
        self.redo_action = add_action("Redo", self.undo_stack.redo, keys.Redo)
        self.group_action = add_action("Group", self.group_selection, "Ctrl+G")
        self.ungroup_action = add_action("Ungroup", self._ungroup_selection, "Ctrl+Shift+G")
        self.rename_action = add_action("Rename", self._start_renaming)
        self.clear_action = add_action("Clear Ratings", lambda: self._clear_ratings(None))
        self.remove_action = add_action("Remove", self._remove_missing_nodes)
        add_action("Search", self.search_edit.setFocus, keys.Find)
        toolbar = QHBoxLayout()
        toolbar.addWidget(self.search_edit, 1)
        toolbar.addWidget(self.filter_combo)
        for action in (self.undo_action, self.redo_action):
            button = QToolButton()
            button.setDefaultAction(action)
            toolbar.addWidget(button)
        stack_vertically(self, toolbar, self.placeholder, Legend(), grow=self.placeholder)
        self._connect_signals()
        self._update_undo_actions()
        self.refresh_rows()

    @property
    def tree(self) -> SensitivityTree:
        return self.model.tree

    @property
    def outline(self) -> Outline:
        return self.model.outline

    @property
    def catalog(self) -> Catalog:
        return self.outline.catalog

    def reset_outline(self, outline: Outline) -> None:
        """Show `outline` and clear the undo stack."""
        self.undo_stack.clear()
        self.model.outline = outline
        self._expand_rated_branches(outline)
        self.refresh_rows()

    def replace_outline(self, title: str, outline: Outline) -> None:
        """Show `outline` as one undoable edit named `title`."""
        self._expand_rated_branches(outline)
        self._push_edit(title, outline)

    def apply_edit(
        self,
        title: str,
        edit: Callable[..., SensitivityTree],
        *args: Any,
        select: Collection[Node] = (),
        row_count: int | None = None,
        on_applied: Callable[[], None] = lambda: None,
    ) -> None:
        """Replace the tree with `edit(tree, *args)`, then select the nodes in `select`.

        `row_count` is the number of rows that the edit processes, by default all of them.
        """
        current = self.outline

        def compute_outline(progress: Progress) -> Outline:
            return current.with_edited_tree(edit(current.tree, *args), progress)

        def apply_outline(outline: Outline) -> None:
            self.error_changed.emit("")
            if select:
                self.view.clearSelection()  # `refresh_rows` then has no selection to restore.
            self._push_edit(title, outline)
            if select:
                self.select_nodes(select)
            on_applied()

        if not self.isEnabled():  # A task is modifying the tree.
            return
        if (current.row_count if row_count is None else row_count) > _MAX_SYNCHRONOUS_ROWS:
            self.task_requested.emit(apply_outline, compute_outline)
            return
        try:
            apply_outline(compute_outline(ignore_progress))
        except PrivacyError as error:
            self.error_changed.emit(str(error))

    def select_nodes(self, nodes: Collection[Node]) -> None:
        """Select `nodes`, and clear the filter if it hides all of them."""
        if self.view.node_filter and self.model.build_selection(nodes).isEmpty():
            self.search_edit.clear()
            self.filter_combo.setCurrentIndex(0)
            self.refresh_rows()
        self.view.select_nodes(nodes)

    def rate_nodes(self, nodes: Sequence[Node], change: Mapping[str, float | None]) -> None:
        row_count = len(nodes) + len(self.catalog.column_items)
        changes = dict.fromkeys(nodes, change)
        self.apply_edit("Rate", editing.set_ratings, changes, row_count=row_count)

    def group_selection(self) -> None:
        members = [node for node in self.view.get_selected_nodes() if node.value or node.groups]
        group = editing.propose_group(self.tree, members, "New group")
        self._expanded.add(group)
        edit = "Group", editing.create_group, members, group
        self.apply_edit(*edit, select=[group], on_applied=self._start_renaming)

    def assign_groups(self, attribute: str, groups: Mapping[str, Groups]) -> None:
        column = Node(attribute)
        self._expanded.add(column)
        self.apply_edit("Build Groups", editing.assign_groups, attribute, groups, select=[column])

    def move_nodes(self, nodes: Sequence[Node], parent: Node) -> None:
        self._expanded.add(parent)
        self.apply_edit("Move", editing.move_nodes, nodes, parent)

    def refresh_rows(self) -> None:
        """Rebuild the rows, preserving expansion, selection and scroll position."""
        self._search_timer.stop()
        view, header, metrics = self.view, self.view.header(), self.fontMetrics()
        selected, column = view.get_selected_nodes(), max(view.currentIndex().column(), 0)
        scroll_position = view.verticalScrollBar().value()
        name_width = header.sectionSize(NAME_COLUMN) or 44 * metrics.averageCharWidth()
        view.node_filter = self._build_filter()
        is_descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        self.model.rebuild_rows(view.node_filter, header.sortIndicatorSection(), is_descending)
        header.resizeSection(NAME_COLUMN, name_width)
        for index, text in enumerate(["100.0%", *self.tree.dimensions], SUPPORT_COLUMN):
            header.resizeSection(index, min(metrics.horizontalAdvance(text) + 28, 160))
        view.blockSignals(True)
        if view.node_filter:
            view.expandAll()
        else:
            for branch in self._expanded & self.outline.child_branches.keys():
                view.expand(self.model.get_branch_index(branch))
        view.blockSignals(False)
        selected = list(map(self.outline.locate_node, selected))
        view.select_nodes(selected, min(column, self.model.note_column), scroll=False)
        if scroll_position:
            view.doItemsLayout()
            view.verticalScrollBar().setValue(scroll_position)
        if self.model.rowCount():
            self.placeholder.show_content()
        elif self.outline.list_children(ROOT):
            self.placeholder.show_message("Nothing matches.")
        elif self.catalog.table is None:
            self.placeholder.show_message(_NO_DATA_MESSAGE)
        else:
            self.placeholder.show_message("The data has nothing to rate.")
        self._update_actions()

    def _clear_ratings(self, dimension: str | None) -> None:
        dimensions = [dimension] if dimension else self.tree.dimensions
        self.rate_nodes(self.view.get_selected_nodes(), dict.fromkeys(dimensions))

    def _ungroup_selection(self) -> None:
        """Dissolve the selected groups or, if there are none, promote the selected values."""
        nodes = [node for node in self.view.get_selected_nodes() if node.groups]
        if groups := [node for node in nodes if node.is_group]:
            self.apply_edit("Ungroup", editing.dissolve_groups, groups)
        else:
            self.apply_edit("Ungroup", editing.promote_values, nodes)

    def _rename_node(self, node: Node, name: str) -> None:
        if node.is_group:
            renamed = node._replace(groups=(*node.groups[:-1], name.strip()))
            if node in self._expanded:
                self._expanded.add(renamed)
            self.apply_edit("Rename", editing.rename_node, node, name, select=[renamed])
        else:
            catalog, ungrouped = self.catalog, self.catalog.list_ungrouped_items(self.tree)
            self.apply_edit(
                "Rename",
                lambda tree: catalog.fit_tree(editing.rename_node(tree, node, name), ungrouped),
            )

    def _remove_missing_nodes(self) -> None:
        nodes = [
            node for node in self.view.get_selected_nodes() if not self.outline.is_in_data(node)
        ]
        self.apply_edit("Remove", editing.remove_nodes, nodes)

    def _expand_rated_branches(self, outline: Outline) -> None:
        """Expand the ancestors of each rated node, or all branches of a small tree."""
        is_small = outline.row_count <= _MAX_FULLY_EXPANDED_ROWS
        self._expanded.update(
            outline.child_branches if is_small else outline.rated_descendant_counts
        )

    def _push_edit(self, title: str, outline: Outline) -> None:
        if outline.tree != self.tree:
            self.undo_stack.push(_EditCommand(title, self._set_outline, self.outline, outline))

    def _set_outline(self, outline: Outline) -> None:
        previous, self.model.outline = self.outline, outline
        if outline.shares_rows_with(previous):
            self.view.viewport().update()
            self._update_actions()
        else:
            self.refresh_rows()
        self.changed.emit()

    def _build_filter(self) -> NodeFilter | None:
        text, outline, tree = fold_name(self.search_edit.text()), self.outline, self.tree
        predicates: list[Callable[[Node], Any]] = [  # in the order of `filter_combo`
            bool,
            tree.nodes.get,
            lambda node: node.value and not tree.find_rating_sources(node),
            outline.is_missing,
        ]
        predicate = predicates[self.filter_combo.currentIndex()]
        if not text and predicate is bool:
            return None
        return lambda node: text in fold_name(node.value or node.path[-1]) and bool(predicate(node))

    def _on_rating_typed(self, nodes: Sequence[Node], dimension: str, text: str) -> None:
        try:
            self.rate_nodes(nodes, {dimension: parse_rating(text)})
        except PrivacyError as error:
            self.error_changed.emit(str(error))

    def _on_search_typed(self, text: str) -> None:
        if text.isprintable() and text.strip():
            self.search_edit.setFocus()
            self.search_edit.setText(text)

    def _start_renaming(self) -> None:
        if selected := self.view.get_selected_nodes():
            self.view.select_nodes(selected[:1])
            self.view.setFocus()
            self.view.edit(self.view.currentIndex())

    def _update_actions(self) -> None:
        selected = self.view.get_selected_nodes()
        self.group_action.setEnabled(any(node.value or node.groups for node in selected))
        self.ungroup_action.setEnabled(any(node.groups for node in selected))
        self.rename_action.setEnabled(len(selected) == 1 and self.view.can_rename(selected[0]))
        self.clear_action.setEnabled(any(map(self.tree.nodes.get, selected)))
        self.remove_action.setEnabled(not all(map(self.outline.is_in_data, selected)))
        self.selection_changed.emit()

    def _update_undo_actions(self) -> None:
        stack = self.undo_stack
        self.undo_action.setEnabled(stack.canUndo())
        self.redo_action.setEnabled(stack.canRedo())
        self.undo_action.setToolTip(f"Undo {stack.undoText()}")
        self.redo_action.setToolTip(f"Redo {stack.redoText()}")

    def _show_context_menu(self, point: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addActions([self.group_action, self.ungroup_action, self.rename_action])
        menu.addSeparator()
        menu.addActions([self.clear_action, self.remove_action])
        menu.popup(self.view.viewport().mapToGlobal(point))

    def _select_matches(self) -> None:
        """Select the search results and focus the tree, so that typing a number rates them."""
        self.refresh_rows()
        if self.view.node_filter is not None:
            self.view.selectAll()
        self.view.setFocus()

    def _add_action(self, text: str, callback: Callable[[], None], shortcut: Any = None) -> QAction:
        action = QAction(text, self)
        action.triggered.connect(lambda: callback())
        if shortcut is not None:
            action.setShortcut(QKeySequence(shortcut))
        self.addAction(action)
        return action

    def _connect_signals(self) -> None:
        view = self.view
        # These can rebuild the rows, which must wait until Qt has closed the cell editor or drag.
        queued = Qt.ConnectionType.QueuedConnection
        view.rating_typed.connect(self._on_rating_typed, queued)
        view.name_typed.connect(self._rename_node, queued)
        view.dropped.connect(self.move_nodes, queued)
        view.delete_pressed.connect(self._clear_ratings)
        view.search_typed.connect(self._on_search_typed)
        view.customContextMenuRequested.connect(self._show_context_menu)
        view.expanded.connect(lambda index: self._expanded.add(self.model.get_node(index)))
        view.collapsed.connect(lambda index: self._expanded.discard(self.model.get_node(index)))
        view.selectionModel().selectionChanged.connect(self._update_actions)
        view.header().sortIndicatorChanged.connect(self.refresh_rows)
        self.search_edit.textChanged.connect(lambda: self._search_timer.start())
        self.search_edit.returnPressed.connect(self._select_matches)
        self.filter_combo.activated.connect(self.refresh_rows)
        self.undo_stack.indexChanged.connect(self._update_undo_actions)


class _EditCommand(QUndoCommand):
    def __init__(
        self, title: str, set_outline: Callable[[Outline], None], before: Outline, after: Outline
    ) -> None:
        super().__init__(title)
        self._set_outline, self._before, self._after = set_outline, before, after

    @override
    def redo(self) -> None:
        self._set_outline(self._after)

    @override
    def undo(self) -> None:
        self._set_outline(self._before)
