"""Rules with their measures and hierarchy nodes, indexed for filtering and selection."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np

from ..hierarchy.tree import MAX_RATING, Node
from ..rules.ruleset import Rules
from ..scoring.triage import get_rule_keys, match_rule_keys
from ..utils.names import fold_name
from ..utils.progress import Progress, ignore_progress

LEVEL_COUNT = MAX_RATING + 1
TOLERANCE = 1e-9

type Key = tuple[str, ...]  # item labels, or the result of `get_node_key`


class Selector(NamedTuple):
    """Identifies selected rules by name, so that it stays valid when the rules change.

    Kind "rule": `first` and `second` are the item labels of the antecedent and the consequent.
    Kind "items": the rules that contain all the item labels in `first`.
    Kind "cell": `first` and `second` are the node keys of a matrix row and column.
    """

    kind: str
    first: Key
    second: Key = ()


def get_node_key(node: Node) -> Key:
    return (node.attribute, *node.groups, node.value)


def argsort_by_keys(keys: Sequence[np.ndarray], progress: Progress) -> np.ndarray:
    """Like `np.lexsort` with the primary key first, but cancellable between keys."""
    order = np.arange(len(keys[0]))
    for index, key in enumerate(reversed(keys)):
        progress(index / len(keys))
        order = order[np.argsort(key[order], kind="stable")]
    return order


@dataclass(frozen=True)
class RuleFilter:
    """Comma-separated `words` that must each occur in an item or its groups, and lower bounds."""

    words: str = ""
    sensitivity: float = 0
    support: float = 0
    confidence: float = 0
    lift: float = 0


@dataclass(frozen=True, eq=False)
class RuleIndex:
    """`nodes` and `ratings` are aligned with `rules.items`, and the other arrays with `rules`."""

    rules: Rules
    nodes: tuple[Node, ...]
    ratings: np.ndarray
    table_rows: np.ndarray  # each rule's row in the input table
    sensitivity: np.ndarray
    support: np.ndarray
    confidence: np.ndarray
    lift: np.ndarray

    def __len__(self) -> int:
        return len(self.rules)

    def __getitem__(self, index: np.ndarray) -> Self:
        fields = ("rules", "table_rows", "sensitivity", "support", "confidence", "lift")
        return replace(self, **{name: getattr(self, name)[index] for name in fields})

    @cached_property
    def labels(self) -> list[str]:
        return [item.label for item in self.rules.items]

    @cached_property
    def item_by_label(self) -> dict[str, int]:
        return {label: item for item, label in enumerate(self.labels)}

    @cached_property
    def levels(self) -> np.ndarray:
        """Each rule's sensitivity rounded to an integer. A positive one rounds to at least 1."""
        return np.maximum(np.floor(self.sensitivity + 0.5).astype(np.intp), self.sensitivity > 0)

    @cached_property
    def sides(self) -> tuple[np.ndarray, np.ndarray]:
        """Itemset indices of the antecedents and the consequents. An itemset is both."""
        rules = self.rules
        return (rules.union if rules.are_itemsets else rules.left), rules.right

    @cached_property
    def _items_by_node(self) -> dict[Key, list[int]]:
        """The items in the subtree of each hierarchy node."""
        items: dict[Key, list[int]] = {}
        for item, leaf in enumerate(self.nodes):
            for node in leaf.list_ancestry():
                items.setdefault(get_node_key(node), []).append(item)
        return items

    @cached_property
    def _search_texts(self) -> list[str]:
        pairs = zip(self.labels, self.nodes, strict=True)
        return [fold_name(",".join((label, *node.groups))) for label, node in pairs]

    def get_members(self, itemset: int) -> list[int]:
        """Return the item indices of the itemset with index `itemset`."""
        return [item for item in self.rules.itemsets.members[itemset].tolist() if item >= 0]

    def get_selector(self, rule: int) -> Selector:
        return Selector("rule", *get_rule_keys(self.rules[rule : rule + 1])[0])

    def match_items(self, items: Sequence[int], side: int | None = None) -> np.ndarray:
        """Return a mask of the rules with any of `items`, on either side or in `sides[side]`."""
        indicator = np.zeros(len(self.nodes))
        indicator[list(items)] = 1
        has_item = self.rules.itemsets.matrix @ indicator > 0
        return has_item[self.rules.union if side is None else self.sides[side]]

    def match_filter(self, rule_filter: RuleFilter) -> np.ndarray:
        """Return a mask of the rules that pass. An unknown measure (NaN) passes any bound."""
        mask = np.ones(len(self), dtype=bool)
        rule_measures = () if self.rules.are_itemsets else ("confidence", "lift")
        for name in ("sensitivity", "support", *rule_measures):
            mask &= ~(getattr(self, name) < getattr(rule_filter, name) - TOLERANCE)
        for word in filter(None, map(fold_name, rule_filter.words.split(","))):
            items = [item for item, text in enumerate(self._search_texts) if word in text]
            mask &= self.match_items(items)
        return mask

    def match_selectors(
        self, selectors: Sequence[Selector], progress: Progress = ignore_progress
    ) -> np.ndarray:
        """Return a mask of the rules that any of `selectors` identifies."""
        mask = match_rule_keys(
            self.rules, [selector[1:] for selector in selectors if selector.kind == "rule"]
        )
        match_node = cache(
            lambda key, side: self.match_items(self._items_by_node.get(key, []), side)
        )
        for index, (kind, first, second) in enumerate(selectors):
            progress(index / len(selectors))
            if kind == "cell":
                mask |= match_node(first, 0) & match_node(second, 1)
            elif kind == "items" and self.item_by_label.keys() >= set(first):
                masks = [self.match_items([self.item_by_label[label]]) for label in first]
                mask |= np.all(masks, axis=0)
        return mask
