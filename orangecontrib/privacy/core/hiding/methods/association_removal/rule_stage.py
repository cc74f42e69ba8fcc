"""Candidates that remove the associations of secret rules and column links."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ....mining.lattice import TooManyPatterns
from ....rules.ruleset import Rules
from ....utils.progress import Progress, scale_attempt_progress, scale_progress
from .candidates import TOO_MANY_RULES, Trial, compute_cost_bound, evaluate_draft, select_best_trial
from .context import SearchContext
from .draft import Draft
from .omission import omit_columns, select_rarest_items
from .optimization import optimize_proposal
from .promise import Inspection
from .proposals import Proposal, propose_deletions, propose_row_removals, propose_swaps

type Proposer = Callable[[SearchContext, Draft, Rules, Progress], Proposal]

MAX_ROUNDS, MAX_STALLS, MAX_OMISSION_STEPS = 8, 2, 3
# A round counts one stall for each of these shares of their rows that the failed rules exceed.
STALL_SHARES = (0.9, 0.995)
MAX_TARGETED_RULES = 2000


def try_rule_candidates(context: SearchContext, start: Draft, progress: Progress) -> list[Trial]:
    """Try leaving out columns first, since that cost bounds the search for cheaper edits."""
    data, promise, poll = start.data, context.promise, scale_progress(progress, 0, 0)
    inspection = promise.inspect_rules(data, poll)
    if not len(inspection.failed_rules):
        return []
    draft, current = start, inspection
    while len(current.failed_rules):
        draft = omit_columns(context, draft, current.failed_rules)
        current = promise.inspect_rules(draft.data, poll)
    trials = [evaluate_draft(promise, "", start, draft, poll)]

    def try_candidate(title: str, build_draft: Callable[[], tuple[Draft, str]]) -> Trial:
        try:
            edited, violation = build_draft()
        except TooManyPatterns:
            edited, violation = start, TOO_MANY_RULES
        trials.append(evaluate_draft(promise, title, start, edited, poll, violation))
        return trials[-1]

    def try_edits(title: str, propose: Proposer, step: Progress) -> Trial:
        bound = compute_cost_bound(trials)
        return try_candidate(
            title, partial(_edit_until_hidden, context, start, inspection, propose, bound, step)
        )

    can_delete = context.can_shorten_baskets and data.item_counts[data.item_columns < 0].any()
    can_swap = context.problem.options.allow_false_cells and bool(data.attributes)
    needs_row_removal = not can_delete
    if can_delete or can_swap:
        title = "Delete items" if can_delete else "Swap values"
        trial = try_edits(title, _propose_cell_edits, scale_progress(progress, 0.1, 0.8))
        # Removing rows shifts every support, so it only pays where swaps lose by being false.
        is_complete = not trial.violation and trial.draft.omitted == start.omitted
        needs_row_removal &= is_complete and select_best_trial(trials) is not trial
    tries_all = context.problem.options.try_all_candidates
    if tries_all or needs_row_removal or all(trial.violation for trial in trials):
        try_edits("Leave out rows", propose_row_removals, scale_progress(progress, 0.8, 1))

    is_rarest = select_rarest_items(context, start, _select_targets(context, start, inspection))
    # Leaving out a basket item loses no more rules than leaving out its baskets.
    min_cost = context.count_lost_rules(is_rarest)
    is_competitive = not can_delete and min_cost <= compute_cost_bound(trials)
    if (tries_all or is_competitive) and not is_rarest[list(context.problem.rated_values)].any():
        remove = partial(_remove_rows_with, context, start, is_rarest, poll)
        try_candidate("Leave out all rows of a value", remove)
    return trials


def _remove_rows_with(
    context: SearchContext, start: Draft, is_removed: np.ndarray, progress: Progress
) -> tuple[Draft, str]:
    """Leave out the rows with an item in the mask `is_removed`. Also return any violation."""
    draft, promise = start.remove_rows(start.data.matrix @ is_removed), context.promise
    violation = promise.find_false_finding(draft.data, progress)
    return draft, violation or promise.inspect_rules(draft.data, progress).violation


def _propose_cell_edits(
    context: SearchContext, draft: Draft, rules: Rules, progress: Progress
) -> Proposal:
    """Propose deletions while some of `rules` have basket items, and then swaps."""
    has_basket_items = any(
        not rules.items[i].attribute for i in np.flatnonzero(rules.count_items())
    )
    can_swap = context.problem.options.allow_false_cells and bool(draft.data.attributes)
    if context.can_shorten_baskets and (has_basket_items or not can_swap):
        return propose_deletions(context, draft, rules, progress)
    return propose_swaps(context, draft, rules, progress)


def _edit_until_hidden(
    context: SearchContext,
    start: Draft,
    inspection: Inspection,
    propose: Proposer,
    cost_bound: float,
    progress: Progress,
) -> tuple[Draft, str]:
    """Optimize edits. Where rules remain, leave out their columns and start again.

    Returns the last draft, with the check of the rules that it fails, if any.
    """
    base, draft, violation = start, start, inspection.violation
    infeasible = _find_infeasible_rules(context, start, inspection.failed_rules)
    for attempt in range(MAX_OMISSION_STEPS):
        step = scale_attempt_progress(progress, attempt, 0.9)
        if len(infeasible):
            base = omit_columns(context, base, infeasible)
            inspection = context.promise.inspect_rules(base.data, scale_progress(step, 0, 0))
            # Otherwise, this is no better than leaving out columns alone.
            min_cost = context.count_lost_rules(base.data.item_counts == 0)
            if not len(inspection.failed_rules) or min_cost > cost_bound:
                break
        draft, final = _run_rounds(context, base, inspection, propose, step)
        violation, infeasible = final.violation, final.failed_rules
        if not violation:
            break
        if not attempt:
            # Other rules often fail only because the hardest one took their rows.
            hardest = np.lexsort(
                (-infeasible.confidence, infeasible.itemsets.sizes[infeasible.union])
            )
            infeasible = infeasible[hardest[:1]]
    return draft, violation


def _run_rounds(
    context: SearchContext,
    draft: Draft,
    inspection: Inspection,
    propose: Proposer,
    progress: Progress,
) -> tuple[Draft, Inspection]:
    """Optimize new proposals until no rule fails, or the rounds stall."""
    joining, stalled_count = inspection.joining_rules, 0
    for round_index in range(MAX_ROUNDS):
        step = scale_attempt_progress(progress, round_index, 0.7)
        targets = _select_targets(context, draft, inspection)
        proposal = propose(context, draft, targets, scale_progress(step, 0, 0))
        draft, previous = optimize_proposal(context, proposal, joining, step), inspection
        inspection = context.promise.inspect_rules(draft.data, scale_progress(step, 1, 1))
        joining = Rules.merge(joining, inspection.joining_rules)
        remaining, before = (found.failed_rules.count.sum() for found in (inspection, previous))
        stalled_count += sum(remaining > share * before for share in STALL_SHARES)
        if not inspection.violation or stalled_count >= MAX_STALLS:
            break
    return draft, inspection


def _select_targets(context: SearchContext, draft: Draft, inspection: Inspection) -> Rules:
    """Return the rules whose rows are worth editing, the most general first."""
    secrets, rules = context.promise.secrets, inspection.failed_rules
    if (secrets.link_pairs.find_in(rules) >= 0).any():
        # A pair that is too rare is corrected by moving rows out of those that are too common.
        pairs = secrets.link_pairs.recount(secrets.add_groups(draft.data))
        pairs = pairs[np.argsort(-pairs.lift, kind="stable")]
        rules = Rules.merge(pairs[pairs.lift > 1], rules[rules.find_in(pairs) < 0])
    order = np.argsort(rules.itemsets.sizes[rules.union], kind="stable")
    return rules[order[:MAX_TARGETED_RULES]].drop_unused_itemsets()


def _find_infeasible_rules(context: SearchContext, draft: Draft, rules: Rules) -> Rules:
    """Return the `rules` that would be clearly strong even if their two sides were independent."""
    problem, row_count = context.problem, draft.data.n_rows
    rules = rules[(rules.find_in(problem.sensitive) >= 0) & (rules.itemsets.sizes[rules.left] > 0)]
    expected = rules.left_count * rules.right_count / row_count
    deviation = np.sqrt(expected * (1 - rules.right_count / row_count))
    min_count = (expected - 2 * deviation).astype(np.int64)
    is_frequent = min_count >= 1.5 * problem.target.get_min_count(row_count)
    return rules[is_frequent & problem.target.is_strong(min_count, rules.left_count, row_count)]
