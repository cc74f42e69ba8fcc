import itertools
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest
from support.anonymity import compute_distance

from orangecontrib.privacy.core.anonymity import search
from orangecontrib.privacy.core.anonymity.generalization import (
    GeneralizationHierarchy,
    build_group_levels,
)
from orangecontrib.privacy.core.anonymity.requirement import ProtectedColumns, Requirement


def build_random_hierarchy(rng, row_count):
    value_count = rng.integers(2, 9)
    labels = [f"v{value}" for value in range(value_count)]
    *paths, unknown_path = (
        tuple(f"g{group}" for group in rng.integers(0, 2, rng.integers(0, 3)))
        for _ in range(value_count + 1)
    )
    codes = rng.choice(value_count + 1, row_count, p=rng.dirichlet(np.ones(value_count + 1)))
    levels = build_group_levels(labels, paths, unknown_path)
    return GeneralizationHierarchy.from_levels("x", codes, labels, levels)


def select_valid_groups(groups, protected, requirement):
    """Return the groups, given as lists of row indices, that are released."""
    (sensitive,), (is_ordered,) = protected.sensitive, protected.is_ordered

    def get_values(rows):
        return [value for value in sensitive[rows].tolist() if value >= 0]

    def select_close_groups(candidates, population):
        limit, values = Fraction(str(requirement.closeness)), get_values(list(population))
        return [
            g for g in candidates if compute_distance(get_values(g), values, is_ordered) <= limit
        ]

    valid = [
        rows
        for rows in groups
        if min([len(rows), *(len(set(ids[rows])) for ids in protected.person_ids)]) >= requirement.k
        and (requirement.diversity == 1 or len(set(get_values(rows))) >= requirement.diversity)
    ]
    if requirement.closeness is not None:
        valid, previous = select_close_groups(valid, range(len(sensitive))), None
        while valid and valid != previous:
            valid, previous = select_close_groups(valid, itertools.chain(*valid)), valid
    return valid


def search_exhaustively(hierarchies, protected, requirement):
    """Return the discernibility of every feasible generalization."""
    row_count, costs = len(hierarchies[0].codes), {}
    for levels in itertools.product(*(range(len(column.levels)) for column in hierarchies)):
        groups = defaultdict(list)
        columns = [h.generalize_rows(i).tolist() for h, i in zip(hierarchies, levels, strict=True)]
        for row, key in enumerate(zip(*columns, strict=True)):
            groups[key].append(row)
        sizes = list(map(len, select_valid_groups(groups.values(), protected, requirement)))
        suppressed_count = row_count - sum(sizes)
        if sizes and suppressed_count <= requirement.max_suppressed * row_count + 1e-9:
            costs[levels] = sum(size**2 for size in sizes) + suppressed_count * row_count
    return costs


@pytest.mark.parametrize("seed", range(120))
def test_ranking_equals_exhaustive_search(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(search, "_MAX_BOX_SIZE", [1, 8, 10_000][seed % 3])
    row_count = int(rng.integers(10, 120))
    closeness = rng.choice([0.1, 0.25, 0.4]) if seed % 2 else None
    column_count = rng.integers(1, 6 if closeness is None else 5)
    hierarchies = [build_random_hierarchy(rng, row_count) for _ in range(column_count)]
    protected = ProtectedColumns(
        (rng.integers(-1, 5, row_count),),
        (bool(rng.integers(2)),),
        tuple(rng.integers(0, row_count // 2, (rng.integers(3), row_count))),
    )
    k, diversity = int(rng.integers(1, 7)), int(rng.integers(1, 4))
    requirement = Requirement(k, diversity, rng.choice([0, 0.05, 0.3, 1]), closeness)
    costs = search_exhaustively(hierarchies, protected, requirement)
    ranking = search.search_generalizations(hierarchies, protected, requirement)
    assert ranking.complete
    expected = sorted(costs.values())[: search.CHOICE_COUNT]
    assert [choice.discernibility for choice in ranking.choices] == expected
    assert all(costs[choice.levels] == choice.discernibility for choice in ranking.choices)


@pytest.mark.parametrize("max_work", [1, 1_000_000])
def test_search_at_the_work_limit_is_incomplete_and_has_a_valid_choice(monkeypatch, max_work):
    monkeypatch.setattr(search, "MAX_WORK", max_work)
    monkeypatch.setattr(search, "_MIN_WORK_PER_ROW", 0)
    rng = np.random.default_rng(0)
    hierarchies = [build_random_hierarchy(rng, 200) for _ in range(5)]
    protected = ProtectedColumns((np.zeros(200, dtype=int),), (False,))
    ranking = search.search_generalizations(hierarchies, protected, Requirement(3))
    assert not ranking.complete
    costs = search_exhaustively(hierarchies, protected, Requirement(3))
    assert costs[ranking.choices[0].levels] == ranking.choices[0].discernibility
