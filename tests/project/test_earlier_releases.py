"""Files saved by a release must open in every later one. Never regenerate these fixtures."""

import ast
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from orangecontrib.privacy import Hierarchy, Node, calibrate, read_answers
from tools.headless import run_workflow
from tools.workflow import get_registry

FIXTURES = Path(__file__).parents[1] / "fixtures"
CLINIC_RATINGS = Hierarchy(
    {
        Node("diagnosis"): {"Privacy": 3},
        Node("diagnosis", ("Mental",)): {"Privacy": 9, "Ethics": 6},
        Node("diagnosis", ("Mental", "Addiction")): {"Ethics": 9},
        Node("diagnosis", ("Infectious", "Sexually transmitted")): {"Privacy": 10, "Ethics": 7},
        Node("treatment", value="Counselling"): {"Privacy": 6},
        Node("work", value="Unemployed"): {"Ethics": 5},
    }
    | {
        Node("diagnosis", groups, value): {}
        for groups, values in {
            ("Cardiac",): ["Hypertension", "Angina"],
            ("Respiratory",): ["Asthma", "Common cold"],
            ("Metabolic",): ["Diabetes"],
            ("Bones and joints",): ["Back pain"],
            ("Mental", "Mood"): ["Depression", "Anxiety"],
            ("Mental", "Addiction"): ["Alcohol dependence"],
            ("Infectious", "Sexually transmitted"): ["Chlamydia"],
            ("Infectious",): ["Ear infection"],
        }.items()
        for value in values
    }
)


def read_stored_settings(path):
    """Return the literal settings of each node by its title, parsed without Orange."""
    root = ElementTree.parse(path)
    titles = {node.get("id"): node.get("title") for node in root.iter("node")}
    return {
        titles[properties.get("node_id")]: ast.literal_eval(properties.text)
        for properties in root.iterfind(".//properties[@format='literal']")
    }


def get_rated_nodes(hierarchy):
    """Return the nodes that have a rating or a group. The editor adds other values of the data."""
    return {node: ratings for node, ratings in hierarchy.nodes.items() if ratings or node.groups}


def find_changed_settings(run, stored_settings):
    """Return {(node title, setting name): current value} for values that differ from the file's."""
    changed = {}
    for title, settings in stored_settings.items():
        widget = run.get_widget(title)
        current = widget.settingsHandler.pack_data(widget)
        for name in settings.keys() & {"ratings", "received"}:
            # The editor adds an [attribute, [], value, {}] row for each value of a rated column.
            current[name] = [r for r in current[name] if r in settings[name] or r[1] or r[3]]
        for name in settings.keys() - {"__version__", "savedWidgetGeometry"}:
            if current.get(name) != settings[name]:
                changed[title, name] = current.get(name)
    return changed


@pytest.mark.parametrize("path", ["0.1.0/ratings.csv", "0.2.0/ratings.csv", "0.2.0/ratings.xlsx"])
def test_ratings_file_loads(path):
    assert Hierarchy.from_file(FIXTURES / path) == CLINIC_RATINGS


@pytest.mark.parametrize("name", ["questionnaire.csv", "questionnaire.xlsx"])
def test_questionnaire_of_0_2_0_loads(name):
    answers = read_answers([FIXTURES / "0.2.0" / name])
    assert [answer.name for answer in answers] == [f"Synthetic {n}" for n in range(1, 21)]
    assert {(len(answer.items), len(answer.rules)) for answer in answers} == {(8, 12)}
    assert list(answers[0].items.values()) == [0, 9, 7, 0, 0, 7, 0, 1]
    assert list(answers[0].rules.values())[:7] == [7, 8, 10, 10, 6, 7, 8]
    result = calibrate(answers, CLINIC_RATINGS)
    assert result.best == "highest-value"
    assert result.synthetic


def test_widgets_keep_their_class_and_signal_names():
    expected = json.loads((FIXTURES / "0.2.0" / "widgets.json").read_text(encoding="utf-8"))
    assert len(expected) == 12
    for qualified_name, names in expected.items():
        description = get_registry().widget(qualified_name)
        assert description.name == names["name"].replace("Save Baskets", "Save Release")
        assert {signal.name for signal in description.inputs} >= set(names["inputs"])
        assert {signal.name for signal in description.outputs} >= set(names["outputs"])


def test_workflow_with_every_widget_of_0_1_0_runs():
    with run_workflow(FIXTURES / "0.1.0" / "every-widget.ows") as run:
        assert run.list_errors() == []
        assert sum(node.description.category == "Privacy" for node in run.scheme.nodes) == 12
        assert (
            get_rated_nodes(run.get_output("Sensitivity Hierarchy", "Hierarchy"))
            == CLINIC_RATINGS.nodes
        )
        assert len(run.get_output("Mine Rules", "Rules")) == 118

        hidden = run.get_output("Hide Rules", "Hidden Rules")
        assert len(hidden) == 6
        assert "diagnosis=Common cold" in hidden.get_column("Antecedent"), "Marked in Score Rules."
        assert run.get_output("Evaluate Hiding", "Scores").get_column("Threshold drop")[0] > 0.199
        assert list(run.get_output("Compare Methods", "Scores").metas[:, 0]) == ["GIH", "IGA"]
        assert run.get_output("K-Anonymity", "Anonymized Data")
        assert len(run.get_output("Randomize Items", "Randomized Data")) == 1500
        assert run.get_widget("K-Anonymity").k == 4
        assert run.get_widget("Rule Map").view == "graph"
        assert run.get_widget("Calibrate Scoring").synthetic
        assert run.get_widget("Save Baskets").shape == "long"


def test_default_settings_of_0_2_0_switch_to_the_default_method():
    path = FIXTURES / "0.2.0" / "default-settings.ows"
    stored_settings = read_stored_settings(path)
    assert len(stored_settings) == 12
    with run_workflow(path) as run:
        assert run.list_errors() == []
        old_methods = stored_settings["Compare Methods"]["methods"]
        assert find_changed_settings(run, stored_settings) == {
            ("Hide Rules", "method"): "association-removal",
            ("Compare Methods", "selected"): "association-removal",
            ("Compare Methods", "methods"): ["association-removal", *old_methods],
        }
        assert (
            get_rated_nodes(run.get_output("Sensitivity Hierarchy", "Hierarchy"))
            == CLINIC_RATINGS.nodes
        )
        expected_lengths = {
            ("Mine Rules", "Rules"): 214,
            ("Score Rules", "Sensitive Rules"): 34,
            ("Hide Rules", "Hidden Rules"): 34,
            ("Compare Methods", "Scores"): 9,
            ("K-Anonymity", "Anonymized Data"): 400,
            ("Randomize Items", "Randomized Data"): 1500,
        }
        assert {key: len(run.get_output(*key)) for key in expected_lengths} == expected_lengths
        assert run.get_output("Evaluate Hiding", "Scores").get_column("Privacy level")[0] == 1


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_every_setting_is_restored(version, tmp_path):
    """Each setting differs from its default in at least one node of the workflow."""
    path = shutil.copytree(FIXTURES / version, tmp_path / "copy") / "every-setting.ows"
    stored_settings = read_stored_settings(path)
    assert len(stored_settings) == 17
    with run_workflow(path) as run:
        assert run.list_errors() == []
        assert find_changed_settings(run, stored_settings) == {}
        assert run.get_widget("Compare Methods").memory, "0.1.0 always measured the peak memory."
        expected_lengths = {
            ("Sensitivity Hierarchy", "Ratings"): 18 + 12,  # Plus the unrated values.
            ("Mine Rules", "Rules"): 291,
            ("Score Rules", "Sensitive Rules"): 28,
            ("Hide Rules", "Hidden Rules"): 28,
            ("Hide by Ratings", "Hidden Rules"): 3,
            ("Evaluate Hiding", "Affected Rules"): 1,
            ("Rule Map", "Selected Rules"): 4,
            ("Calibrate Scoring", "Ratings"): 20 + 11,
            ("Baskets", "Baskets"): 300,
        }
        assert {key: len(run.get_output(*key)) for key in expected_lengths} == expected_lengths
    assert "café" in path.with_name("release.tsv").read_text(encoding="utf-8-sig")
