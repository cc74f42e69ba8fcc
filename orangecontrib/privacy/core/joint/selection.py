"""Select the itemsets and rows that a party contributes, within the privacy and size limits.

A party learns counts M'x, where M is its own rows × itemsets membership matrix and x is the other
party's membership vector for one itemset. The least-squares estimate of x[i] gives the true value
a weight equal to the leverage of row i in M. So each party excludes its high-leverage rows.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from ..data.counting import ItemBits, unpack_bits
from ..data.itemsets import Itemsets
from ..data.transactions import Transactions
from ..mining.lattice import Lattice, TooManyPatterns
from ..rules.thresholds import Thresholds
from ..utils.errors import PrivacyError
from ..utils.progress import Progress, iterate_with_progress, scale_attempt_progress, scale_progress
from .paillier import CounterLayout

MIN_ROWS_PER_COUNT = 5
MAX_LEVERAGE = 1 / MIN_ROWS_PER_COUNT
MAX_EXCLUDED_SHARE = 0.1
MAX_ITEMSETS = 2_000
MAX_MEMBERSHIPS = 200_000_000  # rows × itemsets

_BATCH_SIZE = 2048
_SUGGESTED_SUPPORTS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9)


class SupportTooLowError(PrivacyError):
    """The run is too large or would reveal rows. A higher support may be feasible."""


@dataclass(frozen=True, eq=False)
class Selection:
    """The frequent `itemsets`, including the empty one, of the rows at `row_indices`.

    Rows that contain the same itemsets form a group. `group_indices` has the group of each row,
    and `memberships` is the boolean groups × itemsets matrix. Its columns at `basis_indices` span
    the others, so only their counts need to be encrypted.
    """

    itemsets: Itemsets
    row_indices: np.ndarray
    group_indices: np.ndarray
    memberships: np.ndarray
    min_count: int
    basis_indices: np.ndarray

    @property
    def rank(self) -> int:
        return len(self.basis_indices)

    @property
    def layout(self) -> CounterLayout:
        """The counters of the itemsets at `basis_indices`."""
        return CounterLayout(self.itemsets.counts[self.basis_indices])


def select_rows(
    data: Transactions, get_min_count: Callable[[int], int], progress: Progress
) -> Selection:
    """Exclude rows until none has a leverage above `MAX_LEVERAGE`.

    `get_min_count` maps the number of remaining rows to the count of a frequent itemset.
    """
    row_indices, attempt_index = np.arange(data.n_rows), 0
    while len(row_indices) >= (1 - MAX_EXCLUDED_SHARE) * data.n_rows:
        step = scale_attempt_progress(progress, attempt_index, 0.4)
        min_count = get_min_count(len(row_indices))
        itemsets, group_indices, memberships = _group_rows(
            data.take(row_indices), min_count, scale_progress(step, 0, 0.5)
        )
        gram = _compute_gram(
            memberships, np.bincount(group_indices), scale_progress(step, 0.5, 0.7)
        )
        leverages, rank = _compute_leverages(memberships, gram, scale_progress(step, 0.7, 1))
        is_safe = leverages[group_indices] <= MAX_LEVERAGE + 1e-9
        if is_safe.all():
            basis_indices = scipy.linalg.qr(gram, mode="r", pivoting=True)[1][:rank]
            return Selection(
                itemsets, row_indices, group_indices, memberships, min_count, basis_indices
            )
        row_indices, attempt_index = row_indices[is_safe], attempt_index + 1
    raise SupportTooLowError(describe_too_few_rows(data.n_rows))


def describe_too_few_rows(row_count: int) -> str:
    """Return the reason for refusing a run whose counts could be solved for single rows."""
    return f"{row_count:,} rows are too few for so many counts, which could reveal single rows"


def compute_coefficients(selection: Selection, progress: Progress) -> np.ndarray:
    """Return the matrix that maps the counts of the basis itemsets to those of all itemsets."""
    memberships, basis = selection.memberships, selection.basis_indices
    group_sizes = np.ones(len(memberships))
    gram = _compute_gram(memberships, group_sizes, scale_progress(progress, 0, 0.5))
    coefficients = np.linalg.solve(gram[np.ix_(basis, basis)], gram[basis])
    # Within this tolerance, a sum over any rows rounds to the exact count.
    tolerance = 0.25 / len(selection.row_indices)
    for batch in _iterate_batches(memberships, scale_progress(progress, 0.5, 1)):
        cells = memberships[batch].astype(float)
        if not np.abs(cells[:, basis] @ coefficients - cells).max() < tolerance:
            raise PrivacyError("The counts would not be exact. Start a run at a higher support.")
    return coefficients


def _iterate_batches(memberships: np.ndarray, progress: Progress) -> Iterator[slice]:
    starts = iterate_with_progress(range(0, len(memberships), _BATCH_SIZE), progress, 1)
    return (slice(start, start + _BATCH_SIZE) for start in starts)


def _compute_gram(
    memberships: np.ndarray, group_sizes: np.ndarray, progress: Progress
) -> np.ndarray:
    """Return the number of rows that contain each pair of itemsets."""
    gram = np.zeros((memberships.shape[1],) * 2)
    for batch in _iterate_batches(memberships, progress):
        cells = memberships[batch].astype(float)
        gram += (cells.T * group_sizes[batch]) @ cells
    return gram


def _compute_leverages(
    memberships: np.ndarray, gram: np.ndarray, progress: Progress
) -> tuple[np.ndarray, int]:
    """Return the leverage of a row of each group, and the rank of `memberships`."""
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    is_nonzero = eigenvalues > eigenvalues[-1] * len(gram) * np.finfo(float).eps * 10
    whitening = eigenvectors[:, is_nonzero] / np.sqrt(eigenvalues[is_nonzero])
    leverages = np.empty(len(memberships))
    for batch in _iterate_batches(memberships, progress):
        leverages[batch] = np.square(memberships[batch].astype(float) @ whitening).sum(axis=1)
    return leverages, int(is_nonzero.sum())


def _group_rows(
    rows: Transactions, min_count: int, progress: Progress
) -> tuple[Itemsets, np.ndarray, np.ndarray]:
    """Return the `itemsets`, `group_indices` and `memberships` of a `Selection` of all `rows`."""
    limit = min(MAX_ITEMSETS, MAX_MEMBERSHIPS // rows.n_rows)
    thresholds = Thresholds(min(1, min_count / rows.n_rows), None)
    try:
        itemsets = Lattice(rows, thresholds, progress=progress, limit=limit).itemsets
        if len(itemsets) > limit:
            raise TooManyPatterns
    except TooManyPatterns:
        raise SupportTooLowError(
            f"your table has over {limit:,} frequent itemsets, which would take too long"
        ) from None
    frequent_items = itemsets.members[itemsets.sizes == 1, :1].ravel()
    keys = np.packbits(rows.matrix[:, frequent_items].toarray(), axis=1)
    _, first_rows, group_indices = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    bits = ItemBits(rows.matrix[first_rows]).find_rows(itemsets.members)
    return itemsets, group_indices.ravel(), unpack_bits(bits, len(first_rows)).T


def select_or_suggest_support(
    select: Callable[[Thresholds, Progress], Selection], support: float, progress: Progress
) -> Selection:
    """Call `select` at `support`. If that is too low, the error names a feasible support."""
    thresholds = Thresholds(support, None)
    try:
        return select(thresholds, progress)
    except SupportTooLowError as error:
        reason = str(error)
    advice = "Use fewer columns or more rows."
    for trial in (Thresholds(value, None) for value in _SUGGESTED_SUPPORTS if value > support):
        try:
            select(trial, scale_progress(progress, 1, 1))
        except SupportTooLowError:
            continue
        advice = f"A run at {trial} would do. Fewer columns also help."
        break
    raise SupportTooLowError(f"At {thresholds}, {reason}. {advice}")
