"""Convert between sparse basket tables and lists of sets."""

from itertools import pairwise

import numpy as np

from orangecontrib.privacy.core.data.transactions import build_incidence
from orangecontrib.privacy.tables.data import build_basket_table


def to_item_sets(table):
    names = [variable.name for variable in table.domain.attributes]
    return [{names[i] for i in table.X.indices[a:b]} for a, b in pairwise(table.X.indptr)]


def build_table_from_sets(baskets, metas=None, unused_items=()):
    names = list(
        dict.fromkeys([*unused_items, *(item for basket in baskets for item in sorted(basket))])
    )
    pairs = [(row, names.index(item)) for row, basket in enumerate(baskets) for item in basket]
    rows, items = np.array(pairs, dtype=int).reshape(-1, 2).T
    return build_basket_table(
        names, build_incidence(rows, items, (len(baskets), len(names))), metas
    )
