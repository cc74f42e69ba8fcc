from AnyQt.QtCore import Qt
from Orange.data import Table
from Orange.widgets.tests.base import WidgetTest
from Orange.widgets.tests.utils import simulate
from support.widget_inputs import HTML_TAG, build_markup_table

from orangecontrib.privacy import Hierarchy, Node, find_discrimination
from orangecontrib.privacy.widgets.owfinddiscrimination import CAVEAT, OWFindDiscrimination
from tools.headless import run_workflow
from tools.lessons._common import build_hierarchy_settings
from tools.synthetic import DATA
from tools.workflow import Workflow, build_file_settings

LOANS = Table(str(DATA / "loans.csv"))
RATINGS = Hierarchy({Node("sex", (), "Female"): {"Ethics": 7}})
CHOICES = {"protected": ["sex=Female", "origin=Immigrant"], "outcome": "loan=Denied"}


class TestFindDiscrimination(WidgetTest):
    def open_widget(self, data=LOANS, hierarchy=None, **settings):
        self.widget = self.create_widget(OWFindDiscrimination, {"__version__": 1, **settings})
        inputs = self.widget.Inputs
        self.send_signals([(inputs.data, data), (inputs.hierarchy, hierarchy)], widget=self.widget)
        return self.wait_for_rules()

    def wait_for_rules(self):
        self.process_events(lambda: self.widget.task is None)
        return self.get_output(self.widget.Outputs.rules)

    def check_group(self, label, state=Qt.CheckState.Checked):
        (item,) = self.widget.group_list.view.findItems(label, Qt.MatchFlag.MatchExactly)
        item.setCheckState(state)
        return self.wait_for_rules()

    def get_plot_labels(self):
        self.process_events()
        return [text for _, text in self.widget.view.plot.getAxis("left")._tickLevels[0]]

    def test_hints_lead_to_a_result(self):
        assert self.open_widget() is None
        assert "protected groups" in self.widget.placeholder.label.text()
        assert self.check_group("sex=Female") is None
        assert self.widget.placeholder.label.text().startswith("Choose the adverse outcome")
        simulate.combobox_activate_item(self.widget.outcome_combo, "loan=Denied")
        expected = find_discrimination(LOANS, "sex=Female", "loan=Denied", non_redundant=True)
        assert self.wait_for_rules().metas.tolist() == expected.metas.tolist()
        self.widget.controls.non_redundant.click()
        assert len(self.wait_for_rules()) > len(expected)

    def test_proposed_groups_can_be_edited_and_restored(self):
        rules = self.open_widget(hierarchy=RATINGS, outcome="loan=Denied")
        assert set(rules.get_column("Protected Group")) == {"sex=Female"}
        self.check_group("origin=Immigrant")
        assert self.widget.protected == CHOICES["protected"]
        self.widget.propose_button.click()
        assert self.wait_for_rules().metas.tolist() == rules.metas.tolist()

    def test_choices_survive_other_data(self):
        assert self.open_widget(Table("titanic"), **CHOICES) is None
        assert self.widget.Error.task_failed.is_shown()
        assert self.widget.outcome_combo.findText("survived=no") > 0
        self.send_signal(self.widget.Inputs.data, LOANS)
        assert len(self.wait_for_rules()) == 4 and not self.widget.Error.active

    def test_selection_follows_sorting_and_is_restored(self):
        self.open_widget(**CHOICES)
        assert self.get_output(self.widget.Outputs.matching_data) is None
        self.widget.view.table.sortByColumn(4, Qt.SortOrder.DescendingOrder)
        self.widget.view.table.selectRow(0)
        expected = [
            row.id
            for row in LOANS
            if (row["sex"], row["purpose"], row["loan"]) == ("Female", "Business", "Denied")
        ]
        self.widget.view.table.sortByColumn(1, Qt.SortOrder.AscendingOrder)
        assert self.widget.view.get_selection().tolist() == [1]
        assert self.get_output(self.widget.Outputs.matching_data).ids.tolist() == expected
        self.open_widget(**self.widget.settingsHandler.pack_data(self.widget))
        assert self.get_output(self.widget.Outputs.matching_data).ids.tolist() == expected

    def test_plot_scrolls_with_the_table(self):
        rules = self.open_widget(**CHOICES, non_redundant=False)
        self.widget.show()
        assert self.get_plot_labels()[0] == "1. sex=Female: all rows"
        self.widget.view.table.verticalScrollBar().setValue(3)
        assert self.get_plot_labels()[0] == f"4. sex=Female: {rules.get_column('Context')[3]}"

    def test_report_and_tooltips_escape_names(self):
        group, outcome = f"{HTML_TAG}job={HTML_TAG}x</s>", f"{HTML_TAG}c, d=a, b"
        assert self.open_widget(build_markup_table(), protected=[group], outcome=outcome)
        self.widget.create_report_html()
        assert CAVEAT in self.widget.report_html and HTML_TAG not in self.widget.report_html
        tooltip = self.widget.view.model.index(0, 0).data(Qt.ItemDataRole.ToolTipRole)
        assert "95% interval" in tooltip and HTML_TAG not in tooltip


def test_rules_reach_the_downstream_widgets_with_their_thresholds(tmp_path):
    workflow = Workflow()
    workflow.add_node("File", **build_file_settings(DATA / "loans.csv"))
    workflow.add_node("Sensitivity Hierarchy", **build_hierarchy_settings(RATINGS))
    workflow.add_node("Find Discrimination", **CHOICES, support=4.0, confidence=40.0)
    workflow.add_proposed_link("File", "Find Discrimination")
    for title in ("Score Rules", "Rule Map", "Hide Rules"):
        workflow.add_node(title)
        workflow.add_link("Find Discrimination", "Rules", title)
        workflow.add_link("File", "Data", title)
    workflow.add_link("Sensitivity Hierarchy", "Hierarchy", "Score Rules")
    with run_workflow(workflow.save(tmp_path / "workflow.ows")) as run:
        assert run.list_errors() == []
        assert len(run.get_output("Score Rules", "Sensitive Rules")) == 2
        assert len(run.get_widget("Rule Map").rule_map.index.rules) == 4
        hidden = run.get_output("Hide Rules", "Hidden Rules")
        assert len(hidden) == 4
        assert hidden.attributes == {"Minimum support": "0.04", "Minimum confidence": "0.4"}
