import ast
from pathlib import Path
from unittest.mock import patch

import pytest
from AnyQt.QtWidgets import QFileDialog, QMessageBox
from Orange.widgets.tests.base import WidgetTest
from support.joint import build_party_tables, index_patterns, mine_joined

from orangecontrib.privacy import Hierarchy, Node
from orangecontrib.privacy.widgets import owjointmining
from orangecontrib.privacy.widgets.owjointmining import OWJointMining
from tools.lessons.joint import write_tables
from tools.synthetic import DATA

TABLES = build_party_tables(common_count=100, own_counts=(5, 10))


def test_lesson_tables_are_reproducible(tmp_path):
    write_tables(tmp_path)
    for name in ("joint-clinic.csv", "joint-employer.csv"):
        assert (tmp_path / name).read_bytes() == (DATA / name).read_bytes()


class TestJointMining(WidgetTest):
    @pytest.fixture(autouse=True)
    def use_temporary_directory(self, tmp_path, monkeypatch):
        self.directory = tmp_path
        monkeypatch.setattr(owjointmining, "data_dir", lambda versioned: tmp_path)

    def setUp(self):
        self.widget = self.create_party(0, {"confidence": 50.0})

    def create_party(self, index, settings=None):
        widget = self.create_widget(OWJointMining, stored_settings=settings)
        self.send_signal(widget.Inputs.data, TABLES[index], widget=widget)
        return self.wait_for_task(widget)

    def wait_for_task(self, widget):
        self.wait_until_finished(widget, timeout=60_000)
        return widget

    def restore_party(self, index, widget):
        settings = widget.settingsHandler.pack_data(widget)
        return self.create_party(index, ast.literal_eval(repr(settings)))

    def click_save(self, widget, name, button="save_button"):
        with (
            patch.object(QFileDialog, "exec", lambda _: 1),
            patch.object(QFileDialog, "selectedFiles", lambda _: [str(self.directory / name)]),
        ):
            getattr(widget, button).click()
        self.wait_for_task(widget)

    def click_open(self, widget, name):
        with patch.object(
            QFileDialog, "getOpenFileName", lambda *_: (str(self.directory / name), "")
        ):
            widget.open_button.click()
        self.wait_for_task(widget)

    def test_run_survives_reopening_after_every_step(self):
        parties = [self.widget, self.create_party(1)]
        for number in range(1, 5):
            sender, recipient = (number - 1) % 2, number % 2
            assert f"(file {number})" in parties[sender].view.heading.text()
            assert "the other side will learn" in parties[sender].view.details.text()
            self.click_save(parties[sender], f"{number}")
            parties[sender] = self.restore_party(sender, parties[sender])
            expected = "Finished" if number == 4 else "The other side's turn"
            assert parties[sender].view.heading.text() == expected
            self.click_open(parties[recipient], f"{number}")
        for widget in (*parties, self.restore_party(0, parties[0])):
            rules = self.get_output(widget.Outputs.rules, widget=widget)
            assert index_patterns(rules) == mine_joined(*TABLES)
            assert self.get_output(widget.Outputs.itemsets, widget=widget)
            assert widget.confidence == 50 and not widget.thresholds_box.isEnabled()
            widget.create_report_html()
            assert "Common rows mined: 100" in widget.report_html
        self.send_signal(self.widget.Inputs.data, None, widget=parties[0])
        assert self.get_output(self.widget.Outputs.rules, widget=parties[0]) is None

    def test_unsaved_workflow_finds_its_run_from_the_reply(self):
        self.click_save(self.widget, "1")
        self.click_open(responder := self.create_party(1), "1")
        self.click_save(responder, "2")
        self.click_open(reopened := self.create_party(0), "2")
        assert "(file 3)" in reopened.view.heading.text()
        assert reopened.state_name == self.widget.state_name

    def test_wrong_file_and_unwritable_path_keep_the_run(self):
        self.click_save(self.widget, "missing/1")
        assert "cannot be written" in str(self.widget.Error.file) and not self.widget.state_name
        self.click_save(self.widget, "1")
        assert not self.widget.Error.file.is_shown()
        self.click_open(self.widget, "1")
        assert "your own file" in str(self.widget.Error.file)
        self.click_save(self.widget, "copy", "copy_button")
        assert (self.directory / "copy").read_bytes() == (self.directory / "1").read_bytes()

    def test_new_run_deletes_the_keys_only_if_confirmed(self):
        self.click_save(self.widget, "1")
        directory, buttons = self.widget.snapshot.directory, QMessageBox.StandardButton
        for answer in (buttons.Cancel, buttons.Discard):
            with patch.object(QMessageBox, "exec", return_value=answer):
                self.widget.reset_button.click()
            assert directory.exists() == (answer == buttons.Cancel)
        assert self.wait_for_task(self.widget).save_button.text() == "Save Invitation…"

    def test_state_name_in_a_workflow_cannot_select_another_directory(self):
        widget = self.create_party(0, {"state_name": "../other"})
        assert widget.snapshot.directory.parent == Path(self.directory, "joint-mining")

    def test_new_ratings_are_named_and_flag_a_running_run(self):
        hierarchy = Hierarchy().with_ratings({Node("left_first"): {"Privacy": 9}})
        self.click_save(started := self.create_party(0), "1")
        for widget in (self.widget, started):
            self.send_signal(widget.Inputs.hierarchy, hierarchy, widget=widget)
            self.wait_for_task(widget)
        assert "take no part: “left_first=value0”" in self.widget.view.details.text()
        assert started.Warning.table_changed.is_shown()

    def test_duplicate_ids_give_an_error(self):
        self.widget.id_combo.activated.emit(self.widget.id_combo.values.index("left_first"))
        assert "duplicate ids" in str(self.wait_for_task(self.widget).Error.task_failed)
        assert not self.widget.save_button.isEnabled()
