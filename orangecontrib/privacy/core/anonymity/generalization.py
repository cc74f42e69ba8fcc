"""Generalization hierarchies: the levels of a column, from its own values up to "any"."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..hierarchy.tree import Groups

ANY = "any"
AS_IS = "as is"
# The values under which a hierarchy lists the groups of missing cells: the name for an empty cell
# of an ARX file, ARX's own marker, and the markers that Orange reads as missing.
MISSING_VALUE_NAME = "(missing)"
MISSING_VALUE_NAMES = (MISSING_VALUE_NAME, "NULL", "?", "NA", "nan", ".", "~")


@dataclass(frozen=True, eq=False)
class Level:
    """One level of generalization.

    `label_indices` maps each value code to an index into `labels`. Its last element is for the
    unknown value, and the index `len(labels)` means that the result is unknown.
    """

    title: str
    labels: tuple[str, ...]
    label_indices: np.ndarray

    @classmethod
    def from_known_values(cls, title: str, labels: Sequence[str], indices: np.ndarray) -> Level:
        """Create a level from the label indices of the known values. Unknown stays unknown."""
        return cls(title, tuple(labels), np.append(indices, len(labels)).astype(np.int32))

    @cached_property
    def code_count(self) -> int:
        return int(self.label_indices.max()) + 1


@dataclass(frozen=True, eq=False)
class GeneralizationHierarchy:
    """A quasi-identifier: each row's value code, and the levels from finest to coarsest."""

    name: str
    codes: np.ndarray
    levels: tuple[Level, ...]

    @classmethod
    def from_levels(
        cls, name: str, codes: np.ndarray, labels: Sequence[str], inner_levels: Sequence[Level]
    ) -> GeneralizationHierarchy:
        """Add the identity level and "any" to `inner_levels`, and drop levels that merge nothing.

        `codes` index `labels`, with `len(labels)` for unknown.
        """
        used_codes = np.flatnonzero(np.bincount(codes))
        levels = [Level.from_known_values(AS_IS, labels, np.arange(len(labels)))]
        top_level = Level(ANY, (ANY,), np.zeros(len(labels) + 1, dtype=np.int32))
        previous_count = len(used_codes)
        for level in (*inner_levels, top_level):
            label_count = len(np.unique(level.label_indices[used_codes]))
            if label_count < previous_count and (label_count > 1 or level is top_level):
                levels.append(level)
                previous_count = label_count
        return cls(name, codes, tuple(levels))

    def generalize_rows(self, level_index: int) -> np.ndarray:
        """Return each row's label index at a level."""
        return self.levels[level_index].label_indices[self.codes]


def build_group_levels(
    labels: Sequence[str], paths: Sequence[Groups], unknown_path: Groups = ()
) -> list[Level]:
    """Return a level for each depth of groups, innermost first.

    `paths` has the groups of each label, and `unknown_path` those of the unknown value. A value
    with a short path is unchanged at the levels that are deeper than its path.
    """
    levels = []
    for depth in range(max(map(len, [*paths, unknown_path])), 0, -1):
        nodes = [
            (path[:depth], "") if len(path) >= depth else (path, label)
            for label, path in zip(labels, paths, strict=True)
        ]
        if len(unknown_path) >= depth:
            nodes.append((unknown_path[:depth], ""))
        node_indices = {node: index for index, node in enumerate(dict.fromkeys(nodes))}
        label_indices = [node_indices[node] for node in nodes]
        if len(unknown_path) < depth:
            label_indices.append(len(node_indices))
        title = f"{len(node_indices)} group{'s' * (len(node_indices) != 1)}"
        names = _make_unique_labels(list(node_indices))
        levels.append(Level(title, names, np.array(label_indices, dtype=np.int32)))
    return levels


def _make_unique_labels(nodes: list[tuple[Groups, str]]) -> tuple[str, ...]:
    """Label each (path, value) node. A group whose name is ambiguous gets its full path."""
    names = [value or path[-1] for path, value in nodes]
    name_counts = Counter([*names, ANY])
    return tuple(
        name if value or name_counts[name] == 1 else f"{' › '.join(path)} (group)"
        for name, (path, value) in zip(names, nodes, strict=True)
    )
