"""Find the key columns and the shape of a sheet. doc/basket-files.md lists the rules."""

from __future__ import annotations

import re
from functools import cached_property
from itertools import combinations

from ...tables.baskets import ID_COLUMN_NAME
from ...tables.data import UNKNOWN_ITEMS
from .cell_types import CellType, parse_presence
from .column_names import find_numbered_names, is_key_name
from .joined import find_joiner, has_repeated_parts, is_bracketed
from .layout import LayoutOptions
from .sample import Column, build_columns, is_matrix


class Body:
    """The data rows of the sample. `header` is empty if there is none."""

    def __init__(self, rows: list[list[str]], header: list[str], options: LayoutOptions) -> None:
        self.rows, self.header = rows, header
        self.all_columns = build_columns(rows, header)
        self.columns = columns = [
            c for c in self.all_columns if c.name != UNKNOWN_ITEMS and (c.name or c.non_empty)
        ]
        selected = {options.columns.get(column.label): column for column in reversed(columns)}
        # Item 1, Item 2 and so on, but not Level 1 and Level 2 beside a column of products.
        self.series = [self.all_columns[index] for index in find_numbered_names(header)]
        if any(c.topic == "item" and c.cell_type and c not in self.series for c in columns):
            self.series = [column for column in self.series if column.topic]
        self.named_order = selected.get("order") or max(
            (c for c in columns if c.topic in ("order", "person") and c.non_empty),
            key=lambda c: (c.topic == "order", c.is_code, c.has_duplicates, len(c.values)),
            default=None,
        )
        items = [c for c in columns if c.topic in ("item", "items")]
        if all(is_key_name(c.name) or not c.is_text for c in items):
            # "Name" or "Description" could describe the customer, so it must follow the codes.
            labels = [c for c in columns[1:] if c.topic == "label" and c.non_empty]
            items += [c for c in labels if all(code.determines_column(c) for code in items)]
        self.named_item = selected.get("item") or max(
            items,
            key=lambda c: (c.is_text or c.topic == "label", not is_key_name(c.name)),
            default=None,
        )

    @cached_property
    def order(self) -> Column | None:
        """The named order ids, or else the first column of codes, preferably grouped."""
        others = [c for c in self.columns if c is not self.named_item and c.non_empty]
        return self.named_order or max(
            others if len(self.columns) > 1 else [],
            key=lambda c: (c.is_code and not c.topic, c.is_code and c.is_grouped),
            default=None,
        )

    @cached_property
    def item(self) -> Column | None:
        """The named items, or else the column with the most varied text."""
        return self.named_item or max(
            (c for c in self.columns if c is not self.order and c.non_empty),
            key=lambda c: (
                not (c.topic or c.is_date_or_price or c.is_counter),
                c.is_text,
                len(c.values),
            ),
            default=None,
        )

    @cached_property
    def row_id(self) -> Column | None:
        """The named order ids, or a first column of unique codes that are unlike the items."""
        if self.named_order or len(self.columns) < 2 or len(self.rows) < 2:
            return None if self.named_order in self.series else self.named_order
        first, *others = self.columns
        if not (first.is_unique and first.is_code) or first in self.series:
            return None
        stems = {re.sub(r"\d", "", value) for value in first.values}
        cells = [cell for column in others for cell in column.non_empty]
        is_similar = sum(re.sub(r"\d", "", cell) in stems for cell in cells) > 0.3 * len(cells)
        is_index = self.header and not first.name or first.is_counter
        return first if is_index or not is_similar else None

    @cached_property
    def flag_columns(self) -> list[Column]:
        """The columns of flags or quantities, without ids, dates, prices and totals."""

        def has_flags(column: Column) -> bool:
            is_id = column.is_counter or column.topic in ("order", "person") and column.is_unique
            if self.header and not column.name or is_id and column.index == 0:
                return False
            if column.cell_type == CellType.FLAG:
                return True
            # "Phone" or "Ticket" is an item only if many baskets do not have it.
            if column.topic and column.absent_count < 0.3 * len(column.cells) or column.is_date:
                return False
            valid_count = sum(parse_presence(cell) is not None for cell in column.non_empty)
            is_measurement = not column.absent_count and len(column.values) > 9
            return valid_count * 2 >= len(column.non_empty) and not is_measurement

        return (
            self.columns[1:] if self.saved_shape == "wide" else [*filter(has_flags, self.columns)]
        )

    @cached_property
    def saved_shape(self) -> str | None:
        """The shape, if the header is exactly one that Save Release writes."""
        names = [column.name for column in self.columns[1:]]
        if self.header[:1] != [ID_COLUMN_NAME] or not names:
            return None
        if names in (["Item"], ["Items"]):
            return "long" if names == ["Item"] else "joined"
        is_binary = all(set(column.cells) <= {"0", "1"} for column in self.columns[1:])
        if names == [f"Item {index + 1}" for index in range(len(names))]:
            return "wide" if is_binary and len(names) > 2 else "lines"
        return "wide" if is_binary else None

    def infer_shape(self) -> str:
        item, order = self.item, self.order
        if self.saved_shape or not item:
            return self.saved_shape or "lines"
        if item.non_empty and all(map(is_bracketed, item.values)):
            return "joined"
        if self._is_wide():
            return "wide"
        if self.series or self._has_item_lists():
            return "lines"
        if self._has_joined_items(item):
            return "joined"
        if order and order is self.named_order and (self.named_item or order.has_duplicates):
            return "long"
        if order and order.has_duplicates and (order.is_code or len(self.columns) == 2):
            # A column with few values that are not grouped is an attribute, such as age.
            is_attribute = len(order.values) * 30 < len(order.cells) and not order.is_grouped
            if not (self.header and is_attribute):
                return "long"
        return "values" if self.header and len(self.columns) > 1 else "lines"

    def _is_wide(self) -> bool:
        """Return whether nearly all columns without a known name hold flags or quantities."""
        item = self.named_item
        if item and item.is_text and item.has_duplicates:
            return False
        flags = self.flag_columns
        if item and item.topic == "item" and item not in flags:
            return False
        unnamed_count = len({column for column in self.columns if not column.topic}.union(flags))
        if len(flags) < max(2, 0.75 * (unnamed_count - 1)):
            return False
        if all(column.cell_type == CellType.FLAG for column in (*flags, *self.series)):
            return bool(self.header) or len({v for c in flags for v in c.values}) <= 3
        if not self.series:
            return bool(self.header) and sum(c.absent_count > 0 for c in flags) * 2 >= len(flags)
        cells = [[row[c.index] for c in flags if c.index < len(row)] for row in self.rows[:500]]
        return not any(column.is_text for column in self.series) and is_matrix(cells)

    def _has_item_lists(self) -> bool:
        """Return whether the same items occur in several columns, or rows differ in length."""
        if item := self.named_item:
            overflows = item.index == len(self.header) - 1 < self.columns[-1].index
            is_grouped = self.order and self.order.is_grouped
            return overflows and not is_grouped or self.header.count(item.name) > 1
        columns = [
            c for c in self.columns if c.non_empty and not c.is_date and c is not self.row_id
        ]
        if len(columns) < 2 or all(set(column.values) <= {column.name} for column in columns):
            return len(columns) > 1
        is_ragged = len(columns[-1].non_empty) < 0.9 * len(self.rows)
        if len(self.columns) == 2 and all(column.is_code for column in columns):
            return is_ragged and not columns[0].is_grouped
        texts = [c for c in columns[:12] if c.is_text and not c.is_date_or_price]
        if any(a.compute_overlap(b) > 0.15 for a, b in combinations(texts, 2)):
            return True
        if self.header or not (order := self.order) or not (order.is_code and order.has_duplicates):
            return not self.header
        overlaps = (order.compute_overlap(column) for column in columns if column is not order)
        has_padding = columns[-1].absent_count and columns[-2].absent_count
        are_all_codes = all(column.is_code for column in columns)
        return bool(
            is_ragged or has_padding or len(columns) > 6 or are_all_codes and max(overlaps) > 0.3
        )

    def _has_joined_items(self, item: Column) -> bool:
        ids_repeat = bool(self.order and self.order.has_duplicates)
        joiner, fraction = find_joiner(item.non_empty, allow_spaces=not ids_repeat)
        if item.topic == "items":
            return fraction > 0.3 or not ids_repeat
        if ids_repeat:
            return joiner != "," and fraction > 0.5
        return fraction > 0 and (
            joiner != "," and fraction >= 0.3 or has_repeated_parts(item.non_empty, joiner)
        )
