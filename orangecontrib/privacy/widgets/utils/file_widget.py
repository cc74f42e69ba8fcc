"""Base class of widgets that read one file, whose path is stored in the workflow."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, override

from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QFileDialog, QStyle
from Orange.widgets import gui
from Orange.widgets.settings import Setting

from .base import TaskWidget


class FileWidget(TaskWidget, openclass=True):  # type: ignore[call-arg]
    """A subclass sets `file_filters`, calls `add_file_box` and implements `load_source`."""

    file_filters = ""

    # With forward slashes; relative to the workflow if the file is in or below its directory.
    path: str = Setting("", schema_only=True)
    encoding: str = Setting("utf-8", schema_only=True)

    def load_source(self) -> None:
        """Start reading with the current settings and inputs."""
        raise NotImplementedError

    def reset_options(self) -> None:
        """Restore the default options, and read again."""
        self.encoding = "utf-8"
        self.load_source()

    @override
    def handleNewSignals(self) -> None:
        self.load_source()

    def add_file_box(self) -> None:
        self.file_box = gui.vBox(self.controlArea, "File")
        row = gui.hBox(self.file_box)
        icon = self.style().standardIcon
        self.open_button = gui.button(row, self, "", self.browse_file, autoDefault=False)
        self.open_button.setIcon(icon(QStyle.StandardPixmap.SP_DirOpenIcon))
        self.reload_button = gui.button(row, self, "Reload", self.load_source, autoDefault=False)
        self.reload_button.setIcon(icon(QStyle.StandardPixmap.SP_BrowserReload))
        row.layout().setStretch(0, 1)

    def update_file_buttons(self, label: str = "") -> None:
        """Show `label`, by default the file name, on the button that opens a file."""
        label = label or Path(self.path).name or "Open…"
        elided = self.fontMetrics().elidedText(label, Qt.TextElideMode.ElideMiddle, 150)
        self.open_button.setText(elided.replace("&", "&&"))
        self.reload_button.setEnabled(bool(self.path))

    def browse_file(self) -> None:
        start = self.full_path if self.path else self._workflow_directory or Path.home()
        path, _ = QFileDialog.getOpenFileName(self, "Open File", str(start), self.file_filters)
        if path:
            self.open_file(path)

    def open_file(self, path: str | Path) -> None:
        """Read a file. The options are kept if its name is unchanged, as after a move."""
        has_same_name = Path(path).name == Path(self.path).name
        self._store_path(Path(path), self._workflow_directory)
        if has_same_name:
            self.load_source()
        else:
            self.reset_options()

    @property
    def _workflow_directory(self) -> str:
        return str(self.workflowEnv().get("basedir") or "")

    @property
    def full_path(self) -> Path:
        return Path(self._workflow_directory, self.path)

    def _store_path(self, path: Path, directory: str) -> None:
        path = Path(os.path.abspath(path))
        if directory and path.is_relative_to(os.path.abspath(directory)):
            path = path.relative_to(os.path.abspath(directory))
        self.path = path.as_posix()

    @override
    def workflowEnvChanged(self, key: str, value: Any, oldvalue: Any) -> None:
        if key != "basedir" or not self.path:
            return
        if oldvalue or os.path.isabs(self.path):
            self._store_path(Path(oldvalue or "", self.path), value)
        else:
            self.load_source()
