"""Find Discrimination: the contexts in which a protected group has an adverse outcome."""

from dataclasses import dataclass
from typing import Any, override

import numpy as np
from AnyQt.QtWidgets import QWidget
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Input, Output

from ..core.discrimination.search import NO_PROXY
from ..core.rules.thresholds import Thresholds
from ..core.utils.progress import scale_progress
from ..scripting.discrimination import MIN_ETHICS_RATING, DiscriminationJob, DiscriminationResult
from .discrimination.group_list import GroupList
from .discrimination.view import ContextView
from .utils.base import Placeholder, TaskProgress, TaskWidget, create_plain_label, stack_vertically
from .utils.controls import ValueComboBox, add_threshold_controls
from .utils.signals import Hierarchy

CAVEAT = "A disparity is evidence to look into, not proof of a cause."


@dataclass(frozen=True, eq=False)
class SearchOutput:
    """`result` is None until the user has chosen the groups and the outcome."""

    job: DiscriminationJob
    groups: list[str]
    options: dict[str, Any]
    result: DiscriminationResult | None = None


def _run_search(
    data: Table,
    hierarchy: Hierarchy | None,
    groups: list[str] | None,
    options: dict[str, Any],
    progress: TaskProgress,
) -> SearchOutput:
    job = DiscriminationJob(data, scale_progress(progress, 0, 0.1))
    if groups is None:
        groups = [] if hierarchy is None else job.propose_groups(hierarchy, options["outcome"])
    # The controls need the values even if the search fails or is cancelled.
    progress.state.set_partial_result(SearchOutput(job, groups, options))
    result = None
    if groups and options["outcome"]:
        result = job.find_disparities(groups, **options, progress=scale_progress(progress, 0.1, 1))
    return SearchOutput(job, groups, options, result)


def _format_summary(result: DiscriminationResult) -> str:
    findings = result.findings
    fails = findings.disparities.fails_four_fifths
    text = f"Contexts: {len(findings):,}"
    if indirect_count := np.count_nonzero(findings.proxy != NO_PROXY):
        text += f" ({indirect_count:,} through a proxy)"
    text += f". Failing the four-fifths rule: {fails.sum():,}"
    if fails.any():
        text += f" ({(fails & findings.is_significant).sum():,} with a significant gap)"
    if result.redundant_count:
        text += f". Further contexts, not listed: {result.redundant_count:,}"
    return f"{text}."


class OWFindDiscrimination(TaskWidget):
    name = "Find Discrimination"
    description = "Find the contexts in which a protected group has worse outcomes than others."
    icon = "icons/FindDiscrimination.svg"
    priority = 105
    keywords = "find discrimination, fairness, bias, disparate impact, four-fifths, redlining"
    window_size = (1200, 660)
    graph_name = "view.plot.plotItem"

    class Inputs:
        data = Input("Data", Table, default=True)
        hierarchy = Input("Hierarchy", Hierarchy, default=True)

    class Outputs:
        rules = Output("Rules", Table, default=True)
        matching_data = Output("Matching Data", Table)

    settings_version = 1
    protected = Setting(None, schema_only=True)  # labels, or None to follow the Ethics ratings
    outcome = Setting("", schema_only=True)
    # Filters are not saved as defaults, since they would omit findings in other data.
    support = Setting(5.0, schema_only=True)
    confidence = Setting(0.0, schema_only=True)
    indirect = Setting(True, schema_only=True)
    non_redundant = Setting(True, schema_only=True)
    selection = Setting([], schema_only=True)  # [group, antecedent] labels
    auto_commit = Setting(True)

    def __init__(self) -> None:
        super().__init__()
        self.data: Table | None = None
        self.hierarchy: Hierarchy | None = None
        self._output: SearchOutput | None = None
        self._build_controls()
        self.add_cancel_button()
        gui.auto_apply(self.buttonsArea, self, "auto_commit")

        self.summary_label, self.view = create_plain_label(), ContextView()
        self.view.selection_changed.connect(self._on_selection_changed)
        caveat_label = create_plain_label(CAVEAT, bold=True)
        self.placeholder = Placeholder(
            stack_vertically(QWidget(), self.summary_label, self.view, caveat_label, grow=self.view)
        )
        self.mainArea.layout().addWidget(self.placeholder)
        self.handleNewSignals()

    def _build_controls(self) -> None:
        box = gui.vBox(self.controlArea, "Protected Groups")
        self.group_list = GroupList()
        self.group_list.edited.connect(self._set_protected)
        box.layout().addWidget(self.group_list)
        self.propose_button = gui.button(
            box, self, "Use Ethics Ratings", lambda: self._set_protected(None), autoDefault=False
        )
        self.propose_button.setToolTip(
            f"Choose the values with an Ethics rating of {MIN_ETHICS_RATING} or more\n"
            "in the connected Sensitivity Hierarchy."
        )

        self.outcome_combo = ValueComboBox(self._set_outcome)
        self.outcome_combo.setToolTip("The outcome that people want to avoid, such as loan=Denied.")
        gui.vBox(self.controlArea, "Adverse Outcome").layout().addWidget(self.outcome_combo)

        box = gui.vBox(self.controlArea, "Contexts")
        add_threshold_controls(box, self, self.commit.deferred)
        self.controls.support.setToolTip(
            "The share of all rows that are in the group and the context, and have the outcome.\n"
            "If 50 of 1,000 applicants are women who were denied a car loan, it is 5%."
        )
        self.controls.confidence.setSpecialValueText("any")
        self.controls.confidence.setToolTip(
            "The group's rate of the adverse outcome in the context.\n"
            "If 50 of the 80 women who ask for a car loan are denied, it is 62.5%."
        )
        for name, label, tooltip in (
            (
                "non_redundant",
                "Only those that add something",
                "List a context only if its gap is significant, and clearly wider than in the\n"
                "more general contexts. Untick this to also see where the gap disappears.",
            ),
            (
                "indirect",
                "Find indirect cases",
                "Also test proxies: values that mostly occur in a protected group.\n"
                "If most residents of a district are immigrants, denying loans\n"
                "to that district affects immigrants without naming them.",
            ),
        ):
            gui.checkBox(box, self, name, label, callback=self.commit.deferred, tooltip=tooltip)

    @Inputs.data
    def set_data(self, data: Table | None) -> None:
        self.data = data
        self._show_choices([], self.protected or [])

    @Inputs.hierarchy
    def set_hierarchy(self, hierarchy: Hierarchy | None) -> None:
        self.hierarchy = hierarchy

    @override
    def handleNewSignals(self) -> None:
        self.clear_views("Searching…")
        self._update_propose_button()
        if self.data is None:
            self._show_choices([], self.protected or [])
        self.commit.now()

    def _set_protected(self, labels: list[str] | None) -> None:
        self.protected = labels
        self._update_propose_button()
        if labels is None:
            self.commit.now()  # The task computes the proposal that the list must show.
        else:
            self.commit.deferred()

    def _set_outcome(self, label: str) -> None:
        self.outcome = label
        self.commit.deferred()

    def _update_propose_button(self) -> None:
        self.propose_button.setEnabled(self.hierarchy is not None and self.protected is not None)

    def _show_choices(self, labels: list[str], groups: list[str]) -> None:
        self.group_list.set_labels(labels, groups)
        choices = {"": "Choose…"} | dict(zip(labels, labels, strict=True))
        self.outcome_combo.set_choices(choices, self.outcome)

    @gui.deferred
    def commit(self) -> None:
        if self.data is None:
            self.stop_with_hint("Connect a table of decisions, with a row for each person.")
            return
        options = {
            "outcome": self.outcome,
            "thresholds": Thresholds.from_percents(self.support, self.confidence),
            "indirect": self.indirect,
            "non_redundant": self.non_redundant,
        }
        self._output = None
        self.invalidate_outputs()
        self.start_task(_run_search, self.data, self.hierarchy, self.protected, options)

    @override
    def on_partial_result(self, output: SearchOutput) -> None:
        groups = output.groups if self.protected is None else self.protected
        self._show_choices(output.job.labels, groups)

    @override
    def on_done(self, output: SearchOutput) -> None:
        if (result := output.result) is None:
            steps = [
                "" if output.groups else "Tick the protected groups, such as women or immigrants.",
                "" if self.outcome else "Choose the adverse outcome, such as a denied loan.",
            ]
            self.clear_views("\n".join(filter(None, steps)) or "Press Apply.")
            return
        saved = set(map(tuple, self.selection))
        keys = enumerate(self._list_rule_keys(result.table))
        self.view.set_result(result)
        self.view.set_selection([index for index, key in keys if key in saved])
        self._output = output
        self.summary_label.setText(_format_summary(result))
        self.placeholder.show_content()
        self.show_notes(result.notes)
        self.Outputs.rules.send(result.table)
        self._send_matching_data()

    @override
    def clear_views(self, hint: str) -> None:
        self._output = None
        self.view.set_result(None)
        self.Warning.clear()
        self.placeholder.show_message(hint)

    @staticmethod
    def _list_rule_keys(rules: Table) -> list[tuple[str, str]]:
        return list(zip(*map(rules.get_column, ("Protected Group", "Antecedent")), strict=True))

    def _on_selection_changed(self) -> None:
        if self._output and self._output.result:
            keys = self._list_rule_keys(self._output.result.table)
            self.selection = [list(keys[index]) for index in self.view.get_selection()]
            self._send_matching_data()

    def _send_matching_data(self) -> None:
        assert self._output and self._output.result
        rules = self._output.result.rules[self.view.get_selection()]
        self.Outputs.matching_data.send(self._output.job.select_rows(rules) if rules else None)

    def send_report(self) -> None:
        if not (output := self._output) or not output.result:
            return
        self.report_escaped_items(
            [
                ("Protected groups", ", ".join(output.groups)),
                ("Adverse outcome", output.options["outcome"]),
                ("Thresholds", output.options["thresholds"]),
                ("Indirect cases", "searched" if output.options["indirect"] else "not searched"),
                ("Result", " ".join([_format_summary(output.result), *output.result.notes])),
                ("Note", f"{CAVEAT} A star marks a significant gap."),
            ]
        )
        self.report_raw("Contexts", self.view.to_html())
        self.report_plot()
