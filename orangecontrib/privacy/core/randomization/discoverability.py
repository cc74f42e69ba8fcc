"""The lowest support that can be distinguished from the noise of a randomization."""

import numpy as np
from scipy.special import comb

from .operators import Randomization

# A support is discoverable if it is this many standard errors above zero.
_DISCOVERABLE_Z_SCORE = 4
_SIZE_NAMES = {1: "single items", 2: "pairs", 3: "triples"}


def compute_discoverable_support(randomization: Randomization, size: int, n_rows: int) -> float:
    """Return the lowest discoverable support of an itemset of `size` items; above 1 if none is.

    The items are assumed to be independent and equally frequent.
    """
    if not randomization.compute_retention(size):
        return np.inf
    mean_squares = (
        randomization.compute_transitions(size) @ randomization.compute_weights(size) ** 2
    )
    overlaps, support = np.arange(size + 1), 1.0
    # The standard error depends on the support, so iterate to the fixed point.
    for _ in range(20):
        support = min(support, 0.5)
        p = support ** (1 / size)
        partial_supports = comb(size, overlaps) * p**overlaps * (1 - p) ** (size - overlaps)
        variance = max(partial_supports @ mean_squares - support, 0) / n_rows
        support = max(_DISCOVERABLE_Z_SCORE * float(np.sqrt(variance)), 1 / n_rows)
    return support


def describe_discoverable_supports(randomization: Randomization, n_rows: int) -> str:
    """Return a sentence with the lowest discoverable supports of itemsets of 1 to 3 items."""
    supports = {
        name: compute_discoverable_support(randomization, size, n_rows)
        for size, name in _SIZE_NAMES.items()
    }
    limits = [f"{100 * s:.2g}% for {name}" for name, s in supports.items() if s < 0.99]
    undiscoverable = " and ".join(name for name, s in supports.items() if s >= 0.99)
    if not limits:
        return f"With {n_rows:,} baskets, no support can be distinguished from the noise."
    suffix = f"; {undiscoverable} cannot be distinguished from the noise" if undiscoverable else ""
    return (
        f"With {n_rows:,} baskets, the lowest discoverable support is {', '.join(limits)}{suffix}."
    )
