"""Classification of rules as sensitive or publishable, from alerts and manual decisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ..data.itemsets import pad_itemsets
from ..data.transactions import Item, Transactions
from ..rules.ruleset import Rules
from ..utils.progress import Progress, ignore_progress
from .alerts import Causes, Decision, RuleKey, find_causes
from .disclosure import find_revealed_rules
from .functions import Scores


class Status(IntEnum):
    """Rules from REVEALING upwards are withheld, and those from MARKED upwards are sensitive."""

    PUBLISHABLE = 0
    DISMISSED = 1
    REVEALING = 2  # its measures would help to compute those of a rule with a higher status
    SPECIFIC = 3
    SENSITIVE_VALUE = 4  # scores under the threshold, but has a value that reaches it
    MARKED = 5
    SENSITIVE = 6


STATUS_LABELS = np.array(
    [
        "Publishable",
        "Dismissed",
        "Revealing",
        "Specific form",
        "Sensitive value",
        "Marked",
        "Sensitive",
    ],
    dtype=object,
)


@dataclass(frozen=True, eq=False)
class Classification:
    """The `Status` of each rule, and the state of the review.

    `decision_indices` has, for each rule, the decision that marked or dismissed it, or -1.
    `revealed_indices` has, for each revealing rule, a rule of `withheld` that it reveals, or -1
    if it is revealing because it contains all the items of one.
    """

    status: np.ndarray
    decision_indices: np.ndarray
    is_undecided: np.ndarray
    causes: Causes
    withheld: Rules  # the rules above REVEALING, and the marked ones that were not classified
    revealed_indices: np.ndarray

    def find_revealed_rule(self, rules: Rules, index: int) -> Rules:
        """Return a withheld rule that the revealing rule `rules[index]` helps to compute."""
        if self.revealed_indices[index] >= 0:
            return self.withheld[self.revealed_indices[[index]]]
        item_mask = rules[index : index + 1].count_items() > 0
        return _select_shortest(self.withheld[_find_rules_over_items(self.withheld, item_mask)])

    @property
    def is_publishable(self) -> np.ndarray:
        return self.status < Status.REVEALING


def get_rule_keys(rules: Rules) -> list[RuleKey]:
    """Return the `RuleKey` of each rule."""
    left, right = (
        [tuple(sorted(rules.items[item].label for item in row if item >= 0)) for row in members]
        for members in (rules.left_members.tolist(), rules.right_members.tolist())
    )
    return list(zip(left, right, strict=True))


def _build_rules_from_keys(
    keys: Sequence[RuleKey], items: Sequence[Item]
) -> tuple[Rules, list[int]]:
    """Return the rules for the `keys` whose labels are all in `items`, and their key indices."""
    indices = {item.label: index for index, item in enumerate(items)} if keys else {}
    known = [i for i, (left, right) in enumerate(keys) if indices.keys() >= {*left, *right}]
    left, right = (
        pad_itemsets([indices[label] for label in keys[i][side]] for i in known) for side in (0, 1)
    )
    return Rules.from_sides(items, left, right), known


def _find_key_indices(rules: Rules, keys: Sequence[RuleKey]) -> np.ndarray:
    """Return the index in `keys` of each rule, or -1."""
    indices = np.full(len(rules), -1)
    targets, key_indices = _build_rules_from_keys(keys, rules.items)
    if len(targets):
        candidates = _find_rules_over_items(rules, targets.count_items() > 0)
        indices[candidates] = np.append(key_indices, -1)[
            rules[candidates].drop_unused_itemsets().find_in(targets)
        ]
    return indices


def match_rule_keys(rules: Rules, keys: Sequence[RuleKey]) -> np.ndarray:
    """Return a mask of the rules whose key is in `keys`."""
    return _find_key_indices(rules, keys) >= 0


def find_shortest_generalization(rule: Rules, candidates: Rules) -> Rules:
    """Return the shortest of `candidates`, if any, of which `rule` is a more specific form."""
    found = candidates[_find_rules_over_items(candidates, rule.count_items() > 0)]
    found = found[np.all(np.isin(found.left_members, [*rule.left_members[0], -1]), axis=1)]
    found = found[np.all(np.isin(found.right_members, [*rule.right_members[0], -1]), axis=1)]
    return _select_shortest(found)


def _select_shortest(rules: Rules) -> Rules:
    return rules[np.argsort(rules.itemsets.sizes[rules.union], kind="stable")[:1]]


def _find_rules_over_items(rules: Rules, item_mask: np.ndarray) -> np.ndarray:
    """Return the indices of the rules that contain only items in `item_mask`."""
    item_mask, indices = np.append(item_mask, True), np.arange(len(rules))
    for column in rules.itemsets.members.T:
        indices = indices[item_mask[column[rules.union[indices]]]]
    return indices


def classify_rules(
    rules: Rules,
    scores: Scores,
    decisions: Sequence[Decision] = (),
    progress: Progress = ignore_progress,
) -> Classification:
    """Decide which of `rules` may be published.

    A dismissed rule is still withheld if it specializes or reveals a rule that is not dismissed.
    A marked rule is protected even if it is not in `rules`.
    """
    causes = find_causes(rules, scores, decisions, progress)
    is_mark = np.array([*(decision.is_marked for decision in decisions), False])
    decision_indices = _assign_decisions(rules, causes, decisions, is_mark)
    is_undecided = scores.needs_decision & (decision_indices < 0)
    status = np.full(len(rules), Status.PUBLISHABLE, dtype=np.int8)
    status[scores.needs_decision] = Status.DISMISSED
    status[is_undecided] = Status.SENSITIVE_VALUE
    status[is_undecided & scores.alerts] = Status.SENSITIVE
    status[is_mark[decision_indices]] = Status.MARKED

    marked_keys = [scope.rule for scope, is_marked, _ in decisions if is_marked and any(scope.rule)]
    marked, _ = _build_rules_from_keys(marked_keys, rules.items)
    is_undecided[is_undecided] = ~rules[is_undecided].is_specific_form_of(marked, progress)
    sensitive = Rules.merge(rules[status >= Status.MARKED], marked)
    others = np.flatnonzero(status < Status.MARKED)
    status[others[rules[others].is_specific_form_of(sensitive, progress)]] = Status.SPECIFIC

    # The support of a rule is a lower bound for that of any subset of its items.
    withheld = Rules.merge(rules[status >= Status.SPECIFIC], marked)
    secrets = to_itemsets(Rules.merge(rules[status >= Status.SENSITIVE_VALUE], marked))
    others = np.flatnonzero(status < Status.SPECIFIC)
    supersets = to_itemsets(rules[others])
    supersets = supersets[supersets.is_specific_form_of(secrets, progress)]
    status[others[np.isin(rules.union[others], supersets.union)]] = Status.REVEALING
    others = np.flatnonzero(status < Status.REVEALING)
    revealed_indices = np.full(len(rules), -1)
    revealed_indices[others] = find_revealed_rules(rules[others], withheld, progress)
    status[revealed_indices >= 0] = Status.REVEALING
    return Classification(
        status, decision_indices, is_undecided, causes, withheld, revealed_indices
    )


def _assign_decisions(
    rules: Rules, causes: Causes, decisions: Sequence[Decision], is_mark: np.ndarray
) -> np.ndarray:
    """Return the index of the decision that applies to each rule, or -1.

    A decision on the rule itself comes first. Otherwise one marked cause marks the rule, and
    dismissing it requires all its causes to be dismissed.
    """
    indices = np.full(len(rules), -1)
    cause_decisions = causes.decision_indices
    for mask in (cause_decisions >= 0, cause_decisions < 0, is_mark[cause_decisions]):
        indices[causes.rule_indices[mask]] = cause_decisions[mask]
    single = [index for index, decision in enumerate(decisions) if not decision.scope.value]
    key_indices = _find_key_indices(rules, [decisions[index].scope.rule for index in single])
    return np.where(key_indices < 0, indices, np.array([*single, -1])[key_indices])


def to_itemsets(rules: Rules) -> Rules:
    """Return the distinct itemsets of `rules`, as rules with an empty antecedent."""
    indices = np.flatnonzero(np.bincount(rules.union))
    return Rules(rules.itemsets, indices, np.zeros_like(indices), indices)


def find_matching_rows(
    rules: Rules, data: Transactions, progress: Progress = ignore_progress
) -> np.ndarray:
    """Return a mask of the rows of `data` that contain all the items of at least one rule."""
    pending = to_itemsets(rules.reindex(data.items))
    pending = pending[pending.union_members.max(axis=1, initial=0) < data.n_items]
    mask = np.zeros(data.n_rows, dtype=bool)
    while len(pending):
        sizes = pending.itemsets.sizes[pending.union]
        shortest, longer = pending[sizes == sizes.min()], pending[sizes > sizes.min()]
        for members in shortest.union_members:
            progress(0)
            mask[data.find_rows_with(members)] = True
        # A superset of a processed itemset cannot match any further row.
        pending = longer[~longer.is_specific_form_of(shortest, progress)]
    return mask
