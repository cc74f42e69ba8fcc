"""Naive (Oliveira and Zaïane 2002): remove all of a pattern's items."""

import numpy as np

from ....utils.progress import Progress
from ...edits import REMOVED, Edits
from ...problem import HidingProblem
from .editor import PatternEditor
from .removal import build_removal_method, iterate_victim_rows


def sanitize_data(problem: HidingProblem, progress: Progress) -> Edits:
    editor = PatternEditor(problem)
    for items, rows in iterate_victim_rows(problem, progress):
        # Rare items go first, so a row's last item is the most frequent. It stays, unless it
        # is the whole pattern.
        for item in items[np.argsort(problem.data.item_counts[items], kind="stable")]:
            victim_rows = rows[editor.row_sizes[rows] > 1] if len(items) > 1 else rows
            editor.remove_item(victim_rows, item, REMOVED)
    return editor.get_edits()


METHOD = build_removal_method("Naive", sanitize_data)
