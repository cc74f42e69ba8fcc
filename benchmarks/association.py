"""The default method on the five association cases, beside the default of release 0.2.0."""

import json
import subprocess
import sys
import tarfile
from importlib import import_module
from io import BytesIO
from statistics import geometric_mean
from typing import Any

from .cases import Case, build_rules_table, load_table, to_label_rows
from .harness import (
    DATA,
    PEERS,
    ROOT,
    SHARED,
    format_number,
    format_speedup,
    print_row,
    print_table_header,
    run_measurement,
    time_call,
)

BASELINE_COMMIT = "7eaf804"
BASELINE = PEERS / BASELINE_COMMIT
SEEDS = range(5)


def extract_baseline() -> None:
    command = ["git", "archive", BASELINE_COMMIT, "orangecontrib"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(BASELINE, filter="data")


def run_case(case: Case, seed: int, is_baseline: bool = False) -> dict[str, Any] | None:
    """Time `hide` with default settings, and judge the release unless it is the baseline's."""
    if is_baseline:
        namespace = import_module("orangecontrib")
        namespace.__path__ = [str(BASELINE / "orangecontrib"), *namespace.__path__]
    from orangecontrib.privacy import Hierarchy, Node, hide

    data, arguments = (
        load_table(case["data"]),
        {name: case[name] for name in ("support", "confidence")},
    )
    if "rules" in case:
        arguments["rules"] = build_rules_table(case["rules"])
    else:
        labels = (label.partition("=") for label in case["values"])
        nodes = {Node(column, (), value): {"Privacy": 9} for column, _, value in labels}
        arguments |= {"hierarchy": Hierarchy(nodes), "threshold": 7}
    release = time_call(lambda: hide(data, seed=seed, **arguments), repeat=False)
    if is_baseline:
        return None
    sys.path.append(str(SHARED))
    disclosure = import_module("disclosure")
    original = disclosure.judge.read_rows(DATA / case["data"])
    verdict = disclosure.judge_release(case, original, to_label_rows(release.data))
    return verdict | {"chosen": next(c.title for c in release.candidates if c.is_chosen)}


def main() -> None:
    extract_baseline()
    print_table_header(
        f"Default settings on {len(SEEDS)} seeds. Side effects are lost plus ghost rules",
        *("Case", "Chosen", "Violations", "Side effects: mean (range)", "Omission", "Trial"),
        *("Times fewer than omission", "Seconds", "Seconds of 0.2.0"),
    )
    ratios, timings = [], []
    for name, case in json.loads((SHARED / "association-cases.json").read_text()).items():
        runs = [run_measurement(run_case, case, seed, timeout=120) for seed in SEEDS]
        costs = [run.result["lost"] + run.result["ghost"] for run in runs]
        mean_cost = sum(costs) / len(costs)
        ratios.append(case["omission_cost"] / mean_cost)
        timings.append((runs[0], run_measurement(run_case, case, SEEDS[0], True, timeout=120)))
        print_row(
            name,
            ", ".join(sorted({run.result["chosen"] for run in runs})),
            sum(len(run.result["violations"]) for run in runs),
            f"{mean_cost:,.0f} ({min(costs):,}–{max(costs):,})",
            case["omission_cost"],
            case["trial_cost"] or "fails",
            f"{ratios[-1]:.1f}",
            *(format_number(run.seconds) for run in timings[-1]),
        )
    mean_ratio = f"**{geometric_mean(ratios):.1f}**"
    print_row("Geometric mean", *[""] * 5, mean_ratio, f"**{format_speedup(timings)}** as fast", "")
