"""The data while a published method edits it, one pattern after another."""

from functools import cached_property

import numpy as np

from ....data.counting import ItemBits, unpack_bits
from ....data.transactions import UNKNOWN
from ...edits import Edits
from ...problem import HidingProblem
from .adapter import list_patterns


class PatternEditor:
    """Tracks which rows certainly, and which possibly, have the items of the sensitive rules.

    `row_sizes` and `item_counts` count the certain items, after the edits so far.
    """

    def __init__(self, problem: HidingProblem) -> None:
        self.data = data = problem.data
        self.row_sizes, self.item_counts = np.diff(data.matrix.indptr), data.item_counts.copy()
        members, _ = list_patterns(problem)
        self._tracked_items = np.unique(members[members >= 0])
        self._index_of = np.full(data.n_items, -1)
        self._index_of[self._tracked_items] = np.arange(len(self._tracked_items))
        self._certain_bits = ItemBits(data.matrix[:, self._tracked_items]).bits
        self._unknown_bits = np.zeros_like(self._certain_bits)
        self._edits: list[np.ndarray] = [np.zeros((3, 0), dtype=np.intp)]

    def find_certain_rows(self, items: np.ndarray) -> np.ndarray:
        """Return a mask of the rows that certainly have all of `items`."""
        return self._intersect_bits(self._certain_bits[self._index_of[items]])

    def find_possible_rows(self, items: np.ndarray) -> np.ndarray:
        """Return a mask of the rows that possibly have all of `items`."""
        indices = self._index_of[items]
        return self._intersect_bits(self._initial_bits[indices] | self._unknown_bits[indices])

    def select_shortest_rows(self, rows: np.ndarray, count: int) -> np.ndarray:
        """Return the `count` of `rows` that have the fewest items, earlier rows first."""
        return rows[np.argsort(self.row_sizes[rows], kind="stable")[:count]]

    def select_most_frequent(self, items: np.ndarray) -> int:
        return int(items[np.argmax(self.item_counts[items])])

    def remove_item(self, rows: np.ndarray, item: int, new: int) -> None:
        """Replace `item` by REMOVED or UNKNOWN in those of `rows` that still have it."""
        rows = rows[self.find_certain_rows(np.array([item]))[rows]]
        if not len(rows):
            return
        self._clear_items(rows, np.full(len(rows), item), new)
        if new == UNKNOWN:
            self._mark_unknown(rows, item)

    def make_item_possible(self, rows: np.ndarray, item: int) -> None:
        """Make `item` unknown in those of `rows` that certainly lack it.

        In a table, that blanks the other value in its column.
        """
        rows = rows[~self.find_possible_rows(np.array([item]))[rows]]
        column = self.data.item_columns[item]
        if column >= 0:
            self._clear_items(rows, self.data.cells[rows, column], UNKNOWN)
        else:
            self._record_edits(rows, item, UNKNOWN)
        self._mark_unknown(rows, item)

    def get_edits(self) -> Edits:
        return Edits(*np.hstack(self._edits))

    @cached_property
    def _initial_bits(self) -> np.ndarray:
        """The rows that possibly have each tracked item, before any edit."""
        return ItemBits(self.data.fill_unknowns().matrix[:, self._tracked_items]).bits

    def _intersect_bits(self, bits: np.ndarray) -> np.ndarray:
        return unpack_bits(np.bitwise_and.reduce(bits), self.data.n_rows)

    def _clear_items(self, rows: np.ndarray, items: np.ndarray, new: int) -> None:
        self._record_edits(rows, items, new)
        self.row_sizes[rows] -= 1
        np.subtract.at(self.item_counts, items, 1)
        is_tracked = self._index_of[items] >= 0
        word, bit = _locate_bits(rows[is_tracked])
        np.bitwise_and.at(self._certain_bits, (self._index_of[items[is_tracked]], word), ~bit)

    def _mark_unknown(self, rows: np.ndarray, item: int) -> None:
        """Mark `item` as possible in `rows`. A blank cell may have any value of its column."""
        column = self.data.item_columns[item]
        same_column = np.flatnonzero(self.data.item_columns[self._tracked_items] == column)
        marks = np.zeros(self._unknown_bits.shape[1], dtype=np.uint64)
        np.bitwise_or.at(marks, *_locate_bits(rows))
        self._unknown_bits[same_column if column >= 0 else self._index_of[item]] |= marks

    def _record_edits(self, rows: np.ndarray, old: np.ndarray | int, new: int) -> None:
        self._edits.append(np.array(np.broadcast_arrays(rows, old, new), dtype=np.intp))


def _locate_bits(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the word index and the bit mask of each row."""
    return rows >> 6, np.uint64(1) << (rows & 63).astype(np.uint64)
