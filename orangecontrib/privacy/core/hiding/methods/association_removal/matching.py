"""Matching rows with similar rows, each used once."""

import numpy as np

from ....data.transactions import Transactions
from ....utils.progress import Progress

# Rows are matched in blocks of this size, each with its own share of the pool.
BLOCK_ROWS, MAX_BLOCK_POOL = 96, 1024
# The range of the random term in the cost of the last partner, in items.
RANDOM_PARTNER_NOISE = 100


def match_similar_rows(
    data: Transactions,
    rows: np.ndarray,
    pool: np.ndarray,
    partner_count: int,
    penalties: np.ndarray,
    has_random_partner: bool,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[np.ndarray, np.ndarray]:
    """Return pairs of one of `rows` and one of `pool`, with up to `partner_count` for each row.

    Partners share as many items as possible; with `has_random_partner`, the last is nearly random.
    `penalties` counts against each row of `data` as a partner, in items.
    """
    from scipy.optimize import linear_sum_assignment  # Slow to import when Orange starts.

    block_count = min(-(-len(rows) // BLOCK_ROWS), len(pool))
    blocks = (np.array_split(rng.permutation(indices), block_count) for indices in (rows, pool))
    pairs = []
    for block, candidates in zip(*blocks, strict=True):
        progress(0)
        block, candidates = block[: len(candidates)], candidates[:MAX_BLOCK_POOL]
        used = np.unique(data.matrix[block].indices)
        first, second = (data.matrix[i][:, used].astype(np.float32) for i in (block, candidates))
        cost = penalties[candidates] - (second @ first.toarray().T).T
        noise = rng.random(cost.shape, dtype=np.float32)
        available = np.arange(len(candidates))
        for index in range(partner_count):
            noisy_cost = (
                cost
                + (RANDOM_PARTNER_NOISE if has_random_partner and index == partner_count - 1 else 1)
                * noise
            )
            matched, partners = linear_sum_assignment(noisy_cost[:, available])
            pairs.append([block[matched], candidates[available[partners]]])
            available = np.delete(available, partners)
    matched_rows, partner_rows = np.hstack(pairs)
    return matched_rows, partner_rows
