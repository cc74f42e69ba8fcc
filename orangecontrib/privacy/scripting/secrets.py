"""Resolving what to hide: listed rules, typed secrets and ratings, against the data's items."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from Orange.data import Table

from ..core.data.columns import ColumnKind
from ..core.data.transactions import Item, Transactions
from ..core.hierarchy.tree import Node
from ..core.rules.ruleset import Rules
from ..core.rules.secret_text import parse_secrets
from ..core.utils.errors import PrivacyError
from ..core.utils.names import MIN_SIMILARITY, find_nearest_names, is_misspelling
from ..core.utils.progress import Progress
from ..tables.columns import ColumnAnalysis
from ..tables.data import to_checked_transactions
from ..tables.rules import describe_stale_rules, parse_rules_table
from .hierarchy import Hierarchy

MAX_NAMED_SECRETS = 5


@dataclass(frozen=True, eq=False)
class ListedSecrets:
    """The secrets that were given as rules or text, counted in `data`.

    `view` is the table as `analysis` encodes it, and `data` has its transactions.
    """

    analysis: ColumnAnalysis
    view: Table
    data: Transactions
    rules: Rules
    links: tuple[tuple[str, str], ...]
    notes: list[str]


def resolve_listed_secrets(
    table: Table,
    rules: Table | None,
    texts: Sequence[str],
    hierarchy: Hierarchy | None,
    skip_absent: bool,
    progress: Progress,
) -> ListedSecrets:
    """Parse and count the secrets. A numeric column whose values they name becomes categorical."""
    analysis = ColumnAnalysis.from_table(table, progress)
    if hierarchy is not None:
        analysis = analysis.with_named_values(table, list_rated_values(hierarchy))
    while True:
        view = analysis.encode_table(table)
        data = to_checked_transactions(view)
        typed, links = parse_secrets(texts, data.items)
        parsed = (
            typed[:0] if rules is None else parse_rules_table(rules, data.items, progress=progress)
        )
        missing = [*parsed.items[data.n_items :], *typed.items[data.n_items :]]
        previous, analysis = analysis, analysis.with_named_values(table, missing)
        if analysis is previous:
            break
    parsed = parsed.recount(data, progress)
    notes = [] if rules is None else describe_stale_rules(rules, parsed)
    listed = Rules.merge(parsed, typed.recount(data)) if len(typed) else parsed.drop_duplicates()
    if missing:
        to_checked_transactions(
            analysis.encode_table(table, analysis.get_names(ColumnKind.NUMERIC))
        )
        _refuse_missing_items(missing, analysis, data.items, skip_absent)
        is_missing = np.arange(len(listed.items)) >= data.n_items
        is_absent = listed.itemsets.gather_values(is_missing).any(axis=1)[listed.union]
        labels = listed[is_absent][:MAX_NAMED_SECRETS].labels()
        notes.append(
            f"Skipped, since the data lacks one of their values ({is_absent.sum():,} in all): "
            f"{'; '.join(labels)}."
        )
        listed = listed[~is_absent].drop_unused_itemsets().reindex(data.items)
    return ListedSecrets(analysis, view, data, listed, links, notes)


def list_groups(
    hierarchy: Hierarchy, data: Transactions, rules: Rules
) -> tuple[tuple[Item, tuple[int, ...]], ...]:
    """List the groups that contain an item of `rules` and a further item, with their members."""
    members: dict[Node, list[int]] = defaultdict(list)
    for index in np.flatnonzero(data.item_counts).tolist() if len(rules) else ():
        item = data.items[index]
        groups = hierarchy.get_groups(item)
        for depth in range(len(groups)):
            members[Node(item.attribute, groups[: depth + 1])].append(index)
    is_used = rules.count_items() > 0
    value_counts = np.bincount(data.item_columns + 1, data.item_counts > 0)[data.item_columns + 1]
    distinct = {
        tuple(items): Item(node.attribute, f"any of {' › '.join(node.groups)}")
        for node, items in members.items()
        if 1 < len(items) < value_counts[items[0]] and is_used[items].any()
    }
    return tuple((group, items) for items, group in distinct.items())


def refuse_other_ratings(hierarchy: Hierarchy, items: Sequence[Item]) -> None:
    """Raise an error for ratings of other data, with which the original would be the release."""
    is_rated = any(any(ratings.values()) for ratings in hierarchy.nodes.values())
    if is_rated and not hierarchy.rate_items(items).any():
        raise PrivacyError(
            "Nothing in this data has a rating above 0: the hierarchy rates other columns or items."
        )


def list_rated_values(hierarchy: Hierarchy) -> list[Item]:
    """List the values whose ratings differ from those of their column."""
    return [
        node.item
        for node in hierarchy.nodes
        if node.value
        and node.attribute
        and hierarchy.resolve_ratings(node) != hierarchy.resolve_ratings(Node(node.attribute))
    ]


def _refuse_missing_items(
    missing: list[Item], analysis: ColumnAnalysis, items: Sequence[Item], skip_absent: bool
) -> None:
    """Raise an error that names a missing item, unless all may be skipped."""
    names = [item.label for item in items] + list(analysis.kinds)
    nearest = find_nearest_names([item.label for item in missing], names)
    for item, (index, similarity) in zip(missing, nearest, strict=True):
        if (kind := analysis.kinds.get(item.attribute or item.value)) and kind.is_identifying:
            raise PrivacyError(
                f'The secrets name "{item.label}", but that column is an identifier or free text. '
                "Such a column is not analysed, and is left out of a release."
            )
        has_column = item.attribute in analysis.kinds or item.attribute == items[0].attribute
        if not skip_absent or not has_column or is_misspelling(item.label, names[index]):
            more = f" and {len(missing) - 1:,} more" if len(missing) > 1 else ""
            hint = f' Did you mean "{names[index]}"?' if similarity >= MIN_SIMILARITY else ""
            raise PrivacyError(
                f'The secrets name "{item.label}"{more}, which this data does not have. '
                f"They are stale or mistyped.{hint}"
            )
