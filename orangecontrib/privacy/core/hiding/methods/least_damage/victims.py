"""Victim items: which items of the sensitive rules may be edited, and in which rows."""

import numpy as np
import scipy.sparse as sp

from ....data.counting import ItemBits, compact_members, count_itemsets, unpack_bits
from ....data.dependencies import find_sorted_items
from ....data.transactions import Transactions, build_incidence
from ....rules.ruleset import Rules
from ....utils.arrays import iterate_batches
from ....utils.progress import Progress, scale_progress
from ...optimizer.moves import Moves
from ...optimizer.tracking import TrackedRules
from ...problem import HidingProblem
from .replacement import build_replacement_moves, find_deletable_items

# With more rules than this, a victim may cost at most so many times its rule's cheapest.
MAX_UNFILTERED_RULES, MAX_VICTIM_COST_RATIO = 1000, 10


def must_resist_repairs(problem: HidingProblem) -> bool:
    """Blanks reveal themselves, and with no margin one repaired row would restore a rule."""
    return problem.options.edit == "replace" and problem.options.margin > 0


def compute_caps(problem: HidingProblem) -> np.ndarray:
    """Return the number of rows that each item may lose."""
    data = problem.data
    if problem.options.edit != "replace":
        return np.full(data.n_items, np.inf)
    caps = np.floor(problem.options.max_replaced * data.item_counts + 1e-9)
    return np.where(find_deletable_items(data), np.inf, caps)


def select_victims(tracked: TrackedRules) -> tuple[Rules, np.ndarray]:
    """Return the roots, and a mask of their `union_members` that may be edited."""
    roots = tracked.rules[tracked.is_root]
    members = roots.union_members
    is_victim = members >= 0
    if must_resist_repairs(tracked.problem):
        # An edit would stand out in a sorted column, so only rules with no other get one there.
        is_unsorted = is_victim & ~find_sorted_items(tracked.problem.data)[members]
        is_victim = np.where(is_unsorted.any(axis=1, keepdims=True), is_unsorted, is_victim)
    if len(roots) > MAX_UNFILTERED_RULES:
        loss_per_root = (tracked.item_losses + 1) / np.maximum(roots.count_items(), 1)
        costs = np.where(is_victim, loss_per_root[members], np.inf)
        is_cheap = costs <= MAX_VICTIM_COST_RATIO * costs.min(axis=1, keepdims=True)
        is_victim &= is_cheap | tracked.is_hard[tracked.is_root, None]
    return roots, is_victim


def build_moves(tracked: TrackedRules, progress: Progress) -> Moves:
    problem = tracked.problem
    cells = _find_victim_cells(problem.data, *select_victims(tracked), progress)
    if problem.options.edit == "remove-rows":
        return Moves.from_row_removals(cells)
    if problem.only_deletes:
        return Moves.from_deletions(cells)
    return build_replacement_moves(problem, cells, progress)


def find_infeasible_rules(
    problem: HidingProblem, rules: Rules, moves: Moves, progress: Progress
) -> np.ndarray:
    """Return a mask of the `rules` that stay strong even if all allowed moves go against each."""
    data = problem.data
    if moves.drops_rows:
        return rules.count == data.n_rows
    movable = build_incidence(moves.rows[moves.owner], moves.old, data.matrix.shape)
    both = sp.hstack([data.matrix, movable], format="csr")
    distinct, whole = np.unique(rules.union, return_inverse=True)
    members = rules.itemsets.members[distinct]
    # For each item of each itemset: the rows that have the itemset and a move on that item.
    itemset, position = np.nonzero(members >= 0)
    marked = members[itemset]
    marked[np.arange(len(itemset)), position] += data.n_items
    max_edits = np.zeros(members.shape, dtype=np.int64)
    max_edits[itemset, position] = np.minimum(
        count_itemsets(both, marked, progress), compute_caps(problem)[members[itemset, position]]
    )
    max_edits, members = max_edits[whole], members[whole]
    is_right = (members[:, :, None] == rules.right_members[:, None, :]).any(axis=2)
    right_edits = np.minimum((max_edits * is_right).sum(axis=1), rules.count)
    left_edits = np.minimum((max_edits * ~is_right).sum(axis=1), rules.count - right_edits)
    count = rules.count - right_edits - left_edits
    return problem.target.is_strong(count, rules.left_count - left_edits, data.n_rows)


def _find_victim_cells(
    data: Transactions, rules: Rules, is_victim: np.ndarray, progress: Progress
) -> sp.csr_array:
    """Return rows × items, true where the item is a victim of a rule that the row supports."""
    rules = rules.drop_unused_itemsets()
    rule, position = np.nonzero(is_victim)
    by_item = build_incidence(
        rules.union_members[rule, position], rules.union[rule], (data.n_items, len(rules.itemsets))
    )
    used, members = compact_members(rules.itemsets.members, data.n_items)
    bits = ItemBits(data.matrix[:, used], scale_progress(progress, 0, 0))
    word_count = bits.bits.shape[1]
    rows, items = [np.zeros(0, dtype=np.intp)], [np.zeros(0, dtype=np.intp)]
    for item in np.flatnonzero(np.diff(by_item.indptr)):
        itemsets = by_item.indices[by_item.indptr[item] : by_item.indptr[item + 1]]
        supporting = np.zeros(word_count, dtype=np.uint64)
        for batch in iterate_batches(np.full(len(itemsets), word_count), 1 << 16):
            progress(0)
            supporting |= np.bitwise_or.reduce(bits.find_rows(members[itemsets[batch]]))
        rows.append(np.flatnonzero(unpack_bits(supporting, data.n_rows)))
        items.append(np.full(len(rows[-1]), item))
    return build_incidence(np.concatenate(rows), np.concatenate(items), data.matrix.shape)
