import ast
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from AnyQt.QtCore import QPoint, Qt
from AnyQt.QtGui import QImage
from AnyQt.QtTest import QTest
from Orange.data import Table
from Orange.widgets.tests.base import WidgetTest
from orangewidget.io import PngFormat, SvgFormat
from support.zoo_rules import RATINGS, load_zoo, mine_zoo_rules

from orangecontrib.privacy import Hierarchy, mine, score
from orangecontrib.privacy.core.hierarchy.tree import Node
from orangecontrib.privacy.core.rulemap.index import Selector
from orangecontrib.privacy.tables.rule_layout import table_from_cells
from orangecontrib.privacy.widgets.owrulemap import OWRuleMap

LEFT, CONTROL = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ControlModifier
NO_MODIFIER = Qt.KeyboardModifier.NoModifier
MAMMAL = Selector("items", ("type=mammal",))


class TestRuleMap(WidgetTest):
    def open_widget(self, rules=None, hierarchy=RATINGS, data=None, **settings):
        self.widget = widget = self.create_widget(OWRuleMap, {"__version__": 1, **settings})
        widget.show()
        inputs, rules = widget.Inputs, mine_zoo_rules() if rules is None else rules
        signals = [(inputs.rules, rules), (inputs.hierarchy, hierarchy), (inputs.data, data)]
        self.send_signals(signals, widget=widget)
        self.wait_for_task()
        return widget

    def wait_for_task(self):
        QTest.qWait(25)  # the redraw timer of a resized view has an interval of 20 ms
        self.process_events(lambda: self.widget.task is None)

    def wait_for_selection(self):
        self.wait_for_task()
        return self.get_output(self.widget.Outputs.selected, widget=self.widget)

    def list_regions(self, kind=None):
        view = self.widget.pane.current_view
        regions = list(view.drawing.regions.values())
        if view is self.widget.pane.matrix:
            regions += [
                view.get_cell_region(*cell)
                for cell in np.argwhere(view.rule_map.summary.histograms.any(axis=2))
            ]
        return [
            region
            for region in regions
            if kind is None or region.selector and region.selector.kind == kind
        ]

    def click_region(self, region, modifier=NO_MODIFIER):
        view = self.widget.pane.current_view
        center = region.shape.mapToScene(region.shape.path().boundingRect().center())
        QTest.mouseClick(view.viewport(), LEFT, modifier, view.mapFromScene(center))
        self.wait_for_task()

    def test_navigator_selects_the_rules_and_rows_of_its_path(self):
        widget = self.open_widget(data=load_zoo())
        self.click_region(
            next(region for region in self.list_regions() if region.selector == MAMMAL)
        )
        both = Selector("items", ("hair=1", "type=mammal"))
        self.click_region(next(region for region in self.list_regions() if region.selector == both))
        self.assertEqual(widget.path, ["type=mammal", "hair=1"])
        scored = score(mine_zoo_rules(), RATINGS)
        expected = [all(name in ", ".join(row) for name in both.first) for row in scored.metas]
        np.testing.assert_array_equal(self.wait_for_selection().metas, scored.metas[expected])
        np.testing.assert_allclose(self.wait_for_selection().X, scored.X[expected])
        self.assertLess(
            widget.rule_map.is_selected.sum(), sum(expected)
        )  # redundant rules are sent too
        rows = [row.id for row in load_zoo() if row["type"] == "mammal" and row["hair"] == "1"]
        self.assertEqual(list(self.get_output(widget.Outputs.matching).ids), rows)

    def test_graph_selection_by_click_and_drag_is_saved(self):
        widget = self.open_widget(view="graph", n_drawn=8)
        self.click_region(self.list_regions("rule")[0])
        self.click_region(self.list_regions("rule")[1], CONTROL)
        self.click_region(self.list_regions("rule")[2], CONTROL)
        self.click_region(self.list_regions("rule")[0], CONTROL)
        before = self.wait_for_selection()
        self.assertEqual(len(before), 2)
        settings = ast.literal_eval(repr(widget.settingsHandler.pack_data(widget)))
        widget = self.open_widget(mine_zoo_rules()[::-1], **settings)
        np.testing.assert_array_equal(self.wait_for_selection().metas[::-1], before.metas)

        viewport = widget.pane.graph.viewport()
        QTest.mousePress(viewport, LEFT, NO_MODIFIER, QPoint(1, 1))
        QTest.mouseRelease(viewport, LEFT, NO_MODIFIER, viewport.rect().bottomRight())
        self.assertEqual(len(self.wait_for_selection()), 8)
        QTest.mouseClick(viewport, LEFT, NO_MODIFIER, QPoint(1, 1))
        self.assertIsNone(self.wait_for_selection())

    def test_matrix_expands_a_clicked_header_and_lists_a_clicked_cell(self):
        widget = self.open_widget(view="matrix", fold=False)

        def find_header():
            return next(
                region for region in self.list_regions() if "<b>type</b>" in region.get_tooltip()
            )

        collapsed_count = len(widget.rule_map.summary.rows)
        self.click_region(find_header())
        self.assertEqual(widget.rule_map.summary.rows[1].label, "warm")
        self.click_region(find_header())
        self.assertEqual(len(widget.rule_map.summary.rows), collapsed_count)
        totals = widget.rule_map.summary.histograms.sum(axis=2)
        self.click_region(self.list_regions("cell")[0])
        self.assertEqual(len(self.wait_for_selection()), totals[totals > 0][0])
        self.assertEqual(widget.pane.rule_list.model.rowCount(), len(self.wait_for_selection()))

    def test_status_line_counts_the_omitted_rules(self):
        widget = self.open_widget(view="graph", threshold=5.0, dimension="Ethics")
        filtered_count = (score(mine_zoo_rules(), RATINGS).get_column("Ethics") < 5).sum()
        for part in (f"{filtered_count:,} filtered out", "redundant", "The graph draws 30"):
            self.assertIn(part, widget.pane.status_label.text())
        self.assertEqual(widget.pane.legend.title, "Ethics")
        widget.controls.threshold.setValue(10)
        self.wait_for_task()
        self.assertIn("No rule passes", widget.pane.tabs.currentWidget().label.text())

    def test_every_view_draws_and_exports_typed_rules_itemsets_and_unrated_rules(self):
        typed = table_from_cells([["Antecedent", "Consequent"], ["<i>a</i>", "b&c"]])
        html_ratings = Hierarchy({Node("", (), "<i>a</i>"): {"Privacy": 4}})
        cases = [
            (typed, html_ratings),
            (mine(load_zoo(), 0.4, None), RATINGS),
            (mine_zoo_rules()[:5], None),
        ]
        for rules, hierarchy in cases:
            widget = self.open_widget(rules, hierarchy)
            for tab in range(3):
                widget.pane.tabs.setCurrentIndex(tab)
                self.wait_for_task()
                self.click_region(next(region for region in self.list_regions() if region.selector))
                self.assertGreater(len(self.wait_for_selection()), 0)
                self.assertFalse(
                    any("<i>" in region.get_tooltip() for region in self.list_regions())
                )
                widget.create_report_html()
                self.assertIn("<img", widget.report_html)
                self.assertNotIn("<i>a", widget.report_html)
        with TemporaryDirectory() as directory:
            PngFormat.write_image(f"{directory}/map.png", widget.exported_scene)
            self.assertGreater(QImage(f"{directory}/map.png").width(), 300)
            SvgFormat.write_image(f"{directory}/map.svg", widget.exported_scene)
            self.assertIn("Sensitivity", Path(directory, "map.svg").read_text("utf-8"))

    def test_sensitivity_column_is_used_without_a_hierarchy(self):
        scored = score(mine_zoo_rules(), RATINGS)
        widget = self.open_widget(scored, None, fold=False)
        np.testing.assert_allclose(
            widget.rule_map.index.sensitivity, scored.get_column("Sensitivity")
        )

    def test_wrong_empty_and_removed_input_clear_the_outputs(self):
        widget = self.open_widget(data=load_zoo(), selection=[["items", ["type=mammal"], []]])
        for table in (load_zoo(), mine_zoo_rules()[:0], None):
            self.send_signal(widget.Inputs.rules, mine_zoo_rules())
            self.assertIsNotNone(self.wait_for_selection())
            self.send_signal(widget.Inputs.rules, table)
            self.assertIsNone(self.wait_for_selection())
            self.assertIsNone(self.get_output(widget.Outputs.matching))
            self.assertEqual(widget.Error.task_failed.is_shown(), table is load_zoo())

    def test_navigator_pages_and_keeps_the_scroll_position_of_earlier_columns(self):
        widget = self.open_widget(mine(Table("zoo"), 0.15, 0.8, max_antecedent=1, max_consequent=1))

        def list_first_column():
            selectors = (region.selector for region in self.list_regions("items"))
            return [selector for selector in selectors if len(selector.first) == 1]

        first_page = list_first_column()
        self.click_region(
            next(region for region in self.list_regions() if region.get_tooltip() == "Next page")
        )
        second_page = list_first_column()
        self.assertNotIn(first_page[0], second_page)
        self.click_region(self.list_regions("items")[-1])
        self.assertEqual(widget.path, list(second_page[-1].first))
        self.assertEqual(list_first_column(), second_page)

    def test_row_weights_count_in_the_measures(self):
        data = load_zoo().copy()
        with data.unlocked():
            data.set_weights(1 + np.arange(len(data)) % 3)
        widget = self.open_widget(data=data, selection=[["rule", ["type=mammal"], ["milk=1"]]])
        support = self.wait_for_selection().get_column("Support")[0]
        matching = self.get_output(widget.Outputs.matching)
        self.assertEqual(len(matching), 41)
        self.assertAlmostEqual(support, matching.W.sum() / data.W.sum())

    def test_selection_is_not_sent_without_auto_send(self):
        widget = self.open_widget(auto_send=False)
        widget.select_rules([MAMMAL])
        self.assertIsNone(self.wait_for_selection())
        widget.commit.now()
        self.assertIsNotNone(self.wait_for_selection())
