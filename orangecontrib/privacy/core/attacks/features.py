"""The target column of an imputation or prediction, and the other columns as its features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from ..data.transactions import UNKNOWN, Transactions, build_incidence
from .pair import UnminedColumn

# The cell code of a row that is known to lack a binary target.
ABSENT = -2

_MAX_COUNTED_ROWS = 200_000
_MIN_BIN_SIZE = 5
_MAX_BIN_COUNT = 500


@dataclass(frozen=True, eq=False)
class Target:
    """The items of a categorical column, or a single item if `is_binary`.

    A basket item and a column with only one value are binary: a row has the item or lacks it.
    """

    items: np.ndarray
    is_binary: bool

    @classmethod
    def from_item(cls, data: Transactions, item: int) -> Target:
        """Return the target to which `item` belongs."""
        column = data.item_columns[item]
        if column >= 0:
            items = np.flatnonzero(data.item_columns == column)
            if np.count_nonzero(data.item_counts[items]) >= 2:
                return cls(items, False)
        return cls(np.array([item]), True)

    def get_cells(self, data: Transactions) -> np.ndarray:
        """Return the item of each row, or `UNKNOWN`, or `ABSENT`."""
        if not self.is_binary:
            return data.cells[:, data.item_columns[self.items[0]]].copy()
        cells = np.full(data.n_rows, ABSENT, dtype=np.int32)
        if data.unknown is not None:
            cells[data.unknown[:, self.items].nonzero()[0]] = UNKNOWN
        cells[data.find_rows_with(self.items)] = self.items[0]
        return cells


def list_targets(data: Transactions, items: np.ndarray) -> list[Target]:
    """Return the distinct targets to which `items` belong."""
    keys = np.where(data.item_columns[items] < 0, -1 - items, data.item_columns[items])
    return [Target.from_item(data, item) for item in items[np.unique(keys, return_index=True)[1]]]


def find_mode(cells: np.ndarray) -> int:
    """Return the most frequent code in `cells`, which may be `ABSENT`."""
    return int(np.bincount(cells - ABSENT).argmax()) + ABSENT


def sample_indices(count: int, limit: int) -> np.ndarray:
    """Return a sorted, deterministic sample of at most `limit` indices below `count`."""
    if count <= limit:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, limit, replace=False))


@dataclass(frozen=True, eq=False)
class Indicators:
    """A boolean matrix of rows × indicators: the items, then the codes of unmined columns.

    `columns` has the column index of each indicator, with -1 for a basket item.
    """

    matrix: sp.csr_array
    columns: np.ndarray

    @classmethod
    def from_data(
        cls, data: Transactions, unmined: Sequence[tuple[np.ndarray, int]] = ()
    ) -> Indicators:
        """Build the matrix. `unmined` has the codes and the code count of each further column."""
        blocks, columns = [data.matrix], [data.item_columns]
        for column, (codes, code_count) in enumerate(unmined, start=len(data.attributes)):
            rows = np.flatnonzero(codes >= 0)
            blocks.append(build_incidence(rows, codes[rows], (data.n_rows, code_count)))
            columns.append(np.full(code_count, column))
        matrix = sp.csr_array(sp.hstack(blocks, format="csr")) if unmined else data.matrix
        return cls(matrix, np.concatenate(columns))

    @cached_property
    def by_indicator(self) -> sp.csc_array:
        return self.matrix.tocsc()

    def get_row_mask(self, indicator: int) -> np.ndarray:
        """Return which rows have `indicator`."""
        mask, starts = np.zeros(self.matrix.shape[0], dtype=bool), self.by_indicator.indptr
        mask[self.by_indicator.indices[starts[indicator] : starts[indicator + 1]]] = True
        return mask

    @cached_property
    def _sample(self) -> tuple[np.ndarray, sp.csr_array, np.ndarray]:
        """The sampled rows, their matrix and its column totals."""
        rows = sample_indices(self.matrix.shape[0], _MAX_COUNTED_ROWS)
        matrix = self.matrix[rows].astype(np.int32)
        return rows, matrix, np.bincount(matrix.indices, minlength=matrix.shape[1])

    def cross_tabulate(self, target: Target, cells: np.ndarray) -> JointCounts:
        """Count the `cells` of `target` against every indicator of the other columns."""
        rows, matrix, totals = self._sample
        cells = cells[rows]
        present = np.flatnonzero(cells >= 0)
        values = np.searchsorted(target.items, cells[present])
        joint = (build_incidence(values, present, (len(target.items), len(rows))) @ matrix).tocoo()
        column = self.columns[target.items[0]]
        is_other = joint.col != target.items[0] if column < 0 else self.columns[joint.col] != column
        in_unknown_rows = matrix[np.flatnonzero(cells == UNKNOWN)].indices
        return JointCounts(
            values=joint.row[is_other],
            indicators=joint.col[is_other],
            counts=joint.data[is_other].astype(np.int64),
            indicator_totals=totals - np.bincount(in_unknown_rows, minlength=len(totals)),
            value_totals=np.bincount(values, minlength=len(target.items)),
            row_count=max(1, int((cells != UNKNOWN).sum())),
        )


@dataclass(frozen=True, eq=False)
class JointCounts:
    """A sparse cross-tabulation of a target, without the rows in which it is unknown.

    `counts[i]` rows have both `indicators[i]` and the target's value `values[i]`.
    """

    values: np.ndarray
    indicators: np.ndarray
    counts: np.ndarray
    indicator_totals: np.ndarray
    value_totals: np.ndarray
    row_count: int

    @cached_property
    def confidence(self) -> np.ndarray:
        return self.counts / self.indicator_totals[self.indicators]

    @cached_property
    def base_rate(self) -> np.ndarray:
        return self.value_totals[self.values] / self.row_count

    def select_indicators(self, limit: int) -> np.ndarray:
        """Return up to `limit` indicators, by descending chi-squared statistic."""
        totals, base_rate = self.indicator_totals[self.indicators], self.base_rate
        variance = totals * base_rate * (1 - base_rate) * (1 - totals / self.row_count)
        scores = np.zeros(len(self.indicator_totals))
        deviations = (self.counts - totals * base_rate) ** 2
        np.maximum.at(scores, self.indicators, deviations / (variance + 1))
        # An indicator that never occurs with a binary target predicts its absence.
        if len(self.value_totals) == 1:
            occurring = np.flatnonzero(self.indicator_totals)
            disjoint = np.setdiff1d(occurring, self.indicators, assume_unique=True)
            expected = self.indicator_totals[disjoint] * self.value_totals[0] / self.row_count
            scores[disjoint] = expected
        best = np.argsort(-scores, kind="stable")[:limit]
        return best[scores[best] > 0]


def get_bin_size(row_count: int) -> int:
    """Return the number of rows in one bin of a numeric column."""
    return max(_MIN_BIN_SIZE, row_count // _MAX_BIN_COUNT)


def encode_column(column: UnminedColumn) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the codes of `column` in the original and the release, and the number of codes.

    A code stands for a repeated value, or for a bin if the numbers are mostly distinct.
    """
    known = np.sort(column.before[~np.isnan(column.before)])
    values, counts = np.unique(known, return_counts=True)
    is_binned = column.is_numeric and 3 * len(values) > len(known)
    values = np.unique(known[:: get_bin_size(len(known))]) if is_binned else values[counts > 1]

    def encode_cells(cells: np.ndarray) -> np.ndarray:
        codes = np.searchsorted(values, cells, side="right") - 1
        is_coded = ~np.isnan(cells) if is_binned else np.append(values, np.nan)[codes] == cells
        return np.where(is_coded, codes, UNKNOWN)

    return encode_cells(column.before), encode_cells(column.after), len(values)
