import ast
from unittest.mock import patch

from AnyQt.QtCore import Qt
from AnyQt.QtTest import QTest
from Orange.data import Domain, Table
from Orange.widgets.tests.base import WidgetTest
from Orange.widgets.tests.utils import simulate

from orangecontrib.privacy import Hierarchy, mine, randomize, read_baskets
from orangecontrib.privacy.core.hierarchy.tree import Node
from orangecontrib.privacy.core.mining import lattice
from orangecontrib.privacy.core.rules.thresholds import Thresholds
from orangecontrib.privacy.tables.rules import get_thresholds
from orangecontrib.privacy.widgets.owminerules import OWMineRules
from tools.synthetic import DATA

TITANIC = Table("titanic")
RATINGS = Hierarchy({Node("sex", (), "female"): {"Privacy": 9}})


class TestMineRules(WidgetTest):
    def setUp(self):
        self.widget = self.create_widget(OWMineRules, {"__version__": 1, "confidence": 60.0})

    def send_inputs(self, data, hierarchy=None):
        inputs = self.widget.Inputs
        self.send_signals([(inputs.data, data), (inputs.hierarchy, hierarchy)], widget=self.widget)
        return self.wait_for_rules()

    def wait_for_rules(self):
        self.process_events(lambda: self.widget.task is None)
        return self.get_output(self.widget.Outputs.rules)

    def test_outputs_store_their_thresholds(self):
        self.send_inputs(TITANIC)
        self.widget.controls.support.setValue(7)
        assert get_thresholds(self.wait_for_rules()) == Thresholds(0.07, 0.6)
        assert self.wait_for_rules().metas.tolist() == mine(TITANIC, 0.07, 0.6).metas.tolist()
        itemsets = self.get_output(self.widget.Outputs.itemsets)
        assert itemsets.metas.tolist() == mine(TITANIC, 0.07, None).metas.tolist()

    def test_a_hierarchy_withholds_by_default(self):
        total, kept = len(self.send_inputs(TITANIC)), len(self.send_inputs(TITANIC, RATINGS))
        assert f"Rules withheld: {total - kept} " in self.widget.summary_label.text()
        self.widget.create_report_html()
        assert "withheld" in self.widget.report_html and "female" not in self.widget.report_html
        simulate.combobox_activate_index(self.widget.stage_combo, 0)
        assert 0 < len(self.wait_for_rules()) < kept
        assert "would reveal those: “sex=male”" in self.widget.summary_label.text()
        assert self.widget.policy_controls.function.currentText() == "Highest value"
        simulate.combobox_activate_index(self.widget.stage_combo, 2)
        assert len(self.wait_for_rules()) == total
        assert self.widget.policy_controls.function.currentText() == "Non-zero average"

    def test_too_many_rules_are_an_error(self):
        self.send_inputs(TITANIC)
        with patch.object(lattice, "MAX_RULES", 50):
            assert self.send_inputs(TITANIC) is None
        assert "Raise the support" in str(self.widget.Error.task_failed)

    def test_invalid_data_clears_the_output(self):
        for data in (
            TITANIC[:0],
            Table("zoo").transform(Domain([], metas=Table("zoo").domain.metas)),
            None,
        ):
            assert self.send_inputs(TITANIC[:1]) and self.send_inputs(data) is None
            assert self.widget.Error.task_failed.is_shown() == (data is not None)

    def test_bins_and_omitted_columns_are_listed(self):
        rules = self.send_inputs(Table("iris"))
        bins = self.widget.column_table.item(0, 1).text().split("  |  ")
        assert self.widget.tabs.count() == 2 and len(bins) == 4
        assert all(f"sepal length={label}" in " ".join(rules.metas[:, 0]) for label in bins)
        self.widget.controls.support.setValue(50)
        self.send_inputs(Table("zoo"))
        self.widget.create_report_html()
        assert "Not mined: identifier" in self.widget.report_html
        self.send_inputs(TITANIC)
        assert self.widget.tabs.count() == 1

    def test_selection_options_match_mine_and_are_saved(self):
        self.send_inputs(TITANIC)
        self.widget.controls.lift.setValue(1.1)
        self.widget.controls.significant.click()
        self.widget.controls.non_redundant.click()
        simulate.combobox_activate_item(self.widget.controls.itemsets, "Maximal")
        self.wait_for_rules()
        itemsets = self.get_output(self.widget.Outputs.itemsets)
        assert (
            itemsets.metas.tolist() == mine(TITANIC, 0.05, None, itemsets="maximal").metas.tolist()
        )
        simulate.combobox_activate_item(self.widget.item_boxes["consequent"], "survived")
        box = self.widget.item_boxes["antecedent_excludes"]
        QTest.keyClicks(box, "status=crew, age")
        QTest.keyClick(box, Qt.Key.Key_Return)
        options = {"lift": 1.1, "significant": True, "non_redundant": True}
        options |= {"consequent": "survived", "antecedent_excludes": "status=crew, age"}
        expected = mine(TITANIC, 0.05, 0.6, **options).metas.tolist()
        assert expected and self.wait_for_rules().metas.tolist() == expected
        assert "P-value" in self.widget.view.model.names
        self.widget.create_report_html()
        assert "status=crew, age" in self.widget.report_html
        saved = ast.literal_eval(repr(self.widget.settingsHandler.pack_data(self.widget)))
        self.widget = self.create_widget(OWMineRules, saved)
        assert self.send_inputs(TITANIC).metas.tolist() == expected

    def test_an_item_that_the_data_lacks_is_an_error_and_stays_entered(self):
        self.send_inputs(TITANIC)
        box = self.widget.item_boxes["antecedent_contains"]
        simulate.combobox_activate_item(box, "sex=male")
        assert self.send_inputs(Table("iris")) is None
        assert "sex=male" in str(self.widget.Error.task_failed) and box.currentText() == "sex=male"
        assert all("sex=male" in text for text in self.send_inputs(TITANIC).metas[:, 0])

    def test_fractional_row_weights_are_an_error(self):
        data = TITANIC.copy()
        with data.unlocked():
            data.set_weights(0.5)
        assert self.send_inputs(data) is None
        assert "whole numbers" in str(self.widget.Error.task_failed)

    def test_uncertain_rules_are_left_out_unless_requested(self):
        release = randomize(read_baskets(DATA / "shop.csv"), 0.9, seed=0).data
        confirmed_count = len(self.send_inputs(release))
        summary = self.widget.summary_label.text()
        assert not self.widget.Warning.uncertain_rules.is_shown()
        self.widget.controls.include_uncertain.click()
        uncertain_count = len(self.wait_for_rules()) - confirmed_count
        assert f"Rules left out as too uncertain: {uncertain_count}." in summary
        assert self.widget.Warning.uncertain_rules.is_shown()
        self.widget.create_report_html()
        assert "3000 baskets" in self.widget.report_html
        self.widget.randomization_edit.editingFinished.emit()
        assert self.widget.randomization == ""

    def test_a_typed_randomization_is_used_and_saved(self):
        self.send_inputs(read_baskets(DATA / "shop.csv"))
        self.widget.randomization_edit.setText("uniform, keep 0.9, rho 0.01")
        self.widget.randomization_edit.editingFinished.emit()
        assert "Support SE" in self.wait_for_rules().domain
        saved = ast.literal_eval(repr(self.widget.settingsHandler.pack_data(self.widget)))
        assert saved["randomization"] == "uniform, keep 0.9, rho 0.01"
