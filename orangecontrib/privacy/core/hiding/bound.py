"""A lower bound on lost rules: those that no way of hiding keeps."""

import numpy as np

from ..data.counting import ItemBits, unpack_bits
from ..rules.ruleset import Rules
from ..utils.progress import Progress, ignore_progress
from .problem import HidingProblem

# Only the shortest sensitive rules are used, which imply the most. Any subset gives a valid bound.
MAX_BATCHES, BATCH_SIZE = 4, 128


def find_unavoidable_losses(
    problem: HidingProblem, rules: Rules, progress: Progress = ignore_progress
) -> np.ndarray:
    """Return a mask of the `rules` that are weak in every release that hides the sensitive rules.

    Take a sensitive rule X → Y, and a rule that contains all of its items.
    - If that rule's antecedent is a subset of X, its support and confidence are at most those of
      X → Y, in any table.
    - If its consequent contains Y, the same holds for a more specific form of X → Y.
    - If items can only be deleted, X cannot become more frequent. So if X → Y is confident
      even at the minimum count, only a lower support can hide it.
    """
    is_lost = np.zeros(len(rules), dtype=bool)
    sizes = problem.sensitive.itemsets.sizes[problem.sensitive.union]
    pending = problem.sensitive[np.argsort(sizes, kind="stable")]
    for batch_index in range(MAX_BATCHES):
        if not len(pending):
            break
        progress(batch_index / MAX_BATCHES)
        batch, pending = pending[:BATCH_SIZE], pending[BATCH_SIZE:].drop_unused_itemsets()
        is_lost[~is_lost] = _find_batch_losses(
            problem, batch, rules[~is_lost].drop_unused_itemsets()
        )
        pending = pending[~_find_batch_losses(problem, batch, pending)]
    return is_lost


def _find_batch_losses(problem: HidingProblem, sensitive: Rules, rules: Rules) -> np.ndarray:
    """Find the losses that one batch of `sensitive` rules implies, with one bit for each."""
    itemsets = rules.itemsets
    itemset_bits = ItemBits(itemsets.matrix)

    def find_supersets(members: np.ndarray) -> np.ndarray:
        return _pack_bits(unpack_bits(itemset_bits.find_rows(members), len(itemsets)).T)

    antecedent_bits = ItemBits(sensitive.itemsets.matrix[sensitive.left])
    implied = antecedent_bits.find_rows(itemsets.members)[rules.left]
    if problem.options.specific_forms:
        implied |= find_supersets(sensitive.right_members)[rules.right]
    if problem.only_deletes:
        row_count = problem.data.n_rows
        min_counts = np.full(len(sensitive), problem.thresholds.get_min_count(row_count))
        is_confident = problem.target.is_strong(min_counts, sensitive.left_count, row_count)
        implied |= _pack_bits(is_confident[None])
    return (implied & find_supersets(sensitive.union_members)[rules.union]).any(axis=1)


def _pack_bits(mask: np.ndarray) -> np.ndarray:
    padded = np.pad(mask, ((0, 0), (0, -mask.shape[1] % 64)))
    return np.ascontiguousarray(np.packbits(padded, axis=1, bitorder="little")).view(np.uint64)
