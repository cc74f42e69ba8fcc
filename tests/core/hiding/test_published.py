"""Each published method on an example small enough to follow on paper."""

import numpy as np
import pytest
from support.brute import build_transactions

from orangecontrib.privacy.core.data.itemsets import pad_itemsets
from orangecontrib.privacy.core.data.transactions import Item, Transactions
from orangecontrib.privacy.core.hiding.options import HidingOptions
from orangecontrib.privacy.core.hiding.problem import HidingProblem
from orangecontrib.privacy.core.hiding.registry import METHODS
from orangecontrib.privacy.core.intervals import Intervals
from orangecontrib.privacy.core.mining.lattice import mine_rules
from orangecontrib.privacy.core.rules.ruleset import Rules
from orangecontrib.privacy.core.rules.thresholds import Thresholds
from orangecontrib.privacy.core.utils.errors import PrivacyError
from orangecontrib.privacy.core.utils.progress import ignore_progress


def parse_rules(data, texts):
    """Parse rules written as "ab>c", with one letter for each value."""
    names = [item.value for item in data.items]
    sides = [[[names.index(name) for name in side] for side in text.split(">")] for text in texts]
    return Rules.from_sides(data.items, *map(pad_itemsets, zip(*sides, strict=True))).recount(data)


def run_method(name, data, rules, support, confidence, margin=0, **options):
    method, thresholds = METHODS[name], Thresholds(support, confidence)
    options = HidingOptions(name, margin=margin, **options)
    original = mine_rules(data, thresholds)
    problem = HidingProblem(data, parse_rules(data, rules), thresholds, original, options)
    result = method.run(problem, ignore_progress)
    assert method.verify(result, data, ignore_progress).startswith(f"{len(rules)} of the rules")
    assert not method.verify(result, result.released, ignore_progress)
    return result.released


def format_rows(data):
    """Format each row as a word, with an unknown basket item in upper case."""
    held = data.matrix.toarray()
    unknown = np.zeros_like(held) if data.unknown is None else data.unknown.toarray()
    return [
        "".join(
            item.value * int(certain) + item.value.upper() * int(maybe)
            for item, certain, maybe in zip(data.items, *row, strict=True)
        )
        for row in zip(held, unknown, strict=True)
    ]


def format_hidden_rows(method, rows, *args, **options):
    return " ".join(
        format_rows(run_method(method, build_transactions(rows.split()), *args, **options))
    )


def test_gih_blanks_the_best_supported_item_in_the_shortest_rows():
    # ab is in 4 of 6 rows and must end under 3. b (5 rows) is better supported than a (4).
    assert (
        format_hidden_rows("gih", "abcd ab abc abd b c", ["a>b"], 0.5, 0.5) == "abcd aB aBc abd b c"
    )


def test_gih_goes_further_with_a_margin():
    # 50% less two fifths is 30%, or 1.8 rows, so one row may stay.
    rows = format_hidden_rows("gih", "abcd ab abc abd b c", ["a>b"], 0.5, 0.5, margin=0.4)
    assert rows == "abcd aB aBc aBd b c"


def test_gih_takes_the_longer_itemset_first_and_counts_its_blanks():
    # Two blanks take abc from 3 rows to 1, and with it ab.
    assert format_hidden_rows("gih", "abc abc abc b", ["a>b", "ab>c"], 0.5, 0.5) == "aBc aBc abc b"


def test_cr_blanks_the_consequent():
    # a → b has 4/5. Under 60% means 2/5, since 3/5 still reaches it.
    assert format_hidden_rows("cr", "abcd ab abc abd a", ["a>b"], 0.2, 0.6) == "abcd aB aBc abd a"


def test_cr2_makes_the_antecedent_possible_in_rows_that_nearly_hold_it():
    # ab → c has 3/3. Under 70% needs 3/5. Row ac holds the consequent, and d is furthest off.
    data = build_transactions(["abc", "abc", "abc", "d", "ac", "a", "bd"])
    released = run_method("cr2", data, ["ab>c"], 0.2, 0.7)
    assert format_rows(released) == ["abc", "abc", "abc", "d", "ac", "aB", "Abd"]
    ranges = Intervals.of(parse_rules(data, ["ab>c"]), released)
    assert (ranges.min_confidence[0], ranges.max_confidence[0]) == (3 / 5, 1)
    assert ranges.certain.confidence[0] == 1


def test_cr2_blanks_the_other_value_in_a_table():
    items = [Item("x", "a"), Item("x", "b"), Item("y", "c"), Item("y", "d")]
    data = Transactions.from_cells(items, np.array([[0, 2], [0, 2], [1, 2], [1, 3], [1, 3]]))
    assert format_rows(run_method("cr2", data, ["a>c"], 0.2, 0.7)) == ["ac", "ac", "bc", "d", "bd"]


def test_cr2_says_when_it_runs_out_of_rows():
    with pytest.raises(PrivacyError, match="a → b: too few rows lack the consequent"):
        format_hidden_rows("cr2", "ab ab ab b c", ["a>b"], 0.2, 0.7)


@pytest.mark.parametrize("method", ["cr", "cr2"])
def test_itemsets_have_no_confidence_to_lower(method):
    data = build_transactions(["ab", "ab", "c"])
    itemsets = mine_rules(data, Thresholds(0.5, None))
    with pytest.raises(PrivacyError, match="itemsets have none"):
        METHODS[method].run(
            HidingProblem(data, itemsets, Thresholds(0.5, None), itemsets), ignore_progress
        )


# Counts: a 5, b 5, c 4, d 3. Rows 1 and 3 hold both abd and acd, and row 4 only abd.
SHOP = "abcd abc abcd abd abc"
PATTERNS = ["ab>d", "ac>d"]


def test_naive_removes_every_item_but_leaves_no_row_empty():
    # b (4 rows) outlasts a (3) in the row that holds nothing else.
    assert format_hidden_rows("naive", "abc ab abd b", ["a>b"], 0.2, 0.5) == "c b d b"


def test_naive_removes_a_pattern_of_one_item_even_from_a_row_of_one():
    assert format_rows(run_method("naive", build_transactions(["a", "ab"]), [">a"], 0.5, None)) == [
        "",
        "b",
    ]


def test_minfia_removes_the_least_frequent_item():
    assert format_hidden_rows("minfia", SHOP, PATTERNS, 0.2, 0.5) == "abc abc abc ab abc"


def test_maxfia_removes_the_most_frequent_item():
    assert format_hidden_rows("maxfia", SHOP, PATTERNS, 0.2, 0.5) == "bcd abc bcd bd abc"


def test_psi_spares_the_rows_of_high_conflict():
    # Of abd's three rows one is spared, and row 4 goes first. Of acd's two, one is spared.
    rows = format_hidden_rows("minfia", SHOP, PATTERNS, 0.2, 0.5, disclosure=0.5)
    assert rows == "abc abc abcd ab abc"


def test_iga_removes_the_rarest_item_that_the_group_shares():
    # abc and abd share a (4 rows) and b (3). MinFIA would take c and d, which costs one more.
    assert format_hidden_rows("iga", "abcd abc abd a", ["ab>c", "ab>d"], 0.2, 0.5) == "acd ac ad a"


def test_iga_puts_a_pattern_in_its_larger_group():
    # ab shares b with two patterns, and the rarer a with only one.
    rows = format_hidden_rows("iga", "ab bc bd ae b", ["a>b", "c>b", "d>b", "e>a"], 0.2, 0.5)
    assert rows == "a c d e b"


def test_iga_spares_the_rows_of_low_conflict():
    assert (
        format_hidden_rows("iga", SHOP, PATTERNS, 0.2, 0.5, disclosure=0.5) == "abc abc abc abd abc"
    )


def test_intervals_of_a_table_with_blanks():
    items = [Item("x", "a"), Item("x", "b"), Item("y", "c"), Item("y", "d")]
    cells = [[0, 2], [0, -1], [-1, 2], [0, 3], [0, 3], [-1, 3], [1, 2], [1, -1]]
    data = Transactions.from_cells(items, np.array(cells))
    ranges = Intervals.of(parse_rules(data, ["a>c"]), data)
    assert (ranges.min_support[0], ranges.max_support[0]) == (1 / 8, 3 / 8)
    assert (ranges.min_confidence[0], ranges.max_confidence[0]) == (1 / 6, 3 / 4)
