"""A table model over rule arrays, which formats only the visible rows."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from html import escape
from typing import Any, override

import numpy as np
import pandas as pd
from AnyQt.QtCore import QAbstractTableModel, QModelIndex, Qt

from ...core.data.itemsets import ITEM_SEPARATOR
from ...core.rules.ruleset import Rules
from ...core.utils.names import fold_name
from . import tooltips
from .colors import get_sensitivity_color, get_text_color

ITEMS_ROLE = Qt.ItemDataRole.UserRole  # the items of a rule's side, as (label, rating) pairs

_TITLES = {  # abbreviated as in Associate
    "Consequent": "→ Consequent",
    "Support": "Supp",
    "Confidence": "Conf",
    "Min. support": "Min. supp",
    "Max. support": "Max. supp",
    "Min. confidence": "Min. conf",
    "Max. confidence": "Max. conf",
}
_TOOLTIPS = {
    "Support": tooltips.SUPPORT,
    "Confidence": tooltips.CONFIDENCE,
    "Coverage": tooltips.COVERAGE,
    "Lift": tooltips.LIFT,
}
_ROOT_INDEX = QModelIndex()


def get_column_title(name: str) -> str:
    return _TITLES.get(name, name)


def compute_sort_order(
    rules: Rules, keys: np.ndarray, are_sides: bool, descending: bool
) -> np.ndarray:
    """Return the indices that sort `rules` by `keys`, which index itemsets if `are_sides`."""
    if are_sides:
        labels = np.array([item.label.casefold() for item in rules.items], dtype=object)
        used, inverse = np.unique(keys, return_inverse=True)
        ranks = rules.itemsets[used].gather_values(pd.factorize(labels, sort=True)[0], -1)
        keys = np.argsort(np.lexsort(ranks.T[::-1]))[inverse]
    elif keys.dtype.kind not in "biuf":
        keys = pd.factorize(keys, sort=True)[0]
    # Ties are broken by length, because longer rules are mostly redundant.
    sizes = rules.itemsets.sizes[rules.union].astype("i2")
    return np.lexsort([sizes, keys * (-1.0 if descending else 1.0)])


class RuleModel(QAbstractTableModel):
    """Shows the sides of the rules followed by `columns`, with its own sorting and filtering."""

    def __init__(self) -> None:
        super().__init__()
        self.rules: Rules | None = None
        self.visible_rules = np.zeros(0, dtype=np.intp)  # the index of the rule in each row
        self.names: list[str] = []
        self.sides: dict[str, np.ndarray] = {}
        self.columns: dict[str, np.ndarray] = {}
        self._order = self.visible_rules
        self._ratings: np.ndarray | None = None
        self._score_columns: Collection[str] = ()
        self._mask: np.ndarray | None = None
        self._filter_words: list[str] = []
        self._folded_labels: list[str] | None = None

    def set_rules(
        self,
        rules: Rules | None,
        columns: Mapping[str, np.ndarray],
        ratings: np.ndarray | None,
        scores: Collection[str],
        mask: np.ndarray | None,
    ) -> None:
        """Replace the content. The parameters are those of `RuleView.set_rules`."""
        self.beginResetModel()
        if rules is not self.rules:
            self._folded_labels, self._order = None, np.arange(len(rules or ()))
        self.rules, self._ratings, self._score_columns, self._mask = rules, ratings, scores, mask
        self.columns = {name: np.asarray(column) for name, column in columns.items()}
        if rules is None:
            self.sides = {}
        elif rules.are_itemsets:
            self.sides = {"Itemset": rules.right}
        else:
            self.sides = {"Antecedent": rules.left, "Consequent": rules.right}
        self.names = [*self.sides, *self.columns]
        self.visible_rules = self._filter_rules()
        self.endResetModel()

    def set_order(self, order: np.ndarray) -> None:
        self._order = order
        self._update_rows()

    def set_filter_text(self, text: str) -> None:
        """Keep only the rules in which each word of `text` is a substring of some item."""
        self._filter_words = [fold_name(word) for word in text.replace(",", " ").split()]
        self._update_rows()

    def set_mask(self, mask: np.ndarray | None) -> None:
        self._mask = mask
        self._update_rows()

    def _update_rows(self) -> None:
        self.beginResetModel()
        self.visible_rules = self._filter_rules()
        self.endResetModel()

    def _filter_rules(self) -> np.ndarray:
        rules, order = self.rules, self._order
        if self._mask is not None:
            order = order[self._mask[order]]
        if rules is not None and self._filter_words:
            self._folded_labels = self._folded_labels or [
                fold_name(item.label) for item in rules.items
            ]
            for word in self._filter_words:
                is_match = np.array([word in name for name in self._folded_labels], dtype=bool)
                has_match = np.asarray(rules.itemsets.gather_values(is_match, False).any(axis=1))
                order = order[has_match[rules.union[order]]]
        return order

    @override
    def rowCount(self, parent: QModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self.visible_rules)

    @override
    def columnCount(self, parent: QModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self.names)

    def is_numeric(self, name: str) -> bool:
        return name in self.columns and self.columns[name].dtype.kind in "iuf"

    @override
    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.names):
            return None
        name = self.names[section]
        if role == Qt.ItemDataRole.DisplayRole:
            return get_column_title(name)
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
        return _TOOLTIPS.get(name) if role == Qt.ItemDataRole.ToolTipRole else None

    @override
    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        name, rule = self.names[index.column()], self.visible_rules[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return self.format_cell(rule, name)
        if role == Qt.ItemDataRole.TextAlignmentRole:
            flag = Qt.AlignmentFlag
            return (
                flag.AlignRight if self.is_numeric(name) else flag.AlignLeft
            ) | flag.AlignVCenter
        if role == ITEMS_ROLE and name in self.sides:
            return self._list_items(rule, name)
        if role == Qt.ItemDataRole.ToolTipRole and name in self.sides:
            lines = (
                escape(label) + (f" <b>(rated {rating:g})</b>" if rating else "")
                for label, rating in self._list_items(rule, name)
            )
            return f"<p style='white-space:pre'>{'<br>'.join(lines)}</p>"
        if name in self._score_columns and self.columns[name][rule] > 0:
            if role == Qt.ItemDataRole.BackgroundRole:
                return get_sensitivity_color(self.columns[name][rule])
            if role == Qt.ItemDataRole.ForegroundRole:
                return get_text_color(self.columns[name][rule])
        return None

    def format_cell(self, rule: int, name: str) -> str:
        if name in self.sides:
            return ITEM_SEPARATOR.join(label for label, _ in self._list_items(rule, name))
        column = self.columns[name]
        value = column[rule]
        if column.dtype.kind == "f":
            if np.isnan(value):
                return ""
            if name in self._score_columns:
                return f"{value:.2f}"
            return f"{value:.2g}" if 0 < abs(value) < 0.001 else f"{value:.3f}"
        if column.dtype.kind == "b":
            return "yes" if value else "no"
        return f"{value:,}" if column.dtype.kind in "iu" else str(value)

    def _list_items(self, rule: int, name: str) -> list[tuple[str, float]]:
        assert self.rules is not None
        members = self.rules.itemsets.members[self.sides[name][rule]]
        return [
            (self.rules.items[i].label, 0.0 if self._ratings is None else float(self._ratings[i]))
            for i in members[members >= 0]
        ]
