import ast

import numpy as np
from Orange.data import Table
from Orange.widgets.tests.base import WidgetTest
from support.releases import (
    WARD_RULE,
    build_rules,
    build_table,
    build_ward_columns,
    replace_ward_values,
)

from orangecontrib.privacy import hide, mine, randomize
from orangecontrib.privacy.core.evaluation.recovery import CHECKS
from orangecontrib.privacy.widgets.owevaluatehiding import OWEvaluateHiding

DATA, REPLACED, BLANKED = (
    build_table(**c)
    for c in (
        build_ward_columns(),
        replace_ward_values(build_ward_columns(), "no", 0.4),
        replace_ward_values(build_ward_columns(), "?"),
    )
)
OWN_THRESHOLDS = {"own_thresholds": True, "support": 5.0, "confidence": 75.0}


class TestEvaluateHiding(WidgetTest):
    def setUp(self):
        self.widget = self.create_widget(OWEvaluateHiding, stored_settings=dict(OWN_THRESHOLDS))

    def send_inputs(self, *releases, data=DATA, hidden=WARD_RULE):
        inputs = self.widget.Inputs
        self.send_signal(inputs.data, data, widget=self.widget)
        self.send_signal(inputs.hidden, hidden, widget=self.widget)
        for key, release in enumerate(releases):
            self.send_signal(inputs.releases, release, key, widget=self.widget)
        return self.wait_for_output("scores")

    def wait_for_output(self, name):
        return self.get_output(getattr(self.widget.Outputs, name), self.widget, wait=20_000)

    def create_report(self):
        self.widget.create_report_html()
        return self.widget.report_html

    def test_releases_are_shown_side_by_side(self):
        scores = self.send_inputs(REPLACED, BLANKED, DATA)
        assert scores.get_column("Hiding failure").tolist() == [0, 0, 1]
        assert scores.get_column("Privacy level").tolist() == [1, 0, 0]
        assert self.widget.measures.item(1, 1).font().bold()
        for row, status in enumerate(["Hidden", "Brought back", "Still minable"]):
            self.widget.release_list.setCurrentRow(row)
            assert self.wait_for_output("affected")[0]["Status"] == status
        self.send_signal(self.widget.Inputs.releases, None, 2)
        assert len(self.wait_for_output("scores")) == 2

    def test_the_listed_or_selected_rules_are_output(self):
        scores = self.send_inputs(REPLACED)
        self.widget.rules_page.set_kind("Lost")
        lost = self.wait_for_output("affected")
        assert set(lost.get_column("Status")) == {"Lost"}
        assert len(lost) == scores[0]["Lost rules"] > 1
        assert (lost.get_column("Confidence") > lost.get_column("Confidence after")).all()
        self.widget.rules_page.view.table.selectRow(1)
        assert len(self.wait_for_output("affected")) == 1
        self.widget.rules_page.set_kind("Still minable")
        assert self.wait_for_output("affected") is None

    def test_a_check_lists_the_rules_that_it_brings_back(self):
        self.send_inputs(BLANKED)
        page = self.widget.recovery_page
        page.checks.selectRow([check.key for check in CHECKS].index("blanks"))
        assert page.secrets.labels.stringList() == ["job=night → ill=yes"]
        page.checks.selectRow(0)
        assert page.secrets.labels.stringList() == []

    def test_the_evidence_follows_the_selected_secret(self):
        hidden = build_rules("job=night -> ill=yes")
        hidden.attributes = {
            "Withheld values": '[["town", "p"]]',
            "Column links": '[["job", "ill"]]',
        }
        self.send_inputs(REPLACED, hidden=hidden)
        page = self.widget.evidence_page
        assert page.secrets.labels.stringList() == ["town=p", "job → ill", "job=night → ill=yes"]
        assert "Looking up a value" in page.status.text()
        page.select_secret("job=night → ill=yes")
        count = (
            (build_ward_columns()["job"] == "night") & (build_ward_columns()["ill"] == "yes")
        ).sum()
        counts = [int(page.cross_tables.item(row, 1).text()) for row in (0, 2)]
        assert counts == [count, count - int(0.4 * count)]
        assert "No check" in page.status.text()
        page.filter.setText("no such secret")
        assert page.details.currentWidget() is page.details.label
        secrets = self.widget.recovery_page.secrets
        secrets.activated.emit(secrets.proxy.index(0, 0))
        assert self.widget.tabs.currentWidget() is page
        assert "Outcome: town=p" in page.heading.text()
        assert "town=p" not in self.create_report()
        self.widget.name_rules = True
        assert "town=p" in self.create_report()

    def test_false_findings_are_listed(self):
        self.send_inputs(
            build_table(
                **build_ward_columns()
                | {"town": np.where(build_ward_columns()["ill"] == "yes", "p", "q")}
            )
        )
        table = self.widget.findings_page.table
        rows = [(table.item(i, 0).text(), table.item(i, 1).text()) for i in range(table.rowCount())]
        assert ("False finding", "ill=yes with town=p") in rows
        assert rows[-1] == ("Largest change in a total", "town=p")

    def test_thresholds_come_from_the_hidden_rules(self):
        self.widget = self.create_widget(OWEvaluateHiding)
        release = hide(DATA, WARD_RULE, support=0.07, confidence=0.7, method="cr")
        self.send_inputs(release.data, hidden=release.hidden)
        assert "7% support" in self.widget.thresholds_label.text()
        assert not self.widget.Warning.guessed.is_shown()
        self.send_inputs(release.data)
        assert self.widget.Warning.guessed.is_shown()

    def test_itemsets_and_randomised_releases(self):
        itemsets = mine(DATA, support=0.05, confidence=None)[-2:]
        scores = self.send_inputs(
            REPLACED, randomize(DATA, method="uniform", keep=0.9, seed=0).data, hidden=itemsets
        )
        assert np.isnan(scores.get_column("Privacy level")).tolist() == [False, True]
        self.widget.release_list.setCurrentRow(1)
        assert "do not apply" in self.widget.recovery_page.label.text()
        self.widget.name_rules = True
        assert "The sensitive itemsets" in self.create_report()

    def test_without_hidden_rules_the_cost_is_measured(self):
        scores = self.send_inputs(REPLACED, hidden=None)
        assert np.isnan(scores[0]["Hiding failure"])
        assert scores[0]["Edits"] > 0
        assert self.widget.Information.no_rules.is_shown()
        assert "No hidden rules were given" in self.create_report()

    def test_the_report_names_rules_only_when_asked_and_escapes_html(self):
        before, after = (
            {"<u>job</u>" if k == "job" else k: v for k, v in c.items()}
            for c in (build_ward_columns(), replace_ward_values(build_ward_columns(), "?"))
        )
        self.send_inputs(
            build_table(**after),
            data=build_table(**before),
            hidden=build_rules("<u>job</u>=night -> ill=yes"),
        )
        html = self.create_report()
        assert "does not name" in html
        assert "What is not promised" in html
        assert not any(word in html for word in ("night", "yes", "ill="))
        self.widget.name_rules = True
        html = self.create_report()
        assert "must not travel" in html
        assert "&lt;u&gt;job&lt;/u&gt;=night" in html
        assert "<u>" not in html

    def test_bad_or_removed_input_leaves_no_output(self):
        self.send_inputs(REPLACED)
        assert self.send_inputs(Table("zoo")) is None
        assert self.widget.Error.task_failed.is_shown()
        self.send_signal(self.widget.Inputs.releases, REPLACED, 0)
        self.send_signal(self.widget.Inputs.data, None)
        assert self.wait_for_output("scores") is self.wait_for_output("affected") is None
        assert not self.widget.Error.task_failed.is_shown()
        assert "Connect" in self.widget.placeholder.label.text()

    def test_settings_survive_as_literals(self):
        self.send_inputs(REPLACED, BLANKED)
        self.widget.targets.setCurrentIndex(2)
        self.widget.targets.activated.emit(2)
        self.wait_for_output("scores")
        self.widget.release_list.setCurrentRow(1)
        self.widget.rules_page.set_kind("Sensitive")
        saved = ast.literal_eval(repr(self.widget.settingsHandler.pack_data(self.widget)))
        self.widget = self.create_widget(OWEvaluateHiding, stored_settings=saved)
        self.send_inputs(REPLACED, BLANKED)
        assert self.wait_for_output("affected").get_column("Status").tolist() == ["Brought back"]
        assert self.widget.results["Release 1"].evaluation.model.name == "ill"
