"""Classifiers trained on a release: their accuracy on original rows, and their AUC on secrets."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..attacks.features import ABSENT, Indicators, Target, find_mode, sample_indices
from ..attacks.trees import Features, Tree
from ..data.transactions import UNKNOWN, Transactions
from ..rules.ruleset import Rules
from ..utils.arrays import divide_or_zero
from ..utils.progress import Progress, scale_progress
from .pairing import MatchedPair
from .row_matching import UNMATCHED

# A classifier with a higher area under the ROC curve has learned a secret. Chance gives 0.5.
MAX_AUC = 0.55

_MAX_CONSEQUENTS = 10
_MAX_TEST_ROWS = 10_000
_FOLD_COUNT = 3
# A table with more rows is tested on its first fold only.
_MAX_CROSS_VALIDATED_ROWS = 2000
_MIN_CLASS_SIZE, _MAX_CLASS_SIZE = 5, 2000


class Accuracy(NamedTuple):
    """Of a model trained on the original, of one trained on the release, and of the base rate."""

    name: str
    before: float
    after: float
    base_rate: float


class Predictor:
    """Measures accuracies for releases of one original, and caches those of the original.

    The models read only the items on which the rows were matched. So a released row that differs
    from a test row in nothing that a model can see is never mistaken for a different row.
    """

    def __init__(self) -> None:
        self._original_accuracies: dict[tuple[bool, str], float] = {}

    def measure_column(self, pair: MatchedPair, item: int, progress: Progress) -> Accuracy | None:
        """Return the accuracy for the column of `item`, or for that basket item."""
        target = Target.from_item(pair.original, item)
        representatives = np.append(pair.representatives, [ABSENT, UNKNOWN])
        name = pair.items[item].attribute or pair.items[item].value
        cells = target.get_cells(pair.original), representatives[target.get_cells(pair.released)]
        return self._measure_accuracy(pair, name, target, target.items, *cells, progress)

    def measure_consequents(
        self, pair: MatchedPair, rules: Rules, progress: Progress
    ) -> list[Accuracy]:
        """Return the accuracies for the most frequent consequents of `rules`, shortest first."""
        rules = rules.reindex(pair.items)
        indices, counts = np.unique(rules.right, return_counts=True)
        order = np.lexsort((-counts, rules.itemsets.sizes[indices]))
        consequents = rules.itemsets[indices[order][:_MAX_CONSEQUENTS]]
        # A merged label is read as the most frequent of its members.
        released_items = np.arange(len(pair.items))
        labels = np.flatnonzero(pair.representatives != released_items)
        released_items[pair.representatives[labels]] = labels
        accuracies = []
        for index, name in enumerate(consequents.format_labels()):
            items = consequents.members[index, : consequents.sizes[index]]
            columns = [Target.from_item(pair.original, item) for item in items]
            accuracy = self._measure_accuracy(
                pair,
                name,
                Target(items[:1], True),
                np.concatenate([column.items for column in columns]),
                _encode_itemset(pair.original, items, columns, items[0]),
                _encode_itemset(pair.released, released_items[items], columns, items[0]),
                scale_progress(progress, index / len(consequents), (index + 1) / len(consequents)),
            )
            accuracies += [accuracy] if accuracy else []
        return accuracies

    def _measure_accuracy(
        self,
        pair: MatchedPair,
        name: str,
        target: Target,
        excluded_items: np.ndarray,
        original_cells: np.ndarray,
        released_cells: np.ndarray,
        progress: Progress,
    ) -> Accuracy | None:
        """Test on folds of the original. A released row is in the fold of its source row."""
        folds = np.random.default_rng(0).permutation(len(original_cells)) % _FOLD_COUNT
        fold_count = _FOLD_COUNT if len(folds) <= _MAX_CROSS_VALIDATED_ROWS else 1
        is_known = original_cells != UNKNOWN
        tests = [np.flatnonzero((folds == fold) & is_known) for fold in range(fold_count)]
        tests = [rows[sample_indices(len(rows), _MAX_TEST_ROWS)] for rows in tests]
        expected = original_cells[np.concatenate(tests)]
        if not len(expected):
            return None
        mode = find_mode(expected)

        def cross_validate(
            training: Transactions, cells: np.ndarray, row_folds: np.ndarray, testing: Transactions
        ) -> float:
            features, inputs = (Features(Indicators.from_data(d)) for d in (training, testing))
            predictions = []
            for fold, rows in enumerate(tests):
                progress(fold / fold_count)
                labels = np.where(row_folds == fold, UNKNOWN, cells)
                tree = Tree.fit(features, target, labels, excluded_items)
                step = scale_progress(progress, 1, 1)
                predictions.append(tree.predict(inputs, rows, step) if tree else [mode] * len(rows))
            return float(np.mean(np.concatenate(predictions) == expected))

        key, cache = (target.is_binary, name), self._original_accuracies
        if key not in cache:
            cache[key] = cross_validate(pair.original, original_cells, folds, pair.original)
        # A row without a source might be a copy of a test row, so it is never trained on.
        cells = np.where(pair.source_rows == UNMATCHED, UNKNOWN, released_cells)
        after = cross_validate(pair.released, cells, folds[pair.source_rows], pair.generalized)
        return Accuracy(name, cache[key], after, float(np.mean(expected == mode)))


def compute_item_auc(data: Transactions, item: int) -> float:
    """Return the cross-validated AUC of a logistic regression of `item` on the other columns.

    It is 0.5 if nearly no row has the item, or nearly all do.
    """
    # Imported here because they are slow to load, and Orange imports all widgets at startup.
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_score

    if not _MIN_CLASS_SIZE <= data.item_counts[item] <= data.n_rows - _MIN_CLASS_SIZE:
        return 0.5
    positives = data.find_rows_with([item])
    classes = positives, np.delete(np.arange(data.n_rows), positives)
    samples = [rows[sample_indices(len(rows), _MAX_CLASS_SIZE)] for rows in classes]
    is_feature = (data.item_columns < 0) | (data.item_columns != data.item_columns[item])
    is_feature[item] = False
    if not is_feature.any():
        return 0.5
    features = data.matrix[np.concatenate(samples)][:, is_feature].astype(float)
    labels = np.repeat([True, False], list(map(len, samples)))
    folds = StratifiedKFold(_FOLD_COUNT, shuffle=True, random_state=0)
    model = LogisticRegression(max_iter=500)
    return float(cross_val_score(model, features, labels, cv=folds, scoring="roc_auc").mean())


def compute_rule_aucs(rules: Rules) -> np.ndarray:
    """Return the AUC of each counted rule as a classifier of its consequent."""
    true_positive_rate = divide_or_zero(rules.count, rules.right_count)
    negative_count = rules.n_rows - rules.right_count
    false_positive_rate = divide_or_zero(rules.left_count - rules.count, negative_count)
    return (1 + true_positive_rate - false_positive_rate) / 2


def _encode_itemset(
    data: Transactions, items: np.ndarray, columns: list[Target], code: int
) -> np.ndarray:
    """Return cells with `code` where a row has all `items`, unknown where one of `columns` is."""
    cells = np.full(data.n_rows, ABSENT)
    cells[data.find_rows_with(items)] = code
    for column in columns:
        cells[column.get_cells(data) == UNKNOWN] = UNKNOWN
    return cells
