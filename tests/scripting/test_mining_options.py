"""The options of `mine` that select rules, against brute force."""

from fractions import Fraction
from functools import cache
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from Orange.data import Table
from support.brute import find_strong_rules, iterate_subsets, to_row_sets, to_rule_sets

from orangecontrib.privacy import (
    Hierarchy,
    PrivacyError,
    evaluate,
    hide,
    mine,
    propose_thresholds,
    randomize,
    read_baskets,
    score,
)
from orangecontrib.privacy.core.hierarchy.tree import Node
from orangecontrib.privacy.core.rules.significance import compute_rule_p_values
from orangecontrib.privacy.tables.data import to_transactions
from orangecontrib.privacy.tables.inputs import to_table
from orangecontrib.privacy.tables.rules import parse_rules_table
from tools.synthetic import DATA

TITANIC = Table("titanic")
RATINGS = Hierarchy({Node("sex", (), "female"): {"Privacy": 9}})
SUPPORT, CONFIDENCE = 0.05, 0.4
seeds = pytest.mark.parametrize("seed", range(6))


@cache
def generate_data(seed):
    """Return baskets or a table with dependent columns, its rows and its strong rules."""
    rng = np.random.default_rng(seed)
    cells = rng.integers(0, 2 + seed % 2, (240, 5))
    cells[:, 2] = np.where(rng.random(240) < 0.8, cells[:, 0] & cells[:, 1], cells[:, 2])
    cells[:, 4] = cells[:, 3] > 0 if seed % 3 else cells[:, 4]
    frame = pd.DataFrame(cells, columns=list("abcde"))
    table = to_table(frame.astype(str if seed % 2 else bool))
    rows = to_row_sets(to_transactions(table))
    return table, rows, find_strong_rules(rows, SUPPORT, CONFIDENCE)


def count_rows(rows, items):
    return sum(items <= row for row in rows)


def get_rule_sets(table):
    return to_rule_sets(parse_rules_table(table, None))


def mine_rule_sets(table, **options):
    return set(get_rule_sets(mine(table, SUPPORT, CONFIDENCE, **options)))


def compute_fisher_p_value(rows, first, second, stratum=frozenset()):
    total, a, b, joint = (
        count_rows(rows, stratum | items) for items in (set(), first, second, first | second)
    )
    return sum(comb(a, k) * comb(total - a, b - k) for k in range(joint, b + 1)) / comb(total, b)


@seeds
@pytest.mark.parametrize(("max_antecedent", "max_consequent"), [(None, None), (2, 1)])
def test_significant_rules(seed, max_antecedent, max_consequent):
    table, rows, strong = generate_data(seed)
    items = {item for item in set().union(*rows) if count_rows(rows, {item}) >= SUPPORT * len(rows)}

    def is_short(left, right):
        return len(left) <= (max_antecedent or 9) and len(right) <= (max_consequent or 9)

    @cache
    def count_possible_rules(size):
        return sum(
            is_short(left, set(itemset) - left)
            for itemset in combinations(items, size)
            if len({item[0] for item in itemset}) == size
            for left in iterate_subsets(itemset)
            if len(left) < size
        )

    expected = {}
    for left, right in (rule for rule in strong if is_short(*rule)):
        p_value = max(
            compute_fisher_p_value(rows, left, right),
            *(compute_fisher_p_value(rows, {item}, right, left - {item}) for item in left),
            *(compute_fisher_p_value(rows, {item}, left, right - {item}) for item in right),
        )
        size = len(left | right)
        if p_value <= 0.05 / 2 ** (size - 1) / count_possible_rules(size):
            expected[left, right] = p_value
    limits = {"max_antecedent": max_antecedent, "max_consequent": max_consequent}
    rules = mine(table, SUPPORT, CONFIDENCE, significant=True, **limits)
    actual = dict(zip(get_rule_sets(rules), rules.get_column("P-value"), strict=True))
    assert expected and actual == pytest.approx(expected, rel=1e-6, abs=0)


def test_p_values_are_those_that_hiding_tests():
    table, data = mine(TITANIC, 0.02, 0.3, significant=True), to_transactions(TITANIC)
    rules = parse_rules_table(table, data.items)
    expected = [compute_rule_p_values(rules[i : i + 1], data)[0] for i in range(len(rules))]
    np.testing.assert_allclose(table.get_column("P-value"), expected)


def test_independent_sparse_items_give_no_significant_rule():
    frame = pd.DataFrame(np.random.default_rng(0).random((2000, 400)) < 0.02)
    assert len(mine(frame, 0.003, 0.1)) and not len(mine(frame, 0.003, 0.1, significant=True))


@seeds
def test_non_redundant_rules_and_minimum_lift(seed):
    table, rows, strong = generate_data(seed)

    def compute_confidence(left, right):
        return Fraction(count_rows(rows, left | right), count_rows(rows, left))

    assert mine_rule_sets(table, non_redundant=True) == {
        (left, right)
        for left, right in strong
        if all(
            compute_confidence(subset, right) < compute_confidence(left, right)
            for subset in iterate_subsets(left)
            if subset != left
        )
    }
    assert mine_rule_sets(table, lift=1.2) == {
        (left, right)
        for left, right in strong
        if compute_confidence(left, right) / compute_confidence(set(), right) >= Fraction(6, 5)
    }


@seeds
def test_closed_and_maximal_itemsets(seed):
    table, rows, _ = generate_data(seed)
    counts = {items: count_rows(rows, items) for row in set(rows) for items in iterate_subsets(row)}
    counts = {items: count for items, count in counts.items() if count >= SUPPORT * len(rows)}
    for kind, expected in (
        ("closed", {a for a in counts if all(counts[b] < counts[a] for b in counts if a < b)}),
        ("maximal", {a for a in counts if not any(a < b for b in counts)}),
    ):
        itemsets = get_rule_sets(mine(table, SUPPORT, None, itemsets=kind))
        assert {items for _, items in itemsets} == expected


def test_a_withheld_superset_does_not_count_for_maximality():
    options = {"hierarchy": RATINGS, "threshold": 7}
    published = {items for _, items in get_rule_sets(mine(TITANIC, 0.01, None, **options))}
    maximal = get_rule_sets(mine(TITANIC, 0.01, None, itemsets="maximal", **options))
    assert {b for _, b in maximal} == {a for a in published if not any(a < b for b in published)}


@seeds
def test_item_constraints_equal_filtering_all_rules(seed):
    table, rows, strong = generate_data(seed)
    rng, items, rule_count = np.random.default_rng(seed), sorted(set().union(*rows)), 0
    for options in ({}, {"significant": True}, {"non_redundant": True}):
        unconstrained = mine(table, SUPPORT, CONFIDENCE, **options)
        measures = dict(zip(get_rule_sets(unconstrained), unconstrained.X.tolist(), strict=True))
        assert options or set(measures) == set(strong)
        for _ in range(12):
            right, required, excluded = (
                set(rng.choice(items, rng.integers(3), replace=False).tolist()) for _ in range(3)
            )
            required = set({item[0]: item for item in sorted(required - excluded)}.values())
            rules = mine(
                table,
                SUPPORT,
                CONFIDENCE,
                consequent=right,
                antecedent_contains=required,
                antecedent_excludes=excluded,
                **options,
            )
            assert dict(zip(get_rule_sets(rules), rules.X.tolist(), strict=True)) == {
                (a, c): values
                for (a, c), values in measures.items()
                if c <= (right or c) and required <= a and not excluded & a
            }
            rule_count += len(rules)
    assert rule_count


def test_a_column_name_stands_for_its_values():
    assert mine_rule_sets(TITANIC, consequent="Survived", antecedent_excludes="age, status") == {
        (frozenset({"sex=male"}), frozenset({"survived=no"})),
        (frozenset({"sex=female"}), frozenset({"survived=yes"})),
    }


@pytest.mark.parametrize(
    "options",
    [
        {"antecedent_contains": ["age=adult"]},
        {"consequent": ["survived=yes"]},
        {"significant": True},
        {"non_redundant": True},
        {"lift": 1.1},
    ],
)
@pytest.mark.parametrize("min_lift", [None, 2.2])
def test_no_option_publishes_a_withheld_rule(options, min_lift):
    policy = {"hierarchy": RATINGS, "threshold": 7, "min_lift": min_lift}
    expected = mine_rule_sets(TITANIC, **policy) & mine_rule_sets(TITANIC, **options)
    assert mine_rule_sets(TITANIC, **policy, **options) == expected


def test_p_values_are_rounded_up_while_rules_are_withheld():
    exact = mine(TITANIC, 0.02, 0.3, significant=True)
    p_values = dict(zip(get_rule_sets(exact), exact.get_column("P-value"), strict=True))
    rules = mine(TITANIC, 0.02, 0.3, significant=True, hierarchy=RATINGS, threshold=7)
    expected = [10 ** np.ceil(np.log10(p_values[rule])) for rule in get_rule_sets(rules)]
    assert expected and rules.get_column("P-value").tolist() == pytest.approx(expected, abs=0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"consequent": ["survived=yse"]}, 'Did you mean "survived=yes"'),
        ({"antecedent_contains": ["sex"]}, 'only one value of "sex"'),
        ({"antecedent_contains": ["sex=male"], "antecedent_excludes": ["sex"]}, "both contain"),
        ({"itemsets": "closed"}, "confidence=None"),
        ({"itemsets": "free", "confidence": None}, "maximal"),
        ({"significant": True, "confidence": None}, "requires a confidence"),
        ({"lift": float("nan")}, "at least 0"),
        ({"min_lift": 2}, "lift=2"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(PrivacyError, match=message):
        mine(TITANIC, **options)


def test_randomized_data_takes_constraints_but_no_exact_tests():
    release = randomize(read_baskets(DATA / "shop.csv"), 0.9, seed=0).data
    rules = mine_rule_sets(release, include_uncertain=True)
    right = min(sorted(right) for _, right in rules)[:1]
    expected = {rule for rule in rules if rule[1] == set(right)}
    assert mine_rule_sets(release, consequent=right, include_uncertain=True) == expected != rules
    with pytest.raises(PrivacyError, match="exact counts"):
        mine(release, significant=True)


def test_a_list_of_baskets_is_mined():
    rules = mine([[1, 2], [1, 2, 3], [3]], 0.5, 1, consequent=2)
    assert rules.metas.tolist() == [["1", "2"]]


def test_rules_on_bins_are_scored_hidden_and_evaluated_on_the_raw_table():
    data = Table("heart_disease")
    rules = mine(
        data, 0.1, 0.6, consequent="diameter narrowing", max_antecedent=1, significant=True
    )
    rules = rules[[text.startswith("max HR=") for text in rules.get_column("Antecedent")]]
    heart_rates = data.get_column("max HR")
    is_in_bin = heart_rates < float(rules.metas[0, 0].split()[-1])
    is_in_bin = is_in_bin if "<" in rules.metas[0, 0] else ~is_in_bin
    assert len(rules) and rules.get_column("Coverage")[0] == pytest.approx(is_in_bin.mean())
    scored = score(rules, Hierarchy({Node("max HR"): {"Privacy": 8}}), data=data)
    np.testing.assert_array_equal(scored.get_column("Support"), rules.get_column("Support"))
    assert (scored.get_column("Sensitivity") == 8).all()
    release = hide(data, rules[:1], support=0.15, confidence=0.7, allow_false_cells=False)
    assert evaluate(data, data, rules[:1], support=0.15, confidence=0.7).privacy_level == 0
    assert evaluate(data, release.data, rules[:1], support=0.15, confidence=0.7).privacy_level == 1
    rules.attributes = {}
    assert propose_thresholds(data, rules).support == 0.15


def test_a_numeric_column_is_not_binned_if_a_value_is_named():
    frame = pd.DataFrame({"code": np.arange(200) % 10, "ward": np.arange(200) % 10 > 8})
    assert mine(frame, 0.1, 1, consequent="code=9").metas.tolist() == [["ward=True", "code=9"]]
    ratings = Hierarchy({Node("code", (), "9"): {"Privacy": 9}})
    scored = mine(frame, 0.1, 1, hierarchy=ratings, consequent="ward=True")
    assert get_rule_sets(scored) == [({"code=9"}, {"ward=True"})]
    assert scored.get_column("Sensitivity")[0] == 9


def test_adult_has_few_significant_rules(shared):
    adult = Table(str(shared / "data" / "adult.csv"))
    assert len(mine(adult, max_consequent=1)) == 28_776
    assert len(mine(adult, max_consequent=1, significant=True)) == 260
