"""Thresholds and itemsets inferred from Associate's outputs."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from orangecontrib.associate.widgets.owassociate import OWAssociate
from support.brute import build_transactions, small_data, to_row_sets, to_rule_sets
from support.shop import build_clinic, build_shop, build_typed_rules, to_orange_table

from orangecontrib.privacy import PrivacyError, hide, matching_itemsets, propose_thresholds
from orangecontrib.privacy.core.mining.lattice import mine_rules
from orangecontrib.privacy.core.rules.thresholds import Thresholds
from orangecontrib.privacy.scripting.thresholds import CONFIDENCE_STEPS, SUPPORT_STEPS
from orangecontrib.privacy.tables.data import to_transactions
from orangecontrib.privacy.tables.rules import build_rules_table, get_thresholds, parse_rules_table


def parse_baskets(text):
    return to_orange_table(build_transactions(text.split()))


def test_steps_match_the_sliders_of_associate():
    assert [100 * s for s in SUPPORT_STEPS[::-1]] == pytest.approx(OWAssociate.support_options)
    assert [100 * c for c in CONFIDENCE_STEPS[-2::-1]] == pytest.approx(
        OWAssociate.confidence_options
    )


def test_the_weakest_rule_is_rounded_down():
    # a → b is in 2 of 7 rows (28.6%), at 2 of 3 (66.7%).
    rules = build_typed_rules(["a", "b"], ["c", "d"])
    assert propose_thresholds(parse_baskets("ab ab a cd cd cd e"), rules) == Thresholds(0.25, 0.65)


def test_a_rule_exactly_on_a_step_keeps_it():
    data = parse_baskets("ab " * 7 + "a " * 3 + "c " * 90)
    assert propose_thresholds(data, build_typed_rules(["a", "b"])) == Thresholds(0.07, 0.7)


def test_the_rounded_numbers_in_the_table_are_not_used():
    data = parse_baskets("ab ab " + "c " * 4998)
    rules = build_rules_table(mine_rules(to_transactions(data), Thresholds(1e-4, 0.9)))
    with rules.unlocked():
        rules.X[:] = rules.X.round(3)
    assert propose_thresholds(data, rules) == Thresholds(1e-4, 1)


def test_stored_thresholds_take_precedence_and_itemsets_have_no_confidence():
    itemsets = mine_rules(to_transactions(build_shop()), Thresholds(0.123, None))
    assert propose_thresholds(build_shop(), build_rules_table(itemsets)) == Thresholds(0.1, None)
    stored = Thresholds(0.123, None)
    assert propose_thresholds(build_shop(), build_rules_table(itemsets, stored)) == stored


def test_rules_with_zero_count_are_ignored():
    data = parse_baskets("ab ab c d")
    assert propose_thresholds(data, build_typed_rules(["a", "b"], ["c", "d"])) == Thresholds(0.5, 1)
    with pytest.raises(PrivacyError, match="No row"):
        propose_thresholds(data, build_typed_rules(["c", "d"]))


def get_itemset_names(itemsets):
    return {"".join(sorted(right)) for _, right in to_rule_sets(parse_rules_table(itemsets, None))}


def test_matching_itemsets_are_minimal():
    # Hiding abc, which all three rows share, could leave ab or ac, whichever was selected.
    data = parse_baskets("abc abc abc a bc bc d d d d")
    itemsets = matching_itemsets(data, data[:3])
    assert get_itemset_names(itemsets) == {"ab", "ac"}
    assert get_thresholds(itemsets) == Thresholds(0.3, None)


def test_support_is_lowered_until_all_rows_are_covered():
    data = parse_baskets("ab ab ab cd cd a b c d e")
    itemsets = matching_itemsets(data, data[:5])
    assert get_itemset_names(itemsets) == {"ab", "cd"}
    assert get_thresholds(itemsets).support == 0.2
    with pytest.raises(PrivacyError, match="frequent at 30% support"):
        matching_itemsets(data, data[:5], 0.3)


def test_rows_that_match_no_itemset_are_rejected():
    data = parse_baskets("ab ab ab c")
    with pytest.raises(PrivacyError, match="account for"):
        matching_itemsets(data, data[:2])
    with pytest.raises(PrivacyError, match="not rows of this data"):
        matching_itemsets(data, build_clinic()[:2])


@given(small_data, st.randoms())
def test_hiding_the_matching_itemsets_hides_the_selected_ones(rows, random):
    frequent = [right for _, right in to_rule_sets(mine_rules(rows, Thresholds(0.3, None)))]
    assume(frequent)
    selected = random.sample(frequent, min(2, len(frequent)))
    data = to_orange_table(rows)
    matching = data[np.array([any(s <= row for s in selected) for row in to_row_sets(rows)])]
    released = hide(data, matching_itemsets(data, matching, 0.3), method="gih").data
    released_rows = to_row_sets(to_transactions(released))
    for itemset in selected:
        assert sum(itemset <= row for row in released_rows) < 0.3 * len(data)


def test_row_weights_are_counted():
    data, rules = parse_baskets("ab a cd e"), build_typed_rules(["a", "b"])
    with data.unlocked():
        data.set_weights([2, 1, 3, 1])
    assert propose_thresholds(data, rules) == Thresholds(0.25, 0.65)
    assert get_thresholds(matching_itemsets(data, data[2:3])).support == 0.4
    with data.unlocked():
        data.set_weights(0.5)
    with pytest.raises(PrivacyError, match="whole numbers"):
        propose_thresholds(data, rules)
