"""How Evaluate Hiding interprets its links in a live workflow."""

import pytest

from tools import TUTORIALS
from tools.headless import run_workflow
from tools.lessons._common import build_hierarchy_settings, get_scores, load_clinic_hierarchy
from tools.workflow import Workflow, build_file_settings

CLINIC = build_file_settings(TUTORIALS / "data" / "clinic.csv")


def build_scoring_workflow():
    flow = Workflow()
    flow.add_node("File", **CLINIC)
    flow.add_node("Mine Rules", support=5.0, confidence=70.0)
    flow.add_node("Sensitivity Hierarchy", **build_hierarchy_settings(load_clinic_hierarchy()))
    flow.add_node("Score Rules")
    flow.add_node("Evaluate Hiding")
    for miner in ("Mine Rules", "Sensitivity Hierarchy"):
        flow.add_proposed_link("File", miner)
        flow.add_proposed_link(miner, "Score Rules")
    return flow


def test_sensitive_rules_drawn_to_evaluate_hiding_are_the_hidden_ones(tmp_path):
    flow = build_scoring_workflow()
    flow.add_node("Data Sampler")
    flow.add_proposed_link("File", "Data Sampler")
    for source in ("File", "Score Rules", "Data Sampler"):
        flow.add_proposed_link(source, "Evaluate Hiding")
    with run_workflow(flow.save(tmp_path / "sampled.ows")) as run:
        (sample,) = get_scores(run)
        assert sample["Hiding failure"] > 0.5


@pytest.mark.parametrize("sources", [("File", "Hide Rules"), ("Hide Rules", "File")])
def test_the_original_and_one_release_may_be_linked_in_either_order(tmp_path, sources):
    flow = build_scoring_workflow()
    flow.add_node("Hide Rules", method="iga")
    for source in ("File", "Score Rules"):
        flow.add_proposed_link(source, "Hide Rules")
    for source in sources:
        flow.add_proposed_link(source, "Evaluate Hiding")
    with run_workflow(flow.save(tmp_path / "cost.ows")) as run:
        widget = run.get_widget("Evaluate Hiding")
        assert widget.tables.data is run.get_output("File", "Data")
        assert widget.Information.swapped.is_shown() == (sources[0] != "File")
        assert widget.Information.no_rules.is_shown()


def test_nothing_is_evaluated_while_the_link_of_the_hidden_rules_is_empty(tmp_path):
    flow = Workflow()
    flow.add_node("File", **CLINIC)
    flow.add_node("Mine Rules")
    flow.add_node("Evaluate Hiding")
    flow.add_link("File", "Data", "Evaluate Hiding")
    flow.add_link("File", "Data", "Evaluate Hiding", "Sanitized Data")
    flow.add_link("Mine Rules", "Rules", "Evaluate Hiding", "Hidden Rules")
    with run_workflow(flow.save(tmp_path / "empty.ows")) as run:
        assert run.get_output("Evaluate Hiding", "Scores") is None
        assert "Mine Rules" in run.get_widget("Evaluate Hiding").placeholder.label.text()


def test_evaluate_hiding_refuses_an_original_among_several_releases(tmp_path):
    flow = Workflow()
    flow.add_node("File", **CLINIC)
    flow.add_node("Evaluate Hiding")
    for title in "AB":
        flow.add_node("K-Anonymity", title=title)
        flow.add_proposed_link("File", title)
    for source in ("A", "File", "B"):
        flow.add_proposed_link(source, "Evaluate Hiding")
    with run_workflow(flow.save(tmp_path / "swapped.ows")) as run:
        (error,) = run.list_errors()
        assert "swapped" in error
        assert run.get_output("Evaluate Hiding", "Scores") is None
