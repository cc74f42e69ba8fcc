"""The list of unmatched names, unlisted values and proxy values, with a fix for each."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from html import escape
from typing import Any, NamedTuple, override

from AnyQt.QtCore import Qt, Signal
from AnyQt.QtWidgets import (
    QHBoxLayout,
    QHeaderView,
    QStyle,
    QToolButton,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)
from Orange.widgets.utils.concurrent import ConcurrentMixin

from ...core.hierarchy import editing
from ...core.hierarchy.proxies import ProxyValue, find_proxy_values
from ...core.hierarchy.tree import Node, Ratings
from ...core.hierarchy.unlisted import UnlistedValue, apply_unlisted_ratings, find_unlisted_values
from ...core.hierarchy.validation import UnmatchedNode, find_unmatched_nodes
from ...core.utils.progress import Progress
from ..utils.base import stack_vertically, wrap_task
from .controls import create_button
from .editor import Editor
from .outline import Outline

_MAX_ROWS_PER_KIND = 30
_VISIBLE_ROWS = 4
_PROXY_TOOLTIP = (
    "A proxy value is an unrated value that predicts a rated one.\n"
    "For example, treatment=Insulin reveals diagnosis=Diabetes."
)

type Fix = tuple[str, str, Callable[[], Any]]  # button text, tooltip and callback


class Findings(NamedTuple):
    unmatched: Sequence[UnmatchedNode] = ()
    unlisted: Sequence[UnlistedValue] = ()
    proxies: Sequence[ProxyValue] = ()


def describe_proxy(proxy: ProxyValue) -> str:
    target = proxy.target.item.label if proxy.target.value else f"the group {proxy.target.label}"
    confidence = f"{proxy.confidence:.1%}".replace(".0%", "%")
    return f"{proxy.value.item.label} implies {target} in {confidence} of its {proxy.rows:,} rows"


class ReviewPanel(QWidget, ConcurrentMixin):
    """Shows the findings under the tree. They are computed in a thread, after the outputs."""

    updated = Signal()

    def __init__(self, editor: Editor) -> None:
        QWidget.__init__(self)
        ConcurrentMixin.__init__(self)
        self.editor = editor
        self.findings = Findings()
        self._row_nodes: list[Node] = []
        self.view = QTreeWidget(rootIsDecorated=False, uniformRowHeights=True, columnCount=3)
        self.view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.view.header().setStretchLastSection(False)
        self.view.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.view.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.view.itemClicked.connect(self._on_row_clicked)
        self.list_all_button = create_button("", lambda: self._list_values(self.findings.unlisted))
        self.rate_all_button = create_button(
            "", lambda: self._rate_proxies(self.findings.proxies), _PROXY_TOOLTIP
        )
        buttons = QHBoxLayout()
        buttons.addStretch()
        buttons.addWidget(self.list_all_button)
        buttons.addWidget(self.rate_all_button)
        stack_vertically(self, self.view, buttons)
        self.hide()

    def start_review(self) -> None:
        """Compute the findings for the editor's current tree."""
        self.setEnabled(False)  # The rows refer to the previous tree until the task ends.
        if self.editor.catalog.table is None:
            self.cancel()
            self.on_done(Findings())
        else:
            self.start(wrap_task(partial(_compute_findings, self.editor.outline)))

    @override
    def on_done(self, result: Findings) -> None:
        self.findings = unmatched, unlisted, proxies = result
        self.editor.model.unmatched = {entry.node: entry for entry in unmatched}
        self.editor.model.unlisted = {_get_node(value): value for value in unlisted}
        self.editor.view.viewport().update()
        self.view.clear()
        self._row_nodes = []
        sections: list[tuple[Sequence[Any], Callable[[Any], None]]] = [
            ([entry for entry in unmatched if entry.dangerous], self._add_unmatched_row),
            (unlisted, self._add_unlisted_row),
            (proxies, self._add_proxy_row),
            ([entry for entry in unmatched if not entry.dangerous], self._add_unmatched_row),
        ]
        for entries, add_row in sections:
            for entry in entries[:_MAX_ROWS_PER_KIND]:
                add_row(entry)
        row_count, total = len(self._row_nodes), sum(map(len, result))
        count = f"{total:,}" if row_count == total else f"{row_count} of {total:,}"
        self.view.setHeaderLabels([f"To review ({count})", "", ""])
        height = min(row_count, _VISIBLE_ROWS) * self.view.sizeHintForRow(0)
        frame_height = self.view.header().sizeHint().height() + 2 * self.view.frameWidth()
        self.view.setFixedHeight(height + frame_height)
        self.list_all_button.setText(f"List All {len(unlisted):,} Unlisted Values")
        self.list_all_button.setVisible(len(unlisted) > 2)
        self.rate_all_button.setText(f"Rate All {len(proxies):,} Proxy Values Alike")
        self.rate_all_button.setVisible(len(proxies) > 2)
        self.setVisible(bool(total))
        self.setEnabled(True)
        self.updated.emit()

    @override
    def on_partial_result(self, result: Any) -> None:
        pass

    def _rate_proxies(self, proxies: Sequence[ProxyValue]) -> None:
        changes = {proxy.value: proxy.ratings for proxy in proxies}
        self.editor.apply_edit("Rate Alike", editing.set_ratings, changes, select=list(changes))

    def _list_values(self, unlisted: Sequence[UnlistedValue]) -> None:
        self.editor.rate_nodes(list(map(_get_node, unlisted)), {})

    def _add_unmatched_row(self, entry: UnmatchedNode) -> None:
        node, nearest, apply_edit = entry.node, entry.nearest, self.editor.apply_edit
        text = f"“{node.label}” is not in the data"
        remove = partial(apply_edit, "Remove", editing.remove_nodes, [node])
        fixes: list[Fix] = [("Remove", "Remove this name from the ratings.", remove)]
        if nearest:
            name = nearest.path[-1] if nearest.parent == node.parent else nearest.label
            text += f"; nearest is “{name}”"
            if entry.misfiled:
                text = f"The unrated group “{node.label}” looks like the rated “{name}”"
                fixes = [self._create_zero_fix(node, self.editor.tree.nodes.get(nearest, {}))]
            replace = partial(apply_edit, "Use Nearest", editing.replace_node, node, nearest)
            fixes.insert(0, ("Use Nearest", f"Replace this name by “{name}”.", replace))
        self._add_row(node, text, fixes, is_warning=entry.dangerous)

    def _add_unlisted_row(self, value: UnlistedValue) -> None:
        rate = partial(self.editor.apply_edit, "Keep Rating", apply_unlisted_ratings, [value])
        list_tooltip = (
            "List the value without a rating of its own, so that it inherits its column's."
        )
        fixes: list[Fix] = [
            ("Keep Rating", f"Rate it {_format_ratings(value.ratings)}.", rate),
            ("List", list_tooltip, lambda: self._list_values([value])),
        ]
        self._add_row(_get_node(value), f"Unlisted: {value}", fixes, is_warning=True)

    def _add_proxy_row(self, proxy: ProxyValue) -> None:
        rate = partial(self._rate_proxies, [proxy])
        fixes: list[Fix] = [
            ("Rate Alike", f"Rate it {_format_ratings(proxy.ratings)}. {_PROXY_TOOLTIP}", rate),
            self._create_zero_fix(proxy.value, proxy.ratings),
        ]
        self._add_row(proxy.value, f"Proxy: {describe_proxy(proxy)}", fixes, is_warning=False)

    def _create_zero_fix(self, node: Node, dimensions: Iterable[str]) -> Fix:
        rate = partial(self.editor.rate_nodes, [node], dict.fromkeys(dimensions, 0.0))
        return "Rate 0", "Rate it as harmless, which removes it from this list.", rate

    def _add_row(self, node: Node, text: str, fixes: Sequence[Fix], is_warning: bool) -> None:
        icons = QStyle.StandardPixmap
        icon = icons.SP_MessageBoxWarning if is_warning else icons.SP_MessageBoxInformation
        row = QTreeWidgetItem(self.view, [text])
        row.setIcon(0, self.style().standardIcon(icon))
        row.setToolTip(0, f"<qt>{escape(text)}</qt>")
        self._row_nodes.append(node)
        for column, (title, tooltip, callback) in enumerate(fixes, 3 - len(fixes)):
            button = QToolButton(text=title, toolTip=f"<qt>{escape(tooltip)}</qt>")
            button.clicked.connect(lambda _checked=False, callback=callback: callback())
            self.view.setItemWidget(row, column, button)

    def _on_row_clicked(self, row: QTreeWidgetItem) -> None:
        self.editor.select_nodes([self._row_nodes[self.view.indexOfTopLevelItem(row)]])


def _compute_findings(outline: Outline, progress: Progress) -> Findings:
    tree, catalog = outline.tree, outline.catalog
    unmatched = find_unmatched_nodes(tree, catalog.items, catalog.non_categorical, progress)
    unlisted = find_unlisted_values(tree, catalog.items)
    tree = apply_unlisted_ratings(tree, unlisted)
    proxies = find_proxy_values(tree, catalog.transactions, progress=progress)
    # An unlisted value has a row of its own, and `tree` may have moved it into a group.
    items = {value.item for value in unlisted}
    return Findings(unmatched, unlisted, [p for p in proxies if p.value.item not in items])


def _get_node(value: UnlistedValue) -> Node:
    return Node(value.item.attribute, (), value.item.value)


def _format_ratings(ratings: Ratings) -> str:
    return ", ".join(f"{name} {rating:g}" for name, rating in ratings.items()) or "0"
