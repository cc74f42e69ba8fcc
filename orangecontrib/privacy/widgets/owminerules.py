"""Mine Rules: all the strong rules of a table, without the sensitive ones."""

from typing import Any, override

from AnyQt.QtWidgets import QLineEdit, QTabWidget, QWidget
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Input, Msg, Output, OWWidget

from ..core.randomization.estimation import ERROR_COLUMNS
from ..core.randomization.operators import EXAMPLE_PARAMETERS
from ..core.rules.thresholds import Thresholds
from ..core.scoring.functions import HIGHEST_VALUE
from ..scripting.mining_job import P_VALUE
from ..scripting.mining_options import (
    ALL_ITEMSETS,
    CLOSED_ITEMSETS,
    CONSTRAINT_NAMES,
    ITEMSET_STAGE,
    MAXIMAL_ITEMSETS,
    RULE_STAGE,
)
from ..tables.data import is_baskets
from ..tables.randomized import get_randomization
from ..tables.rules import MAIN_MEASURES
from .mining.item_box import ItemBox
from .mining.task import MiningResult, list_converted_columns, run_mining
from .utils import tooltips
from .utils.base import Placeholder, create_plain_label, stack_vertically
from .utils.controls import (
    PolicyControls,
    PolicySettings,
    add_threshold_controls,
    create_choice_control,
    create_form,
    create_number_control,
    set_row_visible,
)
from .utils.link_aware import LinkAwareWidget
from .utils.links import describe_empty_link
from .utils.rule_view import RuleView
from .utils.signals import Hierarchy
from .utils.text_table import TextTable

SCORE_ONLY = 3
_STAGE_LABELS = {
    ITEMSET_STAGE: "Prune sensitive itemsets",
    RULE_STAGE: "Withhold sensitive rules",
    SCORE_ONLY: "Keep all rules, with scores",
}
_ITEMSET_LABELS = {ALL_ITEMSETS: "All", CLOSED_ITEMSETS: "Closed", MAXIMAL_ITEMSETS: "Maximal"}
# The label, the placeholder and the tooltip of each control in `CONSTRAINT_NAMES`.
_CONSTRAINT_TEXTS = {
    "consequent": ("Consequent", "any items", "The only items or columns on a rule's right side."),
    "antecedent_contains": ("Antecedent has", "any items", "Items that must all be on the left."),
    "antecedent_excludes": ("Antecedent lacks", "no items", "Items or columns never on the left."),
}


class OWMineRules(LinkAwareWidget, PolicySettings):
    name = "Mine Rules"
    description = "Find all strong association rules, and withhold the sensitive ones."
    icon = "icons/MineRules.svg"
    priority = 50
    keywords = "mine rules, association, frequent itemsets, apriori, market basket"
    window_size = (1150, 620)

    class Inputs:
        data = Input("Data", Table, default=True)
        hierarchy = Input("Hierarchy", Hierarchy, default=True)

    class Outputs:
        rules = Output("Rules", Table, default=True)
        itemsets = Output("Itemsets", Table)

    class Warning(LinkAwareWidget.Warning):
        uncertain_rules = Msg("Uncertain rules are included. Many of them may be false.")

    class Information(OWWidget.Information):
        precision = Msg("{}")
        no_rules = Msg("There are no rules to send. {}")

    settings_version = 1
    support = Setting(5.0)
    confidence = Setting(80.0)
    # Filters are not saved as defaults: a rule that is not mined is neither scored nor hidden.
    max_antecedent = Setting(0, schema_only=True)  # 0 means no limit
    max_consequent = Setting(0, schema_only=True)
    skip_absent = Setting(False, schema_only=True)
    lift = Setting(0.0, schema_only=True)
    significant = Setting(False, schema_only=True)
    non_redundant = Setting(False, schema_only=True)
    itemsets = Setting(ALL_ITEMSETS, schema_only=True)
    consequent = Setting("", schema_only=True)
    antecedent_contains = Setting("", schema_only=True)
    antecedent_excludes = Setting("", schema_only=True)
    stage = Setting(RULE_STAGE, schema_only=True)
    use_top_confidence = Setting(False)
    top_confidence = Setting(95.0)
    randomization = Setting("", schema_only=True)
    include_uncertain = Setting(False, schema_only=True)
    auto_commit = Setting(True)

    def __init__(self) -> None:
        super().__init__()
        self.data: Table | None = None
        self.hierarchy: Hierarchy | None = None
        self._result: MiningResult | None = None
        self._build_mining_box()
        self._build_policy_box()
        gui.rubber(self.controlArea)
        self.add_cancel_button()
        gui.auto_apply(self.buttonsArea, self, "auto_commit")

        self.summary_label, self.view = create_plain_label(), RuleView(False)
        self.column_table = TextTable(text_columns=(0, 1))
        self.tabs = QTabWidget(tabBarAutoHide=True, documentMode=True)
        self.tabs.addTab(self.view, "Rules")
        self.placeholder = Placeholder(stack_vertically(QWidget(), self.summary_label, self.tabs))
        self._build_constraint_bar()
        self.mainArea.layout().addWidget(self.placeholder)
        self.handleNewSignals()

    def _build_mining_box(self) -> None:
        box = gui.vBox(self.controlArea, "Rules")
        self.mining_form = form = add_threshold_controls(box, self, self._on_setting_changed)
        spin = create_number_control(
            self, "lift", (0, 1000), self._on_setting_changed, step=0.1, tooltip=tooltips.LIFT
        )
        spin.setSpecialValueText("any lift")
        form.addRow("Min. lift:", spin)
        for side, example in (("antecedent", "two"), ("consequent", "one")):
            tooltip = f"The most items in a rule's {side}: {example} in bread, butter → milk."
            spin = create_number_control(
                self, f"max_{side}", (0, 99), self._on_setting_changed, decimals=0, tooltip=tooltip
            )
            spin.setSpecialValueText("any length")
            form.addRow(f"Max. {side}:", spin)
        combo = create_choice_control(
            self, "itemsets", _ITEMSET_LABELS, self._on_setting_changed, 8
        )
        combo.setToolTip(
            "Which itemsets to send. If every basket with butter has bread, butter alone is not\n"
            "closed. If bread and butter are frequent together, neither alone is maximal."
        )
        form.addRow("Itemsets:", combo)
        tooltip = (
            "Keep a rule only if chance cannot explain it, and each of its items adds to it.\n"
            "wine, bread → cheese is left out if its confidence is 81% in a few dozen\n"
            "baskets, and wine → cheese already has 80%."
        )
        self._create_checkbox(box, "significant", "Only significant rules", tooltip)
        tooltip = (
            "Leave out a rule if a shorter one is at least as confident:\n"
            "wine, bread → cheese at 80%, if wine → cheese has 85%."
        )
        self._create_checkbox(box, "non_redundant", "Leave out redundant rules", tooltip)
        tooltip = "Leave out items such as x=0, x=no, x=false and x=none."
        self._create_checkbox(box, "skip_absent", "Leave out absent items", tooltip)
        self.randomization_edit = QLineEdit(placeholderText="not randomized")
        self.randomization_edit.setToolTip(
            "The public parameters of baskets from Randomize Items, such as\n"
            f"{EXAMPLE_PARAMETERS}\nWith them, the original supports are estimated."
        )
        self.randomization_edit.editingFinished.connect(self._on_randomization_edited)
        form.addRow("Randomization:", self.randomization_edit)
        tooltip = (
            "Also list rules that may reach the thresholds only because of the noise,\n"
            "such as one with a support of 6% ± 3% when the minimum is 5%."
        )
        self._create_checkbox(box, "include_uncertain", "Include uncertain rules", tooltip)

    def _build_constraint_bar(self) -> None:
        bar = gui.hBox(self.mainArea)
        self.item_boxes = {}
        for name, (label, placeholder, tooltip) in _CONSTRAINT_TEXTS.items():
            box = self.item_boxes[name] = ItemBox(self, name, placeholder, self._on_setting_changed)
            box.setToolTip(f"{tooltip}\nChoose from the list, or type names separated by commas.")
            column = gui.vBox(bar)
            gui.widgetLabel(column, f"{label}:")
            column.layout().addWidget(box)

    def _create_checkbox(self, box: QWidget | None, name: str, label: str, tooltip: str) -> QWidget:
        callback = self._on_setting_changed
        return gui.checkBox(box, self, name, label, callback=callback, tooltip=tooltip)

    def _build_policy_box(self) -> None:
        self.policy_box = box = gui.vBox(self.controlArea, "Sensitivity")
        self.stage_combo = create_choice_control(
            self, "stage", _STAGE_LABELS, self._on_setting_changed
        )
        box.layout().addWidget(self.stage_combo)
        self.policy_controls = PolicyControls(box, self, self._on_setting_changed)
        self.policy_controls.use_min_lift.setText("Only from lift:")
        tooltip = (
            "Require more confidence of more sensitive rules. With a minimum of 80% and\n"
            "95% here, a rule needs 80% at a sensitivity of 0, 87.5% at 5, and 95% at 10."
        )
        checkbox = self._create_checkbox(None, "use_top_confidence", "Confidence at 10:", tooltip)
        spin = create_number_control(
            self, "top_confidence", (0, 100), self._on_setting_changed, suffix=" %", tooltip=tooltip
        )
        create_form(box).addRow(checkbox, spin)

    @Inputs.data
    def set_data(self, data: Table | None) -> None:
        self.data = data
        for box in self.item_boxes.values():
            box.set_names([])

    @Inputs.hierarchy
    def set_hierarchy(self, hierarchy: Hierarchy | None) -> None:
        self.hierarchy = hierarchy
        self.policy_controls.set_hierarchy(hierarchy)

    @override
    def handleNewSignals(self) -> None:
        self.clear_views("Mining…")
        self._update_controls()
        self.commit.now()

    def _on_randomization_edited(self) -> None:
        text = self.randomization_edit.text().strip()
        if not self.randomization_edit.isReadOnly() and text != self.randomization:
            self.randomization = text
            self._on_setting_changed()

    def _on_setting_changed(self) -> None:
        self._update_controls()
        self.commit.deferred()

    def _update_controls(self) -> None:
        policy, withholds_rules = self.policy_controls, self.stage == RULE_STAGE
        self.policy_box.setEnabled(self.hierarchy is not None)
        self.policy_box.setToolTip("" if self.hierarchy else "Connect a Sensitivity Hierarchy.")
        policy.force_function(HIGHEST_VALUE if self.stage == ITEMSET_STAGE else None)
        set_row_visible(policy.form, policy.threshold, self.stage != SCORE_ONLY)
        policy.use_min_lift.setEnabled(self.stage != ITEMSET_STAGE)
        policy.min_lift.setEnabled(self.stage != ITEMSET_STAGE and self.use_min_lift)
        self.controls.use_top_confidence.setEnabled(withholds_rules)
        self.controls.top_confidence.setEnabled(withholds_rules and self.use_top_confidence)

        stored = "" if self.data is None else get_randomization(self.data)
        edit = self.randomization_edit
        edit.setReadOnly(bool(stored))
        edit.setText(stored or self.randomization)
        edit.setCursorPosition(0)
        is_visible = bool(edit.text()) or (self.data is not None and is_baskets(self.data))
        set_row_visible(self.mining_form, edit, is_visible)
        self.controls.include_uncertain.setVisible(bool(edit.text()))

    def _get_options(self, data: Table) -> dict[str, Any]:
        """Return the settings as keyword arguments of `MiningOptions`."""
        options: dict[str, Any] = {
            "thresholds": Thresholds.from_percents(self.support, self.confidence),
            "max_antecedent": int(self.max_antecedent) or None,
            "max_consequent": int(self.max_consequent) or None,
            "skip_absent": self.skip_absent,
            "lift": self.lift or None,
            "significant": self.significant,
            "non_redundant": self.non_redundant,
            "itemsets": self.itemsets,
            **{name: [text] for name in CONSTRAINT_NAMES if (text := getattr(self, name))},
            "randomization": get_randomization(data) or self.randomization,
            "include_uncertain": self.include_uncertain,
        }
        if self.hierarchy is None:
            return options
        options |= {"hierarchy": self.hierarchy, **self.policy_controls.get_options()}
        if self.stage == ITEMSET_STAGE:
            options |= {"stage": ITEMSET_STAGE, "function": HIGHEST_VALUE, "min_lift": None}
        elif self.stage == SCORE_ONLY:
            options["threshold"] = None
        elif self.use_top_confidence:
            options["top_confidence"] = round(self.top_confidence / 100, 10)
        return options

    @gui.deferred
    def commit(self) -> None:
        if hint := describe_empty_link(self):
            self.stop_with_hint(hint)
        elif self.data is None:
            self.stop_with_hint("Connect a table or baskets.")
        else:
            self.invalidate_outputs()
            self.start_task(run_mining, self.data, self._get_options(self.data))

    @override
    def on_done(self, result: MiningResult) -> None:
        self._result, job, patterns = result, result.job, result.job.patterns
        columns = {name: result.rules.get_column(name) for name in MAIN_MEASURES} | patterns.columns
        scores = [name for name in patterns.columns if name not in (*ERROR_COLUMNS, P_VALUE)]
        self.view.set_rules(patterns.rules, columns, ratings=job.item_sensitivity, scores=scores)
        self.summary_label.setText(result.summary)
        self._show_columns(list_converted_columns(job))
        labels = [item.label for item in job.items]
        columns_and_labels = [
            *dict.fromkeys(i.attribute for i in job.items if i.attribute),
            *labels,
        ]
        for name, box in self.item_boxes.items():
            box.set_names(labels if name == "antecedent_contains" else columns_and_labels)
        advice = "Lower the support or the confidence."
        if any(job.options.constraint_texts) or any(patterns.unselected_counts.values()):
            advice = "Lower the support or the confidence, or set fewer conditions."
        if job.randomization:
            advice = "Lower the support and the confidence, or ask for a larger release."
        if len(result.rules):
            self.placeholder.show_content()
        else:
            self.placeholder.show_message(f"{result.summary}\n{advice}")
        self.Information.no_rules(advice, shown=not len(result.rules))
        self.Information.precision(job.precision_note, shown=bool(job.precision_note))
        self.Warning.uncertain_rules(
            shown=bool(job.randomization and job.options.include_uncertain)
        )
        self.show_notes(job.notes)
        self.Outputs.rules.send(result.rules)
        self.Outputs.itemsets.send(result.itemsets)

    def _show_columns(self, rows: list[tuple[str, str]]) -> None:
        """List the binned and the omitted columns in a tab, which is absent if there are none."""
        self.column_table.set_cells(("Column", "Mined as"), rows)
        if not rows:
            self.tabs.removeTab(1)
        elif self.tabs.count() == 1:
            self.tabs.addTab(self.column_table, "Bins and Omitted Columns")

    @override
    def clear_views(self, hint: str) -> None:
        self._result = None
        self.view.set_rules(None)
        self.Warning.clear()
        self.Information.clear()
        self.placeholder.show_message(hint)

    def send_report(self) -> None:
        if not self._result:
            return
        job, options = self._result.job, self._result.job.options
        top_confidence = options.top_confidence
        self.report_escaped_items(
            [
                ("Thresholds", options.thresholds),
                ("Min. lift", options.lift),
                *(
                    (label, ", ".join(getattr(options, name)))
                    for name, (label, *_) in _CONSTRAINT_TEXTS.items()
                ),
                ("Only significant rules", options.significant and "yes"),
                ("Redundant rules", options.non_redundant and "left out"),
                ("Itemsets", options.itemsets != ALL_ITEMSETS and options.itemsets),
                ("Max. antecedent", options.max_antecedent),
                ("Max. consequent", options.max_consequent),
                ("Absent items", options.skip_absent and "left out"),
                ("Sensitive", options.threshold is not None and job.policy),
                ("Confidence at 10", top_confidence and f"{100 * top_confidence:g}%"),
                (
                    "Randomization",
                    job.randomization and f"{job.randomization}. {job.precision_note}",
                ),
                ("Uncertain rules", job.randomization and options.include_uncertain and "included"),
                ("Result", self._result.summary),
            ]
        )
        if self.column_table.rowCount():
            self.report_raw("Bins and omitted columns", self.column_table.to_html())
        self.report_raw("Rules", self.view.to_html())
