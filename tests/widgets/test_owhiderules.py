from itertools import product

import numpy as np
from AnyQt.QtCore import Qt
from AnyQt.QtTest import QTest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table
from Orange.preprocess import Remove
from Orange.preprocess.discretize import EqualFreq
from Orange.widgets.tests.base import WidgetTest
from orangecontrib.associate.widgets.owassociate import OWAssociate
from orangecontrib.associate.widgets.owitemsets import OWItemsets
from scipy.stats import chi2_contingency, fisher_exact
from scipy.stats.contingency import crosstab
from support.hiding_widgets import GOUT_HIERARCHY, TIMEOUT_MS, HidingWidgetTests, mine_clinic_rules
from support.shop import build_clinic, build_shop, build_typed_rules

from orangecontrib.privacy import hide
from orangecontrib.privacy.core.hiding.registry import METHODS
from orangecontrib.privacy.scripting.data_thresholds import propose_data_thresholds
from orangecontrib.privacy.widgets.hiding.picker import compose_secrets
from orangecontrib.privacy.widgets.owhiderules import OWHideRules


def build_clinic_with_names():
    names = [f"person {index}" for index in range(300)]
    return build_clinic().add_column(StringVariable("patient"), names)


def build_clinic_with_weights(seed=0):
    weights = np.random.default_rng(seed).normal(70, 9, 300)
    return build_clinic().add_column(ContinuousVariable("weight"), weights)


def build_clinic_without(column, value):
    data = build_clinic()
    rows = data[data.get_column(column) != data.domain[column].to_val(value)]
    return Remove(attr_flags=Remove.RemoveUnusedValues)(rows)


def test_selected_names_compose_values_rules_and_links():
    for left, right, expected in (
        (["a=1", "b"], [], ["a=1", "b"]),
        (["a=1", "b=2"], ["c=3"], ["a=1, b=2 -> c=3"]),
        (["a", "b"], ["c"], ["a -> c", "b -> c"]),
        (["a"], ["c=3"], []),
        (["a"], ["a"], []),
        ([], ["c"], []),
    ):
        assert compose_secrets(left, right, {"a", "b", "c"}) == expected


def list_cells(table):
    columns = range(table.columnCount())
    return [[table.item(row, c).text() for c in columns] for row in range(table.rowCount())]


class TestHideRules(HidingWidgetTests, WidgetTest):
    def setUp(self):
        self.widget = self.create_widget(OWHideRules, stored_settings={"method": "minfia"})

    def mine_with_associate(self, data):
        settings = {"minSupport": 10, "minConfidence": 70, "autoFind": True}
        miner = self.create_widget(OWAssociate, stored_settings=settings)
        self.send_signal(miner.Inputs.data, data, widget=miner)
        return self.get_output(miner.Outputs.rules, widget=miner)

    def toggle_column(self, name):
        (item,) = self.widget.view.columns.table.findItems(name, Qt.MatchFlag.MatchExactly)
        is_checked = item.checkState() == Qt.CheckState.Checked
        item.setCheckState(Qt.CheckState.Unchecked if is_checked else Qt.CheckState.Checked)
        return self.wait_for_output()

    def list_visible_tabs(self):
        tabs = self.widget.view.tabs
        return [tabs.tabText(index) for index in range(tabs.count()) if tabs.isTabVisible(index)]

    def test_default_release_equals_that_of_hide(self):
        view = self.replace_widget().view
        released, expected = self.send_clinic(), hide(build_clinic(), mine_clinic_rules()[:3])
        assert self.widget.release.options.method == "association-removal"
        np.testing.assert_array_equal(released.X, expected.data.X)
        assert len(self.wait_for_output("changes")) == len(expected.changes)
        assert view.verdict.text() == expected.verdict
        assert not self.widget.Warning.active
        assert self.list_visible_tabs() == ["Secrets", "Rules", "Columns", "Alternatives"]
        assert [row[0] for row in list_cells(view.secrets)] == [s.label for s in expected.secrets]
        costs = [row[2] for row in list_cells(view.alternatives.candidates)]
        assert costs == [
            "" if c.side_effects is None else str(c.side_effects) for c in expected.candidates
        ]

    def test_typed_value_and_link_are_absent_from_the_release(self):
        self.replace_widget()
        self.send_inputs(data=build_clinic())
        released = self.paste_secrets("illness=gout\n\ntown -> ward")
        assert "gout" not in {str(value) for row in released for value in row.values()}
        if "town" in released.domain and "ward" in released.domain:
            counts = crosstab(released.get_column("town"), released.get_column("ward")).count
            assert chi2_contingency(counts).pvalue > 0.01
        kinds = {row[0]: row[1] for row in list_cells(self.widget.view.secrets)}
        assert (kinds["illness=gout"], kinds["town → ward"]) == ("value", "link")

    def test_estimated_thresholds_leave_no_significant_rule_and_need_no_warning(self):
        self.replace_widget()
        released = self.send_inputs(data=build_shop(), rules=build_typed_rules(["beer", "crisps"]))
        beer, crisps = (
            released.X[:, [released.domain.index(n)]].toarray().ravel() > 0
            for n in ("beer", "crisps")
        )
        counts = [[np.sum(a & b) for b in (crisps, ~crisps)] for a in (beer, ~beer)]
        assert fisher_exact(counts, alternative="greater").pvalue > 0.05
        assert not self.widget.Warning.estimated_thresholds.is_shown()

    def test_thresholds_without_any_rule_give_a_warning(self):
        widget = self.replace_widget(secrets="beer -> crisps", support=50)
        assert self.send_inputs(data=build_shop()) is not None
        assert widget.Warning.no_rules.is_shown()
        widget.controls.support.setValue(10)
        self.wait_for_output()
        assert not widget.Warning.no_rules.is_shown()

    def test_new_file_keeps_the_proposed_thresholds(self):
        self.replace_widget(secrets="illness=gout")
        self.send_inputs(data=build_shop())  # The secret does not fit this data.
        self.send_inputs(data=build_clinic())
        expected, smaller = propose_data_thresholds(build_clinic()), build_clinic()[:200]
        assert self.widget.release.thresholds == expected
        self.widget.support = 4.0
        self.reopen_widget()
        self.send_inputs(data=smaller)
        assert self.widget.release.thresholds.support == 0.04
        self.widget.propose_button.click()
        self.wait_for_output()
        assert self.widget.release.thresholds == propose_data_thresholds(smaller)

    def test_secrets_can_be_picked_with_the_mouse(self):
        widget = self.replace_widget()
        self.send_inputs(data=build_clinic_with_names())
        for names in (["illness=gout"], ["town", "ward"]):
            widget.pick_button.click()
            picker = widget.picker
            self.process_events(lambda picker=picker: picker.worker.task is None, TIMEOUT_MS)
            assert not picker.left.view.findItems("patient", Qt.MatchFlag.MatchContains)
            for side, name in zip((picker.left, picker.right), names, strict=False):
                side.view.findItems(name, Qt.MatchFlag.MatchExactly)[0].setSelected(True)
            picker.add_button.click()
            self.wait_for_output()
        assert [secret.label for secret in widget.release.secrets if secret.kind != "proxy"] == [
            "illness=gout",
            "town → ward",
        ]

    def test_double_click_adds_a_value_and_only_rules_show_the_rules_tab(self):
        widget = self.replace_widget()
        self.send_inputs(data=build_clinic())
        widget.pick_button.click()
        self.process_events(lambda: widget.picker.worker.task is None, TIMEOUT_MS)
        view = widget.picker.left.view
        (item,) = view.findItems("illness=gout", Qt.MatchFlag.MatchExactly)
        for click in (QTest.mouseClick, QTest.mouseDClick):
            click(
                view.viewport(), Qt.MouseButton.LeftButton, pos=view.visualItemRect(item).center()
            )
        assert self.wait_for_output() is not None and widget.secrets.split() == ["illness=gout"]
        assert self.list_visible_tabs() == ["Secrets", "Columns", "Alternatives"]
        self.paste_secrets("town=Ayr -> ward=A")
        assert "Rules" in self.list_visible_tabs()

    def test_link_evidence_agrees_with_fisher_tests(self):
        widget, data = self.replace_widget(secrets="job -> illness"), build_clinic()
        self.send_inputs(data=data)
        jobs, illnesses = (data.get_column(name) for name in ("job", "illness"))
        expected_count = sum(
            fisher_exact(crosstab(jobs == a, illnesses == b).count, "greater").pvalue < 0.05
            for a, b in product(set(jobs), set(illnesses))
        )
        (row,) = list_cells(widget.view.secrets)
        assert expected_count > 0
        assert [cell.split()[0] for cell in row[2:4]] == [str(expected_count), "0"]

    def test_bin_treatment_releases_ranges(self):
        self.replace_widget(secrets="illness=gout")
        assert self.send_inputs(data=build_clinic_with_weights()).domain["weight"].is_continuous
        table = self.widget.view.columns.table
        table.item(4, 2).setCheckState(Qt.CheckState.Checked)
        self.reopen_widget()
        column = self.send_inputs(data=build_clinic_with_weights()).domain["weight"]
        assert len(column.values) == 4 and column.compute_value is None
        self.widget.view.columns.table.item(4, 2).setCheckState(Qt.CheckState.Unchecked)
        assert self.wait_for_output().domain["weight"].is_continuous

    def test_candidate_is_chosen_with_one_click_at_the_listed_cost(self):
        widget = self.replace_widget(secrets="job=clerk -> illness=gout", support=10, confidence=70)
        self.send_inputs(data=build_clinic())
        view = widget.view.alternatives
        view.start_evaluation()
        self.process_events(lambda: view.candidate_worker.task is None, TIMEOUT_MS)
        assert any(c.title.startswith("Leave out rows") for c in view.listed_candidates)
        row = max(r for r in range(view.candidates.rowCount()) if view.candidates.cellWidget(r, 3))
        expected = view.listed_candidates[row]._replace(is_chosen=True)
        view.candidates.cellWidget(row, 3).click()
        self.wait_for_output()
        assert expected in widget.release.candidates
        widget.choices = {"rules": "Leave out a missing column"}
        self.send_inputs(data=build_clinic())
        assert widget.Warning.unavailable_choice.is_shown()

    def test_new_file_skips_only_secrets_that_an_earlier_file_had(self):
        self.replace_widget(secrets="illness=gout\ntown=Ayr")
        next_month = build_clinic_without("town", "Ayr")
        assert self.send_inputs(data=next_month) is None
        self.send_inputs(data=build_clinic())
        widget = self.reopen_widget()
        assert self.send_inputs(data=next_month) is not None
        assert "town=Ayr" in str(widget.Warning.input_notes)
        assert self.paste_secrets("illness=gout\ntown=Ayr\njob=astronaut") is None
        assert "job=astronaut" in str(widget.Error.task_failed)

    def test_changed_bin_bounds_are_an_error(self):
        data = build_clinic_with_weights()
        label = EqualFreq(n=4)(data, data.domain["weight"]).values[-1]
        widget = self.replace_widget(secrets=f"illness=gout\nweight={label}")
        assert self.send_inputs(data=data) is not None
        assert self.send_inputs(data=build_clinic_with_weights(seed=1)) is None
        assert "bins of that column differ" in str(widget.Error.task_failed)

    def test_new_columns_and_values_are_not_sent_until_accepted(self):
        self.replace_widget(secrets="town=Ayr")
        new_value = build_clinic().domain["town"].values[-1]
        assert self.send_inputs(data=build_clinic_without("town", new_value)) is not None
        widget = self.reopen_widget()
        faiths = np.random.default_rng(0).integers(0, 2, 300)
        data = build_clinic_with_names().add_column(DiscreteVariable("faith", ("a", "b")), faiths)
        assert self.send_inputs(data=data) is None
        expected = f"New columns: faith. New values: town={new_value}."
        assert expected in str(widget.Warning.additions)
        widget.view.accept_button.click()
        assert "faith" in self.wait_for_output().domain
        self.reopen_widget()
        assert self.send_inputs(data=data) is not None

    def test_renamed_secret_value_is_not_sent(self):
        widget, data = self.replace_widget(secrets="illness=gout\ntown=Ayr"), build_clinic()
        self.send_inputs(data=data)
        job, illness, *others = data.domain.attributes
        values = ["podagra" if value == "gout" else value for value in illness.values]
        domain = Domain([job, DiscreteVariable("illness", values), *others])
        assert self.send_inputs(data=Table.from_numpy(domain, data.X)) is None
        assert "illness=podagra" in str(widget.Warning.additions)

    def test_completion_inserts_an_item_of_the_data(self):
        self.send_inputs(data=build_clinic())
        editor = self.widget.secrets_editor
        QTest.keyClicks(editor, "job=clerk -> GOU")
        assert editor.completer.completionCount() == 1
        editor.completer.activated[str].emit(editor.completer.currentCompletion())
        editor.completer.popup().hide()
        assert self.widget.secrets == "job=clerk -> illness=gout"

    def test_only_the_options_of_the_selected_method_are_shown(self):
        controls = self.widget.controls
        by_option = {"allow_false_cells": controls.true_cells} | {
            name: getattr(controls, name)
            for name in ("edit", "margin", "disclosure", "specific_forms")
        }
        for method in METHODS.values():
            self.select_choice("method", method.title)
            shown = {name for name, control in by_option.items() if not control.isHidden()}
            assert shown == method.options & by_option.keys()

    def test_true_cells_option_releases_only_original_rows(self):
        self.replace_widget(true_cells=True)
        released, original = self.send_clinic(), build_clinic()
        names = [column.name for column in released.domain.attributes]
        expected = {tuple(str(row[name]) for name in names) for row in original}
        assert {tuple(map(str, row.values())) for row in released} <= expected
        assert set(self.wait_for_output("changes").get_column("After")) <= {"absent"}

    def test_columns_can_be_kept_or_left_out_and_the_choice_is_saved(self):
        self.replace_widget(secrets="illness=gout")
        assert "patient" not in self.send_inputs(data=build_clinic_with_names()).domain
        treatments = {row[0]: row[1:] for row in list_cells(self.widget.view.columns.table)}
        assert list(treatments)[:5] == ["job", "illness", "town", "ward", "patient"]
        assert treatments["patient"] == ["identifier", "", "", "Left out: it is an identifier."]
        assert "town" not in self.toggle_column("town").domain
        assert "patient" in self.toggle_column("patient").domain
        self.reopen_widget()
        assert "town" not in self.send_inputs(data=build_clinic()).domain
        assert self.widget.column_overrides == {"town": False, "patient": True}
        assert "town" in self.toggle_column("town").domain
        assert self.widget.column_overrides == {"patient": True}
        self.widget.reset_button.click()
        assert "patient" not in self.send_inputs(data=build_clinic_with_names()).domain

    def test_report_has_every_secret_column_and_candidate(self):
        widget = self.replace_widget(secrets="illness=gout\ntown=Ayr -> ward=A")
        self.send_inputs(data=build_clinic_with_names())
        widget.create_report_html()
        release = widget.release
        for text in (
            release.verdict,
            "Left out: it is an identifier.",
            *(f">{name}</td>" for name in ("job", "illness", "town", "ward", "patient")),
            *(f">{secret.label}</td>" for secret in release.secrets),
            *(f">{candidate.title}</td>" for candidate in release.candidates),
        ):
            assert text in widget.report_html

    def test_warning_agrees_with_the_rules_that_associate_finds(self):
        rules = self.mine_with_associate(build_shop())
        self.send_inputs(data=build_shop(), rules=rules[:2])
        assert self.widget.support == 15 and self.widget.Warning.estimated_thresholds.is_shown()
        self.widget.controls.support.setValue(10)
        self.widget.controls.confidence.setValue(70)
        for method, expected_count in (("CR2", 2), ("GIH", 0)):
            mined = self.mine_with_associate(self.select_choice("method", method))
            sides = set() if mined is None else set(map(tuple, mined.metas))
            assert len(sides & set(map(tuple, rules[:2].metas))) == expected_count
            assert self.widget.Warning.still_minable.is_shown() == bool(expected_count)
            assert self.list_visible_tabs() == ["Rules", "Intervals", "Columns", "Alternatives"]
            assert self.widget.Warning.blanks.is_shown()

    def test_full_disclosure_gives_a_warning(self):
        self.send_clinic()
        self.widget.controls.disclosure.setValue(100)
        self.wait_for_output()
        assert "3 of the 3" in str(self.widget.Warning.still_minable)

    def test_remaining_specific_forms_give_a_warning(self):
        self.send_inputs(data=build_shop(), rules=build_typed_rules(["beer", "crisps"]))
        self.widget.controls.support.setValue(1)
        self.select_choice("method", "CR")
        assert not self.widget.release.still_minable.any()
        assert "more specific" in self.widget.view.notes.text()
        assert self.widget.Warning.still_minable.is_shown()

    def test_unavoidable_losses_are_reported(self):
        # At a confidence of 0 only the support can be lowered, which also hides the converse rule.
        self.send_inputs(data=build_shop(), rules=build_typed_rules(["beer", "crisps"]))
        self.widget.controls.confidence.setValue(0)
        self.select_choice("method", "Least damage")
        assert "No way of hiding could avoid 1 of" in self.widget.view.notes.text()

    def test_itemset_selected_in_associate_is_hidden(self):
        data = build_shop()
        miner = self.create_widget(OWItemsets, stored_settings={"minSupport": 10, "autoFind": True})
        self.send_signal(miner.Inputs.data, data, widget=miner)
        roots = [miner.tree.topLevelItem(index) for index in range(miner.tree.topLevelItemCount())]
        next(root for root in roots if root.text(0) == "beer").child(0).setSelected(True)
        self.send_inputs(
            data=data, rules=self.get_output(miner.Outputs.matching_data, widget=miner)
        )
        self.widget.controls.rows_as_itemsets.click()
        self.widget.controls.support.setValue(10)
        assert list(self.wait_for_output("hidden").get_column("Itemset")) == ["beer, crisps"]
        assert not self.widget.controls.confidence.isEnabled()

    def test_stale_rules_and_unfiltered_rules_give_warnings(self):
        self.send_inputs(data=build_clinic()[:200], rules=mine_clinic_rules()[:2])
        assert "stale" in str(self.widget.Warning.input_notes)
        self.send_inputs(data=build_clinic(), rules=mine_clinic_rules())
        assert self.widget.Warning.hides_all.is_shown()
        assert not self.widget.Warning.input_notes.is_shown()

    def test_policy_that_selects_nothing_gives_a_warning(self):
        for method in ("minfia", "association-removal"):
            self.replace_widget(method=method, threshold=10, shuffle_rows=False)
            released = self.send_inputs(data=build_clinic(), hierarchy=GOUT_HIERARCHY)
            np.testing.assert_array_equal(released.X, build_clinic().X)
            assert self.widget.Warning.no_secrets.is_shown()

    def test_numeric_columns_give_a_warning_only_if_the_method_ignores_them(self):
        self.send_clinic()
        assert not self.widget.Warning.numeric.is_shown()
        weights = np.random.default_rng(0).normal(70, 9, len(build_clinic()))
        self.send_inputs(data=build_clinic().add_column(ContinuousVariable("weight"), weights))
        assert self.widget.Warning.numeric.is_shown()
        assert "weight" in self.widget.view.notes.text()
        assert "weight" in self.select_choice("method", "Association removal").domain
        assert not self.widget.Warning.numeric.is_shown()

    def evaluate_alternatives(self):
        view = self.widget.view.alternatives
        assert len(view.costs) == 1
        view.start_evaluation()
        assert not self.widget.isInvalidated()
        self.process_events(lambda: view.worker.task is None, TIMEOUT_MS)
        return {alternative.title: costs for alternative, costs in view.costs.items()}

    def test_chosen_alternative_has_the_listed_cost(self):
        for method, title in (
            ("least-damage", "Remove rows"),
            ("association-removal", "Keep every cell true"),
            ("association-removal", "Min. lift 2, keeping the rated values"),
        ):
            widget = self.replace_widget(method=method, support=10, confidence=70)
            self.send_inputs(data=build_clinic(), hierarchy=GOUT_HIERARCHY)
            costs, view = self.evaluate_alternatives(), widget.view.alternatives
            view.table.selectRow(list(costs).index(title))
            view.button.click()
            self.wait_for_output()
            assert list(view.costs.values()) == [costs[title]] != [costs["Current settings"]]

    def test_without_auto_apply_changes_wait_and_cancel_clears_the_outputs(self):
        first_release = self.send_clinic()
        self.widget.controls.auto_commit.click()
        assert self.select_choice("method", "GIH") is first_release
        self.widget.commit.now()
        self.widget.cancel_button.click()
        assert self.wait_for_output() is None and "Cancelled" in self.get_hint()

    def test_options_are_restored(self):
        self.select_choice("method", "Least damage")
        self.select_choice("edit", "Blank cells")
        self.widget.controls.margin.setValue(25)
        options = self.reopen_widget().get_options()
        assert (options.method, options.edit, options.margin) == ("least-damage", "blank", 0.25)

    def test_only_default_settings_of_version_1_migrate_to_association_removal(self):
        defaults = {
            "method": "least-damage",
            "edit": "replace",
            "specific_forms": True,
            "margin": 10,
        }
        for settings, expected in (
            ({}, "association-removal"),
            (defaults, "association-removal"),
            (defaults | {"threshold": 5.0, "support": 1.0}, "association-removal"),
            (defaults | {"method": "gih"}, "gih"),
            (defaults | {"margin": 20}, "least-damage"),
            (defaults | {"specific_forms": False}, "least-damage"),
            ({"edit": "blank"}, "least-damage"),
            (defaults | {"__version__": 2}, "least-damage"),
        ):
            assert self.replace_widget(**{"__version__": 1} | settings).method == expected
