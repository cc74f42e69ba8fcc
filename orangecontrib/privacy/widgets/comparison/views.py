"""The table and the plots of Compare Methods."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape
from itertools import cycle, groupby
from textwrap import fill
from typing import Any, override

import pyqtgraph as pg
from AnyQt.QtCore import QSignalBlocker, Qt, Signal
from AnyQt.QtGui import QColor
from AnyQt.QtWidgets import QTableWidgetItem

from ...core.evaluation.measures import MEASURES, PROTECTION, Measure
from ...core.hiding.registry import METHODS
from ...scripting.comparison import COSTS, PARAMETERS, Trial
from ..utils.charts import Chart
from ..utils.text_table import TextTable


class _CostMeasure(Measure):
    @override
    def format_value(self, value: float | None) -> str:
        if value is None:
            return "…"
        if value < 0.001:
            return "<0.001"
        return f"{value:,.0f}" if value >= 9.95 else f"{value:#.2g}"[:5]


_COST_MEASURES = [
    _CostMeasure(key, name, "Efficiency", "Without mining and evaluation.", is_count=True)
    for key, name in COSTS.items()
]
_LEADING_KEYS = (
    "privacy_level",
    "hiding_failure",
    "misses_cost",
    "artifactual_patterns",
    "false_findings",
    "edits",
    *COSTS,
)
COLUMNS = {measure.key: measure for measure in (*MEASURES, *_COST_MEASURES)}
COLUMNS = {key: COLUMNS[key] for key in (*_LEADING_KEYS, *COLUMNS)}

_COLORS = [
    "#2f8fdd",
    "#ed5a3c",
    "#1fa876",
    "#d99a00",
    "#a066d3",
    "#e06aa8",
    "#8c8c8c",
    "#1fb0c0",
    "#a3703c",
]
_SYMBOLS = ["o", "s", "t", "d", "t1", "p", "+", "star", "h"]
_STYLES = {
    method: {"symbol": symbol, "symbolBrush": QColor(color), "symbolPen": None}
    for method, symbol, color in zip(METHODS, cycle(_SYMBOLS), cycle(_COLORS))
}
_BEST_CELL_COLOR = QColor(60, 180, 90, 70)


def _format_column(measure: Measure, trials: Sequence[Trial]) -> list[tuple[str, bool]]:
    """Return each trial's value of `measure` as text, and whether it is the best."""
    values = [trial.value(measure.key) for trial in trials]
    # Changing nothing has no cost, so only the most protective trials compete on cost.
    leaks = [(trial.value("still_minable") or 0, trial.value("recovered") or 0) for trial in trials]
    eligible = [
        value if measure.group == PROTECTION or leak == min(leaks) else None
        for value, leak in zip(values, leaks, strict=True)
    ]
    return list(zip(map(measure.format_value, values), measure.find_best(eligible), strict=True))


def format_scores_html(trials: Sequence[Trial]) -> str:
    """Return an HTML table with a column for each successful trial, so that it fits a page."""
    successful = [trial for trial in trials if not trial.error]
    lines = [
        "".join(
            f"<th>{title}</th>" for title in ("", *(METHODS[t.method].title for t in successful))
        )
    ]
    for key, measure in COLUMNS.items():
        if any(trial.value(key) is not None for trial in successful):
            cells = (
                (escape(text), is_best) for text, is_best in _format_column(measure, successful)
            )
            texts = (f"<b>{text}</b>" if is_best else text for text, is_best in cells)
            lines.append("".join(f"<td>{text}</td>" for text in (measure.name, *texts)))
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


class ScoresTable(TextTable):
    """A row for each method. The titles are in the vertical header, so they do not scroll."""

    method_selected = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.methods: list[str] = []
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setShowGrid(True)
        self.setAlternatingRowColors(False)
        self.setCornerButtonEnabled(False)
        self.setWordWrap(False)
        self.verticalHeader().show()
        self.horizontalHeader().setSectionsClickable(False)
        self.horizontalHeader().setMinimumSectionSize(self.fontMetrics().averageCharWidth() * 10)
        self.setColumnCount(len(COLUMNS))
        for column, measure in enumerate(COLUMNS.values()):
            title = QTableWidgetItem(fill(measure.name, 11, break_long_words=False))
            title.setToolTip(measure.explanation)
            self.setHorizontalHeaderItem(column, title)
        self.resizeColumnsToContents()
        self.itemSelectionChanged.connect(self._emit_selection)

    def show_trials(
        self, methods: Sequence[str], trials: Mapping[str, Trial], selected: str, memory: bool
    ) -> None:
        with QSignalBlocker(self):
            self.methods = list(methods)
            self.clearContents()
            self.clearSpans()
            self.clearSelection()
            self.setRowCount(len(methods))
            self.setVerticalHeaderLabels([METHODS[method].title for method in methods])
            self.setColumnHidden(list(COLUMNS).index("megabytes"), not memory)
            successful = {}
            for row, trial in enumerate(map(trials.get, methods)):
                if trial is None or trial.error:
                    self._show_text(row, trial.error if trial else "Waiting…")
                else:
                    successful[row] = trial
            for column, measure in enumerate(COLUMNS.values()):
                for row, cell in zip(
                    successful, _format_column(measure, list(successful.values())), strict=True
                ):
                    self._show_value(row, column, *cell)
            if selected in methods:
                position = self.horizontalScrollBar().value()
                self.selectRow(methods.index(selected))
                self.horizontalScrollBar().setValue(position)
        bars = self.horizontalHeader(), self.horizontalScrollBar()
        frame = sum(bar.sizeHint().height() for bar in bars) + 2 * self.frameWidth() + 4
        self.setFixedHeight(self.verticalHeader().length() + frame)

    def _show_text(self, row: int, text: str) -> None:
        item = QTableWidgetItem(text)
        item.setToolTip(f"<p>{escape(text)}</p>")
        self.setItem(row, 0, item)
        self.setSpan(row, 0, 1, len(COLUMNS))

    def _show_value(self, row: int, column: int, text: str, is_best: bool) -> None:
        item = QTableWidgetItem(text)
        item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        if is_best:
            font = self.font()
            font.setBold(True)
            item.setFont(font)
            item.setBackground(_BEST_CELL_COLOR)
        self.setItem(row, column, item)

    def _emit_selection(self) -> None:
        rows = self.selectionModel().selectedRows()
        self.method_selected.emit(self.methods[rows[0].row()] if rows else "")


class MethodsPlot(Chart):
    """Each method keeps its color and its symbol in every plot."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumHeight(190)
        self.add_legend()

    def show_trade_off(self, trials: Sequence[Trial]) -> None:
        self._reset_axes("Loss: misses cost (%)", "Privacy level (%)")
        points = [
            (
                trial.method,
                _get_plot_value(trial, "misses_cost"),
                _get_plot_value(trial, "privacy_level"),
            )
            for trial in trials
        ]
        for method, x, y in points:
            if x is not None and y is not None:
                self._add_series(method, [x], [y], pen=None, symbolSize=13)
        right = max((x for _, x, _ in points if x), default=1)
        self.setRange(xRange=(0, right), yRange=(0, 100), padding=0.06)

    def show_curves(self, parameter: str, key: str, points: Sequence[tuple[float, Trial]]) -> None:
        is_share = parameter in ("margin", "disclosure")
        self._reset_axes(
            PARAMETERS[parameter] + " (%)" * is_share,
            COLUMNS[key].name + " (%)" * (not COLUMNS[key].is_count),
        )
        order = list(METHODS)
        coordinates = sorted(
            (order.index(trial.method), x * (100 if is_share else 1), y)
            for x, trial in points
            if (y := _get_plot_value(trial, key)) is not None
        )
        for index, series in groupby(coordinates, lambda point: point[0]):
            _, xs, ys = zip(*series, strict=True)
            self._add_series(
                order[index],
                xs,
                ys,
                pen=pg.mkPen(_COLORS[index % len(_COLORS)], width=2),
                symbolSize=9,
            )
        right, top = (
            max((point[axis] for point in coordinates), default=0) or 1 for axis in (1, 2)
        )
        self.setRange(xRange=(0, right), yRange=(0, top), padding=0.06)

    def _reset_axes(self, bottom: str, left: str) -> None:
        self.clear_chart()
        self.plotItem.setLabels(bottom=bottom, left=left)

    def _add_series(
        self, method: str, xs: Sequence[float], ys: Sequence[float], **style: Any
    ) -> None:
        line = self.plotItem.plot(xs, ys, antialias=True, **_STYLES[method], **style)
        self.add_legend_entry(line, METHODS[method].title)


def _get_plot_value(trial: Trial, key: str) -> float | None:
    """Return the measure `key` of `trial`, as a percentage unless it is a count."""
    value = trial.value(key)
    return value if value is None or COLUMNS[key].is_count else 100 * value
