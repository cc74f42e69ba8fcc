"""The public data sets, the ten cases of threshold hiding, and their independent judge."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from runpy import run_path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from .harness import DATA, SHARED

if TYPE_CHECKING:
    from Orange.data import Table

type Case = dict[str, Any]


@cache
def load_judge() -> SimpleNamespace:
    return SimpleNamespace(**run_path(str(SHARED / "judge.py")))


def load_cases() -> dict[str, Case]:
    paths = sorted((SHARED / "cases").glob("*.json"))
    return {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in paths}


def load_table(name: str) -> Table:
    """Load a file of the public data, such as adult.csv or retail.dat, or one of Orange's own."""
    from Orange.data import Table
    from Orange.preprocess import Discretize

    from orangecontrib.privacy import read_baskets

    if not (DATA / name).exists():
        return Discretize()(Table(name))
    is_table = name in ("adult.csv", "clinic.csv")
    return Table(str(DATA / name)) if is_table else read_baskets(DATA / name)


def build_rules_table(rules: Iterable[Iterable[Sequence[str]]]) -> Table:
    """Build a table in Associate's form from pairs of lists of items."""
    from Orange.data import Domain, StringVariable, Table

    domain = Domain([], metas=[StringVariable("Antecedent"), StringVariable("Consequent")])
    return Table.from_list(domain, [[", ".join(side) for side in rule] for rule in rules])


def build_case_rules(case: Case) -> Table:
    """Build the table of the sensitive rules of a threshold case."""
    return build_rules_table(map(str.split, rule.split(" -> ")) for rule in case["sensitive"])


def to_label_rows(table: Table) -> list[frozenset[str]]:
    """Convert `table` to the sets of labels that the judge would read from a file."""
    from orangecontrib.privacy.tables.data import to_transactions

    data = to_transactions(table)
    labels = [item.label for item in data.items]
    entries = [labels[item] for item in data.matrix.indices.tolist()]
    return [frozenset(entries[start:end]) for start, end in pairwise(data.matrix.indptr)]
