"""The recovery checks, and the secrets that each one brings back from a release."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from ..attacks.recipient import Recipient
from ..attacks.repairs import BY_ORDER, Repairs
from ..data.containment import find_subsets
from ..data.transactions import build_incidence
from ..rules.ruleset import Rules
from ..rules.significance import find_significant_rules
from ..rules.thresholds import Thresholds
from ..utils.progress import Progress, scale_progress
from .pairing import MatchedPair
from .prediction import MAX_AUC, compute_item_auc, compute_rule_aucs
from .secrets import ColumnLink, Secrets, find_linked_values, find_rules_with


@dataclass(frozen=True)
class Check:
    """`key` is the documented name of the check in scripts. The other fields are for display."""

    key: str
    name: str
    explanation: str


CHECKS = (
    Check("mining", "Mining as it is", "Mines the release at the stated thresholds."),
    Check("forms", "More specific forms", "Finds a longer rule that contains a hidden one."),
    Check("presence", "Looking up a value", "Finds a withheld value, also under a new label."),
    Check("significance", "Significance test", "Cross-tabulates, and applies Fisher's exact test."),
    Check("classifier", "Classifier", "Learns to predict the secret from the release."),
    Check(
        "commonest", "Filling with the commonest", "Gives blanks their column's commonest value."
    ),
    Check("model", "Filling with a model", "Gives blanks the value that a decision tree predicts."),
    Check("blanks", "Reading the blanks", "Reads all the blanks of a column as one value."),
    Check("giveaway", "Repair from a column", "Corrects cells that another column determines."),
    Check("repair", "Repair with a model", "Corrects cells of which a decision tree is certain."),
)


@dataclass(frozen=True, eq=False)
class Recovery:
    """The outcome of the checks for the `secrets` that the original discloses.

    Attributes
    ----------
    secrets : Secrets
        Its rules are counted in the release.
    rule_indices : ndarray
        The index of each of those rules among all the sensitive rules.
    recovered_by : dict of str to ndarray
        For the key of each check, a mask over `secrets`.
    recovered_by_order : ndarray
        A mask over the rules, of those that the order of the rows discloses.
    drops : ndarray
        For each rule, the fraction by which both thresholds must fall to make it strong.
    """

    secrets: Secrets
    rule_indices: np.ndarray
    recovered_by: dict[str, np.ndarray]
    recovered_by_order: np.ndarray
    drops: np.ndarray

    @property
    def recovered(self) -> np.ndarray:
        """A mask of the secrets that any check brings back."""
        return np.logical_or.reduce(list(self.recovered_by.values()))

    @cached_property
    def labels(self) -> list[str]:
        """Each of `secrets` as text."""
        return self.secrets.format_labels(np.arange(len(self.secrets)))

    def count_strong_rules(self, drop: float) -> int:
        """Return how many rules are strong with both thresholds lowered by the fraction `drop`."""
        return int((self.drops <= drop + 1e-12).sum())

    def rules_brought_back(self, check: str) -> list[str]:
        """Return, as text, the secrets that the check with the key `check` brings back."""
        return self.secrets.format_labels(np.flatnonzero(self.recovered_by[check]))


def run_checks(
    pair: MatchedPair, secrets: Secrets, forms: Rules, thresholds: Thresholds, progress: Progress
) -> Recovery | None:
    """Run every check. Return None if the original itself discloses none of `secrets`.

    `secrets.rules` are counted in the original, and `forms` are their strong specific forms in the
    release. A rule that can still be mined is listed by the first check alone.
    """
    rules = secrets.rules.reindex(pair.items).drop_unused_itemsets()
    was_strong = rules.is_strong(thresholds)
    was_significant = find_significant_rules(
        rules, pair.original, scale_progress(progress, 0, 0.05)
    )
    rule_indices = np.flatnonzero(was_strong | was_significant)
    values = tuple(value for value in secrets.values if pair.original.item_counts[value])
    links = tuple(link for link in secrets.links if find_linked_values(pair, pair.original, link))
    if not (len(rule_indices) or values or links):
        return None

    released = rules.recount(pair.released, scale_progress(progress, 0.05, 0.1))
    is_minable = released.is_strong(thresholds)
    step = scale_progress(progress, 0.1, 0.2)
    is_predictable = np.zeros(len(pair.items), dtype=bool)
    for index, value in enumerate(values):
        step(index / len(values))
        is_predictable[value] = compute_item_auc(pair.expanded_release, value) > MAX_AUC

    step = scale_progress(progress, 0.2, 0.3)
    by_rule = _test_associations(pair, rules, was_significant, step)
    by_rule["classifier"] |= find_rules_with(rules, np.flatnonzero(is_predictable))
    by_rule["forms"] = _find_generalizations(rules, forms, scale_progress(progress, 0.3, 0.35))
    recipient, step = _create_recipient(pair, rules, links), scale_progress(progress, 0.35, 1)
    by_rule |= _try_repairs(recipient, rules, was_strong & ~is_minable, thresholds, step)
    # A correction predicts cells from harmless columns. That is no evidence of a rule that those
    # columns explained in the original too. A withheld value is checked with its proxies instead.
    is_correctable = was_significant & ~find_rules_with(rules, values)
    for key in ("giveaway", "repair"):
        by_rule[key] &= is_correctable
    by_rule = {key: mask & ~is_minable for key, mask in by_rule.items()} | {"mining": is_minable}

    by_value = {
        "presence": pair.expanded_release.item_counts[list(values)] > 0,
        "classifier": is_predictable[list(values)],
    }
    is_linked = [find_linked_values(pair, pair.released, link) is not None for link in links]
    recovered_by = {
        check.key: np.concatenate(
            [
                by_rule.get(check.key, np.zeros(len(rules)))[rule_indices],
                by_value.get(check.key, np.zeros(len(values))),
                is_linked if check.key == "significance" else np.zeros(len(links)),
            ]
        ).astype(bool)
        for check in CHECKS
    }
    released = released[rule_indices]
    return Recovery(
        Secrets(released, values, links),
        rule_indices,
        recovered_by,
        by_rule[BY_ORDER][rule_indices],
        compute_threshold_drops(released, thresholds),
    )


def compute_threshold_drops(rules: Rules, thresholds: Thresholds) -> np.ndarray:
    """Return the fraction by which both thresholds must fall to make each rule strong."""
    ratios = rules.support / thresholds.support
    if thresholds.confidence:
        ratios = np.minimum(ratios, rules.confidence / thresholds.confidence)
    return np.where(rules.is_strong(thresholds), 0, np.maximum(1 - ratios, 0))


def _test_associations(
    pair: MatchedPair, rules: Rules, was_significant: np.ndarray, progress: Progress
) -> dict[str, np.ndarray]:
    """Return the masks over `rules` of the significance test and of the classifier.

    The classifier may read only the antecedent of a secret rule that is still significant, so
    prediction from harmless columns does not count. It also applies to that rule's specific forms.
    """
    data = pair.expanded_release
    is_significant = find_significant_rules(rules, data, scale_progress(progress, 0, 0.6))
    is_significant &= was_significant
    learned = rules[is_significant].recount(data, scale_progress(progress, 0.6, 0.7))
    learned = learned[compute_rule_aucs(learned) > MAX_AUC]
    is_predicted = rules.is_specific_form_of(learned, scale_progress(progress, 0.7, 1))
    return {"significance": is_significant, "classifier": is_predicted & was_significant}


def _create_recipient(pair: MatchedPair, rules: Rules, links: Sequence[ColumnLink]) -> Recipient:
    """Return a recipient whose background knowledge of the original includes no secret."""
    data = pair.original
    secret_columns = {data.items[item].attribute for item in np.flatnonzero(rules.count_items())}
    # The raw numbers of a column would imply what a secret says about its bins.
    unmined = tuple(c for c in pair.unmined_columns if c.name not in secret_columns.union(*links))
    secret_pairs: list[tuple[int, int]] = []
    for link in links:
        masks = (data.item_columns == data.attributes.index(name) for name in link)
        first, second = (np.flatnonzero(mask).tolist() for mask in masks)
        secret_pairs += [*product(first, second), *product(second, first)]
    return Recipient(replace(pair, unmined_columns=unmined), rules, secret_pairs)


def _try_repairs(
    recipient: Recipient,
    rules: Rules,
    is_hidden: np.ndarray,
    thresholds: Thresholds,
    progress: Progress,
) -> dict[str, np.ndarray]:
    """Return, for the key of each repair, which of the hidden `rules` are strong after it."""
    # Imputing the original's own unknowns undoes no edit, so it recovers nothing.
    step = scale_progress(progress, 0, 0.85)
    repairs = Repairs(recipient, rules[is_hidden], step, imputes_all=False)
    masks = {}
    for key, found in repairs.find_recovered_rules(
        thresholds, scale_progress(progress, 0.85, 1)
    ).items():
        masks[key] = np.zeros(len(rules), dtype=bool)
        masks[key][is_hidden] = found
    return masks


def _find_generalizations(rules: Rules, forms: Rules, progress: Progress) -> np.ndarray:
    """Return which of `rules` have a specific form among `forms`."""
    forms = forms.reindex(rules.items).drop_unused_itemsets()
    if not len(rules) or not len(forms):
        return np.zeros(len(rules), dtype=bool)
    has_form = rules.find_in(forms) >= 0
    if len(pending := np.flatnonzero(~has_form)):
        rest = rules[pending].drop_unused_itemsets()
        contains = find_subsets(forms.itemsets, rest.itemsets, progress)
        lefts, rights = np.unique(rest.left), np.unique(rest.right)
        sides = build_incidence(forms.left, forms.right, (len(forms.itemsets),) * 2)
        # The pairs of an antecedent and a consequent that one form contains together.
        pairs = (contains[:, lefts].T @ (sides @ contains[:, rights])).tocoo()
        keys = rest.left.astype(np.int64) << 32 | rest.right
        has_form[pending] = np.isin(
            keys, lefts[pairs.row].astype(np.int64) << 32 | rights[pairs.col]
        )
    return has_form
