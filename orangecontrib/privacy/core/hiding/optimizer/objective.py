"""Objective function: lost and ghost rules as a function of itemset counts, with constraints."""

import math
from copy import copy
from typing import Self

import numpy as np

from ...rules.ruleset import Rules
from ..problem import HidingProblem
from .limits import CountLimits

# One edit moves confidence less than support, so its step is smoothed less.
CONFIDENCE_WIDTH = 0.5
# The weight of edits beside damage, both relative: 7% fewer edits are worth 1% more damage.
EDIT_WEIGHT = 0.135
# Local search watches the limits within this many rows, or this share of the scale.
MIN_LIMIT_WINDOW, LIMIT_WINDOW_SHARE = 4, 0.03


def compute_soft_step(slack: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
    """Return a smooth step from 0 to 1, and its derivative. Its long tails reach distant rules."""
    scaled = slack * np.float32(1 / width)
    inverse = 1 / np.sqrt(1 + scaled * scaled)
    return 0.5 + 0.5 * scaled * inverse, np.float32(0.5 / width) * inverse * inverse * inverse


class Objective:
    """Minimize the damage, subject to the constraints: first `sensitive_rules`, then `limits`.

    Counts are an array over `itemsets`, whose first is the empty set and so counts the rows.
    `weights` is -1 for each of `other_rules` that should stay strong, and 1 for each that should
    stay weak. A sensitive rule must be weak with `extra_rows` more rows in its support, and with
    `blank_row_count` fewer rows in the table. `scale` is the typical number of edits by which a
    count has to move.
    """

    def __init__(
        self,
        problem: HidingProblem,
        other_rules: Rules,
        weights: np.ndarray,
        sensitive_rules: Rules,
        extra_rows: np.ndarray,
        blank_row_count: int,
        limits: CountLimits | None = None,
    ) -> None:
        self.itemsets, self.extra_rows, self.limits = other_rules.itemsets, extra_rows, limits
        self._thresholds, self._target = problem.thresholds, problem.target
        self._whole, self._left = (
            other_rules.union.astype(np.intp),
            other_rules.left.astype(np.intp),
        )
        self._weights = weights.astype(np.float32)
        self._strong_count = int((weights < 0).sum())
        self._sensitive_whole, self._sensitive_left = sensitive_rules.union, sensitive_rules.left
        self._is_support_only = sensitive_rules.left == sensitive_rules.union
        self._is_support_only |= not problem.target.confidence
        self._removes_rows = problem.options.edit == "remove-rows"
        self._min_count = problem.thresholds.get_min_count(problem.data.n_rows)
        self._blank_row_count = blank_row_count
        self._target_min_count = problem.target.get_min_count(problem.data.n_rows - blank_row_count)
        self.sensitive_count = len(sensitive_rules)
        self.scale = float(self.estimate_needed_edits().mean())
        self.edit_weight = EDIT_WEIGHT

    def __len__(self) -> int:
        return len(self._whole) + self.constraint_count

    @property
    def constraint_count(self) -> int:
        return self.sensitive_count + len(self.limits or ())

    def list_constraint_itemsets(self) -> np.ndarray:
        """Return the index of the itemset whose count each constraint bounds."""
        if not self.limits:
            return self._sensitive_whole
        return np.append(self._sensitive_whole, self.limits.joint_itemsets)

    def drop_distant_limits(self, counts: np.ndarray) -> tuple[Self, np.ndarray]:
        """Drop the limits that hold without edits, and are far from their bounds at `counts`.

        Also returns a mask of the remaining constraints.
        """
        excess, reduced = self.compute_excess(counts), copy(self)
        is_kept = excess > -max(
            MIN_LIMIT_WINDOW, LIMIT_WINDOW_SHARE * self.scale, excess.max(initial=0)
        )
        is_kept |= self.find_violated(self.itemsets.counts)
        is_kept[: self.sensitive_count] = True
        if self.limits:
            reduced.limits = self.limits.select_constraints(is_kept[self.sensitive_count :])
        return reduced, is_kept

    def compute_damage(self, counts: np.ndarray) -> int:
        """Count lost plus ghost rules, for integer `counts`."""
        whole, left = counts[self._whole], counts[self._left]
        is_strong = self._thresholds.is_strong(whole, left, int(counts[0]))
        return self._strong_count + int(self._weights @ is_strong)

    def compute_cost(self, counts: np.ndarray, edit_count: float) -> float:
        """Return the value that the optimizer minimizes."""
        damage = self.compute_damage(counts)
        return math.log(damage + 1) + self.edit_weight * math.log(edit_count + 1)

    def compute_edit_cost(self, counts: np.ndarray, edit_count: float) -> float:
        """Return the damage that adds as much to the cost as one more edit."""
        return self.edit_weight * (self.compute_damage(counts) + 1) / (edit_count + 1)

    def estimate_needed_edits(self) -> np.ndarray:
        """Return about how many edits each constraint needs that is violated at the start."""
        excess = self.compute_excess(self.itemsets.counts)
        return excess[excess > 0] if (excess > 0).any() else np.ones(1)

    def find_violated(self, counts: np.ndarray) -> np.ndarray:
        """Return a mask of the violated constraints, for integer `counts`."""
        is_strong = self._target.is_strong(
            counts[self._sensitive_whole] + self.extra_rows,
            counts[self._sensitive_left],
            int(counts[0]) - self._blank_row_count,
        )
        if not self.limits:
            return is_strong
        return np.append(is_strong, self.limits.compute_excess(counts) > 0)

    def compute_damage_gradient(
        self, counts: np.ndarray, width: float, shift: float = 0
    ) -> np.ndarray:
        """Return the gradient of the damage, with each threshold smoothed to `width` rows.

        Support is evaluated `shift` rows higher, which suits a whole step up or down.
        """
        counts, size = counts.astype(np.float32), len(counts)
        support, confidence = self._thresholds.support, self._thresholds.confidence or 0.0
        min_count = support * counts[0] if self._removes_rows else self._min_count - 0.5
        frequent, frequent_slope = compute_soft_step(counts - np.float32(min_count - shift), width)
        if confidence:
            required = np.float32(confidence) * counts - np.float32(0.1)
            confident, confident_slope = compute_soft_step(
                counts[self._whole] - required[self._left], width * CONFIDENCE_WIDTH
            )
            by_support = np.bincount(self._whole, self._weights * confident, size) * frequent_slope
            by_confidence = (self._weights * confident_slope * frequent[self._whole]).astype(float)
            gradient = by_support + np.bincount(self._whole, by_confidence, size)
            gradient -= confidence * np.bincount(self._left, by_confidence, size)
        else:
            gradient = by_support = np.bincount(self._whole, self._weights, size) * frequent_slope
        if self._removes_rows:
            gradient[0] -= support * by_support.sum()
        return gradient

    def compute_excess(self, counts: np.ndarray) -> np.ndarray:
        """Return about how many edits each constraint still needs; negative if it holds."""
        excess = np.minimum(*self._compute_threshold_excess(counts))
        return np.append(excess, self.limits.compute_excess(counts)) if self.limits else excess

    def compute_excess_gradient(
        self, counts: np.ndarray, weights: np.ndarray, confidence_bias: float = 1
    ) -> np.ndarray:
        """Return the gradient of the weighted excess, which favors each rule's nearer threshold.

        The distance to the confidence threshold is divided by `confidence_bias`.
        """
        weights, limit_weights = np.split(weights, [self.sensitive_count])
        by_support, by_confidence = (
            np.maximum(excess, 0) + 0.1 for excess in self._compute_threshold_excess(counts)
        )
        confidence_share = 1 / (1 + (by_confidence / by_support / confidence_bias) ** 3)
        size, confidence = len(counts), self._target.confidence or 0.0
        gradient = np.bincount(self._sensitive_whole, weights, size).astype(float)
        gradient -= confidence * np.bincount(self._sensitive_left, weights * confidence_share, size)
        if self._removes_rows:
            gradient[0] -= self._target.support * (weights @ (1 - confidence_share))
        if self.limits:
            gradient += self.limits.compute_gradient(counts, limit_weights)
        return gradient

    def _compute_threshold_excess(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each sensitive rule's excess over the support and the confidence threshold."""
        count = counts[self._sensitive_whole] + self.extra_rows
        min_count = (
            self._target.support * (counts[0] - self._blank_row_count)
            if self._removes_rows
            else self._target_min_count
        )
        by_confidence = count - (self._target.confidence or 0) * counts[self._sensitive_left] + 0.3
        return count - min_count + 1, np.where(self._is_support_only, 1e9, by_confidence)
