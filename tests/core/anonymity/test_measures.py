import itertools
from collections import Counter

import numpy as np
import pytest
from support.anonymity import compute_distance

from orangecontrib.privacy.core.anonymity.closeness import compute_distances
from orangecontrib.privacy.core.anonymity.groups import Codes, assign_groups, count_values
from orangecontrib.privacy.core.anonymity.risk import Risk, find_unique_combinations


def test_group_indices_do_not_overflow():
    rows = np.random.default_rng(0).integers(0, 1000, (50, 12))[np.arange(200) % 50]
    rows[0, 0] += 1
    groups = assign_groups([Codes(column, 1001) for column in rows.T], len(rows)).values
    assert ((groups[:, None] == groups) == (rows[:, None] == rows).all(axis=2)).all()


def test_risk_counts_rows_or_people():
    groups = Codes(np.array([0, 2, 3, 3, 4, 4, 4, 4]), 5)
    assert Risk.from_groups(groups) == Risk(2, 1, 0.5, (2, 2, 4, 0, 0, 0, 0, 0))
    person_ids = np.array([0, 1, 2, 2, 3, 3, 4, 4])
    assert Risk.from_groups(groups, [person_ids]) == Risk(4, 1, 0.75, (4, 4, 0, 0, 0, 0, 0, 0))


def test_ordered_distance_matches_the_salary_example_of_li_et_al():
    groups = Codes(np.array([0, 0, 0, 1, 2, 1, 2, 2, 1]), 3)  # {3, 4, 5} and {6, 8, 11} of 3 to 11
    distances = compute_distances(count_values(groups, np.arange(9)), 3, True)
    assert distances[:2] == pytest.approx([0.375, 0.167], abs=5e-4)


@pytest.mark.parametrize("is_ordered", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_distances_equal_their_definition(seed, is_ordered):
    rng = np.random.default_rng(seed)
    groups, values = rng.integers(0, 12, 40), rng.integers(-1, 3 * seed + 1, 40)
    distances = compute_distances(count_values(Codes(groups, 14), values), 14, is_ordered)
    groups, values = groups[values >= 0], values[values >= 0]
    expected = [
        float(compute_distance(values[groups == group].tolist(), values.tolist(), is_ordered))
        for group in range(14)
    ]
    assert distances == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_unique_combinations_equal_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    columns = {f"x{size}": Codes(rng.integers(0, size, 80), size) for size in (2, 3, 4, 5, 7, 30)}

    def count_unique(names):
        counts = Counter(zip(*(columns[name].values for name in names), strict=True))
        return list(counts.values()).count(1)

    combinations = find_unique_combinations(columns)
    assert all(count_unique(names) == count for names, count in combinations)
    for size in range(1, 5):
        counts = [
            count_unique(names)
            for names in itertools.combinations(columns, size)
            if count_unique(names) > max(map(count_unique, itertools.combinations(names, size - 1)))
        ]
        actual = [count for names, count in combinations if len(names) == size]
        assert actual == sorted(counts, reverse=True)[:3]
