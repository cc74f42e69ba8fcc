"""Calibrate Scoring: finds the combination function that best predicts respondents' ratings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from html import escape
from typing import Any, override

from AnyQt.QtCore import QSize, QTimer
from AnyQt.QtWidgets import QListWidget
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Input, Msg, Output, OWWidget

from ..core.data.transactions import Item
from ..core.hierarchy.tree import DIMENSIONS
from ..core.scoring.calibration.sampling import CONTRAST, MAX_QUESTIONS
from ..core.scoring.calibration.survey import Question, Questionnaire, Response
from ..core.scoring.functions import DEFAULT_FUNCTION, FUNCTIONS, RANDOM
from ..core.utils.errors import PrivacyError
from ..io.sheets import ENCODINGS
from ..scripting.calibration import save_questionnaire
from .calibration.serialization import (
    pack_questions,
    pack_response,
    unpack_questions,
    unpack_response,
)
from .calibration.tasks import SurveyResult, analyze_survey, load_responses
from .hierarchy.files import FileChooser
from .utils.base import Placeholder
from .utils.controls import create_choice_control, create_form, create_number_control
from .utils.rules_input import RulesInputWidget
from .utils.signals import Hierarchy

USER_NAME = "You"
NO_RULES_HINT = "Connect rules to draw a questionnaire from, or load answers that you already have."
NO_ANSWERS_HINT = (
    "Rate the items and at least ten rules under Questionnaire, load a group's answers, "
    "or tick Synthetic example."
)
FILE_TYPES = {"Excel (*.xlsx)": ".xlsx", "CSV (*.csv)": ".csv"}
FUNCTION_TITLES = {name: function.title for name, function in FUNCTIONS.items() if name != RANDOM}
POOL_TITLES = {
    "median": "Median of the answers",
    "mean": "Mean of the answers",
    "highest": "Highest of the answers",
    "": "Keep the hierarchy's",
}


class OWCalibrateScoring(RulesInputWidget):
    name = "Calibrate Scoring"
    description = "Survey how people rate rules, and find the scoring function that fits them."
    icon = "icons/CalibrateScoring.svg"
    priority = 100
    keywords = "questionnaire, survey, combination function, ethics committee"
    window_size = (1100, 640)

    class Inputs:
        rules = Input("Rules", Table)
        hierarchy = Input("Hierarchy", Hierarchy)

    class Outputs:
        hierarchy = Output("Hierarchy", Hierarchy, default=True)
        # Explicit, so that Orange does not link them to the table inputs of Score Rules.
        ratings = Output("Ratings", Table, explicit=True)
        scores = Output("Scores", Table, explicit=True)

    class Error(RulesInputWidget.Error):
        file = Msg("{}")

    class Information(OWWidget.Information):
        no_contrast = Msg(
            "No rule in the questionnaire has one sensitive and one harmless side. "
            "Connect a hierarchy that rates some of the rules' items."
        )
        kept = Msg("The questionnaire that you began is kept. Draw Another uses the new rules.")

    settings_version = 1
    n_questions: int = Setting(24)
    pool: str = Setting("median")
    encoding: str = Setting("utf-8")
    auto_send: bool = Setting(True)
    dimension: str = Setting(DIMENSIONS[0], schema_only=True)
    seed: int = Setting(0, schema_only=True)
    function: str = Setting("", schema_only=True)  # empty for the best fit
    synthetic: bool = Setting(False, schema_only=True)
    planted: str = Setting(DEFAULT_FUNCTION, schema_only=True)  # generates the synthetic answers
    tab: int = Setting(0, schema_only=True)
    questions: list = Setting([], schema_only=True)  # empty until the user rates something
    own_answers: dict = Setting({}, schema_only=True)  # the user's packed response, by dimension
    loaded_answers: list = Setting([], schema_only=True)  # `group_responses`, packed

    graph_name = "pane.chart.plotItem"

    def __init__(self) -> None:
        from .calibration.pane import SurveyPane  # imported lazily, because pyqtgraph loads slowly

        super().__init__()
        self.hierarchy: Hierarchy | None = None
        questions = unpack_questions(self.questions)
        self.questionnaire = Questionnaire(self.dimension, questions) if questions else None
        self.group_responses = list(map(unpack_response, self.loaded_answers))
        self._result = SurveyResult()
        self._chooser = FileChooser(self)
        self._has_new_inputs, self._is_loading = True, False
        self._update_timer = QTimer(self, singleShot=True, timeout=self.update_result)

        self.pane = SurveyPane()
        self.pane.setCurrentIndex(self.tab)
        self.pane.currentChanged.connect(partial(setattr, self, "tab"))
        self.pane.form.ratings_edited.connect(self.set_ratings)
        self.pane.copy_button.clicked.connect(self.copy_item_ratings)
        self.pane.chart.function_clicked.connect(self.select_function)
        self.mainArea.layout().addWidget(self.pane)
        self._create_controls()
        self._show_respondents()
        self.update_result()

    def _create_controls(self) -> None:
        add_button = partial(gui.button, master=self, autoDefault=False)
        create_choice = partial(create_choice_control, self, callback=self.update_result)
        box = gui.vBox(self.controlArea, "Questionnaire")
        form = create_form(box)
        form.addRow(
            "Dimension:", create_choice("dimension", {}, callback=self._on_dimension_changed)
        )
        spin = create_number_control(
            self, "n_questions", (1, MAX_QUESTIONS), self._resample_questions, decimals=0
        )
        form.addRow("Rules:", spin)
        row = gui.hBox(box)
        self.draw_button = add_button(row, label="Draw Another", callback=self._on_draw_clicked)
        self.save_button = add_button(row, label="Save…", callback=self._on_save_clicked)
        self.save_button.setToolTip("Save an empty questionnaire for a group to fill in.")

        box = gui.vBox(self.controlArea, "Group's Answers")
        self.respondents = QListWidget(selectionMode=QListWidget.SelectionMode.ExtendedSelection)
        self.respondents.sizeHint = lambda: QSize(200, 60)
        self.respondents.itemSelectionChanged.connect(self._update_controls)
        self._respondents_page = Placeholder(self.respondents)
        self._respondents_page.label.setMargin(4)
        box.layout().addWidget(self._respondents_page)
        row = gui.hBox(box)
        add_button(row, label="Load…", callback=self._on_load_clicked)
        self.remove_button = add_button(row, label="Remove", callback=self._on_remove_clicked)
        form = create_form(box)
        form.addRow("Encoding:", create_choice("encoding", ENCODINGS, callback=None))
        tooltip = "Replace all real answers with those of twenty simulated people."
        options = {"callback": self._on_synthetic_changed, "tooltip": tooltip}
        form.addRow(gui.checkBox(None, self, "synthetic", "Synthetic example", **options))
        form.addRow("Made with:", create_choice("planted", FUNCTION_TITLES))

        form = create_form(gui.vBox(self.controlArea, "Send to Score Rules"))
        form.addRow("Function:", create_choice("function", {"": "The best fit", **FUNCTION_TITLES}))
        form.addRow("Ratings:", create_choice("pool", POOL_TITLES))
        gui.auto_send(self.buttonsArea, self, "auto_send")

    @Inputs.rules
    def set_rules(self, rules: Table | None) -> None:
        self.rules = rules

    @Inputs.hierarchy
    def set_hierarchy(self, hierarchy: Hierarchy | None) -> None:
        self.hierarchy = hierarchy

    @override
    def handleNewSignals(self) -> None:
        self.Information.kept(shown=bool(self.questions) and self.rules is not None)
        self._reset_questionnaire()
        self._has_new_inputs = True
        self._show_respondents()
        self.update_result()

    @property
    def user_response(self) -> Response:
        """The user's own ratings in the current dimension."""
        packed = self.own_answers.get(self.dimension)
        return unpack_response(packed) if packed else Response(USER_NAME, self.dimension)

    @property
    def _is_pooling_disabled(self) -> bool:
        """Synthetic answers never replace the ratings of a hierarchy."""
        return self.synthetic and self.hierarchy is not None

    def set_ratings(self, changes: Mapping[Item | Question, float | None]) -> None:
        """Apply `changes` to the user's ratings. None deletes a rating."""
        merged = {**self.user_response.ratings, **changes}
        ratings = {question: rating for question, rating in merged.items() if rating is not None}
        packed = pack_response(Response.from_ratings(USER_NAME, self.dimension, ratings))
        self.own_answers = {**self.own_answers, self.dimension: packed}
        questionnaire = self.questionnaire if ratings else None
        self.questions = pack_questions(questionnaire.questions) if questionnaire else []
        self.update_result()

    def copy_item_ratings(self) -> None:
        """Fill in the user's blank item ratings from the hierarchy."""
        if self.hierarchy is None or self.questionnaire is None:
            return
        rated = self.user_response.items
        blank = (item for item in self.questionnaire.items if item not in rated)
        sources = {item: self.hierarchy.get_rating_source(item, self.dimension) for item in blank}
        self.set_ratings(
            {item: float(found[0]) if found else 0.0 for item, found in sources.items()}
        )

    def select_function(self, function: str) -> None:
        if function in FUNCTION_TITLES:
            self.function = function
            self.update_result()

    def save_file(self, path: str) -> None:
        """Write the blank questionnaire to `path`."""
        self.Error.file.clear()
        try:
            if self.questionnaire is not None:
                save_questionnaire(self.questionnaire, path)
        except PrivacyError as error:
            self.Error.file(str(error))

    def load_files(self, paths: Sequence[str]) -> None:
        """Start a task that adds the responses in `paths` to `group_responses`."""
        if paths:
            self.Error.file.clear()
            self._is_loading = True
            self.start_task(load_responses, paths, self.group_responses, self.encoding)

    def update_result(self) -> None:
        """Start a task that draws the questionnaire, if needed, and compares the functions."""
        response, hint = self.user_response, "Drawing…" if self.rules else NO_RULES_HINT
        self.pane.show_questionnaire(self.questionnaire, response, hint)
        self._update_controls()
        if self._is_loading:
            return  # `_on_files_loaded` calls this method again.
        self.Error.file.clear()
        if self.rules is None and self.questionnaire is None and not self.group_responses:
            self.stop_with_hint(NO_RULES_HINT)
            return
        self.start_task(
            analyze_survey,
            self.questionnaire,
            self.rules,
            self.hierarchy,
            self.group_responses,
            response,
            size=int(self.n_questions),
            seed=self.seed,
            simulated_function=self.planted if self.synthetic else None,
            selected_function=self.function or None,
            pool=self.pool or None,
        )

    @override
    def on_done(self, result: Any) -> None:
        if self._is_loading:
            self._on_files_loaded(*result)
            return
        self._result, self.questionnaire = result, result.questionnaire
        self.pane.show_questionnaire(self.questionnaire, self.user_response, NO_RULES_HINT)
        hint = NO_RULES_HINT if self.synthetic and not self.questionnaire else NO_ANSWERS_HINT
        self.pane.show_calibration(result.calibration, hint)
        self.show_notes(result.calibration.notes if result.calibration else [])
        categories = self.questionnaire.questions.values() if self.questionnaire else [CONTRAST]
        self.Information.no_contrast(shown=CONTRAST not in categories)
        self._update_controls()
        if self._has_new_inputs:
            self._has_new_inputs = False
            self.commit.now()
        else:
            self.commit.deferred()

    @override
    def clear_views(self, hint: str) -> None:
        self._result, self._is_loading = SurveyResult(), False
        self.show_notes([])
        self.Information.no_contrast.clear()
        self.pane.show_questionnaire(self.questionnaire, self.user_response, hint)
        self.pane.show_calibration(None, hint)

    @gui.deferred
    def commit(self) -> None:
        calibration = self._result.calibration
        self.Outputs.hierarchy.send(calibration and calibration.hierarchy)
        self.Outputs.ratings.send(self._result.ratings)
        self.Outputs.scores.send(calibration and calibration.scores)

    def send_report(self) -> None:
        from .calibration.pane import CHART_CAPTION, TABLE_CAPTION

        if (calibration := self._result.calibration) is None:
            self.report_paragraph("No answers have been compared yet.")
            return
        self.report_escaped_items(
            [
                ("Dimension", self.dimension),
                ("People", calibration.fit.respondent_count),
                ("Ratings of rules", calibration.fit.answer_count),
                (
                    "Function sent",
                    FUNCTION_TITLES[calibration.hierarchy.function or calibration.best],
                ),
                ("Ratings sent", self.controls.pool.currentText()),
            ]
        )
        self.report_paragraph(escape(" ".join([calibration.verdict, *calibration.notes])))
        self.pane.prepare_chart_export()
        self.report_plot(self.pane.chart.plotItem)
        self.report_caption(CHART_CAPTION)
        self.report_raw(self.pane.table.to_html())
        self.report_caption(escape(TABLE_CAPTION))

    def _on_files_loaded(self, responses: list[Response], packed: list, dimension: str) -> None:
        self._is_loading = self.synthetic = False
        self.group_responses, self.loaded_answers = responses, packed
        if dimension != self.dimension:
            self.dimension = dimension
            self._reset_questionnaire()
        self._show_respondents()
        self.pane.show_chart_tab()
        self._update_timer.start()  # Orange does not allow starting a task in `on_done`.

    def _on_dimension_changed(self) -> None:
        self._reset_questionnaire()
        self.update_result()

    def _on_synthetic_changed(self) -> None:
        if self.synthetic:
            self.pane.show_chart_tab()
        self.update_result()

    def _on_draw_clicked(self) -> None:
        self.seed += 1
        self._resample_questions()

    def _on_save_clicked(self) -> None:
        if path := self._chooser.prompt_save_path(
            "Save Questionnaire", "questionnaire", FILE_TYPES
        ):
            self.save_file(path)

    def _on_load_clicked(self) -> None:
        self.load_files(self._chooser.prompt_open_paths("Load Answers", True))

    def _on_remove_clicked(self) -> None:
        removed = {index.row() for index in self.respondents.selectedIndexes()}
        rows = [row for row in range(len(self.group_responses)) if row not in removed]
        self.group_responses = [self.group_responses[row] for row in rows]
        self.loaded_answers = [self.loaded_answers[row] for row in rows]
        self._show_respondents()
        self.update_result()

    def _reset_questionnaire(self) -> None:
        """Discard the questionnaire, unless the user has begun it; then update its dimension."""
        begun = self.questionnaire if self.questions else None
        self.questionnaire = begun and replace(begun, dimension=self.dimension)

    def _resample_questions(self) -> None:
        """Draw a new questionnaire. Ratings are keyed by item and rule, so they are kept."""
        if self.rules is not None:
            self.questionnaire, self.questions = None, []
            self.Information.kept.clear()
        self.update_result()

    def _show_respondents(self) -> None:
        """List the loaded responses, and offer their dimensions."""
        responses, page = self.group_responses, self._respondents_page
        self.respondents.clear()
        self.respondents.addItems(
            f"{response.name} ({response.dimension}, {len(response.rules)} rules)"
            for response in responses
        )
        page.show_message("Save the questionnaire, hand it out, and load the filled files.")
        if responses:
            page.show_content()
        names = [*(DIMENSIONS if self.hierarchy is None else self.hierarchy.dimensions)]
        names += [*self.own_answers, *(response.dimension for response in responses)]
        self.controls.dimension.set_choices({name: name for name in names}, self.dimension)

    def _update_controls(self) -> None:
        self.draw_button.setEnabled(self.rules is not None)
        self.save_button.setEnabled(self.questionnaire is not None)
        self.remove_button.setEnabled(bool(self.respondents.selectedIndexes()))
        self.controls.planted.setEnabled(self.synthetic)
        self.controls.pool.setEnabled(not self._is_pooling_disabled)
        self.controls.pool.set_choices(POOL_TITLES, "" if self._is_pooling_disabled else self.pool)
        self.pane.copy_button.setEnabled(self.hierarchy is not None)
