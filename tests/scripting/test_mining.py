from itertools import product

import numpy as np
import pandas as pd
import pytest
from Orange.data import DiscreteVariable, Domain, Table
from orangecontrib.associate import fpgrowth
from support.brute import find_strong_rules, to_row_sets, to_rule_sets

from orangecontrib.privacy import Hierarchy, PrivacyError, mine
from orangecontrib.privacy.core.hierarchy.tree import Node
from orangecontrib.privacy.core.rules.thresholds import Thresholds
from orangecontrib.privacy.scripting.mining_job import MiningJob
from orangecontrib.privacy.scripting.mining_options import MiningOptions
from orangecontrib.privacy.tables.data import to_transactions
from orangecontrib.privacy.tables.inputs import to_table
from orangecontrib.privacy.tables.rules import get_thresholds, parse_rules_table

TITANIC = Table("titanic")
RATINGS = Hierarchy(
    {Node("sex", (), "female"): {"Privacy": 9}, Node("age", (), "adult"): {"Privacy": 1}}
)


def get_rule_sets(table):
    return to_rule_sets(parse_rules_table(table, None))


def test_the_class_is_mined_like_any_column():
    expected = find_strong_rules(to_row_sets(to_transactions(TITANIC)), 0.05, 0.6)
    rules = mine(TITANIC, 0.05, 0.6)
    assert set(get_rule_sets(rules)) == set(expected)
    assert get_thresholds(rules[:3]) == Thresholds(0.05, 0.6)


def test_measures_match_associate():
    data = to_transactions(TITANIC)
    rows = data.cells.tolist()

    def get_labels(items):
        return frozenset(data.items[item].label for item in items)

    itemsets = dict(fpgrowth.frequent_itemsets(rows, 0.05))
    stats = fpgrowth.rules_stats(fpgrowth.association_rules(itemsets, 0.6), itemsets, len(rows))
    expected = {
        (get_labels(a), get_labels(c)): (count / len(rows), *rest) for a, c, count, *rest in stats
    }
    rules = mine(TITANIC, 0.05, 0.6)
    np.testing.assert_allclose(
        rules.X, [expected[rule] for rule in get_rule_sets(rules)], atol=1e-12
    )


def test_stage_two_withholds_every_rule_with_a_sensitive_value():
    all_rules = get_rule_sets(mine(TITANIC, 0.02, 0.5))
    rules = mine(TITANIC, 0.02, 0.5, hierarchy=RATINGS, threshold=7)
    assert len(rules) and not any("sex=female" in a | c for a, c in get_rule_sets(rules))
    assert rules.attributes["Withheld"] == str(len(all_rules) - len(rules))


@pytest.mark.parametrize("stage", [1, 2])
@pytest.mark.parametrize("label", ["sex=female", "status=first", "survived=yes"])
def test_rules_and_itemsets_together_determine_no_withheld_count(stage, label):
    column, value = label.split("=")
    ratings = Hierarchy({Node(column, (), value): {"Privacy": 9}})
    options = {"hierarchy": ratings, "threshold": 7, "stage": stage}
    job = MiningJob(TITANIC, MiningOptions(thresholds=Thresholds(0.02, 0.5), **options))
    published = [*to_rule_sets(job.patterns.rules), *to_rule_sets(job.find_itemsets().rules)]
    cells = list(product(*([f"{v.name}={x}" for x in v.values] for v in TITANIC.domain.variables)))

    def compute_rank(itemsets):
        return np.linalg.matrix_rank([[items <= set(cell) for cell in cells] for items in itemsets])

    known = {items for a, c in published for items in (a, c, a | c)}
    secrets = {a | c for a, c in get_rule_sets(mine(TITANIC, 0.02, 0.5)) if label in a | c}
    assert len(known) > 5 and secrets
    assert all(compute_rank([*known, secret]) > compute_rank(known) for secret in secrets)


def test_no_itemset_of_baskets_contains_a_withheld_rule():
    baskets = to_table([["a", "b"]] * 4 + [["a", "b", "c"], ["c", "d"]] * 2 + [["d"]] * 4)
    ratings = Hierarchy({Node("", (), "a"): {"Privacy": 9}})
    options = {"hierarchy": ratings, "threshold": 7, "min_lift": 1.5}
    job = MiningJob(baskets, MiningOptions(thresholds=Thresholds(0.1, 0.9), **options))
    itemsets = {items for _, items in to_rule_sets(job.find_itemsets().rules)}
    assert {"c", "d"} in itemsets and not any({"a", "b"} <= items for items in itemsets)


def test_stage_one_prunes_by_the_highest_value_only():
    pruned = mine(TITANIC, 0.02, 0.5, hierarchy=RATINGS, threshold=7, stage=1)
    all_rules, sexes = get_rule_sets(mine(TITANIC, 0.02, 0.5)), {"sex=female", "sex=male"}
    assert set(get_rule_sets(pruned)) == {(a, c) for a, c in all_rules if not sexes & (a | c)}
    with pytest.raises(PrivacyError, match="highest-value"):
        mine(TITANIC, hierarchy=RATINGS, threshold=7, stage=1, function="average")


def test_sensitive_rules_need_more_confidence():
    scored = mine(TITANIC, 0.02, 0.5, hierarchy=RATINGS)
    is_confident = scored.get_column("Confidence") >= 0.5 + 0.05 * scored.get_column("Sensitivity")
    strict = mine(TITANIC, 0.02, 0.5, hierarchy=RATINGS, top_confidence=1)
    assert get_rule_sets(strict) == get_rule_sets(scored[is_confident]) and not is_confident.all()


def test_lengths_and_absent_items():
    rules = mine(TITANIC, 0.02, 0.3, max_antecedent=2, max_consequent=1, skip_absent=True)
    assert set(get_rule_sets(rules)) == {
        (a, c)
        for a, c in get_rule_sets(mine(TITANIC, 0.02, 0.3))
        if len(a) <= 2 and len(c) == 1 and "survived=no" not in a | c
    }


def test_a_row_counts_as_many_times_as_its_weight():
    cells, counts = np.unique(np.column_stack([TITANIC.X, TITANIC.Y]), axis=0, return_counts=True)
    weighted = Table.from_numpy(TITANIC.domain, cells[:, :-1], cells[:, -1], W=counts)
    rules, expected = mine(weighted, 0.05, 0.6), mine(TITANIC, 0.05, 0.6)
    assert get_rule_sets(rules) == get_rule_sets(expected)
    np.testing.assert_array_equal(rules.X, expected.X)
    with pytest.raises(PrivacyError, match="whole numbers"):
        mine(Table.from_numpy(TITANIC.domain, weighted.X, weighted.Y, W=counts / counts.sum()))


def test_an_unlisted_value_is_withheld_like_the_value_that_it_resembles():
    domain = Domain([DiscreteVariable("sex", ["female", "Female"]), DiscreteVariable("x", ["y"])])
    data = Table.from_numpy(domain, np.array([[0, 0], [1, 0]]))
    ratings = Hierarchy({Node("sex", (), "female"): {"Privacy": 9}})
    with pytest.warns(UserWarning, match="do not list .*Female"):
        assert not len(mine(data, hierarchy=ratings, threshold=7))


@pytest.mark.parametrize("data", [TITANIC[:0], pd.DataFrame({"name": list("abc")})])
def test_data_without_items_is_rejected(data):
    with pytest.raises(PrivacyError, match="no rows|nothing to mine"):
        mine(data)
