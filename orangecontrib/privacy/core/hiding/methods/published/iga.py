"""IGA (Oliveira and Zaïane 2002): remove one item that a whole group of patterns shares."""

import numpy as np

from ....utils.progress import Progress
from ...edits import Edits
from ...problem import HidingProblem
from .adapter import list_patterns
from .removal import build_removal_method, remove_victims


def sanitize_data(problem: HidingProblem, progress: Progress) -> Edits:
    members, _ = list_patterns(problem)
    # The patterns that contain an item form a group, and a pattern stays in its largest group.
    # The items that a group shares tie in size, so the least frequent of them is the victim.
    group_sizes = np.bincount(members[members >= 0], minlength=problem.data.n_items)

    def select_victim(items: np.ndarray) -> int:
        return items[np.lexsort((problem.data.item_counts[items], -group_sizes[items]))[0]]

    return remove_victims(problem, progress, select_victim, high_conflict_first=True)


METHOD = build_removal_method("IGA", sanitize_data)
