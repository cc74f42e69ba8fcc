import datetime
import os

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orangecontrib.privacy import PrivacyError
from orangecontrib.privacy.io.saving import write_rows
from orangecontrib.privacy.io.sheets import find_separator, open_sheet, read_rows

texts = st.text("a1 ,;|\t\n\"'=+-@é_x", min_size=1, max_size=5).map(str.strip).filter(bool)


@given(
    st.lists(st.lists(texts, min_size=1, max_size=4), min_size=1, max_size=4),
    st.sampled_from([".csv", ".tsv", ".xlsx"]),
)
def test_round_trip(tmp_path_factory, rows, suffix):
    path = tmp_path_factory.getbasetemp() / f"sheet{suffix}"
    write_rows(path, rows)
    assert [row.cells for row in read_rows(path)] == rows


@pytest.mark.parametrize(
    "text, separator",
    [
        ("a;b\nx;1,5\ny;2,5\n", ";"),
        ("a; b\nx; 1,5\ny; 2,5\n", ";"),
        ("a,b\n1,x; y\n2,x;y;z\n", ","),
        ("a\tb\neggs, large\n", "\t"),
        ("Smith, J;Doe, J\nDoe, J\nLee, K;Doe, J;Smith, J\n", ";"),
        ('"a;b",c\n"d;e;f"\n', ","),
        ("a|b\nc|d\n", "|"),
        ("a\nb\n", ","),
    ],
)
def test_separator(text, separator):
    assert find_separator(text) == separator


def test_line_numbers(tmp_path):
    (tmp_path / "a.csv").write_bytes(b'\xef\xbb\xbfsep=;\r\n a ;"b\r\nc";\r\n;;\r\n007\r\n')
    assert read_rows(tmp_path / "a.csv") == [(2, ["a", "b\r\nc"]), (5, ["007"])]


def test_workbook_cells_read_as_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["A cover sheet"])
    sheet = book.create_sheet("Data")
    sheet.append([])
    sheet.append([7, 7.0, 1.5, True, datetime.datetime(2024, 3, 1), None, "007"])
    sheet["A2"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    shown = ["007", "7", "1.5", "TRUE", "2024-03-01", "", "007"]
    assert read_rows(tmp_path / "a.xlsx") == [(2, shown)]
    with pytest.raises(PrivacyError, match="no sheet called"):
        open_sheet(tmp_path / "a.xlsx", worksheet="Other")


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("a.csv", b'a,b\nc,"d\ne,f\n', "on line 2 .* never closed"),
        ("a.csv", "é".encode("cp1252"), "Encoding option"),
        ("a.csv", "a,b".encode("utf-16-le"), "Encoding option"),
        ("a.xlsx", b"a,b", "cannot be read as an Excel workbook"),
        ("a.xls", b"a,b", "cannot be read as an Excel workbook"),
    ],
    ids=range(5),
)
def test_bad_files(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(PrivacyError, match=message):
        read_rows(tmp_path / name)


def test_limit_counts_a_workbook_uncompressed(tmp_path):
    write_rows(tmp_path / "a.xlsx", [["a" * 30_000]] * 4)
    with pytest.raises(PrivacyError, match="limit"):
        read_rows(tmp_path / "a.xlsx", max_bytes=50_000)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_failed_write_keeps_the_existing_file(tmp_path, name):
    def generate_rows():
        yield ["a"]
        raise OSError(28, "No space left on device")

    path = tmp_path / name
    path.write_text("old")
    with pytest.raises(PrivacyError, match="No space left"):
        write_rows(path, generate_rows())
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_private_file_stays_private(tmp_path):
    path = tmp_path / "a.csv"
    path.touch(0o600)
    write_rows(path, [["a", 1.5, float("nan"), 2]])
    assert (path.stat().st_mode & 0o777, path.read_text("utf-8-sig")) == (0o600, "a,1.5,,2\n")
