from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.brute import (
    build_transactions,
    small_data,
    to_row_sets,
    to_rule_sets,
)

from orangecontrib.privacy.core.data.itemsets import pad_itemsets
from orangecontrib.privacy.core.data.transactions import Item
from orangecontrib.privacy.core.mining.lattice import mine_rules
from orangecontrib.privacy.core.rules.ruleset import Rules
from orangecontrib.privacy.core.rules.thresholds import Thresholds
from orangecontrib.privacy.core.scoring.alerts import Decision, Scope
from orangecontrib.privacy.core.scoring.functions import FUNCTIONS, Policy, score_rules
from orangecontrib.privacy.core.scoring.triage import Status, classify_rules, find_matching_rows
from orangecontrib.privacy.core.utils.errors import PrivacyError

ITEMS = [Item("", name) for name in "ABCD"]


def parse_rules(*texts):
    """Parse rules such as "AB>C", in which each letter is an item."""
    rules = [[list(map("ABCD".index, side)) for side in text.split(">")] for text in texts]
    return Rules.from_sides(ITEMS, *map(pad_itemsets, zip(*rules, strict=True)))


def compute_mean(values):
    values = list(values)
    return fmean(values) if values else 0


def compute_reference_scores(a, c):
    """Apply the documented formulas to the antecedent ratings `a` and consequent ratings `c`."""
    d = a + c
    return {
        "average": compute_mean(d),
        "antecedents-average": compute_mean(a),
        "consequents-average": compute_mean(c),
        "non-zero-average": compute_mean(filter(None, d)),
        "weighted-average": compute_mean(a + c + c),
        "weighted-non-zero-average": compute_mean(filter(None, a + c + c)),
        "heavily-weighted-average": 2 / 3 * compute_mean(a) + 1 / 3 * compute_mean(c),
        "highest-value": max(d),
        "weighted-highest-value": 2 / 3 * max(a) + 1 / 3 * max(c),
        "exponential-average": compute_mean(x**1.1 for x in d) / 1.259,
        "increased-by-antecedents": min(10, (10 + len(a)) / 12 * compute_mean(d)),
        "decreased-by-antecedents": min(10, 13 / (10 + len(a)) * compute_mean(d)),
    }


def test_scores_match_the_published_example():
    ratings = np.array([[3], [5], [7], [0]])
    scores = [
        score_rules(parse_rules("AB>C"), ratings, name)[0, 0] for name in list(FUNCTIONS)[:12]
    ]
    assert scores == pytest.approx(
        [5, 4, 7, 5, 5.5, 5.5, 5, 7, 5.6667, 4.6929, 5, 5.4167], abs=1e-4
    )
    assert len(FUNCTIONS) == 13


@given(small_data, st.integers(0, 99))
def test_functions_agree_with_their_formulas(data, seed):
    rules = mine_rules(data, Thresholds(0.2, 0.5))[:40]
    ratings = np.random.default_rng(seed).choice([0, 0, 1, 6.5, 10], (data.n_items, 2))
    rating = {item.label: row[1] for item, row in zip(data.items, ratings, strict=True)}
    expected = [
        compute_reference_scores(*([rating[x] for x in side] for side in rule))
        for rule in to_rule_sets(rules)
    ]
    for name in list(FUNCTIONS)[:12]:
        assert score_rules(rules, ratings, name)[:, 1] == pytest.approx(
            [row[name] for row in expected]
        )


@pytest.mark.parametrize("name", list(FUNCTIONS)[:9])
def test_itemset_counts_as_both_antecedent_and_consequent(name):
    assert score_rules(parse_rules(">AB"), np.full((4, 1), 8), name)[0, 0] == 8


def test_random_score_is_independent_of_rule_and_item_order():
    rules, ratings = parse_rules("AB>C", "C>AB", "A>D"), np.zeros((4, 2))
    scores = score_rules(rules, ratings, "random")
    assert len(np.unique(scores)) == 6 and scores.min() >= 0 and scores.max() <= 10
    assert (score_rules(rules[::-1].reindex(ITEMS[::-1]), ratings, "random") == scores[::-1]).all()


def test_threshold_is_inclusive():
    ratings = np.array([[0.7, 0], [0.7, 0], [0.7, 0], [0, 0.69]])
    rules = parse_rules("AB>C", ">D")
    assert Policy(0.7).flag_rules(rules, ratings).tolist() == [True, False]
    assert Policy(0.5, dimension="Ethics").flag_rules(rules, ratings).tolist() == [False, True]


def test_min_lift_exempts_only_rules_with_a_known_low_lift():
    data = build_transactions(["ABC", "ABC", "C", "CD"], "ABCD")
    rules, ratings = parse_rules("A>B", "A>C", ">AC"), np.full((4, 2), 9)
    policy = Policy(7, min_lift=1.5)
    assert policy.flag_rules(rules.recount(data), ratings).tolist() == [True, False, True]
    assert policy.flag_rules(rules, ratings).all()


@pytest.mark.parametrize(
    "options", [{"threshold": 11}, {"function": "mean"}, {"min_lift": -1}, {"dimension": "Cost"}]
)
def test_invalid_policy_raises_an_error(options):
    with pytest.raises(PrivacyError):
        Policy(**{"threshold": 7, **options}).flag_rules(parse_rules("A>B"), np.zeros((4, 2)))


@given(small_data, st.integers(0, 99))
def test_matching_rows_agree_with_brute_force(data, seed):
    rules = mine_rules(data, Thresholds(0.1, 0.5))
    alerts = np.random.default_rng(seed).random(len(rules)) < 0.1
    general = to_rule_sets(rules[alerts])
    matching = [any(a | c <= row for a, c in general) for row in to_row_sets(data)]
    assert find_matching_rows(rules[alerts], data).tolist() == matching


def test_decisions_override_alerts_except_for_specific_forms():
    rules = parse_rules("A>B", "AC>B", "C>D", "BC>D", "AD>C", "B>A")
    alerts = np.array([True, True, True, False, False, False])
    scores = Policy(7).score(rules, np.zeros((4, 2)))._replace(alerts=alerts)
    marks = {(("A", "C"), ("B",)): False, (("C",), ("D",)): False, (("A",), ("C",)): True}
    marks[("gone",), ("A",)] = True
    decisions = [Decision(Scope(key), is_marked) for key, is_marked in marks.items()]
    assert classify_rules(rules, scores, decisions).status.tolist() == [
        Status.SENSITIVE,
        Status.SPECIFIC,
        Status.DISMISSED,
        Status.PUBLISHABLE,
        Status.SPECIFIC,
        Status.REVEALING,
    ]
