"""The checks that a release of association removal must pass."""

from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from ....attacks.findings import FindingsCheck
from ....data.itemsets import normalize_members
from ....data.transactions import Transactions
from ....mining.lattice import mine_rules
from ....rules.ruleset import Rules
from ....rules.significance import SIGNIFICANCE, compute_p_values, find_significant_rules
from ....utils.progress import Progress, scale_progress
from ...problem import HidingProblem
from ...verification import find_minable_rules
from .secrets import SecretRules

MAX_UNKNOWN_INCREASE = 0.02


class Inspection(NamedTuple):
    """`violation` names the first failed check in a sentence, or is "".

    `failed_rules` are the secret rules that the release still shows. `joining_rules` are those
    among them that join two linked columns and have further items.
    """

    violation: str
    failed_rules: Rules
    joining_rules: Rules


class Promise:
    """Checks releases of `problem.data`, which are indexed by its items."""

    def __init__(self, problem: HidingProblem, progress: Progress) -> None:
        self.problem, self._progress = problem, progress
        self.secrets = SecretRules(problem)
        self.findings = FindingsCheck(problem.data, progress)
        tested = self.secrets.tested.recount(self.secrets.add_groups(problem.data), progress)
        # Going past independence is a mark, unless the original has the negative association.
        self.non_negative_rules = tested[~_is_negative(tested)]

    @cached_property
    def is_other_rule(self) -> np.ndarray:
        """A mask of the original's strong rules that disclose no secret."""
        problem, rules = self.problem, self.problem.original
        is_secret = rules.itemsets.gather_values(problem.is_withheld).any(axis=1)[rules.union]
        is_secret |= problem.is_sensitive(rules, self._progress)
        is_secret |= self._find_joining_rules(rules, problem.data)
        return ~is_secret

    def count_side_effects(self, released: Transactions, progress: Progress) -> int:
        """Count the lost and ghost rules of `released`."""
        index = mine_rules(released, self.problem.thresholds, progress).find_in(
            self.problem.original
        )
        kept_count = np.count_nonzero(self.is_other_rule[index[index >= 0]])
        return int(np.count_nonzero(self.is_other_rule) - kept_count + np.count_nonzero(index < 0))

    def find_false_finding(
        self, released: Transactions, progress: Progress, is_edited: bool = True
    ) -> str:
        """Run the checks that are not about secret rules, and describe the first that fails.

        Without `is_edited`, only columns or items were left out, which changes no pair or share.
        """
        original, is_withheld = self.problem.data, self.problem.is_withheld
        if not released.n_rows or not (released.matrix.nnz or original.is_baskets):
            return "No data would be left."
        labels = [item.label for item in released.items]
        for item in np.flatnonzero(is_withheld & (released.item_counts > 0)):
            return f"Some rows still have {labels[item]}."
        old_known, known = (_compute_known_shares(data) for data in (original, released))
        for column, name in enumerate(original.attributes):
            if name in self.problem.required_columns and old_known[column] > known[column] == 0:
                return f'The column "{name}" would be left out, but it is to be kept.'
            if 0 < known[column] < old_known[column] - MAX_UNKNOWN_INCREASE:
                return f'The column "{name}" would have a larger share of unknown cells.'
        if not is_edited:
            return ""
        for item in self.findings.find_distorted_shares(released, is_withheld):
            return f"The share of {labels[item]} would be distorted."
        pairs = self.findings.compare_pairs(released, progress)
        for first, second in pairs.impossible:
            return f"{labels[first]} would occur with {labels[second]}, as it never does."
        for first, second in pairs.false:
            return f"{labels[first]} would seem associated with {labels[second]}."
        return ""

    def inspect_rules(self, released: Transactions, progress: Progress) -> Inspection:
        """Run the checks of the secret rules and links."""
        problem, secrets, poll = self.problem, self.secrets, scale_progress(progress, 0, 0)
        if not released.n_rows:
            return Inspection("", secrets.tested[:0], secrets.tested[:0])
        grouped = secrets.add_groups(released)
        tested, pairs, unmined, non_negative = (
            rules.recount(grouped, poll)
            for rules in (
                secrets.tested,
                secrets.link_pairs,
                secrets.unmined,
                self.non_negative_rules,
            )
        )
        joining = tested[:0]
        if problem.links and problem.thresholds.confidence:
            rules = mine_rules(released, problem.thresholds, poll, max_right=1)
            joining = rules[self._find_joining_rules(rules, released)].reindex(secrets.items)
        # One row is no evidence of a link, however rare its two values are.
        is_linked = find_significant_rules(pairs, grouped, poll) & (pairs.count > 1)
        failures = {
            "is still significant": tested[find_significant_rules(tested, grouped, poll)],
            "still links its columns": pairs[is_linked | _is_negative(pairs)],
            "would be a negative association": non_negative[_is_negative(non_negative)],
            "can still be mined": reduce(
                Rules.merge,
                (joining, find_minable_rules(problem, released, progress)),
                unmined[unmined.is_strong(problem.target)],
            ),
        }
        sentences = (f"{r[:1].labels()[0]} {text}." for text, r in failures.items() if len(r))
        return Inspection(next(sentences, ""), reduce(Rules.merge, failures.values()), joining)

    def _find_joining_rules(self, rules: Rules, data: Transactions) -> np.ndarray:
        """Return a mask of the strong `rules` that are confident only because of a link.

        Such a rule has one linked column on each side, and its consequent's value is not common
        enough among the rows of `data` that match the rest of its antecedent.
        """
        problem, is_joining = self.problem, np.zeros(len(rules), dtype=bool)
        for link in (*problem.links, *(link[::-1] for link in problem.links)):
            left_column, right_column = (
                rules.itemsets.gather_values(data.item_columns, -1) == data.attributes.index(c)
                for c in link
            )
            has_both = left_column.any(axis=1)[rules.left] & right_column.any(axis=1)[rules.right]
            joining = rules[has_both]
            rest = np.where(left_column[joining.left], -1, joining.left_members)
            value = np.where(right_column[joining.right], joining.right_members, -1)
            baseline = Rules.from_sides(
                rules.items, normalize_members(rest), normalize_members(value)
            )
            confidence = baseline.recount(data, self._progress).confidence
            is_joining[has_both] |= confidence < (problem.target.confidence or 0)
        return is_joining


def _is_negative(rules: Rules) -> np.ndarray:
    """Return a mask of the counted `rules` whose sides have a significant negative association."""
    left_count, row_count = rules.left_count, rules.n_rows
    without_right = left_count - rules.count
    p_values = compute_p_values(without_right, left_count, row_count - rules.right_count, row_count)
    return p_values < SIGNIFICANCE


def _compute_known_shares(data: Transactions) -> np.ndarray:
    """Return the share of known cells in each column."""
    totals = np.bincount(data.item_columns + 1, data.item_counts, len(data.attributes) + 1)
    return totals[1:] / data.n_rows
