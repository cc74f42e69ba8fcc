"""How the entries of a release, and the findings that they support, differ from the original's."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..attacks.findings import FindingsCheck
from ..data.transactions import Transactions
from ..utils.arrays import divide_or_zero
from ..utils.progress import Progress
from .pairing import MatchedPair


class Distribution(NamedTuple):
    """The share of the rows that have each value, with the most changed column first."""

    columns: list[str]
    values: list[str]
    before: np.ndarray
    after: np.ndarray


class FalseFindings(NamedTuple):
    """What a release misrepresents, as item indices. The pairs are rows of two-column arrays.

    `total_changes` has the relative change in the total of each item that both tables have.
    """

    false_pairs: np.ndarray
    impossible_pairs: np.ndarray
    distorted_items: np.ndarray
    total_changes: np.ndarray

    def get_scores(self) -> dict[str, float]:
        return {
            "false_findings": len(self.false_pairs),
            "impossible_combinations": len(self.impossible_pairs),
            "distorted_shares": len(self.distorted_items),
            "max_total_change": float(np.abs(self.total_changes).max(initial=0)),
        }


def find_false_findings(
    pair: MatchedPair, withheld_values: tuple[int, ...], progress: Progress
) -> FalseFindings:
    """Compare a release that has rows with the original, merged and generalized in the same way."""
    check, released = FindingsCheck(pair.generalized, lambda _: progress(0)), pair.released
    # The rows of a value that no longer occurs may have been omitted with it.
    is_withheld = np.isin(np.arange(len(pair.items)), withheld_values)
    return FalseFindings(
        *check.compare_pairs(released, progress),
        check.find_distorted_shares(released, is_withheld),
        check.compute_total_changes(released),
    )


def compute_dissimilarities(pair: MatchedPair) -> dict[str, float]:
    """Return the number of edits and the three dissimilarities, by the keys of their measures."""
    before, after = pair.original, pair.released
    old_rows, new_rows = pair.matched_rows
    old_sizes, new_sizes = np.diff(before.matrix.indptr), np.diff(after.matrix.indptr)
    # A matched pair of rows counts at the larger of its two sizes, and any other row at its own.
    overlap = int(np.minimum(old_sizes[old_rows], new_sizes[new_rows]).sum())
    cell_count = before.matrix.nnz + after.matrix.nnz - overlap
    cell_count += _count_new_unknowns(before.take(old_rows), after.take(new_rows))
    edits = cell_count - before.matrix[old_rows].multiply(after.matrix[new_rows]).nnz
    entry_count = max(1, before.matrix.nnz)
    count_changes = int(np.abs(before.item_counts - after.item_counts).sum())
    return {
        "edits": edits,
        "histogram_dissimilarity": count_changes / entry_count,
        "size_dissimilarity": abs(before.matrix.nnz - after.matrix.nnz) / entry_count,
        "content_dissimilarity": edits / max(1, cell_count),
    }


def _count_new_unknowns(before: Transactions, after: Transactions) -> int:
    """Count the basket items that are absent in `before` and unknown in the same row of `after`."""
    if after.unknown is None:
        return 0
    possible = before.matrix if before.unknown is None else before.matrix + before.unknown
    return int(after.unknown.nnz - after.unknown.multiply(possible).nnz)


def compute_distribution(pair: MatchedPair) -> Distribution:
    """Return the shares of all values. A basket item is its own column, and "?" is unknown."""
    data = pair.original
    column_count = len(data.attributes)
    before, after = (
        divide_or_zero(np.append(table.item_counts, (table.cells < 0).sum(axis=0)), table.n_rows)
        for table in (data, pair.released)
    )
    columns = np.where(
        data.item_columns < 0, column_count + np.arange(data.n_items), data.item_columns
    )
    columns = np.append(columns, np.arange(column_count))
    changes = np.bincount(columns, np.abs(after - before))
    order = np.lexsort((columns, -changes[columns]))
    order = order[(before + after)[order] > 0]
    names = [item.attribute or item.value for item in data.items] + list(data.attributes)
    values = [item.value if item.attribute else "present" for item in data.items]
    values += ["?"] * column_count
    return Distribution(
        [names[i] for i in order], [values[i] for i in order], before[order], after[order]
    )
