"""Measures of disparity between two groups, with confidence intervals.

Each rate has Wilson's score interval. The intervals of differences and ratios combine two of
those by the method of variance estimates recovery, which also handles counts of zero.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..rules.significance import SIGNIFICANCE


class Estimate(NamedTuple):
    """Point estimates and their confidence limits. They are NaN where a group has no rows."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True, eq=False)
class Disparities:
    """2 × 2 tables: the adverse outcomes and the rows of a group, and those of the other rows.

    The two-sided intervals have the confidence level `1 - alpha`.
    """

    group_adverse: np.ndarray
    group_size: np.ndarray
    other_adverse: np.ndarray
    other_size: np.ndarray
    alpha: float = SIGNIFICANCE

    @cached_property
    def group_rate(self) -> Estimate:
        return self._estimate_rate(self.group_adverse, self.group_size)

    @cached_property
    def other_rate(self) -> Estimate:
        return self._estimate_rate(self.other_adverse, self.other_size)

    @property
    def risk_difference(self) -> Estimate:
        """The group's adverse rate minus that of the other rows."""
        group, other = self.group_rate, self.other_rate
        difference = group.value - other.value
        return Estimate(
            difference,
            difference - np.hypot(group.value - group.low, other.high - other.value),
            difference + np.hypot(group.high - group.value, other.value - other.low),
        )

    @cached_property
    def risk_ratio(self) -> Estimate:
        """The group's adverse rate divided by that of the other rows. It may be infinite."""
        return _estimate_ratio(self.group_rate, self.other_rate)

    @property
    def selection_ratio(self) -> Estimate:
        """The same ratio for the rates of any outcome but the adverse one."""
        return _estimate_ratio(
            self._estimate_rate(self.group_size - self.group_adverse, self.group_size),
            self._estimate_rate(self.other_size - self.other_adverse, self.other_size),
        )

    @property
    def extended_lift(self) -> Estimate:
        """The group's adverse rate divided by that of both groups together.

        For fixed group sizes it increases with the risk ratio, whose limits therefore carry over.
        """
        size, ratio = self.group_size + self.other_size, self.risk_ratio
        with np.errstate(divide="ignore", invalid="ignore"):
            return Estimate(
                self.group_adverse
                * size
                / (self.group_size * (self.group_adverse + self.other_adverse)),
                size / (self.group_size + self.other_size / ratio.low),
                size / (self.group_size + self.other_size / ratio.high),
            )

    @property
    def fails_four_fifths(self) -> np.ndarray:
        """Whether the selection ratio is below 4/5, in exact integer arithmetic."""
        group_selected = self.group_size - self.group_adverse
        other_selected = self.other_size - self.other_adverse
        return 5 * group_selected * self.other_size < 4 * other_selected * self.group_size

    def _estimate_rate(self, count: np.ndarray, size: np.ndarray) -> Estimate:
        z = -NormalDist().inv_cdf(self.alpha / 2)
        with np.errstate(invalid="ignore"):
            rate = count / size
        center = (count + z**2 / 2) / (size + z**2)
        radius = z * np.sqrt(count * (1 - rate) + z**2 / 4) / (size + z**2)
        # Clipping removes the rounding errors at rates of 0 and 1.
        low = np.where(count > 0, center - radius, rate)
        return Estimate(rate, low, np.clip(center + radius, rate, 1))


def _estimate_ratio(numerator: Estimate, denominator: Estimate) -> Estimate:
    def compute_lower_limit(first: Estimate, second: Estimate) -> np.ndarray:
        """Return the r at which the lower limit of `first - r * second` is 0."""
        product = first.value * second.value
        constant = first.low * (2 * first.value - first.low)
        quadratic = second.high * (2 * second.value - second.high)
        root = constant / (product + np.sqrt(product**2 - constant * quadratic))
        return np.where(first.value == 0, product, root)

    with np.errstate(divide="ignore", invalid="ignore"):
        return Estimate(
            numerator.value / denominator.value,
            compute_lower_limit(numerator, denominator),
            1 / compute_lower_limit(denominator, numerator),
        )
