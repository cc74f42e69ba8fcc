"""Mining beside Associate, rusket, mlxtend and pyfim. Each gets its native input format."""

import sys
from collections.abc import Callable
from typing import Any

from .cases import load_table
from .harness import (
    PEERS,
    Measurement,
    format_speedup,
    install_peers,
    print_row,
    print_table_header,
    run_measurement,
    time_call,
)

# File, support and confidence.
CASES = [
    ("mushroom.dat", 0.25, 0.8),
    ("chess.dat", 0.85, 0.9),
    ("retail.dat", 0.0003, 0.3),
    ("adult.csv", 0.05, 0.8),
    ("heart_disease", 0.1, 0.8),
    ("titanic", 0.01, 0.5),
]
# Consequents in Adult, from one that 24% of the rows have to one that 95% have.
CONSEQUENTS = ["income=>50K", "sex=Female", "income=<=50K", "capital-loss=none"]
TIMEOUT_SECONDS = 15
# Only rusket may import pyarrow, since pandas behaves differently when it is installed.
ARROW_DIRECTORY = PEERS / "arrow"


def load_transactions(name: str) -> Any:
    from orangecontrib.privacy.tables.data import to_transactions

    return to_transactions(load_table(name))


def time_core(name: str, support: float, confidence: float, max_right: int | None = None) -> int:
    from orangecontrib.privacy.core.data.transactions import Transactions
    from orangecontrib.privacy.core.mining.lattice import mine_rules
    from orangecontrib.privacy.core.rules.thresholds import Thresholds

    data, thresholds = load_transactions(name), Thresholds(support, confidence)

    def mine_once() -> Any:
        # New transactions each time, so that repetitions share no cached properties.
        return mine_rules(Transactions(data.items, data.matrix), thresholds, max_right=max_right)

    return len(time_call(mine_once))


def time_single_consequents(name: str, support: float, confidence: float) -> int:
    return time_core(name, support, confidence, 1)


def time_associate(name: str, support: float, confidence: float) -> int:
    from orangecontrib.associate.fpgrowth import association_rules, frequent_itemsets

    rows = load_transactions(name).matrix.tolil().rows.tolist()
    return len(
        time_call(
            lambda: list(association_rules(dict(frequent_itemsets(rows, support)), confidence))
        )
    )


def load_data_frame(name: str) -> Any:
    """Return a boolean data frame, which is sparse if there are over 1,000 items."""
    import pandas as pd

    data = load_transactions(name)
    names = [item.label for item in data.items]
    if data.n_items > 1000:
        return pd.DataFrame.sparse.from_spmatrix(data.matrix.astype("uint8"), columns=names).astype(
            pd.SparseDtype(bool, False)
        )
    return pd.DataFrame(data.matrix.toarray(), columns=names)


def time_data_frame_miner(
    library: Any, miner: str, name: str, support: float, confidence: float
) -> int:
    """Time rusket or mlxtend, which share an interface, computing support and confidence only."""
    frame = load_data_frame(name)

    def mine_once() -> Any:
        itemsets = getattr(library, miner)(frame, min_support=support, use_colnames=False)
        return library.association_rules(
            itemsets, len(frame), min_threshold=confidence, return_metrics=["support", "confidence"]
        )

    return len(time_call(mine_once))


def time_rusket(name: str, support: float, confidence: float, miner: str) -> int:
    sys.path.append(str(ARROW_DIRECTORY))
    import rusket

    return time_data_frame_miner(rusket, miner, name, support, confidence)


def time_mlxtend(name: str, support: float, confidence: float) -> int:
    from mlxtend import frequent_patterns

    return time_data_frame_miner(frequent_patterns, "fpgrowth", name, support, confidence)


def time_pyfim(name: str, support: float, confidence: float) -> int:
    import fim

    rows = load_transactions(name).matrix.tolil().rows.tolist()
    # Mode "o" takes the support of the whole rule, as all the others do.
    options = {"supp": 100 * support, "conf": 100 * confidence, "zmin": 2, "mode": "o"}
    return len(time_call(lambda: fim.fpgrowth(rows, target="r", report="ac", **options)))


def time_mine(name: str, support: float, confidence: float, consequent: str | None = None) -> int:
    from orangecontrib.privacy import mine

    data = load_table(name)
    return len(
        time_call(lambda: mine(data, support=support, confidence=confidence, consequent=consequent))
    )


def time_associate_table(name: str, support: float, confidence: float) -> int:
    """Time building the table of Associate's widget from its scripting functions."""
    import numpy as np
    from Orange.data import ContinuousVariable, Domain, StringVariable, Table
    from orangecontrib.associate import fpgrowth

    data = load_table(name)
    data = data.transform(Domain(data.domain.variables)) if data.domain.class_var else data
    measures = ("Support", "Confidence", "Coverage", "Strength", "Lift", "Leverage")
    sides = [StringVariable("Antecedent"), StringVariable("Consequent")]
    domain = Domain([ContinuousVariable(measure) for measure in measures], metas=sides)

    def mine_once() -> Table:
        matrix, mapping = fpgrowth.OneHot.encode(data)
        names = {
            item: column.name if data.is_sparse() else f"{column.name}={value}"
            for item, column, value in fpgrowth.OneHot.decode(mapping, data, mapping)
        }
        itemsets = dict(fpgrowth.frequent_itemsets(matrix, support))
        rules = fpgrowth.association_rules(itemsets, confidence)
        numbers, texts = [], []
        for left, right, count, *rest in fpgrowth.rules_stats(rules, itemsets, len(data)):
            numbers.append((count / len(data), *rest))
            texts.append([", ".join(names[i] for i in sorted(side)) for side in (left, right)])
        return Table.from_numpy(domain, np.array(numbers), metas=np.array(texts, dtype=object))

    return len(time_call(mine_once))


def measure_fastest_rusket(*case: Any) -> Measurement:
    results = [
        run_measurement(time_rusket, *case, miner, timeout=TIMEOUT_SECONDS)
        for miner in ("fpgrowth", "eclat")
    ]
    return min(results, key=lambda result: result.seconds or float("inf"))


def print_comparison(
    title: str, benchmark: Callable[..., int], peers: dict[str, Callable[..., Measurement]]
) -> None:
    print_table_header(title, "Data, support, confidence", "Rules", "Ours", *peers)
    pairs: dict[str, list[tuple[Measurement, Measurement]]] = {peer: [] for peer in peers}
    for case in CASES:
        ours, cells = run_measurement(benchmark, *case), []
        for peer, measure_peer in peers.items():
            theirs = measure_peer(*case)
            pairs[peer].append((ours, theirs))
            mismatch = (
                f", {theirs.result:,} rules" if theirs.result not in (None, ours.result) else ""
            )
            cells.append(f"{theirs}{mismatch} ({format_speedup([(ours, theirs)]) or 'no ratio'})")
        name, support, confidence = case
        label = f"{name.partition('.')[0]}, {100 * support:g}%, {confidence:.0%}"
        print_row(label, ours.result, ours, *cells)
    print_row(
        "Times faster, geometric mean",
        "",
        "",
        *(f"**{format_speedup(p)}**" for p in pairs.values()),
    )


def print_chosen_consequents() -> None:
    print_table_header(
        "`mine` on Adult with one consequent, at 80%", "Support", "All rules", *CONSEQUENTS
    )
    for support in (0.05, 0.01):
        case = "adult.csv", support, 0.8
        everything = run_measurement(time_mine, *case)
        chosen = [run_measurement(time_mine, *case, consequent) for consequent in CONSEQUENTS]
        print_row(
            f"{support:.0%}",
            everything,
            *(f"{m} ({format_speedup([(m, everything)])})" for m in chosen),
        )


def main() -> None:
    install_peers("rusket==0.1.101", "mlxtend==0.25.0", "pyfim==6.28")
    install_peers("pyarrow==26.0.1", directory=ARROW_DIRECTORY)

    def bind_timeout(function: Callable[..., int]) -> Callable[..., Measurement]:
        return lambda *case: run_measurement(function, *case, timeout=TIMEOUT_SECONDS)

    peers = {
        "Associate": bind_timeout(time_associate),
        "rusket, its faster miner": measure_fastest_rusket,
        "mlxtend": bind_timeout(time_mlxtend),
    }
    print_comparison(
        "Itemsets and rules in the core. In brackets, how many times faster we are",
        time_core,
        peers,
    )
    print_comparison(
        "Rules with a single consequent, in the core",
        time_single_consequents,
        {"pyfim": bind_timeout(time_pyfim)},
    )
    print_chosen_consequents()
    print_comparison(
        "`mine` to a finished table", time_mine, {"Associate": bind_timeout(time_associate_table)}
    )
