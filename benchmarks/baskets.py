"""Five million synthetic lines of order and item, beside pandas with mlxtend."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from .harness import (
    format_speedup,
    install_peers,
    print_row,
    print_table_header,
    run_measurement,
    time_call,
)

LINES = 5_000_000
Size = tuple[int, int, int]


def run_ours(path: Path) -> Size:
    from orangecontrib.privacy import read_baskets

    matrix = time_call(lambda: read_baskets(path)).X
    return *matrix.shape, matrix.nnz


def run_peer(path: Path) -> Size:
    import pandas as pd
    from mlxtend.preprocessing import TransactionEncoder

    def encode_orders() -> Size:
        lines = pd.read_csv(path, usecols=["Order", "Product"], dtype=str, keep_default_na=False)
        baskets = lines.groupby("Order", sort=False)["Product"].agg(list).tolist()
        matrix = TransactionEncoder().fit(baskets).transform(baskets, sparse=True)
        return *matrix.shape, matrix.nnz

    return time_call(encode_orders)


def write_orders(path: Path, kind: str) -> None:
    """About five lines an order, over 10,000 products of very unequal popularity."""
    rng = np.random.default_rng(0)
    order = rng.integers(0, LINES // 5, LINES)
    if kind != "Shuffled":
        order.sort()
    product = (10_001 ** rng.random(LINES)).astype(int)
    pairs = zip(order.tolist(), product.tolist(), strict=True)
    with open(path, "w", encoding="utf-8") as file:
        if kind == "Six columns":
            file.write("Order,Date,Customer,Product,Price,Country\n")
            file.writelines(
                f"A{o},2024-03-{o % 28 + 1:02d},C{o % 50_000},product {p},{p % 90}.49,Norway\n"
                for o, p in pairs
            )
        else:
            file.write("Order,Product\n")
            file.writelines(f"A{o},product {p}\n" for o, p in pairs)


def main() -> None:
    install_peers("mlxtend==0.25.0")
    print_table_header(
        f"Reading {LINES:,} synthetic lines of order and item",
        "File",
        "read_baskets",
        "pandas and TransactionEncoder",
        "Faster",
    )
    with TemporaryDirectory() as directory:
        path = Path(directory, "orders.csv")
        for kind in ("Sorted by order", "Shuffled", "Six columns"):
            write_orders(path, kind)
            own, other = run_measurement(run_ours, path), run_measurement(run_peer, path)
            assert own.failure or other.failure or own.result == other.result
            print_row(kind, own, other, format_speedup([(own, other)]))
