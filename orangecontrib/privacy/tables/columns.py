"""The classification of an Orange table's columns, and the categorical view that is analysed."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from Orange.data import DiscreteVariable, Domain, Table, Variable
from Orange.preprocess.discretize import EqualFreq

from ..core.data.columns import ColumnKind, classify_labels, classify_numbers
from ..core.data.transactions import Item
from ..core.utils.progress import Progress, ignore_progress, iterate_with_progress
from .data import UNKNOWN_ITEMS, format_column, get_value_columns, is_baskets

# The default of Orange's equal-frequency discretization.
BIN_COUNT = 4


@dataclass(frozen=True, eq=False)
class ColumnAnalysis:
    """The kind of each column of a table, by name. Basket items are not columns.

    `bins` has the discretized variable of each numeric column. A numeric column with at most
    `BIN_COUNT` distinct values has none, and is analysed value by value.
    """

    kinds: dict[str, ColumnKind]
    bins: dict[str, DiscreteVariable]

    @classmethod
    def from_table(cls, table: Table, progress: Progress = ignore_progress) -> Self:
        kinds, bins = {}, {}
        for variable in iterate_with_progress(get_value_columns(table), progress, 1):
            if variable.name == UNKNOWN_ITEMS and is_baskets(table):
                continue
            kinds[variable.name] = kind = _classify_column(table, variable)
            if kind is ColumnKind.NUMERIC:
                cells = np.asarray(table.get_column(variable), dtype=float)
                known = cells[~np.isnan(cells), None]
                if len(np.unique(known)) > BIN_COUNT:
                    column = Table.from_numpy(Domain([variable]), known)
                    bins[variable.name] = EqualFreq(n=BIN_COUNT)(column, variable)
        return cls(kinds, bins)

    def get_names(self, *kinds: ColumnKind) -> list[str]:
        """Return the names of the columns of any of `kinds`."""
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def with_named_values(self, table: Table, items: Iterable[Item]) -> Self:
        """Make each numeric column categorical if one of `items` names a value: `code=17`."""
        values_by_column: dict[str, set[str]] = {}
        for name, value in items:
            if self.kinds.get(name) is ColumnKind.NUMERIC:
                values_by_column.setdefault(name, set()).add(value)
        named = {
            name: ColumnKind.CATEGORICAL
            for name, values in values_by_column.items()
            if not values.isdisjoint(format_column(table, table.domain[name]))
        }
        bins = {name: binned for name, binned in self.bins.items() if name not in named}
        return replace(self, kinds=self.kinds | named, bins=bins) if named else self

    def encode_table(self, table: Table, exclude: Collection[str] = ()) -> Table:
        """Return the categorical view of the analysed table, or of a release of it.

        Text becomes categories, and numbers become the bins of the analysed table. Identifiers,
        free text and the columns in `exclude` are left out. Basket items are unchanged.
        """
        excluded = {*exclude, *self.get_names(ColumnKind.IDENTIFIER, ColumnKind.FREE_TEXT)}
        if not any(
            variable.name in excluded or (variable.name in self.kinds and not variable.is_discrete)
            for variable in get_value_columns(table)
        ):
            return table
        domain = table.domain
        roles: list[list[Variable]] = []
        arrays = []
        for variables in (domain.attributes, domain.class_vars, domain.metas):
            if variables is domain.attributes and not roles and is_baskets(table):
                roles.append(list(variables))
                arrays.append(table.X)
                continue
            columns = [self._encode_column(table, v) for v in variables if v.name not in excluded]
            array = np.empty((len(table), len(columns)), dtype=object if len(roles) == 2 else float)
            for index, (_, cells) in enumerate(columns):
                array[:, index] = cells
            roles.append([variable for variable, _ in columns])
            arrays.append(array)
        view = Table.from_numpy(Domain(*roles), *arrays, attributes=table.attributes)
        view.name = table.name
        return view

    def _encode_column(self, table: Table, variable: Variable) -> tuple[Variable, np.ndarray]:
        name = variable.name
        if variable.is_discrete or name not in self.kinds:
            return variable, table.get_column(variable)
        if name in self.bins and variable.is_continuous:
            cells = np.asarray(table.get_column(variable), dtype=float)
            binned = self.bins[name]
            codes = np.searchsorted(binned.compute_value.points, cells, side="right")
            return DiscreteVariable(name, binned.values), np.where(np.isnan(cells), np.nan, codes)
        codes, labels = _factorize_labels(table, variable)
        return DiscreteVariable(name, labels), np.where(codes < 0, np.nan, codes)


def _classify_column(table: Table, variable: Variable) -> ColumnKind:
    if variable.is_continuous:
        cells = np.asarray(table.get_column(variable), dtype=float)
        return classify_numbers(variable.name, cells, variable.is_time)
    if variable.is_discrete:
        cells = np.asarray(table.get_column(variable), dtype=float)
        counts = np.bincount(cells[~np.isnan(cells)].astype(np.intp))
        labels = [variable.values[code] for code in np.flatnonzero(counts)]
        return classify_labels(variable.name, labels, counts[counts > 0], True)
    codes, labels = _factorize_labels(table, variable)
    return classify_labels(variable.name, labels, np.bincount(codes[codes >= 0]), False)


def _factorize_labels(table: Table, variable: Variable) -> tuple[np.ndarray, list[str]]:
    """Return each cell's index into the sorted labels of a column, or -1 if it is unknown."""
    texts = np.array(format_column(table, variable), dtype=object)
    codes, labels = pd.factorize(np.where((texts == "") | (texts == "?"), None, texts), sort=True)
    return codes, list(labels)
