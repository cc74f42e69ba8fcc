"""Unlisted values: new or misspelt data values that must not count as harmless.

A value is unlisted if the tree does not name it and either

- it resembles a rated value: they differ only by case, spacing or one letter of a word; or
- the tree enumerates its column: it names over half of the values, harmless ones among them.

Basket items have no column, so only the first condition applies to them.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..data.transactions import Item
from ..utils.names import fold_name
from ..utils.text import format_list
from .tree import (
    MAX_RATING,
    Node,
    Ratings,
    SensitivityTree,
    compute_highest_ratings,
    exceeds_ratings,
)

# Shorter letter sequences are codes ("M" and "F", "Hepatitis A"), which differ on purpose.
_WORD = re.compile(r"[^\W\d_]{3,}")
_AFFIX_LENGTH = 3


class UnlistedValue(NamedTuple):
    """A data value that the tree does not name, with the ratings that it takes until it is listed.

    `resembles` is the named value that supplies `ratings`, or None if they are the highest of
    the column.
    """

    item: Item
    ratings: Ratings
    resembles: Node | None

    def __str__(self) -> str:
        if self.resembles:
            return f"“{self.item.label}” (rated like “{self.resembles.value}”)"
        return f"“{self.item.label}” (given the highest rating of its column)"


def find_unlisted_values(tree: SensitivityTree, items: Iterable[Item]) -> list[UnlistedValue]:
    """Return the unlisted values among `items`, which must include all values of each column."""
    rated_columns = {fold_name(node.attribute) for node, own in tree.nodes.items() if own}
    column_nodes: dict[str, list[Node]] = defaultdict(list)
    for node in tree.nodes:
        column_nodes[fold_name(node.attribute)].append(node)
    column_items: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        if item.value and fold_name(item.attribute) in rated_columns:
            column_items[item.attribute].append(item)
    return [
        value
        for attribute, values in column_items.items()
        for value in _find_in_column(tree, column_nodes[fold_name(attribute)], values)
    ]


def apply_unlisted_ratings(
    tree: SensitivityTree, unlisted: Iterable[UnlistedValue]
) -> SensitivityTree:
    """Return `tree` with the `unlisted` values rated, each beside the value that it resembles."""
    added = {
        Node(item.attribute, resembles.groups if resembles else (), item.value): ratings
        for item, ratings, resembles in unlisted
    }
    return SensitivityTree(tree.nodes | added, tree.dimensions) if added else tree


def update_listed_values(
    tree: SensitivityTree, items: Sequence[Item], previous: SensitivityTree, is_manual: bool
) -> SensitivityTree:
    """Return `tree` listing the `items` of its rated columns, except those that stay unlisted.

    `previous` is the tree before the change that produced `tree`. If `is_manual`, the user made
    the change with all values in view, so only a resemblance makes a value newly unlisted.
    """
    columns = find_rated_columns(tree)
    items = [item for item in items if item.attribute in columns and item.value]
    # Listing is automatic, so it does not show that a value is distinct from a newly rated one.
    newly_rated: dict[str, list[Node]] = defaultdict(list)
    for node in tree.nodes:
        is_rated = node.value and node.attribute in columns and _is_above_column(tree, node)
        if is_rated and not _is_above_column(previous, previous.locate_item(node.item)):
            newly_rated[node.attribute].append(node)
    removable: set[Node] = set()
    for attribute, rated in newly_rated.items():
        values = {item.value for item in items if item.attribute == attribute}
        values -= {node.value for node in rated}
        removable.update(Node(attribute, (), value) for value in find_similar_values(values, rated))
    if cleared_columns := find_rated_columns(previous) - columns:
        ungrouped = (node for node in previous.nodes if not node.groups)
        removable.update(node for node in ungrouped if node.attribute in cleared_columns)
    nodes = tree.nodes.copy()
    for node in removable:
        if nodes.get(node) == {} and (node in previous.nodes or is_manual):
            del nodes[node]

    excluded = {node[::2] for node in nodes}
    if unlisted := find_unlisted_values(SensitivityTree(nodes), items):
        accepted = {node.item for node in previous.nodes}
        if is_manual:
            accepted = set(items) - {value.item for value in find_unlisted_values(previous, items)}
        excluded |= {item for item, _, resembles in unlisted if resembles or item not in accepted}
    nodes |= {Node(item.attribute, (), item.value): {} for item in items if item not in excluded}
    return SensitivityTree(nodes, tree.dimensions)


def find_rated_columns(tree: SensitivityTree) -> set[str]:
    """Return the names of the columns that contain a rating."""
    return {node.attribute for node, own in tree.nodes.items() if own and node.attribute}


def describe_unlisted_values(unlisted: Sequence[UnlistedValue], limit: int = 3) -> str:
    """Return a message that names the first `limit` values, or "" if there are none."""
    if not unlisted:
        return ""
    names = format_list(unlisted, limit)
    pronoun = "it" if len(unlisted) == 1 else "them"
    return f"The ratings do not list {names}. List {pronoun} to set the rating yourself."


def find_similar_values(values: Collection[str], nodes: Collection[Node]) -> dict[str, list[Node]]:
    """Map each of `values` to the `nodes` that differ from it by at most one letter of a word."""
    nodes_by_pattern: dict[str, list[Node]] = defaultdict(list)
    candidates = set(_filter_by_affix([node.value for node in nodes], values))
    for node in nodes:
        if node.value in candidates:
            for pattern in _iterate_patterns(node.value):
                nodes_by_pattern[pattern].append(node)
    similar = {}
    for value in _filter_by_affix(values, candidates):
        matches = (node for p in _iterate_patterns(value) for node in nodes_by_pattern.get(p, ()))
        if unique_matches := list(dict.fromkeys(matches)):
            similar[value] = unique_matches
    return similar


def _find_in_column(
    tree: SensitivityTree, nodes: Sequence[Node], items: Sequence[Item]
) -> Iterator[UnlistedValue]:
    """Yield the unlisted `items` of one column. `nodes` are the tree's nodes in that column."""
    attribute = items[0].attribute
    listed = {node.value for node in nodes}
    missing = [item.value for item in items if item.value not in listed]
    if not missing:
        return
    default = tree.resolve_ratings(Node(attribute))
    named = {node: tree.resolve_ratings(node) for node in nodes if node.value}
    highest = compute_highest_ratings(
        [default, *named.values(), *(tree.nodes[node] for node in nodes)]
    )
    # A name in another case or spacing is the same name, so it counts towards the enumeration.
    matches = {value: tree.find_node(Node(attribute, (), value)) for value in missing}
    is_enumerated = (
        bool(attribute)
        and 2 * sum(match is None for match in matches.values()) < len(items)
        and any(_is_harmless(ratings, default, highest) for ratings in named.values())
    )
    rated = {node for node, ratings in named.items() if exceeds_ratings(ratings, default)}
    similar = find_similar_values(missing, named if is_enumerated else rated)
    for value, match in matches.items():
        item = Item(attribute, value)
        if match:
            if match in rated:
                yield UnlistedValue(item, named[match], match)
        elif neighbours := similar.get(value):
            # A resemblance never lowers the rating that the value inherits from its column.
            ratings = compute_highest_ratings([default, *map(named.__getitem__, neighbours)])
            source = max(neighbours, key=lambda node: max(named[node].values(), default=0))
            yield UnlistedValue(item, ratings, source)
        elif is_enumerated:
            yield UnlistedValue(item, highest, None)


def _is_above_column(tree: SensitivityTree, node: Node) -> bool:
    return exceeds_ratings(tree.resolve_ratings(node), tree.resolve_ratings(Node(node.attribute)))


def _is_harmless(ratings: Ratings, default: Ratings, highest: Ratings) -> bool:
    """Return whether a value with `ratings` was listed although it is not a sensitive one.

    It must be below the column's `highest` ratings, and either in the lower half of the scale or
    no higher than the `default` that unnamed values inherit.
    """
    is_low = max(ratings.values(), default=0) < MAX_RATING / 2
    return exceeds_ratings(highest, ratings) and (is_low or not exceeds_ratings(ratings, default))


def _iterate_patterns(name: str) -> Iterator[str]:
    """Yield wildcard patterns, such that two names share one if and only if they are similar.

    The patterns cover one replaced, one inserted and two transposed letters of a word.
    """
    yield fold_name(name)
    text = " ".join(map(fold_name, name.split()))
    for match in _WORD.finditer(text):
        word = match[0]
        splits = [(word[:index], word[index:]) for index in range(len(word) + 1)]
        masks = [f"{left}*{right}" for left, right in splits]
        masks += [f"{left}*{right[1:]}" for left, right in splits[:-1]]
        masks += [f"{left}{sorted(right[:2])}{right[2:]}" for left, right in splits[:-2]]
        for mask in masks:
            yield f"{text[: match.start()]}\0{mask}\0{text[match.end() :]}"


def _filter_by_affix(names: Iterable[str], others: Collection[str]) -> Iterator[str]:
    """Skip long `names` that cannot be similar to `others`: one edit keeps a prefix or a suffix."""
    folded = list(map(fold_name, others))
    prefixes = {text[:_AFFIX_LENGTH] for text in folded}
    suffixes = {text[-_AFFIX_LENGTH:] for text in folded}
    for name in names if folded else ():
        text = fold_name(name)
        is_short = len(text) <= 2 * _AFFIX_LENGTH + 1
        if is_short or text[:_AFFIX_LENGTH] in prefixes or text[-_AFFIX_LENGTH:] in suffixes:
            yield name
