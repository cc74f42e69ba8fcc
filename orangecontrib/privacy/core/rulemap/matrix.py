"""Rule counts by antecedent group and consequent group, expandable along the hierarchy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ..data.transactions import build_incidence
from ..hierarchy.tree import Node
from ..utils.progress import Progress, ignore_progress
from .index import LEVEL_COUNT, Key, RuleIndex, get_node_key

PAGE_SIZE = 30  # children of one group
_RULES_PER_BATCH = 100_000


@dataclass(frozen=True)
class Header:
    """A matrix row or column: an attribute, a group, an item, or the overflow of a group."""

    key: Key  # the node key; empty for an overflow header
    label: str
    depth: int
    items: tuple[int, ...]
    rating: float  # the maximum over `items`
    is_expanded: bool | None  # None for a leaf
    toggle_key: Key  # what to add to the expanded keys, or remove from them


@dataclass(frozen=True, eq=False)
class GroupMatrix:
    """A cell counts the rules with an antecedent item in its row and a consequent in its column."""

    rows: list[Header]
    columns: list[Header]
    histograms: np.ndarray  # rows × columns × sensitivity levels


def build_matrix(
    index: RuleIndex,
    expanded_rows: Sequence[Key],
    expanded_columns: Sequence[Key],
    progress: Progress = ignore_progress,
) -> GroupMatrix:
    rows, row_items = _build_axis(index, index.sides[0], expanded_rows)
    progress(0)
    columns, column_items = _build_axis(index, index.sides[1], expanded_columns)
    counts = np.zeros((len(rows), len(columns) * LEVEL_COUNT), dtype=np.int32)
    itemsets = index.rules.itemsets.matrix
    for start in range(0, len(index), _RULES_PER_BATCH):
        progress(start / len(index))
        batch = slice(start, start + _RULES_PER_BATCH)
        left, right, levels = (array[batch] for array in (*index.sides, index.levels))
        rules, column_indices = (itemsets[right] @ column_items).nonzero()
        bins = column_indices * LEVEL_COUNT + levels[rules]
        rule_bins = build_incidence(rules, bins, (len(levels), counts.shape[1])).astype(np.int32)
        counts += ((itemsets[left] @ row_items).T.astype(np.int32) @ rule_bins).toarray()
    return GroupMatrix(rows, columns, counts.reshape(len(rows), len(columns), LEVEL_COUNT))


def _build_axis(
    index: RuleIndex, side: np.ndarray, expanded: Sequence[Key]
) -> tuple[list[Header], sp.csr_array]:
    """Return the headers for the itemsets in `side`, and the items × headers incidence matrix."""
    itemsets = index.rules.itemsets
    counts = np.bincount(side, minlength=len(itemsets)) @ itemsets.matrix
    headers = list(_iterate_headers(index, counts, np.flatnonzero(counts).tolist(), expanded))
    items = np.array([item for header in headers for item in header.items], dtype=np.intp)
    owners = np.repeat(np.arange(len(headers)), [len(header.items) for header in headers])
    return headers, build_incidence(items, owners, (len(counts), len(headers)))


def _iterate_headers(
    index: RuleIndex,
    rule_counts: np.ndarray,
    items: list[int],
    expanded: Sequence[Key],
    parent: Key = (),
    depth: int = 0,
) -> Iterator[Header]:
    """Yield the headers of `items` under `parent`, depth first. `rule_counts` is per item."""
    children: dict[Node, list[int]] = {}
    for item in items:
        children.setdefault(index.nodes[item].list_ancestry()[-1 - depth], []).append(item)
    item_ratings, item_counts = index.ratings.tolist(), rule_counts.tolist()
    ratings = {node: max(item_ratings[item] for item in children[node]) for node in children}
    counts = {node: sum(item_counts[item] for item in children[node]) for node in children}
    order = sorted(children, key=lambda node: (-ratings[node], -counts[node]))
    # Each occurrence of this key in `expanded` adds a page. Workflows store it.
    overflow_key = (*parent, "", "", "more")
    limit = PAGE_SIZE * (1 + expanded.count(overflow_key))
    limit += len(order) == limit + 1
    # Half are chosen by rule count, because the highest-rated nodes may have only empty cells.
    by_count = sorted(order[limit // 2 :], key=lambda node: -counts[node])
    overflow = set(by_count[limit - limit // 2 :])
    for node in (node for node in order if node not in overflow):
        key, members = get_node_key(node), children[node]
        if len(members) == 1 and not node.value:
            # A group with one item is shown as that item.
            leaf = index.nodes[members[0]]
            label = leaf.value if depth else leaf.item.label
            yield Header(get_node_key(leaf), label, depth, tuple(members), ratings[node], None, key)
            continue
        is_expanded = None if node.value else key in expanded
        yield Header(key, node.path[-1], depth, tuple(members), ratings[node], is_expanded, key)
        if is_expanded:
            yield from _iterate_headers(index, rule_counts, members, expanded, key, depth + 1)
    if hidden := [node for node in order if node in overflow]:
        label, rest = f"{len(hidden):,} more", [item for node in hidden for item in children[node]]
        yield Header((), label, depth, tuple(rest), ratings[hidden[0]], False, overflow_key)
