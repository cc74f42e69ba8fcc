"""Privacy breaches: the probability that an item of a randomized basket is a true item."""

from dataclasses import dataclass

import numpy as np

from ..data.counting import ItemBits, count_bits
from ..data.itemsets import normalize_members
from ..data.transactions import Item, Transactions
from ..mining.lattice import Lattice, TooManyPatterns
from ..rules.thresholds import Thresholds
from ..utils.arrays import divide_or_zero, factorize_rows
from ..utils.progress import Progress, ignore_progress, scale_progress
from .operators import Randomization
from .partial_supports import iterate_itemset_batches, partition_rows_by_overlap

_MAX_FREQUENT_ITEMSETS = 10_000
_MAX_ITEMSET_SIZE = 12
# Below this support, only someone who has the data could know how an itemset is distributed.
_MIN_SUPPORT = Thresholds(0.001, None)
# The beam search extends this many itemsets of each size, by this many frequent items.
_BEAM_WIDTH = 200
_BASKET_SIZE_BINS = np.array([0, 3, 5, 8, 11, 21])


@dataclass(frozen=True, eq=False)
class Breaches:
    """The worst and the mean breach, as basket sizes × itemset sizes (from 1).

    The first row is for baskets of any size, which is how the recipient sees them. The other
    rows, named in `basket_sizes`, assume that the original size is known. `worst_itemsets` has,
    for each itemset size, the itemset with the worst breach and the item that it discloses.
    """

    basket_sizes: tuple[str, ...]
    worst: np.ndarray
    mean: np.ndarray
    worst_itemsets: tuple[tuple[tuple[Item, ...], Item], ...]

    @property
    def level(self) -> float:
        """The worst breach among baskets of any size."""
        return float(self.worst[0].max())


class BreachModel:
    """The partial supports of the original data, which give the exact breach of any operator.

    They cover every itemset with at least `checked_support`, and the most frequent longer ones.
    """

    def __init__(self, data: Transactions, progress: Progress = ignore_progress) -> None:
        self._items = data.items
        self.checked_support, frequent = _mine_by_size(data, scale_progress(progress, 0, 0))
        self._members = _add_long_itemsets(data, frequent, scale_progress(progress, 0.3, 0.5))

        sizes = np.diff(data.matrix.indptr)
        bin_of_row = np.searchsorted(_BASKET_SIZE_BINS, sizes, side="right")
        bins = [np.flatnonzero(bin_of_row == index) for index in np.unique(bin_of_row)]
        self._bin_names = ("Any", *(_format_range(sizes[rows]) for rows in bins))
        used_items = np.unique(np.concatenate([members.ravel() for members in self._members]))
        matrix = data.matrix[:, used_items]
        bin_bits = [ItemBits(matrix[rows]) for rows in bins]
        # For each itemset size: the result of `_count_overlaps` for all rows, then for each bin.
        self._counts = []
        for size, members in enumerate(self._members, 1):
            step = scale_progress(progress, 1 - 0.5 / size, 1 - 0.5 / (size + 1))
            columns = np.searchsorted(used_items, members)
            counts = np.array([_count_overlaps(bits, columns, step) for bits in bin_bits], float)
            self._counts.append(np.concatenate([counts.sum(axis=0, keepdims=True), counts]))

    @property
    def max_pair_count(self) -> int:
        """The count of the most frequent pair of items, or 0 if no pair was checked."""
        return int(self._counts[1][0, :, -1, -1].max()) if len(self._counts) > 1 else 0

    def compute_level(self, randomization: Randomization) -> float:
        """Return `compute_breaches(randomization).level`, without computing the rest."""
        return max(float(_compute_posteriors(c[0], randomization).max()) for c in self._counts)

    def compute_breaches(self, randomization: Randomization) -> Breaches:
        """Return the expected breaches of a release made with `randomization`."""
        worst, mean, worst_itemsets = [], [], []
        for members, counts in zip(self._members, self._counts, strict=True):
            by_item = _compute_posteriors(counts, randomization)
            by_itemset = by_item.max(axis=2)
            worst.append(by_itemset.max(axis=1))
            mean.append(by_itemset.mean(axis=1))
            index = by_itemset[0].argmax()
            items = tuple(self._items[item] for item in members[index])
            worst_itemsets.append((items, items[by_item[0, index].argmax()]))
        return Breaches(
            self._bin_names, np.transpose(worst), np.transpose(mean), tuple(worst_itemsets)
        )


def _compute_posteriors(counts: np.ndarray, randomization: Randomization) -> np.ndarray:
    """Return P(original contains the item | randomized basket contains the itemset)."""
    expected = counts @ randomization.compute_occurrence_probabilities(counts.shape[-1] - 1)
    return divide_or_zero(expected[..., :-1], expected[..., -1:])


def _count_overlaps(bits: ItemBits, members: np.ndarray, progress: Progress) -> np.ndarray:
    """Count rows as itemsets × condition × overlap.

    The conditions are that the row contains the first, second, … item, and lastly none.
    """
    size = members.shape[1]
    counts = np.empty((len(members), size + 1, size + 1), dtype=np.int64)
    for batch in iterate_itemset_batches(len(members), bits, progress):
        overlaps = partition_rows_by_overlap(bits, members[batch])
        for index, items in enumerate(members[batch].T):
            counts[batch, index] = count_bits(overlaps & bits.bits[items]).T
        counts[batch, size] = count_bits(overlaps).T
    return counts


def _mine_by_size(data: Transactions, progress: Progress) -> tuple[float, list[np.ndarray]]:
    """Halve the support while there are few itemsets. Return it, and the itemsets by size."""
    count = int(data.item_counts.max())
    support, by_size = count / data.n_rows, [np.flatnonzero(data.item_counts == count)[:, None]]
    min_count = _MIN_SUPPORT.get_min_count(data.n_rows)
    while True:
        thresholds = Thresholds(count / data.n_rows, None)
        try:
            itemsets = Lattice(
                data, thresholds, _MAX_ITEMSET_SIZE, progress, limit=_MAX_FREQUENT_ITEMSETS
            ).itemsets
        except TooManyPatterns:
            break
        sizes, support = itemsets.sizes, thresholds.support
        by_size = [itemsets.members[sizes == size, :size] for size in range(1, sizes.max() + 1)]
        if count <= min_count:
            break
        count = max(min_count, count // 2)
    return support, by_size


def _add_long_itemsets(
    data: Transactions, frequent: list[np.ndarray], progress: Progress
) -> list[np.ndarray]:
    """Add the most frequent itemsets of each size, since long ones breach at a low support."""
    top_items = np.argsort(-data.item_counts, kind="stable")[:_BEAM_WIDTH]
    bits = ItemBits(data.matrix[:, top_items])
    columns = np.arange(len(top_items), dtype=np.int32)
    beam, by_size = columns[:, None], [frequent[0]]
    for size in range(2, _MAX_ITEMSET_SIZE + 1):
        start = (size - 2) / _MAX_ITEMSET_SIZE
        step = scale_progress(progress, start, start + 1 / _MAX_ITEMSET_SIZE)
        added = np.tile(columns, len(beam))
        counts = bits.count_extensions(beam, np.full(len(beam), len(columns)), added, step)
        candidates = np.column_stack([np.repeat(beam, len(columns), axis=0), added])
        counts[(candidates[:, :-1] == candidates[:, -1:]).any(axis=1)] = 0
        counts[counts < _MIN_SUPPORT.get_min_count(data.n_rows)] = 0
        limit = min(_BEAM_WIDTH * size, np.count_nonzero(counts))
        candidates = np.sort(candidates[np.argsort(-counts, kind="stable")[:limit]], axis=1)
        beam = candidates[np.sort(factorize_rows(candidates)[1])[:_BEAM_WIDTH]]
        members = normalize_members(np.vstack([top_items[beam], *frequent[size - 1 : size]]))
        if not len(members):
            break
        by_size.append(members[factorize_rows(members)[1]])
    return by_size


def _format_range(sizes: np.ndarray) -> str:
    return f"{sizes.min()}–{sizes.max()}" if np.ptp(sizes) else str(sizes[0])
