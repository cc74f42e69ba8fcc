"""Estimation of the original supports and rules from randomized baskets."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.special import ndtr, ndtri

from ..data.counting import ItemBits, count_bits
from ..data.transactions import Transactions
from ..mining.lattice import Lattice, TooManyPatterns
from ..rules.ruleset import Rules
from ..rules.thresholds import Thresholds
from ..utils.arrays import divide_or_zero
from ..utils.errors import PrivacyError
from ..utils.progress import Progress, ignore_progress, scale_progress
from .discoverability import describe_discoverable_supports
from .operators import Randomization
from .partial_supports import iterate_itemset_batches, partition_rows_by_overlap

_SIGNIFICANCE_LEVEL = 0.05
ERROR_COLUMNS = ("Support SE", "Confidence SE")


@dataclass(frozen=True, eq=False)
class RuleMoments:
    """The estimated counts of rules and of their antecedents, with their covariance matrix."""

    count: np.ndarray
    left_count: np.ndarray
    variance: np.ndarray
    left_variance: np.ndarray
    covariance: np.ndarray

    def compute_contrast_variance(self, confidence: np.ndarray | float) -> np.ndarray:
        """Return the variance of `count - confidence * left_count`."""
        return self.variance - 2 * confidence * self.covariance + confidence**2 * self.left_variance

    def compute_standard_errors(self, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the standard errors of the supports and (delta method) of the confidences."""
        contrast = self.compute_contrast_variance(divide_or_zero(self.count, self.left_count))
        count_error, contrast_error = np.sqrt(np.maximum([self.variance, contrast], 0))
        return count_error / n_rows, divide_or_zero(contrast_error, abs(self.left_count))

    def compute_p_values(self, thresholds: Thresholds, n_rows: int) -> np.ndarray:
        """Test the null hypothesis that a rule misses the support or the confidence threshold."""
        confidence = thresholds.confidence or 0
        margins = np.array(
            [
                self.count - thresholds.get_min_count(n_rows),
                self.count - confidence * self.left_count,
            ]
        )
        variances = np.array([self.variance, self.compute_contrast_variance(confidence)])
        # Only noiseless data has a variance of 0. A negative estimate confirms nothing.
        p_values = (variances < 0).astype(float)
        is_noisy = variances > 0
        p_values[is_noisy] = ndtr(-margins[is_noisy] / np.sqrt(variances[is_noisy]))
        return p_values.max(axis=0)


@dataclass(frozen=True, eq=False)
class EstimatedRules:
    """The rules whose estimates reach the thresholds.

    `is_confirmed` marks those that exceed them significantly. `columns` has their standard
    errors by column name, and `note` states the precision of the estimates.
    """

    rules: Rules
    is_confirmed: np.ndarray
    columns: dict[str, np.ndarray]
    note: str


class Estimator:
    """Unbiased estimator of the original counts of itemsets over `items`."""

    def __init__(self, data: Transactions, randomization: Randomization, items: np.ndarray) -> None:
        self._randomization = randomization
        self._bits = ItemBits(data.matrix[:, items])
        self._column_of_item = np.zeros(data.n_items, dtype=np.intp)
        self._column_of_item[items] = np.arange(len(items))

    def count_overlaps(self, members: np.ndarray, progress: Progress) -> np.ndarray:
        """Count the baskets that contain 0, 1, … items of each itemset, all of one size."""
        counts = np.empty((members.shape[1] + 1, len(members)))
        for batch in iterate_itemset_batches(len(members), self._bits, progress):
            counts[:, batch] = count_bits(self._partition_rows(members[batch]))
        return counts

    def estimate_moments(self, rules: Rules, progress: Progress = ignore_progress) -> RuleMoments:
        """Estimate the original counts of `rules`, and the variances of those estimates."""
        moments = np.zeros((len(fields(RuleMoments)), len(rules)))
        sizes = rules.itemsets.sizes
        shapes = np.column_stack([sizes[rules.left], sizes[rules.right]])
        for shape in np.unique(shapes, axis=0).tolist():
            indices = np.flatnonzero((shapes == shape).all(axis=1))
            for batch in iterate_itemset_batches(len(indices), self._bits, progress):
                moments[:, indices[batch]] = self._estimate_batch(rules[indices[batch]], *shape)
        return RuleMoments(*moments)

    def _estimate_batch(self, rules: Rules, left_size: int, right_size: int) -> np.ndarray:
        """Return the fields of `RuleMoments` for rules whose sides have the given sizes."""
        left_rows = self._partition_rows(rules.left_members[:, :left_size])
        right_rows = self._partition_rows(rules.right_members[:, :right_size])
        row_counts = np.array([count_bits(rows & right_rows) for rows in left_rows])
        left_overlap, right_overlap = np.indices((left_size + 1, right_size + 1))
        compute_weights = self._randomization.compute_weights
        whole = compute_weights(left_size + right_size)[left_overlap + right_overlap]
        left = compute_weights(left_size)[left_overlap]
        # The mean of a weight is 0 or 1, so the weight also estimates the square of its mean.
        terms = [whole, left, whole**2 - whole, left**2 - left, whole * left - whole]
        return np.tensordot(terms, row_counts, axes=2)

    def _partition_rows(self, members: np.ndarray) -> np.ndarray:
        return partition_rows_by_overlap(self._bits, self._column_of_item[members])


def estimate_rule_supports(
    data: Transactions, randomization: Randomization, rules: Rules
) -> tuple[np.ndarray, np.ndarray]:
    """Return the estimated supports of `rules` over `data.items`, and their standard errors."""
    _validate_baskets(data)
    members = rules.union_members
    if not randomization.compute_retention(int(rules.itemsets.sizes.max(initial=0))):
        raise PrivacyError("An itemset with more items than the cut-off cannot be estimated.")
    estimator = Estimator(data, randomization, np.unique(members[members >= 0]))
    moments = estimator.estimate_moments(rules)
    return moments.count / data.n_rows, moments.compute_standard_errors(data.n_rows)[0]


def mine_estimated(
    data: Transactions,
    randomization: Randomization,
    thresholds: Thresholds,
    progress: Progress = ignore_progress,
    max_left: int | None = None,
    max_right: int | None = None,
) -> EstimatedRules:
    """Estimate which rules were strong before `data` was randomized.

    Without a confidence in `thresholds`, the result is itemsets. `max_left` and `max_right`
    limit the number of items on each side.
    """
    _validate_baskets(data)
    n_rows = data.n_rows
    item_overlaps = np.array([n_rows - data.item_counts, data.item_counts])
    item_counts = _estimate_nonzero_counts(item_overlaps, randomization, n_rows)
    frequent_items = np.flatnonzero(item_counts >= thresholds.get_min_count(n_rows))
    estimator = Estimator(data, randomization, frequent_items)
    candidate_count = 0

    def estimate_counts(members: np.ndarray) -> np.ndarray:
        nonlocal candidate_count
        size = members.shape[1]
        if not randomization.compute_retention(size):
            return np.zeros(len(members), dtype=np.int64)
        candidate_count += len(members) * (1 if thresholds.confidence is None else 2**size - 2)
        if size == 1:
            return item_counts[members[:, 0]]
        step = scale_progress(progress, 0.8 - 0.8 / (size - 1), 0.8 - 0.8 / size)
        overlaps = estimator.count_overlaps(members, step)
        return _estimate_nonzero_counts(overlaps, randomization, n_rows)

    max_size = max_left + max_right if max_left and max_right else None
    try:
        lattice = Lattice(data, thresholds, max_size, estimate=estimate_counts)
        rules = lattice.generate_rules(max_left, max_right, scale_progress(progress, 0.8, 0.85))
    except TooManyPatterns as error:
        raise TooManyPatterns(f"At {thresholds} there are {error}. Raise the support.") from None
    moments = estimator.estimate_moments(rules, scale_progress(progress, 0.85, 1))
    names = ERROR_COLUMNS[:1] if thresholds.confidence is None else ERROR_COLUMNS
    return EstimatedRules(
        rules,
        _select_significant(moments.compute_p_values(thresholds, n_rows), candidate_count),
        dict(zip(names, moments.compute_standard_errors(n_rows), strict=False)),
        f"Supports are estimates. {describe_discoverable_supports(randomization, n_rows)}",
    )


def describe_row_mismatch(randomization: Randomization, n_rows: int) -> str:
    """Return a warning if the release had another number of baskets than `n_rows`, else ""."""
    if randomization.basket_count in (None, n_rows):
        return ""
    return (
        f"The randomized release had {randomization.basket_count:,} baskets, but this data has "
        f"{n_rows:,}. The estimates are wrong unless it is a random sample of the release: do not "
        "select baskets by their items, or remove empty ones."
    )


def _estimate_nonzero_counts(
    overlap_counts: np.ndarray, randomization: Randomization, n_rows: int
) -> np.ndarray:
    """Return estimated counts, with 0 for those not significantly above 0 (Bonferroni)."""
    weights = randomization.compute_weights(len(overlap_counts) - 1)
    counts = weights @ overlap_counts
    errors = np.sqrt(np.maximum((weights**2 - weights) @ overlap_counts, 0))
    is_nonzero = counts >= -ndtri(_SIGNIFICANCE_LEVEL / max(1, len(counts))) * errors
    return np.rint(np.where(is_nonzero, np.minimum(counts, n_rows), 0)).astype(np.int64)


def _select_significant(p_values: np.ndarray, candidate_count: int) -> np.ndarray:
    """Return a mask of the `p_values` that are significant by the Benjamini-Hochberg procedure.

    `candidate_count` includes the candidates that mining rejected. Correcting only for the rules
    that remain would fail, since noise in their favour is what selected them.
    """
    ordered = np.sort(p_values)
    limits = _SIGNIFICANCE_LEVEL * np.arange(1, len(ordered) + 1) / max(1, candidate_count)
    return p_values <= ordered[ordered <= limits].max(initial=0)


def _validate_baskets(data: Transactions) -> None:
    if data.attributes or not data.is_baskets or not data.n_rows:
        raise PrivacyError(
            "Randomized data must be baskets, with at least one row and no categorical columns."
        )
