"""`save_release` and `save_review_report`."""

import csv
import gc
import hashlib
import pickle
import weakref
from collections import Counter
from functools import cache
from html import escape

import numpy as np
import openpyxl
import pytest
from Orange.data import (
    ContinuousVariable,
    DiscreteVariable,
    Domain,
    StringVariable,
    Table,
    TimeVariable,
)
from support.baskets import build_table_from_sets, to_item_sets
from support.shop import build_shop, pick_rules

from orangecontrib.privacy import (
    PrivacyError,
    anonymize,
    hide,
    randomize,
    read_baskets,
    save_release,
    save_review_report,
)
from orangecontrib.privacy.io import saving, table_files
from orangecontrib.privacy.scripting.provenance import RELEASES

SECRET = "illness=<b>flu -> work=absent"
SUFFIXES = ["csv", "tsv", "xlsx"]

pytestmark = pytest.mark.filterwarnings("ignore:Left out", "ignore:Too few baskets")


@cache
def build_patients(row_count=600):
    random = np.random.default_rng(0)
    illness = random.integers(0, 3, row_count)
    work = np.where(random.random(row_count) < np.where(illness == 0, 0.85, 0.15), 0, 1)
    columns = [
        DiscreteVariable("illness", ["<b>flu", "cold", "=none"]),
        DiscreteVariable("work", ["absent", "present"]),
        DiscreteVariable("town", ["007", "Århus"]),
        ContinuousVariable("weight"),
    ]
    cells = [illness, work, random.integers(0, 2, row_count), random.normal(70, 9, row_count)]
    names = np.array([[f"P{index}"] for index in range(row_count)], dtype=object)
    domain = Domain(columns, metas=[StringVariable("patient")])
    return Table.from_numpy(domain, np.column_stack(cells), metas=names)


def hide_secret(secrets=(SECRET,), **options):
    return hide(build_patients(), list(secrets), support=0.1, confidence=0.7, **options)


def read_cells(path):
    """Read a file without the add-on's readers."""
    if path.suffix == ".xlsx":
        sheet = openpyxl.load_workbook(path).active
        assert all(cell.data_type != "f" for row in sheet for cell in row)
        return [["" if cell is None else cell for cell in row] for row in sheet.values]
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


def build_report(release, directory, **options):
    saved = save_release(release, directory / "release.csv")
    save_review_report(saved, directory / "review.html", **options)
    return (directory / "review.html").read_text("utf-8")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_cells_keep_their_type_under_one_header_row(tmp_path, suffix):
    domain = Domain(
        [
            ContinuousVariable("=n"),
            DiscreteVariable("code", ["007"]),
            TimeVariable("day", have_date=1),
        ],
        metas=[StringVariable("text")],
    )
    cells = np.array([[-1.5, 0, 86400], [np.nan, np.nan, np.nan]])
    table = Table.from_numpy(domain, cells, metas=np.array([["=1+1"], ['a,"\nb']], dtype=object))
    saved = save_release(table, tmp_path / f"a.{suffix}")
    prefix, number = ("", -1.5) if suffix == "xlsx" else ("'", "-1.5")
    assert read_cells(saved.path) == [
        [f"{prefix}=n", "code", "day", "text"],
        [number, "007", "1970-01-02", f"{prefix}=1+1"],
        ["", "", "", 'a,"\nb'],
    ]
    assert not saved.is_verified and list(tmp_path.iterdir()) == [saved.path]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_release_is_verified_and_its_note_names_nothing(tmp_path, suffix):
    saved = save_release(hide_secret().data, tmp_path / f"a.{suffix}")
    assert saved.is_verified and len(read_cells(saved.path)) == 601
    note = saved.note_path.read_text("utf-8")
    assert hashlib.sha256(saved.path.read_bytes()).hexdigest() in note
    assert "can be false" in note
    assert not [name for name in ("illness", "flu", "work", "town", "patient") if name in note]


def test_note_reports_true_cells_unless_an_earlier_step_changed_some(tmp_path):
    def read_note(release):
        return save_release(release, tmp_path / "a.csv").note_path.read_text("utf-8")

    assert "No false value" in read_note(hide_secret(allow_false_cells=False))
    assert "No false value" in read_note(anonymize(build_patients(), ["town", "weight"], 5))
    assert "can be false" in read_note(anonymize(hide_secret().data, ["town", "weight"], 5))


@pytest.mark.parametrize(
    ("secret", "options", "expected"),
    [
        ("work=present", {}, False),  # The column is left out, or its rows are.
        (SECRET, {"method": "gih"}, False),
        (SECRET, {"edit": "replace"}, True),
        (SECRET, {"edit": "remove-rows"}, False),
    ],
)
def test_note_says_whether_cells_are_false(tmp_path, secret, options, expected):
    release = hide_secret([secret], allow_false_cells=expected, **options)
    note = save_release(release, tmp_path / "a.csv").note_path.read_text("utf-8")
    assert ("can be false" in note) == expected


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_orange_reads_the_saved_table(tmp_path, suffix):
    release = hide_secret()
    actual = Table(str(save_release(release, tmp_path / f"a.{suffix}").path))
    assert [v.name for v in actual.domain] == [v.name for v in release.data.domain]
    assert np.allclose(actual.get_column("weight"), release.data.get_column("weight"))


def test_original_file_is_not_overwritten(tmp_path):
    save_release(build_shop(), tmp_path / "a.csv")
    with pytest.raises(PrivacyError, match="holds the original"):
        save_release(randomize(read_baskets(tmp_path / "a.csv"), 0.9), tmp_path / "a.csv")


def test_report_of_a_link_whose_column_is_left_out(tmp_path):
    release = hide_secret(["illness -> work"], allow_false_cells=False)
    assert len(release.data.domain) == 3 and ">0.00<" in build_report(release, tmp_path)


def test_anonymized_file_has_groups_of_k_rows(tmp_path):
    saved = save_release(anonymize(build_patients(), ["town", "weight"], 7), tmp_path / "a.csv")
    header, *rows = read_cells(saved.path)
    groups = Counter((row[header.index("town")], row[header.index("weight")]) for row in rows)
    assert saved.is_verified and min(groups.values()) >= 7


@pytest.mark.parametrize("method", ["association-removal", "least-damage", "iga"])
@pytest.mark.parametrize("shape", ["lines", "long", "joined", "wide"])
def test_released_baskets_read_back(tmp_path, method, shape):
    data = build_shop()
    release = hide(data, pick_rules(data)[:1], support=0.1, confidence=0.7, method=method)
    saved = save_release(release, tmp_path / "a.csv", shape=shape)
    assert saved.is_verified and to_item_sets(read_baskets(saved.path)) == to_item_sets(
        release.data
    )


def test_file_that_breaks_the_guarantee_is_refused(tmp_path):
    # CR2 marks the antecedent as unknown in other baskets, so omitting the marks restores the rule.
    data = build_table_from_sets([{"a", "b"}] * 20 + [{"c"}] * 80)
    release = hide(data, ["a -> b"], support=0.1, confidence=0.7, method="cr2")
    with pytest.raises(PrivacyError, match="would not keep the promise"):
        save_release(release, tmp_path / "a.csv", unknown="omit")
    assert not list(tmp_path.iterdir())
    assert save_release(release, tmp_path / "a.csv", unknown="list").is_verified


def test_corrupted_write_leaves_the_old_files(tmp_path, monkeypatch):
    save_release(hide_secret(), tmp_path / "a.csv")
    expected = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def write_reversed_rows(path, rows, **options):
        header, *rows = rows
        saving.write_rows_in_place(path, [header, *rows[::-1]], **options)

    monkeypatch.setattr(table_files, "write_rows_in_place", write_reversed_rows)
    with pytest.raises(PrivacyError, match="would not read back"):
        save_release(hide_secret(seed=1), tmp_path / "a.csv")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == expected


@pytest.mark.parametrize("build_data", [build_patients, build_shop])
def test_errors_name_the_users_path_and_precede_writing(tmp_path, monkeypatch, build_data):
    with pytest.raises(PrivacyError) as error:
        save_release(build_data(), tmp_path / "missing" / "a.csv")
    assert str(error.value).startswith(f"{tmp_path / 'missing' / 'a.csv'} cannot be written")
    monkeypatch.setattr(saving, "MAX_EXCEL_ROWS", len(build_data()))
    with pytest.raises(PrivacyError, match="Excel's limit"):
        save_release(build_data(), tmp_path / "missing" / "a.xlsx", shape="wide")


def test_modified_release_is_a_plain_table_and_loses_the_old_note(tmp_path):
    release = hide_secret()
    save_release(release, tmp_path / "a.csv")
    for table in (
        release.data[:100],
        release.data.copy(),
        pickle.loads(pickle.dumps(release.data)),
    ):
        assert not save_release(table, tmp_path / "a.csv").is_verified
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]
    with release.data.unlocked():
        release.data.X[0, 1] = 1 - release.data.X[0, 1]
    with pytest.warns(UserWarning, match="plain table"):
        saved = save_release(release, tmp_path / "a.csv")
    with pytest.raises(PrivacyError, match="plain table"):
        save_review_report(saved, tmp_path / "review.html")


@pytest.mark.parametrize(
    "create_release",
    [
        hide_secret,
        lambda: anonymize(build_patients(), ["town"], 5),
        lambda: randomize(build_shop(), 0.9),
    ],
)
def test_provenance_lives_as_long_as_the_table(create_release):
    table = create_release().data
    record = weakref.ref(RELEASES.get_record(table))
    del table
    gc.collect()
    assert record() is None


def test_report_has_files_columns_and_evidence(tmp_path):
    (tmp_path / "source.csv").write_bytes(b"x" * 1234)
    report = build_report(hide_secret(), tmp_path, source_path=tmp_path / "source.csv")
    _, *rows = read_cells(tmp_path / "release.csv")
    outcomes = [row[1] for row in rows if row[0] == "<b>flu"]
    assert f"({outcomes.count('absent')} of {len(outcomes)})" in report
    assert hashlib.sha256((tmp_path / "release.csv").read_bytes()).hexdigest() in report
    assert "source.csv, 1,234 bytes" in report and "CONFIDENTIAL" in report
    assert "<td>patient</td><td>text</td><td>left out: it is an identifier" in report
    assert all(f"<td>{name}</td>" in report for name in ("illness", "work", "town", "weight"))
    assert escape("<b>flu") in report and "<b>" not in report and "http" not in report
    assert "Not met" not in report


@pytest.mark.parametrize(
    "secret", ["illness=cold", "illness -> work", "illness=<b>flu, work=absent"]
)
def test_report_charts_each_kind_of_secret(tmp_path, secret):
    release = hide_secret([secret])
    assert build_report(release, tmp_path).count("<svg") == len(release.secrets) > 0


def test_report_states_that_threshold_hiding_leaves_a_significant_rule(tmp_path):
    report = build_report(hide_secret(method="least-damage"), tmp_path)
    assert "Not met for 1 of 1" in report and "NOT MET" in report


def test_reports_of_anonymity_and_randomization(tmp_path):
    report = build_report(anonymize(build_patients(), ["town", "weight"], 5), tmp_path)
    assert "<td>patient</td><td>text</td><td>left out" in report and "Unique rows" in report
    release = randomize(build_shop(), 0.9)
    assert f"at most {release.breaches.level:.1%}" in build_report(release, tmp_path)


def test_report_of_anonymity_with_secrets_has_both_guarantees(tmp_path):
    options = {"rules": [SECRET], "support": 0.1, "confidence": 0.7, "seed": 0}
    report = build_report(anonymize(build_patients(), ["town", "weight"], 5, **options), tmp_path)
    assert report.count("<svg") == 3 and "flu → work=absent</h3>" in report
    assert "Not met" not in report and "does not anonymise" not in report


def test_report_never_replaces_the_note_or_describes_a_changed_file(tmp_path):
    saved = save_release(hide_secret(), tmp_path / "a.csv")
    for path in (saved.path, saved.note_path):
        with pytest.raises(PrivacyError, match="saved as .html"):
            save_review_report(saved, path)
    saved.path.write_text("edited")
    with pytest.raises(PrivacyError, match="has changed"):
        save_review_report(saved, tmp_path / "review.html")
