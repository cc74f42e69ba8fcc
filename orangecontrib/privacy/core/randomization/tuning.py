"""Search for the parameters with the most precise estimates under a given breach level."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..data.transactions import Transactions
from ..utils.errors import PrivacyError
from ..utils.progress import Progress
from .breaches import BreachModel
from .discoverability import compute_discoverable_support
from .operators import CutAndPaste, Uniform, round_probability

# Limits on the false items that the search may choose to insert, to keep the release usable.
_MAX_INSERTED_PER_BASKET = 300
_MAX_INSERTED_TOTAL = 100_000_000
_MIN_PROBABILITY = 1e-6
_MIN_KEPT_ITEMS = 500


def find_common_items(data: Transactions, level: float) -> np.ndarray:
    """Return a mask of the items whose prior odds exceed half the odds of the breach `level`.

    Keeping such an item under `level` is impossible, or needs noise that masks all other items.
    """
    return data.item_counts > data.n_rows * level / (2 - level)


def find_rare_items(data: Transactions) -> np.ndarray:
    """Return a mask of the items of a long catalogue that add noise but cannot be estimated.

    The standard error of an estimated count grows with the square root of the number of baskets.
    """
    rank = np.argsort(np.argsort(-data.item_counts, kind="stable"))
    return (rank >= _MIN_KEPT_ITEMS) & (data.item_counts < data.n_rows**0.5)


def get_max_basket_size(data: Transactions) -> int:
    return int(np.diff(data.matrix.indptr).max())


def compute_density(data: Transactions) -> float:
    """Return the fraction of the cells of the basket × item matrix that are true."""
    return data.matrix.nnz / data.n_rows / data.n_items


def tune_cut_and_paste(
    data: Transactions, model: BreachModel, level: float, cutoff: int | None, progress: Progress
) -> CutAndPaste:
    """Find the lowest safe rho for `cutoff` or, if that is None, for the best cut-off for pairs."""
    padded_size = get_max_basket_size(data)
    max_inserted = min(_MAX_INSERTED_PER_BASKET, _MAX_INSERTED_TOTAL / data.n_rows)
    max_rho = min(0.99, max_inserted / data.n_items)

    def is_safe(cutoff: int, rho: float) -> bool:
        progress(min(1, cutoff / padded_size))
        return model.compute_level(CutAndPaste(rho, cutoff, padded_size)) <= level

    grid = np.unique(np.geomspace(1, padded_size, 24).round().astype(int)).tolist()
    candidates = []
    for candidate_cutoff in grid if cutoff is None else [cutoff]:
        rho = _bisect_probability(partial(is_safe, candidate_cutoff), max_rho, _MIN_PROBABILITY)
        if rho is None:
            break
        candidates.append(CutAndPaste(rho, candidate_cutoff, padded_size))
    if not candidates:
        raise PrivacyError(
            f"Keeping breaches under {level:.0%} would take too many false items. "
            f"Allow a higher breach level{'' if cutoff is None else ', or lower the cut-off'}."
        )
    # Rules of three items need a cut-off of at least 3, which outweighs the precision of pairs.
    return min(
        candidates,
        key=lambda c: (-min(c.cutoff, 3), compute_discoverable_support(c, 2, data.n_rows)),
    )


def tune_uniform(
    data: Transactions, model: BreachModel, level: float, progress: Progress
) -> Uniform:
    """Find the highest probability of keeping an item at which breaches stay under `level`."""
    density = compute_density(data)

    def is_safe(keep: float) -> bool:
        progress(0)
        return model.compute_level(Uniform.from_density(keep, density)) <= level

    keep = _bisect_probability(is_safe, _MIN_PROBABILITY, 1)
    if keep is None:
        raise PrivacyError(f"Uniform randomization cannot keep breaches under {level:.0%}.")
    return Uniform.from_density(keep, density)


def _bisect_probability(
    is_safe: Callable[[float], bool], safe: float, unsafe: float
) -> float | None:
    """Return the safe three-digit value nearest to `unsafe`, or None if `safe` is not safe."""
    safe = round_probability(safe)
    if not is_safe(safe):
        return None
    for _ in range(13):
        middle = round_probability((safe * unsafe) ** 0.5)
        safe, unsafe = (middle, unsafe) if is_safe(middle) else (safe, middle)
    return safe
