"""The Orange tables of an evaluation: the secrets that come in, and the scores that go out."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence

import numpy as np
from Orange.data import ContinuousVariable, Domain, StringVariable, Table

from ..core.evaluation.affected import AffectedRules
from ..core.evaluation.evaluation import Evaluation
from ..core.evaluation.measures import MEASURES
from ..core.rules.thresholds import Thresholds
from ..core.utils.errors import PrivacyError
from .rules import build_rules_table

# Keys in the `attributes` of a table of hidden rules. Each has a JSON list of pairs of strings.
WITHHELD_VALUES, COLUMN_LINKS = "Withheld values", "Column links"


def get_listed_pairs(hidden: Table, key: str) -> list[tuple[str, str]]:
    """Return the [column, value] or [column, column] pairs in `hidden.attributes[key]`."""
    try:
        return [(str(a), str(b)) for a, b in json.loads(hidden.attributes.get(key, "[]"))]
    except (TypeError, ValueError):
        raise PrivacyError(
            f"The attribute “{key}” of the hidden rules is not a JSON list of pairs."
        ) from None


def build_scores_table(
    names: Sequence[str],
    evaluations: Sequence[Evaluation],
    label: str = "Release",
    extra: Mapping[str, Sequence[float]] | None = None,
) -> Table:
    """Return a row for each evaluation, with a column for each measure and each key of `extra`.

    A measure that does not apply is unknown. `label` names the text column that holds `names`.
    """
    extra = extra or {}
    variables = [
        ContinuousVariable(measure.name, number_of_decimals=0 if measure.is_count else None)
        for measure in MEASURES
    ]
    columns = [[getattr(result, measure.key) for result in evaluations] for measure in MEASURES]
    domain = Domain([*variables, *map(ContinuousVariable, extra)], metas=[StringVariable(label)])
    cells = np.array([*columns, *extra.values()], dtype=float).T
    table = Table.from_numpy(domain, cells.copy(), metas=np.array(names, dtype=object)[:, None])
    table.name = "scores"
    return table


def build_affected_table(affected: AffectedRules, thresholds: Thresholds) -> Table:
    """Return the rules with their status, and their measures in the original and the release."""
    columns = affected.get_columns(thresholds.confidence is None)
    table = build_rules_table(affected.rules, thresholds, columns)
    table.name = "affected rules"
    return table
