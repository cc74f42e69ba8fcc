"""k-anonymity and association removal in one step."""

import numpy as np
import pytest
from Orange.data import ContinuousVariable, DiscreteVariable, Table
from Orange.preprocess import Discretize
from scipy.stats import fisher_exact
from support.anonymity import JOB_HIERARCHY, build_people, compute_distance, group_values
from support.disclosure import load_disclosure

from orangecontrib.privacy import Hierarchy, Node, anonymize, hide, mine

PEOPLE = build_people()
THRESHOLDS = {"support": 0.1, "confidence": 0.7}
NURSE_RULE = "job=nurse -> illness=back"


def find_rows(table, name, value):
    if name not in table.domain or value not in table.domain[name].values:
        return np.zeros(len(table), dtype=bool)
    return table.get_column(name) == table.domain[name].values.index(value)


def is_associated(table, first, second):
    """Return whether two (column, value) pairs are positively associated, by Fisher's test."""
    left, right = find_rows(table, *first), find_rows(table, *second)
    counts = [[(a & b).sum() for b in (right, ~right)] for a in (left, ~left)]
    return fisher_exact(counts, alternative="greater").pvalue < 0.05


def convert_to_itemsets(table):
    variables = [variable for variable in table.domain if variable.is_discrete]
    return [
        frozenset(f"{v.name}={row[v]}" for v in variables if not np.isnan(row[v])) for row in table
    ]


@pytest.mark.parametrize("as_table", [False, True])
def test_rule_is_hidden_in_its_generalized_form(as_table):
    rules = [NURSE_RULE]
    if as_table:
        rules = mine(PEOPLE, **THRESHOLDS)
        is_nurse = rules.get_column("Antecedent") == "job=nurse"
        rules = rules[is_nurse & (rules.get_column("Consequent") == "illness=back")]
    secret = ("job", "care"), ("illness", "back")
    assert is_associated(anonymize(PEOPLE, ["job"], 150, JOB_HIERARCHY).data, *secret)
    release = anonymize(PEOPLE, ["job"], 150, JOB_HIERARCHY, rules=rules, **THRESHOLDS).data
    assert not is_associated(release, *secret)
    assert min(map(len, group_values(release, ["job"], "shift"))) >= 150


def test_copy_of_an_edited_column_does_not_keep_the_rule():
    codes = DiscreteVariable("code", ["Z00", "J10", "M54"])
    data = PEOPLE.add_column(codes, PEOPLE.Y).add_column(ContinuousVariable("number"), PEOPLE.Y)
    release = anonymize(data, ["job"], 150, JOB_HIERARCHY, rules=NURSE_RULE, **THRESHOLDS).data
    assert not is_associated(release, ("job", "care"), ("illness", "back"))
    assert not is_associated(release, ("job", "care"), ("code", "M54"))
    if {"job", "number"} <= {variable.name for variable in release.domain}:
        assert (release.get_column("number")[find_rows(release, "job", "care")] == 2).mean() < 0.63


def test_rule_about_a_column_that_becomes_any_needs_no_edit():
    result = anonymize(PEOPLE, ["job"], 400, JOB_HIERARCHY, rules=NURSE_RULE, **THRESHOLDS)
    assert "job" not in result.data.domain
    assert sorted(result.data.Y) == sorted(PEOPLE.Y)


def test_group_that_contains_a_secret_value_is_withheld():
    ratings = JOB_HIERARCHY.with_ratings({Node("job", (), "nurse"): {"Privacy": 9}})
    assert find_rows(anonymize(PEOPLE, ["job"], 150, ratings).data, "job", "care").any()
    release = anonymize(PEOPLE, ["job"], 150, ratings, threshold=7, **THRESHOLDS).data
    assert not find_rows(release, "job", "care").any()


def test_proxy_is_withheld_although_the_column_of_the_secret_is_left_out():
    is_treated = (PEOPLE.Y == 1) & (np.arange(600) % 2 == 0)
    data = PEOPLE.add_column(DiscreteVariable("drug", ["none", "antiviral"]), is_treated)
    options = {"drop_columns": ["illness"], "rules": "illness=flu", **THRESHOLDS}
    assert not find_rows(anonymize(data, ["job"], **options).data, "drug", "antiviral").any()


def test_verdict_claims_no_diversity_if_hiding_leaves_out_the_sensitive_column():
    options = {"sensitive": ["shift"], "rules": ["shift=day", "shift=night"], **THRESHOLDS}
    result = anonymize(PEOPLE, ["job"], **options)
    assert "shift" not in result.data.domain
    assert "sensitive values" not in result.verdict


def test_link_is_hidden_between_generalized_columns():
    options = {"rules": "job -> illness", **THRESHOLDS}
    release = anonymize(PEOPLE, ["job"], 150, JOB_HIERARCHY, **options).data
    assert not is_associated(release, ("job", "care"), ("illness", "back"))


def test_rule_about_a_numeric_bin_is_hidden_in_the_overlapping_intervals():
    is_old = PEOPLE.X[:, 0] >= 65
    is_retired = is_old ^ (np.arange(600) % 7 == 0)
    data = PEOPLE.add_column(DiscreteVariable("retired", ["no", "yes"]), is_retired)
    rule = f"age={Discretize()(data).domain['age'].values[-1]} -> retired=yes"
    release = anonymize(data, ["age"], 100, rules=rule, **THRESHOLDS).data
    intervals = release.domain["age"].values if "age" in release.domain else ["left out"]
    assert not is_associated(release, ("age", intervals[-1]), ("retired", "yes"))


def test_function_of_the_hierarchy_is_used():
    def is_rule_visible(hierarchy):
        options = {"threshold": 7, "min_lift": 1.1, **THRESHOLDS}
        release = anonymize(PEOPLE, ["job"], 150, hierarchy, **options).data
        return is_associated(release, ("job", "care"), ("illness", "back"))

    ratings = {Node("job", ("care",)): {"Privacy": 9}, Node("illness"): {"Privacy": 1}}
    assert is_rule_visible(JOB_HIERARCHY.with_ratings(ratings))
    assert not is_rule_visible(JOB_HIERARCHY.with_function("highest-value").with_ratings(ratings))


def test_k_holds_where_hiding_after_anonymizing_breaks_it():
    data, columns = Discretize()(Table("heart_disease")), ["age", "gender", "chest pain"]
    ratings = Hierarchy({Node("chest pain", (), "non-anginal"): {"Privacy": 8}})
    options = {"hierarchy": ratings, "threshold": 7, "support": 0.1, "confidence": 0.8}
    chained = hide(anonymize(data, columns, seed=0).data, **options, method="least-damage").data
    assert min(map(len, group_values(chained, columns, "thal"))) < 5
    release = anonymize(data, columns, max_suppressed=0.15, **options).data
    assert min(map(len, group_values(release, columns, "thal"))) >= 5
    assert not find_rows(release, "chest pain", "non-anginal").any()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "case",
    [
        {"rules": [(["work=Unemployed"], ["diagnosis=Depression"])]},
        {"values": ["diagnosis=Depression"]},
    ],
)
def test_both_guarantees_pass_independent_checks(shared, case, seed):
    data, columns = Table(str(shared / "data/clinic.csv")), ["age", "sex", "work"]
    thresholds = {"support": 0.02, "confidence": 0.3}
    texts = case.get("values") or [f"{left} -> {right}" for (left,), (right,) in case["rules"]]
    options = {"sensitive": ["diagnosis"], "closeness": 0.7, "seed": seed, **thresholds}
    release = anonymize(data, columns, rules=texts, **options).data
    original, released = convert_to_itemsets(data), convert_to_itemsets(release)
    assert not load_disclosure(shared).judge_release(case | thresholds, original, released)[
        "violations"
    ]
    groups = group_values(release, columns, "diagnosis")
    population = release.get_column("diagnosis").tolist()
    assert min(map(len, groups)) >= 5
    assert min(len(set(group)) for group in groups) >= 2
    assert max(compute_distance(group, population, False) for group in groups) <= 0.7
