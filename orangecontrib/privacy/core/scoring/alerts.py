"""The rated values that cause alerts, and the user's decisions on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..data.containment import find_subsets
from ..data.itemsets import ITEM_SEPARATOR, Itemsets, normalize_members, pad_itemsets
from ..data.transactions import Item
from ..rules.ruleset import ARROW, Rules
from ..utils.progress import Progress
from .functions import Scores

# The sorted item labels of the antecedent and of the consequent; independent of item indices.
type RuleKey = tuple[tuple[str, ...], tuple[str, ...]]


class Scope(NamedTuple):
    """The rules that a decision applies to, by item labels.

    Without a `value`, it is the one `rule`. With a `value`, it is the alerts that this value
    causes in `rule` and its more specific forms, or in all rules if `rule` is empty.
    """

    rule: RuleKey = ((), ())
    value: str = ""

    @property
    def rule_label(self) -> str:
        return ARROW.join(ITEM_SEPARATOR.join(side) for side in self.rule if side)

    @property
    def description(self) -> str:
        if not self.value:
            return self.rule_label
        if not self.rule_label:
            return f"All rules with {self.value}"
        return f"{self.rule_label}, and its more specific forms, for {self.value}"


class Decision(NamedTuple):
    """Marks the rules in `scope` as sensitive if `is_marked`, and else dismisses their alerts."""

    scope: Scope
    is_marked: bool
    reason: str = ""


@dataclass(frozen=True, eq=False)
class Causes:
    """Pairs of a rule and an item for which it is an alert, as indices into the rules and items.

    `decision_indices` has the narrowest decision with a `Scope.value` that applies, or -1.
    """

    rule_indices: np.ndarray
    item_indices: np.ndarray
    decision_indices: np.ndarray


def find_causes(
    rules: Rules, scores: Scores, decisions: Sequence[Decision], progress: Progress
) -> Causes:
    """Return the causes of all alerts, and those that a decision to mark a value adds.

    An alert is caused by its values that reach the threshold, or else by its highest rated ones.
    """
    rule_indices = np.flatnonzero(scores.needs_decision)
    ratings = np.append(scores.item_ratings, -1)[rules[rule_indices].union_members]
    cutoffs = np.minimum(ratings.max(axis=1, initial=0), scores.threshold)
    rows, columns = np.nonzero(ratings >= cutoffs[:, None])
    rule_indices = rule_indices[rows]
    item_indices = rules.itemsets.members[rules.union[rule_indices], columns]

    labels = {item.label: index for index, item in enumerate(rules.items)} if decisions else {}
    ranked = [
        index
        for index, (scope, *_) in enumerate(decisions)
        if scope.value and labels.keys() >= {scope.value, *scope.rule[0], *scope.rule[1]}
    ]
    if not ranked:
        return Causes(rule_indices, item_indices, np.full(len(rule_indices), -1))
    ranked.sort(key=lambda i: (sum(map(len, decisions[i].scope.rule)), decisions[i].is_marked))
    scopes = [decisions[index].scope for index in ranked]
    values = np.array([labels[scope.value] for scope in scopes])
    is_marked = np.array([decisions[index].is_marked for index in ranked])

    # A mark holds even if the rating of its value is lowered later.
    has_mark = np.isin(rules.itemsets.members, values[is_marked])[rules.union]
    rows, columns = np.nonzero(has_mark & scores.meets_min_lift[:, None])
    marked_keys = rows * len(rules.items) + rules.itemsets.members[rules.union[rows], columns]
    alert_keys = rule_indices * len(rules.items) + item_indices
    keys = np.union1d(alert_keys, marked_keys)
    rule_indices, item_indices = np.divmod(keys, len(rules.items))

    left, right = (
        pad_itemsets([labels[label] for label in scope.rule[side]] for scope in scopes)
        for side in (0, 1)
    )
    patterns = _encode_patterns(rules.items, left, right, values)
    causes = encode_causes(rules[rule_indices], item_indices)
    ranks = np.full(len(keys), -1)
    np.maximum.at(ranks, *find_subsets(causes, patterns, progress).nonzero())
    is_kept = np.isin(keys, alert_keys) | np.append(is_marked, False)[ranks]
    return Causes(
        rule_indices[is_kept], item_indices[is_kept], np.append(ranked, -1)[ranks[is_kept]]
    )


def encode_causes(rules: Rules, item_indices: np.ndarray) -> Itemsets:
    """Encode each rule with its item, so that a superset is a specific form with the same item."""
    return _encode_patterns(rules.items, rules.left_members, rules.right_members, item_indices)


def _encode_patterns(
    items: Sequence[Item], left: np.ndarray, right: np.ndarray, values: np.ndarray
) -> Itemsets:
    """Return itemsets over three copies of `items`: for the value, and for each side."""
    parts = enumerate((values[:, None], left, right))
    members = np.hstack([np.where(part < 0, -1, part + copy * len(items)) for copy, part in parts])
    return Itemsets.from_members(3 * tuple(items), normalize_members(members))
