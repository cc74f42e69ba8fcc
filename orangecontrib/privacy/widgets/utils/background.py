"""A worker for tasks that only fill a view, and therefore must not delay the widget's outputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, override

from AnyQt.QtCore import QObject, Signal
from Orange.widgets.utils.concurrent import ConcurrentMixin

from ...core.utils.errors import PrivacyError
from .base import TaskProgress, wrap_task


class BackgroundWorker(QObject, ConcurrentMixin):
    """Runs a generator in a thread, and emits each value that it yields."""

    result_ready = Signal(object)
    finished = Signal(str)  # the error message, or "" on success

    def __init__(self, parent: QObject) -> None:
        QObject.__init__(self, parent)
        ConcurrentMixin.__init__(self)

    def start_task(
        self, generator: Callable[..., Iterator[Any]], *args: Any, **kwargs: Any
    ) -> None:
        """Cancel the running task, and iterate over `generator` with a `progress` argument."""

        def emit_results(progress: TaskProgress) -> None:
            for result in generator(*args, progress=progress, **kwargs):
                progress.state.set_partial_result(result)

        self.start(wrap_task(emit_results))

    @override
    def on_partial_result(self, result: Any) -> None:
        self.result_ready.emit(result)

    @override
    def on_done(self, _result: None) -> None:
        self.finished.emit("")

    @override
    def on_exception(self, ex: Exception) -> None:
        self.finished.emit(str(ex) or type(ex).__name__)
        if not isinstance(ex, PrivacyError | MemoryError):
            raise ex
