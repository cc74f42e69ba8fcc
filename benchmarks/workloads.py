"""Workloads of the `features` topic: each feature as a script and a widget, on synthetic data."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from Orange.data import DiscreteVariable, Domain, Table

import orangecontrib.privacy as privacy
from orangecontrib.privacy.core.data.transactions import build_incidence
from orangecontrib.privacy.scripting.rulemap import MapJob, MapRequest
from orangecontrib.privacy.tables.data import build_basket_table, list_items
from orangecontrib.privacy.widgets.hierarchy.serialization import serialize_tree

HIDDEN_RULE_COUNT = 10
METHODS = ["gih", "iga"]


@dataclass
class Feature:
    """One feature to time.

    `script` takes a `progress` callback. `widget` is a module name, and `inputs` is keyed by the
    attributes of its `Inputs`. `dialog_values` has values that a dialog would set, and
    `trigger_method` is called after the inputs are set.
    """

    name: str
    script: Callable[..., Any]
    widget: str
    inputs: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    dialog_values: dict[str, Any] = field(default_factory=dict)
    trigger_method: str = ""


def generate_survey(row_count: int) -> Table:
    """Generate twelve categorical columns from a mixture of six clusters."""
    model_rng, rng = np.random.default_rng(11), np.random.default_rng(12)
    cluster, columns, answers = rng.integers(6, size=row_count), [], []
    for index, value_count in enumerate(model_rng.integers(2, 9, size=12)):
        shares = model_rng.dirichlet(np.full(value_count, 0.6), size=6).cumsum(axis=1)[:, :-1]
        answers.append((rng.random((row_count, 1)) > shares[cluster]).sum(axis=1))
        columns.append(DiscreteVariable(f"question {index + 1}", list("abcdefgh"[:value_count])))
    return Table.from_numpy(Domain(columns), np.column_stack(answers).astype(float))


def generate_baskets(row_count: int) -> Table:
    """Generate baskets of about 8 of 5,000 items: most of one of 300 patterns, plus noise."""
    model_rng, rng = np.random.default_rng(21), np.random.default_rng(22)
    patterns = model_rng.integers(5000, size=(300, 4))[
        (301 ** rng.random(row_count)).astype(int) - 1
    ]
    pattern_rows, pattern_columns = np.nonzero(rng.random(patterns.shape) < 0.8)
    noise_rows = rng.integers(row_count, size=5 * row_count)
    noise_items = (5001 ** rng.random(len(noise_rows))).astype(int) - 1
    pairs = (
        np.append(pattern_rows, noise_rows),
        np.append(patterns[pattern_rows, pattern_columns], noise_items),
    )
    return build_basket_table(
        [f"product {index}" for index in range(5000)], build_incidence(*pairs, (row_count, 5000))
    )


def generate_ratings(data: Table) -> Any:
    rng = np.random.default_rng(31)
    nodes = (privacy.Node(item.attribute, value=item.value) for item in list_items(data)[::3])
    return privacy.Hierarchy({node: {"Privacy": int(rng.integers(11))} for node in nodes})


def iterate_rule_features(data: Table, support: float, confidence: float) -> Iterator[Feature]:
    """Yield the features from mining to evaluation. Run each script before taking the next."""
    shares = {"support": support, "confidence": confidence}
    percents = {"own_thresholds": True, "support": 100 * support, "confidence": 100 * confidence}
    hierarchy, results = generate_ratings(data), {}

    def bind_and_store(
        function: Callable[..., Any], *args: Any, **options: Any
    ) -> Callable[..., Any]:
        return lambda progress: results.update(
            {function: function(*args, progress=progress, **options)}
        )

    yield Feature(
        "Sensitivity Hierarchy",
        partial(hierarchy.check, data),
        "owhierarchy",
        {"data": data},
        {"ratings": serialize_tree(hierarchy)},
    )
    mine = bind_and_store(privacy.mine, data, **shares)
    yield Feature("Mine Rules", mine, "owminerules", {"data": data}, percents)
    rules = results[privacy.mine]
    rated = {"rules": rules, "hierarchy": hierarchy}
    score = partial(privacy.score, **rated, data=data, threshold=7)
    yield Feature("Score Rules", score, "owscorerules", rated | {"data": data})
    draw = partial(MapJob(rules, hierarchy, data).compute_map, MapRequest())
    yield Feature("Rule Map", draw, "owrulemap", rated | {"data": data})

    def run_calibration(progress: Callable[[float], None]) -> None:
        questions = privacy.draw_questionnaire(**rated, progress=progress)
        privacy.calibrate(privacy.synthetic_answers(questions, hierarchy), progress=progress)

    yield Feature(
        "Calibrate Scoring", run_calibration, "owcalibratescoring", rated, {"synthetic": True}
    )
    inputs = {
        "data": data,
        "rules": rules[np.random.default_rng(41).choice(len(rules), HIDDEN_RULE_COUNT)],
    }
    yield Feature(
        "Hide Rules",
        bind_and_store(privacy.hide, **inputs, **shares),
        "owhiderules",
        inputs,
        percents,
    )
    release = results[privacy.hide]
    yield Feature(
        "Evaluate Hiding",
        partial(privacy.evaluate, data, release.data, release.hidden),
        "owevaluatehiding",
        {"data": data, "releases": release.data, "hidden": release.hidden},
    )
    yield Feature(
        "Compare Methods, GIH and IGA",
        partial(privacy.compare, **inputs, **shares, methods=METHODS, memory=False),
        "owcomparemethods",
        inputs,
        percents | {"methods": METHODS, "selected": METHODS[0]},
    )


def iterate_survey_features(row_count: int, _output_directory: Path) -> Iterator[Feature]:
    data = generate_survey(row_count)
    yield from iterate_rule_features(data, 0.02, 0.7)
    names = [variable.name for variable in data.domain.attributes]
    roles = dict.fromkeys(names[:6], "quasi") | dict.fromkeys(names[6:], "harmless")
    anonymize = partial(privacy.anonymize, data, names[:6], harmless=names[6:])
    yield Feature("K-Anonymity", anonymize, "owkanonymity", {"data": data}, {"roles": roles})


def iterate_shop_features(row_count: int, output_directory: Path) -> Iterator[Feature]:
    data, path = generate_baskets(row_count), output_directory / "shop.csv"
    dialog_values = {"filename": str(output_directory / "saved.csv")}
    write = partial(privacy.write_baskets, data, path)
    yield Feature(
        "Save Release", write, "owsavebaskets", {"data": data}, {}, dialog_values, "save_file"
    )
    yield Feature(
        "Baskets", partial(privacy.read_baskets, path), "owbaskets", {}, {"path": str(path)}
    )
    yield from iterate_rule_features(data, 0.005, 0.6)
    yield Feature(
        "Randomize Items", partial(privacy.randomize, data), "owrandomizeitems", {"data": data}
    )


WORKLOADS = {"survey": iterate_survey_features, "shop": iterate_shop_features}
