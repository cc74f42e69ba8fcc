"""The Baskets widget."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import override

import numpy as np
from AnyQt.QtCore import QModelIndex
from AnyQt.QtWidgets import QCheckBox, QFormLayout, QHeaderView, QMenu, QSpinBox, QWidget
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Input, Output

from ..core.utils.progress import Progress
from ..io.baskets.layout import (
    JOINERS,
    ROLES,
    SHAPES,
    SINGLE_ITEM_COLUMN_SHAPES,
    Candidate,
    Layout,
    LayoutOptions,
    get_allowed_roles,
)
from ..io.baskets.reader import BasketReader
from ..io.sheets import ENCODINGS
from ..scripting.baskets import load_basket_table
from ..tables.baskets import Baskets, describe_baskets
from ..tables.randomized import get_randomization
from .baskets.views import PREVIEW_ROWS, CandidatesView, CellsView
from .utils.base import Placeholder, create_plain_label, stack_vertically
from .utils.controls import ValueComboBox, create_form
from .utils.file_widget import FileWidget

SEPARATORS = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Space"}
HINT = "Open a file of baskets, or connect a table that holds them."

_LAYOUT_SETTINGS = ("shape", "header", "title_rows", "columns", "joiner", "empty_rows")

type _Result = tuple[Table, list[tuple[Candidate, Baskets]]]


def _read_with_previews(reader: BasketReader, progress: Progress) -> _Result:
    return load_basket_table(reader, progress), reader.preview_candidates()


class OWBaskets(FileWidget):
    name = "Baskets"
    description = "Read shopping baskets or other transactions from a file or a table."
    icon = "icons/Baskets.svg"
    priority = 70
    keywords = "transactions, market basket, orders, receipts, file, csv, excel, fimi, arff, spmf"
    window_size = (900, 600)
    file_filters = (
        "Basket files (*.csv *.tsv *.tab *.txt *.xlsx *.xlsm *.xls *.basket *.bsk *.dat *.arff "
        "*.spmf *.gz);;All files (*)"
    )

    class Inputs:
        data = Input("Data", Table)

    class Outputs:
        baskets = Output("Baskets", Table)

    settings_version = 1
    # None means that the option is inferred from the data.
    sheet: str | None = Setting(None, schema_only=True)
    separator: str | None = Setting(None, schema_only=True)
    title_rows: int | None = Setting(None, schema_only=True)
    header: bool | None = Setting(None, schema_only=True)
    shape: str | None = Setting(None, schema_only=True)
    joiner: str | None = Setting(None, schema_only=True)
    empty_rows: bool | None = Setting(None, schema_only=True)
    columns: dict[str, str] = Setting({}, schema_only=True)
    read_anyway: bool = Setting(False, schema_only=True)

    def __init__(self) -> None:
        super().__init__()
        self.data: Table | None = None
        self.reader: BasketReader | None = None
        self.baskets: Table | None = None
        self._add_controls()
        self._add_previews()
        self.load_source()

    def _add_controls(self) -> None:
        self.add_file_box()
        self.combos: dict[str, ValueComboBox] = {}
        self.file_form = self._add_form(
            self.file_box, sheet="Sheet:", encoding="Encoding:", separator="Separator:"
        )

        self.shape_box = gui.vBox(self.controlArea, "Shape")
        self.shape_form = form = self._add_form(self.shape_box, shape="", joiner="Joined by:")
        self.title_spin = QSpinBox(maximum=999, keyboardTracking=False)
        self.title_spin.setToolTip("Rows to skip above the table, empty ones included")
        self.title_spin.valueChanged.connect(partial(self.set_option, "title_rows"))
        form.addRow("Title rows:", self.title_spin)
        self.header_check = QCheckBox("First row names the columns")
        self.header_check.clicked.connect(lambda on: self.set_option("header", on))
        form.addRow(self.header_check)
        self.empty_check = QCheckBox("Empty rows are baskets")
        self.empty_check.clicked.connect(lambda on: self.set_option("empty_rows", on))
        form.addRow(self.empty_check)
        self.anyway_check = gui.checkBox(
            None, self, "read_anyway", "Read anyway", callback=self.load_source
        )
        self.anyway_check.setToolTip("Output the baskets although they may be wrong")
        form.addRow(self.anyway_check)

        self.roles_view = view = CellsView()
        view.verticalHeader().hide()
        view.setShowGrid(False)
        view.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        view.setToolTip("Click a column to change its role")
        view.clicked.connect(self._show_role_menu)
        view.activated.connect(self._show_role_menu)
        self.role_menu = QMenu(self)
        gui.vBox(self.controlArea, "Columns").layout().addWidget(view)

        self.reset_button = gui.button(
            self.buttonsArea, self, "Reset Choices", self.reset_options, autoDefault=False
        )
        self.add_cancel_button()

    def _add_form(self, box: QWidget, **labels: str) -> QFormLayout:
        form = create_form(box)
        for setting, label in labels.items():
            self.combos[setting] = combo = ValueComboBox(partial(self.set_option, setting), 20)
            form.addRow(*filter(None, [label]), combo)
        return form

    def _add_previews(self) -> None:
        self.source_view, self.baskets_view = CellsView(), CellsView()
        self.baskets_view.horizontalHeader().setStretchLastSection(True)
        self.summary = create_plain_label()
        self.source_box = gui.vBox(self.mainArea, "First rows")
        self.source_box.layout().addWidget(self.source_view)
        self.result_area = Placeholder(stack_vertically(QWidget(), self.summary, self.baskets_view))
        self.candidates_view = CandidatesView(self.select_candidate)
        result_layout = gui.vBox(self.mainArea, "Baskets").layout()
        result_layout.addWidget(self.result_area, 1)
        result_layout.addWidget(self.candidates_view)

    @Inputs.data
    def set_data(self, data: Table | None) -> None:
        self.data = data

    @override
    def reset_options(self) -> None:
        for setting in ("sheet", "separator", *_LAYOUT_SETTINGS):
            setattr(self, setting, None)
        self.columns, self.read_anyway = {}, False
        super().reset_options()

    def set_option(self, setting: str, value: object) -> None:
        setattr(self, setting, value)
        if setting in ("sheet", "separator", "header", "title_rows", "shape"):
            self.columns = {}
        self.load_source()

    def select_candidate(self, candidate: Candidate) -> None:
        options = self._get_options().apply_candidate(candidate)
        for setting in _LAYOUT_SETTINGS:
            setattr(self, setting, getattr(options, setting))
        self.load_source()

    def _get_options(self) -> LayoutOptions:
        return LayoutOptions(**{setting: getattr(self, setting) for setting in _LAYOUT_SETTINGS})

    def _show_role_menu(self, index: QModelIndex) -> None:
        if layout := self._layout:
            self.role_menu.clear()
            for role in get_allowed_roles(layout.shape):
                action = self.role_menu.addAction(ROLES[role])
                action.setCheckable(True)
                action.setChecked(role == layout.roles[index.row()])
                name = layout.names[index.row()]
                action.triggered.connect(lambda _, name=name, role=role: self.set_role(name, role))
            cell = self.roles_view.visualRect(index.siblingAtColumn(1))
            self.role_menu.popup(self.roles_view.viewport().mapToGlobal(cell.bottomLeft()))

    def set_role(self, name: str, role: str) -> None:
        """Change one column's role, and keep the shape and the other roles."""
        if not (layout := self._layout):
            return
        self.shape = layout.shape
        roles = dict(zip(layout.names, layout.roles, strict=True))
        if layout.shape in SINGLE_ITEM_COLUMN_SHAPES:
            is_single = role in ("item", "quantity")
            kept = {n: "skip" if is_single and r == role else r for n, r in roles.items()}
            # Inferred order ids stay inferred, so that reused ids are still detected.
            if "order" not in (role, roles[name]):
                inferred = {n for n, r in roles.items() if r in ("order", "skip")}
                kept = {n: r for n, r in kept.items() if n in self.columns or n not in inferred}
        else:
            kept = {n: r for n, r in roles.items() if r == "order" or n in self.columns}
        self.columns = kept | {name: role}
        self.load_source()

    @override
    def load_source(self) -> None:
        self.role_menu.close()  # Its column may no longer exist.
        self.reader = None
        if self.data is None and not self.path:
            self.stop_with_hint(HINT)
            return
        options = self._get_options()
        origin = self.full_path if self.data is None else self.data
        self.reader = BasketReader(origin, options, self.encoding, self.separator, self.sheet)
        self.baskets = None
        self.Warning.input_notes.clear()
        self.candidates_view.set_previews([])
        self.result_area.show_message("Reading…")
        self._update_file_button()
        self.start_task(_read_with_previews, self.reader)

    @override
    def on_done(self, result: _Result) -> None:
        baskets, previews = result
        layout = self._layout
        if layout and layout.errors and not self.read_anyway:
            self.stop_with_error(
                f"{' '.join(layout.errors)} To take the file as it is, tick “Read anyway”."
            )
        else:
            self.baskets = baskets
            self._update_controls()
            self.show_notes(layout.errors + layout.warnings if layout else [])
            self._show_baskets(baskets)
            self.Outputs.baskets.send(baskets)
        self.candidates_view.set_previews(previews)

    def _get_notes(self, baskets: Table) -> list[str]:
        layout = self._layout
        notes = layout.notes + layout.errors + layout.warnings if layout else []
        if randomization := get_randomization(baskets):
            notes.insert(0, f"These baskets are randomized: {randomization}.")
        return notes

    def _show_baskets(self, baskets: Table) -> None:
        layout = self._layout
        self.summary.setText("\n".join([describe_baskets(baskets.X), *self._get_notes(baskets)]))
        items, starts = baskets.domain.attributes, baskets.X.indptr[: PREVIEW_ROWS + 1]
        rows = [
            [" | ".join(items[item].name for item in indices[:100]) or "(empty)"]
            for indices in np.split(baskets.X.indices[: starts[-1]], starts[1:-1])
        ]
        has_ids = layout and layout.get_columns("order")
        ids = [text[:30] for text in baskets.metas[: len(rows), 0]] if has_ids else None
        self.baskets_view.set_cells(
            rows, ["Items"], ids, lambda row, _: "faint" if starts[row] == starts[row + 1] else ""
        )
        self.result_area.show_content()

    @override
    def clear_views(self, hint: str) -> None:
        self.baskets = None
        self.Warning.input_notes.clear()
        self.candidates_view.set_previews([])
        self.result_area.show_message(hint)
        self._update_controls()

    @property
    def _layout(self) -> Layout | None:
        return self.reader.layout if self.reader else None

    def _update_file_button(self) -> None:
        self.update_file_buttons("" if self.data is None else "Data from the input")
        self.file_box.setEnabled(self.data is None)

    def _update_controls(self) -> None:
        """Show the selected value of each option, or else the inferred one."""
        self._update_file_button()
        layout = self._layout
        source = self.reader.source if self.reader else None
        sheet = source.sheet if source else None
        sheets = sheet.worksheets if sheet else ()
        choices: dict[str, tuple[dict[str, str], str | None]] = {
            "sheet": ({name: name for name in sheets}, sheet.worksheet if sheet else None),
            "separator": (SEPARATORS, sheet.separator if sheet else None),
            "shape": (SHAPES, layout.shape if layout else None),
            "joiner": (JOINERS, layout.joiner if layout else None),
        }
        for setting, (labels, inferred) in choices.items():
            selected = getattr(self, setting)
            inferred_label = (
                labels.get(inferred, inferred) if inferred and selected is None else None
            )
            if setting == "shape" and source and source.format_name and selected is None:
                inferred_label = f"{source.format_name} file"
            automatic = f"{inferred_label} (automatic)" if inferred_label else "Automatic"
            self.combos[setting].set_choices({None: automatic, **labels}, selected)
        self.combos["encoding"].set_choices(ENCODINGS, self.encoding)
        for form, setting, is_shown in (
            (self.file_form, "sheet", bool(sheets or self.sheet)),
            (self.file_form, "encoding", not sheets),
            (self.file_form, "separator", not sheets),
            (self.shape_form, "joiner", bool(layout and layout.shape == "joined")),
        ):
            self.combos[setting].setVisible(is_shown)
            form.labelForField(self.combos[setting]).setVisible(is_shown)

        self.shape_box.setEnabled(source is not None)
        self.title_spin.blockSignals(True)
        self.title_spin.setValue(layout.title_rows if layout else self.title_rows or 0)
        self.title_spin.blockSignals(False)
        self.header_check.setChecked(layout.has_header if layout else bool(self.header))
        self.empty_check.setChecked(layout.empty_rows if layout else bool(self.empty_rows))
        self.anyway_check.setVisible(self.read_anyway or bool(layout and layout.errors))
        for control in (self.title_spin, self.header_check):
            control.setEnabled(self.data is None)
        self.reset_button.setEnabled(self.reader is not None)
        self._show_columns(layout)

    def _show_columns(self, layout: Layout | None) -> None:
        sample = self.reader.sample if self.reader else None
        self.source_box.setVisible(bool(sample and sample.rows and layout))
        if not (layout and sample):
            self.roles_view.set_cells([], ["Column", "Role"])
            return
        roles = [ROLES[role] for role in layout.roles]
        scroll_position = self.roles_view.verticalScrollBar().value()
        self.roles_view.set_cells(
            [(name, f"{role} ▾") for name, role in zip(layout.names, roles, strict=True)],
            ["Column", "Role"],
            get_style=lambda row, _: "faint" if layout.roles[row] == "skip" else "",
        )
        self.roles_view.verticalScrollBar().setValue(scroll_position)

        def get_style(row: int, column: int) -> str:
            table_row = sample.row_indices[row] - layout.title_rows
            if table_row < 0 or layout.roles[column] == "skip":
                return "faint"
            return "bold" if layout.has_header and table_row == 0 else ""

        lines = [index + 1 for index in sample.row_indices[:PREVIEW_ROWS]]
        self.source_view.set_cells(sample.rows[:PREVIEW_ROWS], roles, lines, get_style)

    def send_report(self) -> None:
        if self.baskets is None:
            return
        items = [("Source", Path(self.path).name if self.data is None else "Input data")]
        if layout := self._layout:
            items.append(("Shape", SHAPES[layout.shape]))
            items += [("Note", note) for note in self._get_notes(self.baskets)]
        items.append(("Baskets", describe_baskets(self.baskets.X)))
        self.report_escaped_items(items)
