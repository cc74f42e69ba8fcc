"""Changes to the items of rows."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ..data.transactions import UNKNOWN, Transactions, build_incidence

REMOVED = -2

_create_empty = partial(np.zeros, 0, dtype=np.intp)


@dataclass(frozen=True, eq=False)
class Edits:
    """In row `rows[i]`, the item `old[i]` is replaced by `new[i]`: an item, REMOVED or UNKNOWN.

    In a table, REMOVED and UNKNOWN both leave the cell blank. In baskets, an item that the
    row lacked may become UNKNOWN too. `dropped_rows` are left out of the release.
    """

    rows: np.ndarray = field(default_factory=_create_empty)
    old: np.ndarray = field(default_factory=_create_empty)
    new: np.ndarray = field(default_factory=_create_empty)
    dropped_rows: np.ndarray = field(default_factory=_create_empty)

    def get_kept_rows(self, row_count: int) -> np.ndarray:
        return np.delete(np.arange(row_count), self.dropped_rows)

    def apply(self, data: Transactions) -> Transactions:
        shape = data.matrix.shape
        is_added = self.new >= 0
        matrix = data.matrix > build_incidence(self.rows, self.old, shape)
        matrix = matrix + build_incidence(self.rows[is_added], self.new[is_added], shape)
        unknown = data.unknown
        is_marked = (self.new == UNKNOWN) & (data.item_columns[self.old] < 0)
        if is_marked.any():
            marks = build_incidence(self.rows[is_marked], self.old[is_marked], shape)
            unknown = marks if unknown is None else unknown + marks
        edited = Transactions(data.items, matrix.sorted_indices(), unknown)
        return edited.take(self.get_kept_rows(data.n_rows)) if len(self.dropped_rows) else edited
