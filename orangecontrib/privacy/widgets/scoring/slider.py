"""The threshold slider, which is drawn over a histogram of the scores."""

from typing import override

import numpy as np
from AnyQt.QtCore import QPointF, QRectF, QSize, Qt
from AnyQt.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen
from AnyQt.QtWidgets import QAbstractSlider, QSizePolicy

from ...core.hierarchy.tree import MAX_RATING
from ..utils.colors import get_sensitivity_color

STEPS_PER_POINT = 100
_BINS_PER_POINT = 4
_MARGIN = 14


class ThresholdSlider(QAbstractSlider):
    """Its integer value is the threshold multiplied by `STEPS_PER_POINT`."""

    def __init__(self) -> None:
        super().__init__(orientation=Qt.Orientation.Horizontal, accessibleName="Threshold")
        self.setRange(0, MAX_RATING * STEPS_PER_POINT)
        self.setSingleStep(STEPS_PER_POINT // 10)
        self.setPageStep(STEPS_PER_POINT)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setToolTip(
            "The bars show how many rules have each score, on a square-root scale.\n"
            "Drag the line to set the threshold."
        )
        self._sorted_scores = np.zeros(0)

    def set_scores(self, sorted_scores: np.ndarray) -> None:
        self._sorted_scores = sorted_scores
        self.update()

    @override
    def sizeHint(self) -> QSize:
        return QSize(400, 4 * self.fontMetrics().height())

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(True)
        self.mouseMoveEvent(event)

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isSliderDown():
            fraction = (event.pos().x() - _MARGIN) / (self.width() - 2 * _MARGIN)
            self.setValue(round(fraction * self.maximum() / self.singleStep()) * self.singleStep())

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(False)

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        painter, palette, text_height = QPainter(self), self.palette(), self.fontMetrics().height()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillRect(self.rect(), palette.base())
        foreground, axis_y = palette.text().color(), self.height() - text_height - 7
        scale = (self.width() - 2 * _MARGIN) / MAX_RATING  # pixels per point
        handle = QPointF(_MARGIN + self.value() / STEPS_PER_POINT * scale, axis_y)

        shade = palette.highlight().color()
        shade.setAlpha(35)
        painter.fillRect(QRectF(handle.x(), 0, self.width(), axis_y), shade)
        # Bins are closed on the left, so that the bar of sensitive rules is right of the handle.
        edges = np.arange(MAX_RATING * _BINS_PER_POINT + 2) / _BINS_PER_POINT
        counts = np.diff(np.searchsorted(self._sorted_scores, edges))
        painter.setPen(QPen(foreground, 0.4))
        for index in np.flatnonzero(counts):
            x = _MARGIN + edges[index] * scale
            height = max(2.0, (axis_y - 6) * (counts[index] / counts.max()) ** 0.5)
            width = min(scale / _BINS_PER_POINT - 1, self.width() - x - 1)
            painter.setBrush(get_sensitivity_color(edges[index]))
            painter.drawRect(QRectF(x, axis_y - height, width, height))
        painter.setPen(foreground)
        painter.drawLine(QPointF(_MARGIN, axis_y), QPointF(self.width() - _MARGIN, axis_y))
        for score in range(MAX_RATING + 1):
            rect = QRectF(score * scale, axis_y + 6, 2 * _MARGIN, text_height)
            painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, str(score))
        painter.setPen(QPen(foreground, 2))
        painter.drawLine(QPointF(handle.x(), 2), handle)
        painter.setBrush(palette.highlight() if self.hasFocus() else palette.button())
        painter.drawEllipse(handle, 6, 6)
        painter.end()
