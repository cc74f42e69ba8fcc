from itertools import combinations

import numpy as np
import pytest

from orangecontrib.privacy.core.data.transactions import Item, Transactions
from orangecontrib.privacy.core.hierarchy.tree import Node, SensitivityTree
from orangecontrib.privacy.core.mining.lattice import mine_rules
from orangecontrib.privacy.core.rulemap import graph, matrix, navigator, redundancy
from orangecontrib.privacy.core.rulemap.index import RuleFilter, RuleIndex, Selector
from orangecontrib.privacy.core.rulemap.redundancy import find_redundant_rules
from orangecontrib.privacy.core.rules.thresholds import Thresholds
from orangecontrib.privacy.core.scoring.functions import score_rules

ITEMS = [Item(column, value) for column in "abcde" for value in "xyz"]
TREE = SensitivityTree(
    {
        Node("a", ("low",)): {"Privacy": 8},
        Node("a", ("low",), "x"): {},
        Node("a", ("low",), "y"): {"Privacy": 5},
        Node("b"): {"Privacy": 2},
    }
)


def build_index(seed=0, confidence=0.5):
    cells = np.random.default_rng(seed).choice(3, (30, 5), p=[0.6, 0.3, 0.1]) + 3 * np.arange(5)
    rules = mine_rules(Transactions.from_cells(ITEMS, cells), Thresholds(0.06, confidence))
    ratings = TREE.rate_items(rules.items)
    return RuleIndex(
        rules,
        tuple(map(TREE.locate_item, rules.items)),
        ratings[:, 0],
        np.arange(len(rules)),
        score_rules(rules, ratings)[:, 0],
        rules.support,
        rules.confidence,
        rules.lift,
    )


def list_sides(index):
    """Return the antecedent and the consequent of each rule as sets of item indices."""
    pairs = zip(index.rules.left, index.rules.right, strict=True)
    return [(set(index.get_members(left)), set(index.get_members(right))) for left, right in pairs]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("confidence", [0.5, None])
def test_redundancy_agrees_with_brute_force(seed, confidence, monkeypatch):
    monkeypatch.setattr(redundancy, "_RULES_PER_BATCH", 10**seed)
    index = build_index(seed, confidence)
    index = index[np.random.default_rng(seed).random(len(index)) < 0.7]  # some subsets are missing
    pairs, strength, score = list_sides(index), index.confidence, index.sensitivity

    def is_more_general(a, b):
        return a[0] < b[0] and a[1] == b[1] if confidence else a[1] < b[1]

    is_as_strong = np.greater_equal if confidence else np.equal
    expected = [
        any(
            is_more_general(other, rule)
            and is_as_strong(strength[j], strength[i])
            and score[j] >= score[i]
            for j, other in enumerate(pairs)
        )
        for i, rule in enumerate(pairs)
    ]
    assert any(expected)
    assert find_redundant_rules(index.rules, strength, score).tolist() == expected


def test_filter_applies_bounds_and_matches_group_names():
    index = build_index()
    expected = [
        bool((left | right) & {0, 1}) and 6 in left | right and confidence >= 0.75
        for (left, right), confidence in zip(list_sides(index), index.confidence, strict=True)
    ]
    assert any(expected)
    assert index.match_filter(RuleFilter("LOW, c = x", confidence=0.75)).tolist() == expected


def test_navigator_lists_exactly_the_supersets_that_have_rules():
    index = build_index()
    itemsets = [left | right for left, right in list_sides(index)]
    navigation = navigator.follow_path(index, ["a=x", "b=x", "missing", "c=x"])
    assert navigation.path == (0, 3)
    assert sorted(navigation.rules) == [
        rule for rule, itemset in enumerate(itemsets) if itemset >= {0, 3}
    ]
    assert itemsets[navigation.rules[0]] == {0, 3}
    last = navigation.steps[-1]
    counts = {item: sum(itemset >= {0, 3, item} for itemset in itemsets) for item in range(6, 15)}
    actual = dict(zip(last.items.tolist(), last.histograms.sum(axis=1).tolist(), strict=True))
    assert actual == {item: count for item, count in counts.items() if count}


def test_matrix_expands_groups_and_counts_each_rule_once_per_cell(monkeypatch):
    monkeypatch.setattr(matrix, "_RULES_PER_BATCH", 100)
    index = build_index()
    assert [header.label for header in matrix.build_matrix(index, [], []).rows][:2] == ["a", "b"]
    table = matrix.build_matrix(index, [("a", ""), ("a", "low", "")], [("b", "")])
    top = [(header.label, header.depth) for header in table.rows[:4]]
    assert top == [("a", 0), ("low", 1), ("x", 2), ("y", 2)]
    pairs = list_sides(index)
    for (row_index, column_index), count in np.ndenumerate(table.histograms.sum(axis=2)):
        row, column = table.rows[row_index], table.columns[column_index]
        expected = [bool(a & set(row.items) and b & set(column.items)) for a, b in pairs]
        assert count == sum(expected)
        assert index.match_selectors([Selector("cell", row.key, column.key)]).tolist() == expected


def test_matrix_aggregates_hidden_headers_in_an_overflow_header(monkeypatch):
    monkeypatch.setattr(matrix, "PAGE_SIZE", 2)
    index = build_index()
    rows = matrix.build_matrix(index, [], []).rows
    assert (rows[0].label, rows[2].label) == ("a", "3 more")
    assert {ITEMS[item].attribute for item in rows[2].items} == set("bcde") - {rows[1].label}
    assert len(matrix.build_matrix(index, [rows[2].toggle_key], []).rows) == 5


def test_selector_identifies_a_rule_by_its_labels():
    index = build_index()
    for rule in range(0, len(index), 37):
        assert np.flatnonzero(index.match_selectors([index.get_selector(rule)])).tolist() == [rule]
    assert not index.match_selectors(
        [Selector("rule", ("missing",), ("a=x",)), Selector("items", ("missing",))]
    ).any()


def test_graph_has_the_most_sensitive_rule_and_every_rated_item():
    index = build_index()
    selected = graph.select_rules(index, "sensitivity", 10)
    assert index.sensitivity[selected[0]] == index.sensitivity.max()
    is_drawn, is_used = index.rules[selected].count_items() > 0, index.rules.count_items() > 0
    assert (is_drawn == is_used)[index.ratings > 0].all()
    assert sorted(index.lift[graph.select_rules(index, "lift", 5)]) == sorted(index.lift)[-5:]


@pytest.mark.parametrize("rule_count", [1, 2, 25, 80])
def test_graph_nodes_do_not_overlap(rule_count):
    index = build_index()
    selected = graph.select_rules(index, "lift", rule_count)
    layout = graph.compute_layout(
        index, selected, lambda item: (60 + 9 * ITEMS.index(item), 30), (500, 300)
    )
    low, high = layout.centers - layout.node_sizes / 2, layout.centers + layout.node_sizes / 2
    assert (low >= 0).all() and (high <= layout.area).all()
    for a, b in combinations(range(len(low)), 2):
        assert (high[a] <= low[b]).any() or (high[b] <= low[a]).any()
    for node, rule in enumerate(selected, len(layout.items)):
        edges = layout.edges[layout.edges[:, 1] == node]
        linked = tuple(set(layout.items[edges[edges[:, 2] == side, 0]]) for side in (0, 1))
        assert linked == list_sides(index)[rule]
