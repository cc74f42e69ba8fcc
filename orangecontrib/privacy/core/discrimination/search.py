"""The search for rules `group, context → outcome`, and their comparison with the other rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from ..data.counting import ItemBits, compact_members, count_bits, unpack_bits
from ..data.itemsets import Itemsets, normalize_members, stack_members
from ..data.transactions import Transactions
from ..mining.lattice import TooManyPatterns, mine_rules
from ..rules.ruleset import Rules
from ..rules.significance import SIGNIFICANCE, compute_p_values
from ..rules.thresholds import Thresholds
from ..utils.arrays import factorize_rows, iterate_batches
from ..utils.errors import PrivacyError
from ..utils.progress import Progress, ignore_progress, scale_progress
from .measures import Disparities

PROXY_ERROR_RATIO = 0.5
"""A proxy reduces the share of rows outside the protected group to at most this fraction."""
NO_PROXY = -1

_BATCH_WORDS = 1 << 15
_P_VALUE_BATCH_SIZE = 2000


@dataclass(frozen=True, eq=False)
class Findings:
    """Arrays with one row per rule. `group` and `proxy` are item indices.

    The antecedent is `context`, in the format of `Itemsets.members`, plus `proxy` or, for
    `NO_PROXY`, `group`. `counts` has the four counts of `Disparities`, which omit the rows with
    an unknown group or outcome. `antecedent_count` includes those rows, as mining does.
    """

    group: np.ndarray
    proxy: np.ndarray
    context: np.ndarray
    counts: np.ndarray
    antecedent_count: np.ndarray
    protected_share: np.ndarray
    p_value: np.ndarray
    is_significant: np.ndarray
    is_redundant: np.ndarray

    @classmethod
    def from_parts(cls, parts: Sequence[Findings]) -> Findings:
        columns = {field.name: [getattr(p, field.name) for p in parts] for field in fields(cls)}
        context = stack_members(*columns.pop("context"))
        return cls(context=context, **{name: np.concatenate(c) for name, c in columns.items()})

    def __len__(self) -> int:
        return len(self.group)

    def __getitem__(self, index: np.ndarray) -> Findings:
        return Findings(*(getattr(self, field.name)[index] for field in fields(self)))

    @property
    def disparities(self) -> Disparities:
        return Disparities(*self.counts.T)

    @property
    def antecedent(self) -> np.ndarray:
        compared_item = np.where(self.proxy == NO_PROXY, self.group, self.proxy)
        return normalize_members(np.column_stack([self.context, compared_item]))

    def to_rules(self, data: Transactions, outcome: int) -> Rules:
        """Return the rules with their counts in `data`, which is the data that was searched."""
        rules = Rules.from_sides(data.items, self.antecedent, np.full((len(self), 1), outcome))
        counts = np.full(len(rules.itemsets), data.n_rows)
        counts[rules.union], counts[rules.left] = self.counts[:, 0], self.antecedent_count
        counts[rules.right] = data.item_counts[outcome]
        return replace(rules, itemsets=replace(rules.itemsets, counts=counts, n_rows=data.n_rows))


def find_disparities(
    data: Transactions,
    protected: Sequence[int],
    outcome: int,
    thresholds: Thresholds,
    indirect: bool = True,
    progress: Progress = ignore_progress,
) -> Findings:
    """Return the strong rules of each protected item, and its rule with the empty context.

    With `indirect`, each item's rules are followed by the significant rules of its proxies.
    """
    search = _Search(data, protected, outcome, thresholds, scale_progress(progress, 0, 0))
    comparisons = [
        (group, proxy)
        for group in protected
        for proxy in (NO_PROXY, *(search.find_proxies(group) if indirect else ()))
    ]
    steps = np.linspace(0, 1, len(comparisons) + 1)
    return Findings.from_parts(
        [
            search.compare_groups(group, proxy, scale_progress(progress, *steps[index : index + 2]))
            for index, (group, proxy) in enumerate(comparisons)
        ]
    )


def find_matching_rows(data: Transactions, members: np.ndarray) -> np.ndarray:
    """Return a mask of the rows that contain any of the itemsets `members`."""
    items, members = compact_members(members, data.n_items)
    bits = ItemBits(data.matrix[:, items])
    union = np.zeros(bits.word_count, dtype=np.uint64)
    for batch in iterate_batches(np.full(len(members), bits.word_count), _BATCH_WORDS):
        union |= np.bitwise_or.reduce(bits.find_rows(members[batch]))
    return unpack_bits(union, data.n_rows)


class _Search:
    """The state that all comparisons share. Contexts are mined as indices into `_candidates`."""

    def __init__(
        self,
        data: Transactions,
        protected: Sequence[int],
        outcome: int,
        thresholds: Thresholds,
        progress: Progress,
    ) -> None:
        self._data, self._protected, self._thresholds = data, protected, thresholds
        self._progress = progress
        self._min_count = thresholds.get_min_count(data.n_rows)
        self._is_adverse, self._is_favorable = self._split_rows(outcome)
        is_frequent = self._is_adverse.astype(np.int32) @ data.matrix >= self._min_count
        is_frequent[outcome] = False
        self._candidates = np.flatnonzero(is_frequent)
        self._matrix = data.matrix[:, self._candidates]
        self._bits = ItemBits(self._matrix, progress)

    def find_proxies(self, group: int) -> list[int]:
        """Return the frequent items that predict `group`, and are not protected themselves."""
        is_member, is_outsider = self._split_rows(group)
        singletons = np.arange(len(self._candidates))[:, None]
        members, outsiders = self._count_rows(singletons, [is_member, is_outsider], self._progress)
        _, is_proxy = _measure_proxy(members, outsiders, is_member.sum(), is_outsider.sum())
        return [item for item in self._candidates[is_proxy] if item not in self._protected]

    def compare_groups(self, group: int, proxy: int, progress: Progress) -> Findings:
        """Compare the rows with and without `proxy`, or else `group`, in each frequent context."""
        is_direct = proxy == NO_PROXY
        has_item, lacks_item = self._split_rows(group if is_direct else proxy)
        excluded = [group] if is_direct else [proxy, *self._protected]
        contexts = self._mine_contexts(has_item, excluded, scale_progress(progress, 0, 0.3))
        is_known = self._is_adverse | self._is_favorable
        masks = [has_item & is_known, lacks_item & self._is_adverse, lacks_item & is_known]
        if not is_direct:
            is_member, is_outsider = self._split_rows(group)
            masks += [is_member & has_item, is_outsider & has_item, is_member, is_outsider]
        antecedent_count, *counts = self._count_rows(
            contexts.members, [has_item, *masks], scale_progress(progress, 0.3, 0.5)
        )
        tables = np.column_stack([contexts.counts, *counts[:3]])
        is_listed = self._thresholds.is_strong(contexts.counts, antecedent_count, self._data.n_rows)
        if is_direct:
            is_listed[0], protected_share = True, np.ones(len(contexts))
        else:
            protected_share, is_proxy = _measure_proxy(*counts[3:])
            is_listed &= is_proxy

        p_values = np.ones(len(contexts))
        p_values[is_listed] = _test_tables(tables[is_listed], scale_progress(progress, 0.5, 1))
        # Bonferroni's correction. The user chose the group's overall comparison in advance.
        alpha = SIGNIFICANCE / len(contexts)
        is_significant = p_values < alpha
        if is_direct:
            is_significant[0] = p_values[0] < SIGNIFICANCE
        corrected = replace(Disparities(*tables.T), alpha=alpha)
        is_redundant = _find_redundant(contexts, corrected, is_significant)
        is_redundant[0] = False
        return Findings(
            np.full(len(contexts), group),
            np.full(len(contexts), proxy),
            contexts.gather_values(self._candidates, -1),
            tables,
            antecedent_count,
            protected_share,
            p_values,
            is_significant,
            is_redundant,
        )[is_listed if is_direct else is_significant]

    def _split_rows(self, item: int) -> tuple[np.ndarray, np.ndarray]:
        """Return masks of the rows that have `item`, and of those that are known not to."""
        data, is_item = self._data, np.arange(self._data.n_items) == item
        has_item = data.matrix @ is_item
        if (column := data.item_columns[item]) >= 0:
            return has_item, ~has_item & data.matrix @ (data.item_columns == column)
        return has_item, ~(has_item if data.unknown is None else has_item | data.unknown @ is_item)

    def _mine_contexts(
        self, has_item: np.ndarray, excluded: Sequence[int], progress: Progress
    ) -> Itemsets:
        """Return the empty and the frequent itemsets of the adverse rows among `has_item`."""
        rows = np.flatnonzero(has_item & self._is_adverse)
        items = tuple(self._data.items[item] for item in self._candidates)
        allowed = np.flatnonzero(~np.isin(self._candidates, excluded))
        if len(rows) < self._min_count or not len(allowed):
            return Itemsets(items, np.zeros((1, 0), np.int32), np.array([len(rows)]), len(rows))
        subset = Transactions(tuple(items[i] for i in allowed), self._matrix[rows][:, allowed])
        try:
            mined = mine_rules(subset, Thresholds(self._min_count / len(rows), None), progress)
        except TooManyPatterns:
            # The miner's message states supports relative to `rows`.
            raise PrivacyError(
                f"At {Thresholds(self._thresholds.support, None)} there are too many contexts "
                "for memory. Raise the support, or leave out some columns."
            ) from None
        return replace(
            mined.itemsets, items=items, members=mined.itemsets.gather_values(allowed, -1)
        )

    def _count_rows(
        self, members: np.ndarray, masks: Sequence[np.ndarray], progress: Progress
    ) -> np.ndarray:
        """Return masks × itemsets: the number of rows in each mask that contain each itemset."""
        padded = np.zeros((len(masks), 64 * self._bits.word_count), dtype=bool)
        padded[:, : self._data.n_rows] = masks
        mask_bits = np.packbits(padded, axis=1, bitorder="little").view(np.uint64)
        counts = np.empty((len(masks), len(members)), dtype=np.int64)
        for batch in iterate_batches(np.full(len(members), self._bits.word_count), _BATCH_WORDS):
            progress(batch.start / len(members))
            rows = self._bits.find_rows(members[batch])
            counts[:, batch] = [count_bits(rows & bits) for bits in mask_bits]
        return counts


def _measure_proxy(
    proxy_members: np.ndarray,
    proxy_outsiders: np.ndarray,
    members: np.ndarray,
    outsiders: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the protected share of a proxy's rows in each context, and whether it is one there.

    The parameters count the rows inside and outside the protected group: with the proxy, and all.
    """
    with np.errstate(invalid="ignore"):
        error = proxy_outsiders / (proxy_members + proxy_outsiders)
        base_error = outsiders / (members + outsiders)
    is_proxy = error <= PROXY_ERROR_RATIO * base_error + 1e-12
    return 1 - error, is_proxy & (outsiders > 0)


def _test_tables(tables: np.ndarray, progress: Progress) -> np.ndarray:
    """Return the p-values of Fisher's exact test for a higher adverse rate in the group."""
    p_values = np.empty(len(tables))
    for batch in iterate_batches(np.ones(len(tables), dtype=int), _P_VALUE_BATCH_SIZE):
        progress(batch.start / len(tables))
        adverse, size, other_adverse, other_size = tables[batch].T
        p_values[batch] = compute_p_values(
            adverse, size, adverse + other_adverse, size + other_size
        )
    return p_values


def _find_redundant(
    contexts: Itemsets, disparities: Disparities, is_significant: np.ndarray
) -> np.ndarray:
    """Return a mask of the `contexts` that add nothing to the non-redundant more general ones.

    A context adds something if it is significant and, over its whole confidence interval, its
    risk difference is higher than in all of those, or its selection ratio is lower.
    `contexts` must include every subset of each context.
    """
    difference, ratio = disparities.risk_difference, disparities.selection_ratio
    values = np.column_stack([difference.value, -ratio.value])
    limits = np.column_stack([difference.low, -ratio.high])
    # The highest `values` among each context's non-redundant subsets, including itself.
    highest = np.full_like(values, -np.inf)
    is_kept = is_significant.copy()
    for size in range(contexts.sizes.max() + 1):
        level, previous = (np.flatnonzero(contexts.sizes == s) for s in (size, size - 1))
        if size:
            members = contexts.members[level, :size]
            subsets = [np.delete(members, position, axis=1) for position in range(size)]
            ids, first_rows = factorize_rows(
                np.vstack([contexts.members[previous, : size - 1], *subsets])
            )
            parents = previous[first_rows[ids[len(previous) :]]].reshape(size, -1)
            highest[level] = highest[parents].max(axis=0)
        is_kept[level] &= (limits[level] > highest[level]).any(axis=1)
        kept = level[is_kept[level]]
        highest[kept] = np.maximum(highest[kept], values[kept])
    return ~is_kept
