"""The earth mover's distances of t-closeness (Li, Li and Venkatasubramanian 2007)."""

from __future__ import annotations

import numpy as np

from .groups import ValueCounts


def compute_distances(table: ValueCounts, group_count: int, is_ordered: bool) -> np.ndarray:
    """Return the distance of each group's distribution from that of the whole `table`.

    It uses the ordered ground distance if `is_ordered`, and otherwise the equal one. Distances
    are from 0 to 1, and 0 for a group with no known value.
    """
    value_totals = np.bincount(table.values, table.counts)
    is_used = value_totals > 0
    if is_used.sum() < 2:
        return np.zeros(group_count)
    ranks = (np.cumsum(is_used) - 1)[table.values]
    overall_shares = value_totals[is_used] / value_totals.sum()
    group_totals = np.bincount(table.groups, table.counts, group_count)
    if not is_ordered:
        excess = table.counts / group_totals[table.groups] - overall_shares[ranks]
        return np.bincount(table.groups, np.maximum(excess, 0), group_count)

    # The distance is the area between two cumulative distributions. A group's is constant from
    # each of its values to the next, so prefix sums give the area without a dense matrix.
    overall_cdf = np.cumsum(overall_shares)
    prefix_sums = np.append(0, np.cumsum(overall_cdf))
    group_offsets = (np.cumsum(group_totals) - group_totals)[table.groups]
    group_cdf = (np.cumsum(table.counts) - group_offsets) / group_totals[table.groups]
    is_first = np.append(True, table.groups[1:] != table.groups[:-1])
    ends = np.where(np.roll(is_first, -1), len(overall_cdf), np.roll(ranks, -1))
    crossings = np.clip(np.searchsorted(overall_cdf, group_cdf), ranks, ends)
    areas = (
        group_cdf * (2 * crossings - ranks - ends)
        + (prefix_sums[ranks] + prefix_sums[ends] - 2 * prefix_sums[crossings])
        + is_first * prefix_sums[ranks]
    )
    return np.bincount(table.groups, areas, group_count) / (len(overall_cdf) - 1)
