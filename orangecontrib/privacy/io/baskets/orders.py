"""Read the shape "long", which has one line for each item of an order."""

from __future__ import annotations

import re
from collections import defaultdict

import numpy as np
import pandas as pd

from ...core.utils.progress import Progress, scale_progress
from ...core.utils.text import format_count
from ...tables.baskets import Baskets
from ...tables.cells import format_names
from ...tables.data import UNKNOWN_ITEMS
from .cell_types import DATE, MISSING, describe_rounding, parse_presence, strip_time
from .column_names import classify_name
from .encoding import EncodedColumn, build_baskets, combine_columns
from .layout import Layout
from .rows import DataRows

_SUBTOTAL = re.compile(r"(?i).+ (sub)?total|(sub)?totals?\b.*")

type _Columns = dict[int, EncodedColumn]


def read_order_lines(rows: DataRows, progress: Progress) -> Baskets:
    layout, id_progress = rows.layout, scale_progress(progress, 0, 0.5)

    def read_columns(indices: list[int]) -> _Columns:
        raw = rows.read_columns([*layout.get_columns("order"), *indices])
        return {index: column.normalize_values(id_progress) for index, column in raw.items()}

    used = [index for index, role in enumerate(layout.roles) if role not in ("order", "skip")]
    used += [] if layout.unknown_column is None else [layout.unknown_column]
    # Scope columns are slow to read, so they are read only if an id may be reused.
    columns = read_columns(used + (layout.scope_columns if layout.has_scope_conflict else []))
    ids = combine_columns([columns[index] for index in layout.get_columns("order")], id_progress)
    if layout.has_scope_conflict:
        ids = _resolve_scopes(ids, columns, layout, id_progress)
    elif layout.scope_columns and np.any(np.diff(ids.codes[ids.codes > 0]) < 0):
        ids = _resolve_scopes(ids, read_columns(layout.scope_columns), layout, id_progress)
    items = columns[layout.get_columns("item")[0]]
    has_item = items.codes > 0
    ids = _normalize_ids(ids, has_item, layout, id_progress)
    orders = _fill_missing_ids(ids.codes, has_item, layout)
    progress(0.6)
    if count := np.count_nonzero(~has_item & (np.bincount(orders)[orders] > 1) & (orders > 0)):
        layout.warnings.append(f"Left out: {format_count(count, 'line')} with no item.")
    is_kept = (orders > 0) & has_item
    for codes, values in map(columns.__getitem__, layout.get_columns("quantity")):
        is_zero = [parse_presence(v) is False and v.lower() not in {"", *MISSING} for v in values]
        if count := np.count_nonzero(is_absent := is_kept & np.array(is_zero)[codes]):
            layout.notes.append(
                f"Left out: {format_count(count, 'line')} with a quantity of 0 or less."
            )
        is_kept &= ~is_absent

    metas = {layout.id_name: ids.values[1:]}
    if layout.unknown_column is not None:
        codes, values = columns[layout.unknown_column]
        code_by_order = np.zeros(len(ids.values), dtype=np.int32)
        code_by_order[orders[codes > 0]] = codes[codes > 0]
        metas[UNKNOWN_ITEMS] = EncodedColumn(code_by_order[1:], values).decode_cells()
    progress(0.7)
    entries = EncodedColumn(items.codes[is_kept], items.values)
    unused_items = rows.source.metadata.unused_items
    baskets = build_baskets(orders[is_kept] - 1, entries, len(ids.values) - 1, metas, unused_items)
    baskets.line_rows = np.where(is_kept, orders - 1, -1)
    baskets.groups = _find_groups(items, [columns[i] for i in layout.get_columns("group")], layout)
    return baskets


def _resolve_scopes(
    ids: EncodedColumn, columns: _Columns, layout: Layout, progress: Progress
) -> EncodedColumn:
    """Extend `ids` by each till or shop in which they restart, and a person's by the date."""
    scopes = {i: columns[i] for i in layout.scope_columns}
    dates = {
        index: scopes.pop(index).replace_values(map(strip_time, columns[index].values))
        for index in layout.scope_columns
        if DATE.match(columns[index].values[-1])
    }
    if dates:  # An order can have several shipping dates, so the most consistent column counts.
        index = min(dates, key=lambda index: _compute_conflict_rate(ids, dates[index]))
        scopes[index] = dates[index]
    for index, scope in scopes.items():
        if not (conflict_rate := _compute_conflict_rate(ids, scope)):
            continue
        name, scope_name = layout.id_name, layout.names[index]
        roles = {layout.names[column]: "order" for column in layout.get_columns("order")}
        layout.add_candidates(
            "columns",
            {
                f"A basket for each “{name}” and “{scope_name}”": roles | {scope_name: "order"},
                f"A basket for each “{name}”": roles | {scope_name: "skip"},
            },
        )
        noun = "dates" if index in dates else "values"
        conflict = f"The same “{name}” occurs with several {noun} in “{scope_name}”"
        if classify_name(name) == "person" if index in dates else conflict_rate > 0.02:
            layout.warnings.append(f"{conflict}, so both form the order id.")
            layout.roles[index] = "order"
            ids = combine_columns([ids, scope], progress)
        else:
            (layout.errors if conflict_rate > 0.02 else layout.warnings).append(
                f"{conflict}. If those are different baskets, give it the role Order id too."
            )
    return ids


def _compute_conflict_rate(ids: EncodedColumn, scope: EncodedColumn) -> float:
    """Return the fraction of `ids` that occur with several values of `scope`."""
    is_known = (ids.codes > 0) & (scope.codes > 0)
    id_codes, scope_codes = ids.codes[is_known], scope.codes[is_known]
    scope_by_id = np.zeros(len(ids.values), dtype=scope_codes.dtype)
    scope_by_id[id_codes] = scope_codes
    conflict_count = np.count_nonzero(np.bincount(id_codes[scope_by_id[id_codes] != scope_codes]))
    return float(conflict_count / max(1, int(np.count_nonzero(scope_by_id))))


def _normalize_ids(
    ids: EncodedColumn, has_item: np.ndarray, layout: Layout, progress: Progress
) -> EncodedColumn:
    """Replace 7.0 with 7, and NA and the labels of subtotals with the empty id."""
    text = "\n".join([*ids.values, ""])
    layout.errors += describe_rounding(text, "Order ids")
    lower = text.lower()
    if text not in (lower, text.upper()) and len(set(map(str.lower, ids.values))) < len(ids.values):
        layout.warnings.append("Order ids that differ only in letter case are kept apart.")
    missing = set() if layout.is_exact else {word for word in MISSING if f"\n{word}\n" in lower}
    if ".0\n" not in text and "total" not in lower and not missing:
        return ids
    item_counts = np.bincount(ids.codes[has_item], minlength=len(ids.values)).tolist()
    values = (
        ""
        if value.lower() in missing or not item_count and _SUBTOTAL.fullmatch(value)
        else re.sub(r"^(\d+)\.0$", r"\1", value)
        for value, item_count in zip(ids.values, item_counts, strict=True)
    )
    return ids.replace_values(values, progress)


def _fill_missing_ids(codes: np.ndarray, has_item: np.ndarray, layout: Layout) -> np.ndarray:
    """Forward-fill ids if each is given only once, as in pivot tables and merged cells."""
    if not (missing_count := np.count_nonzero((codes == 0) & has_item)):
        return codes
    lines = format_count(missing_count, "line")
    if np.bincount(codes)[1:].max(initial=0) == 1 and codes[(codes > 0) | has_item][0]:
        layout.warnings.append(f"{lines} with no order id went to the order above.")
        return np.where(has_item, np.maximum.accumulate(codes), codes)
    layout.errors.append(
        f"There is an item but no order id on {lines}. "
        "Fill in the ids, or give the role Order id to another column."
    )
    return codes


def _find_groups(
    items: EncodedColumn, levels: list[EncodedColumn], layout: Layout
) -> dict[str, list[str]]:
    """Return each item's most frequent category in each level, coarsest level first."""
    paths: dict[str, list[str]] = defaultdict(list)
    conflicts: set[str] = set()
    for codes, values in sorted(levels, key=lambda level: len(level.values)):
        keys = (items.codes.astype(np.int64) * len(values) + codes)[codes > 0]
        item_codes, group_codes = divmod(pd.Series(keys).value_counts().index, len(values))
        is_first = ~item_codes.duplicated()
        conflicts.update(items.values[code] for code in item_codes[~is_first] if code)
        for item, group in zip(item_codes[is_first], group_codes[is_first], strict=True):
            paths[items.values[item]].append(values[group])
    if conflicts:
        names = format_names(sorted(conflicts))
        layout.warnings.append(f"In several categories, and put in the most frequent: {names}.")
    return paths
