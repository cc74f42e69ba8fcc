"""The role of each column in a k-anonymous release, and the columns that may be released."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass

import numpy as np
from Orange.data import Domain, Table, Variable

from ..core.anonymity.dependencies import (
    MAX_ROWS_PER_PERSON,
    MIN_PERSON_COUNT,
    count_constant_columns,
    find_aggregates,
)
from ..core.data.columns import UNIQUE_NUMBER_SHARE, ColumnKind
from ..core.utils.progress import Progress, ignore_progress
from .anonymized import encode_values
from .columns import ColumnAnalysis
from .data import get_value_columns
from .lineage import find_source_names

# An identifying column with few values and more rows per value than this is a category.
_MIN_ROWS_PER_CATEGORY = 20


@dataclass(frozen=True)
class Roles:
    """The names of the columns in each role. `kept` ones are released even if they are derived."""

    quasi: tuple[str, ...]
    identifying: tuple[str, ...] = ()
    sensitive: tuple[str, ...] = ()
    harmless: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [name for names in astuple(self) for name in names]


@dataclass(frozen=True)
class ColumnSelection:
    """The columns to release in table order, the identifiers, and notes on what was left out."""

    released: tuple[str, ...]
    identifiers: tuple[str, ...]
    notes: tuple[str, ...]


def propose_roles(table: Table, progress: Progress = ignore_progress) -> dict[str, str]:
    """Return a safe role for each column: the name of a field of `Roles`."""
    variables = get_value_columns(table)
    identifiers, free_text = _find_identifying_columns(table, variables, progress)
    roles = {}
    for variable in variables:
        sources = find_source_names(variable)
        if variable in table.domain.class_vars:
            roles[variable.name] = "sensitive"
        elif variable.name in identifiers:
            roles[variable.name] = "identifying"
        elif variable.name in free_text or (sources or set()) & {*identifiers, *free_text}:
            roles[variable.name] = "dropped"
        else:
            roles[variable.name] = "quasi"
    return roles


def select_columns(table: Table, roles: Roles, progress: Progress) -> ColumnSelection:
    """Apply `roles`, and leave out the other identifiers, free text and derived columns."""
    variables, named = get_value_columns(table), set(roles.names)
    classified = {*roles.harmless, *roles.kept}
    unassigned = [v for v in variables if v.name not in named or v.name in classified]
    identifiers, free_text = _find_identifying_columns(table, unassigned, progress)
    omitted = {
        "they identify people": [name for name in identifiers if name not in named],
        "they hold free text": [name for name in free_text if name not in named],
    }
    excluded = {*roles.identifying, *(name for names in omitted.values() for name in names)}
    candidates = [
        variable
        for variable in variables
        if variable.name not in {*excluded, *roles.dropped, *roles.quasi, *roles.kept}
    ]
    omitted |= _find_derived_columns(table, candidates, roles, excluded)
    excluded.update(roles.dropped, *omitted.values())
    return ColumnSelection(
        tuple(variable.name for variable in variables if variable.name not in excluded),
        (*roles.identifying, *identifiers),
        tuple(describe_omission(reason, names) for reason, names in omitted.items() if names),
    )


def describe_omission(reason: str, names: Sequence[str]) -> str:
    return f"Columns left out because {reason}: {', '.join(names)}."


def encode_person_ids(table: Table, identifiers: Sequence[str]) -> dict[str, np.ndarray]:
    """Return a person code for each row, for each identifier that repeats.

    A row with an unknown identifier is a person of its own. Two kinds of column are skipped:
    categories with a few frequent values, such as sex, and dates that repeat only by chance.
    """
    person_ids = {}
    for name in identifiers:
        variable = table.domain[name]
        codes, example_rows = encode_values(table, variable)
        value_count, known_count = len(example_rows), np.count_nonzero(codes >= 0)
        is_frequent = known_count > _MIN_ROWS_PER_CATEGORY * value_count
        is_category = variable.is_discrete and value_count < MIN_PERSON_COUNT and is_frequent
        is_unique_date = variable.is_time and value_count >= UNIQUE_NUMBER_SHARE * known_count
        if value_count < known_count and not is_category and not is_unique_date:
            person_ids[name] = np.where(codes < 0, value_count + np.cumsum(codes < 0), codes)
    return person_ids


def _find_identifying_columns(
    table: Table, variables: Sequence[Variable], progress: Progress
) -> tuple[list[str], list[str]]:
    """Return the names of the identifiers and of the free text columns among `variables`."""
    domain = Domain(
        [v for v in variables if v.is_primitive()],
        metas=[v for v in variables if not v.is_primitive()],
    )
    analysis = ColumnAnalysis.from_table(table.transform(domain), progress)
    free_text = analysis.get_names(ColumnKind.FREE_TEXT)
    identifiers = [
        variable.name
        for variable in variables
        if analysis.kinds[variable.name] is ColumnKind.IDENTIFIER
        or (variable.name not in free_text and _is_repeated_person_id(table, variable, progress))
    ]
    return identifiers, free_text


def _is_repeated_person_id(table: Table, variable: Variable, progress: Progress) -> bool:
    """Return whether a column has few rows per value, and those rows agree in other columns."""
    progress(1)
    ids, example_rows = encode_values(table, variable)
    min_value_count = 1 if variable.is_string else MIN_PERSON_COUNT
    if len(example_rows) < max(min_value_count, len(ids) / MAX_ROWS_PER_PERSON):
        return False
    if variable.is_continuous:
        values = np.asarray(table.get_column(variable)[example_rows], dtype=float)
        if variable.is_time or (values != np.floor(values)).any():
            return False
    others = (encode_values(table, v)[0] for v in get_value_columns(table) if v != variable)
    min_constant_count = 1 if variable.is_string else 2
    return count_constant_columns(ids, others, variable.is_continuous) >= min_constant_count


def _find_derived_columns(
    table: Table, candidates: Sequence[Variable], roles: Roles, identifying: Collection[str]
) -> dict[str, list[str]]:
    """Return the `candidates` that may disclose an identifying column, grouped by the reason."""
    protected = {*roles.quasi, *identifying}
    linked = protected.union(*(find_source_names(table.domain[n]) or () for n in roles.quasi))
    sources = {variable.name: find_source_names(variable) for variable in candidates}
    undetermined = [name for name, names in sources.items() if names is None]
    derived = [n for n, names in sources.items() if names is not None and linked & {n, *names}]

    excluded = {*undetermined, *derived}
    numeric = [v.name for v in candidates if v.is_continuous and v.name not in excluded]
    protected_numeric = [name for name in sorted(protected) if table.domain[name].is_continuous]
    protected_columns, columns = (
        [np.asarray(table.get_column(name), dtype=float) for name in names]
        for names in (protected_numeric, numeric)
    )
    derived += [numeric[index] for index in find_aggregates(protected_columns, columns)]
    return {
        "a computation links them to an identifying or quasi-identifying column": derived,
        "they were computed from columns that cannot be determined": undetermined,
    }
