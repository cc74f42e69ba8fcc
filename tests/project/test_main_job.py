"""End-to-end tests of hiding in workflows. The recipient mines with Associate's widget."""

import csv
import subprocess
import sys
from types import SimpleNamespace

import pytest
from support.disclosure import load_association_case, load_disclosure

from orangecontrib.privacy import Hierarchy, Node
from tools import ROOT, TUTORIALS
from tools.headless import run_workflow
from tools.lessons._common import add_hiding_pipeline, get_scores
from tools.workflow import (
    Workflow,
    build_associate_settings,
    build_file_settings,
    build_save_settings,
)

LESSON = TUTORIALS / "1-clinic.ows"


def to_rule_sides(rules):
    columns = (rules.get_column(name) for name in ("Antecedent", "Consequent"))
    return {
        (frozenset(left.split(", ")), frozenset(right.split(", ")))
        for left, right in zip(*columns, strict=True)
    }


def assert_hidden(hidden, mined):
    """Assert that `mined` has no `hidden` rule and no more specific form of one."""
    assert hidden and mined
    assert not [rule for rule in mined if any(a <= rule[0] and c <= rule[1] for a, c in hidden)]


def add_source(workflow, path, is_baskets):
    if is_baskets:
        workflow.add_node("Baskets", title="Source", path=path.as_posix())
    else:
        workflow.add_node("File", title="Source", **build_file_settings(path))
    return workflow.nodes["Source"].output_channels()[0].name


def check_release(run, output_directory, support, confidence, is_baskets=False):
    """Assert that the release hides the rules, both as a signal and after saving and loading."""
    assert run.list_errors() == []
    hidden = to_rule_sides(run.get_output("Hide Rules", "Hidden Rules"))
    assert hidden >= to_rule_sides(run.get_output("Score Rules", "Sensitive Rules"))
    assert get_scores(run)[0]["Hiding failure"] == 0
    release = run.get_output("Hide Rules", "Sanitized Data")
    saved = output_directory / "release.csv"
    run.save_input("Save Release" if is_baskets else "Save Data", saved)
    assert set(output_directory.glob("release*")) - {saved.with_suffix(".csv.note.txt")} == {saved}

    workflow = Workflow()
    output = add_source(workflow, saved, is_baskets)
    workflow.add_node("Association Rules", **build_associate_settings(support, confidence))
    workflow.add_link("Source", output, "Association Rules", "Data")
    with run_workflow(workflow.save(output_directory / "recipient.ows")) as recipient:
        assert len(recipient.get_output("Source", output)) == len(release)
        from_file = to_rule_sides(recipient.get_output("Association Rules", "Rules"))
        recipient.get_widget("Association Rules").set_data(release)
        assert to_rule_sides(recipient.get_output("Association Rules", "Rules")) == from_file
    assert len(from_file) < 10_000, "Associate may have truncated the list."
    assert_hidden(hidden, from_file)


@pytest.mark.parametrize("annotated", [False, True])
def test_release_of_lesson_1_hides_the_rules(tmp_path, annotated):
    with run_workflow(LESSON, {"Save Data": {"add_type_annotations": annotated}}) as run:
        check_release(run, tmp_path, 3, 60)


@pytest.mark.parametrize("name", ["adult", "groceries"])
def test_release_of_public_data_hides_the_rules(shared, tmp_path, name):
    is_baskets = name == "groceries"
    if is_baskets:
        ratings, thresholds = Hierarchy({Node(value="curd"): {"Privacy": 8}}), (0.5, 40)
    else:
        ratings, thresholds = Hierarchy.from_file(shared / "data" / "adult-ratings.csv"), (25, 70)
    workflow = Workflow()
    add_source(workflow, shared / "data" / f"{name}.csv", is_baskets)
    add_hiding_pipeline(workflow, "Source", ratings, *thresholds)
    if is_baskets:
        workflow.add_node("Save Release")
    else:
        workflow.add_node("Save Data", **build_save_settings())
    workflow.add_link(
        "Hide Rules", "Sanitized Data", "Save Release" if is_baskets else "Save Data", "Data"
    )
    with run_workflow(workflow.save(tmp_path / "main.ows")) as run:
        check_release(run, tmp_path, *thresholds, is_baskets)


def read_label_rows(path):
    """Read a CSV file as sets of item labels, without Orange."""
    with open(path, encoding="utf-8", newline="") as file:
        return [frozenset(map("=".join, row.items())) for row in csv.DictReader(file)]


@pytest.fixture(scope="module")
def headless_run(tmp_path_factory):
    """The result of the command that `make run` executes when there is no display."""
    path = tmp_path_factory.mktemp("headless") / "new" / "release.csv"
    options = ["--save", "Save Data", path, "--print", "Evaluate Hiding", "Scores"]
    command = [sys.executable, "-m", "tools.headless", LESSON, *options]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return SimpleNamespace(release_path=path, stdout=" ".join(process.stdout.split()))


def test_headless_run_writes_the_release_and_prints_its_evaluation(headless_run):
    assert "Hiding failure 0" in headless_run.stdout
    assert "Privacy level 1" in headless_run.stdout
    lines = headless_run.release_path.read_text(encoding="utf-8").splitlines()
    assert len(lines) == 2001 and lines[0].startswith("age,sex,")


def test_headless_release_passes_the_independent_disclosure_check(shared, headless_run):
    case = load_association_case(shared, "clinic-values")[0]
    original = read_label_rows(TUTORIALS / "data" / "clinic.csv")
    assert original == read_label_rows(shared / "data" / case["data"])
    released = read_label_rows(headless_run.release_path)
    judgement = load_disclosure(shared).judge_release(case, original, released)
    assert judgement["violations"] == {}
    assert judgement["lost"] + judgement["ghost"] <= case["trial_cost"]


def test_headless_release_has_no_secret_value_and_is_shuffled(headless_run):
    original = read_label_rows(TUTORIALS / "data" / "clinic.csv")
    released = read_label_rows(headless_run.release_path)
    diagnoses = ("Alcohol dependence", "Anxiety", "Chlamydia", "Depression")
    secret_values = {"treatment=Counselling", *(f"diagnosis={name}" for name in diagnoses)}
    assert frozenset().union(*released) == frozenset().union(*original) - secret_values
    assert sum(a == b for a, b in zip(original, released, strict=True)) < len(original) / 50
