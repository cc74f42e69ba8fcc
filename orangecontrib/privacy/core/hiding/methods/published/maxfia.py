"""MaxFIA (Oliveira and Zaïane 2002): remove a pattern's most frequent item."""

from ....utils.progress import Progress
from ...edits import Edits
from ...problem import HidingProblem
from .removal import build_removal_method, remove_victims


def sanitize_data(problem: HidingProblem, progress: Progress) -> Edits:
    counts = problem.data.item_counts
    return remove_victims(problem, progress, lambda items: items[counts[items].argmax()])


METHOD = build_removal_method("MaxFIA", sanitize_data)
