"""Loads ../shared/judge.py and its cases, and converts tables to its input format."""

import importlib.util
import json

import numpy as np
from Orange.data import Table

from orangecontrib.privacy import read_baskets
from orangecontrib.privacy.tables.data import is_baskets

from .shop import build_typed_rules


def load_judge(shared):
    spec = importlib.util.spec_from_file_location("judge", shared / "judge.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def load_case(shared, name):
    """Return the definition of case `name`, its data and its sensitive rules."""
    case = json.loads((shared / "cases" / f"{name}.json").read_text())
    path = shared / "data" / case["data"]
    data = read_baskets(path) if path.suffix == ".dat" else Table(str(path))
    sides = (rule.split(" -> ") for rule in case["sensitive"])
    return (
        case,
        data,
        build_typed_rules(*([side.replace(" ", ", ") for side in rule] for rule in sides)),
    )


def to_label_rows(table):
    """Return each row as a set of item labels, independently of the add-on's conversion."""
    if is_baskets(table):
        names = [variable.name for variable in table.domain.attributes]
        return [frozenset(names[index] for index in row) for row in table.X.tolil().rows]
    columns = [v for v in (*table.domain.variables, *table.domain.metas) if v.is_discrete]
    cells = [table.get_column(column).astype(float) for column in columns]
    return [
        frozenset(
            f"{column.name}={column.values[int(codes[row])]}"
            for column, codes in zip(columns, cells, strict=True)
            if not np.isnan(codes[row])
        )
        for row in range(len(table))
    ]
