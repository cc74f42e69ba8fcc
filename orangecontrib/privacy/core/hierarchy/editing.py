"""Edits of a sensitivity tree. Each returns a new tree or raises `PrivacyError`."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, count, takewhile

from ..utils.errors import PrivacyError
from ..utils.names import fold_name
from .tree import (
    DIMENSIONS,
    MAX_DEPTH,
    BranchPath,
    Groups,
    Node,
    Ratings,
    SensitivityTree,
    compute_highest_ratings,
    find_cycle,
)


def set_ratings(
    tree: SensitivityTree, changes: Mapping[Node, Mapping[str, float | None]]
) -> SensitivityTree:
    """Set ratings by node and dimension. None inherits, and an empty change only lists a value."""
    nodes = tree.nodes.copy()
    for node, change in changes.items():
        updated = {**nodes.get(node, {}), **change}
        ratings = {name: rating for name, rating in updated.items() if rating is not None}
        if ratings or (node.value and (node.groups or node in nodes or not change)):
            nodes[node] = ratings
        else:
            nodes.pop(node, None)
    return SensitivityTree(nodes, tree.dimensions)


def remove_nodes(tree: SensitivityTree, nodes: Collection[Node]) -> SensitivityTree:
    """Remove `nodes` and their descendants."""
    removed = set(nodes)
    kept = {
        node: own for node, own in tree.nodes.items() if removed.isdisjoint(node.list_ancestry())
    }
    return SensitivityTree(kept, tree.dimensions)


def move_nodes(tree: SensitivityTree, nodes: Sequence[Node], parent: Node) -> SensitivityTree:
    """Make values and groups the children of `parent`, which is a group or their attribute."""
    if any(node.attribute != parent.attribute for node in nodes):
        raise PrivacyError("A group can contain values of one column only.")
    if not set(nodes).isdisjoint(parent.list_ancestry()):
        raise PrivacyError("A group cannot be moved inside itself.")
    used_keys = {branch.key for branch in tree.list_branches()}
    targets = {
        node: Node(node.attribute, parent.groups, node.value)
        if node.value
        else _reparent_group(node, parent.groups, used_keys)
        for node in _drop_descendants(nodes)
    }
    return _relocate_nodes(tree, targets)


def propose_group(tree: SensitivityTree, members: Sequence[Node], name: str) -> Node:
    """Return a group under the common ancestor of `members`, named `name` or `name 2`, ..."""
    paths = {node.groups if node.value else node.groups[:-1] for node in members}
    used_names = {fold_name(branch.path[-1]) for branch in tree.list_branches()}
    unique_name = next(text for text in _number_name(name) if fold_name(text) not in used_names)
    shared_levels = takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))
    return Node(members[0].attribute, (*(names[0] for names in shared_levels), unique_name))


def create_group(tree: SensitivityTree, members: Sequence[Node], group: Node) -> SensitivityTree:
    """Move `members` into the new `group` without changing their effective ratings."""
    members = _drop_descendants(members)
    return move_nodes(_preserve_ratings(tree, members, lambda _: group), members, group)


def promote_values(tree: SensitivityTree, values: Sequence[Node]) -> SensitivityTree:
    """Move `values` out of their innermost group without changing their effective ratings."""
    tree = _preserve_ratings(tree, values, lambda node: Node(node.attribute, node.groups[:-1]))
    return _relocate_nodes(tree, {node: node._replace(groups=node.groups[:-1]) for node in values})


def dissolve_groups(tree: SensitivityTree, groups: Sequence[Node]) -> SensitivityTree:
    """Replace `groups` by their members, which keep the inherited ratings as their own."""
    dissolved, branches = set(groups), tree.list_branches()
    used_keys = {branch.key for branch in branches if branch not in dissolved}
    # For each branch: the new groups of its children, and the ratings that they must take over.
    destinations: dict[BranchPath, tuple[Groups, Ratings]] = {("", ()): ((), {})}
    nodes: dict[Node, Ratings] = {}
    for branch in branches:
        path, inherited = destinations[(branch.parent or Node())[:2]]
        ratings: Ratings = {**inherited, **tree.nodes.get(branch, {})}
        if branch in dissolved:
            destinations[branch[:2]] = path, ratings
            continue
        moved = _reparent_group(branch, path, used_keys) if branch.groups else branch
        destinations[branch[:2]] = moved.groups, {}
        if ratings or branch in tree.nodes:
            nodes[moved] = ratings
    for node, ratings in tree.nodes.items():
        if node.value:
            path, inherited = destinations[node[:2]]
            nodes[Node(node.attribute, path, node.value)] = {**inherited, **ratings}
    return build_valid_tree(nodes, tree.dimensions)


def rename_node(tree: SensitivityTree, node: Node, name: str) -> SensitivityTree:
    """Rename `node`. If `name` is in use, the two nodes merge and keep the higher ratings."""
    if not (name := name.strip()):
        raise PrivacyError("A name cannot be empty.")
    if not node.is_group:
        return replace_node(tree, node, node._replace(value=name) if node.value else Node(name))
    renamed = node._replace(groups=(*node.groups[:-1], name))
    existing = (other for other in tree.list_branches() if other.key == renamed.key)
    return replace_node(tree, node, next((other for other in existing if other != node), renamed))


def replace_node(tree: SensitivityTree, node: Node, target: Node) -> SensitivityTree:
    """Transfer the ratings and descendants of `node` to `target`."""
    if bool(node.value) != bool(target.value):
        return set_ratings(remove_nodes(tree, [node]), {target: tree.nodes.get(node, {})})
    if not node.value:
        return _relocate_nodes(tree, {node: target})
    listed = tree.find_node(target)
    sources = [node, listed] if listed and listed != node and listed.item == target.item else [node]
    # The groups of `node` take precedence over those that `target` already has.
    groups = node.groups if node.attribute == target.attribute else ()
    target = target._replace(groups=groups or (*sources, target)[1].groups)
    if not groups:
        lost_ratings = _diff_ratings(tree.resolve_ratings(node), tree.resolve_ratings(target))
        tree = set_ratings(tree, {node: lost_ratings})
    return _relocate_nodes(tree, dict.fromkeys(sources, target))


def assign_groups(
    tree: SensitivityTree, attribute: str, groups: Mapping[str, Groups]
) -> SensitivityTree:
    """Move the values of `attribute` into `groups`, which maps each value to its group path.

    A value that leaves a rated group keeps that rating, unless its new group has one.
    """

    @cache
    def get_group_ratings(path: BranchPath) -> dict[str, float]:
        sources = tree.find_rating_sources(Node(*path))
        return {name: tree.nodes[node][name] for name, node in sources.items() if node.groups}

    normalizer = GroupNormalizer()
    for branch in tree.list_branches():
        normalizer.normalize_path(branch.attribute, branch.groups)
    targets, preserved = {}, {}
    listed = {node.value: node for node in tree.nodes if node.attribute == attribute}
    for value, path in groups.items():
        old = listed.get(value) or Node(attribute, (), value)
        new = targets[old] = Node(attribute, normalizer.normalize_path(attribute, path), value)
        if old.groups:
            ratings = get_group_ratings(old[:2])
            if lost := ratings.keys() - get_group_ratings(new[:2]).keys() - tree.nodes[old].keys():
                preserved[old] = {name: ratings[name] for name in lost}
    return _relocate_nodes(set_ratings(tree, preserved) if preserved else tree, targets)


def set_dimension(tree: SensitivityTree, old: str | None, new: str | None) -> SensitivityTree:
    """Rename the dimension `old` to `new`. Add one if `old` is None, or remove it if `new` is."""
    if old in DIMENSIONS:
        raise PrivacyError("Privacy and Ethics cannot be renamed or removed.")
    if new == "":
        raise PrivacyError("A name cannot be empty.")
    if new and fold_name(new) in {fold_name(name) for name in tree.dimensions if name != old}:
        raise PrivacyError(f"The dimension “{new}” already exists.")
    names = {name: name for name in tree.dimensions} | {old: new}
    nodes = {
        node: {renamed: rating for name, rating in own.items() if (renamed := names[name])}
        for node, own in tree.nodes.items()
    }
    return SensitivityTree(nodes, [name for name in names.values() if name])


class GroupNormalizer:
    """Gives one spelling to sibling groups whose names differ only in letter case or spaces."""

    def __init__(self) -> None:
        self._paths_by_key: dict[tuple[str, Groups, str], Groups] = {}
        self._cache: dict[BranchPath, Groups] = {}

    def normalize_path(self, attribute: str, groups: Groups) -> Groups:
        """Return `groups` with each name spelled as in the first call that included it."""
        if groups and (attribute, groups) not in self._cache:
            parents, name = self.normalize_path(attribute, groups[:-1]), groups[-1]
            key = attribute, parents, fold_name(name)
            self._cache[attribute, groups] = self._paths_by_key.setdefault(key, (*parents, name))
        return self._cache.get((attribute, groups), ())


def build_valid_tree(nodes: Mapping[Node, Ratings], dimensions: Sequence[str]) -> SensitivityTree:
    """Build a tree, or raise `PrivacyError` if a ratings file could not represent it."""
    if cycle := find_cycle(nodes):
        edges = ", ".join(description for _, description in cycle[:5])
        raise PrivacyError(f"The groups would form a cycle: {edges}.")
    if any(len(node.groups) > MAX_DEPTH for node in nodes):
        raise PrivacyError(f"Groups may be at most {MAX_DEPTH} levels deep.")
    return SensitivityTree(nodes, dimensions)


def find_populated_branches(nodes: Iterable[Node]) -> set[Node]:
    """Return the attributes and groups that have a value among their descendants."""
    paths = {node[:2] for node in nodes if node.value}
    return {branch for path in paths for branch in Node(*path).list_ancestry()}


def insert_node(nodes: dict[Node, Ratings], node: Node, ratings: Ratings) -> None:
    """Add `node` to `nodes`. If it is already present, keep the higher rating of each dimension."""
    existing = nodes.get(node)
    nodes[node] = compute_highest_ratings([existing, ratings]) if existing else ratings


def _number_name(name: str) -> Iterator[str]:
    return (f"{name} {number}" if number > 1 else name for number in count(1))


def _reparent_group(group: Node, parents: Groups, used_keys: set[tuple[str, ...]]) -> Node:
    """Return `group` under `parents`, renamed so that it does not merge with another group."""
    if group.groups[:-1] == parents:
        return group
    names = _number_name(group.groups[-1])
    candidates = (Node(group.attribute, (*parents, name)) for name in names)
    moved = next(candidate for candidate in candidates if candidate.key not in used_keys)
    used_keys.add(moved.key)
    return moved


def _preserve_ratings(
    tree: SensitivityTree, nodes: Sequence[Node], get_new_parent: Callable[[Node], Node]
) -> SensitivityTree:
    """Copy to `nodes` the inherited ratings that their new parent would not supply."""
    lost_ratings: dict[tuple, Ratings] = {}
    changes = {}
    for node in nodes:
        key = node[:2] if node.value else node
        if key not in lost_ratings:
            inherited = tree.resolve_ratings(node.parent) if node.parent else {}
            lost_ratings[key] = _diff_ratings(inherited, tree.resolve_ratings(get_new_parent(node)))
        if lost_ratings[key]:
            changes[node] = {**lost_ratings[key], **tree.nodes.get(node, {})}
    return set_ratings(tree, changes) if changes else tree


def _relocate_nodes(tree: SensitivityTree, targets: Mapping[Node, Node]) -> SensitivityTree:
    """Move each key of `targets`, with its descendants, and remove groups that become empty."""

    @cache
    def relocate_branch(path: BranchPath) -> BranchPath:
        for ancestor in reversed(Node(*path).list_ancestry()):
            if target := targets.get(ancestor):
                return target.attribute, target.groups + path[1][len(ancestor.groups) :]
        return path

    added: dict[Node, Ratings] = {
        node: {} for node in targets if node.value and node not in tree.nodes
    }
    nodes: dict[Node, Ratings] = {}
    nodes_by_item: dict[tuple[str, str], Node] = {}
    for node, ratings in chain(tree.nodes.items(), added.items()):
        if node in targets:
            node = targets[node]
        elif (path := relocate_branch(node[:2])) != node[:2]:
            node = Node(*path, node.value)
        insert_node(
            nodes, nodes_by_item.setdefault(node[::2], node) if node.value else node, ratings
        )
    for branch in find_populated_branches(tree.nodes) - find_populated_branches(nodes):
        if branch.groups:
            nodes.pop(branch, None)
    return build_valid_tree(nodes, tree.dimensions)


def _drop_descendants(nodes: Sequence[Node]) -> list[Node]:
    """Return the values and groups of `nodes` that have no ancestor group in `nodes`."""
    groups = {node for node in nodes if node.is_group}
    members = [node for node in nodes if node.value or node.groups]
    return [node for node in members if not groups or groups.isdisjoint(node.list_ancestry()[1:])]


def _diff_ratings(expected: Ratings, actual: Ratings) -> dict[str, float]:
    return {name: rating for name, rating in expected.items() if actual.get(name) != rating}
