"""Minimum support and confidence, compared in exact integer arithmetic."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np

from ..utils.errors import PrivacyError
from ..utils.text import format_count


@lru_cache(maxsize=256)
def to_fraction(share: float) -> Fraction:
    """Return the simple fraction nearest to `share`, so that 0.07 × 100 is exactly 7."""
    return Fraction(share).limit_denominator(10**9)


@dataclass(frozen=True)
class Thresholds:
    """Minimum support and confidence, from 0 to 1. `confidence` is None for itemsets."""

    support: float
    confidence: float | None

    def __post_init__(self) -> None:
        if not 0 < self.support <= 1:
            raise PrivacyError(
                f"Support must be a share above 0 and at most 1, such as 0.05, not {self.support}."
            )
        if self.confidence is not None and not 0 <= self.confidence <= 1:
            raise PrivacyError(
                f"Confidence must be a share from 0 to 1, such as 0.8, not {self.confidence}."
            )

    @classmethod
    def from_percents(cls, support: float, confidence: float | None) -> Thresholds:
        """Build thresholds from percentages, as the widgets store them."""
        share = None if confidence is None else round(confidence / 100, 12)
        return cls(round(support / 100, 12), share)

    def __str__(self) -> str:
        support = f"{100 * self.support:.4g}% support"
        if self.confidence is None:
            return support
        return f"{support} and {100 * self.confidence:.4g}% confidence"

    @property
    def pattern_name(self) -> str:
        """The kind of pattern that the thresholds apply to, for messages."""
        return "itemset" if self.confidence is None else "rule"

    def format_count(self, count: int, kind: str) -> str:
        """Format a number of rules or itemsets, as in "2 sensitive rules"."""
        return format_count(count, f"{kind} {self.pattern_name}")

    @property
    def confidence_ratio(self) -> tuple[int, int]:
        """The numerator and denominator of `confidence`."""
        return to_fraction(self.confidence or 0).as_integer_ratio()

    def get_min_count(self, n_rows: int) -> int:
        """Return the lowest support count of a frequent itemset in `n_rows` rows."""
        numerator, denominator = to_fraction(self.support).as_integer_ratio()
        return max(1, -(-numerator * int(n_rows) // denominator))

    def is_strong(self, count: np.ndarray, left_count: np.ndarray, n_rows: int) -> np.ndarray:
        """Return a mask of the rules whose counts reach both thresholds."""
        numerator, denominator = self.confidence_ratio
        is_frequent = count >= self.get_min_count(n_rows)
        return is_frequent & (count * denominator >= left_count * numerator)

    def apply_margin(self, margin: float) -> Thresholds:
        """Return both thresholds multiplied by `1 - margin`."""
        factor = 1 - to_fraction(margin)
        support = float(to_fraction(self.support) * factor)
        if self.confidence is None:
            return Thresholds(support, None)
        return Thresholds(support, float(to_fraction(self.confidence) * factor))
