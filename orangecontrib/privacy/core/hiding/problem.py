"""The input of a hiding method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..data.dependencies import NumericColumn
from ..data.transactions import Item, Transactions
from ..rules.ruleset import Rules
from ..rules.thresholds import Thresholds
from ..utils.progress import Progress, ignore_progress
from .options import HidingOptions


@dataclass(frozen=True, eq=False)
class HidingProblem:
    """A data set with its secrets. All rules are counted in `data` and indexed by its items.

    Attributes
    ----------
    sensitive : Rules
        The secret rules, or itemsets if `thresholds` has no confidence.
    original : Rules
        The strong rules of `data` at `thresholds`.
    ratings : array of items × dimensions, optional
    flag : callable, optional
        Maps rules and `ratings` to a mask of the rules that the policy makes sensitive.
    secret_values, proxy_values : tuple of int
        Items that no row of the release may have.
    rated_values : tuple of int
        Items that the user asked to keep, hiding only their rules. They are left out last.
    links : tuple of (str, str)
        Pairs of columns that the release must show as independent.
    groups : tuple of (Item, tuple of int)
        The hierarchy's groups that contain an item of a listed rule, with their members.
    numeric_columns : tuple of NumericColumn
        The numeric columns that a release keeps, whether or not `data` has their bins.
    derivations : tuple of (str, str)
        Pairs of a column and a column from which it can be recomputed, or the reverse.
    required_columns : frozenset of str
        Columns that the release must keep.
    """

    data: Transactions
    sensitive: Rules
    thresholds: Thresholds
    original: Rules
    options: HidingOptions = HidingOptions()
    ratings: np.ndarray | None = None
    flag: Callable[[Rules, np.ndarray], np.ndarray] | None = None
    secret_values: tuple[int, ...] = ()
    proxy_values: tuple[int, ...] = ()
    rated_values: tuple[int, ...] = ()
    links: tuple[tuple[str, str], ...] = ()
    groups: tuple[tuple[Item, tuple[int, ...]], ...] = ()
    numeric_columns: tuple[NumericColumn, ...] = ()
    derivations: tuple[tuple[str, str], ...] = ()
    required_columns: frozenset[str] = frozenset()

    @property
    def target(self) -> Thresholds:
        """The thresholds less the margin, under which sensitive rules must end."""
        return self.thresholds.apply_margin(self.options.margin)

    @property
    def is_withheld(self) -> np.ndarray:
        """A mask of the secret values and their proxies."""
        return np.isin(np.arange(self.data.n_items), self.secret_values + self.proxy_values)

    @property
    def is_single_value(self) -> np.ndarray:
        """A mask of the entries of `sensitive` that are one value in a list of rules."""
        has_rules = self.thresholds.confidence is not None
        return (self.sensitive.itemsets.sizes[self.sensitive.union] == 1) & has_rules

    @property
    def only_deletes(self) -> bool:
        """Whether no count can increase and the number of rows is fixed."""
        edit = self.options.edit
        return edit == "blank" or (edit == "replace" and not self.data.attributes)

    def with_items(self, items: Sequence[Item]) -> Self:
        """Return the problem with its items renamed to `items`. Further items are rated 0."""
        items, added_count = tuple(items), len(items) - self.data.n_items
        if items == self.data.items:
            return self
        sensitive, original = (
            replace(rules, itemsets=replace(rules.itemsets, items=items))
            for rules in (self.sensitive, self.original)
        )
        ratings = None if self.ratings is None else np.pad(self.ratings, ((0, added_count), (0, 0)))
        data = self.data.map_items(items, np.arange(self.data.n_items))
        return replace(self, data=data, sensitive=sensitive, original=original, ratings=ratings)

    def is_flagged(self, rules: Rules) -> np.ndarray:
        """Return a mask of the `rules` that the policy makes sensitive."""
        if self.flag is None or self.ratings is None:
            return np.zeros(len(rules), dtype=bool)
        return self.flag(rules, self.ratings)

    def is_sensitive(self, rules: Rules, progress: Progress = ignore_progress) -> np.ndarray:
        """Return a mask of the `rules` that must not be strong in a release."""
        if self.options.specific_forms:
            is_listed = rules.is_specific_form_of(self.sensitive, progress)
        else:
            is_listed = rules.find_in(self.sensitive) >= 0
        return is_listed | self.is_flagged(rules)
