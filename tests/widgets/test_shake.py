"""Fuzz tests of every widget. SHAKE=20 runs twenty seeds, and SHAKE=7:8 only seed 7."""

import ast
import os
import time
from importlib import import_module
from pathlib import Path
from random import Random
from unittest.mock import patch

import numpy as np
import pytest
import scipy.sparse as sp
from AnyQt.QtCore import QEvent, QTimer
from AnyQt.QtWidgets import QApplication, QDialog, QFileDialog, QInputDialog, QMenu
from Orange.data import Table
from Orange.widgets.widget import MultiInput
from orangewidget.tests.base import DummySignalManager, GuiTest, WidgetTest
from orangewidget.utils.signals import LazyValue, notify_input_helper
from support.ui_actions import find_escaping_errors, operate_menu, operate_random_control
from support.widget_inputs import (
    HTML_TAG,
    build_unusual_hierarchies,
    build_unusual_tables,
    build_valid_inputs,
)

from orangecontrib.privacy import widgets, write_baskets
from orangecontrib.privacy.scripting.comparison import COSTS

SEEDS = range(*map(int, os.environ.get("SHAKE", "1").split(":")))
STEP_COUNT = 60
MODULES = sorted(path.stem for path in Path(widgets.__file__).parent.glob("ow*.py"))
RELEASING_WIDGETS = {
    "Hide Rules",
    "Compare Methods",
    "K-Anonymity",
    "Randomize Items",
    "Mine Rules",
}
FAST_SETTINGS = {"Compare Methods": {"methods": ["cr2", "iga"]}}
# Messages that depend on the last action or on timing, not on the settings and inputs.
TRANSIENT_MESSAGES = {
    "action_failed",
    "file",
    "too_many",
    "unmatched_names",
    "auto_save_disabled",
    "no_file_name",
}
# Settings with user-entered data, which must survive any input and any reopening.
USER_DATA_SETTINGS = (
    "decisions",
    "own_answers",
    "loaded_answers",
    "roles",
    "secrets",
    "column_overrides",
)


def import_widget_class(module):
    members = vars(import_module(f"{widgets.__name__}.{module}"))
    return next(widget_class for name, widget_class in members.items() if name.lower() == module)


class SignalRecorder(DummySignalManager):
    def invalidate(self, widget, signal_name):
        """Keep the last value, as the widgets downstream of an invalidated output do."""


class WidgetDriver:
    """Wraps a widget instance, and records the inputs that were sent to it."""

    def __init__(self, widget_class, directory, settings=None, inputs=None):
        WidgetTest.reset_default_settings(widget_class)
        self.manager, self.inputs = SignalRecorder(), {}
        self.widget = widget_class.__new__(
            widget_class,
            signal_manager=self.manager,
            stored_settings=settings,
            env={"basedir": str(directory)},
        )
        self.widget.__init__()
        if inputs:
            self.send_inputs(inputs)

    def send_inputs(self, inputs):
        """Send `inputs`, which maps (input name, link index) to a value."""
        signals = {signal.name: signal for signal in self.widget.get_signals("inputs")}
        for key, value in inputs.items():
            name, link = key
            extra = {"key": link} if isinstance(signals[name], MultiInput) else {}
            notify_input_helper(signals[name], self.widget, value, **extra)
            self.inputs[key] = value
        self.widget.handleNewSignals()

    def wait_until_idle(self):
        widget, deadline, idle_count = self.widget, time.monotonic() + 120, 0
        while idle_count < 3:
            assert time.monotonic() < deadline, "The widget is still busy after 120 s."
            QApplication.processEvents()
            timers = [t for t in widget.findChildren(QTimer) if t.isSingleShot() and t.isActive()]
            for timer in timers:
                timer.setInterval(0)
            idle_count = 0 if widget.task or widget.isInvalidated() else idle_count + 1
            time.sleep(0.002 * (not idle_count))

    def get_outputs(self):
        sent = {
            signal.name: self.manager.outputs.get((self.widget, signal.name))
            for signal in self.widget.get_signals("outputs")
        }
        return {k: v.get_value() if LazyValue.is_lazy(v) else v for k, v in sent.items()}

    def get_messages(self):
        groups = self.widget.Error, self.widget.Warning
        named = ((name, message) for group in groups for name, message in vars(group).items())
        shown = {name for name, message in named if isinstance(message, str) and message.is_shown()}
        return shown - TRANSIENT_MESSAGES

    def get_settings(self):
        """Return the packed settings, asserting that they need no pickle."""
        packed = self.widget.settingsHandler.pack_data(self.widget)
        packed.pop("savedWidgetGeometry", None)
        assert is_literal(packed), packed
        return ast.literal_eval(repr(packed))

    def get_user_data(self):
        settings = self.get_settings()
        rated = {(a, *g, v): ratings for a, g, v, ratings in settings.get("ratings", []) if ratings}
        return rated, [settings.get(name) for name in USER_DATA_SETTINGS]

    def close(self):
        self.widget.close()
        self.widget.onDeleteWidget()
        self.widget.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def is_literal(value):
    if type(value) is dict:
        return all(map(is_literal, [*value, *value.values()]))
    if type(value) in (list, tuple):
        return all(map(is_literal, value))
    return value is None or (type(value) in (str, bool, int, float) and value == value)


def serialize_output(output):
    if not isinstance(output, Table):
        return output if output is None else (dict(output.nodes), output.function)
    columns = {}
    for variable in (*output.domain.variables, *output.domain.metas):
        cells = output.get_column(variable)
        cells = cells.toarray() if sp.issparse(cells) else np.asarray(cells)
        if variable.name not in COSTS.values():
            columns[variable.name] = [variable.str_val(cell) for cell in cells.ravel()]
    return columns


def summarize_shape(table):
    """Return the properties of `table` that do not depend on a random seed."""
    return table and (len(table), [variable.name for variable in table.domain.variables])


class Fuzzer:
    def __init__(self, widget_class, directory, seed):
        self.widget_class, self.directory, self.random = (
            widget_class,
            directory,
            Random(f"{widget_class.name} {seed}"),
        )
        self.driver = WidgetDriver(
            widget_class, directory, dict(FAST_SETTINGS.get(widget_class.name, {}))
        )
        self.driver.widget.show()

    def run_step(self):
        weights = {
            self.send_valid_inputs: 4 if self.list_nonempty_outputs() else 10,
            self.send_unusual_input: 3,
            self.remove_input: 1,
            self.operate_control: 24,
            self.cancel_task: 1,
            self.reopen_widget: 1,
            self.check_report: 2,
            self.compare_with_new_widget: 3,
        }
        (action,) = self.random.choices(list(weights), list(weights.values()))
        print(action.__name__, end=" ", flush=True)
        print(action() or "")
        self.check_invariants()
        if self.random.random() < 0.7:  # Otherwise the next step interrupts the task.
            self.driver.wait_until_idle()
            self.check_invariants()

    def list_input_slots(self):
        return [
            (signal, link)
            for signal in self.widget_class.get_signals("inputs")
            for link in range(1 + isinstance(signal, MultiInput))
        ]

    def send_inputs(self, inputs):
        keeps_ratings = all(value is None or key[0] != "Ratings" for key, value in inputs.items())
        if self.widget_class.name == "Sensitivity Hierarchy":
            self.driver.wait_until_idle()
            keeps_ratings &= self.driver.inputs.get(("Ratings", 0)) is None
        before = self.driver.get_user_data()
        self.driver.send_inputs(inputs)
        if keeps_ratings and any(before[0]):
            self.driver.wait_until_idle()
        if keeps_ratings:
            assert self.driver.get_user_data() == before

    def send_valid_inputs(self):
        title, values = self.random.choice(list(build_valid_inputs().items()))
        self.send_inputs(
            {(signal.name, link): values[signal.name] for signal, link in self.list_input_slots()}
        )
        return title

    def send_unusual_input(self):
        signal, link = self.random.choice(self.list_input_slots())
        pool = build_unusual_tables() if signal.type is Table else build_unusual_hierarchies()
        title = self.random.choice(list(pool))
        self.send_inputs({(signal.name, link): pool[title]})
        return f"{signal.name}: {title}"

    def remove_input(self):
        signal, link = self.random.choice(self.list_input_slots())
        self.send_inputs({(signal.name, link): None})
        return signal.name

    def operate_control(self):
        widget = self.driver.widget
        if isinstance(menu := QApplication.activePopupWidget(), QMenu):
            return operate_menu(menu, self.random)
        return operate_random_control(widget, self.random)

    def cancel_task(self):
        self.send_valid_inputs()
        if button := self.driver.widget.cancel_button:
            running = self.driver.widget.task is not None
            assert button.isEnabled() == running
            button.click()
            self.driver.wait_until_idle()
            assert not running or not self.list_nonempty_outputs()
            if running and self.random.random() < 0.5:
                button.click()
                assert self.driver.widget.task is not None

    def reopen_widget(self):
        """Close the widget, even during a task, and recreate it from its settings."""
        old, user_data = self.driver, self.driver.get_user_data()
        settings = old.get_settings()
        old.close()
        self.driver = WidgetDriver(self.widget_class, self.directory, settings)
        assert self.driver.get_user_data() == user_data
        self.driver.widget.show()
        self.driver.send_inputs(old.inputs)

    def check_report(self):
        widget = self.driver.widget
        widget.grab()
        widget.create_report_html()
        assert HTML_TAG not in widget.report_html and "&amp;lt;" not in widget.report_html
        assert not list(find_escaping_errors(widget))

    def compare_with_new_widget(self):
        driver, widget = self.driver, self.driver.widget
        if widget.cancel_button and widget.cancel_button.text() == "Restart":
            widget.cancel_button.click()
        driver.wait_until_idle()
        if widget.name == "Calibrate Scoring" and widget.Error.task_failed.is_shown():
            driver.send_inputs({})  # A file that failed to load is not among the settings.
            driver.wait_until_idle()
        if hasattr(widget, "commit") and widget.commit.dirty:
            widget.commit.now()
            driver.wait_until_idle()
        reference = WidgetDriver(
            self.widget_class, self.directory, driver.get_settings(), driver.inputs
        )
        try:
            reference.wait_until_idle()
            assert driver.get_messages() == reference.get_messages()
            for name, output in driver.get_outputs().items():
                other = reference.get_outputs()[name]
                if name == "Anonymized Data" or not getattr(widget, "fixed_noise", True):
                    assert summarize_shape(output) == summarize_shape(other), name
                else:
                    assert serialize_output(output) == serialize_output(other), name
        finally:
            reference.close()

    def list_nonempty_outputs(self):
        return [name for name, output in self.driver.get_outputs().items() if output is not None]

    def check_invariants(self):
        widget = self.driver.widget
        if widget.Error.task_failed.is_shown() or (
            widget.task and widget.name in RELEASING_WIDGETS
        ):
            assert not self.list_nonempty_outputs()


@pytest.fixture
def slot_exceptions():
    """Collect exceptions from Qt slots, which the event loop would only print."""
    if QApplication.instance() is None:
        GuiTest.setUpClass()
    errors = []
    with patch("sys.excepthook", lambda _, error, __: errors.append(error)):
        yield errors


@pytest.fixture
def directory(tmp_path, monkeypatch):
    """Return a workflow directory with files, which the mocked dialogs select."""
    build_valid_inputs()["markup"]["Hierarchy"].save(tmp_path / "ratings.csv")
    write_baskets(build_valid_inputs()["baskets"]["Data"], tmp_path / "baskets.csv")
    (tmp_path / "empty.csv").touch()
    (tmp_path / "junk.xlsx").write_bytes(bytes(range(256)))
    paths, random = [*map(str, sorted(tmp_path.iterdir())), ""], Random(0)
    saved = str(tmp_path / "saved.csv")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (random.choice(paths), ""))
    monkeypatch.setattr(
        QFileDialog, "getOpenFileNames", lambda *_: (random.sample(paths[:-1], 1), "")
    )
    monkeypatch.setattr(QFileDialog, "selectedFiles", lambda _: [saved])
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: (f"{HTML_TAG}name", True))
    monkeypatch.setattr(QInputDialog, "getItem", lambda *args: (args[3][0], True))
    monkeypatch.setattr(QDialog, "exec", lambda _: 1)
    monkeypatch.setattr(QFileDialog, "exec", lambda _: 1)
    return tmp_path


@pytest.mark.parametrize("module", MODULES)
@pytest.mark.parametrize("seed", SEEDS)
def test_random_action_sequence(module, seed, slot_exceptions, directory):
    fuzzer = Fuzzer(import_widget_class(module), directory, seed)
    try:
        fuzzer.send_valid_inputs()
        for _ in range(STEP_COUNT):
            fuzzer.run_step()
            if slot_exceptions:
                raise slot_exceptions[0]
        fuzzer.compare_with_new_widget()
        fuzzer.send_valid_inputs()
    finally:
        fuzzer.driver.close()
    QApplication.processEvents()
    assert not slot_exceptions


@pytest.mark.parametrize("module", MODULES)
def test_each_unusual_input_replacing_a_valid_one(module, slot_exceptions, directory):
    fuzzer = Fuzzer(import_widget_class(module), directory, 0)
    valid = {
        (s.name, link): build_valid_inputs()["markup"][s.name]
        for s, link in fuzzer.list_input_slots()
    }
    try:
        for signal, link in fuzzer.list_input_slots():
            pool = build_unusual_tables() if signal.type is Table else build_unusual_hierarchies()
            for title, value in pool.items() if not link else ():
                print(signal.name, title)
                fuzzer.send_inputs(valid | {(signal.name, link): value})
                fuzzer.driver.wait_until_idle()
                fuzzer.check_invariants()
                fuzzer.check_report()
                if slot_exceptions:
                    raise slot_exceptions[0]
    finally:
        fuzzer.driver.close()
