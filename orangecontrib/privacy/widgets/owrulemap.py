"""Rule Map: shows rules in a navigator, a graph and a matrix, colored by sensitivity."""

from functools import partial
from typing import Any, override

from AnyQt.QtCore import Qt, QTimer
from AnyQt.QtWidgets import QGraphicsScene, QLineEdit
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Input, Msg, Output, OWWidget

from ..core.rulemap.graph import ORDERS
from ..core.rulemap.index import RuleFilter, Selector
from ..core.rulemap.matrix import Header
from ..core.scoring.functions import FUNCTIONS
from ..scripting.rulemap import GRAPH, NAVIGATOR, MapJob, MapRequest, RuleMap
from .rulemap.drawing import Fonts
from .rulemap.graph import measure_label
from .rulemap.pane import MapPane
from .utils import tooltips
from .utils.base import Placeholder
from .utils.controls import PolicyControls, PolicySettings, create_form, create_number_control
from .utils.rules_input import RulesInputWidget
from .utils.signals import Hierarchy

NO_RULES_HINT = "Connect rules or itemsets, and a hierarchy to color them by sensitivity."
REDUNDANCY_TOOLTIP = (
    "Leave out a rule if a shorter one is at least as confident and at least as sensitive.\n"
    "For example, “bread, jam → milk” at 80% adds nothing to “bread → milk” at 85%."
)


class OWRuleMap(RulesInputWidget, PolicySettings):
    name = "Rule Map"
    description = "Explore rules in a navigator, a graph and a matrix, colored by sensitivity."
    icon = "icons/RuleMap.svg"
    priority = 90
    keywords = "visualize, visualise, graph, matrix, navigator, itemsets, isetnav, arulesviz"
    window_size = (1200, 660)

    class Inputs:
        rules = Input("Rules", Table, default=True)
        hierarchy = Input("Hierarchy", Hierarchy, default=True)
        data = Input("Data", Table)

    class Outputs:
        selected = Output("Selected Rules", Table, default=True)
        matching = Output("Matching Data", Table)

    class Information(OWWidget.Information):
        no_hierarchy = Msg("Connect a hierarchy to color the items by their ratings.")

    settings_version = 1
    view: str = Setting(NAVIGATOR)
    fold: bool = Setting(True)  # whether to omit redundant rules
    order: str = Setting("sensitivity")
    n_drawn: int = Setting(30)  # rules in the graph
    auto_send: bool = Setting(True)
    # The filter is schema-only, so that a new widget shows all rules.
    words: str = Setting("", schema_only=True)
    threshold = Setting(0.0, schema_only=True)
    support: float = Setting(0.0, schema_only=True)
    confidence: float = Setting(0.0, schema_only=True)
    selection: list = Setting([], schema_only=True)  # each `Selector` as nested lists
    path: list = Setting([], schema_only=True)  # item labels in the navigator
    open_rows: list = Setting([], schema_only=True)  # `toggle_key` of expanded matrix headers
    open_columns: list = Setting([], schema_only=True)

    graph_name = "exported_scene"

    def __init__(self) -> None:
        super().__init__()
        self.hierarchy: Hierarchy | None = None
        self.rule_map: RuleMap | None = None
        self._job: MapJob | None = None
        self._exported_scene: QGraphicsScene | None = None
        self._sent_outputs: Any = None
        self._has_new_inputs = False

        self.pane = MapPane(self.view)
        self.pane.view_changed.connect(self._on_view_changed)
        self.pane.graph.layout_requested.connect(
            self.update_map, Qt.ConnectionType.QueuedConnection
        )
        self.pane.navigator.path_requested.connect(self.set_path)
        self.pane.matrix.headers_toggled.connect(self.toggle_headers)
        for view in self.pane.views:
            view.selection_requested.connect(self.select_rules)
        self.placeholder = Placeholder(self.pane)
        self.mainArea.layout().addWidget(self.placeholder)
        self._create_controls()
        self.clear_views(NO_RULES_HINT)

    def _create_controls(self) -> None:
        update = self.update_map
        self.policy_controls = policy = PolicyControls(
            gui.vBox(self.controlArea, "Color"), self, update, shared=("function", "dimension")
        )

        form = create_form(gui.vBox(self.controlArea, "Filter"))
        search = QLineEdit(self.words, placeholderText="items, groups", clearButtonEnabled=True)
        search.setToolTip("Show the rules that contain all of these. Separate them with commas.")
        search.textChanged.connect(self._on_words_changed)
        self._search_timer = QTimer(self, singleShot=True, interval=250, timeout=update)
        form.addRow("Containing:", search)
        # In this widget, the policy's threshold and minimum lift belong to the filter.
        for spin in (policy.threshold, policy.min_lift):
            label = policy.form.labelForField(spin)
            policy.form.takeRow(spin)
            if label is not policy.use_min_lift:
                label.setParent(None)
        policy.threshold.setToolTip("Show only the rules that score this much or more.")
        form.addRow("Min. sensitivity:", policy.threshold)
        for name, tooltip in (("support", tooltips.SUPPORT), ("confidence", tooltips.CONFIDENCE)):
            spin = create_number_control(self, name, (0, 100), update, suffix=" %", tooltip=tooltip)
            form.addRow(f"Min. {name}:", spin)
        form.addRow(policy.use_min_lift, policy.min_lift)
        label = "Leave out redundant rules"
        form.addRow(
            gui.checkBox(None, self, "fold", label, callback=update, tooltip=REDUNDANCY_TOOLTIP)
        )

        self.graph_box = gui.vBox(self.controlArea, "Graph")
        form = create_form(self.graph_box)
        spin = gui.spin(None, self, "n_drawn", 1, 200, 5, callback=update, keyboardTracking=False)
        spin.setAlignment(Qt.AlignmentFlag.AlignRight)
        form.addRow("Rules drawn:", spin)
        options = {"items": ORDERS, "sendSelectedValue": True, "callback": update}
        form.addRow("Choose by:", gui.comboBox(None, self, "order", **options))
        self.graph_box.setEnabled(self.view == GRAPH)
        gui.rubber(self.controlArea)
        self.add_cancel_button()
        gui.auto_send(self.buttonsArea, self, "auto_send")

    @Inputs.rules
    def set_rules(self, rules: Table | None) -> None:
        self.rules_input = rules

    @Inputs.hierarchy
    def set_hierarchy(self, hierarchy: Hierarchy | None) -> None:
        self.hierarchy = hierarchy
        self.policy_controls.set_hierarchy(hierarchy)

    @Inputs.data
    def set_data(self, data: Table | None) -> None:
        self.data_input = data

    @override
    def handleNewSignals(self) -> None:
        self.assign_inputs()
        self.policy_controls.set_rules(self.rules)
        self._job = None
        self.stop_with_hint(NO_RULES_HINT if self.rules is None else "Reading the rules…")
        self.Information.no_hierarchy(shown=self.rules is not None and self.hierarchy is None)
        if self.rules is not None:
            # The worker thread gets its own font metrics, because they are not thread-safe.
            measure = partial(measure_label, Fonts(self.pane.graph.font()))
            self._job = MapJob(self.rules, self.hierarchy, self.data, measure)
            self._has_new_inputs = True
            self.update_map()

    @property
    def selectors(self) -> tuple[Selector, ...]:
        return tuple(Selector(kind, *map(tuple, keys)) for kind, *keys in self.selection)

    def select_rules(self, selectors: list[Selector], extend: bool = False) -> None:
        """Replace or `extend` the selection. Extending with one selected element deselects it."""
        selection = dict.fromkeys(self.selectors if extend else ())
        if len(selectors) == 1 and selectors[0] in selection:
            del selection[selectors[0]]
        else:
            selection.update(dict.fromkeys(selectors))
        self.selection = [[kind, *map(list, keys)] for kind, *keys in selection]
        self.update_map()

    def set_path(self, labels: list[str]) -> None:
        """Navigate to the itemset `labels`, and select its rules."""
        self.path = list(labels)
        self.select_rules([Selector("items", tuple(sorted(labels)))] if labels else [])

    def toggle_headers(self, rows: list[Header], columns: list[Header]) -> None:
        """Collapse the matrix headers that are expanded, and expand the others."""
        for setting, headers in (("open_rows", rows), ("open_columns", columns)):
            for header in headers:
                expanded, key = getattr(self, setting), list(header.toggle_key)
                without_key = [other for other in expanded if other != key]
                setattr(self, setting, without_key if header.is_expanded else [*expanded, key])
        self.update_map()

    def update_map(self) -> None:
        """Start a task that computes the map for the current settings."""
        if self._job is None:
            return
        lift = self.min_lift if self.use_min_lift else 0
        request = MapRequest(
            self.view,
            self.function,
            self.dimension or None,
            RuleFilter(self.words, self.threshold, self.support / 100, self.confidence / 100, lift),
            self.fold,
            self.selectors,
            tuple(self.path),
            self.order,
            self.n_drawn,
            self.pane.graph.update_layout_size() if self.view == GRAPH else (0, 0),
            tuple(map(tuple, self.open_rows)),
            tuple(map(tuple, self.open_columns)),
        )
        self.start_task(self._job.compute_map, request)

    @override
    def on_done(self, result: RuleMap) -> None:
        self.rule_map = result
        self.show_notes(result.notes)
        self.pane.set_rule_map(result, self.dimension or "Sensitivity")
        self.placeholder.show_content()
        if self._has_new_inputs:
            self._has_new_inputs = False
            self.commit.now()
        elif result.outputs is not self._sent_outputs:
            self.commit.deferred()

    @override
    def clear_views(self, hint: str) -> None:
        self.rule_map = self._sent_outputs = None
        self.show_notes([])
        self.pane.set_rule_map(None)
        self.placeholder.show_message(hint)

    @gui.deferred
    def commit(self) -> None:
        self._sent_outputs = self.rule_map.outputs if self.rule_map else (None, None)
        self.Outputs.selected.send(self._sent_outputs[0])
        self.Outputs.matching.send(self._sent_outputs[1])

    @property
    def exported_scene(self) -> QGraphicsScene | None:
        """The current view for Save Image and the report. The attribute keeps the scene alive."""
        view, title = self.pane.current_view, self.pane.legend.title
        self._exported_scene = view.export_scene(title) if view.has_content else None
        return self._exported_scene

    def send_report(self) -> None:
        if self.rule_map is None:
            return
        conditions = {
            f"containing “{self.words.strip()}”": self.words.strip(),
            f"sensitivity ≥ {self.threshold:g}": self.threshold,
            f"support ≥ {self.support:g}%": self.support,
            f"confidence ≥ {self.confidence:g}%": self.confidence,
            f"lift ≥ {self.min_lift:g}": self.use_min_lift,
        }
        color = f"{self.dimension or 'Sensitivity'}, by {FUNCTIONS[self.function].title.lower()}"
        self.report_escaped_items(
            [
                ("Color", self.hierarchy is not None and color),
                ("Filter", ", ".join(filter(conditions.get, conditions)) or "none"),
                ("Summary", self.pane.status_label.text()),
            ]
        )
        if (scene := self.exported_scene) is not None:
            self.report_plot(self.view.title(), scene)
        if self.rule_map.is_selected.any():
            self.pane.fill_rule_list(self.rule_map)
            self.report_raw("Selection", self.pane.rule_list.to_html())

    def _on_view_changed(self, view: str) -> None:
        self.view = view
        self.graph_box.setEnabled(view == GRAPH)
        self.update_map()

    def _on_words_changed(self, text: str) -> None:
        self.words = text
        self._search_timer.start()
