"""Base class of Hide Rules and Compare Methods: their inputs, secrets and mining thresholds."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, override

from AnyQt.QtWidgets import QFormLayout, QHBoxLayout
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Input, Msg, OWWidget

from ...core.hiding.options import HidingOptions
from ...core.hiding.problem import HidingProblem
from ...core.rules.thresholds import Thresholds
from ...core.scoring.functions import Policy
from ...core.utils.errors import PrivacyError
from ...scripting.matching import is_row_subset
from ...tables.rules import has_known_thresholds
from ..utils import tooltips
from ..utils.base import create_plain_label
from ..utils.controls import (
    ESTIMATED_THRESHOLDS_MESSAGE,
    POLICY_LABEL,
    PolicyControls,
    PolicySettings,
    add_threshold_controls,
    create_number_control,
    set_row_visible,
)
from ..utils.links import describe_empty_link
from ..utils.rules_input import RulesInputWidget, is_rule_table
from ..utils.signals import Hierarchy
from .picker import SecretPicker
from .request import HidingRequest, PreparedRequest
from .secrets_editor import SecretsEditor

NO_DATA_HINT = "Connect the table or the baskets that you want to release to the input Data."
NO_SECRETS_HINT = (
    "Press Pick Secrets to choose from the values and columns of your data.\n\n"
    "Type what must stay secret in the box Secrets if you prefer, and press Enter:\n"
    "diagnosis=Depression  (a value)\n"
    "wine, cheese -> crackers  (a rule)\n"
    "diagnosis -> work  (any link between two columns)\n\n"
    "You can also connect rules, such as the Sensitive Rules of Score Rules,\n"
    "or a Sensitivity Hierarchy with your ratings."
)
NOTHING_SELECTED_HINT = "Tick a box under Secrets, or type a secret there."
ROWS_AS_RULES_MESSAGE = (
    "The Rules input holds rows of the data, not rules.\n"
    "If they come from Frequent Itemsets, tick “Itemsets of the matching rows”."
)
_ROWS_TOOLTIP = (
    "Frequent Itemsets sends only the rows that contain the selected itemsets.\n"
    "This hides the smallest frequent itemsets that no other row contains,\n"
    "and with them the selected ones."
)
_DISCLOSURE_TOOLTIP = (
    "The share of a rule's rows that the method leaves unchanged.\n"
    "At 25%, a rule that is in 100 rows stays in 25 of them."
)
_TRUE_CELLS_TOOLTIP = (
    "Only leave out rows, columns and basket items, and never change a value.\n"
    "This usually loses more of the other rules."
)
_SHUFFLE_TOOLTIP = "Put the rows in a random order, so that it does not show which were edited."


def _format_flag(value: bool) -> str:
    return "yes" if value else "no"


class HidingWidget(RulesInputWidget, PolicySettings, openclass=True):  # type: ignore[call-arg]
    """A subclass adds its controls, and a deferred `commit` that first calls `begin_commit`."""

    window_size = (1120, 680)

    class Inputs:
        data = Input("Data", Table, default=True)
        rules = Input("Rules", Table)
        hierarchy = Input("Hierarchy", Hierarchy, default=True)

    class Warning(RulesInputWidget.Warning):
        estimated_thresholds = Msg(ESTIMATED_THRESHOLDS_MESSAGE)
        no_rules = Msg(
            "The data has no rules at these thresholds, so none are counted as lost. "
            "Lower the thresholds, or press Propose from the Data."
        )
        hides_all = Msg(
            "Every rule of the data is being hidden. To hide only the sensitive ones, {}."
        )

    class Information(OWWidget.Information):
        lift_ignored = Msg("Rules on the input are hidden whatever their lift.")
        added_by_policy = Msg("The threshold here adds {:,} to the rules on the input.")
        itemsets = Msg(
            "The Rules input holds {:,} rows. Hiding the itemsets that no other row has."
        )

    # Secrets, and settings that weaken a release, must not become the defaults of new widgets.
    secrets: str = Setting("", schema_only=True)
    # The secrets that some data has had. Any other secret with an absent value is a typo.
    matched_secrets: list[str] = Setting([], schema_only=True)
    use_rules: bool = Setting(True, schema_only=True)
    rows_as_itemsets: bool = Setting(False, schema_only=True)
    use_policy: bool = Setting(True, schema_only=True)
    own_thresholds: bool = Setting(False, schema_only=True)
    # Whether `support` and `confidence` are set. Until then, they are proposed from the data.
    has_thresholds: bool = Setting(False, schema_only=True)
    support: float = Setting(5.0, schema_only=True)
    confidence: float = Setting(80.0, schema_only=True)
    margin: float = Setting(10, schema_only=True)
    disclosure: float = Setting(0, schema_only=True)
    true_cells: bool = Setting(False, schema_only=True)
    shuffle_rows: bool = Setting(True, schema_only=True)
    auto_commit: bool = Setting(True)

    def __init__(self) -> None:
        super().__init__()
        self.hierarchy: Hierarchy | None = None
        self.prepared: PreparedRequest | None = None
        self._submitted_secrets = self._secret_lines

        box = gui.vBox(self.controlArea, "Secrets")
        self.secrets_editor = SecretsEditor(self.secrets)
        self.secrets_editor.textChanged.connect(self._store_secrets)
        self.secrets_editor.editing_finished.connect(self._submit_secrets)
        box.layout().addWidget(self.secrets_editor)
        self.picker: SecretPicker | None = None
        self.pick_button = gui.button(
            box, self, "Pick Secrets…", callback=self._open_picker, autoDefault=False
        )
        for name, title, tooltip in (
            ("use_rules", "Rules on the input", ""),
            ("rows_as_itemsets", "Itemsets of the matching rows", _ROWS_TOOLTIP),
            ("use_policy", POLICY_LABEL, "This covers all such rules, listed or not."),
        ):
            gui.checkBox(box, self, name, title, callback=self.on_request_changed, tooltip=tooltip)
        self._policy_box = gui.vBox(box)
        self.policy = PolicyControls(self._policy_box, self, self.on_request_changed)
        self.policy.explanation.hide()  # The window must fit a screen 768 pixels high.

        box = gui.vBox(self.controlArea, "Mining Thresholds")
        add_threshold_controls(box, self, self._on_thresholds_edited)
        self.threshold_source_label = create_plain_label()
        box.layout().addWidget(self.threshold_source_label)
        self.propose_button = gui.button(
            box, self, "", callback=self._on_propose_clicked, autoDefault=False
        )

    @property
    def relies_on_thresholds(self) -> bool:
        """Whether a release is unsafe if the mining thresholds are too high."""
        return True

    def add_option_controls(self, form: QFormLayout) -> None:
        """Add the controls of the options that both widgets have."""
        callback = self.on_options_changed
        for name, label, maximum, tooltip in (
            ("margin", "Margin:", 90, tooltips.MARGIN),
            ("disclosure", "Disclosure ψ:", 100, _DISCLOSURE_TOOLTIP),
        ):
            control = create_number_control(
                self, name, (0, maximum), callback, step=5, suffix=" %", tooltip=tooltip
            )
            form.addRow(label, control)
        checkboxes = QHBoxLayout()
        for name, label, tooltip in (
            ("true_cells", "Keep every cell true", _TRUE_CELLS_TOOLTIP),
            ("shuffle_rows", "Shuffle rows", _SHUFFLE_TOOLTIP),
        ):
            checkbox = gui.checkBox(None, self, name, label, callback=callback, tooltip=tooltip)
            checkboxes.addWidget(checkbox)
        form.addRow(checkboxes)

    def show_option_controls(self, form: QFormLayout, options: Collection[str]) -> None:
        """Show only the controls of `options`, which are field names of `HidingOptions`."""
        for name in ("margin", "disclosure"):
            set_row_visible(form, getattr(self.controls, name), name in options)
        self.controls.true_cells.setVisible("allow_false_cells" in options)

    def get_options(self) -> HidingOptions:
        return HidingOptions(
            margin=self.margin / 100,
            disclosure=self.disclosure / 100,
            shuffle_rows=self.shuffle_rows,
            allow_false_cells=not self.true_cells,
        )

    def report_options(self, options: HidingOptions, names: Collection[str]) -> None:
        """Add the fields `names` of `options`, and the row order, to the report."""
        items = {
            "margin": ("Margin", f"{100 * options.margin:g}%"),
            "disclosure": ("Disclosure ψ", f"{100 * options.disclosure:g}%"),
            "allow_false_cells": (
                "Keep every cell true",
                _format_flag(not options.allow_false_cells),
            ),
        }
        used = [item for name, item in items.items() if name in names]
        self.report_escaped_items([*used, ("Shuffle rows", _format_flag(options.shuffle_rows))])

    @Inputs.data
    def set_data(self, data: Table | None) -> None:
        self.data_input = data

    @Inputs.rules
    def set_rules(self, rules: Table | None) -> None:
        self.rules_input = rules

    @Inputs.hierarchy
    def set_hierarchy(self, hierarchy: Hierarchy | None) -> None:
        self.hierarchy = hierarchy
        self.policy.set_hierarchy(hierarchy)

    @override
    def handleNewSignals(self) -> None:
        self.assign_inputs()
        self.policy.set_rules(self.rules)
        if self.data is not None and is_rule_table(self.rules):
            self.rows_as_itemsets = False  # Rows that are linked later must be an error again.
        self.prepared = None
        self.secrets_editor.set_data(self.data)
        self._close_picker()
        self.update_controls()
        self.commit.now()

    def on_request_changed(self) -> None:
        """Handle a change of what to hide, which discards the prepared job."""
        self.prepared = None
        self.on_options_changed()

    def on_options_changed(self) -> None:
        """Handle a change of how to hide."""
        if self.task is not None and not self.auto_commit:
            self.stop_with_hint("The settings have changed. Press Apply.")
        self.update_controls()
        self.commit.deferred()

    def begin_commit(self) -> HidingRequest | PreparedRequest | None:
        """Clear the outputs, and return the task's input or None after showing what is missing."""
        self.clear_messages()
        if self._secret_lines != self._submitted_secrets:
            self._submitted_secrets, self.prepared = self._secret_lines, None
        if hint := describe_empty_link(self):
            self.stop_with_hint(hint)
        elif self.data is None:
            self.stop_with_hint(NO_DATA_HINT)
        elif self._has_rows and not self.rows_as_itemsets:
            self.stop_with_error(ROWS_AS_RULES_MESSAGE)
        elif not (self._secret_lines or self._hides_rules or self._has_policy):
            has_inputs = self.rules is not None or self.hierarchy is not None
            self.stop_with_hint(NOTHING_SELECTED_HINT if has_inputs else NO_SECRETS_HINT)
        else:
            self.invalidate_outputs()
            try:
                return self.prepared or self.create_request()
            except PrivacyError as error:
                self.stop_with_error(str(error))
        return None

    def create_request(self) -> HidingRequest:
        return HidingRequest(
            self.data,
            self.rules,
            self._secret_lines,
            self.hierarchy,
            Thresholds.from_percents(self.support, self.confidence),
            proposes_thresholds=not self.own_thresholds
            and (self.rules is not None or not self.has_thresholds),
            hides_rules=self._hides_rules,
            rules_are_rows=self._has_rows,
            policy=self.policy.get_options() if self._has_policy else {},
            matched_secrets=tuple(self.matched_secrets),
        )

    @override
    def on_partial_result(self, result: PreparedRequest) -> None:
        self.prepared = result
        if result.job is not None:  # Data that the secrets do not fit must not fix the thresholds.
            self.has_thresholds, self.matched_secrets = True, list(result.request.secrets)
        if result.request.proposes_thresholds:
            thresholds = result.request.thresholds
            self.support = round(100 * thresholds.support, 10)
            if thresholds.confidence is not None:
                self.confidence = round(100 * thresholds.confidence, 10)
        self.update_controls()

    def update_controls(self) -> None:
        """Show and enable the controls that apply to the inputs."""
        controls, has_rules = self.controls, self.rules is not None
        controls.use_rules.setVisible(has_rules and not self._has_rows)
        controls.rows_as_itemsets.setVisible(self._has_rows)
        controls.use_policy.setVisible(self.hierarchy is not None)
        self._policy_box.setVisible(self._has_policy)
        job = self.prepared and self.prepared.job
        controls.confidence.setEnabled(not job or job.thresholds.confidence is not None)
        self.pick_button.setEnabled(self.data is not None)
        self.propose_button.setText("Take from the Rules" if has_rules else "Propose from the Data")
        self.propose_button.setVisible(
            self.own_thresholds or (self.has_thresholds and not has_rules)
        )
        self.threshold_source_label.setText(self._describe_threshold_source())

    def show_input_messages(self, problem: HidingProblem) -> None:
        """Show the warnings about the inputs from which `problem` was built."""
        assert self.prepared and self.prepared.job
        self.show_notes(self.prepared.job.notes)
        listed_count = len(self.rules or ())
        has_listed_rules = self._hides_rules and not self._has_rows
        self.Information.itemsets(listed_count, shown=self._has_rows)
        has_lift = self._has_policy and self.use_min_lift
        self.Information.lift_ignored(shown=has_lift and self._hides_rules)
        added_count = len(problem.sensitive) - listed_count
        is_extended = self._has_policy and has_listed_rules and not self._secret_lines
        self.Information.added_by_policy(added_count, shown=is_extended and added_count > 0)
        is_risky = self._are_thresholds_estimated and self.relies_on_thresholds
        self.Warning.estimated_thresholds(shown=is_risky)
        self.Warning.no_rules(shown=bool(self._secret_lines) and not len(problem.original))
        advice = (
            "untick “Rules on the input”" if self._has_policy else "put Score Rules before this"
        )
        hides_all = has_listed_rules and 1 < len(problem.original) <= listed_count
        self.Warning.hides_all(advice, shown=hides_all)

    def report_request(self, prepared: PreparedRequest) -> None:
        """Add the data, the sources of the secrets and the thresholds to the report."""
        request, job = prepared.request, prepared.job
        assert job is not None
        self.report_escaped_items(
            [
                ("Data", f"{job.table.name}, {len(job.table):,} rows"),
                ("Typed secrets", "; ".join(request.secrets)),
                ("Rules on the input", request.hides_rules and f"{len(request.rules or ()):,}"),
                ("Policy", bool(request.policy) and Policy(**request.policy)),
                ("Mining thresholds", job.thresholds),
            ],
            "What to hide",
        )

    @classmethod
    @override
    def migrate_settings(cls, settings: dict[str, Any], version: int | None) -> None:
        """Keep the thresholds of workflows that were saved without `has_thresholds`."""
        if "support" in settings:
            settings.setdefault("has_thresholds", True)

    @override
    def onDeleteWidget(self) -> None:
        self._close_picker()
        super().onDeleteWidget()

    @property
    def _secret_lines(self) -> tuple[str, ...]:
        return tuple(filter(None, map(str.strip, self.secrets.splitlines())))

    @property
    def _has_rows(self) -> bool:
        """Whether the Rules input holds rows of the data, as Frequent Itemsets sends them."""
        return (
            self.data is not None
            and self.rules is not None
            and is_row_subset(self.data, self.rules)
        )

    @property
    def _hides_rules(self) -> bool:
        return self._has_rows or (self.rules is not None and self.use_rules)

    @property
    def _has_policy(self) -> bool:
        return self.hierarchy is not None and self.use_policy

    @property
    def _are_thresholds_estimated(self) -> bool:
        if self.rules is None or self.own_thresholds:
            return False
        return self._has_rows or not has_known_thresholds(self.rules)

    def _describe_threshold_source(self) -> str:
        if self.own_thresholds or (self.rules is None and self.has_thresholds):
            return "The lowest that a recipient would try."
        if self.data is None or self.rules is None:
            return "They will be proposed from the data."
        if self._are_thresholds_estimated:
            return "Estimated from the weakest rule."
        return "Those at which the rules were mined."

    def _open_picker(self) -> None:
        self._close_picker()
        self.picker = picker = SecretPicker(self, self.data)
        picker.accepted.connect(lambda: self.secrets_editor.add_lines(picker.secrets))
        picker.open()

    def _close_picker(self) -> None:
        if self.picker is not None:
            if self.picker.isVisible():
                self.picker.reject()
            self.picker.deleteLater()
            self.picker = None

    def _store_secrets(self) -> None:
        self.secrets = self.secrets_editor.toPlainText()

    def _submit_secrets(self) -> None:
        if self._secret_lines != self._submitted_secrets:
            self._submitted_secrets = self._secret_lines
            self.on_request_changed()

    def _on_thresholds_edited(self) -> None:
        self.own_thresholds = True
        self.on_request_changed()

    def _on_propose_clicked(self) -> None:
        self.own_thresholds = self.has_thresholds = False
        self.on_request_changed()
