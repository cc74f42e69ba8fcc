"""The imputations that a recipient can apply to one column of a release."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from ..data.transactions import UNKNOWN, Transactions
from ..rules.ruleset import Rules
from ..utils.progress import Progress, scale_progress
from .features import Indicators, Target, encode_column, find_mode, get_bin_size
from .imputation import MIN_CONFIDENCE, correct_from_indicators
from .pair import Pair
from .trees import Features, Tree

# A leaf is a candidate at this purity in the training sample, and is then checked on all rows.
_MIN_SAMPLE_PURITY = MIN_CONFIDENCE - 0.1


class Recipient:
    """An adversary who has `pair.released` and tries to recover the `sensitive` rules.

    The adversary has no background knowledge of those rules, nor of the implications between two
    items in `secret_pairs`.
    """

    def __init__(
        self, pair: Pair, sensitive: Rules, secret_pairs: Iterable[tuple[int, int]] = ()
    ) -> None:
        self.pair = pair
        short = sensitive[sensitive.itemsets.sizes[sensitive.union] == 2]
        short = short[short.itemsets.sizes[short.left] == 1]
        sides = short.left_members[:, :1].ravel(), short.right_members[:, :1].ravel()
        self._secret_pairs = set(zip(*(side.tolist() for side in sides), strict=True))
        self._secret_pairs.update(secret_pairs)
        self._codes = [encode_column(column) for column in pair.unmined_columns]

    def impute_mode(self, cells: np.ndarray) -> np.ndarray:
        """Return `cells` with the most frequent value in place of each unknown."""
        is_unknown = cells == UNKNOWN
        if is_unknown.all() or not is_unknown.any():
            return cells
        return np.where(is_unknown, find_mode(cells[~is_unknown]), cells)

    def apply_tree(
        self, target: Target, cells: np.ndarray, progress: Progress
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return `cells` with unknowns imputed, and `cells` with known values corrected."""
        features = self._released_features
        progress(0)
        tree = Tree.fit(features, target, cells, target.items)
        progress(0)
        if tree is None:
            return cells, cells
        unknown_rows = np.flatnonzero(cells == UNKNOWN)
        imputed, corrected = cells.copy(), cells.copy()
        imputed[unknown_rows] = tree.predict(features, unknown_rows, progress)
        step = scale_progress(progress, 1, 1)
        for item, rows in tree.iterate_pure_leaves(features, _MIN_SAMPLE_PURITY, step):
            rows = rows[cells[rows] != UNKNOWN]
            if np.count_nonzero(cells[rows] == item) >= MIN_CONFIDENCE * len(rows):
                corrected[rows] = item
        return imputed, corrected

    def correct_from_columns(self, target: Target, cells: np.ndarray) -> np.ndarray:
        """Return `cells`, corrected where a single other column determines them."""
        released = self._released_features.indicators
        return self._correct_cells(target, cells, self._original_indicators, released)

    def correct_from_row_order(self, target: Target, cells: np.ndarray) -> np.ndarray:
        """Return `cells`, corrected from adjacent rows. This has an effect in a sorted table."""
        if not self.pair.is_aligned or target.is_binary:
            return cells
        corrected = self._correct_cells(target, cells, self._row_bins, self._row_bins)
        # Adjacent rows cannot reveal a value that no released row has.
        return np.where(self.pair.released.item_counts[corrected] > 0, corrected, cells)

    def has_new_unknowns(self, target: Target, cells: np.ndarray) -> bool:
        """Return whether `cells` has more unknowns than `target` has in the original."""
        original_cells = target.get_cells(self.pair.original)
        return bool((cells == UNKNOWN).sum() > (original_cells == UNKNOWN).sum())

    def find_blanked_items(self, target: Target, cells: np.ndarray) -> np.ndarray:
        """Return the items of `target` that lost rows, provided that it gained unknown cells."""
        pair = self.pair
        is_omitted = not target.is_binary and (cells == UNKNOWN).all()
        if is_omitted or not self.has_new_unknowns(target, cells):
            return target.items[:0]
        has_lost_rows = pair.generalized.item_counts > pair.released.item_counts
        return target.items[has_lost_rows[target.items]]

    @cached_property
    def _original_indicators(self) -> Indicators:
        unmined = [(before, code_count) for before, _, code_count in self._codes]
        return Indicators.from_data(self.pair.generalized, unmined)

    @cached_property
    def _released_features(self) -> Features:
        data = self.pair.released
        unmined = [(after, code_count) for _, after, code_count in self._codes]
        # Ranks replace the numbers, which might overflow the float32 of scikit-learn's trees.
        ranks = {
            index: np.searchsorted(np.sort(column.before), column.after)
            for index, column in enumerate(self.pair.unmined_columns, start=len(data.attributes))
            if column.is_numeric
        }
        return Features(Indicators.from_data(data, unmined), ranks)

    @cached_property
    def _row_bins(self) -> Indicators:
        """One indicator for each bin of consecutive rows."""
        original = self.pair.original
        codes = np.arange(original.n_rows) // get_bin_size(original.n_rows)
        empty = Transactions(original.items, sp.csr_array(original.matrix.shape, dtype=bool))
        return Indicators.from_data(empty, [(codes, int(codes[-1]) + 1)])

    def _correct_cells(
        self, target: Target, cells: np.ndarray, original: Indicators, released: Indicators
    ) -> np.ndarray:
        data = self.pair.original
        return correct_from_indicators(
            target,
            target.get_cells(data),
            original,
            cells,
            released,
            self._secret_pairs,
            len(data.attributes),
        )
