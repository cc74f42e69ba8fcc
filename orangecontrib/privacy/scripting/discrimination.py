"""`find_discrimination`: the contexts in which a protected group has an adverse outcome."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from Orange.data import Table

from ..core.data.itemsets import Itemsets
from ..core.discrimination.search import (
    NO_PROXY,
    Findings,
    find_disparities,
    find_matching_rows,
)
from ..core.rules.parsing import Vocabulary
from ..core.rules.ruleset import Rules
from ..core.rules.thresholds import Thresholds
from ..core.utils.errors import PrivacyError
from ..core.utils.names import MIN_SIMILARITY, find_nearest_names, fold_name
from ..core.utils.progress import Progress, ignore_progress, scale_progress
from ..tables.cells import format_names
from ..tables.columns import ColumnAnalysis
from ..tables.data import expand_weights, to_checked_transactions, to_transactions
from ..tables.inputs import TableLike, to_table
from ..tables.randomized import get_randomization
from ..tables.rules import build_rules_table, escape_formulas, set_thresholds
from .hierarchy import Hierarchy

MIN_ETHICS_RATING = 5


@dataclass(frozen=True, eq=False)
class DiscriminationResult:
    """`findings`, `rules` and `table` have a row for each listed rule."""

    findings: Findings
    rules: Rules
    table: Table
    redundant_count: int  # the number of rules that `non_redundant` removed
    notes: list[str]


class DiscriminationJob:
    """A table prepared for the search. `labels` names the values that occur in it."""

    def __init__(self, table: Table, progress: Progress = ignore_progress) -> None:
        if get_randomization(table):
            raise PrivacyError("The baskets are randomized, so their rates would be false.")
        expanded = expand_weights(table)
        analysis = ColumnAnalysis.from_table(expanded, progress)
        self._table = table
        self._data = data = to_checked_transactions(analysis.encode_table(expanded))
        self._rows = data if expanded is table else to_transactions(analysis.encode_table(table))
        self._vocabulary = Vocabulary(data.items)
        self.labels = [data.items[item].label for item in np.flatnonzero(data.item_counts)]

    def propose_groups(self, hierarchy: Hierarchy, outcome: str) -> list[str]:
        """Return the values with a high Ethics rating, except those in the outcome's column."""
        data, dimensions = self._data, [fold_name(name) for name in hierarchy.dimensions]
        if "ethics" not in dimensions:
            return []
        ratings = hierarchy.rate_unlisted(data.items)[0].rate_items(data.items)
        is_proposed = ratings[:, dimensions.index("ethics")] >= MIN_ETHICS_RATING
        if outcome in self.labels:
            is_proposed &= ~self._find_column_items(self._resolve_item(outcome))
        return [data.items[i].label for i in np.flatnonzero(is_proposed & (data.item_counts > 0))]

    def find_disparities(
        self,
        protected: Sequence[str],
        outcome: str,
        thresholds: Thresholds,
        indirect: bool,
        non_redundant: bool,
        progress: Progress = ignore_progress,
    ) -> DiscriminationResult:
        """Run the search. `find_discrimination` documents the parameters."""
        data, outcome_item = self._data, self._resolve_item(outcome)
        groups = list(dict.fromkeys(map(self._resolve_item, protected)))
        if self._find_column_items(outcome_item)[groups].any():
            raise PrivacyError(
                f"The outcome “{outcome}” and a protected group are in the same column. "
                "Choose an outcome from another column."
            )
        step = scale_progress(progress, 0, 0.9)
        found = find_disparities(data, groups, outcome_item, thresholds, indirect, step)
        findings = found[~found.is_redundant] if non_redundant else found
        rules = findings.to_rules(data, outcome_item)
        step = scale_progress(progress, 0.9, 1)
        table = build_rules_table(rules, thresholds, self._build_columns(findings), step)
        if not thresholds.confidence:
            # At a confidence of 0, Hide Rules could only make the rules infrequent.
            percents = 100 * rules.count // np.maximum(rules.left_count, 1)
            percents = percents[rules.is_strong(thresholds)]
            lowest = Thresholds(thresholds.support, min(percents.tolist(), default=0) / 100)
            set_thresholds(table, lowest, guessed=True)
        notes = self._describe_limits(found, thresholds)
        return DiscriminationResult(findings, rules, table, len(found) - len(findings), notes)

    def select_rows(self, rules: Rules) -> Table:
        """Return the rows of the original table that contain both sides of any of `rules`."""
        rows = self._rows.reindex(rules.items)
        return self._table[np.flatnonzero(find_matching_rows(rows, rules.union_members))]

    def _resolve_item(self, text: str) -> int:
        """Return the index of the item named `text`, which must occur in some row."""
        if not isinstance(text, str):
            raise PrivacyError(f'Name a value as text, such as "sex=Female", not {text!r}.')
        item = self._vocabulary.find_item(text, allow_aliases=True)
        if item is not None and self._data.item_counts[index := self._data.items.index(item)]:
            return index
        ((nearest, similarity),) = find_nearest_names([text], self.labels)
        hint = f" Did you mean “{self.labels[nearest]}”?" if similarity >= MIN_SIMILARITY else ""
        raise PrivacyError(f"No row of the data has the value “{text}”.{hint}")

    def _find_column_items(self, item: int) -> np.ndarray:
        """Return a mask of `item` and the other values of its column."""
        columns = self._data.item_columns
        return columns == columns[item] if columns[item] >= 0 else np.arange(len(columns)) == item

    def _build_columns(self, findings: Findings) -> dict[str, np.ndarray]:
        disparities, columns = findings.disparities, {}
        for name, estimate in (
            ("Extended Lift", disparities.extended_lift),
            ("Risk Difference", disparities.risk_difference),
            ("Risk Ratio", disparities.risk_ratio),
            ("Selection Ratio", disparities.selection_ratio),
        ):
            for suffix, values in zip(("", " Low", " High"), estimate, strict=True):
                # Orange's tables do not allow infinity.
                columns[name + suffix] = np.where(np.isinf(values), np.nan, values)
        items = self._data.items
        labels = escape_formulas(np.array([*(item.label for item in items), ""], dtype=object))
        return columns | {
            "P-value": findings.p_value,
            "Significant": findings.is_significant,
            "Fails Four-Fifths": disparities.fails_four_fifths,
            "Redundant": findings.is_redundant,
            "Group Rate": disparities.group_rate.value,
            "Other Rate": disparities.other_rate.value,
            "Group Size": disparities.group_size,
            "Other Size": disparities.other_size,
            "Protected Share": findings.protected_share,
            "Protected Group": labels[findings.group],
            "Proxy": labels[findings.proxy],
            "Context": escape_formulas(
                Itemsets.from_members(items, findings.context).format_labels()
            ),
        }

    def _describe_limits(self, findings: Findings, thresholds: Thresholds) -> list[str]:
        """Return warnings on the groups whose lack of findings is no evidence of fairness."""
        overall = findings[(findings.proxy == NO_PROXY) & (findings.context < 0).all(axis=1)]
        counts, min_count = overall.disparities, thresholds.get_min_count(self._data.n_rows)
        is_comparable = (counts.group_size > 0) & (counts.other_size > 0)
        problems = {
            "Too few rows to search the contexts of {}. Lower the support to search them.": (
                is_comparable & (counts.group_adverse < min_count)
            ),
            "No comparison is possible for {}: the group, or the rest, has no row with a known "
            "outcome.": ~is_comparable,
        }
        return [
            text.format(format_names([self._data.items[i].label for i in overall.group[mask]]))
            for text, mask in problems.items()
            if mask.any()
        ]


def find_discrimination(
    data: TableLike,
    protected: Iterable[str] | str | None = None,
    outcome: str = "",
    support: float = 0.05,
    confidence: float = 0.0,
    *,
    hierarchy: Hierarchy | None = None,
    indirect: bool = True,
    non_redundant: bool = False,
    progress: Progress = ignore_progress,
) -> Table:
    """Compare how often protected groups and the other rows have an outcome, in each context.

    A disparity is evidence to look into, not proof of a cause.

    Parameters
    ----------
    data : Table, DataFrame or list of baskets
        Numeric columns are binned as in `hide`. Row weights must be whole numbers.
    protected : str or sequence of str, optional
        Values such as "sex=Female". Each is compared with all other values of its column.
    outcome : str
        The adverse outcome, such as "loan=Denied".
    support, confidence : float
        The thresholds of the rules `group, context → outcome`, as fractions. The rule with the
        empty context is always included.
    hierarchy : Hierarchy, optional
        Without `protected`, the groups are the values with an Ethics rating of 5 or more.
    indirect : bool
        Add the significant rules that name no protected value, but a proxy for one.
    non_redundant : bool
        Return only the contexts that add to the more general ones, as the widget does by default.

    Returns
    -------
    Table
        Rules, with the columns of `mine` and "Extended Lift", "Risk Difference", "Risk Ratio"
        and "P-value". The page of Find Discrimination in the manual lists the other columns.
        The thresholds are stored for `hide`, with the weakest rule's confidence in place of 0.

    References
    ----------
    Pedreschi, Ruggieri and Turini: Discrimination-aware data mining (KDD 2008), and Measuring
    discrimination in socially-sensitive decision records (SDM 2009).
    """
    thresholds = Thresholds(support, confidence or 0.0)
    if not outcome:
        raise PrivacyError('outcome must name the adverse outcome, such as "loan=Denied".')
    job = DiscriminationJob(to_table(data), scale_progress(progress, 0, 0.1))
    if protected is None:
        protected = [] if hierarchy is None else job.propose_groups(hierarchy, outcome)
    groups = [protected] if isinstance(protected, str) else list(protected)
    if not groups:
        raise PrivacyError(
            'protected must name a group, such as "sex=Female", unless hierarchy gives a value '
            f"an Ethics rating of {MIN_ETHICS_RATING} or more."
        )
    step = scale_progress(progress, 0.1, 1)
    result = job.find_disparities(groups, outcome, thresholds, indirect, non_redundant, step)
    for note in result.notes:
        warnings.warn(note, stacklevel=2)
    return result.table
