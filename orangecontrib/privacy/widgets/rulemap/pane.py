"""The main area of Rule Map: a tab for each view, the legend, and a status line."""

from AnyQt.QtCore import Qt, Signal
from AnyQt.QtGui import QKeySequence
from AnyQt.QtWidgets import QHBoxLayout, QSplitter, QTabWidget, QToolButton, QWidget

from ...scripting.rulemap import VIEWS, RuleMap
from ...scripting.scoring import SENSITIVITY
from ..utils.base import Placeholder, create_plain_label, stack_vertically
from ..utils.rule_view import RuleView
from .formatting import format_rule_count
from .graph import GraphView
from .matrix import MatrixView
from .navigator import NavigatorView
from .view import Legend, MapView


class MapPane(QWidget):
    view_changed = Signal(str)  # an element of VIEWS

    def __init__(self, view_name: str) -> None:
        super().__init__()
        self.navigator, self.graph, self.matrix = NavigatorView(), GraphView(), MatrixView()
        self.views = self.navigator, self.graph, self.matrix
        self.legend, self.status_label = Legend(), create_plain_label()
        self.status_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.status_label.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 2)
        self.setMinimumSize(600, 380)

        # Matrix cells show only counts, so the rules are listed below them.
        self.rule_list = RuleView(selectable=False)
        self.rule_list.filter.hide()
        self.rule_list.count.hide()
        self.rule_list.sort_by(SENSITIVITY, descending=True)
        splitter = QSplitter(Qt.Orientation.Vertical)
        splitter.addWidget(self.matrix)
        splitter.addWidget(self.rule_list)
        splitter.setCollapsible(0, False)
        splitter.setSizes([800, 190])

        self.tabs = QTabWidget(documentMode=True)
        self._pages = [Placeholder(page) for page in (self.navigator, self.graph, splitter)]
        for name, page in zip(VIEWS, self._pages, strict=True):
            self.tabs.addTab(page, name.title())
        self.tabs.setCurrentIndex(VIEWS.index(view_name))
        self.tabs.currentChanged.connect(lambda index: self.view_changed.emit(VIEWS[index]))
        self.tabs.setCornerWidget(self._create_zoom_buttons())
        stack_vertically(self, self.tabs, self.legend, self.status_label, grow=self.tabs)
        self.layout().setSpacing(2)

    @property
    def current_view(self) -> MapView:
        return self.views[self.tabs.currentIndex()]

    def set_rule_map(self, rule_map: RuleMap | None, legend_title: str = "") -> None:
        """Show `rule_map`, whose summary must be for the current view."""
        is_empty = rule_map is None or not len(rule_map.index)
        is_filtered = rule_map is not None and rule_map.filtered_count
        for page, view in zip(self._pages, self.views, strict=True):
            if is_empty:
                page.show_message(
                    "No rule passes the filter." if is_filtered else "There are no rules."
                )
                view.set_rule_map(None)
            elif view is self.current_view:
                page.show_content()
                view.set_rule_map(rule_map)
            else:
                page.show_message("Drawing…")
        if rule_map is None:
            self.rule_list.set_rules(None)
        elif self.current_view is self.matrix:
            self.fill_rule_list(rule_map)
        self.legend.title = legend_title
        self.legend.lines = () if is_empty else self.current_view.legend_lines
        self.legend.redraw_scene()
        self.status_label.setText("" if rule_map is None else self._format_status(rule_map))

    def fill_rule_list(self, rule_map: RuleMap) -> None:
        """List the selected rules, or all rules if none is selected."""
        index, mask = rule_map.index, rule_map.is_selected if rule_map.is_selected.any() else None
        if index.rules is self.rule_list.model.rules:
            self.rule_list.set_mask(mask)
            return
        columns = {SENSITIVITY: index.sensitivity, "Support": index.support}
        if not index.rules.are_itemsets:
            columns |= {"Confidence": index.confidence, "Lift": index.lift}
        self.rule_list.set_rules(
            index.rules, columns, ratings=index.ratings, scores=[SENSITIVITY], mask=mask
        )

    def _format_status(self, rule_map: RuleMap) -> str:
        index, view = rule_map.index, self.current_view
        omitted = {"filtered out": rule_map.filtered_count, "redundant": rule_map.redundant_count}
        total = format_rule_count(len(index) + sum(omitted.values()), index)
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in omitted.items() if count)
        status = f"{len(index):,} of {total} remain ({reasons})." if reasons else f"{total}."
        if not len(index):
            return status
        count = rule_map.is_selected.sum()
        selection = f"Selected: {count:,}." if count else view.hint
        if redundant_count := len(rule_map.outputs[0] or ()) - count:
            selection = f"Selected: {count:,}, and {redundant_count:,} redundant ones."
        return " ".join(filter(None, [status, view.describe_omissions(), selection]))

    def _create_zoom_buttons(self) -> QWidget:
        layout = QHBoxLayout(box := QWidget(), spacing=0)
        layout.setContentsMargins(0, 0, 0, 0)
        for text, tooltip, key, factor in (
            ("−", "Zoom out.", "Ctrl+-", 0.8),
            ("+", "Zoom in. Drag with the right button to pan.", "Ctrl++", 1.25),
            ("Reset Zoom", "Return to the normal size.", "Ctrl+0", None),
        ):
            button = QToolButton(text=text, toolTip=tooltip, autoRaise=True)
            button.setShortcut(QKeySequence(key))
            button.clicked.connect(lambda _checked, factor=factor: self._change_zoom(factor))
            layout.addWidget(button)
        return box

    def _change_zoom(self, factor: float | None) -> None:
        """Multiply the zoom of the current view by `factor`, or reset it for None."""
        self.current_view.set_zoom(self.current_view.zoom * factor if factor else 1)
