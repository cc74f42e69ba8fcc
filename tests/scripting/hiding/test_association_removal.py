"""The promise of the default method, against independent checks."""

import warnings
from collections import Counter
from itertools import product
from math import prod

import numpy as np
import pytest
from Orange.data import Table
from scipy.stats import fisher_exact
from support import brute
from support.disclosure import load_association_case, load_disclosure
from support.judging import to_label_rows
from support.random_secrets import check_random_case
from support.releases import build_baskets, build_table
from support.secrets import RULE, THRESHOLDS, draw_columns, get_cells, rate_values

from orangecontrib.privacy import Hierarchy, Node, PrivacyError, evaluate, hide, mine
from orangecontrib.privacy.core.hiding.methods.association_removal import optimization
from orangecontrib.privacy.core.hiding.options import HidingOptions
from orangecontrib.privacy.core.mining.lattice import TooManyPatterns
from orangecontrib.privacy.scripting.hiding_job import HidingJob

CASES = ["clinic-values", "clinic-rules", "adult-values", "adult-rules", "groceries-rules"]


def compute_p_value(first, second, alternative="greater"):
    counts = [[(a & b).sum() for b in (second, ~second)] for a in (first, ~first)]
    return fisher_exact(counts, alternative).pvalue


def assert_rule_is_removed(data, jobs=("miner",), illnesses=("lung",)):
    sides = np.isin(get_cells(data, "job"), jobs), np.isin(get_cells(data, "illness"), illnesses)
    assert compute_p_value(*sides) >= 0.05
    assert compute_p_value(*sides, "less") >= 0.05


def get_chosen_titles(release):
    return [candidate.title for candidate in release.candidates if candidate.is_chosen]


def test_the_shared_cases_pass_the_check_and_meet_the_cost_targets(shared):
    disclosure, ratios = load_disclosure(shared), []
    for name in CASES:
        case, data, arguments = load_association_case(shared, name)
        release = hide(data, **arguments)
        verdict = disclosure.judge_release(case, to_label_rows(data), to_label_rows(release.data))
        assert verdict["violations"] == {}
        assert (release.cost.lost, release.cost.ghost) == (verdict["lost"], verdict["ghost"])
        cost = verdict["lost"] + verdict["ghost"]
        assert cost <= min(case["omission_cost"], case["trial_cost"] or np.inf)
        ratios.append(case["omission_cost"] / cost)
    assert prod(ratios) >= 4 ** len(ratios)


@pytest.mark.parametrize("first_seed", range(0, 150, 30))
def test_random_cases_pass_the_disclosure_check(shared, first_seed):
    disclosure = load_disclosure(shared)
    outcomes = {check_random_case(seed, disclosure) for seed in range(first_seed, first_seed + 30)}
    assert len(outcomes) > 4


@pytest.mark.parametrize("seed", range(3))
def test_swaps_remove_a_rule_and_keep_every_total(seed):
    data = build_table(**draw_columns())
    release = hide(data, RULE, seed=seed, **THRESHOLDS)
    assert get_chosen_titles(release) == ["Swap values"]
    assert_rule_is_removed(release.data)
    before, after = to_label_rows(data), to_label_rows(release.data)
    assert Counter(i for row in before for i in row) == Counter(i for row in after for i in row)
    secret = (frozenset(["job=miner"]), frozenset(["illness=lung"]))
    strong = brute.find_strong_rules(after, 0.027, 0.45)
    assert not any(brute.is_specific_form(rule, [secret]) for rule in strong)
    assert evaluate(data, release.data, release.hidden).privacy_level == 1
    assert "swap values" in release.verdict
    assert any("job=miner → illness=lung: values were swapped" in note for note in release.notes)


def test_donors_withhold_a_value_and_its_proxy():
    columns = draw_columns()
    is_treated = (columns["illness"] == "lung") & (np.arange(1200) % 10 > 0)
    columns["drug"] = np.where(is_treated, "inhaler", np.tile(["aspirin", "none", "statin"], 400))
    data = build_table(**columns)
    release = hide(data, **rate_values("illness=lung"), **THRESHOLDS)
    assert "lung" not in get_cells(release.data, "illness")
    assert "inhaler" not in release.data.domain["drug"].values
    assert get_chosen_titles(release) == ["Donor rows"]
    assert len(release.data) == len(data) and not np.isnan(release.data.X).any()
    assert [outcome[:2] for outcome in release.secrets] == [
        ("value", "illness=lung"),
        ("proxy", "drug=inhaler"),
    ]


def test_a_value_below_the_support_threshold_is_withheld():
    columns = draw_columns()
    columns["illness"][:3] = "rare"
    release = hide(build_table(**columns), **rate_values("illness=rare"), **THRESHOLDS)
    assert not len(release.hidden)
    assert "rare" not in release.data.domain["illness"].values


def test_a_misspelt_secret_value_is_withheld_too():
    columns = draw_columns()
    columns["illness"][:5] = "Lung"
    with warnings.catch_warnings(action="ignore"):
        release = hide(build_table(**columns), **rate_values("illness=lung"), **THRESHOLDS)
    assert not {"lung", "Lung"} & set(release.data.domain["illness"].values)


def test_min_lift_keeps_the_rated_value():
    data = build_table(**draw_columns())
    release = hide(data, **rate_values("illness=lung"), min_lift=1.5, **THRESHOLDS)
    assert (get_cells(release.data, "illness") == "lung").sum() == (
        get_cells(data, "illness") == "lung"
    ).sum()
    assert_rule_is_removed(release.data)


def test_a_link_leaves_no_pair_of_values_associated():
    release = hide(build_table(**draw_columns()), ["Job → illness"], **THRESHOLDS)
    jobs, illnesses = (get_cells(release.data, name) for name in ("job", "illness"))
    for job, illness in product(set(jobs), set(illnesses)):
        assert_rule_is_removed(release.data, [job], [illness])
    assert release.secrets[0].kind == "link"


def test_an_itemset_beside_a_rule_becomes_infrequent_and_insignificant():
    data = build_table(**draw_columns())
    secrets = ["job=miner, illness=lung", "job=nurse -> shift=night"]
    release = hide(data, secrets, support=0.1, confidence=0.7)
    rows = to_label_rows(release.data)
    assert sum({"job=miner", "illness=lung"} <= row for row in rows) < 0.09 * len(rows)
    assert_rule_is_removed(release.data)


@pytest.mark.parametrize("secrets", [{"rules": RULE}, rate_values("illness=lung")])
def test_without_false_cells_each_row_is_part_of_its_original(secrets):
    data = build_table(**draw_columns())
    release = hide(data, **secrets, allow_false_cells=False, **THRESHOLDS)
    before, after = to_label_rows(data), to_label_rows(release.data)
    assert all(new <= before[row] for row, new in zip(release.original_rows, after, strict=True))
    assert not any(candidate.has_false_cells for candidate in release.candidates)


def test_a_rule_does_not_survive_at_the_level_of_its_group():
    columns = draw_columns()
    is_renamed = (columns["illness"] == "lung") & (np.arange(1200) % 2 == 0)
    columns["illness"][is_renamed] = "cough"
    groups = {"lung": ["Respiratory"], "cough": ["Respiratory"]}
    hierarchy = Hierarchy().with_groups("illness", groups)
    release = hide(build_table(**columns), RULE, hierarchy=hierarchy, **THRESHOLDS)
    assert_rule_is_removed(release.data)
    assert_rule_is_removed(release.data, illnesses=["lung", "cough"])


def test_a_rule_is_insignificant_whatever_the_thresholds():
    data = build_table(**draw_columns())
    with pytest.warns(UserWarning, match="do not state their thresholds"):
        assert_rule_is_removed(hide(data, RULE).data)
    release = hide(data, [RULE, "job=nurse -> shift=night"], support=0.5, confidence=0.99)
    rows = to_label_rows(release.data)
    sides = (np.array([item in row for row in rows]) for item in ("job=miner", "illness=lung"))
    assert compute_p_value(*sides) >= 0.05


def test_numbers_move_with_their_rows_and_their_bins_hide_rules():
    columns = draw_columns()
    noise = np.random.default_rng(2).random(1200)
    dust = noise ** np.where(columns["illness"] == "lung", 0.5, 1)
    data = build_table(**columns, dust=dust)
    job = HidingJob(data, secrets=[RULE], **THRESHOLDS)
    top = f"dust={job.analysis.bins['dust'].values[-1]}"
    release = hide(data, f"{top} -> illness=lung", **THRESHOLDS)
    released = release.data.get_column("dust")
    assert np.array_equal(np.sort(released), np.sort(dust))
    is_lung = get_cells(release.data, "illness") == "lung"
    assert compute_p_value(released > np.quantile(released, 0.75), is_lung) >= 0.05


def test_a_rated_numeric_column_is_left_out():
    data = build_table(**draw_columns(), salary=np.random.default_rng(0).random(1200))
    ratings = {"hierarchy": Hierarchy({Node("salary"): {"Privacy": 9}}), "threshold": 7}
    assert "salary" not in hide(data, **ratings, **THRESHOLDS).data.domain


@pytest.mark.parametrize("method", ["least-damage", "gih"])
def test_threshold_hiding_releases_the_bins_of_a_numeric_column_with_secrets(method):
    data = Table("heart_disease")
    rules = mine(data, 0.15, 0.7, consequent="diameter narrowing", max_antecedent=1)
    rules = rules[np.char.startswith(rules.get_column("Antecedent").astype(str), "max HR")]
    release = hide(data, rules, method=method)
    assert len(rules) and not release.still_minable.any()
    assert release.data.domain["max HR"].is_discrete and release.data.domain["age"].is_continuous
    assert evaluate(data, release.data, release.hidden).hiding_failure == 0


def test_a_code_and_a_number_follow_the_column_that_they_reveal():
    columns = draw_columns()
    codes = {name: np.unique(columns[name], return_inverse=True)[1] for name in ("job", "illness")}
    noise = np.random.default_rng(2).random(1200) / 2
    data = build_table(**columns, job_code=codes["job"].astype(str), score=codes["illness"] + noise)
    released = hide(data, RULE, support=0.08, confidence=0.5).data
    assert_rule_is_removed(released)
    assert np.array_equal(released.get_column("job_code"), released.get_column("job"))
    assert np.array_equal(np.floor(released.get_column("score")), released.get_column("illness"))


def build_one_size_baskets(columns):
    items = {
        f"{name}-{v}": cells == v for name, cells in columns.items() for v in sorted(set(cells))
    }
    return build_baskets(**items)


@pytest.mark.parametrize("secret", ["job-miner -> illness-lung", "illness-lung"])
def test_baskets_of_one_size_keep_one_size(secret):
    release = hide(build_one_size_baskets(draw_columns()), secret, **THRESHOLDS)
    rows = to_label_rows(release.data)
    assert {len(row) for row in rows} == {6} and len(rows) == 1200
    assert all(len({item.partition("-")[0] for item in row}) == 6 for row in rows)
    sides = (np.array([item in row for row in rows]) for item in ("job-miner", "illness-lung"))
    assert compute_p_value(*sides) >= 0.05


def test_baskets_of_one_size_that_are_no_table_lose_whole_baskets():
    rng = np.random.default_rng(0)
    scores = rng.random((900, 9))
    scores[:60, :2] += 1
    has_item = scores >= np.sort(scores, axis=1)[:, [-3]]
    release = hide(
        build_baskets(**dict(zip("abcdefghi", has_item.T, strict=True))), "a -> b", **THRESHOLDS
    )
    assert {len(row) for row in to_label_rows(release.data)} == {3}


def test_a_deleted_item_takes_along_the_items_that_imply_it():
    columns = draw_columns()
    items = {"wine": columns["job"] == "miner", "cheese": columns["illness"] == "lung"}
    items |= {f"{name} deposit": has_item for name, has_item in items.items()}
    release = hide(
        build_baskets(**items, tea=columns["town"] == "north"), "wine -> cheese", **THRESHOLDS
    )
    rows = to_label_rows(release.data)
    for name in ("wine", "cheese"):
        assert not any(name in row for row in rows) or all(
            name in row for row in rows if f"{name} deposit" in row
        )


def test_a_rule_that_holds_in_every_row_costs_a_column():
    data = build_table(a=["x"] * 30, b=["y"] * 30, c=list("pq") * 15)
    release = hide(data, "a=x -> b=y", **THRESHOLDS)
    assert len(release.data.domain) == 2 and len(release.data) == 30
    assert any("was left out" in note for note in release.notes)
    with pytest.raises(PrivacyError, match="is to be kept"):
        hide(data, "a=x -> b=y", keep_columns=["a", "b"], **THRESHOLDS)


def test_a_candidate_can_be_chosen_whatever_its_cost():
    job = HidingJob(build_table(**draw_columns()), secrets=[RULE], **THRESHOLDS)
    candidates = job.build_release(HidingOptions(try_all_candidates=True)).candidates
    assert len(candidates) == 4
    omission = candidates[0]
    release = job.build_release(HidingOptions(choices=(omission[:2],)))
    assert get_chosen_titles(release) == [omission.title] and len(release.data.domain) == 5
    assert release.cost.lost + release.cost.ghost == omission.side_effects


def test_a_candidate_with_too_many_rules_does_not_stop_the_others(monkeypatch):
    def raise_too_many(*_):
        raise TooManyPatterns

    monkeypatch.setattr(optimization, "mine_nearby_rules", raise_too_many)
    release = hide(build_table(**draw_columns()), RULE, **THRESHOLDS)
    assert any("too many rules" in candidate.violation for candidate in release.candidates)
    assert len(release.data.domain) == 5


@pytest.mark.parametrize(
    "secret, message",
    [
        ("job=minner -> illness=lung", 'Did you mean "job=miner"'),
        ("job -> ilness", "does not have"),
        ("job=miner -> ", "one arrow"),
        ("job=miner -> illness=lung -> town=north", "one arrow"),
        ("job=miner -> job=miner", "both sides"),
        (7, "must be text"),
        (" ", "Say what to hide"),
    ],
)
def test_invalid_secrets_are_refused(secret, message):
    with pytest.raises(PrivacyError, match=message):
        hide(build_table(**draw_columns()), [secret], **THRESHOLDS)


def test_an_absent_value_can_be_skipped_but_a_misspelt_one_cannot():
    data, secrets = build_table(**draw_columns()), [RULE, "job=pilot -> illness=lung"]
    job = HidingJob(data, secrets=secrets, skip_absent=True, **THRESHOLDS)
    assert "job=pilot → illness=lung" in job.notes[0]
    assert_rule_is_removed(job.build_release(HidingOptions()).data)
    with pytest.raises(PrivacyError, match="Did you mean"):
        HidingJob(data, secrets=["job=minner -> illness=lung"], skip_absent=True, **THRESHOLDS)
