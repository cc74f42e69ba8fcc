import warnings
from unittest.mock import patch

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table
from orangecontrib.associate.fpgrowth import frequent_itemsets
from support.baskets import build_table_from_sets, to_item_sets

from orangecontrib.privacy import PrivacyError, read_baskets
from orangecontrib.privacy.io.baskets import encoding, registry, rows

# An unexpected warning fails the test.
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def parse_sets(text):
    """Parse baskets written as "a+b/c"."""
    return [set(filter(None, basket.split("+"))) for basket in text.split("/")]


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, name="a.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_baskets(tmp_path / name, **options)

    return read_text


def test_shared_inputs(shared):
    expected = parse_sets(
        "whole milk+bread/bread+crème fraîche+007 cola/whole milk+bread+crème fraîche/"
        "eggs, large/whole milk+eggs, large+bread/007 cola+whole milk"
    )
    paths = list((shared / "inputs").glob("*.csv"))
    assert paths and all(to_item_sets(read_baskets(path)) == expected for path in paths)


@pytest.mark.parametrize(
    "text, expected",
    [
        ("007,7\nNA,null,007\n7\n", "007+7/NA+null+007/7"),
        ("milk\nwhole milk\nmilk\n", "milk/whole milk/milk"),
        ("Item\nmilk\ntea\n", "milk/tea"),
        ("milk,tea\n", "milk+tea"),
        ("milk,tea\ntea,rice\nrice,milk\n", "milk+tea/tea+rice/rice+milk"),
        ("a,b,c\nd,e\nf\n", "a+b+c/d+e/f"),
        ("x,y,z\ny,z,t\nz,x,n\n", "x+y+z/y+z+t/z+x+n"),
        ("I1,I2,I5\nI2,I4\nI2,I3\nI1,I2,I4\n", "I1+I2+I5/I2+I4/I2+I3/I1+I2+I4"),
        ("1,2,3\n2,3,4\n1,3,4\n1,2,4\n", "1+2+3/2+3+4/1+3+4/1+2+4"),
        ("book,ticket\nticket,tea,book\ntea\n", "book+ticket/ticket+tea+book/tea"),
        ("1 2 3\n2 4\n5\n", "1+2+3/2+4/5"),
        ("TID,Items\nT1,A B C\nT2,B\nT3,A C\n", "A+B+C/B/A+C"),
        ('"items"\n"{milk,tea}"\n"{}"\n"{tea}"\n', "milk+tea//tea"),
        ('id,items\n1,"[""cr\\u00e8me"", ""a, b""]"\n2,[]\n', "crème+a, b/"),
        ("Order;Items\n1;milk, tea, rice\n2;tea\n3;rice, milk\n", "milk+tea+rice/tea/rice+milk"),
        ("Order,Items\n1,milk; NA;\n2,\n3,tea\n", "milk+NA//tea"),
        ("Order,Item\n1,milk\n2,\n3,NA\n3,milk\n", "milk//NA+milk"),
        (
            'Order,Item\n1,"eggs, large"\n1,"eggs, small"\n2,"eggs, small"\n',
            "eggs, large+eggs, small/eggs, small",
        ),
        ("Order,Item\n007,a\n7,b\n007 ,c\n", "a+c/b"),
        ("Order,Item,Qty\n1,a,2\n1,b,0\n2,a,-1\n2,c,\n", "a/c"),
        ("Order,Item\n1,a\n1,b\nOrder,Item\n2,a\n\nTotal,3\n", "a+b/a"),
        ('"Order","Item"\n"1",10,"a"\n"2",10,"b"\n"3",11,"a"\n"4",12,"c"\n', "a+b/a/c"),
        ("Order,Item\n1.0000000001E+10,a\n1E+10,b\n1E+10,c\n", "a/b+c"),
        ("a,b,NA\nb,NA,NA\nNA,a,b\n", "a+b/b/NA+a+b"),
        ("5,7,0\n7,0,0\n5,7,9\n9,0,0\n", "5+7/7/5+7+9/9"),
        ("0,1,2\n11,12.0,13.0\n12,,\n13,11.0,\n", "11+12+13/12/13+11"),
        ("a,b,c\na,,c\n,b,\na,,c\n", "a+c/b/a+c"),
        ("a,b\n0,0\n1,0\n0,1\n0,0\n", "/a/b/"),
        ("Order;a;b\n1;0,5;0,0\n2;-1;NaN\n3;;1.234,5\nTotal;1;1\n", "a//b"),
        ("Order,phone,book,tea\n1,2,0,1\n2,0,3,0\n3,0,0,2\n", "phone+tea/book/tea"),
        ("Item 1,Item 2,Item 3\n1,0,1\n0,1,1\n", "Item 1+Item 3/Item 2+Item 3"),
        (
            "cre\u0300me,whole\u00a0milk\nwhole  milk,crème\0,x\n",
            "crème+whole milk/crème+whole milk+x",
        ),
        ("Order,Item\n-----,----\n1,a\n1,b\n", "a+b"),
        ("a,b\n-,-\nx,-\n", "/a"),
        ("Item 2,Item 1\nmilk,tea\n,tea\n", "milk+tea/tea"),
        ("Product A,Product B\nmilk,tea\ntea,\n", "milk+tea/tea"),
        ("Item,Item\nmilk,tea\ntea,\n", "milk+tea/tea"),
        ("Basket\nmilk,tea\ntea,rice,milk\nrice\n", "milk+tea/tea+rice+milk/rice"),
        ("NA,tea\nmilk,NA\nNA\n", "NA+tea/milk+NA/NA"),
        ('Timestamp,Pick\n9:00,"tea, rice"\n9:05,tea\n9:07,"milk, tea"\n', "tea+rice/tea/milk+tea"),
        ("Receipt,tea,milk,Items\n1,1,0,1\n2,1,2,3\n3,0,1,1\n", "tea/tea+milk/milk"),
        ("Order,Item,value\n1,tea,True\n1,milk,False\n2,tea,False\n2,milk,True\n", "tea/milk"),
        ("book,pen\ntea,milk,rice\ntea\nmilk,tea\n", "book+pen/tea+milk+rice/tea/milk+tea"),
        ("Order,Product,Level 1,Level 2\n1,tea,Food,Hot\n1,ice,Food,Cold\n", "tea+ice"),
        ("B1,B2,tea\n1,2,0\n0,3,3\n2,0,1\n", "B1+B2/B2+tea/B1+tea"),
        (
            "Order,Date,Ship date,Item\n1,2024-01-01,2024-01-02,a\n1,2024-01-01,2024-01-03,b\n",
            "a+b",
        ),
        ("Customer,Items\n1,a;b\n1,b;c\n", "a+b/b+c"),
        ("sep=;\nOrder;Item\n1;a,b\n1;c,d\n", "a,b+c,d"),
    ],
)
def test_unambiguous_layouts(read_text, text, expected):
    assert to_item_sets(read_text(text)) == parse_sets(expected)


@pytest.mark.parametrize(
    "text, expected, warning",
    [
        ("1,5\n1,7\n2,5\n3,9\n3,5\n", "5+7/5/9+5", "which column is which"),
        ("1,0,1\n0,1,1\n", "Column 1+Column 3/Column 2+Column 3", "no header"),
        ("Order,Item\n1,a\n,b\n2,a\n", "a+b/a", "order above"),
        ("Order,Item\nA1,a\na1,b\nA1,c\n", "a+c/b", "letter case"),
        ("Sales report\na,b\nb\na\n", "a+b/b/a", "read as a title"),
        ("a,b\nSales report,,\n,,\nb\na\n", "a+b/Sales report/b/a", "titles: “Sales report”"),
        ("a,b\nb\nWeek 2\na\n", "a+b/b/Week 2/a", "titles: “Week 2”"),
        ("Sales report\nCorner shop\na,b\nb\na\n", "Corner shop/a+b/b/a", "titles: “Corner shop”"),
        ("Order,Items\n1,a;b\n2,b\n1,c;a\n", "a+b+c/b", "merged into one basket"),
        ("Order,a,b\n1,1,0\n1,0,1\n2,0,1\n", "a+b/b", "merged into one basket"),
        ("Date,Order,Items\n2024-01-01,1,a;b\n2024-01-02,1,b;c\n", "a+b/b+c", "repeats"),
        ("Order,Item\n1,Tea\n1,tea\n", "Tea+tea", "letter case"),
        ("Member,Date,Item\n1,2024-01-01,a\n1,2024-01-02,b\n", "a/b", "both form the order id"),
        ("Order,a,b,c,Mood\n1,1,0,1,calm\n2,0,1,0,glad\n", "a+c/b", "Left out.*Mood"),
    ],
)
def test_ambiguous_layouts_warn(read_text, text, expected, warning):
    with pytest.warns(UserWarning, match=warning):
        assert to_item_sets(read_text(text)) == parse_sets(expected)


DAILY = "Date,Receipt,Item\n2024-01-01,1,a\n2024-01-01,1,b\n2024-01-02,1,c\n"
TITLED = "shopping\nmilk,tea\ntea,jam\njam,oats\nmilk\n"
GLUED = "milk;tea\ntea;jam;milk\noats,dill\n"
SIZED = 'Order,Items\n1,"eggs, large"\n2,tea\n'


@pytest.mark.parametrize(
    "text, cause, lenient_result",
    [
        ("Order,Item\n2.024E+13,a\n2.024E+13,b\n", "Order ids such as “2.024E.13”", "a+b"),
        ("Order;Item\n7;a\n2,024E+13;a\n2,024E+13;b\n", "rounded", "a/a+b"),
        ("Order,Item\n1,a\n,b\n1,c\n", "no order id on 1 line", "a+c"),
        ("Order,Item\n1,a\nNA,b\n1,c\nNULL,d\n", "no order id on 2 lines", "a+c"),
        (DAILY, "several dates", "a+b+c"),
        (TITLED, "If it is a title", "shopping/milk+tea/tea+jam/jam+oats/milk"),
        ("Corner shop week 12\na,b\nb\na\n", "title_rows=1", "Corner shop week 12/a+b/b/a"),
        ("1,5\n2,7\n1,8\n3,5\n2,9\n", "shape='long' or shape='lines'", "5+8/7+9/5"),
        ("Export\n# Randomization: x\nBasket,Item\n1,a\n", "must be the first line", "a"),
        (GLUED, "“oats,dill”", "milk+tea/tea+jam+milk/oats,dill"),
        (SIZED, "part of the names", "eggs+large/tea"),
        ("a,b,NA\nb,a,c\nc,b,NA\n", "may be padding", "a+b+NA/a+b+c/c+b+NA"),
        ("milk\ntea\n\nmilk\njam\n\ntea\n", "more than one item", "milk/tea/milk/jam/tea"),
        ("ID,Product\n1,a\n2,b\n3,a\n4,c\n", "values repeat", "a/b/a/c"),
        ("Order,Items\n1,a&b\n2,b\n3,a\n4,c&a\n", "joined by", "a&b/b/a/c&a"),
        ("a,b\n0,0\n0,0\n", "Every basket is empty", "/"),
    ],
)
def test_probably_wrong_layouts_are_errors(read_text, text, cause, lenient_result):
    with pytest.raises(PrivacyError, match=f"{cause}.*strict=False"):
        read_text(text)
    with pytest.warns(UserWarning, match=cause):
        assert to_item_sets(read_text(text, strict=False)) == parse_sets(lenient_result)


def test_refuses_rounded_barcodes(read_text):
    with pytest.raises(PrivacyError, match="Items such as “4.00638E.12” were rounded"):
        read_text("Order,EAN\n1,4.00638E+12\n1,96385074\n2,4.00638E+12\n")


@pytest.mark.parametrize(
    "text, options, expected",
    [
        ("1,5\n1,7\n", {"shape": "lines"}, "1+5/1+7"),
        ("caviar\n\na,b\nb\n", {"title_rows": 0}, "caviar/a+b/b"),
        ("a,b\n\nb\n", {"empty_rows": True}, "a+b//b"),
        ("Order,Item\nx,y\n", {"shape": "lines", "header": False}, "Order+Item/x+y"),
        (DAILY, {"columns": {"Date": "order", "Receipt": "order"}}, "a+b/c"),
        (DAILY, {"columns": {"Date": "skip"}}, "a+b+c"),
        (TITLED, {"title_rows": 1}, "milk+tea/tea+jam/jam+oats/milk"),
        (GLUED, {"separator": ";"}, "milk+tea/tea+jam+milk/oats,dill"),
        (SIZED, {"joiner": ";"}, "eggs, large/tea"),
        ("a b\nb\n", {"separator": " "}, "a+b/b"),
        ('Order,Items\n1,"a, b&c"\n', {"joiner": "&"}, "a, b+c"),
        ("Order,Item,Brand\n1,a,p\n1,b,q\n", {"columns": {"Brand": "item"}}, "p+q"),
        (
            "Member,Date,Item\n1,2024-01-01,a\n1,2024-01-02,b\n1,2024-01-01,c\n",
            {"columns": {"Member": "order", "Date": "order"}},
            "a+c/b",
        ),
        ("a,b,c\n1,0,1\n", {"columns": {"c": "skip"}}, "a"),
        ("sex,smokes\nf,no\nm,?\n", {"shape": "values", "header": True}, "sex=f+smokes=no/sex=m"),
        ("crème,tea\n".encode("cp1252"), {"encoding": "cp1252"}, "crème+tea"),
        ("Order,Item\n1,crème\n1,€\n".encode("cp1252"), {"encoding": "cp1252"}, "crème+€"),
        ("crème\ttea\n".encode("utf-16"), {"encoding": "utf-16"}, "crème+tea"),
    ],
)
def test_options(read_text, text, options, expected):
    assert to_item_sets(read_text(text, **options)) == parse_sets(expected)


@pytest.mark.parametrize(
    "text, options, message",
    [
        ("", {}, "empty"),
        ("Order,Item\n", {}, "no baskets"),
        ("crème,tea\n".encode("cp1252"), {}, "Encoding option"),
        ("Order,Item\n1,tea\n1,rice\n\n2,eggs, large\n2,tea\n", {}, "Line 5 has more cells"),
        ("a,b\n1,0\n0,1\n1,maybe\n1,1\n", {}, "Line 4 has “maybe” under “b”"),
        ("a,b\n", {"shape": "round"}, "not one of"),
        ("a,b\n", {"columns": {"c": "item"}}, "no column “c”"),
        ("a\nb\n", {"shape": "long"}, "Order id"),
    ],
)
def test_errors(read_text, text, options, message):
    with pytest.raises(PrivacyError, match=message):
        read_text(text, **options)


def test_fimi_keeps_empty_lines(read_text):
    with pytest.warns(UserWarning, match="ends in an empty line"):
        assert to_item_sets(read_text("@CONVERTED\n\n1 2 \n007\t2\r\n\n", "a.DAT")) == parse_sets(
            "/1+2/007+2/"
        )


def test_orange_basket_syntax(read_text):
    text = '\ufeffmilk, "a, b"=2, tea=0 # remark\n\n# remark\ndx=flu, a;b, C#|class\n'
    assert to_item_sets(read_text(text, "a.basket")) == parse_sets("milk+a, b/dx=flu+a+b+C#+class")


def test_categories_become_groups(read_text):
    table = read_text(
        "Order,Aisle,Product,Department,Payment type\n"
        "1,Milk,skim,Dairy,cash\n1,Cheese,brie,Dairy,cash\n2,Pills,aspirin,Health,card\n"
    )
    assert table.domain["brie"].attributes == {"Group": "Dairy", "Group 2": "Cheese"}
    assert table.metas.tolist() == [["1"], ["2"]]


def test_ordinary_table_is_read_as_attributes(read_text):
    rows = [
        (f"{20 + row % 3}-99", "ab"[row % 2], ["flu", "cold"][row % 5 % 2]) for row in range(200)
    ]
    with pytest.warns(UserWarning, match="column=value"):
        table = read_text("age,ward,diagnosis\n" + "".join(",".join(row) + "\n" for row in rows))
    assert to_item_sets(table) == [{f"age={a}", f"ward={w}", f"diagnosis={d}"} for a, w, d in rows]


def test_rows_beyond_the_sample(read_text):
    text = "a,b\nb\n" * 3000 + "a,b,c,d\n"
    assert to_item_sets(read_text(text))[-3:] == parse_sets("a+b/b/a+b+c+d")
    lines = [f"{order},{item}\n" for item in "ab" for order in range(6000)]
    text = "Order,Item\n" + "".join(lines)
    assert to_item_sets(read_text(text)) == [{"a", "b"}] * 6000
    assert to_item_sets(read_text(f"{text}0,{'long' * 50}"))[0] == {"a", "b", "long" * 50}
    with pytest.raises(PrivacyError, match="Line 12,002 has more cells"):
        read_text(f"{text}0,eggs, large")


def test_associate_mines_the_result(read_text):
    table = read_text("Order,a,b\n1,2,0\n2,1,3\n3,0,0\n")
    assert dict(frequent_itemsets(table.X, 2)) == {frozenset({0}): 2}


def test_table_in_long_shape():
    item = DiscreteVariable("Product", ["tea", "007", "unused"])
    domain = Domain([ContinuousVariable("Order"), item])
    table = read_baskets(Table.from_numpy(domain, [[5, 0], [6, 1], [5, 1], [7, np.nan]]))
    assert to_item_sets(table) == parse_sets("tea+007/007/")
    assert list(table.metas[:, 0]) == ["5", "6", "7"]


def test_table_in_wide_shape():
    domain = Domain(
        [DiscreteVariable("a", ["no", "yes"]), ContinuousVariable("b")],
        metas=[StringVariable("Who")],
    )
    cells = [["yes", 0, "Ann"], ["no", 2, "Bo"], [None, None, "Cy"]]
    assert to_item_sets(read_baskets(Table.from_list(domain, cells))) == parse_sets("a/b/")


def test_stored_zeros_and_nans_are_removed():
    domain = build_table_from_sets([{"a", "b", "c"}]).domain
    stored = sp.csr_matrix(([0, np.nan, 3], [0, 1, 2], [0, 3]))
    assert to_item_sets(read_baskets(Table.from_numpy(domain, stored))) == [{"c"}]


@pytest.mark.parametrize(
    "module, limit",
    [(encoding, "MAX_ITEMS"), (encoding, "MAX_ENTRIES"), (registry, "MAX_FILE_BYTES")],
)
@pytest.mark.parametrize("text", ["a,b,c\nb,c,d,e\n", "Order,Item\n1,a\n1,b\n2,c\n2,d\n"])
def test_limits(read_text, monkeypatch, module, limit, text):
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(PrivacyError, match="limit"):
        read_text(text)


@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from([*"1é,, \n\n\r\t", '"', "\r\n", "2,a\n", "long name " * 5]), max_size=14
    )
)
def test_pandas_and_csv_give_the_same_result(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "alike.csv"
    path.write_bytes(("Order,Item\n" + "".join(pieces)).encode())

    def read_result():
        try:
            with warnings.catch_warnings(action="ignore"):
                table = read_baskets(path, shape="long", separator=",", strict=False)
        except PrivacyError as error:
            return str(error)
        return to_item_sets(table), table.metas.tolist()

    fast_result = read_result()
    with patch.object(rows, "read_csv_columns", return_value=None):
        assert read_result() == fast_result
