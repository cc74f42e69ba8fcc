"""Clean tables, which carry nothing of their source but the visible cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp
from Orange.data import (
    ContinuousVariable,
    DiscreteVariable,
    Domain,
    StringVariable,
    Table,
    TimeVariable,
    Variable,
)

from ..core.utils.progress import Progress, ignore_progress, iterate_with_progress
from .data import build_basket_table

ROLES = ("attributes", "class_vars", "metas")
# The value of `adjust_decimals` in a variable whose number of decimals was never set.
_DECIMALS_UNSET = 2


@dataclass(frozen=True, eq=False)
class Column:
    """A variable with its cells. `role` is one of `ROLES`."""

    variable: Variable
    cells: np.ndarray
    role: str


def iterate_columns(table: Table, roles: Sequence[str] = ROLES) -> Iterator[Column]:
    for role in roles:
        for variable in getattr(table.domain, role):
            yield Column(variable, table.get_column(variable), role)


def build_clean_table(
    columns: Sequence[Column],
    n_rows: int,
    baskets: tuple[Sequence[str], sp.csr_array] | None = None,
    progress: Progress = ignore_progress,
) -> Table:
    """Build a table with new variables, new row ids, its own memory and no attributes.

    Values that no row has are left out, since headers and pickles would show them.
    `baskets` gives the item names and the boolean matrix of a sparse table.
    """
    cleaned = [_clean_column(column) for column in iterate_with_progress(columns, progress, 1)]
    variables, arrays = [], []
    for role in ROLES:
        role_columns = [column for column in cleaned if column.role == role]
        array = np.empty((n_rows, len(role_columns)), dtype=object if role == "metas" else float)
        for index, column in enumerate(role_columns):
            progress(1)
            array[:, index] = column.cells
        variables.append([column.variable for column in role_columns])
        arrays.append(array)
    if baskets is not None:
        items = build_basket_table(*baskets)
        variables[0], arrays[0] = items.domain.attributes, items.X
    return Table.from_numpy(Domain(*variables), *arrays)


def _clean_column(column: Column) -> Column:
    old, cells = column.variable, column.cells
    if old.is_discrete:
        codes, present = pd.factorize(np.asarray(cells, dtype=float), sort=True)
        cells = np.where(codes < 0, np.nan, codes)
        variable = DiscreteVariable(old.name, [old.values[int(value)] for value in present])
    elif old.is_time:
        variable = TimeVariable(old.name, have_date=old.have_date, have_time=old.have_time)
        variable.timezone = old.timezone
    elif old.is_continuous:
        variable = ContinuousVariable(old.name)
        if old.adjust_decimals != _DECIMALS_UNSET:
            variable.number_of_decimals = old.number_of_decimals
    else:
        variable = StringVariable(old.name)
    return Column(variable, cells, column.role)
