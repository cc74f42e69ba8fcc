"""Conversion between Orange's columns and generalization hierarchies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from Orange.data import DiscreteVariable, Domain, Table, Variable

from ..core.anonymity.generalization import (
    ANY,
    MISSING_VALUE_NAME,
    MISSING_VALUE_NAMES,
    GeneralizationHierarchy,
    build_group_levels,
)
from ..core.anonymity.groups import Codes
from ..core.anonymity.intervals import are_valid_timestamps, build_interval_levels, parse_interval
from ..core.data.transactions import MERGED_SEPARATOR, Item
from ..core.hierarchy.tree import Groups, Node, SensitivityTree
from ..core.utils.names import fold_name
from .cells import format_value
from .clean import Column, build_clean_table, iterate_columns
from .data import format_column, get_categorical_columns


def encode_values(table: Table, variable: Variable) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's rank among a column's distinct values, and an example row for each rank.

    The rank of an unknown cell is -1.
    """
    if variable.is_discrete:  # Counting is several times faster than hashing.
        # `fmax` replaces NaN.
        indices = np.fmax(np.asarray(table.get_column(variable), dtype=float), -1).astype(np.intp)
        example_rows = _find_example_rows(indices, len(variable.values))
        is_used = example_rows >= 0
        return np.append(np.cumsum(is_used) - 1, -1).astype(np.int32)[indices], example_rows[
            is_used
        ]
    if variable.is_string:
        texts = np.array(format_column(table, variable), dtype=object)
        cells = np.where((texts == "") | (texts == "?"), np.nan, texts)
    else:
        cells = np.asarray(table.get_column(variable), dtype=float)
    codes, values = pd.factorize(cells, sort=True)
    return codes.astype(np.int32), _find_example_rows(codes, len(values))


def encode_column(table: Table, name: str) -> Codes:
    """Return the codes of a column, with unknown as a value of its own."""
    return Codes.from_nullable(encode_values(table, table.domain[name])[0])


def build_generalization_hierarchy(
    table: Table, variable: Variable, tree: SensitivityTree | None, k: int
) -> GeneralizationHierarchy:
    """Use the column's groups in `tree`, or else intervals if it holds numbers or dates."""
    codes, example_rows = encode_values(table, variable)
    paths = _get_paths(tree, variable.name)
    if variable.is_continuous and not any(paths.values()):
        labels = [""] * len(example_rows)  # unused: at level 0 the column is copied
        numbers = np.asarray(table.get_column(variable)[example_rows], dtype=float)
        counts = np.bincount(codes[codes >= 0])
        levels = build_interval_levels(numbers, counts, k, _has_dates(table, variable))
    else:
        labels = _format_labels(table, variable, example_rows)
        *known_paths, unknown_path = _match_paths(paths, variable, labels)
        levels = build_group_levels(labels, known_paths, unknown_path if -1 in codes else ())
    codes = np.where(codes < 0, len(labels), codes)
    return GeneralizationHierarchy.from_levels(variable.name, codes, labels, levels)


def find_ungrouped_values(
    table: Table, variable: Variable, tree: SensitivityTree | None
) -> list[str]:
    """Return the values of a column that are in no group, if `tree` has groups for the column."""
    paths = _get_paths(tree, variable.name)
    if not any(paths.values()):
        return []
    labels = _format_labels(table, variable, encode_values(table, variable)[1])
    matched_paths = _match_paths(paths, variable, labels)[:-1]
    return [label for label, path in zip(labels, matched_paths, strict=True) if not path]


def add_column_values(paths: Mapping[str, Groups], table: Table, name: str) -> dict[str, Groups]:
    """Extend `paths`, the groups of each value, to every spelling in a column and to unknown.

    A number is not added if `paths` has it in another notation, such as 01234 for 1234: that
    notation comes from the file, and Orange does not keep it.
    """
    variable = table.domain[name]
    codes, example_rows = encode_values(table, variable)
    labels = _format_labels(table, variable, example_rows)
    *known_paths, unknown_path = _match_paths(paths, variable, labels)
    listed_numbers = set(map(_normalize_number, paths)) if variable.is_continuous else set()
    additions = {
        label: path
        for label, path in zip(labels, known_paths, strict=True)
        if label not in listed_numbers
    }
    if -1 in codes:
        additions[MISSING_VALUE_NAME] = unknown_path
    return {**paths, **{value: path for value, path in additions.items() if value not in paths}}


def generalize_column(
    column: Column, hierarchy: GeneralizationHierarchy, level_index: int
) -> Column:
    if level_index == 0 and not column.variable.is_string:
        return column
    labels = hierarchy.levels[level_index].labels
    return _build_categorical_column(column, labels, hierarchy.generalize_rows(level_index))


def map_items(original: Table, generalized: Table) -> dict[Item, list[Item]]:
    """Map each category of `original` to those that the same rows have in `generalized`.

    The intervals of a numeric column can overlap in part. An interval then maps to the one that
    has most of its rows, and to those that lie mostly inside it.
    """
    images = defaultdict(list)
    for variable in get_categorical_columns(generalized):
        if (name := variable.name) not in original.domain:
            continue
        cells = np.column_stack([table.get_column(name) for table in (original, generalized)])
        pairs = pd.DataFrame(cells, columns=["old", "new"], dtype=float).dropna().astype(int)
        counts = pairs.value_counts().sort_index()
        is_largest = counts == counts.groupby("old").transform("max")
        is_inside = 2 * counts >= counts.groupby("new").transform("sum")
        for old, new in counts.index[is_largest | is_inside]:
            source = Item(name, original.domain[name].values[old])
            images[source].append(Item(name, variable.values[new]))
    return dict(images)


def copy_lineage(table: Table, original: Table) -> Table:
    """Return `table` with the `compute_value` that each of its columns has in `original`."""
    domain = Domain(
        *(
            [v.copy(compute_value=original.domain[v.name].compute_value) for v in variables]
            for variables in (table.domain.attributes, table.domain.class_vars, table.domain.metas)
        )
    )
    return Table.from_numpy(domain, table.X, table.Y, table.metas)


def find_generalized_columns(original: Table, release: Table) -> list[str]:
    """Return the columns in which `release` has new labels, other than values merged by hiding."""
    names = []
    for variable in get_categorical_columns(release):
        if variable.name in original.domain:
            source = original.domain[variable.name]
            known = set(source.values) if source.is_discrete else set()
            new_labels = set(variable.values) - known
            if any(not known.issuperset(label.split(MERGED_SEPARATOR)) for label in new_labels):
                names.append(variable.name)
    return names


def relabel_like_release(
    original: Table, release: Table, tree: SensitivityTree | None = None
) -> Table:
    """Return `original` with the labels of a generalized `release`.

    Intervals and "any" are parsed from the labels, and groups are looked up in `tree`.
    A value whose label cannot be determined is unchanged.
    """
    names = find_generalized_columns(original, release)
    if not names:
        return original
    columns = [
        _relabel_column(original, column, release.domain[column.variable.name].values, tree)
        if column.variable.name in names
        else column
        for column in iterate_columns(original)
    ]
    return build_clean_table(columns, len(original))


def _find_example_rows(codes: np.ndarray, code_count: int) -> np.ndarray:
    """Return a row that has each code from 0, or -1 if there is none."""
    rows = np.full(code_count + 1, -1)
    rows[codes] = np.arange(len(codes))
    return rows[:-1]


def _relabel_column(
    table: Table, column: Column, release_labels: Sequence[str], tree: SensitivityTree | None
) -> Column:
    """Generalize `column` to the level that best matches `release_labels`."""
    variable = column.variable
    if tuple(release_labels) == (ANY,):
        return _build_categorical_column(column, release_labels, np.zeros(len(table), dtype=int))
    labels = {part for label in release_labels for part in (label, *label.split(MERGED_SEPARATOR))}
    if variable.is_continuous and not any(_get_paths(tree, variable.name).values()):
        is_time = _has_dates(table, variable)
        parsed = {label: parse_interval(label, is_time) for label in sorted(labels)}
        intervals = {label: bounds for label, bounds in parsed.items() if bounds}
        numbers = np.asarray(column.cells, dtype=float)
        codes = np.full(len(table), len(intervals))
        for index, (low, high) in enumerate(intervals.values()):
            codes[(low <= numbers) & (numbers < high)] = index
        return _build_categorical_column(column, list(intervals), codes)
    hierarchy = build_generalization_hierarchy(table, variable, tree, 1)
    index = int(np.argmax([len(labels.intersection(level.labels)) for level in hierarchy.levels]))
    codes = hierarchy.generalize_rows(index)
    return _build_categorical_column(column, hierarchy.levels[index].labels, codes)


def _get_paths(tree: SensitivityTree | None, name: str) -> dict[str, Groups]:
    """Return the groups of each value that `tree` lists for the column `name`."""
    nodes: Sequence[Node] = [] if tree is None else [node for node in tree.nodes if node.value]
    attributes = {node.attribute for node in nodes}
    if name in attributes:
        return {node.value: node.groups for node in nodes if node.attribute == name}
    return {n.value: n.groups for n in nodes if fold_name(n.attribute) == fold_name(name)}


def _match_paths(
    paths: Mapping[str, Groups], variable: Variable, labels: Sequence[str]
) -> list[Groups]:
    """Return the groups of each label, followed by those of the unknown value.

    A label without groups of its own matches a value that differs in letter case and spaces or,
    in a numeric column, in notation. Values that are ambiguous in that form match nothing.
    """
    normalize = _normalize_number if variable.is_continuous else fold_name
    normalized_paths: dict[str, Groups] = {}
    for value, path in paths.items():
        if path and normalized_paths.setdefault(normalize(value), path) != path:
            normalized_paths[normalize(value)] = ()
    known_paths = [paths.get(x) or normalized_paths.get(normalize(x), ()) for x in labels]
    unknown_path = next(filter(None, map(paths.get, MISSING_VALUE_NAMES)), ())
    return [*known_paths, unknown_path]


def _normalize_number(text: str) -> str:
    """Return a number in the notation of `format_column`, and other text unchanged."""
    with suppress(ValueError):
        return format_value(float(text))
    return text


def _has_dates(table: Table, variable: Variable) -> bool:
    """Return whether it is a time column in seconds. Other units are treated as plain numbers."""
    return variable.is_time and are_valid_timestamps(table.get_column(variable).astype(float))


def _build_categorical_column(column: Column, labels: Sequence[str], codes: np.ndarray) -> Column:
    variable = DiscreteVariable(column.variable.name, list(labels))
    return Column(variable, np.where(codes < len(labels), codes, np.nan), column.role)


def _format_labels(table: Table, variable: Variable, rows: np.ndarray) -> list[str]:
    if variable.is_discrete:
        return [variable.values[int(value)] for value in table.get_column(variable)[rows]]
    if variable.is_time and not _has_dates(table, variable):
        return list(map(format_value, table.get_column(variable)[rows].tolist()))
    return format_column(table[rows], variable)
