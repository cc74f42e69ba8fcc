"""What every method does with identifiers, text, dates, weights and the order of rows."""

from datetime import timedelta, timezone

import numpy as np
import pytest
from Orange.data import ContinuousVariable, Domain, Table, TimeVariable
from Orange.preprocess.transformation import Identity
from support.judging import to_label_rows
from support.releases import build_table
from support.secrets import RULE, THRESHOLDS, draw_columns, get_cells, rate_values

from orangecontrib.privacy import Hierarchy, Node, PrivacyError, hide
from orangecontrib.privacy.core.hiding.registry import METHODS

ROWS = np.arange(1200)
IDENTIFYING = {
    "name": [f"Person {row}" for row in ROWS],
    "note": [f"seen again after {row} days" for row in ROWS],
}

three_methods = pytest.mark.parametrize("method", ["association-removal", "least-damage", "gih"])


@three_methods
def test_a_rated_text_column_with_many_values_is_analysed(method):
    columns = draw_columns()
    illness = columns.pop("illness")
    codes = np.where(illness == "lung", "J44", np.char.add("K", (ROWS % 150).astype(str)))
    data = build_table({"code": codes.tolist()}, **columns)
    release = hide(data, **rate_values("code=J44"), method=method, **THRESHOLDS)
    assert len(release.hidden) and not release.still_minable.any()
    assert any(change.name in ("code", "job") for change in release.columns)
    if METHODS[method].removes_associations:
        assert "code" not in release.data.domain or "J44" not in release.data.get_column("code")


@pytest.mark.parametrize("method", METHODS)
def test_identifiers_and_free_text_are_left_out_and_named(method):
    data = build_table(IDENTIFYING, **draw_columns(), number=ROWS + 1000.0, patient_id=ROWS // 4.0)
    release = hide(data, RULE, method=method, **THRESHOLDS)
    for name in ("name", "note", "number", "patient_id"):
        assert name not in release.data.domain
        assert any(f'"{name}" was left out' in note for note in release.notes)


def test_no_false_cell_stands_beside_a_kept_identifier():
    data = build_table(IDENTIFYING, **draw_columns())
    released = hide(data, RULE, keep_columns=["name"], **THRESHOLDS).data
    original = dict(zip(IDENTIFYING["name"], to_label_rows(data), strict=True))
    pairs = zip(released.get_column("name"), to_label_rows(released), strict=True)
    assert all(row <= original[name] for name, row in pairs)
    with pytest.raises(PrivacyError, match="beside an identifier"):
        hide(data, RULE, keep_columns=["name"], method="least-damage", **THRESHOLDS)


def test_a_kept_column_that_is_rated_and_cannot_be_analysed_is_an_error():
    data = build_table(IDENTIFYING, **draw_columns())
    ratings = {"hierarchy": Hierarchy({Node("note"): {"Privacy": 9}}), "threshold": 7}
    assert "note" not in hide(data, **ratings, **THRESHOLDS).data.domain
    with pytest.raises(PrivacyError, match='"note" is rated'):
        hide(data, RULE, **ratings, keep_columns="note", **THRESHOLDS)


@three_methods
def test_a_dropped_column_takes_along_its_copies(method):
    columns = draw_columns()
    data = build_table(**columns, zip=np.char.add(columns["town"], (ROWS % 3).astype(str)))
    copy = ContinuousVariable("copy", compute_value=Identity(data.domain["town"]))
    data = data.transform(Domain([*data.domain.attributes, copy]))
    released = hide(data, RULE, method=method, drop_columns=["town"], **THRESHOLDS).data
    assert {v.name for v in released.domain} == {"job", "illness", "shift", "age", "sport"}


def test_the_proxies_of_a_dropped_secret_column_are_still_withheld():
    columns = draw_columns()
    is_treated = (columns["illness"] == "lung") & (ROWS % 2 == 0)
    data = build_table(**columns, drug=np.where(is_treated, "inhaler", (ROWS % 3).astype(str)))
    release = hide(data, **rate_values("illness=lung"), drop_columns="illness", **THRESHOLDS)
    assert "illness" not in release.data.domain
    assert not any("drug=inhaler" in row for row in to_label_rows(release.data))


@pytest.mark.parametrize("method", METHODS)
def test_the_order_of_the_rows_does_not_depend_on_the_original_order(method):
    data = build_table(**draw_columns())
    absent = {"rules": "job=clerk -> illness=lung", "support": 0.5, "confidence": 0.99}
    first, second = (hide(t, **absent, method=method) for t in (data, data[ROWS[::-1]]))
    assert not len(first.changes) and np.array_equal(first.data.X, second.data.X)
    assert abs(np.corrcoef(first.original_rows, ROWS)[0, 1]) < 0.1


@three_methods
def test_changes_have_the_original_row_numbers(method):
    data = build_table(**draw_columns())
    release = hide(data, RULE, method=method, **THRESHOLDS)
    expected = {name: get_cells(data, name).astype(object) for name in draw_columns()}
    for (row,), (name, before, after) in zip(release.changes.X, release.changes.metas, strict=True):
        assert expected[name][int(row) - 1] == before
        expected[name][int(row) - 1] = after
    assert release.cost.edits == len(release.changes) > 0
    for name, cells in expected.items():
        assert (get_cells(release.data, name) == cells[release.original_rows]).all()
    in_order = hide(data, RULE, method=method, shuffle_rows=False, **THRESHOLDS)
    assert np.array_equal(in_order.original_rows, ROWS)


@three_methods
def test_a_date_column_keeps_its_time_zone(method):
    data, variable = build_table(**draw_columns()), TimeVariable("seen", have_date=1, have_time=1)
    variable.timezone = timezone(timedelta(hours=9))
    data = data.add_column(variable, 1.7e9 + ROWS % 50 * 3600.0)
    released = hide(data, RULE, method=method, **THRESHOLDS).data
    assert sorted(get_cells(released, "seen")) == sorted(get_cells(data, "seen"))
    assert get_cells(released, "seen")[0].endswith("+0900")


def test_whole_number_weights_count_as_repeated_rows():
    data, weights = build_table(**draw_columns()), ROWS % 3
    weighted = Table.from_numpy(data.domain, data.X, W=weights.astype(float))
    release = hide(weighted, RULE, **THRESHOLDS)
    assert np.array_equal(
        release.data.X, hide(data[ROWS.repeat(weights)], RULE, **THRESHOLDS).data.X
    )
    assert weights[release.changes.X[:, 0].astype(int) - 1].all()
    with pytest.raises(PrivacyError, match="whole numbers"):
        hide(Table.from_numpy(data.domain, data.X, W=weights + 0.5), RULE, **THRESHOLDS)


def test_a_seed_repeats_a_release_and_none_draws_a_new_one():
    data = build_table(**draw_columns())
    first, second, third, fourth = (
        hide(data, RULE, seed=s, **THRESHOLDS) for s in (3, 3, None, None)
    )
    assert np.array_equal(first.data.X, second.data.X)
    assert not np.array_equal(third.data.X, fourth.data.X)


@pytest.mark.parametrize(
    "options", [{"edit": "replace"}, {"max_replaced": 0.5}, {"specific_forms": False}]
)
def test_the_options_of_threshold_hiding_select_it(options):
    release = hide(build_table(**draw_columns()), RULE, **options, **THRESHOLDS)
    assert release.options.method == "least-damage"


@pytest.mark.parametrize(
    "options, message",
    [
        ({"edit": "shuffle"}, "Unknown edit"),
        ({"method": "magic"}, "Unknown method"),
        ({"margin": 10}, "margin"),
        ({"margin": "0.1"}, "margin"),
        ({"seed": -1}, "seed"),
        ({"seed": 0.5}, "seed"),
        ({"shuffle_rows": "no"}, "shuffle_rows"),
        ({"keep_columns": ["nothing"]}, 'no column "nothing"'),
        ({"keep_columns": ["job"], "drop_columns": ["job"]}, "in both"),
        ({"threshold": 7}, "needs a hierarchy"),
        ({"threshold": 7, "hierarchy": Hierarchy(), "function": "random"}, "baseline"),
        ({"rules": "job -> illness", "method": "gih"}, "Only association removal"),
    ],
)
def test_invalid_options_are_refused(options, message):
    with pytest.raises(PrivacyError, match=message):
        hide(build_table(**draw_columns()), **{"rules": RULE} | options, **THRESHOLDS)
