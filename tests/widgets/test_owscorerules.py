import ast
import re
from unittest.mock import patch

import numpy as np
import pytest
from AnyQt.QtCore import QPoint, Qt
from AnyQt.QtTest import QTest
from Orange.data import DiscreteVariable, Domain, Table
from Orange.widgets.tests.base import WidgetTest
from orangecontrib.associate.widgets.owassociate import OWAssociate
from support.brute import is_specific_form, to_rule_sets

from orangecontrib.privacy import Hierarchy, mine
from orangecontrib.privacy.core.hierarchy.tree import Node
from orangecontrib.privacy.core.rules.thresholds import Thresholds
from orangecontrib.privacy.tables.rules import (
    get_thresholds,
    has_known_thresholds,
    parse_rules_table,
)
from orangecontrib.privacy.widgets.owscorerules import OWScoreRules
from orangecontrib.privacy.widgets.utils import rule_view
from tools.workflow import Workflow

TITANIC = Table("titanic")
RULES = mine(TITANIC, 0.02, 0.5)
RATINGS = Hierarchy(
    {
        Node("sex", ("Minority",)): {"Privacy": 9},
        Node("sex", ("Minority",), "female"): {},
        Node("age", (), "adult"): {"Privacy": 1, "Ethics": 2},
    }
)
WOMEN_SURVIVE = ({"sex=female"}, {"survived=yes"})


def read_rule_sets(table):
    return to_rule_sets(parse_rules_table(table, None))


@pytest.mark.parametrize(
    ("source", "sink", "link"),
    [
        ("Sensitivity Hierarchy", "Score Rules", ("Hierarchy", "Hierarchy")),
        ("Sensitivity Hierarchy", "Mine Rules", ("Hierarchy", "Hierarchy")),
        ("Sensitivity Hierarchy", "Rule Map", ("Hierarchy", "Hierarchy")),
        ("Mine Rules", "Score Rules", ("Rules", "Rules")),
        ("Score Rules", "Data Table", ("Sensitive Rules", "Data")),
    ],
)
def test_new_link_connects_the_expected_signals(source, sink, link):
    workflow = Workflow()
    for name in (source, sink):
        workflow.add_node(name)
    best, *others = workflow.scheme.propose_links(workflow.nodes[source], workflow.nodes[sink])
    assert (best[0].name, best[1].name) == link and all(other[2] < best[2] for other in others)


class TestScoreRules(WidgetTest):
    def setUp(self):
        self.widget = self.create_widget(OWScoreRules)

    def send_inputs(self, rules=RULES, hierarchy=RATINGS, data=None):
        inputs = self.widget.Inputs
        signals = [(inputs.rules, rules), (inputs.hierarchy, hierarchy), (inputs.data, data)]
        self.send_signals(signals, widget=self.widget)
        self.wait_for_task()

    def wait_for_task(self):
        self.process_events(lambda: self.widget.task is None)

    def wait_for_output(self, name):
        self.wait_for_task()
        return self.get_output(getattr(self.widget.Outputs, name), widget=self.widget)

    def select_rule(self, rule):
        self.widget.view.set_selection([read_rule_sets(RULES).index(rule)])

    def get_report_text(self):
        self.widget.create_report_html()
        return re.sub("(<[^>]*>)+", "|", self.widget.report_html)

    def list_groups(self, parent=None):
        parent = parent or self.widget.group_view.invisibleRootItem()
        return {row.text(0): row for row in map(parent.child, range(parent.childCount()))}

    def decide_on_group(self, row, decision, reason=""):
        self.widget.group_view.setCurrentItem(row)
        self.widget.reason_edit.setText(reason)
        self.widget.decision_buttons[decision].click()
        self.wait_for_task()

    def test_group_decisions_are_saved_reported_and_apply_to_other_rules(self):
        ratings = RATINGS.with_ratings({Node("status", (), "first"): {"Ethics": 8}})
        self.send_inputs(mine(TITANIC, 0.1, 0.7), ratings)
        self.decide_on_group(self.list_groups()["sex=female"], "dismissed", "<b>Known & public")
        saved = ast.literal_eval(repr(self.widget.settingsHandler.pack_data(self.widget)))
        self.widget = self.create_widget(OWScoreRules, saved)
        self.send_inputs(RULES, ratings)
        assert WOMEN_SURVIVE in read_rule_sets(self.wait_for_output("publishable_rules"))
        sensitive = read_rule_sets(self.wait_for_output("sensitive_rules"))
        assert all("status=first" in left | right for left, right in sensitive)
        assert any("sex=female" in left | right for left, right in sensitive)
        expected = "All rules with sex=female|Alert dismissed|&lt;b&gt;Known &amp; public"
        assert expected in self.get_report_text()

        self.widget.controls.only_undecided.click()
        assert list(self.list_groups()) == ["status=first"]
        listed = read_rule_sets(RULES[self.widget.view.model.visible_rules])
        assert len(listed) == sum("status=first" in a | c for a, c in read_rule_sets(RULES))
        self.decide_on_group(self.list_groups()["status=first"], "marked")
        assert not self.list_groups() and not len(self.widget.view.model.visible_rules)
        self.send_inputs(RULES, RATINGS)
        assert len(self.wait_for_output("sensitive_rules")) == len(listed), (
            "A mark needs no rating."
        )

    def test_subgroup_lists_and_decides_on_the_specific_forms_of_its_rule(self):
        self.send_inputs(data=TITANIC)
        group, label = self.list_groups()["sex=female"], "sex=female → survived=yes"
        group.setExpanded(True)
        significance = [row.text(5) for row in self.list_groups(group).values()]
        assert significance == sorted(significance, reverse=True) and len(set(significance)) == 2
        assert self.list_groups(group)[label].text(5) == "yes"
        self.decide_on_group(self.list_groups(group)[label], "marked", "Too telling")
        expected = [is_specific_form(rule, [WOMEN_SURVIVE]) for rule in read_rule_sets(RULES)]
        assert sorted(self.widget.view.model.visible_rules) == np.flatnonzero(expected).tolist()
        status = self.wait_for_output("scored_rules").get_column("Status")
        assert (status == "Marked").tolist() == expected
        (row,) = self.widget.group_view.selectedItems()
        assert (row.text(0), row.text(3), row.text(7)) == (label, "0", "Marked: Too telling")
        self.decide_on_group(row, None)
        assert self.widget.decisions == []

    def test_publishable_rules_exclude_specific_forms_of_sensitive_rules(self):
        self.send_inputs()
        sensitive, publishable = (
            read_rule_sets(self.wait_for_output("sensitive_rules")),
            self.wait_for_output("publishable_rules"),
        )
        assert WOMEN_SURVIVE in sensitive
        assert not any(is_specific_form(rule, sensitive) for rule in read_rule_sets(publishable))
        assert (
            len(sensitive) + len(publishable)
            < len(self.wait_for_output("scored_rules"))
            == len(RULES)
        )

    def test_associate_output_is_scored_and_recounted(self):
        miner = self.create_widget(OWAssociate, {"minSupport": 3, "minConfidence": 60})
        self.send_signal(miner.Inputs.data, TITANIC, widget=miner)
        miner.find_rules()
        rules = self.get_output(miner.Outputs.rules, widget=miner)
        self.widget.threshold = 5
        self.send_inputs(rules)
        assert ({"sex=female"}, {"age=adult"}) in read_rule_sets(
            self.wait_for_output("sensitive_rules")
        )
        self.send_inputs(rules, data=TITANIC)
        counts = self.wait_for_output("scored_rules").get_column("Support") * len(TITANIC)
        np.testing.assert_allclose(counts, counts.round())
        assert not self.widget.Warning.active

    def test_sensitive_rules_keep_the_thresholds_of_all_rules(self):
        rules = RULES.copy()
        rules.attributes = {}
        self.send_inputs(rules)
        assert get_thresholds(self.wait_for_output("sensitive_rules")) == Thresholds(0.02, 0.5)
        assert not has_known_thresholds(self.wait_for_output("sensitive_rules"))
        self.send_inputs(RULES)
        assert has_known_thresholds(self.wait_for_output("sensitive_rules"))

    def test_data_on_the_rules_input_clears_the_outputs(self):
        self.send_inputs()
        self.send_inputs(TITANIC)
        assert "Matching Data" in str(self.widget.Error.task_failed)
        assert self.wait_for_output("sensitive_rules") is None
        self.send_inputs()
        assert not self.widget.Error.task_failed.is_shown() and self.wait_for_output(
            "sensitive_rules"
        )

    def test_empty_rules_and_input_removal_during_a_task(self):
        self.widget.view.sort_by("Antecedent")
        self.send_inputs(RULES[:0], data=TITANIC[:0])
        assert len(self.wait_for_output("scored_rules")) == 0
        self.send_signal(self.widget.Inputs.rules, RULES, widget=self.widget)
        self.send_signal(self.widget.Inputs.hierarchy, None, widget=self.widget)
        assert self.wait_for_output("publishable_rules") is None
        assert "Hierarchy" in self.widget.placeholder.label.text()

    def test_dragging_updates_the_count_and_sends_on_release(self):
        self.send_inputs()
        slider, before = self.widget.slider, self.wait_for_output("sensitive_rules")
        left = QPoint(0, 10)
        QTest.mousePress(slider, Qt.MouseButton.LeftButton, pos=left)
        assert self.widget.count_label.text().startswith(f"{len(RULES)} of {len(RULES)}")
        assert self.wait_for_output("sensitive_rules") is before
        QTest.mouseRelease(slider, Qt.MouseButton.LeftButton, pos=left)
        assert len(self.wait_for_output("sensitive_rules")) == len(RULES)
        assert self.widget.controls.threshold.value() == 0

    def test_selection_explains_and_matches_without_sending_the_rules_again(self):
        self.send_inputs(data=TITANIC)
        before = self.wait_for_output("sensitive_rules")
        self.select_rule(WOMEN_SURVIVE)
        assert "from sex › Minority" in self.widget.details.toPlainText()
        assert len(self.wait_for_output("matching_data")) == 344
        assert self.wait_for_output("sensitive_rules") is before
        self.select_rule(({"sex=female", "age=adult"}, {"survived=yes"}))
        assert "form of a sensitive rule, “sex=female → " in self.widget.details.toPlainText()
        self.select_rule(({"survived=yes"}, {"sex=male"}))
        assert "withheld rule, “sex=female → survived=yes”" in self.widget.details.toPlainText()
        self.widget.view.set_selection([])
        assert self.wait_for_output("matching_data") is None

    def test_decisions_and_selection_are_saved_and_reported(self):
        crew = ({"status=crew"}, {"survived=no"})
        self.send_inputs(data=TITANIC)
        for rule, decision in ((crew, "marked"), (WOMEN_SURVIVE, "dismissed")):
            self.select_rule(rule)
            self.widget.decision_buttons[decision].click()
            self.wait_for_task()
        saved = ast.literal_eval(repr(self.widget.settingsHandler.pack_data(self.widget)))
        self.widget = self.create_widget(OWScoreRules, saved)
        self.send_inputs(None, None)
        self.send_inputs(RULES[::-1], data=TITANIC)
        assert crew in read_rule_sets(self.wait_for_output("sensitive_rules"))
        assert WOMEN_SURVIVE in read_rule_sets(self.wait_for_output("publishable_rules"))
        assert len(self.wait_for_output("matching_data")) == 344
        for cells in ("sex=female → survived=yes|Alert dis", "status=crew → survived=no|Marked"):
            assert cells in self.get_report_text()
        self.widget.undo_all_button.click()
        assert WOMEN_SURVIVE in read_rule_sets(self.wait_for_output("sensitive_rules"))

    def test_filtered_out_rule_is_removed_from_the_selection(self):
        self.send_inputs(data=TITANIC)
        self.widget.status_filter.setCurrentText("Sensitive")
        self.select_rule(WOMEN_SURVIVE)
        self.widget.set_decision("dismissed")
        self.wait_for_task()
        self.process_events()
        assert self.wait_for_output("matching_data") is None and self.widget.selection == []

    def test_sorting_and_filtering_keep_the_selection(self):
        self.send_inputs()
        view = self.widget.view
        self.select_rule(WOMEN_SURVIVE)
        view.filter.setText("FEMALE yes")
        rules, items = read_rule_sets(RULES), {"sex=female", "survived=yes"}
        expected = [index for index, (left, right) in enumerate(rules) if items <= left | right]
        assert sorted(view.model.visible_rules) == expected
        for name in view.model.names:
            view.table.horizontalHeader().sectionClicked.emit(view.model.names.index(name))
            (row,) = view.table.selectionModel().selectedRows()
            assert rules[view.model.visible_rules[row.row()]] == WOMEN_SURVIVE
        assert (np.diff(RULES.get_column("Lift")[view.model.visible_rules]) <= 0).all()

    def test_a_long_list_is_sorted_in_a_thread(self):
        self.send_inputs()
        view = self.widget.view
        self.select_rule(WOMEN_SURVIVE)
        with patch.object(rule_view, "_SORT_AT_ONCE", 0):
            view.sort_by("Antecedent")
            view.sort_by("Lift")
        assert view.count.text() == "Sorting…"
        self.process_events(lambda: not view.count.text())
        assert (np.diff(RULES.get_column("Lift")[view.model.visible_rules]) >= 0).all()
        assert read_rule_sets(RULES[view.get_selection()]) == [WOMEN_SURVIVE]

    def test_rules_withheld_by_the_miner_cause_a_warning(self):
        self.send_inputs(mine(TITANIC, 0.02, 0.5, hierarchy=RATINGS, threshold=7))
        assert self.widget.Warning.withheld.is_shown()
        self.send_inputs()
        assert not self.widget.Warning.active

    def test_matching_data_keeps_the_rows_and_weights_of_weighted_input(self):
        data = TITANIC.copy()
        with data.unlocked():
            data.set_weights(np.arange(len(data)) % 3)
        self.send_inputs(data=data)
        self.select_rule(WOMEN_SURVIVE)
        expected = [
            row.id
            for row in data
            if row["sex"] == "female" and row["survived"] == "yes" and row.weight
        ]
        matching = self.wait_for_output("matching_data")
        assert matching.ids.tolist() == expected
        support = self.wait_for_output("scored_rules").get_column("Support")[
            read_rule_sets(RULES).index(WOMEN_SURVIVE)
        ]
        assert support == pytest.approx(matching.W.sum() / data.W.sum())

    def test_html_in_item_names_is_escaped(self):
        domain = Domain([DiscreteVariable(name, ["<b>x, y</b>"]) for name in ("<i>", "b")])
        data = Table.from_numpy(domain, np.zeros((1, 2)))
        self.send_inputs(mine(data), Hierarchy({Node("<i>"): {"<u>": 9}}))
        self.widget.view.set_selection([0])
        assert "<i>=<b>x, y</b>" in self.widget.details.toPlainText()
        self.widget.set_decision("marked")
        self.wait_for_task()
        self.widget.grab()
        self.widget.create_report_html()
        assert not any(tag in self.widget.report_html for tag in ("<b>x", "<i>", "<u>"))
