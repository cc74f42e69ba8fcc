"""The graph view: items as labels, rules as circles, and arrows to the consequents."""

from functools import partial
from html import escape
from typing import override

import numpy as np
from AnyQt.QtCore import QRectF, Signal
from AnyQt.QtWidgets import QGraphicsItem

from ...core.data.transactions import Item
from ...core.rulemap.index import Selector
from .drawing import Drawing, Fonts, create_circle, create_polyline, create_rectangle
from .formatting import format_rule_count, format_rule_tooltip
from .view import MapView

_MARGIN = 8
_MAX_LABEL_WIDTH = 190


def measure_label(fonts: Fonts, item: Item) -> tuple[float, float]:
    """Return the size of an item's node, which shows its value below its attribute."""
    width = max(fonts.measure_width(item.value), fonts.measure_width(item.attribute, "small"))
    height = fonts.height + bool(item.attribute) * (fonts.small_height - 2)
    return min(max(width, 10), _MAX_LABEL_WIDTH) + 14, height + 5


class GraphView(MapView):
    layout_requested = Signal()  # the view was resized too much for the current layout
    legend_lines = (
        "A circle is a rule. Its area shows the support.",
        "Arrows point to consequents.",
    )
    hint = "Click or drag to select."
    wheel_zooms = True
    _layout_size = (0.0, 0.0)

    def update_layout_size(self) -> tuple[float, float]:
        """Return the size for the next layout. Small changes of the view's size are ignored."""
        if self._needs_layout:
            self._layout_size = self._content_size[0], self._content_size[1]
        return self._layout_size

    @property
    def _content_size(self) -> np.ndarray:
        return np.array(self.available_size, dtype=float) - 2 * _MARGIN - 4

    @property
    def _needs_layout(self) -> bool:
        ratios = np.array(self._layout_size) / self._content_size
        return not (ratios.min() > 0.75 and ratios.max() < 1.03)

    @override
    def redraw_scene(self) -> None:
        super().redraw_scene()
        if self.has_content and self.isVisible() and self._needs_layout:
            self.layout_requested.emit()

    @override
    def describe_omissions(self) -> str:
        drawn, total = len(self.rule_map.summary.rules), len(self.rule_map.index)
        return f"The graph draws {drawn:,}." if drawn < total else ""

    @override
    def draw_content(self, drawing: Drawing) -> QRectF:
        layout = self.rule_map.summary
        # Nodes move apart to fill a larger view. For a smaller one, the whole scene is scaled.
        self.base_scale = float(min(1, *(self._content_size / layout.area)))
        stretch = self._content_size / layout.area / self.base_scale
        centers, sizes, edges = layout.centers * stretch + _MARGIN, layout.node_sizes, layout.edges
        item_count = len(layout.items)

        lines = [self._draw_edge(drawing, edge, centers) for edge in edges]
        shapes = [
            self._draw_item(drawing, item, centers[node], sizes[node])
            for node, item in enumerate(layout.items)
        ] + [
            self._draw_rule(drawing, rule, centers[node], sizes[node, 0] / 2)
            for node, rule in enumerate(layout.rules, item_count)
        ]
        for node, shape in enumerate(shapes):
            rule_nodes = [node] if node >= item_count else edges[edges[:, 0] == node, 1]
            incident = np.flatnonzero(np.isin(edges[:, 1], rule_nodes))
            neighbors = [shapes[endpoint] for endpoint in np.unique(edges[incident, :2])]
            drawing.regions[shape].related_items = neighbors + [lines[edge] for edge in incident]
        return QRectF(0, 0, *(layout.area * stretch + 2 * _MARGIN))

    def _draw_edge(self, drawing: Drawing, edge: np.ndarray, centers: np.ndarray) -> QGraphicsItem:
        (item_node, rule_node, is_consequent), layout = edge, self.rule_map.summary
        is_selected = self.rule_map.is_selected[layout.rules[rule_node - len(layout.items)]]
        color = drawing.blend_color(0.62 if is_consequent else 0.27)
        color, width = (drawing.highlight, 1.5) if is_selected else (color, 1)
        offset = centers[rule_node] - centers[item_node]
        fraction = ((layout.node_sizes[item_node] / 2 + 1) / np.maximum(np.abs(offset), 1e-6)).min()
        tip = centers[item_node] + offset * fraction  # on the border of the item's node
        line = drawing.add_shape(create_polyline(centers[rule_node], tip), None, color, width)
        if is_consequent:
            direction = offset / np.hypot(*offset)
            base, normal = tip + direction * 8, np.array([-direction[1], direction[0]]) * 3.2
            arrowhead = create_polyline(tip, base + normal, base - normal, tip)
            drawing.add_shape(arrowhead, color, parent=line)
        line.setZValue(-1 if is_selected else -2 if is_consequent else -3)
        return line

    def _draw_rule(
        self, drawing: Drawing, rule: int, center: np.ndarray, radius: float
    ) -> QGraphicsItem:
        (x, y), index = center, self.rule_map.index
        fill = drawing.get_fill_color(index.sensitivity[rule])
        shape = drawing.add_shape(create_circle(x, y, radius), fill, drawing.blend_color(0.65))
        if self.rule_map.is_selected[rule]:
            drawing.add_shape(
                create_circle(x, y, radius + 2.5), None, drawing.highlight, 2.5, shape
            )
        drawing.add_region(
            shape, partial(format_rule_tooltip, index, rule), index.get_selector(rule)
        )
        return shape

    def _draw_item(
        self, drawing: Drawing, item: int, center: np.ndarray, size: np.ndarray
    ) -> QGraphicsItem:
        index, fonts = self.rule_map.index, drawing.fonts
        rect, rating = QRectF(*(center - size / 2), *size), index.ratings[item]
        fill, color = drawing.get_fill_color(rating), drawing.get_text_color(rating)
        shape = drawing.add_shape(create_rectangle(rect, 6), fill, drawing.blend_color(0.45), 0.8)
        selector = Selector("items", (index.labels[item],))
        if selector in self.rule_map.selectors:
            outline = create_rectangle(rect.adjusted(-2.5, -2.5, 2.5, 2.5), 8)
            drawing.add_shape(outline, None, drawing.highlight, 2.5, shape)
        (attribute, value), x = index.rules.items[item], center[0]
        add_text = partial(
            drawing.add_text, color=color, width=size[0] - 12, anchor=0.5, parent=shape
        )
        if attribute:
            add_text(attribute, x, rect.top() + 2 + fonts.small_height / 2, style="small")
        add_text(value, x, rect.bottom() - 2.5 - fonts.height / 2)

        def get_tooltip() -> str:
            count = format_rule_count(int(index.match_items([item]).sum()), index)
            label = escape(index.nodes[item].label)
            return f"<nobr><b>{label}</b></nobr><br><nobr>Rated {rating:g}, in {count}</nobr>"

        drawing.add_region(shape, get_tooltip, selector)
        return shape
