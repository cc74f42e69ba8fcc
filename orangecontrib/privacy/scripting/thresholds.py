"""Inference of the thresholds at which a table of rules was mined."""

from Orange.data import Table

from ..core.rules.thresholds import Thresholds
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress
from ..tables.binned_rules import parse_rules_with_data
from ..tables.data import expand_weights
from ..tables.inputs import TableLike, to_table
from ..tables.rules import get_thresholds

# The steps of the sliders in Associate's widgets, as fractions, in descending order.
_FRACTIONAL_PERCENTS = (0.5, 0.1, 0.05, 0.01, 0.005, 0.001, 0.0005, 0.0001)
SUPPORT_STEPS = tuple(
    round(percent / 100, 6)
    for percent in (*range(100, 5, -5), *range(9, 0, -1), *_FRACTIONAL_PERCENTS)
)
CONFIDENCE_STEPS = tuple(
    percent / 100 for percent in (*range(100, 15, -5), *range(18, 8, -2), *range(9, -1, -1))
)


def propose_thresholds(
    data: TableLike, rules: Table, *, progress: Progress = ignore_progress
) -> Thresholds:
    """Propose the support and confidence at which `rules` were mined from `data`.

    If `rules` stores its thresholds, those are returned. Otherwise the rules are counted in
    `data`, and the lowest support and confidence are rounded down to the steps of Associate's
    sliders. A subset of the mined rules can overstate the thresholds, and a rule hidden at too
    high a threshold can still be mined at the true one, so pass the thresholds if you know them.

    Parameters
    ----------
    data : Table, DataFrame or list of baskets
        The table or baskets that were mined. Row weights must be whole numbers.
    rules : Table
        Rules or frequent itemsets.

    Returns
    -------
    Thresholds
        With `support` and `confidence` as fractions. For itemsets, `confidence` is None.
    """
    if stored := get_thresholds(rules):
        return stored
    parsed, transactions = parse_rules_with_data(rules, expand_weights(to_table(data)))
    counted = parsed.recount(transactions, progress)
    counted = counted[counted.count > 0]
    if not len(counted):
        raise PrivacyError("No row of the data contains any of the rules. Mine this data again.")

    def are_all_strong(support: float, confidence: float | None) -> bool:
        return bool(counted.is_strong(Thresholds(support, confidence)).all())

    support = next((s for s in SUPPORT_STEPS if are_all_strong(s, None)), 0.5 / counted.n_rows)
    if counted.are_itemsets:
        return Thresholds(support, None)
    return Thresholds(support, next(c for c in CONFIDENCE_STEPS if are_all_strong(support, c)))


def resolve_thresholds(
    data: Table,
    rules: Table | None,
    support: float | None,
    confidence: float | None,
    itemsets: bool,
    progress: Progress,
) -> Thresholds:
    """Return `support` and `confidence`, with None replaced by the value proposed for `rules`.

    If `itemsets` is true, the result has no confidence.
    """
    if rules is not None and (support is None or (confidence is None and not itemsets)):
        proposed = propose_thresholds(data, rules, progress=progress)
        support = proposed.support if support is None else support
        confidence = proposed.confidence if confidence is None else confidence
    if support is None:
        raise PrivacyError("Give the support and the confidence at which the rules are mined.")
    return Thresholds(support, None if itemsets else confidence)
