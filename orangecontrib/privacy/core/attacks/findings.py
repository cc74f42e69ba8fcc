"""False findings: pairs of items and shares of values that a release misrepresents."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ..data.counting import count_itemsets
from ..data.pairs import count_pairs, get_pair_counts
from ..data.transactions import Transactions
from ..rules.significance import SIGNIFICANCE, compute_p_values
from ..utils.arrays import divide_or_zero, expand_ranges
from ..utils.progress import Progress, ignore_progress, scale_progress

# A pair with a lift between 1 / MIN_EFFECT and MIN_EFFECT is not a finding.
MIN_EFFECT = 1.2
# The original has a finding's direction only if its lift differs from 1 by more than this.
LIFT_TOLERANCE = 0.05
# With a lower expected count, a pair can be absent by chance.
MIN_EXPECTED_COUNT = 10
# Relative to the share. Three standard errors are added to it.
SHARE_TOLERANCE = 0.1
# With a lower expected count, not even the absence of a pair is significant.
_MIN_TESTED_COUNT = 1
# Past this many bits for each entry of the data, counting all pairs at once is quicker.
_MAX_BITSET_WORK = 4000


class PairFindings(NamedTuple):
    """Pairs of item indices, as the rows of two-column arrays.

    `false` pairs are significant in the release, after Bonferroni correction, in a direction that
    the original lacks. `impossible` pairs are in the release, but absent from the original
    although chance would give them `MIN_EXPECTED_COUNT` rows.
    """

    false: np.ndarray
    impossible: np.ndarray


class FindingsCheck:
    """Compares releases with `original`. They must be indexed by the same items."""

    def __init__(self, original: Transactions, progress: Progress = ignore_progress) -> None:
        self.original, self._progress = original, progress

    def compute_lifts(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the lift in the original of each item `first[i]` with `second[i]`."""
        matrix, pairs = self.original.matrix, np.column_stack([first, second])
        poll = scale_progress(self._progress, 0, 0)
        if len(pairs) * matrix.shape[0] < _MAX_BITSET_WORK * matrix.nnz:
            joint = count_itemsets(matrix, pairs, poll)
        else:
            items, index = np.unique(first, return_inverse=True)
            joint = get_pair_counts(count_pairs(matrix, poll, items), index, second)
        return divide_or_zero(joint, compute_expected_counts(self.original, first, second))

    def compare_pairs(
        self, released: Transactions, progress: Progress = ignore_progress
    ) -> PairFindings:
        """Find the misrepresented pairs, among the items that are frequent enough in both."""
        original, totals, row_count = self.original, released.item_counts, released.n_rows
        items = np.flatnonzero(np.minimum(totals, original.item_counts) >= MIN_EXPECTED_COUNT)
        level = SIGNIFICANCE / max(1, len(items) * (len(items) - 1) // 2)
        is_changed = self._find_changed_items(released)[items]
        changed_index, changed_items = np.cumsum(is_changed) - 1, np.flatnonzero(is_changed)
        step = scale_progress(progress, 0, 0.7)
        pair_counts = count_pairs(released.matrix[:, items], step, changed_items)

        # Pairs that chance would give a row are all tested, and rarer ones only if they occur.
        shares = np.maximum(totals / row_count, original.item_counts / original.n_rows)[items]
        min_product = _MIN_TESTED_COUNT / max(row_count, original.n_rows)
        common = np.array(list_expected_pairs(shares, min_product))
        common = common[:, is_changed[common].any(axis=0)]
        common = np.where(is_changed[common[0]], common, common[::-1])
        joint = get_pair_counts(pair_counts, changed_index[common[0]], common[1])
        # No single row of two tested items is less probable than 1 in `row_count`.
        present = pair_counts.tocoo()
        is_repeated = present.data >= (2 if level < 1 / row_count else 1)
        rare = np.array([changed_items[present.row[is_repeated]], present.col[is_repeated]])
        is_rare = shares[rare].max(axis=0) < min_product / shares[rare].min(axis=0)
        is_rare &= (rare[0] < rare[1]) | ~is_changed[rare[1]]
        first, second = items[np.hstack([common, rare[:, is_rare]])]
        joint = np.append(joint, present.data[is_repeated][is_rare])
        progress(0.8)

        # A p-value is at least the probability of the table itself, which is quicker to compute.
        log_probability = _compute_log_probability(joint, totals[first], totals[second], row_count)
        is_expected = compute_expected_counts(original, first, second) >= MIN_EXPECTED_COUNT
        is_relevant = (log_probability < np.log(level)) | is_expected
        first, second, joint, is_expected = (
            a[is_relevant] for a in (first, second, joint, is_expected)
        )
        old_lift = self.compute_lifts(first, second)
        lift = joint / compute_expected_counts(released, first, second)
        is_higher = (lift > MIN_EFFECT) & (old_lift < 1 + LIFT_TOLERANCE)
        is_lower = (lift < 1 / MIN_EFFECT) & (old_lift > 1 - LIFT_TOLERANCE)
        changed = np.flatnonzero(is_higher | is_lower)
        progress(0.9)
        p_values = compute_p_values(
            np.where(is_higher, joint, totals[first] - joint)[changed],
            totals[first[changed]],
            np.where(is_higher, totals[second], row_count - totals[second])[changed],
            row_count,
        )
        pairs = np.sort(np.column_stack([first, second]), axis=1)
        is_impossible = (old_lift == 0) & is_expected & (joint > 0)
        return PairFindings(pairs[changed[p_values < level]], pairs[is_impossible])

    def _find_changed_items(self, released: Transactions) -> np.ndarray:
        """Return a mask of items such that every pair whose table changed has one of them."""
        tables = (self.original, released)
        is_changed = self.original.item_counts != released.item_counts
        # The sum of random hashes over an item's pairs changes if any of their counts does.
        hashes = np.random.default_rng(0).integers(1 << 62, size=len(is_changed)) * ~is_changed
        before, after = (data.matrix.T @ (data.matrix @ hashes) for data in tables)
        return is_changed | (before != after) | (released.n_rows != self.original.n_rows)

    def compute_share_bounds(
        self, is_withheld: np.ndarray, row_count: int, strictness: float = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the lowest and highest share of each item in a release of `row_count` rows.

        A share may lie between that in the original and that in its rows with none of the items
        in the mask `is_withheld`, give or take a tolerance, which `strictness` divides.
        """
        original = self.original
        is_other_row = ~(original.matrix @ is_withheld)
        others = original.take(np.flatnonzero(is_other_row)) if is_other_row.any() else original
        low, high = np.sort([data.item_counts / data.n_rows for data in (original, others)], axis=0)
        tolerance = (SHARE_TOLERANCE * high + 3 * np.sqrt(high / row_count)) / strictness
        return low - tolerance, high + tolerance

    def find_distorted_shares(self, released: Transactions, is_withheld: np.ndarray) -> np.ndarray:
        """Return the values of columns whose share of the rows is out of bounds in `released`."""
        low, high = self.compute_share_bounds(is_withheld, released.n_rows)
        share = released.item_counts / released.n_rows
        is_distorted = (share > 0) & ((share < low) | (share > high))
        return np.flatnonzero(is_distorted & (released.item_columns >= 0))

    def compute_total_changes(self, released: Transactions) -> np.ndarray:
        """Return the relative change in each item's total. It is 0 unless both tables have it."""
        before, after = self.original.item_counts, released.item_counts
        return divide_or_zero((after - before) * (after > 0), before)


def compute_expected_counts(
    data: Transactions, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """Return the count of each item `first[i]` with `second[i]` if the two were independent."""
    return data.item_counts[first] * data.item_counts[second] / data.n_rows


def list_expected_pairs(totals: np.ndarray, min_product: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each pair of indices whose positive `totals` multiply to at least `min_product`."""
    order = np.argsort(totals, kind="stable")
    starts = np.searchsorted(totals[order], min_product / totals[order])
    starts = np.maximum(starts, np.arange(1, len(order) + 1))
    first, second = expand_ranges(starts, len(order) - starts)
    return order[first], order[second]


def _compute_log_probability(
    joint: np.ndarray, first_total: np.ndarray, second_total: np.ndarray, row_count: int
) -> np.ndarray:
    """Return the hypergeometric log-probability of each 2 × 2 table."""
    log_factorial = gammaln(np.arange(row_count + 1) + 1)
    first_only, second_only = first_total - joint, second_total - joint
    cells = (joint, first_only, second_only, row_count - first_total - second_only, row_count)
    margins = (first_total, second_total, row_count - first_total, row_count - second_total)
    return sum(log_factorial[n] for n in margins) - sum(log_factorial[n] for n in cells)
