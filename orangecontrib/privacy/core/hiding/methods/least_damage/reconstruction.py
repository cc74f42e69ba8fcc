"""Running a recipient's repairs on a release, before a recipient does."""

import numpy as np
import scipy.sparse as sp

from ....attacks.pair import Pair, UnminedColumn
from ....attacks.recipient import Recipient
from ....attacks.repairs import BY_ORDER, Repairs
from ....data.dependencies import find_revealing_columns, find_sorted_items
from ....data.transactions import Transactions, build_incidence
from ....rules.ruleset import Rules
from ....utils.progress import Progress
from ...problem import HidingProblem

# After a repair, rules keep this share of their margin, since recipients use other models.
REMAINING_MARGIN = 0.25
# In a table with up to this many rows × values, a few corrected cells can use up the margin. So
# a further repair is tried, which fills and corrects all columns at once by regression.
MAX_REGRESSION_ENTRIES, REGRESSION_CONFIDENCE, MIN_REGRESSION_ROWS = 100_000, 0.9, 30


class ReconstructionCheck:
    """A recipient of releases made from `merged`, the problem's data with some values merged."""

    def __init__(self, problem: HidingProblem, merged: Transactions) -> None:
        self._problem, self._merged = problem, merged
        self._original = problem.data.reindex(merged.items)
        sensitive = problem.sensitive
        self._hidden = sensitive[sensitive.is_strong(problem.thresholds)].reindex(merged.items)
        self._is_sorted = find_sorted_items(merged)
        # No edit hides a rule from the row order if all its columns are sorted. Shuffling does.
        is_all_sorted = np.all(self._hidden.itemsets.gather_values(self._is_sorted, True), axis=1)
        self._is_all_sorted = is_all_sorted[self._hidden.union]

    def find_restored_rules(
        self, released: Transactions, progress: Progress
    ) -> tuple[Rules, sp.csr_array]:
        """Return the rules that a repair restores, and rows × items of the edits that it undoes."""
        problem, hidden = self._problem, self._hidden
        rows, old = (self._original.matrix > released.matrix).nonzero()
        edited = {released.items[item].attribute for item in np.unique(old)} - {""}
        numeric = problem.numeric_columns
        omitted = {name for name, other in problem.derivations if other in edited}
        omitted.update(find_revealing_columns(problem.data, numeric, edited, progress))
        others = (UnminedColumn(n, cells, cells, True) for n, cells in numeric if n not in omitted)
        recipient = Recipient(Pair(self._original, self._merged, released, tuple(others)), hidden)
        progress(0)
        repairs = Repairs(recipient, hidden, progress)
        if not released.is_baskets and released.n_rows * released.n_items <= MAX_REGRESSION_ENTRIES:
            repaired = _repair_by_regression(released, hidden.count_items() > 0, progress)
            repairs.add_repair("regression", repaired)

        is_restored, is_undone = np.zeros(len(hidden), dtype=bool), np.zeros(len(rows), dtype=bool)
        for margin in (REMAINING_MARGIN * problem.options.margin, 0):
            restored = repairs.find_recovered_rules(
                problem.thresholds.apply_margin(margin), progress
            )
            restored[BY_ORDER] &= ~self._is_all_sorted
            for repair, mask in restored.items():
                if mask.any():
                    is_restored |= mask
                    is_unavoidable = self._is_sorted[old] & (repair == BY_ORDER)
                    is_undone |= repairs.find_restored_entries(repair, rows, old) & ~is_unavoidable
        is_undone &= hidden[is_restored].count_items()[old] > 0
        undone = build_incidence(rows[is_undone], old[is_undone], released.matrix.shape)
        return hidden[is_restored], undone


def _repair_by_regression(
    released: Transactions, is_target: np.ndarray, progress: Progress
) -> Transactions:
    """Fill unknowns and correct unlikely cells, in the columns of the items in `is_target`."""
    from sklearn.linear_model import LogisticRegression  # Slow to import when Orange starts.

    cells, matrix = released.cells.copy(), released.matrix.toarray()
    for column in np.unique(released.item_columns[is_target]):
        progress(0)
        target, features = cells[:, column], matrix[:, released.item_columns != column]
        is_known = target >= 0
        value_count = len(np.unique(target[is_known]))
        has_enough_rows = is_known.sum() >= max(MIN_REGRESSION_ROWS, 3 * value_count)
        if has_enough_rows and value_count > 1 and features.shape[1]:
            model = LogisticRegression(max_iter=500).fit(features[is_known], target[is_known])
            probabilities = model.predict_proba(features)
            is_changed = ~is_known | (probabilities.max(axis=1) >= REGRESSION_CONFIDENCE)
            target[is_changed] = model.classes_[probabilities.argmax(axis=1)][is_changed]
    return Transactions.from_cells(released.items, cells)
