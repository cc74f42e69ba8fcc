import json
import re
from runpy import run_path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from Orange.data import Table
from scipy.optimize import linear_sum_assignment
from support import brute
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

from orangecontrib.privacy import (
    Hierarchy,
    PrivacyError,
    anonymize,
    evaluate,
    hide,
    mine,
    randomize,
    read_baskets,
)
from orangecontrib.privacy.core.attacks.trees import Tree
from orangecontrib.privacy.core.data.transactions import UNKNOWN
from orangecontrib.privacy.core.evaluation.measures import MEASURES, format_percent
from orangecontrib.privacy.tables.data import UNKNOWN_ITEMS, build_basket_table, to_transactions
from orangecontrib.privacy.tables.evaluation import build_scores_table

cells = st.sampled_from("xxyy?")


@given(
    st.lists(st.tuples(*[cells] * 6), min_size=1, max_size=14), brute.supports, brute.confidences
)
def test_the_measures_agree_with_brute_force(rows, support, confidence):
    # Both values occur in the original, so that no released value counts as renamed.
    columns = np.array([list("xxxxxx"), list("yyy???"), *rows]).T
    data = build_table(**dict(zip("abc", columns[:3], strict=True)))
    release = build_table(**dict(zip("cab", columns[[5, 3, 4]], strict=True)))
    result = evaluate(
        data, release, build_rules("a=x -> b=x"), support=support, confidence=confidence
    )

    old, new = (brute.to_row_sets(to_transactions(t)) for t in (data, release))
    before, after = (set(brute.find_strong_rules(r, support, confidence)) for r in (old, new))
    secret = {(frozenset({"a=x"}), frozenset({"b=x"}))}
    assert result.still_minable == len(secret & after)
    assert result.specific_forms == sum(brute.is_specific_form(rule, secret) for rule in after)
    assert (result.lost, result.ghost) == (len(before - after - secret), len(after - before))
    distances = np.array([[max(len(a - b), len(b - a)) for b in new] for a in old])
    assert result.edits == distances[linear_sum_assignment(distances)].sum()
    assert result.hiding_failure == len(secret & before & after)
    assert result.misses_cost == result.lost / max(1, len(before - secret))
    assert result.artifactual_patterns == result.ghost / max(1, len(after))
    for measure in MEASURES:
        assert (getattr(result, measure.key) is None) == (measure.key in result.not_applicable)


@pytest.mark.parametrize(("name", "method"), [("groceries-10", "minfia"), ("adult-10", "cr")])
def test_the_counts_agree_with_the_judge(shared, name, method):
    case = json.loads((shared / "cases" / f"{name}.json").read_text())
    path = shared / "data" / case["data"]
    data = read_baskets(path) if path.suffix == ".dat" else Table(str(path))
    secret = build_rules(
        *(
            " -> ".join(", ".join(side.split()) for side in rule.split(" -> "))
            for rule in case["sensitive"]
        )
    )
    thresholds = {"support": case["support"], "confidence": case["confidence"]}
    release = hide(data, secret, method=method, **thresholds).data
    expected = run_path(str(shared / "judge.py"))["judge"](
        case, brute.to_row_sets(to_transactions(release))
    )
    result = evaluate(data, release, secret, checks=False, **thresholds)
    del expected["edits"]  # The judge compares rows by position.
    assert {key: getattr(result, key) for key in expected} == expected


def test_the_dissimilarities_and_drifts_of_a_worked_example():
    data = build_baskets(a=[1, 1, 1, 1], b=[1, 1, 1, 0], c=[1, 0, 0, 0])
    release = build_baskets(a=[1, 1, 1, 1], b=[1, 1, 0, 0], c=[0, 0, 1, 0])
    result = evaluate(data, release, support=0.5, confidence=0.5)
    assert result.histogram_dissimilarity == result.size_dissimilarity == 1 / 8
    assert (result.edits, result.content_dissimilarity) == (1, 1 / 8)
    assert (result.support_drift, result.confidence_drift) == (0.25, 0.125)
    assert result.hiding_failure is None
    assert (result.distribution.columns[0], result.distribution.after[0]) == ("b", 0.5)


def test_an_unchanged_table_protects_nothing_and_costs_nothing():
    data = build_table(**build_ward_columns())
    result = evaluate(data, data, WARD_RULE, **WARD_THRESHOLDS)
    assert (result.hiding_failure, result.privacy_level, result.threshold_drop) == (1, 0, 0)
    assert result.lost == result.ghost == result.edits == 0
    assert result.model.before == result.model.after


def test_a_merged_value_is_an_edit_and_no_artifact_even_if_a_member_contains_or():
    a = ["one or two"] * 4 + ["three"] * 4 + ["four"] * 4
    data = build_table(a=a, b=["x"] * 8 + ["y"] * 4)
    release = build_table(a=["one or two or three"] * 8 + ["four"] * 4, b=["x"] * 8 + ["y"] * 4)
    result = evaluate(data, release, build_rules("a=three -> b=x"), support=0.3, confidence=0.9)
    assert (result.still_minable, result.lost, result.ghost, result.edits) == (0, 1, 0, 8)
    assert not result.notes


def test_an_omitted_column_and_removed_rows_are_counted():
    columns = build_ward_columns()
    kept = np.arange(1500) % 5 > 0
    release = build_table(job=columns["job"][kept], ill=columns["ill"][kept])
    result = evaluate(build_table(**columns), release, **WARD_THRESHOLDS)
    assert result.edits == 300 * 3 + 1200
    assert result.model.name == "town"
    assert result.model.after == result.model.base_rate


@pytest.mark.parametrize("replacement", ["no", "?"])
def test_shuffling_an_edited_release_changes_no_measure(replacement):
    data, release = (
        build_table(**build_ward_columns()),
        build_table(**replace_ward_values(build_ward_columns(), replacement)),
    )
    order = np.random.default_rng(1).permutation(1500)
    assert evaluate(data, data[order], **WARD_THRESHOLDS).edits == 0
    ordered, shuffled = (
        evaluate(data, table, WARD_RULE, **WARD_THRESHOLDS) for table in (release, release[order])
    )
    assert (
        ordered.edits
        == (
            build_ward_columns()["ill"]
            != replace_ward_values(build_ward_columns(), replacement)["ill"]
        ).sum()
    )
    for key in {measure.key for measure in MEASURES} - {"consequent_accuracy", "model_accuracy"}:
        assert getattr(shuffled, key) == getattr(ordered, key)


def test_the_model_never_trains_on_a_test_row_of_a_shuffled_and_edited_release(monkeypatch):
    rng = np.random.default_rng(3)
    cells = rng.choice(list("abcdef"), (10, 3000))
    data = build_table(**{f"c{index}": column for index, column in enumerate(cells)})
    order = rng.permutation(3000)
    cells[:2] = np.where(rng.random((2, 3000)) < 0.3, "a", cells[:2])
    release = build_table(**{f"c{index}": column[order] for index, column in enumerate(cells)})
    training_rows, test_rows = [], []
    fit, predict = Tree.fit, Tree.predict

    def record_fit(features, target, labels, excluded_items):
        training_rows.append(np.flatnonzero(labels != UNKNOWN))
        return fit(features, target, labels, excluded_items)

    def record_predict(tree, features, rows, progress):
        test_rows.append(rows)
        return predict(tree, features, rows, progress)

    monkeypatch.setattr(Tree, "fit", record_fit)
    monkeypatch.setattr(Tree, "predict", record_predict)
    evaluate(data, release, **WARD_THRESHOLDS)
    assert (len(training_rows[-1]), len(test_rows[-1])) == (2000, 1000)
    assert set(order[training_rows[-1]]).isdisjoint(test_rows[-1])


@pytest.mark.parametrize(
    "retype", [str.upper, str.title, lambda x: f" {x} ", lambda x: x.replace(" ", "_")]
)
def test_a_retyped_original_is_recognized_as_unedited(retype):
    columns = {f"{name} code": cells for name, cells in build_ward_columns().items()}
    columns["body weight"] = np.random.default_rng(0).normal(70, 9, 1500)
    retyped = {
        retype(name): cells if name == "body weight" else [retype(cell) for cell in cells]
        for name, cells in columns.items()
    }
    secret = build_rules("job code=night -> ill code=yes")
    result = evaluate(build_table(**columns), build_table(**retyped), secret, **WARD_THRESHOLDS)
    assert (result.hiding_failure, result.privacy_level, result.edits) == (1, 0, 0)
    assert (result.lost, result.ghost, result.notes) == (0, 0, ())


def test_retyped_basket_items_are_matched():
    items = {
        value: cells == value for cells in build_ward_columns().values() for value in set(cells)
    }
    release = build_baskets(**{name.upper(): mask for name, mask in items.items()})
    secret = build_rules("night -> yes")
    result = evaluate(build_baskets(**items), release, secret, **WARD_THRESHOLDS)
    assert (result.hiding_failure, result.edits) == (1, 0)
    recoded = build_baskets(**{f"{index}": mask for index, mask in enumerate(items.values())})
    with pytest.raises(PrivacyError, match="cannot be matched"):
        evaluate(build_baskets(**items), recoded, secret, **WARD_THRESHOLDS)


def test_a_renamed_column_is_refused_and_an_added_one_is_named():
    data, columns = build_table(**build_ward_columns()), build_ward_columns()
    columns["state"] = columns["ill"]
    result = evaluate(data, build_table(**columns), WARD_RULE, **WARD_THRESHOLDS)
    assert "“state”" in result.notes[0]
    del columns["ill"]
    with pytest.raises(PrivacyError, match=r"“state” cannot be matched.*“ill” is missing"):
        evaluate(data, build_table(**columns), WARD_RULE, **WARD_THRESHOLDS)


def test_false_findings_agree_with_the_independent_check(shared):
    disclosure, rng = load_disclosure(shared), np.random.default_rng(4)
    before = build_ward_columns() | {
        "paid": np.where(build_ward_columns()["job"] == "none", "no", "yes")
    }
    after = before | {
        "town": np.where((before["ill"] == "yes") & (rng.random(1500) < 0.5), "p", before["town"]),
        "paid": np.where(rng.random(1500) < 0.05, "yes", before["paid"]),
    }
    data, release = build_table(**before), build_table(**after)
    result = evaluate(data, release, checks=False, **WARD_THRESHOLDS)
    old, new = (brute.to_row_sets(to_transactions(table)) for table in (data, release))
    pairs, changes = disclosure.compare_pairs(old, new), disclosure.compute_total_changes(old, new)
    assert result.false_findings == len(pairs["false"]) > 0
    assert result.impossible_combinations == len(pairs["impossible"]) > 0
    assert result.distorted_shares == len(disclosure.find_distorted_shares([], old, new)) > 0
    assert result.max_total_change == pytest.approx(max(map(abs, changes.values())))
    assert "1 impossible combination" in result.verdict


def test_numbers_are_analysed_in_bins_and_text_as_categories():
    age = np.random.default_rng(0).uniform(20, 80, 1500)
    texts = {
        "plan": np.where(age > 60, "pension", "salary"),
        "name": [f"n{i}" for i in range(1500)],
    }
    data = build_table(texts, age=age, **build_ward_columns())
    rules = evaluate(data, data, checks=False, **WARD_THRESHOLDS).effects.before.labels()
    (rule,) = (rule for rule in rules if re.fullmatch("age=≥ [0-9.]+ → plan=pension", rule))
    secret = build_rules(rule.replace("→", "->"))
    assert evaluate(data, data, secret, **WARD_THRESHOLDS).hiding_failure == 1
    result = evaluate(data, build_table(age=age, **build_ward_columns()), secret, **WARD_THRESHOLDS)
    assert (result.privacy_level, result.edits) == (1, 1500)


def test_a_rule_may_name_one_number_of_a_numeric_column():
    code = np.random.default_rng(0).integers(6, size=1500).astype(float)
    data = build_table(code=code, ill=np.where(code == 3, "yes", "no"))
    assert evaluate(data, data, build_rules("code=3 -> ill=yes"), **WARD_THRESHOLDS).still_minable


def test_data_frames_are_accepted():
    data, release = (
        pd.DataFrame(build_ward_columns()),
        pd.DataFrame(replace_ward_values(build_ward_columns(), "no")),
    )
    result = evaluate(data, release, WARD_RULE, checks=False, **WARD_THRESHOLDS)
    assert (result.hiding_failure, result.edits) == (0, (data != release).to_numpy().sum())


def test_row_weights_count_as_repeated_rows():
    data = build_table(a=list("xxy"), b=list("pqq"))
    repeated = data[[0] * 8 + [1, 2]]
    data = Table.from_numpy(data.domain, data.X, W=np.array([8.0, 1, 1]))
    for tables in ((data, repeated), (repeated, data)):
        result = evaluate(*tables, build_rules("a=x -> b=p"), support=0.5, confidence=0.8)
        assert (result.hiding_failure, result.edits) == (1, 0)


@pytest.mark.parametrize("has_hierarchy", [True, False])
def test_rows_of_asterisks_are_suppressed_rows(shared, has_hierarchy):
    path = shared / "inputs" / "hierarchies" / "starred-rows.csv"
    data, release = (Table(str(path.with_stem(f"{path.stem}-{x}"))) for x in ("data", "release"))
    groups = Hierarchy({}).with_arx(path, "job") if has_hierarchy else None
    result = evaluate(data, release, hierarchy=groups, support=0.25, confidence=0.6)
    assert (result.pair.released.n_rows, result.ghost) == (8, 0)
    assert len(result.effects.after) > 0
    assert bool(result.notes) != has_hierarchy


@pytest.mark.parametrize("numbers", [[7.0] * 5 + [12.0] * 5, None])
def test_a_column_loaded_as_numbers_or_text_is_still_mined(numbers):
    code, b = ["007"] * 5 + ["12"] * 5, list("xxxxxyyyyy")
    release = build_table(code=numbers, b=b) if numbers else build_table({"code": code}, b=b)
    secret = build_rules("code=007 -> b=x")
    result = evaluate(build_table(code=code, b=b), release, secret, support=0.3, confidence=0.9)
    assert (result.hiding_failure, result.edits) == (1, 0)


def test_itemsets_and_the_thresholds_that_their_table_carries():
    data = Table("titanic")
    itemsets = mine(data, support=0.2, confidence=None)
    release = hide(data, itemsets[-1:], method="minfia")
    result = evaluate(data, release.data, release.hidden)
    assert (result.thresholds.support, result.thresholds.confidence) == (0.2, None)
    assert result.hiding_failure == 0
    assert result.lost == len(itemsets) - 1 - len(mine(release.data, support=0.2, confidence=None))
    assert result.confidence_drift is result.consequent_accuracy is None


def test_a_generalised_release_makes_no_artifacts_given_its_hierarchy():
    columns = build_ward_columns() | {
        "age": np.random.default_rng(2).uniform(20, 80, 1500),
    }
    data = build_table(**columns)
    groups = Hierarchy({}).with_groups(
        "job", {"night": ("paid",), "day": ("paid",), "none": ("no",)}
    )
    job = np.where(columns["job"] == "none", "no", "paid")
    age = np.where(columns["age"] < 40, "< 40", "≥ 40")
    release = build_table(job=job, ill=columns["ill"], town=["any"] * 1500, age=age)[::-1]
    result = evaluate(data, release, WARD_RULE, hierarchy=groups, support=0.05, confidence=0.6)
    assert len(result.effects.after) > 0
    assert (result.hiding_failure, result.ghost, result.notes) == (0, 0, ())
    assert "give the hierarchy" in evaluate(data, release, support=0.05, confidence=0.6).notes[0]


def test_a_k_anonymous_release_is_accepted():
    data = Table("heart_disease")
    release = anonymize(data, ["age", "gender", "cholesterol"], k=10).data
    result = evaluate(data, release, support=0.2, confidence=0.9)
    assert not result.notes
    assert result.artifactual_patterns < 0.2  # only suppressed rows make any
    assert result.model.after > result.model.base_rate


@pytest.mark.parametrize("as_baskets", [True, False])
def test_a_randomised_release_is_evaluated_on_estimated_rules(as_baskets):
    columns = build_ward_columns(20_000)
    if as_baskets:
        data = build_baskets(**{v: cells == v for cells in columns.values() for v in set(cells)})
    else:
        data = build_table(**columns)
    release = randomize(data, method="uniform", keep=0.9, seed=0).data
    secret = build_rules("night -> yes") if as_baskets else WARD_RULE
    result = evaluate(data, release, secret, **WARD_THRESHOLDS)
    assert result.hiding_failure == 1
    assert result.privacy_level is None
    assert "Randomized" in result.not_applicable["privacy_level"]


@pytest.mark.parametrize(
    ("data", "release", "hidden", "message"),
    [
        (Table("titanic")[:0], Table("titanic"), None, "no rows"),
        (Table("titanic"), Table("zoo"), None, "right table"),
        (Table("titanic"), Table("housing"), None, "right table"),
        (Table("titanic"), Table("titanic"), WARD_RULE, "does not have"),
    ],
)
def test_unrelated_tables_are_refused(data, release, hidden, message):
    with pytest.raises(PrivacyError, match=message):
        evaluate(data, release, hidden, **WARD_THRESHOLDS)


def test_an_empty_release_and_an_empty_list_of_rules():
    data = build_table(**build_ward_columns())
    assert evaluate(data, data[:0], WARD_RULE, **WARD_THRESHOLDS).privacy_level == 1
    result = evaluate(data, data, WARD_RULE[:0], **WARD_THRESHOLDS)
    assert (result.hiding_failure, result.privacy_level) == (0, None)
    scores = build_scores_table(["same"], [result], extra={"Seconds": [2]})
    assert np.isnan(scores[0]["Privacy level"])
    assert (scores[0]["Lost rules"], scores[0]["Seconds"]) == (0, 2)


def test_only_exact_shares_are_formatted_as_0_or_100_percent():
    assert [format_percent(x) for x in (0, 1e-6, 0.5, 0.9999, 1)] == [
        "0%",
        "< 0.01%",
        "50.0%",
        "> 99.9%",
        "100%",
    ]
    assert MEASURES[0].find_best([0.1, None, 0.0]) == [False, False, True]
    assert MEASURES[1].find_best([1, 1]) == [False, False]


def test_an_absent_item_that_is_made_unknown_is_an_edit():
    matrix = sp.csr_array(np.array([[1, 1], [1, 0], [1, 0]], dtype=bool))
    release = build_basket_table(["a", "b"], matrix, {UNKNOWN_ITEMS: ["", "b", ""]})
    result = evaluate(build_basket_table(["a", "b"], matrix), release, support=0.3, confidence=0.5)
    assert result.edits == 1
