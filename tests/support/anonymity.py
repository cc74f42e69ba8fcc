"""Synthetic people, and brute-force definitions of the privacy models."""

from collections import Counter, defaultdict
from fractions import Fraction
from functools import cache
from itertools import accumulate

import numpy as np
from Orange.data import (
    ContinuousVariable,
    DiscreteVariable,
    Domain,
    StringVariable,
    Table,
    TimeVariable,
)

from orangecontrib.privacy import Hierarchy

JOBS = {"nurse": "care", "doctor": "care", "smith": "trade", "baker": "trade", "miner": "trade"}
JOB_HIERARCHY = Hierarchy().with_groups("job", {job: (group,) for job, group in JOBS.items()})
PERSON_COUNT = 600


@cache
def build_people():
    """Return a synthetic table in which most care workers have back pain."""
    rng = np.random.default_rng(0)
    domain = Domain(
        [
            ContinuousVariable("age"),
            DiscreteVariable("job", list(JOBS)),
            DiscreteVariable("town", list("ABC")),
            TimeVariable("visit", have_date=1),
            DiscreteVariable("shift", ["day", "night"]),
        ],
        DiscreteVariable("illness", ["none", "flu", "back"]),
        [StringVariable("name")],
    )
    job = rng.integers(0, 5, PERSON_COUNT)
    features = np.column_stack(
        [
            rng.integers(18, 80, PERSON_COUNT),
            job,
            rng.choice([0, 1, 2, np.nan], PERSON_COUNT),
            86400 * rng.integers(-9000, 9000, PERSON_COUNT),
            rng.integers(0, 2, PERSON_COUNT),
        ]
    )
    has_back_pain = (job < 2) & (rng.random(PERSON_COUNT) < 0.75)
    illness = np.where(has_back_pain, 2, rng.integers(0, 3, PERSON_COUNT))
    names = np.array([[f"Person {index}"] for index in range(PERSON_COUNT)])
    return Table.from_numpy(domain, features, illness, names)


def group_values(table, quasi_identifiers, name="illness"):
    """Return the cells of the column `name` in each group of rows."""
    columns = [map(str, table.get_column(q)) for q in quasi_identifiers if q in table.domain]
    groups = defaultdict(list)
    for value, *key in zip(table.get_column(name).tolist(), *columns, strict=True):
        groups[tuple(key)].append(value)
    return list(groups.values())


def compute_distance(group, population, is_ordered):
    """Return the exact earth mover's distance between two lists of values."""
    values, group_counts, counts = sorted(set(population)), Counter(group), Counter(population)
    if not group or len(values) < 2:
        return 0
    differences = [
        Fraction(group_counts[value], len(group)) - Fraction(counts[value], len(population))
        for value in values
    ]
    if is_ordered:
        return sum(map(abs, accumulate(differences))) / (len(values) - 1)
    return sum(map(abs, differences)) / 2
