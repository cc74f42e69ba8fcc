"""Transactions: the core's representation of both categorical tables and baskets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from ..utils.arrays import iterate_batches

UNKNOWN = -1
"""The code of an unknown cell, in every array of item or value codes."""
MERGED_SEPARATOR = " or "
"""Joins the labels of merged values, as in "Depression or Anxiety"."""
_BATCH_ENTRIES = 1 << 16


class Item(NamedTuple):
    """A value of a categorical column, or a basket item, whose `attribute` is empty."""

    attribute: str
    value: str

    @property
    def label(self) -> str:
        """The item in the format of the Associate add-on."""
        return f"{self.attribute}={self.value}" if self.attribute else self.value


def build_incidence(rows: np.ndarray, items: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    """Return a boolean matrix that is true at each (row, item) pair. Pairs may repeat."""
    return sp.csr_array((np.ones(len(rows), dtype=bool), (rows, items)), shape=shape)


def find_item_indices(items: Sequence[Item], candidates: Sequence[Item]) -> np.ndarray:
    """Return the index of each item in `candidates`, or -1 if it is absent."""
    indices = {item: index for index, item in enumerate(candidates)}
    return np.array([indices.get(item, -1) for item in items], dtype=np.int32)


@dataclass(frozen=True, eq=False)
class Transactions:
    """A rows × items incidence matrix. An item is identified by its index in `items`.

    `matrix` is boolean, with sorted indices and no stored zeros. `unknown` has the same format
    and marks the items that a basket may contain. A table does not need it: a row with no value
    of a column may have any of its values. Mining counts an unknown item as absent.
    """

    items: tuple[Item, ...]
    matrix: sp.csr_array
    unknown: sp.csr_array | None = None

    @classmethod
    def from_cells(cls, items: Sequence[Item], cells: np.ndarray) -> Transactions:
        """Build a table from a rows × columns array of item indices and `UNKNOWN`."""
        is_known = cells >= 0
        indices = cells[is_known].astype(np.int32, copy=False)
        indptr = np.zeros(len(cells) + 1, dtype=np.int32 if cells.size < 2**31 else np.int64)
        np.cumsum(np.count_nonzero(is_known, axis=1), out=indptr[1:])
        shape = (len(cells), len(items))
        matrix = sp.csr_array((np.ones(len(indices), bool), indices, indptr), shape)
        matrix.sum_duplicates()
        return cls(tuple(items), matrix)

    @property
    def n_rows(self) -> int:
        return int(self.matrix.shape[0])

    @property
    def n_items(self) -> int:
        return len(self.items)

    @cached_property
    def attributes(self) -> tuple[str, ...]:
        """The names of the categorical columns."""
        return tuple(dict.fromkeys(item.attribute for item in self.items if item.attribute))

    @cached_property
    def is_baskets(self) -> bool:
        """Whether any item is a basket item. There may also be categorical columns."""
        return any(not item.attribute for item in self.items)

    @cached_property
    def item_columns(self) -> np.ndarray:
        """The index in `attributes` of each item's column, or -1 for a basket item."""
        indices = {name: index for index, name in enumerate(self.attributes)}
        return np.array([indices.get(item.attribute, -1) for item in self.items], dtype=np.intp)

    @cached_property
    def cells(self) -> np.ndarray:
        """The categorical columns as a rows × columns array of item indices and `UNKNOWN`."""
        column_count, indptr = len(self.attributes), self.matrix.indptr
        cells = np.full((self.n_rows, column_count), UNKNOWN, dtype=np.int32)
        for rows in iterate_batches(np.diff(indptr), _BATCH_ENTRIES) if column_count else ():
            bounds = indptr[rows.start : rows.stop + 1]
            items = self.matrix.indices[bounds[0] : bounds[-1]]
            columns = self.item_columns[items]
            row_offsets = np.arange(rows.start, rows.stop) * column_count
            flat_indices = np.repeat(row_offsets, np.diff(bounds)) + columns
            categorical = columns >= 0 if self.is_baskets else slice(None)
            cells.reshape(-1)[flat_indices[categorical]] = items[categorical]
        return cells

    @cached_property
    def item_counts(self) -> np.ndarray:
        """The number of rows that contain each item."""
        return np.bincount(self.matrix.indices, minlength=self.n_items)

    @property
    def has_uniform_size(self) -> bool:
        """Whether the rows are baskets that all have the same number of items."""
        return self.is_baskets and len(np.unique(np.diff(self.matrix.indptr))) == 1

    @cached_property
    def csc_matrix(self) -> sp.csc_array:
        """`matrix` in column-major format, for access to the rows of an item."""
        return self.matrix.tocsc()

    def find_rows_with(self, items: Sequence[int] | np.ndarray) -> np.ndarray:
        """Return the sorted indices of the rows that contain all `items`. Ignores padding (-1)."""
        indptr, indices = self.csc_matrix.indptr, self.csc_matrix.indices
        rows = None
        for item in sorted((i for i in items if i >= 0), key=lambda i: self.item_counts[i]):
            item_rows = indices[indptr[item] : indptr[item + 1]]
            rows = item_rows if rows is None else rows[np.isin(rows, item_rows, kind="table")]
        return np.arange(self.n_rows) if rows is None else rows

    def fill_unknowns(self) -> Transactions:
        """Add every item that a row may contain. Counts in the result are maximum supports."""
        categorical = np.flatnonzero(self.item_columns >= 0)
        column_items = build_incidence(
            self.item_columns[categorical], categorical, (len(self.attributes), self.n_items)
        )
        possible = self.matrix + sp.csr_array(self.cells == UNKNOWN) @ column_items
        if self.unknown is not None:
            possible = possible + self.unknown
        possible.sort_indices()
        return Transactions(self.items, possible)

    def take(self, rows: np.ndarray) -> Transactions:
        """Return the transactions selected by the indices or the mask `rows`."""
        unknown = None if self.unknown is None else self.unknown[rows]
        return replace(self, matrix=self.matrix[rows], unknown=unknown)

    def map_items(self, items: Sequence[Item], item_mapping: np.ndarray) -> Transactions:
        """Replace item i with `items[item_mapping[i]]`, or drop it if `item_mapping[i]` is -1."""
        kept = np.flatnonzero(item_mapping >= 0)
        mapping = build_incidence(kept, item_mapping[kept], (self.n_items, len(items)))
        unknown = None if self.unknown is None else (self.unknown @ mapping).sorted_indices()
        return Transactions(tuple(items), (self.matrix @ mapping).sorted_indices(), unknown)

    def clear_items(self, is_cleared: np.ndarray) -> Transactions:
        """Remove the items in the mask `is_cleared` from all rows. Item indices do not change."""
        if not is_cleared.any():
            return self
        return self.map_items(self.items, np.where(is_cleared, -1, np.arange(self.n_items)))

    def reindex(self, items: Sequence[Item]) -> Transactions:
        """Index the transactions by `items`, matched by name. Other items are dropped."""
        if tuple(items) == self.items:
            return self
        return self.map_items(items, find_item_indices(self.items, items))
