"""A synthetic table with one secret rule, among other associations."""

import numpy as np

from orangecontrib.privacy import Hierarchy, Node

RULE = "job=miner -> illness=lung"
THRESHOLDS = {"support": 0.03, "confidence": 0.5}


def draw_columns(row_count=1200):
    """Miners have lung disease in 70% of their rows. Each column has rules worth keeping."""
    rng = np.random.default_rng(1)

    def draw_values(values, *overrides):
        cells = rng.choice(values, row_count).astype("U12")
        for mask, value in overrides:
            cells[mask & (rng.random(row_count) < 0.65)] = value
        return cells

    job = draw_values(["miner", "clerk", "nurse", "driver", "cook"])
    illness = draw_values(["lung", "heart", "back", "eyes", "none"], (job == "miner", "lung"))
    return {
        "job": job,
        "illness": illness,
        "shift": draw_values(["day", "night"], (job == "nurse", "night"), (job == "clerk", "day")),
        "age": draw_values(
            ["young", "old"], (illness == "heart", "old"), (illness == "none", "young")
        ),
        "sport": draw_values(["yes", "no"], (illness == "back", "no"), (job == "cook", "yes")),
        "town": draw_values(["north", "south"]),
    }


def get_cells(table, name):
    return np.array([table.domain[name].str_val(value) for value in table.get_column(name)])


def rate_values(*labels):
    """Return the arguments of `hide` that make each `column=value` of `labels` a secret."""
    nodes = {
        Node(*label.split("=")[:1], (), label.split("=")[1]): {"Privacy": 9} for label in labels
    }
    return {"hierarchy": Hierarchy(nodes), "threshold": 7}
