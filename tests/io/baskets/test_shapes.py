"""Random baskets, written in common layouts, read back with default options."""

import csv
import random
import warnings

import openpyxl
import pytest
from support.baskets import to_item_sets

from orangecontrib.privacy import read_baskets

FOODS = (
    "whole milk|bread|crème fraîche|007 cola|eggs, large|NA|tea|rice|olive oil|salt|7up|apples|"
    "rolls/buns|brown sugar|dark chocolate|pasta|cheese|yogurt|sparkling water|coffee"
)
VOCABULARIES = {
    "foods": FOODS.split("|"),
    "numbers": [str(n) for n in range(1, 25)],
    "barcodes": [f"0{n * 7919:06d}" for n in range(1, 25)],
    "codes": [f"{letter}{n}" for letter in "EFIJ" for n in (10, 11, 32, 45)],
}


def draw_baskets(rng, vocabulary, n):
    weights = [1 / (rank + 2) for rank in range(len(vocabulary))]
    sizes = [3, 2, 1, 4, 2, 3] + [rng.randint(1, 5) for _ in range(n - 6)]
    baskets = []
    for size in sizes:
        basket = {}
        while len(basket) < size:
            basket[rng.choices(vocabulary, weights)[0]] = None
        baskets.append(list(basket))
    return baskets


def get_date(index):
    return f"2024-03-{index // 4 % 28 + 1:02d}"


def pad_rows(baskets, filler=""):
    width = max(map(len, baskets))
    return [basket + [filler] * (width - len(basket)) for basket in baskets]


def build_header(baskets, stem="Item ", first=1):
    return [f"{stem}{index + first}" for index in range(max(map(len, baskets)))]


def to_long(baskets, header, line):
    lines = [line(index, item) for index, basket in enumerate(baskets) for item in basket]
    return [header.split(",")] + lines if header else lines


def interleave_orders(rows):
    """Orders are interleaved, but first appear in the same order."""
    header, *lines = rows
    firsts = list({line[0]: line for line in reversed(lines)}.values())[::-1]
    firsts.sort(key=lines.index)
    rest = [line for line in lines if line not in firsts]
    random.Random(0).shuffle(rest)
    return [header, *firsts, *rest]


def to_joined(baskets, header, joiner, wrap="{}"):
    rows = [
        [str(index + 1), wrap.format(joiner.join(basket))] for index, basket in enumerate(baskets)
    ]
    return [header.split(",")] + rows if header else rows


def to_wide(baskets, get_flag, absent, header=(), get_prefix=lambda index: []):
    names = sorted({item for basket in baskets for item in basket})
    return [[*header, *names]] + [
        get_prefix(index)
        + [get_flag(index + i) if name in basket else absent for i, name in enumerate(names)]
        for index, basket in enumerate(baskets)
    ]


def get_price(item):
    return f"{sum(map(ord, item)) % 900 / 100 + 0.49:.2f}"


def get_quantity(index):
    return str(index % 3 + 1)


LAYOUTS = {
    "ragged": lambda b: b,
    "padded": pad_rows,
    "padded with NULL": lambda b: pad_rows(b, "NULL"),
    "padded, header": lambda b: [build_header(b), *pad_rows(b)],
    "padded by R": lambda b: [build_header(b, "V"), *pad_rows(b)],
    "padded, counted": lambda b: [["Item(s)", *build_header(b)]] + [[len(r), *r] for r in b],
    "ragged, ids": lambda b: [[f"T{index + 1}00", *row] for index, row in enumerate(b)],
    "ragged, ids, short header": lambda b: (
        [["TID", "Items"]] + [[index + 1, *row] for index, row in enumerate(b)]
    ),
    "padded, ids, dates": lambda b: (
        [["Receipt", "Date", *build_header(b, "Product")]]
        + [[index + 500, get_date(index), *row] for index, row in enumerate(pad_rows(b))]
    ),
    "ragged, dates": lambda b: [[get_date(index), *row] for index, row in enumerate(b)],
    "long": lambda b: to_long(b, "order_id,product_id", lambda index, i: [index + 1, i]),
    "long, scattered": lambda b: interleave_orders(
        to_long(b, "TID,Item", lambda index, i: [index * 7 % 1009, i])
    ),
    "long, item first": lambda b: to_long(
        b, "Diagnosis,Patient", lambda index, i: [i, f"P{index}"]
    ),
    "long, plural": lambda b: to_long(
        b, "TransactionNo,Items,Date", lambda index, i: [index, i, get_date(index)]
    ),
    "long, no header": lambda b: to_long(b, "", lambda index, i: [index + 1001, i]),
    "long, no header, small ids": lambda b: to_long(b, "", lambda index, i: [index + 1, i]),
    "long, no header, more": lambda b: to_long(
        b,
        "",
        lambda index, i: [
            get_date(index),
            f"R-{index:04d}",
            i,
            get_quantity(index + len(i)),
            get_price(i),
        ],
    ),
    "long, other language": lambda b: to_long(
        b, "Tilaus,Tuote,Hinta", lambda index, i: [index + 1001, i, get_price(i)]
    ),
    "long, German": lambda b: to_long(
        b,
        "Datum,Belegnummer,Artikel,Preis",
        lambda index, i: [get_date(index), index, i, get_price(i).replace(".", ",")],
    ),
    "long, retail": lambda b: to_long(
        b,
        "CustomerID,InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,Country",
        lambda index, i: [
            index % 4,
            index + 536365,
            f"S{i.encode().hex()}",
            i,
            get_quantity(index),
            get_date(index),
            get_price(i),
            "UK",
        ],
    ),
    "long, numbered lines": lambda b: [
        [n or "id", *row]
        for n, row in enumerate(to_long(b, "Order ID,Product Name", lambda index, i: [index, i]))
    ],
    "long, pandas index": lambda b: [
        [n - 1 if n else "", *row]
        for n, row in enumerate(to_long(b, "cart,sku", lambda index, i: [index, i]))
    ],
    "long, Instacart": lambda b: to_long(
        b,
        "order_id,product_id,add_to_cart_order,reordered",
        lambda index, i: [index + 1, i, b[index].index(i) + 1, index % 2],
    ),
    "long, ids once": lambda b: to_long(
        b, "Order,Item", lambda index, i: [index + 1 if i == b[index][0] else "", i]
    ),
    "joined": lambda b: to_joined(b, "Order,Items", "; "),
    "joined, bars": lambda b: to_joined(b, "user,tags", "|"),
    "joined, singular": lambda b: to_joined(b, "Transaction_ID,Product", ";"),
    "joined, line breaks": lambda b: to_joined(b, "Order,Items", "\n"),
    "joined, no header": lambda b: to_joined(b, "", "|"),
    "joined, other language": lambda b: to_joined(b, "Tilaus,Tuotteet", "; "),
    "joined, lists": lambda b: (
        [["Date", "Customer", "Product", "Total"]]
        + [
            [get_date(index), f"C{index % 4}", repr(row), get_price(row[0])]
            for index, row in enumerate(b)
        ]
    ),
    "joined, alone": lambda b: [["Items"]] + [["; ".join(row)] for row in b],
    "wide, 0/1": lambda b: to_wide(b, lambda _: 1, 0),
    "wide, booleans": lambda b: to_wide(b, lambda _: True, False),
    "wide, floats, index": lambda b: to_wide(
        b, lambda _: "1.0", "0.0", [""], lambda index: [index]
    ),
    "wide, t/?": lambda b: to_wide(b, lambda _: "t", "?"),
    "wide, yes/no, names": lambda b: to_wide(
        b, lambda _: "Yes", "No", ["Name"], lambda index: [f"Ann {index}"]
    ),
    "wide, x": lambda b: to_wide(b, lambda _: "x", "", ["Order"], lambda index: [index + 1]),
    "wide, quantities": lambda b: to_wide(b, get_quantity, 0),
    "wide, quantities, gaps": lambda b: to_wide(
        b, get_quantity, "", ["Tilaus"], lambda index: [index + 1001]
    ),
    "wide, more": lambda b: to_wide(
        b,
        get_quantity,
        0,
        ["Invoice", "Date", "Total"],
        lambda index: [index + 1, get_date(index), f"{index}.50"],
    ),
}
TITLES = [
    [],
    [["Sales report, March 2024"], []],
    [["Baskets export"]],
    [["Exported by", "Tilda"], ["Generated:", "2024-03-31 10:15"], []],
]


def save_rows(rows, path, rng, separator):
    if separator is None:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(
                [int(c) if isinstance(c, str) and c.isdigit() and c[0] != "0" else c for c in row]
            )
        book.save(path)
        return
    with open(path, "w", encoding=rng.choice(["utf-8", "utf-8-sig"]), newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)


def write_case(layout, seed, directory):
    """Write a file, and return it with the baskets that it holds."""
    rng = random.Random(f"{layout} {seed}")
    baskets = draw_baskets(rng, list(VOCABULARIES.values())[seed % 4], rng.choice([6, 12, 80]))
    rows = LAYOUTS[layout](baskets)
    if rng.random() < 0.3:
        rows = [[f" {cell} " if cell != "" else "" for cell in row] for row in rows]
    if rng.random() < 0.3:
        rows = [*rows[:3], [], *rows[3:], [""] * len(rows[0])]
    separator = rng.choice([",", ",", ";", "\t", None])
    path = directory / ("baskets.csv" if separator else "baskets.xlsx")
    save_rows(rng.choice(TITLES) + rows, path, rng, separator)
    return path, [set(basket) for basket in baskets]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_shape_is_inferred(layout, tmp_path):
    for seed in range(4):
        path, baskets = write_case(layout, seed, tmp_path)
        with warnings.catch_warnings(action="ignore"):
            assert to_item_sets(read_baskets(path)) == baskets, seed
