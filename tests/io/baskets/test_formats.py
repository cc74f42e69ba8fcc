"""Formats that declare themselves by extension or signature."""

import gzip
import json

import numpy as np
import pytest
from Orange.data import DiscreteVariable, Domain, StringVariable, Table
from Orange.data.io import FileFormat
from support.baskets import build_table_from_sets, to_item_sets

from orangecontrib.privacy import PrivacyError, read_baskets, write_baskets
from orangecontrib.privacy.io import files

ARFF_HEADER = """% A comment
@RELATION shop
@ATTRIBUTE order_id INTEGER
@attribute 'green tea' {t}
@attribute "it's" { no, yes }  % Another comment
@attribute jam numeric
@attribute total {low,'very high'}
@attribute note string
@attribute day date 'yyyy-MM-dd'

@data
"""


def read_content(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [sorted(basket) for basket in to_item_sets(read_baskets(tmp_path / name, **options))]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_shared_inputs(shared):
    cases = json.loads((shared / "inputs" / "expected.json").read_text("utf-8"))
    cases = {name: case["baskets"] for name, case in cases.items() if "baskets" in case}
    actual = {name: to_item_sets(read_baskets(shared / "inputs" / name)) for name in cases}
    assert cases and actual == {name: list(map(set, baskets)) for name, baskets in cases.items()}


@pytest.mark.parametrize("name", ["shop.arff", "shop.txt"])
def test_dense_arff(tmp_path, name):
    data = "1,t,no,2,low,'a, b',2024-01-01\n% skipped\n2, ?, yes, 0, 'very high', ?, ?, {2}\n"
    assert read_content(tmp_path, name, ARFF_HEADER + data) == [
        ["green tea", "jam", "total=low"],
        ["it's", "total=very high"],
        ["it's", "total=very high"],
    ]


def test_sparse_arff_omits_first_values(tmp_path):
    data = "{0 1, 1 t, 3 1.5}\n{2 yes, 4 'very high'}\n{4 ?}\n{}\n"
    assert read_content(tmp_path, "shop.arff", ARFF_HEADER + data) == [
        ["green tea", "jam", "total=low"],
        ["it's", "total=very high"],
        [],
        ["total=low"],
    ]


@pytest.mark.parametrize("line", ["1,t", "{9 t}", "{1}", "{1 t}, {0.5}"])
def test_invalid_arff_names_the_line(tmp_path, line):
    with pytest.raises(PrivacyError, match="Line 12 is not valid ARFF"):
        read_content(tmp_path, "shop.arff", ARFF_HEADER + line)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "name, content",
    [
        ("names.txt", "@CONVERTED_FROM_TEXT\n@ITEM=7=1\n@ITEM=8=2\n@ITEM=9=3\n7 8\n9\n"),
        ("utilities.txt", "# comment\n1 2:7:3 4\n3:-5:-5\n"),
        ("sequences.txt", "2 -1 1 2 -1 -2\n3 -1 -2\n"),
        ("timed.txt", "<0> 2 -1 <4> 1 -1 -2\n<1> 3 -1 -2\n"),
        ("utility-sequences.txt", "1[5] 2[1] -1 -2 SUtility:6\n3[2] -1 -2 SUtility:2\n"),
        ("compressed.dat.gz", gzip.compress(b"1 2\n3\n")),
        ("compressed.csv.GZ", gzip.compress(b"Order,Item\nA,1\nB,3\nA,2\n")),
        ("unicode.txt", "Order\tItem\r\nA\t1\r\nA\t2\r\nB\t3\r\n".encode("utf-16")),
        ("big-endian.txt", "\ufeff1\t2\r\n3\r\n".encode("utf-16-be")),
        ("comma.dat", "Order,Item\nA,1\nA,2\nB,3\n"),
        ("metas.basket", "1=2; 2 # comment\n3\t4=0\n"),
        ("tuples.txt", "('1', '2')\n('3',)\n"),
        ("tuples.csv", "id,items\n0,\"('1', '2')\"\n1,\"('3',)\"\n"),
        ("number-tuples.csv", 'id,items\n0,"(1, 2)"\n1,"(3,)"\n'),
        ("sets.csv", ",0\n0,\"{'1', '2'}\"\n1,{'3'}\n"),
        ("arrays.csv", ",0\n0,['1' '2']\n1,['3']\n"),
        ("index.csv", ",0,1\n0,1,2.0\n1,3,\n"),
        ("one-hot.csv", ",1,2,3\n0,True,True,False\n1,False,False,True\n"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_same_baskets_in_each_format(tmp_path, name, content):
    assert read_content(tmp_path, name, content) == [["1", "2"], ["3"]]


def test_comma_in_a_fimi_item(tmp_path):
    assert read_content(tmp_path, "a.dat", "a b\n1,5l a\nb\n") == [["a", "b"], ["1,5l", "a"], ["b"]]


@pytest.mark.parametrize("name", ["orders.csv", "orders.tab", "orders.xlsx"])
@pytest.mark.parametrize("is_meta", [False, True])
def test_save_data_annotations(tmp_path, name, is_meta):
    item = DiscreteVariable("Item", ["green tea", "jam"])
    if is_meta:
        domain = Domain([item], metas=[StringVariable("Order")])
        rows = [["jam", "A"], ["green tea", "A"], ["jam", "B"]]
    else:
        domain = Domain([DiscreteVariable("Order", ["A", "B"]), item])
        rows = [["A", "jam"], ["A", "green tea"], ["B", "jam"]]
    path = tmp_path / name
    FileFormat.writers[path.suffix].write(str(path), Table.from_list(domain, rows), True)
    assert to_item_sets(read_baskets(path)) == [{"jam", "green tea"}, {"jam"}]


def test_gzip_limit_applies_to_the_uncompressed_size(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_GZIP_BYTES", 1_000_000)
    with pytest.raises(PrivacyError, match="limit of 1 MB"):
        read_content(tmp_path, "large.dat.gz", gzip.compress(b"1 2\n" * 300_000))


@pytest.mark.parametrize(
    "content", [b"1 2\n", gzip.compress(b"1 2\n" * 99)[:-12]], ids=["plain", "cut"]
)
def test_damaged_gzip(tmp_path, content):
    with pytest.raises(PrivacyError, match="cannot be read"):
        read_content(tmp_path, "damaged.dat.gz", content)


@pytest.mark.parametrize("name", ["a.arff", "a.csv.gz"])
def test_read_only_formats_are_not_written(tmp_path, name):
    with pytest.raises(PrivacyError, match="can only be read"):
        write_baskets(build_table_from_sets([{"a"}]), tmp_path / name)


def test_weights_in_a_saved_table_are_not_ignored(tmp_path):
    domain = Domain([DiscreteVariable(name, ["no", "yes"]) for name in ("a", "b")])
    table = Table.from_numpy(domain, [[1, 0], [1, 1]], W=np.array([2.0, 1.0]))
    FileFormat.writers[".csv"].write(str(tmp_path / "a.csv"), table, True)
    with pytest.raises(PrivacyError, match="row weights"):
        read_baskets(tmp_path / "a.csv")
    assert to_item_sets(read_baskets(table)) == [{"a"}, {"a"}, {"a", "b"}]
