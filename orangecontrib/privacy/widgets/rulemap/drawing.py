"""Drawing primitives of the Rule Map views: shapes, text, interactive regions and the legend."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from AnyQt.QtCore import QPointF, QRectF, Qt
from AnyQt.QtGui import QBrush, QColor, QFont, QFontMetricsF, QPainterPath, QPalette, QPen
from AnyQt.QtWidgets import (
    QGraphicsItem,
    QGraphicsPathItem,
    QGraphicsScene,
    QGraphicsSimpleTextItem,
)

from ...core.rulemap.index import LEVEL_COUNT, Selector
from ..utils.colors import get_sensitivity_color, get_text_color

LEGEND_HEIGHT = 36
_MAX_TEXT_LENGTH = 400  # longer text is truncated before it is measured


@dataclass
class Region:
    """An interactive shape. A click calls `on_click` if it is set, or else selects `selector`."""

    shape: QGraphicsPathItem
    get_tooltip: Callable[[], str]
    selector: Selector | None = None
    on_click: Callable[[], None] | None = None
    on_double_click: Callable[[], None] | None = None
    related_items: Sequence[QGraphicsItem] = ()  # on hover, all other items are dimmed


def create_rectangle(rect: QRectF, radius: float = 0) -> QPainterPath:
    path = QPainterPath()
    path.addRoundedRect(rect, radius, radius)
    return path


def create_circle(x: float, y: float, radius: float) -> QPainterPath:
    path = QPainterPath()
    path.addEllipse(QPointF(x, y), radius, radius)
    return path


def create_polyline(*points: tuple[float, float]) -> QPainterPath:
    path = QPainterPath(QPointF(*points[0]))
    for point in points[1:]:
        path.lineTo(*point)
    return path


class Fonts:
    """The text styles "plain", "bold" and "small", with their metrics."""

    def __init__(self, font: QFont) -> None:
        self.styles = {"plain": QFont(font), "bold": QFont(font), "small": QFont(font)}
        self.styles["bold"].setBold(True)
        if font.pointSizeF() > 0:
            self.styles["small"].setPointSizeF(font.pointSizeF() * 0.85)
        self._metrics = {name: QFontMetricsF(style) for name, style in self.styles.items()}
        self.height = self._metrics["plain"].height()
        self.small_height = self._metrics["small"].height()

    def measure_width(self, text: str, style: str = "plain") -> float:
        return self._metrics[style].horizontalAdvance(text[:_MAX_TEXT_LENGTH])

    def elide_text(self, text: str, width: float, style: str) -> str:
        text = " ".join(text[:_MAX_TEXT_LENGTH].split())
        return self._metrics[style].elidedText(text, Qt.TextElideMode.ElideMiddle, width + 1)


class Drawing:
    """Adds items to `scene` in the colors of `palette`, and records their interactive regions."""

    def __init__(self, scene: QGraphicsScene, palette: QPalette, font: QFont) -> None:
        self.scene, self.fonts = scene, Fonts(font)
        self.background = palette.color(QPalette.ColorGroup.Active, QPalette.ColorRole.Base)
        self.foreground = palette.color(QPalette.ColorGroup.Active, QPalette.ColorRole.Text)
        self.highlight = palette.color(QPalette.ColorGroup.Active, QPalette.ColorRole.Highlight)
        self.badge_width = self.fonts.measure_width("8.8", "small") + 7
        self.regions: dict[QGraphicsItem, Region] = {}
        self.items: list[QGraphicsItem] = []
        scene.setBackgroundBrush(self.background)

    def blend_color(self, fraction: float, color: QColor | None = None) -> QColor:
        """Interpolate from the background (0) to `color` (1), by default the foreground."""
        start, end = self.background.getRgb()[:3], (color or self.foreground).getRgb()[:3]
        return QColor(*(round(a + (b - a) * fraction) for a, b in zip(start, end, strict=True)))

    def get_fill_color(self, rating: float) -> QColor:
        """Return the color for `rating`. 0 is gray, so that sensitive items stand out."""
        return get_sensitivity_color(rating) if rating else self.blend_color(0.11)

    def get_text_color(self, rating: float) -> QColor:
        return get_text_color(rating) if rating else self.foreground

    def add_shape(
        self,
        path: QPainterPath,
        fill: QColor | None = None,
        outline: QColor | None = None,
        width: float = 1,
        parent: QGraphicsItem | None = None,
    ) -> QGraphicsPathItem:
        item = QGraphicsPathItem(path)
        item.setBrush(QBrush() if fill is None else QBrush(fill))
        item.setPen(QPen(Qt.PenStyle.NoPen) if outline is None else QPen(outline, width))
        return self._add_item(item, parent)

    def add_text(
        self,
        text: str,
        x: float,
        y: float,
        *,
        style: str = "plain",
        color: QColor | None = None,
        width: float = 2000,
        anchor: float = 0,
        parent: QGraphicsItem | None = None,
    ) -> QGraphicsSimpleTextItem:
        """Add one line, elided to `width` and centered on `y`.

        `anchor` is 0 to start at `x`, and 1 to end there. Small text is gray by default.
        """
        item = QGraphicsSimpleTextItem(self.fonts.elide_text(text, width, style))
        item.setFont(self.fonts.styles[style])
        item.setBrush(color or self.blend_color(0.65 if style == "small" else 1))
        size = item.boundingRect()
        item.setPos(round(x - anchor * size.width()), round(y - size.height() / 2))
        return self._add_item(item, parent)

    def add_badge(self, rating: float, x: float, y: float, parent: QGraphicsItem) -> None:
        """Add `rating` as a number on its fill color, centered on (`x`, `y`)."""
        width, height = self.badge_width, self.fonts.small_height + 2
        path = create_rectangle(QRectF(x - width / 2, y - height / 2, width, height), 4)
        self.add_shape(path, self.get_fill_color(rating), self.blend_color(0.3), 0.6, parent)
        color, text = self.get_text_color(rating), f"{round(rating, 1):g}"
        self.add_text(text, x, y, style="small", color=color, anchor=0.5, parent=parent)

    def add_region(self, shape: QGraphicsPathItem, *args: Any, **kwargs: Any) -> None:
        """Make `shape` interactive. The other arguments are those of `Region`."""
        self.regions[shape] = Region(shape, *args, **kwargs)

    def add_legend(self, x: float, top: float, title: str, lines: Sequence[str]) -> None:
        """Add the color scale, followed by up to two `lines` of explanation."""
        y, step = top + LEGEND_HEIGHT / 2, self.fonts.measure_width("10", "small") + 5
        x += self.add_text(title, x, y, style="bold", width=140).boundingRect().width() + 8
        for level in range(LEVEL_COUNT):
            fill, color = self.get_fill_color(level), self.get_text_color(level)
            self.add_shape(create_rectangle(QRectF(x, y - 9, step + 0.5, 18)), fill)
            self.add_text(str(level), x + step / 2, y, style="small", color=color, anchor=0.5)
            x += step
        for number, line in enumerate(lines):
            offset = (number - (len(lines) - 1) / 2) * self.fonts.small_height
            self.add_text(line, x + 14, y + offset, style="small")

    def _add_item[T: QGraphicsItem](self, item: T, parent: QGraphicsItem | None) -> T:
        if parent is None:
            self.scene.addItem(item)
        else:
            item.setParentItem(parent)
        self.items.append(item)
        return item
