import ast

import numpy as np
from Orange.data import DiscreteVariable, Domain, Table
from Orange.widgets.tests.base import WidgetTest

from orangecontrib.privacy import read_baskets
from orangecontrib.privacy.widgets.owrandomizeitems import OWRandomizeItems
from tools.synthetic import DATA

TITANIC = Table("titanic")


class TestRandomizeItems(WidgetTest):
    def setUp(self):
        self.widget = self.create_widget(OWRandomizeItems)

    def wait_for_release(self, widget=None):
        widget = widget or self.widget
        return self.get_output(widget.Outputs.data, widget=widget, wait=20_000)

    def send_data(self, data, widget=None):
        widget = widget or self.widget
        self.send_signal(widget.Inputs.data, data, widget=widget)
        return self.wait_for_release(widget)

    def restore_widget(self):
        saved = self.widget.settingsHandler.pack_data(self.widget)
        return self.create_widget(OWRandomizeItems, stored_settings=ast.literal_eval(repr(saved)))

    def test_invalid_data_gives_an_error_and_no_output(self):
        weighted = TITANIC.copy()
        with weighted.unlocked():
            weighted.set_weights(0.5)
        for data, message in ((TITANIC[:0], "no items"), (weighted, "whole numbers")):
            assert self.send_data(TITANIC) and self.send_data(data) is None
            assert message in str(self.widget.Error.task_failed)

    def test_the_report_escapes_html(self):
        domain = Domain(
            [DiscreteVariable("<u>x</u>", list("abcde")), DiscreteVariable("y", ["b", "<u>"])]
        )
        rows = np.arange(100)
        self.send_data(Table.from_numpy(domain, np.column_stack([rows % 5, rows % 9 > 0])))
        self.widget.create_report_html()
        assert "&lt;u&gt;" in self.widget.report_html
        assert "<u>" not in self.widget.report_html

    def test_a_restored_widget_repeats_only_replicable_noise(self):
        assert (self.send_data(TITANIC).X != self.send_data(TITANIC, self.restore_widget()).X).nnz
        self.widget.controls.fixed_noise.click()
        release = self.wait_for_release()
        assert not (release.X != self.send_data(TITANIC, self.restore_widget()).X).nnz
        assert self.widget.Warning.fixed_noise.is_shown()

    def test_manual_parameters_are_checked_against_the_level(self):
        self.send_data(TITANIC)
        assert self.widget.Warning.common_items.is_shown()
        assert not self.widget.Warning.level_exceeded.is_shown()
        self.widget.controls.manual.click()
        text = self.wait_for_release().attributes["Randomization"]
        assert text == self.widget.view.parameters_edit.text()
        assert text == "cut-and-paste, cut-off 5 of 5, rho 0.2, 2201 baskets"
        assert self.widget.Warning.level_exceeded.is_shown()

    def test_data_too_small_for_any_rule_gives_a_warning(self):
        self.send_data(read_baskets(DATA / "shop.csv"))
        assert self.widget.Warning.too_few_baskets.is_shown()
        self.widget.controls.breach.setValue(90)
        assert self.wait_for_release() and not self.widget.Warning.too_few_baskets.is_shown()
        assert "minimum support under 7.4%" in self.widget.view.precision_label.text()
