"""Mining thresholds for data that comes without rules."""

from Orange.data import Table

from ..core.data.transactions import Transactions
from ..core.mining.lattice import Lattice, TooManyPatterns
from ..core.rules.thresholds import Thresholds
from ..core.utils.progress import Progress, ignore_progress, scale_progress
from ..tables.columns import ColumnAnalysis
from ..tables.data import expand_weights, to_checked_transactions

# Both descend. A high confidence is preferred, since at a low one a rule with a common
# consequent can only be hidden by leaving out a column.
SUPPORTS = (0.9, 0.7, 0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05, 0.03, 0.02, 0.01, 0.005, 0.002, 0.001)
CONFIDENCES = (0.8, 0.6, 0.4, 0.2)
MIN_ROW_COUNT = 20
MIN_RULE_COUNT, MAX_RULE_COUNT, MAX_ITEMSET_COUNT = 50, 5_000, 20_000


def propose_data_thresholds(data: Table, *, progress: Progress = ignore_progress) -> Thresholds:
    """Propose thresholds at which `data` has enough rules to measure the cost of hiding.

    The support is the lowest of `SUPPORTS` that covers `MIN_ROW_COUNT` rows, or a tenth of a
    smaller table, and gives at most `MAX_RULE_COUNT` rules. The confidence is the highest of
    `CONFIDENCES` that then gives `MIN_RULE_COUNT` rules or, failing that, any rule.
    """
    table, poll = expand_weights(data), scale_progress(progress, 0, 0)
    transactions = to_checked_transactions(
        ColumnAnalysis.from_table(table, poll).encode_table(table)
    )
    rule_counts: dict[Thresholds, int] = {}
    for confidence in CONFIDENCES:
        thresholds, rule_count = _find_lowest_support(transactions, confidence, poll)
        if rule_count >= MIN_RULE_COUNT:
            return thresholds
        rule_counts[thresholds] = rule_count
    return max(rule_counts, key=lambda thresholds: rule_counts[thresholds] > 0)


def _find_lowest_support(
    data: Transactions, confidence: float, progress: Progress
) -> tuple[Thresholds, int]:
    """Return the thresholds with the lowest support within the limits, and their rule count."""
    min_support = min(MIN_ROW_COUNT / data.n_rows, 0.1)
    lowest = Thresholds(SUPPORTS[0], confidence), 0
    for thresholds in (Thresholds(s, confidence) for s in SUPPORTS if s >= min_support):
        try:
            lattice = Lattice(data, thresholds, progress=progress, limit=MAX_ITEMSET_COUNT)
            rules = lattice.generate_rules(progress=progress, limit=MAX_RULE_COUNT)
        except TooManyPatterns:
            break
        lowest = thresholds, len(rules)
    return lowest
