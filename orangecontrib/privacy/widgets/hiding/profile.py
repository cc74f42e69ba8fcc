"""The columns and values that the user has seen, for detecting what a later file adds."""

from __future__ import annotations

from itertools import compress

import numpy as np

from ...core.data.transactions import Item
from ...core.utils.text import format_list
from ...scripting.release import Release
from ...tables.columns import ColumnAnalysis

# The values by column name, where "" stands for basket items. Only the columns that a secret
# names have their values listed, and the others have None.
type Profile = dict[str, list[str] | None]

_MAX_LISTED_NAMES = 8


def build_profile(
    release: Release, analysis: ColumnAnalysis, binned: tuple[str, ...], known: Profile
) -> Profile:
    """Return the profile of the original. It omits identifiers, free text and bin labels.

    It lists the values of each column whose values `known` lists, even if the secret of that
    column was skipped: the secret value may have been renamed.
    """
    problem = release.result.problem
    data, is_named = problem.data, problem.sensitive.count_items() > 0
    secret_items = [*np.flatnonzero(is_named), *problem.secret_values, *problem.proxy_values]
    secret_columns = {data.items[item].attribute for item in secret_items}.union(*problem.links)
    secret_columns.update(name for name, listed in known.items() if listed)
    values: dict[str, list[str]] = {
        name: [] for name in sorted(secret_columns.difference(analysis.bins, binned))
    }
    for item in compress(data.items, data.item_counts):
        values.get(item.attribute, []).append(item.value)
    columns: Profile = {n: None for n, kind in analysis.kinds.items() if not kind.is_identifying}
    return columns | values


def extend_profile(known: Profile, current: Profile) -> Profile:
    """Return `known`, with the values of the columns that a secret names for the first time."""
    if not known:
        return current
    return known | {
        name: values for name, values in current.items() if values and not known.get(name)
    }


def merge_profiles(known: Profile, current: Profile) -> Profile:
    """Return the union of two profiles."""
    return known | {
        name: known.get(name) if values is None else sorted({*values, *(known.get(name) or ())})
        for name, values in current.items()
    }


def describe_additions(known: Profile, current: Profile, release: Release) -> str:
    """Name the columns and values of `release` that `known` lacks, or return ""."""
    columns = [n for n in current if known and n not in known and n in release.data.domain]
    released = set(compress(release.released.items, release.released.item_counts))
    values = [
        Item(name, value).label
        for name, listed in current.items()
        if listed is not None and (known_values := known.get(name)) is not None
        for value in sorted(set(listed).difference(known_values))
        if Item(name, value) in released
    ]
    return " ".join(
        f"{title}: {format_list(names, _MAX_LISTED_NAMES)}."
        for title, names in (("New columns", columns), ("New values", values))
        if names
    )
