"""Irregular files give the baskets of a clean one, or a warning that names the cause."""

import random
import warnings

import openpyxl
import pytest
from support.baskets import build_table_from_sets, to_item_sets

from orangecontrib.privacy import PrivacyError, read_baskets, write_baskets

FOODS = ["apples", "butter", "dill", "eggs", "flour", "honey", "jam", "kale", "milk", "oats"]
_random = random.Random(5)
BASKETS = [_random.sample(FOODS, _random.randint(1, 5)) for _ in range(60)]


def format_lines(format_row):
    return "".join(format_row(index, basket) + "\n" for index, basket in enumerate(BASKETS))


def format_orders(header, format_row, baskets=BASKETS):
    rows = (
        f"{format_row(index, item)},{item}\n"
        for index, basket in enumerate(baskets)
        for item in basket
    )
    return f"{header},Item\n" + "".join(rows)


CLEAN = format_lines(lambda _, basket: ",".join(basket))


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, **options):
        (tmp_path / "b.csv").write_text(text, encoding="utf-8")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            table = read_baskets(tmp_path / "b.csv", **options)
        return to_item_sets(table), " ".join(str(warning.message) for warning in caught)

    return read_text


VARIANTS = {
    "footer": (CLEAN + "\nExported on 3 March 2024\n", ""),
    "bullets": (format_lines(lambda _, b: "- " + ", ".join(b)), ""),
    "numbered": (format_lines(lambda index, b: f"{index + 1}. " + ", ".join(b)), ""),
    "labelled": (format_lines(lambda index, b: f"T{index + 1}: " + ", ".join(b)), ""),
    "sets": (format_lines(lambda _, b: "{" + ", ".join(b) + "}"), ""),
    "lists": (format_lines(lambda _, b: repr(b)), ""),
    "tills": (
        format_orders("Till,Receipt", lambda index, _: f"{index % 3},{index // 3}"),
        "values in “Till”",
    ),
    "customers": (
        format_orders("Receipt,Customer", lambda index, _: f"{index % 30},C{index}"),
        "values in “Customer”",
    ),
    "one till each": (format_orders("Till,Receipt", lambda index, _: f"{index % 3},{index}"), ""),
    "marketplace": (format_orders("Order,Shop", lambda index, item: f"{index},S{len(item)}"), ""),
    "floats": (
        format_orders("Order", lambda index, item: f"{index + 1}{'.0' * (len(item) % 2)}"),
        "",
    ),
    "subtotals": (
        format_orders("Order", lambda index, _: index + 1).replace("\n2,", "\n1 Total,\n2,", 1),
        "",
    ),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_reads_as_the_clean_file(read_text, name):
    text, warning = VARIANTS[name]
    baskets, message = read_text(text)
    assert baskets == list(map(set, BASKETS))
    assert warning in message if warning else not message


@pytest.mark.parametrize(
    "text, cause, options",
    [
        ("Einkäufe\n" + CLEAN, "title_rows=1", {"title_rows": 1}),
        ("First,Second\ntea,milk\nmilk\ntea\n", "title or a header", None),
        (format_lines(lambda i, b: [";", ",", ", ", "; "][i % 4].join(b)), "one separator", None),
        (format_lines(lambda i, b: (";" if i % 7 else ",").join(b)), "one separator", None),
        (format_lines(lambda _, b: "、".join(b)), "one separator", {"separator": "、"}),
        (format_orders("order", lambda i, _: i + 1).replace(",", " "), "Space", {"separator": " "}),
    ],
    ids=range(6),
)
def test_undecided_layouts_name_the_option(read_text, text, cause, options):
    with pytest.raises(PrivacyError, match=cause):
        read_text(text)
    if options:
        assert read_text(text, **options) == (list(map(set, BASKETS)), "")


def test_scope_conflict_beyond_the_sample(read_text):
    baskets = BASKETS * 80
    text = format_orders(
        "Till,Receipt", lambda index, _: f"{index // 2400},{index % 2400}", baskets
    )
    assert read_text(text)[0] == list(map(set, baskets))
    assert len(read_text(text, columns={"Till": "skip"})[0]) == 2400


def test_commas_in_names_stay(read_text):
    sized = [[f"{i}, large" if i in ("eggs", "milk") else i for i in b] for b in BASKETS]
    assert read_text("".join(";".join(b) + "\n" for b in sized)) == (list(map(set, sized)), "")
    assert read_text("a;b\nb;a,b\n", separator=";")[0] == [{"a", "b"}, {"b", "a,b"}]


@pytest.mark.parametrize("names", [("a、b", "a", "b"), ("- a", "- b", "- c"), ("{a", "b}", "{c}")])
def test_names_that_look_like_lists_round_trip(tmp_path, names):
    baskets = [set(names[:2]), set(names), {names[2]}, {names[0]}] * 3
    write_baskets(build_table_from_sets(baskets), tmp_path / "b.csv")
    assert to_item_sets(read_baskets(tmp_path / "b.csv")) == baskets


def test_opening_a_workbook_can_be_cancelled(tmp_path, monkeypatch):
    def cancel_task(_done):
        raise KeyError("cancelled")

    book = openpyxl.Workbook()
    book.active.append(FOODS)
    book.save(tmp_path / "b.xlsx")
    monkeypatch.setattr(openpyxl.Workbook, "worksheets", property(lambda _: pytest.fail("loaded")))
    with pytest.raises(KeyError, match="cancelled"):
        read_baskets(tmp_path / "b.xlsx", progress=cancel_task)
