"""The columns, values and basket categories of a table that a hierarchy can rate."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import count, takewhile

import pandas as pd
from Orange.data import Domain, Table, Variable

from ..core.data.columns import ColumnKind
from ..core.data.transactions import Item, Transactions
from ..core.hierarchy.editing import assign_groups
from ..core.hierarchy.grouping import break_cycles
from ..core.hierarchy.merging import adopt_spelling
from ..core.hierarchy.tree import Groups, Node, SensitivityTree, format_group_header
from ..core.hierarchy.unlisted import find_rated_columns, find_unlisted_values
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress
from .columns import ColumnAnalysis
from .data import (
    UNKNOWN_ITEMS,
    expand_weights,
    format_column,
    get_value_columns,
    is_baskets,
    list_items,
    to_transactions,
)

MAX_VALUES = 50_000


class Catalog:
    """The columns and items of `table`, or an empty catalog if it is None.

    A text column with repeated values is categorical here, as it is in a release.
    """

    def __init__(self, table: Table | None = None) -> None:
        self.table: Table = table
        self.columns: dict[str, Variable] = {}
        if table is not None:
            self._view = _encode_text_columns(expand_weights(table))
            self.columns = {column.name: column for column in get_value_columns(self._view)}

    @cached_property
    def items(self) -> Sequence[Item]:
        return [] if self.table is None else list_items(self._view)

    @cached_property
    def column_items(self) -> Sequence[Item]:
        """The items without the basket items."""
        return [item for item in self.items if item.attribute]

    @cached_property
    def transactions(self) -> Transactions:
        return to_transactions(self._view)

    def precompute_counts(self) -> None:
        """Fill the cached properties, so that the GUI thread does not have to."""
        if self.table is not None:
            self.items = self.transactions.items
            _ = self.transactions.item_counts, self.transactions.csc_matrix

    @cached_property
    def attributes(self) -> list[str]:
        """The column names, preceded by "" if there are basket items."""
        return [""] * (len(self.column_items) < len(self.items)) + list(self.columns)

    @cached_property
    def non_categorical(self) -> set[str]:
        """The names of the columns that have no items: numbers, dates and mostly unique text."""
        return {name for name, variable in self.columns.items() if not variable.is_discrete}

    @cached_property
    def categories(self) -> Mapping[str, Groups]:
        """The category path of each basket item that has one."""
        if self.table is None or not is_baskets(self.table):
            return {}
        variables = (variable for variable in self.table.domain.attributes if variable.attributes)
        paths = {variable.name: _get_category_path(variable) for variable in variables}
        return break_cycles({name: path for name, path in paths.items() if path})

    def list_values(self, attribute: str) -> list[str]:
        """Return the values of the column `attribute` as text, or for "" the basket items."""
        if not attribute:
            return [item.value for item in self.items if not item.attribute]
        if attribute not in self.columns:
            raise PrivacyError(f"The data has no column “{attribute}”.")
        column = self.columns[attribute]
        if column.is_discrete:
            return list(column.values)
        values = set(format_column(self._view, column)) - {""}
        return sorted(values, key=float if column.is_continuous and not column.is_time else None)

    def has_too_many_values(self, attribute: str) -> bool:
        """Return whether the column `attribute` is too fine-grained to group value by value."""
        if attribute not in self.non_categorical:
            return False
        return pd.Series(self._view.get_column(attribute)).nunique() > MAX_VALUES

    def fit_tree(
        self,
        tree: SensitivityTree,
        ungrouped: Collection[str] = (),
        progress: Progress = ignore_progress,
    ) -> SensitivityTree:
        """Return `tree` in the data's spelling, with ungrouped basket items in their categories.

        The basket items in `ungrouped` stay outside their category.
        """
        tree = adopt_spelling(tree, self.items, list(self.columns), progress)
        names = set(self.list_ungrouped_items(tree)).difference(ungrouped)
        paths = {name: path for name, path in self.categories.items() if name in names}
        return assign_groups(tree, "", paths) if paths else tree

    def list_ungrouped_items(self, tree: SensitivityTree) -> list[str]:
        """Return the basket items that have a category in the data but no group in `tree`."""
        grouped = {node.value for node in tree.nodes if node.groups and not node.attribute}
        return [name for name in self.categories if name not in grouped]

    def drop_redundant_nodes(self, tree: SensitivityTree) -> SensitivityTree:
        """Return `tree` without the unrated values that the data supplies again.

        The values of rated columns stay, and so do basket items that would become unlisted.
        """
        rated_columns = find_rated_columns(tree)
        items = set(self.items)

        def is_redundant(node: Node) -> bool:
            category = None if node.attribute else self.categories.get(node.value)
            return (
                bool(node.value)
                and node.attribute not in rated_columns
                and node.groups in ((), category)
                and node[::2] in items
                and not tree.find_rating_sources(node)
            )

        redundant = {node.item: node for node in filter(is_redundant, tree.nodes)}
        kept = {node: own for node, own in tree.nodes.items() if node[::2] not in redundant}
        for value in find_unlisted_values(SensitivityTree(kept), redundant):
            kept[redundant[value.item]] = {}
        return SensitivityTree(kept, tree.dimensions)


def _encode_text_columns(table: Table) -> Table:
    """Return `table` with its categorical text columns converted to discrete variables."""
    text = [meta for meta in table.domain.metas if meta.is_string and meta.name != UNKNOWN_ITEMS]
    if not text:
        return table
    analysis = ColumnAnalysis.from_table(table.transform(Domain([], metas=text)))
    kinds = dict.fromkeys(analysis.get_names(ColumnKind.CATEGORICAL), ColumnKind.CATEGORICAL)
    return ColumnAnalysis(kinds, {}).encode_table(table)


def _get_category_path(variable: Variable) -> Groups:
    values = map(variable.attributes.get, map(format_group_header, count()))
    names = (str(value).strip() for value in takewhile(lambda value: value is not None, values))
    return tuple(filter(None, names))
