import numpy as np
from support.trees import (
    ITEMS,
    TREE,
)

from orangecontrib.privacy.core.data.transactions import Item, Transactions
from orangecontrib.privacy.core.hierarchy import editing
from orangecontrib.privacy.core.hierarchy.proxies import find_proxy_values
from orangecontrib.privacy.core.hierarchy.tree import Node


def test_proxy_values_are_found_for_values_and_groups_but_not_by_chance():
    random = np.random.default_rng(0)
    dx = random.choice(3, 2000, p=[0.05, 0.05, 0.9])
    sex = random.choice([3, 4], 2000)
    wife = np.where((sex == 3) & (random.random(2000) < 0.3), 5, 6)
    drug = np.where(dx < 2, 7, 8)
    noise = 9 + random.integers(600, size=2000)
    items = [*ITEMS, Item("role", "Wife"), Item("role", "Other"), Item("drug", "SSRI")]
    items += [Item("drug", "None"), *(Item("noise", str(n)) for n in range(600))]
    data = Transactions.from_cells(items, np.column_stack([dx, sex, wife, drug, noise]))
    tree = editing.set_ratings(TREE, {Node("sex", (), "Female"): {"Ethics": 7}})
    found = find_proxy_values(tree, data)
    assert [(proxy.value.value, proxy.target.path[-1], proxy.ratings) for proxy in found] == [
        ("SSRI", "Mental", {"Privacy": 9, "Ethics": 1}),
        ("Wife", "Female", {"Ethics": 7}),
    ]
    assert found[1].rows == (wife == 5).sum()
    assert (
        find_proxy_values(
            editing.set_ratings(tree, {proxy.value: proxy.ratings for proxy in found}), data
        )
        == []
    )
