import numpy as np
import pytest
from openpyxl import load_workbook
from Orange.data import ContinuousVariable, Domain, StringVariable, Table
from support.baskets import build_table_from_sets
from support.brute import to_rule_sets

from orangecontrib.privacy import Hierarchy, PrivacyError, mine, score
from orangecontrib.privacy.core.hierarchy.tree import Node
from orangecontrib.privacy.tables.columns import ColumnAnalysis
from orangecontrib.privacy.tables.rule_layout import table_from_cells
from orangecontrib.privacy.tables.rules import parse_rules_table

TITANIC = Table("titanic")
RATINGS = Hierarchy(
    {Node("sex", (), "female"): {"Privacy": 9}, Node("age", (), "adult"): {"Privacy": 1}}
)


def read_rule_sets(table):
    return to_rule_sets(parse_rules_table(table, None))


def test_rescoring_replaces_the_columns_without_modifying_the_input():
    rules = mine(TITANIC, 0.05, 0.6)
    once = score(rules, RATINGS, "average")
    twice = score(once, RATINGS, "highest-value")
    assert once.domain == twice.domain and len(rules.domain.attributes) == 6
    assert set(twice.get_column("Sensitivity")) == {0, 1, 9}
    assert not score(rules, Hierarchy()).get_column("Sensitivity").any()


def test_scored_rules_round_trip_through_excel_without_formulas(tmp_path):
    data, path = build_table_from_sets([{"=1+1", "b"}]), str(tmp_path / "scored.xlsx")
    ratings = Hierarchy({Node(value="=1+1"): {"Ethics": 8}})
    scored = score(mine(data), ratings, "consequents-average", threshold=7)
    scored.save(path)
    assert "f" not in {cell.data_type for row in load_workbook(path).active for cell in row}
    reloaded = score(Table(path), ratings, "consequents-average", threshold=7, data=data)
    assert read_rule_sets(reloaded) == read_rule_sets(scored)
    assert list(reloaded.get_column("Status")) == list(scored.get_column("Status"))


def test_typed_rules_are_resolved_against_the_data(tmp_path):
    path = tmp_path / "rules.csv"
    path.write_text("To hide\n\nIF;THEN\nFemale;yes\ncrew;no\n")
    scored = score(path, RATINGS, data=TITANIC, min_lift=1.5)
    assert scored.get_column("Sensitivity").tolist() == [9, 0]
    assert scored.get_column("Support")[0] == 344 / 2201
    with pytest.raises(PrivacyError, match="names no column"):
        score(path, RATINGS)


def test_rules_about_other_data_are_still_scored():
    with pytest.warns(UserWarning, match="data was not used"):
        scored = score(mine(TITANIC, 0.05, 0.6), RATINGS, data=Table("zoo"))
    assert scored.get_column("Sensitivity").max() == 9


def test_misspelled_rating_is_reported():
    misspelled, rules = (
        Hierarchy({Node("sex", (), "femail"): {"Privacy": 9}}),
        mine(TITANIC, 0.05, 0.6),
    )
    with pytest.warns(UserWarning, match="femail"):
        score(rules, misspelled)
    with pytest.raises(PrivacyError, match="femail"):
        score(rules, misspelled, data=TITANIC)


def test_status_counts_on_the_adult_data(shared):
    data = Table(str(shared / "data" / "adult.csv"))
    ratings = Hierarchy.from_file(shared / "data" / "adult-ratings.csv")
    status = list(score(mine(data, 0.05, 0.8), ratings, threshold=7).get_column("Status"))
    assert (len(status), status.count("Sensitive")) == (65221, 10944)
    assert status.count("Specific form") == 641
    assert status.count("Publishable") > 20000, "Only the rules that reveal others are added."


def list_publishable(table):
    return read_rule_sets(table[table.get_column("Status") == "Publishable"])


@pytest.mark.parametrize("function", ["non-zero-average", "average", "consequents-average"])
def test_low_rating_does_not_make_a_sensitive_value_publishable(function):
    ratings = RATINGS.with_ratings({Node("survived"): {"Privacy": 1}})
    scored = score(mine(TITANIC, 0.02, 0.5), ratings, function, threshold=7)
    assert "Sensitive value" in scored.get_column("Status")
    publishable = list_publishable(scored)
    assert publishable and not any("sex=female" in left | right for left, right in publishable)


def test_complement_of_a_sensitive_value_is_withheld_with_or_without_the_data():
    rules = mine(TITANIC, 0.02, 0.5)
    publishable = list_publishable(score(rules, RATINGS, threshold=7))
    # With the survivors in total, this rule gives the number of women who survived.
    revealing = ({"survived=yes"}, {"sex=male"})
    assert revealing in read_rule_sets(rules) and revealing not in publishable
    assert ({"status=crew"}, {"sex=male"}) in publishable
    assert list_publishable(score(rules, RATINGS, threshold=7, data=TITANIC)) == publishable
    assert read_rule_sets(mine(TITANIC, 0.02, 0.5, hierarchy=RATINGS, threshold=7)) == publishable


def test_misspelled_value_of_a_rated_column_is_not_publishable():
    rules = table_from_cells([["Antecedent", "Consequent"], ["sex=femele", "survived=yes"]])
    with pytest.warns(UserWarning, match="femele"):
        assert list_publishable(score(rules, RATINGS, threshold=7)) == []


def test_rules_on_bins_text_and_numbers_are_recounted():
    domain = Domain(list(map(ContinuousVariable, ["age", "code"])), metas=[StringVariable("town")])
    rows = [[20.5 + row % 40, row % 5, "Ayr" if row % 40 < 10 else "Bath"] for row in range(80)]
    data = Table.from_list(domain, rows)
    youngest = ColumnAnalysis.from_table(data).bins["age"].values[0]
    cells = [["Antecedent", "Consequent"], [f"age={youngest}", "town=Ayr"], ["code=3", "town=Bath"]]
    ratings = Hierarchy({Node("age"): {"Privacy": 8}, Node("town", (), "Bath"): {"Privacy": 2}})
    scored = score(table_from_cells(cells), ratings, data=data)
    assert scored.get_column("Sensitivity").tolist() == [8, 2]
    assert scored.get_column("Support").tolist() == [0.25, 0.15]
    assert score(scored, ratings).get_column("Sensitivity").tolist() == [8, 2]


@pytest.mark.parametrize("data", [None, TITANIC])
def test_rule_with_only_unknown_items_is_named(data):
    rules = table_from_cells([["If", "Then"], ["sex=female", "age=adult"], ["gender=f", "a=1"]])
    with pytest.warns(UserWarning) as caught:
        scored = score(rules, RATINGS, data=data)
    assert all("“gender=f → a=1”" in str(warning.message) for warning in caught)
    assert scored.get_column("Sensitivity").tolist() == [5, 0]


def test_mined_rules_that_share_no_column_with_the_ratings_are_named():
    with pytest.warns(UserWarning, match=r"no item of “.* and \d+ more"):
        score(mine(TITANIC, 0.05, 0.6), Hierarchy({Node("diagnosis"): {"Privacy": 9}}))


@pytest.mark.parametrize("data", [None, TITANIC])
def test_unlisted_value_gets_the_highest_rating_of_its_column(data):
    listed = {"first": 8, "second": 0, "third": 0}
    ratings = Hierarchy({Node("status", (), value): {"Privacy": listed[value]} for value in listed})
    rules = mine(TITANIC, 0.05, 0.6)
    with pytest.warns(UserWarning, match="do not list “status=crew”"):
        scored = score(rules, ratings, data=data)
    itemsets = [left | right for left, right in read_rule_sets(rules)]
    expected = [8 * bool(itemset & {"status=crew", "status=first"}) for itemset in itemsets]
    assert scored.get_column("Sensitivity").tolist() == expected and any(expected)


def test_row_weights_count_as_repeated_rows():
    weighted = TITANIC[::7].copy()
    weights = np.random.default_rng(0).integers(0, 4, len(weighted))
    repeated = weighted[np.repeat(np.arange(len(weighted)), weights)]
    with weighted.unlocked():
        weighted.set_weights(weights)
    rules = mine(repeated, 0.05, 0.6)
    np.testing.assert_allclose(score(rules, RATINGS, data=weighted).X[:, :6], rules.X[:, :6])
    with weighted.unlocked():
        weighted.set_weights(0.5)
    with pytest.raises(PrivacyError, match="whole numbers"):
        score(rules, RATINGS, data=weighted)
