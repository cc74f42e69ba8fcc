"""Bounds on the support and confidence of rules in data with unknown cells."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .data.transactions import Transactions
from .rules.ruleset import Rules
from .utils.arrays import divide_or_zero
from .utils.progress import Progress, ignore_progress, scale_progress


@dataclass(frozen=True, eq=False)
class Intervals:
    """The same rules, counted with all unknowns absent (`certain`) and present (`possible`)."""

    certain: Rules
    possible: Rules

    @classmethod
    def of(
        cls, rules: Rules, data: Transactions, progress: Progress = ignore_progress
    ) -> Intervals:
        """Count `rules` in `data`, whose items are matched by name."""
        # A value that is unknown in every row is not among the items of `data`.
        data = data.reindex(rules.items)
        return cls(
            rules.recount(data, scale_progress(progress, 0, 0.5)),
            rules.recount(data.fill_unknowns(), scale_progress(progress, 0.5, 1)),
        )

    @property
    def min_support(self) -> np.ndarray:
        return self.certain.support

    @property
    def max_support(self) -> np.ndarray:
        return self.possible.support

    @property
    def min_confidence(self) -> np.ndarray:
        return divide_or_zero(self.certain.count, self.possible.left_count)

    @property
    def max_confidence(self) -> np.ndarray:
        return np.minimum(1, self.possible.count / np.maximum(self.certain.left_count, 1))

    def columns(self) -> dict[str, np.ndarray]:
        """Return the bounds by column name. Itemsets have no confidence."""
        columns = {"Min. support": self.min_support, "Max. support": self.max_support}
        if not self.certain.are_itemsets:
            columns["Min. confidence"] = self.min_confidence
            columns["Max. confidence"] = self.max_confidence
        return columns
