"""The base widget, which runs its task in a thread, and layout helpers for its main area."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from html import escape
from inspect import getmembers
from typing import Any, override

from AnyQt.QtCore import QSize, Qt, QTimer
from AnyQt.QtGui import QPalette, QShowEvent
from AnyQt.QtWidgets import QLabel, QLayout, QPushButton, QStackedWidget, QVBoxLayout, QWidget
from Orange.widgets import gui
from Orange.widgets.utils.concurrent import ConcurrentWidgetMixin, TaskState
from Orange.widgets.widget import Msg, Output, OWWidget

from ...core.utils.errors import PrivacyError
from .colors import get_faint_color
from .links import LinkMonitor

# A shorter task replaces its outputs without emptying the downstream widgets in between.
_SUSPENSION_DELAY_MS = 400


class TaskCancelledError(Exception):
    """Raised by the progress callback to unwind a cancelled task."""


def create_plain_label(text: str = "", bold: bool = False) -> QLabel:
    """Return a word-wrapping label that never interprets `text` as HTML."""
    label = QLabel(text, wordWrap=True)
    label.setTextFormat(Qt.TextFormat.PlainText)
    if bold:
        font = label.font()
        font.setBold(True)
        label.setFont(font)
    return label


def stack_vertically(
    parent: QWidget, *children: QWidget | QLayout, grow: QWidget | None = None, flush: bool = True
) -> QWidget:
    """Put `children` in a vertical layout on `parent`, without margins if `flush`.

    `grow`, by default the last child, takes the remaining height. Returns `parent`.
    """
    layout = QVBoxLayout(parent)
    if flush:
        layout.setContentsMargins(0, 0, 0, 0)
    for child in children:
        add_child = layout.addWidget if isinstance(child, QWidget) else layout.addLayout
        add_child(child, int(child is (children[-1] if grow is None else grow)))
    return parent


class Placeholder(QStackedWidget):
    """Shows either `content` or a centered message."""

    def __init__(self, content: QWidget) -> None:
        super().__init__()
        self.label = create_plain_label()
        self.label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.label.setMargin(24)
        self.addWidget(self.label)
        self.addWidget(content)

    def show_message(self, text: str) -> None:
        self.label.setText(text)
        self.setCurrentIndex(0)

    def show_content(self) -> None:
        self.setCurrentIndex(1)

    @override
    def showEvent(self, event: QShowEvent) -> None:
        palette = self.label.palette()
        palette.setColor(QPalette.ColorRole.WindowText, get_faint_color(self.palette()))
        self.label.setPalette(palette)
        super().showEvent(event)


class TaskWidget(OWWidget, ConcurrentWidgetMixin, openclass=True):  # type: ignore[call-arg]
    """Base class of widgets that compute their outputs in a thread.

    A subclass calls `start_task`, receives the result in `on_done`, and implements `clear_views`.

    Orange delivers no signal while a widget is busy, that is, invalidated or showing progress.
    Save Data would therefore keep the previous release, and save it, for the duration of a task.
    So a long task suspends the busy state while any signal in `links` awaits delivery.
    """

    class Error(OWWidget.Error):
        task_failed = Msg("{}")

    class Warning(OWWidget.Warning):
        input_notes = Msg("{}")

    window_size = (900, 600)

    def __init__(self) -> None:
        OWWidget.__init__(self)
        ConcurrentWidgetMixin.__init__(self)
        self.cancel_button: QPushButton | None = None
        self._is_cancelled = False
        self._are_outputs_invalidated = False
        self._suspension_timer = QTimer(self, singleShot=True, timeout=self._update_busy_state)
        self.links = LinkMonitor(self)
        self.links.pending_changed.connect(self._update_busy_state)
        palette = QPalette()
        palette.setColor(QPalette.ColorRole.PlaceholderText, get_faint_color(self.palette()))
        self.setPalette(palette)
        self.messageActivated.connect(_neutralize_html_tags)
        self.resize(self.sizeHint())  # Qt limits the initial size to two thirds of the screen.

    @override
    def sizeHint(self) -> QSize:
        return QSize(*self.window_size)

    def add_cancel_button(self) -> None:
        """Add a button that cancels the running task, or restarts a cancelled one."""
        self.cancel_button = gui.button(
            self.buttonsArea, self, "Cancel", callback=self._on_cancel_clicked, autoDefault=False
        )
        self.update_cancel_button(False)

    def update_cancel_button(self, is_running: bool, is_cancelled: bool = False) -> None:
        self._is_cancelled = is_cancelled
        if self.cancel_button is not None:
            self.cancel_button.setEnabled(is_running or is_cancelled)
            self.cancel_button.setText("Restart" if is_cancelled else "Cancel")

    def start_task(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        """Cancel the running task, and call `function` in a thread with a `progress` argument.

        `progress.state.set_partial_result(value)` passes `value` to `on_partial_result`.
        """
        self.Error.task_failed.clear()
        self.start(wrap_task(partial(function, *args, **kwargs)))
        self.update_cancel_button(True)
        self._suspension_timer.start(_SUSPENSION_DELAY_MS)

    def invalidate_outputs(self) -> None:
        """Empty and invalidate the outputs. A task must then start or stop."""
        for output in self._list_outputs():
            output.send(None)
            output.invalidate()
        self._are_outputs_invalidated = True

    def stop_with_hint(self, hint: str) -> None:
        """Cancel the running task, clear the views and the outputs, and show `hint`."""
        self.cancel()
        self.Error.task_failed.clear()
        self.clear_views(hint)
        self._send_none()

    def stop_with_error(self, message: str) -> None:
        """Call `stop_with_hint`, and show `message` as an error."""
        self.stop_with_hint(message)
        self.Error.task_failed(message)

    def cancel_by_user(self) -> None:
        """Handle a click on Cancel."""
        self.stop_with_hint("Cancelled.")

    def restart_task(self) -> None:
        """Handle a click on Restart."""
        self.handleNewSignals()

    def clear_views(self, hint: str) -> None:
        """Discard the last result, and show `hint` in the main area."""

    def show_notes(self, notes: Sequence[str]) -> None:
        """Show `notes` as one warning, or clear that warning if there are none."""
        self.Warning.input_notes("\n".join(notes), shown=bool(notes))

    def report_escaped_items(self, items: Iterable[tuple[str, object]], title: str = "") -> None:
        """Call `report_items` with escaped values, omitting those that are None, False or ""."""
        escaped = [
            (name, escape(str(value)))
            for name, value in items
            if value is not None and value is not False
        ]
        self.report_items(title, [(name, text) for name, text in escaped if text])

    @override
    def on_partial_result(self, result: Any) -> None:
        pass

    @override
    def on_exception(self, ex: Exception) -> None:
        if isinstance(ex, MemoryError):
            ex = PrivacyError("There is not enough memory. Try fewer rows or a higher support.")
        self.clear_views(str(ex))
        self._send_none()
        self.Error.task_failed(str(ex))
        if not isinstance(ex, PrivacyError):
            self.cancel()  # The mixin does not reset the busy state if this method raises.
            raise ex

    @override
    def cancel(self) -> None:
        super().cancel()
        self._validate_outputs()
        self.update_cancel_button(False)

    @override
    def progressBarSet(self, value: float) -> None:
        if self.processingState:  # A value would otherwise end the suspension of the busy state.
            super().progressBarSet(value)

    @override
    def onDeleteWidget(self) -> None:
        self.shutdown()
        super().onDeleteWidget()

    @override
    def _on_task_done(self, future: Any) -> None:
        self._validate_outputs()
        self.update_cancel_button(False)
        super()._on_task_done(future)

    def _list_outputs(self) -> list[Output]:
        return [member for _, member in getmembers(self.Outputs) if isinstance(member, Output)]

    def _send_none(self) -> None:
        self._are_outputs_invalidated = False
        for output in self._list_outputs():
            output.send(None)

    def _validate_outputs(self) -> None:
        """Undo `Output.invalidate`, which blocks the downstream widgets until the next `send`."""
        if self._are_outputs_invalidated:
            self._send_none()

    def _update_busy_state(self) -> None:
        """Suspend the busy state of a long task while signals are pending, and then resume it."""
        if self.task is None or self._suspension_timer.isActive():
            return
        if self.links.has_pending_signals:
            self._validate_outputs()
            self.progressBarFinished()
            self.setInvalidated(False)
        elif not self.processingState:
            self.progressBarInit()
            self.setInvalidated(True)

    def _on_cancel_clicked(self) -> None:
        if self._is_cancelled:
            self.restart_task()
        else:
            self.cancel_by_user()
            self.update_cancel_button(False, is_cancelled=True)


def _neutralize_html_tags(message: Any) -> None:
    """Keep tags in `message` literal: the canvas renders it as HTML, and the window as text."""
    message.formatted = re.sub("<(?=[a-zA-Z/!])", "<\N{WORD JOINER}", message.formatted)


class TaskProgress:
    """Progress callback of a task. Raises `TaskCancelledError` after a cancellation."""

    def __init__(self, state: TaskState) -> None:
        self.state = state

    def __call__(self, fraction: float) -> None:
        if self.state.is_interruption_requested():
            raise TaskCancelledError
        self.state.set_progress_value(100 * fraction)


def wrap_task(function: Callable[..., Any]) -> Callable[[TaskState], Any]:
    """Adapt `function`, which takes `progress`, to the signature of `ConcurrentMixin.start`."""
    return lambda state: function(progress=TaskProgress(state))
