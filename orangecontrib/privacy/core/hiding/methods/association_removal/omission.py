"""Choosing what to leave out so that none of some rules remains: a weighted set cover."""

from collections.abc import Callable
from itertools import product
from math import prod

import numpy as np

from ....rules.ruleset import Rules
from .context import SearchContext
from .draft import Draft

# With at most this many ways to take one item of each rule, the cheapest is found exactly.
MAX_ENUMERATED_COVERS = 256
# Otherwise, each greedy step compares the items that are in the most rules.
MAX_GREEDY_ITEMS = 20
# Penalties for leaving out a column that is to be kept, and a value that is to be kept.
_REQUIRED_COLUMN_COST, _RATED_VALUE_COST = 1e11, 1e8


def omit_columns(context: SearchContext, draft: Draft, rules: Rules) -> Draft:
    """Leave out the cheapest columns and basket items without which none of `rules` remains."""
    data, items = draft.data, context.promise.secrets.items
    is_required = np.array([i.attribute in context.problem.required_columns for i in data.items])

    def compute_cost(cover: list[int]) -> float:
        is_omitted = context.find_omitted_items(np.flatnonzero(_find_members(context, cover)))
        lost_count = context.count_lost_rules(is_omitted | (data.item_counts == 0))
        # Among equal losses, the least data is removed.
        removed_share = data.item_counts[is_omitted].sum() / (data.matrix.nnz + 1)
        penalty = _REQUIRED_COLUMN_COST * is_required[is_omitted].any()
        penalty += _RATED_VALUE_COST * is_omitted[list(context.problem.rated_values)].sum()
        return lost_count + removed_share + penalty

    # One item stands for all the values of its column.
    index_of = {item.attribute: index for index, item in enumerate(data.items)}
    mapping = [index_of[item.attribute] if item.attribute else i for i, item in enumerate(items)]
    cover = _select_cover(rules, compute_cost, np.array(mapping))
    reason = "no cheaper edit hides the secrets that it is part of"
    return context.omit_items(draft, np.flatnonzero(_find_members(context, cover)), reason)


def select_rarest_items(context: SearchContext, draft: Draft, rules: Rules) -> np.ndarray:
    """Return a mask of the items in the fewest rows that include one of each of `rules`."""

    def count_rows(cover: list[int]) -> float:
        return float(draft.data.item_counts[_find_members(context, cover)].sum())

    return _find_members(context, _select_cover(rules, count_rows, np.arange(len(rules.items))))


def _select_cover(
    rules: Rules, compute_cost: Callable[[list[int]], float], mapping: np.ndarray
) -> list[int]:
    """Return cheap items that include one of each rule, after `mapping` is applied to its items."""
    members = np.unique(rules.itemsets.gather_values(mapping, -1)[np.unique(rules.union)], axis=0)
    pending: list[set[int]] = []
    for itemset in sorted((set(row) - {-1} for row in members.tolist()), key=len):
        if not any(other <= itemset for other in pending[:MAX_ENUMERATED_COVERS]):
            pending.append(itemset)
    if prod(map(len, pending)) <= MAX_ENUMERATED_COVERS:
        covers = {tuple(sorted(set(items))) for items in product(*pending)}
        return min(map(list, sorted(covers)), key=compute_cost)
    cover: list[int] = []
    while pending:
        items, gains = np.unique([i for itemset in pending for i in itemset], return_counts=True)
        top = np.argsort(-gains, kind="stable")[:MAX_GREEDY_ITEMS]
        costs = np.array([compute_cost([*cover, item]) for item in items[top].tolist()])
        cover.append(int(items[top[np.argmin((costs - compute_cost(cover)) / gains[top])]]))
        pending = [itemset for itemset in pending if cover[-1] not in itemset]
    return cover


def _find_members(context: SearchContext, cover: list[int]) -> np.ndarray:
    """Return a mask of the data's items that are in `cover`, or belong to a group in it."""
    members = context.promise.secrets.members
    return members @ np.isin(np.arange(members.shape[1]), cover)
