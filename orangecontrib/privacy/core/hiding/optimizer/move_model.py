"""The optimizer's model of moves."""

from dataclasses import dataclass

import numpy as np

from ...data.counting import ItemBits, compact_members, unpack_bits
from ...utils.arrays import iterate_batches
from ...utils.progress import Progress, scale_progress
from .model import BLOCK_ENTRIES
from .move_entries import Bundles, MoveBlock, MoveEntries
from .move_state import ConditionIndex, MoveState
from .moves import Moves
from .objective import Objective
from .tracking import TrackedRules


@dataclass(frozen=True, eq=False)
class CappedMoves:
    """Candidate `moves`, with the number of rows that each item may lose."""

    moves: Moves
    caps: np.ndarray

    def __len__(self) -> int:
        return len(self.moves)

    def build_model(
        self, tracked: TrackedRules, start: np.ndarray, max_entries: int, progress: Progress
    ) -> tuple["MoveModel", Objective]:
        data, fraction, poll = tracked.problem.data, 1.0, scale_progress(progress, 0, 0)
        objective = tracked.build_objective(fraction)
        poll(0)
        needed_edits = objective.estimate_needed_edits()
        bundles = Bundles(data, objective.itemsets, self.moves, start, needed_edits)
        entries = MoveEntries(data, objective.itemsets, self.moves, bundles, poll)
        while entries.entry_count > max_entries and fraction > 0.01:
            fraction *= min(0.8, max_entries / entries.entry_count)
            objective = tracked.build_objective(fraction)
            entries = MoveEntries(data, objective.itemsets, self.moves, bundles, poll)
        return MoveModel(entries, self.caps, progress), objective


class MoveModel:
    """Counts as a polynomial in the switches."""

    initial_logit = -4.0

    def __init__(self, entries: MoveEntries, caps: np.ndarray, progress: Progress) -> None:
        bundles = entries.bundles
        self._entries, self.caps, self.switch_of = entries, caps, bundles.switch_of
        self.size, self.removed = bundles.size[bundles.bundle], entries.removed
        self.fixed_counts = entries.itemsets.counts.copy()
        self.blocks: list[MoveBlock] = []
        self._index: ConditionIndex | None = None
        starts, bundle_count = np.append(0, np.cumsum(bundles.switch_count)), len(bundles.size)
        step = max(1, BLOCK_ENTRIES * bundle_count // max(1, entries.entry_count))
        for first in range(0, bundle_count, step):
            progress(first / bundle_count)
            last = min(first + step, bundle_count)
            block = entries.build_block(slice(first, last), slice(starts[first], starts[last]))
            all_off = np.zeros(starts[last] - starts[first], dtype=bool)
            is_original = block.count_failed_conditions(all_off) == 0
            self.fixed_counts -= block.sum_by_itemset(block.size * is_original).astype(np.int64)
            self.blocks.append(block)

    def create_state(self, logits: np.ndarray, progress: Progress) -> MoveState:
        self._index = self._index or ConditionIndex(self.blocks, progress)
        return MoveState(self, self._index, logits, progress)

    def create_incidence(self, itemsets: np.ndarray, progress: Progress) -> "MoveIncidence":
        return MoveIncidence(self._entries, itemsets, progress)


class MoveIncidence:
    """Lazily computed incidence matrix of switches and the constraints on `itemsets`.

    A switch affects an itemset that its bundle could have, if it changes one of its items.
    """

    def __init__(self, entries: MoveEntries, itemsets: np.ndarray, progress: Progress) -> None:
        used, self._members = compact_members(entries.members[itemsets], entries.possible.shape[1])
        possible = entries.possible[:, used][entries.bundles.bundle]
        self._possible = ItemBits(possible, progress)
        changes = possible if entries.drops_rows else (entries.removes + entries.adds)[:, used]
        self._changes = ItemBits(changes, progress).bits
        self._changes[-1] = 0  # No switch changes the padding.

    def find_switches(self, constraints: np.ndarray, progress: Progress) -> np.ndarray:
        found = np.zeros(self._changes.shape[1], dtype=np.uint64)
        for batch in iterate_batches(np.full(len(constraints), len(found)), 1 << 16):
            progress(1)
            members = self._members[constraints[batch]]
            changing = np.bitwise_or.reduce(self._changes[members.T])
            found |= np.bitwise_or.reduce(changing & self._possible.find_rows(members))
        return np.flatnonzero(unpack_bits(found, self._possible.n_rows))

    def find_constraints(self, switches: np.ndarray) -> np.ndarray:
        word, bit = switches >> 6, np.uint64(1) << (switches & 63).astype(np.uint64)
        is_possible, is_changed = (
            (bits[:, word] & bit > 0)[self._members]
            for bits in (self._possible.bits, self._changes)
        )
        return np.flatnonzero((is_possible.all(axis=1) & is_changed.any(axis=1)).any(axis=1))
