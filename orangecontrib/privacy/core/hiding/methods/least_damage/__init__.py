"""Least damage: push every sensitive rule under a threshold, with few lost and ghost rules."""

import numpy as np

from ....data.dependencies import find_revealing_columns
from ....data.transactions import Transactions
from ....utils.errors import PrivacyError
from ....utils.progress import Progress, scale_attempt_progress, scale_progress
from ...edits import Edits
from ...problem import HidingProblem
from ...result import HidingResult, Method
from ...verification import describe_minable_rules, find_minable_rules
from .coarsening import CoarsenedProblem
from .reconstruction import ReconstructionCheck
from .search import InfeasibleResult, search_edits
from .victims import must_resist_repairs


def hide_rules(problem: HidingProblem, progress: Progress) -> HidingResult:
    """Search for edits. Where replacing values cannot hide a rule, merge values and try again."""
    options = problem.options
    if options.edit == "replace" and problem.data.attributes and not options.allow_false_cells:
        raise PrivacyError(
            "Replacing values makes cells false, but every cell must stay true, as it must beside "
            "an identifier. Blank cells, remove rows, or use association removal."
        )
    coarsened = CoarsenedProblem(problem, np.arange(problem.data.n_items))
    merge_count = 0
    while True:
        step = scale_attempt_progress(progress, merge_count, 0.85)
        check = None
        if must_resist_repairs(problem):
            check = ReconstructionCheck(problem, coarsened.problem.data)
        found = search_edits(coarsened.problem, check, step)
        if not isinstance(found, InfeasibleResult):
            return _build_result(problem, coarsened, found, scale_progress(step, 1, 1))
        if options.edit != "replace":
            action = "removing rows" if options.edit == "remove-rows" else "blanking"
            raise PrivacyError(
                f"{found.rules[:1].labels()[0]} cannot be hidden by {action}: it holds in too "
                "many of the rows. Replace values instead."
            )
        coarsened = coarsened.coarsen_values(
            found.rules, found.item_losses, scale_progress(step, 1, 1)
        )
        merge_count += 1


def verify_release(result: HidingResult, finished: Transactions, progress: Progress) -> str:
    problem = result.merged or result.problem
    return describe_minable_rules(find_minable_rules(problem, finished, progress))


def _build_result(
    problem: HidingProblem, coarsened: CoarsenedProblem, edits: Edits, progress: Progress
) -> HidingResult:
    data, merged, mapping = problem.data, coarsened.problem, coarsened.item_mapping
    is_present = data.item_counts > 0
    emptied = set(data.item_columns[is_present]) - set(
        data.item_columns[is_present & (mapping >= 0)]
    )
    reason = (
        f"hiding its rules would change more than {problem.options.max_replaced:.0%} of a value"
    )
    omitted = {data.attributes[column]: reason for column in sorted(emptied - {-1})}
    changed = (*np.unique(edits.old), *np.flatnonzero(mapping != np.arange(data.n_items)))
    edited = {merged.data.items[item].attribute for item in changed} - {""}
    revealing = find_revealing_columns(data, problem.numeric_columns, edited, progress)
    omitted |= {name: f'it reveals the column "{other}"' for name, other in revealing.items()}
    notes = (
        f'In the column "{item.attribute}", values were merged into "{item.value}".'
        for item in (merged.data.items[i] for i in np.unique(mapping[mapping >= data.n_items]))
    )
    return HidingResult(
        problem,
        edits.apply(merged.data),
        edits.get_kept_rows(data.n_rows),
        merged=merged,
        omitted_columns=omitted,
        notes=tuple(notes),
    )


METHOD = Method(
    "Least damage",
    hide_rules,
    verify_release,
    guarantee="Each rule is under the support or the confidence threshold, less the margin.",
    exposes="A cross-tabulation, a significance test or a classifier can still find the secret.",
    options=frozenset({"edit", "margin", "specific_forms", "max_replaced", "allow_false_cells"}),
    hides_all_rules=True,
)
