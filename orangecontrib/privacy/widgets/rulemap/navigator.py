"""The navigator view: a column of items for each step of the path, then a column of rules."""

from collections.abc import Callable
from functools import cache, partial
from html import escape
from typing import Any, override

import numpy as np
from AnyQt.QtCore import QPointF, QRectF, Qt, Signal
from AnyQt.QtGui import QPainterPath
from AnyQt.QtWidgets import QGraphicsPathItem

from ...core.rulemap.index import Selector
from .drawing import Drawing, create_polyline, create_rectangle
from .formatting import (
    format_histogram_tooltip,
    format_measures,
    format_rule_count,
    format_rule_tooltip,
)
from .view import MapView

_MARGIN, _GUTTER, _COLUMN_TOP = 10, 22, 58
_MIN_RULES_WIDTH = 260
_RULES_COLUMN = -1  # the item columns are numbered by their step


class NavigatorView(MapView):
    """Draws only the visible rows, so that each column scrolls independently."""

    path_requested = Signal(list)  # item labels
    legend_lines = ("Numbers are ratings or scores.", "A bar divides an itemset's rules by score.")
    hint = "Click an item to select its rules and see which items occur with it."

    def __init__(self) -> None:
        super().__init__()
        self._first_rows: dict[int, int] = {}  # the scroll position of each column
        self._x_ranges: dict[int, tuple[float, float]] = {}  # of each visible column
        self._wheel_remainder = 0.0

    @override
    def set_rule_map(self, rule_map: Any) -> None:
        old, new = self.rule_map and self.rule_map.summary, rule_map and rule_map.summary
        if old is not new:
            # When only the path changes, columns up to the first difference keep their position.
            has_new_path = old and new and old.path != new.path
            self._first_rows = {
                column: row
                for column, row in self._first_rows.items()
                if has_new_path and column >= 0 and old.path[:column] == new.path[:column]
            }
        super().set_rule_map(rule_map)

    @override
    def wheelEvent(self, event: Any) -> None:
        x, delta = self.mapToScene(event.position().toPoint()).x(), event.angleDelta()
        columns = [column for column, (left, right) in self._x_ranges.items() if left <= x <= right]
        has_modifier = event.modifiers() != Qt.KeyboardModifier.NoModifier
        if not columns or has_modifier or self.zoom > 1 or abs(delta.x()) > abs(delta.y()):
            super().wheelEvent(event)
            return
        row_count, self._wheel_remainder = divmod(self._wheel_remainder - delta.y() / 60, 1)
        self.scroll_column(columns[0], int(row_count))

    def scroll_column(self, column: int, row_count: int) -> None:
        if row_count:
            self._first_rows[column] = self._first_rows.get(column, 0) + row_count
            self.redraw_scene()

    @override
    def draw_content(self, drawing: Drawing) -> QRectF:
        self._x_ranges = {}
        self._draw_breadcrumbs(drawing)
        x, connector = float(_MARGIN), None
        for column in range(len(self.rule_map.summary.steps))[-self._item_column_count :]:
            connector = self._draw_item_column(drawing, column, x, connector)
            x = self._x_ranges[column][1] + _GUTTER
        width = max(_MIN_RULES_WIDTH, self.available_size[0] - x - _MARGIN - 2)
        self._draw_rule_column(drawing, x, width)
        return QRectF(0, 0, x + width + _MARGIN, self.available_size[1] - 4)

    @property
    def _item_column_count(self) -> int:
        """The number of visible steps. In a narrow view, two columns would elide their labels."""
        return 2 if self.available_size[0] >= 800 else 1

    def _draw_breadcrumbs(self, drawing: Drawing) -> None:
        """Draw the path. A click on one of its items truncates the path after that item."""
        index, path = self.rule_map.index, list(self.rule_map.summary.path)
        labels = ["All items", *(index.labels[item] for item in path)]
        widths = np.array([drawing.fonts.measure_width(label[:99]) for label in labels])
        widths *= min(1, (self.available_size[0] - 2 * _MARGIN - 30 * len(labels)) / widths.sum())
        x, y, height = float(_MARGIN), 19, drawing.fonts.height + 6
        for depth, rating in enumerate([0, *index.ratings[path]]):
            label, width = labels[depth], widths[depth]
            if depth:
                separator = "›" if depth == 1 else "+"
                drawing.add_text(separator, x - 8, y, color=drawing.blend_color(0.6), anchor=0.5)
            outline = create_rectangle(QRectF(x, y - height / 2, width + 14, height), 6)
            fill, color = drawing.get_fill_color(rating), drawing.get_text_color(rating)
            shape = drawing.add_shape(outline, fill, drawing.blend_color(0.3), 0.8)
            drawing.add_text(label, x + 7, y, color=color, width=width, parent=shape)
            get_tooltip = partial(str, f"<nobr>Back to {escape(label)}</nobr>")
            truncate_path = partial(self.path_requested.emit, labels[1 : depth + 1])
            drawing.add_region(shape, get_tooltip, on_click=truncate_path)
            x += width + 30

    def _draw_item_column(
        self, drawing: Drawing, column: int, x: float, connector: QPointF | None
    ) -> QPointF | None:
        """Draw a step, with lines from `connector`. Return the connector for the next step."""
        index, path, fonts = self.rule_map.index, self.rule_map.summary.path, drawing.fonts
        step = self.rule_map.summary.steps[column]
        prefix = [index.labels[item] for item in path[:column]]
        totals, indent = step.histograms.sum(axis=1), drawing.badge_width + 12
        fixed_width = indent + fonts.measure_width(f"{totals.max():,}", "small") + 12
        label_width = max(fonts.measure_width(index.labels[item][:99]) for item in step.items[:60])
        total_width = self.available_size[0] - _MIN_RULES_WIDTH - 2 * _MARGIN
        max_width = min(total_width / self._item_column_count - _GUTTER - 2, 340)
        width = min(max(label_width + fixed_width + 6, 180), max_width)
        title = f"{'Add one more' if column else 'Pick an item'} ({len(totals):,})"
        self._begin_column(drawing, column, title, x, width)

        path_row = step.items.tolist().index(path[column]) if column < len(path) else None
        height, next_connector = fonts.height + 15, None
        for row, y in self._paginate_rows(drawing, column, len(totals), lambda _: height, path_row):
            item, rect = step.items[row], QRectF(x, y, width, height - 3)
            labels, is_on_path = [*prefix, index.labels[item]], row == path_row
            selector = Selector("items", tuple(sorted(labels)))
            is_selected = is_on_path or selector in self.rule_map.selectors
            card = _draw_card(drawing, rect, is_selected, index.ratings[item])
            add_text = partial(drawing.add_text, y=y + 2 + fonts.height / 2, parent=card)
            add_text(labels[-1], x + indent, width=width - fixed_width)
            add_text(f"{totals[row]:,}", x + width - 6, style="small", anchor=1)
            bar = QRectF(x + indent, rect.bottom() - 8, width - indent - 6, 4)
            _draw_stacked_bar(drawing, bar, step.histograms[row], card)
            title = " + ".join(labels)
            get_tooltip = partial(format_histogram_tooltip, title, step.histograms[row], index)
            # A click on the last item of the path removes it.
            new_path = prefix if is_on_path and column == len(path) - 1 else labels
            drawing.add_region(
                card, get_tooltip, selector, partial(self.path_requested.emit, new_path)
            )
            if connector is not None:
                _draw_connection(drawing, connector, QPointF(x, rect.center().y()), is_on_path)
            if is_on_path:
                next_connector = QPointF(rect.right(), rect.center().y())
        return next_connector

    def _draw_rule_column(self, drawing: Drawing, x: float, width: float) -> None:
        index, rules, fonts = self.rule_map.index, self.rule_map.summary.rules, drawing.fonts
        suffix = (
            " with this itemset" if self.rule_map.summary.path else ", the most sensitive first"
        )
        title = format_rule_count(len(rules), index) + suffix
        self._begin_column(drawing, _RULES_COLUMN, title, x, width)
        indent, line_height = drawing.badge_width + 12, fonts.height + 3
        get_tokens = cache(lambda row: self._wrap_rule(drawing, rules[row], width - indent - 6))

        def get_height(row: int) -> float:
            return (get_tokens(row)[-1][2] + 1) * line_height + fonts.small_height + 9

        for row, y in self._paginate_rows(drawing, _RULES_COLUMN, len(rules), get_height, None):
            rule, rect = rules[row], QRectF(x, y, width, get_height(row) - 3)
            selector = index.get_selector(rule)
            is_selected = selector in self.rule_map.selectors
            card = _draw_card(drawing, rect, is_selected, index.sensitivity[rule])
            add_text = partial(drawing.add_text, parent=card)
            for item, offset, line, token_width in get_tokens(row):
                left, top = x + indent + offset, y + 4 + line * line_height
                token = QRectF(left, top, token_width, line_height - 2)
                label, rating = (
                    ("→", 0) if item is None else (index.labels[item], index.ratings[item])
                )
                fill, color = drawing.get_fill_color(rating), drawing.get_text_color(rating)
                if item is not None:
                    drawing.add_shape(create_rectangle(token, 4), fill, parent=card)
                center = token.center()
                add_text(
                    label, center.x(), center.y(), color=color, width=token_width - 6, anchor=0.5
                )
            caption, caption_y = (
                format_measures(index, rule),
                rect.bottom() - 2 - fonts.small_height / 2,
            )
            add_text(caption, x + indent, caption_y, style="small", width=width - indent)
            drawing.add_region(card, partial(format_rule_tooltip, index, rule), selector)

    def _begin_column(
        self, drawing: Drawing, column: int, title: str, x: float, width: float
    ) -> None:
        self._x_ranges[column] = x, x + width
        drawing.add_text(title, x + 4, _COLUMN_TOP - 13, style="bold", width=width)

    def _wrap_rule(
        self, drawing: Drawing, rule: int, max_width: float
    ) -> list[tuple[int | None, float, int, float]]:
        """Return (item, x offset, line, width) for each token. The arrow's item is None."""
        index = self.rule_map.index
        left, right = map(index.get_members, (index.rules.left[rule], index.rules.right[rule]))
        items: list[int | None] = [*left, None, *right] if left else right
        labels = ["→" if item is None else index.labels[item][:99] for item in items]
        widths = [min(drawing.fonts.measure_width(label) + 8, max_width - 30) for label in labels]
        tokens, x, line = [], 0.0, 0
        for position, (item, width) in enumerate(zip(items, widths, strict=True)):
            # There is no line break after the arrow.
            if x and x + width + (widths[position + 1] + 3 if item is None else 0) > max_width:
                x, line = 0, line + 1
            tokens.append((item, x, line, width))
            x += width + 3
        return tokens

    def _paginate_rows(
        self,
        drawing: Drawing,
        column: int,
        row_count: int,
        get_height: Callable[[int], float],
        focus_row: int | None,
    ) -> list[tuple[int, float]]:
        """Draw the paging controls, and return the visible rows with their y coordinates.

        A column without a scroll position starts where `focus_row` is visible.
        """
        bottom, footer_height = self.available_size[1] - 4, drawing.fonts.small_height + 4

        def fill_page(rows: range) -> list[tuple[int, float]]:
            page: list[tuple[int, float]] = []
            y = float(_COLUMN_TOP)
            for row in rows:
                if page and y + get_height(row) > bottom - footer_height:
                    break
                page.append((row, y))
                y += get_height(row)
            return page

        max_first = row_count - len(fill_page(range(row_count)[::-1]))
        first = focus_row - 2 if focus_row and focus_row >= row_count - max_first else 0
        first = self._first_rows[column] = min(
            max(self._first_rows.get(column, first), 0), max_first
        )
        page = fill_page(range(first, row_count))
        if max_first:
            (left, right), y = self._x_ranges[column], bottom - footer_height / 2
            text = f"{first + 1:,}–{first + len(page):,} of {row_count:,}"
            drawing.add_text(text, (left + right) / 2, y, style="small", anchor=0.5)
            if first:
                previous_page = fill_page(range(first)[::-1])
                self._draw_page_button(drawing, left + 14, y, column, -len(previous_page))
            if first < max_first:
                self._draw_page_button(drawing, right - 14, y, column, len(page))
        return page

    def _draw_page_button(
        self, drawing: Drawing, x: float, y: float, column: int, row_count: int
    ) -> None:
        """Draw a button that scrolls `column` by `row_count`, which is negative for upwards."""
        height, dy = drawing.fonts.small_height + 4, 2 * np.sign(row_count)
        button = _draw_card(drawing, QRectF(x - 14, y - height / 2, 28, height), False, None)
        arrow = create_polyline((x - 4, y - dy), (x, y + dy), (x + 4, y - dy))
        drawing.add_shape(arrow, None, drawing.foreground, 1.5, button)
        tooltip = "Next page" if row_count > 0 else "Previous page"
        scroll = partial(self.scroll_column, column, row_count)
        drawing.add_region(button, lambda: tooltip, on_click=scroll, on_double_click=scroll)


def _draw_card(
    drawing: Drawing, rect: QRectF, is_selected: bool, rating: float | None
) -> QGraphicsPathItem:
    """Draw the background of a row, with a badge at its left unless `rating` is None."""
    outline = drawing.highlight if is_selected else None
    fill = drawing.blend_color(0.16 if is_selected else 0.04, outline)
    card = drawing.add_shape(create_rectangle(rect, 5), fill, outline, 1.5)
    if rating is not None:
        drawing.add_badge(
            rating, rect.left() + 5 + drawing.badge_width / 2, rect.center().y(), card
        )
    return card


def _draw_stacked_bar(
    drawing: Drawing, rect: QRectF, histogram: np.ndarray, parent: QGraphicsPathItem
) -> None:
    """Divide `rect` in proportion to `histogram`, with the highest sensitivity level first."""
    x, widths = rect.left(), histogram * (rect.width() / histogram.sum())
    for level in np.flatnonzero(histogram)[::-1]:
        segment = create_rectangle(QRectF(x, rect.top(), max(widths[level], 1), rect.height()))
        fill = drawing.get_fill_color(level) if level else drawing.blend_color(0.2)
        drawing.add_shape(segment, fill, parent=parent)
        x += widths[level]


def _draw_connection(drawing: Drawing, start: QPointF, end: QPointF, is_on_path: bool) -> None:
    curve, middle = QPainterPath(start), (start.x() + end.x()) / 2
    curve.cubicTo(middle, start.y(), middle, end.y(), end.x(), end.y())
    color = drawing.highlight if is_on_path else drawing.blend_color(0.25)
    drawing.add_shape(curve, None, color, 2 if is_on_path else 1).setZValue(
        -1 if is_on_path else -2
    )
