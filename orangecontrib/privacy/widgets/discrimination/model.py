"""The table of contexts, which formats only the visible rows."""

from html import escape
from typing import Any, NamedTuple, override

import numpy as np
from AnyQt.QtCore import QModelIndex, Qt
from Orange.data import Table
from Orange.widgets.utils.itemmodels import AbstractSortTableModel

from ..utils import tooltips

EMPTY_CONTEXT = "All rows"
_ROOT_INDEX = QModelIndex()


class _Column(NamedTuple):
    name: str  # in the table of rules
    title: str
    number_format: str  # "" for text
    tooltip: str


COLUMNS = (
    _Column(
        "Protected Group",
        "Group",
        "",
        "The rows that are compared with all others in the context.\n"
        "For a proxy, these are the rows with the proxy, in the protected group or not.",
    ),
    _Column("Context", "Context", "", "Only the rows with all of these values are compared."),
    _Column(
        "Selection Ratio",
        "Four-Fifths\nRule",
        "",
        "It fails if the group avoids the outcome less than 0.8 times as often as the others.\n"
        "If 45% of women and 60% of men get a loan, the ratio is 0.75, and the rule fails.",
    ),
    _Column(
        "Extended Lift",
        "Extended\nLift",
        ".2f",
        "The group's rate divided by the rate of all rows in the context.\n"
        "If 60% of women and 40% of all applicants are denied, it is 1.5.",
    ),
    _Column(
        "Risk Difference",
        "Risk\nDifference",
        "+.1%",
        "The group's rate minus that of the others.\n"
        "If 60% of women and 30% of men are denied, it is 30 percentage points.",
    ),
    _Column(
        "Risk Ratio",
        "Risk\nRatio",
        ".2f",
        "The group's rate divided by that of the others.\n"
        "If 60% of women and 30% of men are denied, it is 2.",
    ),
    _Column(
        "P-value",
        "P-value",
        ".2g",
        "The chance of so large a gap if the outcome had nothing to do with the group.\n"
        "A star marks a gap that is significant, given how many contexts were searched:\n"
        "among 100 contexts, that takes a p-value below 0.0005.",
    ),
    _Column("Lift", "Lift", ".2f", tooltips.LIFT),
)


class ContextModel(AbstractSortTableModel):
    """Shows the result of `find_discrimination`. A `rule` parameter is a row of that table."""

    def __init__(self) -> None:
        super().__init__()
        self._columns: dict[str, np.ndarray] = {}

    def set_table(self, table: Table | None) -> None:
        self.beginResetModel()
        self.resetSorting()
        self._columns = {}
        if table is not None:
            variables = (*table.domain.attributes, *table.domain.metas)
            self._columns = {variable.name: table.get_column(variable) for variable in variables}
        self.endResetModel()

    @override
    def rowCount(self, parent: QModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self._columns.get("Context", ()))

    @override
    def columnCount(self, parent: QModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(COLUMNS)

    @override
    def sortColumnData(self, column: int) -> np.ndarray:
        cells = self._columns.get(COLUMNS[column].name, np.zeros(0))
        if COLUMNS[column].name == "Context":
            # General contexts precede specific ones.
            return np.array([f"{text.count(', '):04}{text}" for text in cells])
        return cells.astype(str) if cells.dtype == object else np.nan_to_num(cells, nan=-1)

    @override
    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return section + 1 if role == Qt.ItemDataRole.DisplayRole else None
        if role == Qt.ItemDataRole.DisplayRole:
            return COLUMNS[section].title
        return COLUMNS[section].tooltip if role == Qt.ItemDataRole.ToolTipRole else None

    @override
    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        rule, column = self.mapToSourceRows(index.row()), COLUMNS[index.column()]
        if role == Qt.ItemDataRole.DisplayRole:
            return self.format_cell(rule, column)
        if role == Qt.ItemDataRole.ToolTipRole:
            return f"<p style='white-space:pre'>{escape(self.describe_rule(rule))}</p>"
        if role == Qt.ItemDataRole.TextAlignmentRole and column.number_format:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return None

    def format_cell(self, rule: int, column: _Column) -> str:
        value, proxy = self._columns[column.name][rule], self._columns["Proxy"][rule]
        match column.name:
            case "Protected Group":
                return f"{proxy}\n(proxy for {value})" if proxy else value
            case "Context":
                return value or EMPTY_CONTEXT
            case _ if column.name != "Lift" and np.isnan(self._columns["Risk Difference"][rule]):
                return "–"
            case "Selection Ratio":
                verdict = "✗ fails" if self._columns["Fails Four-Fifths"][rule] else "passes"
                return f"{verdict}: {_format_number(value, '.2f')}"
            case "P-value":
                text = "< 0.0001" if value < 0.0001 else format(value, column.number_format)
                return f"{text} *" if self._columns["Significant"][rule] else text
        return _format_number(value, column.number_format)

    def format_label(self, rule: int) -> str:
        """Return the compared value and the context of `rule`, for the plot."""
        proxy, group, context = (
            self._columns[name][rule] for name in ("Proxy", "Protected Group", "Context")
        )
        return f"{f'{proxy} (proxy)' if proxy else group}: {context or EMPTY_CONTEXT.lower()}"

    def describe_rule(self, rule: int) -> str:
        """Return the rates of `rule` and its measures with their intervals, on several lines."""
        row = {name: cells[rule] for name, cells in self._columns.items()}
        lines = [self.format_label(rule)]
        if row["Proxy"]:
            share = f"{row['Protected Share']:.0%}"
            lines.append(f"{share} of these rows have {row['Protected Group']}.")
        if np.isnan(row["Risk Difference"]):
            return "\n".join([*lines, "There are no rows to compare."])
        lines.append(
            f"{row['Consequent']} in {row['Group Rate']:.1%} of the {row['Group Size']:,.0f} rows, "
            f"and in {row['Other Rate']:.1%} of the other {row['Other Size']:,.0f}."
        )
        for name in ("Extended Lift", "Risk Difference", "Risk Ratio", "Selection Ratio"):
            number_format = "+.1%" if name == "Risk Difference" else ".2f"
            value, low, high = (
                _format_number(row[name + suffix], number_format)
                for suffix in ("", " Low", " High")
            )
            lines.append(f"{name.capitalize()}: {value} (95% interval: {low} to {high})")
        return "\n".join(lines)


def _format_number(value: float, number_format: str) -> str:
    return "–" if np.isnan(value) else format(value, number_format).replace("%", " pts")
