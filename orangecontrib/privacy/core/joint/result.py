"""Derive the rules from the frequent itemsets of a finished run."""

import numpy as np
import scipy.sparse as sp

from ..data.transactions import Item, Transactions
from ..mining.lattice import Lattice, TooManyPatterns
from ..rules.ruleset import Rules
from ..rules.thresholds import Thresholds
from ..utils.progress import Progress, scale_progress
from .messages import Result


def derive_rules(result: Result, thresholds: Thresholds, progress: Progress) -> Rules:
    """Return what `mine_rules` returns for the joined table, from its counts alone."""
    counts = dict(zip(map(frozenset, result.itemsets.members), result.counts, strict=True))

    def get_counts(members: np.ndarray) -> np.ndarray:
        return np.array([counts.get(frozenset(row), 0) for row in members.tolist()], dtype=np.int64)

    items = tuple(Item(*item) for item in result.itemsets.items)
    empty_rows = Transactions(items, sp.csr_array((result.row_count, len(items)), dtype=bool))
    try:
        step = scale_progress(progress, 0, 0.5)
        lattice = Lattice(empty_rows, thresholds, progress=step, estimate=get_counts)
        return lattice.generate_rules(progress=scale_progress(progress, 0.5, 1))
    except TooManyPatterns as error:
        raise TooManyPatterns(
            f"At {thresholds} there are {error}. Start a new run with higher thresholds."
        ) from None
