"""Decision trees that predict one column from the others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from ..data.transactions import UNKNOWN
from ..utils.progress import Progress
from .features import Indicators, Target

_MAX_INDICATORS = 40
_MAX_NUMERIC_COLUMNS = 12
_MAX_TRAINING_ROWS = 12_000
# Rarer values share one class, because a tree stores a count of each class in every node.
_MAX_CLASSES = 50
_BATCH_SIZE = 100_000


@dataclass(frozen=True, eq=False)
class Features:
    """The indicators of a table, and its numeric columns by their index in `indicators.columns`."""

    indicators: Indicators
    numbers: dict[int, np.ndarray] = field(default_factory=dict)

    def to_dense(
        self, rows: np.ndarray, indicators: np.ndarray, numeric_columns: Sequence[int]
    ) -> np.ndarray:
        """Return the selected rows and features as an input matrix for scikit-learn."""
        blocks = [self.indicators.matrix[rows][:, indicators].toarray()]
        blocks += [self.numbers[column][rows] for column in numeric_columns]
        # scikit-learn needs at least one feature, even if none is informative.
        return np.column_stack([*blocks, np.zeros(len(rows), bool)]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Tree:
    """A fitted scikit-learn tree, with the indicators and numeric columns that it reads."""

    model: Any
    indicators: np.ndarray
    numeric_columns: list[int]

    @classmethod
    def fit(
        cls, features: Features, target: Target, cells: np.ndarray, excluded_items: np.ndarray
    ) -> Tree | None:
        """Train on the known `cells`, without `excluded_items`. Return None if none is known."""
        # Imported here because it is slow to load, and Orange imports all widgets at startup.
        from sklearn.tree import DecisionTreeClassifier

        rows, weights = _sample_training_rows(cells, target.is_binary)
        if not len(rows):
            return None
        joint = features.indicators.cross_tabulate(target, cells)
        selected = joint.select_indicators(_MAX_INDICATORS * 5)
        selected = selected[~np.isin(selected, excluded_items)]
        columns = features.indicators.columns[selected]
        is_numeric = np.isin(columns, list(features.numbers))
        indicators = np.sort(selected[~is_numeric][:_MAX_INDICATORS])
        numeric_columns = list(dict.fromkeys([*columns[is_numeric].tolist(), *features.numbers]))
        del numeric_columns[_MAX_NUMERIC_COLUMNS:]

        classes, labels, counts = np.unique(cells[rows], return_inverse=True, return_counts=True)
        by_frequency = np.argsort(-counts, kind="stable")
        classes[by_frequency[_MAX_CLASSES:]] = classes[by_frequency[:_MAX_CLASSES][-1]]
        leaf_size = int(np.clip(len(rows) // 30, 1, 20))
        model = DecisionTreeClassifier(min_samples_leaf=leaf_size, max_depth=24, random_state=0)
        inputs = features.to_dense(rows, indicators, numeric_columns)
        model.fit(inputs, classes[labels], sample_weight=weights)
        return cls(model, indicators, numeric_columns)

    def predict(self, features: Features, rows: np.ndarray, progress: Progress) -> np.ndarray:
        """Return the predicted cell of each of `rows`."""
        predictions = np.zeros(len(rows), dtype=np.int32)
        for start in range(0, len(rows), _BATCH_SIZE):
            progress(start / len(rows))
            batch = slice(start, start + _BATCH_SIZE)
            inputs = features.to_dense(rows[batch], self.indicators, self.numeric_columns)
            predictions[batch] = self.model.predict(inputs)
        return predictions

    def iterate_pure_leaves(
        self, features: Features, min_purity: float, progress: Progress
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yield the predicted item and the rows of each leaf that reaches `min_purity`.

        Only the paths to those leaves are traversed, which is much faster than `predict`.
        """
        tree = self.model.tree_
        left, right, shares = tree.children_left, tree.children_right, tree.value[:, 0]
        items = self.model.classes_[shares.argmax(axis=1)]
        is_on_path = (left < 0) & (items >= 0) & (shares.max(axis=1) >= min_purity)
        for node in np.flatnonzero(left >= 0)[::-1]:
            is_on_path[node] = is_on_path[left[node]] or is_on_path[right[node]]

        @cache
        def get_feature(index: int) -> np.ndarray:
            if index >= len(self.indicators):
                return features.numbers[self.numeric_columns[index - len(self.indicators)]]
            return features.indicators.get_row_mask(self.indicators[index])

        all_rows = np.ones(features.indicators.matrix.shape[0], dtype=bool)
        stack = [(0, all_rows)] if is_on_path[0] else []
        while stack:
            progress(0)
            node, rows = stack.pop()
            if left[node] < 0:
                yield int(items[node]), np.flatnonzero(rows)
                continue
            feature = get_feature(tree.feature[node])
            is_above = feature if feature.dtype == bool else feature > tree.threshold[node]
            if is_on_path[left[node]]:
                stack.append((left[node], rows & ~is_above))
            if is_on_path[right[node]]:
                stack.append((right[node], rows & is_above))


def _sample_training_rows(cells: np.ndarray, is_binary: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return a sample of the known rows, and its weights. A binary target is stratified."""
    is_known = cells != UNKNOWN
    strata = [cells >= 0, is_known & (cells < 0)] if is_binary else [is_known]
    rng = np.random.default_rng(0)
    rows, weights = [], []
    for stratum in map(np.flatnonzero, strata):
        size = min(len(stratum), _MAX_TRAINING_ROWS // len(strata))
        rows.append(stratum[rng.choice(len(stratum), size, replace=False)])
        weights.append(np.full(size, len(stratum) / max(1, size)))
    return np.concatenate(rows), np.concatenate(weights)
