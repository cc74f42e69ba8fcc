"""`read_rules` and `write_rules`."""

import gzip
import json
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.sparse as sp
from Orange.data import DiscreteVariable, Domain, Table
from Orange.data.io import FileFormat
from support.baskets import build_table_from_sets
from support.brute import to_rule_sets

from orangecontrib.privacy import Hierarchy, PrivacyError, mine, read_rules, score, write_rules
from orangecontrib.privacy.core.data.transactions import Item
from orangecontrib.privacy.core.hierarchy.tree import Node
from orangecontrib.privacy.tables.data import list_items
from orangecontrib.privacy.tables.rule_layout import get_measure, table_from_cells
from orangecontrib.privacy.tables.rules import parse_rules_table

EXPECTED = [({"a", "b"}, {"c"}), ({"b"}, {"a"})]
PMML = """<?xml version="1.0"?>{prolog}
<PMML version="4.3" xmlns="http://www.dmg.org/PMML-4_3"><AssociationModel>
<Item id="1" value="a"/><Item id="2" value="17" mappedValue="b"/><Item id="3" value="{value}"/>
<Itemset id="x"><ItemRef itemRef="1"/><ItemRef itemRef="2"/></Itemset>
<Itemset id="a"><ItemRef itemRef="1"/></Itemset><Itemset id="b"><ItemRef itemRef="2"/></Itemset>
<Itemset id="c"><ItemRef itemRef="3"/></Itemset>
<AssociationRule antecedent="x" consequent="c" support="0.2" confidence="0.5"/>
<AssociationRule antecedent="b" consequent="a" support="0.4" confidence="1"/>
</AssociationModel></PMML>"""


def get_sides(table):
    """Split the cells without the parser."""
    columns = [
        table.get_column(name) for name in ("Antecedent", "Consequent") if name in table.domain
    ]
    columns = columns or [[""] * len(table), table.get_column("Itemset")]
    return [tuple(set(c.split(", ")) - {""} for c in row) for row in zip(*columns, strict=True)]


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, **options):
        (tmp_path / "rules.txt").write_text(text, encoding="utf-8")
        return read_rules(tmp_path / "rules.txt", **options)

    return read_text


def test_shared_inputs(shared):
    cases = json.loads((shared / "inputs" / "expected.json").read_text("utf-8"))
    cases = {name: case["rules"] for name, case in cases.items() if "rules" in case}
    assert cases
    for name, rules in cases.items():
        expected = [tuple(map(set, rule)) for rule in rules]
        table = read_rules(shared / "inputs" / name)
        assert get_sides(table) == expected, name
        assert to_rule_sets(parse_rules_table(table, None)) == expected, name


@pytest.mark.parametrize(
    "text",
    [
        "a, b -> c\nb -> a\n",
        "My rules\n\n# comment\n1. a, b → c\n2. b→a\n",
        "a; b ==> c (0.2, 50%)\nb => a [support=0.4, confidence=1]\n",
        "IF a && b THEN c\nif b then a\n",
        "a&b->c\nb->a\n",
        "c <- a, b\na <- b\n",
        "Rule\na, b -> c\nb -> a\n",
        'To,From\nc,"a, b"\na,b\n',
        "LHS items;RHS items\na+b;c\nb;a\n",
        '"rules" "confidence"\n"1" "{a,b} => {c}" 0.5\n"2" "{b} => {a}" 1\n',
        "rules,confidence\n1,{a,b} => {c},0.5\n2,{b} => {a},1\n",
        '"";"rules";"confidence"\n"1";"{a,b} => {c}";0,5\n"2";"{b} => {a}";1\n',
        "    lhs       rhs confidence\n[1] {a, b} => {c} 0.5\n[2] {b}    => {a} 1\n",
        "antecedents,consequents\n\"frozenset({'a', 'b'})\",frozenset({'c'})\n"
        "frozenset({'b'}),frozenset({'a'})\n",
        "a b ==> c #SUP: 2 #CONF: 0.5\nb ==> a #SUP: 4 #CONF: 1.0 #LIFT: 2\n",
        "a,b ==> c #SUP: 2 #CONF: 0.5\rb ==> a #SUP: 4 #CONF: 1.0\n",
        PMML.format(prolog="", value="c"),
        "| If | Then |\n|---|:--|\n| a, b | c |\n| b | a |\n",
        'If,Then\n"a, b",c\nIf,Then\nb,a\n',
        "{a, b} -> {c} (conf: 0.5)\n{b} -> {a}  supp=0.4 conf=1\n",
        "When a, b then c\nwhen b then a\n",
        'antecedents,consequents,conviction\n"a, b",c,2\nb,a,inf\n',
    ],
    ids=range(22),
)
def test_same_rules_in_each_format(read_text, text):
    table = read_text(text)
    assert get_sides(table) == EXPECTED
    if "confidence" in text.split("\n")[0] or "#CONF" in text or "PMML" in text:
        assert get_measure(table, "Confidence").tolist() == [0.5, 1]


@pytest.mark.parametrize(
    "text",
    [
        "Best rules found:\n\n 1. fish and chips=t b=t 6 ==> c=t 3    <conf:(0.5)> lift:(2)\n",
        "Best rules found:\n\n 1. fish and chips=t b=t 6 ==> c=t 3    conf:(0.5) < lift:(2)>\n",
        " 1. [fish and chips=t, b=t]: 6 ==> [c=t]: 3   <conf:(0.5)> lift:(2)\n",
    ],
    ids=range(3),
)
def test_weka(read_text, text):
    assert get_sides(read_text(text)) == [({"fish and chips=t", "b=t"}, {"c=t"})]
    data = build_table_from_sets([{"fish and chips", "b", "c"}])
    assert get_sides(read_text(text, data=data)) == [({"fish and chips", "b"}, {"c"})]


@pytest.mark.parametrize(
    "text",
    [
        "Itemset\na;b\nc\n",
        "Itemset,Support\na;b,0.2\nc,0.3\n",
        "a b #SUP: 2\nc #SUP: 3\n",
        "items support\n1 {a,b} 0.2\n2 {c} 0.3\n",
    ],
    ids=range(4),
)
def test_itemsets(read_text, text):
    assert get_sides(read_text(text)) == [(set(), {"a", "b"}), (set(), {"c"})]


def test_joiners_inside_names_are_kept(read_text):
    rules = read_text("M&M, fish and chips -> age=65+\nincome=>50K -> fish\n")
    assert get_sides(rules) == [
        ({"M&M", "fish and chips"}, {"age=65+"}),
        ({"income=>50K"}, {"fish"}),
    ]


@pytest.mark.parametrize("text", ["If,Then\na,b\nleft,right\n", "a -> b\nrule, tea -> pen\n"])
def test_rule_that_resembles_a_header_keeps_the_rules_above_it(read_text, text):
    rules = read_text(text)
    assert len(rules) == 2 and get_sides(rules)[0] == ({"a"}, {"b"})


def test_gzip(tmp_path):
    (tmp_path / "rules.txt.gz").write_bytes(gzip.compress(b"a, b -> c\nb -> a\n"))
    assert get_sides(read_rules(tmp_path / "rules.txt.gz")) == EXPECTED


@pytest.mark.parametrize(
    "text, message",
    [
        ("First,Second\na,b\n", "No header names the rules"),
        ("", "No header names the rules"),
        ("If,Then\na,b\na,b,c\n", "Line 3 has more cells"),
        ("a -> b\nc, d\n", "“c, d” in row 2 is no rule"),
        (PMML.format(prolog='<!DOCTYPE a [<!ENTITY e "c">]>', value="&e;"), "entities"),
        (PMML.format(prolog="", value="c")[:-9], "not PMML"),
        ("<PMML><TreeModel/></PMML>", "not PMML"),
        ("a > b\nc -> d\n", "“a > b” in row 1 is no rule"),
        ("c -> d\na <=> b\n", "“a <=> b” in row 2 is no rule"),
        ("a -> b,0.5\nc -> d,0.25\n", "followed by numbers"),
        ("1 ==> 2 #SUP: 3\n4 ==> 5\n", "“4 ==> 5” is not in the format"),
        ("1. a=t 6 ==> c=t 3 conf:(0.5)\n2. b=t 6 ==> c\n", "is not in the format"),
    ],
    ids=range(12),
)
def test_invalid_files(read_text, text, message):
    with pytest.raises(PrivacyError, match=message):
        read_text(text)


def test_items_that_the_data_lacks_are_named(read_text):
    with pytest.raises(PrivacyError, match="“tae”"):
        read_text("jam -> tae\n", data=build_table_from_sets([{"jam", "tea"}]))


@pytest.mark.filterwarnings("ignore:Columns with no headers")
@pytest.mark.parametrize(
    "text",
    [
        'Antecedent,Consequent\n"a=1, b=2",c=very high\na=2,c=low\nb=1,c=low\n',
        "Rule\ntea -> rye bread\na=1 -> b=2\njam -> tea\n",
        "Antecedent,Consequent\n,\na=1,b=2\ntea,jam\njam,tea\n",
    ],
    ids=range(3),
)
def test_rules_that_file_took_for_headers_are_refused(tmp_path, text):
    (tmp_path / "rules.csv").write_text(text)
    with pytest.raises(PrivacyError, match="rules are missing"):
        parse_rules_table(Table(str(tmp_path / "rules.csv")), None)
    assert len(read_rules(tmp_path / "rules.csv")) == 3


def test_sides_are_never_guessed():
    domain = Domain([DiscreteVariable("One", ["a"]), DiscreteVariable("Other", ["b"])])
    with pytest.raises(PrivacyError, match="Name the columns Antecedent and Consequent"):
        parse_rules_table(Table.from_numpy(domain, [[0, 0]]), [Item("", "a"), Item("", "b")])


def test_associate_rules_of_sparse_categorical_data():
    domain = Domain([DiscreteVariable(name, ["absent", "present"]) for name in ("a", "b")])
    data = Table.from_numpy(domain, sp.csr_matrix(np.array([[1.0, 1.0], [0.0, 1.0]])))
    rules = table_from_cells([["Antecedent", "Consequent", "Coverage"], ["a", "b", "0.5"]])
    assert to_rule_sets(parse_rules_table(rules, list_items(data))) == [
        ({"a=present"}, {"b=present"})
    ]


def test_associate_rules_of_sparse_columns_with_three_values():
    rules = table_from_cells([["Antecedent", "Consequent", "Coverage"], ["a", "b", "0.5"]])
    items = [Item(column, value) for column in "ab" for value in "xyz"]
    with pytest.raises(PrivacyError, match="“a”, “b” without a value. In a sparse table"):
        parse_rules_table(rules, items)


def test_associate_rules_of_sparse_columns_with_unknown_values():
    domain = Domain([DiscreteVariable(name, ["no", "yes"]) for name in ("a", "b")])
    data = Table.from_numpy(domain, sp.csr_matrix(np.array([[1.0, 1.0], [np.nan, 1.0]])))
    header = ["Antecedent", "Consequent", "Coverage", "Support"]
    rules = table_from_cells([header, ["a", "b", "1", "1"]])
    with pytest.warns(UserWarning, match="sparse table with unknown values"):
        scored = score(rules, Hierarchy({Node("a"): {"Privacy": 5}}), data=data)
    assert scored.get_column("Support").tolist() == [0.5]


@pytest.mark.parametrize("name", ["r.csv", "r.tsv", "r.xlsx", "r.pmml", "saved.csv", "saved.xlsx"])
def test_round_trip(tmp_path, name):
    data = build_table_from_sets([{"=a", "b, c", "<é> & d"}] * 3 + [{"=a", "b, c"}] * 4)
    rules, path = mine(data, support=0.1, confidence=0.1), tmp_path / name
    if name.startswith("saved"):
        FileFormat.writers[path.suffix].write(str(path), rules, True)
    else:
        write_rules(rules, path, data=data)
    restored = read_rules(path, data=data)
    expected, actual = (parse_rules_table(table, list_items(data)) for table in (rules, restored))
    assert len(rules) and to_rule_sets(actual) == to_rule_sets(expected)
    for measure in ("Support", "Confidence", "Lift"):
        assert restored.get_column(measure) == pytest.approx(rules.get_column(measure), rel=1e-5)


def test_rules_about_binned_columns(tmp_path):
    data = Table("iris")
    rules = mine(data, support=0.2, confidence=0.9)
    write_rules(rules, tmp_path / "r.pmml", data=data)
    restored = read_rules(tmp_path / "r.pmml", data=data)
    assert len(rules) and get_sides(restored) == get_sides(rules)


def test_pmml_states_its_counts(tmp_path):
    data = build_table_from_sets([{"a", "b"}, {"a", "b"}, {"a"}, {"c"}])
    rules = mine(data, support=0.5, confidence=0.9)
    with pytest.raises(PrivacyError, match="pass data"):
        write_rules(rules, tmp_path / "r.pmml")
    write_rules(rules, tmp_path / "r.pmml", data=data)
    model = ElementTree.parse(tmp_path / "r.pmml").find("{*}AssociationModel")
    names = ("Transactions", "Items", "Itemsets", "Rules")
    assert [model.get(f"numberOf{name}") for name in names] == ["4", "2", "2", "1"]
