"""Runs of the optimizer, each within a budget of work. All return a mask of the edits to make."""

from typing import NamedTuple

import numpy as np

from ...utils.progress import Progress, scale_progress
from .annealing import FINAL_WIDTH, anneal_switches
from .local_search import LocalSearch
from .model import CandidateEdits, Model
from .objective import Objective
from .tracking import TrackedRules

MIN_SWEEPS, FULL_SWEEPS = 30, 60
QUICK_ENTRIES = 1_500_000
# Iterated local search pays where a single edit matters, which is where few rules are tracked.
MAX_IMPROVED_RULES = 25_000


class Budget(NamedTuple):
    """Work is counted in entries and never timed, so a seed gives one result on any machine."""

    model_entries: int = 7_000_000
    annealing_work: float = 3.5e8
    improvement_work: float = 1e8
    max_attempts: int = 6


class Solver:
    """Selects among `edits`. Its model is expensive to build, so it is kept between runs."""

    def __init__(self, edits: CandidateEdits, rng: np.random.Generator, budget: Budget) -> None:
        self._edits, self._rng, self._budget = edits, rng, budget
        self._none = np.zeros(len(edits), dtype=bool)
        self._built: tuple[Model, Objective] | None = None

    def solve_roughly(self, tracked: TrackedRules, progress: Progress) -> np.ndarray:
        """Return a quick selection, which need not satisfy the constraints."""
        model, objective = self._edits.build_model(
            tracked, self._none, QUICK_ENTRIES, scale_progress(progress, 0, 0.3)
        )
        step = scale_progress(progress, 0.3, 1)
        log_odds, _ = anneal_switches(model, objective, MIN_SWEEPS, 0, self._rng, step)
        return (log_odds > self._rng.logistic(size=len(log_odds)))[model.switch_of]

    def select_switches(self, tracked: TrackedRules, progress: Progress) -> np.ndarray:
        """Return the best of several annealing attempts, improved by local search."""
        budget = self._budget
        max_entries = QUICK_ENTRIES if tracked.is_heavily_sampled else budget.model_entries
        self._built = model, objective = self._edits.build_model(
            tracked, self._none, max_entries, scale_progress(progress, 0, 0.1)
        )

        sweep_work = sum(block.entry_count + 2 * len(objective) + 20_000 for block in model.blocks)
        # A handful of switches needs no long search.
        total_sweeps = min(budget.annealing_work / sweep_work, 2 * len(model.size))
        total_sweeps = MIN_SWEEPS if tracked.is_heavily_sampled else total_sweeps
        attempt_count = int(np.clip(total_sweeps / FULL_SWEEPS, 1, budget.max_attempts))
        sweep_count = int(np.clip(total_sweeps / attempt_count, MIN_SWEEPS, 2 * FULL_SWEEPS))
        attempts, bounds = [], np.linspace(0.1, 0.9, attempt_count + 1)
        for attempt in range(attempt_count):
            step = scale_progress(progress, bounds[attempt], bounds[attempt + 1])
            log_odds, multipliers = anneal_switches(
                model, objective, sweep_count, attempt, self._rng, step
            )
            state = model.create_state(log_odds, poll := scale_progress(step, 1, 1))
            reduced, is_kept = objective.drop_distant_limits(state.counts)
            search = self._create_search(model, reduced, poll)
            search.finish_state(state, multipliers[is_kept], np.zeros(0, dtype=np.intp))
            if objective.find_violated(state.counts)[~is_kept].any():
                search = self._create_search(model, objective, poll)
                search.repair_state(state, 0, np.zeros(0, dtype=np.intp))
            attempts.append((search, state))
        search, best = min(attempts, key=lambda pair: pair[0].compute_score(pair[1]))
        if len(objective) < MAX_IMPROVED_RULES:
            search.improve_state(best, min(budget.improvement_work, 2e5 * len(model.size)))
        return best.on[model.switch_of]

    def repair_selection(
        self, tracked: TrackedRules, start: np.ndarray, is_forbidden: np.ndarray, progress: Progress
    ) -> np.ndarray:
        """Change the selection `start` as little as satisfies the constraints.

        Since the last run, only the `extra_rows` of `tracked` may have changed.
        """
        if not len(start):
            return start
        self._built = model, objective = self._built or self._edits.build_model(
            tracked, start, QUICK_ENTRIES, progress
        )
        objective.extra_rows = tracked.extra_rows[tracked.is_sensitive]
        objective.scale = float(objective.estimate_needed_edits().mean())
        forbidden, log_odds = model.switch_of[is_forbidden], np.full(len(model.size), -0.5)
        log_odds[model.switch_of[start]] = 0.5
        log_odds[forbidden] = -0.5
        state = model.create_state(log_odds, progress)
        self._create_search(model, objective, progress).finish_state(state, 0, forbidden)
        return state.on[model.switch_of]

    def _create_search(self, model: Model, objective: Objective, progress: Progress) -> LocalSearch:
        incidence = model.create_incidence(objective.list_constraint_itemsets(), progress)
        width = max(0.4, FINAL_WIDTH * objective.scale)
        return LocalSearch(incidence, objective, width, self._rng, progress)
