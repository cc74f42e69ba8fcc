"""Tests that both Hide Rules and Compare Methods must pass."""

import ast
from threading import Event
from unittest.mock import patch

import numpy as np
from AnyQt.QtCore import QMimeData, Qt
from AnyQt.QtTest import QTest
from Orange.data import DiscreteVariable, Domain, Table
from Orange.widgets.tests.utils import simulate

from orangecontrib.privacy import Hierarchy, mine
from orangecontrib.privacy.core.hierarchy.tree import Node
from orangecontrib.privacy.widgets.hiding import request

from .shop import build_clinic, build_typed_rules, pick_rules

GOUT_HIERARCHY = Hierarchy({Node("illness", (), "gout"): {"Privacy": 9}})
TIMEOUT_MS = 60_000


def mine_clinic_rules():
    return mine(build_clinic(), 0.1, 0.7)


class HidingWidgetTests:
    """The `setUp` of a subclass assigns `self.widget`, configured with a fast method."""

    def tearDown(self):
        self.widget.onDeleteWidget()
        super().tearDown()

    def replace_widget(self, **settings):
        self.widget.onDeleteWidget()
        self.widget = self.create_widget(type(self.widget), stored_settings=settings)
        return self.widget

    def reopen_widget(self):
        saved = self.widget.settingsHandler.pack_data(self.widget)
        return self.replace_widget(**ast.literal_eval(repr(saved)))

    def send_inputs(self, **inputs):
        """Send `inputs` by handler name, and return the release."""
        signals = [(getattr(self.widget.Inputs, name), value) for name, value in inputs.items()]
        self.send_signals(signals, widget=self.widget)
        return self.wait_for_output()

    def send_clinic(self):
        return self.send_inputs(data=build_clinic(), rules=mine_clinic_rules()[:3])

    def wait_for_output(self, name="data"):
        output = getattr(self.widget.Outputs, name)
        return self.get_output(output, widget=self.widget, wait=TIMEOUT_MS)

    def select_choice(self, name, title):
        simulate.combobox_activate_item(getattr(self.widget.controls, name), title)
        return self.wait_for_output()

    def paste_secrets(self, text):
        mime_data = QMimeData()
        mime_data.setText(text)
        self.widget.secrets_editor.selectAll()
        self.widget.secrets_editor.insertFromMimeData(mime_data)
        return self.wait_for_output()

    def get_hint(self):
        assert self.widget.placeholder.currentIndex() == 0
        return self.widget.placeholder.label.text()

    def test_hint_names_the_missing_input(self):
        assert "Connect the table" in self.get_hint()
        assert self.send_inputs(data=build_clinic()) is None
        assert "Type what must stay secret" in self.get_hint()

    def test_removing_an_input_during_a_task_clears_the_outputs(self):
        self.send_clinic()
        widget, started, resumed, job_class = self.widget, Event(), Event(), request.HidingJob

        def create_blocked_job(*args, **kwargs):
            started.set()
            resumed.wait(10)
            return job_class(*args, **kwargs)

        with patch.object(request, "HidingJob", create_blocked_job):
            self.send_signal(widget.Inputs.rules, pick_rules(build_clinic()))
            assert started.wait(10)
            future = widget.task.future
            self.send_signal(widget.Inputs.data, None)
            resumed.set()
            self.process_events(future.done)
            self.process_events()
        assert self.wait_for_output() is None and widget.prepared is None

    def test_invalid_data_gives_an_error_and_no_output(self):
        data = build_clinic()
        unknown = Table.from_numpy(data.domain, np.full((5, 4), np.nan))
        for table in (data[:0], Table("housing"), Table("titanic"), pick_rules(data), unknown):
            self.send_clinic()
            assert self.send_inputs(data=table, rules=pick_rules(data)) is None
            assert self.widget.Error.task_failed.is_shown() and self.get_hint()

    def test_hierarchy_without_matching_ratings_gives_no_output(self):
        for hierarchy in (Hierarchy({}), Hierarchy({Node("religion"): {"Privacy": 9}})):
            for rules in (None, mine_clinic_rules()[:0]):
                assert (
                    self.send_inputs(data=build_clinic(), rules=rules, hierarchy=hierarchy) is None
                )
                assert "Nothing in this data has a rating" in self.get_hint()

    def test_swapped_data_and_rules_give_the_same_release(self):
        expected = self.send_clinic()
        released = self.send_inputs(data=mine_clinic_rules()[:3], rules=build_clinic())
        np.testing.assert_array_equal(released.X, expected.X)

    def test_empty_rule_list_alone_gives_no_output(self):
        assert self.send_inputs(data=build_clinic(), rules=mine_clinic_rules()[:0]) is None
        assert "is empty" in self.get_hint()
        assert self.send_inputs(hierarchy=GOUT_HIERARCHY) is not None
        self.widget.controls.use_policy.click()
        assert self.wait_for_output() is None and "is empty" in self.get_hint()

    def test_rules_added_by_the_policy_are_reported(self):
        self.send_inputs(
            data=build_clinic(), rules=mine_clinic_rules()[:0], hierarchy=GOUT_HIERARCHY
        )
        assert self.widget.Information.added_by_policy.is_shown()
        self.widget.controls.use_policy.click()
        self.send_inputs(data=build_clinic())
        assert not self.widget.Information.added_by_policy.is_shown()

    def test_stated_thresholds_are_used_and_estimated_ones_give_a_warning(self):
        widget = self.widget
        self.send_inputs(data=build_clinic(), rules=mine(build_clinic(), 0.123, 0.7)[:3])
        assert (widget.support, widget.confidence) == (12.3, 70)
        assert not widget.Warning.estimated_thresholds.is_shown()
        self.send_inputs(rules=build_typed_rules(["job=clerk", "illness=gout"]))
        assert widget.controls.support.value() == widget.support != 12.3
        assert "Estimated" in widget.threshold_source_label.text()
        assert widget.Warning.estimated_thresholds.is_shown()

    def test_entered_thresholds_persist_until_the_proposal_is_requested(self):
        self.send_clinic()
        self.widget.controls.support.setValue(8)
        self.send_clinic()
        assert self.widget.release.thresholds.support == 0.08
        self.reopen_widget()
        self.send_clinic()
        assert self.widget.release.thresholds.support == 0.08
        self.widget.propose_button.click()
        self.wait_for_output()
        assert self.widget.support == 10

    def test_each_source_of_secrets_can_be_disabled(self):
        def list_hidden_topics():
            sides = self.wait_for_output("hidden").metas[:, :2]
            return {"gout" if "gout" in "".join(rule) else "other" for rule in sides}

        rules = build_typed_rules(["town=Ayr", "ward=A"])
        self.send_inputs(data=build_clinic(), rules=rules, hierarchy=GOUT_HIERARCHY)
        self.widget.controls.support.setValue(10)
        self.widget.controls.confidence.setValue(60)
        assert list_hidden_topics() == {"gout", "other"}
        self.widget.controls.use_rules.click()
        assert list_hidden_topics() == {"gout"}
        self.widget.controls.use_policy.click()
        assert self.wait_for_output() is None and "Tick" in self.get_hint()
        self.widget.controls.use_rules.click()
        assert list_hidden_topics() == {"other"}

    def test_rows_on_the_rules_input_are_an_error_until_confirmed(self):
        data, widget = build_clinic(), self.widget
        rows = data[(data.X[:, 0] == 0) & (data.X[:, 1] == 0)]
        assert self.send_inputs(data=data, rules=rows) is None
        assert "rows of the data, not rules" in str(widget.Error.task_failed)
        widget.controls.rows_as_itemsets.click()
        itemsets = self.wait_for_output("hidden").get_column("Itemset")
        assert list(itemsets) == ["job=clerk, illness=gout"]
        assert widget.Information.itemsets.is_shown()
        self.send_clinic()
        assert self.send_inputs(rules=rows) is None

    def test_typed_secrets_are_applied_on_enter_and_add_to_the_rules_input(self):
        self.send_inputs(data=build_clinic())
        QTest.keyClicks(self.widget.secrets_editor, "job=clerk -> illness=gout")
        assert self.wait_for_output() is None
        QTest.keyClick(self.widget.secrets_editor, Qt.Key.Key_Return)
        assert self.wait_for_output("hidden").metas[:, :2].tolist() == [
            ["job=clerk", "illness=gout"]
        ]
        self.send_inputs(rules=build_typed_rules(["town=Ayr", "ward=A"]))
        assert len(self.wait_for_output("hidden")) == 2

    def test_mistyped_secret_gives_a_suggestion_and_no_output(self):
        self.send_clinic()
        assert self.paste_secrets("job=clerc -> illness=gout") is None
        assert '"job=clerk"' in str(self.widget.Error.task_failed)
        assert self.widget.secrets == "job=clerc -> illness=gout"

    def test_typed_secrets_are_saved_in_the_workflow_but_not_as_defaults(self):
        self.paste_secrets("job=clerk -> illness=gout\ntown=Ayr -> ward=A")
        self.widget.settingsHandler.update_defaults(self.widget)
        assert self.create_widget(type(self.widget), reset_default_settings=False).secrets == ""
        self.reopen_widget()
        self.send_inputs(data=build_clinic())
        assert len(self.wait_for_output("hidden")) == 2

    def test_rows_are_shuffled_unless_that_is_disabled(self):
        def get_unchanged_share(table):
            return (table.X == build_clinic().X).all(axis=1).mean()

        assert get_unchanged_share(self.send_clinic()) < 0.1
        self.widget.controls.shuffle_rows.click()
        assert get_unchanged_share(self.wait_for_output()) > 0.5

    def test_report_escapes_names(self):
        columns = [DiscreteVariable("<u>x", ["a, b", "c=d"]), DiscreteVariable("y", ["<u>", "e"])]
        data = Table.from_numpy(Domain(columns), np.repeat([[0, 0], [1, 1], [0, 1]], [9, 40, 2], 0))
        data.name = "<u>"
        assert self.send_inputs(data=data, rules=mine(data, 0.1, 0.9)[:1]) is not None
        self.widget.create_report_html()
        assert "&lt;u&gt;" in self.widget.report_html and "<u>" not in self.widget.report_html
