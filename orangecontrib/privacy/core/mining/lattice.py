"""Frequent itemsets and strong rules, mined level by level (Apriori) with array operations."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ..data.counting import ItemBits, count_itemsets
from ..data.itemsets import Itemsets, normalize_members, stack_members
from ..data.transactions import Transactions
from ..rules.ruleset import Rules
from ..rules.thresholds import Thresholds
from ..utils.arrays import expand_range_values, expand_ranges, find_sorted, iterate_batches
from ..utils.errors import PrivacyError
from ..utils.progress import Progress, ignore_progress, scale_progress

MAX_ITEMSETS = 2_000_000
MAX_RULES = 10_000_000

_CANDIDATE_BATCH_SIZE = 1 << 18
_PAIR_BATCH_SIZE = 1 << 16
# Enumerating and sorting one pair costs about as much as intersecting this many bitset words.
_PAIR_COST = 8
_SUGGESTED_SUPPORTS = [0.99, 0.95, 0.9, 0.85, 0.8, 0.75] + [
    digits / scale
    for scale in (100, 1000, 10**4, 10**5)
    for digits in (70, 60, 50, 40, 30, 20, 15, 10)
]

type _LevelBatch = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Some rows of the `members`, `counts` and `subsets` of a `_Level`."""


class TooManyPatterns(PrivacyError):
    """The thresholds give more itemsets or rules than fit in memory."""


@dataclass(frozen=True)
class _Level:
    """The frequent itemsets of one size, in lexicographic order, indexed from `offset`."""

    offset: int
    members: np.ndarray
    counts: np.ndarray
    # Column j has the index of the itemset without its member j.
    subsets: np.ndarray


class Lattice:
    """Every frequent itemset, linked to its subsets. Index 0 is the empty set.

    Internally, items are ranked by ascending count, which minimizes the number of candidates.
    `estimate` replaces counting: it maps itemsets of one size, as rows of items, to counts.
    More than `limit` itemsets raise `TooManyPatterns`. The mask `rows` prunes the search to the
    itemsets that reach the minimum count within those rows; their counts are still of all rows.
    """

    def __init__(
        self,
        data: Transactions,
        thresholds: Thresholds,
        max_size: int | None = None,
        progress: Progress = ignore_progress,
        estimate: Callable[[np.ndarray], np.ndarray] | None = None,
        limit: int | None = None,
        rows: np.ndarray | None = None,
    ) -> None:
        self._thresholds, self._estimate = thresholds, estimate
        self._min_count = thresholds.get_min_count(data.n_rows)
        searched = data if rows is None else data.take(rows)
        counts = estimate(np.arange(data.n_items)[:, None]) if estimate else searched.item_counts
        frequent = np.flatnonzero(counts >= self._min_count)
        self._item_of_rank = frequent[np.argsort(counts[frequent], kind="stable")]
        self._n_items = len(frequent)
        # The later ranks are items of every searched row, which do not change a count.
        self._counted_rank_count = int((counts[frequent] < searched.n_rows).sum())

        empty = np.zeros((1, 0), dtype=np.int32)
        ranks = np.arange(self._n_items, dtype=np.int32)[:, None]
        levels = [
            _Level(0, empty, np.array([searched.n_rows]), empty),
            _Level(1, ranks, counts[self._item_of_rank], np.zeros_like(ranks)),
        ]
        progress(0)
        matrix = searched.matrix[:, self._item_of_rank]
        bits = ItemBits(matrix, progress)
        while len(levels[-1].counts) > 1 and len(levels) <= (max_size or self._n_items):
            size = len(levels)
            step = scale_progress(progress, 1 - 0.7 ** (size - 2), 1 - 0.7 ** (size - 1))
            if size == 2 and not estimate and _has_sparse_pairs(matrix, bits):
                batches = _mine_sparse_pairs(matrix, self._min_count, step)
            else:
                batches = self._extend_level(levels[-1], bits, step)
            levels.append(_collect_level(levels[-1], batches, limit or MAX_ITEMSETS))

        self._ranks = stack_members(*(level.members for level in levels))
        self._subsets = stack_members(*(level.subsets for level in levels))
        self._keys = np.concatenate([[-1], *(self._compute_keys(level) for level in levels[1:])])
        members = normalize_members(np.append(self._item_of_rank, -1)[self._ranks])
        all_counts = np.concatenate([level.counts for level in levels]).astype(np.int64)
        if rows is not None:
            # An item that no other row has, such as a chosen consequent, needs no further count.
            is_exhausted = np.append(counts == data.item_counts, False)
            pending = np.flatnonzero(~is_exhausted[members].any(axis=1))
            step = scale_progress(progress, 1, 1)
            all_counts[pending] += count_itemsets(data.matrix[~rows], members[pending], step)
        self.itemsets = Itemsets(data.items, members, all_counts, data.n_rows)

    def remove_items(self, indices: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Return the index of each itemset `indices[i]` without its member `items[i]`."""
        if not len(indices):
            return indices
        is_removed = self._item_of_rank[self._ranks[indices]] == items[:, None]
        return self._subsets[indices, is_removed.argmax(axis=1)]

    def compute_superset_counts(self, is_listed: np.ndarray) -> np.ndarray:
        """Return the highest count of each itemset's proper supersets in `is_listed`, or 0."""
        sizes, counts = self.itemsets.sizes, self.itemsets.counts
        highest = np.zeros_like(counts)
        for size in range(sizes.max(), 0, -1):
            level = np.flatnonzero(sizes == size)
            values = np.where(is_listed[level], counts[level], highest[level])
            np.maximum.at(highest, self._subsets[level, :size].ravel(), np.repeat(values, size))
        return highest

    def generate_rules(
        self,
        max_left: int | None = None,
        max_right: int | None = None,
        progress: Progress = ignore_progress,
        limit: int | None = None,
        right_items: np.ndarray | None = None,
    ) -> Rules:
        """Return the strong rules, shortest first, or the itemsets if there is no confidence.

        With the mask `right_items`, a consequent has no other items.
        """
        if self._thresholds.confidence is None:
            return to_itemset_rules(self.itemsets)
        sizes, limit = self.itemsets.sizes, limit or MAX_RULES
        parts: list[np.ndarray] = [np.zeros((3, 0), dtype=np.int32)]
        rule_count = 0
        for batch in iterate_batches(1 << np.minimum(sizes, 18), 8 * _CANDIDATE_BATCH_SIZE):
            indices = np.arange(batch.start, batch.stop)
            for rules in self._split_itemsets(indices, max_right, right_items):
                progress(batch.start / len(sizes))
                parts.append(rules[:, sizes[rules[1]] <= max_left] if max_left else rules)
                rule_count += parts[-1].shape[1]
                if rule_count > limit:
                    raise TooManyPatterns(f"more than {limit:,} rules")
        whole, left, right = np.hstack(parts)
        return Rules(self.itemsets, whole, left, right)[np.argsort(whole, kind="stable")]

    def _split_itemsets(
        self, whole: np.ndarray, max_right: int | None, right_items: np.ndarray | None
    ) -> Iterator[np.ndarray]:
        """Yield the strong rules of the itemsets `whole` as (whole, left, right) indices.

        Each iteration moves one more item to the consequent, which cannot raise the confidence.
        """
        sizes, counts, n_rows = self.itemsets.sizes, self.itemsets.counts, self.itemsets.n_rows
        left, right, start = whole, np.zeros_like(whole), np.zeros_like(whole)
        for _ in range(max_right or self._ranks.shape[1]):
            rule, member = expand_ranges(start, np.where(sizes[left] > 1, sizes[left] - start, 0))
            if right_items is not None:
                is_allowed = right_items[self._item_of_rank][self._ranks[left[rule], member]]
                rule, member = rule[is_allowed], member[is_allowed]
            new_left = self._subsets[left[rule], member]
            is_strong = self._thresholds.is_strong(counts[whole][rule], counts[new_left], n_rows)
            strong = np.flatnonzero(is_strong)
            if not len(strong):
                return
            rule, start = rule[strong], member[strong]
            moved = self._ranks[left[rule], start]
            right = np.searchsorted(self._keys, right[rule] * self._n_items + moved)
            whole, left = whole[rule], new_left[strong]
            yield np.array([whole, left, right], dtype=np.int32)

    def _compute_keys(self, level: _Level) -> np.ndarray:
        """Return ascending search keys that encode each itemset's prefix and last item."""
        return level.subsets[:, -1].astype(np.int64) * self._n_items + level.members[:, -1]

    def _extend_level(
        self, level: _Level, bits: ItemBits, progress: Progress
    ) -> Iterator[_LevelBatch]:
        """Join itemsets that share a prefix, and count those whose subsets are all frequent."""
        keys, prefix = self._compute_keys(level), level.subsets[:, -1]
        successor = np.arange(1, len(keys) + 1)
        sibling_counts = np.searchsorted(prefix, prefix, side="right") - successor
        for batch in iterate_batches(sibling_counts, _CANDIDATE_BATCH_SIZE):
            step = scale_progress(progress, batch.start / len(keys), batch.stop / len(keys))
            first, second = expand_ranges(successor[batch], sibling_counts[batch])
            first += batch.start
            added = level.members[second, -1]
            columns: list[np.ndarray] = []
            for subset in level.subsets.T[:-1]:
                index = find_sorted(subset[first].astype(np.int64) * self._n_items + added, keys)
                kept = np.flatnonzero(index >= 0)
                columns = [column[kept] for column in (*columns, index)]
                first, second, added = first[kept], second[kept], added[kept]
            members = np.column_stack([level.members[first], added])
            if self._estimate:
                step(0)
                counts = self._estimate(self._item_of_rank[members])
            else:
                counts = level.counts[first]
                counted = np.flatnonzero(added < self._counted_rank_count)
                prefixes, fanouts = np.unique(first[counted], return_counts=True)
                prefixes = level.members[prefixes]
                counts[counted] = bits.count_extensions(prefixes, fanouts, added[counted], step)
            subsets = np.column_stack([*columns, second, first]).astype(np.int32) + level.offset
            kept = np.flatnonzero(counts >= self._min_count)
            yield members[kept], counts[kept], subsets[kept]


def _collect_level(previous: _Level, batches: Iterator[_LevelBatch], limit: int) -> _Level:
    """Concatenate `batches`, unless the lattice would exceed `limit` itemsets."""
    offset = previous.offset + len(previous.counts)
    parts, itemset_count = [], offset
    for batch in batches:
        parts.append(batch)
        itemset_count += len(batch[0])
        if itemset_count > limit:
            raise TooManyPatterns(f"more than {limit:,} frequent itemsets")
    return _Level(offset, *map(np.concatenate, zip(*parts, strict=True)))


def _has_sparse_pairs(matrix: sp.csr_array, bits: ItemBits) -> bool:
    """Return whether enumerating each row's pairs is cheaper than intersecting all bitsets."""
    pair_count = np.square(np.diff(matrix.indptr), dtype=float).sum() / 2
    return bool(pair_count * _PAIR_COST < matrix.shape[1] ** 2 / 2 * bits.word_count)


def _mine_sparse_pairs(
    matrix: sp.csr_array, min_count: int, progress: Progress
) -> Iterator[_LevelBatch]:
    """Count pairs by enumerating and sorting those of each row, in batches of first items."""
    progress(0)
    rows, n_items = matrix.sorted_indices(), matrix.shape[1]
    progress(0)
    # For each entry, ordered by item: the start and the length of the rest of its row.
    successor = np.arange(1, rows.nnz + 1, dtype=rows.indptr.dtype)
    columns = sp.csr_array((successor, rows.indices, rows.indptr), rows.shape).tocsc()
    progress(0)
    starts, bounds = columns.data, columns.indptr
    lengths = rows.indptr[1:][columns.indices] - starts
    pair_counts = np.diff(np.append(0, np.cumsum(lengths))[bounds])
    # A minimum cost per item limits the items of a batch, so that its keys fit in 32 bits.
    costs = np.maximum(pair_counts, _PAIR_BATCH_SIZE * n_items // 2**31 + 1)
    for batch in iterate_batches(costs, _PAIR_BATCH_SIZE):
        progress(batch.start / n_items)
        entries = slice(bounds[batch.start], bounds[batch.stop])
        second_items = rows.indices[expand_range_values(starts[entries], lengths[entries])]
        keys = second_items.astype(np.int32, copy=False)
        first_items = np.arange(batch.stop - batch.start, dtype=np.int32)
        keys += np.repeat(first_items * n_items, pair_counts[batch])
        keys.sort()
        # A sorted key occurs `min_count` times if it equals the one `min_count - 1` further on.
        shifted = keys[min_count - 1 :]
        pairs, surplus = np.unique(shifted[shifted == keys[: len(shifted)]], return_counts=True)
        members = np.column_stack([pairs // n_items + batch.start, pairs % n_items])
        members = members.astype(np.int32)
        yield members, surplus + (min_count - 1), members[:, ::-1] + 1


def to_itemset_rules(itemsets: Itemsets) -> Rules:
    """Return all `itemsets` but the first, the empty set, as rules with no antecedent."""
    indices = np.arange(1, len(itemsets))
    return Rules(itemsets, indices, np.zeros_like(indices), indices)


def mine_rules(
    data: Transactions,
    thresholds: Thresholds,
    progress: Progress = ignore_progress,
    max_left: int | None = None,
    max_right: int | None = None,
) -> Rules:
    """Return all strong rules, or all frequent itemsets if `thresholds` has no confidence.

    The result's `itemsets` are the empty set and all the frequent ones. `max_left` and
    `max_right` limit the items on each side. `TooManyPatterns` suggests a feasible support.
    """
    return mine_lattice(data, thresholds, progress, max_left, max_right)[1]


def mine_lattice(
    data: Transactions,
    thresholds: Thresholds,
    progress: Progress = ignore_progress,
    max_left: int | None = None,
    max_right: int | None = None,
    rows: np.ndarray | None = None,
    right_items: np.ndarray | None = None,
) -> tuple[Lattice, Rules]:
    """Like `mine_rules`, but also return the lattice. `Lattice` explains the two masks."""
    max_size = max_left + max_right if max_left and max_right else None

    def mine_at(
        thresholds: Thresholds, progress: Progress, limit_divisor: int = 1
    ) -> tuple[Lattice, Rules]:
        step, limit = scale_progress(progress, 0, 0.6), MAX_ITEMSETS // limit_divisor
        lattice = Lattice(data, thresholds, max_size, step, limit=limit, rows=rows)
        step, limit = scale_progress(progress, 0.6, 1), MAX_RULES // limit_divisor
        return lattice, lattice.generate_rules(max_left, max_right, step, limit, right_items)

    try:
        return mine_at(thresholds, progress)
    except TooManyPatterns as error:
        excess = str(error)

    advice = "Leave out columns or items that nearly all rows share."
    for support in (s for s in _SUGGESTED_SUPPORTS if s > thresholds.support):
        trial = Thresholds(support, thresholds.confidence)
        try:
            # A tenth of the limits keeps this search fast, and leaves room for a hiding margin.
            count = len(mine_at(trial, scale_progress(progress, 1, 1), limit_divisor=10)[1])
        except TooManyPatterns:
            break
        advice = f"Raise the support: {trial} would give {count:,}."
    raise TooManyPatterns(f"At {thresholds} there are {excess}, too many for memory. {advice}")
