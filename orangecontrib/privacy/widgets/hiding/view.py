"""The main area of Hide Rules: the verdict on a release, and tabs with its details."""

from __future__ import annotations

from dataclasses import dataclass, replace
from textwrap import shorten
from typing import Self

import numpy as np
from AnyQt.QtWidgets import QFrame, QHBoxLayout, QPushButton, QTabWidget, QWidget

from ...core.data.transactions import Transactions
from ...core.hiding.registry import get_method
from ...core.hiding.reporting import SecretOutcome, describe_result
from ...core.hiding.verification import find_minable_rules
from ...core.intervals import Intervals
from ...core.rules.ruleset import ARROW
from ...core.rules.significance import SIGNIFICANCE, compute_p_values
from ...core.utils.progress import Progress
from ...core.utils.text import format_count
from ...scripting.release import Release
from ...tables.changes import UNKNOWN_TEXT
from ..utils import tooltips
from ..utils.base import create_plain_label, stack_vertically
from ..utils.rule_view import RuleView
from ..utils.text_table import WrappingTable
from .alternatives import AlternativesView
from .columns import ColumnsView
from .request import PreparedRequest

_MAX_NOTE_COUNT, _MAX_NOTE_LENGTH = 6, 240
_SECRETS_HEADER = ("Secret", "Kind", "In the original", "In the release", "What was done")


@dataclass(frozen=True, eq=False)
class ReleaseSummary:
    """A release with the values that the view derives from it in the task's thread.

    Attributes
    ----------
    minable_count : int
        The number of sensitive rules and their specific forms that are strong in the release.
    intervals : dict
        If hiding inserted unknowns, the bounds of each rule's support and confidence, by title.
    notes : list of str
        The notes of the release, except those on the input and on single secrets.
    linked_pair_counts : dict
        The number of significantly associated pairs of values before and after, by link label.
    """

    release: Release
    minable_count: int
    intervals: dict[str, np.ndarray]
    notes: list[str]
    linked_pair_counts: dict[str, list[int]]

    @classmethod
    def from_release(cls, release: Release, progress: Progress) -> Self:
        options, minable_count, intervals = release.options, 0, {}
        if not get_method(options.method).hides_all_rules or not options.specific_forms:
            recipient_options = replace(options, margin=0, specific_forms=True)
            problem = replace(release.problem, options=recipient_options)
            minable_count = len(find_minable_rules(problem, release.released, progress))
        if (release.changes.get_column("After") == UNKNOWN_TEXT).any():
            intervals = Intervals.of(release.before, release.released, progress).columns()
        notes = [*_describe_limits(release, minable_count), *describe_result(release.result, ())]
        views = (release.problem.data, release.released)
        pair_counts = {
            ARROW.join(link): [_count_linked_pairs(data, link) for data in views]
            for link in release.problem.links
        }
        return cls(release, minable_count, intervals, notes, pair_counts)


def _count_linked_pairs(data: Transactions, link: tuple[str, str]) -> int:
    """Count the pairs of values of two columns that are together significantly often."""
    left, right = (np.flatnonzero([item.attribute == n for item in data.items]) for n in link)
    joint = (data.matrix[:, left].astype(np.int64).T @ data.matrix[:, right]).tocoo()
    is_tested = joint.data > 1  # As in the verification, one row is no evidence.
    if not is_tested.any():
        return 0
    totals = data.item_counts[left[joint.row]], data.item_counts[right[joint.col]]
    p_values = compute_p_values(joint.data, *totals, data.n_rows)
    return int((p_values[is_tested] < SIGNIFICANCE).sum())


def _describe_limits(release: Release, minable_count: int) -> list[str]:
    """Return sentences on the losses of `release`, and on what its method leaves exposed."""
    cost, method, notes = release.cost, get_method(release.options.method), []
    if not method.removes_associations:
        notes.append(f"Verified for {method.title}: {method.guarantee} {method.exposes}")
    if (other_count := minable_count - int(release.still_minable.sum())) > 0:
        noun = "rule" if other_count == 1 else "rules"
        notes.append(f"Mining would find {other_count:,} more specific or newly sensitive {noun}.")
    if cost.unavoidable:
        notes.append(
            f"No way of hiding could avoid {cost.unavoidable:,} of the {cost.lost:,} losses."
        )
    if cost.edits and not len(release.before) and not release.secrets:
        notes.append("Sensitive rules just under the thresholds were moved further down.")
    if cost.lost > cost.kept and method.hides_all_rules:
        notes.append("Most other rules were lost. See the tab Alternatives.")
    return notes


def _format_evidence(row_count: int | None, p_value: float | None) -> str:
    rows = format_count(row_count or 0, "row")
    if p_value is None or not row_count:
        return rows
    p_text = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
    return f"{rows}\n{'significant' if p_value < SIGNIFICANCE else 'not significant'} ({p_text})"


def _format_outcome(outcome: SecretOutcome, summary: ReleaseSummary) -> tuple[str, ...]:
    if outcome.kind == "link":
        counts = summary.linked_pair_counts[outcome.label]
        evidence = [format_count(count, "linked value pair") for count in counts]
    else:
        evidence = [
            _format_evidence(outcome.rows_before, outcome.p_before),
            _format_evidence(outcome.rows_after, outcome.p_after),
        ]
    kind = "proxy value" if outcome.kind == "proxy" else outcome.kind
    return outcome.label, kind, *evidence, f"{outcome.action[0].upper()}{outcome.action[1:]}."


class ReleaseView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.verdict, self.notes = create_plain_label(bold=True), create_plain_label()
        self.secrets = WrappingTable(text_columns=[1, 2, 3, 4])
        self.rules, self.intervals = RuleView(selectable=False), RuleView(selectable=False)
        self.columns, self.alternatives = ColumnsView(), AlternativesView()
        self.tabs = QTabWidget(usesScrollButtons=False)
        self.tabs.addTab(self.secrets, "Secrets")
        self.tabs.addTab(self.rules, "Rules")
        self.tabs.addTab(self.intervals, "Intervals")
        self.tabs.addTab(self.columns, "Columns")
        self.tabs.addTab(self.alternatives, "Alternatives")
        self.additions = create_plain_label(bold=True)
        self.accept_button = QPushButton("Accept Them", autoDefault=False)
        self.additions_frame = QFrame(frameShape=QFrame.Shape.StyledPanel, visible=False)
        layout = QHBoxLayout(self.additions_frame)
        layout.addWidget(self.additions, 1)
        layout.addWidget(self.accept_button)
        stack_vertically(self, self.additions_frame, self.verdict, self.notes, self.tabs)

    def show_additions(self, text: str) -> None:
        """Show `text` beside the button that accepts new columns and values, or hide both."""
        self.additions.setText(text)
        self.additions_frame.setVisible(bool(text))

    def clear(self) -> None:
        self.rules.set_rules(None)
        self.intervals.set_rules(None)
        self.alternatives.clear()
        self.show_additions("")

    def set_summary(
        self, summary: ReleaseSummary, prepared: PreparedRequest, entered_lift: float
    ) -> None:
        assert prepared.job is not None
        release = summary.release
        self.verdict.setText(release.verdict)
        self._show_notes(summary.notes)
        self._show_secrets(summary)
        self._show_rules(release, summary.intervals)
        request = prepared.request
        binned = [
            name for name in request.bin_columns if prepared.job.table.domain[name].is_discrete
        ]
        self.columns.set_release(release, prepared.job.analysis, binned)
        self.alternatives.set_release(prepared, release, entered_lift)
        for page, is_visible in (
            (self.rules, len(release.hidden) > 0),
            (self.intervals, bool(summary.intervals)),
            (self.secrets, bool(release.secrets)),
        ):
            # A call that changes nothing would make Qt skip the layout of an earlier change.
            if self.tabs.isTabVisible(index := self.tabs.indexOf(page)) != is_visible:
                self.tabs.setTabVisible(index, is_visible)

    def _show_notes(self, notes: list[str]) -> None:
        if len(notes) > _MAX_NOTE_COUNT:
            remaining_count = len(notes) - _MAX_NOTE_COUNT + 1
            notes = [*notes[: _MAX_NOTE_COUNT - 1], f"The report has {remaining_count} more notes."]
        self.notes.setText("\n".join(shorten(n, _MAX_NOTE_LENGTH, placeholder="…") for n in notes))
        self.notes.setVisible(bool(notes))

    def _show_secrets(self, summary: ReleaseSummary) -> None:
        rows = [_format_outcome(outcome, summary) for outcome in summary.release.secrets]
        self.secrets.set_cells(_SECRETS_HEADER, rows)
        for title, tooltip in (
            ("Kind", tooltips.PROXY),
            ("In the original", tooltips.SIGNIFICANCE),
            ("In the release", tooltips.SIGNIFICANCE),
        ):
            self.secrets.horizontalHeaderItem(_SECRETS_HEADER.index(title)).setToolTip(tooltip)

    def _show_rules(self, release: Release, intervals: dict[str, np.ndarray]) -> None:
        before, after, ratings = release.before, release.after, release.problem.ratings
        columns = {"Support": before.support, "Supp after": after.support}
        if release.thresholds.confidence is not None:
            columns |= {"Confidence": before.confidence, "Conf after": after.confidence}
            columns |= {"Lift": before.lift, "Lift after": after.lift}
        if release.still_minable.any():
            columns["Minable"] = release.still_minable
        max_ratings = None if ratings is None else ratings.max(axis=1)
        self.rules.set_rules(before, columns, ratings=max_ratings)
        self.intervals.set_rules(before if intervals else None, intervals, ratings=max_ratings)
        title = "Itemsets" if before.are_itemsets else "Rules"
        self.tabs.setTabText(self.tabs.indexOf(self.rules), title)
