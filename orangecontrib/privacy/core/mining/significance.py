"""Significant rule discovery (Webb 2007): Fisher's exact test, corrected for the search space."""

from math import comb

import numpy as np

from ..data.transactions import Transactions
from ..rules.ruleset import Rules
from ..rules.significance import SIGNIFICANCE, compute_p_values
from ..utils.progress import Progress
from .lattice import Lattice

_BATCH_SIZE = 1 << 11


def compute_critical_values(
    data: Transactions, min_count: int, max_size: int, max_left: int | None, max_right: int | None
) -> np.ndarray:
    """Return the highest significant p-value of a rule with 0, 1, …, `max_size` items.

    Rules of two items share half of `SIGNIFICANCE`, those of three a quarter, and so on. Each
    share is divided by the number of rules of that size that the frequent items can form. Dividing
    by the number of strong rules would admit false ones, since chance also makes a rule strong.
    """
    columns = data.item_columns[data.item_counts >= min_count]
    basket_item_count = int((columns < 0).sum())
    itemset_counts = np.array([float(comb(basket_item_count, n)) for n in range(max_size + 1)])
    for value_count in np.bincount(columns[columns >= 0]):
        itemset_counts[1:] += value_count * itemset_counts[:-1]
    critical_values = np.zeros(max_size + 1)
    for size in range(2, max_size + 1):
        right_sizes = range(max(1, size - (max_left or size)), min(size - 1, max_right or size) + 1)
        rule_count = itemset_counts[size] * sum(comb(size, n) for n in right_sizes)
        critical_values[size] = SIGNIFICANCE / 2 ** (size - 1) / max(1, rule_count)
    return critical_values


def compute_improving_p_values(lattice: Lattice, rules: Rules, progress: Progress) -> np.ndarray:
    """Return the largest p-value of each rule's tests, which are those of `AssociationTests`.

    The result is 1 if a count is at most its expected value: the p-value is then at least 0.5,
    and is slow to compute. `rules` must refer to the itemsets of `lattice`.
    """
    p_values = np.ones(len(rules))
    for start in range(0, len(rules), _BATCH_SIZE):
        progress(start / len(rules))
        owner, tables = _build_tables(lattice, rules[start : start + _BATCH_SIZE])
        joint, first_total, second_total, row_count = tables
        is_tested = ~np.isin(owner, owner[joint * row_count <= first_total * second_total])
        if is_tested.any():
            indices = start + owner[is_tested]
            p_values[indices] = 0
            np.maximum.at(p_values, indices, compute_p_values(*tables[:, is_tested]))
    return p_values


def _build_tables(lattice: Lattice, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
    """Return the rule index of each test, and the four arguments of `compute_p_values` as rows."""
    itemsets = rules.itemsets
    owners = [np.arange(len(rules))]
    tables = [np.array([rules.union, rules.left, rules.right, np.zeros_like(rules.union)])]
    for side in (rules.left, rules.right):
        members = itemsets.members[side]
        owner, position = np.nonzero((members >= 0) & (itemsets.sizes[side] > 1)[:, None])
        whole, side = rules.union[owner], side[owner]
        subsets = (lattice.remove_items(i, members[owner, position]) for i in (whole, side))
        owners.append(owner)
        tables.append(np.array([whole, side, *subsets]))
    return np.concatenate(owners), itemsets.counts[np.hstack(tables)]
