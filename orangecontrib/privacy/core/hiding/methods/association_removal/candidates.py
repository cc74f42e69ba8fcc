"""Evaluated candidates, and the choice among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from math import inf

from ....mining.lattice import TooManyPatterns
from ....utils.errors import PrivacyError
from ....utils.progress import Progress
from ....utils.text import format_list
from ...result import Candidate
from .draft import Draft
from .promise import Promise

# A candidate with only true cells wins if it costs at most this multiple of the cheapest.
TRUE_CELL_TOLERANCE = 1.1
MAX_LISTED_NAMES = 4
TOO_MANY_RULES = "The release would have too many rules to check."


@dataclass(frozen=True, eq=False)
class Trial:
    """A candidate's draft, with its lost plus ghost rules or the first check that it fails."""

    title: str
    draft: Draft
    side_effects: int | None
    violation: str

    def to_candidate(self, secret_kind: str, is_chosen: bool) -> Candidate:
        cost, has_false_cells = self.side_effects, self.draft.has_false_cells
        return Candidate(secret_kind, self.title, cost, has_false_cells, self.violation, is_chosen)


def evaluate_draft(
    promise: Promise,
    title: str,
    start: Draft,
    draft: Draft,
    progress: Progress,
    violation: str = "",
) -> Trial:
    """Check `draft` for false findings, unless it has a `violation`, and count its side effects."""
    violation = violation or promise.find_false_finding(draft.data, progress, draft.is_edited)
    try:
        side_effects = None if violation else promise.count_side_effects(draft.data, progress)
    except TooManyPatterns:
        side_effects, violation = None, TOO_MANY_RULES
    return Trial(_describe_draft(title, start, draft), draft, side_effects, violation)


def compute_cost_bound(trials: Sequence[Trial]) -> float:
    """Return the cost above which a further candidate cannot be chosen."""
    costs = (trial.side_effects or 0 for trial in trials if not trial.violation)
    return TRUE_CELL_TOLERANCE * min(costs, default=inf)


def select_best_trial(trials: Sequence[Trial], preferred_titles: Sequence[str] = ()) -> Trial:
    """Return the cheapest trial that passes, with a preference for true cells, then more data.

    A trial that passes and has one of `preferred_titles` wins whatever it costs.
    """
    for trial in trials:
        if trial.title in preferred_titles and not trial.violation:
            return trial
    bound = compute_cost_bound(trials)
    eligible = [t for t in trials if not t.violation and (t.side_effects or 0) <= bound]
    if not eligible:
        reasons = " ".join(f"{trial.title}: {trial.violation}" for trial in trials)
        raise PrivacyError(f"No release passes every check. {reasons}")
    return min(
        eligible, key=lambda t: (t.draft.has_false_cells, t.side_effects, -t.draft.data.matrix.nnz)
    )


def _describe_draft(edit_title: str, start: Draft, draft: Draft) -> str:
    """Return the title of a candidate: its kind of edit, if any, and what it leaves out."""
    is_gone = (start.data.item_counts > 0) & (draft.data.item_counts == 0)
    names = [name for name in draft.omitted if name not in start.omitted]
    if not edit_title:
        names += [item.value for item in compress(start.data.items, is_gone) if not item.attribute]
    listed = format_list(names, MAX_LISTED_NAMES)
    if not edit_title:
        return f"Leave out {listed}"
    return f"{edit_title}, without {listed}" if names else edit_title
