"""The tree of sensitivity ratings. Its levels are: attribute, any depth of groups, value."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from types import MappingProxyType
from typing import NamedTuple, override

import numpy as np

from ..data.transactions import Item
from ..utils.errors import PrivacyError
from ..utils.names import fold_name

DIMENSIONS = ("Privacy", "Ethics")
MAX_RATING = 10
MAX_DEPTH = 50

type Groups = tuple[str, ...]  # outermost first
type Ratings = Mapping[str, float]  # by dimension; a missing dimension is inherited
type BranchPath = tuple[str, Groups]  # attribute and groups


class Node(NamedTuple):
    """An attribute, a group or a value, whichever is the last non-empty field.

    Basket items have no attribute. Attributes and groups are called *branches*.

    Loops over many nodes use `node[:2]` for the branch path and `node[::2]` for the item, because
    plain tuples are faster to create and the garbage collector soon stops tracking them.
    """

    attribute: str = ""
    groups: Groups = ()
    value: str = ""

    @property
    def path(self) -> tuple[str, ...]:
        return tuple(name for name in (self.attribute, *self.groups, self.value) if name)

    @property
    def label(self) -> str:
        return " › ".join(self.path)

    @property
    def item(self) -> Item:
        return Item(self.attribute, self.value)

    @property
    def is_group(self) -> bool:
        return bool(self.groups) and not self.value

    @property
    def parent(self) -> Node | None:
        if self.value or self.groups:
            parent = Node(self.attribute, self.groups if self.value else self.groups[:-1])
            return parent if parent.attribute or parent.groups else None
        return None

    def list_ancestry(self) -> list[Node]:
        """Return the node and its ancestors, innermost first."""
        lineage = [self]
        while parent := lineage[-1].parent:
            lineage.append(parent)
        return lineage

    @property
    def key(self) -> tuple[str, ...]:
        """The lookup key, which ignores letter case, spaces and the groups of a value."""
        if self.value:
            label = f"{self.attribute}={self.value}" if self.attribute else self.value
            return ("value", fold_name(label))
        return ("branch", fold_name(self.attribute), *map(fold_name, self.groups))


class SensitivityTree:
    """An immutable tree with ratings from 0 to 10 on its nodes.

    In each dimension, an item inherits the rating of its nearest rated ancestor. A name without
    an exact match matches the node that differs only in letter case and spaces, if that is unique.

    Parameters
    ----------
    nodes : mapping from Node to a mapping from dimension to rating
        A node with no ratings is listed in the tree and inherits in every dimension.
    dimensions : sequence of str
        Dimensions besides Privacy and Ethics. Those that `nodes` uses need not be listed.
    """

    def __init__(
        self, nodes: Mapping[Node, Ratings] | None = None, dimensions: Sequence[str] = ()
    ) -> None:
        self._nodes = dict(nodes or {})
        self._nodes_by_item: dict[tuple[str, str], Node] = {}
        all_dimensions = dict.fromkeys((*DIMENSIONS, *dimensions))
        for node, ratings in self._nodes.items():
            for dimension, rating in ratings.items():
                if not 0 <= rating <= MAX_RATING:
                    raise PrivacyError(f"{node.label} is rated {rating}, outside 0 to 10.")
                all_dimensions[dimension] = None
            if node.value and self._nodes_by_item.setdefault(node[::2], node) is not node:
                raise PrivacyError(f"{node.item.label} is in two different groups.")
        self._dimensions = tuple(all_dimensions)
        self._source_cache: dict[BranchPath, Mapping[str, Node]] = {("", ()): {}}
        self._key_indexes: dict[bool, dict[tuple[str, ...], Node | None]] = {}

    @property
    def dimensions(self) -> tuple[str, ...]:
        return self._dimensions

    @property
    def nodes(self) -> MappingProxyType[Node, Ratings]:
        """The listed nodes with their own ratings, without inherited ones."""
        return MappingProxyType(self._nodes)

    @property
    def rated_count(self) -> int:
        return sum(map(bool, self._nodes.values()))

    def list_branches(self) -> list[Node]:
        """Return all attributes and groups, listed or implied, with parents before children."""
        paths = dict.fromkeys(node[:2] for node in self._nodes if node.attribute or node.groups)
        return list(
            dict.fromkeys(node for path in paths for node in Node(*path).list_ancestry()[::-1])
        )

    def find_node(self, node: Node) -> Node | None:
        """Return the listed node that matches `node`. The groups of a value are ignored."""
        if node in self._nodes:
            return node
        exact_match = self._nodes_by_item.get(node[::2])
        return exact_match or self._get_key_index(bool(node.value)).get(node.key)

    def locate_item(self, item: Item) -> Node:
        """Return the node of `item`. An item that is not listed is a child of its attribute."""
        default = Node(item.attribute, (), item.value)
        return self.find_node(default) or default

    def get_groups(self, item: Item) -> Groups:
        """Return the groups that contain `item`, outermost first."""
        return self.locate_item(item).groups

    def find_rating_sources(self, node: Node) -> Mapping[str, Node]:
        """Map each dimension in which `node` is rated to the node that supplies the rating."""
        path = node[:2]
        if path not in self._source_cache:
            branch = Node(*path)
            inherited = self.find_rating_sources(branch.parent or Node())
            self._source_cache[path] = self._override_sources(branch, inherited)
        sources = self._source_cache[path]
        return self._override_sources(node, sources) if node.value else sources

    def resolve_ratings(self, node: Node) -> dict[str, float]:
        """Return the ratings of `node` after inheritance."""
        sources = self.find_rating_sources(node)
        return {name: self._nodes[source][name] for name, source in sources.items()}

    def get_rating_source(self, item: Item, dimension: str) -> tuple[float, tuple[str, ...]] | None:
        """Return the rating of `item` and the path of the node that supplies it, if it is rated."""
        source = self.find_rating_sources(self._locate_in_column(item)).get(dimension)
        return (self._nodes[source][dimension], source.path) if source else None

    def rate_items(self, items: Iterable[Item]) -> np.ndarray:
        """Return an items × dimensions array of ratings after inheritance, with 0 for unrated."""
        resolved = (self.resolve_ratings(self._locate_in_column(item)) for item in items)
        rows = [[ratings.get(name, 0.0) for name in self._dimensions] for ratings in resolved]
        return np.array(rows, dtype=float).reshape(len(rows), len(self._dimensions))

    def _locate_in_column(self, item: Item) -> Node:
        """Return the node of `item`, under its attribute even if it is listed as a basket item."""
        node = self.locate_item(item)
        return Node(item.attribute, (), item.value) if item.attribute and not node.groups else node

    def _override_sources(self, node: Node, inherited: Mapping[str, Node]) -> Mapping[str, Node]:
        listed = self.find_node(node)
        if listed and (ratings := self._nodes[listed]):
            return {**inherited, **dict.fromkeys(ratings, listed)}
        return inherited

    def _get_key_index(self, of_values: bool) -> Mapping[tuple[str, ...], Node | None]:
        """Return the values, or else the branches, by `Node.key`. An ambiguous key maps to None."""
        if of_values not in self._key_indexes:
            index: dict[tuple[str, ...], Node | None] = {}
            for node in self._nodes:
                if bool(node.value) == of_values:
                    key = node.key
                    index[key] = None if key in index else node
            self._key_indexes[of_values] = index
        return self._key_indexes[of_values]

    @override
    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SensitivityTree):
            return NotImplemented
        return self._dimensions == other._dimensions and self._nodes == other._nodes

    @override
    def __hash__(self) -> int:
        return hash((self._dimensions, frozenset(self._nodes)))

    @override
    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.rated_count} rated in {', '.join(self._dimensions)}>"


def compute_highest_ratings(all_ratings: Iterable[Ratings]) -> dict[str, float]:
    """Return the maximum in each dimension."""
    highest: dict[str, float] = {}
    for ratings in all_ratings:
        for name, rating in ratings.items():
            highest[name] = max(rating, highest.get(name, 0))
    return highest


def exceeds_ratings(ratings: Ratings, reference: Ratings) -> bool:
    """Return whether `ratings` is above `reference` in any dimension."""
    return any(rating > reference.get(name, 0) for name, rating in ratings.items())


def format_group_header(level: int) -> str:
    """Return the column header, and the variable attribute, for groups at the 0-based `level`."""
    return f"Group {level + 1}" if level else "Group"


def find_cycle(nodes: Iterable[Node]) -> list[tuple[Node, str]]:
    """Return the edges of one cycle of group names, each as its node and a description.

    As in product catalogues and ARX files, a name may repeat on the next level, and a value may
    have the name of one of its groups. Neither is a cycle.
    """
    edge_nodes: dict[tuple[tuple[str, str], ...], Node] = {}
    sorter: TopologicalSorter[tuple[str, str]] = TopologicalSorter()
    nodes = list(nodes)
    paths = {node[:2]: node for node in reversed(nodes)}
    groups = {(attribute, group) for attribute, path in paths for group in path}
    for node in [*paths.values(), *(node for node in nodes if node[::2] in groups)]:
        names = node.groups if node.value in node.groups else (*node.groups, node.value)
        for outer, inner in pairwise((node.attribute, name) for name in names):
            if inner in groups and inner != outer and (outer, inner) not in edge_nodes:
                edge_nodes[outer, inner] = node
                sorter.add(inner, outer)
    try:
        sorter.prepare()
    except CycleError as error:
        return [
            (edge_nodes[outer, inner], f"“{inner[1]}” is in “{outer[1]}”")
            for outer, inner in pairwise(error.args[1])
        ]
    return []
