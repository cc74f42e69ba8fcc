"""k-anonymity against anjana, checked by pycanon, and randomization on retail."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from .harness import (
    DATA,
    Measurement,
    create_peer_python,
    format_number,
    format_speedup,
    print_row,
    print_table_header,
    run_measurement,
    time_call,
)

ARX_DIRECTORY = DATA / "arx"
K, MAX_SUPPRESSED = 5, 0.05

# anjana pins a NumPy that has no wheels for current Python versions, so its pins are ignored.
PEER_REQUIREMENTS = (
    "--no-deps --ignore-requires-python anjana==1.2.3 pycanon==1.3.5 "
    "beartype numpy pandas python-dateutil six typing_extensions"
)
PEER_SCRIPT = f"""
import json, sys, time
import pandas as pd
from anjana.anonymity import k_anonymity as anonymize
from pycanon.anonymity import k_anonymity

pd.options.future.infer_string = False  # anjana needs NumPy arrays
directory, release = sys.argv[1:]
data = pd.read_csv(directory + "/adult.csv", sep=";")
columns = [name for name in data if name != "salary-class"]
levels = {{
    name: dict(pd.read_csv(f"{{directory}}/adult_hierarchy_{{name}}.csv", sep=";", header=None))
    for name in columns
}}
start = time.perf_counter()
result = anonymize(data, [], columns, {K}, {100 * MAX_SUPPRESSED}, levels)
seconds = time.perf_counter() - start
cost = (result.groupby(columns).size() ** 2).sum() + len(data) * (len(data) - len(result))
ours = pd.read_csv(release, dtype=str, skiprows=[1, 2])
print(json.dumps([seconds, int(cost), int(k_anonymity(ours, columns))]))
"""


def run_anonymization(copy_count: int, is_wide: bool, path: Path) -> tuple[int, str]:
    """Anonymize Adult, optionally enlarged. Return the discernibility and the search status."""
    from Orange.data import ContinuousVariable, Domain, Table

    from orangecontrib.privacy import Hierarchy, anonymize

    adult, hierarchy = Table(str(ARX_DIRECTORY / "adult.csv")), Hierarchy()
    variables = list(adult.domain)
    for name in (variable.name for variable in variables):
        hierarchy = hierarchy.with_arx(ARX_DIRECTORY / f"adult_hierarchy_{name}.csv", name)
    rng = np.random.default_rng(0)
    cells = np.tile(adult.transform(Domain(variables)).X, (copy_count, 1))
    if copy_count > 1:
        # Exact copies would be counted as one row.
        cells = np.where(rng.random(cells.shape) < 0.2, rng.permuted(cells, axis=0), cells)
    if is_wide:
        size = len(cells)
        extra_columns = [rng.normal(40, 12, size), rng.lognormal(10, 1, size)]
        extra_columns += list(rng.poisson([[2], [4]], (2, size)))
        variables += map(ContinuousVariable, ["hours", "pay", "children", "rooms"])
        cells = np.column_stack([cells, *extra_columns]).round()
    data = Table.from_numpy(Domain(variables), cells)
    columns = [variable.name for variable in variables if variable.name != "salary-class"]

    result = time_call(lambda: anonymize(data, columns, K, hierarchy, MAX_SUPPRESSED))
    if copy_count == 1 and not is_wide:
        result.data.save(str(path))
    return summarize_search(result)


def run_wide_anonymization() -> tuple[int, str]:
    """Anonymize 5,000 synthetic rows with 60 numeric quasi-identifiers."""
    from Orange.data import ContinuousVariable, Domain, Table

    from orangecontrib.privacy import anonymize

    names = [f"x{index}" for index in range(60)]
    cells = np.random.default_rng(0).normal(50, 10, (5000, len(names))).round()
    data = Table.from_numpy(Domain(list(map(ContinuousVariable, names))), cells)
    return summarize_search(time_call(lambda: anonymize(data, names, K)))


def summarize_search(result: Any) -> tuple[int, str]:
    ranking = result.ranking
    status = "optimal" if ranking.complete else "stopped early"
    node_count = f"{ranking.node_count:,}" if ranking.complete else f"{ranking.node_count:.0e}"
    return result.discernibility, f"{status}; {ranking.evaluated_count:,} of {node_count} evaluated"


def run_randomization(drop_rare: bool) -> tuple[Any, ...]:
    """Randomize retail. Return the item count, the parameters and the discoverable support."""
    from orangecontrib.privacy import randomize, read_baskets

    retail = read_baskets(DATA / "retail.dat")
    result = time_call(lambda: randomize(retail, drop_rare=drop_rare))
    items = len(result.data.domain.attributes)
    return items, str(result.parameters), f"{result.compute_discoverable_support(2):.1%}"


def main() -> None:
    python = create_peer_python("anjana", *PEER_REQUIREMENTS.split())
    print_table_header(
        f"k-anonymity at k = {K}", "Data", "Tool", "Discernibility", "Search", "Cost"
    )
    with TemporaryDirectory() as directory:
        release = Path(directory, "release.csv")
        adult = run_measurement(run_anonymization, 1, False, release)
        print_row("Adult", "ours", *(adult.result or ("", "")), adult)
        peer = subprocess.run(
            [python, "-c", PEER_SCRIPT, ARX_DIRECTORY, release], stdout=subprocess.PIPE
        )
        summary = "anjana and pycanon failed to run."
        if not peer.returncode:
            seconds, cost, k = json.loads(peer.stdout.splitlines()[-1])
            print_row("Adult", "anjana", cost, "greedy", f"{format_number(seconds)} s")
            ratio = format_speedup([(adult, Measurement(timeout=600, seconds=seconds))])
            summary = f"We are {ratio} as fast as anjana. pycanon finds k = {k} in our release."
        for name, copy_count, is_wide in (
            ("Ten times the rows (synthetic)", 10, False),
            ("Twelve columns (four synthetic)", 1, True),
        ):
            ours = run_measurement(run_anonymization, copy_count, is_wide, release)
            print_row(name, "ours", *(ours.result or ("", "")), ours)
        ours = run_measurement(run_wide_anonymization)
        print_row("Sixty columns (synthetic)", "ours", *(ours.result or ("", "")), ours)
    print(f"\n{summary}")

    columns = ("Items", "Parameters", "Lowest discoverable pair", "Cost")
    print_table_header("Randomizing retail at a breach level of 50%", "Rare items", *columns)
    for name, drop_rare in (("Left out (default)", True), ("Kept", False)):
        ours = run_measurement(run_randomization, drop_rare)
        print_row(name, *(ours.result or ("", "", "")), ours)
