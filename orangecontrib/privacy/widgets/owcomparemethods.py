"""Compare Methods: hides the same secrets by several methods, and measures each release."""

from __future__ import annotations

from dataclasses import replace
from html import escape
from typing import Any, override

from AnyQt.QtWidgets import QCheckBox, QGridLayout, QHBoxLayout, QLabel, QWidget
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Msg, Output

from ..core.hiding.options import ASSOCIATION_REMOVAL, LEAST_DAMAGE, HidingOptions
from ..core.hiding.registry import METHODS
from ..core.utils.progress import scale_progress
from ..scripting.comparison import (
    PARAMETERS,
    Comparison,
    Trial,
    build_trial_scores,
    filter_affected_methods,
)
from ..scripting.release import Release
from .comparison.views import COLUMNS, MethodsPlot, ScoresTable, format_scores_html
from .hiding.base import NO_DATA_HINT, HidingWidget
from .hiding.request import HidingRequest, PreparedRequest, prepare_job
from .utils.background import BackgroundWorker
from .utils.base import Placeholder, TaskProgress, create_plain_label, stack_vertically
from .utils.controls import create_choice_control, create_form

NO_METHODS_HINT = "Tick the methods to compare."
_PLOT_TITLES = {"": "Privacy level against loss"} | {
    name: f"Curves against {title[0].lower()}{title[1:]}" for name, title in PARAMETERS.items()
}
_CHECKBOX_ROW_COUNT = 3
_VERSION_2_METHODS = [LEAST_DAMAGE, "gih", "cr", "cr2", "naive", "minfia", "maxfia", "iga"]
_VERSION_2_DEFAULTS = {"selected": LEAST_DAMAGE, "margin": 10, "disclosure": 0}


def compare_methods(
    source: HidingRequest | PreparedRequest,
    options: HidingOptions,
    methods: list[str],
    cached_trials: dict[str, Trial],
    measures_memory: bool,
    progress: TaskProgress,
) -> Comparison:
    """Run the `methods` that are not in `cached_trials`, sending each trial as a partial result."""
    job = prepare_job(source, progress)
    comparison = Comparison(
        job.get_problem, job.builder, options, progress=scale_progress(progress, 0, 0.05)
    )
    comparison.trials.update(cached_trials)
    # The methods that hide all rules run an optimizer, and take the longest.
    fastest_first = sorted(methods, key=lambda method: METHODS[method].hides_all_rules)
    step = scale_progress(progress, 0.05, 1)
    for trial in comparison.run_methods(fastest_first, step, measures_memory):
        progress.state.set_partial_result(trial)
    return comparison


class OWCompareMethods(HidingWidget):
    name = "Compare Methods"
    description = "Hide the same secrets by several methods, and compare protection and cost."
    icon = "icons/CompareMethods.svg"
    priority = 60
    keywords = "hiding, benchmark, test and score, gih, cr, naive, minfia, maxfia, iga"

    class Outputs:
        scores = Output("Scores", Table)
        data = Output("Sanitized Data", Table, default=True)
        hidden = Output("Hidden Rules", Table)

    class Warning(HidingWidget.Warning):
        failed = Msg("{} gave no release. The table says why.")
        unsafe = Msg("The selected release is not safe: {}.")

    graph_name = "plot.plotItem"
    settings_version = 3
    methods: list[str] = Setting(list(METHODS))
    selected: str = Setting(HidingOptions.method, schema_only=True)
    curve: str = Setting("", schema_only=True)
    measure: str = Setting("misses_cost")
    memory: bool = Setting(False)

    def __init__(self) -> None:
        super().__init__()
        self.methods = [method for method in METHODS if method in self.methods]
        self.trials: dict[str, Trial] = {}
        self.comparison: Comparison | None = None
        self.curve_points: list[tuple[float, Trial]] = []
        # The request and the options from which `trials` were computed.
        self._trial_source: HidingRequest | PreparedRequest | None = None
        self._trial_options = HidingOptions()
        self.curve_worker = BackgroundWorker(self)
        self.curve_worker.result_ready.connect(self._add_curve_point)
        self.curve_worker.finished.connect(self._on_curve_finished)

        self._add_methods_box()
        gui.rubber(self.controlArea)
        self.add_cancel_button()
        gui.auto_apply(self.buttonsArea, self, "auto_commit")
        self.placeholder = Placeholder(self._create_results_view())
        self.mainArea.layout().addWidget(self.placeholder)
        self.clear_views(NO_DATA_HINT)
        self.update_controls()

    def _add_methods_box(self) -> None:
        box, grid = gui.vBox(self.controlArea, "Methods"), QGridLayout()
        box.layout().addLayout(grid)
        self.checkboxes: dict[str, QCheckBox] = {}
        for index, (name, method) in enumerate(METHODS.items()):
            self.checkboxes[name] = checkbox = QCheckBox(method.title, checked=name in self.methods)
            checkbox.setToolTip(f"<p>{method.guarantee} {method.exposes}</p>")
            checkbox.toggled.connect(self._on_method_toggled)
            grid.addWidget(checkbox, index % _CHECKBOX_ROW_COUNT, index // _CHECKBOX_ROW_COUNT)
        self._form = create_form(box)
        self.add_option_controls(self._form)
        label, tooltip = "Measure peak memory", "Each method runs a second time for this."
        gui.checkBox(box, self, "memory", label, callback=self.on_options_changed, tooltip=tooltip)

    def _create_results_view(self) -> QWidget:
        self.table, self.plot, self.caption = ScoresTable(), MethodsPlot(), create_plain_label()
        self.table.method_selected.connect(self._on_method_selected)
        self.status = create_plain_label()
        toolbar = QHBoxLayout()
        toolbar.addWidget(QLabel("Plot:"))
        measure_titles = {key: measure.name for key, measure in COLUMNS.items()}
        for combo in (
            create_choice_control(self, "curve", _PLOT_TITLES, self._start_curve, 26),
            create_choice_control(self, "measure", measure_titles, self._on_measure_changed, 18),
        ):
            combo.setMinimumWidth(120)
            toolbar.addWidget(combo)
        toolbar.addWidget(self.status, 1)
        return stack_vertically(QWidget(), self.caption, self.table, toolbar, self.plot)

    @property
    def release(self) -> Release | None:
        """The release on the outputs."""
        is_sent = self.comparison is not None and self.selected in self.table.methods
        return self.trials[self.selected].release if is_sent else None

    @override
    def update_controls(self) -> None:
        super().update_controls()
        self.show_option_controls(self._form, _collect_options(self.methods))

    @gui.deferred
    def commit(self) -> None:
        source = self.begin_commit()
        if source and not self.methods:
            self.stop_with_hint(NO_METHODS_HINT)
        elif source:
            options = self.get_options()
            cached_trials = self._get_reusable_trials(source, options)
            self.clear_views("Mining…")
            self.trials = dict(cached_trials)
            self._trial_source, self._trial_options = source, options
            self.start_task(
                compare_methods, source, options, self.methods, cached_trials, self.memory
            )
            if cached_trials:
                self._show_trials()

    def _get_reusable_trials(
        self, source: HidingRequest | PreparedRequest, options: HidingOptions
    ) -> dict[str, Trial]:
        """Return the trials of the methods for which no relevant input or option has changed."""
        previous = vars(self._trial_options)
        changed = {name for name, value in vars(options).items() if value != previous[name]}
        if source is not self._trial_source or "shuffle_rows" in changed:
            return {}
        return {
            method: trial if self.memory or not trial.megabytes else replace(trial, megabytes=None)
            for method, trial in self.trials.items()
            if changed.isdisjoint(METHODS[method].options)
        }

    @override
    def on_partial_result(self, result: Trial | PreparedRequest) -> None:
        if isinstance(result, Trial):
            self.trials[result.method] = result
            self._show_trials()
        else:
            super().on_partial_result(result)
            self._trial_source = result

    @override
    def on_done(self, comparison: Comparison) -> None:
        self.comparison, self.trials = comparison, dict(comparison.trials)
        self._show_trials()
        trials = self._list_visible_trials()
        if release := next((trial.release for trial in trials if trial.release), None):
            self.show_input_messages(release.result.problem)
        failed = [METHODS[trial.method].title for trial in trials if trial.error]
        self.Warning.failed(", ".join(failed), shown=bool(failed))
        self.Outputs.scores.send(build_trial_scores(trials))
        self._send_release()
        self._start_curve()

    @override
    def clear_views(self, hint: str) -> None:
        self.curve_worker.cancel()
        self.trials, self.comparison, self.curve_points, self._trial_source = {}, None, [], None
        self.status.clear()
        self.placeholder.show_message(hint)

    def _list_visible_trials(self) -> list[Trial]:
        return [self.trials[method] for method in self.table.methods if method in self.trials]

    def _show_trials(self) -> None:
        assert isinstance(self._trial_source, PreparedRequest) and self._trial_source.job
        self.caption.setText(
            f"Each release is mined at {self._trial_source.job.thresholds}. "
            "The best values are marked. Select a row to send its release."
        )
        self.table.show_trials(self.methods, self.trials, self.selected, self.memory)
        self._update_plot()
        self.placeholder.show_content()

    def _on_method_toggled(self) -> None:
        self.methods = [name for name, checkbox in self.checkboxes.items() if checkbox.isChecked()]
        self.on_options_changed()

    def _on_method_selected(self, method: str) -> None:
        self.selected = method
        if self.comparison is not None:
            self._send_release()

    def _send_release(self) -> None:
        release = self.release
        trial = release and self.trials[self.selected]
        self.Warning.unsafe.clear()
        if trial and (count := trial.value("still_minable")):
            self.Warning.unsafe(f"mining would still find {count:,} of the rules to be hidden")
        elif trial and (count := trial.value("recovered")):
            self.Warning.unsafe(f"a recipient can bring back {count:,} of the secrets")
        self.Outputs.data.send(release.data if release else None)
        self.Outputs.hidden.send(release.hidden if release else None)

    def _on_measure_changed(self) -> None:
        if self.measure == "megabytes":
            self._start_curve()
        self._update_plot()

    def _start_curve(self) -> None:
        self.curve_worker.cancel()
        self.curve_points = []
        self.status.clear()
        if self.curve and self.comparison is not None:
            if methods := filter_affected_methods(self.curve, self.table.methods):
                self.status.setText("Computing…")
                memory = self.measure == "megabytes"
                self.curve_worker.start_task(
                    self.comparison.curve, self.curve, methods, memory=memory
                )
            else:
                self.status.setText("No ticked method depends on this.")
        if self.task is None:
            self.update_cancel_button(self.curve_worker.task is not None)
        self._update_plot()

    def _add_curve_point(self, point: tuple[float, Trial]) -> None:
        self.curve_points.append(point)
        self._update_plot()

    def _on_curve_finished(self, error: str) -> None:
        failed = dict.fromkeys(METHODS[t.method].title for _, t in self.curve_points if t.error)
        if failed and not error:
            error = f"{', '.join(failed)} failed at some points."
        self.status.setText(error)
        self.update_cancel_button(False)

    def _update_plot(self) -> None:
        self.controls.measure.setVisible(bool(self.curve))
        if self.curve:
            self.plot.show_curves(self.curve, self.measure, self.curve_points)
        else:
            self.plot.show_trade_off(self._list_visible_trials())

    @override
    def cancel_by_user(self) -> None:
        """Cancel the task or the curve, and keep the finished trials in the table."""
        if self.task is None:
            self.curve_worker.cancel()
            self._on_curve_finished("Cancelled.")
            return
        trials, source = self.trials, self._trial_source
        self.stop_with_hint("Cancelled.")
        if trials:
            self.trials, self._trial_source = trials, source
            finished = [method for method in self.methods if method in trials]
            self.table.show_trials(finished, trials, "", self.memory)
            self.status.setText("Cancelled. Nothing is sent.")
            self.placeholder.show_content()

    @override
    def restart_task(self) -> None:
        if self.comparison is None:
            self.commit.now()
        else:
            self._start_curve()

    @classmethod
    @override
    def migrate_settings(cls, settings: dict[str, Any], version: int | None) -> None:
        """Only the default settings of versions 1 and 2 switch to the default method."""
        super().migrate_settings(settings, version)
        if version == 1:  # It always measured the peak memory.
            settings["memory"] = True
        if version not in (1, 2):
            return
        if any(settings.get(name, value) != value for name, value in _VERSION_2_DEFAULTS.items()):
            settings.setdefault("methods", _VERSION_2_METHODS)
            settings.setdefault("selected", LEAST_DAMAGE)
        elif settings.get("methods", _VERSION_2_METHODS) == _VERSION_2_METHODS:
            settings["methods"] = [ASSOCIATION_REMOVAL, *_VERSION_2_METHODS]
            settings["selected"] = ASSOCIATION_REMOVAL

    @override
    def onDeleteWidget(self) -> None:
        self.curve_worker.shutdown()
        super().onDeleteWidget()

    @override
    def send_report(self) -> None:
        if self.comparison is None or not isinstance(self._trial_source, PreparedRequest):
            return
        trials = self._list_visible_trials()
        self.report_request(self._trial_source)
        self.report_options(self.comparison.options, _collect_options(self.table.methods))
        self.report_raw("Scores", format_scores_html(trials))
        for trial in trials:
            if trial.error:
                self.report_raw(f"<p>{METHODS[trial.method].title}: {escape(trial.error)}</p>")
        self.report_plot(_PLOT_TITLES[self.curve], self.plot.plotItem)


def _collect_options(methods: list[str]) -> set[str]:
    """Return the names of the options that any of `methods` reads."""
    return {option for method in methods for option in METHODS[method].options}
