"""The main area of Calibrate Scoring: the tabs Questionnaire, Chart and Table."""

from AnyQt.QtWidgets import QHBoxLayout, QPushButton, QTabWidget, QWidget

from ...core.scoring.calibration.survey import Questionnaire, Response
from ...scripting.calibration import Calibration
from ..utils.base import Placeholder, create_plain_label, stack_vertically
from ..utils.text_table import TextTable
from .chart import TABLE_HEADER, FitChart, format_table_row
from .form import AnswerForm

QUESTIONNAIRE_TAB, CHART_TAB = range(2)
CHART_CAPTION = "The error bars are 95% confidence intervals."
TABLE_CAPTION = (
    "Mean deviation is the average distance between a function's score and a person's own rating "
    "of a rule. False negatives are the part of it from scoring too low, and false positives from "
    "scoring too high. Under “Against the best”, p < 0.05 means that the function fits "
    "significantly worse (paired t-test with Holm's correction)."
)


class SurveyPane(QTabWidget):
    def __init__(self) -> None:
        super().__init__(documentMode=True)
        self.form, self.chart, self.table = AnswerForm(), FitChart(), TextTable()
        self.copy_button = QPushButton("Copy Item Ratings from Hierarchy", autoDefault=False)
        self.copy_button.setToolTip("This fills in only the items that you have left blank.")
        self._prompt, self._status = create_plain_label(), create_plain_label()
        self._verdicts = create_plain_label(), create_plain_label()  # above the chart and the table
        footer = QHBoxLayout()
        footer.addWidget(self._status, 1)
        footer.addWidget(self.copy_button)
        chart_hint = (
            f"{CHART_CAPTION} The shaded function is sent. Click another to send it instead."
        )
        self._pages = []
        for title, top, content, bottom in (
            ("Questionnaire", self._prompt, self.form, footer),
            ("Chart", self._verdicts[0], self.chart, create_plain_label(chart_hint)),
            ("Table", self._verdicts[1], self.table, create_plain_label(TABLE_CAPTION)),
        ):
            page = Placeholder(stack_vertically(QWidget(), top, content, bottom, grow=content))
            page.setContentsMargins(0, 6, 0, 0)
            self._pages.append(page)
            self.addTab(page, title)

    def show_chart_tab(self) -> None:
        self.setCurrentIndex(CHART_TAB)

    def prepare_chart_export(self) -> None:
        """Lay out the chart's tab, which Qt otherwise does only when it is first shown."""
        self._pages[CHART_TAB].resize(self.currentWidget().size())
        self._pages[CHART_TAB].grab()

    def show_questionnaire(
        self, questionnaire: Questionnaire | None, response: Response, hint: str
    ) -> None:
        """Show `questionnaire` with the user's `response`, or `hint` if it is None."""
        self.form.show_response(questionnaire, response)
        if questionnaire is None:
            self._pages[QUESTIONNAIRE_TAB].show_message(hint)
            return
        self._prompt.setText(
            f"{questionnaire.dimension}: how sensitive is each item and each rule? "
            "Type a number from 0 (not at all) to 10, and press Enter."
        )
        items, rules = questionnaire.items, questionnaire.questions
        self._status.setText(
            f"You have rated {len(response.items.keys() & items)} of {len(items)} items "
            f"and {len(response.rules.keys() & rules)} of {len(rules)} rules."
        )
        self._pages[QUESTIONNAIRE_TAB].show_content()

    def show_calibration(self, result: Calibration | None, hint: str) -> None:
        """Show the chart and the table of `result`, or `hint` if it is None."""
        if result is None:
            self.chart.show_fit(None)
            for page in self._pages[CHART_TAB:]:
                page.show_message(hint)
            return
        fit = result.fit
        self.chart.show_fit(fit, result.hierarchy.function or fit.best)
        self.chart.setTitle("Synthetic answers" if result.synthetic else None, color="#888")
        self.table.set_cells(TABLE_HEADER, [format_table_row(fit, index) for index in fit.ranking])
        for label, page in zip(self._verdicts, self._pages[CHART_TAB:], strict=True):
            label.setText(result.verdict)
            page.show_content()
