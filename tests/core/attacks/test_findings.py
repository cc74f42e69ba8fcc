"""Significance, proxies and false findings agree with the independent disclosure check."""

import numpy as np
import pytest
from support.disclosure import load_disclosure

from orangecontrib.privacy.core.attacks.findings import FindingsCheck
from orangecontrib.privacy.core.attacks.proxies import find_proxy_items
from orangecontrib.privacy.core.data.itemsets import pad_itemsets
from orangecontrib.privacy.core.data.transactions import Item, Transactions
from orangecontrib.privacy.core.rules.ruleset import Rules
from orangecontrib.privacy.core.rules.significance import find_significant_rules

ITEMS = [Item(f"c{column}", str(value)) for column in range(5) for value in range(3)]


def draw_table(rng, row_count):
    """Each column copies an earlier one in a random share of the rows."""
    cells = rng.choice(3, (row_count, 5), p=[0.6, 0.3, 0.1])
    for column in range(1, 5):
        is_copied = rng.random(row_count) < rng.choice([0, 0.3, 0.95, 1])
        cells[is_copied, column] = cells[is_copied, rng.integers(column)]
    is_unknown = rng.random(cells.shape) < 0.02
    return Transactions.from_cells(ITEMS, np.where(is_unknown, -1, cells + 3 * np.arange(5)))


def to_labels(indices):
    return frozenset(ITEMS[index].label for index in indices if index >= 0)


def to_rows(data):
    return [to_labels(row) for row in data.cells]


@pytest.mark.parametrize("seed", range(15))
def test_significant_rules_match_disclosure(shared, seed):
    rng = np.random.default_rng(seed)
    data = draw_table(rng, rng.choice([30, 600]))
    sides = set()
    for row in data.cells[:30]:
        items = rng.permutation(row[row >= 0])[: rng.integers(2, 5)].tolist()
        split = rng.integers(1, len(items))
        sides.add((frozenset(items[:split]), frozenset(items[split:])))
    rules = Rules.from_sides(ITEMS, *map(pad_itemsets, zip(*sides, strict=True)))
    labelled = [(to_labels(left), to_labels(right)) for left, right in sides]
    expected = load_disclosure(shared).find_significant_rules(set(labelled), to_rows(data))
    assert find_significant_rules(rules, data).tolist() == [rule in expected for rule in labelled]


@pytest.mark.parametrize("seed", range(15))
def test_pairs_shares_and_proxies_match_disclosure(shared, seed):
    disclosure, rng = load_disclosure(shared), np.random.default_rng(seed)
    original, released = draw_table(rng, 800), draw_table(rng, rng.choice([60, 700]))
    released = released.take(np.flatnonzero((released.cells[:, 0] != 0) | (seed % 2 == 0)))
    check = FindingsCheck(original)
    expected = disclosure.compare_pairs(to_rows(original), to_rows(released))
    for name, pairs in check.compare_pairs(released)._asdict().items():
        assert set(map(to_labels, pairs)) == {frozenset(pair[:2]) for pair in expected[name]}

    is_secret = np.isin(np.arange(15), [2, 10])
    is_withheld = is_secret | find_proxy_items(original, is_secret)
    values = disclosure.add_proxy_values(sorted(to_labels([2, 10])), to_rows(original))
    assert to_labels(np.flatnonzero(is_withheld)) == set(values)
    distorted = disclosure.find_distorted_shares(values, to_rows(original), to_rows(released))
    assert to_labels(check.find_distorted_shares(released, is_withheld)) == set(distorted)


def test_a_fully_secret_column_does_not_make_every_item_a_proxy():
    rng = np.random.default_rng(0)
    cells = rng.integers(3, size=(600, 5))
    cells[:, 1] = np.where(cells[:, 0] == 0, 0, rng.integers(1, 3, 600))
    data = Transactions.from_cells(ITEMS, cells + 3 * np.arange(5))
    assert np.flatnonzero(find_proxy_items(data, np.arange(15) < 3)).tolist() == [3]


@pytest.mark.parametrize("seed", range(10))
def test_pairs_match_disclosure_when_one_column_is_shuffled(shared, seed):
    rng = np.random.default_rng(seed)
    original = draw_table(rng, 800)
    cells = original.cells.copy()
    cells[:, 1] = np.sort(cells[:, 1])[np.argsort(np.argsort(cells[:, 3] + rng.random(800)))]
    released = Transactions.from_cells(ITEMS, cells)
    expected = load_disclosure(shared).compare_pairs(to_rows(original), to_rows(released))
    for name, pairs in FindingsCheck(original).compare_pairs(released)._asdict().items():
        assert sorted(map(sorted, map(to_labels, pairs))) == sorted(
            sorted(pair[:2]) for pair in expected[name]
        )
