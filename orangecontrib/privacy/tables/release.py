"""The result of hiding as the table that may be handed out."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from Orange.data import DiscreteVariable, StringVariable, Table

from ..core.data.transactions import MERGED_SEPARATOR
from ..core.hiding.result import HidingResult
from ..core.utils.progress import Progress, iterate_with_progress
from .clean import ROLES, Column, build_clean_table, iterate_columns
from .data import UNKNOWN_ITEMS, format_unknown_items, is_baskets


@dataclass(frozen=True, eq=False)
class ReleaseContent:
    """The `columns` of a release and, for baskets, its item names and their boolean matrix."""

    columns: list[Column]
    baskets: tuple[list[str], sp.csr_array] | None
    row_count: int

    @classmethod
    def from_result(
        cls, table: Table, result: HidingResult, omitted: Collection[str], progress: Progress
    ) -> Self:
        """Combine the edits of `result` with the columns of `table` that it did not analyse."""
        released, has_items = result.released, is_baskets(table)
        columns = []
        for column in iterate_columns(table, ROLES[1:] if has_items else ROLES):
            progress(0)
            name = column.variable.name
            if name not in omitted and not (has_items and name == UNKNOWN_ITEMS):
                columns.append(_build_column(column, result))
        if not has_items:
            return cls(columns, None, released.n_rows)
        is_present = released.item_counts > 0
        if released.unknown is not None and released.unknown.nnz:
            is_present[released.unknown.indices] = True
            texts = np.array(format_unknown_items(released), dtype=object)
            columns.append(Column(StringVariable(UNKNOWN_ITEMS), texts, "metas"))
        items = np.flatnonzero(is_present & (released.item_columns < 0))
        names = [released.items[item].value for item in items]
        return cls(columns, (names, released.matrix[:, items]), released.n_rows)

    def compute_shuffled_order(self, seed: int, progress: Progress) -> np.ndarray:
        """Return a random order of the rows that does not depend on their present order.

        The rows are first sorted by a hash of their content, so the seed cannot undo the shuffle.
        """
        hashes = np.zeros(self.row_count, dtype=np.uint64)
        if self.baskets is not None:
            names, matrix = self.baskets
            hashes += matrix @ pd.util.hash_array(np.array(names, dtype=object))
        for column in iterate_with_progress(self.columns, progress, 1):
            cells = np.asarray(column.cells, dtype=object if column.variable.is_string else float)
            hashes = pd.util.hash_array(hashes) + pd.util.hash_array(cells)
        permutation = np.random.default_rng([seed, self.row_count]).permutation(self.row_count)
        return np.argsort(hashes, kind="stable")[permutation]

    def to_table(self, order: np.ndarray, progress: Progress) -> Table:
        columns = [replace(column, cells=column.cells[order]) for column in self.columns]
        baskets = self.baskets and (self.baskets[0], self.baskets[1][order])
        table = build_clean_table(columns, len(order), baskets, progress)
        table.name = "sanitized data"
        return table


def _build_column(column: Column, result: HidingResult) -> Column:
    released, variable = result.released, column.variable
    if variable.name not in released.attributes:
        return replace(column, cells=column.cells[result.kept_rows])
    index = released.attributes.index(variable.name)
    if result.source_rows is not None:
        return replace(column, cells=column.cells[result.source_rows[:, index]])
    items = np.flatnonzero(released.item_columns == index)
    labels = [released.items[item].value for item in items]
    # A merged value takes the position of its first member.
    position = {label: position for position, label in enumerate(labels)}
    is_merged = items >= result.problem.data.n_items
    ranks = [
        position.get(label.partition(MERGED_SEPARATOR)[0], rank) if is_merged[rank] else rank
        for rank, label in enumerate(labels)
    ]
    order = np.argsort(ranks, kind="stable")
    labels, codes = [labels[rank] for rank in order], np.full(released.n_items + 1, -1)
    codes[items[order]] = np.arange(len(order))
    codes = codes[released.cells[:, index]]
    if variable.is_string:
        return replace(column, cells=np.array([*labels, ""], dtype=object)[codes])
    cells = np.where(codes < 0, np.nan, codes)
    return Column(DiscreteVariable(variable.name, labels), cells, column.role)
