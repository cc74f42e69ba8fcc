"""Constraints on the items that each side of a rule may contain."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..data.transactions import Item, Transactions
from ..rules.parsing import Vocabulary, parse_sides
from ..rules.ruleset import Rules
from ..utils.errors import PrivacyError
from ..utils.names import MIN_SIMILARITY, find_nearest_names


@dataclass(frozen=True, eq=False)
class ItemConstraints:
    """Masks of the items that a consequent may have, and that an antecedent must or may have."""

    allowed_right: np.ndarray
    required_left: np.ndarray
    allowed_left: np.ndarray

    @classmethod
    def from_texts(
        cls,
        items: Sequence[Item],
        consequent: Sequence[str],
        antecedent_contains: Sequence[str],
        antecedent_excludes: Sequence[str],
    ) -> Self:
        """Resolve names against `items`. An empty `consequent` allows every item."""
        right, required, excluded = (
            _select_items(texts, items)
            for texts in (consequent, antecedent_contains, antecedent_excludes)
        )
        if (required & excluded).any():
            label = items[(required & excluded).argmax()].label
            raise PrivacyError(f'The antecedent cannot both contain and exclude "{label}".')
        columns = [items[index].attribute for index in np.flatnonzero(required)]
        if repeated := [name for name in columns if name and columns.count(name) > 1]:
            raise PrivacyError(
                f'An antecedent can contain only one value of "{repeated[0]}". Choose one.'
            )
        return cls(right if right.any() else ~right, required, ~excluded)

    def find_rows(self, data: Transactions) -> np.ndarray | None:
        """Return a mask of the rows that can support an allowed rule, or None if all can."""
        rows = data.matrix @ (self.allowed_right & ~self.required_left)
        if self.required_left.any():
            rows &= data.matrix @ self.required_left.astype(np.int32) == self.required_left.sum()
        return None if rows.all() else rows

    def find_allowed_rules(self, rules: Rules) -> np.ndarray:
        """Return a mask of the `rules` that satisfy all three constraints."""
        gather = rules.itemsets.gather_values
        is_left = gather(self.required_left, False).sum(axis=1) == self.required_left.sum()
        is_left &= gather(self.allowed_left, True).all(axis=1)
        return is_left[rules.left] & gather(self.allowed_right, True).all(axis=1)[rules.right]


def parse_item_names(texts: Sequence[str], items: Sequence[Item]) -> list[Item]:
    """Return the items in `texts`, which may list several. They need not be among `items`.

    The name of a column is returned as an item with no attribute.
    """
    if not texts:
        return []
    columns = [Item("", item.attribute) for item in items if item.attribute]
    all_items, members = parse_sides(texts, Vocabulary([*items, *columns]), False)
    return [all_items[index] for index in np.unique(members[members >= 0])]


def _select_items(texts: Sequence[str], items: Sequence[Item]) -> np.ndarray:
    """Return a mask of the `items` that `texts` name. A column's name selects all its values."""
    selected, known = set(), set(items)
    for item in parse_item_names(texts, items):
        matches = [item] if item in known else [i for i in items if i.attribute == item.label]
        if not matches:
            names = [*(i.label for i in items), *{i.attribute: None for i in items if i.attribute}]
            ((nearest, similarity),) = find_nearest_names([item.label], names)
            hint = f' Did you mean "{names[nearest]}"?' if similarity >= MIN_SIMILARITY else ""
            raise PrivacyError(f'The data has no item or column "{item.label}" to mine.{hint}')
        selected.update(matches)
    return np.array([item in selected for item in items])
