"""Mine, score, hide 100 rules and evaluate, on up to a million synthetic baskets."""

from __future__ import annotations

import time
from typing import Any

from .cases import load_table
from .harness import format_number, print_row, print_table_header, run_measurement, time_call

THRESHOLDS = {"support": 0.001, "confidence": 0.5}
STEPS = ("Mine", "Score", "Hide", "Evaluate")


def generate_baskets(row_count: int) -> Any:
    """Sample retail's baskets with replacement, and drop 10% of items so that copies differ."""
    import numpy as np
    from Orange.data import Table

    retail, rng = load_table("retail.dat"), np.random.default_rng(0)
    matrix = retail.X[rng.integers(len(retail), size=row_count)]
    matrix.data[rng.random(matrix.nnz) < 0.1] = 0
    matrix.eliminate_zeros()
    return Table.from_numpy(retail.domain, matrix)


def time_pipeline(row_count: int) -> tuple[int, list[float]]:
    """Return the number of mined rules and the duration of each of the `STEPS`."""
    import numpy as np

    from orangecontrib.privacy import Hierarchy, Node, evaluate, hide, mine, score

    data, rng = generate_baskets(row_count), np.random.default_rng(0)
    rated = (variable.name for variable in data.domain.attributes[::10])
    ratings = Hierarchy({Node(value=name): {"Privacy": int(rng.integers(11))} for name in rated})
    timestamps = []

    def record_time(result: Any = None) -> Any:
        timestamps.append(time.perf_counter())
        return result

    def run_pipeline() -> int:
        record_time()
        rules = record_time(mine(data, **THRESHOLDS))
        record_time(score(rules, ratings))
        chosen = rules[rng.choice(len(rules), 100, replace=False)]
        release = record_time(hide(data, chosen, **THRESHOLDS))
        result = record_time(evaluate(data, release.data, release.hidden, **THRESHOLDS))
        assert result.hiding_failure == 0
        return len(rules)

    return time_call(run_pipeline, repeat=False), np.diff(timestamps).tolist()


def main() -> None:
    print_table_header(
        "Synthetic baskets drawn from retail, at 0.1% and 50%, with 100 rules hidden by default",
        *("Baskets", "Rules", *(f"{step}, s" for step in STEPS), "Total", "Seconds per million"),
    )
    for row_count in (100_000, 300_000, 1_000_000):
        measurement = run_measurement(time_pipeline, row_count, timeout=180)
        if measurement.failure:
            print_row(row_count, measurement)
        else:
            rule_count, step_seconds = measurement.result
            print_row(
                row_count,
                rule_count,
                *map(format_number, step_seconds),
                measurement,
                format_number(measurement.seconds * 1e6 / row_count),
            )
