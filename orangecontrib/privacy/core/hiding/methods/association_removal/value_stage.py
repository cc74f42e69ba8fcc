"""Candidates that withhold the secret values and their proxies."""

from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ....mining.lattice import TooManyPatterns
from ....utils.progress import Progress, scale_attempt_progress, scale_progress
from .candidates import Trial, compute_cost_bound, evaluate_draft
from .context import SearchContext
from .draft import Draft
from .optimization import optimize_proposal
from .proposals import Proposal, propose_donors

# With more columns than this, only the prefixes of one order are tried, not all subsets.
MAX_ENUMERATED_COLUMNS = 3
# The optimizer leaves about this share of the side effects of random donors.
OPTIMIZED_SHARE = 0.3
MAX_DONOR_ATTEMPTS = 3
REASON = "it has secret values"


class _DonorPlan(NamedTuple):
    estimated_cost: float
    random_cost: int
    proposal: Proposal


def try_value_candidates(context: SearchContext, start: Draft, progress: Progress) -> list[Trial]:
    """Leave out some columns that have withheld values, and use donors or omit rows for the rest.

    Withheld basket items are removed in every candidate.
    """
    data, promise, poll = start.data, context.promise, scale_progress(progress, 0, 0)
    is_withheld = context.problem.is_withheld & (data.item_counts > 0)
    if not is_withheld.any():
        return []
    # A column that would keep one value tells nothing, and would be false in every edited row.
    other_value_counts = np.bincount(data.item_columns + 1, (data.item_counts > 0) & ~is_withheld)
    is_forced = is_withheld & (
        (data.item_columns < 0) | (other_value_counts[data.item_columns + 1] < 2)
    )
    draft = context.omit_items(start, np.flatnonzero(is_forced), REASON)

    *subsets, all_columns = _list_column_subsets(context, draft)
    trials = [
        evaluate_draft(promise, "", start, context.omit_items(draft, all_columns, REASON), poll)
    ]
    plans: list[_DonorPlan] = []
    for items in subsets:
        base = context.omit_items(draft, items, REASON)
        has_secret = base.data.matrix @ is_withheld
        min_cost = context.count_lost_rules(base.data.item_counts == 0)
        bound = min([compute_cost_bound(trials), *(plan.random_cost for plan in plans)])
        if min_cost > bound or not has_secret.any():
            continue
        trials.append(
            evaluate_draft(promise, "Leave out rows", start, base.remove_rows(has_secret), poll)
        )
        if context.problem.options.allow_false_cells and not has_secret.all():
            proposal = propose_donors(context, base, poll)
            with suppress(TooManyPatterns):
                cost = promise.count_side_effects(proposal.base.data, poll)
                estimate = min_cost + OPTIMIZED_SHARE * (cost - min_cost)
                plans.append(_DonorPlan(estimate, cost, proposal))

    plans.sort(key=lambda plan: plan.estimated_cost)
    for attempt, plan in enumerate(plans[:MAX_DONOR_ATTEMPTS]):
        if attempt and plan.estimated_cost > compute_cost_bound(trials):
            break
        step = scale_attempt_progress(scale_progress(progress, 0.15, 1), attempt, 0.8)
        edited = plan.proposal.base
        with suppress(TooManyPatterns):
            edited = optimize_proposal(context, plan.proposal, None, step)
        trials.append(evaluate_draft(promise, "Donor rows", start, edited, poll))
        if not trials[-1].violation:
            break
    return trials


def _list_column_subsets(context: SearchContext, draft: Draft) -> list[list[int]]:
    """List sets of columns to leave out, each as one item of it. The last set has them all."""
    data = draft.data
    withheld = np.flatnonzero(context.problem.is_withheld & (data.item_counts > 0))
    _, first, column = np.unique(
        data.item_columns[withheld], return_index=True, return_inverse=True
    )
    losses = [context.count_lost_rules(context.find_omitted_items([i])) for i in withheld[first]]
    row_counts = np.bincount(column, data.item_counts[withheld])
    items = withheld[first[np.argsort(losses / row_counts, kind="stable")]].tolist()
    sizes = range(len(items) + 1)
    if len(items) > MAX_ENUMERATED_COLUMNS:
        return [items[:size] for size in sizes]
    return [list(subset) for size in sizes for subset in combinations(items, size)]
