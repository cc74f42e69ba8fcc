"""An example sensitivity tree, a strategy for random ones, and brute-force inheritance."""

from hypothesis import strategies as st

from orangecontrib.privacy.core.data.transactions import Item
from orangecontrib.privacy.core.hierarchy.tree import Node, SensitivityTree, find_cycle
from orangecontrib.privacy.core.utils.names import fold_name

MENTAL = Node("dx", ("Mental",))
MOOD = Node("dx", ("Mental", "Mood"))
DEPRESSION = Node("dx", ("Mental", "Mood"), "Depression")
ANXIETY = Node("dx", ("Mental",), "Anxiety")
FLU = Node("dx", (), "Flu")
TREE = SensitivityTree(
    {
        Node("dx"): {"Privacy": 3, "Ethics": 1},
        MENTAL: {"Privacy": 9},
        DEPRESSION: {},
        ANXIETY: {"Ethics": 0},
    }
)
ITEMS = [DEPRESSION.item, ANXIETY.item, FLU.item, Item("sex", "Female"), Item("sex", "Male")]

SPECIAL_NAMES = [
    "007",
    "NA",
    "1.0",
    "=1+1",
    "a, b",
    "x;y",
    '"q"',
    "<b>&",
    "≥ 58.5",
    "ž",
    "-",
    "a\nb",
    "?",
]
names = st.sampled_from(SPECIAL_NAMES) | st.text("abAB1 ,;'=é", min_size=1, max_size=4).map(
    str.strip
).filter(bool)
own_ratings = st.dictionaries(
    st.sampled_from(["Privacy", "Ethics", "Legal"]), st.integers(0, 40).map(lambda n: n / 4)
)


@st.composite
def generate_trees(draw, repeats=True):
    """With `repeats`, a group may share its name with its parent or with a value."""
    nodes = {}
    for attribute in draw(st.lists(names | st.just(""), max_size=3, unique_by=fold_name)):
        groups = draw(st.lists(names, min_size=1, max_size=3, unique_by=fold_name))
        paths = st.lists(st.sampled_from(groups), max_size=3, unique=not repeats)
        for value in draw(st.lists(names, min_size=1, max_size=5, unique_by=fold_name)):
            node = Node(attribute, tuple(sorted(draw(paths))), value)
            if find_cycle([*nodes, node]) or (value in groups and not repeats):
                continue
            nodes[node] = draw(own_ratings)
            for ancestor in node.list_ancestry()[1:]:
                if own := draw(own_ratings):
                    nodes[ancestor] = own
    return SensitivityTree(nodes, ["Legal"])


def build_rated_tree(*nodes):
    return SensitivityTree({node: {"Privacy": 7} for node in nodes})


def list_values(tree):
    return [node for node in tree.nodes if node.value]


def compute_inherited_ratings(tree, node):
    """Return the ratings of the value `node`, overriding from the attribute downwards."""
    ratings = dict(tree.nodes.get(Node(node.attribute), {}))
    for depth in range(1, len(node.groups) + 1):
        ratings.update(tree.nodes.get(Node(node.attribute, node.groups[:depth]), {}))
    return ratings | tree.nodes[node]


def map_item_ratings(tree):
    return {node.item: compute_inherited_ratings(tree, node) for node in list_values(tree)}
