import numpy as np
from Orange.widgets.tests.base import WidgetTest
from support.hiding_widgets import TIMEOUT_MS, HidingWidgetTests
from support.shop import build_clinic, build_shop, pick_rules

from orangecontrib.privacy import hide
from orangecontrib.privacy.core.hiding.registry import METHODS
from orangecontrib.privacy.scripting.comparison import Trial
from orangecontrib.privacy.widgets.comparison.views import COLUMNS
from orangecontrib.privacy.widgets.owcomparemethods import OWCompareMethods


class TestCompareMethods(HidingWidgetTests, WidgetTest):
    def setUp(self):
        settings = {"methods": ["minfia"], "selected": "minfia"}
        self.widget = self.create_widget(OWCompareMethods, stored_settings=settings)

    def toggle_methods(self, *methods):
        for method in methods:
            self.widget.checkboxes[method].click()
        return self.wait_for_output("scores")

    def list_best_methods(self, key):
        table, column = self.widget.table, list(COLUMNS).index(key)
        return [m for row, m in enumerate(table.methods) if table.item(row, column).font().bold()]

    def test_table_has_a_row_per_method_and_marks_the_best(self):
        self.send_inputs(data=build_shop(), rules=pick_rules(build_shop()))
        scores = self.toggle_methods("cr2", "naive")
        assert list(scores.get_column("Method")) == ["CR2", "Naive", "MinFIA"]
        assert self.list_best_methods("hiding_failure") == ["naive", "minfia"]
        assert self.list_best_methods("edits") == ["minfia"]  # CR2 is cheaper, but hides nothing
        assert len(self.widget.plot.plotItem.listDataItems()) == 3

    def test_memory_is_measured_on_request(self):
        widget, column = self.widget, list(COLUMNS).index("megabytes")
        self.send_clinic()
        for is_enabled in (True, False):
            assert widget.table.isColumnHidden(column) == is_enabled
            widget.controls.memory.click()
            assert ("Peak memory (MB)" in self.wait_for_output("scores").domain) == is_enabled
            widget.create_report_html()
            assert ("Peak memory" in widget.report_html) == is_enabled

    def test_selected_release_is_sent_with_a_warning_if_unsafe(self):
        widget = self.widget
        self.send_inputs(data=build_shop(), rules=pick_rules(build_shop()))
        self.toggle_methods("cr2")
        widget.table.selectRow(0)
        assert self.wait_for_output() is widget.trials["cr2"].release.data
        assert "mining would still find 3" in str(widget.Warning.unsafe)
        self.toggle_methods("cr2")
        assert self.wait_for_output() is None
        assert self.reopen_widget().selected == "cr2"

    def test_only_methods_affected_by_a_change_run_again(self):
        widget = self.widget
        self.send_clinic()
        minfia = widget.trials["minfia"]
        self.toggle_methods("gih")
        gih = widget.trials["gih"]
        widget.controls.margin.setValue(30)
        self.wait_for_output()
        assert widget.trials["minfia"] is minfia
        assert widget.trials["gih"].value("edits") > gih.value("edits")
        self.send_clinic()
        assert widget.trials["minfia"] is not minfia

    def test_failure_of_one_method_does_not_affect_the_others(self):
        self.send_inputs(data=build_clinic(), rules=pick_rules(build_clinic(), confidence=None))
        assert list(self.toggle_methods("cr").get_column("Method")) == ["MinFIA"]
        assert "itemsets have none" in self.widget.table.item(0, 0).text()
        assert self.widget.Warning.failed.is_shown()
        assert len(self.toggle_methods("minfia")) == 0
        assert self.toggle_methods("cr") is None

    def test_cancel_keeps_finished_trials_and_sends_nothing(self):
        widget = self.widget
        self.send_clinic()
        widget.checkboxes["least-damage"].click()
        widget.cancel_button.click()
        assert widget.table.methods == ["minfia"] and self.wait_for_output("scores") is None
        assert isinstance(widget.trials["minfia"], Trial)

    def test_curve_does_not_block_the_outputs(self):
        widget = self.widget
        self.send_clinic()
        self.select_choice("curve", "Curves against disclosure threshold ψ")
        assert not widget.isInvalidated()
        self.process_events(lambda: widget.curve_worker.task is None, TIMEOUT_MS)
        self.select_choice("measure", "Hiding failure")
        (line,) = widget.plot.plotItem.listDataItems()
        assert list(line.xData) == [0, 25, 50, 75, 100]
        assert (line.yData[0], line.yData[-1]) == (0, 100)
        self.select_choice("curve", "Curves against margin")
        assert "No ticked method" in widget.status.text()

    def test_by_default_all_methods_run_and_association_removal_is_sent(self):
        widget = self.replace_widget()
        released = self.send_inputs(data=build_shop(), rules=pick_rules(build_shop()))
        expected = hide(
            build_shop(),
            pick_rules(build_shop()),
            support=widget.support / 100,
            confidence=widget.confidence / 100,
        ).data
        np.testing.assert_array_equal(released.X.toarray(), expected.X.toarray())
        assert len(self.wait_for_output("scores")) == len(METHODS)
        assert "association-removal" in self.list_best_methods("privacy_level")
        assert not widget.Warning.unsafe.is_shown()

    def test_only_the_options_of_the_ticked_methods_are_shown(self):
        controls = self.widget.controls
        options = controls.margin, controls.disclosure, controls.true_cells
        assert [control.isHidden() for control in options] == [True, False, True]
        self.toggle_methods("minfia", "association-removal")
        assert [control.isHidden() for control in options] == [False, True, False]

    def test_only_default_settings_of_earlier_versions_migrate_to_association_removal(self):
        old_methods = [name for name in METHODS if name != "association-removal"]
        defaults = {"methods": old_methods, "selected": "least-damage", "margin": 10}
        for settings, expected in (
            (defaults, (list(METHODS), "association-removal")),
            (defaults | {"__version__": 1}, (list(METHODS), "association-removal")),
            (defaults | {"selected": "gih"}, (old_methods, "gih")),
            ({"margin": 20}, (old_methods, "least-damage")),
            (defaults | {"methods": old_methods[:2]}, (old_methods[:2], "least-damage")),
            (defaults | {"__version__": 3}, (old_methods, "least-damage")),
        ):
            widget = self.replace_widget(**{"__version__": 2} | settings)
            assert (widget.methods, widget.selected) == expected
