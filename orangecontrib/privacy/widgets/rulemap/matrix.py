"""The matrix view: a circle for each pair of groups, with frozen row and column headers."""

from functools import partial
from html import escape
from typing import Any, override

import numpy as np
from AnyQt.QtCore import QPoint, QPointF, QRect, QRectF, Qt, Signal
from AnyQt.QtGui import QPainter, QPainterPath, QPen
from AnyQt.QtWidgets import QGraphicsItem

from ...core.rulemap.index import Selector
from ...core.rulemap.matrix import Header
from ...core.utils.arrays import divide_or_zero
from .drawing import Drawing, Region, create_polyline, create_rectangle
from .formatting import format_histogram_tooltip, format_rule_count
from .view import MapView

_INDENT, _MARGIN, _ARROW_WIDTH, _MAX_LABEL_WIDTH = 14, 8, 14, 200
_LABEL_ANGLE = 38  # of column headers, in degrees
_EXPANDED_ARROW = (1, -2.5), (10, -2.5), (5.5, 3.5)
_COLLAPSED_ARROW = (3, -4.5), (9, 0), (3, 4.5)


class MatrixView(MapView):
    headers_toggled = Signal(list, list)  # the row and column headers to expand or collapse
    hint = "Click a name to open its group, or a circle to select its rules."

    def __init__(self) -> None:
        super().__init__()
        self._panels: list[QGraphicsItem] = []
        self._grid: _CellGrid | None = None
        self._cell_regions: dict[tuple[int, int], Region] = {}

    @property
    @override
    def legend_lines(self) -> tuple[str, ...]:  # type: ignore[override]
        if not self.has_content:
            return ()
        maximum = self.rule_map.summary.histograms.sum(axis=2).max()
        count = format_rule_count(maximum, self.rule_map.index)
        return f"The largest circle has {count} (log scale).", "Rings divide them by score."

    @override
    def describe_omissions(self) -> str:
        matrix = self.rule_map.summary
        has_overflow = any(not header.key for header in (*matrix.rows, *matrix.columns))
        return "Lines marked “more” sum up the rest of their group." if has_overflow else ""

    @override
    def redraw_scene(self) -> None:
        self._panels, self._grid = [], None
        super().redraw_scene()

    @override
    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        self._position_panels()

    @override
    def set_zoom(self, zoom: float, anchor: QPoint | None = None) -> None:
        super().set_zoom(zoom, anchor)
        self._position_panels()

    def _position_panels(self) -> None:
        """Keep the headers at the edges of the viewport, unless zooming makes them too large."""
        if self._panels:
            origin = self.mapToScene(0, 0) if self.zoom < 1.5 else QPointF()
            row_panel, column_panel, corner = self._panels
            row_panel.setX(origin.x())
            column_panel.setY(origin.y())
            corner.setPos(origin)

    @override
    def draw_content(self, drawing: Drawing) -> QRectF:
        matrix, (view_width, view_height) = self.rule_map.summary, self.available_size
        rows, columns = matrix.rows, matrix.columns
        left = max(70, *(_measure_header(drawing, row) + row.depth * _INDENT for row in rows))
        left += 2 * _MARGIN + _ARROW_WIDTH + drawing.badge_width + 4
        lengths = np.array([_measure_header(drawing, column) + _ARROW_WIDTH for column in columns])
        top = lengths.max() * np.sin(np.radians(_LABEL_ANGLE)) + 2 * _MARGIN
        top += drawing.fonts.small_height + 8  # for the rating badges
        overhangs = lengths * np.cos(np.radians(_LABEL_ANGLE))
        grid_width = view_width - left - overhangs[-3:].max() - _MARGIN - 22
        width = np.clip(grid_width / len(columns), drawing.badge_width + 5, 64)
        height = np.clip((view_height - top - 6) / len(rows), drawing.fonts.height + 9, 54)
        labels_right = (left + width * (np.arange(len(columns)) + 0.5) + overhangs).max()
        right = max(left + width * len(columns), labels_right)
        bounds = QRectF(0, 0, right + 2 * _MARGIN, top + height * len(rows) + 2)

        first_cell = QRectF(left, top, width, height)
        grid = self._draw_grid(drawing, first_cell)
        panels = self._draw_panels(drawing, first_cell, bounds)
        if drawing is self.drawing:  # and not an export
            self._panels, self._grid, self._cell_regions = panels, grid, {}
        return bounds

    def _draw_grid(self, drawing: Drawing, first_cell: QRectF) -> "_CellGrid":
        """Draw the cells over grid lines, and shade the rows and columns of expanded groups."""
        matrix = self.rule_map.summary
        grid = _CellGrid(drawing, matrix.histograms, first_cell)
        (left, top, width, height), bounds = first_cell.getRect(), grid.boundingRect()
        for row, header in enumerate(matrix.rows):
            y = top + (row + 0.5) * height
            rect = QRectF(left, y - height / 2, bounds.width(), height)
            _draw_band(drawing, header, rect, create_polyline((left, y), (bounds.right(), y)))
        for column, header in enumerate(matrix.columns):
            x = left + (column + 0.5) * width
            rect = QRectF(x - width / 2, top, width, bounds.height())
            _draw_band(drawing, header, rect, create_polyline((x, top), (x, bounds.bottom())))
        rows = {header.key: row for row, header in enumerate(matrix.rows)}
        columns = {header.key: column for column, header in enumerate(matrix.columns)}
        for kind, row_key, column_key in self.rule_map.selectors:
            if kind == "cell" and row_key in rows and column_key in columns:
                grid.selected_cells.add((rows[row_key], columns[column_key]))
        drawing.scene.addItem(grid)
        return grid

    def _draw_panels(self, drawing: Drawing, first_cell: QRectF, bounds: QRectF) -> list:
        """Draw and return the panels of the row headers, the column headers and the corner."""
        matrix, (left, top, width, height) = self.rule_map.summary, first_cell.getRect()
        panels, badge_height = [], drawing.fonts.small_height + 8
        for z, size in enumerate([(left, bounds.height()), (bounds.width(), top), (left, top)], 2):
            panels.append(
                drawing.add_shape(create_rectangle(QRectF(0, 0, *size)), drawing.background)
            )
            panels[-1].setZValue(z)
        for row, header in enumerate(matrix.rows):
            y = top + (row + 0.5) * height
            drawing.add_badge(header.rating, left - 4 - drawing.badge_width / 2, y, panels[0])
            label = self._draw_header(drawing, header, panels[0], is_row=True)
            label.setPos(_MARGIN + header.depth * _INDENT, y)
        for column, header in enumerate(matrix.columns):
            x = left + (column + 0.5) * width
            label = self._draw_header(drawing, header, panels[1], is_row=False)
            label.setPos(x, top - badge_height - 4)
            label.setRotation(-_LABEL_ANGLE)
            drawing.add_badge(header.rating, x, top - badge_height / 2, panels[1])
        if not self.rule_map.index.rules.are_itemsets:
            add_caption = partial(drawing.add_text, style="small", parent=panels[2])
            add_caption("Antecedent ↓", _MARGIN + _ARROW_WIDTH, top - badge_height / 2)
            add_caption("Consequent →", left - 4, top - badge_height * 1.3, anchor=1)
        return panels

    def _draw_header(
        self, drawing: Drawing, header: Header, panel: QGraphicsItem, is_row: bool
    ) -> QGraphicsItem:
        """Draw the label of `header` at the origin, after an arrow if it is expandable."""
        is_expandable, height = header.is_expanded is not None, drawing.fonts.height + 2
        x = _ARROW_WIDTH * (is_row or is_expandable)
        rect = QRectF(-2, -height / 2, x + _measure_header(drawing, header) + 6, height)
        shape = drawing.add_shape(create_rectangle(rect, 4), parent=panel)
        style = "bold" if header.is_expanded else "plain"
        color = drawing.blend_color(1 if header.key else 0.65)
        drawing.add_text(
            header.label, x, 0, style=style, color=color, width=_MAX_LABEL_WIDTH, parent=shape
        )
        title = f"<nobr><b>{escape(_format_path(header))}</b></nobr><br>"
        if not is_expandable:
            drawing.add_region(shape, lambda: f"{title}Rated {header.rating:g}")
            return shape
        arrow = create_polyline(*(_EXPANDED_ARROW if header.is_expanded else _COLLAPSED_ARROW))
        drawing.add_shape(arrow, drawing.blend_color(0.6), parent=shape)
        tooltip = f"{title}<nobr>{len(header.items):,} items, rated up to {header.rating:g}. "
        tooltip += f"Click to {'close' if header.is_expanded else 'open'}.</nobr>"
        toggle = partial(self.headers_toggled.emit, [header] * is_row, [header] * (not is_row))
        drawing.add_region(shape, lambda: tooltip, on_click=toggle)
        return shape

    @override
    def find_region(self, point: QPoint) -> Region | None:
        if any(item.zValue() > 1 for item in self.items(point)):
            return super().find_region(point)
        cells = self._find_cells(QRect(point, point))
        return self.get_cell_region(*cells[0]) if cells else None

    @override
    def find_selectors(self, rect: QRect) -> list[Selector]:
        return list(filter(None, (self._get_selector(*cell) for cell in self._find_cells(rect))))

    def get_cell_region(self, row: int, column: int) -> Region:
        """Return the region of a cell. It is created lazily, because there may be thousands."""
        assert self._grid is not None
        if (row, column) not in self._cell_regions:
            matrix, index = self.rule_map.summary, self.rule_map.index
            selector = self._get_selector(row, column)
            headers = matrix.rows[row], matrix.columns[column]
            collapsed = ([header] * (header.is_expanded is False) for header in headers)
            expand = partial(self.headers_toggled.emit, *collapsed)
            title = (" with " if index.rules.are_itemsets else " → ").join(
                map(_format_path, headers)
            )
            self._cell_regions[row, column] = Region(
                self.drawing.add_shape(self._grid.create_frame(row, column)),
                partial(format_histogram_tooltip, title, matrix.histograms[row, column], index),
                selector,
                on_click=None if selector else expand,
                on_double_click=expand if selector else None,
            )
        return self._cell_regions[row, column]

    def _find_cells(self, viewport_rect: QRect) -> list[list[int]]:
        scene_rect = self.mapToScene(viewport_rect).boundingRect()
        return [] if self._grid is None else self._grid.find_cells(scene_rect)

    def _get_selector(self, row: int, column: int) -> Selector | None:
        """Return the selector of a cell, or None in an overflow row or column."""
        keys = self.rule_map.summary.rows[row].key, self.rule_map.summary.columns[column].key
        return Selector("cell", *keys) if all(keys) else None


class _CellGrid(QGraphicsItem):
    """All cells as one graphics item, which paints only the exposed ones."""

    def __init__(self, drawing: Drawing, histograms: np.ndarray, first_cell: QRectF) -> None:
        super().__init__()
        self.setFlag(QGraphicsItem.GraphicsItemFlag.ItemUsesExtendedStyleOption)
        self.selected_cells: set[tuple[int, int]] = set()
        self._first_cell, self._totals = first_cell, histograms.sum(axis=2)
        self._fills = [drawing.get_fill_color(level) for level in range(histograms.shape[2])]
        self._outline_pen = QPen(drawing.blend_color(0.55), 0.8)
        self._selection_pen = QPen(drawing.highlight, 1.5)
        self._selection_fill = drawing.blend_color(0.2, drawing.highlight)
        max_radius = min(first_cell.width(), first_cell.height(), 44) / 2 - 1
        outer = 2 + np.log1p(self._totals) / np.log1p(self._totals.max()) * (max_radius - 2)
        # A ring's area is proportional to its rule count, but even one rule stays visible.
        cumulative = histograms[..., ::-1].cumsum(axis=2)[..., ::-1]
        radii = outer[..., None] * np.sqrt(divide_or_zero(cumulative, self._totals[..., None]))
        self._radii = np.maximum(radii, 1.2) * (histograms > 0)

    @override
    def boundingRect(self) -> QRectF:
        return self._first_cell.united(self._get_cell_rect(*np.subtract(self._totals.shape, 1)))

    def create_frame(self, row: int, column: int) -> QPainterPath:
        return create_rectangle(self._get_cell_rect(row, column).adjusted(1, 1, -1, -1), 5)

    def find_cells(self, rect: QRectF) -> list[list[int]]:
        """Return the row and column of each non-empty cell that intersects `rect`."""
        x, y, width, height = self._first_cell.getRect()
        corners = np.array([[rect.top(), rect.left()], [rect.bottom(), rect.right()]])
        indices = (corners - (y, x)) // (height, width)
        (top, left), (bottom, right) = np.maximum(indices + [[0], [1]], 0).astype(int)
        return (np.argwhere(self._totals[top:bottom, left:right]) + (top, left)).tolist()

    @override
    def paint(self, painter: QPainter, option: Any, widget: Any = None) -> None:
        no_pen = QPen(Qt.PenStyle.NoPen)
        for row, column in self.find_cells(option.exposedRect):
            if (row, column) in self.selected_cells:
                painter.setPen(self._selection_pen)
                painter.setBrush(self._selection_fill)
                painter.drawPath(self.create_frame(row, column))
            center, pen = self._get_cell_rect(row, column).center(), self._outline_pen
            for fill, radius in zip(self._fills, self._radii[row, column].tolist(), strict=True):
                if radius:
                    painter.setPen(pen)
                    painter.setBrush(fill)
                    painter.drawEllipse(center, radius, radius)
                    pen = no_pen

    def _get_cell_rect(self, row: int, column: int) -> QRectF:
        cell = self._first_cell
        return cell.translated(column * cell.width(), row * cell.height())


def _draw_band(drawing: Drawing, header: Header, rect: QRectF, grid_line: QPainterPath) -> None:
    """Draw the background of one row or column."""
    drawing.add_shape(grid_line, None, drawing.blend_color(0.12))
    if header.is_expanded or header.depth:
        band = drawing.add_shape(create_rectangle(rect), drawing.foreground)
        band.setOpacity(0.08 if header.is_expanded else 0.035)


def _measure_header(drawing: Drawing, header: Header) -> float:
    style = "bold" if header.is_expanded else "plain"
    return min(drawing.fonts.measure_width(header.label, style), _MAX_LABEL_WIDTH)


def _format_path(header: Header) -> str:
    return " › ".join(filter(None, header.key)) or header.label
