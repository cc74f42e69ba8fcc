import pytest
from support.trees import DEPRESSION, FLU, ITEMS, MENTAL, MOOD, TREE, build_rated_tree

from orangecontrib.privacy.core.data.transactions import Item
from orangecontrib.privacy.core.hierarchy import editing
from orangecontrib.privacy.core.hierarchy.tree import Node, SensitivityTree
from orangecontrib.privacy.core.hierarchy.validation import (
    UnmatchedNode,
    find_unmatched_nodes,
    validate_nodes,
)
from orangecontrib.privacy.core.utils.errors import PrivacyError


@pytest.mark.parametrize(
    ("typed", "intended"),
    [
        (Node("sex", (), "Femal"), Node("sex", (), "Female")),
        (Node("sex", (), "Mael"), Node("sex", (), "Male")),
        (Node("sxe"), Node("sex")),
        (Node("sec", (), "Female"), Node("sex", (), "Female")),
        (Node("", (), "Female"), Node("sex", (), "Female")),
        (Node("Female"), Node("sex", (), "Female")),
        (Node("", (), "sex"), Node("sex")),
        (Node("code", (), "7"), Node("code", (), "007")),
        (Node("", (), "whisky"), Node("", (), "whiskey")),
    ],
)
def test_misspelt_name_is_rejected_with_its_nearest_match(typed, intended):
    items = [*ITEMS, Item("code", "007"), Item("code", "170"), Item("", "whiskey")]
    tree = build_rated_tree(typed)
    assert find_unmatched_nodes(tree, items) == [UnmatchedNode(typed, intended, True)]
    with pytest.raises(PrivacyError, match=intended.path[-1]):
        validate_nodes(tree, items)
    assert editing.replace_node(tree, typed, intended) == build_rated_tree(intended)


def test_misspelt_member_or_name_of_a_rated_group():
    member = editing.rename_node(TREE, DEPRESSION, "Depresion")
    (unmatched,) = find_unmatched_nodes(member, ITEMS)
    assert unmatched.dangerous
    assert editing.replace_node(member, unmatched.node, unmatched.nearest) == TREE
    empty_group = SensitivityTree({DEPRESSION: {}, Node("dx", ("Mood",)): {"Privacy": 9}})
    assert find_unmatched_nodes(empty_group, ITEMS) == [
        UnmatchedNode(Node("dx", ("Mood",)), MOOD, True)
    ]


@pytest.mark.parametrize(
    ("rated", "typed", "is_misspelt"),
    [
        ("Formerly married", "Formerly maried", True),
        ("Mental", "Mental.", True),
        ("Mental", "Metnal", True),
        ("Type 1 diabetes", "Type 2 diabetes", False),
        ("Hepatitis A", "Hepatitis B", False),
        ("spouse present", "spouse not present", False),
        ("< 30", "≥ 30", False),
        ("1 - 23", "12 - 3", False),
    ],
)
def test_a_value_in_a_misspelt_group(rated, typed, is_misspelt):
    group = Node("dx", (rated,))
    nodes = {group: {"Privacy": 9}, group._replace(value="Anxiety"): {}}
    tree = SensitivityTree({**nodes, Node("dx", (typed,), "Flu"): {}})
    assert (
        find_unmatched_nodes(tree, ITEMS)
        == [UnmatchedNode(Node("dx", (typed,)), group, True, True)] * is_misspelt
    )
    assert (
        find_unmatched_nodes(
            editing.set_ratings(tree, {Node("dx", (typed,)): {"Privacy": 0}}), ITEMS
        )
        == []
    )


def test_empty_rated_group_is_rejected():
    tree = SensitivityTree({MENTAL: {"Privacy": 9}, Node("dx", (), "Depression"): {}})
    with pytest.raises(PrivacyError, match="the empty group “dx › Mental”"):
        validate_nodes(tree, ITEMS)
    assert len(validate_nodes(tree, [Item("sex", "Male")])) == 1


def test_absent_values_are_reported_but_not_rejected():
    assert len(validate_nodes(build_rated_tree(Node("dx", (), "Measles")), ITEMS)) == 1
    both_rated = SensitivityTree({Node("dx", (), "Flux"): {"Privacy": 7}, FLU: {"Privacy": 0}})
    assert len(validate_nodes(both_rated, ITEMS)) == 1
    assert len(validate_nodes(TREE, [])) > 0


def test_nodes_in_a_numeric_column_are_not_checked():
    tree = build_rated_tree(Node("age"), Node("age", ("0-9",)), Node("age", ("0-9",), "7"))
    assert find_unmatched_nodes(tree, ITEMS, ["Age"]) == []


def test_misspelt_numeric_column_is_rejected():
    with pytest.raises(PrivacyError, match="nearest: “salary”"):
        validate_nodes(build_rated_tree(Node("salery")), ITEMS, ["salary"])
