"""The view of a k-anonymous release."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from textwrap import shorten

from AnyQt.QtCore import QSignalBlocker, pyqtSignal
from AnyQt.QtWidgets import QHeaderView, QPlainTextEdit, QTabWidget, QWidget

from ...core.anonymity.generalization import ANY, AS_IS
from ...core.anonymity.risk import UniqueCombination
from ...scripting.anonymity_job import AnonymityJob, Anonymized
from ..utils.base import Placeholder, create_plain_label, stack_vertically
from ..utils.text_table import TextTable
from .risk_plot import RiskPlot

_STRETCH = QHeaderView.ResizeMode.Stretch
_MAX_PRINTED_NODE_COUNT = 10**9
_MAX_SUMMARY_LENGTH = 240


class ReleaseView(QWidget):
    """The verdict above tabs for the risk, unique combinations, best choices and notes."""

    choice_selected = pyqtSignal(int)

    def __init__(self) -> None:
        super().__init__()
        self.verdict, self.summary = create_plain_label(bold=True), create_plain_label()
        self.risk_table, self.risk_plot = TextTable(), RiskPlot()
        self.risk_table.horizontalHeader().setSectionResizeMode(_STRETCH)
        self.risk_page = Placeholder(_create_page(self.risk_table, self.risk_plot))

        self.combinations_heading, self.combinations = create_plain_label(), TextTable()
        self.choices_heading, self.choices = create_plain_label(), TextTable(text_columns=[3])
        self.choices.setSelectionMode(TextTable.SelectionMode.SingleSelection)
        self.choices.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.choices.itemSelectionChanged.connect(self._emit_selection)

        self.tabs = QTabWidget()
        self.tabs.addTab(self.risk_page, "Risk")
        self.tabs.addTab(_create_page(self.combinations_heading, self.combinations), "Unique Rows")
        self.tabs.addTab(_create_page(self.choices_heading, self.choices), "Generalizations")
        self.notes = QPlainTextEdit(readOnly=True)
        self.tabs.addTab(self.notes, "Notes")
        stack_vertically(self, self.verdict, self.summary, self.tabs)

    def show_choices(self, job: AnonymityJob, selected_index: int) -> None:
        ranking = job.ranking
        is_printable = ranking.node_count <= _MAX_PRINTED_NODE_COUNT
        self.choices_heading.setText(
            f"These are the best {'' if ranking.complete else 'found '}of "
            f"{f'{ranking.node_count:,}' if is_printable else 'over a billion'} generalizations. "
            "Click one to use it. A lower discernibility means that more detail remains."
        )
        rows = [
            [
                str(rank),
                f"{choice.discernibility:,}",
                f"{choice.suppressed:,}",
                format_levels(job.get_level_titles(choice)),
            ]
            for rank, choice in enumerate(ranking.choices, 1)
        ]
        with QSignalBlocker(self.choices):
            self.choices.set_cells(["#", "Discernibility", "Suppressed", "What remains"], rows)
            self.choices.selectRow(selected_index)
        self.choices.horizontalHeader().setSectionResizeMode(3, _STRETCH)

    def show_combinations(self, combinations: Sequence[UniqueCombination], row_count: int) -> None:
        self.combinations_heading.setText(
            "In the original data, these quasi-identifiers together single out the most people."
            if combinations
            else "No combination of up to four quasi-identifiers singles out a person."
        )
        rows = [
            [" + ".join(names), f"{unique_count:,}", _format_percent(unique_count / row_count)]
            for names, unique_count in combinations
        ]
        self.combinations.set_cells(["Columns", "Unique rows", "Share of rows"], rows)
        self.combinations.horizontalHeader().setSectionResizeMode(0, _STRETCH)

    def show_release(self, release: Anonymized) -> None:
        levels = {n: title for n, title in release.levels.items() if n in release.data.domain}
        remaining = f"What remains: {format_levels(levels)}."
        summary = " ".join([remaining, *(n for n in release.notes if n not in release.warnings)])
        self.verdict.setText(release.verdict)
        self.summary.setText(shorten(summary, _MAX_SUMMARY_LENGTH, placeholder=" … (see Notes)"))
        self.summary.show()
        self.notes.setPlainText("\n\n".join([remaining, *release.notes]))
        rows = [
            [
                title,
                f"{sum(risk.row_counts):,}",
                f"{risk.unique_rows:,}",
                _format_percent(risk.highest),
                _format_percent(risk.mean),
            ]
            for title, risk in (("Before", release.risk_before), ("After", release.risk_after))
        ]
        self.risk_table.set_cells(["", "Rows", "Unique rows", "Highest risk", "Mean risk"], rows)
        self.risk_table.fit_height()
        self.risk_plot.show_risks(release.risk_before, release.risk_after)
        self.risk_page.show_content()

    def show_message(self, text: str) -> None:
        """Show `text` instead of a release. The choices stay, since another one may succeed."""
        self.verdict.setText(text)
        self.summary.hide()
        self.notes.setPlainText(text)
        self.risk_page.show_message("The risk is shown when there is a release.")

    def _emit_selection(self) -> None:
        if rows := self.choices.selectionModel().selectedRows():
            self.choice_selected.emit(rows[0].row())


def format_levels(levels: Mapping[str, str]) -> str:
    """List the quasi-identifiers that are not "any", each with its level unless it is unchanged."""
    texts = [
        name if title == AS_IS else f"{name} ({title})"
        for name, title in levels.items()
        if title != ANY
    ]
    return ", ".join(texts) or "no quasi-identifier"


def _create_page(*parts: QWidget) -> QWidget:
    return stack_vertically(QWidget(), *parts, flush=False)


def _format_percent(share: float) -> str:
    return f"{100 * share:.3g}%"
