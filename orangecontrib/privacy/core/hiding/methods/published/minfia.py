"""MinFIA (Oliveira and Zaïane 2002): remove a pattern's least frequent item."""

from ....utils.progress import Progress
from ...edits import Edits
from ...problem import HidingProblem, Method
from .removal import EXPOSES, GUARANTEE, remove_victims, unmet


def sanitize(task: HidingProblem, progress: Progress) -> Edits:
    counts = task.data.item_counts
    return remove_victims(task, progress, lambda items: items[counts[items].argmin()])


METHOD = Method("MinFIA", sanitize, unmet, GUARANTEE, EXPOSES)
