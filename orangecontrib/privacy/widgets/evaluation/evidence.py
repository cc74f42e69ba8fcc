"""The Evidence tab: the cross-tabulation and lift of the selected secret, before and after."""

from __future__ import annotations

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import QSortFilterProxyModel, QStringListModel, Qt
from AnyQt.QtGui import QColor
from AnyQt.QtWidgets import QHBoxLayout, QLineEdit, QListView, QSplitter, QWidget

from ...core.evaluation.evaluation import Evaluation
from ...core.evaluation.secrets import CONFIDENCE_LEVEL, CrossTable, Evidence, compute_evidence
from ..utils import tooltips
from ..utils.base import Placeholder, create_plain_label, stack_vertically
from ..utils.charts import Chart
from ..utils.text_table import TextTable
from . import summary

_ORIGINAL_COLOR, _RELEASE_COLOR = QColor(140, 140, 140), QColor(50, 140, 220)
_SIGNIFICANCE_TOOLTIP = (
    "The p-value is how often chance alone would give so strong an association.\n"
    "With p = 0.01, that would happen in 1 of 100 tables. Below 0.05, it is called significant."
)


class SecretList(QListView):
    """A read-only list of secrets as text, which `proxy` can filter."""

    def __init__(self) -> None:
        super().__init__(uniformItemSizes=True, alternatingRowColors=True)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.labels, self.proxy = QStringListModel(self), QSortFilterProxyModel(self)
        self.proxy.setFilterCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.proxy.setSourceModel(self.labels)
        self.setModel(self.proxy)


class LiftPlot(Chart):
    """The lift in the original and in the release, each with its confidence interval."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumHeight(130)
        self.setToolTip(f"{tooltips.LIFT}\n\n{_SIGNIFICANCE_TOOLTIP}")
        self.setLabels(bottom=f"Lift with its {CONFIDENCE_LEVEL:.0%} confidence interval")
        self.getAxis("left").setTicks([[(1, "Original"), (0, "Release")], []])

    def show_evidence(self, evidence: Evidence) -> None:
        self.plotItem.clear()
        self.addItem(pg.InfiniteLine(1, 90, pg.mkPen(self.text_color, style=Qt.PenStyle.DashLine)))
        tables = (evidence.after, _RELEASE_COLOR), (evidence.before, _ORIGINAL_COLOR)
        maximum = max([1.2, *(t.lift_interval[1] for t, _ in tables if t.lift_interval)])
        for y, (table, color) in enumerate(tables):
            if interval := table.lift_interval:
                self.addItem(pg.PlotCurveItem([*interval], [y, y], pen=pg.mkPen(color, width=3)))
                self.addItem(pg.ScatterPlotItem([table.lift], [y], size=11, pen=None, brush=color))
            label = pg.TextItem(_format_lift(table), self.text_color, anchor=(0.5, 1.2))
            label.setPos(np.clip(table.lift or 0, 0.35 * maximum, 0.65 * maximum), y)
            self.addItem(label)
        self.setRange(xRange=(0, maximum), yRange=(-0.4, 1.6), padding=0.03)


class EvidencePage(Placeholder):
    """The secrets, with those brought back first, above the evidence for the selected one."""

    def __init__(self) -> None:
        self.secrets, self.filter = SecretList(), QLineEdit(placeholderText="Filter the secrets…")
        self.heading, self.status = create_plain_label(), create_plain_label(bold=True)
        self.cross_tables, self.plot = TextTable(), LiftPlot()
        columns = QHBoxLayout()
        columns.addWidget(self.cross_tables, alignment=Qt.AlignmentFlag.AlignTop)
        columns.addWidget(self.plot, stretch=1)
        self.details = Placeholder(stack_vertically(QWidget(), self.status, self.heading, columns))
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.setContentsMargins(6, 6, 6, 6)
        splitter.addWidget(stack_vertically(QWidget(), self.filter, self.secrets))
        splitter.addWidget(self.details)
        splitter.setSizes([1000, 1000])
        super().__init__(splitter)
        self._evaluation: Evaluation | None = None
        self._indices = np.zeros(0, dtype=np.intp)  # Of the secret in each row of the list.
        self.filter.textChanged.connect(self.secrets.proxy.setFilterFixedString)
        self.secrets.selectionModel().currentChanged.connect(self._show_evidence)

    def show_evaluation(self, evaluation: Evaluation | None) -> None:
        self._evaluation = evaluation
        self.secrets.labels.setStringList([])
        if evaluation is None:
            return
        if (recovery := evaluation.recovery) is None:
            self.show_message(f"This does not apply. {evaluation.not_applicable['privacy_level']}")
            return
        # Values and links have size 0, so they precede the rules, and short rules the long ones.
        rules, sizes = recovery.secrets.rules, np.zeros(len(recovery.secrets))
        sizes[: len(rules)] = rules.itemsets.sizes[rules.union]
        self._indices = np.lexsort((sizes, ~recovery.recovered))
        self.secrets.labels.setStringList([recovery.labels[index] for index in self._indices])
        self.secrets.setCurrentIndex(self.secrets.proxy.index(0, 0))
        self._show_evidence()
        self.show_content()

    def select_secret(self, label: str) -> None:
        self.filter.clear()
        row = self.secrets.labels.stringList().index(label)
        self.secrets.setCurrentIndex(self.secrets.proxy.index(row, 0))

    def _show_evidence(self) -> None:
        row = self.secrets.proxy.mapToSource(self.secrets.currentIndex()).row()
        if row < 0 or self._evaluation is None or (recovery := self._evaluation.recovery) is None:
            self.details.show_message("Select a secret to see the evidence for it.")
            return
        index = int(self._indices[row])
        evidence = compute_evidence(self._evaluation.pair, recovery.secrets, index)
        self.heading.setText(f"Condition: {evidence.first}\nOutcome: {evidence.second}")
        self.cross_tables.set_cells(*summary.format_cross_tables(evidence))
        self.cross_tables.fit_height()
        frame_width = 2 * self.cross_tables.frameWidth()
        self.cross_tables.setFixedWidth(self.cross_tables.horizontalHeader().length() + frame_width)
        self.plot.show_evidence(evidence)
        checks = summary.format_recovering_checks(recovery, index)
        self.status.setText(f"Brought back by: {checks}." if checks else "No check brings it back.")
        self.details.show_content()


def _format_lift(table: CrossTable) -> str:
    """Return the lift, its interval and its p-value as text."""
    if table.lift_interval is None:
        return f"No row has the {'condition' if table.second_total else 'outcome'}"
    low, high = table.lift_interval
    p_value = "p < 0.001" if table.p_value < 0.001 else f"p = {table.p_value:.3f}"
    return f"{table.lift:.2f} ({low:.2f} to {high:.2f}), {p_value}"
