"""The search state of a model of moves."""

from collections.abc import Sequence

import numpy as np

from ...utils.arrays import concatenate_with_progress, expand_ranges, iterate_batches
from ...utils.progress import Progress
from .model import Model
from .move_entries import MoveBlock


class ConditionIndex:
    """The entries of all `blocks`, indexed by condition.

    Conditions are first each switch being off, then each being on. The entries with condition c
    are `entries[starts[c] : starts[c + 1]]`.
    """

    def __init__(self, blocks: Sequence[MoveBlock], progress: Progress) -> None:
        self.blocks = blocks
        self.itemset = concatenate_with_progress([b.itemset for b in blocks], np.int32, progress)
        halves = [np.split(np.diff(block.conditions.indptr), 2) for block in blocks]
        self.lengths = np.concatenate([half[is_on] for is_on in (0, 1) for half in halves])
        self.starts = np.append(0, np.cumsum(self.lengths, dtype=np.int64))
        self.entries = np.empty(self.starts[-1], dtype=np.int32)
        first_entry, switch_count = 0, len(self.lengths) // 2
        for block, (off_lengths, _) in zip(blocks, halves, strict=True):
            progress(0)
            parts = np.split(block.conditions.indices + first_entry, [off_lengths.sum()])
            for is_on, entries in enumerate(parts):
                start = self.starts[is_on * switch_count + block.switches.start]
                self.entries[start : start + len(entries)] = entries
            first_entry += block.entry_count


class MoveState:
    """The switches with positive `log_odds` start on, as far as the model's caps allow."""

    def __init__(
        self, model: Model, index: ConditionIndex, log_odds: np.ndarray, progress: Progress
    ) -> None:
        self._index, self._removed, self._progress = index, model.removed, progress
        self.on, self.uncertainty, self.size = log_odds > 0, -np.abs(log_odds), model.size
        self.edit_count, self.work = int(model.size[self.on].sum()), 0
        self._remaining_caps = model.caps - model.removed.T @ (self.on * model.size)
        failed, self.counts = [], model.fixed_counts.copy()
        for block in index.blocks:
            progress(0)
            failed.append(block.count_failed_conditions(self.on[block.switches]))
            self.counts += block.sum_by_itemset(block.size * (failed[-1] == 0)).astype(np.int64)
        self._failed_conditions = np.concatenate(failed)
        self._enforce_caps(np.argsort(log_odds, kind="stable"))

    def flip_switch(self, switch: int) -> None:
        index, failed = self._index, self._failed_conditions
        size, was_on = self.size[switch], self.on[switch]
        off_condition, on_condition = switch, switch + len(self.on)
        failing, holding = (
            (on_condition, off_condition) if was_on else (off_condition, on_condition)
        )
        for condition, step in ((failing, 1), (holding, -1)):
            entries = index.entries[index.starts[condition] : index.starts[condition + 1]]
            if len(entries):
                before = failed[entries]
                self.counts[index.itemset[entries[before == (step < 0)]]] -= step * size
                failed[entries] = before + step
        change = -size if was_on else size
        self._remaining_caps[self._get_removed_items(switch)] -= change
        self.edit_count += change
        self.on[switch] = not was_on

    def compute_flip_effects(self, switches: np.ndarray, *gradients: np.ndarray) -> np.ndarray:
        index, switch_count, on = self._index, len(self.on), self.on[switches]
        effects = np.zeros((len(gradients), len(switches)))
        # A flip removes entries with no failed condition, and adds those in which only it fails.
        for failed_count, is_on_condition in enumerate((on, ~on)):
            conditions = switches + switch_count * is_on_condition
            lengths = index.lengths[conditions]
            self.work += int(lengths.sum())
            for batch in iterate_batches(lengths, 1 << 20):
                self._progress(1)
                owner, position = expand_ranges(index.starts[conditions[batch]], lengths[batch])
                entries = index.entries[position]
                changed = np.flatnonzero(self._failed_conditions[entries] == failed_count)
                owner, itemsets = owner[changed], index.itemset[entries[changed]]
                for effect, gradient in zip(effects, gradients, strict=True):
                    total = np.bincount(owner, gradient[itemsets], batch.stop - batch.start)
                    effect[batch] += total if failed_count else -total
        return effects * self.size[switches]

    def count_entries(self, switches: np.ndarray) -> np.ndarray:
        return self._index.lengths[switches] + self._index.lengths[switches + len(self.on)]

    def can_flip(self, switch: int) -> bool:
        remaining = self._remaining_caps[self._get_removed_items(switch)]
        return bool(self.on[switch] or (remaining >= self.size[switch]).all())

    def filter_flippable(self, switches: np.ndarray) -> np.ndarray:
        starts = self._removed.indptr
        owner, position = expand_ranges(starts[switches], starts[switches + 1] - starts[switches])
        is_over = self._remaining_caps[self._removed.indices[position]] < self.size[switches][owner]
        return switches[self.on[switches] | (np.bincount(owner, is_over, len(switches)) == 0)]

    def _enforce_caps(self, order: np.ndarray) -> None:
        """Turn switches off, in `order`, until no item loses more rows than its cap."""
        for switch in order[self.on[order]]:
            if self._remaining_caps.min(initial=0) >= 0:
                return
            self._progress(1)
            if self._remaining_caps[self._get_removed_items(switch)].min(initial=0) < 0:
                self.flip_switch(switch)

    def _get_removed_items(self, switch: int) -> np.ndarray:
        removed = self._removed
        return removed.indices[removed.indptr[switch] : removed.indptr[switch + 1]]
