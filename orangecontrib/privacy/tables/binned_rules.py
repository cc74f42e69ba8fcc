"""Parsing of rules against the categorical view of a table, whose numeric columns are binned."""

from Orange.data import Table

from ..core.data.transactions import Transactions
from ..core.rules.ruleset import Rules
from ..core.utils.progress import Progress, ignore_progress, scale_progress
from .columns import ColumnAnalysis
from .data import get_value_columns, to_transactions
from .rules import parse_rules_table


def parse_rules_with_data(
    rules: Table, data: Table, progress: Progress = ignore_progress
) -> tuple[Rules, Transactions]:
    """Return the uncounted `rules`, and the transactions of `data` as `mine` encodes them.

    `data` must have no weights. A numeric column is not binned if a rule names one of its values.
    Items that `data` lacks follow those of the transactions in the result's `items`.
    """
    # A categorical column is kept even if it is an identifier, since Associate mines it.
    others = ColumnAnalysis.from_table(data, scale_progress(progress, 0, 0))
    names = [column.name for column in get_value_columns(data) if not column.is_discrete]
    analysis = ColumnAnalysis({n: k for n, k in others.kinds.items() if n in names}, others.bins)
    while True:
        transactions = to_transactions(analysis.encode_table(data))
        parsed = parse_rules_table(rules, transactions.items, progress=progress)
        previous = analysis
        analysis = analysis.with_named_values(data, parsed.items[transactions.n_items :])
        if analysis is previous:
            return parsed, transactions
        progress = scale_progress(progress, 1, 1)
