import json

import numpy as np
import pandas as pd
import pytest
from Orange.data import Table
from Orange.preprocess import Discretize
from scipy.stats import fisher_exact
from support.brute import to_row_sets
from support.disclosure import load_disclosure
from support.releases import (
    WARD_RULE,
    WARD_THRESHOLDS,
    build_baskets,
    build_rules,
    build_table,
    build_ward_columns,
    replace_ward_values,
)

from orangecontrib.privacy import Hierarchy, PrivacyError, evaluate, hide, mine
from orangecontrib.privacy.core.evaluation.prediction import compute_item_auc
from orangecontrib.privacy.tables.data import to_transactions
from tools import TUTORIALS

UNIFORM = np.random.default_rng(5).random((3, 1500))


def evaluate_columns(before, after, texts=None, secret=WARD_RULE, **thresholds):
    result = evaluate(
        build_table(texts, **before),
        build_table(texts, **after),
        secret,
        **WARD_THRESHOLDS | thresholds,
    )
    assert result.hiding_failure == 0
    return result


def get_checks(result):
    """Return the keys of the checks that bring back any secret."""
    return {key for key, mask in result.recovery.recovered_by.items() if mask.any()}


def get_repair_checks(result):
    return get_checks(result) - {"significance", "classifier"}


def build_secrets(*rules, values=(), links=()):
    table = build_rules(*rules)
    table.attributes = {"Withheld values": json.dumps(values), "Column links": json.dumps(links)}
    return table


def test_a_rule_below_the_thresholds_comes_back_until_it_is_not_significant():
    result = evaluate_columns(
        build_ward_columns(), replace_ward_values(build_ward_columns(), "no", 0.15)
    )
    assert (get_checks(result), result.privacy_level) == ({"significance", "classifier"}, 0)
    result = evaluate_columns(
        build_ward_columns(), replace_ward_values(build_ward_columns(), "no", 0.4)
    )
    assert (get_checks(result), result.privacy_level) == (set(), 1)
    confidence = result.recovery.secrets.rules.confidence[0]
    assert result.threshold_drop == pytest.approx(1 - confidence / 0.75)
    assert [result.recovery.count_strong_rules(drop) for drop in (0.1, 0.5)] == [0, 1]


def test_a_consequent_that_harmless_columns_predict_does_not_bring_the_rule_back():
    before = build_ward_columns()
    before["ill"][before["town"] == "p"] = "yes"
    is_night = before["job"] == "night"
    after = before | {"job": np.random.default_rng(0).permutation(before["job"])}
    before["ill"] = after["ill"] = np.where(is_night & (UNIFORM[0] < 0.5), "yes", before["ill"])
    result = evaluate_columns(before, after, support=0.15, confidence=0.85)
    assert compute_item_auc(result.pair.released, result.pair.items.index(("ill", "yes"))) > 0.6
    assert result.privacy_level == 1


def test_a_rule_that_was_not_significant_in_the_original_is_not_recovered():
    before = {"job": ["night"] * 4 + ["day"] * 8, "ill": ["yes"] * 3 + ["no"] + ["yes", "no"] * 4}
    after = {"job": ["night"] * 2 + ["day"] * 10, "ill": ["yes"] * 2 + ["no"] * 10}
    assert not get_checks(evaluate_columns(before, after, support=0.25))


@pytest.mark.parametrize("label", ["yes or maybe", "code 1"])
def test_a_merged_or_renamed_value_stands_for_the_original(label):
    before = build_ward_columns()
    before["ill"][:50] = "maybe"
    members = ["yes", "maybe"] if "or" in label else ["yes"]
    after = before | {"ill": np.where(np.isin(before["ill"], members), label, before["ill"])}
    secrets = build_secrets("job=night -> ill=yes", values=[["ill", "yes"]])
    recovery = evaluate_columns(before, after, secret=secrets).recovery
    assert recovery.rules_brought_back("significance") == ["job=night → ill=yes"]
    assert recovery.rules_brought_back("presence") == ["ill=yes"]
    assert recovery.rules_brought_back("classifier") == ["job=night → ill=yes", "ill=yes"]


def test_a_withheld_value_is_protected_only_if_no_row_has_it():
    before, secrets = build_ward_columns(), build_secrets(values=[["job", "night"]])
    is_night = before["job"] == "night"
    result = evaluate_columns(before, before, secret=secrets)
    assert (get_checks(result), result.privacy_level) == ({"presence", "classifier"}, 0)
    shuffled = before | {"job": np.random.default_rng(0).permutation(before["job"])}
    assert get_checks(evaluate_columns(before, shuffled, secret=secrets)) == {"presence"}
    after = {name: cells[~is_night] for name, cells in before.items()}
    result = evaluate_columns(before, after, secret=secrets)
    assert (result.privacy_level, result.lost, result.distorted_shares) == (1, 0, 0)
    assert result.verdict.startswith("Of 1 withheld value, none can be mined or brought back")
    evidence = result.get_evidence("job=night")
    assert (evidence.first, evidence.after.lift) == ("ill=yes", None)


def test_a_withheld_basket_item_is_a_secret():
    gin, lime = UNIFORM[0] < 0.3, UNIFORM[0] < 0.4
    data, secrets = build_baskets(gin=gin, lime=lime), build_secrets(values=[["", "gin"]])
    assert evaluate(data, data, secrets, **WARD_THRESHOLDS).privacy_level == 0
    assert evaluate(data, build_baskets(lime=lime), secrets, **WARD_THRESHOLDS).privacy_level == 1


def test_a_link_is_protected_only_if_no_pair_of_values_is_significant():
    before, secrets = build_ward_columns(), build_secrets(links=[["job", "ill"], ["job", "town"]])
    result = evaluate_columns(before, replace_ward_values(before, "no", 0.1), secret=secrets)
    assert result.recovery.labels == result.recovery.rules_brought_back("significance")
    assert result.recovery.labels == ["job → ill"]  # The other link is not in the original.
    assert result.get_evidence("job → ill")[:2] == ("job=night", "ill=yes")
    shuffled = before | {"job": np.random.default_rng(0).permutation(before["job"])}
    omitted = {name: cells for name, cells in before.items() if name != "job"}
    for after in (shuffled, omitted):
        assert evaluate_columns(before, after, secret=secrets).privacy_level == 1


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"Withheld values": '[["job", "spy"]]'}, "job=spy"),
        ({"Column links": '[["job", "pay"]]'}, "“pay”"),
        ({"Column links": "job -> ill"}, "JSON list"),
    ],
)
def test_invalid_secrets_are_refused(attributes, message):
    secrets = build_rules()
    secrets.attributes = attributes
    with pytest.raises(PrivacyError, match=message):
        evaluate_columns(build_ward_columns(), build_ward_columns(), secret=secrets)


def test_the_evidence_is_the_cross_tabulation_of_both_tables():
    before, after = build_ward_columns(), replace_ward_values(build_ward_columns(), "no")
    evidence = evaluate_columns(before, after).get_evidence("job=night → ill=yes")
    for columns, table in ((before, evidence.before), (after, evidence.after)):
        expected = pd.crosstab(columns["job"] != "night", columns["ill"] != "yes").to_numpy()
        assert np.array_equal(table.cells, expected)
        assert table.p_value == pytest.approx(fisher_exact(expected, "greater").pvalue)
        assert table.lift_interval[0] < table.lift < table.lift_interval[1]


@pytest.mark.parametrize(
    "secrets",
    [
        {
            "hierarchy": Hierarchy.from_file(TUTORIALS / "data" / "clinic-ratings.csv"),
            "threshold": 7,
        },
        {"rules": ["work=Unemployed -> diagnosis=Depression"]},
        {"rules": ["diagnosis -> district"]},
    ],
)
def test_a_default_release_passes_every_check_and_the_original_none(secrets):
    data = Table(str(TUTORIALS / "data" / "clinic.csv"))
    release = hide(data, support=0.03, confidence=0.6, **secrets)
    result = evaluate(data, release.data, release.hidden)
    assert result.privacy_level == 1
    assert result.false_findings == result.impossible_combinations == result.distorted_shares == 0
    assert evaluate(data, data, release.hidden).privacy_level == 0


@pytest.mark.parametrize("seed", range(8))
def test_a_default_release_of_data_with_unknowns_passes_every_check(seed):
    rng = np.random.default_rng(seed)
    factor, columns = rng.choice(list("xxyz"), 300), {}
    for name, noise in zip("abcd", (0.1, 0.3, 0.5, 0.7), strict=True):
        cells = np.where(rng.random(300) < noise, rng.choice(list("xyz"), 300), factor)
        columns[name] = np.where(rng.random(300) < rng.choice([0, 0.3]), "?", cells)
    data = build_table(**columns)
    rules = mine(data, support=0.05, confidence=0.5)
    release = hide(data, rules[rng.choice(len(rules), 2, replace=False)])
    assert evaluate(data, release.data, release.hidden).privacy_level == 1


def test_threshold_hiding_of_the_clinic_has_a_low_privacy_level(shared):
    data = Table(str(TUTORIALS / "data" / "clinic.csv"))
    ratings = Hierarchy.from_file(TUTORIALS / "data" / "clinic-ratings.csv")
    release = hide(
        data, hierarchy=ratings, threshold=7, support=0.03, confidence=0.6, method="least-damage"
    )
    result = evaluate(data, release.data, release.hidden)
    assert result.hiding_failure == 0
    assert result.privacy_level < 0.3

    disclosure, labels = load_disclosure(shared), result.recovery.labels
    sides = {x: tuple(frozenset(side.split(", ")) for side in x.split(" → ")) for x in labels}
    old, new = (to_row_sets(to_transactions(table)) for table in (data, release.data))
    old_rules, new_rules = (
        disclosure.find_significant_rules(set(sides.values()), rows) for rows in (old, new)
    )
    found = {sides[label] for label in result.recovery.rules_brought_back("significance")}
    assert found == old_rules & new_rules
    item = result.pair.items.index(("diagnosis", "Depression"))
    expected = disclosure.compute_auc("diagnosis=Depression", new)
    assert compute_item_auc(result.pair.released, item) == pytest.approx(expected, abs=0.03)


def test_blanks_are_filled_and_read():
    result = evaluate_columns(build_ward_columns(), replace_ward_values(build_ward_columns(), "?"))
    assert get_repair_checks(result) == {"commonest", "model", "blanks"}
    assert result.recovery.rules_brought_back("blanks") == ["job=night → ill=yes"]
    assert result.privacy_level == 0


def test_a_model_imputes_correctly_where_the_mode_does_not():
    columns = build_ward_columns()
    columns["ill"][columns["job"] != "night"] = "no"
    assert get_repair_checks(evaluate_columns(columns, replace_ward_values(columns, "?"))) == {
        "model",
        "blanks",
    }


def test_a_more_specific_form_is_found():
    before, after = build_ward_columns(), build_ward_columns()
    after["ill"][(after["job"] == "night") & (after["town"] == "p")] = "no"
    assert get_repair_checks(evaluate_columns(before, after, support=0.05)) == {"forms"}


@pytest.mark.parametrize("dependent", ["code", "noisy code", "number", "text", "one value"])
def test_a_column_that_determines_the_edited_one_repairs_it(dependent):
    columns, texts = build_ward_columns(), None
    ill = columns["ill"] == "yes"
    if dependent == "text":
        texts = {"note": np.where(ill, "F32", "Z00")}
    else:
        columns["dependent"] = {
            "code": np.where(ill, "1", "0"),
            "noisy code": np.where(ill ^ (UNIFORM[0] < 0.01), "1", "0"),
            "number": ill + UNIFORM[0],
            "one value": np.where(ill & (UNIFORM[0] < 0.8), "treated", "other"),
        }[dependent]
    assert "giveaway" in get_repair_checks(
        evaluate_columns(columns, replace_ward_values(columns, "no"), texts)
    )


def test_a_dependent_column_with_the_same_edits_repairs_nothing():
    before, after = build_ward_columns(), replace_ward_values(build_ward_columns(), "no")
    result = evaluate_columns(before | {"code": before["ill"]}, after | {"code": after["ill"]})
    assert get_repair_checks(result) == {"forms"}  # job=night, code=yes → ill=yes


def test_a_code_restores_an_omitted_column():
    before = build_ward_columns() | {"code": build_ward_columns()["ill"]}
    after = {name: cells for name, cells in before.items() if name != "ill"}
    assert get_repair_checks(evaluate_columns(before, after)) == {"giveaway"}


def test_a_model_corrects_cells_that_two_columns_determine_together():
    a, b, c = (np.where(row < 0.5, "x", "y") for row in UNIFORM)
    rare = np.random.default_rng(6).random(1500) < 0.04
    before = {"a": a, "b": b, "c": c, "d": np.where((a == "x") & (b == "x"), "both", "not")}
    after = before | {"d": np.where(rare, "not", before["d"])}
    support = np.mean(before["d"] == "both") * 0.99
    secret = build_rules("a=x -> d=both")
    assert get_repair_checks(
        evaluate_columns(before, after, secret=secret, support=support, confidence=0.3)
    ) == {"repair"}


def test_a_hidden_rule_is_not_background_knowledge():
    columns = build_ward_columns()
    columns["ill"][columns["job"] == "night"] = "yes"
    assert not get_repair_checks(
        evaluate_columns(columns, replace_ward_values(columns, "no", 0.33))
    )


def test_an_imputation_whose_false_rows_alone_make_the_rule_strong_does_not_count():
    job = ["night"] * 100
    before = {"job": job, "ill": ["yes"] * 20 + ["no"] * 2 + ["?"] * 78}
    after = {"job": job, "ill": ["yes"] * 10 + ["no"] * 2 + ["?"] * 88}
    assert not get_checks(evaluate_columns(before, after, support=0.15, confidence=0.15))


def test_imputing_the_unknowns_of_the_original_recovers_nothing():
    job = ["night"] * 100
    before = {"job": job, "ill": ["yes"] * 75 + ["no"] * 5 + ["?"] * 20}
    after = {"job": job, "ill": ["yes"] * 60 + ["no"] * 20 + ["?"] * 20}
    assert not get_checks(evaluate_columns(before, after))


def test_an_item_is_restored_from_an_equivalent_item():
    gin, bread = UNIFORM[0] < 0.3, UNIFORM[1] < 0.5
    lime = np.where(gin, UNIFORM[2] < 0.85, UNIFORM[2] < 0.1)
    fewer = lime & ~(gin & bread)
    data, secret = build_baskets(gin=gin, lime=lime, peel=lime), build_rules("gin -> lime")
    alone = evaluate(data, build_baskets(gin=gin, lime=fewer, peel=lime), secret, **WARD_THRESHOLDS)
    both = evaluate(data, build_baskets(gin=gin, lime=fewer, peel=fewer), secret, **WARD_THRESHOLDS)
    assert "giveaway" in get_repair_checks(alone)
    assert get_repair_checks(both) == {"forms"}


def test_items_in_every_basket_do_not_determine_each_other():
    every = np.ones(1500, dtype=bool)
    data, release = build_baskets(a=every, b=every), build_baskets(a=every, b=UNIFORM[0] < 0.6)
    assert evaluate(data, release, build_rules("a -> b"), **WARD_THRESHOLDS).privacy_level == 1


def test_sorted_rows_give_a_note():
    order = np.argsort(build_ward_columns()["ill"], kind="stable")
    before = {name: cells[order] for name, cells in build_ward_columns().items()}
    after = {
        name: cells[order]
        for name, cells in replace_ward_values(build_ward_columns(), "no").items()
    }
    assert "Shuffle" in evaluate_columns(before, after).notes[0]
    assert not evaluate_columns(
        build_ward_columns(), replace_ward_values(build_ward_columns(), "no")
    ).notes


def test_baskets_of_one_size_give_a_note():
    before, after = (
        build_baskets(
            **{v: c[name] == v for name in ("job", "ill") for v in set(build_ward_columns()[name])}
        )
        for c in (build_ward_columns(), replace_ward_values(build_ward_columns(), "?"))
    )
    assert (
        "same size"
        in evaluate(before, after, build_rules("night -> yes"), **WARD_THRESHOLDS).notes[0]
    )


def test_the_consequent_is_predicted_before_after_and_by_base_rate():
    before = build_ward_columns()
    before["ill"] = np.where(before["job"] == "night", "yes", "no").astype(object)
    (accuracy,) = evaluate_columns(before, replace_ward_values(before, "no", 0.9)).consequents
    assert (accuracy.name, accuracy.before) == ("ill=yes", 1)
    assert accuracy.after == accuracy.base_rate == pytest.approx(2 / 3, abs=0.03)


@pytest.mark.parametrize(("method", "is_repairable"), [("gih", True), ("least-damage", False)])
def test_only_the_published_method_can_be_repaired(method, is_repairable):
    data = Discretize()(Table("heart_disease"))
    rules = mine(data, support=0.2, confidence=0.8)
    release = hide(data, rules[:: len(rules) // 5][:5], method=method)
    assert bool(get_repair_checks(evaluate(data, release.data, release.hidden))) == is_repairable
