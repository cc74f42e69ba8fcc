"""The verdict on a k-anonymous release, and the warnings about what it still exposes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from Orange.data import Table

from ..core.anonymity.groups import Codes, assign_groups, count_values
from ..core.anonymity.requirement import ProtectedColumns, Requirement
from ..core.anonymity.risk import Risk, count_unique_rows
from ..core.hierarchy.tree import SensitivityTree
from ..core.utils.names import fold_name
from ..core.utils.text import format_count, format_list
from ..tables.anonymized import encode_column, encode_values, find_ungrouped_values
from ..tables.column_roles import Roles
from ..tables.data import get_value_columns

INCOMPLETE_SEARCH_WARNING = (
    "The search stopped early, so this generalization may not be optimal. "
    "The release is still k-anonymous."
)
# Shares of the released rows that are unique: with one more column, and with all unchanged ones.
NEARLY_UNIQUE_SHARE, _JOINTLY_UNIQUE_SHARE = 0.8, 0.5
_MAX_LISTED_VALUES = 10


def describe_guarantee(requirement: Requirement, risk: Risk, protected: ProtectedColumns) -> str:
    """Return the verdict on a release with the given `risk` and `protected` columns."""
    other_count = round(1 / risk.highest) - 1
    text = (
        f"Verified: each {'person' if protected.person_ids else 'row'} looks like at least "
        f"{format_count(other_count, 'other')}"
    )
    if protected.sensitive and requirement.diversity > 1:
        text += f", with {requirement.diversity} or more sensitive values among them"
    if protected.sensitive and requirement.closeness is not None:
        text += f", and t-closeness holds at {requirement.closeness:g}"
    return f"{text}."


def describe_ungrouped_values(
    data: Table, quasi_identifiers: Sequence[str], tree: SensitivityTree | None
) -> Iterator[str]:
    """Yield a warning for each mismatch between the groups of `tree` and the values of `data`."""
    if tree is None:
        return
    for name in quasi_identifiers:
        if values := find_ungrouped_values(data, data.domain[name], tree):
            text = format_list(values, _MAX_LISTED_VALUES)
            yield f"The hierarchy has no group for these values of {name}: {text}."
    column_names = {fold_name(variable.name) for variable in get_value_columns(data)}
    grouped_names = dict.fromkeys(n.attribute for n in tree.nodes if n.attribute and n.groups)
    if unmatched := [name for name in grouped_names if fold_name(name) not in column_names]:
        yield f"The hierarchy has groups for columns that the data lacks: {', '.join(unmatched)}."


def describe_unique_rows(
    release: Table, roles: Roles, groups: Codes, person_ids: Sequence[np.ndarray]
) -> Iterator[str]:
    """Yield a warning if the unchanged columns together, or a sensitive one, single people out."""
    names = [v.name for v in get_value_columns(release) if v.name not in roles.quasi]
    checks = [([name for name in names if name not in roles.sensitive], _JOINTLY_UNIQUE_SHARE)]
    checks += [([name], NEARLY_UNIQUE_SHARE) for name in names if name in roles.sensitive]
    for checked_names, min_share in checks:
        columns = [groups, *(encode_column(release, name) for name in checked_names)]
        share = count_unique_rows(assign_groups(columns, len(release)), person_ids) / len(release)
        if checked_names and share >= min_share:
            yield (
                f"{share:.0%} of the released rows are unique to someone who also knows "
                f"{', '.join(checked_names)}. Make a column quasi-identifying if an outsider "
                "may know it."
            )


def describe_uniform_groups(
    release: Table, sensitive: Sequence[str], groups: Codes
) -> Iterator[str]:
    """Yield a warning for each sensitive column in which a group has a single known value."""
    for name in sensitive:
        if name in release.domain:
            table = count_values(groups, encode_values(release, release.domain[name])[0])
            value_counts = np.bincount(table.groups, minlength=groups.bound)
            if exposed_count := np.count_nonzero(value_counts[groups.values] == 1):
                yield (
                    f"{exposed_count:,} rows are in groups that share one value of {name}, "
                    "which discloses it. Turn on l-diversity to prevent that."
                )
