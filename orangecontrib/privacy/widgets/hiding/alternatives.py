"""The Alternatives tab: the candidates that a method tried, and the cost of other settings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple, override

from AnyQt.QtCore import Signal
from AnyQt.QtGui import QHideEvent, QShowEvent
from AnyQt.QtWidgets import QHBoxLayout, QPushButton, QTableWidget, QWidget

from ...core.hiding.options import HidingOptions
from ...core.hiding.registry import get_method
from ...core.hiding.result import Candidate
from ...core.utils.errors import PrivacyError
from ...core.utils.progress import Progress
from ...scripting.release import Release
from ..utils.background import BackgroundWorker
from ..utils.base import create_plain_label, stack_vertically
from ..utils.text_table import TextTable, WrappingTable
from .request import PreparedRequest

_MIN_LIFTS = (1.1, 1.5, 2.0)
_CANDIDATE_HEADER = ("Way of hiding", "For", "Lost and ghost rules", "Choice", "Result")
_CHOICE_COLUMN = _CANDIDATE_HEADER.index("Choice")
_CANDIDATE_TOOLTIPS = {
    "Donor rows": "Each row with a secret value takes the value of a row that has none.",
    "Swap values": "Similar rows exchange their values in one column, so every total stays exact.",
    "Delete items": "An item of the secret is removed from some of the baskets that have it.",
}
_SETTINGS_HEADER = ("Settings", "Hidden rules", "Kept", "Lost", "Ghost", "Changes")
_LEGEND = (
    "Kept and Lost count the rules that are not secret. "
    "A ghost rule is a false one that only the release has."
)

type Costs = list[str] | str  # the cells of a row, or an error message


def get_edit_titles(has_only_baskets: bool) -> dict[str, str]:
    """Return the titles of the values of `edit` that give distinct results on the data."""
    if has_only_baskets:
        return {"replace": "Remove items", "remove-rows": "Remove baskets"}
    return {"replace": "Replace values", "blank": "Blank cells", "remove-rows": "Remove rows"}


class Alternative(NamedTuple):
    """Settings to evaluate. `changes_policy` applies `min_lift`, and ignores the Rules input."""

    title: str
    options: HidingOptions
    changes_policy: bool = False
    min_lift: float | None = None


def list_alternatives(
    prepared: PreparedRequest, release: Release, entered_lift: float
) -> Iterator[Alternative]:
    """Yield the current settings, and then those that differ from them in one option."""
    options, request = release.options, prepared.request
    method = get_method(options.method)
    yield Alternative("Current settings", options)
    if "edit" in method.options:
        for edit, title in get_edit_titles(not release.problem.data.attributes).items():
            if edit != options.edit:
                suffix = " (gives values away)" if edit == "blank" else ""
                yield Alternative(title + suffix, replace(options, edit=edit))
    elif "allow_false_cells" in method.options and options.allow_false_cells:
        yield Alternative("Keep every cell true", replace(options, allow_false_cells=False))
    if request.policy and release.thresholds.confidence is not None:
        for lift in (None, *sorted({*_MIN_LIFTS, entered_lift})):
            # Listed rules are hidden whatever their lift, so a lift only matters without them.
            if lift != request.policy["min_lift"] or (request.hides_rules and lift is not None):
                title = "No min. lift" if lift is None else f"Min. lift {lift:g}"
                if lift is not None and method.removes_associations:
                    title += ", keeping the rated values"
                if request.hides_rules:
                    title += ", ignoring the rules on the input"
                yield Alternative(title, options, True, lift)


def _format_costs(release: Release) -> list[str]:
    cost = release.cost
    change_count = sum(column.changed for column in release.columns)
    return [f"{n:,}" for n in (len(release.hidden), cost.kept, cost.lost, cost.ghost, change_count)]


def _format_candidate(candidate: Candidate) -> tuple[str, ...]:
    if candidate.violation:
        result = f"Fails a check. {candidate.violation}"
    else:
        cells = "has some false cells" if candidate.has_false_cells else "has only true cells"
        result = f"Passes. The release {cells}."
    cost = "" if candidate.side_effects is None else f"{candidate.side_effects:,}"
    choice = "In use" if candidate.is_chosen else ""
    return candidate.title, candidate.secret_kind, cost, choice, result


def _evaluate_all_candidates(
    prepared: PreparedRequest, options: HidingOptions, progress: Progress
) -> Iterator[tuple[Candidate, ...]]:
    """Yield once the candidates of a search that skips none."""
    assert prepared.job is not None
    with suppress(PrivacyError):
        problem = prepared.job.get_problem(replace(options, try_all_candidates=True), progress)
        yield get_method(options.method).run(problem, progress).candidates


def _evaluate_alternatives(
    prepared: PreparedRequest, alternatives: Sequence[Alternative], progress: Progress
) -> Iterator[tuple[Alternative, Costs]]:
    """Build a release for each alternative, and yield its costs."""
    request = prepared.request
    for alternative in alternatives:
        try:
            job = prepared.job
            if job is None or alternative.changes_policy:
                policy = request.policy | {"min_lift": alternative.min_lift}
                job = replace(request, policy=policy, hides_rules=False).create_job(progress)
            yield alternative, _format_costs(job.build_release(alternative.options, progress))
        except PrivacyError as error:
            yield alternative, str(error)


class AlternativesView(QWidget):
    """Evaluates skipped candidates and other settings in the background, while it is visible."""

    alternative_chosen = Signal(object)
    candidate_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.alternatives: list[Alternative] = []
        self.costs: dict[Alternative, Costs] = {}
        self._prepared: PreparedRequest | None = None
        self.worker = BackgroundWorker(self)
        self.worker.result_ready.connect(self._on_costs_ready)
        self.listed_candidates: list[Candidate] = []
        self._has_skipped_candidates = False
        self.candidate_worker = BackgroundWorker(self)
        self.candidate_worker.result_ready.connect(self._add_candidates)

        self.candidates = WrappingTable(text_columns=[1, 3, 4])
        self.table = TextTable()
        self.table.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.table.itemSelectionChanged.connect(self._update_footer)
        self.table.doubleClicked.connect(self._emit_selection)
        self.note = create_plain_label(_LEGEND)
        self.button = QPushButton("Use These Settings", autoDefault=False, enabled=False)
        self.button.clicked.connect(self._emit_selection)
        footer = QHBoxLayout()
        footer.addWidget(self.note, 1)
        footer.addWidget(self.button)
        stack_vertically(self, self.candidates, self.table, footer, grow=self.table, flush=False)
        self.layout().setStretchFactor(self.candidates, 1)

    def shutdown(self) -> None:
        self.worker.shutdown()
        self.candidate_worker.shutdown()

    def clear(self) -> None:
        self.worker.cancel()
        self.candidate_worker.cancel()
        self.listed_candidates, self._has_skipped_candidates = [], False
        self.alternatives, self.costs, self._prepared = [], {}, None
        self._update_table()

    def set_release(self, prepared: PreparedRequest, release: Release, entered_lift: float) -> None:
        self.clear()
        self.listed_candidates = list(release.candidates)
        self._has_skipped_candidates = not release.options.try_all_candidates and any(
            candidate.secret_kind == "rules" for candidate in release.candidates
        )
        self._update_candidates()
        self.alternatives = list(list_alternatives(prepared, release, entered_lift))
        self.costs, self._prepared = {self.alternatives[0]: _format_costs(release)}, prepared
        self._update_table()
        if self.isVisible():
            self.start_evaluation()

    def start_evaluation(self) -> None:
        if self._has_skipped_candidates and self.candidate_worker.task is None:
            options = self.alternatives[0].options
            self.candidate_worker.start_task(_evaluate_all_candidates, self._prepared, options)
        remaining = [item for item in self.alternatives if item not in self.costs]
        if remaining and self.worker.task is None:
            self.worker.start_task(_evaluate_alternatives, self._prepared, remaining)

    @override
    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.start_evaluation()

    @override
    def hideEvent(self, event: QHideEvent) -> None:
        self.worker.cancel()
        self.candidate_worker.cancel()
        super().hideEvent(event)

    def _add_candidates(self, candidates: tuple[Candidate, ...]) -> None:
        listed = {(c.secret_kind, c.title) for c in self.listed_candidates}
        self.listed_candidates += [
            c._replace(is_chosen=False)
            for c in candidates
            if (c.secret_kind, c.title) not in listed
        ]
        self._has_skipped_candidates = False
        self._update_candidates()

    def _update_candidates(self) -> None:
        table = self.candidates
        table.set_cells(_CANDIDATE_HEADER, list(map(_format_candidate, self.listed_candidates)))
        table.setVisible(bool(self.listed_candidates))
        for row, candidate in enumerate(self.listed_candidates):
            edit_title = candidate.title.partition(",")[0]
            table.item(row, 0).setToolTip(_CANDIDATE_TOOLTIPS.get(edit_title, ""))
            if not candidate.violation and not candidate.is_chosen:
                button = QPushButton("Use", autoDefault=False)
                button.clicked.connect(partial(self._emit_candidate, candidate))
                table.setCellWidget(row, _CHOICE_COLUMN, button)

    def _emit_candidate(self, candidate: Candidate, _is_checked: bool = False) -> None:
        self.candidate_chosen.emit(candidate)

    def _on_costs_ready(self, result: tuple[Alternative, Costs]) -> None:
        self.costs[result[0]] = result[1]
        row = self.table.currentRow()
        self._update_table()
        self.table.selectRow(row)

    def _update_table(self) -> None:
        rows = []
        for alternative in self.alternatives:
            costs = self.costs.get(alternative, ["…"] * 5)
            cells = ["fails", "", "", "", ""] if isinstance(costs, str) else costs
            rows.append([alternative.title, *cells])
        self.table.set_cells(_SETTINGS_HEADER, rows)
        self._update_footer()

    def _get_selection(self) -> Alternative | None:
        rows = [index.row() for index in self.table.selectionModel().selectedRows()]
        return self.alternatives[rows[0]] if rows and rows[0] < len(self.alternatives) else None

    def _update_footer(self) -> None:
        selection = self._get_selection()
        costs = self.costs.get(selection) if selection else None
        self.note.setText(costs if isinstance(costs, str) else _LEGEND)
        self.button.setEnabled(selection is not None and selection != self.alternatives[0])

    def _emit_selection(self) -> None:
        if self.button.isEnabled():
            self.alternative_chosen.emit(self._get_selection())
