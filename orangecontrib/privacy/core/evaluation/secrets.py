"""What a release must not disclose, and the statistical evidence of it in a table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..data.itemsets import ITEM_SEPARATOR
from ..data.transactions import Item, Transactions
from ..rules.ruleset import ARROW, Rules
from ..rules.significance import SIGNIFICANCE, compute_p_values
from .pairing import MatchedPair

CONFIDENCE_LEVEL = 0.95

type ColumnLink = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Secrets:
    """Sensitive rules or itemsets, then withheld values, then links between two columns.

    The index of a secret counts through the three kinds in that order. `values` are indices into
    `rules.items`.
    """

    rules: Rules
    values: tuple[int, ...] = ()
    links: tuple[ColumnLink, ...] = ()

    def __len__(self) -> int:
        return len(self.rules) + len(self.values) + len(self.links)

    def format_labels(self, indices: np.ndarray) -> list[str]:
        """Return the secrets at the ascending `indices` as text."""
        is_rule = indices < len(self.rules)
        others = [*(self.rules.items[v].label for v in self.values), *map(ARROW.join, self.links)]
        labels = self.rules[indices[is_rule]].labels()
        return labels + [others[index] for index in indices[~is_rule] - len(self.rules)]


class CrossTable(NamedTuple):
    """The 2 × 2 table of two conditions, as their joint count and the marginal totals."""

    joint: int
    first_total: int
    second_total: int
    row_count: int

    @classmethod
    def count_rows(cls, data: Transactions, first: list[int], second: list[int]) -> CrossTable:
        """Cross-tabulate the rows that have all items of `first` with those of `second`."""
        itemsets: list[list[int]] = [first + second, first, second, []]
        return cls(*(len(data.find_rows_with(items)) for items in itemsets))

    @property
    def cells(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The counts with and without the second condition, first with the first condition."""
        only_first, only_second = self.first_total - self.joint, self.second_total - self.joint
        neither = self.row_count - self.first_total - only_second
        return (self.joint, only_first), (only_second, neither)

    @property
    def p_value(self) -> float:
        """Of the one-sided Fisher's exact test for a positive association."""
        return float(compute_p_values(*np.array(self)[:, None])[0])

    @property
    def lift(self) -> float | None:
        """None if either condition holds in no row."""
        expected = self.first_total * self.second_total
        return self.joint * self.row_count / expected if expected else None

    @property
    def lift_interval(self) -> tuple[float, float] | None:
        """The Wilson score interval of the confidence, divided by the base rate.

        With the finite population correction, it excludes 1 when the chi-squared test rejects.
        """
        if self.lift is None:
            return None
        correction = (self.row_count - self.first_total) / max(1, self.row_count - 1)
        spread = (
            NormalDist().inv_cdf((1 + CONFIDENCE_LEVEL) / 2) ** 2 * correction / self.first_total
        )
        confidence, base_rate = self.joint / self.first_total, self.second_total / self.row_count
        center = confidence + spread / 2
        radius = (spread * confidence * (1 - confidence) + spread**2 / 4) ** 0.5
        scale = (1 + spread) * base_rate
        return max(0.0, center - radius) / scale, (center + radius) / scale


class Evidence(NamedTuple):
    """Two conditions as text, cross-tabulated in the original and in the release."""

    first: str
    second: str
    before: CrossTable
    after: CrossTable


def compute_evidence(pair: MatchedPair, secrets: Secrets, index: int) -> Evidence:
    """Cross-tabulate the secret at `index`.

    A rule gives its two sides, and an itemset its last item against the others. A value gives the
    item that predicted it best, and a link its most significant pair of values.
    """
    rules = secrets.rules
    if index < len(rules):
        sides = rules.itemsets.members[[rules.left[index], rules.right[index]]]
        first, second = (side[side >= 0].tolist() for side in sides)
        if not first:
            first, second = second[:-1], second[-1:]
    elif (index := index - len(rules)) < len(secrets.values):
        first, second = [], [secrets.values[index]]
    else:
        link = secrets.links[index - len(secrets.values)]
        items = find_linked_values(pair, pair.released, link)
        items = items or find_linked_values(pair, pair.original, link)
        assert items is not None  # Only links that are significant in the original are listed.
        first, second = [items[0]], [items[1]]
    first = first or _find_best_predictor(pair.original, second[0])
    return Evidence(
        _format_items(pair.items, first),
        _format_items(pair.items, second),
        CrossTable.count_rows(pair.expanded_original, first, second),
        CrossTable.count_rows(pair.expanded_release, first, second),
    )


def find_linked_values(
    pair: MatchedPair, data: Transactions, link: ColumnLink
) -> tuple[int, int] | None:
    """Return the most significant pair of values of two columns of `data`, a table of `pair`.

    Return None if no pair is significant after the Bonferroni correction.
    """
    masks = [data.item_columns == data.attributes.index(name) for name in link]
    test_count = max(
        np.prod([np.count_nonzero(table.item_counts[mask]) for mask in masks])
        for table in (pair.original, data)
    )
    first, second = map(np.flatnonzero, masks)
    joint = (data.matrix[:, first].T.astype(np.int64) @ data.matrix[:, second]).tocoo()
    if not joint.nnz:
        return None
    first, second, totals = first[joint.row], second[joint.col], data.item_counts
    p_values = compute_p_values(joint.data, totals[first], totals[second], data.n_rows)
    best = p_values.argmin()
    is_significant = p_values[best] < SIGNIFICANCE / test_count
    return (int(first[best]), int(second[best])) if is_significant else None


def find_rules_with(rules: Rules, items: Sequence[int] | np.ndarray) -> np.ndarray:
    """Return a mask of the rules that contain any of `items`."""
    is_listed = np.isin(np.arange(len(rules.items)), items)
    return rules.itemsets.gather_values(is_listed, False).any(axis=1)[rules.union]


def _find_best_predictor(data: Transactions, item: int) -> list[int]:
    """Return a list of the item most correlated with `item`, or an empty one if there is none."""
    rows = data.find_rows_with([item])
    joint = np.bincount(data.matrix[rows].indices, minlength=data.n_items)
    joint[item] = 0
    shares = data.item_counts / data.n_rows
    scores = (joint - len(rows) * shares) / np.sqrt(shares * (1 - shares) + 1e-12)
    return [int(np.where(joint > 0, scores, -np.inf).argmax())] if joint.any() else []


def _format_items(items: tuple[Item, ...], indices: list[int]) -> str:
    return ITEM_SEPARATOR.join(items[index].label for index in indices) or "any row"
