"""Score Rules: separates sensitive rules from publishable ones by the ratings of their items."""

from collections.abc import Iterable
from functools import partial
from typing import override

import numpy as np
from AnyQt.QtCore import QSignalBlocker, Qt, QTimer
from AnyQt.QtWidgets import QComboBox, QLineEdit, QSplitter, QTextBrowser, QWidget
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Input, Msg, Output

from ..core.scoring.alerts import Decision, Scope
from ..core.scoring.functions import RANDOM
from ..core.scoring.triage import STATUS_LABELS, Status, get_rule_keys
from ..core.utils.text import format_count
from ..scripting.scoring import SENSITIVITY, STATUS, ScoredRules
from ..tables.rules import WITHHELD
from .scoring.decisions import (
    DISMISSED,
    MARKED,
    deserialize_decisions,
    format_decisions_table,
    serialize_decisions,
)
from .scoring.explanation import explain_score, format_counts
from .scoring.group_view import GroupView
from .scoring.slider import STEPS_PER_POINT, ThresholdSlider
from .scoring.tasks import TaskResult, Triage, match_selection, triage_rules
from .utils.base import Placeholder, create_plain_label, stack_vertically
from .utils.controls import PolicyControls, PolicySettings
from .utils.rule_view import RuleView
from .utils.rules_input import RulesInputWidget
from .utils.signals import Hierarchy

MAX_DECISIONS_PER_EDIT = 5000  # each decision is stored in the workflow file

_STATUS_FILTERS = {
    "All rules": tuple(Status),
    "Sensitive": (Status.SENSITIVE, Status.MARKED),
    "With a sensitive value": (Status.SENSITIVE_VALUE,),
    "More specific forms": (Status.SPECIFIC,),
    "Revealing": (Status.REVEALING,),
    "Publishable": (Status.PUBLISHABLE, Status.DISMISSED),
    "Marked or dismissed": None,
}
_DECISION_BUTTONS = {
    MARKED: ("Mark as Sensitive", "Withhold the selected rules or groups, whatever they score."),
    DISMISSED: ("Dismiss Alert", "Publish the selected rules or groups, despite their ratings."),
    None: ("Undo Decision", "Remove your decisions on the selected rules or groups."),
}
_DETAILS_HINT = (
    "Select a group to list its rules, or to decide on all of them at once. "
    "Select one rule to see which ratings gave its score."
)
_NO_DATA_HINT = "Connect Data to see which alerts are significant."


class OWScoreRules(RulesInputWidget, PolicySettings):
    name = "Score Rules"
    description = "Score association rules by the sensitivity of their items."
    icon = "icons/ScoreRules.svg"
    priority = 20
    keywords = "score rules, sensitivity, privacy, ethics, alert, association"
    window_size = (1240, 660)

    class Inputs:
        rules = Input("Rules", Table, default=True)
        hierarchy = Input("Hierarchy", Hierarchy, default=True)
        data = Input("Data", Table)

    class Outputs:
        sensitive_rules = Output("Sensitive Rules", Table, default=True)
        publishable_rules = Output("Publishable Rules", Table)
        scored_rules = Output("Scored Rules", Table)
        matching_data = Output("Matching Data", Table)

    class Warning(RulesInputWidget.Warning):
        unrated = Msg("No item of these rules has a rating above 0.")
        withheld = Msg(
            "Mine Rules withheld {} rules, which are not scored here. "
            "Set it to “Keep all rules, with scores”."
        )
        random = Msg("Random scores are only a baseline. They do not show what is sensitive.")
        too_many = Msg(f"Select at most {MAX_DECISIONS_PER_EDIT:,} rules, or select a group.")

    settings_version = 1
    decisions: list[list] = Setting([], schema_only=True)  # see `serialize_decisions`
    selection: list[list] = Setting([], schema_only=True)
    only_undecided: bool = Setting(False, schema_only=True)
    auto_commit = Setting(True)

    def __init__(self) -> None:
        super().__init__()
        self.hierarchy: Hierarchy | None = None
        self._triage: Triage | None = None
        self._sent_triage: Triage | None = None
        self._matching_data: Table | None = None
        self._is_scoring = False  # whether a task is about to replace `_triage`
        self._selection_timer = QTimer(self, singleShot=True, timeout=self._on_selection_changed)
        self._create_controls()
        self._create_views()
        self._start_scoring()

    def _create_controls(self) -> None:
        box = gui.vBox(self.controlArea, "Sensitivity")
        self.policy_controls = PolicyControls(box, self, self._start_scoring, protects=False)
        self.lift_label = create_plain_label()
        box.layout().addWidget(self.lift_label)

        box = gui.vBox(self.controlArea, "Decision")
        self.target_label = create_plain_label()
        self.reason_edit = QLineEdit(placeholderText="Reason (optional)")
        self.reason_edit.setToolTip("It is saved with your next decision, and shown in the report.")
        box.layout().addWidget(self.target_label)
        box.layout().addWidget(self.reason_edit)
        add_button = partial(gui.button, box, self, autoDefault=False)
        self.decision_buttons = {
            decision: add_button(text, lambda *_, d=decision: self.set_decision(d), tooltip=tooltip)
            for decision, (text, tooltip) in _DECISION_BUTTONS.items()
        }
        box = gui.vBox(self.controlArea, "Review")
        gui.checkBox(
            box,
            self,
            "only_undecided",
            "Show only undecided alerts",
            callback=self._on_undecided_toggled,
        )
        self.decisions_label = create_plain_label()
        box.layout().addWidget(self.decisions_label)
        self.undo_all_button = gui.button(
            box, self, "Undo All Decisions", lambda: self._store_decisions([]), autoDefault=False
        )
        gui.rubber(self.controlArea)
        self.add_cancel_button()
        gui.auto_send(self.buttonsArea, self, "auto_commit")

    def _create_views(self) -> None:
        self.slider = ThresholdSlider()
        self.slider.valueChanged.connect(self._on_slider_moved)
        self.slider.sliderReleased.connect(self._start_scoring)
        self.count_label = create_plain_label()
        self.group_view = GroupView()
        self.group_view.itemSelectionChanged.connect(self._on_groups_selected)
        self.view = RuleView()
        self.view.sort_by(SENSITIVITY, descending=True)
        self.view.selection_changed.connect(self._on_selection_changed)
        self.status_filter = QComboBox()
        self.status_filter.addItems(_STATUS_FILTERS)
        self.status_filter.currentIndexChanged.connect(lambda: self.view.set_mask(self._get_mask()))
        self.view.bar.insertWidget(0, self.status_filter)
        self.details = QTextBrowser(openLinks=False)
        self.details.setFixedHeight(5 * self.fontMetrics().lineSpacing())

        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.addWidget(self.group_view)
        splitter.addWidget(self.view)
        splitter.setSizes([self.height() * 2 // 5, self.height() * 3 // 5])
        views = self.slider, self.count_label, splitter, self.details
        self.placeholder = Placeholder(stack_vertically(QWidget(), *views, grow=splitter))
        self.mainArea.layout().addWidget(self.placeholder)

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
        self.clear_views("Scoring…")
        self.invalidate_outputs()
        self._start_scoring()

    def _start_scoring(self) -> None:
        with QSignalBlocker(self.slider):
            self.slider.setValue(round(self.threshold * STEPS_PER_POINT))
        if self.rules is None:
            self.stop_with_hint(
                "Connect the output Rules of Association Rules or Mine Rules.\n"
                "Association Rules sends them once you click Find Rules, if it finds any."
            )
        elif self.hierarchy is None:
            self.stop_with_hint(
                "Connect a Sensitivity Hierarchy, and rate the sensitive values there."
            )
        else:
            self._is_scoring = True
            decisions = deserialize_decisions(self.decisions)
            inputs, policy = (
                (self.rules, self.hierarchy, self.data),
                self.policy_controls.get_policy(),
            )
            job = self._triage.scored.job if self._triage else None
            saved_keys = [(tuple(left), tuple(right)) for left, right in self.selection]
            selected = self.view.get_selection() if job else saved_keys
            self.start_task(triage_rules, job, inputs, policy, decisions, selected)

    def _on_slider_moved(self, value: int) -> None:
        """Update the count during a drag. The rules are scored again when it ends."""
        self.threshold = value / STEPS_PER_POINT
        if self._triage:
            scores = self._triage.sorted_scores
            count = len(scores) - np.searchsorted(scores, self.threshold)
            self.count_label.setText(f"{count:,} of {len(scores):,} rules are sensitive.")
        if not self.slider.isSliderDown():
            self._start_scoring()

    @override
    def on_done(self, result: TaskResult) -> None:
        has_new_inputs = self._triage is None
        if result.triage is not self._triage:
            self._show_triage(result.triage)
        if has_new_inputs:
            self.view.set_selection(result.selected)
        self._is_scoring = False
        self._update_selection_controls()
        is_current = np.array_equal(result.selected, self.view.get_selection())
        self._matching_data = result.matching_data if is_current else None
        if not is_current:
            self._selection_timer.start()  # Orange does not allow starting a task in `on_done`.
        if has_new_inputs:
            self.commit.now()
        else:
            self.commit.deferred()

    def _show_triage(self, triage: Triage) -> None:
        self._triage, scored, job = triage, triage.scored, triage.scored.job
        labels = STATUS_LABELS[triage.classification.status]
        leading = {SENSITIVITY: scored.scores.sensitivity, STATUS: labels}
        self.group_view.set_triage(triage, self.only_undecided)
        self.view.set_rules(
            job.rules,
            leading | scored.columns | job.measures,
            ratings=scored.scores.item_ratings,
            scores=scored.columns,
            mask=self._get_mask(),
        )
        self.slider.set_scores(triage.sorted_scores)
        self.count_label.setText(format_counts(triage))
        self.lift_label.setText(self._describe_lift_effect(scored))
        self.show_notes(job.notes)
        self.Warning.unrated(shown=len(job.rules) > 0 and not job.has_rated_items)
        withheld_count = job.table.attributes.get(WITHHELD)
        self.Warning.withheld(withheld_count, shown=bool(withheld_count))
        self.Warning.random(shown=self.function == RANDOM)
        if len(job.rules):
            self.placeholder.show_content()
        else:
            self.placeholder.show_message("The table has no rules. Mine at lower thresholds.")

    @override
    def clear_views(self, hint: str) -> None:
        self._triage = self._sent_triage = self._matching_data = None
        self._is_scoring = True
        self.group_view.set_triage(None)
        self.view.set_rules(None)
        self.Warning.clear()
        self.lift_label.clear()
        self.placeholder.show_message(hint)
        self._update_selection_controls()

    def _get_mask(self) -> np.ndarray | None:
        """Return a mask of the rules to list, by status and by the selected groups."""
        if not self._triage:
            return None
        result = self._triage.classification
        statuses = _STATUS_FILTERS[self.status_filter.currentText()]
        mask = np.isin(result.status, statuses) if statuses else result.decision_indices >= 0
        if self.only_undecided:
            mask &= result.is_undecided
        in_groups = self.group_view.find_selected_rules()
        return mask if in_groups is None else mask & in_groups

    def _on_groups_selected(self) -> None:
        self.view.set_selection([])  # Otherwise the next decision would apply to those rules.
        self.view.set_mask(self._get_mask())
        self._update_selection_controls()

    def _on_undecided_toggled(self) -> None:
        self.group_view.set_triage(self._triage, self.only_undecided)
        self.view.set_mask(self._get_mask())
        self._update_selection_controls()

    def _describe_lift_effect(self, scored: ScoredRules) -> str:
        removed_count, alert_count = scored.count_low_lift_alerts(self.min_lift)
        if not alert_count or "Lift" not in scored.job.measures:
            return ""
        verb = "removes" if self.use_min_lift else "would remove"
        return f"This lift {verb} {removed_count:,} of {alert_count:,} sensitive rules."

    def _on_selection_changed(self) -> None:
        self._update_selection_controls()
        if self._is_scoring or not self._triage:
            return  # `on_done` detects that the selection has changed.
        self.selection = self.view.serialize_selection()
        if self._triage.scored.job.transactions is not None:
            self.start_task(match_selection, self._triage, self.view.get_selection())

    def _update_selection_controls(self) -> None:
        selected, triage = self.view.get_selection(), self._triage
        decision_count, group_count = len(self.decisions), len(self.group_view.get_scopes())
        summary = f"Decisions: {decision_count:,}."
        if triage:
            summary += f" Undecided alerts: {triage.classification.is_undecided.sum():,}."
        self.decisions_label.setText(summary)
        self.undo_all_button.setVisible(decision_count > 0)
        count, noun = (len(selected), "rule") if len(selected) else (group_count, "group")
        self.target_label.setText(
            f"On {format_count(count, f'selected {noun}')}"
            if count
            else "Select a group or a rule."
        )
        scopes = self._get_selected_scopes()
        decided = {decision.scope for decision in triage.decisions} if triage else set()
        self.decision_buttons[MARKED].setEnabled(count > 0)
        self.decision_buttons[DISMISSED].setEnabled(any(scopes.values()))
        self.decision_buttons[None].setEnabled(not decided.isdisjoint(scopes))
        if triage and len(selected) == 1:
            self.details.setHtml(explain_score(triage, selected[0]))
        elif triage and triage.is_significant is None and self.data is None:
            self.details.setHtml(f"{_DETAILS_HINT}<br>{_NO_DATA_HINT}")
        else:
            self.details.setHtml(_DETAILS_HINT)

    def _get_selected_scopes(self) -> dict[Scope, bool]:
        """Map the selected rules, or else groups, to whether they have an alert to dismiss."""
        selected, triage = self.view.get_selection(), self._triage
        if not triage or not len(selected):
            return dict.fromkeys(self.group_view.get_scopes(), True)
        selected = selected[:MAX_DECISIONS_PER_EDIT]
        has_alert = triage.scored.scores.needs_decision[selected]
        scopes = map(Scope, get_rule_keys(triage.scored.job.rules[selected]))
        return dict(zip(scopes, has_alert.tolist(), strict=True))

    def set_decision(self, kind: str | None) -> None:
        """Set the selection to MARKED or DISMISSED, or remove its decisions for None."""
        is_too_large = len(self.view.get_selection()) > MAX_DECISIONS_PER_EDIT
        self.Warning.too_many(shown=is_too_large)
        if not self._triage or is_too_large:
            return
        decisions = {decision.scope: decision for decision in deserialize_decisions(self.decisions)}
        for scope, has_alert in self._get_selected_scopes().items():
            reason, previous = self.reason_edit.text().strip(), decisions.pop(scope, None)
            if previous and previous.is_marked == (kind == MARKED):
                reason = reason or previous.reason
            # A dismissal requires a current alert, so that it cannot suppress a future one.
            if kind == MARKED or (kind == DISMISSED and has_alert):
                decisions[scope] = Decision(scope, kind == MARKED, reason)
        if kind:
            self.reason_edit.clear()
        self._store_decisions(decisions.values())

    def _store_decisions(self, decisions: Iterable[Decision]) -> None:
        self.decisions = serialize_decisions(decisions)
        self._start_scoring()

    @gui.deferred
    def commit(self) -> None:
        triage = self._triage
        # Unchanged rules are not sent again, so that selecting does not restart Hide Rules.
        if triage is not self._sent_triage or triage is None:
            sensitive, publishable, scored = triage.tables if triage else (None, None, None)
            self.Outputs.sensitive_rules.send(sensitive)
            self.Outputs.publishable_rules.send(publishable)
            self.Outputs.scored_rules.send(scored)
            self._sent_triage = triage
        self.Outputs.matching_data.send(self._matching_data)

    @override
    def onDeleteWidget(self) -> None:
        self._selection_timer.stop()
        super().onDeleteWidget()

    def send_report(self) -> None:
        if triage := self._triage:
            undecided_count = triage.classification.is_undecided.sum()
            self.report_escaped_items(
                [
                    ("Sensitive", triage.scored.policy),
                    ("Result", format_counts(triage)),
                    ("Undecided alerts", f"{undecided_count:,}"),
                ]
            )
            if self.group_view.topLevelItemCount():
                title = "Undecided alerts" if self.only_undecided else "Alerts"
                self.report_raw(title, self.group_view.to_html())
            self.report_raw("Listed rules", self.view.to_html())
        if self.decisions:
            self.report_raw(
                "Decisions", format_decisions_table(deserialize_decisions(self.decisions))
            )
