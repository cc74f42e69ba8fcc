"""Widget inputs: consistent sets of valid values, and unusual or invalid values."""

from functools import cache

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table

from orangecontrib.privacy import Hierarchy, Node, hide, mine
from orangecontrib.privacy.tables.data import build_basket_table, list_items

from .shop import build_clinic, build_shop, build_typed_rules

HTML_TAG = "<s>"  # occurs in names; it must be escaped wherever HTML is rendered


def build_markup_table():
    """Return a table whose names and values contain HTML tags and rule syntax."""
    data = build_clinic(60)
    values = [f"{HTML_TAG}x</s>", "a, b", "c=d", "<=5 & more"]
    columns = [DiscreteVariable(f"{HTML_TAG}{name}", values) for name in ("job", "a=b", "c, d")]
    numbers = np.arange(60)[:, None]
    domain = Domain(
        [*columns[:2], ContinuousVariable(f"{HTML_TAG}age")],
        columns[2],
        [StringVariable(f"{HTML_TAG}id")],
    )
    cells = np.hstack([data.X[:, :2], numbers % 7])
    cells[::11, 0] = np.nan
    names = np.array([[f"{HTML_TAG}{index}"] for index in range(60)], dtype=object)
    table = Table.from_numpy(domain, cells, data.X[:, 2], names)
    table.name = f"{HTML_TAG}table"
    return table


def build_markup_baskets():
    names = [f"{HTML_TAG}beer", "a, b", "c=d", "=1+1", "007", "x & y", "čaj"]
    return build_basket_table(names, build_shop(80).X)


def _build_input_set(data, confidence, dimension):
    """Return rules, a hierarchy and a release that are consistent with `data`."""
    first, *_, last = list_items(data)
    hierarchy = Hierarchy(
        {
            Node(first.attribute, (f"{HTML_TAG}group",), first.value): {"Privacy": 9},
            Node(last.attribute, (), last.value): {dimension: 7},
        }
    )
    rules = mine(data, 0.1, confidence)
    # The published methods do not hide rules on the bins of a numeric column.
    rules = rules[[f"{HTML_TAG}age=" not in " ".join(sides) for sides in rules.metas]]
    release = hide(data, rules[-2:], method="iga")
    release.data.name = f"{HTML_TAG}release"
    return {
        "Data": data,
        "Rules": rules[-12:],
        "Hierarchy": hierarchy,
        "Ratings": hierarchy.to_table(),
        "Sanitized Data": release.data,
        "Hidden Rules": release.hidden,
    }


@cache
def build_valid_inputs():
    """Return input sets by title. Each maps every input name to a value."""
    return {
        "clinic": _build_input_set(build_clinic(80), 0.6, "Ethics"),
        "itemsets": _build_input_set(build_shop(80), None, "Ethics"),
        "markup": _build_input_set(build_markup_table(), 0.5, f"{HTML_TAG}Legal"),
        "baskets": _build_input_set(build_markup_baskets(), 0.5, f"{HTML_TAG}Legal"),
    }


@cache
def build_unusual_tables():
    data, baskets = build_clinic(80), build_shop(80)
    valid = {
        f"{name} of {title}": value
        for title, inputs in build_valid_inputs().items()
        for name, value in inputs.items()
        if isinstance(value, Table) and (title == "markup" or name == "Data")
    }
    return valid | {
        "no rows": data[:0],
        "one row": data[:1],
        "no baskets": baskets[:0],
        "one basket": baskets[:1],
        "empty baskets": build_basket_table(["a", "b"], np.zeros((5, 2), dtype=bool)),
        "no columns": Table.from_domain(Domain([]), 3),
        "all unknown": Table.from_numpy(data.domain, np.full((6, 4), np.nan)),
        "no values": Table.from_numpy(Domain([DiscreteVariable("a")]), np.full((6, 1), np.nan)),
        "numbers": Table("housing")[:30, :3],
        "sparse categories": data.to_sparse(),
        "no rules": build_valid_inputs()["clinic"]["Rules"][:0],
        "mistyped rules": build_typed_rules([f"{HTML_TAG}job=clerc", "illness=gout"], ["", "?"]),
    }


@cache
def build_unusual_hierarchies():
    valid = {title: inputs["Hierarchy"] for title, inputs in build_valid_inputs().items()}
    return valid | {
        "unrated": Hierarchy({}),
        "mistyped": Hierarchy({Node("illness", (), "gaut"): {"Privacy": 9}}),
        "whole column": Hierarchy({Node("job"): {"Privacy": 10}}),
    }
