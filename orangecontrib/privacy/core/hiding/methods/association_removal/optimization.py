"""One run of the optimizer on a proposal."""

from dataclasses import replace

import numpy as np

from ....data.counting import count_itemsets
from ....rules.ruleset import Rules
from ....utils.progress import Progress, scale_progress
from ...optimizer.alternatives import Alternatives
from ...optimizer.limits import CountLimits
from ...optimizer.solver import Budget, Solver
from ...optimizer.tracking import TrackedRules, mine_nearby_rules
from .constraints import build_finding_limits, build_secret_limits
from .context import SearchContext
from .draft import Draft
from .proposals import Proposal

BUDGET = Budget(
    model_entries=12_000_000, annealing_work=1.5e8, improvement_work=1e7, max_attempts=2
)


def optimize_proposal(
    context: SearchContext, proposal: Proposal, joining_rules: Rules | None, progress: Progress
) -> Draft:
    """Make the alternatives of `proposal` that the optimizer selects.

    With `joining_rules`, these and the secret rules are constraints. Without, as for donors, only
    false findings are prevented.
    """
    rows, data = proposal.rows[0], proposal.base.data
    if not len(rows):
        return proposal.base
    promise, poll = context.promise, scale_progress(progress, 0, 0)
    problem = replace(context.problem, data=data, sensitive=context.problem.sensitive.recount(data))
    if joining_rules is None:
        problem = replace(problem, sensitive=problem.sensitive[:0], flag=None)
    if not proposal.after:
        problem = replace(problem, options=replace(problem.options, edit="remove-rows"))
    nearby = mine_nearby_rules(problem, data, scale_progress(progress, 0, 0.1))
    tracked = TrackedRules.from_rules(problem, nearby, scale_progress(progress, 0.1, 0.1))
    if not problem.only_deletes and not proposal.is_required:
        # New values and fewer rows make new itemsets frequent. A random trial shows which.
        is_first = np.diff(rows, prepend=-1) != 0
        trial = proposal.apply(is_first & (context.rng.random(len(rows)) < 0.6)).data
        if trial.n_rows:
            step = scale_progress(progress, 0.1, 0.2)
            tracked = tracked.add_trial_rules(mine_nearby_rules(problem, trial, step), poll)
    if data is not context.problem.data:
        was_strong = tracked.rules.recount(context.problem.data, poll).is_strong(problem.thresholds)
        tracked = replace(tracked, weights=np.abs(tracked.weights) * np.where(was_strong, -1, 1))

    before = tuple(data.matrix[indices] for indices in proposal.rows)
    is_changed = np.full(data.n_items, not proposal.after)
    for old, new in zip(before, proposal.after, strict=False):
        is_changed[(old != new).indices] = True
    parts = [] if joining_rules is None else build_secret_limits(promise, joining_rules)
    limits = CountLimits.from_parts(parts + build_finding_limits(promise, data, is_changed))
    add_groups = promise.secrets.add_group_columns
    limit_counts = count_itemsets(add_groups(data.matrix), limits.members, poll)
    tracked = replace(tracked, limits=limits, limit_counts=limit_counts)

    before, after = (tuple(map(add_groups, side)) for side in (before, proposal.after))
    solver = Solver(Alternatives(rows, before, after, proposal.is_required), context.rng, BUDGET)
    return proposal.apply(solver.select_switches(tracked, scale_progress(progress, 0.2, 1)))
