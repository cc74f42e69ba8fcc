"""Recounting a release: the sensitive rules that it still has, and its side effects."""

from dataclasses import replace

import numpy as np

from ..data.transactions import Transactions
from ..mining.lattice import mine_rules
from ..rules.ruleset import Rules
from ..utils.progress import Progress, ignore_progress, scale_progress
from .bound import find_unavoidable_losses
from .problem import HidingProblem
from .result import Cost, HidingResult


def count_blank_rows(data: Transactions) -> int:
    """Count the rows of a table that have no value. Orange drops them when it reads a file."""
    return 0 if data.is_baskets else int(np.count_nonzero(np.diff(data.matrix.indptr) == 0))


def find_minable_rules(
    problem: HidingProblem, released: Transactions, progress: Progress = ignore_progress
) -> Rules:
    """Return the sensitive rules that are strong in `released` at the thresholds less the margin.

    Items are matched by name. Those that `problem` lacks are rated 0.
    """
    if count_blank_rows(released):
        # Without those rows every support is higher, so this is the stricter test.
        released = released.take(np.flatnonzero(np.diff(released.matrix.indptr)))
    sensitive = problem.sensitive.recount(released, progress)
    if problem.flag is None and not problem.options.specific_forms:
        return sensitive[sensitive.is_strong(problem.target)]
    # A rule whose itemset is infrequent has no strong specific form either.
    is_frequent = sensitive.count >= problem.target.get_min_count(released.n_rows)
    problem = replace(problem, sensitive=sensitive[is_frequent])
    if problem.flag is None and not is_frequent.any():
        return problem.sensitive
    problem = problem.with_items(list(dict.fromkeys((*problem.data.items, *released.items))))
    released = released.reindex(problem.data.items)
    rules = mine_rules(released, problem.target, scale_progress(progress, 0, 0.5))
    return rules[problem.is_sensitive(rules, scale_progress(progress, 0.5, 1))]


def describe_minable_rules(rules: Rules) -> str:
    """Return a sentence that names the first of `rules`, or "" if there are none."""
    if not len(rules):
        return ""
    return f"{len(rules):,} of the rules can still be mined, such as {rules[:1].labels()[0]}."


def compute_cost(
    result: HidingResult,
    edit_count: int,
    has_lower_bound: bool,
    progress: Progress = ignore_progress,
) -> Cost:
    """Mine the release and compare its rules with those of the original.

    The lower bound on the losses holds only for methods that leave no sensitive rule strong.
    """
    problem, others = result.problem, result.other_rules
    if others is None:
        others = problem.original[problem.original.find_in(problem.sensitive) < 0]
    after = mine_rules(result.released, problem.thresholds, progress)
    lost = others[others.find_in(after) < 0]
    ghost_count = int((after.find_in((result.merged or problem).original) < 0).sum())
    forced = find_unavoidable_losses(problem, lost, progress).sum() if has_lower_bound else 0
    return Cost(len(others) - len(lost), len(lost), ghost_count, int(forced), edit_count)
