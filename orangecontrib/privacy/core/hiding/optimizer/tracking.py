"""The rules that the optimizer tracks: all that edits could tip, or a sample of them."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np

from ...data.itemsets import stack_members
from ...data.transactions import Transactions
from ...mining.lattice import TooManyPatterns, mine_rules
from ...rules.ruleset import Rules
from ...rules.thresholds import Thresholds
from ...utils.arrays import find_sorted
from ...utils.progress import Progress
from ..bound import find_unavoidable_losses
from ..problem import HidingProblem
from ..verification import count_blank_rows
from .limits import CountLimits
from .objective import Objective

# Weak rules are tracked down to these shares of the thresholds, since edits may strengthen them.
CONFIDENCE_FACTOR, SUPPORT_FACTOR = 0.7, 0.9
MAX_TRACKED_RULES, MAX_SENSITIVE_RULES = 150_000, 20_000
# With a smaller sample of the rules, the search is kept brief.
MIN_FULL_SEARCH_FRACTION = 0.45
# A rule that a repair restores is hidden deeper by about this share of its rows.
EXTRA_ROW_SHARE = 0.05


def mine_nearby_rules(problem: HidingProblem, data: Transactions, progress: Progress) -> Rules:
    """Return the rules of `data` that are strong at the target, or that edits could make so."""
    target = problem.target
    # Mined first, since the lower thresholds may give many times as many.
    rules = mine_rules(data, target, progress)
    if len(rules) > MAX_TRACKED_RULES:
        return rules
    lower = Thresholds(
        target.support * (1 if problem.only_deletes else SUPPORT_FACTOR),
        target.confidence and target.confidence * CONFIDENCE_FACTOR,
    )
    try:
        return mine_rules(data, lower, progress)
    except TooManyPatterns:
        return rules


@dataclass(frozen=True, eq=False)
class TrackedRules:
    """Rules counted in `problem.data`, with one entry for each in the arrays.

    Attributes
    ----------
    is_sensitive, is_root : array of bool
        A root is sensitive in its own right, not as a more specific form.
    is_hard : array of bool
        Roots that a release still showed. Any of their items may be a victim.
    weights : array
        -1 for a rule that should stay strong, 1 for one that should stay weak, otherwise 0.
    extra_rows : array
        The rows that a recipient's repairs may add to a sensitive rule.
    fraction : float
        The share of the itemsets whose non-sensitive rules are tracked.
    limits, limit_counts : optional
        Further constraints, with the counts of their itemsets.
    """

    problem: HidingProblem
    rules: Rules
    is_sensitive: np.ndarray
    is_root: np.ndarray
    is_hard: np.ndarray
    weights: np.ndarray
    extra_rows: np.ndarray
    blank_row_count: int
    fraction: float
    limits: CountLimits | None = None
    limit_counts: np.ndarray | None = None

    @classmethod
    def from_rules(cls, problem: HidingProblem, rules: Rules, progress: Progress) -> Self:
        fraction = min(1, MAX_TRACKED_RULES / max(1, len(rules)))
        others = rules[_sample_rules(rules, fraction)].drop_unused_itemsets()
        is_sensitive = problem.is_sensitive(others, progress)
        selected = None
        if is_sensitive.sum() / fraction <= 5 * MAX_SENSITIVE_RULES:
            if fraction == 1:
                sensitive = others[is_sensitive]
            else:
                sensitive = rules[problem.is_sensitive(rules, progress)]
            selected = _select_sensitive_rules(problem, sensitive.drop_unused_itemsets(), progress)
        if selected is None or len(selected[0]) > MAX_SENSITIVE_RULES:
            selected = _select_minimal_itemsets(problem, rules, progress)
        sensitive, is_root = selected
        others = others[~is_sensitive]
        others = others[~find_unavoidable_losses(problem, others, progress)]
        rules = Rules.merge(sensitive, others)
        return cls(
            problem,
            rules,
            is_sensitive=np.arange(len(rules)) < len(sensitive),
            is_root=np.pad(is_root, (0, len(others))),
            is_hard=np.zeros(len(rules), dtype=bool),
            weights=np.pad(_compute_weights(problem, others), (len(sensitive), 0)),
            extra_rows=np.zeros(len(rules), dtype=np.int64),
            blank_row_count=count_blank_rows(problem.data),
            fraction=fraction,
        )

    @property
    def is_heavily_sampled(self) -> bool:
        return self.fraction < MIN_FULL_SEARCH_FRACTION

    @property
    def item_losses(self) -> np.ndarray:
        """About how many of the rules that should stay strong contain each item."""
        return self.rules[self.weights < 0].count_items() / self.fraction

    def find_violated_rules(self, data: Transactions, progress: Progress) -> Rules:
        """Return the sensitive rules that the objective would count as strong in `data`."""
        rules = self.rules[self.is_sensitive].recount(data, progress)
        count = rules.count + self.extra_rows[self.is_sensitive]
        row_count = data.n_rows - self.blank_row_count
        return rules[self.problem.target.is_strong(count, rules.left_count, row_count)]

    def add_trial_rules(self, trial_rules: Rules, progress: Progress) -> Self:
        """Also track the rules of a trial release that are weak in the data."""
        trial_rules = trial_rules.recount(self.problem.data, progress)
        new = trial_rules[~trial_rules.is_strong(self.problem.target)]
        new = new[new.find_in(self.rules) < 0]
        is_sensitive = self.problem.is_sensitive(new, progress)
        is_tracked = is_sensitive | _sample_rules(new, self.fraction)
        return self._append_rules(new[is_tracked], is_sensitive[is_tracked])

    def add_hard_rules(self, rules: Rules, progress: Progress) -> Self:
        """Track `rules`, which a release still showed, as hard roots."""
        new = rules[rules.find_in(self.rules) < 0].recount(self.problem.data, progress)
        tracked = self._append_rules(new, np.ones(len(new), dtype=bool))
        is_added = tracked.rules.find_in(rules) >= 0
        return replace(
            tracked,
            is_sensitive=tracked.is_sensitive | is_added,
            is_root=tracked.is_root | is_added,
            is_hard=tracked.is_hard | is_added,
            weights=np.where(is_added, 0, tracked.weights),
        )

    def add_extra_rows(self, restored: Rules) -> Self:
        """Hide deeper the rules that a recipient's repairs `restored`."""
        min_count = self.problem.target.get_min_count(self.problem.data.n_rows)
        typical_count = np.sqrt(min_count * np.maximum(self.rules.count, min_count))
        step = np.ceil(EXTRA_ROW_SHARE * typical_count).astype(int) + self.extra_rows // 2
        is_restored = self.rules.find_in(restored) >= 0
        return replace(self, extra_rows=self.extra_rows + is_restored * step)

    def build_objective(self, fraction: float) -> Objective:
        """Build the objective of all constraints and about `fraction` of the other rules."""
        fraction = min(fraction, MAX_TRACKED_RULES / max(1, int(np.count_nonzero(self.weights))))
        is_sampled = _sample_rules(self.rules, fraction * self.fraction)
        others = np.flatnonzero((self.weights != 0) & is_sampled)
        rules = self.rules[
            np.append(others, np.flatnonzero(self.is_sensitive))
        ].drop_unused_itemsets()
        limits = None
        if self.limits and self.limit_counts is not None:
            limits = self.limits.shift_indices(len(rules.itemsets))
            members = stack_members(rules.itemsets.members, self.limits.members)
            counts = np.append(rules.itemsets.counts, self.limit_counts)
            rules = replace(rules, itemsets=replace(rules.itemsets, members=members, counts=counts))
        return Objective(
            self.problem,
            rules[: len(others)],
            self.weights[others],
            rules[len(others) :],
            self.extra_rows[self.is_sensitive],
            self.blank_row_count,
            limits,
        )

    def _append_rules(self, new: Rules, is_sensitive: np.ndarray) -> Self:
        return replace(
            self,
            rules=Rules.merge(self.rules, new),
            is_sensitive=np.append(self.is_sensitive, is_sensitive),
            is_root=np.pad(self.is_root, (0, len(new))),
            is_hard=np.pad(self.is_hard, (0, len(new))),
            weights=np.append(self.weights, ~is_sensitive * _compute_weights(self.problem, new)),
            extra_rows=np.pad(self.extra_rows, (0, len(new))),
        )


def _sample_rules(rules: Rules, fraction: float) -> np.ndarray:
    """Return a mask of the rules of about `fraction` of the itemsets, chosen by a hash."""
    item_hashes = np.random.default_rng(0).random(len(rules.items))
    return (rules.itemsets.gather_values(item_hashes * 1000).sum(axis=1) % 1 < fraction)[
        rules.union
    ]


def _compute_weights(problem: HidingProblem, rules: Rules) -> np.ndarray:
    return np.where(rules.is_strong(problem.thresholds), -1, 1)


def _select_sensitive_rules(
    problem: HidingProblem, sensitive: Rules, progress: Progress
) -> tuple[Rules, np.ndarray]:
    """Return the `sensitive` rules that need a constraint, and a mask of the roots among them."""
    is_root = (sensitive.find_in(problem.sensitive) >= 0) | problem.is_flagged(sensitive)
    # A rule that is too weak to be tracked may have a more specific form that is strong.
    is_root[~is_root] = ~sensitive[~is_root].is_specific_form_of(sensitive[is_root], progress)
    is_needed = ~_find_implied_rules(sensitive)
    return sensitive[is_needed], is_root[is_needed]


def _select_minimal_itemsets(
    problem: HidingProblem, rules: Rules, progress: Progress
) -> tuple[Rules, np.ndarray]:
    """Replace very many sensitive rules by the minimal itemsets that must become infrequent.

    So many specific forms come from a support of a few rows, where lowering confidence cannot
    hide them all. Each itemset is returned as the antecedent of a rule with no consequent.
    """
    min_count = problem.target.get_min_count(problem.data.n_rows)
    frequent = np.flatnonzero(rules.itemsets.counts >= min_count)[1:]
    itemsets = Rules(rules.itemsets, frequent, np.zeros_like(frequent), frequent)
    # Edits could make a new rule of any itemset that the policy flags.
    strong = rules[rules.is_strong(problem.target)]
    flagged = [subset[problem.is_flagged(subset)] for subset in (itemsets, strong)]
    merged = reduce(Rules.merge, flagged, problem.sensitive[problem.sensitive.count >= min_count])
    indices = np.unique(merged.union)
    pending = Rules(merged.itemsets, indices, indices, np.zeros_like(indices))
    minimal = [indices[:0]]
    while len(pending):
        sizes = merged.itemsets.sizes[pending.union]
        shortest, pending = pending[sizes == sizes.min()], pending[sizes > sizes.min()]
        minimal.append(shortest.union)
        pending = pending[~pending.is_specific_form_of(shortest, progress)]
    indices = np.concatenate(minimal)
    is_root = np.ones(len(indices), dtype=bool)
    return Rules(merged.itemsets, indices, indices, np.zeros_like(indices)), is_root


def _find_implied_rules(rules: Rules) -> np.ndarray:
    """Return a mask of the rules that are weak whenever one with a single consequent is."""
    right = rules.right_members
    is_single = (right >= 0).sum(axis=1) == 1
    if not is_single.any():
        return is_single
    keys = rules.left[:, None].astype(np.int64) * len(rules.items) + right
    is_found = find_sorted(keys.ravel(), np.sort(keys[is_single, 0])).reshape(keys.shape) >= 0
    return (is_found & (right >= 0)).any(axis=1) & ~is_single
