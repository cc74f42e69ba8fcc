"""Timings of each feature as a script and as a widget, and of widget discovery at startup."""

from __future__ import annotations

import compileall
import time
import warnings
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from .harness import ROOT, format_number, print_row, print_table_header, run_measurement, time_call

if TYPE_CHECKING:
    from .workloads import Feature

ROW_COUNTS = (1_000, 20_000, 200_000)
TITLES = {"survey": "A synthetic table of 12 columns", "shop": "Synthetic baskets of 5,000 items"}


class IntervalRecorder:
    """Callable that records the longest interval between two of its calls."""

    def __init__(self) -> None:
        self.longest, self.start = 0.0, time.perf_counter()
        self.last = self.start

    def __call__(self, _done: float = 0) -> None:
        now = time.perf_counter()
        self.longest, self.last = max(self.longest, now - self.last), now

    @property
    def total(self) -> float:
        return self.last - self.start


def record_intervals(function: Callable[[IntervalRecorder], Any]) -> IntervalRecorder:
    intervals = IntervalRecorder()
    function(intervals)
    intervals()
    return intervals


def time_widget(feature: Feature) -> tuple[IntervalRecorder, list[IntervalRecorder]]:
    """Return the intervals of the event loop, and those between each task's cancellation checks."""
    from AnyQt.QtCore import QCoreApplication, QEvent, QEventLoop, QTimer
    from Orange.widgets.widget import OWWidget
    from orangewidget.utils.signals import notify_input_helper

    module = import_module(f"orangecontrib.privacy.widgets.{feature.widget}")
    classes = (member for member in vars(module).values() if isinstance(member, type))
    widget_class = next(
        k for k in classes if k.__module__ == module.__name__ and issubclass(k, OWWidget)
    )
    settings = {"__version__": widget_class.settings_version} | feature.settings
    widget = widget_class.__new__(widget_class, stored_settings=settings)
    tasks: list[IntervalRecorder] = []

    def start_recorded_task(task: Callable[[Any], Any]) -> None:
        def run_recorded(state: Any) -> Any:
            tasks.append(intervals := IntervalRecorder())
            is_requested = state.is_interruption_requested
            state.is_interruption_requested = lambda: intervals() or is_requested()
            result = task(state)
            intervals()
            return result

        widget_class.start(widget, run_recorded)

    def run_widget(gui_intervals: IntervalRecorder) -> None:
        for name, value in feature.inputs.items():
            notify_input_helper(getattr(widget.Inputs, name), widget, value, key=0, index=0)
        widget.handleNewSignals()
        if feature.trigger_method:
            getattr(widget, feature.trigger_method)()
        loop, timer, idle_count = QEventLoop(), QTimer(interval=5), [0]

        def poll_task() -> None:
            gui_intervals()
            idle_count[0] = 0 if widget.task else idle_count[0] + 1
            if idle_count[0] > 3:
                loop.quit()

        timer.timeout.connect(poll_task)
        timer.start()
        loop.exec()
        timer.stop()

    widget.start = start_recorded_task
    widget.__init__()
    for name, value in feature.dialog_values.items():
        setattr(widget, name, value)
    widget.show()
    gui_intervals = record_intervals(run_widget)
    assert not widget.Error.active, [str(error) for error in widget.Error.active]
    widget.onDeleteWidget()
    widget.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    return gui_intervals, tasks


def time_workload(name: str) -> dict[str, list[tuple[float, float, float, float]]]:
    """Return (script time, widget time, longest GUI block, cancel latency) by feature and size."""
    from tools.temporary_settings import use_temporary_settings

    use_temporary_settings()
    from AnyQt.QtWidgets import QApplication

    from .workloads import WORKLOADS

    warnings.simplefilter("ignore")
    _application = QApplication(["features"])
    timings: dict[str, list[tuple[float, float, float, float]]] = {}

    def run_features() -> None:
        for row_count in ROW_COUNTS:
            with TemporaryDirectory() as directory:
                for feature in WORKLOADS[name](row_count, Path(directory)):
                    script = record_intervals(
                        lambda intervals, run=feature.script: run(progress=intervals)
                    )
                    gui_intervals, tasks = time_widget(feature)
                    latency = max(intervals.longest for intervals in (script, *tasks))
                    times = script.total, gui_intervals.total, gui_intervals.longest, latency
                    timings.setdefault(feature.name, []).append(times)

    time_call(run_features, repeat=False)
    return timings


def time_discovery(cached: dict[str, Any]) -> dict[str, Any]:
    """Time the discovery of the add-on's widgets after Orange's, and return their cache entries."""
    from Orange.canvas.config import Config
    from orangecanvas.registry import WidgetRegistry

    points = list(Config.widgets_entry_points())
    addon_points = [point for point in points if point.value.startswith("orangecontrib.privacy")]
    registry = WidgetRegistry()
    finder = Config.widget_discovery(registry)
    finder.run([point for point in points if point not in addon_points])
    finder.cached_descriptions.update(cached)
    time_call(lambda: finder.run(addon_points), repeat=False)
    assert len(registry.widgets("Privacy")) >= 12
    return {k: v for k, v in finder.cached_descriptions.items() if "privacy" in k}


def main() -> None:
    for name, title in TITLES.items():
        print_table_header(
            f"{title}. Seconds as a script / in the widget",
            "Feature",
            *(f"{row_count:,} rows" for row_count in ROW_COUNTS),
            "Longest block of the window, ms",
            "Longest wait to cancel, s",
        )
        measurement = run_measurement(time_workload, name, timeout=300)
        if measurement.failure:
            print_row(measurement)
        for feature, runs in (measurement.result or {}).items():
            scripts, widgets, blocks, latencies = zip(*runs, strict=True)
            times = (
                f"{format_number(a)} / {format_number(b)}"
                for a, b in zip(scripts, widgets, strict=True)
            )
            print_row(feature, *times, round(1000 * max(blocks)), format_number(max(latencies)))

    print_table_header("What the add-on adds to Orange's start", "Orange's cache of widgets", "ms")
    compileall.compile_dir(ROOT / "orangecontrib", quiet=1)  # pip compiles on installation.
    first = run_measurement(time_discovery, {})
    for state, measurement in (
        ("Empty", first),
        ("Filled", run_measurement(time_discovery, first.result)),
    ):
        print_row(state, measurement.failure or format_number(1000 * measurement.seconds))
