from itertools import permutations

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from orangecontrib.privacy.core.data.transactions import build_incidence
from orangecontrib.privacy.core.evaluation.row_matching import (
    UNMATCHED,
    compute_distances,
    has_same_order,
    match_rows,
)
from orangecontrib.privacy.core.utils.progress import ignore_progress

BASKETS = st.lists(st.frozensets(st.integers(0, 3)), min_size=1, max_size=5)


def build_matrix(baskets):
    return sp.csr_array(np.array([[item in basket for item in range(4)] for basket in baskets]))


def compute_cost(original, released):
    return sum(max(len(a - b), len(b - a)) for a, b in zip(original, released, strict=True))


@given(BASKETS, BASKETS)
def test_a_small_matching_is_optimal(original, released):
    rows = match_rows(
        build_matrix(original), build_matrix(released), np.full(4, -1), ignore_progress
    )
    matched = rows[rows != UNMATCHED]
    assert len(set(matched)) == len(matched) == min(len(original), len(released))
    empty = frozenset()
    cost = compute_cost([empty if row == UNMATCHED else original[row] for row in rows], released)
    cost += sum(len(basket) for row, basket in enumerate(original) if row not in matched)
    size = max(len(original), len(released))
    original, released = (b + [empty] * (size - len(b)) for b in (original, released))
    assert cost == min(compute_cost(order, released) for order in permutations(original))


@pytest.mark.parametrize("is_table", [True, False])
def test_a_large_matching_costs_about_the_true_edits(is_table):
    rng, row_count = np.random.default_rng(0), 30_000
    rows = np.repeat(np.arange(row_count), 12)
    if is_table:
        columns, offsets = np.arange(96) // 8, np.tile(8 * np.arange(12), row_count)
        items = offsets + rng.integers(8, size=len(rows))
        is_edited = (offsets < 24) & (rng.random(len(rows)) < 0.3)
        entries = rows, np.where(is_edited, offsets, items)
    else:
        columns, items = np.full(96, -1), rng.integers(96, size=len(rows))
        is_kept = (items >= 30) | (rng.random(len(rows)) > 0.2)
        entries = rows[is_kept], items[is_kept]
    original, released = (build_incidence(*e, (row_count, 96)) for e in ((rows, items), entries))
    order = rng.permutation(row_count)
    sources = match_rows(original, released[order], columns, ignore_progress)
    assert len(set(sources)) == row_count
    assert (sources == order).mean() > 0.99
    cost = compute_distances(original[sources], released[order]).sum()
    assert cost <= 1.02 * compute_distances(original, released).sum()
    assert has_same_order(original, released)
    assert not has_same_order(original, released[order])
