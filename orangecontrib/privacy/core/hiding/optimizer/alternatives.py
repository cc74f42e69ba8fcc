"""The optimizer's model of alternatives: edits of whole rows, of which each unit takes at most one.

No two units share a row, so the counts are linear in the switches.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from ...data.bitsets import unpack_to_matrix
from ...data.counting import ItemBits, compact_members
from ...utils.arrays import iterate_batches
from ...utils.progress import Progress, ignore_progress, scale_progress
from .model import BLOCK_ENTRIES, Relaxation
from .objective import Objective
from .tracking import TrackedRules

_BATCH_WORDS = 1 << 17
_SAMPLE_SIZE = 512
# The share of the edits that can move a count, by which the optimizer is assumed to move it.
_STEERED_SHARE = 0.1
# The objective's scale, as a share of the units, where every unit is edited in some way.
_REQUIRED_EDIT_SCALE = 0.04


@dataclass(frozen=True, eq=False)
class Alternatives:
    """Alternative i belongs to `unit[i]`, which is ascending.

    It replaces row i of each matrix in `before` by row i of the matching matrix in `after`: two
    rows for a swap, otherwise one. With no `after`, it removes its row. With `is_required`, the
    rows in `before` are edits too, so that an alternative is no further edit.
    """

    unit: np.ndarray
    before: tuple[sp.csr_array, ...]
    after: tuple[sp.csr_array, ...]
    is_required: bool = False

    def __len__(self) -> int:
        return len(self.unit)

    def build_model(
        self, tracked: TrackedRules, start: np.ndarray, max_entries: int, progress: Progress
    ) -> tuple["AlternativeModel", Objective]:
        fraction, sample = 1.0, slice(0, len(self), max(1, len(self) // _SAMPLE_SIZE))
        tracked = self._drop_stable_rules(tracked, sample)
        while True:
            progress(0)
            objective = tracked.build_objective(fraction)
            changes = self._compute_changes(objective.itemsets.members, sample, ignore_progress)
            entry_count = changes.nnz * len(self) / changes.shape[0]
            if entry_count <= max_entries or fraction <= 0.01:
                break
            fraction *= min(0.8, max_entries / entry_count)
        if self.is_required:
            objective.scale = max(1, _REQUIRED_EDIT_SCALE * len(np.unique(self.unit)))
            objective.edit_weight = 0
        changes = self._compute_changes(objective.itemsets.members, slice(None), progress)
        return AlternativeModel(self, changes, objective.itemsets.counts), objective

    def _drop_stable_rules(self, tracked: TrackedRules, sample: slice) -> TrackedRules:
        """Stop tracking the rules that are too far from the thresholds for these edits to tip."""
        rules, thresholds = tracked.rules, tracked.problem.thresholds
        changes = self._compute_changes(rules.itemsets.members, sample, ignore_progress)
        edit_count = len(np.unique(self.unit)) * (1 if self.is_required else 0.5)
        scale = edit_count / changes.shape[0]
        drift, activity = (scale * matrix.sum(axis=0) for matrix in (changes, abs(changes)))
        # One more edit than the sample shows is allowed for.
        reach = abs(drift) + _STEERED_SHARE * activity + 2 * np.sqrt(activity) + 3 * max(1, scale)
        shift = np.where(tracked.rules.is_strong(thresholds), -1, 1)
        count = rules.count + shift * (reach[rules.union] + thresholds.support * reach[0])
        left_count = rules.left_count - shift * reach[rules.left]
        is_tipped = thresholds.is_strong(count, left_count, rules.n_rows) == (shift > 0)
        return replace(tracked, weights=tracked.weights * is_tipped)

    def _compute_changes(
        self, members: np.ndarray, index: slice, progress: Progress
    ) -> sp.csr_array:
        """Return the change in the count of each itemset by each of the alternatives in `index`."""
        used, members = compact_members(members, self.before[0].shape[1])
        before, after = ([m[index][:, used] for m in side] for side in (self.before, self.after))
        is_changed = np.full(len(used) + 1, not after)
        for old, new in zip(before, after, strict=False):
            is_changed[(old != new).indices] = True
        affected = np.flatnonzero(is_changed[members].any(axis=1))
        poll = scale_progress(progress, 0, 0)
        old_bits, new_bits = ([ItemBits(m, poll) for m in side] for side in (before, after))
        word_counts = np.full(len(affected), old_bits[0].bits.shape[1])
        parts = [sp.csr_array((0, before[0].shape[0]), dtype=np.float32)]
        for batch in iterate_batches(word_counts, _BATCH_WORDS):
            progress(batch.start / len(affected))
            itemsets = members[affected[batch]]
            lost, gained = ([b.find_rows(itemsets) for b in side] for side in (old_bits, new_bits))
            for old in lost:
                for new in gained:
                    unchanged = old & new
                    old ^= unchanged
                    new ^= unchanged
            terms = [(-1, bits) for bits in lost] + [(1, bits) for bits in gained]
            matrices = [sign * unpack_to_matrix(bits, before[0].shape[0]) for sign, bits in terms]
            parts.append(sum(matrices[1:], matrices[0]))
        changes = sp.vstack(parts, format="csr").T.tocsr()
        shape = (changes.shape[0], len(members))
        indices = affected.astype(changes.indices.dtype)[changes.indices]
        return sp.csr_array((changes.data, indices, changes.indptr), shape=shape)


@dataclass(frozen=True, eq=False)
class AlternativeBlock:
    """Whole units. A unit's probabilities are a softmax, in which no edit has the logit 0."""

    switches: slice
    unit: np.ndarray
    changes: sp.csr_array

    @property
    def entry_count(self) -> int:
        return self.changes.nnz

    def relax_switches(self, logits: np.ndarray) -> Relaxation:
        odds = np.exp(logits, dtype=float)
        total_odds = 1 + np.bincount(self.unit, odds)[self.unit]
        probabilities = (odds / total_odds).astype(np.float32)

        def compute_gradient(count_gradient: np.ndarray, edit_cost: float) -> np.ndarray:
            effect = self.changes @ count_gradient.astype(np.float32) + edit_cost
            # The probability of an alternative comes from the others of its unit.
            other_effects = np.bincount(self.unit, odds * effect)[self.unit] - odds * effect
            return effect - other_effects / (total_odds - odds)

        log_odds = logits - np.log(total_odds - odds)
        return Relaxation(log_odds, probabilities @ self.changes, compute_gradient)


class AlternativeModel:
    """Counts as `fixed_counts` plus the rows of `changes` whose switches are on."""

    def __init__(self, edits: Alternatives, changes: sp.csr_array, counts: np.ndarray) -> None:
        self.changes, self.fixed_counts = changes, counts
        _, starts, self.unit = np.unique(edits.unit, return_index=True, return_inverse=True)
        self.size, self.switch_of = np.ones(len(edits), dtype=np.int64), np.arange(len(edits))
        self.removed, self.caps = sp.csr_array((len(edits), 0), dtype=bool), np.zeros(0)
        self.initial_logit = 0.0 if edits.is_required else -3.0
        bounds = np.append(starts, len(edits))
        self.blocks = []
        for units in iterate_batches(np.diff(changes.indptr[bounds]), 2 * BLOCK_ENTRIES):
            switches = slice(bounds[units.start], bounds[units.stop])
            unit = self.unit[switches] - units.start
            self.blocks.append(AlternativeBlock(switches, unit, changes[switches]))

    def create_state(self, logits: np.ndarray, progress: Progress) -> "AlternativeState":
        return AlternativeState(self, logits)

    def create_incidence(self, itemsets: np.ndarray, progress: Progress) -> "AlternativeIncidence":
        return AlternativeIncidence(self.changes[:, itemsets])


class AlternativeState:
    """Each unit starts with its most probable choice, which may be no edit."""

    def __init__(self, model: AlternativeModel, log_odds: np.ndarray) -> None:
        self._changes, self._unit, self.size = model.changes, model.unit, model.size
        probabilities = 1 / (1 + np.exp(-log_odds.astype(float)))
        order = np.lexsort((-probabilities, model.unit))
        best = order[np.flatnonzero(np.diff(model.unit, prepend=-1))]
        self._unit_edits = 1 * (probabilities[best] > 1 - np.bincount(model.unit, probabilities))
        self.on = np.zeros(len(log_odds), dtype=bool)
        self.on[best] = self._unit_edits
        self.counts = model.fixed_counts + model.changes[self.on].astype(np.int64).sum(axis=0)
        self.uncertainty, self.edit_count, self.work = -np.abs(log_odds), int(self.on.sum()), 0

    def flip_switch(self, switch: int) -> None:
        step, changes = -1 if self.on[switch] else 1, self._changes
        entries = slice(changes.indptr[switch], changes.indptr[switch + 1])
        self.counts[changes.indices[entries]] += step * changes.data[entries].astype(np.int64)
        self._unit_edits[self._unit[switch]] += step
        self.edit_count += step
        self.on[switch] = step > 0

    def can_flip(self, switch: int) -> bool:
        return bool(self.on[switch] or not self._unit_edits[self._unit[switch]])

    def filter_flippable(self, switches: np.ndarray) -> np.ndarray:
        return switches[self.on[switches] | (self._unit_edits[self._unit[switches]] == 0)]

    def count_entries(self, switches: np.ndarray) -> np.ndarray:
        return self._changes.indptr[switches + 1] - self._changes.indptr[switches]

    def compute_flip_effects(self, switches: np.ndarray, *gradients: np.ndarray) -> np.ndarray:
        changes = self._changes[switches]
        self.work += changes.nnz
        effects = np.array([changes @ gradient.astype(np.float32) for gradient in gradients])
        return effects * np.where(self.on[switches], -1.0, 1.0)


class AlternativeIncidence:
    """The nonzero entries of `changes`, a matrix of switches × constraints."""

    def __init__(self, changes: sp.csr_array) -> None:
        self._by_switch, self._by_constraint = changes, changes.T.tocsr()

    def find_switches(self, constraints: np.ndarray, progress: Progress) -> np.ndarray:
        return np.flatnonzero(np.bincount(self._by_constraint[constraints].indices))

    def find_constraints(self, switches: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.bincount(self._by_switch[switches].indices))
