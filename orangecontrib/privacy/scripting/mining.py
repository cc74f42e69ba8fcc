"""`mine`: the strong rules of a table, without the sensitive ones if a policy is given."""

import warnings
from collections.abc import Iterable

from Orange.data import Table

from ..core.rules.thresholds import Thresholds
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress, scale_progress
from ..tables.inputs import TableLike, to_table
from .hierarchy import Hierarchy
from .mining_job import MiningJob
from .mining_options import ALL_ITEMSETS, RULE_STAGE, MiningOptions


def mine(
    data: TableLike,
    support: float = 0.05,
    confidence: float | None = 0.8,
    *,
    lift: float | None = None,
    significant: bool = False,
    non_redundant: bool = False,
    itemsets: str = ALL_ITEMSETS,
    consequent: Iterable[str] | None = None,
    antecedent_contains: Iterable[str] | None = None,
    antecedent_excludes: Iterable[str] | None = None,
    hierarchy: Hierarchy | None = None,
    threshold: float | None = None,
    function: str | None = None,
    dimension: str | None = None,
    min_lift: float | None = None,
    stage: int = RULE_STAGE,
    top_confidence: float | None = None,
    skip_absent: bool = False,
    max_antecedent: int | None = None,
    max_consequent: int | None = None,
    randomization: str | None = None,
    include_uncertain: bool = False,
    progress: Progress = ignore_progress,
) -> Table:
    """Find all the strong association rules, or all the frequent itemsets.

    Parameters
    ----------
    data : Table, DataFrame or list of baskets
        All columns are mined, including the class and metas, except identifiers and free text.
        Numeric columns are divided into four bins of equal frequency, as in `hide`.
        A row counts as many times as its weight, which must be a whole number.
    support, confidence : float
        The thresholds, as fractions. With a confidence of None, the result is itemsets.
    lift : float, optional
        The minimum lift of a rule.
    significant : bool
        Keep the rules that pass Fisher's exact test, overall and against each rule with one item
        less, corrected for the number of possible rules. Adds the uncorrected "P-value".
    non_redundant : bool
        Drop each rule if one with the same consequent, and a non-empty subset of its antecedent,
        has at least its confidence.
    itemsets : str
        With a confidence of None: "all", "closed" (no superset in the result would have the same
        support) or "maximal" (no superset would be in the result).
    consequent : list of str, optional
        The only items that a consequent may contain, such as ["income=>50K"]. The name of a
        column stands for all its values.
    antecedent_contains, antecedent_excludes : list of str, optional
        Items that an antecedent must all contain, and items or columns that it must not contain.
    hierarchy : Hierarchy, optional
        Adds the columns of `score`.
    threshold : float, optional
        Withhold each rule that has, or contains an item with, at least this sensitivity. Its more
        specific forms are withheld too, as are the rules whose measures would reveal one of them.
    function, dimension, min_lift
        How rules are scored, as in `score`. Unlike `lift`, `min_lift` limits what is sensitive.
    stage : int
        2 withholds rules after mining. 1 prunes itemsets before mining, by "highest-value".
    top_confidence : float, optional
        The confidence required of a rule with a sensitivity of 10. The requirement rises
        linearly from `confidence` at a sensitivity of 0.
    skip_absent : bool
        Leave out items such as x=0, x=no and x=false.
    max_antecedent, max_consequent : int, optional
        The maximum number of items on each side.
    randomization : str, optional
        The parameters with which baskets were randomized, to estimate the original supports.
        By default they are taken from the table. "" counts the baskets as they are.
    include_uncertain : bool
        For randomized data, return every rule whose estimates reach the thresholds; most may be
        false. By default a rule must exceed them with 95% confidence, corrected for multiple
        testing, and a warning counts the rules that do not.

    Returns
    -------
    Table
        Associate's columns, unrounded. Its `attributes` have "Minimum support", "Minimum
        confidence" and, if any rules were withheld, their number in "Withheld".

    Raises
    ------
    PrivacyError
        If there would be too many rules for memory. The message suggests a feasible support.
    """
    if confidence is not None and itemsets != ALL_ITEMSETS:
        raise PrivacyError(f"itemsets={itemsets!r} requires confidence=None.")
    options = MiningOptions(
        thresholds=Thresholds(support, confidence),
        lift=lift,
        significant=significant,
        non_redundant=non_redundant,
        itemsets=itemsets,
        consequent=_list_names(consequent),
        antecedent_contains=_list_names(antecedent_contains),
        antecedent_excludes=_list_names(antecedent_excludes),
        hierarchy=hierarchy,
        threshold=threshold,
        function=function,
        dimension=dimension,
        min_lift=min_lift,
        stage=stage,
        top_confidence=top_confidence,
        skip_absent=skip_absent,
        max_antecedent=max_antecedent,
        max_consequent=max_consequent,
        randomization=randomization,
        include_uncertain=include_uncertain,
    )
    job = MiningJob(to_table(data), options, scale_progress(progress, 0, 0.9))
    for note in filter(None, [*job.notes, job.patterns.describe_uncertain()]):
        warnings.warn(note, stacklevel=2)
    return job.patterns.to_table(scale_progress(progress, 0.9, 1))


def _list_names(names: Iterable[str] | None) -> list[str]:
    """Return `names` as a list of text. A single name and numeric basket items are accepted."""
    if names is None:
        return []
    return [str(name) for name in ([names] if isinstance(names, str | int) else names)]
