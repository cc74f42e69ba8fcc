"""The rows of the editor: the union of the data's values and the tree's nodes."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from copy import copy
from functools import cached_property

import numpy as np

from ...core.data.transactions import build_incidence
from ...core.hierarchy.tree import BranchPath, Node, SensitivityTree
from ...core.hierarchy.unlisted import update_listed_values
from ...core.utils.progress import Progress, ignore_progress, iterate_with_progress
from ...tables.catalog import Catalog

ROOT = Node()


class Outline:
    """The parent-child structure of `tree`, which must be fitted to `catalog`.

    It is immutable and independent of Qt, so a thread can build it and the undo stack can keep it.
    """

    def __init__(
        self, tree: SensitivityTree, catalog: Catalog, progress: Progress = ignore_progress
    ) -> None:
        self.tree, self.catalog = tree, catalog
        self.child_branches: dict[Node, list[Node]] = {ROOT: []}
        self.child_values: dict[BranchPath, list[Node]] = defaultdict(list)
        self._item_indices: dict[Node, int] = {}
        for name, variable in catalog.columns.items():
            if not variable.is_string:
                self._add_branch(Node(name))
        nodes_by_item = {node[::2]: node for node in tree.nodes}
        for index, item in enumerate(iterate_with_progress(catalog.items, progress)):
            if item.value:
                node = nodes_by_item.get(item) or Node(item.attribute, (), item.value)
                self._item_indices[node] = index
                self.child_values[node[:2]].append(node)
        self._add_value_parents()
        self._branches_in_data = set(self.child_branches)
        for node in tree.nodes:
            if not node.value:
                self._add_branch(node)
            elif node not in self._item_indices:
                self.child_values[node[:2]].append(node)
        self._add_value_parents()
        self.row_count = len(self.child_branches) + sum(map(len, self.child_values.values()))
        self._group_supports = self._compute_group_supports()

    def with_edited_tree(self, tree: SensitivityTree, progress: Progress) -> "Outline":
        """Return the outline after a user's edit. If only ratings changed, the rows are shared."""
        tree = update_listed_values(tree, self.catalog.column_items, self.tree, is_manual=True)
        if tree.dimensions != self.tree.dimensions or not all(
            node in self._branches_in_data or (not node.groups and node in self._item_indices)
            for node in tree.nodes.keys() ^ self.tree.nodes.keys()
        ):
            return Outline(tree, self.catalog, progress)
        outline = copy(self)
        outline.tree = tree
        vars(outline).pop("rated_descendant_counts", None)
        return outline

    def shares_rows_with(self, other: "Outline") -> bool:
        return self.child_branches is other.child_branches

    def list_children(self, branch: Node) -> list[Node]:
        return self.child_branches[branch] + self.child_values.get(branch[:2], [])

    def list_values(self, branch: Node) -> list[Node]:
        """Return the values at any depth under `branch`."""
        nested = [node for group in self.child_branches[branch] for node in self.list_values(group)]
        return nested + self.child_values.get(branch[:2], [])

    def iterate_nodes(self, branch: Node = ROOT) -> Iterator[Node]:
        """Yield the descendants of `branch` in depth-first order."""
        for node in self.list_children(branch):
            yield node
            if not node.value:
                yield from self.iterate_nodes(node)

    def locate_node(self, node: Node) -> Node:
        """Return the row of `node`, which is in another group if the value has been moved."""
        if not node.value or node in self._item_indices:
            return node
        listed = self.tree.find_node(node)
        return listed if listed and listed.item == node.item else node._replace(groups=())

    def is_in_data(self, node: Node) -> bool:
        nodes = self._item_indices if node.value else self._branches_in_data
        return node in nodes or node.attribute in self.catalog.non_categorical

    def is_missing(self, node: Node) -> bool:
        return self.catalog.table is not None and not self.is_in_data(node)

    def get_support(self, node: Node) -> float | None:
        """Return the fraction of rows that contain a value, or any value of a group."""
        if (index := self._item_indices.get(node)) is None:
            return self._group_supports.get(node)
        data = self.catalog.transactions
        return float(data.item_counts.item(index) / max(data.n_rows, 1))

    @cached_property
    def rated_descendant_counts(self) -> Counter[Node]:
        """For each branch, the number of descendants that have an own rating."""
        parents = Counter(get_parent_path(node) for node, own in self.tree.nodes.items() if own)
        counts: Counter[Node] = Counter()
        for path, count in parents.items():
            counts.update(dict.fromkeys(Node(*path).list_ancestry(), count))
        return counts

    def _compute_group_supports(self) -> dict[Node, float]:
        groups = [branch for branch in self._branches_in_data if branch.groups]
        if not groups:
            return {}
        data, indices = self.catalog.transactions, self._item_indices
        members = [
            [indices[node] for node in self.list_values(group) if node in indices]
            for group in groups
        ]
        member_groups = np.repeat(np.arange(len(groups)), list(map(len, members)))
        shape = len(groups), data.n_items
        group_rows = (
            build_incidence(member_groups, np.concatenate(members), shape) @ data.csc_matrix.T
        )
        supports = np.diff(group_rows.indptr) / max(data.n_rows, 1)
        return dict(zip(groups, supports.tolist(), strict=True))

    def _add_value_parents(self) -> None:
        for path in self.child_values:
            self._add_branch(Node(*path))

    def _add_branch(self, branch: Node) -> None:
        if branch not in self.child_branches:
            parent = branch.parent or ROOT
            self._add_branch(parent)
            self.child_branches[branch] = []
            self.child_branches[parent].append(branch)


def get_parent_path(node: Node) -> BranchPath:
    """Return the path of the parent row of `node`. This is faster than `node.parent`."""
    if node.value:
        return node[:2]
    return (node.attribute, node.groups[:-1]) if node.groups else ROOT[:2]
