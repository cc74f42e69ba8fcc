import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from orangecontrib.associate import fpgrowth
from support import brute

from orangecontrib.privacy.core.data.transactions import Item, Transactions
from orangecontrib.privacy.core.mining import lattice
from orangecontrib.privacy.core.mining.lattice import TooManyPatterns, mine_rules
from orangecontrib.privacy.core.rules.ruleset import Rules
from orangecontrib.privacy.core.rules.thresholds import Thresholds
from orangecontrib.privacy.core.utils.errors import PrivacyError


def get_counts(rules):
    return dict(zip(brute.to_rule_sets(rules), rules.count, strict=True))


@given(brute.small_data, brute.supports, brute.confidences)
def test_agrees_with_brute_force(data, support, confidence):
    rules = mine_rules(data, Thresholds(support, confidence))
    expected = brute.find_strong_rules(brute.to_row_sets(data), support, confidence)
    assert len(rules) == len(expected)
    assert get_counts(rules) == expected
    assert get_counts(rules.recount(data)) == expected


@given(brute.small_data, brute.supports)
def test_itemsets_are_rules_without_antecedent(data, support):
    rows = brute.to_row_sets(data)
    counts = {
        s: sum(s <= other for other in rows) for row in rows for s in brute.iterate_subsets(row)
    }
    min_count = Thresholds(support, None).get_min_count(len(rows))
    expected = {(frozenset(), s): count for s, count in counts.items() if count >= min_count}
    assert get_counts(mine_rules(data, Thresholds(support, None))) == expected


@given(brute.small_data)
def test_sides_can_be_limited(data):
    rules = mine_rules(data, Thresholds(0.1, 0.5), max_left=2, max_right=1)
    expected = brute.find_strong_rules(brute.to_row_sets(data), 0.1, 0.5)
    assert set(brute.to_rule_sets(rules)) == {
        r for r in expected if len(r[0]) <= 2 and len(r[1]) == 1
    }


@given(brute.small_data, brute.small_data)
def test_rules_of_two_tables_match_by_name(one, other):
    ours = mine_rules(one, Thresholds(0.1, 0.5))
    theirs = mine_rules(other.reindex(other.items[::-1]), Thresholds(0.1, 0.5))[::3]
    rule_sets, general = brute.to_rule_sets(ours), brute.to_rule_sets(theirs)
    assert list(ours.find_in(theirs)) == [
        general.index(r) if r in general else -1 for r in rule_sets
    ]
    assert list(ours.is_specific_form_of(theirs)) == [
        brute.is_specific_form(rule, general) for rule in rule_sets
    ]
    assert set(brute.to_rule_sets(Rules.merge(ours, theirs))) == {*rule_sets, *general}


def test_sparse_baskets_agree_with_associate():
    rng = np.random.default_rng(0)
    cells = rng.random((20_000, 400)) < 0.6 / np.arange(1, 401)
    data = Transactions(tuple(Item("", str(i)) for i in range(400)), sp.csr_array(cells))
    itemsets = dict(fpgrowth.frequent_itemsets(cells, 10))
    expected = {
        (frozenset(map(str, left)), frozenset(map(str, right))): count
        for left, right, count, _ in fpgrowth.association_rules(itemsets, 0.5)
    }
    assert len(expected) > 1000
    assert get_counts(mine_rules(data, Thresholds(10 / 20_000, 0.5))) == expected


def test_thresholds_are_exact_where_floats_are_not():
    assert Thresholds(0.07, 0.5).get_min_count(100) == 7
    assert Thresholds(0.55, 0.55).is_strong(np.array([55]), np.array([100]), 100).all()
    assert Thresholds(0.1, 0.8).apply_margin(0.1) == Thresholds(0.09, 0.72)


@pytest.mark.parametrize("support, confidence", [(0, 0.5), (5, 0.5), (0.1, 80), (np.nan, 0.5)])
def test_thresholds_out_of_range_are_rejected(support, confidence):
    with pytest.raises(PrivacyError, match="must be"):
        Thresholds(support, confidence)


def test_too_many_patterns_error_suggests_a_feasible_support(monkeypatch):
    monkeypatch.setattr(lattice, "MAX_RULES", 1000)
    data = brute.build_transactions(["abcdefgh"] + ["ab"] * 9)
    with pytest.raises(TooManyPatterns, match="15% support and 50% confidence would give 2"):
        mine_rules(data, Thresholds(0.1, 0.5))
