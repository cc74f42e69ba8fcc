import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from Orange.data import Table
from support.trees import generate_trees

from orangecontrib.privacy import Hierarchy, PrivacyError
from orangecontrib.privacy.core.data.transactions import Item
from orangecontrib.privacy.core.hierarchy.tree import Node
from orangecontrib.privacy.io import ratings

HEADER = "Attribute,Group,Value,Privacy,Ethics\n"
EXPECTED = Hierarchy(
    {
        Node("dx", ("Mental",)): {"Privacy": 7.5},
        Node("dx", ("Mental",), "007"): {"Ethics": 0},
        Node("", (), "NA"): {"Ethics": 10},
    }
)


@pytest.fixture
def write_file(tmp_path):
    def write_text(text, name="ratings.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write_text


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "dx,Mental,,7.5,\ndx,Mental,007,,0\n,,NA,,10\n",
        "\ufeffOur ratings, 2026\r\n\r\nETHICS (0-10); value ;privacy;Attribute;group\r\n"
        ";;7,5;dx;Mental\r\n;;;;\r\n0;007;;dx;mental \r\n10,0;NA\r\n",
        "Value\tsurvey\nColumn\tCategory\tItem\tPrivacy\tEthics\tNotes\n"
        "dx\tMental\t\t7.5\t-\task\ndx\tMental\t007\ndx\t\t007\t\t0\n\t\tNA\t\t10\n",
        "," + HEADER + '0,dx,Mental,,"7,5",\n1,dx,Mental,007,,0\n,' + HEADER + "2,,,NA,,10\n",
    ],
)
def test_layout_variants_give_the_same_hierarchy(write_file, text):
    assert Hierarchy.from_file(write_file(text)) == EXPECTED


def test_a_workbook_with_a_title(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["Ratings"], [], ["value", "privacy", "attribute"], [250, 7.5, "code"]):
        workbook.active.append(row)
    workbook.save(tmp_path / "r.xlsx")
    assert Hierarchy.from_file(tmp_path / "r.xlsx").nodes == {
        Node("code", (), "250"): {"Privacy": 7.5}
    }


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("\na,,x,11,", "Row 3.*11 is outside"),
        ("a,,x,-1,", "Row 2.*outside"),
        ("a,,x,high,", "Row 2.*“high” is not a number"),
        ("a,,x,inf,", "Row 2.*not a number"),
        ("a,,x,7,5,3", "Row 2.*without a header"),
        (",,,7,", "Row 2.*no attribute"),
        ("a,,x,7,\na,,x,8,", "Row 3.*row 2 rates it 7"),
        ("a,G,,7,\na,g,,8,", "Row 3.*row 2 rates it 7"),
        ("a,G,x,,\na,H,x,,", "Row 3.*row 2 puts it in “G”"),
        ("a,G,H,,\na,H,G,,", "Row 3.*cycle"),
    ],
)
def test_error_names_the_invalid_row(write_file, body, message):
    with pytest.raises(PrivacyError, match=message):
        Hierarchy.from_file(write_file(HEADER + body))


def test_a_cycle_of_groups_names_its_rows(write_file):
    path = write_file("Group,Group 2,Privacy\nA,B,1\nB,C,1\nC,A,1\n")
    with pytest.raises(PrivacyError, match=r"Row 4.*cycle.*row 2"):
        Hierarchy.from_file(path)


def test_other_files_and_tables_are_rejected(write_file, monkeypatch):
    with pytest.raises(PrivacyError, match="No header"):
        Hierarchy.from_file(write_file("a,b\n1,2\n"))
    with pytest.raises(PrivacyError, match="not a table of ratings"):
        Hierarchy.from_table(Table("iris"))
    path = write_file(HEADER + "é,,,1,", encoding="cp1252")
    with pytest.raises(PrivacyError, match="Encoding"):
        Hierarchy.from_file(path)
    assert Hierarchy.from_file(path, encoding="cp1252").rated_count == 1
    monkeypatch.setattr(ratings, "MAX_ROWS", 2)
    with pytest.raises(PrivacyError, match="at most 2 rows"):
        Hierarchy.from_file(write_file(HEADER + "a,,,1\nb,,,1\nc,,,1"))


@given(generate_trees(), st.sampled_from([".csv", ".tsv", ".xlsx"]))
def test_files_and_tables_round_trip(tmp_path_factory, tree, suffix):
    hierarchy, path = Hierarchy.from_tree(tree), tmp_path_factory.getbasetemp() / f"ratings{suffix}"
    hierarchy.save(path)
    assert Hierarchy.from_file(path) == hierarchy
    assert Hierarchy.from_table(hierarchy.to_table()) == hierarchy


@pytest.mark.parametrize("suffix", [".csv", ".tab", ".xlsx"])
def test_round_trip_through_save_data(tmp_path, suffix):
    path = str(tmp_path / f"r{suffix}")
    EXPECTED.to_table().save(path)
    assert Hierarchy.from_file(path) == EXPECTED


def test_the_example_ratings_by_file_and_by_oranges_reader(shared):
    path = shared / "data" / "adult-ratings.csv"
    hierarchy = Hierarchy.from_file(path)
    assert Hierarchy.from_table(Table(str(path))) == hierarchy
    items = [Item("race", "Black"), Item("race", "White"), Item("marital-status", "Separated")]
    assert hierarchy.rate_items(items).tolist() == [[0, 9], [0, 0], [8, 2]]
    adult = Table(str(shared / "data" / "adult.csv"))
    assert hierarchy.check(adult) == []
    first = hierarchy.stand_ins(adult)[0]
    assert (first.value.item.label, first.target.item.label) == ("relationship=Wife", "sex=Female")


def test_a_markdown_fence_and_full_width_letters_change_no_rating(tmp_path):
    rows = "Attribute,Group,Value,Privacy\nward,East,,8\nｗａｒｄ,East,A1,\n"
    (tmp_path / "pasted.csv").write_text(f"```csv\n{rows}```\n", encoding="utf-8")
    hierarchy = Hierarchy.from_file(tmp_path / "pasted.csv")
    assert len(hierarchy.nodes) == 2
    assert hierarchy.rate_items([Item("ward", "A1")])[0, 0] == 8


@pytest.mark.parametrize(
    "dimension", ["Source", "Notes", "ID", "Value", "Group 2", "Privacy score", "A (dimension)"]
)
@pytest.mark.parametrize("own", [{}, {"Privacy": 1}])
def test_dimension_with_a_reserved_name_round_trips(tmp_path, dimension, own):
    hierarchy = Hierarchy({Node("dx"): {dimension: 7} if own else {}, Node("x"): own}, [dimension])
    hierarchy.save(tmp_path / "ratings.csv")
    assert Hierarchy.from_file(tmp_path / "ratings.csv") == hierarchy
    assert Hierarchy.from_table(hierarchy.to_table()) == hierarchy


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(("7", ""), {"Source": 7}), (("7", "interview"), {}), (("2024", ""), {}), (("", ""), {})],
)
def test_source_column_is_a_dimension_if_it_has_mostly_ratings(write_file, cells, expected):
    text = f"Attribute,Privacy,Source\ndx,3,{cells[0]}\nsex,1,{cells[1]}\n"
    hierarchy = Hierarchy.from_file(write_file(text))
    assert hierarchy.nodes[Node("dx")] == {"Privacy": 3, **expected}
    assert hierarchy.dimensions == ("Privacy", "Ethics", *expected)


def test_invalid_rating_in_a_source_dimension_is_rejected(write_file):
    with pytest.raises(PrivacyError, match="Row 4: under Source, 11 is outside"):
        Hierarchy.from_file(write_file("Attribute,Privacy,Source\na,1,7\nb,1,8\nc,1,11\n"))
