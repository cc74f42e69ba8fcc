"""Conversion between trees and the plain lists that a workflow stores."""

from collections.abc import Sequence
from typing import Any

from ...core.hierarchy.tree import Node, SensitivityTree


def serialize_tree(tree: SensitivityTree) -> list[list[Any]]:
    """Return `[attribute, groups, value, own ratings]` for each node, in built-in types only."""
    return [
        [
            str(node.attribute),
            list(map(str, node.groups)),
            str(node.value),
            {str(name): float(rating) for name, rating in own.items()},
        ]
        for node, own in tree.nodes.items()
    ]


def deserialize_tree(rows: Sequence[Any], dimensions: Sequence[str] = ()) -> SensitivityTree:
    nodes = {Node(attribute, tuple(groups), value): own for attribute, groups, value, own in rows}
    return SensitivityTree(nodes, dimensions)
