"""The search for a k-anonymous generalization of a table, and the verified release."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from Orange.data import Table

from ..core.anonymity.generalization import ANY
from ..core.anonymity.groups import Codes, assign_groups
from ..core.anonymity.requirement import ProtectedColumns, Requirement
from ..core.anonymity.risk import (
    Risk,
    UniqueCombination,
    count_unique_rows,
    find_unique_combinations,
)
from ..core.anonymity.search import Choice, Ranking, search_generalizations
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress, iterate_with_progress, scale_progress
from ..tables.anonymized import (
    build_generalization_hierarchy,
    copy_lineage,
    encode_column,
    encode_values,
    generalize_column,
)
from ..tables.clean import Column, build_clean_table, iterate_columns
from ..tables.column_roles import Roles, describe_omission, encode_person_ids, select_columns
from ..tables.data import expand_weights, is_baskets
from .anonymity_notes import (
    INCOMPLETE_SEARCH_WARNING,
    NEARLY_UNIQUE_SHARE,
    describe_guarantee,
    describe_ungrouped_values,
    describe_uniform_groups,
    describe_unique_rows,
)
from .generalized_hiding import GeneralizedHiding, Secrets
from .hierarchy import Hierarchy
from .provenance import RELEASES, register_release
from .release import Release

MAX_QUASI_IDENTIFIERS = 100
DEFAULT_DIVERSITY = 2


@dataclass(frozen=True, eq=False)
class Anonymized:
    """A k-anonymous table with its statistics. Only `data` is for the recipient.

    Attributes
    ----------
    data : Table
        The generalized rows, shuffled.
    suppressed : Table
        The original rows that were left out.
    levels : dict
        The level of each quasi-identifier, such as "4 intervals" or "any".
    discernibility : int
        Of `data`: the sum of squared group sizes, plus the number of rows for each suppressed row.
    risk_before, risk_after : Risk
        `unique_rows`, the `highest` and `mean` risk of re-identification, and `row_counts`.
    ranking : Ranking
        The best `choices`, and whether the search was `complete`.
    verdict : str
        What the verification of `data` found.
    notes : tuple of str
        The columns that were left out, how people were counted, what hiding did, and `warnings`.
    warnings : tuple of str
        The notes that the user should act on.
    hiding : Release or None
        If secrets were hidden: that step's result on the generalized table, before any rows that
        it left unprotected were suppressed.
    """

    data: Table
    suppressed: Table
    levels: dict[str, str]
    discernibility: int
    risk_before: Risk
    risk_after: Risk
    ranking: Ranking
    verdict: str
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    _job: AnonymityJob = field(repr=False)
    hiding: Release | None = field(default=None, repr=False)

    def find_unique_combinations(self) -> list[UniqueCombination]:
        """Return the combinations of quasi-identifiers that make the most original rows unique."""
        return self._job.find_unique_combinations()


class AnonymityJob:
    """One search, from which any of the best generalizations can be released.

    The parameters are those of `anonymize`.
    """

    def __init__(
        self,
        data: Table,
        roles: Roles,
        hierarchy: Hierarchy | None,
        *,
        k: int,
        diversity: int | None,
        closeness: float | None,
        max_suppressed: float,
        progress: Progress = ignore_progress,
    ) -> None:
        _validate_roles(data, roles)
        setup_progress = scale_progress(progress, 0, 0)
        # Repeating weighted rows first would make identifiers look like categories.
        self._selection = select_columns(data, roles, setup_progress)
        self._data = data = expand_weights(data)
        self.roles, self._hierarchy = roles, hierarchy
        self._sensitive = [name for name in roles.sensitive if name in self._selection.released]
        if diversity is None:
            diversity = DEFAULT_DIVERSITY if self._sensitive else 1
        self.requirement = Requirement(k, diversity, max_suppressed, closeness)
        self._person_ids = encode_person_ids(data, self._selection.identifiers)
        self._protected = self._encode_protected(data, np.arange(len(data)))
        self._validate_requirement()
        self._generalizations = [
            build_generalization_hierarchy(data, data.domain[name], hierarchy, k)
            for name in iterate_with_progress(roles.quasi, setup_progress, 1)
        ]
        self.ranking = search_generalizations(
            self._generalizations, self._protected, self.requirement, progress
        )
        original_groups = assign_groups(
            self._generalize_columns((0,) * len(roles.quasi)), len(data)
        )
        self.risk = Risk.from_groups(original_groups, self._protected.person_ids)

    def get_level_titles(self, choice: Choice) -> dict[str, str]:
        """Return the title of each quasi-identifier's level in `choice`."""
        pairs = zip(self._generalizations, choice.levels, strict=True)
        return {column.name: column.levels[level].title for column, level in pairs}

    def find_unique_combinations(
        self, progress: Progress = ignore_progress
    ) -> list[UniqueCombination]:
        codes = self._generalize_columns((0,) * len(self.roles.quasi))
        columns = dict(zip(self.roles.quasi, codes, strict=True))
        return find_unique_combinations(columns, self._protected.person_ids, progress)

    def create_release(
        self,
        choice_index: int = 0,
        secrets: Secrets | None = None,
        seed: int | None = None,
        progress: Progress = ignore_progress,
    ) -> Anonymized:
        """Build the table of one ranked choice, hide `secrets` in it, and verify it."""
        if choice_index not in range(len(self.ranking.choices)):
            raise PrivacyError(f"choice must be from 0 to {len(self.ranking.choices) - 1}.")
        choice, row_count = self.ranking.choices[choice_index], len(self._data)
        levels = self.get_level_titles(choice)
        groups = assign_groups(self._generalize_columns(choice.levels), row_count)
        rows = np.flatnonzero(~self.requirement.find_suppressed_rows(groups, self._protected))
        omitted = {
            "they would make nearly every row unique": self._find_unique_columns(groups, rows)
        }
        if secrets is not None:
            # "any" is in every row, so it would only lengthen every rule.
            omitted["only “any” would remain"] = [name for name in levels if levels[name] == ANY]
        columns = _take_rows(self._build_columns(choice, set().union(*omitted.values())), rows)
        notes = list(self._selection.notes)
        notes += [describe_omission(reason, names) for reason, names in omitted.items() if names]
        notes += [f"Rows with the same {name} count as one person." for name in self._person_ids]

        hiding_verdict, hiding_release = "", None
        if secrets is not None:
            if not columns:
                raise PrivacyError("Only “any” would remain in every column. Lower k.")
            table = copy_lineage(build_clean_table(columns, len(rows)), self._data)
            hiding = GeneralizedHiding(
                self._data, table, rows, self._hierarchy, secrets, scale_progress(progress, 0, 0.1)
            )
            table, rows, hiding_verdict, hiding_notes, hiding_release = hiding.hide_secrets(
                self._find_violating_rows,
                self.requirement.get_suppression_limit(row_count) - choice.suppressed,
                seed or 0,
                scale_progress(progress, 0.1, 1),
            )
            columns = list(iterate_columns(table))
            notes += hiding_notes

        order = _shuffle_rows(columns, len(rows), seed)
        table, rows = build_clean_table(_take_rows(columns, order), len(rows)), rows[order]
        table.name = "anonymized data"
        groups, protected = self._group_rows(table), self._encode_protected(table, rows)
        if violation_count := self.requirement.find_suppressed_rows(groups, protected).sum():
            raise PrivacyError(f"Verification failed: {violation_count:,} rows are not protected.")
        risk, sizes = Risk.from_groups(groups, protected.person_ids), np.bincount(groups.values)
        warnings = [
            *([] if self.ranking.complete else [INCOMPLETE_SEARCH_WARNING]),
            *describe_ungrouped_values(self._data, self.roles.quasi, self._hierarchy),
            *describe_unique_rows(table, self.roles, groups, protected.person_ids),
            *describe_uniform_groups(table, self._sensitive, groups),
        ]
        guarantee = describe_guarantee(self.requirement, risk, protected)
        release = Anonymized(
            table,
            self._data[np.delete(np.arange(row_count), rows)],
            levels,
            int(sizes @ sizes) + (row_count - len(rows)) * row_count,
            self.risk,
            risk,
            self.ranking,
            f"{guarantee} {hiding_verdict}".strip(),
            (*notes, *warnings),
            tuple(warnings),
            self,
            hiding_release,
        )

        hiding_record = RELEASES.get_record(hiding_release.data) if hiding_release else None

        def find_violation(_release: Anonymized, actual: Table, step: Progress) -> str:
            if count := self._find_violating_rows(actual, rows).sum():
                return f"{count:,} rows are not protected."
            if hiding_record and hiding_record.find_violation:
                return hiding_record.find_violation(hiding_record.result, actual, step)
            return ""

        has_false_cells = hiding_record is not None and hiding_record.has_false_cells
        return register_release(
            release, self._data, find_violation, has_false_cells=has_false_cells
        )

    def _validate_requirement(self) -> None:
        """Raise an error unless the table as a single group meets the requirement."""
        requirement, row_count = self.requirement, len(self._data)
        if row_count < requirement.k:
            raise PrivacyError(
                f"The data has fewer rows ({row_count:,}) than k ({requirement.k:,})."
            )
        for name, ids in self._person_ids.items():
            if (person_count := len(np.unique(ids))) < requirement.k:
                raise PrivacyError(
                    f"The data has fewer people ({person_count:,}) than k ({requirement.k:,}). "
                    f"Rows with the same “{name}” count as one person."
                )
        if requirement.uses_sensitive_columns and not self._sensitive:
            model = "l-diversity" if requirement.diversity > 1 else "t-closeness"
            raise PrivacyError(
                " ".join([f"{model} needs a sensitive column.", *self._selection.notes])
            )
        for name, codes in zip(self._sensitive, self._protected.sensitive, strict=True):
            if requirement.diversity > max(1, codes.max() + 1):
                raise PrivacyError(
                    f"The sensitive column “{name}” has too few values ({codes.max() + 1}) for an "
                    f"l-diversity of {requirement.diversity}. Lower l-diversity or turn it off."
                )

    def _generalize_columns(self, levels: Sequence[int]) -> list[Codes]:
        """Return the codes of each quasi-identifier at its level."""
        return [
            Codes(column.generalize_rows(level), column.levels[level].code_count)
            for column, level in zip(self._generalizations, levels, strict=True)
        ]

    def _build_columns(self, choice: Choice, omitted_names: set[str]) -> list[Column]:
        """Return the released columns at the levels of `choice`, for all original rows."""
        names = set(self._selection.released) - omitted_names
        columns = {column.variable.name: column for column in iterate_columns(self._data)}
        for column, level in zip(self._generalizations, choice.levels, strict=True):
            columns[column.name] = generalize_column(columns[column.name], column, level)
        return [column for name, column in columns.items() if name in names]

    def _group_rows(self, table: Table) -> Codes:
        """Group the rows of a release by its cells alone."""
        names = [name for name in self.roles.quasi if name in table.domain]
        return assign_groups((encode_column(table, name) for name in names), len(table))

    def _encode_protected(self, table: Table, rows: np.ndarray) -> ProtectedColumns:
        """Encode the sensitive columns of `table`, whose rows are the original `rows`."""
        variables = [table.domain[name] for name in self._sensitive if name in table.domain]
        return ProtectedColumns(
            tuple(encode_values(table, variable)[0] for variable in variables),
            tuple(variable.is_continuous for variable in variables),
            tuple(ids[rows] for ids in self._person_ids.values()),
        )

    def _find_violating_rows(self, table: Table, rows: np.ndarray) -> np.ndarray:
        """Return a mask of the rows to suppress in `table`, whose rows are the original `rows`."""
        protected = self._encode_protected(table, rows)
        return self.requirement.find_suppressed_rows(self._group_rows(table), protected)

    def _find_unique_columns(self, groups: Codes, rows: np.ndarray) -> list[str]:
        """Return the columns without a role that make nearly all of the released `rows` unique."""
        person_ids = self._protected.take_rows(rows).person_ids
        groups = Codes(groups.values[rows], groups.bound)
        names = []
        for name in self._selection.released:
            if name not in self.roles.names:
                codes, bound = encode_column(self._data, name)
                subgroups = assign_groups([groups, Codes(codes[rows], bound)], len(rows))
                if count_unique_rows(subgroups, person_ids) >= NEARLY_UNIQUE_SHARE * len(rows):
                    names.append(name)
        return names if self.requirement.k > 1 else []


def _take_rows(columns: Sequence[Column], rows: np.ndarray) -> list[Column]:
    return [replace(column, cells=column.cells[rows]) for column in columns]


def _shuffle_rows(columns: Sequence[Column], row_count: int, seed: int | None) -> np.ndarray:
    """Return a random permutation of the row indices.

    With a seed, the rows are first sorted by their cells, so that the seed does not disclose
    their original order.
    """
    order = np.arange(row_count)
    if seed is not None and columns:
        order = np.lexsort([pd.factorize(column.cells, sort=True)[0] for column in columns])
    return np.random.default_rng(seed).permutation(order)


def _validate_roles(data: Table, roles: Roles) -> None:
    if is_baskets(data):
        raise PrivacyError("k-anonymity is for tables. For baskets, use Randomize Items.")
    if not len(data):
        raise PrivacyError("The data has no rows.")
    for name, role_count in Counter(roles.names).items():
        if name not in data.domain:
            raise PrivacyError(f"The data has no column “{name}”.")
        if role_count > 1:
            raise PrivacyError(f"The column “{name}” has two roles.")
    if not roles.quasi:
        raise PrivacyError("Mark at least one column as quasi-identifying.")
    if len(roles.quasi) > MAX_QUASI_IDENTIFIERS:
        raise PrivacyError(
            f"{len(roles.quasi):,} columns are quasi-identifying. "
            f"The limit is {MAX_QUASI_IDENTIFIERS}."
        )
