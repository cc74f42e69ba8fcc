"""What the methods of Oliveira and Zaïane (2002) share: which rows of a pattern to sanitize."""

from collections.abc import Callable, Iterator

import numpy as np

from ....data.transactions import Transactions
from ....rules.thresholds import to_fraction
from ....utils.progress import Progress, scale_progress
from ...edits import REMOVED, Edits
from ...problem import HidingProblem
from ...result import Method
from .adapter import build_method, find_strong_rules, iterate_itemsets, list_patterns
from .editor import PatternEditor


def build_removal_method(
    title: str, sanitize: Callable[[HidingProblem, Progress], Edits]
) -> Method:
    return build_method(
        title,
        sanitize,
        _find_violations,
        "disclosure",
        guarantee="At most the share ψ of each pattern's rows still has it.",
        exposes="With ψ above 0 a rule may still be mined. "
        "In a table, the blanks point at the edited rows.",
    )


def iterate_victim_rows(
    problem: HidingProblem, progress: Progress, high_conflict_first: bool = False
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each pattern's items and the rows to sanitize, both found in the original data."""
    original, (members, _) = PatternEditor(problem), list_patterns(problem)
    conflict_degree = np.zeros(problem.data.n_rows, dtype=np.int32)
    for items in iterate_itemsets(members, scale_progress(progress, 0, 0.2)):
        conflict_degree += original.find_certain_rows(items)
    rank = -conflict_degree if high_conflict_first else conflict_degree
    for items in iterate_itemsets(members, scale_progress(progress, 0.2, 1)):
        rows = np.flatnonzero(original.find_certain_rows(items))
        if disclosed_count := _count_disclosed_rows(problem, len(rows)):
            rows = rows[np.argsort(rank[rows], kind="stable")[:-disclosed_count]]
        yield items, rows


def remove_victims(
    problem: HidingProblem,
    progress: Progress,
    select_victim: Callable[[np.ndarray], int],
    high_conflict_first: bool = False,
) -> Edits:
    """Remove one item of each pattern, chosen by `select_victim`, from its victim rows."""
    editor = PatternEditor(problem)
    for items, rows in iterate_victim_rows(problem, progress, high_conflict_first):
        editor.remove_item(rows, select_victim(items), REMOVED)
    return editor.get_edits()


def _find_violations(problem: HidingProblem, released: Transactions) -> np.ndarray:
    max_counts = _count_disclosed_rows(problem, problem.sensitive.count)
    return find_strong_rules(problem) & (problem.sensitive.recount(released).count > max_counts)


def _count_disclosed_rows(problem: HidingProblem, count: np.ndarray | int) -> np.ndarray | int:
    numerator, denominator = to_fraction(problem.options.disclosure).as_integer_ratio()
    return count * numerator // denominator
