"""Detection of wrong links to the Rules and Data inputs, in live workflows."""

import pytest

from orangecontrib.privacy.widgets.utils.rules_input import (
    RULES_AS_DATA_MESSAGE,
    WRONG_LINK_MESSAGE,
)
from tools import TUTORIALS
from tools.headless import run_workflow
from tools.workflow import Workflow, build_associate_settings, build_file_settings

MINER = "Association Rules"
EXPECTED_ERROR = WRONG_LINK_MESSAGE.format(MINER)


def create_workflow():
    workflow = Workflow()
    workflow.add_node("File", **build_file_settings(TUTORIALS / "data" / "clinic.csv"))
    return workflow


def replace_source_channel(run, link):
    """Replace `link` with one from the output Rules, as the error message instructs."""
    run.scheme.remove_link(link)
    source = link.source_node
    run.scheme.new_link(source, source.output_channel("Rules"), link.sink_node, link.sink_channel)
    run.wait_until_idle()


@pytest.mark.parametrize("sink", ["Score Rules", "Rule Map", "Hide Rules", "K-Anonymity"])
def test_default_link_from_associate_is_an_error_until_it_is_replaced(sink, tmp_path):
    workflow = create_workflow()
    workflow.add_node(MINER, **build_associate_settings(20, 80))
    workflow.add_node("Sensitivity Hierarchy")
    workflow.add_node(sink)
    workflow.add_link("File", "Data", MINER)
    workflow.add_link("File", "Data", "Sensitivity Hierarchy")
    workflow.add_link("Sensitivity Hierarchy", "Hierarchy", sink)
    workflow.add_link("File", "Data", sink)
    with run_workflow(workflow.save(tmp_path / "workflow.ows")) as run:
        source, node = run.get_node(MINER), run.get_node(sink)
        output, input_, _ = run.scheme.propose_links(source, node)[0]
        link = run.scheme.new_link(source, output, node, input_)
        run.wait_until_idle()
        assert run.list_errors() == [f"{sink}: {EXPECTED_ERROR}"]
        assert run.scheme.links[-1] is link

        replace_source_channel(run, link)
        assert "Matching Data" not in str(run.list_errors())
        assert run.get_widget(sink).rules is run.get_output(MINER, "Rules") is not None


@pytest.mark.parametrize("sink", ["Hide Rules", "K-Anonymity"])
def test_default_link_from_associate_is_detected_on_the_data_input(sink, tmp_path):
    workflow = create_workflow()
    workflow.add_node(MINER, **build_associate_settings(30, 80))
    workflow.add_node(sink, **({"method": "iga"} if sink == "Hide Rules" else {}))
    workflow.add_link("File", "Data", MINER)
    workflow.add_link("File", "Data", sink, "Rules")
    workflow.add_link(MINER, "Matching Data", sink, "Data")
    with run_workflow(workflow.save(tmp_path / "workflow.ows")) as run:
        assert run.list_errors() == [f"{sink}: {EXPECTED_ERROR}"]
        replace_source_channel(run, run.scheme.links[-1])
        assert run.get_widget(sink).rules is run.get_output(MINER, "Rules") is not None
        assert len(run.get_widget(sink).release.data) > 1900


@pytest.mark.parametrize("sink", ["Score Rules", "Rule Map"])
@pytest.mark.parametrize("first_source", ["File", "Other rules"])
def test_rules_on_the_data_input_are_used_unless_both_inputs_hold_rules(
    sink, first_source, tmp_path
):
    workflow = create_workflow()
    for title in ("Sensitivity Hierarchy", sink, "Mine Rules"):
        workflow.add_node(title)
    workflow.add_node("Mine Rules", title="Other rules")
    for title in ("Sensitivity Hierarchy", "Mine Rules", "Other rules"):
        workflow.add_proposed_link("File", title)
    for source in ("Sensitivity Hierarchy", first_source, "Mine Rules"):
        workflow.add_proposed_link(source, sink)
    with run_workflow(workflow.save(tmp_path / "workflow.ows")) as run:
        if first_source == "File":
            assert run.list_errors() == []
            assert run.get_widget(sink).rules is run.get_output("Mine Rules", "Rules")
        else:
            assert run.list_errors() == [f"{sink}: {RULES_AS_DATA_MESSAGE}"]
