import ast
from unittest.mock import patch

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.widgets.tests.base import WidgetTest
from support.anonymity import build_people, group_values
from support.shop import build_shop, build_typed_rules

from orangecontrib.privacy import mine
from orangecontrib.privacy.core.anonymity import search
from orangecontrib.privacy.widgets.owkanonymity import OWKAnonymity

TITANIC = Table("titanic")


def get_min_group_size(table):
    return np.unique(table.X, axis=0, return_counts=True)[1].min()


class TestKAnonymity(WidgetTest):
    def setUp(self):
        self.widget = self.create_widget(OWKAnonymity)

    def wait_for_release(self, widget=None):
        widget = widget or self.widget
        return self.get_output(widget.Outputs.data, widget=widget, wait=60_000)

    def send_data(self, data, widget=None):
        widget = widget or self.widget
        self.send_signal(widget.Inputs.data, data, widget=widget)
        return self.wait_for_release(widget)

    def get_role_items(self):
        view = self.widget.editor.view
        items = map(view.topLevelItem, range(view.topLevelItemCount()))
        return {item.text(0): item for item in items}

    def assign_role(self, name, role):
        self.widget.editor.view.setCurrentItem(self.get_role_items()[name])
        self.widget.editor.buttons[role].click()

    def test_invalid_data_shows_an_error_and_clears_the_output(self):
        self.send_data(TITANIC)
        assert self.send_data(TITANIC[:0]) is None
        assert self.widget.Error.task_failed.is_shown()
        assert self.send_data(build_shop()) is None
        assert "Randomize Items" in str(self.widget.Error.task_failed)

    def test_report_escapes_markup(self):
        cells = np.column_stack([np.append(np.arange(99) % 4, 4), np.arange(100) % 9 > 0])
        variables = [
            DiscreteVariable("<u>x</u>", list("abcde")),
            DiscreteVariable("y", ["b", "<u>"]),
        ]
        self.send_data(Table.from_numpy(Domain(variables), cells))
        self.widget.create_report_html()
        assert "Columns that make rows unique" in self.widget.report_html
        assert "&lt;u&gt;" in self.widget.report_html
        assert "<u>" not in self.widget.report_html

    def test_default_roles_protect_every_column(self):
        data = build_people().add_column(ContinuousVariable("record"), np.arange(600))
        release = self.send_data(data)
        roles = {name: item.text(1) for name, item in self.get_role_items().items()}
        assert roles == {
            **dict.fromkeys(["age", "job", "town", "shift"], "Quasi-identifying"),
            **dict.fromkeys(["visit", "record", "name"], "Identifying"),
            "illness": "Sensitive",
        }
        groups = group_values(release, ["age", "job", "town", "shift"])
        assert len(release.domain.attributes) == 4
        assert min(map(len, groups)) >= 5
        assert min(len(set(group)) for group in groups) >= 2

    def test_sensitive_models_apply_only_with_a_sensitive_column(self):
        self.send_data(TITANIC)
        self.widget.controls.use_closeness.click()
        release = self.wait_for_release()
        groups = group_values(release, ["status", "age", "sex"], "survived")
        assert max(abs(np.mean(group) - release.Y.mean()) for group in groups) <= 0.2
        self.assign_role("survived", "harmless")
        assert len(self.wait_for_release()) >= 0.95 * len(TITANIC)
        assert not self.widget.controls.use_closeness.isEnabled()

    def test_plot_and_combinations_show_the_risk(self):
        self.send_data(build_people())
        release, view = self.widget.release, self.widget.view
        heights = [bars.opts["height"] for bars in view.risk_plot.plotItem.items]
        assert heights == [release.risk_before.row_counts, release.risk_after.row_counts]
        last_row = view.combinations.rowCount() - 1
        assert view.combinations.item(last_row, 0).text() == "age + job + town + shift"
        assert view.combinations.item(last_row, 1).text() == str(release.risk_before.unique_rows)

    def test_harmless_column_that_makes_rows_unique_shows_a_warning(self):
        self.send_data(build_people())
        self.assign_role("visit", "harmless")
        assert "visit" in self.wait_for_release().domain
        assert "visit" in str(self.widget.Warning.input_notes)
        self.assign_role("visit", "dropped")
        assert "visit" not in self.wait_for_release().domain
        assert not self.widget.Warning.input_notes.is_shown()

    def test_roles_and_selected_choice_are_restored(self):
        self.send_data(TITANIC)
        self.assign_role("sex", "identifying")
        assert "sex" not in self.wait_for_release().domain
        best_levels = self.widget.release.levels
        self.widget.view.choices.selectRow(1)
        self.wait_for_release()
        assert self.widget.release.levels != best_levels
        settings = ast.literal_eval(repr(self.widget.settingsHandler.pack_data(self.widget)))
        restored = self.create_widget(OWKAnonymity, stored_settings=settings)
        self.send_data(TITANIC, restored)
        assert restored.release.levels == self.widget.release.levels

    def test_version_1_keeps_diversity_off_in_workflows_but_not_in_defaults(self):
        defaults = {"__version__": 1, "use_diversity": False}
        assert self.create_widget(OWKAnonymity, stored_settings=dict(defaults)).use_diversity
        widget = self.create_widget(OWKAnonymity, stored_settings=defaults | {"roles": {}})
        self.send_data(TITANIC, widget)
        assert not widget.use_diversity
        assert "Turn on l-diversity" in str(widget.Warning.input_notes)

    def test_changing_k_repeats_the_search(self):
        self.send_data(TITANIC)
        self.widget.controls.k.setValue(200)
        assert get_min_group_size(self.wait_for_release()) >= 200

    def test_incomplete_search_shows_a_warning(self):
        with patch.object(search, "MAX_WORK", 10**6):
            assert get_min_group_size(self.send_data(Table("zoo"))) >= 5
        assert "may not be optimal" in str(self.widget.Warning.input_notes)
        self.send_data(None)
        assert not self.widget.Warning.input_notes.is_shown()

    def test_connected_rules_are_hidden(self):
        rules = mine(TITANIC, support=0.1, confidence=0.7)
        is_secret = (rules.get_column("Antecedent") == "sex=female") & (
            rules.get_column("Consequent") == "survived=yes"
        )
        self.send_data(TITANIC)
        self.send_signal(self.widget.Inputs.rules, rules[is_secret])
        release = self.wait_for_release()
        is_female = release.get_column("sex") == release.domain["sex"].values.index("female")
        assert release.get_column("survived")[is_female].mean() < 0.63 or is_female.mean() < 0.09
        assert not self.widget.Warning.guessed.is_shown()
        typed_rules = build_typed_rules(["sex=female", "survived=yes"])
        self.send_signal(self.widget.Inputs.rules, typed_rules)
        assert self.wait_for_release()
        assert self.widget.Warning.guessed.is_shown()
