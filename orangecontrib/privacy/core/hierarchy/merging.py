"""Combine a tree with other raters' trees, with a newer version, or with the data's spelling."""

from collections.abc import Callable, Sequence
from itertools import chain
from statistics import fmean

from ..data.transactions import Item
from ..utils.errors import PrivacyError
from ..utils.names import fold_name
from ..utils.progress import Progress, ignore_progress, iterate_with_progress, scale_progress
from .editing import GroupNormalizer, build_valid_tree, find_populated_branches, insert_node
from .tree import Node, Ratings, SensitivityTree

_AGGREGATES: dict[str, Callable[[list[float]], float]] = {"highest": max, "mean": fmean}


def merge_trees(
    trees: Sequence[SensitivityTree], how: str = "highest", progress: Progress = ignore_progress
) -> SensitivityTree:
    """Rate each node with the "highest" or the "mean" of its effective ratings in `trees`.

    Trees that leave a node unrated are ignored for it. If trees group a value differently, the
    first tree that groups it takes precedence.
    """
    if how not in _AGGREGATES:
        raise PrivacyError(f"Unknown merge method “{how}”. Expected one of: highest, mean.")
    dimensions: dict[str, str] = {}
    for tree in trees:
        for name in tree.dimensions:
            dimensions.setdefault(fold_name(name), name)
    union = _build_union(trees, scale_progress(progress, 0, 0.5))
    all_nodes = list(dict.fromkeys([*union.list_branches(), *union.nodes]))
    merged: dict[Node, Ratings] = {}
    effective: dict[Node | None, Ratings] = {None: {}}
    for node in iterate_with_progress(all_nodes, scale_progress(progress, 0.5, 1)):
        samples: dict[str, list[float]] = {}
        explicit_dimensions = set()
        for tree in trees:
            listed = tree.find_node(node)
            located = listed if listed and listed.value and listed.groups else node
            for name, source in tree.find_rating_sources(located).items():
                dimension = dimensions[fold_name(name)]
                samples.setdefault(dimension, []).append(tree.nodes[source][name])
                if source == listed:
                    explicit_dimensions.add(dimension)
        inherited = effective[node.parent]
        pooled = {name: round(_AGGREGATES[how](ratings), 4) for name, ratings in samples.items()}
        effective[node] = {**inherited, **pooled}
        own = {
            name: rating
            for name, rating in pooled.items()
            if name in explicit_dimensions or inherited.get(name) != rating
        }
        if own or node in union.nodes:
            merged[node] = own
    return build_valid_tree(merged, list(dimensions.values()))


def rebase_tree(
    tree: SensitivityTree, old: SensitivityTree, new: SensitivityTree
) -> SensitivityTree:
    """Apply the difference between `old` and `new` to `tree`, keeping its other edits."""
    nodes = tree.nodes.copy()
    old_nodes, new_nodes = (
        {node._replace(groups=()) if node.value else node: node for node in version.nodes}
        for version in (old, new)
    )
    for key in [*(key for key in old_nodes if key not in new_nodes), *new_nodes]:
        old_node, new_node = old_nodes.get(key), new_nodes.get(key)
        old_ratings = old.nodes[old_node] if old_node else {}
        new_ratings = new.nodes[new_node] if new_node else {}
        if old_node == new_node and old_ratings == new_ratings:
            continue
        node = tree.find_node(key)
        if node and (node not in nodes or (new_node and new.find_node(node) != new_node)):
            node = None
        own = dict(nodes.pop(node, {})) if node else {}
        for name in old_ratings.keys() - new_ratings.keys():
            if own.get(name) == old_ratings[name]:
                del own[name]
        own.update(pair for pair in new_ratings.items() if pair not in old_ratings.items())
        node = node or new_node or key
        if new_node and new_node.value and new_node.groups != (old_node or key).groups:
            node = node._replace(groups=new_node.groups)
        if new_node or own:
            nodes[node] = own
    removed = set(old.dimensions) - set(new.dimensions)
    dimensions = [name for name in (*tree.dimensions, *new.dimensions) if name not in removed]
    return build_valid_tree(nodes, dimensions)


def adopt_spelling(
    tree: SensitivityTree,
    items: Sequence[Item],
    columns: Sequence[str],
    progress: Progress = ignore_progress,
) -> SensitivityTree:
    """Return `tree` with the letter case and spaces of the matching `items` and `columns`."""
    if not tree.nodes:
        return tree
    column_spellings = {fold_name(column): column for column in columns}
    exact_columns = set(columns)
    data_names: dict[Node, tuple[tuple[str, str], ...]] = {}  # as (attribute, value) pairs
    tracked_items = iterate_with_progress(items, scale_progress(progress, 0, 0.4))
    for attribute, value in chain(((column, "") for column in columns), tracked_items):
        listed = tree.find_node(Node(attribute, (), value))
        if listed and fold_name(listed.attribute) == fold_name(attribute):
            data_names[listed] = (*data_names.get(listed, ()), (attribute, value))
    nodes: dict[Node, Ratings] = {}
    nodes_by_item: dict[tuple[str, str], Node] = {}
    normalizer = GroupNormalizer()
    for node in iterate_with_progress(list(tree.nodes), scale_progress(progress, 0.4, 1)):
        column = node.attribute
        if column not in exact_columns:
            column = column_spellings.get(fold_name(column), column)
        for name in data_names.get(node) or [(column, node.value)]:
            new = Node(name[0], normalizer.normalize_path(name[0], node.groups), name[1])
            new = node if new == node else new  # A copy of every node would double the memory.
            new = nodes_by_item.setdefault(name, new) if new.value else new
            insert_node(nodes, new, tree.nodes[node])
    return SensitivityTree(nodes, tree.dimensions)


def _build_union(trees: Sequence[SensitivityTree], progress: Progress) -> SensitivityTree:
    """Return an unrated tree that lists each name of `trees` once."""
    union = SensitivityTree()
    column_spellings: dict[str, str] = {}
    normalizer = GroupNormalizer()
    for index, tree in enumerate(trees):
        tree_progress = scale_progress(progress, index / len(trees), (index + 1) / len(trees))
        nodes = dict.fromkeys(union.nodes)
        tree_columns = {node.attribute for node in tree.nodes}
        for node in iterate_with_progress(list(tree.nodes), tree_progress):
            column = column_spellings.setdefault(fold_name(node.attribute), node.attribute)
            column = node.attribute if column in tree_columns else column
            existing = union.find_node(node)
            if existing and tree.find_node(existing) != node:
                existing = None  # `tree` lists two names that differ only in case or spaces.
            groups = normalizer.normalize_path(column, node.groups)
            if not existing:
                nodes[Node(column, groups, node.value)] = None
            elif existing.value and groups and not existing.groups:
                del nodes[existing]
                nodes[existing._replace(groups=groups)] = None
        union = SensitivityTree({node: {} for node in nodes})
    # Drop the groups that lost all their values to the grouping of an earlier tree.
    populated = find_populated_branches(node for tree in trees for node in tree.nodes)
    emptied = {branch.key for branch in populated if branch.groups}
    emptied -= {branch.key for branch in find_populated_branches(union.nodes)}
    return SensitivityTree({node: {} for node in union.nodes if node.key not in emptied})
