"""Fisher's exact test of rules, overall and against their immediate generalizations."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..data.itemsets import Itemsets, normalize_members, stack_members
from ..data.transactions import Transactions
from ..utils.arrays import factorize_rows
from ..utils.progress import Progress, ignore_progress
from .ruleset import Rules

SIGNIFICANCE = 0.05


def compute_p_values(
    joint: np.ndarray,
    first_total: np.ndarray,
    second_total: np.ndarray,
    row_count: np.ndarray | int,
) -> np.ndarray:
    """Return the one-sided p-values of Fisher's exact test for a positive association.

    For a negative association, pass `first_total - joint` and `row_count - second_total`.
    """
    from scipy.stats import hypergeom  # Slow to import, and widgets load when Orange starts.

    counts = np.column_stack(np.broadcast_arrays(joint, row_count, first_total, second_total))
    table_ids, first_rows = factorize_rows(counts.astype(np.int64))
    joint, *parameters = counts[first_rows].T
    return np.where(joint > 0, hypergeom.sf(joint - 1, *parameters), 1.0)[table_ids]


@dataclass(frozen=True, eq=False)
class AssociationTests:
    """Tests of 2 × 2 tables. A rule is significant if all the tests that it owns are.

    Each row of `tables` has four indices into `itemsets`: both sides together, the first side,
    the second side, and the stratum of rows in which they are compared. `owner` is ascending, and
    the first test of each rule compares its two sides in all rows.
    """

    itemsets: Itemsets
    tables: np.ndarray
    owner: np.ndarray

    @classmethod
    def from_rules(cls, rules: Rules) -> Self:
        """Build the tests of `rules`, which all have an antecedent.

        Besides the two sides, each item of a side of several items is tested against the opposite
        side, in the rows that have the rest of its own. That test is skipped if the rule without
        the item is among `rules`: a generalization that is secret too explains nothing.
        """
        left, right, whole = rules.left_members, rules.right_members, rules.union_members
        owners = [np.arange(len(rules))]
        parts = [(whole, left, right, whole[:, :0])]
        for side, opposite in ((left, right), (right, left)):
            owner, position = np.nonzero((side >= 0) & ((side >= 0).sum(axis=1) > 1)[:, None])
            stratum = side[owner]
            stratum[np.arange(len(owner)), position] = -1
            stratum = normalize_members(stratum)
            sides = (stratum, opposite[owner]) if side is left else (opposite[owner], stratum)
            is_tested = Rules.from_sides(rules.items, *sides).find_in(rules) < 0
            owner, stratum = owner[is_tested], stratum[is_tested]
            generalization = normalize_members(np.hstack([stratum, opposite[owner]]))
            owners.append(owner)
            parts.append((whole[owner], side[owner], generalization, stratum))
        members = stack_members(*(part[cell] for cell in range(4) for part in parts))
        itemset_ids, first_rows = factorize_rows(members)
        owner = np.concatenate(owners)
        order = np.argsort(owner, kind="stable")
        itemsets = Itemsets.from_members(rules.items, members[first_rows])
        return cls(itemsets, itemset_ids.reshape(4, -1).T[order], owner[order])

    def compute_rule_p_values(
        self, data: Transactions, progress: Progress = ignore_progress
    ) -> np.ndarray:
        """Return the largest p-value of each rule's tests in `data`."""
        counts = self.itemsets.recount(data, progress).counts[self.tables]
        p_values = np.zeros(self.owner.max(initial=-1) + 1)
        np.maximum.at(p_values, self.owner, compute_p_values(*counts.T))
        return p_values


def split_itemsets(rules: Rules) -> tuple[Rules, np.ndarray]:
    """Return the rules that test `rules`, and the index in `rules` that each belongs to.

    A rule tests itself. An itemset is tested by each of its items against all its other items.
    """
    is_itemset = rules.itemsets.sizes[rules.left] == 0
    whole = rules.union_members
    is_split = is_itemset & (rules.itemsets.sizes[rules.union] > 1)
    owner, position = np.nonzero((whole >= 0) & is_split[:, None])
    rest = whole[owner]
    rest[np.arange(len(owner)), position] = -1
    left = stack_members(rules.left_members[~is_itemset], normalize_members(rest))
    right = stack_members(rules.right_members[~is_itemset], whole[owner, position][:, None])
    return Rules.from_sides(rules.items, left, right), np.append(np.flatnonzero(~is_itemset), owner)


def compute_rule_p_values(
    rules: Rules, data: Transactions, progress: Progress = ignore_progress
) -> np.ndarray:
    """Return the p-value of each rule or itemset in `data`, whose items are matched by name."""
    p_values = np.ones(len(rules))
    tested, owner = split_itemsets(rules)
    if len(tested):
        tests = AssociationTests.from_rules(tested)
        np.minimum.at(p_values, owner, tests.compute_rule_p_values(data, progress))
    return p_values


def find_significant_rules(
    rules: Rules, data: Transactions, progress: Progress = ignore_progress
) -> np.ndarray:
    """Return a mask of the rules or itemsets whose association is significant in `data`."""
    return compute_rule_p_values(rules, data, progress) < SIGNIFICANCE
