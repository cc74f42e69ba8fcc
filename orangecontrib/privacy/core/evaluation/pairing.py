"""An original and a release, matched by the labels of items and the content of rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from ..attacks.pair import Pair, UnminedColumn
from ..data.transactions import (
    MERGED_SEPARATOR,
    Item,
    Transactions,
    build_incidence,
    find_item_indices,
)
from ..utils.progress import Progress
from .row_matching import UNMATCHED, has_same_order, match_rows


@dataclass(frozen=True, eq=False, kw_only=True)
class MatchedPair(Pair):
    """A pair with `source_rows`: the original row of each released row, or `UNMATCHED`."""

    source_rows: np.ndarray

    @cached_property
    def matched_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """The original rows that have a partner, and those partners in the release."""
        released_rows = np.flatnonzero(self.source_rows != UNMATCHED)
        return self.source_rows[released_rows], released_rows

    @cached_property
    def expanded_original(self) -> Transactions:
        """The original, with the new labels of the release beside the values they stand for."""
        if self.generalized is self.original and not self.label_members.nnz:
            return self.original
        is_renamed = self.generalized.item_counts == 0
        renames = (self.label_members > 0).multiply(is_renamed[:, None]).T
        matrix = self.original.matrix + self.generalized.matrix + self.original.matrix @ renames
        return Transactions(self.items, sp.csr_array(matrix).sorted_indices())

    @cached_property
    def expanded_release(self) -> Transactions:
        """The release, with the original values that each new label stands for beside it."""
        if not self.label_members.nnz:
            return self.released
        matrix = self.released.matrix
        return Transactions(
            self.items, (matrix + matrix @ (self.label_members > 0)).sorted_indices()
        )

    @cached_property
    def label_members(self) -> sp.csr_array:
        """Items × items: the number of rows in which a new label stands for a missing value.

        Merged and generalized labels are traced through `generalized`, and renamed values through
        the matched rows. A pair counts if it covers half of the rows of either item.
        """
        original, generalized, released = self.original, self.generalized, self.released
        is_missing = (released.item_counts == 0) & (original.item_columns >= 0)
        is_new = (original.item_counts == 0) & (released.item_counts > 0)
        is_generalized = generalized.item_counts > 0
        shape = (original.n_items, original.n_items)
        counts = sp.csr_array(shape, dtype=np.int64)
        for is_label, labelled, (original_rows, rows) in (
            (is_new & is_generalized, generalized, (slice(None), slice(None))),
            (is_new & ~is_generalized, released, self.matched_rows),
        ):
            for column in np.unique(original.item_columns[is_label & (original.item_columns >= 0)]):
                old, new = original.cells[original_rows, column], labelled.cells[rows, column]
                is_pair = (old >= 0) & (new >= 0) & is_missing[old] & is_label[new]
                ones = np.ones(is_pair.sum(), dtype=np.int64)
                counts += sp.csr_array((ones, (new[is_pair], old[is_pair])), shape=shape)
        entries = counts.tocoo()
        label_totals = np.where(is_generalized, generalized.item_counts, released.item_counts)
        smaller = np.minimum(label_totals[entries.row], original.item_counts[entries.col])
        is_member = 2 * entries.data >= smaller
        mask = build_incidence(entries.row[is_member], entries.col[is_member], shape)
        return sp.csr_array(counts.multiply(mask))

    @cached_property
    def representatives(self) -> np.ndarray:
        """For each item, itself, or the most frequent original value that it stands for."""
        representatives = np.arange(len(self.items))
        if len(labels := np.flatnonzero(np.diff(self.label_members.indptr))):
            representatives[labels] = np.ravel(self.label_members[labels].argmax(axis=1))
        return representatives


def align_items(
    original: Transactions, released: Transactions, generalized: Transactions | None
) -> tuple[Transactions, Transactions, Transactions]:
    """Return the original, its generalized form and the release, indexed by the same items.

    The generalized form also gets the merged values of `released`. It is the returned original
    itself if there are none and `generalized` is None.
    """
    source = generalized or original
    items = tuple(dict.fromkeys((*original.items, *source.items, *released.items)))
    merges = _find_merges(source.items, released.items)
    original = original.reindex(items)
    if not merges and not generalized:
        return original, original, released.reindex(items)
    mapping = find_item_indices([merges.get(item, item) for item in source.items], items)
    return original, source.map_items(items, mapping), released.reindex(items)


def match_tables(
    original: Transactions,
    generalized: Transactions,
    released: Transactions,
    unmined_columns: Sequence[UnminedColumn],
    progress: Progress,
) -> MatchedPair:
    """Match the rows of tables from `align_items`, on the columns and items that were released."""
    is_released, columns = released.item_counts > 0, original.item_columns
    items = np.flatnonzero(is_released | (np.isin(columns, columns[is_released]) & (columns >= 0)))
    before, after = generalized.matrix[:, items], released.matrix[:, items]
    return MatchedPair(
        original,
        generalized,
        released,
        tuple(unmined_columns),
        is_aligned=has_same_order(before, after),
        source_rows=match_rows(before, after, columns[items], progress),
    )


def _find_merges(original: Sequence[Item], released: Sequence[Item]) -> dict[Item, Item]:
    """Map each original value that the release has only within "A or B" to that merged item."""
    known = set(original)
    missing = known.difference(released)
    return {
        member: item
        for item in released
        if item.attribute and MERGED_SEPARATOR in item.value and item not in known
        for member in _split_label(item, missing)
    }


def _split_label(merged: Item, values: set[Item]) -> list[Item]:
    """Split a merged label into `values`, whose own labels may contain the separator."""
    parts = merged.value.split(MERGED_SEPARATOR)
    max_length = 1 + max((item.value.count(MERGED_SEPARATOR) for item in values), default=0)
    splits: dict[int, list[Item]] = {0: []}  # By the number of parts consumed.
    for start in range(len(parts)):
        for stop in range(start + 1, min(start + max_length, len(parts)) + 1):
            member = Item(merged.attribute, MERGED_SEPARATOR.join(parts[start:stop]))
            if start in splits and member in values:
                splits.setdefault(stop, [*splits[start], member])
    return splits.get(len(parts), [])
