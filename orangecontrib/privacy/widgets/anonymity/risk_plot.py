"""A bar chart of the rows at each level of re-identification risk."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import Qt
from AnyQt.QtGui import QColor

from ...core.anonymity.risk import RISK_LEVEL_GROUP_SIZES, Risk
from ..utils.charts import Chart

_SERIES = (("Before", QColor(235, 130, 30), -0.2), ("After", QColor(50, 140, 220), 0.2))


def format_risk_levels() -> list[str]:
    """Return a label for each risk level: its highest risk, above its group sizes."""
    sizes = [
        str(low) if high == low + 1 else f"{low}–{high - 1}"
        for low, high in pairwise(RISK_LEVEL_GROUP_SIZES)
    ]
    sizes.append(f"{RISK_LEVEL_GROUP_SIZES[-1]}+")
    return [
        f"{1 / low:.0%}\n({text})" for low, text in zip(RISK_LEVEL_GROUP_SIZES, sizes, strict=True)
    ]


class RiskPlot(Chart):
    """Two bars for each risk level: the rows of the original and those of the release."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumHeight(170)
        self.setToolTip(
            "Someone who knows a person's quasi-identifiers can narrow the table down to\n"
            "one group. In a group of 5 people, the risk of picking the right one is 20%."
        )
        self.setLabels(left="Rows", bottom="Highest risk (people in the group)")
        axis = self.getAxis("bottom")
        axis.setTicks([list(enumerate(format_risk_levels()))])
        axis.setHeight(3 * self.fontMetrics().height() + 14)
        # Above the plot area, so that the labels of the risk levels get the full width.
        self.legend = pg.LegendItem(colCount=len(_SERIES))
        self.plotItem.layout.removeItem(self.plotItem.titleLabel)
        self.plotItem.layout.addItem(self.legend, 0, 1, Qt.AlignmentFlag.AlignRight)
        self.plotItem.layout.setRowFixedHeight(0, self.fontMetrics().height() + 16)
        self.legend.setMaximumWidth(self.fontMetrics().horizontalAdvance("Before After") + 90)

    def show_risks(self, before: Risk, after: Risk) -> None:
        self.clear_chart()
        positions = np.arange(len(RISK_LEVEL_GROUP_SIZES))
        for (title, color, offset), risk in zip(_SERIES, (before, after), strict=True):
            bars = pg.BarGraphItem(
                x=positions + offset,
                height=risk.row_counts,
                width=0.38,
                brush=color,
                pen=pg.mkPen(None),
            )
            self.addItem(bars)
            self.legend.addItem(
                pg.ScatterPlotItem(symbol="s", size=12, brush=color, pen=None), title
            )
        max_count = max(*before.row_counts, *after.row_counts)
        self.setRange(xRange=(-0.6, positions[-1] + 0.6), yRange=(0, 1.05 * max_count), padding=0)
