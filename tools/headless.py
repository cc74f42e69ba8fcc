"""Runs a workflow with its real widgets and no display.

python -m tools.headless FILE.ows [--save TITLE PATH] [--print TITLE OUTPUT]
"""

from __future__ import annotations

import argparse
import logging
import os
import sys
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from AnyQt.QtCore import QEvent
from AnyQt.QtTest import QTest
from AnyQt.QtWidgets import QApplication
from Orange.data import Table
from orangecanvas.scheme import SchemeNode
from orangecanvas.scheme.node import UserMessage
from orangecanvas.scheme.readwrite import PickleDataWarning, PickleFallback
from orangecanvas.scheme.signalmanager import LazyValue
from orangewidget.workflow.widgetsscheme import WidgetsScheme

from .temporary_settings import use_temporary_settings
from .workflow import get_registry

_application = None
# A workflow can appear idle between two widgets, so it must be idle in this many polls in a row.
_MIN_IDLE_POLLS = 5


class WorkflowRun:
    """A running workflow. Nodes are identified by their titles."""

    def __init__(self, scheme: WidgetsScheme) -> None:
        self.scheme = scheme

    def get_node(self, title: str) -> SchemeNode:
        return {node.title: node for node in self.scheme.nodes}[title]

    def get_widget(self, title: str) -> Any:
        return self.scheme.widget_for_node(self.get_node(title))

    def get_output(self, title: str, name: str) -> Any:
        """Return the last value that a node sent on output `name`, even if it has no link."""
        node = self.get_node(title)
        link = SimpleNamespace(source_node=node, source_channel=node.output_channel(name))
        value = next(iter(self.scheme.signal_manager.link_contents(link).values()), None)
        return value.get_value() if LazyValue.is_lazy(value) else value

    def list_messages(self, severity: int = UserMessage.Warning) -> list[str]:
        """Return the widgets' messages of `severity` or higher, prefixed with the node title."""
        return [
            f"{node.title}: {message.contents}"
            for node in self.scheme.nodes
            for message in node.state_messages()
            if message.contents and message.severity >= severity
        ]

    def list_errors(self) -> list[str]:
        return self.list_messages(UserMessage.Error)

    def save_input(self, title: str, path: Path) -> None:
        """Make the Save Data or Save Release node `title` write its input to `path`."""
        widget = self.get_widget(title)
        widget.filename = str(path.resolve())
        widget.save_file()
        self.wait_until_idle()

    def wait_until_idle(self, timeout: float = 300) -> None:
        """Process events until every widget is idle. Re-raises an exception from any widget."""
        manager = self.scheme.signal_manager
        exceptions: list[BaseException] = []
        deadline, idle_polls = time.monotonic() + timeout, 0
        with patch("sys.excepthook", lambda _, error, __: exceptions.append(error)):
            while idle_polls < _MIN_IDLE_POLLS and not exceptions:
                if time.monotonic() > deadline:
                    raise TimeoutError(f"The workflow was still running after {timeout} s.")
                QApplication.processEvents()
                time.sleep(0.01)
                is_busy = (
                    manager.has_pending()
                    or manager.blocking_nodes()
                    or manager.invalidated_nodes()
                    or manager.active_nodes()
                )
                idle_polls = 0 if is_busy else idle_polls + 1
        if exceptions:
            raise exceptions[0]


@contextmanager
def run_workflow(
    path: Path, changes: Mapping[str, dict[str, Any]] | None = None
) -> Iterator[WorkflowRun]:
    """Load a workflow and wait until it is idle.

    `changes` overrides stored settings, by node title. Settings that would make the canvas warn
    about unsafe pickles raise `PickleDataWarning`.
    """
    global _application
    widgets = get_registry()
    _application = QApplication.instance() or QApplication(["headless"])
    scheme = WidgetsScheme(env={"basedir": str(path.resolve().parent)})
    scheme.signal_manager.pause()
    scheme.widget_manager.set_creation_policy(scheme.widget_manager.OnDemand)
    try:
        with open(path, "rb") as file, warnings.catch_warnings():
            warnings.simplefilter("error", PickleDataWarning)
            scheme.load_from(file, registry=widgets, pickle_fallback=PickleFallback.RESTRICTED)
        run = WorkflowRun(scheme)
        for title, settings in (changes or {}).items():
            run.get_node(title).properties |= settings
        for node in scheme.nodes:
            scheme.widget_for_node(node)
        scheme.signal_manager.resume()
        run.wait_until_idle()
        yield run
    finally:
        QApplication.sendEvent(scheme, QEvent(QEvent.Type.Close))
        QTest.qWait(0)


def format_table(table: Table) -> str:
    """Format a small table with one line per cell."""
    columns = (*table.domain.metas, *table.domain.variables)
    width = max(len(column.name) for column in columns)
    return "\n\n".join(
        "\n".join(f"  {column.name:{width}}  {row[column]}" for column in columns) for row in table
    )


def main() -> int:
    parser = argparse.ArgumentParser(description="Run a workflow with no display.")
    parser.add_argument("workflow", type=Path)
    pair_option: dict[str, Any] = {"nargs": 2, "action": "append", "default": []}
    parser.add_argument(
        "--save", metavar=("TITLE", "PATH"), help="use a Save widget", **pair_option
    )
    parser.add_argument("--print", metavar=("TITLE", "OUTPUT"), help="print a table", **pair_option)
    options = parser.parse_args()

    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    use_temporary_settings()
    # Associate's widget causes these harmless warnings.
    warnings.filterwarnings("ignore", "decorate OWAssociate")
    logging.getLogger("orangecanvas.scheme.signalmanager").setLevel(logging.ERROR)
    with run_workflow(options.workflow) as run:
        print(run.scheme.title)
        for title, path in options.save:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            run.save_input(title, Path(path))
        for message in run.list_messages():
            print(message, file=sys.stderr)
        if run.list_errors():
            return 1
        for title, path in options.save:
            print(f"{title} wrote {path}")
        for title, name in options.print:
            print(f"{title}, {name}:\n{format_table(run.get_output(title, name))}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
