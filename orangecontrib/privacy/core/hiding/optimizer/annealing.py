"""Deterministic annealing: gradient descent on all switches at once, from soft choices to hard.

Each switch is on with some probability, which makes the expected counts smooth. The damage is
smoothed too, widely at first. Gradient steps lower it, while each constraint has a Lagrange
multiplier that rises until it holds. Towards the end, switches are pushed to on or off.
"""

import numpy as np
from scipy.special import expit

from ...utils.progress import Progress
from .model import Model, Relaxation
from .objective import Objective

# Widths of the smoothing, as shares of the objective's scale. Attempts cycle through the tuples.
INITIAL_WIDTHS, FINAL_WIDTH = (0.4, 0.14, 0.8), 0.02
MIN_WIDTH = 0.25
# Hiding by confidence often takes more edits than by support, and yet loses fewer rules.
CONFIDENCE_BIASES = (1.0, 4.0)
INITIAL_MULTIPLIERS = (0.1, 0.3, 0.3, 0.1)
MAX_LOGIT = 8.0
# The steps of the logits and of the log-multipliers in 400 sweeps. Shorter runs take larger ones.
LOGIT_STEP, MULTIPLIER_STEP = 1.0, 0.05
# How sharply a multiplier responds to its constraint's excess.
STIFFNESS = 3.0
# Adam's decay rates, and its epsilon as a share of the mean gradient.
FIRST_MOMENT_DECAY, SECOND_MOMENT_DECAY, DAMPING = 0.2, 0.95, 0.3
# The force that pushes switches to on or off, and the share of the sweeps after which it starts.
ROUNDING_FORCE, ROUNDING_START = 0.5, 0.6
# The share of its cap that an item may lose in expectation, which leaves room for rounding.
CAP_TARGET = 0.97


class _Multipliers:
    """Lagrange multipliers: each grows while its constraint is violated, and shrinks otherwise.

    Those in the mask `is_barrier` belong to constraints that hold at the start. They are near 0
    far from their bound, and rise steeply at it.
    """

    def __init__(self, is_barrier: np.ndarray, initial: float, rate: float) -> None:
        self._initial_log, self._rate = np.log(initial), rate
        self._logs = np.zeros(len(is_barrier))
        self._min_logs = np.where(is_barrier, 0, -10)
        self._pressure_range = np.where(is_barrier, -12, -3), np.where(is_barrier, 3, 1)
        self._stiffness = np.where(is_barrier, 3 * STIFFNESS, STIFFNESS)

    def update_values(self, excess: np.ndarray) -> np.ndarray:
        pressure = self._stiffness * excess
        self._logs = np.clip(self._logs + self._rate * np.clip(pressure, -1, 1), self._min_logs, 16)
        return np.exp(self._initial_log + self._logs + np.clip(pressure, *self._pressure_range))


class _RelaxedState:
    """The logits of all switches, with the expected counts and the losses of capped items."""

    def __init__(self, model: Model, logits: np.ndarray, capped_items: np.ndarray) -> None:
        self._model, self.logits = model, logits.astype(np.float32)
        self.log_odds = self.logits.copy()
        removed = model.removed[:, capped_items].astype(np.float32)
        self.removed = [removed[block.switches] for block in model.blocks]
        self.counts, self.losses = model.fixed_counts.astype(float), np.zeros(len(capped_items))
        self.relaxations: dict[int, Relaxation] = {}
        self._block_losses: dict[int, np.ndarray] = {}
        for index in range(len(model.blocks)):
            self.update_block(index)

    def update_block(self, index: int) -> None:
        """Recompute the expected counts after the logits of one block changed."""
        block, previous = self._model.blocks[index], self.relaxations.get(index)
        self.relaxations[index] = relaxation = block.relax_switches(self.logits[block.switches])
        self.log_odds[block.switches] = relaxation.log_odds
        rows = expit(relaxation.log_odds) * self._model.size[block.switches]
        losses = rows @ self.removed[index]
        self.counts += relaxation.counts - (previous.counts if previous else 0)
        self.losses += losses - self._block_losses.get(index, 0)
        self._block_losses[index] = losses


def anneal_switches(
    model: Model,
    objective: Objective,
    sweep_count: int,
    attempt: int,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the log-odds of each switch, and the final multiplier of each constraint.

    Each `attempt` starts from other settings.
    """
    initial_excess, scale = objective.compute_excess(objective.itemsets.counts), objective.scale
    is_limit = np.arange(len(initial_excess)) >= objective.sensitive_count
    is_barrier = is_limit & (initial_excess <= 0)
    ranges = np.where(initial_excess > 0, initial_excess, scale)
    ranges[is_barrier] = np.minimum(scale, -initial_excess[is_barrier])
    widths = np.geomspace(INITIAL_WIDTHS[attempt % len(INITIAL_WIDTHS)], FINAL_WIDTH, sweep_count)
    widths = np.maximum(MIN_WIDTH, scale * widths)

    confidence_bias = CONFIDENCE_BIASES[attempt % len(CONFIDENCE_BIASES)]
    logits = model.initial_logit + 0.1 * rng.standard_normal(len(model.size))
    if attempt:
        # Favoring some victims at random leads to other local optima.
        logits += model.removed @ rng.standard_normal(model.removed.shape[1])
    capped_items = np.flatnonzero(np.isfinite(model.caps))
    state = _RelaxedState(model, logits, capped_items)

    speed = max(1.0, 400 / sweep_count) ** 0.5
    damage_gradient = objective.compute_damage_gradient(state.counts, widths[0])
    harm = np.abs(state.relaxations[0].compute_gradient(damage_gradient, 0))
    unit = np.average(harm, weights=model.size[model.blocks[0].switches]) + 1e-3 / scale
    rate = MULTIPLIER_STEP * speed / len(model.blocks)
    initial = INITIAL_MULTIPLIERS[attempt % len(INITIAL_MULTIPLIERS)] * unit
    constraints = _Multipliers(is_barrier, initial, rate)
    caps = _Multipliers(np.zeros(len(capped_items), dtype=bool), 0.03 * unit, 2 * rate)
    first_moment, second_moment = np.zeros((2, len(model.size)))

    for sweep, width in enumerate(widths):
        done = sweep / (sweep_count - 1)
        force = ROUNDING_FORCE * max(0.0, done - ROUNDING_START) / (1 - ROUNDING_START)
        edit_count = float(expit(state.log_odds) @ model.size)
        edit_cost = objective.compute_edit_cost(np.rint(state.counts).astype(np.int64), edit_count)
        for index, block in enumerate(model.blocks):
            progress(done)
            own = block.switches
            # Multipliers aim a little past the threshold, and ever more exactly.
            excess = objective.compute_excess(state.counts) + 0.1 * width
            multipliers = constraints.update_values(excess / (2 + ranges * 0.2**done))
            count_gradient = objective.compute_damage_gradient(state.counts, width)
            count_gradient += objective.compute_excess_gradient(
                state.counts, multipliers, confidence_bias ** (1 - done)
            )
            gradient = state.relaxations[index].compute_gradient(count_gradient, edit_cost)
            if len(capped_items):
                cap_excess = state.losses / (model.caps[capped_items] + 0.1) - CAP_TARGET
                gradient += state.removed[index] @ caps.update_values(2 * cap_excess)

            # Adam's step, since gradients differ by orders of magnitude between data sets.
            first_moment[own] += (1 - FIRST_MOMENT_DECAY) * (gradient - first_moment[own])
            second_moment[own] += (1 - SECOND_MOMENT_DECAY) * (gradient**2 - second_moment[own])
            deviation = np.sqrt(second_moment[own] / (1 - SECOND_MOMENT_DECAY ** (sweep + 1)))
            step = first_moment[own] / (deviation + DAMPING * deviation.mean() + 1e-12)
            step -= force * np.tanh(state.log_odds[own])
            max_logit = MAX_LOGIT * (1 + done / 2)
            moved = state.logits[own] - LOGIT_STEP * speed * 0.5**done * step
            state.logits[own] = np.clip(moved, -max_logit, max_logit)
            state.update_block(index)
    return state.log_odds, multipliers
