import pickle

import numpy as np
import pytest
from Orange.data import (
    ContinuousVariable,
    DiscreteVariable,
    Domain,
    StringVariable,
    Table,
    TimeVariable,
)
from Orange.preprocess import Discretize
from Orange.projection import PCA
from Orange.widgets.data import owsplit
from support.anonymity import JOB_HIERARCHY, build_people, compute_distance, group_values

from orangecontrib.privacy import Hierarchy, PrivacyError, anonymize
from orangecontrib.privacy.core.anonymity import search
from orangecontrib.privacy.tables.anonymized import relabel_like_release

PEOPLE = build_people()
QUASI = ["age", "job", "town"]


def add_column(table, variable, cells=None):
    """Return `table` with a new meta column, which is computed unless `cells` are given."""
    if cells is not None:
        return table.add_column(variable, cells, to_metas=True)
    domain = table.domain
    return table.transform(Domain(domain.attributes, domain.class_vars, (*domain.metas, variable)))


def is_named(result, name):
    return any(name in note for note in result.notes)


@pytest.mark.parametrize("choice", [0, 2])
@pytest.mark.parametrize("columns", [QUASI, ["visit", "town"], ["name", "job"]])
def test_statistics_match_the_released_table(columns, choice):
    result = anonymize(PEOPLE, columns, 6, JOB_HIERARCHY, sensitive=["illness"], choice=choice)
    groups = group_values(result.data, columns)
    assert min(map(len, groups)) >= 6
    assert min(len(set(group)) for group in groups) >= 2
    assert len(result.data) + len(result.suppressed) == 600
    assert len(result.suppressed) <= 30
    cost = sum(len(group) ** 2 for group in groups) + 600 * len(result.suppressed)
    assert cost == result.discernibility == result.ranking.choices[choice].discernibility
    assert result.risk_after.highest == 1 / min(map(len, groups))
    assert sum(result.risk_after.row_counts) == len(result.data)


def test_risk_before_and_unique_combinations_describe_the_original():
    def count_unique(names):
        return sum(len(group) == 1 for group in group_values(PEOPLE, names))

    result = anonymize(PEOPLE, QUASI, drop_columns=["visit"])
    assert result.risk_before.unique_rows == count_unique(QUASI)
    assert result.find_unique_combinations()[-1] == (tuple(QUASI), count_unique(QUASI))


def test_unknown_is_a_value_of_its_own():
    result = anonymize(PEOPLE, ["town"])
    assert len(group_values(result.data, ["town"])) == 4
    assert np.isnan(result.data.get_column("town")).sum() == np.isnan(PEOPLE.X[:, 2]).sum()


def test_release_is_clean_and_shuffled():
    data = PEOPLE.copy()
    data.attributes = {"origin": "secret origin"}
    options = {"identifying": ["shift"], "harmless": ["visit"]}
    release = anonymize(data, ["age"], 100, **options).data
    assert [v.name for v in release.domain] == ["age", "job", "town", "visit", "illness"]
    assert not release.attributes
    assert not set(release.ids) & set(data.ids)
    assert not any(word in pickle.dumps(release) for word in (b"Person", b"secret", b"night"))
    visits = release.get_column("visit")
    assert sorted(visits) == sorted(data.get_column("visit"))
    assert (visits == data.get_column("visit")).mean() < 0.05
    assert (visits != anonymize(data, ["age"], 100, **options).data.get_column("visit")).any()


def test_seeded_release_does_not_depend_on_the_row_order():
    first, second = (anonymize(data, QUASI, seed=1).data for data in (PEOPLE, PEOPLE[::-1]))
    np.testing.assert_array_equal(first.X, second.X)
    np.testing.assert_array_equal(first.Y, second.Y)


def test_value_of_suppressed_rows_is_removed_from_the_domain():
    variable = DiscreteVariable("job", ["clerk", "cook", "astronaut"])
    data = Table.from_numpy(Domain([variable]), np.array([[0]] * 20 + [[1]] * 20 + [[2]]))
    result = anonymize(data, ["job"])
    assert result.data.domain["job"].values == ("clerk", "cook")
    assert list(result.suppressed.ids) == [data.ids[-1]]


@pytest.mark.parametrize(
    ("variable", "cells"),
    [
        (ContinuousVariable("record"), 7000 + 3 * np.arange(600)),
        (TimeVariable("born", have_date=1), 86400 * np.arange(600)),
        (DiscreteVariable("code", [f"c{index}" for index in range(600)]), np.arange(600)),
        (StringVariable("remark"), [f"seen in room {index} today" for index in range(600)]),
        (ContinuousVariable("weight"), np.random.default_rng(0).normal(70, 9, 600)),
    ],
    ids=lambda argument: getattr(argument, "name", ""),
)
def test_identifying_column_is_left_out_unless_kept_and_is_always_named(variable, cells):
    data = add_column(PEOPLE, variable, cells)
    result = anonymize(data, ["job"])
    assert variable.name not in result.data.domain
    assert is_named(result, variable.name)
    for argument in ("harmless", "keep_columns", "sensitive"):
        result = anonymize(data, ["job"], **{argument: [variable.name]})
        assert variable.name in result.data.domain
        assert any(variable.name in warning for warning in result.warnings)


def test_columns_that_are_unique_only_together_are_named():
    result = anonymize(PEOPLE, ["shift"])
    assert "age" in result.data.domain
    assert "age, job, town" in result.warnings[0]
    assert not anonymize(PEOPLE, ["shift"], drop_columns=["age"]).warnings


def test_text_with_repeated_values_is_released():
    wards = [f"ward {index % 7}" for index in range(600)]
    assert "ward" in anonymize(add_column(PEOPLE, StringVariable("ward"), wards), QUASI).data.domain


@pytest.mark.parametrize(("quasi", "other"), [("age", "band"), ("band", "age")])
def test_column_computed_to_or_from_a_quasi_identifier_is_left_out(quasi, other):
    band = Discretize()(PEOPLE).domain["age"].renamed("band")
    data = PEOPLE.transform(Domain([PEOPLE.domain["age"], band]))
    result = anonymize(data, [quasi])
    assert other not in result.data.domain
    assert is_named(result, other)
    assert other in anonymize(data, [quasi], keep_columns=[other]).data.domain


def build_split_variable():
    splitter = owsplit.SplitColumnOneHot(PEOPLE, PEOPLE.domain["name"], " ")
    return ContinuousVariable("derived", compute_value=owsplit.OneHotStrings(splitter, "7"))


@pytest.mark.parametrize(
    "build_variable",
    [
        build_split_variable,
        lambda: PCA(n_components=1)(PEOPLE).domain[0].renamed("derived"),
        lambda: ContinuousVariable("derived", compute_value=lambda t: t.get_column("age") % 2),
    ],
    ids=["split", "pca", "function"],
)
def test_derived_column_is_left_out_even_if_harmless(build_variable):
    result = anonymize(add_column(PEOPLE, build_variable()), QUASI, harmless=["derived"])
    assert "derived" not in result.data.domain
    assert is_named(result, "derived")


@pytest.mark.parametrize("aggregate", [np.sum, np.mean, np.prod, np.min, np.max, np.median])
def test_aggregate_without_compute_value_is_left_out(aggregate):
    hours = np.random.default_rng(1).integers(10, 80, 600)
    data = add_column(PEOPLE, ContinuousVariable("hours"), hours)
    data = add_column(data, ContinuousVariable("total"), aggregate([PEOPLE.X[:, 0], hours], axis=0))
    result = anonymize(data, QUASI, harmless=["hours", "total"])
    assert "total" not in result.data.domain
    assert "hours" in result.data.domain


def test_sensitive_column_is_diverse_by_default():
    data, columns = Table("heart_disease"), ["age", "gender", "chest pain", "rest ECG"]
    secret = "diameter narrowing"

    def count_exposed_rows(result):
        groups = group_values(result.data, columns, secret)
        return sum(len(group) for group in groups if len(set(group)) == 1)

    assert count_exposed_rows(anonymize(data, columns, sensitive=[secret])) == 0
    result = anonymize(data, columns, sensitive=[secret], diversity=1)
    assert is_named(result, f"{count_exposed_rows(result)} rows are in groups that share one value")


@pytest.mark.parametrize(
    ("secret", "is_ordered"), [("diameter narrowing", False), ("max HR", True)]
)
@pytest.mark.parametrize("closeness", [0.08, 0.15])
def test_closeness_holds_on_the_released_table(secret, is_ordered, closeness):
    data, columns = Table("heart_disease"), ["age", "gender", "chest pain"]

    def compute_max_distance(**options):
        table = anonymize(data, columns, max_suppressed=0.2, sensitive=[secret], **options).data
        population = table.get_column(secret).tolist()
        groups = group_values(table, columns, secret)
        return max(compute_distance(group, population, is_ordered) for group in groups)

    assert compute_max_distance(closeness=closeness) <= closeness + 1e-9 < compute_max_distance()


@pytest.mark.parametrize(
    ("variable", "identifying"),
    [
        (StringVariable("who"), ["who"]),
        (StringVariable("who"), []),
        (ContinuousVariable("who"), []),
        (ContinuousVariable("patient_id"), []),
    ],
)
def test_k_counts_people_where_an_identifier_repeats(variable, identifying):
    person = np.repeat(np.arange(100), 5)
    visits = PEOPLE.transform(Domain([PEOPLE.domain[name] for name in QUASI]))[person]
    ids = [f"p{index}" for index in person] if variable.is_string else person
    result = anonymize(add_column(visits, variable, ids), QUASI, identifying=identifying)
    assert variable.name not in result.data.domain
    assert (
        np.unique(np.nan_to_num(result.data.X, nan=-1), axis=0, return_counts=True)[1].min() >= 25
    )
    assert result.risk_before.highest == 1
    assert result.risk_after.highest <= 1 / 5


def test_one_person_with_five_rows_is_rejected():
    with pytest.raises(PrivacyError, match=r"fewer people \(1\)"):
        anonymize(PEOPLE[[0] * 5], QUASI, identifying=["name"])


def test_whole_number_weights_count_as_repeated_rows():
    data = PEOPLE.transform(Domain([PEOPLE.domain[name] for name in QUASI]))
    weights = np.random.default_rng(0).integers(0, 4, len(data))
    weighted = Table.from_numpy(data.domain, data.X, W=weights)
    expected = anonymize(data[np.repeat(np.arange(len(data)), weights)], QUASI, seed=0)
    np.testing.assert_array_equal(anonymize(weighted, QUASI, seed=0).data.X, expected.data.X)
    with pytest.raises(PrivacyError, match="whole numbers"):
        anonymize(Table.from_numpy(data.domain, data.X, W=weights / 2), QUASI)


@pytest.mark.parametrize("columns", [["time"], ["job"]])
def test_timestamps_in_milliseconds(columns):
    milliseconds = 1.7e12 + 864e5 * (np.arange(600) % 200)
    data = add_column(PEOPLE, TimeVariable("time", have_date=1), milliseconds)
    result = anonymize(data, columns)
    groups = group_values(result.data, columns)
    assert len(groups) > 2
    assert min(map(len, groups)) >= 5
    relabelled = relabel_like_release(data, result.data)
    assert sorted(map(len, group_values(relabelled, columns))) == sorted(map(len, groups))


def test_sixty_quasi_identifiers_give_a_valid_incomplete_result(monkeypatch):
    monkeypatch.setattr(search, "MAX_WORK", search.MAX_WORK // 10)
    names = [f"x{index}" for index in range(60)]
    cells = np.random.default_rng(0).normal(50, 10, (500, 60)).round()
    result = anonymize(Table.from_numpy(Domain(list(map(ContinuousVariable, names))), cells), names)
    sizes = np.unique(result.data.X, axis=0, return_counts=True)[1]
    assert sizes.min() >= 5
    assert len(sizes) > 20
    assert not result.ranking.complete
    assert "may not be optimal" in result.warnings[0]


@pytest.mark.parametrize("choice", range(8))
def test_original_can_be_relabelled_like_the_release(choice):
    columns = [*QUASI, "visit"]
    release = anonymize(PEOPLE, columns, 20, JOB_HIERARCHY, 0, choice=choice).data
    relabelled = relabel_like_release(PEOPLE, release, JOB_HIERARCHY)
    actual, expected = (
        sorted(map(sorted, group_values(t, columns))) for t in (relabelled, release)
    )
    assert actual == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["height"]}, "no column “height”"),
        ({"columns": []}, "at least one"),
        ({"k": 601}, "fewer rows"),
        ({"k": 2.5}, "whole number"),
        ({"max_suppressed": 5}, "share"),
        ({"sensitive": ["age"]}, "two roles"),
        ({"diversity": 2}, "l-diversity needs a sensitive"),
        ({"diversity": 4, "sensitive": ["illness"]}, "too few values"),
        ({"closeness": 0.2}, "t-closeness needs a sensitive"),
        ({"closeness": 20, "sensitive": ["illness"]}, "closeness must be a share"),
        ({"choice": 8}, "choice"),
        ({"threshold": 7, "support": 0.1}, "hierarchy"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(PrivacyError, match=message):
        anonymize(PEOPLE, **{"columns": QUASI, **options})


def test_search_finds_the_optimum_on_adult(shared):
    data, hierarchy = Table(str(shared / "data/arx/adult.csv")), Hierarchy()
    columns = [variable.name for variable in data.domain if variable.name != "salary-class"]
    for name in columns:
        hierarchy = hierarchy.with_arx(shared / f"data/arx/adult_hierarchy_{name}.csv", name)
    result = anonymize(data, columns, k=5, hierarchy=hierarchy, max_suppressed=0.05)
    assert result.discernibility == 7_220_555
    assert result.ranking.complete
