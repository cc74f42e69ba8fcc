"""The Rule File widget, in a workflow with Score Rules and Hide Rules."""

import pytest
from support.baskets import build_table_from_sets, to_item_sets

from orangecontrib.privacy import Hierarchy, write_baskets
from orangecontrib.privacy.core.hierarchy.tree import Node
from tools.headless import run_workflow
from tools.workflow import Workflow, build_file_settings

BASKETS = [{"fish and chips", "test"}] * 6 + [{"fish and chips", "tea"}, {"tea", "café"}] * 5


@pytest.fixture
def workflow_path(tmp_path):
    write_baskets(build_table_from_sets(BASKETS), tmp_path / "baskets.csv")
    Hierarchy({Node("", (), "test"): {"Privacy": 9}}).save(tmp_path / "ratings.csv")
    (tmp_path / "rules.txt").write_text("test -> fish and chips\n")
    workflow = Workflow()
    workflow.add_node("Baskets", path="baskets.csv")
    workflow.add_node("Rule File", path="rules.txt")
    workflow.add_node("File", **build_file_settings("ratings.csv"))
    for name in ("Sensitivity Hierarchy", "Score Rules", "Hide Rules"):
        workflow.add_node(name)
    workflow.add_link("File", "Data", "Sensitivity Hierarchy", "Ratings")
    workflow.add_link("Sensitivity Hierarchy", "Hierarchy", "Score Rules")
    workflow.add_link("Baskets", "Baskets", "Rule File", "Data")
    workflow.add_link("Baskets", "Baskets", "Hide Rules", "Data")
    workflow.add_link("Rule File", "Rules", "Score Rules")
    workflow.add_link("Rule File", "Rules", "Hide Rules")
    return workflow.save(tmp_path / "rules.ows")


def test_typed_rules_are_scored_and_hidden(workflow_path):
    with run_workflow(workflow_path) as run:
        assert not run.list_errors()
        assert run.get_output("Rule File", "Rules").metas.tolist() == [["test", "fish and chips"]]
        assert run.get_output("Score Rules", "Scored Rules").get_column("Sensitivity").tolist() == [
            9
        ]
        release = to_item_sets(run.get_output("Hide Rules", "Sanitized Data"))
        assert sum({"fish and chips", "test"} <= set(basket) for basket in release) < 6
        widget = run.get_widget("Rule File")
        assert widget.view.cells.rows == [["test", "fish and chips"]]
        widget.create_report_html()
        assert "rules.txt" in widget.report_html and "1 rule." in widget.report_html


def test_score_rules_names_a_rule_that_matches_no_rating(workflow_path):
    workflow_path.with_name("rules.txt").write_text("test -> tea\ntea -> café\n", "utf-8")
    with run_workflow(workflow_path) as run:
        assert any("Score Rules" in text and "“tea → café”" in text for text in run.list_messages())


def test_rules_that_are_linked_before_the_data(workflow_path):
    workflow = Workflow()
    workflow.add_node("Rule File", path="rules.txt")
    workflow.add_node("Baskets", path="baskets.csv")
    workflow.add_node("Hide Rules")
    workflow.add_proposed_link("Rule File", "Hide Rules")
    workflow.add_link("Baskets", "Baskets", "Hide Rules", "Rules")
    with run_workflow(workflow.save(workflow_path)) as run:
        assert len(run.get_output("Hide Rules", "Sanitized Data")) == len(BASKETS)


def test_errors_clear_the_output_until_they_are_corrected(workflow_path):
    path = workflow_path.with_name("other.txt")
    with run_workflow(workflow_path) as run:
        widget = run.get_widget("Rule File")
        cases = {"tea -> tset": "“tset”", "If,Then": "no rules", "café -> tea": "Encoding"}
        for text, message in cases.items():
            path.write_text(text, encoding="cp1252")
            widget.open_file(path)
            run.wait_until_idle()
            assert message in run.list_errors()[0]
            assert run.get_output("Rule File", "Rules") is None
            assert run.get_output("Hide Rules", "Sanitized Data") is None
        widget.set_encoding("cp1252")
        run.wait_until_idle()
        assert run.get_output("Rule File", "Rules").metas.tolist() == [["café", "tea"]]
        assert widget.path == "other.txt"
