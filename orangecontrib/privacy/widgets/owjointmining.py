"""Joint Mining: the rules across two organisations' tables, without sharing rows."""

import re
import secrets
from functools import partial
from pathlib import Path
from typing import override

from AnyQt.QtWidgets import QFileDialog, QMessageBox
from Orange.data import Table
from Orange.misc.environ import data_dir
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Input, Msg, Output

from ..core.hierarchy.tree import MAX_RATING
from ..core.rules.thresholds import Thresholds
from ..core.utils.errors import PrivacyError
from ..io.joint_files import MESSAGE_SUFFIX, delete_state
from ..scripting.joint import TABLE_CHANGED, JointMiner
from ..tables.data import get_value_columns
from .joint.tasks import Snapshot, load_run, save_file
from .joint.view import RunView, describe_turn, get_run_code
from .utils.base import Placeholder
from .utils.controls import (
    ValueComboBox,
    add_threshold_controls,
    create_form,
    create_number_control,
)
from .utils.link_aware import LinkAwareWidget
from .utils.links import describe_empty_link
from .utils.signals import Hierarchy

_FILE_FILTER = f"Joint Mining files (*{MESSAGE_SUFFIX})"


def _get_state_directory(name: str) -> Path:
    """Return the directory `name` among this user's runs, or a new one if `name` is invalid."""
    name = name if re.fullmatch("[0-9a-f]{32}", name) else secrets.token_hex(16)
    return Path(data_dir(versioned=False), "joint-mining", name)


class OWJointMining(LinkAwareWidget):
    name = "Joint Mining"
    description = "Find rules across two organisations' tables, without sharing their rows."
    icon = "icons/JointMining.svg"
    priority = 140
    keywords = "joint mining, two parties, secure, encrypted, vertically partitioned, association"
    window_size = (1000, 560)

    class Inputs:
        data = Input("Data", Table, default=True)
        hierarchy = Input("Hierarchy", Hierarchy, default=True)

    class Outputs:
        rules = Output("Rules", Table, default=True)
        itemsets = Output("Itemsets", Table)

    class Error(LinkAwareWidget.Error):
        file = Msg("{}")

    class Warning(LinkAwareWidget.Warning):
        table_changed = Msg(TABLE_CHANGED)

    settings_version = 1
    id_column = Setting("", schema_only=True)
    support = Setting(10.0, schema_only=True)
    confidence = Setting(80.0, schema_only=True)
    threshold = Setting(7.0, schema_only=True)
    # Only the name of the state directory is in the workflow. The keys are in that directory.
    state_name = Setting("", schema_only=True)

    def __init__(self) -> None:
        super().__init__()
        self.data: Table | None = None
        self.hierarchy: Hierarchy | None = None
        self.snapshot: Snapshot | None = None
        self._received_path = ""
        self._dialog_directory = Path.home()

        form = create_form(gui.vBox(self.controlArea, "Your Table"))
        self.id_combo = ValueComboBox(self._on_id_column_picked, characters=12)
        self.id_combo.setToolTip(
            "The column that identifies a person in both tables.\n"
            "Case, surrounding spaces and leading zeros are ignored."
        )
        form.addRow("Id column:", self.id_combo)
        tooltip = "Values with this rating or more take no part. Connect a Sensitivity Hierarchy."
        spin = create_number_control(
            self, "threshold", (0, MAX_RATING), self.handleNewSignals, step=0.5, tooltip=tooltip
        )
        form.addRow("Sensitive from:", spin)
        self.thresholds_box = gui.vBox(self.controlArea, "Rules")
        add_threshold_controls(self.thresholds_box, self, self.handleNewSignals)

        add_button = partial(
            gui.button, gui.vBox(self.controlArea, "Files"), self, autoDefault=False
        )
        self.open_button = add_button("Open Received File…", callback=self._on_open_clicked)
        self.save_button = add_button("Save Invitation…", callback=self._on_save_clicked)
        self.copy_button = add_button("Save Last File Again…", callback=self._on_copy_clicked)
        self.reset_button = add_button("New Run", callback=self._on_reset_clicked)
        gui.rubber(self.controlArea)
        self.add_cancel_button()

        self.view = RunView()
        self.placeholder = Placeholder(self.view)
        self.mainArea.layout().addWidget(self.placeholder)
        self.handleNewSignals()

    @Inputs.data
    def set_data(self, data: Table | None) -> None:
        self.data = data

    @Inputs.hierarchy
    def set_hierarchy(self, hierarchy: Hierarchy | None) -> None:
        self.hierarchy = hierarchy

    @override
    def handleNewSignals(self) -> None:
        id_column = self._update_id_combo()
        if hint := describe_empty_link(self):
            self.stop_with_hint(hint)
        elif self.data is None:
            self.stop_with_hint("Connect a table with an id column and categorical columns.")
        else:
            thresholds = Thresholds.from_percents(self.support, self.confidence)
            create_miner = partial(
                JointMiner,
                self.data,
                id_column,
                thresholds.support,
                thresholds.confidence,
                hierarchy=self.hierarchy,
                threshold=self.threshold,
            )
            self.clear_views("Reading the file…" if self._received_path else "Checking the table…")
            self.invalidate_outputs()
            directory = _get_state_directory(self.state_name)
            self.start_task(load_run, create_miner, directory, self._received_path)

    def open_message(self, path: str) -> None:
        """Read the other party's file at `path`, and show what the reply would disclose."""
        self._received_path = path
        self.handleNewSignals()

    def save_message(self, path: str) -> None:
        """Compute the invitation or the reply that is shown, and write it to `path`."""
        if (snapshot := self.snapshot) and snapshot.pending:
            self.state_name = snapshot.directory.name
            self.clear_views("Writing the file…")
            self.start_task(save_file, snapshot, path)

    @override
    def on_done(self, result: Snapshot) -> None:
        self.snapshot, self._received_path, miner = result, result.received_path, result.miner
        # A copy of a widget that has no run must not share a directory with the original.
        self.state_name = result.directory.name if miner.state else ""
        if source := miner.state.invitation if miner.state else result.pending:
            self.support = round(100 * source.thresholds.support, 10)
            self.confidence = round(100 * (source.thresholds.confidence or 0), 10)
        self.view.show_snapshot(result)
        self.placeholder.show_content()
        self._update_controls()
        self.show_notes(miner.notes)
        self.Warning.table_changed(shown=miner.is_table_changed)
        self.Error.file(result.file_error, shown=bool(result.file_error))
        _, rules, itemsets = result.outputs or (None, None, None)
        self.Outputs.rules.send(rules)
        self.Outputs.itemsets.send(itemsets)

    @override
    def clear_views(self, hint: str) -> None:
        self.snapshot = None
        self.view.rules.set_rules(None)
        self.Error.file.clear()
        self.Warning.clear()
        self.placeholder.show_message(hint)
        self._update_controls()

    def send_report(self) -> None:
        if not (snapshot := self.snapshot):
            return
        heading, paragraphs = describe_turn(snapshot)
        state = snapshot.miner.state
        self.report_escaped_items(
            [
                ("Id column", self.id_combo.currentText()),
                ("Sensitive values left out", ", ".join(snapshot.miner.withheld_values)),
                ("Run", state and get_run_code(state)),
                ("Status", f"{heading}. {' '.join(paragraphs)}"),
            ]
        )
        if snapshot.outputs:
            self.report_raw("Rules", self.view.rules.to_html())

    def _update_id_combo(self) -> str:
        """List the columns, and return the chosen id column or else the most likely one."""
        columns = [] if self.data is None else get_value_columns(self.data)
        names = [column.name for column in columns]
        candidates = [
            *(name for name in names if name == self.id_column),
            *(name for name in names if "id" in re.split(r"[\W_]", name.lower())),
            *(column.name for column in columns if column.is_string),
            *names,
            "",
        ]
        self.id_combo.set_choices(dict(zip(names, names, strict=True)), candidates[0])
        return candidates[0]

    def _update_controls(self) -> None:
        snapshot = self.snapshot
        has_run = bool(self.state_name or self._received_path)
        self.controls.threshold.setEnabled(self.hierarchy is not None)
        self.thresholds_box.setEnabled(not has_run)
        self.open_button.setEnabled(bool(snapshot and not snapshot.outputs))
        self.save_button.setEnabled(bool(snapshot and snapshot.pending))
        self.save_button.setText("Save Reply…" if has_run else "Save Invitation…")
        self.copy_button.setEnabled(bool(snapshot and snapshot.miner.state))
        self.reset_button.setEnabled(has_run)

    def _on_id_column_picked(self, name: str) -> None:
        self.id_column = name
        self.handleNewSignals()

    def _on_open_clicked(self) -> None:
        filters = f"{_FILE_FILTER};;All files (*)"
        directory = str(self._dialog_directory)
        if path := QFileDialog.getOpenFileName(self, "Open Received File", directory, filters)[0]:
            self._dialog_directory = Path(path).parent
            self.open_message(path)

    def _on_save_clicked(self) -> None:
        snapshot = self.snapshot
        assert snapshot and snapshot.pending
        path = self._choose_save_path(len(snapshot.pending.file_digests) + 1)
        if path and snapshot is self.snapshot:  # An input may arrive while the dialog is open.
            self.save_message(path)

    def _on_copy_clicked(self) -> None:
        assert self.snapshot and self.snapshot.miner.state
        miner, state = self.snapshot.miner, self.snapshot.miner.state
        file_count = len(state.file_digests)
        if path := self._choose_save_path(file_count - bool(state.is_initiator and state.result)):
            self.Error.file.clear()
            try:
                miner.save_last_message(path)
            except PrivacyError as error:
                self.Error.file(str(error))

    def _on_reset_clicked(self) -> None:
        if self.state_name:
            buttons = QMessageBox.StandardButton
            text = "Delete the keys and the result of this run? It cannot be continued afterwards."
            icon, choices = QMessageBox.Icon.Question, buttons.Discard | buttons.Cancel
            if QMessageBox(icon, "New Run", text, choices, self).exec() != buttons.Discard:
                return
        self.cancel()
        try:
            delete_state(_get_state_directory(self.state_name))
        except PrivacyError as error:
            self.stop_with_error(str(error))
            return
        self.state_name = self._received_path = ""
        self.handleNewSignals()

    def _choose_save_path(self, file_number: int) -> str:
        """Return the path that the user chooses for file `file_number`, or "" on cancellation."""
        dialog = QFileDialog(self, "Save File", str(self._dialog_directory), _FILE_FILTER)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(MESSAGE_SUFFIX[1:])
        dialog.selectFile(f"file-{file_number}{MESSAGE_SUFFIX}")
        path = dialog.selectedFiles()[0] if dialog.exec() else ""
        dialog.deleteLater()
        if path:
            self._dialog_directory = Path(path).parent
        return path
