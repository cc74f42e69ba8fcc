"""The tree of alerts: a row for each rated value, and under it one for each most general rule."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import override

import numpy as np
from AnyQt.QtCore import QSignalBlocker, Qt
from AnyQt.QtGui import QPainter, QPaintEvent
from AnyQt.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from ...core.scoring.alerts import Decision, Scope
from ...core.scoring.triage import get_rule_keys
from ..utils import tooltips
from ..utils.colors import get_faint_color, get_sensitivity_color, get_text_color
from ..utils.text_table import format_html_table
from .decisions import format_decision
from .tasks import Triage

_COLUMN_TOOLTIPS = {
    "Alerts by rated value": "Expand a value to see its most general rules.",
    "Rating": "The rating of the value.",
    "Rules": "The alerts in the group. A rule with two sensitive values is in two groups.",
    "Undecided": "The alerts that you have neither marked nor dismissed.",
    "Withheld": "The alerts that are not in Publishable Rules.",
    "Significant": (
        "Whether a most general rule is unlikely to be due to chance, or how many are.\n"
        "For example, a rule that holds in 9 of 10 rows may be chance; in 900 of 1,000 it is not."
    ),
    "Lift": tooltips.LIFT,
    "Decision": "Your decision on the group, and its reason.",
}
_RATING, _SIGNIFICANT, _DECISION = 1, 5, 7
_UNDECIDED = 1  # the column of `AlertGroups.counts`
_NUMBER_ALIGNMENT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_MAX_SUBGROUPS = 500  # listed under one value
_MAX_REPORTED_GROUPS = 100


class _GroupItem(QTreeWidgetItem):
    """A row for the alerts that `item` causes, among the specific forms of `rule` if it is set."""

    def __init__(self, scope: Scope, item: int, rule: int | None, cells: list[str]) -> None:
        super().__init__(cells)
        self.scope, self.item, self.rule = scope, item, rule
        for column in range(1, _DECISION):
            self.setTextAlignment(column, _NUMBER_ALIGNMENT)
        for column in (0, _DECISION):
            self.setToolTip(column, cells[column] and f"<p>{escape(cells[column])}</p>")


class GroupView(QTreeWidget):
    """Subgroups are created on expansion. Selection and expansion persist across results."""

    def __init__(self) -> None:
        super().__init__(uniformRowHeights=True, alternatingRowColors=True)
        self._triage: Triage | None = None
        self._only_undecided = False
        self._decisions: Mapping[Scope, Decision] = {}
        self.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.setHeaderLabels(_COLUMN_TOOLTIPS)
        header = self.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column, tooltip in enumerate(_COLUMN_TOOLTIPS.values()):
            self.headerItem().setToolTip(column, tooltip)
            if 0 < column < _DECISION:
                self.headerItem().setTextAlignment(column, _NUMBER_ALIGNMENT)
                header.setSectionResizeMode(column, QHeaderView.ResizeMode.ResizeToContents)
        self.setColumnWidth(_DECISION, 24 * self.fontMetrics().averageCharWidth())
        self.itemExpanded.connect(self._add_subgroups)

    def set_triage(self, triage: Triage | None, only_undecided: bool = False) -> None:
        """Show the groups of `triage`, without emitting `itemSelectionChanged`."""
        selected, position = set(self.get_scopes()), self.verticalScrollBar().value()
        expanded = {row.scope for row in self._iterate_rows() if row.isExpanded()}
        self._triage, self._only_undecided = triage, only_undecided
        with QSignalBlocker(self):
            self.clear()
            if triage is None:
                return
            self._decisions = {decision.scope: decision for decision in triage.decisions}
            self.setColumnHidden(_SIGNIFICANT, triage.is_significant is None)
            self._add_groups(triage)
            for row in self._iterate_rows():
                if row.scope in expanded:
                    self._add_subgroups(row)
                    row.setExpanded(True)
                if row.scope in selected:
                    row.setSelected(True)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(position)

    def get_scopes(self) -> list[Scope]:
        return [row.scope for row in self.selectedItems()]

    def find_selected_rules(self) -> np.ndarray | None:
        """Return a mask of the rules in the selected groups, or None if none is selected."""
        if self._triage is None or not (rows := self.selectedItems()):
            return None
        rules, causes = self._triage.scored.job.rules, self._triage.classification.causes
        mask = np.zeros(len(rules), dtype=bool)
        for item in {row.item for row in rows}:
            members = causes.rule_indices[causes.item_indices == item]
            general = [row.rule for row in rows if row.item == item]
            if None not in general:
                members = members[rules[members].is_specific_form_of(rules[np.array(general)])]
            mask[members] = True
        return mask

    def to_html(self) -> str:
        """Return the rows of the values as an HTML table."""
        columns = [index for index in range(self.columnCount()) if not self.isColumnHidden(index)]
        count = self.topLevelItemCount()
        items = [self.headerItem(), *map(self.topLevelItem, range(count)[:_MAX_REPORTED_GROUPS])]
        header, *rows = ([item.text(column) for column in columns] for item in items)
        footer = f"<p>… and {count - len(rows):,} more</p>" * (count > len(rows))
        return format_html_table(header, rows) + footer

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.topLevelItemCount():
            painter = QPainter(self.viewport())
            painter.setPen(get_faint_color(self.palette()))
            text = "No alert is undecided." if self._only_undecided else "There are no alerts."
            painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, text)
            painter.end()

    def _iterate_rows(self) -> Iterator[_GroupItem]:
        for group in map(self.topLevelItem, range(self.topLevelItemCount())):
            yield group
            children = map(group.child, range(group.childCount()))
            yield from (child for child in children if isinstance(child, _GroupItem))

    def _add_groups(self, triage: Triage) -> None:
        """Add the values: first those with a significant rule, then by rating and by size."""
        groups, items = triage.groups, triage.scored.job.rules.items
        general_items = triage.classification.causes.item_indices[groups.general_causes]
        significant = np.bincount(general_items, triage.is_significant, len(items))[groups.items]
        ratings = triage.scored.scores.item_ratings[groups.items]
        for index in np.lexsort([-groups.counts[:, 0], -ratings, significant == 0]):
            item, rating, counts = groups.items[index], ratings[index], groups.counts[index]
            if self._only_undecided and not counts[_UNDECIDED]:
                continue
            scope = Scope(value=items[item].label)
            cells = [scope.value, f"{rating:g}", *(f"{count:,}" for count in counts)]
            cells += [f"{significant[index]:,.0f}", "", self._format_decision(scope)]
            row = _GroupItem(scope, item, None, cells)
            row.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
            if rating:
                row.setBackground(_RATING, get_sensitivity_color(rating))
                row.setForeground(_RATING, get_text_color(rating))
            self.addTopLevelItem(row)

    def _add_subgroups(self, group: _GroupItem) -> None:
        """Add the most general rules of `group`: the significant ones first, then by lift."""
        if group.childCount() or (triage := self._triage) is None:
            return
        job, groups, causes = triage.scored.job, triage.groups, triage.classification.causes
        rule_indices, counts = causes.rule_indices[groups.general_causes], groups.general_counts
        lifts = job.measures.get("Lift", np.full(len(job.rules), np.nan))[rule_indices]
        is_significant = np.zeros(len(lifts), dtype=bool)
        if triage.is_significant is not None:
            is_significant = triage.is_significant
        is_listed = causes.item_indices[groups.general_causes] == group.item
        is_listed &= counts[:, _UNDECIDED] >= self._only_undecided
        order = np.lexsort([-counts[:, 0], -lifts, ~is_significant])
        order = order[is_listed[order]]
        shown = order[:_MAX_SUBGROUPS]
        for index, key in zip(shown, get_rule_keys(job.rules[rule_indices[shown]]), strict=True):
            scope = Scope(key, group.scope.value)
            cells = [scope.rule_label, "", *(f"{count:,}" for count in counts[index])]
            cells.append("yes" if is_significant[index] else "no")
            cells.append("" if np.isnan(lifts[index]) else f"{lifts[index]:.2f}")
            cells.append(self._format_decision(scope))
            group.addChild(_GroupItem(scope, group.item, rule_indices[index], cells))
        if omitted_count := len(order) - len(shown):
            text = f"… and {omitted_count:,} more. Select the value to list all its rules below."
            QTreeWidgetItem(group, [text]).setFlags(Qt.ItemFlag.NoItemFlags)

    def _format_decision(self, scope: Scope) -> str:
        return format_decision(self._decisions[scope]) if scope in self._decisions else ""
