"""Equivalence classes ("groups"): the rows that have equal codes in a set of columns."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np


class Codes(NamedTuple):
    """An integer for each row, in `range(bound)`. Some integers of that range may be unused."""

    values: np.ndarray
    bound: int

    @classmethod
    def from_nullable(cls, values: np.ndarray) -> Codes:
        """Convert codes with -1 for unknown, so that unknown is a value of its own."""
        return cls(values + 1, int(values.max(initial=-1)) + 2)


class ValueCounts(NamedTuple):
    """A sparse groups × values contingency table, sorted by group and then by value."""

    groups: np.ndarray
    values: np.ndarray
    counts: np.ndarray


def assign_groups(columns: Iterable[Codes], row_count: int) -> Codes:
    """Return each row's group index. Indices follow the lexicographic order of the columns.

    Unlike `factorize_rows`, it may leave indices unused, which avoids most sorting.
    """
    keys, key_count = np.zeros(row_count, dtype=np.int32), 1
    row_bits = row_count.bit_length()
    for codes, code_count in columns:
        if code_count == 1:
            continue
        if key_count == 1:
            keys, key_count = codes.astype(np.int32), code_count
            continue
        if (key_count * code_count) >> (63 - row_bits):
            keys, key_count = _rank_keys(keys, row_bits)
        key_count *= code_count
        if key_count >> 31:
            keys = keys.astype(np.int64, copy=False)
        keys *= code_count
        keys += codes
    is_dense = key_count <= 4 * row_count + 1024
    return Codes(keys, key_count) if is_dense else _rank_keys(keys, row_bits)


def find_representatives(
    groups: Codes, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of one row of each non-empty group, and the group's total weight."""
    totals = np.bincount(groups.values, weights, groups.bound)
    rows = np.empty(groups.bound, dtype=np.intp)
    rows[groups.values] = np.arange(len(groups.values))
    used_groups = np.flatnonzero(totals)
    return rows[used_groups], totals[used_groups]


def count_values(
    groups: Codes, values: np.ndarray, weights: np.ndarray | None = None
) -> ValueCounts:
    """Count the known `values` (-1 is unknown) in each group."""
    pairs = assign_groups([groups, Codes.from_nullable(values)], len(values))
    rows, counts = find_representatives(pairs, weights)
    is_known = values[rows] >= 0
    rows = rows[is_known]
    return ValueCounts(groups.values[rows], values[rows], counts[is_known])


def count_people(groups: Codes, person_ids: Iterable[np.ndarray]) -> np.ndarray:
    """Return the number of people in each group: the fewest distinct values of any id column.

    Without `person_ids`, each row is a person.
    """
    counts = np.bincount(groups.values, minlength=groups.bound)
    for ids in person_ids:
        distinct_counts = np.bincount(count_values(groups, ids).groups, minlength=groups.bound)
        counts = np.minimum(counts, distinct_counts)
    return counts


def _rank_keys(keys: np.ndarray, row_bits: int) -> Codes:
    """Replace each key by its rank among the distinct keys."""
    # Sorting keys with the row index in the low bits is several times faster than `argsort`.
    packed = np.sort(keys.astype(np.int64) << row_bits | np.arange(len(keys)))
    sorted_keys = packed >> row_bits
    sorted_ranks = np.zeros(len(keys), dtype=np.int32)
    np.cumsum(sorted_keys[1:] != sorted_keys[:-1], out=sorted_ranks[1:])
    ranks = np.empty_like(sorted_ranks)
    ranks[packed & ((1 << row_bits) - 1)] = sorted_ranks
    return Codes(ranks, int(sorted_ranks.max(initial=0)) + 1)
