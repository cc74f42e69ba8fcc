"""The privacy models k-anonymity, l-diversity and t-closeness, tested on groups of rows."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from ..rules.thresholds import to_fraction
from ..utils.errors import PrivacyError
from .closeness import compute_distances
from .groups import Codes, ValueCounts, count_people, count_values

_DISTANCE_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class ProtectedColumns:
    """The columns that a requirement reads besides the quasi-identifiers.

    Each array has a code for each row. `sensitive` columns have -1 for unknown, and their codes
    are ranks if `is_ordered`. `person_ids` are the identifiers that repeat.
    """

    sensitive: tuple[np.ndarray, ...] = ()
    is_ordered: tuple[bool, ...] = ()
    person_ids: tuple[np.ndarray, ...] = ()

    @property
    def column_count(self) -> int:
        return len(self.sensitive) + len(self.person_ids)

    def take_rows(self, rows: np.ndarray) -> ProtectedColumns:
        return ProtectedColumns(
            tuple(codes[rows] for codes in self.sensitive),
            self.is_ordered,
            tuple(codes[rows] for codes in self.person_ids),
        )


class Suppression(NamedTuple):
    """For each group: whether it is suppressed, and a lower bound for finer generalizations.

    `min_row_counts` is the number of its rows that are suppressed however the group is split.
    """

    is_suppressed: np.ndarray
    min_row_counts: np.ndarray


@dataclass(frozen=True)
class Requirement:
    """What each released group must satisfy, and the share of rows that may be suppressed.

    A group has at least `k` people. In each sensitive column it has at least `diversity` distinct
    known values, and a distribution within the distance `closeness` of the overall one.
    """

    k: int
    diversity: int = 1
    max_suppressed: float = 0.05
    closeness: float | None = None

    def __post_init__(self) -> None:
        for name, count in (("k", self.k), ("diversity", self.diversity)):
            if not isinstance(count, Integral) or count < 1:
                raise PrivacyError(f"{name} must be a whole number of at least 1, not {count!r}.")
        closeness = 1 if self.closeness is None else self.closeness
        for name, share in (("max_suppressed", self.max_suppressed), ("closeness", closeness)):
            if not isinstance(share, Real) or not 0 <= share <= 1:
                raise PrivacyError(f"{name} must be a share from 0 to 1, not {share!r}.")

    @property
    def uses_sensitive_columns(self) -> bool:
        return self.diversity > 1 or self.closeness is not None

    def get_suppression_limit(self, row_count: int) -> int:
        """Return the largest number of rows that may be suppressed. One row always remains."""
        return min(int(to_fraction(self.max_suppressed) * row_count), row_count - 1)

    def find_suppressed_rows(self, groups: Codes, protected: ProtectedColumns) -> np.ndarray:
        """Return a mask of the rows whose removal makes the other rows meet the requirement."""
        sizes = np.bincount(groups.values, minlength=groups.bound)
        return self.check_groups(groups, sizes, protected).is_suppressed[groups.values]

    def check_groups(
        self,
        groups: Codes,
        sizes: np.ndarray,
        protected: ProtectedColumns,
        weights: np.ndarray | None = None,
    ) -> Suppression:
        """Find the groups to suppress. `sizes` has each group's total of the row `weights`."""
        people = count_people(groups, protected.person_ids) if protected.person_ids else sizes
        is_suppressed = people < self.k
        sensitive = protected.sensitive if self.uses_sensitive_columns else ()
        tables = [count_values(groups, codes, weights) for codes in sensitive]
        for table in tables if self.diversity > 1 else ():
            is_suppressed |= np.bincount(table.groups, minlength=groups.bound) < self.diversity
        suppression = Suppression(is_suppressed, sizes * is_suppressed)
        if self.closeness is None or self.closeness == 1:
            return suppression
        return _apply_closeness(self.closeness, suppression, tables, protected.is_ordered)


def _apply_closeness(
    closeness: float, initial: Suppression, tables: list[ValueCounts], is_ordered: tuple[bool, ...]
) -> Suppression:
    """Also suppress the groups that are further than `closeness` from the overall distribution.

    Suppression changes that distribution, so the test is repeated on the remaining rows until it
    passes. The result is close to both the original table and the released one.
    """
    is_suppressed, min_row_counts = initial.is_suppressed.copy(), initial.min_row_counts
    group_count, limit = len(is_suppressed), closeness + _DISTANCE_TOLERANCE
    for table, ordered in zip(tables, is_ordered, strict=True):
        excess = compute_distances(table, group_count, ordered) - limit
        is_suppressed |= excess > 0
        # The distance is convex and at most 1, so splitting a group cannot save this share of it.
        known_counts = np.bincount(table.groups, table.counts, group_count)
        min_row_counts = np.maximum(min_row_counts, known_counts * excess / (1 - closeness))
    previous_count = 0
    while (suppressed_count := np.count_nonzero(is_suppressed)) > previous_count:
        previous_count = int(suppressed_count)
        for table, ordered in zip(tables, is_ordered, strict=True):
            is_kept = ~is_suppressed[table.groups]
            kept_table = ValueCounts(*(array[is_kept] for array in table))
            is_suppressed |= compute_distances(kept_table, group_count, ordered) > limit
    return Suppression(is_suppressed, min_row_counts)
