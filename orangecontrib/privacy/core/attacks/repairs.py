"""A recipient's repairs of a release, and the hidden rules that each makes strong again."""

from __future__ import annotations

from copy import copy

import numpy as np

from ..data.counting import ItemBits, compact_members, unpack_bits
from ..data.transactions import UNKNOWN, Transactions
from ..rules.ruleset import Rules
from ..rules.thresholds import Thresholds
from ..utils.progress import Progress, scale_progress
from .features import list_targets
from .recipient import Recipient

BY_ORDER = "order"
# Except for BY_ORDER, these are the documented keys of the recovery checks.
_REPAIR_KEYS = ("commonest", "model", "blanks", "giveaway", "repair", BY_ORDER)

# The packed row mask of each item that a repair changes, by its index among the rules' items.
type RepairedMasks = dict[int, np.ndarray]


class Repairs:
    """The repairs of the items in `hidden`, whose counts must be those in the original.

    Unless `imputes_all`, unknown cells are imputed only in the columns that gained some.
    """

    def __init__(
        self, recipient: Recipient, hidden: Rules, progress: Progress, imputes_all: bool = True
    ) -> None:
        self._hidden = hidden.drop_unused_itemsets()
        self._items, self._members = compact_members(
            self._hidden.itemsets.members, len(hidden.items)
        )
        self._released = ItemBits(recipient.pair.released.matrix[:, self._items], progress)
        self._masks = _compute_repairs(recipient, self._items, imputes_all, progress)

    def add_repair(self, key: str, repaired: Transactions) -> None:
        """Register one more repair under `key`, given as the whole repaired release."""
        bits = ItemBits(repaired.matrix[:, self._items]).bits[:-1]
        self._masks[key] = dict(enumerate(bits.view(np.uint8)))

    def find_recovered_rules(
        self, thresholds: Thresholds, progress: Progress
    ) -> dict[str, np.ndarray]:
        """Return, for the key of each repair, which hidden rules are strong after it."""
        recovered = {key: np.zeros(len(self._hidden), dtype=bool) for key in self._masks}
        for index, (key, masks) in enumerate(self._masks.items()):
            if masks:
                step = scale_progress(
                    progress, index / len(recovered), (index + 1) / len(recovered)
                )
                bits = _stack_versions(self._released, masks)
                recovered[key] = _find_strong(self._hidden, self._members, bits, thresholds, step)
        return recovered

    def find_restored_entries(self, key: str, rows: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Return, for each i, whether the repair `key` gives `items[i]` to `rows[i]`."""
        is_restored = np.zeros(len(rows), dtype=bool)
        for index, mask in self._masks[key].items():
            is_item = items == self._items[index]
            is_restored[is_item] = unpack_bits(mask, self._released.n_rows)[rows[is_item]]
        return is_restored


def _compute_repairs(
    recipient: Recipient, items: np.ndarray, imputes_all: bool, progress: Progress
) -> dict[str, RepairedMasks]:
    """Return, for the key of each repair, the row masks of those `items` that it changes."""
    pair = recipient.pair
    repairs: dict[str, RepairedMasks] = {key: {} for key in _REPAIR_KEYS}

    def store_mask(key: str, item: int, mask: np.ndarray) -> None:
        repairs[key][int(np.searchsorted(items, item))] = np.packbits(mask, bitorder="little")

    has_other_total = pair.original.item_counts != pair.released.item_counts
    targets = list_targets(pair.original, items)
    for index, target in enumerate(targets):
        step = scale_progress(progress, index / len(targets), (index + 1) / len(targets))
        step(0)
        if target.is_binary and not has_other_total[target.items[0]]:
            continue  # No basket lost this item, so every insertion would be false.
        cells = target.get_cells(pair.released)
        imputed, corrected = recipient.apply_tree(target, cells, step)
        step(1)
        determined = recipient.correct_from_columns(target, cells)
        step(1)
        is_imputed = imputes_all or recipient.has_new_unknowns(target, cells)
        for key, repaired in (
            ("commonest", recipient.impute_mode(cells)),
            ("model", imputed),
            ("giveaway", determined),
            ("repair", corrected),
            (BY_ORDER, recipient.correct_from_row_order(target, cells)),
        ):
            step(1)
            repaired = repaired if is_imputed else np.where(cells == UNKNOWN, UNKNOWN, repaired)
            rows = np.flatnonzero(repaired != cells)
            for item in np.intersect1d(np.append(cells[rows], repaired[rows]), items):
                store_mask(key, item, repaired == item)
        for item in np.intersect1d(recipient.find_blanked_items(target, cells), items):
            store_mask("blanks", item, (cells == item) | (cells == UNKNOWN))
    return repairs


def _stack_versions(released: ItemBits, masks: RepairedMasks) -> ItemBits:
    """Return three versions of every item: as released, as repaired, and their union."""
    repaired = released.bits.copy()
    for item, mask in masks.items():
        repaired[item].view(np.uint8)[: len(mask)] = mask
    bits = copy(released)
    bits.bits = np.vstack([released.bits[:-1], repaired[:-1], released.bits | repaired])
    return bits


def _find_strong(
    rules: Rules, members: np.ndarray, bits: ItemBits, thresholds: Thresholds, progress: Progress
) -> np.ndarray:
    """Return which rules are strong when the repair is applied to one or both of their sides.

    `rules` are counted in the original. `members` are their itemsets, indexed as in the first
    third of `bits`, which comes from `_stack_versions`.
    """
    row_count, item_count = bits.n_rows, len(bits.bits) // 3
    released, repaired, union = (
        np.where(members < 0, -1, members + version * item_count) for version in range(3)
    )

    itemsets, inverse = np.unique(rules.union, return_inverse=True)
    upper_bounds = bits.count(union[itemsets], scale_progress(progress, 0, 0.25))[inverse]
    pending = np.flatnonzero(upper_bounds >= thresholds.get_min_count(row_count))
    is_strong = np.zeros(len(rules), dtype=bool)
    sides = (repaired, repaired), (released, repaired), (repaired, released)
    for index, (left, right) in enumerate(sides):
        step = scale_progress(progress, 0.25 * (index + 1), 0.25 * (index + 2))
        tested = rules[pending]
        count = bits.count(np.hstack([left[tested.left], right[tested.right]]), step)
        itemsets, inverse = np.unique(tested.left, return_inverse=True)
        left_count = bits.count(left[itemsets], scale_progress(step, 1, 1))[inverse]
        # If the false rows alone suffice, the repair would also produce a rule that never held.
        is_spurious = thresholds.is_strong(count - tested.count, left_count, row_count)
        is_strong[pending] = thresholds.is_strong(count, left_count, row_count) & ~is_spurious
        pending = pending[~is_strong[pending]]
    return is_strong
