"""How the counts of itemsets depend on which moves are made.

Equal rows form bundles that are edited as one. A switch is a move of a bundle. An entry is an
itemset in a bundle, which counts as long as certain switches are off and others are on.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ...data.counting import ItemBits, compact_members, unpack_bits
from ...data.itemsets import Itemsets
from ...data.transactions import Transactions, build_incidence
from ...utils.arrays import expand_ranges
from ...utils.progress import Progress
from .model import Relaxation
from .moves import Moves


@dataclass(frozen=True, eq=False)
class MoveBlock:
    """The entries of some bundles: the `itemset` and the number of rows, `size`, of each.

    `conditions` is conditions × entries: first each of `switches` being off, then each being on.
    """

    switches: slice
    switch_size: np.ndarray
    conditions: sp.csr_array
    itemset: np.ndarray
    size: np.ndarray
    itemset_count: int

    @property
    def entry_count(self) -> int:
        return len(self.size)

    def count_failed_conditions(self, on: np.ndarray) -> np.ndarray:
        """Count the conditions of each entry that fail if the switches in the mask `on` are on."""
        return (self.conditions.T @ np.concatenate([on, ~on]).astype(np.float32)).astype(np.int8)

    def sum_by_itemset(self, entry_rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.itemset, entry_rows, self.itemset_count)

    def relax_switches(self, logits: np.ndarray) -> Relaxation:
        odds = np.exp(logits)
        log_off = -np.log1p(odds)
        rows = np.exp(self.conditions.T @ np.concatenate([log_off, log_off + logits])) * self.size

        def compute_gradient(count_gradient: np.ndarray, edit_cost: float) -> np.ndarray:
            weighted = rows * count_gradient.astype(np.float32)[self.itemset]
            if_off, if_on = np.split(self.conditions @ weighted, 2)
            return (if_on * (1 + 1 / odds) - if_off * (1 + odds)) / self.switch_size + edit_cost

        return Relaxation(logits, self.sum_by_itemset(rows), compute_gradient)


class Bundles:
    """The rows that have moves, in bundles of equal rows with equal moves.

    Large sets of equal rows are split into growing pieces, so that whole bundles add up to nearly
    any number of rows. `needed_edits` has about how many edits each constraint takes.

    Attributes
    ----------
    size, row, switch_count : array
        For each bundle, its number of rows, its first row and its number of switches.
    bundle, move : array
        For each switch, its bundle and the corresponding move of the bundle's first row.
    switch_of : array
        For each move, the switch that makes it.
    """

    def __init__(
        self,
        data: Transactions,
        itemsets: Itemsets,
        moves: Moves,
        start: np.ndarray,
        needed_edits: np.ndarray,
    ) -> None:
        rows, first_move, move_count = np.unique(moves.rows, return_index=True, return_counts=True)
        # Rows are compared by a sum of random hashes. A collision would only blur the search.
        hashes = np.random.default_rng(0).integers(1 << 62, size=(3, data.n_items + 1))
        # Items in no tracked itemset make no difference, unless a move removes them.
        is_tracked = np.isin(np.arange(data.n_items + 1), itemsets.members)
        hashes[2] *= is_tracked
        keys = data.matrix @ (hashes[0] * is_tracked)[:-1]
        change_hashes = hashes[1, moves.old] + hashes[2, np.maximum(moves.new, -1)]
        np.add.at(keys, moves.rows[moves.owner], change_hashes)
        np.add.at(keys, moves.rows[start], hashes[0, moves.keys[start] % (1 << 32)] // 3)
        order = np.argsort(keys[rows], kind="stable")
        _, starts, sizes = np.unique(keys[rows[order]], return_index=True, return_counts=True)

        splits = _compute_split_points(int(sizes.max(initial=1)), needed_edits)
        group, piece = expand_ranges(np.zeros_like(sizes), np.searchsorted(splits[:-1], sizes))
        shuffled = np.random.default_rng(0).permutation(len(group))
        group, piece = group[shuffled], piece[shuffled]
        self.size = np.minimum(splits[piece + 1], sizes[group]) - splits[piece]
        first, first_move = starts[group] + splits[piece], first_move[order]
        self.row, self.switch_count = rows[order[first]], move_count[order[first]]
        self.bundle, self.move = expand_ranges(first_move[first], self.switch_count)
        switch, row = expand_ranges(first[self.bundle], self.size[self.bundle])
        move_offset = self.move - first_move[first][self.bundle]
        self.switch_of = np.zeros(len(moves), dtype=np.intp)
        self.switch_of[first_move[row] + move_offset[switch]] = switch


def _compute_split_points(max_rows: int, needed_edits: np.ndarray) -> np.ndarray:
    """Return the offsets at which a set of up to `max_rows` equal rows is split into bundles."""
    size = max(1.0, float(np.median(needed_edits)) / 100)
    max_size = max(1.0, float(needed_edits.max()) / 4)
    points = [0]
    while points[-1] < max_rows:
        # Past what all the constraints together could need, the rest stays in one piece.
        is_enough = points[-1] > 2 * needed_edits.sum()
        points.append(max_rows if is_enough else points[-1] + int(min(size, max_size)))
        size = min(size * 1.5, max_size)
    return np.array(points)


class MoveEntries:
    """The itemsets that each bundle has or could get, among those that moves change.

    `members`, `possible` (by bundle), `removes` and `adds` (by switch) are indexed by the items
    that the itemsets use, and `removed` (by switch) by all items.
    """

    def __init__(
        self,
        data: Transactions,
        itemsets: Itemsets,
        moves: Moves,
        bundles: Bundles,
        progress: Progress,
    ) -> None:
        self.itemsets, self.bundles, self.drops_rows = itemsets, bundles, moves.drops_rows
        progress(0)
        used, self.members = compact_members(itemsets.members, data.n_items)
        self.removed = moves.build_removed_matrix(data.n_items)[bundles.move]
        self.removes = self.removed[:, used]
        self.adds = moves.build_added_matrix(data.n_items)[bundles.move][:, used]
        switches = np.arange(len(bundles.bundle))
        by_bundle = build_incidence(bundles.bundle, switches, (len(bundles.row), len(switches)))
        self.possible = data.matrix[bundles.row][:, used] + by_bundle @ self.adds
        is_changed = np.zeros(len(used) + 1, dtype=bool)
        is_changed[self.removes.indices] = is_changed[self.adds.indices] = True
        self._changed_index = np.where(is_changed, np.cumsum(is_changed), 0)
        self._affected = np.flatnonzero(is_changed[self.members].any(axis=1) | moves.drops_rows)
        counts = ItemBits(self.possible, progress).count(self.members[self._affected], progress)
        self.entry_count = int(counts.sum())

    def build_block(self, batch: slice, switches: slice) -> MoveBlock:
        """Build the block of the bundles in `batch`, whose switches are `switches`."""
        bundles, bundle_count = self.bundles, batch.stop - batch.start
        bits = ItemBits(self.possible[batch]).find_rows(self.members[self._affected])
        affected, words = np.nonzero(bits)
        index, bit = np.nonzero(unpack_bits(bits[affected, words, None], 64))
        itemset, bundle = self._affected[affected[index]], words[index] * 64 + bit
        # Sorting entries by bundle keeps the sparse products within the cache.
        order = np.argsort(bundle.astype(np.min_scalar_type(bundle_count)), kind="stable")
        itemset, bundle = itemset[order], bundle[order]

        switch_count = switches.stop - switches.start
        if self.drops_rows:
            conditions = bundle[:, None].astype(np.int32)
        else:
            condition_of = np.full((bundle_count, self._changed_index.max() + 1), -1, np.int32)
            for offset, changes in ((0, self.removes), (switch_count, self.adds)):
                switch, item = changes[switches].nonzero()
                owner = bundles.bundle[switches][switch] - batch.start
                condition_of[owner, self._changed_index[item]] = switch + offset
            conditions = condition_of[bundle[:, None], self._changed_index[self.members][itemset]]
        is_condition = conditions >= 0
        lengths = is_condition.sum(axis=1)
        is_kept = lengths > 0
        matrix = sp.csc_array(
            (
                np.ones(lengths.sum(), dtype=np.float32),
                conditions[is_condition],
                np.append(0, np.cumsum(lengths[is_kept])).astype(np.int32),
            ),
            shape=(2 * switch_count, int(is_kept.sum())),
        ).tocsr()
        # A move with several changes can occur twice in one itemset.
        matrix.sum_duplicates()
        matrix.data[:] = 1
        size = bundles.size[batch][bundle[is_kept]].astype(np.float32)
        switch_size = bundles.size[bundles.bundle[switches]]
        return MoveBlock(switches, switch_size, matrix, itemset[is_kept], size, len(self.itemsets))
