"""A table with its secrets, prepared once for any number of releases."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from Orange.data import Table

from ..core.attacks.proxies import find_proxy_items
from ..core.data.columns import ColumnKind
from ..core.data.dependencies import NumericColumn, find_dependent_columns
from ..core.data.transactions import Item
from ..core.hiding.options import HidingOptions
from ..core.hiding.problem import HidingProblem
from ..core.hiding.registry import get_method
from ..core.mining.lattice import mine_rules
from ..core.rules.ruleset import Rules
from ..core.rules.thresholds import Thresholds
from ..core.scoring.functions import RANDOM, Policy
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress, scale_progress
from ..tables.data import expand_weights, get_row_weights, to_checked_transactions
from ..tables.dependencies import find_column_sources, list_derivations
from ..tables.inputs import to_column_names
from ..tables.rules import build_rules_table, has_known_thresholds
from .hierarchy import Hierarchy
from .release import Release, ReleaseBuilder
from .scoring import resolve_function
from .secrets import list_groups, refuse_other_ratings, resolve_listed_secrets
from .thresholds import resolve_thresholds


class HidingJob:
    """The arguments are those of `hide`, but `rules` is a table, and `secrets` has the texts.

    With `skip_absent`, a secret that names an item which the data lacks is skipped and named in
    `notes`, unless the item looks like a misspelling.

    Attributes
    ----------
    table : Table
        The data, with weighted rows repeated.
    analysis : ColumnAnalysis
    omitted_columns : dict
        The columns that every release leaves out, each with the reason.
    thresholds : Thresholds
    notes : list of str
        Doubts about the input.
    """

    def __init__(
        self,
        data: Table,
        rules: Table | None = None,
        *,
        secrets: Sequence[str] = (),
        hierarchy: Hierarchy | None = None,
        threshold: float | None = None,
        function: str | None = None,
        dimension: str | None = None,
        min_lift: float | None = None,
        support: float | None = None,
        confidence: float | None = None,
        keep_columns: Iterable[str] = (),
        drop_columns: Iterable[str] = (),
        skip_absent: bool = False,
        progress: Progress = ignore_progress,
    ) -> None:
        self.table, poll = expand_weights(data), scale_progress(progress, 0, 0)
        self._listed = listed = resolve_listed_secrets(
            self.table, rules, secrets, hierarchy, skip_absent, poll
        )
        self.analysis, self.notes = listed.analysis, listed.notes
        if threshold is not None and hierarchy is None:
            raise PrivacyError("A sensitivity threshold needs a hierarchy with ratings.")
        if rules is None and threshold is None and not (len(listed.rules) or listed.links):
            raise PrivacyError("Say what to hide: give rules, or a hierarchy and a threshold.")
        function = resolve_function(function, hierarchy)
        if function == RANDOM and threshold is not None:
            raise PrivacyError("The random function is only a baseline. Choose another to hide by.")
        self._policy = (
            None if threshold is None else Policy(threshold, function, dimension, min_lift)
        )
        self.thresholds = self._resolve_thresholds(rules, support, confidence, poll)
        self._kept_columns, dropped = map(self._check_column_names, (keep_columns, drop_columns))
        self.omitted_columns = self._select_omitted_columns(dropped, poll)
        self._hierarchy = hierarchy and self._fit_hierarchy(hierarchy)
        row_numbers = np.repeat(np.arange(1, len(data) + 1), get_row_weights(data))
        self.builder = ReleaseBuilder(
            self.table, row_numbers, self.analysis, self.omitted_columns, self.notes
        )
        self._problems: dict[bool, HidingProblem] = {}

    def get_problem(
        self, options: HidingOptions, progress: Progress = ignore_progress
    ) -> HidingProblem:
        """Return the input of the method that `options` name. Each view is mined only once."""
        is_complete = get_method(options.method).removes_associations
        if is_complete not in self._problems:
            self._problems[is_complete] = self._build_problem(is_complete, progress)
        if any(self.analysis.kinds[name].is_identifying for name in self._kept_columns):
            options = replace(options, allow_false_cells=False)
        return replace(self._problems[is_complete], options=options)

    def build_release(
        self, options: HidingOptions, progress: Progress = ignore_progress
    ) -> Release:
        """Hide the secrets, build the table, and verify it."""
        problem = self.get_problem(options, scale_progress(progress, 0, 0.05))
        result = get_method(options.method).run(problem, scale_progress(progress, 0.05, 0.9))
        return self.builder.build_release(result, scale_progress(progress, 0.9, 1))

    def _resolve_thresholds(
        self, rules: Table | None, support: float | None, confidence: float | None, poll: Progress
    ) -> Thresholds:
        listed = self._listed.rules
        is_itemset = listed.itemsets.sizes[listed.left] == 0
        are_itemsets = listed.are_itemsets and (rules is not None or confidence is None)
        if support is not None and (confidence is not None or are_itemsets):
            return Thresholds(support, None if are_itemsets else confidence)
        if rules is None and len(listed):
            rules = build_rules_table(listed if are_itemsets else listed[~is_itemset])
        thresholds = resolve_thresholds(
            self._listed.view, rules, support, confidence, are_itemsets, poll
        )
        if rules is not None and not has_known_thresholds(rules):
            self.notes.append(
                f"The rules do not state their thresholds, so {thresholds} were taken from the "
                "weakest of them. If they were mined at lower ones, give those."
            )
        return thresholds

    def _check_column_names(self, columns: Iterable[str]) -> frozenset[str]:
        names = frozenset(to_column_names(columns))
        for name in names - self.analysis.kinds.keys():
            raise PrivacyError(f'The data has no column "{name}" to keep or to leave out.')
        return names

    def _select_omitted_columns(self, dropped: frozenset[str], poll: Progress) -> dict[str, str]:
        for name in dropped & self._kept_columns:
            raise PrivacyError(f'The column "{name}" is in both keep_columns and drop_columns.')
        omitted = {}
        for name, kind in self.analysis.kinds.items():
            if name in dropped:
                omitted[name] = "that was asked for"
            elif kind.is_identifying and name not in self._kept_columns:
                omitted[name] = (
                    "it is free text" if kind is ColumnKind.FREE_TEXT else "it is an identifier"
                )
        attributes, followers = self._listed.data.attributes, {}
        if dropped.intersection(attributes):
            for first, second in np.argwhere(find_dependent_columns(self._listed.data, poll)):
                if attributes[second] in dropped:
                    followers[attributes[first]] = f'it reveals the column "{attributes[second]}"'
        for name, sources in find_column_sources(self.table).items():
            for source in sorted(sources & (omitted.keys() | followers.keys())):
                followers[name] = f'it was computed from the column "{source}"'
        is_settled = (omitted.keys() | self._kept_columns).__contains__
        return omitted | {name: why for name, why in followers.items() if not is_settled(name)}

    def _fit_hierarchy(self, hierarchy: Hierarchy) -> Hierarchy:
        """Check the ratings against the data, and rate the values that they do not list."""
        items = self._listed.data.items
        numeric = self.analysis.get_names(ColumnKind.NUMERIC)
        hierarchy, notes = hierarchy.fit_to_data(
            self.table, [i for i in items if i.attribute not in numeric]
        )
        self.notes += notes
        if self._policy and not len(self._listed.rules) and not self._listed.links:
            rated_omitted = [
                node.item for node in hierarchy.nodes if node.attribute in self.omitted_columns
            ]
            refuse_other_ratings(hierarchy, [*items, *rated_omitted])
        return hierarchy

    def _find_rated_items(self, items: Sequence[Item]) -> np.ndarray:
        """Return a mask of the `items` whose own rating reaches the threshold."""
        if self._policy is None or self._hierarchy is None:
            return np.zeros(len(items), dtype=bool)
        ratings = self._policy.get_sensitivity(
            self._hierarchy.rate_items(items), self._hierarchy.dimensions
        )
        return ratings >= self._policy.threshold

    def _build_problem(self, is_complete: bool, progress: Progress) -> HidingProblem:
        """With `is_complete`, values and links are secrets, and all numeric columns are analysed.

        Otherwise only the numeric columns with secrets are, and the release has their bins.
        """
        data, listed, hierarchy = self._listed.data, self._listed.rules, self._hierarchy
        numeric = [
            n for n in self.analysis.get_names(ColumnKind.NUMERIC) if n not in self.omitted_columns
        ]
        secret_columns = self._find_secret_columns()
        self._refuse_unsupported_secrets(secret_columns, is_complete)
        if not is_complete:
            numeric = [name for name in numeric if name not in secret_columns]
            to_checked_transactions(self.analysis.encode_table(self.table[:1], numeric))
        is_secret, is_kept = np.zeros((2, data.n_items), dtype=bool)
        if is_complete:
            is_value = listed.itemsets.sizes[listed.union] == 1
            is_secret = listed[is_value].count_items() > 0
            if self._policy and self._policy.min_lift:
                is_kept = self._find_rated_items(data.items) & ~is_secret
            else:
                is_secret |= self._find_rated_items(data.items)
            is_secret &= data.item_counts > 0
        else:
            data = data.reindex([item for item in data.items if item.attribute not in numeric])
        proxies = (
            np.flatnonzero(find_proxy_items(data, is_secret))
            if is_secret.any()
            else np.zeros(0, int)
        )
        is_omitted = np.array([item.attribute in self.omitted_columns for item in data.items])
        data = data.clear_items(is_omitted)
        listed = listed.reindex(data.items)
        listed = (
            listed.recount(data, scale_progress(progress, 0, 0)) if is_omitted.any() else listed
        )

        same_view = (p.original for p in self._problems.values() if p.data.items == data.items)
        original = next(same_view, None) or mine_rules(data, self.thresholds, progress)
        problem = HidingProblem(
            data,
            original[:0],
            self.thresholds,
            original,
            ratings=hierarchy and hierarchy.rate_items(data.items),
            flag=self._policy.create_flag_function(hierarchy.dimensions)
            if self._policy and hierarchy
            else None,
            secret_values=tuple(np.flatnonzero(is_secret).tolist()),
            proxy_values=tuple(proxies.tolist()),
            rated_values=tuple(np.flatnonzero(is_kept).tolist()),
            links=self._listed.links,
            numeric_columns=tuple(
                NumericColumn(n, self.table.get_column(n).astype(float)) for n in numeric
            ),
            derivations=list_derivations(self.table),
            required_columns=self._kept_columns,
        )
        sensitive = original[problem.is_flagged(original)]
        if len(listed):
            sensitive = Rules.merge(listed, sensitive)
        groups = list_groups(hierarchy, data, sensitive) if hierarchy and is_complete else ()
        return replace(problem, sensitive=sensitive, groups=groups)

    def _find_secret_columns(self) -> set[str]:
        """Return the columns that a listed secret names, or whose rating reaches the threshold."""
        listed = self._listed.rules
        rated = [node.item for node in self._hierarchy.nodes] if self._hierarchy else []
        named = [listed.items[item] for item in np.flatnonzero(listed.count_items())]
        return {
            item.attribute for item in (*named, *compress(rated, self._find_rated_items(rated)))
        }

    def _refuse_unsupported_secrets(self, secret_columns: set[str], is_complete: bool) -> None:
        """Raise an error if a secret would pass into the release without being hidden."""
        for name in sorted(secret_columns & self._kept_columns):
            if self.analysis.kinds[name].is_identifying:
                raise PrivacyError(
                    f'The column "{name}" is rated, but it is an identifier or free text, and '
                    "cannot be analysed. Leave it out."
                )
        listed, has_rules = self._listed.rules, self.thresholds.confidence is not None
        has_itemsets = (listed.itemsets.sizes[listed.left] == 0).any()
        if not is_complete and (self._listed.links or (has_itemsets and has_rules)):
            raise PrivacyError(
                "Only association removal hides values, itemsets beside rules, and column links."
            )
