"""Unmatched names: rated nodes that match nothing in the data, with their nearest matches."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..data.transactions import Item
from ..utils.errors import PrivacyError
from ..utils.names import MIN_SIMILARITY, find_nearest_names, fold_name, is_misspelling
from ..utils.progress import Progress, ignore_progress, iterate_with_progress, scale_progress
from ..utils.text import format_list
from .tree import Node, SensitivityTree, exceeds_ratings


class UnmatchedNode(NamedTuple):
    """A rated `node` that matches nothing in the data, and its `nearest` match.

    It is `dangerous` if `nearest` is similar, has no own rating and is rated lower, or if `node`
    is an empty rated group. The others are usually values that this table happens to lack.
    If `misfiled`, `node` is an unrated group whose name misspells the rated group `nearest`.
    """

    node: Node
    nearest: Node | None
    dangerous: bool
    misfiled: bool = False

    def __str__(self) -> str:
        if self.misfiled and self.nearest:
            return f"“{self.node.label}” (the rated group is “{self.nearest.path[-1]}”)"
        hint = f" (nearest: “{_get_full_name(self.nearest)}”)" if self.nearest else ""
        return f"{'the empty group ' * self.node.is_group}“{_get_full_name(self.node)}”{hint}"


def find_unmatched_nodes(
    tree: SensitivityTree,
    items: Sequence[Item],
    other_columns: Iterable[str] = (),
    progress: Progress = ignore_progress,
) -> list[UnmatchedNode]:
    """Return the nodes whose rating applies to none of `items`, dangerous ones first.

    A value counts as rated if one of its groups is. `other_columns` names the columns that have
    no items, such as numeric ones; the nodes in them are not checked.
    """
    if not tree.rated_count:
        return []
    matches = [
        tree.find_node(Node(attribute, (), value))
        for attribute, value in iterate_with_progress(items, scale_progress(progress, 0, 0.2))
    ]
    branches = {Node(name) for name in {item.attribute for item in items} if name}
    columns = {fold_name(branch.attribute) for branch in branches}
    for attribute, groups in {node[:2] for node in matches if node}:
        branches.update(Node(attribute, groups[: end + 1]) for end in range(len(groups)))
    matched = {*matches, *map(tree.find_node, branches)}
    other_branches = set(map(Node, other_columns))
    skipped = {fold_name(branch.attribute) for branch in other_branches}
    remaining = [
        node
        for node in tree.nodes
        if node not in matched and fold_name(node.attribute) not in skipped
    ]
    nodes_by_kind = _classify_rated_nodes(
        tree, iterate_with_progress(remaining, scale_progress(progress, 0.2, 0.3)), columns
    )
    unmatched = _find_misspelt_groups(tree, branches)
    if not nodes_by_kind:
        return unmatched

    total = len(unmatched) + sum(map(len, nodes_by_kind.values()))
    values = [
        node
        if node and node[::2] == item
        else Node(item.attribute, node.groups if node else (), item.value)
        for item, node in zip(items, matches, strict=True)
    ]
    values_by_column: dict[str, list[Node]] = defaultdict(list)
    for value in values:
        values_by_column[fold_name(value.attribute)].append(value)
    for (kind, column), nodes in nodes_by_kind.items():
        if kind == "value" and column:
            candidates = values_by_column[column]
        elif kind == "orphan":
            candidates = values
        else:
            # A name in the wrong column of a ratings file may refer to a node of any kind.
            candidates = sorted(
                branches | other_branches,
                key=lambda node: (node.is_group != (kind == "group"), node),
            )
            candidates += values
            if column:
                candidates = [node for node in candidates if fold_name(node.attribute) == column]
        get_name = _get_full_name if kind == "orphan" and columns else _get_short_name
        results = find_nearest_names(list(map(get_name, nodes)), list(map(get_name, candidates)))
        for node, (index, similarity) in zip(nodes, results, strict=True):
            progress(0.3 + 0.7 * len(unmatched) / total)
            nearest = candidates[index] if similarity else None
            is_similar = similarity >= MIN_SIMILARITY
            is_dangerous = is_similar and _is_underrated(tree, candidates[index], node)
            if kind == "group":  # An empty group matches nothing in any table.
                applies = bool(column) or (not node.attribute and "" in values_by_column)
                is_dangerous |= applies and any(tree.nodes[node].values())
            unmatched.append(UnmatchedNode(node, nearest, is_dangerous))
    return sorted(unmatched, key=lambda entry: not entry.dangerous)


def validate_nodes(
    tree: SensitivityTree,
    items: Sequence[Item],
    other_columns: Iterable[str] = (),
    progress: Progress = ignore_progress,
) -> list[UnmatchedNode]:
    """Like `find_unmatched_nodes`, but raise `PrivacyError` if any of them is dangerous."""
    unmatched = find_unmatched_nodes(tree, items, other_columns, progress)
    if dangerous := [entry for entry in unmatched if entry.dangerous]:
        raise PrivacyError(
            f"{describe_unmatched_nodes(dangerous)} Correct the name or, if the two are different "
            "things, give the unrated one a rating of its own (0 will do)."
        )
    return unmatched


def describe_unmatched_nodes(unmatched: Sequence[UnmatchedNode], limit: int = 3) -> str:
    """Return a message that names the first `limit` nodes of each kind."""
    sentences = []
    for misfiled, singular, plural in (
        (True, "A group looks misspelt", "Some groups look misspelt"),
        (False, "A rated name matches", "Rated names match"),
    ):
        if entries := [entry for entry in unmatched if entry.misfiled == misfiled]:
            subject = singular if len(entries) == 1 else plural
            subject += "" if misfiled else " nothing in the data"
            sentences.append(f"{subject}: {format_list(entries, limit)}.")
    return " ".join(sentences)


def _classify_rated_nodes(
    tree: SensitivityTree, nodes: Iterable[Node], columns: set[str]
) -> dict[tuple[str, str], list[Node]]:
    """Group the rated `nodes` by the kind and the column of the names to compare them with.

    The kind is "attribute", "group", "value", or "orphan" for a value whose column is missing.
    """
    parents = {
        node[:2] if node.value else (node.attribute, node.groups[:-1]) for node in tree.nodes
    }
    nodes_by_kind: dict[tuple[str, str], list[Node]] = defaultdict(list)
    for node in nodes:
        column, own = fold_name(node.attribute), tree.nodes[node]
        if node.value:
            if own or any(source.groups for source in tree.find_rating_sources(node).values()):
                is_orphan = column and column not in columns
                nodes_by_kind[("orphan", "") if is_orphan else ("value", column)].append(node)
        elif own and not node.groups:
            nodes_by_kind["attribute", ""].append(node)
        elif own and node[:2] not in parents:
            nodes_by_kind["group", column if column in columns else ""].append(node)
    return nodes_by_kind


def _find_misspelt_groups(tree: SensitivityTree, branches: set[Node]) -> list[UnmatchedNode]:
    """Return the unrated groups among `branches` whose name misspells a rated sibling."""
    rated: dict[Node | None, list[Node]] = defaultdict(list)
    for node, own in tree.nodes.items():
        if own and node.is_group:
            rated[node.parent].append(node)
    unrated: dict[Node | None, list[Node]] = defaultdict(list)
    for node in sorted(branches):
        has_rated_sibling = node.groups and node.parent in rated
        if has_rated_sibling and not tree.nodes.get(tree.find_node(node) or node):
            unrated[node.parent].append(node)
    misspelt = []
    for parent, groups in unrated.items():
        names, rated_names = (list(map(_get_short_name, n)) for n in (groups, rated[parent]))
        for group, (index, _) in zip(groups, find_nearest_names(names, rated_names), strict=True):
            sibling = rated[parent][index]
            is_similar = is_misspelling(group.groups[-1], sibling.groups[-1])
            if is_similar and _is_underrated(tree, group, sibling):
                misspelt.append(UnmatchedNode(group, sibling, dangerous=True, misfiled=True))
    return misspelt


def _is_underrated(tree: SensitivityTree, node: Node, rated: Node) -> bool:
    """Return whether `node` would lose protection if the name of `rated` was intended for it."""
    listed = tree.find_node(node)
    # A rating of its own, or a listing in the same group, shows that the names are distinct.
    is_distinct = listed and (
        tree.nodes[listed] or (listed.groups and listed.groups == rated.groups)
    )
    if is_distinct and rated.key != node.key:
        return False
    return exceeds_ratings(tree.resolve_ratings(rated), tree.resolve_ratings(node))


def _get_full_name(node: Node) -> str:
    return node.item.label if node.value else node.label


def _get_short_name(node: Node) -> str:
    return node.path[-1]
