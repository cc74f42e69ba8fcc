"""Bar chart of each combination function's errors, as in Fule and Roddick (2004)."""

from functools import partial
from typing import Any, override

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import QEvent, QPointF, Qt, Signal
from AnyQt.QtGui import QPalette
from AnyQt.QtWidgets import QToolTip
from Orange.widgets.visualize.utils.plotutils import AxisItem

from ...core.scoring.calibration.analysis import FUNCTION_NAMES, MEASURES, Fit, format_p_value
from ...core.scoring.functions import FUNCTIONS
from ..utils.charts import Chart

TABLE_HEADER = ("Function", *MEASURES, "Against the best")
# Color, y offset and height of the bars of the first three measures. The colors are distinct
# from the sensitivity scale, and from each other under color blindness.
_BAR_STYLES = (("#2b6fb0", -0.22, 0.36), ("#e69f00", 0.07, 0.18), ("#a9b4bd", 0.27, 0.18))


def format_table_row(fit: Fit, index: int) -> list[str]:
    """Return the cells under `TABLE_HEADER` for the function `FUNCTION_NAMES[index]`."""
    *errors, within_one, correlation = fit.measures[index]
    name, p_value = FUNCTION_NAMES[index], fit.p_against_best[index]
    return [
        FUNCTIONS[name].title,
        *(f"{error:.2f}" for error in errors),
        f"{within_one:.0%}",
        "" if np.isnan(correlation) else f"{correlation:.2f}",
        "best" if name == fit.best else "" if np.isnan(p_value) else format_p_value(p_value),
    ]


class FitChart(Chart):
    function_clicked = Signal(str)
    _fit: Fit | None = None
    _selected_function = ""

    def __init__(self) -> None:
        super().__init__(axisItems={side: AxisItem(side) for side in ("left", "bottom")})
        self.invertY()
        self.setLabel("bottom", "Error in rating points (shorter is better)")
        self.getAxis("left").setStyle(tickLength=0, hideOverlappingLabels=False)
        self.plotItem.setContentsMargins(8, 8, 8, 4)
        self.legend = self.addLegend(colCount=3, horSpacing=6)
        self.legend.anchor((0, 0), (0, 0), (0, -8))
        self.legend.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self.scene().sigMouseClicked.connect(self._on_scene_clicked)

    def show_fit(self, fit: Fit | None, selected_function: str = "") -> None:
        """Draw a row per function, the best first, and shade that of `selected_function`."""
        self._fit, self._selected_function = fit, selected_function
        self.clear_chart()
        if fit is None:
            return
        names, rows = [FUNCTION_NAMES[index] for index in fit.ranking], np.arange(len(fit.ranking))
        errors, margins = fit.measures[fit.ranking], np.nan_to_num(fit.margins[fit.ranking])
        remarks = dict.fromkeys(fit.rivals if margins.any() else [], "may be as good")
        x_max = max((errors[:, 0] + margins).max(), 1) * (1.35 if remarks else 1.14)
        remarks[fit.best] = "best"

        create_bars = partial(pg.BarGraphItem, x0=0, pen=pg.mkPen(None))
        shade = self.palette().color(QPalette.ColorGroup.Active, QPalette.ColorRole.Highlight)
        shade.setAlpha(45)
        self.addItem(
            create_bars(width=x_max, y=[names.index(selected_function)], height=1, brush=shade)
        )
        for measure, (color, offset, height) in enumerate(_BAR_STYLES):
            style = {"height": height, "brush": color, "name": MEASURES[measure]}
            self.addItem(create_bars(width=errors[:, measure], y=rows + offset, **style))
        if margins.any():
            extents = {"left": np.minimum(margins, errors[:, 0]), "right": margins, "beam": 0.2}
            self.addItem(
                pg.ErrorBarItem(x=errors[:, 0], y=rows - 0.22, pen=self.text_color, **extents)
            )
        for row, name in enumerate(names):
            text = f" {errors[row, 0]:.2f}   {remarks.get(name, '')}"
            label = pg.TextItem(text, self.text_color, anchor=(0, 0.5))
            label.setPos(errors[row, 0] + margins[row], row - 0.2)
            self.addItem(label)
        titles = [FUNCTIONS[name].title for name in names]
        self.getAxis("left").setTicks([list(enumerate(titles))])
        self.getAxis("left").setWidth(max(map(self.fontMetrics().horizontalAdvance, titles)) + 12)
        self.setRange(xRange=(0, x_max), yRange=(-1.6, len(rows) - 0.4), padding=0)

    @override
    def changeEvent(self, event: Any) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self._fit:
            self.show_fit(self._fit, self._selected_function)

    @override
    def viewportEvent(self, event: Any) -> bool:
        if event.type() != QEvent.Type.ToolTip or not self._fit:
            return super().viewportEvent(event)
        lines = []
        if name := self._find_function(self.mapToScene(event.pos())):
            title, *cells = format_table_row(self._fit, FUNCTION_NAMES.index(name))
            lines = [title, FUNCTIONS[name].explanation, ""]
            pairs = zip(TABLE_HEADER[1:], cells, strict=True)
            lines += [f"{measure}: {cell}" for measure, cell in pairs if cell]
        QToolTip.showText(event.globalPos(), "\n".join(lines), self)
        return True

    def _find_function(self, scene_point: QPointF) -> str | None:
        """Return the name of the function whose row contains `scene_point`."""
        row = round(self.plotItem.vb.mapSceneToView(scene_point).y())
        return (
            FUNCTION_NAMES[self._fit.ranking[row]]
            if self._fit and 0 <= row < len(FUNCTIONS)
            else None
        )

    def _on_scene_clicked(self, event: Any) -> None:
        if name := self._find_function(event.scenePos()):
            self.function_clicked.emit(name)
