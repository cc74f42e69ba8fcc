import itertools
from datetime import UTC, datetime

import numpy as np
import pytest

from orangecontrib.privacy.core.anonymity.generalization import build_group_levels
from orangecontrib.privacy.core.anonymity.intervals import build_interval_levels, parse_interval


def test_groups_with_uneven_depth_and_duplicate_names():
    paths = [("Europe", "Other"), ("Asia", "Other"), ("Asia",), ()]
    inner, outer = build_group_levels(["Malta", "Laos", "China", "Asia"], paths)
    assert inner.labels == ("Europe › Other (group)", "Asia › Other (group)", "China", "Asia")
    assert outer.labels == ("Europe", "Asia (group)", "Asia")
    assert outer.label_indices.tolist() == [0, 1, 1, 2, 3]


def test_unknown_joins_its_group_at_the_depth_of_its_path():
    inner, outer = build_group_levels(["a", "b"], [("X", "x"), ("Y", "y")], ("Y",))
    assert inner.label_indices.tolist() == [0, 1, 2]
    assert outer.label_indices.tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("scale", "is_time"), [(1, False), (1e-4, False), (1e12, False), (3e8, True), (500, True)]
)
def test_intervals_are_nested_and_match_their_labels(scale, is_time):
    numbers = np.random.default_rng(0).normal(0, scale, 500)
    values, counts = np.unique(numbers, return_counts=True)
    levels = build_interval_levels(values, counts, 5, is_time)
    assert len(levels) == 4
    for finer, coarser in itertools.pairwise(levels):
        edges = set(zip(finer.label_indices, coarser.label_indices, strict=True))
        assert len(edges) == finer.code_count
    for level in levels:
        assert np.bincount(level.label_indices[:-1]).min() >= 5
        bounds = np.array([parse_interval(label, is_time) for label in level.labels])
        low, high = bounds[level.label_indices[:-1]].T
        assert ((low <= values) & (values < high)).all()


def test_cut_points_are_round():
    ages = np.arange(21.0, 62)
    assert build_interval_levels(ages, np.ones(41), 5)[-1].labels == ("< 40", "≥ 40")
    days = datetime(2019, 2, 3, tzinfo=UTC).timestamp() + 86400.0 * np.arange(700)
    coarsest = build_interval_levels(days, np.ones(700), 5, is_time=True)[-1]
    assert coarsest.labels == ("< 2020-01-01", "≥ 2020-01-01")
