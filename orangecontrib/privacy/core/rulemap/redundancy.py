"""Detection of rules that are dominated by a more general rule."""

import numpy as np

from ..data.containment import find_subsets
from ..data.itemsets import Itemsets, normalize_members
from ..data.transactions import Item
from ..rules.ruleset import Rules
from ..utils.arrays import iterate_batches
from ..utils.progress import Progress, ignore_progress, scale_progress
from .index import TOLERANCE

_RULES_PER_BATCH = 20_000
_SUBSETS_PER_BATCH = 1 << 21


def find_redundant_rules(
    rules: Rules,
    strength: np.ndarray,
    sensitivity: np.ndarray,
    progress: Progress = ignore_progress,
) -> np.ndarray:
    """Return a mask of the rules that are neither stronger nor more sensitive than a general one.

    For rules, `strength` is the confidence, and a general rule has the same consequent and a
    subset of the antecedent. For itemsets, it is the support, and a general itemset is a subset
    with the same support.
    """
    sides = rules.right if rules.are_itemsets else rules.left
    group_keys = strength if rules.are_itemsets else rules.right
    _, groups, group_sizes = np.unique(group_keys, return_inverse=True, return_counts=True)
    progress(0)
    order, offsets = np.argsort(groups), np.append(0, np.cumsum(group_sizes))
    is_redundant = np.zeros(len(rules), dtype=bool)
    # Batches of whole groups keep the prefix tree of `find_subsets` small.
    for batch in iterate_batches(group_sizes, _RULES_PER_BATCH):
        indices = order[offsets[batch.start] : offsets[batch.stop]]
        # Prepending the group as a dummy item restricts subset tests to the same group.
        group_count = batch.stop - batch.start
        members = normalize_members(rules.itemsets.members[sides[indices]])
        members = np.where(members >= 0, members + group_count, -1)
        members = np.column_stack([groups[indices] - batch.start, members])
        itemsets = Itemsets.from_members((Item("", ""),) * group_count + rules.items, members)
        fraction = offsets[batch.start] / len(rules)
        measures = strength[indices], sensitivity[indices]
        batch_progress = scale_progress(progress, fraction, fraction)
        is_redundant[indices] = _find_dominated(itemsets, *measures, batch_progress)
    return is_redundant


def _find_dominated(
    itemsets: Itemsets, strength: np.ndarray, sensitivity: np.ndarray, progress: Progress
) -> np.ndarray:
    """Return a mask of the itemsets with a proper subset that is at least as high in both."""
    is_dominated = np.zeros(len(itemsets), dtype=bool)
    for size in np.unique(itemsets.sizes)[1:]:
        # Dominance is transitive, so dominated itemsets need not be tested as subsets.
        general = np.flatnonzero((itemsets.sizes < size) & ~is_dominated)
        specific = np.flatnonzero(itemsets.sizes == size)
        subset_counts = np.full(len(specific), 2 ** min(size - 1, 8))
        for batch in iterate_batches(subset_counts, _SUBSETS_PER_BATCH):
            pairs = find_subsets(itemsets[specific[batch]], itemsets[general], progress).nonzero()
            supersets, subsets = specific[batch][pairs[0]], general[pairs[1]]
            is_as_strong = strength[subsets] >= strength[supersets] - TOLERANCE
            is_as_sensitive = sensitivity[subsets] >= sensitivity[supersets] - TOLERANCE
            is_dominated[supersets[is_as_strong & is_as_sensitive]] = True
    return is_dominated
