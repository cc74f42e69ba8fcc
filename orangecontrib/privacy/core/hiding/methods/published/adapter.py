"""What all published methods share: their input patterns, and their entry in the registry."""

from collections.abc import Callable, Iterator

import numpy as np

from ....data.transactions import Transactions
from ....utils.progress import Progress
from ...edits import Edits
from ...problem import HidingProblem
from ...result import HidingResult, Method


def build_method(
    title: str,
    sanitize: Callable[[HidingProblem, Progress], Edits],
    find_violations: Callable[[HidingProblem, Transactions], np.ndarray],
    option: str,
    guarantee: str,
    exposes: str,
) -> Method:
    """Build a registry entry. `find_violations` marks the rules that break `guarantee`."""

    def run_method(problem: HidingProblem, progress: Progress) -> HidingResult:
        edits = sanitize(problem, progress)
        return HidingResult(problem, edits.apply(problem.data), np.arange(problem.data.n_rows))

    def verify_release(result: HidingResult, finished: Transactions, progress: Progress) -> str:
        problem = result.problem
        failed = problem.sensitive[find_violations(problem, finished.reindex(problem.data.items))]
        if not len(failed):
            return ""
        return f"{len(failed):,} of the rules are not hidden, such as {failed[:1].labels()[0]}."

    return Method(title, run_method, verify_release, guarantee, exposes, frozenset({option}))


def find_strong_rules(problem: HidingProblem) -> np.ndarray:
    """Return a mask of the sensitive rules that are not already under the margin."""
    return problem.sensitive.is_strong(problem.target)


def list_patterns(problem: HidingProblem) -> tuple[np.ndarray, np.ndarray]:
    """Return the members and counts of the distinct itemsets of the rules to hide, in order."""
    rules = problem.sensitive[find_strong_rules(problem)]
    distinct = rules[np.sort(np.unique(rules.union, return_index=True)[1])]
    return distinct.union_members, distinct.count


def iterate_itemsets(members: np.ndarray, progress: Progress) -> Iterator[np.ndarray]:
    """Yield the items of each row of `members`, without padding."""
    for index, row in enumerate(members):
        progress(index / len(members))
        yield row[row >= 0]
