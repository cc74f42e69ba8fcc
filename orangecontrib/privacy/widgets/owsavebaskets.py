"""The Save Release widget. Its module and class names are stored in workflows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import override

from AnyQt.QtWidgets import QFileDialog, QLabel, QWidget
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.utils.save.owsavebase import OWSaveBase
from Orange.widgets.widget import Input, Msg

from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, scale_progress
from ..io.baskets import writer
from ..scripting.review import save_review_report
from ..scripting.saving import ReleaseFile, SavedRelease, holds_baskets
from ..tables.baskets import UNKNOWN_OPTIONS, count_empty_baskets, get_id_columns, has_unknown_items
from ..tables.cells import format_value
from .baskets.views import PREVIEW_ROWS, CellsView
from .utils.base import Placeholder, TaskWidget, create_plain_label, stack_vertically
from .utils.controls import ValueComboBox

HINT = "Connect the output of Hide Rules, K-Anonymity or Randomize Items."


@dataclass(frozen=True)
class FilePreview:
    file: ReleaseFile
    rows: list[writer.Cells]
    saved: SavedRelease | None
    review_name: str = ""
    review_error: str = ""


def _prepare_file(
    data: Table,
    path: str,
    shape: str | None,
    order_ids: str | None,
    unknown: str | None,
    *,
    save: bool,
    progress: Progress,
) -> FilePreview:
    """Return a preview of the file, and write the file if `save` is true."""
    file = ReleaseFile(
        data,
        path or "release.csv",
        shape,
        order_ids or False,
        unknown,
        scale_progress(progress, 0, 0.2),
    )
    rows = list(islice(file.format_rows(), PREVIEW_ROWS))
    return FilePreview(
        file, rows, file.save_files(scale_progress(progress, 0.2, 1)) if save else None
    )


def _write_review(preview: FilePreview, path: Path, progress: Progress) -> FilePreview:
    """Write the review report. An error is returned, so that the saved release stays in view."""
    assert preview.saved is not None
    try:
        save_review_report(preview.saved, path)
    except (PrivacyError, OSError) as error:
        return replace(preview, review_name="", review_error=str(error))
    return replace(preview, review_name=path.name, review_error="")


def _format_number(number: float) -> str:
    return format_value(number) if number == number else ""


def _describe_state(saved: SavedRelease | None) -> str:
    if saved is None:
        return "Not saved yet."
    verification = "read back and verified" if saved.is_verified else "as a plain table"
    note = f" Send {saved.note_path.name} with it." if saved.note_path else ""
    return f"Saved as {saved.path.name}, {verification}.{note}"


class OWSaveBaskets(OWSaveBase, TaskWidget):
    name = "Save Release"
    description = "Save and verify a release, with a note for its recipient and a review report."
    icon = "icons/SaveBaskets.svg"
    priority = 80
    keywords = "save baskets, export, write, review, report, transactions, csv, excel, fimi"
    window_size = (900, 520)
    want_main_area = True
    resizing_enabled = True

    filters = [
        "Comma-separated values (*.csv)",
        "Tab-separated values (*.tsv)",
        "Excel workbook (*.xlsx)",
        "Orange baskets (*.basket)",
        "FIMI transactions (*.dat)",
    ]

    class Inputs:
        data = Input("Data", Table)

    class Error(OWSaveBase.Error, TaskWidget.Error):
        pass

    class Warning(OWSaveBase.Warning):
        empty_baskets = Msg(
            "Orange's File widget drops empty baskets, which changes every support. "
            "Open this file with Baskets."
        )
        plain_table = Msg(
            "This is a plain table, so no promise is verified.\nIt does not come straight from "
            "Hide Rules, K-Anonymity or Randomize Items. Put other widgets before those."
        )

    class Information(OWSaveBase.Information):
        review_saved = Msg("Saved {}. It is confidential: do not send it to the recipient.")

    settings_version = 1
    auto_save: bool
    shape: str | None = Setting(None)
    # Options that disclose more than the baskets must not become defaults for other workflows.
    order_ids: str | None = Setting(None, schema_only=True)
    unknown: str | None = Setting(None, schema_only=True)

    def __init__(self) -> None:
        OWSaveBase.__init__(self, start_row=3)
        # Orange's own check accepts "../", and a workflow can come from an untrusted source.
        directory = Path(self.workflowEnv().get("basedir") or "").resolve()
        if self.auto_save and not Path(self.filename).resolve().is_relative_to(directory):
            self.auto_save = False
        self.preview: FilePreview | None = None
        self.combos: dict[str, ValueComboBox] = {}
        labels = {"shape": "Shape:", "order_ids": "Order ids:", "unknown": "Unknown items:"}
        for row, (setting, label) in enumerate(labels.items()):
            self.combos[setting] = ValueComboBox(partial(self.set_option, setting), 20)
            self.grid.addWidget(QLabel(label), row, 0)
            self.grid.addWidget(self.combos[setting], row, 1)
        box = gui.vBox(self.controlArea, "For the owner")
        self.review_button = gui.button(
            box, self, "Save Review Report…", callback=self.save_review, autoDefault=False
        )
        box.layout().addWidget(
            create_plain_label("Available once the release is saved. It names the secrets.")
        )
        gui.rubber(self.controlArea)
        self.add_cancel_button()

        self.summary, self.view = create_plain_label(), CellsView()
        self.view.horizontalHeader().hide()
        self.result_area = Placeholder(stack_vertically(QWidget(), self.summary, self.view))
        gui.vBox(self.mainArea, "First rows of the file").layout().addWidget(self.result_area)
        self.note, self.note_box = (
            create_plain_label(),
            gui.vBox(self.mainArea, "Note for the recipient"),
        )
        self.note_box.layout().addWidget(self.note)
        self.mainArea.layout().setStretch(0, 1)
        self._update_controls()
        self.clear_views(HINT)

    @Inputs.data
    def set_data(self, data: Table | None) -> None:
        self.data = data
        self._update_controls()
        self.on_new_input()
        if data is None or not (self.auto_save and self.filename):
            self._start_task(save=False)

    def set_option(self, setting: str, value: str | None) -> None:
        setattr(self, setting, value)
        self.restart_task()

    @override
    def restart_task(self) -> None:
        # An autosaved file must reflect the current options, such as omitting the ids.
        self._start_task(save=bool(self.auto_save and self.filename))

    def _update_controls(self) -> None:
        data = self.data
        ids = [] if data is None else [variable.name for variable in get_id_columns(data)]
        has_unknown = data is not None and has_unknown_items(data)
        combos = self.combos
        combos["shape"].set_choices({None: "Automatic"} | writer.WRITABLE_SHAPES, self.shape)
        combos["order_ids"].set_choices({None: "Leave out"} | {n: n for n in ids}, self.order_ids)
        combos["order_ids"].setEnabled(bool(ids or self.order_ids))
        combos["unknown"].set_choices({None: "Choose…"} | UNKNOWN_OPTIONS, self.unknown)
        has_baskets = data is not None and holds_baskets(data)
        for row, is_visible in enumerate((has_baskets, has_baskets, has_unknown)):
            for column in (0, 1):
                self.grid.itemAtPosition(row, column).widget().setVisible(is_visible)

    @override
    def do_save(self) -> None:
        self._start_task(save=True)

    def _start_task(self, *, save: bool) -> None:
        if self.data is None:
            self.stop_with_hint(HINT)
            return
        self.clear_views("Saving…" if save else "Preparing…")
        options = self.filename, self.shape, self.order_ids, self.unknown
        self.start_task(_prepare_file, self.data, *options, save=save)

    @override
    def on_done(self, preview: FilePreview) -> None:
        self.preview, file, saved = preview, preview.file, preview.saved
        self.summary.setText(f"{_describe_state(saved)} {file.summary}")
        self.Information.review_saved(preview.review_name, shown=bool(preview.review_name))
        self.Error.task_failed(preview.review_error, shown=bool(preview.review_error))
        self.Warning.plain_table(shown=file.provenance is None)
        has_empty_baskets = file.baskets is not None and count_empty_baskets(file.baskets.matrix)
        self.Warning.empty_baskets(
            shown=bool(has_empty_baskets) and self.filename.lower().endswith(".basket")
        )
        self.view.set_cells(
            [[c if isinstance(c, str) else _format_number(c) for c in row] for row in preview.rows],
            [""] * max(map(len, preview.rows)),
            get_style=lambda row, _: "bold" if row == file.header_row else "",
        )
        self.note.setText(" ".join(file.note))
        self.note_box.setVisible(bool(file.note))
        self.review_button.setEnabled(saved is not None and saved.is_verified)
        self.result_area.show_content()

    @override
    def clear_views(self, hint: str) -> None:
        self.preview = None
        self.Warning.empty_baskets.clear()
        self.Warning.plain_table.clear()
        self.Information.review_saved.clear()
        self.review_button.setEnabled(False)
        self.note_box.hide()
        self.result_area.show_message(hint)

    def save_review(self) -> None:
        """Ask for a path, and write the review report of the saved release."""
        preview = self.preview
        if not (saved := preview and preview.saved):
            return
        # The directory of the release is likely to be shared, so it is not proposed.
        proposal = Path.home() / f"CONFIDENTIAL review of {saved.path.stem}.html"
        dialog = QFileDialog(self, "Save the Review Report", str(proposal), "Web page (*.html)")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix("html")
        if not dialog.exec():
            return
        path = Path(dialog.selectedFiles()[0])
        # The dialog runs an event loop, in which new data can arrive.
        if self.preview is preview:
            self.start_task(_write_review, preview, path)

    def send_report(self) -> None:
        if self.preview is None:
            return
        file, saved = self.preview.file, self.preview.saved
        items = [("File", _describe_state(saved)), ("Content", file.summary)]
        if saved:
            items.append(("SHA-256", saved.sha256))
        if file.baskets is not None:
            items.append(("Shape", writer.WRITABLE_SHAPES[self.shape or "lines"]))
            items.append(("Order ids", self.order_ids or "Left out"))
        if self.unknown and has_unknown_items(self.data):
            items.append(("Unknown items", UNKNOWN_OPTIONS[self.unknown]))
        self.report_escaped_items(items)
