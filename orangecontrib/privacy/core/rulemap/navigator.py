"""Drill-down from one item to its supersets and their rules."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ..utils.progress import Progress, ignore_progress
from .index import LEVEL_COUNT, RuleIndex, argsort_by_keys


@dataclass(frozen=True, eq=False)
class Extensions:
    """The items that extend an itemset in at least one rule, by decreasing rating."""

    items: np.ndarray
    histograms: np.ndarray  # items × sensitivity levels: counts of rules with the extended itemset


@dataclass(frozen=True, eq=False)
class Navigation:
    """`steps[i]` extends `path[:i]`. The last step is omitted if it is empty."""

    path: tuple[int, ...]
    steps: list[Extensions]
    rules: np.ndarray  # indices of the rules that contain all of `path`, in display order


def follow_path(
    index: RuleIndex, labels: Sequence[str], progress: Progress = ignore_progress
) -> Navigation:
    """Navigate along the longest prefix of `labels` whose items occur together in a rule."""
    rules = np.arange(len(index))
    path: list[int] = []
    steps = [_find_extensions(index, rules, path)]
    for item in map(index.item_by_label.get, labels):
        if item is None or item not in steps[-1].items:
            break
        progress(0)
        path.append(item)
        rules = rules[index.match_items([item])[rules]]
        steps.append(_find_extensions(index, rules, path))
    lengths = index.rules.itemsets.sizes[index.rules.union[rules]]
    keys = [lengths, -index.sensitivity[rules]] if path else [-index.sensitivity[rules], lengths]
    order = argsort_by_keys([*keys, -index.confidence[rules], -index.support[rules]], progress)
    return Navigation(tuple(path), [step for step in steps if len(step.items)], rules[order])


def _find_extensions(index: RuleIndex, rules: np.ndarray, path: list[int]) -> Extensions:
    """Return the items outside `path` that occur in the rules with the indices `rules`."""
    itemsets, cells = index.rules.itemsets.matrix, (index.levels[rules], index.rules.union[rules])
    ones = np.ones(len(rules), dtype=np.int32)
    itemset_counts = sp.csr_array((ones, cells), (LEVEL_COUNT, itemsets.shape[0]))
    histograms = (itemset_counts @ itemsets).toarray().T
    histograms[path] = 0
    counts = histograms.sum(axis=1)
    items = np.flatnonzero(counts)
    items = items[np.lexsort((-counts[items], -index.ratings[items]))]
    return Extensions(items, histograms[items])
