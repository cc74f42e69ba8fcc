"""A plot of support against confidence, with the thresholds and the movement of each rule."""

from __future__ import annotations

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import Qt
from AnyQt.QtGui import QColor
from AnyQt.QtWidgets import QGraphicsRectItem

from ...core.attacks.features import sample_indices
from ...core.evaluation import affected as statuses
from ...core.evaluation.affected import STATUSES, AffectedRules
from ...core.rules.thresholds import Thresholds
from ..utils.charts import Chart

# The colour, symbol and size of each status. The symbols serve colour-blind users.
_STYLES = {
    statuses.STILL_MINABLE: (QColor(220, 50, 47), "s", 9),
    statuses.BROUGHT_BACK: (QColor(235, 130, 30), "d", 11),
    statuses.HIDDEN: (QColor(50, 140, 220), "o", 9),
    statuses.SPECIFIC_FORM: (QColor(215, 100, 150), "t1", 6),
    statuses.GHOST: (QColor(40, 165, 130), "t", 6),
    statuses.LOST: (QColor(140, 140, 140), "o", 4),
}
_MAX_RULES_PER_STATUS = 300
# A status with more rules is drawn with small symbols and translucent lines.
_MAX_PROMINENT_RULES = 30
_REGION_SIZE = 1000  # In percent, so the shaded region extends beyond any view.


class RuleMovementPlot(Chart):
    """Draws a line from each rule's position in the original to its symbol in the release."""

    def __init__(self) -> None:
        super().__init__(zooms=True)
        self.setMinimumHeight(180)
        self.setToolTip(
            "A line runs from a rule's position in the original to its symbol in the release.\n"
            "Rules in the shaded corner can be mined. "
            f"At most {_MAX_RULES_PER_STATUS} of each status are drawn."
        )
        self.add_legend()

    def show_rules(
        self, affected: AffectedRules, indices: np.ndarray, thresholds: Thresholds
    ) -> None:
        """Draw the rules at `indices`. For itemsets, the y axis is the original support."""
        self.clear_chart()
        are_itemsets = thresholds.confidence is None
        y_title = "Original support (%)" if are_itemsets else "Confidence (%)"
        self.setLabels(bottom="Support (%)", left=y_title)
        corner = 100 * np.array([thresholds.support, thresholds.confidence or 0])
        points = [corner[:, None]]
        for status in reversed(STATUSES):
            drawn = indices[affected.statuses[indices] == STATUSES.index(status)]
            drawn = drawn[sample_indices(len(drawn), _MAX_RULES_PER_STATUS)]
            if len(drawn):
                rules = affected.rules[drawn]
                start_y = rules.support if are_itemsets else rules.confidence
                end_y = rules.support if are_itemsets else affected.confidence_after[drawn]
                start = 100 * np.array([rules.support, start_y])
                end = 100 * np.array([affected.support_after[drawn], end_y])
                end = np.where(np.isnan(end), start, end)
                self._draw_movements(status, start, end)
                points += [start, end]
        self._draw_thresholds(corner, are_itemsets)
        coordinates = np.hstack(points)
        low = np.minimum(coordinates.min(axis=1), 0.8 * corner)
        high = np.maximum(coordinates.max(axis=1), np.minimum(1.2 * corner, 100))
        self.setRange(xRange=(low[0], high[0]), yRange=(low[1], high[1]), padding=0.04)

    def _draw_thresholds(self, corner: np.ndarray, are_itemsets: bool) -> None:
        shade = self.text_color
        shade.setAlpha(14)
        region = QGraphicsRectItem(*corner, _REGION_SIZE, _REGION_SIZE)
        region.setPen(pg.mkPen(None))
        region.setBrush(shade)
        region.setZValue(-1)
        self.addItem(region, ignoreBounds=True)
        pen = pg.mkPen(self.text_color, style=Qt.PenStyle.DashLine)
        self.addItem(pg.InfiniteLine(corner[0], 90, pen), ignoreBounds=True)
        if not are_itemsets:
            self.addItem(pg.InfiniteLine(corner[1], 0, pen), ignoreBounds=True)

    def _draw_movements(self, status: str, start: np.ndarray, end: np.ndarray) -> None:
        color, symbol, size = _STYLES[status]
        is_prominent = start.shape[1] <= _MAX_PROMINENT_RULES
        line_color = QColor(color)
        line_color.setAlpha(170 if is_prominent else 45)
        size = size if is_prominent else min(size, 6)
        x, y = np.stack([start, end], axis=2).reshape(2, -1)
        pen = pg.mkPen(line_color)
        self.addItem(pg.PlotCurveItem(x, y, connect="pairs", pen=pen, antialias=True))
        symbols = pg.ScatterPlotItem(*end, symbol=symbol, size=size, pen=None, brush=color)
        self.addItem(symbols)
        self.add_legend_entry(symbols, status)
