"""The public function `score`, and the reusable job behind it."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from os import PathLike

import numpy as np
from Orange.data import Table

from ..core.data.transactions import Transactions
from ..core.hierarchy.tree import MAX_RATING
from ..core.hierarchy.unlisted import describe_unlisted_values
from ..core.hierarchy.validation import find_unmatched_nodes
from ..core.rules.ruleset import Rules
from ..core.rules.thresholds import Thresholds
from ..core.scoring.functions import DEFAULT_FUNCTION, Policy, Scores
from ..core.scoring.triage import STATUS_LABELS, classify_rules, find_matching_rows
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress, scale_progress
from ..io.rules import read_rules_file
from ..io.sheets import FilePath
from ..tables.binned_rules import parse_rules_with_data
from ..tables.data import expand_weights, get_row_weights
from ..tables.inputs import TableLike, to_table
from ..tables.randomized import get_randomization
from ..tables.rule_layout import get_measure, get_rule_texts, is_verbatim, normalize_rules_table
from ..tables.rules import (
    MAIN_MEASURES,
    WITHHELD,
    add_columns,
    compute_measures,
    describe_stale_rules,
    escape_formulas,
    get_thresholds,
    may_be_formulas,
    parse_rules_table,
    set_thresholds,
)
from .hierarchy import Hierarchy
from .stored_policy import store_policy
from .thresholds import CONFIDENCE_STEPS, SUPPORT_STEPS

SENSITIVITY, STATUS = "Sensitivity", "Status"


def resolve_function(function: str | None, hierarchy: Hierarchy | None) -> str:
    """Return `function`, or else the one stored in `hierarchy`, or else the default."""
    return function or (hierarchy and hierarchy.function) or DEFAULT_FUNCTION


def build_score_columns(scores: Scores, hierarchy: Hierarchy) -> dict[str, np.ndarray]:
    """Return a column per dimension, then Sensitivity. A reserved name gets a suffix."""
    reserved = {"support", "confidence", "coverage", "strength", "lift", "leverage"}
    reserved |= {"antecedent", "consequent", "itemset", "rule", "sensitivity", "status"}
    names = [name + " rating" * (name.casefold() in reserved) for name in hierarchy.dimensions]
    return {**dict(zip(names, scores.by_dimension.T, strict=True)), SENSITIVITY: scores.sensitivity}


@dataclass(frozen=True, eq=False)
class ScoredRules:
    """The rules of a `ScoringJob` with their scores under one policy."""

    job: ScoringJob
    policy: Policy
    scores: Scores

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return build_score_columns(self.scores, self.job.hierarchy)

    def count_low_lift_alerts(self, min_lift: float) -> tuple[int, int]:
        """Return how many alerts `min_lift` would remove, and how many there are without it."""
        job, policy = self.job, replace(self.policy, min_lift=min_lift)
        sensitivity = policy.get_sensitivity(self.scores.by_dimension, job.hierarchy.dimensions)
        alerts = sensitivity >= policy.threshold
        removed = alerts & ~policy.check_lift(job.rules, job.measures.get("Lift"))
        return int(removed.sum()), int(alerts.sum())

    def to_table(self, status: np.ndarray | None = None) -> Table:
        """Return the rules table with the score columns and, if `status` is given, Status.

        With Status, the table also stores the policy if that differs from the hierarchy's.
        """
        status_column = {} if status is None else {STATUS: STATUS_LABELS[status]}
        table = add_columns(self.job.table, self.columns | status_column)
        if status is not None:
            is_override = replace(self.policy, min_lift=None) != self.job.hierarchy.policy
            store_policy(table, self.policy if is_override else None)
        return table


class ScoringJob:
    """A rules table that is parsed once and scored under any number of policies. See `score`."""

    def __init__(
        self,
        rules: Table,
        hierarchy: Hierarchy,
        data: Table | None = None,
        progress: Progress = ignore_progress,
    ) -> None:
        self.hierarchy, self.data = hierarchy, data
        self.notes: list[str] = []
        self.transactions: Transactions | None = None  # None unless `data` has the rules' items
        self.table = add_columns(normalize_rules_table(rules), {})
        progress(0)
        parsed = None if data is None else self._parse_with_data(expand_weights(data), progress)
        self.rules = self._parse_without_data(progress) if parsed is None else parsed
        if may_be_formulas(self.rules):
            texts = {
                name: escape_formulas(cells, scale_progress(progress, 1, 1))
                for name, cells in get_rule_texts(self.table).items()
            }
            self.table = add_columns(self.table, texts)
        progress(1)
        self.ratings = self.hierarchy.rate_items(self.rules.items)
        self.has_rated_items = bool(self.ratings[self.rules.count_items() > 0].any())
        measures = {name: get_measure(self.table, name) for name in MAIN_MEASURES}
        self.measures = {name: column for name, column in measures.items() if column is not None}
        if not get_thresholds(self.table) and (thresholds := self._infer_thresholds()):
            # Stored now, because a subset of the rules would imply higher thresholds.
            set_thresholds(self.table, thresholds, guessed=True)

    def apply_policy(self, policy: Policy) -> ScoredRules:
        lift = self.measures.get("Lift")
        if policy.min_lift and lift is None and len(self.rules) and not self.rules.are_itemsets:
            raise PrivacyError("The rules have no column Lift, so a minimum lift needs the data.")
        scores = policy.score(self.rules, self.ratings, self.hierarchy.dimensions, lift)
        return ScoredRules(self, policy, scores)

    def select_matching_data(self, rule_indices: np.ndarray, progress: Progress) -> Table | None:
        """Return the rows of `data`, with their weights, that match any of the given rules."""
        if self.data is None or self.transactions is None or not len(rule_indices):
            return None
        source_rows = np.repeat(np.arange(len(self.data)), get_row_weights(self.data))
        mask = find_matching_rows(self.rules[rule_indices], self.transactions, progress)
        return self.data[np.unique(source_rows[mask])]

    def _parse_with_data(self, data: Table, progress: Progress) -> Rules | None:
        """Parse the rules and recount them in `data`. Return None if it lacks one of the items."""
        rules, transactions = parse_rules_with_data(
            self.table, data, scale_progress(progress, 0, 0.4)
        )
        if missing_items := rules.items[transactions.n_items :]:
            affected = rules[(rules.union_members >= transactions.n_items).any(axis=1)]
            self.notes.append(
                f"The data was not used, because it has no item “{missing_items[0].label}”. "
                f"Check whether {_format_rules(affected)} may be out of date or mistyped."
            )
            return None
        step = scale_progress(progress, 0.4, 0.5)
        self.hierarchy, notes = self.hierarchy.fit_to_data(data, transactions.items, step)
        self.notes += notes
        self.transactions = transactions
        if get_randomization(data) or not len(data):
            return rules
        rules = rules.recount(transactions, scale_progress(progress, 0.5, 1))
        self.notes += describe_stale_rules(self.table, rules)
        measures = compute_measures(rules)
        if "Lift" in measures:
            measures["Lift"][rules.count == 0] = np.nan
        if not is_verbatim(self.table):
            # A table with all of Associate's columns would later be parsed as Associate's output.
            measures = {name: measures[name] for name in MAIN_MEASURES if name in measures}
        variables = (*self.table.domain.variables, *self.table.domain.metas)
        spellings = {variable.name.casefold(): variable.name for variable in variables}
        measures = {spellings.get(name.casefold(), name): measures[name] for name in measures}
        self.table = add_columns(self.table, measures)
        return rules

    def _parse_without_data(self, progress: Progress) -> Rules:
        """Parse the rules, resolving their items against the hierarchy."""
        hierarchy = self.hierarchy
        rules = parse_rules_table(
            self.table, None, hierarchy=hierarchy, progress=scale_progress(progress, 0, 0.8)
        )
        used_items = [rules.items[index] for index in np.flatnonzero(rules.count_items())]
        listed_items = {node.item for node in hierarchy.nodes}
        bare_items = [item for item in used_items if not (item.attribute or item in listed_items)]
        rated_columns = {node.attribute for node, ratings in hierarchy.nodes.items() if ratings}
        if bare_items and rated_columns and all(rated_columns) and not is_verbatim(self.table):
            raise PrivacyError(
                f"“{bare_items[0].label}” names no column, so its rating is not known. "
                "Write it as column=value, or give the data that has it."
            )
        # The listed and the used values are the best available estimate of each column's values.
        self.hierarchy, unlisted = hierarchy.rate_unlisted(sorted(listed_items.union(used_items)))
        if unlisted:
            self.notes.append(describe_unlisted_values(unlisted))
        if listed_items.issuperset(used_items) or WITHHELD in self.table.attributes:
            return rules
        self._check_unknown_rules(rules)
        # Most rated nodes occur in no rule, so only one that resembles an unlisted item is noted.
        search_progress = scale_progress(progress, 0.8, 1)
        unmatched = find_unmatched_nodes(hierarchy, used_items, progress=search_progress)
        if misspelled := [node for node in unmatched if node.dangerous]:
            self.notes.append(
                f"{misspelled[0]} is rated, but is in no rule. "
                "Give the data too, so that its spelling can be checked."
            )
        return rules

    def _check_unknown_rules(self, rules: Rules) -> None:
        """Add a note on the rules that have no item or column in the hierarchy.

        A miner's own table has no typing errors, so there the note requires all rules to be such.
        """
        known = {node.attribute or node.item for node in self.hierarchy.nodes}
        is_known = self.hierarchy.rate_items(rules.items).any(axis=1)
        is_known |= [(item.attribute or item) in known for item in rules.items]
        unknown = rules[(rules.itemsets.matrix @ is_known.astype(int) == 0)[rules.union]]
        if known and len(unknown) and (len(unknown) == len(rules) or not is_verbatim(self.table)):
            self.notes.append(
                f"The ratings have no item of {_format_rules(unknown)}, so the score is 0. "
                "Give the data too, so that the spelling can be checked."
            )

    def _infer_thresholds(self) -> Thresholds | None:
        """Return the highest values of Associate's sliders that all the rules satisfy."""

        def find_step(measure: str, steps: tuple[float, ...]) -> float | None:
            minimum = self.measures[measure].min() if measure in self.measures else np.nan
            return next((step for step in steps if step <= minimum + 1e-12 <= 1 + 1e-9), None)

        if not len(self.rules):
            return None
        support = find_step("Support", SUPPORT_STEPS)
        confidence = find_step("Confidence", CONFIDENCE_STEPS)
        if support is None or (confidence is None and not self.rules.are_itemsets):
            return None
        if support <= 0.001 and not self.rules.n_rows:
            return None  # Associate rounds supports to three decimals
        return Thresholds(support, confidence)


def _format_rules(rules: Rules, limit: int = 3) -> str:
    """Return the quoted text of the first `limit` rules, and the count of the others."""
    text = ", ".join(f"“{label}”" for label in rules[:limit].labels())
    return text + f" and {len(rules) - limit:,} more" * (len(rules) > limit)


def score(
    rules: Table | FilePath,
    hierarchy: Hierarchy,
    function: str | None = None,
    *,
    data: TableLike | None = None,
    dimension: str | None = None,
    min_lift: float | None = None,
    threshold: float | None = None,
    progress: Progress = ignore_progress,
) -> Table:
    """Score each rule by the ratings of its items.

    Parameters
    ----------
    rules : Table or path
        Rules or itemsets from `mine`, Associate, arules or mlxtend, or typed as two columns.
    hierarchy : Hierarchy
        The item ratings.
    function : str, optional
        The combination function. Defaults to `hierarchy.function`, or "non-zero-average".
    data : Table, DataFrame or list of baskets, optional
        The mined data. If given, items are resolved against it and the rules are recounted.
        Row weights must be whole numbers, and each row counts that many times.
    dimension : str, optional
        The dimension that gives Sensitivity. Defaults to the maximum over all dimensions.
    min_lift : float, optional
        Rules with a lower lift get a Sensitivity of 0.
    threshold : float, optional
        Adds the column Status. Only the rules that are "Publishable" may be published. The others
        are "Sensitive" (this Sensitivity or more), a "Specific form" of such a rule, have a
        "Sensitive value" (rated this much or more), or are "Revealing" (their measures would
        help to compute one of the former).

    Returns
    -------
    Table
        The rules in their input order, with a column for each dimension and Sensitivity.

    Raises
    ------
    PrivacyError
        If `rules` is not a table of rules, or the text of a rule is ambiguous.
    """
    function = resolve_function(function, hierarchy)
    policy = Policy(MAX_RATING if threshold is None else threshold, function, dimension, min_lift)
    if isinstance(rules, str | PathLike):
        rules = read_rules_file(rules)
    table = None if data is None else to_table(data)
    job = ScoringJob(rules, hierarchy, table, scale_progress(progress, 0, 0.9))
    for note in job.notes:
        warnings.warn(note, stacklevel=2)
    scored = job.apply_policy(policy)
    if threshold is None:
        return scored.to_table()
    classification = classify_rules(job.rules, scored.scores, (), scale_progress(progress, 0.9, 1))
    return scored.to_table(classification.status)
