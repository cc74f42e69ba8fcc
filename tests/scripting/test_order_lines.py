"""Saving a release of order lines with their other columns."""

import numpy as np
import pandas as pd
import pytest
from support.baskets import to_item_sets

from orangecontrib.privacy import PrivacyError, hide, read_baskets, save_release, save_review_report

PRICES = {"wine": 9.5, "cheese": 4.25, "tea": 2.0, "jam": 3.1, "milk": 1.2, "rice": 1.75}


def write_order_lines(path, seed=0):
    """Write synthetic orders in which wine implies cheese, and return them."""
    random, lines = np.random.default_rng(seed), []
    for order in range(800):
        items = [item for item in PRICES if random.random() < 0.3] or ["tea"]
        has_bundle = "wine" in items and random.random() < 0.85
        items = list(dict.fromkeys(items + ["cheese"] * has_bundle))
        quantities = random.integers(1, 4, len(items)).tolist()
        amounts = [round(PRICES[i] * count, 2) for i, count in zip(items, quantities, strict=True)]
        shared = {
            "Date": f"2024-03-{1 + order // 40:02} 10:{order % 40:02}",
            "Shop": random.choice(["North", "South"]),
            "Customer": f"C{random.integers(300)}",
            "Promotion": "bundle" if has_bundle else "regular",
            "Total": round(sum(amounts), 2),
        }
        lines += [
            {
                "Order": f"A{order}",
                "Line": index + 1,
                "Product": item,
                "Quantity": quantities[index],
            }
            | {
                "Price": PRICES[item],
                "Amount": amounts[index],
                "Running": sum(amounts[: index + 1]),
            }
            | shared
            for index, item in enumerate(items)
        ]
    (frame := pd.DataFrame(lines)).to_csv(path, index=False)
    return frame


def hide_in_file(path, secret="wine -> cheese"):
    data = read_baskets(path, columns={"Order": "order", "Product": "item"})
    return hide(data, [secret], support=0.05, confidence=0.6)


@pytest.mark.parametrize(("suffix", "secret"), [("csv", "wine -> cheese"), ("xlsx", "wine")])
def test_lines_keep_true_columns_and_lose_revealing_ones(tmp_path, suffix, secret):
    original = write_order_lines(tmp_path / "orders.csv")
    release = hide_in_file(tmp_path / "orders.csv", secret)
    saved = save_release(release, tmp_path / f"release.{suffix}")
    actual = (pd.read_csv if suffix == "csv" else pd.read_excel)(saved.path)
    columns = ["Product", "Quantity", "Price", "Amount", "Date", "Shop"]
    assert list(actual) == ["Order", *columns]
    assert actual["Order"].unique().tolist() == list(range(1, len(release.data) + 1))
    assert to_item_sets(read_baskets(saved.path)) == to_item_sets(release.data)

    actual = actual.dropna(subset="Product")
    actual["Order"] = [f"A{release.original_rows[number - 1]}" for number in actual["Order"]]
    original["Date"] = original["Date"].str[:10]
    assert len(actual.merge(original, on=["Order", *columns])) == len(actual) == release.data.X.nnz

    save_review_report(saved, tmp_path / "review.html")
    report = (tmp_path / "review.html").read_text("utf-8")
    assert all(f"<td>{name}</td>" in report for name in original) and "orders.csv, " in report


def test_explicit_shape_saves_only_items(tmp_path):
    write_order_lines(tmp_path / "orders.csv")
    saved = save_release(hide_in_file(tmp_path / "orders.csv"), tmp_path / "a.csv", shape="long")
    assert list(pd.read_csv(saved.path)) == ["Basket", "Item"]


def test_changed_source_is_refused(tmp_path):
    write_order_lines(tmp_path / "orders.csv")
    release = hide_in_file(tmp_path / "orders.csv")
    write_order_lines(tmp_path / "orders.csv", seed=1)
    with pytest.raises(PrivacyError, match="have changed"):
        save_release(release, tmp_path / "a.csv")
