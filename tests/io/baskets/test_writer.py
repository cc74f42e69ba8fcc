import csv
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from Orange.data import Table
from support.baskets import build_table_from_sets, to_item_sets

from orangecontrib.privacy import PrivacyError, read_baskets, write_baskets
from orangecontrib.privacy.io.baskets import writer
from orangecontrib.privacy.tables.cells import normalize_text
from orangecontrib.privacy.tables.data import UNKNOWN_ITEMS, to_transactions

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SHAPES = ["lines", "long", "joined", "wide"]
BASKETS = [set(), {"007", "eggs, large"}, {"NA"}, set(), {"crème", "=1+1", "007"}, set()]
AMBIGUOUS_NAMES = (
    "0 1 2 007 1.0 NA ? t yes Order Product Basket Total =x '=x @a #a a;b a|b a,b [a] {a} sep=;"
)
names = st.sampled_from([*AMBIGUOUS_NAMES.split(), "Item 2", "eggs, large", '12" pizza']) | (
    st.text(min_size=1, max_size=5).map(normalize_text).filter(bool)
)


def generate_baskets(items):
    return st.lists(items, min_size=1, max_size=6).flatmap(
        lambda pool: st.lists(st.sets(st.sampled_from(pool)), min_size=1, max_size=8)
    )


def read_cells(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=40)
@given(baskets=generate_baskets(names), suffix=st.sampled_from([".csv", ".csv", ".tsv", ".xlsx"]))
def test_round_trip(tmp_path_factory, shape, baskets, suffix):
    path = tmp_path_factory.getbasetemp() / f"round{suffix}"
    write_baskets(build_table_from_sets(baskets), path, shape=shape)
    assert to_item_sets(read_baskets(path)) == baskets


@given(
    baskets=generate_baskets(st.text("ab01#@%=é'", min_size=1, max_size=3)),
    suffix=st.sampled_from([".dat", ".basket"]),
)
def test_round_trip_of_plain_formats(tmp_path_factory, baskets, suffix):
    path = tmp_path_factory.getbasetemp() / f"round{suffix}"
    write_baskets(build_table_from_sets(baskets), path)
    assert to_item_sets(read_baskets(path)) == baskets


def test_plain_lines_unless_a_basket_is_empty(tmp_path):
    write_baskets(build_table_from_sets([{"tea", "milk"}, {"tea"}]), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes() == b"milk,tea\ntea\n"
    write_baskets(build_table_from_sets([{"tea"}, set()]), tmp_path / "a.csv")
    assert read_cells(tmp_path / "a.csv") == [["Basket", "Item 1"], ["1", "tea"], ["2"]]


def test_orange_reads_our_basket_file(tmp_path):
    baskets = [{"eggs, large", "dx=flu"}, {"a;b", "#1", '12" pizza', "crème"}]
    write_baskets(build_table_from_sets(baskets), tmp_path / "a.basket")
    assert to_item_sets(Table(str(tmp_path / "a.basket"))) == baskets


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_nothing_else_is_written(tmp_path, shape, suffix):
    table = build_table_from_sets(
        [{"tea"}, {"tea", "milk"}], {"SecretId": ["secret1", "secret2"]}, ["secret"]
    )
    table.domain["tea"].attributes["Group"] = table.name = table.attributes["a"] = "secret"
    path = tmp_path / f"a{suffix}"
    write_baskets(table, path, shape=shape)
    content = path.read_bytes()
    if suffix == ".xlsx":
        with zipfile.ZipFile(path) as archive:
            content = b"".join(map(archive.read, archive.namelist()))
    assert b"milk" in content and b"secret" not in content.lower()
    assert list(tmp_path.iterdir()) == [path]


def test_output_is_independent_of_column_order(tmp_path):
    for name, first in ("a.csv", ["tea"]), ("b.csv", ["milk"]):
        write_baskets(
            build_table_from_sets([{"tea", "milk"}], unused_items=first),
            tmp_path / name,
            shape="wide",
        )
    assert read_cells(tmp_path / "a.csv") == read_cells(tmp_path / "b.csv")


@pytest.mark.parametrize("shape", SHAPES)
def test_order_ids_when_asked(tmp_path, shape):
    ids = ["007", "7", "=A1", "x;y", "Total", "NA"]
    write_baskets(
        build_table_from_sets(BASKETS, {"Receipt": ids}),
        tmp_path / "a.csv",
        shape=shape,
        order_ids=True,
    )
    back = read_baskets(tmp_path / "a.csv")
    assert (to_item_sets(back), list(back.metas[:, 0])) == (BASKETS, ids)


@pytest.mark.parametrize("shape", SHAPES)
def test_unknown_items_need_a_choice(tmp_path, shape):
    baskets, path = [{"tea"}, set(), {"milk", "tea"}], tmp_path / "a.csv"
    table = build_table_from_sets(
        baskets, {UNKNOWN_ITEMS: ["", 'milk,"a, b"', "insulin"]}, ["insulin", "a, b"]
    )
    with pytest.raises(PrivacyError, match="unknown items"):
        write_baskets(table, path, shape=shape)
    write_baskets(table, path, shape=shape, unknown="omit")
    assert to_item_sets(read_baskets(path)) == baskets
    assert "insulin" not in path.read_text("utf-8")
    write_baskets(table, path, shape=shape, unknown="list")
    back = read_baskets(path)
    assert to_item_sets(back) == baskets
    assert to_transactions(back).unknown.toarray().tolist() == [
        [0, 0, 0, 0],
        [1, 0, 1, 0],
        [0, 1, 0, 0],
    ]


@pytest.mark.parametrize("shape", SHAPES)
def test_formulas_are_escaped(tmp_path, shape):
    table = build_table_from_sets([{"=1+1", "007"}, {"@SUM(A1)"}, {"-2+3"}, {"+A1"}])
    write_baskets(table, tmp_path / "a.csv", shape=shape)
    assert not any(
        c.startswith(tuple("=@+-")) for row in read_cells(tmp_path / "a.csv") for c in row
    )
    write_baskets(table, tmp_path / "a.xlsx", shape=shape)
    rows = openpyxl.load_workbook(tmp_path / "a.xlsx").active.iter_rows()
    assert {c.data_type for row in rows for c in row if c.value not in (None, 0, 1)} == {"s"}


def test_dense_zeros_and_ones_are_baskets(tmp_path):
    sparse = build_table_from_sets(BASKETS)
    write_baskets(Table.from_numpy(sparse.domain, sparse.X.toarray()), tmp_path / "a.csv")
    assert to_item_sets(read_baskets(tmp_path / "a.csv")) == BASKETS


@pytest.mark.parametrize(
    "table, name, options, message",
    [
        (build_table_from_sets([{"whole milk"}]), "a.dat", {}, "names with spaces"),
        (build_table_from_sets([{"a,b"}]), "a.dat", {}, "would not read back"),
        (build_table_from_sets([{"a"}]), "a.basket", {"shape": "long"}, "one basket a line"),
        (build_table_from_sets([{"a b", "a  b"}]), "a.csv", {}, "differ by more than spaces"),
        (build_table_from_sets([{"a"}]), "a.csv", {"order_ids": True}, "no column of order ids"),
        (
            build_table_from_sets([{"a"}], {"Id": [""]}),
            "a.csv",
            {"order_ids": True},
            "Basket 1 has no",
        ),
        (
            build_table_from_sets([{"a"}, {"b"}], {"Id": ["1", "1"]}),
            "a.csv",
            {"order_ids": "Id", "shape": "long"},
            "share an order id",
        ),
        (build_table_from_sets([{"a"}]), "a.xls", {}, "saved as .xlsx"),
        (build_table_from_sets([{"a"}]), "a.csv", {"shape": "round"}, "not one of"),
        (Table("titanic"), "a.csv", {}, "does not hold baskets"),
    ],
)
def test_refusal_keeps_the_existing_file(tmp_path, table, name, options, message):
    path = tmp_path / name
    path.write_text("old")
    with pytest.raises(PrivacyError, match=message):
        write_baskets(table, path, **options)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.dat"])
def test_cancelling_keeps_the_existing_file(tmp_path, name):
    def cancel_task(done):
        if done > 0.1:
            raise Cancelled

    class Cancelled(Exception):
        pass

    path = tmp_path / name
    path.write_text("old")
    with pytest.raises(Cancelled):
        write_baskets(
            build_table_from_sets([{str(n)} for n in np.arange(1500) % 7]),
            path,
            progress=cancel_task,
        )
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_limit_of_wide_files(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "MAX_WIDE_CELLS", 10)
    with pytest.raises(PrivacyError, match="limit is 10"):
        write_baskets(build_table_from_sets(BASKETS), tmp_path / "a.csv", shape="wide")


@pytest.mark.parametrize("stem", ["", "item "])
def test_long_basket_beyond_the_sample(tmp_path, stem):
    baskets = [set(), {f"{stem}5", f"{stem}7"}] * 2600 + [{f"{stem}{n}" for n in range(40)}]
    write_baskets(build_table_from_sets(baskets), tmp_path / "a.csv")
    assert to_item_sets(read_baskets(tmp_path / "a.csv")) == baskets
