"""Proxy values: items from which a recipient can infer a secret value."""

import numpy as np
import scipy.sparse as sp

from ..data.transactions import Transactions, build_incidence

MIN_PROXY_ROWS = 10
PROXY_ERROR_RATIO = 0.1


def find_proxy_items(data: Transactions, is_secret: np.ndarray) -> np.ndarray:
    """Return a mask of the items that imply one of the items in the mask `is_secret`.

    Among the rows of a proxy, the share with no secret is at most `PROXY_ERROR_RATIO` of that
    share in all rows. Anything implies "one of the values of a column", so where the secrets
    cover a column, or all the rows, each of them is a target of its own.
    """
    is_present = data.item_counts > 0
    is_covering = is_secret & ~np.isin(
        data.item_columns, data.item_columns[is_present & ~is_secret]
    )
    is_joint = is_secret & ~is_covering
    if (data.matrix @ is_joint).all():
        is_joint[:] = False
    secrets = np.flatnonzero(is_secret & is_present)
    target_of = np.where(is_joint[secrets], 0, 1 + np.arange(len(secrets)))
    targets = build_incidence(secrets, target_of, (data.n_items, len(secrets) + 1))
    return (find_implications(data, targets).sum(axis=1) > 0) & ~is_secret


def find_implications(data: Transactions, targets: sp.csr_array) -> sp.csr_array:
    """Return items × targets, true where the item implies the target.

    `targets` is items × targets. A row has a target if it has any of its items.
    """
    has_target = (data.matrix @ targets).astype(np.int64)
    other_share = 1 - has_target.sum(axis=0) / data.n_rows
    together = sp.coo_array(data.matrix.T.astype(np.int64) @ has_target)
    counts, other_share = data.item_counts[together.row], other_share[together.col]
    implies = counts - together.data <= PROXY_ERROR_RATIO * other_share * counts + 1e-9
    implies &= (counts >= MIN_PROXY_ROWS) & (other_share > 0)
    return build_incidence(together.row[implies], together.col[implies], targets.shape)
