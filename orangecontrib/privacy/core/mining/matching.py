"""Inference of itemsets from the rows that match them."""

import numpy as np

from ..data.transactions import Transactions
from ..rules.ruleset import Rules
from ..rules.thresholds import Thresholds
from ..utils.errors import PrivacyError
from ..utils.progress import Progress, scale_progress
from .lattice import mine_rules

NOT_A_SUBSET = "The matching rows are not rows of this data. Select them again."


def find_exclusive_itemsets(
    data: Transactions, selection: Transactions, support: float, progress: Progress
) -> Rules:
    """Return the minimal frequent itemsets of `data` that occur only in the rows `selection`.

    Any frequent itemset whose rows are all in `selection` contains one of these, so hiding them
    hides it. Hiding the intersection of the rows would not: it may be a superset of the selected
    itemset, which could then stay frequent.
    """
    min_count = Thresholds(support, None).get_min_count(data.n_rows)
    if min_count > selection.n_rows:
        empty = np.zeros((0, 0), dtype=np.int32)
        return Rules.from_sides(data.items, empty, empty).recount(data)
    thresholds = Thresholds(min_count / selection.n_rows, None)
    in_selection = mine_rules(selection, thresholds, scale_progress(progress, 0, 0.5))
    in_data = in_selection.recount(data, scale_progress(progress, 0.5, 0.9))
    if (in_data.count < in_selection.count).any():
        raise PrivacyError(NOT_A_SUBSET)
    exclusive = in_data[in_data.count == in_selection.count]
    sizes = exclusive.itemsets.sizes[exclusive.union]
    is_minimal = np.zeros(len(exclusive), dtype=bool)
    for size in np.unique(sizes):
        has_size = sizes == size
        is_minimal[has_size] = ~exclusive[has_size].is_specific_form_of(
            exclusive[is_minimal], scale_progress(progress, 1, 1)
        )
    return exclusive[is_minimal].drop_unused_itemsets()


def covers_all_rows(itemsets: Rules, rows: Transactions, progress: Progress) -> bool:
    """Return whether each of `rows` contains at least one of `itemsets`."""
    is_covered = np.zeros(rows.n_rows, dtype=bool)
    for members in itemsets.reindex(rows.items).union_members:
        progress(0)
        is_covered[rows.find_rows_with(members)] = True
    return bool(is_covered.all())
