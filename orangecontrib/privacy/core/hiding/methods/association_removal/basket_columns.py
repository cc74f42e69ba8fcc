"""Recovering the columns of a table that was stored as baskets of one size."""

import numpy as np

from ....data.pairs import count_pairs
from ....data.transactions import Item, Transactions
from ...problem import HidingProblem

MAX_ITEMS, MAX_SOLVER_NODES = 3000, 1000


def has_one_basket_size(data: Transactions) -> bool:
    """Whether all rows have equally many basket items, so that a shorter one shows an edit."""
    sizes = data.matrix @ (1 * (data.item_columns < 0))
    return bool(sizes.min() == sizes.max() > 0)


def convert_to_table(problem: HidingProblem) -> HidingProblem:
    """Rename basket items to values of columns, if each basket has one item of each column.

    Items keep their indices. Other problems are returned unchanged.
    """
    data = problem.data
    basket_items = np.flatnonzero((data.item_columns < 0) & (data.item_counts > 0))
    if len(basket_items) > MAX_ITEMS or not has_one_basket_size(data):
        return problem
    columns = _partition_items(count_pairs(data.matrix[:, basket_items]).toarray(), data.n_rows)
    if columns is None:
        return problem
    items = list(data.items)
    for index, members in enumerate(columns):
        name = f"item {index + 1} of each basket"
        for item in basket_items[members]:
            items[item] = Item(name, items[item].value)
    return problem.with_items(items)


def _partition_items(pair_counts: np.ndarray, row_count: int) -> list[np.ndarray] | None:
    """Partition the items into sets that each cover every row exactly once, if that is possible."""
    from scipy.optimize import Bounds, LinearConstraint, milp  # Slow to import when Orange starts.

    counts, columns = pair_counts.diagonal(), []
    remaining = np.argsort(-counts, kind="stable")
    while len(remaining):
        options = np.append(remaining[0], remaining[pair_counts[remaining[0], remaining] == 0])
        # A set is an exact cover if it has `row_count` entries, and one in each row of each option.
        matrix = np.vstack([pair_counts[np.ix_(options, options)], counts[options]])
        totals = np.append(counts[options], row_count)
        solution = milp(
            np.zeros(len(options)),
            constraints=LinearConstraint(matrix, totals, totals),
            integrality=np.ones(len(options)),
            bounds=Bounds(options == options[0], 1),
            options={"node_limit": MAX_SOLVER_NODES},
        ).x
        if solution is None:
            return None
        columns.append(options[solution > 0.5])
        remaining = remaining[~np.isin(remaining, columns[-1])]
    return columns
