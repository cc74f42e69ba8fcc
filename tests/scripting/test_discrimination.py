from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from Orange.data import Table
from scipy.stats import fisher_exact
from support.widget_inputs import build_valid_inputs

from orangecontrib.privacy import (
    Hierarchy,
    Node,
    PrivacyError,
    find_discrimination,
    hide,
    mine,
    randomize,
    score,
)
from orangecontrib.privacy.core.discrimination.measures import Disparities
from orangecontrib.privacy.core.mining import lattice
from orangecontrib.privacy.core.rules.thresholds import Thresholds
from orangecontrib.privacy.scripting.discrimination import DiscriminationJob
from orangecontrib.privacy.tables.inputs import to_table
from orangecontrib.privacy.tables.rules import get_thresholds
from tools.lessons.discrimination import write_applications
from tools.synthetic import DATA

LOANS = Table(str(DATA / "loans.csv"))
GROUPS, DENIED = ["sex=Female", "origin=Immigrant"], "loan=Denied"


def index_rules(rules):
    """Return each row as a dictionary, by (group, proxy, set of context labels)."""
    names = [variable.name for variable in (*rules.domain.attributes, *rules.domain.metas)]
    rows = [dict(zip(names, row, strict=True)) for row in np.hstack([rules.X, rules.metas])]
    return {
        (r["Protected Group"], r["Proxy"], frozenset(filter(None, r["Context"].split(", ")))): r
        for r in rows
    }


def generate_rows(seed):
    """Return rows with unknown cells, a proxy p=1 for g=1, and gaps that depend on a and b."""
    random = np.random.default_rng(seed)
    g, a, b, h = random.random((4, 900)) < 0.5
    p = random.random(900) < np.where(g, 0.8, random.uniform(0.05, 0.3))
    y = random.random(900) < 0.1 + 0.3 * p * (seed % 2) + 0.6 * g * a * (b | (seed % 3 > 0))
    frame = pd.DataFrame({"g": g, "h": h, "p": p, "a": a, "b": b, "y": y}).astype(int).astype(str)
    return frame.mask(random.random(frame.shape) < 0.04)


def compare_by_brute_force(frame, group, proxy, min_count, confidence):
    """Return the table, significance and redundancy of each expected rule, by context."""
    rows = Counter(
        frozenset(f"{name}={cell}" for name, cell in row.items() if pd.notna(cell))
        for row in frame.to_dict("records")
    )
    item, opposite, outsider = proxy or group, (proxy or group)[:-1], group[:-1] + "0"
    opposite += "1" if item.endswith("0") else "0"
    excluded = {"y=1", item, *(["g=1", "h=1"] if proxy else [])}
    labels = sorted(frozenset().union(*rows) - excluded)

    def count_rows(*items):
        return sum(count for row, count in rows.items() if row.issuperset(items))

    def is_proxy(context):
        inside, outside = (count_rows(*context, label) for label in (group, outsider))
        joint, errors = (count_rows(*context, proxy, label) for label in (group, outsider))
        return outside > 0 and 2 * errors * (inside + outside) <= outside * (joint + errors)

    contexts = [
        frozenset(context)
        for size in range(5)
        for context in combinations(labels, size)
        if not context or count_rows(*context, item, "y=1") >= min_count
    ]
    expected, kept, alpha = {}, {}, 0.05 / len(contexts)
    for context in contexts if not proxy or is_proxy(()) else ():
        (a, b), (c, d) = cells = [
            [count_rows(*context, label, outcome) for outcome in ("y=1", "y=0")]
            for label in (item, opposite)
        ]
        is_overall = not context and not proxy
        if not is_overall and (a < min_count or a < confidence * count_rows(*context, item)):
            continue
        p_value = fisher_exact(cells, alternative="greater").pvalue
        is_significant = p_value < (0.05 if is_overall else alpha)
        if proxy and not (is_significant and is_proxy(context)):
            continue
        measures = Disparities(*np.array([a, a + b, c, c + d]), alpha)
        difference, ratio = measures.risk_difference, measures.selection_ratio
        general = [values for other, values in kept.items() if other < context]
        if is_significant and (
            all(difference.low > other for other, _ in general)
            or all(ratio.high < other for _, other in general)
        ):
            kept[context] = difference.value, ratio.value
        is_redundant = bool(context) and context not in kept
        expected[group, proxy, context] = (a, b, c, d, p_value, is_significant, is_redundant)
    return expected


@pytest.mark.parametrize("seed", range(6))
def test_rules_match_brute_force(seed):
    frame, support, confidence = generate_rows(seed), 0.03, 0.25 * (seed // 2)
    expected = {}
    for group in ("g=1", "h=1"):
        for proxy in ("", "p=1", "p=0", "a=1", "a=0", "b=1", "b=0"):
            expected |= compare_by_brute_force(
                frame, group, proxy, round(support * len(frame)), confidence
            )
    arguments = frame, ["g=1", "h=1"], "y=1", support, confidence
    rules = index_rules(find_discrimination(*arguments))
    assert rules.keys() == expected.keys()
    for key, (a, b, c, d, p_value, is_significant, is_redundant) in expected.items():
        rule, rate = rules[key], a / (a + b)
        assert (rule["Group Size"], rule["Other Size"]) == (a + b, c + d)
        assert rule["Extended Lift"] == pytest.approx(rate * (a + b + c + d) / (a + c))
        assert rule["P-value"] == pytest.approx(p_value)
        assert (rule["Significant"], rule["Redundant"]) == (is_significant, is_redundant)
        if c:
            assert rule["Risk Difference"] == pytest.approx(rate - c / (c + d))
            assert rule["Risk Ratio"] == pytest.approx(rate * (c + d) / c)
            assert rule["Fails Four-Fifths"] == (b / (a + b) < 0.8 * d / (c + d) - 1e-12)
    listed = index_rules(find_discrimination(*arguments, non_redundant=True))
    assert listed.keys() == {key for key, values in expected.items() if not values[-1]}


def test_measures_equal_those_of_mine():
    frame = generate_rows(1)
    mined = mine(to_table(frame), 0.03, 0)
    expected = dict(zip(map(tuple, mined.metas), mined.X[:, :6].tolist(), strict=True))
    rules = find_discrimination(frame, "g=1", "y=1", 0.03)
    assert rules.X[:, :6].tolist() == [expected[tuple(sides)] for sides in rules.metas[:, :2]]


@pytest.mark.parametrize(
    ("thresholds", "expected"), [((0.02, 0), (2440, 211, 1.50)), ((0.05, 0.8), (499, 9, 1.35))]
)
def test_extended_lifts_in_adult(shared, thresholds, expected):
    data = Table(str(shared / "data" / "adult.csv"))
    rules = find_discrimination(data, "sex=Female", "income=<=50K", *thresholds, indirect=False)
    lifts = rules.get_column("Extended Lift")
    assert (len(lifts), (lifts >= 1.2).sum(), round(lifts.max(), 2)) == expected


def test_exactly_the_generated_disparities_are_found():
    rules = index_rules(find_discrimination(LOANS, GROUPS, DENIED, non_redundant=True))
    assert [(group, proxy, *context) for group, proxy, context in rules] == [
        ("sex=Female", ""),
        ("sex=Female", "", "purpose=Business"),
        ("origin=Immigrant", ""),
        ("origin=Immigrant", "district=Docks"),
    ]


def test_independent_outcomes_seldom_give_a_finding():
    random, frame = np.random.default_rng(0), pd.read_csv(DATA / "loans.csv")[:1500]
    counts = []
    for _ in range(40):
        frame["loan"] = random.permutation(frame["loan"])
        rules = find_discrimination(frame, GROUPS[0], DENIED, 0.01, non_redundant=True)
        counts.append(len(rules))
    assert min(counts) == 1 and np.mean(np.array(counts) > 1) <= 0.1


def test_empty_context_is_included_below_the_thresholds():
    with pytest.warns(UserWarning, match="Too few rows.*sex=Female"):
        rules = find_discrimination(LOANS, GROUPS[0], DENIED, 0.9, 0.99)
    assert rules.metas.tolist() == [[GROUPS[0], DENIED, GROUPS[0], "", ""]]


def test_group_without_a_comparison_is_reported():
    women = LOANS[LOANS.get_column("sex") == LOANS.domain["sex"].values.index("Female")]
    with pytest.warns(UserWarning, match="No comparison is possible"):
        rules = find_discrimination(women, GROUPS[0], DENIED)
    assert np.isnan(rules.get_column("Risk Difference")).all()


def test_weights_baskets_and_frames_give_equal_rates():
    frame = pd.read_csv(DATA / "loans.csv")
    distinct = frame.value_counts().reset_index()
    weighted = to_table(distinct.drop(columns="count"))
    with weighted.unlocked_reference():
        weighted.W = distinct["count"].to_numpy(float)
    baskets = [[f"{k}={v}" for k, v in row.items()] for row in frame.to_dict("records")]
    results = [
        {key: rule["Risk Ratio"] for key, rule in index_rules(rules).items()}
        for rules in (find_discrimination(d, GROUPS, DENIED) for d in (LOANS, weighted, baskets))
    ]
    assert results[0] == results[1] == results[2]


def test_groups_are_proposed_from_ethics_ratings():
    hierarchy = Hierarchy(
        {
            Node("sex", (), "Female"): {"Ethics": 5},
            Node("income", (), "Low"): {"Privacy": 9, "Ethics": 4},
            Node("loan"): {"Ethics": 9},
        }
    )
    rules = find_discrimination(LOANS, outcome=DENIED, hierarchy=hierarchy)
    assert set(rules.get_column("Protected Group")) == {"sex=Female"}


def test_rules_with_binned_columns_can_be_scored_and_hidden():
    data = Table("heart_disease")
    rules = find_discrimination(data, "gender=male", "diameter narrowing=1", 0.1, 0.7)
    rules = rules[np.flatnonzero(["age=" in text for text in rules.get_column("Context")])[:1]]
    assert get_thresholds(rules) == Thresholds(0.1, 0.7)
    scored = score(rules, Hierarchy({Node("gender", (), "male"): {"Ethics": 7}}))
    assert set(scored.get_column("Ethics")) == {7} and "Risk Ratio" in scored.domain
    assert hide(data, rules).thresholds == Thresholds(0.1, 0.7)


def test_hiding_the_rules_removes_the_disparities():
    rules = find_discrimination(LOANS, GROUPS, DENIED, non_redundant=True)
    assert get_thresholds(rules) == Thresholds(0.05, 0.31)
    with pytest.warns(UserWarning, match="weakest"):
        release = hide(LOANS, rules)
    remaining = find_discrimination(release.data, GROUPS, DENIED)
    assert not remaining.get_column("Significant").any()


@pytest.mark.parametrize(
    ("protected", "outcome", "message"),
    [
        ("sex=Femal", DENIED, "Did you mean “sex=Female”"),
        (GROUPS, "loan=Refused", "No row of the data has"),
        ("loan=Granted", DENIED, "same column"),
        ([], DENIED, "protected must name"),
        ([1], DENIED, "as text"),
        (GROUPS, "", "outcome must name"),
    ],
)
def test_invalid_arguments(protected, outcome, message):
    with pytest.raises(PrivacyError, match=message):
        find_discrimination(LOANS, protected, outcome)


def test_randomized_baskets_are_refused():
    with pytest.warns(UserWarning):
        randomized = randomize(LOANS[:200], 0.9, seed=0).data
    with pytest.raises(PrivacyError, match="randomized"):
        find_discrimination(randomized, GROUPS, DENIED)


def test_context_limit_error_states_the_requested_support(monkeypatch):
    monkeypatch.setattr(lattice, "MAX_ITEMSETS", 20)
    with pytest.raises(PrivacyError, match="At 1% support there are too many contexts"):
        find_discrimination(LOANS, GROUPS, DENIED, 0.01)


def test_lesson_data_is_reproducible(tmp_path):
    write_applications(tmp_path / "loans.csv")
    assert (tmp_path / "loans.csv").read_bytes() == (DATA / "loans.csv").read_bytes()


@pytest.mark.parametrize("title", ["markup", "baskets", "itemsets"])
def test_matching_rows_agree_with_the_supports(title):
    data = build_valid_inputs()[title]["Data"]
    job = DiscriminationJob(data)
    result = job.find_disparities(job.labels[:2], job.labels[-1], Thresholds(0.02, 0), True, False)
    counts = [len(job.select_rows(result.rules[[index]])) for index in range(len(result.rules))]
    assert counts == pytest.approx(result.table.get_column("Support") * len(data))
