import ast
import shutil
from pathlib import Path
from tempfile import mkdtemp
from unittest.mock import patch

from AnyQt.QtWidgets import QFileDialog
from Orange.data import Table
from Orange.widgets.tests.base import WidgetTest
from support.baskets import build_table_from_sets, to_item_sets

from orangecontrib.privacy import hide, read_baskets
from orangecontrib.privacy.tables.data import UNKNOWN_ITEMS
from orangecontrib.privacy.tables.randomized import RANDOMIZATION
from orangecontrib.privacy.widgets.owbaskets import OWBaskets
from orangecontrib.privacy.widgets.owsavebaskets import OWSaveBaskets


class DirectoryTest(WidgetTest):
    def setUp(self):
        self.directory = Path(mkdtemp())
        self.addCleanup(shutil.rmtree, self.directory)

    def open_widget(self, widget_class, directory=None, **settings):
        environment = {"basedir": str(directory or self.directory)}
        with patch.object(widget_class, "workflowEnv", lambda _: environment):
            self.widget = self.create_widget(widget_class, {"__version__": 1, **settings})
        self.widget.workflowEnv = lambda: environment
        self.wait_for_task()
        return self.widget

    def wait_for_task(self):
        self.process_events(lambda: self.widget.task is None)

    def select_option(self, setting, value):
        combo = self.widget.combos[setting]
        combo.activated.emit(combo.values.index(value))
        self.wait_for_task()

    def get_saved_settings(self):
        settings = self.widget.settingsHandler.pack_data(self.widget)
        return ast.literal_eval(repr(settings))


class TestBaskets(DirectoryTest):
    def load_file(self, content):
        (self.directory / "a.csv").write_bytes(content)
        self.open_widget(OWBaskets).open_file(self.directory / "a.csv")
        return self.get_baskets()

    def get_baskets(self):
        self.wait_for_task()
        table = self.get_output(self.widget.Outputs.baskets)
        return None if table is None else to_item_sets(table)

    def test_starts_with_a_hint(self):
        assert "Open a file" in self.open_widget(OWBaskets).result_area.label.text()

    def test_shows_its_shape_and_takes_another(self):
        assert self.load_file(b"1,5\n1,7\n2,5\n") == [{"5", "7"}, {"5"}]
        assert self.widget.combos["shape"].currentText() == "One line an item (automatic)"
        assert self.widget.Warning.input_notes.is_shown()
        self.select_option("shape", "lines")
        assert self.get_baskets() == [{"1", "5"}, {"1", "7"}, {"2", "5"}]
        assert not self.widget.Warning.input_notes.is_shown()

    def test_ambiguous_file_offers_candidates(self):
        assert self.load_file(b"1,5\n2,7\n1,8\n3,5\n2,9\n") is None
        buttons = self.widget.candidates_view.buttons
        assert [button.text().split("   ")[0] for button in buttons] == [
            "One line an item\n{5, 8}",
            "One basket a line\n{1, 5}",
        ]
        buttons[1].click()
        assert self.get_baskets()[:2] == [{"1", "5"}, {"2", "7"}]
        assert self.get_saved_settings()["shape"] == "lines"
        assert not self.widget.candidates_view.buttons

    def test_roles_survive_moving_the_workflow(self):
        self.load_file(b"Order,Item,Brand\n1,a,x\n1,b,y\n")
        view = self.widget.roles_view
        view.clicked.emit(view.model().index(2, 1))
        next(a for a in self.widget.role_menu.actions() if a.text() == "Item").trigger()
        self.widget.role_menu.close()
        assert self.get_baskets() == [{"x", "y"}]
        settings = self.get_saved_settings()
        assert settings["path"] == "a.csv"
        (self.directory / "moved").mkdir()
        (self.directory / "a.csv").rename(self.directory / "moved" / "a.csv")
        self.open_widget(OWBaskets, self.directory / "moved", **settings)
        assert self.get_baskets() == [{"x", "y"}]

    def test_path_follows_the_workflow(self):
        self.load_file(b"a,b\n")
        self.widget.workflowEnvChanged("basedir", str(self.directory.parent), str(self.directory))
        assert self.widget.path == f"{self.directory.name}/a.csv"

    def test_error_clears_the_output_until_the_encoding_is_set(self):
        assert self.load_file(b"a,b\n")
        (self.directory / "a.csv").write_bytes("é,b\n".encode("cp1252"))
        self.widget.reload_button.click()
        assert self.get_baskets() is None and "Encoding" in str(self.widget.Error.task_failed)
        self.select_option("encoding", "cp1252")
        assert self.get_baskets() == [{"é", "b"}] and not self.widget.Error.active

    def test_refuses_reused_receipt_numbers_until_told(self):
        text = b"Date,Receipt,Item,Brand\n2024-01-01,1,a,x\n2024-01-02,1,b,y\n"
        assert self.load_file(text) is None
        self.widget.set_role("Brand", "group")
        assert self.get_baskets() is None and "several dates" in str(self.widget.Error.task_failed)
        assert not self.widget.anyway_check.isHidden()
        self.widget.anyway_check.click()
        assert self.get_baskets() == [{"a", "b"}] and self.widget.Warning.input_notes.is_shown()
        self.widget.reset_button.click()
        assert self.get_baskets() is None
        self.widget.set_role("Date", "order")
        assert self.get_baskets() == [{"a"}, {"b"}] and self.widget.anyway_check.isHidden()

    def test_missing_file(self):
        widget = self.open_widget(OWBaskets, path="gone.csv")
        assert "There is no file" in str(widget.Error.task_failed) and widget.path == "gone.csv"

    def test_input_replaces_the_file(self):
        self.load_file(b"a,b\n")
        self.send_signal(self.widget.Inputs.data, Table("zoo"))
        assert self.get_baskets()[0] >= {"hair", "milk"}
        self.send_signal(self.widget.Inputs.data, build_table_from_sets([{"x"}, set()]))
        assert self.get_baskets() == [{"x"}, set()]
        self.send_signal(self.widget.Inputs.data, Table("zoo")[:0])
        assert self.get_baskets() is None
        self.send_signal(self.widget.Inputs.data, None)
        assert self.get_baskets() == [{"a", "b"}]

    def test_report_keeps_text_as_text(self):
        self.load_file(b"<i>Report</i>\n\nOrder,Item\n1,a\n1,b\n")
        self.widget.create_report_html()
        assert "&lt;i&gt;Report" in self.widget.report_html


class TestSaveBaskets(DirectoryTest):
    BASKETS = [{"tea", "milk"}, set(), {"tea"}]

    def send_data(self, table):
        self.send_signal(self.widget.Inputs.data, table)
        self.wait_for_task()

    def test_previews_and_saves_on_a_click(self):
        widget = self.open_widget(OWSaveBaskets)
        self.send_data(build_table_from_sets(self.BASKETS, {"Order": ["A", "B", "C"]}))
        self.select_option("shape", "joined")
        assert widget.view.cells.rows[1] == ["1", "milk; tea"]
        self.select_option("order_ids", "Order")
        assert not list(self.directory.iterdir())
        path = self.directory / "a.csv"
        widget.get_save_filename = lambda: (str(path), widget.filters[0])
        widget.bt_save.click()
        self.wait_for_task()
        assert path.read_text() == 'Basket,Items\nA,"milk; tea"\nB,\nC,tea\n'
        assert widget.summary.text().startswith("Saved as a.csv, as a plain table.")
        assert (
            self.get_saved_settings()["stored_path"],
            self.get_saved_settings()["stored_name"],
        ) == (".", "a.csv")
        widget.create_report_html()
        assert "a.csv" in widget.report_html

    def test_randomization_parameters_reach_the_recipient(self):
        table = build_table_from_sets(self.BASKETS, unused_items=["jam"])
        table.attributes[RANDOMIZATION] = "uniform, keep 0.8, rho 0.1"
        self.open_widget(OWSaveBaskets, stored_path=".", stored_name="a.csv", auto_save=True)
        self.send_data(table)
        widget = self.open_widget(OWBaskets, path="a.csv")
        received = self.get_output(widget.Outputs.baskets, widget=widget)
        assert received.attributes == table.attributes and "jam" in received.domain
        assert to_item_sets(received) == self.BASKETS
        assert "randomized" in widget.summary.text()

    def test_review_report_needs_a_saved_unmodified_release(self):
        data = build_table_from_sets([{"a", "b"}] * 20 + [{"c"}, {"c", "d"}, {"a"}] * 20)
        release = hide(data, ["a -> b"], support=0.1, confidence=0.4).data
        widget = self.open_widget(OWSaveBaskets, stored_path=".", stored_name="a.csv")
        self.send_data(release)
        assert not widget.review_button.isEnabled() and "was modified" in widget.note.text()
        widget.bt_save.click()
        self.wait_for_task()
        path = self.directory / "review.html"
        with patch.multiple(QFileDialog, exec=lambda _: 1, selectedFiles=lambda _: [str(path)]):
            widget.review_button.click()
        self.wait_for_task()
        assert "CONFIDENTIAL" in path.read_text("utf-8") and not widget.Warning.active

        self.send_data(release[:50])
        widget.bt_save.click()
        self.wait_for_task()
        assert widget.Warning.plain_table.is_shown() and not widget.review_button.isEnabled()
        assert not (self.directory / "a.csv.note.txt").exists()

    def test_saves_beside_the_workflow(self):
        self.open_widget(OWSaveBaskets, stored_path=".", stored_name="a.xlsx", auto_save=True)
        self.send_data(build_table_from_sets(self.BASKETS))
        self.send_data(None)
        assert to_item_sets(read_baskets(self.directory / "a.xlsx")) == self.BASKETS
        assert self.widget.result_area.currentIndex() == 0

    def test_unknown_items_wait_for_a_choice(self):
        widget = self.open_widget(
            OWSaveBaskets, stored_path=".", stored_name="a.csv", auto_save=True
        )
        self.send_data(build_table_from_sets(self.BASKETS, {UNKNOWN_ITEMS: ["", "tea", ""]}))
        assert widget.Error.task_failed.is_shown() and not list(self.directory.iterdir())
        self.select_option("unknown", "omit")
        assert not widget.Error.active
        assert to_item_sets(read_baskets(self.directory / "a.csv")) == self.BASKETS

    def test_failed_write_is_an_error(self):
        widget = self.open_widget(
            OWSaveBaskets, stored_path="gone", stored_name="a.csv", auto_save=True
        )
        self.send_data(build_table_from_sets(self.BASKETS))
        assert "cannot be written" in str(widget.Error.task_failed)

    def test_no_autosave_outside_the_workflows_directory(self):
        (self.directory / "flow").mkdir()
        settings = {"stored_path": "..", "stored_name": "a.csv", "auto_save": True}
        self.open_widget(OWSaveBaskets, self.directory / "flow", **settings)
        self.send_data(build_table_from_sets(self.BASKETS))
        assert not (self.directory / "a.csv").exists()
