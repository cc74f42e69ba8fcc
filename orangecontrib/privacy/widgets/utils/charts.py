"""Base class of the plots."""

from __future__ import annotations

from typing import Any, override

import pyqtgraph as pg
from AnyQt.QtCore import QEvent, Qt
from AnyQt.QtGui import QColor, QPalette
from Orange.widgets.visualize.utils.plotutils import PlotWidget


class Chart(PlotWidget):
    """A plot whose legend follows the palette. It accepts mouse input only if `zooms`."""

    def __init__(self, zooms: bool = False, **options: Any) -> None:
        self.legend: Any = None
        super().__init__(enableMenu=False, **options)
        if not zooms:
            self.setMouseEnabled(False, False)
            self.hideButtons()
        for side in ("left", "bottom"):
            self.getAxis(side).enableAutoSIPrefix(False)

    @property
    def text_color(self) -> QColor:
        return self.palette().color(QPalette.ColorRole.Text)

    def add_legend(self) -> None:
        """Add a legend to the right of the plot area, where it covers no point."""
        self.legend = pg.LegendItem(verSpacing=-4)
        self.plotItem.layout.addItem(self.legend, 2, 3, Qt.AlignmentFlag.AlignTop)

    def add_legend_entry(self, item: Any, title: str) -> None:
        """Add an entry for `item` to the legend."""
        self.legend.addItem(item, title)
        entry_height = self.fontMetrics().height() + 7
        self.legend.setMaximumHeight(entry_height * len(self.legend.items) + 14)

    def clear_chart(self) -> None:
        self.plotItem.clear()
        self.legend.clear()
        self.legend.setLabelTextColor(self.text_color)

    @override
    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self.legend is not None:
            self.legend.setLabelTextColor(self.text_color)
