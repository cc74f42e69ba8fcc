from hypothesis import given
from support.trees import (
    DEPRESSION,
    ITEMS,
    TREE,
    compute_inherited_ratings,
    generate_trees,
    list_values,
)

from orangecontrib.privacy.core.data.transactions import Item
from orangecontrib.privacy.core.hierarchy.tree import Node, SensitivityTree
from orangecontrib.privacy.core.hierarchy.validation import (
    find_unmatched_nodes,
)


def test_blank_inherits_and_zero_overrides():
    assert TREE.rate_items(ITEMS).tolist() == [[9, 1], [9, 0], [3, 1], [0, 0], [0, 0]]
    assert TREE.get_rating_source(DEPRESSION.item, "Privacy") == (9, ("dx", "Mental"))
    assert TREE.get_rating_source(Item("sex", "Male"), "Privacy") is None
    assert TREE.get_groups(DEPRESSION.item) == ("Mental", "Mood")
    assert SensitivityTree().rate_items([]).shape == (0, 2)


@given(generate_trees())
def test_inheritance_agrees_with_brute_force(tree):
    for node in list_values(tree):
        expected = [compute_inherited_ratings(tree, node).get(name, 0) for name in tree.dimensions]
        assert tree.rate_items([node.item]).tolist() == [expected]


def test_case_and_spaces_match_unless_both_spellings_are_named():
    assert TREE.rate_items([Item(" DX", "depression\u00a0")]).tolist() == [[9, 1]]
    both = SensitivityTree({Node("g", (), "aa"): {"Privacy": 5}, Node("g", (), "AA"): {}})
    assert both.rate_items([Item("g", "aa"), Item("g", "AA")])[:, 0].tolist() == [5, 0]
    assert find_unmatched_nodes(both, [Item("g", "Aa")])[0].dangerous
