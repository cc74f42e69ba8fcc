"""Randomization parameters, empty baskets and unused items survive saving and reading."""

import csv

import numpy as np
import openpyxl
import pytest
from support.baskets import build_table_from_sets, to_item_sets

from orangecontrib.privacy import PrivacyError, estimate_supports, read_baskets, write_baskets
from orangecontrib.privacy.tables.randomized import RANDOMIZATION, get_randomization

PARAMETERS = "cut-and-paste, cut-off 2 of 3, rho 0.25"
BASKETS = [set(), {"tea", "crème"}, {"tea"}, {"jam", "tea"}, set()]
UNUSED_ITEMS = ["=oats", "007", "rye"]
SHAPES = ["lines", "long", "joined", "wide"]


def build_randomized_table():
    table = build_table_from_sets(BASKETS, None, UNUSED_ITEMS)
    table.attributes[RANDOMIZATION] = PARAMETERS
    return table


def assert_restored(table):
    original = build_randomized_table()
    assert get_randomization(table) == PARAMETERS
    assert to_item_sets(table) == BASKETS
    assert set(table.domain.attributes) == set(original.domain.attributes)
    itemsets = [["tea"], ["rye"], ["007", "jam"]]
    assert np.allclose(estimate_supports(table, itemsets), estimate_supports(original, itemsets))


@pytest.mark.filterwarnings("ignore:The file ends")
@pytest.mark.parametrize(
    "suffix, shape",
    [(".dat", "lines"), (".basket", "lines")]
    + [(suffix, shape) for suffix in (".csv", ".tsv", ".xlsx") for shape in SHAPES],
)
def test_round_trip(tmp_path, suffix, shape):
    path = tmp_path / f"release{suffix}"
    write_baskets(build_randomized_table(), path, shape=shape)
    assert list(tmp_path.iterdir()) == [path]
    assert_restored(read_baskets(path))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("separator", [",", ";", "\t", None])
def test_resave_in_a_spreadsheet(tmp_path, shape, separator):
    write_baskets(build_randomized_table(), tmp_path / "release.csv", shape=shape)
    with open(tmp_path / "release.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    rows = [row + [""] * (max(map(len, rows)) - len(row)) for row in rows]
    path = tmp_path / ("resaved.csv" if separator else "resaved.xlsx")
    if separator:
        with open(path, "w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file, delimiter=separator).writerows(rows)
    else:
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append([int(cell) if cell in set("012345") else cell for cell in row])
        workbook.save(path)
    assert_restored(read_baskets(path))


def test_table_input_keeps_the_parameters():
    assert_restored(read_baskets(build_randomized_table()))


def test_row_weights_repeat_baskets(tmp_path):
    table = build_table_from_sets([{"tea"}, {"jam", "tea"}, {"secret"}])
    with table.unlocked_reference():
        table.W = np.array([2.0, 1.0, 0.0])
    write_baskets(table, tmp_path / "weighted.csv")
    assert to_item_sets(read_baskets(tmp_path / "weighted.csv")) == [
        {"tea"},
        {"tea"},
        {"jam", "tea"},
    ]
    assert "secret" not in (tmp_path / "weighted.csv").read_text()
    with table.unlocked_reference():
        table.W = np.array([0.5, 1.0, 1.0])
    with pytest.raises(PrivacyError, match="whole numbers"):
        write_baskets(table, tmp_path / "weighted.csv")
