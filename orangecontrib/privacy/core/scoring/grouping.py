"""Grouping of alerts by the rated value that causes them, and then by most general rule."""

from dataclasses import dataclass

import numpy as np

from ..data.containment import find_subsets
from ..data.itemsets import Itemsets
from ..rules.ruleset import Rules
from ..utils.progress import Progress, ignore_progress
from .alerts import encode_causes
from .triage import Classification, Status

_BATCH_SIZE = 1 << 15


@dataclass(frozen=True, eq=False)
class AlertGroups:
    """A group for each value, and a subgroup for each of the value's most general alerts.

    An alert belongs to the group of each of its causes, and there to each subgroup whose rule it
    equals or specializes. A row of counts has: all alerts, the undecided ones, the withheld ones.

    Attributes
    ----------
    items, counts : np.ndarray
        The item index and the counts of each group.
    general_causes, general_counts : np.ndarray
        The index into `Classification.causes` and the counts of each subgroup.
    """

    items: np.ndarray
    counts: np.ndarray
    general_causes: np.ndarray
    general_counts: np.ndarray


def group_alerts(
    rules: Rules, classification: Classification, progress: Progress = ignore_progress
) -> AlertGroups:
    """Group the alerts of `classification`, which was computed for `rules`."""
    causes = classification.causes
    is_undecided = classification.is_undecided[causes.rule_indices] & (causes.decision_indices < 0)
    is_withheld = classification.status[causes.rule_indices] >= Status.REVEALING
    flags = np.column_stack([np.ones_like(is_withheld), is_undecided, is_withheld]).astype(int)
    items, inverse = np.unique(causes.item_indices, return_inverse=True)
    counts = np.zeros((len(items), flags.shape[1]), dtype=int)
    np.add.at(counts, inverse, flags)

    patterns = encode_causes(rules[causes.rule_indices], causes.item_indices)
    general = _find_minimal_itemsets(patterns, progress)
    general_counts = np.zeros((len(general), flags.shape[1]), dtype=int)
    for start in range(0, len(patterns), _BATCH_SIZE):
        batch = slice(start, start + _BATCH_SIZE)
        general_counts += (
            find_subsets(patterns[batch], patterns[general], progress).T @ flags[batch]
        )
    return AlertGroups(items, counts, general, general_counts)


def _find_minimal_itemsets(itemsets: Itemsets, progress: Progress) -> np.ndarray:
    """Return the indices of the itemsets that have no proper subset among `itemsets`."""
    pending, minimal = np.arange(len(itemsets)), np.zeros(0, dtype=np.intp)
    while len(pending):
        is_shortest = itemsets.sizes[pending] == itemsets.sizes[pending].min()
        shortest, longer = pending[is_shortest], pending[~is_shortest]
        minimal = np.append(minimal, shortest)
        pending = longer[find_subsets(itemsets[longer], itemsets[shortest], progress).sum(1) == 0]
    return minimal
