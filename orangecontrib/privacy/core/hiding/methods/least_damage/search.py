"""Edits that hide the sensitive rules, found in rounds of optimization and recounting."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from ....rules.ruleset import Rules
from ....utils.progress import Progress, scale_attempt_progress, scale_progress
from ...edits import Edits
from ...optimizer.move_model import CappedMoves
from ...optimizer.moves import Moves
from ...optimizer.solver import Budget, Solver
from ...optimizer.tracking import TrackedRules, mine_nearby_rules
from ...problem import HidingProblem
from ...verification import count_blank_rows, find_minable_rules
from .reconstruction import ReconstructionCheck
from .victims import build_moves, compute_caps, find_infeasible_rules, select_victims

MAX_ROUNDS = 20


@dataclass(frozen=True, eq=False)
class InfeasibleResult:
    """No edits within the caps were found that hide `rules`. See `TrackedRules.item_losses`."""

    rules: Rules
    item_losses: np.ndarray


def search_edits(
    problem: HidingProblem, check: ReconstructionCheck | None, progress: Progress
) -> Edits | InfeasibleResult:
    """Find edits after which no sensitive rule is strong, and `check` restores none."""
    data, setup = problem.data, scale_progress(progress, 0, 0.05)
    tracked = TrackedRules.from_rules(problem, mine_nearby_rules(problem, data, setup), setup)
    tracked, moves, infeasible = _build_initial_moves(tracked, setup)
    if len(infeasible):
        return InfeasibleResult(infeasible, tracked.item_losses)

    rng, caps = np.random.default_rng(problem.options.seed), compute_caps(problem)
    solver = Solver(CappedMoves(moves, caps), rng, Budget())
    selected = np.zeros(len(moves), dtype=bool)
    if len(moves) and len(tracked.find_violated_rules(data, setup)):
        if not problem.only_deletes and not tracked.is_heavily_sampled:
            # New values and fewer rows make new itemsets frequent. A quick trial shows which.
            trial = solver.solve_roughly(tracked, scale_progress(progress, 0.05, 0.2))
            if trial.any():
                trial_rules = mine_nearby_rules(problem, moves.to_edits(trial).apply(data), setup)
                tracked = tracked.add_trial_rules(trial_rules, setup)
        selected = solver.select_switches(tracked, scale_progress(progress, 0.2, 0.65))

    undone_cells = sp.csr_array(data.matrix.shape, dtype=bool)
    # Only replacement can fall back on merging values.
    retry_count = 3 if problem.options.edit != "replace" else int(not tracked.is_heavily_sampled)
    for round_index in range(MAX_ROUNDS):
        edits, signature = moves.to_edits(selected), _compute_signature(tracked)
        step = scale_attempt_progress(scale_progress(progress, 0.65, 1), round_index, 0.2)
        poll = scale_progress(step, 0, 0)
        poll(0)
        released = edits.apply(data)
        # Tracked rules that are still strong get `retry_count` more rounds, with more victims.
        if round_index >= retry_count and len(shown := tracked.find_violated_rules(released, poll)):
            break
        if len(shown := find_minable_rules(problem, released, poll)):
            blank_row_count = max(tracked.blank_row_count, count_blank_rows(released))
            tracked = replace(tracked.add_hard_rules(shown, poll), blank_row_count=blank_row_count)
        elif check is None:
            return edits
        else:
            shown, undone = check.find_restored_rules(released, poll)
            if not len(shown):
                return edits
            tracked = tracked.add_hard_rules(shown, poll).add_extra_rows(shown)
            undone_cells = undone_cells + undone
        if _compute_signature(tracked) != signature:
            selected_keys, moves = moves.keys[selected], build_moves(tracked, poll)
            solver = Solver(CappedMoves(moves, caps), rng, Budget())
            selected = np.isin(moves.keys, selected_keys)
        selected = solver.repair_selection(
            tracked, selected, moves.find_moves_on(undone_cells), poll
        )
    return InfeasibleResult(shown, tracked.item_losses)


def _compute_signature(tracked: TrackedRules) -> tuple[int, int, int]:
    """Return figures that change whenever the moves and their model must be rebuilt."""
    return tracked.is_sensitive.sum(), select_victims(tracked)[1].sum(), tracked.blank_row_count


def _build_initial_moves(
    tracked: TrackedRules, progress: Progress
) -> tuple[TrackedRules, Moves, Rules]:
    """Return `tracked` with more victims where needed, its moves, and the infeasible rules."""
    problem, roots = tracked.problem, tracked.rules[tracked.is_root]
    moves = build_moves(tracked, progress)
    if problem.only_deletes:
        return tracked, moves, roots[:0]
    hard = roots[find_infeasible_rules(problem, roots, moves, progress)]
    if len(hard):
        widened = tracked.add_hard_rules(hard, progress)
        if _compute_signature(widened) != _compute_signature(tracked):
            tracked, moves = widened, build_moves(widened, progress)
            hard = hard[find_infeasible_rules(problem, hard, moves, progress)]
    return tracked, moves, hard
