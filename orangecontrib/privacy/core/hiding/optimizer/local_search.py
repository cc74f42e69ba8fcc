"""Exact local search: from a nearly feasible state to a feasible one, and then to better ones."""

import numpy as np

from ...utils.progress import Progress
from .model import Incidence, SearchState
from .objective import Objective

MAX_STALLS = 3
MAX_REJECTED_FLIPS = 200
MAX_PRUNED_SWITCHES = 1500
MAX_UNDONE_SWITCHES, MAX_IDLE_ITERATIONS = 5, 100
MAX_RANKED_ENTRIES = 1_500_000
# With less excess than this left, the best few switches by the gradient are evaluated exactly.
EXACT_RANKING_EXCESS, EXACT_RANKING_SIZE = 12, 4
# The overhead of one NumPy call, in entries.
CALL_WORK = 500


class LocalSearch:
    """Flips single switches. `width` is the smoothing of the gradient that ranks them."""

    def __init__(
        self,
        incidence: Incidence,
        objective: Objective,
        width: float,
        rng: np.random.Generator,
        progress: Progress,
    ) -> None:
        self._objective, self._width, self._progress = objective, width, progress
        self._incidence, self._rng = incidence, rng
        self._flipped: list[int] = []

    def compute_score(self, state: SearchState) -> tuple[int, float]:
        """Return the number of violated constraints and the cost. Lower is better."""
        state.work += len(self._objective) // 2
        violated_count = int(self._objective.find_violated(state.counts).sum())
        return violated_count, self._objective.compute_cost(state.counts, state.edit_count)

    def finish_state(
        self, state: SearchState, multipliers: np.ndarray | float, forbidden: np.ndarray
    ) -> None:
        self.repair_state(state, multipliers, forbidden)
        self.prune_switches(state, np.flatnonzero(state.on))

    def repair_state(
        self, state: SearchState, multipliers: np.ndarray | float, forbidden: np.ndarray
    ) -> None:
        """Flip the switches that remove the most excess for the least damage, until none is left.

        At first a flip must lower the total excess; `multipliers` has the cost of violating each
        constraint that holds. When that stalls, switches are only turned on, for the violated
        constraints, whatever that does to the others, unless those include limits. `forbidden`
         switches are never flipped.
        """
        objective, stall_count = self._objective, 0
        while (excess := self._compute_excess(state)).any():
            if stall_count >= MAX_STALLS and objective.limits:
                return
            is_forcing, is_violated, total = stall_count >= MAX_STALLS, excess > 0, excess.sum()
            switches = self._incidence.find_switches(np.flatnonzero(is_violated), self._progress)
            switches = state.filter_flippable(switches[~np.isin(switches, forbidden, kind="table")])
            switches = switches[~(is_forcing & state.on[switches])]
            if stall_count <= MAX_STALLS:
                switches = self._sample_switches(state, switches)
            self._progress(1)
            harm_gradient = self._compute_damage_gradient(state, -1)
            harm_gradient += objective.compute_excess_gradient(
                state.counts, multipliers * ~is_violated
            )
            excess_gradient = objective.compute_excess_gradient(state.counts, 1.0 * is_violated)
            harm, change = state.compute_flip_effects(switches, harm_gradient, excess_gradient)
            is_useful = change < -1e-3
            switches, gain = switches[is_useful], np.minimum(-change[is_useful], total)
            edit_cost = objective.compute_edit_cost(state.counts, state.edit_count)
            harm = np.maximum(harm[is_useful], 0) + edit_cost * state.size[switches]
            ranked = switches[np.argsort(harm / gain, kind="stable")]
            if total < EXACT_RANKING_EXCESS and not is_forcing:
                ranked = self._rank_exactly(state, ranked, total, edit_cost)
            is_counted = is_violated | (not is_forcing)
            remaining = self._flip_useful_switches(state, ranked, is_counted, int(total / 3))
            if remaining > total - 1e-6 and stall_count > MAX_STALLS:
                return
            stall_count += remaining > (total - 1e-6 if is_forcing else 0.97 * total)

    def prune_switches(self, state: SearchState, switches: np.ndarray) -> None:
        """Turn off those of `switches` that no constraint needs, unless they prevent damage."""
        objective = self._objective
        switches = switches[state.on[switches]]
        is_tight = objective.compute_excess(state.counts) > -0.7
        harm, change = state.compute_flip_effects(
            switches,
            self._compute_damage_gradient(state, 1),
            objective.compute_excess_gradient(state.counts, 1.0 * is_tight),
        )
        order = np.argsort(harm / state.size[switches], kind="stable")
        best = self.compute_score(state)
        for switch in switches[order[change[order] < 0.9]][:MAX_PRUNED_SWITCHES]:
            self._flip_switch(state, switch)
            is_feasible = not self._compute_excess(state).any()
            if is_feasible and (score := self.compute_score(state)) <= best:
                best = score
            else:
                self._flip_switch(state, switch)

    def improve_state(self, state: SearchState, max_work: float) -> None:
        """Repeatedly undo a few edits of one constraint, and satisfy it in another way."""
        incidence, progress, rng = self._incidence, self._progress, self._rng
        best, end_work, idle_count = self.compute_score(state), state.work + max_work, 0
        while (
            state.work < end_work
            and state.on.any()
            and idle_count < min(MAX_IDLE_ITERATIONS, 5 * state.on.sum())
            and not best[0]
        ):
            self._flipped.clear()
            undone = rng.choice(np.flatnonzero(state.on), 1)
            if len(constraints := incidence.find_constraints(undone)):
                related = incidence.find_switches(rng.choice(constraints, 1), progress)
                others = rng.permutation(related[state.on[related] & (related != undone)])
                undone = np.append(undone, others[: rng.integers(MAX_UNDONE_SWITCHES)])
            for switch in undone:
                self._flip_switch(state, switch)
            self.repair_state(state, 0, undone[: rng.integers(1, len(undone) + 1)])
            flipped = np.unique(self._flipped)
            constraints = incidence.find_constraints(flipped[state.on[flipped]])
            self.prune_switches(state, incidence.find_switches(constraints, progress))
            state.work += 200 * CALL_WORK

            score = self.compute_score(state)
            idle_count = 0 if score < best else idle_count + 1
            if score <= best:
                best = score
            else:
                switches, flip_counts = np.unique(self._flipped, return_counts=True)
                for switch in switches[flip_counts % 2 == 1]:
                    state.flip_switch(switch)

    def _sample_switches(self, state: SearchState, switches: np.ndarray) -> np.ndarray:
        """Return as many `switches` as can be ranked quickly, preferring uncertain ones."""
        if state.count_entries(switches).sum() <= MAX_RANKED_ENTRIES:
            return switches
        priority = state.uncertainty[switches] + self._rng.gumbel(size=len(switches))
        switches = switches[np.argsort(-priority)]
        entry_totals = np.cumsum(state.count_entries(switches))
        return switches[: 1 + np.searchsorted(entry_totals, MAX_RANKED_ENTRIES)]

    def _rank_exactly(
        self, state: SearchState, ranked: np.ndarray, total_excess: float, edit_cost: float
    ) -> np.ndarray:
        """Reorder the first switches of `ranked` by their exact damage for each unit of gain."""
        top, damage, ratios = ranked[:EXACT_RANKING_SIZE], self._compute_damage(state), []
        for switch in top:
            self._flip_switch(state, switch)
            gain = total_excess - self._compute_excess(state).sum()
            harm = self._compute_damage(state) - damage + edit_cost * state.size[switch]
            ratios.append(harm / gain if gain > 1e-6 else np.inf)
            self._flip_switch(state, switch)
        return np.concatenate([top[np.argsort(ratios, kind="stable")], ranked[len(top) :]])

    def _flip_useful_switches(
        self, state: SearchState, ranked: np.ndarray, is_counted: np.ndarray, max_edits: int
    ) -> float:
        """Make about `max_edits` edits that each lower the counted excess, and return the rest."""
        total, rejected_count = float(self._compute_excess(state)[is_counted].sum()), 0
        for switch in ranked:
            if not state.can_flip(switch):
                continue
            self._flip_switch(state, switch)
            if (new_total := float(self._compute_excess(state)[is_counted].sum())) < total - 1e-6:
                total, max_edits = new_total, max_edits - state.size[switch]
                if max_edits <= 0 or not total:
                    break
            else:
                self._flip_switch(state, switch)
                if (rejected_count := rejected_count + 1) > MAX_REJECTED_FLIPS:
                    break
        return total

    def _flip_switch(self, state: SearchState, switch: int) -> None:
        self._progress(1)
        state.flip_switch(switch)
        state.work += 6 * CALL_WORK
        self._flipped.append(switch)

    def _compute_damage_gradient(self, state: SearchState, direction: int) -> np.ndarray:
        state.work += 2 * len(self._objective)
        return self._objective.compute_damage_gradient(state.counts, self._width, direction / 2)

    def _compute_damage(self, state: SearchState) -> int:
        state.work += len(self._objective) // 2
        return self._objective.compute_damage(state.counts)

    def _compute_excess(self, state: SearchState) -> np.ndarray:
        """Return each constraint's excess, which is above 0 exactly if it is violated."""
        objective = self._objective
        state.work += objective.constraint_count
        excess = objective.compute_excess(state.counts)
        return np.maximum(excess, 0.3) * objective.find_violated(state.counts)
