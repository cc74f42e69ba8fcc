"""`randomize` and `estimate_supports`: the owner's and the recipient's side of randomization."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from Orange.data import Table

from ..core.data.itemsets import pad_itemsets
from ..core.data.transactions import Item, Transactions
from ..core.randomization import tuning
from ..core.randomization.breaches import Breaches, BreachModel
from ..core.randomization.discoverability import compute_discoverable_support
from ..core.randomization.estimation import describe_row_mismatch, estimate_rule_supports
from ..core.randomization.operators import (
    CutAndPaste,
    Randomization,
    Uniform,
    create_random_source,
    shuffle_rows,
)
from ..core.rules.ruleset import Rules
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress, scale_progress
from ..tables.data import build_basket_table, expand_weights, to_transactions
from ..tables.randomized import RANDOMIZATION, get_randomization
from .provenance import register_release

CUT_AND_PASTE, UNIFORM = METHODS = ("cut-and-paste", "uniform")


@dataclass(frozen=True, eq=False)
class RandomizedRelease:
    """The result of `randomize`. Only `data` and `parameters` are for the recipient.

    Attributes
    ----------
    data : Table
        The shuffled baskets, with only their items, and `parameters` in the `attributes`.
    parameters : Randomization
        `str` gives the line of text that the recipient needs.
    breaches : Breaches
        The worst and the mean breach, by basket size and itemset size.
    uniform_breaches : Breaches
        The same for a uniform randomization that keeps as many items.
    checked_support : float
        Every itemset with at least this support was checked for breaches.
    max_pair_support : float
        The original support of the most frequent pair of released items.
    common_items, rare_items : tuple of str
        The items left out as too common to protect, and as too rare to estimate.
    """

    data: Table
    parameters: Randomization
    breaches: Breaches
    uniform_breaches: Breaches
    checked_support: float
    max_pair_support: float
    common_items: tuple[str, ...]
    rare_items: tuple[str, ...]

    def compute_discoverable_support(self, size: int) -> float:
        """Return the lowest support at which itemsets of `size` items differ from the noise."""
        return compute_discoverable_support(self.parameters, size, len(self.data))

    def describe_insufficient_data(self) -> str:
        """Return a warning if no pair of items, and so no rule, is discoverable; otherwise ""."""
        required_support = self.compute_discoverable_support(2)
        if self.max_pair_support >= required_support:
            return ""
        limit = "no pair can be distinguished from the noise"
        if required_support < 1:
            limit = f"a pair needs {100 * required_support:.3g}% to be distinguished from the noise"
        return (
            "Too few baskets for this much noise: the recipient is unlikely to get any rule. The "
            f"most frequent pair of items is in {100 * self.max_pair_support:.3g}% of the baskets, "
            f"and {limit}. Use more baskets, or allow a higher breach level."
        )


def randomize(
    data: Table,
    breach: float = 0.5,
    *,
    method: str = CUT_AND_PASTE,
    cutoff: int | None = None,
    rho: float | None = None,
    keep: float | None = None,
    drop_rare: bool = True,
    seed: int | None = None,
    progress: Progress = ignore_progress,
) -> RandomizedRelease:
    """Shuffle the baskets, drop true items and insert false ones, keeping supports estimable.

    It warns if items are too common to protect, or if the data is too small to give any rule.

    Parameters
    ----------
    data : Table
        Baskets, or categorical columns, whose values become items such as `sex=Female`. A row
        with a whole-number weight becomes that many baskets, each with its own noise.
    breach : float
        The highest probability, given an itemset in a randomized basket, that one of its items
        was in the original basket. Items too common for that are left out.
    method : {"cut-and-paste", "uniform"}
    cutoff : int, optional
        For cut-and-paste, the maximum number of items that a basket keeps. Tuned by default.
    rho : float, optional
        With `cutoff`, the probability of inserting each other item. Breaches are then only
        measured, not limited to `breach`.
    keep : float, optional
        For uniform randomization, the probability of keeping an item. Breaches are then only
        measured, not limited to `breach`.
    drop_rare : bool
        When the parameters are tuned, leave out the items beyond the 500 most frequent that are
        too rare to estimate. That makes the other estimates far more precise.
    seed : int, optional
        For teaching only: whoever knows the seed can remove the noise. By default the noise and
        the row order come from the operating system's secure generator.
    progress : callable, optional
        Receives the completed fraction of the work, and may raise to cancel.
    """
    release = create_release(data, breach, method, cutoff, rho, keep, drop_rare, seed, progress)
    if release.common_items:
        message = f"Left out, as too common to protect: {', '.join(release.common_items)}."
        warnings.warn(message, stacklevel=2)
    if message := release.describe_insufficient_data():
        warnings.warn(message, stacklevel=2)
    return release


def create_release(
    data: Table,
    breach: float,
    method: str,
    cutoff: int | None = None,
    rho: float | None = None,
    keep: float | None = None,
    drop_rare: bool = True,
    seed: int | None = None,
    progress: Progress = ignore_progress,
) -> RandomizedRelease:
    """Run `randomize` without issuing its warnings, for callers that display them."""
    _validate_options(breach, method, cutoff, rho, keep)
    baskets = _to_sorted_baskets(data)
    common_items: tuple[str, ...] = ()
    rare_items: tuple[str, ...] = ()
    if rho is None and keep is None:
        baskets, common_items = _drop_items(baskets, tuning.find_common_items(baskets, breach))
        if not baskets.matrix.nnz:
            raise PrivacyError(
                f"Every item is too common to be kept under a breach level of {breach:.0%}. "
                "Allow a higher level."
            )
        if drop_rare:
            baskets, rare_items = _drop_items(baskets, tuning.find_rare_items(baskets))
    # The noise would otherwise publish the names of items that no basket contains.
    baskets, _ = _drop_items(baskets, baskets.item_counts == 0)
    model = BreachModel(baskets, scale_progress(progress, 0, 0.5))
    density = tuning.compute_density(baskets)

    step = scale_progress(progress, 0.5, 0.6)
    parameters: Randomization
    if keep is not None:
        parameters = Uniform.from_density(keep, density)
    elif method == UNIFORM:
        parameters = tuning.tune_uniform(baskets, model, breach, step)
    elif cutoff is not None and rho is not None:
        parameters = CutAndPaste(rho, cutoff, max(cutoff, tuning.get_max_basket_size(baskets)))
    else:
        parameters = tuning.tune_cut_and_paste(baskets, model, breach, cutoff, step)
    parameters = replace(parameters, basket_count=baskets.n_rows)

    random, step = create_random_source(seed), scale_progress(progress, 0.6, 0.85)
    matrix = parameters.randomize_rows(shuffle_rows(baskets.matrix, random), random, step)
    names = [item.value for item in baskets.items]
    table = build_basket_table(names, matrix, None, scale_progress(progress, 0.85, 1))
    table.attributes[RANDOMIZATION] = str(parameters)
    release = RandomizedRelease(
        table,
        parameters,
        model.compute_breaches(parameters),
        model.compute_breaches(Uniform.from_density(parameters.compute_retention(1), density)),
        model.checked_support,
        model.max_pair_count / baskets.n_rows,
        common_items,
        rare_items,
    )
    return register_release(release, data, None, has_false_cells=True)


def estimate_supports(
    data: Table, itemsets: Iterable[Iterable[str]], randomization: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Estimate, without bias, the supports that `itemsets` had before `data` was randomized.

    Parameters
    ----------
    data : Table
        Randomized baskets. Row weights must be whole numbers.
    itemsets : iterable of iterables of str
        The names of each itemset's items.
    randomization : str, optional
        The line of public parameters. By default it is taken from the table.

    Returns
    -------
    supports, standard_errors : ndarray
        By chance, an estimate may be below 0 or above 1.
    """
    text = randomization or get_randomization(data)
    if not text:
        raise PrivacyError("The data has no randomization parameters. Pass `randomization`.")
    parameters, baskets = Randomization.parse(str(text)), to_transactions(expand_weights(data))
    index_of = {item.label: index for index, item in enumerate(baskets.items)}
    try:
        members = pad_itemsets([index_of[name] for name in names] for names in itemsets)
    except KeyError as error:
        raise PrivacyError(f"The data has no item “{error.args[0]}”.") from None
    rules = Rules.from_sides(baskets.items, members[:, :0], members)
    estimates = estimate_rule_supports(baskets, parameters, rules)
    if message := describe_row_mismatch(parameters, baskets.n_rows):
        warnings.warn(message, stacklevel=2)
    return estimates


def _validate_options(
    breach: float, method: str, cutoff: int | None, rho: float | None, keep: float | None
) -> None:
    if method not in METHODS:
        raise PrivacyError(f"Unknown method “{method}”. Expected one of: {', '.join(METHODS)}.")
    if not 0 < breach < 1:
        raise PrivacyError(f"breach must be between 0 and 1, such as 0.5, not {breach}.")
    if method == UNIFORM and (cutoff is not None or rho is not None):
        raise PrivacyError("Uniform randomization takes keep, not cutoff or rho.")
    if method == CUT_AND_PASTE and keep is not None:
        raise PrivacyError("Cut-and-paste takes cutoff and rho, not keep.")
    if rho is not None and cutoff is None:
        raise PrivacyError("rho requires a cutoff.")


def _to_sorted_baskets(data: Table) -> Transactions:
    """Convert to baskets with items sorted by name; the input order would reveal the first rows."""
    if get_randomization(data):
        raise PrivacyError("The data is already randomized.")
    rows = to_transactions(expand_weights(data))
    if not rows.matrix.nnz:
        raise PrivacyError("The data has no items. It needs baskets or categorical columns.")
    names, item_mapping = np.unique([item.label for item in rows.items], return_inverse=True)
    items = [Item("", name) for name in names.tolist()]
    return Transactions(rows.items, rows.matrix).map_items(items, item_mapping)


def _drop_items(baskets: Transactions, mask: np.ndarray) -> tuple[Transactions, tuple[str, ...]]:
    """Return `baskets` without the items in `mask`, and the names of those items."""
    remaining = baskets.reindex([baskets.items[item] for item in np.flatnonzero(~mask)])
    return remaining, tuple(baskets.items[item].value for item in np.flatnonzero(mask))
