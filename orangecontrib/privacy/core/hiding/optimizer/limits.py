"""Constraints on 2 × 2 tables of itemset counts, such as "not significantly associated"."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ...data.itemsets import stack_members
from ...utils.arrays import factorize_rows


@dataclass(frozen=True, eq=False)
class CountLimits:
    """Constraints that each hold if any one of their inequalities does.

    A row of `tables` has four indices into `members`: the joint itemset, its two sides, and the
    stratum. With `expected` and `deviation` the joint count's mean and standard deviation under
    independence, a row (sign, ratio, z, offset) of `coefficients` is the inequality

        sign * (joint - ratio * expected) <= z * deviation + offset

    Scaling sign, z and offset together scales the excess, and so the constraint's priority.
    `owner` has the constraint of each inequality, and is ascending.
    """

    members: np.ndarray
    tables: np.ndarray
    coefficients: np.ndarray
    owner: np.ndarray

    @classmethod
    def from_tables(
        cls,
        tables: Sequence[np.ndarray],
        owner: np.ndarray | None = None,
        *,
        sign: float | np.ndarray = 1,
        ratio: float | np.ndarray = 1,
        z: float | np.ndarray = 0,
        offset: float | np.ndarray = 0,
    ) -> Self:
        """Build limits from four matrices of members. By default, each row is a constraint."""
        count = len(tables[0])
        members = stack_members(*tables)
        itemset_ids, first_rows = factorize_rows(members)
        coefficients = np.column_stack(np.broadcast_arrays(sign, ratio, z, offset, np.ones(count)))
        owner = np.arange(count) if owner is None else owner
        return cls(members[first_rows], itemset_ids.reshape(4, -1).T, coefficients[:, :4], owner)

    @classmethod
    def from_parts(cls, parts: Sequence[Self], is_disjunction: bool = False) -> Self:
        """Return the constraints of all `parts`.

        With `is_disjunction`, constraint i holds if constraint i of any part does.
        """
        members = stack_members(*(part.members for part in parts))
        itemset_ids, first_rows = factorize_rows(members)
        tables, owners, itemset_count, constraint_count = [], [], 0, 0
        for part in parts:
            tables.append(itemset_ids[part.tables + itemset_count])
            owners.append(part.owner + constraint_count)
            itemset_count += len(part.members)
            constraint_count += 0 if is_disjunction else len(part)
        owner = np.concatenate(owners)
        order = np.argsort(owner, kind="stable")
        coefficients = np.vstack([part.coefficients for part in parts])
        return cls(members[first_rows], np.vstack(tables)[order], coefficients[order], owner[order])

    def __len__(self) -> int:
        return len(self._starts)

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.owner, prepend=-1))

    @cached_property
    def _columns(self) -> tuple[np.ndarray, np.ndarray]:
        """`tables` and `coefficients`, transposed for sequential access."""
        return self.tables.T.copy(), self.coefficients.T.copy()

    @property
    def joint_itemsets(self) -> np.ndarray:
        """The index of each constraint's joint itemset."""
        return self.tables[self._starts, 0]

    def select_constraints(self, is_selected: np.ndarray) -> Self:
        is_kept, owner = is_selected[self.owner], np.cumsum(is_selected)[self.owner] - 1
        tables, coefficients = self.tables[is_kept], self.coefficients[is_kept]
        return replace(self, tables=tables, coefficients=coefficients, owner=owner[is_kept])

    def shift_indices(self, start: int) -> Self:
        """Return the limits for an array of counts in which those of `members` begin at `start`."""
        return replace(self, tables=self.tables + start)

    def compute_excess(self, counts: np.ndarray) -> np.ndarray:
        """Return the number of rows by which each constraint is violated; negative if it holds."""
        return np.minimum.reduceat(self._compute_inequality_excess(counts), self._starts)

    def compute_gradient(self, counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the gradient of the weighted excess, with the deviations held constant."""
        excess = self._compute_inequality_excess(counts)
        is_nearest = excess == np.minimum.reduceat(excess, self._starts)[self.owner]
        share = is_nearest / np.bincount(self.owner, is_nearest)[self.owner]
        _, first, second, row_count = counts[self._columns[0]]
        sign, ratio = self._columns[1][:2]
        by_joint = sign * weights[self.owner] * share
        scale = by_joint * ratio / np.maximum(row_count, 1)
        by_rows = scale * first * second / np.maximum(row_count, 1)
        terms = np.concatenate([by_joint, -scale * second, -scale * first, by_rows])
        return np.bincount(self._columns[0].ravel(), terms, len(counts))

    def _compute_inequality_excess(self, counts: np.ndarray) -> np.ndarray:
        joint, first, second, row_count = counts[self._columns[0]]
        sign, ratio, z, offset = self._columns[1]
        first_share = first / np.maximum(row_count, 1)
        expected = first_share * second
        variance = expected * (1 - first_share) * (1 - second / np.maximum(row_count, 1))
        return sign * (joint - ratio * expected) - z * np.sqrt(np.maximum(variance, 0)) - offset
