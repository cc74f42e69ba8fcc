import numpy as np
import pandas as pd
import pytest
from Orange.data import Table
from support.brute import to_row_sets

from orangecontrib.privacy import PrivacyError
from orangecontrib.privacy.tables.data import format_column, is_baskets, to_transactions
from orangecontrib.privacy.tables.inputs import to_table


def get_rows(data):
    return to_row_sets(to_transactions(to_table(data)))


def test_a_table_is_returned_unchanged():
    table = Table("titanic")
    assert to_table(table) is table


def test_baskets_keep_empty_rows_and_skip_missing_items():
    baskets = [["milk", " bread", "milk"], (), {7, np.int64(12)}, [None, np.nan, "", 7.0], []]
    assert get_rows(iter(baskets)) == [{"milk", "bread"}, set(), {"7", "12"}, {"7"}, set()]
    assert is_baskets(to_table(baskets)) and to_table(baskets).X.max() == 1
    assert not len(to_table([]))


@pytest.mark.parametrize("dtype", [bool, pd.SparseDtype(bool, False)])
def test_a_boolean_frame_is_baskets(dtype):
    frame = pd.DataFrame({"milk": [True, False, True], 7: [True, False, False]}).astype(dtype)
    assert get_rows(frame) == [{"milk", "7"}, set(), {"milk"}]


def test_columns_are_converted_by_dtype_and_the_index_is_ignored():
    frame = pd.DataFrame(
        {
            "month": ["May", "May", None, "May"],
            "code": ["007", "007", "", "007"],
            "size": pd.Categorical(["S", "L", "S", None], ["S", "L"]),
            "smokes": pd.array([True, None, False, True], dtype="boolean"),
            "age": pd.array([30, None, 41, 52], dtype="Int64"),
            "day": pd.to_datetime(["2020-01-02", None, "2020-01-03", "2020-01-03"]),
            "name": ["a", "b", "c", None],
        },
        index=["w", "x", "x", "z"],
    )
    original, table = frame.copy(), to_table(frame)
    assert {name: format_column(table, table.domain[name]) for name in frame} == {
        "month": ["May", "May", "", "May"],
        "code": ["007", "007", "", "007"],
        "size": ["S", "L", "S", ""],
        "smokes": ["True", "", "False", "True"],
        "age": ["30", "", "41", "52"],
        "day": ["2020-01-02", "", "2020-01-03", "2020-01-03"],
        "name": ["a", "b", "c", ""],
    }
    assert table.domain["size"].values == ("S", "L") and table.domain["day"].is_time
    assert [variable.name for variable in table.domain.metas] == ["name"]
    assert len(table.domain.attributes) == 6 and frame.equals(original)
    assert not len(to_table(frame[:0]))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("shop.csv", "not str"),
        (None, "not NoneType"),
        ({"a": [1]}, "not dict"),
        (np.eye(2), "not ndarray"),
        (["bread", "milk"], "Basket 1"),
        ([["bread"], [["milk"]]], "Basket 2"),
        (pd.DataFrame(), "must have columns"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), "several columns"),
        (pd.DataFrame({"x": [1, np.inf]}), "infinite"),
    ],
)
def test_invalid_data_is_rejected(data, message):
    with pytest.raises(PrivacyError, match=message):
        to_table(data)
