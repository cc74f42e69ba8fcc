import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import assume, given
from Orange.data import DiscreteVariable, Domain, StringVariable, Table
from support.trees import generate_trees, list_values

from orangecontrib.privacy import Hierarchy, PrivacyError, hide
from orangecontrib.privacy.core.data.transactions import Item
from orangecontrib.privacy.core.hierarchy.tree import Node
from orangecontrib.privacy.io import sheets
from orangecontrib.privacy.tables.data import build_basket_table

HEADER = "Attribute,Group,Value,Privacy,Ethics\n"


def write_file(directory, text, name="ratings.csv"):
    (directory / name).write_text(text, encoding="utf-8")
    return directory / name


def test_arx_files_round_trip_unchanged(shared, tmp_path):
    paths = list((shared / "data" / "arx").glob("*hierarchy*"))
    assert paths
    for path in paths:
        Hierarchy.from_arx(path, "x").save_arx(tmp_path / "out.csv", "x")
        assert (tmp_path / "out.csv").read_text().split() == path.read_text().split()


def test_arx_groups_on_a_numeric_column_are_not_unmatched(tmp_path):
    path = write_file(
        tmp_path,
        "level0,level1,level2\n29,20-29,*\n34,30-39,*,checked\n",
        "heart_hierarchy_age.csv",
    )
    hierarchy = Hierarchy.from_arx(path).with_ratings({Node("age", ("20-29",)): {"Privacy": 5}})
    assert hierarchy.get_groups(Item("age", "34")) == ("30-39",)
    assert hierarchy.slips(Table("heart_disease")) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;G;*\na;H;*", "Row 2.*row 1"),
        ("a;G;H;*\nb;H;G;*", "cycle"),
        (HEADER, "ratings"),
        ("", "line"),
    ],
)
def test_invalid_arx_files_are_rejected(tmp_path, text, message):
    with pytest.raises(PrivacyError, match=message):
        Hierarchy.from_arx(write_file(tmp_path, text), "x")


@given(generate_trees(repeats=False))
def test_arx_export_is_a_valid_hierarchy_with_the_same_groups(tmp_path_factory, tree):
    # An export does not escape formulas, but an import removes the apostrophe that escapes one.
    assume(not any(name.startswith("'") for node in tree.nodes for name in node.path))
    path = tmp_path_factory.getbasetemp() / "arx.csv"
    for attribute in {node.attribute for node in list_values(tree)}:
        Hierarchy.from_tree(tree).save_arx(path, attribute)
        lines = [row.cells for row in sheets.read_rows(path, separator=";")]
        assert len({len(line) for line in lines}) == 1
        for level in range(len(lines[0]) - 1):
            edges = {(line[level], line[level + 1]) for line in lines}
            assert len(edges) == len(dict(edges))
        imported = Hierarchy.from_arx(path, attribute)
        values = [node for node in list_values(tree) if node.attribute == attribute]
        assert [node.value for node in imported.nodes] == [node.value for node in values]
        for a in (node for node in values if node.groups):
            for b in (node for node in values if node != a and node.groups == a.groups):
                assert imported.get_groups(a.item) == imported.get_groups(b.item) != ()


def test_groups_from_a_numeric_column():
    data = Table("heart_disease")
    assert Hierarchy().with_intervals(data, "age", [10, 20]).get_groups(Item("age", "57")) == (
        "40 - 59",
        "50 - 59",
    )
    assert Hierarchy().with_prefixes(data, "age", [1]).get_groups(Item("age", "57")) == ("5*",)
    with pytest.raises(PrivacyError, match="no column"):
        Hierarchy().with_prefixes(data, "zip", [1])


def test_hide_rejects_a_misspelt_rated_name(tmp_path):
    hierarchy = Hierarchy.from_file(write_file(tmp_path, HEADER + "sex,,femal,9,"))
    with pytest.raises(PrivacyError, match="sex=female"):
        hide(Table("titanic"), hierarchy=hierarchy, threshold=7, support=0.05, confidence=0.8)


def test_a_rated_category_is_never_silently_empty(tmp_path):
    data = build_basket_table(["gin", "nuts", "tea"], sp.csr_array([[True, True, True]]))
    paths = [("Drinks", "Other"), ("Other", "Drinks"), ("Drinks", "Hot")]
    for variable, path in zip(data.domain.attributes, paths, strict=True):
        variable.attributes.update(zip(["Group", "Group 2"], path, strict=True))
    hierarchy = Hierarchy({Node("", ("drinks",)): {"Privacy": 6}})
    with pytest.raises(PrivacyError, match="with_categories"):
        hierarchy.check(data)
    hierarchy = hierarchy.with_categories(data)
    assert hierarchy.rate_items([Item("", "gin"), Item("", "nuts")])[:, 0].tolist() == [6, 0]
    hierarchy.save(tmp_path / "r.csv")
    assert Hierarchy.from_file(tmp_path / "r.csv") == hierarchy


def test_misspelt_rating_in_a_text_column_is_rejected():
    labels = ["Depression", *(f"Condition {number}" for number in range(120))] * 3
    cells = np.array([[label, f"Patient {row}"] for row, label in enumerate(labels)], dtype=object)
    domain = Domain([], metas=[StringVariable("dx"), StringVariable("patient")])
    data = Table.from_numpy(domain, np.empty((len(cells), 0)), metas=cells)
    assert Hierarchy({Node("dx", (), "Depression"): {"Privacy": 9}}).check(data) == []
    assert Hierarchy({Node("patient"): {"Privacy": 9}}).check(data) == []
    with pytest.raises(PrivacyError, match="nearest: “dx=Depression”"):
        Hierarchy({Node("dx", (), "Depresion"): {"Privacy": 9}}).check(data)


def test_proxy_values_count_row_weights():
    domain = Domain([DiscreteVariable("sex", ["F", "M"]), DiscreteVariable("role", ["Wife", "No"])])
    data = Table.from_numpy(domain, [[0, 0], [0, 1], [1, 1]], W=np.array([40.0, 20, 100]))
    (proxy,) = Hierarchy({Node("sex", (), "F"): {"Privacy": 9}}).stand_ins(data)
    assert (proxy.value.value, proxy.rows) == ("Wife", 40)
