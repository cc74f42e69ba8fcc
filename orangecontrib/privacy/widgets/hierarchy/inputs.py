"""The task that applies the Data and Ratings inputs to the editor's tree."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from Orange.data import Table

from ...core.hierarchy.editing import set_ratings
from ...core.hierarchy.merging import rebase_tree
from ...core.hierarchy.tree import Node, SensitivityTree
from ...core.hierarchy.unlisted import find_unlisted_values, update_listed_values
from ...core.utils.errors import PrivacyError
from ...core.utils.progress import Progress, scale_progress
from ...scripting.hierarchy import Hierarchy
from ...tables.catalog import Catalog
from .outline import Outline

_MAX_LEGACY_UNLISTED_SHARE = 0.1


class InputResult(NamedTuple):
    fitted: Outline  # the previous tree on the current data
    received: SensitivityTree  # the last valid content of the Ratings input
    updated: Outline | None = None  # `fitted` with the changes of the Ratings input
    error: str = ""


def apply_inputs(
    data: Table | None,
    ratings: Table | None,
    outline: Outline,
    ungrouped: Collection[str],
    received: SensitivityTree,
    is_legacy: bool,
    progress: Progress,
) -> InputResult:
    """Fit the tree of `outline` to `data`, and apply what changed from `received` to `ratings`.

    If `is_legacy`, the tree was stored without the harmless values of its rated columns.
    """
    if data is not outline.catalog.table:
        catalog = Catalog(data)
        catalog.precompute_counts()
        tree = outline.catalog.drop_redundant_nodes(outline.tree)
        tree = catalog.fit_tree(tree, ungrouped, scale_progress(progress, 0.1, 0.3))
        tree = _list_omitted_values(tree, catalog) if is_legacy and data is not None else tree
        tree = update_listed_values(tree, catalog.column_items, tree, is_manual=False)
        outline = Outline(tree, catalog, scale_progress(progress, 0.3, 0.4))
    if ratings is None:
        return InputResult(outline, received)
    try:
        latest = Hierarchy.from_table(ratings, scale_progress(progress, 0.4, 0.8))
        known_dimensions = {*outline.tree.dimensions, *received.dimensions}
        if latest.nodes == received.nodes and known_dimensions.issuperset(latest.dimensions):
            return InputResult(outline, received)
        tree = rebase_tree(outline.tree, received, latest)
        updated = fit_outline(
            tree, outline.tree, outline.catalog, ungrouped, scale_progress(progress, 0.8, 1)
        )
    except PrivacyError as error:
        return InputResult(outline, received, error=str(error))
    return InputResult(outline, latest, updated)


def fit_outline(
    tree: SensitivityTree,
    previous: SensitivityTree,
    catalog: Catalog,
    ungrouped: Collection[str],
    progress: Progress,
) -> Outline:
    """Return the outline of `tree`, which resulted from importing ratings into `previous`."""
    tree = catalog.fit_tree(tree, ungrouped, scale_progress(progress, 0, 0.7))
    tree = update_listed_values(tree, catalog.column_items, previous, is_manual=False)
    return Outline(tree, catalog, scale_progress(progress, 0.7, 1))


def _list_omitted_values(tree: SensitivityTree, catalog: Catalog) -> SensitivityTree:
    """List the values that a legacy `tree` omitted as harmless.

    They cannot be told from new values. So those of a column stay unlisted if they cover so few
    rows that rating them as sensitive costs little.
    """
    data = catalog.transactions
    item_counts = dict(zip(data.items, data.item_counts.tolist(), strict=True))
    unlisted = find_unlisted_values(tree, catalog.column_items)
    omitted = [value.item for value in unlisted if not value.resembles]
    row_counts: Counter[str] = Counter()
    for item in omitted:
        row_counts[item.attribute] += item_counts[item]
    max_rows = _MAX_LEGACY_UNLISTED_SHARE * data.n_rows
    nodes = [Node(column, (), value) for column, value in omitted if row_counts[column] > max_rows]
    return set_ratings(tree, {node: {} for node in nodes})
