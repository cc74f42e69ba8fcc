"""The guarantee of threshold hiding, point by point."""

import pickle
from functools import partial

import numpy as np
import pytest
from Orange.data import ContinuousVariable, Domain, Table
from Orange.preprocess import Discretize, impute
from Orange.regression import KNNRegressionLearner
from support import brute
from support.forest import repair_with_forest
from support.judging import load_case, load_judge, to_label_rows
from support.random_hiding import check_threshold_case
from support.releases import build_baskets, build_rules, build_table
from support.secrets import get_cells

from orangecontrib.privacy import Hierarchy, Node, PrivacyError, evaluate, mine
from orangecontrib.privacy import hide as hide_by_any_method
from orangecontrib.privacy.core.hiding.optimizer import tracking

THRESHOLDS = {"support": 0.1, "confidence": 0.7}
RULE = "job=miner -> illness=lung"

hide = partial(hide_by_any_method, method="least-damage", shuffle_rows=False)


def draw_columns(row_count=900):
    rng = np.random.default_rng(1)
    job = rng.choice(["miner", "clerk", "nurse"], row_count, p=[0.25, 0.4, 0.35])
    illness = rng.choice(["lung", "heart", "none"], row_count)
    illness[(job == "miner") & (rng.random(row_count) < 0.65)] = "lung"
    return {"job": job, "illness": illness, "town": rng.choice(["north", "south"], row_count)}


@pytest.mark.parametrize("seed", range(60))
def test_random_cases_keep_the_promise(seed):
    assert check_threshold_case(seed, brute.find_strong_rules)


def test_random_cases_keep_the_promise_by_the_judge(shared):
    judge = load_judge(shared)
    kinds = {check_threshold_case(seed, judge.strong_rules) for seed in range(1000, 1100)}
    assert {"hidden by replace", "hidden by blank", "hidden by remove-rows"} <= kinds


@pytest.mark.parametrize("name", ["groceries-10", "mushroom-10", "adult-10"])
def test_beats_the_best_peer_by_the_judge(shared, name):
    case, data, sensitive = load_case(shared, name)
    thresholds = {"support": case["support"], "confidence": case["confidence"]}
    release = hide(data, sensitive, edit="blank", margin=0, specific_forms=False, **thresholds)
    verdict = load_judge(shared).judge(case, to_label_rows(release.data))
    peer = case["peers"][case["best_peer"]]
    assert verdict["still_minable"] == 0
    assert verdict["lost"] + verdict["ghost"] < (peer["lost"] + peer["ghost"]) / 1.3
    cost = release.cost
    assert (cost.lost, cost.ghost, cost.edits) == tuple(
        verdict[key] for key in ("lost", "ghost", "edits")
    )


@pytest.mark.parametrize("edit, min_kept", [("replace", 1320), ("blank", 53_000)])
def test_a_policy_on_adult(shared, edit, min_kept):
    data = Table(str(shared / "data" / "adult.csv"))
    ratings = Hierarchy.from_file(shared / "data" / "adult-ratings.csv")
    release = hide(data, hierarchy=ratings, threshold=7, support=0.05, confidence=0.8, edit=edit)
    assert len(release.hidden) == 10_944
    assert release.cost.kept >= min_kept
    assert release.cost.ghost < 0.05 * release.cost.kept


def test_a_seed_gives_one_release():
    data = build_table(**draw_columns())
    one, again, other = (
        hide(data, build_rules(RULE), seed=seed, **THRESHOLDS).data for seed in (3, 3, 4)
    )
    assert np.array_equal(one.X, again.X)
    assert not np.array_equal(one.X, other.X)


def test_a_common_value_is_merged_with_a_lower_rated_one():
    columns = draw_columns()
    ratings = Hierarchy({Node("illness", (), "lung"): {"Privacy": 9}})
    columns["illness"][::4] = "heart"
    columns["illness"][1::4] = "none"
    release = hide(
        build_table(**columns), hierarchy=ratings, threshold=7, support=0.02, confidence=0.1
    )
    merged = [value for value in release.data.domain["illness"].values if " or " in value]
    assert len(merged) == 1 and "lung" in merged[0]
    assert any(merged[0] in note for note in release.notes)
    assert len(release.changes) == (get_cells(release.data, "illness") == merged[0]).sum()


def test_a_column_that_would_keep_one_value_is_left_out_and_named():
    columns = draw_columns() | {"sex": np.tile(["female", "male", "male"], 300)}
    ratings = Hierarchy({Node("sex", (), "female"): {"Ethics": 8}})
    release = hide(
        build_table(**columns), hierarchy=ratings, threshold=7, support=0.02, confidence=0.2
    )
    assert "sex" not in release.data.domain
    assert any('"sex" was left out' in note for note in release.notes)


def test_a_code_is_edited_with_its_label():
    columns = draw_columns()
    for name in ("job", "illness"):
        columns[f"{name} code"] = np.char.upper(columns[name])
    data = build_table(**columns)
    release = hide(data, build_rules(RULE), **THRESHOLDS)
    assert release.cost.edits
    for name in ("job", "illness"):
        assert (
            np.char.upper(get_cells(release.data, name)) == get_cells(release.data, f"{name} code")
        ).all()
    assert not evaluate(data, release.data, release.hidden).recovery.rules_brought_back("giveaway")


def test_a_number_that_reveals_an_edited_column_is_left_out():
    columns, noise = draw_columns(), np.random.default_rng(2).random(900)
    codes = {f"{n} code": np.unique(columns[n], return_inverse=True)[1] for n in ("job", "illness")}
    data = build_table(**columns, **{n: code + noise for n, code in codes.items()}, weight=noise)
    release = hide(data, build_rules(RULE), **THRESHOLDS)
    edited = set(release.changes.get_column("Column"))
    assert edited and not any(f"{name} code" in release.data.domain for name in edited)
    assert np.array_equal(release.data.get_column("weight"), noise)


def test_a_text_copy_is_edited_with_its_column():
    columns = draw_columns()
    copies = {f"{name} text": columns[name] for name in ("job", "illness")}
    release = hide(build_table(copies, **columns), build_rules(RULE), **THRESHOLDS)
    assert release.cost.edits
    for name in ("job", "illness"):
        assert (release.data.get_column(f"{name} text") == get_cells(release.data, name)).all()


def test_filling_the_originals_own_unknowns_brings_nothing_back():
    columns = draw_columns(3000)
    lung = np.flatnonzero(columns["illness"] == "lung")
    columns["illness"][lung[::5]] = "?"
    thresholds = {"support": 0.05, "confidence": 0.55}
    release = hide(build_table(**columns), build_rules(RULE), **thresholds)
    miners = get_cells(release.data, "job") == "miner"
    assert np.isin(get_cells(release.data, "illness")[miners], ["lung", "?"]).mean() < 0.55


def test_a_model_that_the_method_does_not_use_restores_nothing():
    data = Table("zoo")
    found = mine(data, support=0.35, confidence=0.9)
    release = hide(data, found[np.random.default_rng(0).choice(len(found), 5)])
    repaired = repair_with_forest(release.data)
    assert evaluate(data, repaired, release.hidden).hiding_failure == 0


def test_removing_every_row_is_no_release():
    data = build_table(a=["x"] * 5 + ["y"] * 5, b=["z"] * 5 + ["w"] * 5)
    with pytest.raises(PrivacyError, match="removing rows"):
        hide(data, build_rules("a=x -> b=z", "a=y -> b=w"), edit="remove-rows", **THRESHOLDS)


def test_guessed_thresholds_are_named():
    with pytest.warns(UserWarning, match="do not state their thresholds"):
        hide(build_table(**draw_columns()), build_rules(RULE))


def test_baskets_with_a_categorical_column_beside_them():
    columns = draw_columns()
    items = build_baskets(dust=columns["job"] == "miner", tea=columns["town"] == "north")
    illness = build_table(illness=columns["illness"])
    domain = Domain(items.domain.attributes, metas=illness.domain.attributes)
    data = Table.from_numpy(domain, items.X, metas=illness.X.astype(object))
    release = hide(data, build_rules("dust -> illness=lung"), **THRESHOLDS)
    assert release.data.is_sparse() and "?" not in get_cells(release.data, "illness")
    assert (frozenset(["dust"]), frozenset(["illness=lung"])) not in brute.find_strong_rules(
        to_label_rows(release.data), 0.09, 0.63
    )


@pytest.mark.parametrize("by, other", [("job", "illness"), ("illness", "job")])
def test_a_sorted_column_is_not_edited(by, other):
    columns = draw_columns()
    order = np.argsort(columns[by], kind="stable")
    data = build_table(**{name: column[order] for name, column in columns.items()})
    release = hide(data, build_rules(RULE), support=0.17, confidence=0.7)
    assert set(release.changes.get_column("Column")) == {other}
    result = evaluate(data, release.data, release.hidden)
    assert not result.hiding_failure and not any("sorted" in note for note in result.notes)
    assert not release.notes


def test_baskets_of_one_size_are_pointed_out():
    columns = draw_columns()
    data = build_baskets(**{v: column == v for column in columns.values() for v in set(column)})
    release = hide(data, build_rules("miner -> lung"), **THRESHOLDS)
    assert any("same size" in note for note in release.notes)


def test_rules_within_sorted_columns_are_pointed_out():
    data = Table("titanic")
    release = hide(data, build_rules("status=crew -> survived=no"), support=0.05, confidence=0.75)
    assert any("Shuffle" in note for note in release.notes)


def test_very_many_specific_forms_are_hidden_through_their_itemsets(monkeypatch):
    monkeypatch.setattr(tracking, "MAX_SENSITIVE_RULES", 0)
    kinds = {check_threshold_case(seed, brute.find_strong_rules) for seed in range(200, 225)}
    assert "hidden by replace" in kinds


def test_the_release_carries_nothing_of_the_original():
    raw = Table("heart_disease")
    imputed = impute.Model(KNNRegressionLearner())(raw, raw.domain["major vessels colored"])
    binned = Discretize()(raw)
    others = [v for v in binned.domain.attributes if v.name != imputed.name]
    data = raw.transform(Domain(others, raw.domain.class_var, [imputed]))
    data.attributes["source"] = "confidential ward"
    data.domain.class_var.attributes["note"] = "confidential ward"
    try:
        found = mine(data, support=0.3, confidence=0.8)
        release = hide(data, found[:2]).data
    finally:
        del data.domain.class_var.attributes["note"]
    variables = (*release.domain.variables, *release.domain.metas)
    assert all(v.compute_value is None and not v.attributes for v in variables)
    assert not release.attributes and not set(release.ids) & set(data.ids)
    assert not any(np.shares_memory(a, b) for a in (release.X, release.Y) for b in (data.X, data.Y))
    stored = pickle.dumps(release[:1])
    assert b"confidential" not in stored and len(stored) < 10_000


def test_the_raw_column_of_an_edited_one_is_left_out():
    columns = draw_columns()
    raw = build_table(
        town=columns["town"], dust=(columns["job"] == "miner") + np.linspace(0, 0.9, 900)
    )
    source = raw.domain["dust"]
    binned = Discretize()(raw).domain["dust"].renamed("exposure")
    binned = binned.copy(Discretize()(raw).domain["dust"].compute_value)
    data = raw.transform(Domain([binned, raw.domain["town"]], metas=[source]))
    found = mine(data, support=0.1, confidence=0.3)
    release = hide(data, found[:1], edit="remove-rows")
    assert "dust" in release.data.domain
    release = hide(data, found, edit="blank", method="naive")
    assert "dust" not in release.data.domain
    assert any('ties it to the column "exposure"' in note for note in release.notes)


def test_values_that_no_row_holds_any_more_are_not_in_the_header():
    data = build_table(a=["secret"] + ["x"] * 9, b=["rare"] + ["y"] * 9)
    release = hide(
        data, build_rules("a=secret -> b=rare"), support=0.1, confidence=0.5, edit="remove-rows"
    )
    assert release.data.domain["a"].values == ("x",)


def test_rules_stay_hidden_when_orange_drops_blank_rows(tmp_path):
    data = build_table(
        a=["x"] * 30 + ["y"] * 10 + ["?"] * 60, b=["z"] * 35 + ["w"] * 5 + ["?"] * 60
    )
    release = hide(data, build_rules("a=x -> b=z"), support=0.2, confidence=0.1, edit="blank")
    release.data.save(str(tmp_path / "release.tab"))
    rows = [row for row in to_label_rows(Table(str(tmp_path / "release.tab"))) if row]
    assert sum({"a=x", "b=z"} <= row for row in rows) < 0.2 * len(rows)


def test_baskets_stay_sparse_and_store_no_zeros():
    columns = draw_columns()
    data = build_baskets(dust=columns["job"] == "miner", mask=columns["illness"] == "lung")
    release = hide(data, build_rules("dust -> mask"), **THRESHOLDS).data
    assert release.is_sparse() and set(release.X.data) == {1} and release.X.nnz < data.X.nnz


def test_the_class_and_metas_are_mined_too():
    data = build_table(**draw_columns())
    job, illness, town = data.domain.attributes
    data = data.transform(Domain([town], job, [illness]))
    release = hide(data, build_rules(RULE), **THRESHOLDS)
    assert (
        release.data.domain.class_var.name == "job"
        and release.data.domain.metas[0].name == "illness"
    )
    assert release.before.confidence[0] >= 0.7 > 0.63 > release.after.confidence[0]


def test_values_with_markup_and_separators():
    columns = draw_columns()
    columns["job"] = np.where(columns["job"] == "miner", "<b>a, b=c</b>", columns["job"])
    release = hide(
        build_table(**columns), build_rules("job=<b>a, b=c</b> -> illness=lung"), **THRESHOLDS
    )
    assert release.cost.edits and not release.still_minable.any()


@pytest.mark.filterwarnings("ignore")
def test_ratings_of_other_data_give_no_release():
    ratings = Hierarchy({Node("diagnosis", (), "lung"): {"Privacy": 9}})
    with pytest.raises(PrivacyError, match="Nothing in this data has a rating"):
        hide(build_table(**draw_columns()), hierarchy=ratings, threshold=7, **THRESHOLDS)


def test_stale_rules_are_refused_or_pointed_out():
    data = build_table(**draw_columns())
    with pytest.raises(PrivacyError, match="job=pilot.*stale"):
        hide(data, build_rules("job=pilot -> illness=lung"), **THRESHOLDS)
    with pytest.warns(UserWarning, match="another support"):
        hide(data, mine(data[:400], **THRESHOLDS)[:1], **THRESHOLDS)


@pytest.mark.parametrize(
    "data, message",
    [
        (build_table(**draw_columns())[:0], "no rows"),
        (Table.from_numpy(Domain([ContinuousVariable("x")]), np.ones((5, 1))), "Discretize"),
    ],
)
def test_data_that_cannot_be_mined(data, message):
    with pytest.raises(PrivacyError, match=message):
        hide(data, hierarchy=Hierarchy(), threshold=7, **THRESHOLDS)
