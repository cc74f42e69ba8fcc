"""One run of the miner: encoding the columns, mining, selecting and withholding."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from Orange.data import Table

from ..core.data.transactions import Item, Transactions
from ..core.hierarchy.tree import MAX_RATING
from ..core.mining.constraints import ItemConstraints, parse_item_names
from ..core.mining.lattice import Lattice, mine_lattice, to_itemset_rules
from ..core.mining.significance import compute_critical_values, compute_improving_p_values
from ..core.randomization.estimation import describe_row_mismatch, mine_estimated
from ..core.randomization.operators import Randomization
from ..core.rulemap.redundancy import find_redundant_rules
from ..core.rules.ruleset import Rules
from ..core.rules.thresholds import Thresholds
from ..core.scoring.triage import Status, classify_rules
from ..core.utils.errors import PrivacyError
from ..core.utils.names import fold_name
from ..core.utils.progress import Progress, ignore_progress, scale_progress
from ..tables.columns import ColumnAnalysis
from ..tables.data import expand_weights, list_items, to_checked_transactions
from ..tables.randomized import get_randomization
from ..tables.rules import WITHHELD, build_rules_table
from .mining_options import (
    ALL_ITEMSETS,
    CLOSED_ITEMSETS,
    ITEMSET_STAGE,
    RULE_STAGE,
    MiningOptions,
)
from .scoring import build_score_columns
from .secrets import list_rated_values

P_VALUE = "P-value"

_ABSENT_VALUES = {"0", "0.0", "no", "false", "none", "absent"}
# These mean absence only in a column that has the opposite: F may be female, and N north.
_OPPOSITE_VALUES = {"f": "t", "n": "y"}


@dataclass(frozen=True, eq=False)
class MinedPatterns:
    """Rules or itemsets with their extra columns, and the numbers that were filtered out."""

    rules: Rules
    thresholds: Thresholds
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    sensitive_count: int = 0
    specific_count: int = 0
    revealing_count: int = 0  # their measures would determine those of a withheld pattern
    low_confidence_count: int = 0  # under the confidence that `top_confidence` requires
    uncertain_count: int = 0  # estimates that do not exceed the thresholds significantly
    unselected_counts: dict[str, int] = field(default_factory=dict)  # by the option they fail

    @property
    def withheld_count(self) -> int:
        protected_count = self.sensitive_count + self.specific_count
        return protected_count + self.revealing_count + self.low_confidence_count

    def select_patterns(self, mask: np.ndarray) -> Self:
        """Return the patterns in `mask`, with their columns."""
        columns = {name: column[mask] for name, column in self.columns.items()}
        return replace(self, rules=self.rules[mask], columns=columns)

    def describe_uncertain(self) -> str:
        """Return a sentence on the estimates that were too uncertain, or "" if there were none."""
        if not self.uncertain_count:
            return ""
        return (
            f"{self.thresholds.pattern_name.capitalize()}s left out as too uncertain: "
            f"{self.uncertain_count:,}. They may reach the thresholds only because of the noise."
        )

    def to_table(self, progress: Progress = ignore_progress) -> Table:
        table = build_rules_table(self.rules, self.thresholds, self.columns, progress)
        if self.withheld_count:
            table.attributes[WITHHELD] = str(self.withheld_count)
        return table


class MiningJob:
    """One run of the miner. `patterns` has the result, and `notes` the warnings on the inputs.

    `analysis` has the bins of the numeric columns, and `items` the items that could be mined.
    """

    def __init__(
        self, data: Table, options: MiningOptions, progress: Progress = ignore_progress
    ) -> None:
        self.options, self.policy = options, options.create_policy()
        self.notes: list[str] = []
        self.precision_note = ""
        self.pruned_items: list[Item] = []
        self.complementary_items: list[Item] = []
        self.item_sensitivity: np.ndarray | None = None
        self._ratings: np.ndarray | None = None
        self._lattice: Lattice | None = None  # None for randomized data
        text = get_randomization(data) if options.randomization is None else options.randomization
        self.randomization = Randomization.parse(text) if text.strip() else None
        if self.randomization and (
            options.significant or options.non_redundant or options.itemsets != ALL_ITEMSETS
        ):
            raise PrivacyError(
                "Randomized data gives only estimates. Significant or non-redundant rules, and "
                "closed or maximal itemsets, need exact counts."
            )
        data = expand_weights(data)
        self.analysis = self._analyze_columns(data, scale_progress(progress, 0, 0))
        view = self.analysis.encode_table(data)
        if len(data) and not list_items(view):
            raise PrivacyError("There is nothing to mine: the data has only identifiers or text.")
        rows = to_checked_transactions(view)
        self.items = rows.items
        self._constraints = None
        if any(options.constraint_texts):
            self._constraints = ItemConstraints.from_texts(rows.items, *options.constraint_texts)

        is_dropped = (
            _find_absent_items(rows) if options.skip_absent else np.zeros(rows.n_items, bool)
        )
        if self.policy and (hierarchy := options.hierarchy) is not None:
            step = scale_progress(progress, 0, 0.05)
            hierarchy, notes = hierarchy.fit_to_data(data, rows.items, step)
            self.notes += notes
            self._ratings = hierarchy.rate_items(rows.items)
            self.item_sensitivity = self.policy.get_sensitivity(self._ratings, hierarchy.dimensions)
            if options.stage == ITEMSET_STAGE and options.threshold is not None:
                # Under highest-value, an itemset is sensitive if and only if one of its items is.
                is_pruned = (self.item_sensitivity >= options.threshold) & ~is_dropped
                self.pruned_items = [rows.items[item] for item in np.flatnonzero(is_pruned)]
                min_count = options.thresholds.get_min_count(rows.n_rows)
                complements = _find_complementary_items(rows, is_pruned, is_dropped, min_count)
                self.complementary_items = [rows.items[item] for item in complements]
                is_dropped |= is_pruned
                is_dropped[complements] = True
        self._rows = rows.clear_items(is_dropped)
        if self.randomization and (note := describe_row_mismatch(self.randomization, rows.n_rows)):
            self.notes.append(note)

        mined, is_confirmed = self._mine_rules(
            options.thresholds, scale_progress(progress, 0.05, 0.6)
        )
        self._itemsets = mined.rules.itemsets
        self._is_itemset_selected = np.full(len(self._itemsets), self._constraints is None)
        is_selected = np.ones(len(mined.rules), dtype=bool)
        if self._constraints:
            is_selected = self._constraints.find_allowed_rules(mined.rules)
            self._is_itemset_selected[mined.rules.union[is_selected]] = True
        mined, is_selected = self._select_rules(
            mined, is_selected, scale_progress(progress, 0.6, 0.8)
        )
        self.patterns, self._protected_itemsets = self._filter_patterns(
            mined, is_selected, is_confirmed, [], scale_progress(progress, 0.8, 1)
        )

    @property
    def limits_itemsets(self) -> bool:
        """Whether `find_itemsets` returns only the supports that the published rules state."""
        return bool(len(self._protected_itemsets) and self._rows.attributes)

    def find_itemsets(self, progress: Progress = ignore_progress) -> MinedPatterns:
        """Return the frequent itemsets, except those from which a sensitive rule follows.

        With constraints on the items, these are only the itemsets of the rules that satisfy them.
        """
        thresholds = Thresholds(self.options.thresholds.support, None)
        mined, is_confirmed = MinedPatterns(to_itemset_rules(self._itemsets), thresholds), None
        if self.randomization:
            # The lattice is the same, but itemsets have their own errors and significance test.
            mined, is_confirmed = self._mine_rules(thresholds, scale_progress(progress, 0, 0))
        is_selected = self._is_itemset_selected[mined.rules.union]
        if self.limits_itemsets:
            # Any count that the published rules do not state could complete a subtraction.
            rules = self.patterns.rules
            is_selected &= np.isin(mined.rules.union, [rules.union, rules.left, rules.right])
        protected = self._protected_itemsets
        return self._filter_patterns(mined, is_selected, is_confirmed, protected, progress)[0]

    def _analyze_columns(self, data: Table, progress: Progress) -> ColumnAnalysis:
        """Classify the columns as `hide` does. A column is not binned if a value of it is named."""
        if self.randomization:
            return ColumnAnalysis({}, {})
        analysis = ColumnAnalysis.from_table(data, progress)
        if self.options.hierarchy is not None:
            analysis = analysis.with_named_values(data, list_rated_values(self.options.hierarchy))
        if analysis.bins and any(self.options.constraint_texts):
            texts = [text for texts in self.options.constraint_texts for text in texts]
            named = parse_item_names(texts, list_items(analysis.encode_table(data)))
            analysis = analysis.with_named_values(data, named)
        return analysis

    def _mine_rules(
        self, thresholds: Thresholds, progress: Progress
    ) -> tuple[MinedPatterns, np.ndarray | None]:
        """Return the patterns and, for randomized data, a mask of the confirmed ones."""
        options, data, constraints = self.options, self._rows, self._constraints
        limits = options.max_antecedent, options.max_consequent
        if self.randomization:
            estimated = mine_estimated(data, self.randomization, thresholds, progress, *limits)
            self.precision_note = estimated.note
            patterns = MinedPatterns(estimated.rules, thresholds, estimated.columns)
            return patterns, estimated.is_confirmed
        rows = right_items = None
        # Withholding needs all rules, since an allowed rule may reveal one that is not allowed.
        if constraints and (options.threshold is None or options.stage != RULE_STAGE):
            data = data.clear_items(~(constraints.allowed_left | constraints.allowed_right))
            rows, right_items = constraints.find_rows(data), constraints.allowed_right
        self._lattice, rules = mine_lattice(data, thresholds, progress, *limits, rows, right_items)
        return MinedPatterns(rules, thresholds), None

    def _select_rules(
        self, mined: MinedPatterns, is_allowed: np.ndarray, progress: Progress
    ) -> tuple[MinedPatterns, np.ndarray]:
        """Narrow the mask `is_allowed` by `lift`, `non_redundant` and `significant`."""
        rules, options, is_selected = mined.rules, self.options, is_allowed.copy()
        columns, counts = dict(mined.columns), {}

        def apply_mask(name: str, mask: np.ndarray) -> None:
            counts[name] = int((is_selected & ~mask).sum())
            is_selected[~mask] = False

        if options.lift:
            apply_mask("lift", rules.lift >= options.lift)
        if options.non_redundant:
            # Ranks compare confidences exactly, without the tolerance for rounded measures.
            ranks = np.unique(rules.confidence, return_inverse=True)[1]
            step = scale_progress(progress, 0, 0.3)
            apply_mask("non_redundant", ~find_redundant_rules(rules, ranks, 0 * ranks, step))
        if options.significant and self._lattice:
            columns[P_VALUE] = p_values = np.ones(len(rules))
            p_values[is_selected] = compute_improving_p_values(
                self._lattice, rules[is_selected], scale_progress(progress, 0.3, 1)
            )
            sizes = rules.itemsets.sizes
            critical_values = compute_critical_values(
                self._rows,
                mined.thresholds.get_min_count(rules.n_rows),
                sizes.max(),
                options.max_antecedent,
                options.max_consequent,
            )
            apply_mask("significant", p_values <= critical_values[sizes[rules.union]])
        return replace(mined, columns=columns, unselected_counts=counts), is_selected

    def _filter_patterns(
        self,
        mined: MinedPatterns,
        is_selected: np.ndarray,
        is_confirmed: np.ndarray | None,
        protected_itemsets: np.ndarray | list[int],
        progress: Progress,
    ) -> tuple[MinedPatterns, np.ndarray]:
        """Add scores, and keep the patterns in `is_selected` that are publishable and confirmed.

        `protected_itemsets` are lattice indices to withhold in any case. Also returns the
        lattice indices of all sensitive patterns and their specific forms.
        """
        rules, options, hierarchy = mined.rules, self.options, self.options.hierarchy
        status, is_kept = np.full(len(rules), Status.PUBLISHABLE), is_selected.copy()
        # All patterns are screened, since an unselected sensitive rule has specific forms too.
        if self.policy and hierarchy is not None and self._ratings is not None:
            scores = self.policy.score(rules, self._ratings, hierarchy.dimensions)
            if options.threshold is not None:
                alerts = scores.alerts | np.isin(rules.union, protected_itemsets)
                status = classify_rules(rules, scores._replace(alerts=alerts), (), progress).status
            is_kept &= status < Status.REVEALING
            publishable_count = is_kept.sum()
            low, high = mined.thresholds.confidence, options.top_confidence
            if low is not None and high is not None:
                required = low + (high - low) * scores.sensitivity / MAX_RATING
                is_kept &= rules.confidence >= required - 1e-12
            mined = replace(
                mined,
                columns=mined.columns | build_score_columns(scores, hierarchy),
                sensitive_count=int((status[is_selected] > Status.SPECIFIC).sum()),
                revealing_count=int((status[is_selected] == Status.REVEALING).sum()),
                specific_count=int((status[is_selected] == Status.SPECIFIC).sum()),
                low_confidence_count=int(publishable_count - is_kept.sum()),
            )
        if is_confirmed is not None and not options.include_uncertain:
            mined = replace(mined, uncertain_count=int((is_kept & ~is_confirmed).sum()))
            is_kept &= is_confirmed
        if mined.thresholds.confidence is None and options.itemsets != ALL_ITEMSETS:
            is_kept &= self._find_condensed_itemsets(is_kept)
        if P_VALUE in mined.columns and (status >= Status.REVEALING).any():
            # An exact p-value would give the counts of generalizations that may be withheld.
            exponents = np.ceil(np.log10(np.maximum(mined.columns[P_VALUE], 1e-300)))
            mined = replace(mined, columns=mined.columns | {P_VALUE: 10**exponents})
        return mined if is_kept.all() else mined.select_patterns(is_kept), rules.union[
            status >= Status.SPECIFIC
        ]

    def _find_condensed_itemsets(self, is_kept: np.ndarray) -> np.ndarray:
        """Return a mask of the closed or the maximal itemsets, without the empty set.

        Only supersets in `is_kept` count, so that a missing itemset points at no withheld one.
        """
        assert self._lattice
        superset_counts = self._lattice.compute_superset_counts(np.append(False, is_kept))[1:]
        if self.options.itemsets == CLOSED_ITEMSETS:
            return superset_counts < self._itemsets.counts[1:]
        return superset_counts == 0


def _find_complementary_items(
    rows: Transactions, is_pruned: np.ndarray, is_absent: np.ndarray, min_count: int
) -> list[int]:
    """Return the least frequent other value of each column with only one frequent value left out.

    Otherwise a subtraction would give the pruned counts: `{Female, X} = {X} - {Male, X}`.
    """
    is_frequent, complements = (rows.item_counts >= min_count) & (rows.item_columns >= 0), []
    for column in np.unique(rows.item_columns[is_pruned & is_frequent]):
        values = np.flatnonzero(is_frequent & (rows.item_columns == column))
        others = values[~(is_pruned | is_absent)[values]]
        if len(others) == len(values) - 1 > 0:
            complements.append(int(others[rows.item_counts[others].argmin()]))
    return complements


def _find_absent_items(rows: Transactions) -> np.ndarray:
    """Return a mask of the items that state an absence, such as x=0."""
    names = [(item.attribute, fold_name(item.value)) for item in rows.items]
    known = set(names)
    return np.array(
        [
            bool(column)
            and (value in _ABSENT_VALUES or (column, _OPPOSITE_VALUES.get(value)) in known)
            for column, value in names
        ]
    )
