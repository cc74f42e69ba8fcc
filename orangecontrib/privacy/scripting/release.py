"""From the result of a hiding method to a verified release."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from Orange.data import Table

from ..core.data.transactions import Transactions
from ..core.hiding.options import HidingOptions
from ..core.hiding.problem import HidingProblem
from ..core.hiding.registry import get_method
from ..core.hiding.reporting import SecretOutcome, describe_result, format_verdict, list_outcomes
from ..core.hiding.result import Candidate, Cost, HidingResult
from ..core.hiding.verification import compute_cost
from ..core.rules.ruleset import Rules
from ..core.rules.thresholds import Thresholds
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress, scale_progress
from ..tables.changes import (
    ColumnChange,
    build_changes_table,
    list_changes,
    summarize_changes,
)
from ..tables.columns import ColumnAnalysis
from ..tables.data import to_transactions
from ..tables.evaluation import COLUMN_LINKS, WITHHELD_VALUES
from ..tables.release import ReleaseContent
from ..tables.rules import build_rules_table
from .provenance import register_release


@dataclass(frozen=True, eq=False)
class Release:
    """The result of `hide`. Only `data` may be handed out: all the rest names what was hidden.

    Attributes
    ----------
    data : Table
        The sanitized table.
    hidden : Table
        The sensitive rules, with their support and confidence before and after. It also carries
        the withheld values and the column links, for `evaluate`.
    changes : Table
        A line for each changed cell: Row (from 1, in the original), Column, Before and After.
    verdict : str
        A summary of the result.
    notes : tuple of str
        Doubts about the input, what was done for each secret, and the columns that were left out.
    secrets : tuple of SecretOutcome
        What association removal did for each secret, with the evidence before and after.
    columns : tuple of ColumnChange
        What changed in each column.
    cost : Cost
        How many other rules were kept and lost, and how many ghost rules appeared.
    before, after : Rules
        The sensitive rules, counted in the original and in the release.
    original_rows : array of int
        For each row of `data`, its index in the original.
    result : HidingResult
        The output of the method.
    """

    data: Table
    hidden: Table
    changes: Table
    verdict: str
    notes: tuple[str, ...]
    secrets: tuple[SecretOutcome, ...]
    columns: tuple[ColumnChange, ...]
    cost: Cost
    before: Rules
    after: Rules
    original_rows: np.ndarray
    result: HidingResult

    @property
    def problem(self) -> HidingProblem:
        """What the release was verified against."""
        return self.result.merged or self.result.problem

    @property
    def released(self) -> Transactions:
        """The release, indexed by the items of `problem`, with its rows not shuffled."""
        return self.result.released

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        """The ways of hiding that association removal tried, with their costs."""
        return self.result.candidates

    @property
    def thresholds(self) -> Thresholds:
        return self.problem.thresholds

    @property
    def options(self) -> HidingOptions:
        return self.problem.options

    @property
    def still_minable(self) -> np.ndarray:
        """A mask of the sensitive rules that are still strong. Only published methods leave any."""
        return self.after.is_strong(self.thresholds)


@dataclass(frozen=True, eq=False)
class ReleaseBuilder:
    """Builds releases of `table`, whose rows have the `row_numbers` in the caller's data."""

    table: Table
    row_numbers: np.ndarray
    analysis: ColumnAnalysis
    omitted_columns: Mapping[str, str]
    input_notes: Sequence[str]

    def build_release(self, result: HidingResult, progress: Progress = ignore_progress) -> Release:
        """Convert `result` to tables. Raise `PrivacyError` if they break the method's guarantee."""
        problem, poll = result.problem, scale_progress(progress, 0, 0)
        method, options = get_method(problem.options.method), problem.options
        if not result.released.n_rows:
            raise PrivacyError(
                "Hiding these rules by removing rows would leave none. Replace values instead."
            )
        result = self._omit_derived_columns(result)
        content = ReleaseContent.from_result(self.table, result, result.omitted_columns, poll)
        if not content.columns and content.baskets is None:
            raise PrivacyError(
                "These rules can only be hidden by leaving out every column. "
                "Hide fewer rules, or use higher thresholds."
            )
        order = np.arange(content.row_count)
        if options.shuffle_rows:
            order = content.compute_shuffled_order(options.seed, poll)
        data = content.to_table(order, poll)
        finished = self._to_transactions(result, data)
        if violation := method.verify(result, finished, scale_progress(progress, 0, 0.5)):
            raise PrivacyError(f"{method.title} gives no release. {violation} Try another method.")

        step = scale_progress(progress, 0.5, 0.5)
        before, after = problem.sensitive, problem.sensitive.recount(finished, step)
        changes = list_changes(self.table, result, content, step)
        cost = compute_cost(
            result, len(changes), method.hides_all_rules, scale_progress(progress, 0.5, 1)
        )
        outcomes = list_outcomes(result, step) if method.removes_associations else ()
        release = Release(
            data=data,
            hidden=_build_hidden_table(problem, after),
            changes=build_changes_table(changes, self.row_numbers),
            verdict=format_verdict(result, after, cost),
            notes=(*self.input_notes, *describe_result(result, outcomes)),
            secrets=outcomes,
            columns=summarize_changes(changes, result.omitted_columns, len(self.table)),
            cost=cost,
            before=before,
            after=after,
            original_rows=self.row_numbers[result.kept_rows[order]] - 1,
            result=result,
        )
        return register_release(
            release, self.table, self.find_violation, has_false_cells=_has_false_cells(result)
        )

    def find_violation(
        self, release: Release, table: Table, progress: Progress = ignore_progress
    ) -> str:
        """Describe how `table`, such as some rows of `release`, breaks its guarantee, if so."""
        finished = self._to_transactions(release.result, table)
        return get_method(release.options.method).verify(release.result, finished, progress)

    def _to_transactions(self, result: HidingResult, table: Table) -> Transactions:
        """Convert a finished table to the view that the method analysed."""
        unanalysed = self.analysis.kinds.keys() - result.problem.data.attributes
        return to_transactions(self.analysis.encode_table(table, unanalysed))

    def _omit_derived_columns(self, result: HidingResult) -> HidingResult:
        """Leave out the columns from which an edited or omitted one could be recomputed."""
        problem, released = result.problem, result.released
        omitted, edited = {**result.omitted_columns}, result.find_edited_columns()

        def is_edited_with(name: str, other: str) -> bool:
            if name not in edited or result.source_rows is None:
                return name in edited and self.table.domain[name].is_discrete
            columns = map(problem.data.attributes.index, (name, other))
            return np.array_equal(*result.source_rows.T[list(columns)])

        for name, other in problem.derivations:
            is_revealing = other in result.omitted_columns
            is_revealing |= other in edited and not is_edited_with(name, other)
            if is_revealing and name not in problem.required_columns:
                omitted.setdefault(name, f'a computation ties it to the column "{other}"')
        is_omitted = np.array([item.attribute in omitted for item in released.items])
        if released.item_counts[is_omitted].any():
            released = released.clear_items(is_omitted)
        return replace(
            result, released=released, omitted_columns=omitted | dict(self.omitted_columns)
        )


def _has_false_cells(result: HidingResult) -> bool:
    """Return whether a released row has a value or item that its original row lacks."""
    data, released, rows = result.problem.data, result.released, result.kept_rows
    if result.source_rows is not None and (result.source_rows != rows[:, None]).any():
        return True  # A number can change within its bin.
    return bool((released.matrix[:, : data.n_items] > data.matrix[rows]).nnz)


def _build_hidden_table(problem: HidingProblem, after: Rules) -> Table:
    """Build the table of the secrets. Values among rules go in its attributes alone."""
    before, after = problem.sensitive[~problem.is_single_value], after[~problem.is_single_value]
    extra = {"Support after": after.support}
    if problem.thresholds.confidence is not None:
        extra["Confidence after"] = after.confidence
    table = build_rules_table(before, problem.thresholds, extra)
    values = [problem.data.items[item] for item in np.flatnonzero(problem.is_withheld)]
    for key, secrets in ((WITHHELD_VALUES, values), (COLUMN_LINKS, problem.links)):
        if secrets:
            table.attributes[key] = json.dumps(secrets, ensure_ascii=False)
    return table
