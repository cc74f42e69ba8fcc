"""A release under construction."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from ....data.transactions import Transactions


@dataclass(frozen=True, eq=False)
class Draft:
    """The rows of the original with the indices `rows`, edited to `data`.

    `source_rows` is rows × columns, with the original row from which each cell was copied.
    `omitted` maps each column that was left out to the reason. `is_edited` says whether anything
    was done besides leaving out whole columns and items.
    """

    data: Transactions
    rows: np.ndarray
    source_rows: np.ndarray
    omitted: Mapping[str, str] = field(default_factory=dict)
    has_false_cells: bool = False
    has_swaps: bool = False
    is_edited: bool = False

    @classmethod
    def from_data(cls, data: Transactions) -> Self:
        rows = np.arange(data.n_rows, dtype=np.int32)
        return cls(data, rows, np.broadcast_to(rows[:, None], (len(rows), len(data.attributes))))

    def remove_rows(self, removed: np.ndarray) -> Self:
        """Leave out the rows in `removed`, which is a mask or an array of indices."""
        kept = np.delete(np.arange(len(self.rows)), removed)
        data, rows, source_rows = self.data.take(kept), self.rows[kept], self.source_rows[kept]
        return replace(self, data=data, rows=rows, source_rows=source_rows, is_edited=True)

    def remove_items(self, is_removed: np.ndarray) -> Self:
        """Remove the items in the mask `is_removed` from every row."""
        if not self.data.item_counts[is_removed].any():
            return self
        return replace(self, data=self.data.clear_items(is_removed))

    def delete_entries(self, entries: sp.csr_array) -> Self:
        """Remove `entries`, a matrix of rows × items."""
        matrix = (self.data.matrix > entries).sorted_indices()
        return replace(self, data=replace(self.data, matrix=matrix), is_edited=True)

    def copy_cells(self, rows: np.ndarray, sources: np.ndarray, is_copied: np.ndarray) -> Self:
        """Overwrite the columns `is_copied[i]` of row `rows[i]` with those of row `sources[i]`."""
        cells, source_rows = self.data.cells.copy(), self.source_rows.copy()
        for array in (cells, source_rows):
            array[rows] = np.where(is_copied, array[sources], array[rows])
        data = replace(self.data, matrix=self._build_matrix(np.arange(len(cells)), cells))
        has_false_cells = self.has_false_cells or bool(len(rows))
        return replace(
            self,
            data=data,
            source_rows=source_rows,
            has_false_cells=has_false_cells,
            is_edited=True,
        )

    def preview_copies(
        self, rows: np.ndarray, sources: np.ndarray, is_copied: np.ndarray
    ) -> sp.csr_array:
        """Return the items of `rows` as `copy_cells` would leave them. Rows may repeat."""
        cells = self.data.cells
        return self._build_matrix(rows, np.where(is_copied, cells[sources], cells[rows]))

    def _build_matrix(self, rows: np.ndarray, cells: np.ndarray) -> sp.csr_array:
        """Return the basket items of `rows`, together with `cells`."""
        data = self.data
        matrix = Transactions.from_cells(data.items, cells).matrix
        if data.is_baskets:
            matrix = matrix + data.matrix[rows] @ sp.diags_array(data.item_columns < 0, dtype=bool)
            matrix.eliminate_zeros()
        return matrix.sorted_indices()
