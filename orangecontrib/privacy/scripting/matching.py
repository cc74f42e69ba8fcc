"""Itemsets inferred from the Matching Data of Associate's Frequent Itemsets widget."""

from Orange.data import Table

from ..core.mining.lattice import TooManyPatterns
from ..core.mining.matching import NOT_A_SUBSET, covers_all_rows, find_exclusive_itemsets
from ..core.rules.thresholds import Thresholds
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress
from ..tables.data import expand_weights, is_baskets, list_items, to_transactions
from ..tables.rules import build_rules_table
from .thresholds import SUPPORT_STEPS


def is_row_subset(data: Table, rows: Table) -> bool:
    """Return whether the columns and the length of `rows` allow it to be a subset of `data`."""
    names = [[column.name for column in table.domain.attributes] for table in (data, rows)]
    return bool(names[0]) and names[0] == names[1] and len(rows) <= len(data)


def matching_itemsets(
    data: Table, rows: Table, support: float | None = None, *, progress: Progress = ignore_progress
) -> Table:
    """Find the itemsets to hide, given only the rows that contain them.

    Associate's Frequent Itemsets widget sends the rows that contain the selected itemsets, not
    the itemsets. The result lists the minimal frequent itemsets that occur in no other row. Each
    selected itemset contains one of them, so hiding these hides it. There may be more than were
    selected, since different itemsets can have the same rows.

    Parameters
    ----------
    data : Table
        The table or baskets that were mined. Row weights must be whole numbers.
    rows : Table
        All the rows of `data` that contain any of the itemsets.
    support : float, optional
        The support at which the itemsets were mined. By default, the highest step of Associate's
        slider at which the itemsets cover all of `rows`, which may be too high.

    Returns
    -------
    Table
        Itemsets for `hide`, with the support in the table's `attributes`.
    """
    if not len(rows) or not is_row_subset(data, rows):
        raise PrivacyError(NOT_A_SUBSET)
    # Associate mines neither the class nor the metas, so no selected itemset contains them.
    mined_columns = {"" if is_baskets(data) else column.name for column in data.domain.attributes}
    items = [item for item in list_items(data) if item.attribute in mined_columns]
    transactions = to_transactions(expand_weights(data)).reindex(items)
    selection = to_transactions(expand_weights(rows)).reindex(items)
    for step in SUPPORT_STEPS if support is None else [support]:
        try:
            itemsets = find_exclusive_itemsets(transactions, selection, step, progress)
        except TooManyPatterns:
            if support is None:
                break
            raise
        if covers_all_rows(itemsets, selection, progress):
            return build_rules_table(itemsets, Thresholds(step, None))
        if step * transactions.n_rows <= 1:
            break
    condition = "" if support is None else f" at {Thresholds(support, None)}"
    raise PrivacyError(
        f"No itemsets that are frequent{condition} account for all of these {len(rows):,} rows. "
        "Set the support that Frequent Itemsets has, or send the itemsets from Mine Rules."
    )
