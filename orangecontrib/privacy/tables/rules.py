"""Convert rules to Orange tables with Associate's columns, and back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
import pandas as pd
from Orange.data import ContinuousVariable, Domain, StringVariable, Table, Variable

from ..core.data.transactions import Item
from ..core.hierarchy.tree import SensitivityTree
from ..core.rules.parsing import Vocabulary, parse_sides
from ..core.rules.ruleset import Rules
from ..core.rules.thresholds import Thresholds
from ..core.utils.arrays import divide_or_zero
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress, iterate_with_progress, scale_progress
from .cells import escape_formula, format_names
from .rule_layout import (
    ANTECEDENT,
    CONSEQUENT,
    ITEMSET,
    get_measure,
    get_rule_texts,
    get_side_texts,
    is_verbatim,
    normalize_rules_table,
)

MAIN_MEASURES = ("Support", "Confidence", "Lift")
WITHHELD = "Withheld"  # in `attributes`: the number of rules that the miner omitted

_BATCH_SIZE = 250_000
_ROUNDING_ERROR = 0.00051  # Associate gives three decimals

# Stored as text, which Orange saves beside a CSV file without a pickle.
_SUPPORT, _CONFIDENCE = "Minimum support", "Minimum confidence"
_GUESSED = "Thresholds guessed"


def compute_measures(rules: Rules, itemsets: bool = False) -> dict[str, np.ndarray]:
    """Return Associate's measures of counted rules. Itemsets have only a support."""
    if itemsets or rules.are_itemsets:
        return {"Support": rules.support}
    count, left, right, n_rows = rules.count, rules.left_count, rules.right_count, rules.n_rows
    return {
        "Support": divide_or_zero(count, n_rows),
        "Confidence": np.minimum(divide_or_zero(count, left), 1),  # estimates can exceed 1
        "Coverage": divide_or_zero(left, n_rows),
        "Strength": divide_or_zero(right, left),
        "Lift": divide_or_zero(count * n_rows, left * right),
        "Leverage": divide_or_zero(count * n_rows - left * right, n_rows**2),
    }


def build_rules_table(
    rules: Rules,
    thresholds: Thresholds | None = None,
    extra: Mapping[str, np.ndarray] | None = None,
    progress: Progress = ignore_progress,
) -> Table:
    """Return a table with one row per rule. Non-numeric columns in `extra` become metas."""
    itemsets = rules.are_itemsets or bool(
        not len(rules) and thresholds and thresholds.confidence is None
    )
    left, right = np.empty((2, len(rules)), dtype=object)
    for start in range(0, len(rules), _BATCH_SIZE):
        progress(start / len(rules))
        batch = slice(start, start + _BATCH_SIZE)
        left[batch], right[batch] = rules[batch].get_side_labels()
    if may_be_formulas(rules):
        left, right = (
            escape_formulas(side, scale_progress(progress, 1, 1)) for side in (left, right)
        )
    progress(1)
    sides = {ITEMSET: right} if itemsets else {ANTECEDENT: left, CONSEQUENT: right}
    table = Table.from_numpy(Domain([]), np.empty((len(rules), 0)))
    table = add_columns(table, {**compute_measures(rules, itemsets), **sides, **(extra or {})})
    table.name = "frequent itemsets" if itemsets else "association rules"
    if thresholds:
        set_thresholds(table, thresholds)
    return table


def may_be_formulas(rules: Rules) -> bool:
    """Return whether a spreadsheet would evaluate the label of some item."""
    return any(escape_formula(item.label) != item.label for item in rules.items)


def escape_formulas(cells: np.ndarray, progress: Progress = ignore_progress) -> np.ndarray:
    """Prefix each formula with a space, since Save Data does not escape cells."""
    texts = iterate_with_progress(cells.tolist(), progress, 50_000)
    return np.array(
        [f" {c.lstrip()}" if escape_formula(c) != c else c for c in texts], dtype=object
    )


def add_columns(table: Table, columns: Mapping[str, np.ndarray]) -> Table:
    """Return a copy of `table` with `columns` added. They replace columns of the same name."""
    arrays = {name: np.asarray(column) for name, column in columns.items()}
    numbers = {name: a for name, a in arrays.items() if a.dtype.kind in "biuf"}
    texts = {name: a.astype(object) for name, a in arrays.items() if name not in numbers}

    def select_columns(
        variables: Sequence[Variable], array: np.ndarray
    ) -> tuple[list[Variable], np.ndarray]:
        indices = [
            index for index, variable in enumerate(variables) if variable.name not in columns
        ]
        array = array.reshape(len(table), len(variables))
        return [variables[i] for i in indices], array if len(indices) == len(variables) else array[
            :, indices
        ]

    attributes, x = select_columns(table.domain.attributes, table.X)
    classes, y = select_columns(table.domain.class_vars, table.Y)
    metas, text = select_columns(table.domain.metas, table.metas)
    domain = Domain(
        [*attributes, *map(ContinuousVariable, numbers)],
        classes,
        [*metas, *map(StringVariable, texts)],
    )
    # The arrays are assigned afterwards, since `from_numpy` would validate every text cell.
    result = Table.from_domain(domain, len(table))
    with result.unlocked_reference():
        result.X = np.column_stack([x, *numbers.values()])
        result.Y = y.copy()
        result.metas = np.column_stack([text.astype(object, copy=False), *texts.values()])
        result.ids = table.ids.copy()
    result.name, result.attributes = table.name, dict(table.attributes)
    return result


def replace_side_columns(table: Table, rules: Rules) -> Table:
    """Return `table` with the text of its parsed `rules` in Associate's columns and syntax."""
    left, right = rules.get_side_labels()
    sides = {ANTECEDENT: np.where(left == "", "{}", left), CONSEQUENT: right}
    replaced = get_rule_texts(table)
    metas = [variable for variable in table.domain.metas if variable.name not in replaced]
    remainder = table.transform(Domain(table.domain.attributes, metas=metas))
    columns = {ITEMSET: right} if rules.are_itemsets else sides
    return add_columns(remainder, {name: escape_formulas(c) for name, c in columns.items()})


def set_thresholds(table: Table, thresholds: Thresholds, guessed: bool = False) -> None:
    """Store the mining thresholds in `table.attributes`. `guessed` marks them as inferred."""
    stated = {_SUPPORT: repr(float(thresholds.support))}
    if thresholds.confidence is not None:
        stated[_CONFIDENCE] = repr(float(thresholds.confidence))
    if guessed:
        stated[_GUESSED] = "from the weakest rule"
    others = {k: v for k, v in table.attributes.items() if k not in (_CONFIDENCE, _GUESSED)}
    table.attributes = others | stated


def get_thresholds(table: Table) -> Thresholds | None:
    """Return the thresholds in `table.attributes`, or None."""
    confidence = table.attributes.get(_CONFIDENCE)
    try:
        return Thresholds(
            float(table.attributes[_SUPPORT]), None if confidence is None else float(confidence)
        )
    except (KeyError, TypeError, ValueError):
        return None


def has_known_thresholds(table: Table) -> bool:
    """Return whether `table` has thresholds that were not inferred from its weakest rule."""
    return get_thresholds(table) is not None and _GUESSED not in table.attributes


def describe_stale_rules(table: Table, counted: Rules) -> list[str]:
    """Return a warning, or none, for supports in `table` that differ from `counted`."""
    stated = get_measure(normalize_rules_table(table), "Support")
    if stated is None or not (
        stale_count := (np.abs(stated - counted.support) > _ROUNDING_ERROR).sum()
    ):
        return []
    texts = chain.from_iterable(get_rule_texts(table).values())
    is_sparse = is_verbatim(table) and all(item.attribute for item in counted.items)
    cause = "so they may be stale"
    if is_sparse and not any("=" in text for text in texts):
        cause = "as happens when Association Rules mines a sparse table with unknown values"
    return [
        f"{stale_count:,} of the rules have another support in this data than in their table, "
        f"{cause}. They were recounted."
    ]


def _check_bare_columns(unknown: Sequence[Item], items: Sequence[Item]) -> None:
    """Refuse a column name without a value, which Associate writes for sparse data."""
    columns = {item.attribute for item in items}
    if names := [item.value for item in unknown if not item.attribute and item.value in columns]:
        raise PrivacyError(
            f"The rules name {format_names(names)} without a value. In a sparse table, Association "
            "Rules does not tell the values of a column apart. Use Mine Rules instead."
        )


def parse_rules_table(
    table: Table,
    items: Sequence[Item] | None,
    *,
    hierarchy: SensitivityTree | None = None,
    progress: Progress = ignore_progress,
) -> Rules:
    """Return an uncounted rule or itemset for each row of `normalize_rules_table(table)`.

    The text is resolved against the data's `items`, or without them against the names in
    `hierarchy`. The result's items start with those. Any others follow.
    """
    if items is not None:
        vocabulary = Vocabulary(items)
    else:
        nodes = hierarchy.nodes if hierarchy else {}
        vocabulary = Vocabulary(
            (node.item for node in nodes if node.value),
            (node.attribute for node in nodes if node.attribute),
            complete=False,
        )
    table = normalize_rules_table(table)
    texts: list[str] = []
    cells = np.concatenate(get_side_texts(table, vocabulary))
    text_indices = np.empty(len(cells), dtype=np.intp)  # of each cell, into `texts`
    for start in range(0, len(cells), _BATCH_SIZE):
        progress(0.3 * start / len(cells))
        codes, distinct = pd.factorize(cells[start : start + _BATCH_SIZE])
        text_indices[start : start + _BATCH_SIZE] = codes + len(texts)
        texts += distinct.tolist()
    all_items, sides = parse_sides(
        texts, vocabulary, is_verbatim(table), scale_progress(progress, 0.3, 0.7)
    )
    if items is not None and is_verbatim(table):
        _check_bare_columns(all_items[len(vocabulary.items) :], items)
    left, right = np.split(text_indices, 2)
    rules = Rules.from_side_indices(all_items, sides, left, right, scale_progress(progress, 0.7, 1))
    progress(1)

    sizes = rules.itemsets.sizes
    for is_invalid, problem in (
        (sizes[rules.right] == 0, "has no consequent"),
        (sizes[rules.union] < sizes[rules.left] + sizes[rules.right], "has an item on both sides"),
    ):
        if is_invalid.any():
            raise PrivacyError(f"The rule in row {is_invalid.argmax() + 1:,} {problem}.")
    return rules
