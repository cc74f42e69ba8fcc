"""`evaluate`: what a release still discloses, and what hiding cost."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from Orange.data import Table

from ..core.data.transactions import Item, Transactions, find_item_indices
from ..core.evaluation.evaluation import Evaluation, ReleaseEvaluator
from ..core.evaluation.secrets import ColumnLink, Secrets
from ..core.mining.lattice import mine_rules
from ..core.randomization.estimation import mine_estimated
from ..core.randomization.operators import Randomization
from ..core.rules.ruleset import Rules
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress, scale_progress
from ..tables.columns import ColumnAnalysis
from ..tables.comparison import Original, match_release
from ..tables.data import expand_weights, list_items
from ..tables.evaluation import COLUMN_LINKS, WITHHELD_VALUES, get_listed_pairs
from ..tables.inputs import TableLike, to_table
from ..tables.randomized import get_randomization
from ..tables.rules import parse_rules_table
from .hierarchy import Hierarchy
from .thresholds import resolve_thresholds


class Evaluator:
    """A table and its secrets, mined once for any number of releases. See `evaluate`.

    If `hidden` is the core's `Rules`, `values` and `links` give the other secrets. `mined` saves
    mining if it holds the strong rules of the categorical view of `data`.
    """

    def __init__(
        self,
        data: Table,
        hidden: Table | Rules | None = None,
        *,
        values: Sequence[Item] = (),
        links: Sequence[ColumnLink] = (),
        support: float | None = None,
        confidence: float | None = None,
        hierarchy: Hierarchy | None = None,
        target: str | None = None,
        mined: Rules | None = None,
        progress: Progress = ignore_progress,
    ) -> None:
        self._hierarchy = hierarchy
        hidden_table = hidden if isinstance(hidden, Table) else None
        if hidden_table is not None:
            values = [Item(*pair) for pair in get_listed_pairs(hidden_table, WITHHELD_VALUES)]
            links = get_listed_pairs(hidden_table, COLUMN_LINKS)
        step = scale_progress(progress, 0, 0.2)
        self._original, rules = _analyze_original(expand_weights(data), hidden, values, step)
        original = self._original.transactions
        secrets = None
        if rules is not None:
            step = scale_progress(progress, 0.2, 0.3)
            secrets = _resolve_secrets(original, rules, values, links, step)

        self.thresholds = resolve_thresholds(
            self._original.view,
            hidden_table,
            support,
            confidence,
            rules is not None and rules.are_itemsets,
            scale_progress(progress, 0.3, 0.4),
        )
        self._notes = []
        if secrets and (weak_count := int((~secrets.rules.is_strong(self.thresholds)).sum())):
            self._notes.append(
                f"Of {self.thresholds.format_count(len(secrets.rules), 'sensitive')}, "
                f"{weak_count:,} cannot be mined from the original at {self.thresholds} either. "
                "The hiding failure counts only those that can."
            )
        if mined is None or mined.items != original.items:
            mined = mine_rules(original, self.thresholds, scale_progress(progress, 0.4, 1))
        target_item = _find_target_item(data, original, target)
        self._evaluator = ReleaseEvaluator(mined, secrets, self.thresholds, target_item)

    def evaluate(
        self, release: Table, *, checks: bool = True, progress: Progress = ignore_progress
    ) -> Evaluation:
        """Mine one release and compare it with the original."""
        step = scale_progress(progress, 0, 0.15)
        pair, notes = match_release(self._original, expand_weights(release), self._hierarchy, step)
        step = scale_progress(progress, 0.15, 0.3)
        if parameters := get_randomization(release):
            baskets = replace(pair.released, items=tuple(Item("", i.label) for i in pair.items))
            estimate = mine_estimated(
                baskets, Randomization.parse(parameters), self.thresholds, step
            )
            after = estimate.rules
            after = replace(after, itemsets=replace(after.itemsets, items=pair.items))
            notes.append(f"The release is randomized. {estimate.note}")
        else:
            after = mine_rules(pair.released, self.thresholds, step)
        return self._evaluator.evaluate(
            pair,
            after,
            is_estimated=bool(parameters),
            checks=checks,
            notes=[*self._notes, *notes],
            progress=scale_progress(progress, 0.3, 1),
        )


def evaluate(
    data: TableLike,
    release: TableLike,
    hidden: Table | None = None,
    *,
    support: float | None = None,
    confidence: float | None = None,
    hierarchy: Hierarchy | None = None,
    target: str | None = None,
    checks: bool = True,
    progress: Progress = ignore_progress,
) -> Evaluation:
    """Mine a table and its release, and try to recover the secrets from the release.

    Parameters
    ----------
    data : Table, DataFrame or list of baskets
        The original table or baskets. Numbers are analysed in bins, and identifiers and free
        text are left out.
    release : Table, DataFrame or list of baskets
        A sanitised, k-anonymous or randomised version of it, made by any tool. The two are
        matched by the names of columns, the labels of values and the content of rows.
    hidden : Table, optional
        The sensitive rules or itemsets. `release.hidden` also carries the withheld values and
        the column links. Without it, only the cost is measured.
    support, confidence : float, optional
        The thresholds, as shares. If left out, they are taken from `hidden`. A support alone,
        with no hidden rules, compares frequent itemsets.
    hierarchy : Hierarchy, optional
        The groups with which a k-anonymous release was generalised.
    target : str, optional
        The column or basket item that the model of data quality predicts. By default it is the
        class, or else the last categorical column, or else the commonest item.
    checks : bool
        Whether to run the recovery checks and the models, which take most of the time.

    Returns
    -------
    Evaluation
        With `hiding_failure`, `misses_cost`, `artifactual_patterns`, `privacy_level` and the
        other measures as attributes. Print it to see them all.

    Raises
    ------
    PrivacyError
        If the columns of the release, or the hidden rules, cannot be matched with the data.
    """
    data, release = to_table(data), to_table(release)
    evaluator = Evaluator(
        data,
        hidden,
        support=support,
        confidence=confidence,
        hierarchy=hierarchy,
        target=target,
        progress=scale_progress(progress, 0, 0.15),
    )
    return evaluator.evaluate(release, checks=checks, progress=scale_progress(progress, 0.15, 1))


def _analyze_original(
    table: Table, hidden: Table | Rules | None, values: Sequence[Item], progress: Progress
) -> tuple[Original, Rules | None]:
    """Return the analysed `table`, and the uncounted rules of `hidden` over its items.

    A numeric or identifying column becomes categorical if a secret names one of its cells.
    """
    analysis = ColumnAnalysis.from_table(table, scale_progress(progress, 0, 0.3))
    if hidden is None:
        return Original.from_table(table, analysis), None
    items = list_items(analysis.encode_table(table))
    if isinstance(hidden, Table):
        # The table's own items let the parser resolve values of columns that the view omits.
        vocabulary = list(dict.fromkeys([*items, *list_items(table)]))
        hidden = parse_rules_table(hidden, vocabulary, progress=scale_progress(progress, 0.3, 1))
    named = {*hidden.reindex(items).items, *values}.difference(items)
    original = Original.from_table(table, analysis.with_named_values(table, named))
    return original, hidden.reindex(original.transactions.items)


def _resolve_secrets(
    data: Transactions,
    rules: Rules,
    values: Sequence[Item],
    links: Sequence[ColumnLink],
    progress: Progress,
) -> Secrets:
    """Return the distinct secrets, counted in `data`. Refuse names that `data` lacks."""
    known = set(data.items)
    unknown = [item.label for item in (*rules.items, *values) if item not in known]
    unknown += [name for link in links for name in link if name not in data.attributes]
    if unknown:
        raise PrivacyError(
            f"The hidden rules name “{unknown[0]}”, which the data does not have. "
            "Is the data the original from which they were hidden?"
        )
    return Secrets(
        rules.drop_duplicates().recount(data, progress),
        tuple(dict.fromkeys(find_item_indices(values, data.items).tolist())),
        tuple(dict.fromkeys(links)),
    )


def _find_target_item(table: Table, data: Transactions, name: str | None) -> int:
    """Return an item of the column or basket item `name`, or of the default target."""
    names = [item.attribute or item.value for item in data.items]
    if name:
        if name not in names:
            raise PrivacyError(f"The data has no column or item “{name}” that can be predicted.")
        return names.index(name)
    for variable in table.domain.class_vars:
        if variable.name in data.attributes:
            return names.index(variable.name)
    if data.is_baskets:
        return int(data.item_counts.argmax())
    categorical = [v.name for v in table.domain.attributes if v.is_discrete and v.name in names]
    return names.index((categorical or data.attributes)[-1])
