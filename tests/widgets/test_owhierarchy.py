import ast
import sys
from unittest.mock import Mock, patch

import numpy as np
import pytest
import scipy.sparse as sp
from AnyQt.QtCore import QPointF, Qt
from AnyQt.QtTest import QTest
from AnyQt.QtWidgets import QApplication, QInputDialog, QLineEdit, QMenu, QToolButton
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table
from Orange.widgets.tests.base import WidgetTest

from orangecontrib.privacy import Hierarchy
from orangecontrib.privacy.core.data.transactions import Item
from orangecontrib.privacy.core.hierarchy.tree import Node
from orangecontrib.privacy.tables.data import build_basket_table
from orangecontrib.privacy.widgets.hierarchy import editor
from orangecontrib.privacy.widgets.hierarchy.dialogs import BuildDialog
from orangecontrib.privacy.widgets.owhierarchy import OWHierarchy
from orangecontrib.privacy.widgets.utils.colors import get_sensitivity_color, get_text_color

FEMALE, MALE = Node("sex", (), "Female"), Node("sex", (), "Male")
WIFE = Node("role", (), "Wife")
E10, E11, HTML = (Node("dx", (), value) for value in ("E10", "E11", "<b>x, y=1</b>"))


def build_people():
    columns = {
        "sex": ["Female", "Male"],
        "role": ["Wife", "Other"],
        "dx": ["E10", "E11", HTML.value],
    }
    domain = Domain([*(DiscreteVariable(*c) for c in columns.items()), ContinuousVariable("age")])
    n = np.arange(120)
    return Table.from_numpy(domain, np.column_stack([n % 2, n % 4 > 0, n % 3, n % 50]))


def build_diagnoses(*values):
    return Table.from_numpy(Domain([DiscreteVariable("dx", values)]), np.c_[: len(values)])


def build_baskets():
    data = build_basket_table(["gin", "Gin", "rum", "bread"], sp.csr_array(np.tri(4, dtype=bool)))
    for variable in data.domain.attributes[1:3]:
        variable.attributes["Group"] = "Drtext_colors"
    return data


class TestHierarchyWidget(WidgetTest):
    @pytest.fixture(autouse=True)
    def _set_directory(self, tmp_path):
        self.directory = tmp_path

    def setUp(self):
        self.errors = []
        hook = patch.object(
            sys, "excepthook", lambda _type, error, _trace: self.errors.append(error)
        )
        hook.start()
        self.addCleanup(hook.stop)
        self.open_widget()

    def tearDown(self):
        super().tearDown()
        assert self.errors == []

    def open_widget(self, settings=None):
        self.widget = self.create_widget(OWHierarchy, stored_settings=settings)
        self.editor, self.view = self.widget.editor, self.widget.editor.view

    def reopen_widget(self):
        settings = self.widget.settingsHandler.pack_data(self.widget)
        self.open_widget(ast.literal_eval(repr(settings)))
        return settings

    def wait_until_idle(self):
        QApplication.processEvents()
        self.process_events(lambda: not self.widget.task and not self.widget.review.task)

    def send_table(self, table, name="Data"):
        self.send_signal(name, table, widget=self.widget)
        self.wait_until_idle()

    def get_hierarchy(self):
        self.wait_until_idle()
        return self.get_output(self.widget.Outputs.hierarchy, widget=self.widget)

    def get_privacy(self, *nodes):
        return self.get_hierarchy().rate_items([node.item for node in nodes])[:, 0].tolist()

    def get_cell(self, node, column):
        self.view.select_nodes([node], column)
        return self.view.currentIndex().data()

    def type_text(self, text):
        if not self.view.indexWidget(self.view.currentIndex()):
            QTest.keyClicks(self.view, text[0])
            text = text[1:]
        field = self.view.indexWidget(self.view.currentIndex())
        assert isinstance(field, QLineEdit)
        QTest.keyClicks(field, text)
        QTest.keyClick(field, Qt.Key.Key_Return)
        QApplication.processEvents()
        self.wait_until_idle()

    def click_fix(self, title):
        rows = self.widget.review.view
        buttons = [rows.itemWidget(rows.topLevelItem(0), column) for column in (1, 2)]
        next(b for b in buttons if isinstance(b, QToolButton) and b.text() == title).click()

    def test_rows_show_supports_and_notes(self):
        assert "Connect" in self.editor.placeholder.label.text()
        self.send_table(build_people())
        assert self.get_cell(WIFE, 1) == "25.0%"
        assert "as a whole" in self.get_cell(Node("age"), 4)
        self.view.select_nodes([HTML])
        assert "&lt;b&gt;" in self.view.currentIndex().data(Qt.ItemDataRole.ToolTipRole)
        assert self.get_hierarchy() == Hierarchy()

    def test_typing_rates_the_selection_and_can_be_undone(self):
        self.send_table(build_people())
        self.view.select_nodes([Node("dx"), FEMALE])
        self.type_text("7,5")
        assert self.get_privacy(E10, FEMALE, MALE) == [7.5, 7.5, 0]
        self.type_text("11")
        assert "outside" in str(self.widget.Error.action_failed)
        QTest.keyClick(self.view, Qt.Key.Key_Delete)
        assert self.get_hierarchy().rated_count == 0
        self.editor.undo_action.trigger()
        assert self.get_privacy(E10) == [7.5]
        self.editor.redo_action.trigger()
        assert self.get_privacy(E10) == [0]

    def test_group_rename_drag_and_ungroup(self):
        self.send_table(build_people())
        self.view.select_nodes([E10, E11])
        self.editor.group_action.trigger()
        self.type_text("Diabetes")
        group = Node("dx", ("Diabetes",))
        assert self.view.get_selected_nodes() == [group]
        self.widget.rating_controls.combos["Privacy"].activated.emit(9)
        assert self.get_cell(group, 1) == "66.7%"
        point = QPointF(self.view.visualRect(self.view.currentIndex()).center())
        for dragged in (MALE, HTML):
            self.view.select_nodes([dragged], scroll=False)
            self.view.dropEvent(Mock(position=lambda: point))
        assert self.get_privacy(E10, HTML, MALE) == [8, 8, 0]
        assert "E10, E11, &lt;b&gt;x" in self.get_report()
        self.view.select_nodes([group])
        self.editor.ungroup_action.trigger()
        assert self.get_hierarchy().nodes == dict.fromkeys([E10, E11, HTML], {"Privacy": 8})

    def test_select_all_in_a_search_selects_only_the_matches(self):
        self.send_table(build_people())
        self.editor.search_edit.setText("e1")
        self.editor.refresh_rows()
        self.view.selectAll()
        assert self.view.get_selected_nodes() == [E10, E11]

    def test_enter_in_the_search_selects_the_matches(self):
        self.send_table(build_people())
        QTest.keyClick(self.editor.search_edit, Qt.Key.Key_Return)
        assert self.view.get_selected_nodes() == []
        self.editor.search_edit.setText("e1")
        QTest.keyClick(self.editor.search_edit, Qt.Key.Key_Return)
        assert self.view.get_selected_nodes() == [E10, E11]

    def test_ratings_survive_other_data_and_reopening(self):
        self.send_table(build_people())
        self.widget.rating_controls.set_dimension(None, "Legal")
        self.editor.rate_nodes([FEMALE, HTML], {"Legal": 4})
        before = self.get_hierarchy()
        self.send_table(Table("zoo"))
        assert "not in the data" in self.get_cell(FEMALE, 5)
        assert self.widget.Warning.unmatched_names.is_shown()
        self.send_table(None)
        self.reopen_widget()
        assert self.get_hierarchy() == before
        self.send_table(build_people())
        assert self.get_hierarchy() == before
        assert "<b>x" not in self.get_report()
        assert "&lt;b&gt;x" in self.get_report()
        self.widget.saveSettings()
        self.open_widget()
        assert self.get_hierarchy() == Hierarchy()

    def get_report(self):
        self.widget.create_report_html()
        return self.widget.report_html

    def test_only_changes_of_the_ratings_input_are_applied(self):
        table = Hierarchy(
            {Node("SEX", (), "female"): {"Privacy": 7}, E10: {"Privacy": 1}}
        ).to_table()
        self.send_table(build_people())
        self.send_table(table, "Ratings")
        self.editor.rate_nodes([FEMALE], {"Privacy": 9})
        self.reopen_widget()
        self.send_table(table, "Ratings")
        self.send_table(build_people())
        assert self.get_privacy(FEMALE, E10) == [9, 1]
        self.send_table(table[:1], "Ratings")
        assert self.get_privacy(FEMALE, E10) == [9, 0]
        self.send_table(build_people(), "Ratings")
        assert self.widget.Error.invalid_ratings.is_shown()
        assert self.get_hierarchy() is None
        self.send_table(None, "Ratings")
        assert self.get_privacy(FEMALE) == [9]
        sent = self.get_output(self.widget.Outputs.ratings, widget=self.widget)
        assert Hierarchy.from_table(sent) == self.get_hierarchy()

    def test_ratings_on_the_data_input_show_a_warning(self):
        self.send_table(Hierarchy({FEMALE: {"Privacy": 1}}).to_table())
        assert self.widget.Warning.ratings_on_data.is_shown()

    def test_the_dimensions_menu(self):
        menu = self.widget.rating_controls.findChild(QMenu)
        for entry, name, dimensions in (0, "Law", 3), (0, "law", 3), (1, "R&D", 3), (2, "", 2):
            menu.aboutToShow.emit()
            with patch.object(QInputDialog, "getText", return_value=(name, True)):
                menu.actions()[entry].trigger()
            assert len(self.get_hierarchy().dimensions) == dimensions
            assert self.widget.Error.action_failed.is_shown() == (name == "law")

    def test_a_long_ratings_table_is_built_on_demand(self):
        tree = Hierarchy({Node("", (), str(n)): {"Privacy": 1} for n in range(6000)})
        self.editor.apply_edit("Load", lambda _: tree)
        sent = self.get_output(self.widget.Outputs.ratings, widget=self.widget)
        assert Hierarchy.from_table(sent) == tree

    def test_files_are_loaded_merged_and_saved(self):
        self.send_table(build_people())
        good, bad = self.directory / "good.csv", self.directory / "bad.csv"
        good.write_text("Attribute,Value,Privacy\nsex,Female,8\n")
        bad.write_text("Attribute,Value,Privacy\nsex,Male,1\nsex,Female,80\n")
        self.editor.rate_nodes([FEMALE], {"Privacy": 4})
        self.widget.load_ratings(bad)
        assert self.get_privacy(FEMALE, MALE) == [4, 0]
        assert "bad.csv: Row 3" in str(self.widget.Error.action_failed)
        self.widget.merge_ratings([good], "mean")
        assert self.get_privacy(FEMALE) == [6]
        self.widget.save_ratings(self.directory / "form.xlsx", include_unrated=True)
        self.wait_until_idle()
        assert MALE in Hierarchy.from_file(self.directory / "form.xlsx").nodes
        self.widget.load_ratings(good)
        assert self.get_privacy(FEMALE) == [8]

    def test_arx_files_find_their_column(self):
        self.send_table(build_people())
        (self.directory / "codes.csv").write_text("E10;Diabetes;*\nE11;Diabetes;*\n")
        (self.directory / "hierarchy_age.csv").write_text("1;0-9;*\n77;70-79;*\n")
        self.widget.import_arx([self.directory / "codes.csv", self.directory / "hierarchy_age.csv"])
        assert self.get_hierarchy().get_groups(E10.item) == ("Diabetes",)
        assert self.get_cell(Node("age", ("70-79",), "77"), 4) == ""
        self.widget.export_arx(self.directory / "out.csv", "dx")
        self.wait_until_idle()
        assert len((self.directory / "out.csv").read_text().splitlines()) == 3

    def test_the_dialog_builds_groups(self):
        self.send_table(build_people())
        for attribute, value, groups in (
            ("dx", "E10", ("E*", "E10*")),
            ("age", "7", ("0 - 19", "0 - 9")),
        ):
            dialog = BuildDialog(self.widget, self.editor.catalog, attribute)
            self.process_events(dialog.ok_button.isEnabled)
            self.editor.assign_groups(dialog.attribute, dialog.groups)
            assert self.get_hierarchy().get_groups(Item(attribute, value)) == groups
        QTest.keyClicks(dialog.levels_edit, "x")
        self.process_events(lambda: not dialog.worker.task)
        assert not dialog.ok_button.isEnabled()
        assert "Enter numbers" in dialog.hint_label.text()

    def test_threaded_edits_match_synchronous_ones(self):
        self.send_table(build_people())
        with patch.object(editor, "_MAX_SYNCHRONOUS_ROWS", 0):
            self.view.select_nodes([E10, E11])
            self.editor.group_selection()
            assert not self.editor.isEnabled()
            assert not self.widget.isReady()
            self.wait_until_idle()
            self.type_text("Diabetes")
            self.type_text("7")
            assert self.get_hierarchy().get_rating_source(E10.item, "Privacy") == (
                7,
                ("dx", "Diabetes"),
            )
            self.editor.move_nodes([MALE], Node("dx", ("Diabetes",)))
            self.wait_until_idle()
        assert "one column only" in str(self.widget.Error.action_failed)
        assert self.get_privacy(E11) == [7]
        assert self.widget.isReady()

    def test_a_cancelled_load_changes_nothing(self):
        self.send_table(build_people())
        self.editor.rate_nodes([FEMALE], {"Privacy": 4})
        (self.directory / "new.csv").write_text("Attribute,Value,Privacy\nsex,Female,8\n")
        self.widget.load_ratings(self.directory / "new.csv")
        self.widget.cancel_task_button.click()
        assert self.editor.isEnabled()
        assert not self.widget.cancel_task_button.isEnabled()
        self.send_table(build_people())
        assert self.get_privacy(FEMALE) == [4]

    def test_fixes_for_an_unmatched_name_and_a_proxy_value(self):
        self.send_table(build_people())
        self.send_table(Hierarchy({Node("sex", (), "Femle"): {"Privacy": 7}}).to_table(), "Ratings")
        assert "Female" in str(self.widget.Warning.unmatched_names)
        self.click_fix("Use Nearest")
        assert self.get_privacy(FEMALE, WIFE) == [7, 0]
        self.click_fix("Rate Alike")
        assert self.get_privacy(FEMALE, WIFE) == [7, 7]
        assert self.widget.review.isHidden()

    def test_categories_become_groups_and_user_changes_persist(self):
        gin, capital, rum = (
            Node("", (), "gin"),
            Node("", ("Drtext_colors",), "Gin"),
            Node("", ("Drtext_colors",), "rum"),
        )
        self.send_table(build_baskets())
        assert self.get_cell(Node("", ("Drtext_colors",)), 1) == "75.0%"
        assert self.reopen_widget()["ratings"] == []
        self.send_table(build_baskets())
        self.editor.move_nodes([rum], Node())
        self.editor.rate_nodes([Node("", ("Drtext_colors",))], {"Privacy": 5})
        self.reopen_widget()
        assert self.get_privacy(gin, capital, rum) == [5, 5, 0]
        self.send_table(build_baskets())
        assert self.get_privacy(gin, capital, rum) == [5, 5, 0]

    def list_unlisted(self):
        self.wait_until_idle()
        return [value.item.value for value in self.widget.review.findings.unlisted]

    def list_stored_values(self):
        settings = self.widget.settingsHandler.pack_data(self.widget)
        return {value for _, _, value, _ in settings["ratings"] if value}

    def test_only_rated_columns_are_stored_with_all_their_values(self):
        self.send_table(build_people())
        self.editor.rate_nodes([E10, E11], {"Privacy": 2})
        assert self.list_stored_values() == {"E10", "E11", HTML.value}
        assert self.list_unlisted() == []
        self.editor.rate_nodes([FEMALE], {"Privacy": 7})
        self.editor.rate_nodes([E10, E11], {"Privacy": None})
        assert self.list_stored_values() == {"Female", "Male"}
        assert self.get_hierarchy().nodes == {FEMALE: {"Privacy": 7}, MALE: {}}
        self.send_table(Hierarchy({WIFE: {}}).to_table(), "Ratings")
        assert self.list_stored_values() == {"Female", "Male"}

    def test_new_value_is_unlisted_until_the_user_lists_it(self):
        new = Node("dx", (), "Syphilis")
        self.send_table(build_diagnoses("HIV", "Flu", "Cold"))
        self.editor.rate_nodes([Node("dx", (), "HIV")], {"Privacy": 9})
        self.reopen_widget()
        self.send_table(build_diagnoses("HIV", "Flu", "Cold", new.value))
        self.editor.rate_nodes([Node("dx", (), "Flu")], {"Privacy": 1})
        self.reopen_widget()
        self.send_table(build_diagnoses("HIV", "Flu", "Cold", new.value))
        assert self.list_unlisted() == [new.value]
        assert "dx=Syphilis" in str(self.widget.Warning.unlisted_values)
        assert "dx=Syphilis" in self.get_report()
        assert (self.get_cell(new, 2), self.get_cell(new, 4)) == ("9", "unlisted")
        self.widget.save_ratings(self.directory / "form.csv", include_unrated=True)
        self.wait_until_idle()
        assert Hierarchy.from_file(self.directory / "form.csv").nodes[new] == {"Privacy": 9}
        self.click_fix("Keep Rating")
        assert (self.list_unlisted(), self.get_privacy(new)) == ([], [9])
        self.editor.undo_stack.undo()
        assert self.list_unlisted() == [new.value]
        self.click_fix("List")
        assert (self.list_unlisted(), self.get_privacy(new)) == ([], [0])
        assert not self.widget.Warning.unlisted_values.is_shown()

    def test_automatic_listing_does_not_hide_a_misspelling(self):
        self.send_table(build_diagnoses("Depression", "Depresion", "depression", "Flu", "Cold"))
        self.editor.rate_nodes([Node("dx", (), "Flu")], {"Privacy": 1})
        self.editor.rate_nodes([Node("dx", (), "Depression")], {"Privacy": 9})
        assert self.list_unlisted() == ["Depresion", "depression"]
        self.editor.rate_nodes([Node("dx", (), "Depresion")], {})
        self.editor.rate_nodes([Node("dx", (), "Depression")], {"Privacy": 10})
        assert self.list_unlisted() == ["depression"]

    def test_listed_basket_item_stays_listed_after_reopening(self):
        data = build_basket_table(["ham", "jam", "tea"], sp.csr_array(np.tri(3, dtype=bool)))
        self.send_table(data)
        self.editor.rate_nodes([Node(value="ham")], {"Privacy": 9})
        assert self.list_unlisted() == ["jam"]
        self.click_fix("List")
        assert self.list_stored_values() == {"ham", "jam"}
        self.reopen_widget()
        self.send_table(data)
        assert self.list_unlisted() == []

    def test_version_1_settings_list_omitted_values_unless_they_are_rare(self):
        rows = [["dx", [], "HIV", {"Privacy": 9.0}], ["dx", [], "Flu", {"Privacy": 1.0}]]
        self.open_widget({"ratings": rows, "__version__": 1})
        self.reopen_widget()
        self.send_table(build_diagnoses("HIV", "Flu", "Cold"))
        assert self.list_unlisted() == []
        self.send_table(build_diagnoses("HIV", "Flu", "Cold", "Syphilis"))
        assert self.list_unlisted() == ["Syphilis"]
        self.open_widget({"ratings": rows, "__version__": 1})
        self.send_table(build_diagnoses("HIV", "Flu", "Syphilis")[[0, 2, *[1] * 18]])
        assert self.list_unlisted() == ["Syphilis"]

    def test_text_column_is_rated_by_value_and_counts_weights(self):
        cells = np.array([["HIV", "Ann"], ["Flu", "Bob"], ["Flu", "Cy"], ["Flu", "Di"]], object)
        domain = Domain([], metas=[StringVariable("dx"), StringVariable("patient")])
        data = Table.from_numpy(domain, np.empty((4, 0)), metas=cells, W=np.array([2.0, 1, 1, 1]))
        self.send_table(data)
        node = Node("dx", (), "HIV")
        assert self.get_cell(node, 1) == "40.0%"
        self.type_text("9")
        assert self.get_hierarchy().nodes == {node: {"Privacy": 9}, Node("dx", (), "Flu"): {}}
        assert self.editor.outline.list_children(Node()) == [Node("dx")]


def test_color_scale_is_monotonic_with_sufficient_contrast():
    def compute_luminance(color):
        channels = np.array(color.getRgbF()[:3])
        return ((channels + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]

    ratings = np.arange(101) / 10
    fills = np.array([compute_luminance(get_sensitivity_color(r)) for r in ratings]) + 0.05
    text_colors = np.array([get_text_color(r).redF() for r in ratings]) + 0.05
    assert (np.diff(fills) < 0).all()
    assert (np.maximum(fills / text_colors, text_colors / fills) >= 4.5).all()
