"""The table of contexts, above a plot of the two groups' rates that scrolls with it."""

from collections.abc import Sequence
from typing import override

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import QItemSelection, QItemSelectionModel, Qt, QTimer, Signal
from AnyQt.QtGui import QColor, QResizeEvent
from AnyQt.QtWidgets import QHeaderView, QTableView, QWidget

from ...core.discrimination.measures import Disparities
from ...scripting.discrimination import DiscriminationResult
from ..utils.base import stack_vertically
from ..utils.charts import Chart
from ..utils.text_table import format_html_table
from .model import COLUMNS, ContextModel

_SERIES = (("Group", QColor(235, 130, 30), "o"), ("Others", QColor(50, 140, 220), "s"))
_LABEL_WIDTH_SHARE = 0.45
_MAX_REPORT_ROWS = 30


class RatePlot(Chart):
    """A row for each context, with the adverse rates of both groups and their intervals."""

    def __init__(self) -> None:
        super().__init__()
        self.add_legend()
        self.invertY()
        self.getAxis("left").setStyle(tickLength=0, hideOverlappingLabels=False)
        self.getAxis("bottom").setTicks([[(p / 100, f"{p}%") for p in range(0, 101, 20)]])
        self.setLabel("bottom", "Rate of the adverse outcome, with 95% interval")

    def show_rates(self, labels: Sequence[str], disparities: Disparities) -> None:
        self.clear_chart()
        metrics, rows = self.fontMetrics(), np.arange(len(labels))
        max_width = int(_LABEL_WIDTH_SHARE * self.width())
        texts = [
            metrics.elidedText(label, Qt.TextElideMode.ElideRight, max_width) for label in labels
        ]
        axis = self.getAxis("left")
        axis.setTicks([list(enumerate(texts))])
        axis.setWidth(max(map(metrics.horizontalAdvance, texts), default=0) + 16)
        guide_color = QColor(128, 128, 128, 70)
        self._add_segments(rows, np.zeros(len(rows)), np.ones(len(rows)), pg.mkPen(guide_color))
        rates = disparities.group_rate, disparities.other_rate
        for (title, color, symbol), rate, offset in zip(_SERIES, rates, (-0.1, 0.1), strict=True):
            known = np.flatnonzero(~np.isnan(rate.value))
            y = known + offset
            self._add_segments(y, rate.low[known], rate.high[known], pg.mkPen(color, width=2))
            points = pg.ScatterPlotItem(
                rate.value[known], y, symbol=symbol, size=9, brush=color, pen=None
            )
            self.addItem(points)
            self.add_legend_entry(points, title)
        self.setRange(xRange=(-0.04, 1.05), yRange=(-0.6, len(rows) - 0.4), padding=0)

    def _add_segments(self, y: np.ndarray, start: np.ndarray, end: np.ndarray, pen: object) -> None:
        x = np.column_stack([start, end]).ravel()
        self.addItem(pg.PlotCurveItem(x, np.repeat(y, 2), connect="pairs", pen=pen))


class ContextView(QWidget):
    """Methods identify a rule by its index in the result, not by its row in the table."""

    selection_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._counts = np.zeros((0, 4), dtype=int)
        self.model, self.plot = ContextModel(), RatePlot()
        self.table = table = QTableView(showGrid=False, tabKeyNavigation=False)
        table.setModel(self.model)
        table.setAlternatingRowColors(True)
        table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        table.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerItem)
        table.verticalHeader().setMinimumSectionSize(3 * self.fontMetrics().lineSpacing() // 2)
        header = table.horizontalHeader()
        header.setHighlightSections(False)
        header.setResizeContentsPrecision(100)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        table.setSortingEnabled(True)
        table.selectionModel().selectionChanged.connect(self.selection_changed)

        self._plot_timer = QTimer(self, singleShot=True, interval=0, timeout=self._update_plot)
        scroll_bar = table.verticalScrollBar()
        for signal in (scroll_bar.valueChanged, header.sectionResized, self.model.layoutChanged):
            signal.connect(lambda *_: self._plot_timer.start())
        stack_vertically(self, table, self.plot)
        self.layout().setStretch(0, 1)
        self.layout().setStretch(1, 1)

    def set_result(self, result: DiscriminationResult | None) -> None:
        """Show `result` in the current sort order, with nothing selected."""
        self._counts = self._counts[:0] if result is None else result.findings.counts
        self.model.set_table(result and result.table)
        header = self.table.horizontalHeader()
        self.model.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
        self.table.scrollToTop()
        self._fit_columns()
        self._update_plot()

    def get_selection(self) -> np.ndarray:
        is_selected = np.zeros(len(self._counts), dtype=bool)
        for span in self.table.selectionModel().selection():
            is_selected[span.top() : span.bottom() + 1] = True
        return np.sort(self._list_rules()[is_selected])

    def set_selection(self, rules: Sequence[int]) -> None:
        is_selected, selection = np.isin(self._list_rules(), rules), QItemSelection()
        bounds = np.flatnonzero(np.diff(is_selected, prepend=False, append=False))
        for start, stop in bounds.reshape(-1, 2).tolist():
            last = self.model.index(stop - 1, len(COLUMNS) - 1)
            selection.select(self.model.index(start, 0), last)
        flag = QItemSelectionModel.SelectionFlag.ClearAndSelect
        self.table.selectionModel().select(selection, flag)

    def to_html(self) -> str:
        """Return the first rows as an HTML table."""
        rows = (
            [self.model.format_cell(rule, column) for column in COLUMNS]
            for rule in self._list_rules()[:_MAX_REPORT_ROWS]
        )
        omitted = len(self._counts) - _MAX_REPORT_ROWS
        footer = f"<p>… and {omitted:,} more</p>" if omitted > 0 else ""
        return format_html_table([column.title for column in COLUMNS], rows) + footer

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()
        self._plot_timer.start()

    def _fit_columns(self) -> None:
        """Fit the columns to their content, and give the remaining width to the context."""
        table, metrics = self.table, self.fontMetrics()
        for index, column in enumerate(COLUMNS):
            title_width = max(map(metrics.horizontalAdvance, column.title.splitlines())) + 18
            width = max(title_width, table.sizeHintForColumn(index) + 4)
            table.setColumnWidth(index, min(width, self.width() // 4))
        table.horizontalHeader().setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)

    def _list_rules(self) -> np.ndarray:
        """Return the index of the rule in each row."""
        rows = np.arange(len(self._counts))
        return np.asarray(self.model.mapToSourceRows(rows)) if len(rows) else rows

    def _update_plot(self) -> None:
        """Fit the visible rows of the table to their text, and plot their rules."""
        table, height = self.table, 0
        group_width = min(table.sizeHintForColumn(0) + 4, self.width() // 4)
        table.setColumnWidth(0, max(table.columnWidth(0), group_width))
        start = stop = max(table.rowAt(0), 0)
        while stop < len(self._counts) and height <= table.viewport().height():
            table.resizeRowToContents(stop)
            height += table.rowHeight(stop)
            stop += 1
        rules = self._list_rules()[start:stop]
        labels = [
            f"{n}. {self.model.format_label(rule)}" for n, rule in enumerate(rules, start + 1)
        ]
        self.plot.show_rates(labels, Disparities(*self._counts[rules].T))
