"""Association removal: a release with no evidence of the secrets, and no false findings.

Secret values are withheld first, and the remaining rules and links are then made independent.
Each stage tries several candidates, and takes the cheapest that passes every check.
"""

from dataclasses import replace

import numpy as np

from ....data.transactions import Transactions
from ....utils.progress import Progress, scale_progress
from ...problem import HidingProblem
from ...result import HidingResult, Method
from .basket_columns import convert_to_table
from .candidates import select_best_trial
from .context import SearchContext
from .draft import Draft
from .promise import Promise
from .rule_stage import try_rule_candidates
from .value_stage import try_value_candidates


def remove_associations(problem: HidingProblem, progress: Progress) -> HidingResult:
    context = SearchContext(_prepare_problem(problem), scale_progress(progress, 0, 0))
    draft, candidates = Draft.from_data(context.problem.data), []
    has_values = draft.data.item_counts[problem.is_withheld].any()
    split = 0.0 if not has_values else 0.5 if len(context.promise.secrets.tested) else 0.9
    for secret_kind, try_candidates, step in (
        ("values", try_value_candidates, scale_progress(progress, 0, split)),
        ("rules", try_rule_candidates, scale_progress(progress, split, 1)),
    ):
        if trials := try_candidates(context, draft, step):
            preferred = [title for kind, title in problem.options.choices if kind == secret_kind]
            best = select_best_trial(trials, preferred)
            candidates += [trial.to_candidate(secret_kind, trial is best) for trial in trials]
            draft = best.draft
    attributes = problem.data.attributes
    columns = [draft.data.attributes.index(name) for name in attributes]
    return HidingResult(
        problem,
        replace(draft.data, items=problem.data.items),
        draft.rows,
        source_rows=draft.source_rows[:, columns],
        omitted_columns={name: why for name, why in draft.omitted.items() if name in attributes},
        other_rules=problem.original[context.promise.is_other_rule],
        candidates=tuple(candidates),
    )


def verify_release(result: HidingResult, finished: Transactions, progress: Progress) -> str:
    original, problem = result.problem.data, _prepare_problem(result.problem)
    finished = finished.reindex(original.items)
    basket_sizes = (
        data.matrix @ (1 * (original.item_columns < 0)) for data in (original, finished)
    )
    if [len(np.unique(sizes)) > 1 for sizes in basket_sizes] == [False, True]:
        return "The baskets no longer have one size, which shows the edited ones."
    promise = Promise(problem, scale_progress(progress, 0, 0))
    finished = replace(finished, items=problem.data.items)
    violation = promise.find_false_finding(finished, scale_progress(progress, 0, 0.3))
    return violation or promise.inspect_rules(finished, scale_progress(progress, 0.3, 1)).violation


def _prepare_problem(problem: HidingProblem) -> HidingProblem:
    """Reset the options of threshold hiding, and convert baskets of one size to a table."""
    options = replace(problem.options, edit="replace", specific_forms=True)
    return convert_to_table(replace(problem, options=options))


METHOD = Method(
    "Association removal",
    remove_associations,
    verify_release,
    guarantee="No secret is found by mining or by a significance test, and the release shows no "
    "pair of values as associated that the original does not.",
    exposes="It does not anonymise people.",
    options=frozenset({"margin", "allow_false_cells", "choices", "try_all_candidates"}),
    removes_associations=True,
    hides_all_rules=True,
)
