"""Correction of cells from a single other column that determines them."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from .features import ABSENT, Indicators, JointCounts, Target

# A recipient overwrites a known cell only with a value that has at least this confidence.
MIN_CONFIDENCE = 0.95
_MIN_ROW_COUNT = 20
# A predictive indicator has at most this fraction of the error rate of the base rate.
_MAX_INDICATOR_ERROR_RATIO = 0.2
# An implication with this confidence in the original is assumed to be background knowledge.
_BACKGROUND_CONFIDENCE = 0.99
# A determining column makes at most this fraction of the errors of predicting the mode.
_MAX_COLUMN_ERROR_RATIO = 0.05
_MIN_BASELINE_ERRORS = 8


def correct_from_indicators(
    target: Target,
    original_cells: np.ndarray,
    original: Indicators,
    cells: np.ndarray,
    released: Indicators,
    secret_pairs: Collection[tuple[int, int]],
    first_unmined_column: int,
) -> np.ndarray:
    """Return `cells`, each set to the value implied by the most confident indicator of its row.

    Some implications are observable in `released`. Others follow from the meaning of the columns,
    such as a code and its label, and `original` represents that background knowledge. It excludes
    `secret_pairs`, the hidden rules with one item on each side.
    """
    observed = released.cross_tabulate(target, cells)
    actual = original.cross_tabulate(target, original_cells)
    is_observable = _is_predictive(observed, MIN_CONFIDENCE)

    if target.is_binary:
        is_mutual = actual.counts >= MIN_CONFIDENCE * actual.value_totals[actual.values]
        is_known = _is_predictive(actual, MIN_CONFIDENCE, _MIN_BASELINE_ERRORS) & is_mutual
    else:
        columns = original.columns[actual.indicators]
        determines, is_one_to_one = _find_determining_columns(actual, columns, first_unmined_column)
        determines &= actual.confidence > 0.5
        is_released = observed.value_totals[actual.values] > 0
        is_known = (determines | _is_predictive(actual, _BACKGROUND_CONFIDENCE)) & is_released
        # A merged or omitted value can be restored only from its own code or number.
        is_known |= determines & (is_one_to_one | (columns >= first_unmined_column))
    for index in np.flatnonzero(is_known) if secret_pairs else ():
        implication = int(actual.indicators[index]), int(target.items[actual.values[index]])
        is_known[index] = implication not in secret_pairs

    indicators = np.append(observed.indicators[is_observable], actual.indicators[is_known])
    items = target.items[np.append(observed.values[is_observable], actual.values[is_known])]
    priorities = np.append(observed.confidence[is_observable], 1 + actual.confidence[is_known])
    order = np.argsort(priorities, kind="stable")
    matches = released.by_indicator[:, indicators[order]]
    best = np.full(len(cells), -1)
    np.maximum.at(best, matches.indices, np.repeat(np.arange(len(order)), np.diff(matches.indptr)))
    return np.where(best < 0, cells, np.append(items[order], ABSENT)[best])


def _is_predictive(
    joint: JointCounts, min_confidence: float, min_row_count: int = _MIN_ROW_COUNT
) -> np.ndarray:
    """Return which entries of `joint` are confident, and not just because of the base rate."""
    return (
        (joint.confidence >= min_confidence)
        & (joint.indicator_totals[joint.indicators] >= min_row_count)
        & (1 - joint.confidence < _MAX_INDICATOR_ERROR_RATIO * (1 - joint.base_rate))
    )


def _find_determining_columns(
    joint: JointCounts, columns: np.ndarray, first_unmined_column: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return two masks over the entries of `joint`, whose indicators belong to `columns`.

    The first marks the columns that determine the target, and the second those that have no more
    values than the target.
    """
    columns = columns + 1  # Basket items become column 0, which determines nothing.
    indicators, first, inverse = np.unique(joint.indicators, return_index=True, return_inverse=True)
    correct_counts = np.zeros(len(indicators), dtype=np.int64)
    np.maximum.at(correct_counts, inverse, joint.counts)
    indicator_counts = np.bincount(columns[first])
    row_counts = np.bincount(columns[first], joint.indicator_totals[indicators])
    errors = row_counts - np.bincount(columns[first], correct_counts)

    # The baseline predicts the mode of the rows in which the column is known.
    mode_counts, width = np.zeros(len(row_counts)), len(joint.value_totals)
    keys, inverse = np.unique(columns * width + joint.values, return_inverse=True)
    np.maximum.at(mode_counts, keys // width, np.bincount(inverse, joint.counts))
    # An indicator always predicts its first row correctly, so that row is no evidence.
    baseline = (row_counts - indicator_counts) * (1 - mode_counts / np.maximum(row_counts, 1))

    # A bin that spans the boundary between two values adds about half a bin of errors.
    value_count, indices = np.count_nonzero(joint.value_totals), np.arange(len(row_counts))
    is_binned = (indices > first_unmined_column) & (indicator_counts > 4 * value_count)
    boundary_errors = (value_count - 1) * row_counts / np.maximum(indicator_counts, 1) / 2
    tolerance = _MAX_COLUMN_ERROR_RATIO * baseline
    tolerance += np.minimum(np.where(is_binned, boundary_errors, 0), 2 * tolerance)
    determines = (baseline >= _MIN_BASELINE_ERRORS) & (errors <= tolerance) & (indices > 0)
    return determines[columns], (indicator_counts <= value_count)[columns]
