"""The function, dimension and threshold are set once, and the other widgets follow them."""

import pytest
from Orange.data import Table
from Orange.widgets.tests.base import WidgetTest

from orangecontrib.privacy import Hierarchy, Node, mine, score
from orangecontrib.privacy.core.scoring.functions import Policy
from orangecontrib.privacy.scripting.stored_policy import get_stored_policy
from orangecontrib.privacy.widgets.hierarchy.serialization import serialize_tree
from orangecontrib.privacy.widgets.owcomparemethods import OWCompareMethods
from orangecontrib.privacy.widgets.owhiderules import OWHideRules
from orangecontrib.privacy.widgets.owhierarchy import OWHierarchy
from orangecontrib.privacy.widgets.owkanonymity import OWKAnonymity
from orangecontrib.privacy.widgets.owminerules import OWMineRules
from orangecontrib.privacy.widgets.owrulemap import OWRuleMap
from orangecontrib.privacy.widgets.owscorerules import OWScoreRules

RATINGS = Hierarchy({Node("sex", (), "female"): {"Privacy": 9, "Legal": 2}})
STRICT_RATINGS = RATINGS.with_scoring("highest-value", "Legal", 2)
RULES = mine(Table("titanic"), 0.1, 0.7)
OVERRIDDEN_RULES = score(RULES, RATINGS, "average", dimension="Privacy", threshold=4)
DEFAULTS = ("non-zero-average", "", 7)
SETTINGS_OF_0_2_0 = {"function": DEFAULTS[0], "dimension": "", "threshold": 7, "recommended": ""}


def get_settings(widget):
    return widget.function, widget.dimension, widget.threshold


@pytest.mark.parametrize("function", [None, "random"])
def test_rules_store_neither_the_policy_of_the_hierarchy_nor_a_baseline(function):
    assert get_stored_policy(OVERRIDDEN_RULES) == Policy(4, "average", "Privacy")
    assert get_stored_policy(score(OVERRIDDEN_RULES, RATINGS, function, threshold=7)) is None


class TestSharedPolicy(WidgetTest):
    def send(self, widget, name, value):
        self.send_signal(getattr(widget.Inputs, name), value, widget=widget)

    def reopen(self, widget):
        return self.create_widget(type(widget), widget.settingsHandler.pack_data(widget))

    def test_editor_sends_and_saves_the_policy(self):
        widget = self.create_widget(
            OWHierarchy, {"ratings": serialize_tree(RATINGS), "dimension": "Legal"}
        )
        widget.controls.threshold.setValue(2)
        widget = self.reopen(widget)
        output = widget.Outputs.hierarchy
        assert self.get_output(output, widget=widget).policy == Policy(2, dimension="Legal")
        widget.rating_controls.set_dimension("Legal", None)
        assert self.get_output(output, widget=widget).policy == Policy(2)

    def test_widgets_follow_the_hierarchy(self):
        for widget_class in (
            OWMineRules,
            OWScoreRules,
            OWHideRules,
            OWCompareMethods,
            OWKAnonymity,
        ):
            widget = self.create_widget(widget_class)
            self.send(widget, "hierarchy", STRICT_RATINGS)
            assert get_settings(widget) == ("highest-value", "Legal", 2)
            assert not widget.controls.dimension.isEnabled()
            widget = self.reopen(widget)
            self.send(widget, "hierarchy", RATINGS)
            assert get_settings(widget) == DEFAULTS

    def test_policy_of_the_rules_comes_first(self):
        for widget_class in (OWHideRules, OWCompareMethods, OWKAnonymity, OWRuleMap):
            widget = self.create_widget(widget_class)
            self.send(widget, "rules", OVERRIDDEN_RULES)
            self.send(widget, "hierarchy", STRICT_RATINGS)
            threshold = 0 if widget_class is OWRuleMap else 4  # a filter in Rule Map
            assert get_settings(widget) == ("average", "Privacy", threshold)
            self.send(widget, "rules", None)
            assert widget.function == "highest-value"

    def test_override_is_shown_saved_and_reversible(self):
        widget = self.create_widget(OWScoreRules)
        self.send(widget, "hierarchy", RATINGS)
        widget.policy_controls.follow_checkbox.click()
        widget.controls.threshold.setValue(5)
        widget = self.reopen(widget)
        self.send(widget, "hierarchy", RATINGS)
        assert widget.threshold == 5
        assert "threshold 7" in widget.policy_controls.difference_label.text()
        widget.policy_controls.follow_checkbox.click()
        assert widget.threshold == 7 and widget.policy_controls.difference_label.isHidden()

    def test_settings_of_0_2_0_are_kept_if_an_input_differs(self):
        for name, value in (("hierarchy", STRICT_RATINGS), ("rules", OVERRIDDEN_RULES)):
            widget = self.create_widget(OWHideRules, dict(SETTINGS_OF_0_2_0))
            self.send(widget, name, value)
            assert get_settings(widget) == DEFAULTS and widget.overrides_policy

    def test_settings_of_0_2_0_follow_a_hierarchy_that_they_equal(self):
        widget = self.create_widget(OWHideRules, dict(SETTINGS_OF_0_2_0))
        self.send(widget, "hierarchy", RATINGS)
        self.send(widget, "hierarchy", STRICT_RATINGS)
        assert widget.threshold == 2
