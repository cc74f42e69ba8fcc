"""An original table and its release, over the same items."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..data.transactions import Item, Transactions


class UnminedColumn(NamedTuple):
    """An unmined column of both tables: numbers, or codes of texts. NaN is unknown."""

    name: str
    before: np.ndarray
    after: np.ndarray
    is_numeric: bool


@dataclass(frozen=True, eq=False)
class Pair:
    """Three tables over the same items, of which those of the original come first.

    `generalized` is the original with the merged and generalized values of the release.
    `is_aligned` states that row i of the release derives from row i of the original.
    """

    original: Transactions
    generalized: Transactions
    released: Transactions
    unmined_columns: tuple[UnminedColumn, ...] = ()
    is_aligned: bool = True

    @property
    def items(self) -> tuple[Item, ...]:
        return self.original.items
