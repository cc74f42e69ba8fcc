"""Proxy values: unrated values that predict a rated value or group."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from ..data.transactions import Transactions, build_incidence
from ..utils.progress import Progress, ignore_progress, iterate_with_progress, scale_progress
from .tree import BranchPath, Node, SensitivityTree

_MIN_LIFT = 1.5
_FAMILYWISE_ERROR_RATE = 0.01
_PAIRS_PER_BATCH = 5_000_000


class ProxyValue(NamedTuple):
    """`value` occurs in `rows` rows, of which the fraction `confidence` also contains `target`.

    `ratings` has the ratings of `target` in the dimensions in which `value` is unrated.
    """

    value: Node
    target: Node
    confidence: float
    rows: int
    ratings: dict[str, float]


def find_proxy_values(
    tree: SensitivityTree,
    data: Transactions,
    confidence: float = 0.9,
    progress: Progress = ignore_progress,
) -> list[ProxyValue]:
    """Return each value that implies a rated value or group, the most sensitive first.

    Besides `confidence`, the implication needs a lift of 1.5 and must pass a Bonferroni-corrected
    binomial test, because every value implies a target that nearly all rows contain.
    """
    if not tree.rated_count:
        return []

    def get_node(item: int) -> Node:
        attribute, value = data.items[item]
        return Node(attribute, tree.get_groups(data.items[item]), value)

    items = iterate_with_progress(range(data.n_items), scale_progress(progress, 0, 0.3))
    item_ratings = [tree.resolve_ratings(get_node(item)) for item in items]
    dimensions = {name for ratings in item_ratings for name, rating in ratings.items() if rating}
    counts = data.item_counts
    lacks_rating = np.array([not dimensions <= own.keys() for own in item_ratings], dtype=bool)
    candidates = np.flatnonzero(lacks_rating & (counts > 1))
    if not len(candidates):
        return []

    # The targets are the items that are rated above 0, followed by the rated groups.
    rated_items = [item for item, ratings in enumerate(item_ratings) if any(ratings.values())]
    items = iterate_with_progress(rated_items, scale_progress(progress, 0.3, 0.5))
    group_members = _find_rated_groups(tree, ((item, get_node(item)) for item in items))
    targets: list[int | Node] = [*rated_items, *group_members]
    members = np.concatenate([rated_items, *group_members.values()])
    sizes = [1] * len(rated_items) + list(map(len, group_members.values()))
    member_targets = np.repeat(np.arange(len(targets)), sizes)
    membership = build_incidence(members, member_targets, (data.n_items, len(targets)))
    row_targets = (data.matrix @ membership).astype(np.int32)
    base_rates = np.bincount(row_targets.indices, minlength=len(targets)) / data.n_rows
    alpha = _FAMILYWISE_ERROR_RATE / (len(candidates) * len(targets))
    item_rows = data.csc_matrix.T
    pair_totals = np.cumsum((item_rows @ np.diff(row_targets.indptr).astype(np.int64))[candidates])
    batches = np.split(candidates, np.flatnonzero(np.diff(pair_totals // _PAIRS_PER_BATCH)) + 1)

    proxies: dict[int, ProxyValue] = {}
    for batch in iterate_with_progress(batches, scale_progress(progress, 0.5, 1), 1):
        joint = (item_rows[batch] @ row_targets).tocoo()
        pair_items, pair_base_rates = batch[joint.row], base_rates[joint.col]
        confidences = joint.data / counts[pair_items]
        pairs = np.flatnonzero(confidences >= np.maximum(confidence, _MIN_LIFT * pair_base_rates))
        p_values = bdtrc(joint.data[pairs] - 1, counts[pair_items[pairs]], pair_base_rates[pairs])
        for pair in pairs[p_values < alpha].tolist():
            item, target = int(pair_items[pair]), targets[joint.col[pair]]
            node = get_node(item)
            target = target if isinstance(target, Node) else get_node(target)
            ratings = {
                name: rating
                for name, rating in tree.resolve_ratings(target).items()
                if rating and name not in item_ratings[item]
            }
            if ratings and target not in node.list_ancestry():
                proxy = ProxyValue(node, target, confidences.item(pair), counts.item(item), ratings)
                proxies[item] = min(proxies.get(item, proxy), proxy, key=_get_sort_key)
    return sorted(proxies.values(), key=_get_sort_key)


def _find_rated_groups(
    tree: SensitivityTree, values: Iterable[tuple[int, Node]]
) -> dict[Node, list[int]]:
    """Map each group that is rated above 0 and contains several `values` to their item indices."""
    members: dict[BranchPath, list[int]] = defaultdict(list)
    for item, (attribute, groups, _) in values:
        for depth in range(len(groups), 0, -1):
            members[attribute, groups[:depth]].append(item)
    return {
        Node(*path): items
        for path, items in members.items()
        if len(items) > 1 and any(tree.resolve_ratings(Node(*path)).values())
    }


def _get_sort_key(proxy: ProxyValue) -> tuple[float, bool, float, int]:
    highest = max(proxy.ratings.values())
    return -highest, proxy.target.is_group, -round(proxy.confidence, 2), -proxy.rows
