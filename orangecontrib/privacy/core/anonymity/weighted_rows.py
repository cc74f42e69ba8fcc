"""The deduplicated rows on which the search evaluates generalizations."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .generalization import GeneralizationHierarchy
from .groups import Codes, assign_groups, find_representatives
from .requirement import ProtectedColumns

type Levels = tuple[int, ...]


class WeightedRows:
    """Rows, of which each represents as many original rows as its weight."""

    def __init__(
        self,
        hierarchies: Sequence[GeneralizationHierarchy],
        codes: list[np.ndarray],
        protected: ProtectedColumns,
        weights: np.ndarray,
    ) -> None:
        self._hierarchies, self._codes = hierarchies, codes
        self.protected, self.weights = protected, weights
        self._cache: dict[tuple[int, int], Codes] = {}

    def group_rows(self, levels: Levels) -> Codes:
        """Return each row's group index when the columns are generalized to `levels`."""
        columns = [
            self._cache.get(key) or self._generalize_column(*key) for key in enumerate(levels)
        ]
        return assign_groups(columns, len(self.weights))

    def merge_rows(self, levels: Levels) -> WeightedRows:
        """Merge the rows that are equal at `levels`, and therefore at all coarser levels."""
        others = map(Codes.from_nullable, self.protected.sensitive + self.protected.person_ids)
        groups = assign_groups([self.group_rows(levels), *others], len(self.weights))
        rows, weights = find_representatives(groups, self.weights)
        codes = [column[rows] for column in self._codes]
        return WeightedRows(self._hierarchies, codes, self.protected.take_rows(rows), weights)

    def _generalize_column(self, column: int, level_index: int) -> Codes:
        """Compute the codes of a column at a level, and cache them."""
        level = self._hierarchies[column].levels[level_index]
        indices = level.label_indices.astype(np.min_scalar_type(-level.code_count))
        codes = Codes(indices.take(self._codes[column]), level.code_count)
        self._cache[column, level_index] = codes
        return codes
