"""ARX hierarchies applied to a table, and exported for one."""

import csv
import json
from collections import Counter

import pytest
from Orange.data import Table

from orangecontrib.privacy import Hierarchy, anonymize


@pytest.fixture
def load_case(shared):
    """Return a function that loads the expectations, data and hierarchy of a shared file."""
    directory = shared / "inputs"

    def load_files(name):
        path = f"hierarchies/{name}.csv"
        case = json.loads((directory / "expected.json").read_text())[path]
        hierarchy = Hierarchy.from_arx(directory / path, case["attribute"])
        return case, Table(str(directory / case["data"])), hierarchy

    return load_files


def read_lines(path, delimiter=";"):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


@pytest.mark.parametrize("name", ["arx-leading-zero", "arx-unknown"])
def test_leading_zeros_and_missing_values_match_their_lines(load_case, name):
    case, data, hierarchy = load_case(name)
    result = anonymize(data, [case["attribute"]], case["k"], hierarchy, 0)
    assert Counter(str(row[case["attribute"]]) for row in result.data) == case["label_counts"]
    assert not result.warnings


def test_only_the_uncovered_value_is_named(load_case):
    case, data, hierarchy = load_case("arx-mismatch")
    result = anonymize(data, ["job"], case["k"], hierarchy, 0.1)
    assert result.warnings == ("The hierarchy has no group for these values of job: Florist.",)
    assert result.data.domain["job"].values == ("Transport", "Health", "Trade")


def test_hierarchy_of_another_column_is_named():
    hierarchy = Hierarchy().with_groups("rank", {"first": ("passenger",)})
    assert "rank" in anonymize(Table("titanic"), ["status"], 5, hierarchy).warnings[0]


@pytest.mark.parametrize(
    "name", ["arx-export-minus", "arx-leading-zero", "arx-mismatch", "arx-unknown"]
)
def test_export_has_one_line_for_every_cell_of_the_data(load_case, shared, tmp_path, name):
    case, data, hierarchy = load_case(name)
    hierarchy.save_arx(tmp_path / "export.csv", case["attribute"], data)
    lines = read_lines(tmp_path / "export.csv")
    values = [line[0] for line in lines]
    assert len(values) == len(set(values))
    assert {row[0] for row in read_lines(shared / "inputs" / case["data"], ",")[1:]} <= set(values)
    assert len({len(line) for line in lines}) == 1
    for level in range(len(lines[0]) - 1):
        edges = {(line[level], line[level + 1]) for line in lines}
        assert len(edges) == len(dict(edges))

    reloaded = Hierarchy.from_arx(tmp_path / "export.csv", case["attribute"])
    first, second = (anonymize(data, [case["attribute"]], 2, h, 0.4) for h in (hierarchy, reloaded))
    assert first.discernibility == second.discernibility


def test_export_keeps_negative_intervals_and_adds_missing_values(load_case, shared, tmp_path):
    _, data, hierarchy = load_case("arx-export-minus")
    hierarchy.save_arx(tmp_path / "export.csv", "balance", data)
    expected = read_lines(shared / "inputs/hierarchies/arx-export-minus.csv")
    assert read_lines(tmp_path / "export.csv") == [*expected, ["", "", "", "*"]]


def test_line_with_an_empty_value_round_trips(tmp_path):
    text = "a;Known;*\nb;Other;*\n;Other;*\n"
    (tmp_path / "source.csv").write_text(text)
    Hierarchy.from_arx(tmp_path / "source.csv", "x").save_arx(tmp_path / "export.csv", "x")
    assert (tmp_path / "export.csv").read_text() == text
