"""Link handling and output invalidation of the widgets, in live workflows."""

import time
from contextlib import contextmanager
from itertools import permutations
from threading import Event
from unittest.mock import patch

import numpy as np
import pytest
from AnyQt.QtTest import QTest

from orangecontrib.privacy import Hierarchy, Node, propose_thresholds
from orangecontrib.privacy.widgets.utils import base
from tools import TUTORIALS
from tools.headless import run_workflow
from tools.lessons._common import build_hierarchy_settings
from tools.workflow import Workflow, build_associate_settings, build_file_settings

FAST_SETTINGS = {
    "Hide Rules": {"method": "iga"},
    "Compare Methods": {"methods": ["iga"], "selected": "iga"},
}
RELEASE_OUTPUTS = {
    "Hide Rules": "Sanitized Data",
    "Compare Methods": "Sanitized Data",
    "K-Anonymity": "Anonymized Data",
}


def create_workflow():
    """Return a workflow with File, and a Sensitivity Hierarchy that rates one diagnosis."""
    workflow = Workflow()
    workflow.add_node("File", **build_file_settings(TUTORIALS / "data" / "clinic.csv"))
    hierarchy = Hierarchy({Node("diagnosis", (), "Depression"): {"Privacy": 9}})
    workflow.add_node("Sensitivity Hierarchy", **build_hierarchy_settings(hierarchy))
    workflow.add_proposed_link("File", "Sensitivity Hierarchy")
    return workflow


def create_hiding_workflow(sink="Hide Rules", sources=("File", "Score Rules")):
    """Return a workflow that mines and scores, with `sources` linked to `sink` in that order."""
    workflow = create_workflow()
    workflow.add_node("Mine Rules", support=5.0, confidence=70.0)
    workflow.add_node("Score Rules")
    workflow.add_node(sink, **FAST_SETTINGS[sink])
    workflow.add_node("Save Data")
    workflow.add_proposed_link("File", "Mine Rules")
    for source in ("Mine Rules", "Sensitivity Hierarchy"):
        workflow.add_proposed_link(source, "Score Rules")
    for source in sources:
        workflow.add_proposed_link(source, sink)
    workflow.add_proposed_link(sink, "Save Data")
    return workflow


def wait_until(predicate, timeout=30):
    deadline = time.monotonic() + timeout
    while not predicate():
        assert time.monotonic() < deadline, f"Timed out after {timeout} s."
        QTest.qWait(10)


@contextmanager
def block_task(widget):
    """Restart the task of `widget`, and keep it running until the context exits."""
    resumed, wrap_task = Event(), base.wrap_task

    def wrap_blocked_task(function):
        def run_blocked(progress):
            while not resumed.wait(0.01):
                progress(time.monotonic() % 1)
            return function(progress=progress)

        return wrap_task(run_blocked)

    with patch.object(base, "wrap_task", wrap_blocked_task):
        widget.handleNewSignals()
    try:
        yield
    finally:
        resumed.set()


@pytest.mark.parametrize("source", ["Mine Rules", "Score Rules", "Hide Rules"])
def test_downstream_widgets_drop_the_stale_release_during_a_long_task(tmp_path, source):
    workflow = create_hiding_workflow()
    workflow.add_node("Select Columns")
    workflow.add_node("Save Data", title="Indirect")
    workflow.add_node("Evaluate Hiding")
    workflow.add_proposed_link("Hide Rules", "Select Columns")
    workflow.add_proposed_link("Select Columns", "Indirect")
    workflow.add_link("File", "Data", "Evaluate Hiding")
    workflow.add_link("Hide Rules", "Sanitized Data", "Evaluate Hiding")
    with run_workflow(workflow.save(tmp_path / "stale.ows")) as run:
        widget, savers = (
            run.get_widget(source),
            [run.get_widget("Save Data"), run.get_widget("Indirect")],
        )
        assert all(saver.data is not None for saver in savers)
        with block_task(widget):
            wait_until(lambda: all(saver.data is None for saver in savers))
            wait_until(lambda: run.get_output("Evaluate Hiding", "Scores") is None)
            wait_until(lambda: widget.isInvalidated() and widget.processingState)
        run.wait_until_idle(60)
        assert savers[0].data is run.get_output("Hide Rules", "Sanitized Data") is not None
        assert len(savers[1].data) == len(savers[0].data)


def test_workflow_is_never_idle_during_a_long_task(tmp_path):
    with run_workflow(create_hiding_workflow().save(tmp_path / "busy.ows")) as run:
        with block_task(run.get_widget("Hide Rules")), pytest.raises(TimeoutError):
            run.wait_until_idle(2)
        run.wait_until_idle(60)


def test_new_input_reaches_a_widget_during_a_long_task(tmp_path):
    workflow = create_hiding_workflow(sources=("File", "Score Rules", "Sensitivity Hierarchy"))
    with run_workflow(workflow.save(tmp_path / "preempted.ows")) as run:
        widget = run.get_widget("Hide Rules")
        previous_rules = widget.rules
        with block_task(widget):
            run.get_widget("Sensitivity Hierarchy").commit.now()
            run.wait_until_idle(60)
        assert widget.rules is not previous_rules
        assert run.get_output("Hide Rules", "Sanitized Data") is not None


def test_cancel_unblocks_the_downstream_widgets(tmp_path):
    with run_workflow(create_hiding_workflow().save(tmp_path / "cancelled.ows")) as run:
        with block_task(run.get_widget("Hide Rules")):
            run.get_widget("Hide Rules").cancel_button.click()
            run.wait_until_idle(10)
        assert run.get_widget("Save Data").data is None


@pytest.mark.parametrize("sink", FAST_SETTINGS)
def test_link_order_does_not_change_the_release(tmp_path, sink):
    releases = []
    for sources in permutations(["File", "Score Rules", "Sensitivity Hierarchy"]):
        with run_workflow(create_hiding_workflow(sink, sources).save(tmp_path / "a.ows")) as run:
            assert run.list_errors() == []
            releases.append(run.get_widget("Save Data").data.X)
    for release in releases[1:]:
        np.testing.assert_array_equal(release, releases[0])


def test_thresholds_of_associate_rules_are_proposed_from_the_rules(tmp_path):
    workflow = create_workflow()
    workflow.add_node("Association Rules", **build_associate_settings(10, 60))
    workflow.add_node("Data Sampler", sampling_type=1, sampleSizeNumber=1)
    workflow.add_node("Hide Rules", method="iga")
    workflow.add_proposed_link("File", "Association Rules")
    workflow.add_link("Association Rules", "Rules", "Data Sampler", "Data")
    workflow.add_proposed_link("File", "Hide Rules")
    workflow.add_proposed_link("Data Sampler", "Hide Rules")
    with run_workflow(workflow.save(tmp_path / "sampled.ows")) as run:
        widget = run.get_widget("Hide Rules")
        assert widget.release.thresholds == propose_thresholds(widget.data, widget.rules)
        assert widget.Warning.estimated_thresholds.is_shown()


@pytest.mark.parametrize("sink", RELEASE_OUTPUTS)
def test_nothing_is_released_while_the_linked_rules_input_is_empty(tmp_path, sink):
    workflow = create_workflow()
    workflow.add_node("Association Rules", **build_associate_settings(20, 90) | {"autoFind": False})
    workflow.add_node(sink, **FAST_SETTINGS.get(sink, {}))
    workflow.add_proposed_link("File", "Association Rules")
    workflow.add_proposed_link("File", sink)
    workflow.add_proposed_link("Sensitivity Hierarchy", sink)
    workflow.add_link("Association Rules", "Rules", sink)
    with run_workflow(workflow.save(tmp_path / "empty.ows")) as run:
        rules_link = run.scheme.links[-1]
        assert run.get_output(sink, RELEASE_OUTPUTS[sink]) is None
        assert "Association Rules" in run.get_widget(sink).placeholder.label.text()
        run.scheme.remove_link(rules_link)
        run.wait_until_idle(60)
        assert run.get_output(sink, RELEASE_OUTPUTS[sink]) is not None
        run.scheme.add_link(rules_link)
        run.wait_until_idle(60)
        assert run.get_output(sink, RELEASE_OUTPUTS[sink]) is None


@pytest.mark.parametrize(("sink", "output"), [*RELEASE_OUTPUTS.items(), ("Mine Rules", "Rules")])
def test_nothing_is_released_while_the_linked_hierarchy_input_is_empty(tmp_path, sink, output):
    workflow = create_workflow()
    workflow.add_link("File", "Data", "Sensitivity Hierarchy", "Ratings")  # not a table of ratings
    workflow.add_node(sink, **FAST_SETTINGS.get(sink, {}))
    workflow.add_proposed_link("File", sink)
    workflow.add_proposed_link("Sensitivity Hierarchy", sink)
    with run_workflow(workflow.save(tmp_path / "invalid.ows")) as run:
        assert run.get_output(sink, output) is None
        assert "Sensitivity Hierarchy" in run.get_widget(sink).placeholder.label.text()
