"""Conversion of an original table and a release to transactions over the same items."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from Orange.data import DiscreteVariable, Table

from ..core.anonymity.generalization import ANY
from ..core.attacks.pair import UnminedColumn
from ..core.data.columns import ColumnKind
from ..core.data.transactions import Item, Transactions, find_item_indices
from ..core.evaluation.name_matching import match_names
from ..core.evaluation.pairing import MatchedPair, align_items, match_tables
from ..core.hierarchy.tree import SensitivityTree
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, scale_progress
from .anonymized import find_generalized_columns, relabel_like_release
from .clean import ROLES, Column, build_clean_table, iterate_columns
from .columns import ColumnAnalysis
from .data import (
    UNKNOWN_ITEMS,
    format_column,
    get_value_columns,
    is_baskets,
    to_checked_transactions,
    to_transactions,
)

# The label with which ARX and other tools suppress a cell.
_SUPPRESSED = "*"


@dataclass(frozen=True, eq=False)
class Original:
    """An original `table`, with its categorical `view` and the `transactions` of that view."""

    table: Table
    analysis: ColumnAnalysis
    view: Table
    transactions: Transactions

    @classmethod
    def from_table(cls, table: Table, analysis: ColumnAnalysis) -> Original:
        view = analysis.encode_table(table)
        return cls(table, analysis, view, to_checked_transactions(view))


def match_release(
    original: Original, release: Table, tree: SensitivityTree | None, progress: Progress
) -> tuple[MatchedPair, list[str]]:
    """Match `release` with `original`. Also return notes on what could not be matched.

    `tree` has the groups of a generalized release. Raise `PrivacyError` if unmatched names would
    make secrets appear hidden.
    """
    progress(0)
    if is_baskets(original.table) and not is_baskets(release) and release.domain.attributes:
        raise PrivacyError("The data has baskets, but the release does not. Read it with Baskets.")
    release, notes = _match_columns(original, release)
    progress(0.1)
    view = original.analysis.encode_table(release)
    released = _match_basket_items(original.transactions, to_transactions(view))
    progress(0.3)

    generalized = None
    if names := [] if is_baskets(view) else find_generalized_columns(original.view, view):
        labels = build_clean_table(
            [column for column in iterate_columns(view) if column.variable.name in names], len(view)
        )
        relabelled = relabel_like_release(original.table, labels, tree)
        # A value that every row has would duplicate each rule, so its column counts as omitted.
        constant = {Item(name, ANY) for name in names if labels.domain[name].values == (ANY,)}
        released, generalized = (
            data.reindex([item for item in data.items if item not in constant])
            for data in (released, to_transactions(original.analysis.encode_table(relabelled)))
        )
    progress(0.4)
    before, generalized, released = align_items(original.transactions, released, generalized)
    advice = " If they are groups, give the hierarchy." if names and tree is None else ""
    notes += _check_new_items(before, generalized, released, advice)
    kinds = original.analysis.kinds
    unmined = [
        column
        for column in _list_unmined_columns(original.table, release)
        if kinds[column.name] is not ColumnKind.CATEGORICAL
    ]
    step = scale_progress(progress, 0.5, 1)
    return match_tables(before, generalized, released, unmined, step), notes


def _list_unmined_columns(table: Table, release: Table) -> list[UnminedColumn]:
    """Return the numeric and text columns that both tables have."""
    columns = []
    for new in get_value_columns(release):
        if new.is_discrete or new.name == UNKNOWN_ITEMS or new.name not in table.domain:
            continue
        old = table.domain[new.name]
        before, after = table.get_column(old), release.get_column(new)
        if old.is_continuous and new.is_continuous:
            before, after = np.asarray(before, float), np.asarray(after, float)
            columns.append(UnminedColumn(new.name, before, after, True))
        elif old.is_string and new.is_string:
            texts = np.concatenate([before, after])
            codes = pd.factorize(texts)[0]
            before, after = np.split(
                np.where((codes < 0) | (texts == ""), np.nan, codes), [len(table)]
            )
            columns.append(UnminedColumn(new.name, before, after, False))
    return columns


def _match_columns(original: Original, release: Table) -> tuple[Table, list[str]]:
    """Return `release` with the original's spellings and without suppressed rows, and notes."""
    roles = ROLES[1:] if is_baskets(release) else ROLES
    columns = list(iterate_columns(release, roles))
    names = [column.variable.name for column in columns]
    spellings = match_names(names, list(original.analysis.kinds))
    matched: list[Column] = []
    for column, name in zip(columns, names, strict=True):
        # Two columns cannot take one name, so a second spelling of it stays unmatched.
        if name in spellings and spellings[name] not in names:
            names[len(matched)] = name = spellings[name]
        matched.append(_relabel_column(original, release, column, name))
    notes = _check_column_names(original, release, [n for n in names if n != UNKNOWN_ITEMS])

    is_kept = ~_find_suppressed_rows(original, matched, len(release))
    if matched == columns and is_kept.all():
        return release, notes
    matched = [replace(column, cells=column.cells[is_kept]) for column in matched]
    baskets = None
    if is_baskets(release):
        item_names = [variable.name for variable in release.domain.attributes]
        baskets = item_names, to_transactions(release).matrix[is_kept][:, : len(item_names)]
    return build_clean_table(matched, int(is_kept.sum()), baskets), notes


def _relabel_column(original: Original, release: Table, column: Column, name: str) -> Column:
    """Return `column` under `name`, with the original's spelling of each label.

    It becomes categorical if the original is, though a file may have loaded it as numbers or text.
    """
    variable = column.variable
    is_categorical = original.analysis.kinds.get(name) is ColumnKind.CATEGORICAL
    if name not in original.view.domain or (variable.is_continuous and not is_categorical):
        return (
            column if name == variable.name else replace(column, variable=variable.copy(name=name))
        )
    values = original.view.domain[name].values
    if variable.is_discrete and name == variable.name and set(values) >= set(variable.values):
        return column
    texts = pd.Series(format_column(release, variable), dtype=object)
    codes, labels = pd.factorize(texts.where(~texts.isin(["", "?"])))
    spellings = match_names(list(labels), values) | _match_numbers(list(labels), values)
    new_codes, new_labels = pd.factorize(np.array([spellings.get(x, x) for x in labels], object))
    cells = np.append(new_codes, np.nan)[codes]
    return Column(DiscreteVariable(name, list(new_labels)), cells, column.role)


def _match_numbers(labels: Sequence[str], values: Sequence[str]) -> dict[str, str]:
    """Map each label to the value that is the same number, since a file loads "007" as 7."""
    numbers = pd.to_numeric(list(values), errors="coerce")
    by_number = dict(zip(numbers.tolist(), values, strict=True))
    unmatched = sorted(set(labels).difference(values))
    numbers = pd.to_numeric(unmatched, errors="coerce")
    return {
        x: by_number[n] for x, n in zip(unmatched, numbers.tolist(), strict=True) if n in by_number
    }


def _check_column_names(original: Original, release: Table, names: Collection[str]) -> list[str]:
    """Return a note on extra columns. Refuse them if they may be renamed columns of the data."""
    extra = [name for name in names if name not in original.analysis.kinds]
    if not extra:
        return []
    if len(extra) == len(names) and not is_baskets(release):
        raise PrivacyError("The release has no column of the data. Is it the right table?")
    missing = [name for name in original.transactions.attributes if name not in names]
    if missing and not is_baskets(release):
        raise PrivacyError(
            f"The release's column {_format_names(extra)} cannot be matched with the data, and "
            f"the data's column {_format_names(missing)} is missing. Is it the right table? "
            "If so, give each of its columns the original name, or remove it."
        )
    return [f"The data lacks the release's column {_format_names(extra)}."]


def _find_suppressed_rows(original: Original, columns: list[Column], row_count: int) -> np.ndarray:
    """Return which rows have "*" in every column that uses it, if there are several of those."""
    known = set(original.transactions.items)
    masks = [
        column.cells == column.variable.values.index(_SUPPRESSED)
        for column in columns
        if column.variable.is_discrete
        and _SUPPRESSED in column.variable.values
        and Item(column.variable.name, _SUPPRESSED) not in known
    ]
    # A column of nothing but "*" was generalized completely, which suppresses no row.
    masks = [mask for mask in masks if not mask.all()]
    is_evident = len(masks) >= min(2, len(columns)) > 0
    return np.logical_and.reduce(masks) if is_evident else np.zeros(row_count, dtype=bool)


def _match_basket_items(original: Transactions, released: Transactions) -> Transactions:
    """Rename the basket items of `released` to the original's items with the same label."""
    if not released.is_baskets:
        return released
    # The randomized rows of a table are baskets of items such as "sex=Female".
    by_label = {item.label: item for item in original.items}
    labels = [item.value for item in released.items if not item.attribute]
    spellings = match_names(labels, list(by_label))
    renamed = [
        item if item.attribute else by_label.get(spellings.get(item.value, item.value), item)
        for item in released.items
    ]
    items = tuple(dict.fromkeys(renamed))
    if items == released.items:
        return released
    return released.map_items(items, find_item_indices(renamed, items))


def _check_new_items(
    original: Transactions, generalized: Transactions, released: Transactions, advice: str
) -> list[str]:
    """Return a note on items that only the release has. Refuse it if too few others remain."""
    is_known = (original.item_counts > 0) | (generalized.item_counts > 0)
    new_items = np.flatnonzero((released.item_counts > 0) & ~is_known)
    if not len(new_items):
        return []
    names = _format_names([released.items[item].label for item in new_items])
    new_share = released.item_counts[new_items].sum() / released.matrix.nnz
    if new_share == 1 or (released.is_baskets and new_share > 0.5):
        raise PrivacyError(
            f"The values of the release cannot be matched with those of the data: {names}. "
            f"Is it the right table?{advice}"
        )
    return [
        f"The release has values that the data lacks: {names}. "
        f"Each is read as the missing values that its rows had, if any.{advice}"
    ]


def _format_names(names: Sequence[str]) -> str:
    return f"“{names[0]}”" + f" (and {len(names) - 1:,} more)" * (len(names) > 1)
