"""Plausible replacement values for victim items."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from ....data.dependencies import find_dependent_columns, group_dependent_columns
from ....data.plausibility import find_implausible_pairs
from ....data.transactions import Transactions, build_incidence
from ....utils.arrays import factorize_rows, iterate_batches
from ....utils.progress import Progress, scale_progress
from ...optimizer.moves import Moves
from ...problem import HidingProblem

MAX_CHOICES = 100
# In log-odds: the bonus of a choice for changing a victim, and the penalty for another cell.
CHANGE_WEIGHT = 5
# Rows draw their noise from a table of this size by their content, so equal rows draw alike.
NOISE_ROWS = 1021


def find_deletable_items(data: Transactions) -> np.ndarray:
    """Return a mask of the items whose absence leaves no mark: basket items and lone values."""
    value_counts = np.bincount(data.item_columns + 1)
    return (data.item_columns < 0) | (value_counts[data.item_columns + 1] == 1)


def build_replacement_moves(
    problem: HidingProblem, cells: sp.csr_array, progress: Progress
) -> Moves:
    """Build a move for each of the victim `cells` that has a plausible replacement."""
    data, poll = problem.data, scale_progress(progress, 0, 0)
    rows, items = cells.nonzero()
    is_deleted = find_deletable_items(data)[items]
    parts = [
        Moves.from_deletions(build_incidence(rows[is_deleted], items[is_deleted], cells.shape))
    ]
    progress(0)
    is_victim = np.zeros(data.cells.shape, dtype=bool)
    is_victim[rows[~is_deleted], data.item_columns[items[~is_deleted]]] = True
    if not is_deleted.all():
        row_ids, _ = factorize_rows(data.cells, poll)
        matrix = data.matrix.astype(np.float32)
        group_of = group_dependent_columns(find_dependent_columns(data, poll))
        for group in np.unique(group_of[is_victim.any(axis=0)]):
            progress(0)
            columns = np.flatnonzero(group_of == group)
            sampler = _ReplacementSampler(problem, columns, matrix, row_ids)
            parts += sampler.iterate_moves(is_victim[:, columns], progress)
    return Moves.from_parts(parts)


class _ReplacementSampler:
    """Draws new values for dependent `columns`, among the combinations that the data has."""

    def __init__(
        self, problem: HidingProblem, columns: np.ndarray, matrix: sp.csr_array, row_ids: np.ndarray
    ) -> None:
        data = problem.data
        self._cells, self._matrix, self._row_ids = data.cells[:, columns], matrix, row_ids
        self._ratings = np.zeros((data.n_items, 0)) if problem.ratings is None else problem.ratings
        self._rng = np.random.default_rng([problem.options.seed, int(columns[0])])

        combination, first_rows = factorize_rows(self._cells)
        counts = np.bincount(combination)
        common = np.argsort(-counts, kind="stable")[:MAX_CHOICES]
        self._choices, counts = self._cells[first_rows[common]], counts[common]
        shape = (data.n_rows, len(first_rows))
        choice_rows = build_incidence(np.arange(data.n_rows), combination, shape)[:, common]
        joint = (choice_rows.astype(np.float32).T.tocsr() @ matrix).T.toarray()
        share = data.item_counts[:, None] / data.n_rows
        # Naive Bayes: the log-likelihood of each value of the other columns, given each choice.
        self._log_prior = np.log(counts)
        self._log_likelihood = np.log((joint + share + 1e-9) / (counts + 1)).astype(np.float32)
        self._is_implausible = find_implausible_pairs(joint, data.item_counts, counts, data.n_rows)
        is_own = np.isin(data.item_columns, columns)
        self._log_likelihood[is_own], self._is_implausible[is_own] = 0, False

    def iterate_moves(self, is_victim: np.ndarray, progress: Progress) -> Iterator[Moves]:
        """Yield the moves for `is_victim`, a mask of rows × our columns, in batches."""
        victim_rows = np.flatnonzero(is_victim.any(axis=1))
        noise = self._rng.gumbel(size=(NOISE_ROWS, len(self._choices)))
        for batch in iterate_batches(np.full(len(victim_rows), self._choices.size), 1 << 20):
            progress(0)
            rows = victim_rows[batch]
            context = self._matrix[rows]
            old, new = self._cells[rows, None, :], self._choices[None, :, :]
            is_changed = (old != new) & (old >= 0)
            is_forbidden = is_changed & (new < 0)
            for rating in self._ratings.T:
                is_forbidden |= is_changed & (rating[new] > rating[old])
            victim_count = (is_changed & is_victim[rows, None, :]).sum(axis=2)
            score = self._log_prior + context @ self._log_likelihood
            score += noise[self._row_ids[rows] % NOISE_ROWS]
            score += CHANGE_WEIGHT * (2 * victim_count - is_changed.sum(axis=2))
            is_implausible = context @ self._is_implausible.astype(np.float32) > 0
            score[is_forbidden.any(axis=2) | (victim_count == 0) | is_implausible] = -np.inf

            movable = np.flatnonzero(score.max(axis=1) > -np.inf)
            choice = score[movable].argmax(axis=1)
            owner, column = np.nonzero(is_changed[movable, choice])
            old_items = self._cells[rows[movable[owner]], column]
            yield Moves(rows[movable], owner, old_items, self._choices[choice[owner], column])
