"""GIH (Saygin, Verykios and Clifton 2001): lower the minimum support with unknowns."""

import numpy as np

from ....data.transactions import UNKNOWN, Transactions
from ....utils.progress import Progress
from ...edits import Edits
from ...problem import HidingProblem
from .adapter import build_method, find_strong_rules, iterate_itemsets, list_patterns
from .editor import PatternEditor


def sanitize_data(problem: HidingProblem, progress: Progress) -> Edits:
    editor = PatternEditor(problem)
    max_count = problem.target.get_min_count(problem.data.n_rows) - 1
    members, counts = list_patterns(problem)
    longest_first = np.lexsort((-counts, -(members >= 0).sum(axis=1)))
    for items in iterate_itemsets(members[longest_first], progress):
        rows = np.flatnonzero(editor.find_certain_rows(items))
        if len(rows) > max_count:
            selected = editor.select_shortest_rows(rows, len(rows) - max_count)
            editor.remove_item(selected, editor.select_most_frequent(items), UNKNOWN)
    return editor.get_edits()


def find_violations(problem: HidingProblem, released: Transactions) -> np.ndarray:
    min_count = problem.target.get_min_count(released.n_rows)
    return find_strong_rules(problem) & (problem.sensitive.recount(released).count >= min_count)


METHOD = build_method(
    "GIH",
    sanitize_data,
    find_violations,
    "margin",
    guarantee="Each rule's minimum support is under the threshold less the margin.",
    exposes="The blanks point at the edited rows, and filling them in brings the rules back.",
)
