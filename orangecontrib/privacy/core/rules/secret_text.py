"""Parsing secrets that are typed as text: values, rules, itemsets and column links."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..data.transactions import Item
from ..utils.errors import PrivacyError
from ..utils.names import fold_name
from .parsing import Vocabulary, parse_sides
from .ruleset import Rules

# "=>" needs spaces around it, since it also occurs in items such as `income=>50K`.
_ARROWS = (re.compile(r"\s+(?:-+>|=+>|[→⇒])\s+"), re.compile(r"-+>|[→⇒]"))


class TypedSecrets(NamedTuple):
    """`rules` has the rules, and the itemsets as rules with no antecedent; a value is an itemset.

    Its items start with the known ones, and any others follow.
    """

    rules: Rules
    links: tuple[tuple[str, str], ...]


def parse_secrets(texts: Iterable[str], items: Sequence[Item]) -> TypedSecrets:
    """Parse each line of `texts`. The name of a column alone stands for all of its values."""
    columns = {item.attribute: item.attribute for item in items if item.attribute}
    columns = {fold_name(name): name for name in columns} | columns

    def find_column(text: str) -> str | None:
        return columns.get(text.strip()) or columns.get(fold_name(text))

    sides: list[str] = []
    links, whole_columns = [], set()
    for text in texts:
        if not isinstance(text, str):
            raise PrivacyError(f'A secret must be text, such as "a=x -> b=y", not {text!r}.')
        for line in filter(str.strip, text.splitlines()):
            left, right = _split_sides(line)
            first, second = find_column(left), find_column(right)
            if first and second and first != second:
                links.append((first, second))
            elif second and not left:
                whole_columns.add(second)
            else:
                sides += left, right
    all_items, members = parse_sides(sides, Vocabulary(items), False)
    rules = Rules.from_sides(all_items, members[0::2], members[1::2])
    sizes = rules.itemsets.sizes
    for index in np.flatnonzero(sizes[rules.union] < sizes[rules.left] + sizes[rules.right]):
        raise PrivacyError(f'The secret "{rules.labels()[index]}" has an item on both sides.')
    values = np.flatnonzero([item.attribute in whole_columns for item in items])[:, None]
    rules = Rules.merge(rules, Rules.from_sides(all_items, values[:, :0], values))
    return TypedSecrets(rules, tuple(dict.fromkeys(links)))


def _split_sides(line: str) -> tuple[str, str]:
    """Return the text before and after the arrow. With no arrow, the first is empty."""
    for arrow in _ARROWS:
        sides = arrow.split(line)
        if len(sides) == 2 and all(map(str.strip, sides)):
            return sides[0], sides[1]
        if len(sides) > 1:
            raise PrivacyError(f'The secret "{line.strip()}" needs one arrow, between two sides.')
    return "", line
