import numpy as np
import pytest
import scipy.sparse as sp

from orangecontrib.privacy.core.data.transactions import Item, Transactions
from orangecontrib.privacy.core.joint import selection
from orangecontrib.privacy.core.utils.progress import ignore_progress


def build_rows(seed):
    """Return rows with four correlated items and two independent ones."""
    random = np.random.default_rng(seed)
    is_flipped = random.random((1000, 6)) < [0.02, 0.02, 0.02, 0.02, 0.5, 0.5]
    cells = (random.random((1000, 1)) < 0.5) ^ is_flipped
    return Transactions(tuple(Item("", str(item)) for item in range(6)), sp.csr_array(cells))


def compute_memberships(rows, selected):
    cells = rows.matrix.toarray()[selected.row_indices]
    return np.column_stack([cells[:, m[m >= 0]].all(axis=1) for m in selected.itemsets.members])


def count_reconstructed_rows(memberships, random):
    """Count the rows for which least squares recovers at least 90% of 400 secret bits."""
    secrets = random.random((len(memberships), 400)) < 0.5
    counts = memberships.T.astype(float) @ secrets
    estimates = np.linalg.lstsq(memberships.T.astype(float), counts, rcond=None)[0]
    return int((((estimates > 0.5) == secrets).mean(axis=1) >= 0.9).sum())


@pytest.mark.parametrize("seed", range(3))
def test_least_squares_reconstructs_rows_only_without_the_guard(seed, monkeypatch):
    rows, random = build_rows(seed), np.random.default_rng(seed)
    guarded = selection.select_rows(rows, lambda _: 50, ignore_progress)
    monkeypatch.setattr(selection, "MAX_LEVERAGE", 1)
    unguarded = selection.select_rows(rows, lambda _: 50, ignore_progress)
    assert count_reconstructed_rows(compute_memberships(rows, unguarded), random) > 0
    assert count_reconstructed_rows(compute_memberships(rows, guarded), random) == 0


@pytest.mark.parametrize("seed", range(3))
def test_leverage_bound_rank_and_basis_equal_dense_linear_algebra(seed):
    rows = build_rows(seed)
    selected = selection.select_rows(rows, lambda row_count: row_count // 20, ignore_progress)
    memberships = compute_memberships(rows, selected).astype(float)
    assert (selected.memberships[selected.group_indices] == memberships).all()
    expected = np.diag(memberships @ np.linalg.pinv(memberships, rcond=1e-10))
    assert expected.max() <= 0.2 + 1e-9
    assert selected.rank == np.linalg.matrix_rank(memberships) < memberships.shape[1]
    coefficients = selection.compute_coefficients(selected, ignore_progress)
    assert np.allclose(memberships[:, selected.basis_indices] @ coefficients, memberships)
