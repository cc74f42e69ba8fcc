from itertools import product

import numpy as np
import pytest
from Orange.data import Table
from support.brute import is_specific_form, to_rule_sets

from orangecontrib.privacy import Hierarchy
from orangecontrib.privacy.core.data.transactions import Item, Transactions
from orangecontrib.privacy.core.mining.lattice import mine_rules
from orangecontrib.privacy.core.rules.thresholds import Thresholds
from orangecontrib.privacy.core.scoring.alerts import Decision, Scope
from orangecontrib.privacy.core.scoring.functions import FUNCTIONS, Policy
from orangecontrib.privacy.core.scoring.grouping import group_alerts
from orangecontrib.privacy.core.scoring.triage import Status, classify_rules, get_rule_keys
from orangecontrib.privacy.tables.data import to_transactions

COLUMNS = [[Item(name, value) for value in values] for name, values in
           {"a": "01", "b": "01", "c": "012", "d": "0123"}.items()]  # fmt: skip
ITEMS = [item for column in COLUMNS for item in column]
POSSIBLE_ROWS = [{item.label for item in row} for row in product(*COLUMNS)]


def create_case(seed):
    """Return random rules or itemsets, their scores, decisions on them, and the item ratings."""
    rng = np.random.default_rng(seed)
    cells = [
        ITEMS.index(column[0]) + rng.choice(len(column), 60, p=rng.dirichlet([3] * len(column)))
        for column in COLUMNS
    ]
    thresholds = Thresholds(rng.choice([0.02, 0.1]), rng.choice([0.2, 0.6, None]))
    rules = mine_rules(Transactions.from_cells(ITEMS, np.column_stack(cells)), thresholds)
    ratings = rng.choice([0, 0, 0, 1, 6], (len(ITEMS), 1))
    ratings[rng.choice(len(ITEMS), 2)] = 9
    policy = Policy(7, rng.choice(list(FUNCTIONS)[:-1]), min_lift=rng.choice([0, 0, 1]))
    keys, decisions = get_rule_keys(rules), {}
    for index in rng.choice(len(rules), 4 * (seed % 2)):
        value = max(sum(keys[index], ()), key=lambda label: get_rating(ratings, label))
        scope = [Scope(keys[index]), Scope(keys[index], value), Scope(value=value)][rng.choice(3)]
        decisions[scope] = Decision(scope, rng.random() < 0.3)
    return rules, policy.score(rules, ratings), list(decisions.values()), ratings


def get_rating(ratings, label):
    return ratings[[item.label for item in ITEMS].index(label), 0]


def list_causes(rule, ratings):
    item_ratings = {label: get_rating(ratings, label) for label in rule[0] | rule[1]}
    return {x for x, rating in item_ratings.items() if rating >= min(7, max(item_ratings.values()))}


def count_computable(published, withheld):
    """Count the supports in `withheld` that are linear combinations of the published counts."""

    def to_indicators(itemsets):
        rows = [[itemset <= row for row in POSSIBLE_ROWS] for itemset in itemsets]
        return np.array(rows, dtype=float).reshape(-1, len(POSSIBLE_ROWS)).T

    known = to_indicators(
        {frozenset(), *(frozenset(x) for a, c in published for x in (a, c, a | c))}
    )
    targets = to_indicators([left | right for left, right in withheld])
    residuals = targets - known @ np.linalg.lstsq(known, targets)[0]
    return int((np.abs(residuals).max(axis=0) < 1e-8).sum())


def test_no_withheld_support_follows_from_the_published_measures():
    unprotected_count = 0
    for seed in range(80):
        rules, scores, decisions, _ = create_case(seed)
        result = classify_rules(rules, scores, decisions)
        is_withheld = result.status >= Status.SPECIFIC
        withheld = to_rule_sets(rules[is_withheld])
        assert count_computable(to_rule_sets(rules[result.is_publishable]), withheld) == 0, seed
        for index in np.flatnonzero(result.status == Status.REVEALING)[:5]:
            assert len(result.find_revealed_rule(rules, index)) == 1
        unprotected_count += count_computable(to_rule_sets(rules[~is_withheld]), withheld)
    assert unprotected_count > 500, "The reconstruction succeeds if revealing rules are published."


@pytest.mark.parametrize("seed", range(30))
def test_status_agrees_with_brute_force(seed):
    rules, scores, decisions, ratings = create_case(seed)
    rule_sets = to_rule_sets(rules)

    def find_verdict(rule, value):
        applicable = [
            (sum(map(len, scope.rule)), is_marked)
            for scope, is_marked, _ in decisions
            if scope.value == value and is_specific_form(rule, [tuple(map(set, scope.rule))])
        ]
        return max(applicable)[1] if applicable else None

    expected, single = [], {scope.rule: mark for scope, mark, _ in decisions if not scope.value}
    for index, (rule, key) in enumerate(zip(rule_sets, get_rule_keys(rules), strict=True)):
        labels = (rule[0] | rule[1]) if scores.meets_min_lift[index] else ()
        is_alert = scores.alerts[index] or any(get_rating(ratings, x) >= 7 for x in labels)
        if single.get(key, any(find_verdict(rule, label) for label in labels)):
            expected.append(Status.MARKED)
        elif not is_alert:
            expected.append(Status.PUBLISHABLE)
        elif key in single or all(
            find_verdict(rule, x) is False for x in list_causes(rule, ratings)
        ):
            expected.append(Status.DISMISSED)
        else:
            expected.append(Status.SENSITIVE if scores.alerts[index] else Status.SENSITIVE_VALUE)
    general = to_rule_sets(rules[np.array(expected) >= Status.MARKED])
    general += [
        tuple(map(set, s.rule)) for s, is_marked, _ in decisions if is_marked and any(s.rule)
    ]
    actual = classify_rules(rules, scores, decisions).status
    for rule, status, own_status in zip(rule_sets, actual, expected, strict=True):
        if own_status < Status.MARKED and is_specific_form(rule, general):
            assert status == Status.SPECIFIC
        else:
            assert status in (own_status, max(own_status, Status.REVEALING))


@pytest.mark.parametrize("seed", range(0, 20, 2))
def test_groups_agree_with_brute_force(seed):
    rules, scores, _, ratings = create_case(seed)
    result = classify_rules(rules, scores)
    groups, causes, rule_sets = group_alerts(rules, result), result.causes, to_rule_sets(rules)
    members = {}
    for rule in to_rule_sets(rules[scores.needs_decision]):
        for label in list_causes(rule, ratings):
            members.setdefault(label, []).append(rule)
    labels = [rules.items[item].label for item in groups.items]
    assert dict(zip(labels, groups.counts.tolist(), strict=True)) == {
        label: [len(alerts)] * 3 for label, alerts in members.items()
    }
    assert {
        (rules.items[causes.item_indices[cause]].label, causes.rule_indices[cause]): counts[0]
        for cause, counts in zip(groups.general_causes, groups.general_counts, strict=True)
    } == {
        (label, rule_sets.index(rule)): sum(is_specific_form(other, [rule]) for other in alerts)
        for label, alerts in members.items()
        for rule in alerts
        if not is_specific_form(rule, [other for other in alerts if other != rule])
    }


def test_adult_data_has_few_groups(shared):
    data = to_transactions(Table(str(shared / "data" / "adult.csv")))
    ratings = Hierarchy.from_file(shared / "data" / "adult-ratings.csv").rate_items(data.items)
    rules = mine_rules(data, Thresholds(0.05, 0.8))
    result = classify_rules(rules, Policy(7).score(rules, ratings))
    assert result.is_undecided.sum() > 10000 and len(group_alerts(rules, result).items) < 30


def test_status_does_not_depend_on_the_order_of_items_or_rules():
    for seed in range(10):
        rules, _, decisions, ratings = create_case(seed)
        reordered = rules[::-1].reindex(ITEMS[::-1])
        first = classify_rules(rules, Policy(7).score(rules, ratings), decisions)
        second = classify_rules(reordered, Policy(7).score(reordered, ratings[::-1]), decisions)
        assert first.status.tolist() == second.status[::-1].tolist()
