import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support.trees import (
    ANXIETY,
    DEPRESSION,
    FLU,
    ITEMS,
    MENTAL,
    MOOD,
    TREE,
    build_rated_tree,
    generate_trees,
    list_values,
    map_item_ratings,
)

from orangecontrib.privacy.core.hierarchy import editing
from orangecontrib.privacy.core.hierarchy.tree import Node
from orangecontrib.privacy.core.utils.errors import PrivacyError


@given(generate_trees(repeats=False), st.data())
def test_grouping_and_ungrouping_change_no_rating(tree, data):
    assume(list_values(tree))
    attribute = data.draw(st.sampled_from(list_values(tree))).attribute
    candidates = [
        n for n in [*tree.list_branches(), *tree.nodes] if n.attribute == attribute and n.parent
    ]
    candidates += [n for n in list_values(tree) if n.attribute == attribute]
    selected = data.draw(st.lists(st.sampled_from(candidates), min_size=1, unique=True))
    new = editing.propose_group(tree, selected, "New")
    edits = [
        lambda: editing.create_group(tree, selected, new),
        lambda: editing.dissolve_groups(tree, [node for node in selected if node.is_group]),
        lambda: editing.promote_values(
            tree, [node for node in selected if node.value and node.groups]
        ),
    ]
    for edit in edits:
        assert map_item_ratings(edit()) == map_item_ratings(tree)


def test_move_rename_and_remove():
    moved = editing.move_nodes(TREE, [FLU], MOOD)
    assert moved.get_rating_source(FLU.item, "Privacy") == (9, ("dx", "Mental"))
    assert editing.move_nodes(TREE, [MOOD], Node("dx")).get_groups(DEPRESSION.item) == ("Mood",)
    assert MENTAL not in editing.move_nodes(TREE, [MOOD, ANXIETY], Node("dx")).nodes
    renamed = editing.rename_node(TREE, MENTAL, "Mind")
    assert renamed.get_rating_source(DEPRESSION.item, "Privacy") == (9, ("dx", "Mind"))
    assert list(editing.remove_nodes(TREE, [MENTAL]).nodes) == [Node("dx")]
    with pytest.raises(PrivacyError, match="inside itself"):
        editing.move_nodes(TREE, [MENTAL], MOOD)
    with pytest.raises(PrivacyError, match="one column"):
        editing.move_nodes(TREE, [Node("sex", (), "Male")], MOOD)


def test_assigning_groups_preserves_ratings():
    tree = editing.assign_groups(TREE, "dx", {"Depression": ("D",), "Flu": ("F",)})
    assert tree.get_groups(DEPRESSION.item) == ("D",)
    assert tree.rate_items(ITEMS).tolist() == TREE.rate_items(ITEMS).tolist()


def test_dimensions_are_added_renamed_and_removed():
    tree = editing.set_ratings(editing.set_dimension(TREE, None, "Legal"), {FLU: {"Legal": 2}})
    tree = editing.set_dimension(tree, "Legal", "Law")
    assert tree.nodes[FLU] == {"Law": 2}
    assert editing.set_dimension(tree, "Law", None).dimensions == TREE.dimensions
    with pytest.raises(PrivacyError, match="already"):
        editing.set_dimension(tree, None, "ethics")


def test_clearing_a_rating_keeps_the_value_listed():
    cleared = editing.set_ratings(build_rated_tree(FLU), {FLU: {"Privacy": None}})
    assert cleared.nodes == {FLU: {}}
    assert FLU not in editing.set_ratings(TREE, {FLU: {"Privacy": None}}).nodes
    assert FLU in editing.set_ratings(TREE, {FLU: {}}).nodes
