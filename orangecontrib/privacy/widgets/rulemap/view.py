"""Base classes of the Rule Map views: redrawing, zooming, panning, tooltips and selection."""

from collections.abc import Sequence
from typing import Any, override

from AnyQt.QtCore import QEvent, QPoint, QRect, QRectF, QSize, Qt, QTimer, Signal
from AnyQt.QtGui import QColor, QPainter, QPainterPath, QPalette, QTransform
from AnyQt.QtWidgets import QFrame, QGraphicsScene, QGraphicsView, QRubberBand, QToolTip

from ...core.rulemap.index import Selector
from .drawing import LEGEND_HEIGHT, Drawing, Region

_EXTEND_MODIFIERS = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
_MIN_DRAG_DISTANCE = 5


class DrawingView(QGraphicsView):
    """Rebuilds its scene when it is shown, resized or given a new palette."""

    def __init__(self) -> None:
        super().__init__()
        self.setScene(QGraphicsScene(self))
        self.scene().setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.setAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop)
        self.drawing = Drawing(self.scene(), self.palette(), self.font())
        self._redraw_timer = QTimer(self, singleShot=True, interval=20, timeout=self.redraw_scene)

    def draw_content(self, drawing: Drawing) -> QRectF:
        """Add the view's items to `drawing`, and return their bounding rectangle."""
        raise NotImplementedError

    @property
    def has_content(self) -> bool:
        return True

    def redraw_scene(self) -> None:
        self._redraw_timer.stop()
        self.scene().clear()
        self.drawing = Drawing(self.scene(), self.palette(), self.font())
        self.setSceneRect(
            self.draw_content(self.drawing) if self.has_content else QRectF(0, 0, 1, 1)
        )

    @override
    def showEvent(self, event: Any) -> None:
        super().showEvent(event)
        self.redraw_scene()

    @override
    def event(self, event: Any) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.PaletteChange) and self.isVisible():
            self._redraw_timer.start()
        return super().event(event)


class Legend(DrawingView):
    def __init__(self) -> None:
        super().__init__()
        self.title = ""
        self.lines: Sequence[str] = ()
        self.setFixedHeight(LEGEND_HEIGHT)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    @override
    def draw_content(self, drawing: Drawing) -> QRectF:
        drawing.add_legend(10, 0, self.title, self.lines)
        return QRectF(0, 0, 1, LEGEND_HEIGHT)


class MapView(DrawingView):
    """Shows a `RuleMap`. The left button selects, other buttons pan, and Ctrl+wheel zooms."""

    selection_requested = Signal(list, bool)  # selectors, and whether they extend the selection
    legend_lines: Sequence[str] = ()
    hint = ""  # shown while nothing is selected
    wheel_zooms = False  # without Ctrl

    def __init__(self) -> None:
        super().__init__()
        self.rule_map: Any = None  # None, or a RuleMap whose summary is for this view
        self.zoom, self.base_scale = 1.0, 1.0
        self.setMouseTracking(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self._rubber_band = QRubberBand(QRubberBand.Shape.Rectangle, self.viewport())
        self._press_position: QPoint | None = None
        self._hovered: Region | None = None
        self._hover_outline: Any = None

    @property
    @override
    def has_content(self) -> bool:
        return self.rule_map is not None

    @property
    def available_size(self) -> tuple[float, float]:
        """The size of the view or, while it is hidden, an estimate of it."""
        visible = [
            widget for widget in (self, self.parentWidget()) if widget and widget.isVisible()
        ]
        size = visible[0].size() if visible else QSize(880, 500)
        return max(size.width(), 420), max(size.height(), 220)

    def describe_omissions(self) -> str:
        """Return a sentence on the rules of `rule_map` that are not drawn, or ""."""
        return ""

    def set_rule_map(self, rule_map: Any) -> None:
        self.rule_map = rule_map
        if rule_map is None or self.isVisible():
            self.redraw_scene()

    @override
    def redraw_scene(self) -> None:
        self._hovered = self._hover_outline = None
        super().redraw_scene()
        self.set_zoom(self.zoom)

    def export_scene(self, legend_title: str) -> QGraphicsScene:
        """Return a new scene with the content and its legend, in black on white."""
        palette = QPalette(self.palette())
        palette.setColor(QPalette.ColorRole.Base, QColor("white"))
        palette.setColor(QPalette.ColorRole.Text, QColor("black"))
        drawing = Drawing(QGraphicsScene(), palette, self.font())
        bounds = self.draw_content(drawing)
        drawing.add_legend(bounds.left() + 10, bounds.bottom() + 4, legend_title, self.legend_lines)
        return drawing.scene

    def set_zoom(self, zoom: float, anchor: QPoint | None = None) -> None:
        """Scale the scene around the viewport position `anchor`, by default the center."""
        anchor = self.viewport().rect().center() if anchor is None else anchor
        scene_anchor, has_changed = self.mapToScene(anchor), zoom != self.zoom
        self.zoom = min(max(zoom, 0.3), 4 / self.base_scale)
        scale = self.zoom * self.base_scale
        self.setTransform(QTransform.fromScale(scale, scale))
        if has_changed:
            self._scroll_viewport(self.mapFromScene(scene_anchor) - anchor)

    def find_region(self, point: QPoint) -> Region | None:
        for item in self.items(point):
            if item in self.drawing.regions:
                return self.drawing.regions[item]
            if item.zValue() > 1:  # a frozen header panel, which covers the items below it
                break
        return None

    def find_selectors(self, rect: QRect) -> list[Selector]:
        """Return the selectors in `rect`. Items count only if it contains no rule."""
        regions = map(self.drawing.regions.get, self.items(rect))
        selectors = [region.selector for region in regions if region and region.selector]
        return [selector for selector in selectors if selector.kind != "items"] or selectors

    @override
    def viewportEvent(self, event: Any) -> bool:
        if event.type() == QEvent.Type.ToolTip:
            region = self.find_region(event.pos())
            QToolTip.showText(event.globalPos(), region.get_tooltip() if region else "", self)
            return True
        if event.type() == QEvent.Type.Leave:
            self._set_hovered(None)
        return super().viewportEvent(event)

    @override
    def wheelEvent(self, event: Any) -> None:
        if self.wheel_zooms or event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            factor = 1.2 ** (event.angleDelta().y() / 120)
            self.set_zoom(self.zoom * factor, event.position().toPoint())
        else:
            super().wheelEvent(event)

    @override
    def mousePressEvent(self, event: Any) -> None:
        self._press_position = event.pos()

    @override
    def mouseMoveEvent(self, event: Any) -> None:
        if self._press_position is None:
            self._set_hovered(self.find_region(event.pos()))
        elif not event.buttons() & Qt.MouseButton.LeftButton:
            self._scroll_viewport(self._press_position - event.pos())
            self._press_position = event.pos()
        elif (event.pos() - self._press_position).manhattanLength() > _MIN_DRAG_DISTANCE:
            self._rubber_band.setGeometry(QRect(self._press_position, event.pos()).normalized())
            self._rubber_band.show()

    @override
    def mouseReleaseEvent(self, event: Any) -> None:
        start, self._press_position = self._press_position, None
        self._rubber_band.hide()
        if start is None or event.button() != Qt.MouseButton.LeftButton:
            return
        extend = bool(event.modifiers() & _EXTEND_MODIFIERS)
        if (event.pos() - start).manhattanLength() > _MIN_DRAG_DISTANCE:
            selectors = self.find_selectors(QRect(start, event.pos()).normalized())
            self.selection_requested.emit(selectors, extend)
            return
        region = self.find_region(event.pos())
        if region and region.on_click and not (extend and region.selector):
            region.on_click()
        elif region is None or region.selector:
            self.selection_requested.emit([region.selector] if region else [], extend)

    @override
    def mouseDoubleClickEvent(self, event: Any) -> None:
        region = self.find_region(event.pos())
        if region and region.on_double_click:
            region.on_double_click()

    def _scroll_viewport(self, offset: QPoint) -> None:
        self.horizontalScrollBar().setValue(self.horizontalScrollBar().value() + offset.x())
        self.verticalScrollBar().setValue(self.verticalScrollBar().value() + offset.y())

    def _set_hovered(self, region: Region | None) -> None:
        """Outline `region` if it is clickable, and dim the items that are not related to it."""
        if region is self._hovered:
            return
        previous, self._hovered, drawing = self._hovered, region, self.drawing
        is_clickable = bool(region and (region.selector or region.on_click))
        cursor = Qt.CursorShape.PointingHandCursor if is_clickable else Qt.CursorShape.ArrowCursor
        self.viewport().setCursor(cursor)
        if self._hover_outline is None:
            self._hover_outline = drawing.add_shape(QPainterPath(), None, drawing.highlight, 1.5)
            self._hover_outline.setZValue(1)
        self._hover_outline.setVisible(is_clickable)
        if region:
            self._hover_outline.setPath(region.shape.path())
            self._hover_outline.setParentItem(region.shape)
        related = set(region.related_items) if region else set()
        if related or (previous and previous.related_items):
            for item in drawing.items:
                if item.parentItem() is None:
                    item.setOpacity(1 if not related or item in related else 0.18)
