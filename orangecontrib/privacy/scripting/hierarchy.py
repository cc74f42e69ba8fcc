"""`Hierarchy`: the public tree of ratings, with conversions to and from files and tables."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Self

import numpy as np
from Orange.data import ContinuousVariable, Domain, StringVariable, Table

from ..core.data.transactions import Item
from ..core.hierarchy import editing, grouping, merging
from ..core.hierarchy.proxies import ProxyValue, find_proxy_values
from ..core.hierarchy.tree import Node, SensitivityTree
from ..core.hierarchy.unlisted import (
    UnlistedValue,
    apply_unlisted_ratings,
    describe_unlisted_values,
    find_unlisted_values,
)
from ..core.hierarchy.validation import (
    UnmatchedNode,
    describe_unmatched_nodes,
    find_unmatched_nodes,
    validate_nodes,
)
from ..core.scoring.functions import DEFAULT_FUNCTION, DEFAULT_THRESHOLD, Policy
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress, iterate_with_progress
from ..io import arx, ratings, sheets
from ..io.saving import write_rows
from ..tables.anonymized import add_column_values
from ..tables.catalog import Catalog
from ..tables.data import format_column, is_baskets


class Hierarchy(SensitivityTree):
    """How sensitive each attribute, group and value is, from 0 to 10 in each dimension.

    An item inherits the rating of its nearest rated ancestor. A hierarchy is immutable: its
    methods return a new one.
    """

    # The widgets that receive the hierarchy follow these. Files do not store them.
    function: str | None = None
    dimension: str | None = None
    threshold: float = DEFAULT_THRESHOLD

    @property
    def policy(self) -> Policy:
        return Policy(self.threshold, self.function or DEFAULT_FUNCTION, self.dimension)

    @classmethod
    def from_tree(cls, tree: SensitivityTree) -> Self:
        """Return `tree` as a hierarchy."""
        hierarchy = cls()
        vars(hierarchy).update(vars(tree))  # A tree is immutable, so its state can be shared.
        return hierarchy

    @classmethod
    def from_file(
        cls, path: sheets.FilePath, *, encoding: str = "utf-8", progress: Progress = ignore_progress
    ) -> Self:
        """Read ratings from CSV, TSV or Excel. A `PrivacyError` names the invalid row."""
        return cls.from_tree(ratings.parse_rows(ratings.read_rows(path, encoding, progress)))

    @classmethod
    def from_table(cls, table: Table, progress: Progress = ignore_progress) -> Self:
        """Read a table with the columns of a ratings file, in any role and of any type."""
        variables = (*table.domain.variables, *table.domain.metas)
        header = (0, [variable.name for variable in variables])
        if ratings.find_header_index([header]) is None or is_baskets(table):
            raise PrivacyError(
                "This is not a table of ratings, which has the columns "
                "Attribute, Group, Value, Privacy and Ethics."
            )
        ratings.check_row_count(len(table))
        columns = [format_column(table, variable) for variable in variables]
        row_numbers = iterate_with_progress(range(1, len(table) + 1), progress)
        rows = zip(row_numbers, zip(*columns, strict=True), strict=True)
        return cls.from_tree(ratings.parse_rows(chain([header], rows)))

    @classmethod
    def from_arx(
        cls, path: sheets.FilePath, attribute: str | None = None, *, encoding: str = "utf-8"
    ) -> Self:
        """Read the groups of one attribute from an ARX hierarchy file. See `with_arx`."""
        return cls().with_arx(path, attribute, encoding=encoding)

    @classmethod
    def merge(cls, hierarchies: Sequence[SensitivityTree], how: str = "highest") -> Self:
        """Combine several people's ratings. `how` is "highest" or "mean".

        Inherited ratings count. A hierarchy that leaves a value unrated is ignored for it.
        """
        return cls.from_tree(merging.merge_trees(hierarchies, how))

    def to_table(self) -> Table:
        """Return one row per node, with its own ratings. A missing rating is inherited."""
        name_headers, names = ratings.format_names(self)
        rating_headers, own = ratings.format_ratings(self)
        domain = Domain(
            [ContinuousVariable(name) for name in rating_headers],
            metas=[StringVariable(name) for name in name_headers],
        )
        table = Table.from_numpy(
            domain,
            np.array(own, dtype=float).reshape(len(own), len(rating_headers)),
            metas=np.array(names, dtype=object).reshape(len(names), len(name_headers)),
        )
        table.name = "Ratings"
        return table

    def save(self, path: sheets.FilePath) -> None:
        """Write a .csv, .tsv or .xlsx file that `from_file` reads back."""
        name_headers, names = ratings.format_names(self)
        rating_headers, own = ratings.format_ratings(self)
        rows: list[list[str | float]] = [[*name_headers, *rating_headers]]
        rows += ([*left, *right] for left, right in zip(names, own, strict=True))
        write_rows(path, rows)

    def save_arx(self, path: sheets.FilePath, attribute: str, data: Table | None = None) -> None:
        """Write the groups of `attribute` as an ARX file. `data` adds the ungrouped values."""
        catalog = Catalog(data)
        tree = catalog.fit_tree(self, ungrouped=catalog.categories)
        nodes = (node for node in tree.nodes if node.value and node.attribute == attribute)
        groups = {node.value: node.groups for node in nodes}
        if attribute in catalog.columns:
            groups = add_column_values(groups, catalog.table, attribute)
        elif not attribute:
            groups = dict.fromkeys(catalog.list_values(""), ()) | groups
        if not groups:
            raise PrivacyError(f"The hierarchy has no values of “{attribute}”.")
        arx.write_arx(path, groups)

    def with_groups(self, attribute: str, groups: Mapping[str, Sequence[str]]) -> Self:
        """Put values into groups, given outermost first. The attribute of basket items is "".

        A value that leaves a rated group keeps that rating, unless its new group has one.
        """
        paths = {value: tuple(path) for value, path in groups.items()}
        return self._with_tree(editing.assign_groups(self, attribute, paths))

    def with_arx(
        self, path: sheets.FilePath, attribute: str | None = None, *, encoding: str = "utf-8"
    ) -> Self:
        """Add the groups of an ARX file. `adult_hierarchy_age.csv` implies the attribute `age`."""
        attribute = arx.parse_attribute_name(path) if attribute is None else attribute
        return self.with_groups(attribute, arx.read_arx(path, encoding=encoding))

    def with_prefixes(self, data: Table, attribute: str, lengths: Sequence[int]) -> Self:
        """Group codes by their first characters: with lengths 1 and 3, E11.9 is in E* › E11*."""
        values = Catalog(data).list_values(attribute)
        return self.with_groups(attribute, grouping.group_by_prefix(values, lengths))

    def with_intervals(self, data: Table, attribute: str, steps: Sequence[float]) -> Self:
        """Group ordered values, with a level for each step.

        For numbers, a step is the width of an interval. For intervals and other ordered values,
        it is how many neighbours are joined. Each step must be a multiple of the one before.
        """
        values = Catalog(data).list_values(attribute)
        return self.with_groups(attribute, grouping.group_by_interval(values, steps))

    def with_categories(self, data: Table) -> Self:
        """Put each basket item that has no group into the category that `data` gives it."""
        return self._with_tree(Catalog(data).fit_tree(self))

    def with_ratings(self, ratings: Mapping[Node, Mapping[str, float | None]]) -> Self:
        """Set ratings by node and dimension. None inherits, and `{}` only lists a value."""
        changes = {self.find_node(node) or node: own for node, own in ratings.items()}
        return self._with_tree(editing.set_ratings(self, changes))

    def with_function(self, function: str | None) -> Self:
        """Attach the name of the combination function that is used by default."""
        return self.with_scoring(function, self.dimension, self.threshold)

    def with_scoring(self, function: str | None, dimension: str | None, threshold: float) -> Self:
        """Attach the function, dimension and threshold that widgets follow."""
        hierarchy = self.from_tree(self)
        hierarchy.function, hierarchy.dimension = function, dimension
        hierarchy.threshold = threshold
        return hierarchy

    def rate_unlisted(self, items: Sequence[Item]) -> tuple[Self, list[UnlistedValue]]:
        """Return a hierarchy that also rates the unlisted values among `items`, and those values.

        `items` must include all values of each column.
        """
        unlisted = find_unlisted_values(self, items)
        return self._with_tree(apply_unlisted_ratings(self, unlisted)), unlisted

    def stand_ins(
        self, data: Table, confidence: float = 0.9, progress: Progress = ignore_progress
    ) -> list[ProxyValue]:
        """Return the proxy values: unrated values that imply a rated value or group."""
        catalog = Catalog(data)
        hierarchy, _ = self.rate_unlisted(catalog.items)
        return find_proxy_values(hierarchy, catalog.transactions, confidence, progress)

    def slips(self, data: Table, progress: Progress = ignore_progress) -> list[UnmatchedNode]:
        """Return the rated names that match nothing in `data`, each with its nearest match."""
        catalog = Catalog(data)
        return find_unmatched_nodes(self, catalog.items, catalog.non_categorical, progress)

    def check(self, data: Table, progress: Progress = ignore_progress) -> list[UnmatchedNode]:
        """Like `slips`, but raise a `PrivacyError` if one may leave a value unprotected."""
        catalog = Catalog(data)
        paths = set(catalog.categories.values())
        categories = {group.key for path in paths for group in Node("", path).list_ancestry()}
        if categories:
            categories -= {branch.key for branch in editing.find_populated_branches(self.nodes)}
            for node, own in self.nodes.items():
                if own and node.is_group and node.key in categories:
                    raise PrivacyError(
                        f"The rated group “{node.label}” is empty, but the baskets have such a "
                        "category. Connect them to Sensitivity Hierarchy, or in a script use "
                        "hierarchy.with_categories(data)."
                    )
        return validate_nodes(self, catalog.items, catalog.non_categorical, progress)

    def fit_to_data(
        self, data: Table, items: Sequence[Item], progress: Progress = ignore_progress
    ) -> tuple[Self, list[str]]:
        """Run `check` and `rate_unlisted`. Return the new hierarchy, and notes on both results."""
        unmatched = self.check(data, progress)
        hierarchy, unlisted = self.rate_unlisted(items)
        notes = describe_unmatched_nodes(unmatched), describe_unlisted_values(unlisted)
        return hierarchy, list(filter(None, notes))

    def _with_tree(self, tree: SensitivityTree) -> Self:
        return self.from_tree(tree).with_scoring(self.function, self.dimension, self.threshold)
