"""Evaluate Hiding: what each release still discloses, and what hiding cost."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import override

from AnyQt.QtCore import QModelIndex
from AnyQt.QtWidgets import QListWidget, QSizePolicy, QTabWidget, QWidget
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Input, Msg, MultiInput, Output, OWWidget

from ..core.evaluation.affected import list_affected_rules
from ..core.rules.thresholds import Thresholds
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, scale_progress
from ..scripting.evaluation import Evaluator
from ..tables.data import get_categorical_columns
from ..tables.evaluation import build_affected_table, build_scores_table
from ..tables.rules import has_known_thresholds
from .evaluation import pages, report
from .evaluation.evidence import EvidencePage
from .evaluation.inputs import InputTables, are_links_swapped
from .evaluation.summary import ReleaseResult, format_findings
from .utils.base import Placeholder, TaskWidget, create_plain_label, stack_vertically
from .utils.controls import (
    ESTIMATED_THRESHOLDS_MESSAGE,
    add_threshold_controls,
    create_choice_control,
)
from .utils.links import is_link_empty
from .utils.signals import Hierarchy

_NO_INPUT_HINT = (
    "Connect the original table to Data.\n"
    "Then connect Sanitized Data and Hidden Rules from Hide Rules.\n"
    "Connect several releases to see them side by side."
)
_SWAPPED_ERROR = (
    "The original and a release are swapped. Double-click the links, and connect the original "
    "to Data and each release to Sanitized Data."
)


def evaluate_releases(
    evaluator: Evaluator | Callable[..., Evaluator],
    releases: dict[str, Table],
    cached_results: Sequence[ReleaseResult],
    progress: Progress,
) -> tuple[Evaluator, dict[str, ReleaseResult]]:
    """Evaluate the releases that have no cached result. `evaluator` may be a factory."""
    if not isinstance(evaluator, Evaluator):
        evaluator = evaluator(progress=scale_progress(progress, 0, 0.1))
    progress, results = scale_progress(progress, 0.1, 1), {}
    for index, (name, release) in enumerate(releases.items()):
        step = scale_progress(progress, index / len(releases), (index + 1) / len(releases))
        result = next((result for result in cached_results if result.release is release), None)
        try:
            results[name] = result or _evaluate_release(evaluator, release, step)
        except PrivacyError as error:
            raise PrivacyError(f"{name}: {error}" if len(releases) > 1 else str(error)) from None
    return evaluator, results


def _evaluate_release(evaluator: Evaluator, release: Table, progress: Progress) -> ReleaseResult:
    evaluation = evaluator.evaluate(release, progress=scale_progress(progress, 0, 0.9))
    affected = list_affected_rules(evaluation, scale_progress(progress, 0.9, 1))
    # Fill the cached properties that the tabs read, so that the GUI thread does not.
    pair, recovery = evaluation.pair, evaluation.recovery
    _ = evaluation.distribution, recovery and recovery.labels
    _ = pair.expanded_original.csc_matrix, pair.expanded_release.csc_matrix
    table = build_affected_table(affected, evaluation.thresholds)
    return ReleaseResult(release, evaluation, affected, table, format_findings(evaluation))


class OWEvaluateHiding(TaskWidget):
    name = "Evaluate Hiding"
    description = "See what a release still shows, what a recipient can recover, and what it cost."
    icon = "icons/EvaluateHiding.svg"
    priority = 40
    keywords = "hiding failure, misses cost, side effects, privacy level, recovery, data quality"
    window_size = (1140, 630)

    class Inputs:
        data = Input("Data", Table, default=True)
        releases = MultiInput("Sanitized Data", Table, filter_none=True)
        hidden = Input("Hidden Rules", Table, explicit=True)
        hierarchy = Input("Hierarchy", Hierarchy, default=True)

    class Outputs:
        scores = Output("Scores", Table, default=True)
        affected = Output("Affected Rules", Table)

    class Warning(TaskWidget.Warning):
        guessed = Msg(ESTIMATED_THRESHOLDS_MESSAGE)

    class Information(OWWidget.Information):
        no_rules = Msg(
            "Only the cost is measured. To check the protection, double-click the link from "
            "Hide Rules and connect Hidden Rules too."
        )
        swapped = Msg("The links are swapped, so the table on Sanitized Data is the original.")

    settings_version = 1
    own_thresholds: bool = Setting(False, schema_only=True)
    support: float = Setting(5.0, schema_only=True)
    confidence: float = Setting(80.0, schema_only=True)
    target: str = Setting("", schema_only=True)  # Empty for the default target.
    name_rules: bool = Setting(False, schema_only=True)
    shown: int = Setting(0, schema_only=True)  # The index of the selected release.
    kind: str = Setting("", schema_only=True)  # See `RulesPage.kind`.
    words: str = Setting("", schema_only=True)  # The filter text of the Rules tab.
    selection: list = Setting([], schema_only=True)
    auto_commit: bool = Setting(True)

    graph_name = "rules_page.plot.plotItem"

    def __init__(self) -> None:
        super().__init__()
        self.received, self.tables = InputTables(), InputTables()
        self.hierarchy: Hierarchy | None = None
        self.results: dict[str, ReleaseResult] = {}
        self._evaluator: Evaluator | None = None
        self._cached_results: list[ReleaseResult] = []
        self._add_controls()
        self._add_views()
        self.links.empty_input_changed.connect(self.handleNewSignals)
        self.handleNewSignals()

    def _add_controls(self) -> None:
        box = gui.vBox(self.controlArea, "Mining Thresholds")
        self.thresholds_label = create_plain_label()
        box.layout().addWidget(self.thresholds_label)
        gui.checkBox(
            box, self, "own_thresholds", "Set the thresholds", callback=self._on_option_changed
        )
        self.thresholds_box = gui.vBox(box)
        add_threshold_controls(self.thresholds_box, self, self._on_option_changed)

        self.targets = create_choice_control(self, "target", {}, self._on_option_changed, 14)
        self.targets.setToolTip("The column on which a model trained on the release is tested.")
        gui.vBox(self.controlArea, "Model Predicts").layout().addWidget(self.targets)

        self.release_list = QListWidget(maximumHeight=110)
        self.release_list.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.release_list.currentRowChanged.connect(self._on_release_selected)
        self.release_box = gui.vBox(self.controlArea, "Show Details Of")
        self.release_box.layout().addWidget(self.release_list)

        box = gui.vBox(self.controlArea, "Report")
        tooltip = "A report that names them must not travel with the release."
        gui.checkBox(box, self, "name_rules", "Name the secrets", tooltip=tooltip)
        gui.rubber(self.controlArea)
        self.add_cancel_button()
        gui.auto_apply(self.buttonsArea, self, "auto_commit")

    def _add_views(self) -> None:
        self.verdict = create_plain_label(bold=True)
        self.measures, self.rules_page = pages.MeasuresTable(), pages.RulesPage()
        self.recovery_page, self.evidence_page = pages.RecoveryPage(), EvidencePage()
        self.findings_page, self.prediction_page = pages.FindingsPage(), pages.PredictionPage()
        self.quality_page = pages.QualityPage()
        self.rules_page.kind = self.kind
        self.rules_page.view.filter.setText(self.words)
        self.rules_page.view.filter.textChanged.connect(partial(setattr, self, "words"))
        self.rules_page.changed.connect(self._send_affected_rules)
        self.recovery_page.secrets.activated.connect(self._on_secret_activated)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.measures, "Measures")
        self.tabs.addTab(self.rules_page, "Rules")
        self.tabs.addTab(self.recovery_page, "Recovery")
        self.tabs.addTab(self.evidence_page, "Evidence")
        self.tabs.addTab(self.findings_page, "False Findings")
        self.tabs.addTab(self.prediction_page, "Prediction")
        self.tabs.addTab(self.quality_page, "Data Quality")
        self.placeholder = Placeholder(stack_vertically(QWidget(), self.verdict, self.tabs))
        self.mainArea.layout().addWidget(self.placeholder)

    @Inputs.data
    def set_data(self, data: Table | None) -> None:
        self.received.data = data
        self._clear_cache()

    @Inputs.hidden
    def set_hidden(self, hidden: Table | None) -> None:
        self.received.hidden = hidden
        self._clear_cache()

    @Inputs.hierarchy
    def set_hierarchy(self, hierarchy: Hierarchy | None) -> None:
        self.hierarchy = hierarchy
        self._clear_cache()

    @Inputs.releases
    def set_release(self, index: int, release: Table) -> None:
        self.received.releases[index] = release

    @Inputs.releases.insert
    def insert_release(self, index: int, release: Table) -> None:
        self.received.releases.insert(index, release)

    @Inputs.releases.remove
    def remove_release(self, index: int) -> None:
        del self.received.releases[index]

    @override
    def handleNewSignals(self) -> None:
        previous = self.tables
        self.tables = self.received.assign_roles(are_links_swapped(self.links.inputs))
        data = self.tables.data
        if data is not previous.data or self.tables.hidden is not previous.hidden:
            self._clear_cache()
        names = [] if data is None else [column.name for column in get_categorical_columns(data)]
        target = self.target if self.target in names else ""
        self.targets.set_choices({"": "(Automatic)"} | {name: name for name in names}, target)
        self.targets.setEnabled(self.targets.count() > 1)
        self._update_controls()
        self.commit.now()

    @property
    def _uses_own_thresholds(self) -> bool:
        return self.own_thresholds or self.tables.hidden is None

    def _update_controls(self) -> None:
        self.controls.own_thresholds.setVisible(self.tables.hidden is not None)
        self.thresholds_box.setVisible(self._uses_own_thresholds)
        self.thresholds_label.setVisible(not self._uses_own_thresholds)

    def _clear_cache(self) -> None:
        self.cancel()  # The running task would otherwise restore the old evaluator.
        self._evaluator, self._cached_results = None, []

    def _on_option_changed(self) -> None:
        self._clear_cache()
        self._update_controls()
        self.stop_with_hint("Press Apply.")
        self.commit.deferred()

    def _on_release_selected(self, row: int) -> None:
        if row >= 0:
            self.shown = row
            self._show_details()

    def _on_secret_activated(self, index: QModelIndex) -> None:
        self.evidence_page.select_secret(index.data())
        self.tabs.setCurrentWidget(self.evidence_page)

    @gui.deferred
    def commit(self) -> None:
        tables = self.tables
        if tables.data is None or not tables.releases:
            self.stop_with_hint(_NO_INPUT_HINT)
            return
        if len(tables.releases) > 1 and are_links_swapped(self.links.inputs):
            self.stop_with_error(_SWAPPED_ERROR)
            return
        for link in self.links.inputs:
            if link.sink_channel.name == self.Inputs.hidden.name and is_link_empty(link):
                self.stop_with_hint(
                    f"Waiting for the hidden rules from “{link.source_node.title}”."
                )
                return
        self.clear_views("Mining the tables and trying to recover the secrets…")
        self.invalidate_outputs()
        thresholds = Thresholds.from_percents(self.support, self.confidence)
        evaluator = self._evaluator or partial(
            Evaluator,
            tables.data,
            tables.hidden,
            support=thresholds.support if self._uses_own_thresholds else None,
            confidence=thresholds.confidence if self._uses_own_thresholds else None,
            hierarchy=self.hierarchy,
            target=self.targets.values[self.targets.currentIndex()],
        )
        names = [release.name or "Release" for release in tables.releases]
        if len(set(names)) < len(names):
            names = [f"Release {number}" for number in range(1, len(names) + 1)]
        releases = dict(zip(names, tables.releases, strict=True))
        self.start_task(evaluate_releases, evaluator, releases, self._cached_results)

    @override
    def on_done(self, result: tuple[Evaluator, dict[str, ReleaseResult]]) -> None:
        self._evaluator, self.results = result
        self._cached_results = list(self.results.values())
        names, hidden = list(self.results), self.tables.hidden
        evaluations = [result.evaluation for result in self._cached_results]
        thresholds = str(self._evaluator.thresholds).replace(" and ", "\n")
        self.thresholds_label.setText(f"From the hidden rules:\n{thresholds}")
        self.Information.no_rules(shown=hidden is None)
        self.Information.swapped(shown=self.tables.data is not self.received.data)
        self.Warning.guessed(shown=not (self._uses_own_thresholds or has_known_thresholds(hidden)))
        self.measures.show_evaluations(names, evaluations)
        self.release_list.addItems(names)
        self.release_box.setVisible(len(names) > 1)
        self.release_list.setCurrentRow(self.shown if 0 <= self.shown < len(names) else 0)
        self.placeholder.show_content()
        self.Outputs.scores.send(build_scores_table(names, evaluations))

    def _show_details(self) -> None:
        name, result = list(self.results.items())[self.shown]
        evaluation = result.evaluation
        self.verdict.setText(f"{name}: " * (len(self.results) > 1) + evaluation.verdict)
        self.show_notes(evaluation.notes)
        for page in self.recovery_page, self.evidence_page, self.prediction_page, self.quality_page:
            page.show_evaluation(evaluation)
        self.findings_page.show_result(result)
        self.rules_page.show_result(result, self.selection)

    def _send_affected_rules(self) -> None:
        self.kind, self.selection = self.rules_page.kind, self.rules_page.view.serialize_selection()
        table = list(self.results.values())[self.shown].affected_table
        indices = self.rules_page.get_output_indices()
        if len(indices) < len(table):
            table = table[indices]
        self.Outputs.affected.send(table if len(table) else None)

    @override
    def clear_views(self, hint: str) -> None:
        self.results = {}
        self.rules_page.show_result(None)
        self.recovery_page.show_evaluation(None)
        self.evidence_page.show_evaluation(None)
        self.release_list.clear()
        self.release_box.hide()
        self.thresholds_label.setText("From the hidden rules")
        self.Warning.clear()
        self.Information.clear()
        self.placeholder.show_message(hint)

    @override
    def send_report(self) -> None:
        if self.results:
            names, results = list(self.results), list(self.results.values())
            for heading, html in report.iterate_sections(names, results, self.name_rules):
                self.report_raw(heading, html)
