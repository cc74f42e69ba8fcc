"""CR (Saygin, Verykios and Clifton 2001): lower the minimum confidence by the consequent."""

import numpy as np

from ....data.transactions import UNKNOWN
from ....utils.progress import Progress
from ...edits import Edits
from ...problem import HidingProblem
from .adapter import build_method
from .confidence import GUARANTEE, find_violations, iterate_sides
from .editor import PatternEditor


def sanitize_data(problem: HidingProblem, progress: Progress) -> Edits:
    editor = PatternEditor(problem)
    numerator, denominator = problem.target.confidence_ratio
    for left, right in iterate_sides(problem, progress):
        rows = np.flatnonzero(editor.find_certain_rows(np.append(left, right)))
        max_count = (int(editor.find_possible_rows(left).sum()) * numerator - 1) // denominator
        if len(rows) > max_count:
            selected = editor.select_shortest_rows(rows, len(rows) - max_count)
            editor.remove_item(selected, editor.select_most_frequent(right), UNKNOWN)
    return editor.get_edits()


METHOD = build_method(
    "CR",
    sanitize_data,
    find_violations,
    "margin",
    GUARANTEE,
    exposes="Filling in the blanks brings the rules back, and more specific forms may remain. "
    "A miner that reads unknown as absent sees more than the minimum confidence.",
)
