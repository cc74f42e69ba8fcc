"""Brute-force reference implementations, and Hypothesis strategies for small data sets."""

from fractions import Fraction
from itertools import combinations

import numpy as np
from hypothesis import strategies as st

from orangecontrib.privacy.core.data.transactions import Item, Transactions, build_incidence


def build_transactions(rows, names=None):
    """Build baskets from lists of item names, or from strings with one letter per item."""
    names = sorted({name for row in rows for name in row}) if names is None else list(names)
    pairs = [(index, names.index(name)) for index, row in enumerate(rows) for name in row]
    row, item = np.array(pairs, dtype=int).reshape(-1, 2).T
    items = tuple(Item("", name) for name in names)
    return Transactions(items, build_incidence(row, item, (len(rows), len(names))))


def to_row_sets(data):
    """Return each row of the transactions `data` as a set of item labels."""
    labels = [item.label for item in data.items]
    return [frozenset(labels[i] for i in np.flatnonzero(row)) for row in data.matrix.toarray()]


def to_rule_sets(rules):
    """Return each rule as (antecedent, consequent), both sets of item labels."""

    def to_label_sets(members):
        return [frozenset(rules.items[i].label for i in row if i >= 0) for row in members]

    return list(
        zip(to_label_sets(rules.left_members), to_label_sets(rules.right_members), strict=True)
    )


def iterate_subsets(items):
    for size in range(1, len(items) + 1):
        yield from map(frozenset, combinations(sorted(items), size))


def find_strong_rules(rows, support, confidence):
    """Return {(antecedent, consequent): support count} for `rows`, which are sets of labels."""
    counts = {}
    for row in rows:
        for itemset in iterate_subsets(row):
            counts[itemset] = counts.get(itemset, 0) + 1
    support, confidence = Fraction(str(support)), Fraction(str(confidence))
    return {
        (left, itemset - left): count
        for itemset, count in counts.items()
        if count >= support * len(rows)
        for left in iterate_subsets(itemset)
        if left != itemset and count >= confidence * counts[left]
    }


def is_specific_form(rule, general):
    return any(left <= rule[0] and right <= rule[1] for left, right in general)


@st.composite
def small_tables(draw, max_rows=24):
    """Strategy for categorical transactions with a few unknown cells."""
    sizes = draw(st.lists(st.integers(1, 3), min_size=2, max_size=4))
    items = [Item(f"c{c}", f"v{v}") for c, size in enumerate(sizes) for v in range(size)]
    offsets = np.cumsum([0, *sizes])
    row = st.tuples(
        *(
            st.sampled_from([*range(offsets[c], offsets[c + 1])] * 3 + [-1])
            for c in range(len(sizes))
        )
    )
    rows = draw(st.lists(row, min_size=1, max_size=max_rows))
    return Transactions.from_cells(items, np.array(rows))


def small_baskets(max_rows=24):
    rows = st.lists(st.sets(st.sampled_from("abcdef")), min_size=1, max_size=max_rows)
    return rows.map(lambda rows: build_transactions(rows, "abcdef"))


small_data = st.one_of(small_tables(), small_baskets())
supports = st.sampled_from([0.05, 0.1, 0.2, 0.3, 0.5])
confidences = st.sampled_from([0.3, 0.5, 0.6, 0.75, 0.9, 1.0])
