"""Test whether a column of order lines reveals the orders from which an item was removed."""

import numpy as np
import scipy.sparse as sp
from scipy.stats import binom

from ..data.transactions import build_incidence

# For all the tests of one column together (Bonferroni).
_SIGNIFICANCE = 0.01


def is_associated_with_removals(
    values: np.ndarray, strata: np.ndarray, removals: sp.csr_array
) -> bool:
    """Return whether any value is unusually common or rare among the rows with some removal.

    `values` and `strata` have a non-negative code for each row. `removals` is a boolean matrix of
    rows by removed items. A value's expected count follows from the removal rates of the strata,
    so a column that depends only on the stratum is never associated.
    """
    removals = removals[:, np.unique(removals.indices)].astype(float)
    if not removals.nnz:
        return False
    rows = np.arange(len(values))
    by_value, by_stratum = (
        build_incidence(codes, rows, (codes.max() + 1, len(rows))).astype(float)
        for codes in (values, strata)
    )
    rates = sp.diags_array(1 / np.maximum(np.bincount(strata), 1)) @ by_stratum @ removals
    expected = ((by_value @ by_stratum.T) @ rates).toarray()
    actual, totals = (by_value @ removals).toarray(), np.bincount(values)[:, None]
    probability = np.clip(expected / np.maximum(totals, 1), 0, 1)
    tails = binom.sf(actual - 1, totals, probability), binom.cdf(actual, totals, probability)
    return bool(2 * np.minimum(*tails).min() * actual.size < _SIGNIFICANCE)
