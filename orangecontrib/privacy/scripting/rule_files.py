"""`read_rules` and `write_rules`."""

from __future__ import annotations

from pathlib import Path

from Orange.data import Table

from ..core.data.transactions import Transactions
from ..core.rules.ruleset import Rules
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress, scale_progress
from ..io.files import FilePath
from ..io.rules import read_rules_file
from ..io.rules.pmml import write_pmml
from ..io.saving import write_rows
from ..tables.binned_rules import parse_rules_with_data
from ..tables.cells import format_names
from ..tables.data import expand_weights, format_column
from ..tables.rule_layout import normalize_rules_table
from ..tables.rules import parse_rules_table, replace_side_columns


def read_rules(
    path: FilePath,
    *,
    data: Table | None = None,
    encoding: str = "utf-8",
    progress: Progress = ignore_progress,
) -> Table:
    """Read rules or itemsets that a person typed or another program wrote.

    Parameters
    ----------
    path : path
        A CSV, Excel, text or PMML file, or the output of arules, mlxtend, Weka or SPMF.
    data : Table, optional
        The data that the rules are about. Items are then looked up in it, which resolves names
        that contain a comma or "and".
    encoding : str
        The encoding of a text file.
    progress : callable
        Called with the completed fraction. It may raise to cancel.

    Returns
    -------
    Table
        The columns Antecedent and Consequent, or Itemset, and the file's other columns.

    Raises
    ------
    PrivacyError
        If the file holds no rules, a rule is ambiguous, or `data` lacks one of its items.
    """
    table = read_rules_file(path, encoding=encoding, progress=scale_progress(progress, 0, 0.4))
    progress = scale_progress(progress, 0.4, 1)
    if data is None:
        return replace_side_columns(table, parse_rules_table(table, None, progress=progress))
    return replace_side_columns(table, _resolve_rules(table, data, progress)[0])


def write_rules(rules: Table, path: FilePath, *, data: Table | None = None) -> None:
    """Write rules to a file from which `read_rules` gives the same ones.

    Parameters
    ----------
    rules : Table
        Rules or itemsets, as `mine`, `score` and `read_rules` return them.
    path : path
        Its extension selects the format: ``.csv``, ``.tsv``, ``.xlsx``, or ``.pmml`` or ``.xml``.
        A sheet holds all columns. PMML holds the rules with support, confidence and lift.
    data : Table, optional
        Required for PMML, which states the number of rows. The rules are counted in it.
    """
    table = normalize_rules_table(rules)
    if Path(path).suffix.lower() not in (".pmml", ".xml"):
        variables = [*table.domain.metas, *table.domain.variables]
        columns = [
            table.get_column(v) if v.is_continuous else format_column(table, v) for v in variables
        ]
        write_rows(path, [[v.name for v in variables], *zip(*columns, strict=True)])
        return
    if data is None:
        raise PrivacyError("PMML states the number of rows that were mined, so pass data too.")
    parsed, transactions = _resolve_rules(table, data, ignore_progress)
    if not len(parsed) or parsed.are_itemsets:
        raise PrivacyError("PMML needs at least one rule. Save itemsets as CSV.")
    write_pmml(parsed.recount(transactions), path)


def _resolve_rules(table: Table, data: Table, progress: Progress) -> tuple[Rules, Transactions]:
    """Parse the rules in `table` against `data`. An item that `data` lacks is an error."""
    rules, transactions = parse_rules_with_data(table, expand_weights(data), progress)
    if unknown := [item.label for item in rules.items[len(transactions.items) :]]:
        raise PrivacyError(
            f"The data does not have these items of the rules: {format_names(unknown)}."
        )
    return rules, transactions
