import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from Orange.data import ContinuousVariable, Domain, StringVariable, Table
from Orange.data.io import FileFormat
from support.brute import build_transactions, to_rule_sets

from orangecontrib.privacy import Hierarchy, PrivacyError
from orangecontrib.privacy.core.data.transactions import Item
from orangecontrib.privacy.core.hierarchy.tree import Node
from orangecontrib.privacy.core.mining.lattice import mine_rules
from orangecontrib.privacy.core.rules.thresholds import Thresholds
from orangecontrib.privacy.tables.data import list_items
from orangecontrib.privacy.tables.rules import build_rules_table, get_thresholds, parse_rules_table

ITEMS = [
    Item("sex", "Female"),
    Item("city", "Paris"),
    Item("city", "Paris, TX"),
    Item("age", "[17,30)"),
    Item("sugar > 120", "0"),
    Item("income", "<=50K"),
    Item("smokes", "yes"),
    *(Item("", name) for name in ("fish and chips", "fish", "007", "it's")),
]
EXPECTED_RULE = ({"sex=Female", "city=Paris, TX"}, {"income=<=50K"})


def build_table(names, *rows, associate=False):
    numbers = [ContinuousVariable("Coverage")] if associate else []
    domain = Domain(numbers, metas=[StringVariable(name) for name in names])
    return Table.from_numpy(
        domain, np.ones((len(rows), len(numbers))), metas=np.array(rows, dtype=object)
    )


def build_sides(*rows, associate=False):
    return build_table(["Antecedent", "Consequent"], *rows, associate=associate)


@pytest.mark.parametrize(
    "table",
    [
        build_sides(["sex=Female, city=Paris, TX", "income=<=50K"], associate=True),
        build_table(["rules"], ["{sex=Female,city=Paris, TX} => {income=<=50K}"]),
        build_table(["RHS", "LHS"], ["{income=<=50K}", "{city=Paris, TX,sex=Female}"]),
        build_table(
            ["antecedents", "consequents"],
            ["frozenset({'sex_Female', np.str_('city_Paris, TX')})", "frozenset({'income_<=50K'})"],
        ),
        build_table(["If", "Then"], [" SEX = female AND city = paris, tx", "Income = <=50k "]),
        build_table(["If", "Then"], ["Female; Paris, TX", "<=50K"], ["", ""]),
        build_table(["Cause", "Effect"], ["sex=Female & city=Paris, TX", "income=<=50K"]),
        build_table(["Rule"], ["sex=Female, city=Paris, TX -> income=<=50K"]),
        build_table(
            ["My rules", "x"], ["If", "Then"], ["sex=Female, city=Paris, TX", "income=<=50K"]
        ),
    ],
)
def test_one_rule_as_each_source_writes_it(table):
    assert to_rule_sets(parse_rules_table(table, ITEMS)) == [EXPECTED_RULE]
    hierarchy = Hierarchy({Node(i.attribute, (), i.value): {"Privacy": 1} for i in ITEMS})
    assert to_rule_sets(parse_rules_table(table, None, hierarchy=hierarchy)) == [EXPECTED_RULE]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("{age=[17,30),sugar > 120=0}", {"age=[17,30)", "sugar > 120=0"}),
        ("fish and chips", {"fish and chips"}),
        ("fish and 7", {"fish", "007"}),
        ("{smokes}", {"smokes=yes"}),
        ("('fish', \"it's\")", {"fish", "it's"}),
        ("frozenset({'it\\'s', 7})", {"it's", "007"}),
        ("frozenset({__import__})", {"__import__"}),
    ],
)
def test_itemsets(text, labels):
    assert to_rule_sets(parse_rules_table(build_table(["itemsets"], [text]), ITEMS)) == [
        (set(), labels)
    ]


names = st.lists(st.text("ab, =<'{", min_size=1, max_size=5), min_size=3, max_size=4, unique=True)


@given(names.filter(lambda names: all(map(str.strip, names))), st.sampled_from([0.5, None]))
@example(["<", "=", "= "], 0.5)
@example(["<", "=", " ="], None)
def test_any_names_read_back_or_are_called_ambiguous(names, confidence):
    data = build_transactions([names])
    rules = mine_rules(data, Thresholds(0.5, confidence))
    try:
        assert to_rule_sets(
            parse_rules_table(build_rules_table(rules), data.items)
        ) == to_rule_sets(rules)
    except PrivacyError as error:
        assert "ambiguous" in str(error)


@given(st.lists(st.text(min_size=1, max_size=5).filter(str.strip), min_size=1, max_size=4))
def test_any_frozenset_reads_back(names):
    table = build_table(["itemsets"], [repr(frozenset(names))])
    assert to_rule_sets(parse_rules_table(table, [Item("", n) for n in set(names)]))[0][1] == set(
        names
    )


def test_a_true_ambiguity_is_reported():
    items = [Item("", name) for name in ("a", "b", "a, b", "c")]
    assert len(parse_rules_table(build_sides(["b, a", "c"], associate=True), items)) == 1
    with pytest.raises(PrivacyError, match="“a, b” is ambiguous"):
        parse_rules_table(build_sides(["a, b", "c"], associate=True), items)


def test_items_that_the_data_lacks_come_last():
    rules = parse_rules_table(build_sides(["sex=Male, fish", "ham"]), ITEMS)
    assert set(rules.items[len(ITEMS) :]) == {Item("sex", "Male"), Item("", "ham")}


def test_without_data_a_comma_never_hides_a_rating():
    hierarchy = Hierarchy(
        {
            Node("city"): {"Privacy": 9},
            Node("city", (), "Paris"): {"Privacy": 0},
            Node("rent, net=gross"): {"Privacy": 4},
        }
    )
    rows = [["city=Paris, TX", "a=1"], ["city=Paris, rent, net=gross=high", "a=1"]]
    rules = parse_rules_table(build_sides(*rows, associate=True), None, hierarchy=hierarchy)
    rated = hierarchy.rate_items(rules.items)[:, 0]
    assert rules.itemsets.gather_values(rated)[rules.left].max(axis=1).tolist() == [9, 4]
    with pytest.raises(PrivacyError, match="Give the data"):
        parse_rules_table(
            build_sides(["city=Paris, TX, b=2", "a=1"], associate=True), None, hierarchy=hierarchy
        )


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (build_sides(["fish", "007"], ["fish", ""]), "row 2 has no consequent"),
        (build_sides(["fish", "007"], ["", "007"]), "row 2 has no antecedent"),
        (build_sides(["{fish}", "{007}"], ["{fish", "{007}"]), "braces"),
        (build_table(["lhs;rhs"], ["fish;007"]), "delimiter"),
        (build_sides(["fish", "fish"]), "both sides"),
        (build_table(["rules"], ["fish"]), "one arrow"),
        (
            build_table(["sex=Female", "smokes=yes"], ["city=Paris", "smokes=yes"]),
            "taken for the header",
        ),
        (build_sides([", ".join("x" * 200), "fish"]), "too many"),
    ],
)
def test_invalid_rules_are_errors(table, message):
    with pytest.raises(PrivacyError, match=message):
        parse_rules_table(table, ITEMS)


@pytest.mark.parametrize("columns", [4, 2])
def test_matching_data_is_the_wrong_table(columns):
    data = Table("titanic")
    data = data.transform(Domain(data.domain.variables[:columns]))
    with pytest.raises(PrivacyError, match="Matching Data"):
        parse_rules_table(data, list_items(data))


@pytest.mark.parametrize("annotated", [True, False])
@pytest.mark.parametrize("name", ["r.csv", "r.tab", "r.xlsx"])
@pytest.mark.parametrize("items", [["a", "b, c", "<é>"], ["007", "8", "9"]])
def test_saved_rules_round_trip(tmp_path, name, annotated, items):
    data = build_transactions([items] * 3 + [items[:2]] * 4)
    rules = mine_rules(data, Thresholds(0.1, 0.1), max_right=1)
    table, path = build_rules_table(rules, Thresholds(0.1, 0.1)), str(tmp_path / name)
    FileFormat.writers[name[1:]].write(path, table, annotated)
    back = Table(path)
    assert to_rule_sets(parse_rules_table(back, data.items)) == to_rule_sets(rules)
    assert back.get_column("Support") == pytest.approx(rules.support, rel=1e-5)
    assert get_thresholds(back) in (None, Thresholds(0.1, 0.1))
