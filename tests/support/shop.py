"""Synthetic baskets and a synthetic table with known rules, small enough for brute force."""

import numpy as np
import scipy.sparse as sp
from Orange.data import DiscreteVariable, Domain, StringVariable, Table

from orangecontrib.privacy.core.mining.lattice import mine_rules
from orangecontrib.privacy.core.rules.thresholds import Thresholds
from orangecontrib.privacy.tables.data import build_basket_table, to_transactions
from orangecontrib.privacy.tables.rules import build_rules_table

PRODUCTS = ["beer", "bread", "butter", "crisps", "jam", "milk", "tea"]


def build_shop(n_rows=300):
    rng = np.random.default_rng(0)
    matrix = rng.random((n_rows, len(PRODUCTS))) < 0.2
    for cause, effect in ((0, 3), (1, 2), (6, 5)):
        matrix[:, effect] |= matrix[:, cause] & (rng.random(n_rows) < 0.8)
    return build_basket_table(PRODUCTS, sp.csr_array(matrix))


def build_clinic(n_rows=300):
    rng = np.random.default_rng(0)
    columns = {
        "job": ["clerk", "nurse", "miner", "cook"],
        "illness": ["gout", "flu", "asthma", "none"],
        "town": ["Ayr", "Bath", "Cork", "Derry"],
        "ward": ["A", "B", "C", "D"],
    }
    cells = rng.integers(4, size=(n_rows, 4)).astype(float)
    for cause, effect in ((0, 1), (2, 3)):
        is_dependent = (rng.random(n_rows) < 0.75) & (cells[:, cause] < 3)
        cells[is_dependent, effect] = cells[is_dependent, cause]
    return Table.from_numpy(Domain([DiscreteVariable(*c) for c in columns.items()]), cells)


def pick_rules(data, confidence=0.7):
    """Return three rules at 10% support, or three itemsets if `confidence` is None."""
    rules = mine_rules(to_transactions(data), Thresholds(0.1, confidence))
    return build_rules_table(rules[rules.itemsets.sizes[rules.union] > 1][:3])


def build_typed_rules(*sides):
    domain = Domain([], metas=[StringVariable("Antecedent"), StringVariable("Consequent")])
    return Table.from_numpy(domain, np.empty((len(sides), 0)), metas=np.array(sides, dtype=object))


def to_orange_table(data):
    """Convert the transactions `data` to an Orange table."""
    if data.is_baskets:
        return build_basket_table([item.value for item in data.items], data.matrix)
    columns = [
        DiscreteVariable(name, [item.value for item in data.items if item.attribute == name])
        for name in data.attributes
    ]
    offsets = np.searchsorted(data.item_columns, np.arange(len(columns)))
    return Table.from_numpy(Domain(columns), np.where(data.cells < 0, np.nan, data.cells - offsets))
