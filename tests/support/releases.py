"""Builders for small tables, and for edited releases that do not use the hiding code."""

import numpy as np
import scipy.sparse as sp
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table

from orangecontrib.privacy.tables.data import build_basket_table


def build_table(texts=None, **columns):
    """Build a table with the string metas `texts`.

    Columns of floats are numeric. Others are categorical, with "?" for an unknown value.
    """
    variables, cells = [], []
    for name, column in columns.items():
        column = np.asarray(column)
        if column.dtype.kind == "f":
            variables.append(ContinuousVariable(name))
            cells.append(column)
        else:
            values = sorted(set(column.tolist()) - {"?"})
            variables.append(DiscreteVariable(name, values))
            cells.append([values.index(x) if x != "?" else np.nan for x in column.tolist()])
    texts = texts or {}
    domain = Domain(variables, metas=[StringVariable(name) for name in texts])
    metas = np.array(list(texts.values()), dtype=object).T if texts else None
    return Table.from_numpy(domain, np.array(cells, dtype=float).T, metas=metas)


def build_baskets(**items):
    return build_basket_table(list(items), sp.csr_array(np.column_stack(list(items.values()))))


def build_rules(*texts):
    """Build a table of rules from strings such as "a=x, b=y -> c=z"."""
    domain = Domain([], metas=[StringVariable("Antecedent"), StringVariable("Consequent")])
    return Table.from_list(domain, [text.split(" -> ") for text in texts])


def build_ward_columns(n=1500):
    """Return synthetic columns in which job=night implies ill=yes in 80% of its rows."""
    rng = np.random.default_rng(0)
    job = rng.choice(["night", "day", "none"], n)
    ill = np.where(rng.random(n) < np.where(job == "night", 0.8, 0.5), "yes", "no")
    return {"job": job, "ill": ill.astype(object), "town": rng.choice(list("pqr"), n)}


def replace_ward_values(columns, new, share=0.25):
    """Replace ill=yes with `new` in the first `share` of the rows that support `WARD_RULE`."""
    rows = np.flatnonzero((columns["job"] == "night") & (columns["ill"] == "yes"))
    ill = columns["ill"].copy()
    ill[rows[: int(share * len(rows))]] = new
    return columns | {"ill": ill}


WARD_RULE = build_rules("job=night -> ill=yes")
WARD_THRESHOLDS = {"support": 0.1, "confidence": 0.75}
