"""Rules and ratings for Orange's zoo table."""

from functools import cache

from Orange.data import Table

from orangecontrib.privacy import Hierarchy, mine
from orangecontrib.privacy.core.hierarchy.tree import Node

RATINGS = Hierarchy(
    {
        Node("type", ("warm",)): {"Privacy": 6},
        Node("type", ("warm",), "mammal"): {"Privacy": 9},
        Node("type", ("warm",), "bird"): {},
        Node("eggs", (), "1"): {"Privacy": 3},
        Node("aquatic", (), "1"): {"Privacy": 7, "Ethics": 2},
        Node("toothed", (), "1"): {"Privacy": 4},
        Node("hair", (), "1"): {"Ethics": 8},
    }
)


@cache
def load_zoo():
    table = Table("zoo")
    return table[:, ["hair", "eggs", "milk", "aquatic", "toothed", "tail", "backbone", "type"]]


@cache
def mine_zoo_rules():
    return mine(load_zoo(), support=0.15, confidence=0.7, max_antecedent=3, max_consequent=2)
