import ast
from pathlib import Path
from tempfile import TemporaryDirectory

from AnyQt.QtCore import Qt
from AnyQt.QtTest import QTest
from AnyQt.QtWidgets import QLineEdit
from Orange.widgets.tests.base import WidgetTest
from support.zoo_rules import RATINGS, load_zoo, mine_zoo_rules

from orangecontrib.privacy import save_questionnaire, synthetic_answers
from orangecontrib.privacy.widgets.owcalibratescoring import OWCalibrateScoring
from orangecontrib.privacy.widgets.owscorerules import OWScoreRules


class TestCalibrateScoring(WidgetTest):
    def open_widget(self, connect=True, **settings):
        self.widget = self.create_widget(OWCalibrateScoring, {"__version__": 1, **settings})
        if connect:
            inputs = self.widget.Inputs
            signals = [(inputs.rules, mine_zoo_rules()), (inputs.hierarchy, RATINGS)]
            self.send_signals(signals, widget=self.widget)
        self.wait_for_output()
        return self.widget

    def wait_for_output(self):
        for _ in range(2):  # loading is followed by a second task
            self.process_events(lambda: self.widget.task is None)
        return self.get_output(self.widget.Outputs.hierarchy, widget=self.widget)

    def get_saved_settings(self):
        return ast.literal_eval(repr(self.widget.settingsHandler.pack_data(self.widget)))

    def test_typing_rates_a_row_and_advances_to_the_next(self):
        widget = self.open_widget()
        form = widget.pane.form
        for keys in ("10", "7,5", "11"):
            QTest.keyClick(form, keys[0])
            editor = form.indexWidget(form.currentIndex())
            self.assertIsInstance(editor, QLineEdit)
            QTest.keyClicks(editor, keys[1:])
            QTest.keyClick(editor, Qt.Key.Key_Return)
        self.assertEqual(
            [widget.user_response.items[item] for item in form.questions[:3]], [10, 7.5, 1]
        )
        form.setCurrentCell(0, 0)
        QTest.keyClick(form, Qt.Key.Key_Delete)
        self.assertEqual(len(widget.user_response.items), 2)
        self.assertIsNone(self.wait_for_output())

    def test_user_ratings_persist_across_new_rules_and_reloading(self):
        widget = self.open_widget()
        questionnaire = widget.questionnaire
        widget.copy_item_ratings()
        item_ratings = widget.user_response.items
        widget.set_ratings(
            {rule: max(map(item_ratings.get, rule.items)) for rule in questionnaire.questions}
        )
        self.assertEqual(self.wait_for_output().function, "highest-value")
        self.send_signal(widget.Inputs.rules, mine_zoo_rules()[:5])
        self.wait_for_output()
        self.assertEqual(widget.questionnaire, questionnaire)
        widget = self.open_widget(connect=False, **self.get_saved_settings())
        self.assertEqual(widget.questionnaire, questionnaire)
        self.assertEqual(self.wait_for_output().function, "highest-value")

    def test_group_responses_are_loaded_stored_and_removed(self):
        directory = Path(self.enterContext(TemporaryDirectory()))
        widget = self.open_widget(dimension="Ethics")
        questionnaire = widget.questionnaire
        widget.save_file(directory / "empty.xlsx")
        answers = synthetic_answers(questionnaire, RATINGS, "consequents-average", people=6)
        save_questionnaire(questionnaire, directory / "filled.xlsx", answers)

        widget = self.open_widget()
        widget.load_files([directory / "filled.xlsx"])
        self.assertEqual(self.wait_for_output().function, "consequents-average")
        self.assertEqual(widget.dimension, "Ethics")
        self.assertIn("synthetic", str(widget.Warning.input_notes))
        widget.load_files([directory / "empty.xlsx"])
        self.assertIsNone(self.wait_for_output())
        self.assertIn("Nothing is rated", str(widget.Error.task_failed))

        widget = self.open_widget(**self.get_saved_settings())
        self.assertEqual(widget.group_responses, answers)
        widget.respondents.selectAll()
        widget.remove_button.click()
        self.assertIsNone(self.wait_for_output())

    def test_draw_another_changes_the_questions_and_keeps_the_ratings(self):
        widget = self.open_widget()
        questionnaire = widget.questionnaire
        widget.copy_item_ratings()
        ratings = widget.user_response.items
        widget.draw_button.click()
        self.wait_for_output()
        self.assertNotEqual(widget.questionnaire, questionnaire)
        self.assertEqual(widget.user_response.items, ratings)

    def test_score_rules_uses_the_selected_function(self):
        widget = self.open_widget(synthetic=True, planted="highest-value")
        self.assertEqual(self.wait_for_output(), RATINGS)
        widget.create_report_html()
        self.assertIn("Synthetic answers: Highest value fits best", widget.report_html)
        self.assertIn("Keep the hierarchy", widget.report_html)
        scorer = self.create_widget(OWScoreRules)
        for clicked, expected in (("random", "highest-value"), ("average", "average")):
            widget.pane.chart.function_clicked.emit(clicked)
            self.send_signal(scorer.Inputs.hierarchy, self.wait_for_output(), widget=scorer)
            self.assertEqual(scorer.function, expected)

    def test_wrong_and_removed_input_clear_the_outputs(self):
        widget = self.open_widget(synthetic=True)
        for table in (load_zoo(), None):
            self.send_signal(widget.Inputs.rules, mine_zoo_rules())
            self.assertIsNotNone(self.wait_for_output())
            self.send_signal(widget.Inputs.rules, table)
            self.assertIsNone(self.wait_for_output())
            self.assertEqual(widget.Error.task_failed.is_shown(), table is not None)
            self.assertEqual(widget.pane.form.rowCount(), 0)
