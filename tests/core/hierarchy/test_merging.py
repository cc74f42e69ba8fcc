import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.trees import (
    FLU,
    ITEMS,
    MENTAL,
    TREE,
    generate_trees,
    map_item_ratings,
)

from orangecontrib.privacy.core.hierarchy import editing, merging
from orangecontrib.privacy.core.hierarchy.tree import Node, SensitivityTree
from orangecontrib.privacy.core.hierarchy.validation import (
    find_unmatched_nodes,
)


@given(st.lists(generate_trees(), min_size=2, max_size=3), st.sampled_from(["highest", "mean"]))
def test_merging_aggregates_effective_ratings(versions, how):
    template = versions[0]
    raters = [template]
    for other in versions[1:]:
        ratings = list(other.nodes.values())
        nodes = {
            n: ratings[at % len(ratings)] if ratings else {} for at, n in enumerate(template.nodes)
        }
        raters.append(SensitivityTree(nodes))
    for item, pooled in map_item_ratings(merging.merge_trees(raters, how)).items():
        rater_ratings = [map_item_ratings(rater)[item] for rater in raters]
        for name in set().union(*rater_ratings):
            samples = [ratings[name] for ratings in rater_ratings if name in ratings]
            expected = max(samples) if how == "highest" else np.mean(samples)
            assert pooled[name] == pytest.approx(expected, abs=1e-4)


def test_merging_across_other_groups_and_spellings():
    other = SensitivityTree(
        {
            Node("DX", ("Long",)): {"privacy": 10},
            Node("DX", ("Long",), "depression"): {},
            Node("DX", (), "flu"): {"privacy": 0},
        }
    )
    for raters in ([TREE, other], [other, TREE]):
        assert merging.merge_trees(raters).rate_items(ITEMS[:3])[:, 0].tolist() == [10, 9, 3]
        mean = merging.merge_trees(raters, "mean")
        assert mean.rate_items(ITEMS[:3])[:, 0].tolist() == [9.5, 9, 1.5]
        assert find_unmatched_nodes(mean, ITEMS) == []


@given(generate_trees(), generate_trees())
def test_rebasing_an_unedited_tree_gives_the_new_version(old, new):
    assert merging.rebase_tree(old, old, new) == new


def test_rebasing_preserves_edits():
    edited = editing.set_ratings(TREE, {FLU: {"Privacy": 5}, MENTAL: {"Privacy": 8}})
    tree = merging.rebase_tree(edited, TREE, editing.set_ratings(TREE, {MENTAL: {"Ethics": 6}}))
    assert tree.rate_items(ITEMS[:3]).tolist() == [[8, 6], [8, 0], [5, 1]]
