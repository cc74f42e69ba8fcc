"""The tabs of Evaluate Hiding, other than Evidence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import override

import numpy as np
from AnyQt.QtCore import Qt, Signal
from AnyQt.QtGui import QResizeEvent
from AnyQt.QtWidgets import QComboBox, QSplitter, QTableWidget, QWidget

from ...core.evaluation.affected import STATUSES
from ...core.evaluation.evaluation import Evaluation
from ...core.evaluation.measures import MEASURES
from ...core.evaluation.recovery import CHECKS, Recovery
from ...core.scoring.triage import match_rule_keys
from ..utils.base import Placeholder, create_plain_label, stack_vertically
from ..utils.rule_view import RuleView
from ..utils.text_table import TextTable
from . import summary
from .evidence import SecretList
from .plot import RuleMovementPlot
from .summary import ReleaseResult

_SENSITIVE = "Sensitive"
_MAX_VALUES = 300
_COLUMN_GAP_PX, _MIN_EXPLANATION_WIDTH_PX, _MAX_LABEL_WIDTH_PX = 10, 240, 380


class ExplainedTable(TextTable):
    """A table whose last column is an explanation, which wraps in the remaining width."""

    @override
    def set_cells(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        # An empty column separates the explanations from the numbers.
        header, *rows = ([*cells[:-1], "", cells[-1]] for cells in (header, *rows))
        super().set_cells(header, rows)
        last = len(header) - 1
        self.horizontalHeader().setMinimumSectionSize(_COLUMN_GAP_PX)
        self.setColumnWidth(last - 1, _COLUMN_GAP_PX)
        for column in range(last - 1):
            self.setColumnWidth(column, self.columnWidth(column) + _COLUMN_GAP_PX)
        explanations = (self.item(row, last) for row in range(len(rows)))
        for item in (self.horizontalHeaderItem(last), *explanations):
            item.setTextAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self._fit_last_column()

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_last_column()

    def _fit_last_column(self) -> None:
        if last := max(0, self.columnCount() - 1):
            free_width = self.viewport().width() - sum(map(self.columnWidth, range(last)))
            self.setColumnWidth(last, max(free_width, _MIN_EXPLANATION_WIDTH_PX))
            if self.wordWrap():
                self.resizeRowsToContents()


class MeasuresTable(ExplainedTable):
    """A row for each measure and a column for each release, with the best values in bold."""

    def show_evaluations(self, names: Sequence[str], evaluations: Sequence[Evaluation]) -> None:
        self.set_cells(*summary.format_measures(names, evaluations))
        bold = self.font()
        bold.setBold(True)
        for row, measure in enumerate(MEASURES):
            direction = "Higher" if measure.higher_is_better else "Lower"
            self.item(row, 0).setToolTip(f"{measure.explanation}\n{direction} is better.")
            is_best = measure.find_best([getattr(result, measure.key) for result in evaluations])
            for column, evaluation in enumerate(evaluations, start=1):
                self.item(row, column).setToolTip(evaluation.not_applicable.get(measure.key, ""))
                if is_best[column - 1]:
                    self.item(row, column).setFont(bold)


class RulesPage(QSplitter):
    """The plot above the list of affected rules. `changed` reports new `get_output_indices`."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Vertical, childrenCollapsible=False)
        self.plot, self.view, self.kinds = RuleMovementPlot(), RuleView(), QComboBox()
        self.kind = ""  # A status, "Sensitive", or "" for all rules.
        self._result: ReleaseResult | None = None
        self._masks: dict[str, np.ndarray] = {}
        self.kinds.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.kinds.activated.connect(lambda: self.set_kind(self.kinds.currentData()))
        self.view.bar.insertWidget(0, self.kinds)
        self.view.selection_changed.connect(self._update_plot)
        self.view.filter.textChanged.connect(self._update_plot)
        self.addWidget(self.plot)
        self.addWidget(self.view)
        self.setContentsMargins(6, 6, 6, 6)
        self.setSizes([1000, 1000])

    def show_result(self, result: ReleaseResult | None, selection: Sequence[list] = ()) -> None:
        self._result = None  # Suppresses `changed` until the view is complete.
        self.kinds.clear()
        if result is None:
            self.view.set_rules(None)
            return
        affected, evaluation = result.affected, result.evaluation
        indices = np.arange(len(affected.rules))
        self._masks = {"": indices >= 0, _SENSITIVE: indices < len(evaluation.effects.sensitive)}
        self._masks |= {status: affected.statuses == code for code, status in enumerate(STATUSES)}
        for kind, mask in self._masks.items():
            self.kinds.addItem(f"{kind or 'All affected'} ({mask.sum():,})", kind)
        rules = affected.rules
        columns = {
            "Status": np.array(STATUSES, dtype=object)[affected.statuses],
            "Support": rules.support,
            "Supp after": affected.support_after,
        }
        if evaluation.thresholds.confidence is not None:
            columns |= {"Confidence": rules.confidence, "Conf after": affected.confidence_after}
            columns["Lift"] = rules.lift
        self.view.set_rules(rules, columns)
        self.kind = self.kind if self.kind in self._masks else ""
        self.view.set_mask(self._masks[self.kind])
        if selection:
            keys = [(tuple(left), tuple(right)) for left, right in selection]
            self.view.set_selection(np.flatnonzero(match_rule_keys(rules, keys)))
        self._result = result
        self.set_kind(self.kind)

    def set_kind(self, kind: str) -> None:
        """List only the rules of `kind`."""
        self.kind = kind
        if self._result is not None:
            self.kinds.setCurrentIndex(self.kinds.findData(kind))
            self.view.set_mask(self._masks[kind])
            self._update_plot()

    def get_output_indices(self) -> np.ndarray:
        """Return the indices of the selected rules, or of all listed rules if none is selected."""
        selection = self.view.get_selection()
        return selection if len(selection) else np.sort(self.view.model.visible_rules)

    def _update_plot(self) -> None:
        if (result := self._result) is not None:
            thresholds = result.evaluation.thresholds
            self.plot.show_rules(result.affected, self.get_output_indices(), thresholds)
            self.changed.emit()


class RecoveryPage(Placeholder):
    """The checks, above the list of the secrets that the selected one brings back."""

    def __init__(self) -> None:
        self.checks, self.drops = ExplainedTable(), TextTable()
        self.heading, self.secrets = create_plain_label(), SecretList()
        parts = self.drops, self.checks, self.heading, self.secrets
        super().__init__(stack_vertically(QWidget(), *parts, flush=False))
        self._recovery: Recovery | None = None
        self.drops.horizontalHeader().setMinimumSectionSize(64)
        self.checks.setWordWrap(False)
        self.checks.verticalHeader().setMinimumSectionSize(0)
        self.checks.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 4)
        self.checks.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.checks.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.checks.itemSelectionChanged.connect(self._list_secrets)

    def show_evaluation(self, evaluation: Evaluation | None) -> None:
        self._recovery = recovery = evaluation.recovery if evaluation else None
        self.secrets.labels.setStringList([])
        if evaluation is None:
            return
        if recovery is None:
            reason = evaluation.not_applicable["privacy_level"]
            self.show_message(f"The checks do not apply. {reason}")
            return
        self.checks.set_cells(*summary.format_checks(recovery))
        self.drops.set_cells(
            *summary.format_threshold_drops(recovery, evaluation.thresholds.pattern_name)
        )
        self.drops.setVisible(len(recovery.drops) > 0)
        self.checks.fit_height()
        self.drops.fit_height()
        self._list_secrets()
        self.show_content()

    def _list_secrets(self) -> None:
        if (recovery := self._recovery) is None:
            return
        selection = self.checks.selectedIndexes()
        check = CHECKS[selection[0].row()] if selection else None
        indices = np.flatnonzero(recovery.recovered_by[check.key] if check else recovery.recovered)
        self.secrets.labels.setStringList([recovery.labels[index] for index in indices])
        name = f"“{check.name}”" if check else "any check"
        if len(indices):
            self.heading.setText(f"Brought back by {name}. Double-click a secret for its evidence.")
        else:
            self.heading.setText(f"No secret is brought back by {name}.")


class FindingsPage(Placeholder):
    """The combinations and totals of values that the release misrepresents."""

    def __init__(self) -> None:
        self.table = TextTable([1])
        heading = create_plain_label(
            "A recipient who trusts the release would get these wrong. At most "
            f"{summary.MAX_FINDINGS} of each kind are listed."
        )
        super().__init__(stack_vertically(QWidget(), heading, self.table, flush=False))

    def show_result(self, result: ReleaseResult) -> None:
        if reason := result.evaluation.not_applicable.get("false_findings"):
            self.show_message(f"This does not apply. {reason}")
        elif not result.findings.rows:
            self.show_message("The release has no false findings, and changes no value's total.")
        else:
            self.table.set_cells(*result.findings)
            self.table.setColumnWidth(1, min(self.table.columnWidth(1), _MAX_LABEL_WIDTH_PX))
            self.show_content()


class PredictionPage(Placeholder):
    """The accuracy of a classifier for each sensitive consequent."""

    def __init__(self) -> None:
        self.table = TextTable()
        heading = create_plain_label(
            "How often a decision tree predicts the right side of a sensitive rule correctly, on "
            "original rows that it has not seen. The base rate is the score of always giving the "
            "commoner answer. The tree may use harmless columns, so a high score alone does not "
            "lower the privacy level."
        )
        super().__init__(stack_vertically(QWidget(), heading, self.table, flush=False))

    def show_evaluation(self, evaluation: Evaluation) -> None:
        if evaluation.consequents:
            self.table.set_cells(*summary.format_accuracies("Consequent", evaluation.consequents))
            self.table.setColumnWidth(0, min(self.table.columnWidth(0), _MAX_LABEL_WIDTH_PX))
            self.show_content()
        else:
            reason = evaluation.not_applicable["consequent_accuracy"]
            self.show_message(f"This does not apply. {reason}")


class QualityPage(QWidget):
    """The accuracy of the model of data quality, and the distribution of each column."""

    def __init__(self) -> None:
        super().__init__()
        self.model, self.heading, self.values = TextTable(), create_plain_label(), TextTable([1])
        stack_vertically(self, self.model, self.heading, self.values, flush=False)

    def show_evaluation(self, evaluation: Evaluation) -> None:
        self.model.setVisible(evaluation.model is not None)
        if model := evaluation.model:
            self.model.set_cells(*summary.format_accuracies("Accuracy of a model for", [model]))
            self.model.fit_height()
        count = len(evaluation.distribution.values)
        self.values.set_cells(*summary.format_distribution(evaluation, range(count)[:_MAX_VALUES]))
        limit = f" ({_MAX_VALUES} of {count:,} values)" if count > _MAX_VALUES else ""
        self.heading.setText(
            f"The share of rows with each value, most changed column first{limit}:"
        )
