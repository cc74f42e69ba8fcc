"""Moves: candidate edits that can be combined freely, as threshold hiding uses them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp

from ...data.transactions import build_incidence
from ..edits import REMOVED, Edits


@dataclass(frozen=True, eq=False)
class Moves:
    """Move i edits `rows[i]`. The moves of a row are adjacent, and never share an item.

    A move is one or more changes, since dependent columns change together. Change j belongs to
    the move `owner[j]` and replaces the item `old[j]` by `new[j]`. With `drops_rows`, a move has
    no changes and removes its row.
    """

    rows: np.ndarray
    owner: np.ndarray
    old: np.ndarray
    new: np.ndarray
    drops_rows: bool = False

    @classmethod
    def from_deletions(cls, cells: sp.csr_array) -> Self:
        """Build a move that deletes each of `cells`, a matrix of rows × items."""
        rows, items = cells.sorted_indices().nonzero()
        return cls(rows, np.arange(len(rows)), items, np.full(len(rows), REMOVED))

    @classmethod
    def from_row_removals(cls, cells: sp.csr_array) -> Self:
        """Build a move that removes each row that has one of `cells`."""
        empty = np.zeros(0, dtype=np.intp)
        return cls(np.flatnonzero(np.diff(cells.indptr)), empty, empty, empty, drops_rows=True)

    @classmethod
    def from_parts(cls, parts: list[Self]) -> Self:
        starts = np.cumsum([0, *map(len, parts)])
        rows = np.concatenate([part.rows for part in parts])
        order = np.argsort(rows, kind="stable")
        owners = [part.owner + start for part, start in zip(parts, starts, strict=False)]
        return cls(
            rows[order],
            np.argsort(order)[np.concatenate(owners)],
            np.concatenate([part.old for part in parts]),
            np.concatenate([part.new for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def keys(self) -> np.ndarray:
        """A key for each move that identifies it in another set of moves too."""
        item = np.zeros(len(self), dtype=np.int64)
        np.maximum.at(item, self.owner, self.old)
        return _compute_keys(self.rows, item)

    def build_removed_matrix(self, item_count: int) -> sp.csr_array:
        """Return moves × items, true where a move removes the item from its row."""
        return build_incidence(self.owner, self.old, (len(self), item_count))

    def build_added_matrix(self, item_count: int) -> sp.csr_array:
        """Return moves × items, true where a move adds the item to its row."""
        is_added = self.new >= 0
        return build_incidence(self.owner[is_added], self.new[is_added], (len(self), item_count))

    def find_moves_on(self, cells: sp.csr_array) -> np.ndarray:
        """Return a mask of the moves that change one of `cells`, a matrix of rows × items."""
        change_keys = _compute_keys(self.rows[self.owner], self.old)
        is_hit = np.isin(change_keys, _compute_keys(*cells.nonzero()))
        return np.bincount(self.owner[is_hit], minlength=len(self)) > 0

    def to_edits(self, is_selected: np.ndarray) -> Edits:
        if self.drops_rows:
            return Edits(dropped_rows=self.rows[is_selected])
        is_made = is_selected[self.owner]
        return Edits(self.rows[self.owner[is_made]], self.old[is_made], self.new[is_made])


def _compute_keys(rows: np.ndarray, items: np.ndarray) -> np.ndarray:
    return rows.astype(np.int64) << 32 | items
