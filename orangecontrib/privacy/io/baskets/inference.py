"""Combine the options, the format's defaults and the sample into a `Layout`."""

from __future__ import annotations

import re
from dataclasses import replace

from ...core.utils.errors import PrivacyError
from ...tables.cells import format_names
from .cell_types import MISSING, strip_time
from .column_names import is_location_name
from .header import count_annotation_rows, find_table_start
from .joined import find_joiner, has_repeated_parts, is_bracketed
from .layout import SHAPES, SINGLE_ITEM_COLUMN_SHAPES, Layout, LayoutOptions, get_allowed_roles
from .registry import Source
from .sample import Column, Sample
from .shapes import Body


def infer_layout(source: Source, sample: Sample, options: LayoutOptions) -> Layout:
    """Return the layout. An option that is None comes from the format, or else from `sample`."""
    defaults = {k: value for k, value in source.defaults.items() if getattr(options, k) is None}
    options = replace(options, **defaults)
    start, has_header = find_table_start(sample, options)
    title_rows = options.title_rows or 0
    if (has_header or start) and start < len(sample.rows):
        title_rows = sample.row_indices[start]
    annotation_rows = count_annotation_rows(sample, start) if has_header else 0
    names = sample.rows[start] if has_header else []
    first_row = sum(i < title_rows + has_header + annotation_rows for i in sample.row_indices)
    rows = [row for row in sample.rows[first_row:] if row != names]
    row_shapes = [(len(row), row[0]) for row in rows]
    if len(rows) > 3 and row_shapes == [(len(names) + 1, str(i + 1)) for i in range(len(rows))]:
        names = ["", *names] if len(names) > 1 else names  # R omits the name of the row numbers.
    is_caption = len(names) == 1 and any(len(row) > 1 for row in rows)  # It names no column.
    body = Body(rows, [] if is_caption else names, options)
    shape, columns = options.shape or body.infer_shape(), body.all_columns
    layout = Layout(
        shape=shape,
        title_rows=title_rows,
        header_width=len(columns) if is_caption else len(names),
        names=[column.label for column in columns],
        roles=["skip"] * len(columns),
        max_cell_lengths=[max(map(len, column.cells), default=0) for column in columns],
        annotation_rows=annotation_rows,
        empty_rows=bool(options.empty_rows),
        is_exact=shape == ("lines" if source.format_name else body.saved_shape),
        may_have_title=not (has_header or start) and options.title_rows is None,
    )
    if source.format_name and shape == "lines":
        layout.names = layout.names or ["Column 1"]
        layout.roles = ["item"] * len(layout.names)
    else:
        _assign_roles(body, layout, options)
    if start and options.title_rows is None:
        titles = format_names([next(filter(None, row)) for row in sample.rows[:start]], 2)
        if has_header:
            layout.notes.append(f"Skipped above the header: {titles}.")
        else:
            layout.warnings.append(f"{titles} was read as a title, and not as a basket.")
            layout.add_candidates("title_rows", {"It is a title": title_rows, "It is a basket": 0})
    if annotation_rows == 2 and "weight" in sample.rows[start + 2 : first_row + 1][0][:1]:
        layout.errors.append("The file has row weights. Open it with File, and connect that.")
    return layout


def _assign_roles(body: Body, layout: Layout, options: LayoutOptions) -> None:
    """Set `layout.roles` and the other fields that depend on the shape."""
    order, items = body.row_id, [body.item] if body.item else []
    if layout.shape in SINGLE_ITEM_COLUMN_SHAPES:
        order = body.order
    elif layout.shape == "lines":
        items = _find_item_lists(body, layout, options)
    elif layout.shape == "wide":
        items = body.flag_columns
        others = [c for c in body.columns if c not in items and c.non_empty]
        if order is None or order in items:
            order = next((c for c in others if c.is_unique and not c.is_date_or_price), None)
        skipped = [
            c.label for c in others if not (c is order or c.topic or c.label in options.columns)
        ]
        if skipped:
            layout.warnings.append(
                f"Left out, as neither marks nor quantities: {format_names(skipped)}."
            )
        if not body.header:
            layout.warnings.append(
                "There is no header, so the items are named after their columns."
            )
    else:
        items = [column for column in body.columns if column is not order]
        if options.shape is None:
            layout.warnings.append(
                "No column of order ids or items was found, so each row is a basket of items such "
                "as column=value."
            )
            layout.add_candidates("shape", {SHAPES[shape]: shape for shape in ("values", "lines")})
    for column in items:
        layout.roles[column.index] = "item"
    if order:
        layout.roles[order.index] = "order"
        others = [c for c in body.columns if c is not order and c not in items and c.non_empty]
        if layout.shape == "long" and body.item:
            _assign_order_line_roles(layout, order, body.item, others)
            _check_unnamed_roles(body, layout, options, order, body.item)
        if "order" not in options.columns.values():
            others = [column for column in others if column.label not in options.columns]
            _find_scope_columns(layout, order, items, others)
    _apply_selected_roles(layout, options)
    if options.joiner:
        layout.joiner = options.joiner
    elif layout.shape == "joined" and (indices := layout.get_columns("item")):
        _find_joiner(layout, body.all_columns[indices[0]])


def _find_item_lists(body: Body, layout: Layout, options: LayoutOptions) -> list[Column]:
    """Return the item columns of the shape "lines", and detect their padding."""
    if first := body.series[0] if body.series else body.named_item:
        named = {*body.series, *(column for column in body.columns if column.name == first.name)}
        items = [c for c in body.all_columns if c in named or not c.name and c.index > first.index]
    else:
        items = [c for c in body.all_columns if not (c is body.row_id or c.is_date or c.topic)]
        is_named = body.named_order or all(set(c.values) <= {c.name} for c in items)
        if body.header and not is_named and options.header is None:
            layout.warnings.append(f"{format_names(body.header, 3)} was read as a header.")
            layout.add_candidates("header", {"It is a header": True, "It is a basket": False})
    if layout.is_exact or len(items) < 2:
        return items
    ids = None if body.header or options.columns else body.row_id
    if ids and any(column.is_code and column.cell_type == ids.cell_type for column in items):
        layout.warnings.append("The first column was read as order ids, and not as items.")
        roles = {
            "It holds order ids": {ids.label: "order"},
            "It holds items": {ids.label: "item"},
        }
        layout.add_candidates("columns", roles)
    values = {value for column in items for value in column.values}
    layout.has_float_items = all(re.fullmatch(r"\d+(\.0)?", value) for value in values)
    paddings = (v for v in items[-1].values if v.lower() in MISSING or v in ("0", "-1"))
    for value in paddings if len(items[-1].non_empty) == len(body.rows) else ():
        if (value, value) in zip(items[-2].cells, items[-1].cells, strict=True):
            layout.padding = value
            layout.notes.append(f"“{value}” at the end of a line is padding.")
        elif not any(value in column.values for column in items[:-1]):
            layout.errors.append(
                f"“{value}” occurs only in the last column, and may be padding. "
                "If it is, clear those cells."
            )
    return items


def _assign_order_line_roles(
    layout: Layout, order: Column, item: Column, others: list[Column]
) -> None:
    """Assign the roles "group" and "quantity" in the shape "long"."""
    # A column such as "Payment type" describes the order and not the item.
    groups = [c for c in others if c.topic == "group"]
    groups = [c for c in groups if item.determines_column(c) or not order.determines_column(c)]
    for column in [c for c in groups if c.is_text] or groups:
        layout.roles[column.index] = "group"
    numeric = [column for column in others if not column.is_text]
    quantities = [
        c for c in numeric if c.topic == "quantity" or c.name.lower() in ("bought", "purchased")
    ]
    # An unpivoted matrix has a line for every pair of order and item.
    if len(order.cells) >= 0.95 * len(order.values) * len(item.values):
        quantities += [c for c in numeric if c.absent_count >= 0.2 * len(c.cells) and not c.topic]
    if quantities:
        layout.roles[quantities[0].index] = "quantity"


def _check_unnamed_roles(
    body: Body, layout: Layout, options: LayoutOptions, order: Column, item: Column
) -> None:
    """Report order and item columns that were identified only by their cells."""
    is_named = order is body.named_order and item is body.named_item
    has_evidence = order is body.named_order or item.topic or order.is_code and not item.is_code
    if options.columns or is_named or len(body.columns) == 2 and has_evidence:
        return
    (layout.warnings if options.shape or order.is_grouped else layout.errors).append(
        f"No column names say which column is which. “{order.label}” was read as the order ids "
        f"and “{item.label}” as the items. If that is wrong, change the shape or the roles."
    )
    if options.shape is None:
        shapes = "long", "values" if body.header else "lines"
        layout.add_candidates("shape", {SHAPES[shape]: shape for shape in shapes})


def _find_scope_columns(
    layout: Layout, order: Column, items: list[Column], others: list[Column]
) -> None:
    """Find the columns that distinguish baskets with the same id: tills, customers and dates."""
    columns = [
        c
        for c in others
        if order.topic != "person" and not c.is_date
        if is_location_name(c.name) or c.topic == "person" and c.has_duplicates
        # On a marketplace the item determines the shop, and an order can span several shops.
        if len(c.values) < 2 or not any(i.has_duplicates and i.determines_column(c) for i in items)
    ]
    columns += [replace(c, cells=tuple(map(strip_time, c.cells))) for c in others if c.is_date]
    layout.scope_columns = [column.index for column in columns]
    layout.has_scope_conflict = not all(map(order.determines_column, columns))


def _apply_selected_roles(layout: Layout, options: LayoutOptions) -> None:
    """Replace the inferred roles with those in `options.columns`."""
    for name, role in options.columns.items():
        if name not in layout.names:
            raise PrivacyError(
                f"There is no column “{name}”, only {format_names(layout.names, 8)}."
            )
        if role not in get_allowed_roles(layout.shape):
            raise PrivacyError(f"Only a file with one line an item has a {role} column.")
    replaced = set(options.columns.values())
    if layout.shape not in SINGLE_ITEM_COLUMN_SHAPES:
        replaced.discard("item")
    layout.roles = [
        options.columns.get(name, "skip" if role in replaced else role)
        for name, role in zip(layout.names, layout.roles, strict=True)
    ]


def _find_joiner(layout: Layout, item: Column) -> None:
    if layout.is_exact and any('"' in value or ";" in value for value in item.values):
        return
    joiner, fraction = find_joiner(item.non_empty, allow_spaces=not layout.is_exact)
    layout.joiner = joiner
    is_ambiguous = fraction and joiner in ", /+" and not all(map(is_bracketed, item.values))
    if is_ambiguous and not has_repeated_parts(item.non_empty, joiner):
        layout.errors.append(
            f"The “{joiner}” in the cells may separate items, or be part of the names."
        )
        layout.add_candidates("joiner", {"It separates items": joiner, "It is part of names": ";"})
