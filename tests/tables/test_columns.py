"""Column classification, and the categorical view of a table."""

import numpy as np
import pytest
from Orange.data import Table
from Orange.preprocess import Discretize
from Orange.preprocess.discretize import EqualFreq
from support.releases import build_table

from orangecontrib.privacy.core.data.columns import ColumnKind
from orangecontrib.privacy.core.data.transactions import Item
from orangecontrib.privacy.tables.columns import ColumnAnalysis
from orangecontrib.privacy.tables.data import format_column

ROWS = np.arange(1000)


@pytest.mark.parametrize(
    "name, cells, expected",
    [
        ("code", [f"F{row % 300}" for row in ROWS], ColumnKind.CATEGORICAL),
        ("who", [f"Person {row}" for row in ROWS], ColumnKind.IDENTIFIER),
        ("PatientID", [f"P{row // 5}" for row in ROWS], ColumnKind.IDENTIFIER),
        ("mail", [f"{r}@example.org" if r < 200 else "none" for r in ROWS], ColumnKind.IDENTIFIER),
        ("note", [f"seen again after {row} days" for row in ROWS], ColumnKind.FREE_TEXT),
        ("number", ROWS * 7.0, ColumnKind.IDENTIFIER),
        ("patient_id", ROWS // 5 * 1.0, ColumnKind.IDENTIFIER),
        ("paid", ROWS % 90 * 1.0, ColumnKind.NUMERIC),
        ("weight", ROWS / 7, ColumnKind.NUMERIC),
    ],
)
def test_column_kinds(name, cells, expected):
    other = {"other": ["x"] * len(ROWS)}
    is_text = isinstance(cells, list)
    table = (
        build_table({name: cells}, **other) if is_text else build_table(**{name: cells}, **other)
    )
    analysis = ColumnAnalysis.from_table(table)
    assert analysis.kinds == {"other": ColumnKind.CATEGORICAL, name: expected}
    view = analysis.encode_table(table)
    assert (name in view.domain) != expected.is_identifying
    assert all(v.is_discrete for v in (*view.domain.variables, *view.domain.metas))


def test_bins_are_those_of_equal_frequency_discretization():
    table = Table("heart_disease")
    analysis = ColumnAnalysis.from_table(table)
    view, expected = analysis.encode_table(table[:50]), Discretize(EqualFreq(4))(table)[:50]
    assert len(analysis.bins) == 5
    for name in analysis.bins:
        assert format_column(view, view.domain[name]) == format_column(
            expected, expected.domain[name]
        )


def test_a_named_number_makes_its_column_categorical():
    table = build_table(code=ROWS % 30 * 1.0, size=ROWS % 40 * 1.0)
    items = [Item("code", "17"), Item("size", "< 9.5")]
    view = ColumnAnalysis.from_table(table).with_named_values(table, items).encode_table(table)
    assert "17" in view.domain["code"].values and len(view.domain["size"].values) == 4
