"""What CR and CR2 share: the guarantee of a low minimum confidence."""

from collections.abc import Iterator

import numpy as np

from ....data.transactions import Transactions
from ....intervals import Intervals
from ....utils.errors import PrivacyError
from ....utils.progress import Progress, ignore_progress
from ...problem import HidingProblem
from .adapter import find_strong_rules, iterate_itemsets

GUARANTEE = "Each rule's minimum confidence is under the threshold less the margin."


def iterate_sides(
    problem: HidingProblem, progress: Progress
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the antecedent and the consequent of each rule to hide."""
    if not problem.thresholds.confidence:
        reason = "itemsets have none" if problem.thresholds.confidence is None else "that is 0"
        raise PrivacyError(
            f"CR and CR2 take rules under the confidence threshold, and {reason}. "
            "Choose GIH, which lowers support."
        )
    rules = problem.sensitive[find_strong_rules(problem)]
    antecedents = iterate_itemsets(rules.left_members, progress)
    return zip(antecedents, iterate_itemsets(rules.right_members, ignore_progress), strict=True)


def find_violations(problem: HidingProblem, released: Transactions) -> np.ndarray:
    numerator, denominator = problem.target.confidence_ratio
    intervals = Intervals.of(problem.sensitive, released)
    certain, possible = intervals.certain.count, intervals.possible.left_count
    is_confident = (certain > 0) & (certain * denominator >= possible * numerator)
    return find_strong_rules(problem) & is_confident
