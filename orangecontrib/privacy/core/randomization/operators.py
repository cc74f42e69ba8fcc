"""Randomization operators: keep some items of a basket, then insert others at random."""

from __future__ import annotations

import math
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import override

import numpy as np
import scipy.sparse as sp

from ..utils.arrays import concatenate_with_progress, iterate_batches
from ..utils.errors import PrivacyError
from ..utils.progress import Progress, ignore_progress, scale_progress

EXAMPLE_PARAMETERS = "cut-and-paste, cut-off 7 of 32, rho 0.24"
MAX_ENTRIES = 200_000_000

type RandomSource = Callable[[int], np.ndarray]
"""Returns the given number of values, uniform in the open interval (0, 1)."""

_PROBABILITY = r"(\d*[.,]?\d+(?:e-?\d+)?) *(%?)"
_PARAMETERS = re.compile(
    rf"(?:cut\W*and\W*paste\W+cut\W*off[ =:]*(\d+) *of *(\d+)|uniform\W+keep[ =:]*{_PROBABILITY})"
    rf"\W+(?:rho|ρ)[ =:]*{_PROBABILITY}(?:[,;]? +(\d+) *baskets)?\.?"
)


def create_random_source(seed: int | None) -> RandomSource:
    """Return a seeded generator or, if `seed` is None, the operating system's secure one.

    A release exposes millions of draws, from which the state of a secretly seeded
    pseudo-random generator could be reconstructed.
    """
    read_bytes = os.urandom if seed is None else np.random.default_rng(seed).bytes
    return lambda count: (np.frombuffer(read_bytes(4 * count), dtype="<u4") + 0.5) / 2**32


def shuffle_rows(matrix: sp.csr_array, random: RandomSource) -> sp.csr_array:
    """Permute the rows at random.

    They are first sorted by a hash of their items, so that a known seed does not reveal the
    input order either.
    """
    order = np.argsort(matrix @ np.random.default_rng(0).random(matrix.shape[1]))
    return matrix[order[np.argsort(random(len(order)))]]


@dataclass(frozen=True)
class Randomization(ABC):
    """The public parameters. Each item that was not kept is inserted with probability `rho`.

    `basket_count` is the size of the release, if known. It lets the recipient detect a subset.
    """

    rho: float
    basket_count: int | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not 0 <= self.rho < 1:
            raise PrivacyError(f"rho must be at least 0 and less than 1, not {self.rho}.")

    def __str__(self) -> str:
        suffix = "" if self.basket_count is None else f", {self.basket_count} baskets"
        return f"{self._format_method()}, rho {self.rho}{suffix}"

    @staticmethod
    def parse(text: str) -> Randomization:
        """Parse the output of `str`, allowing for other case, punctuation and percent signs."""
        match = _PARAMETERS.fullmatch(text.strip().lower())
        if not match:
            raise PrivacyError(
                f"Invalid randomization parameters “{text}”. Expected the line that Randomize "
                f"Items shows, such as “{EXAMPLE_PARAMETERS}”."
            )
        rho, count = _parse_probability(*match.group(5, 6)), int(match[7]) if match[7] else None
        if match[1]:
            return CutAndPaste(rho, int(match[1]), int(match[2]), basket_count=count)
        return Uniform(rho, _parse_probability(*match.group(3, 4)), basket_count=count)

    @abstractmethod
    def compute_retention(self, size: int) -> float:
        """Return the probability that `size` given items of a basket are all kept."""

    @abstractmethod
    def _compute_kept_distribution(self, size: int) -> np.ndarray:
        """Return the probabilities that 0, 1, … of `size` given items of a basket are kept."""

    @abstractmethod
    def _sample_kept_entries(self, matrix: sp.csr_array, random: RandomSource) -> np.ndarray:
        """Return a mask of the stored entries of `matrix` that are kept."""

    @abstractmethod
    def _format_method(self) -> str:
        """Return the name of the operator with its parameters other than `rho`."""

    def compute_transitions(self, size: int) -> np.ndarray:
        """Return the transition matrix of an itemset of `size` items.

        Entry (i, j) is the probability that a basket with i of the items ends up with j.
        """
        matrix = np.zeros((size + 1, size + 1))
        for overlap in range(size + 1):
            for kept, probability in enumerate(self._compute_kept_distribution(overlap)):
                matrix[overlap, kept:] += probability * _compute_binomial(size - kept, self.rho)
        return matrix

    def compute_occurrence_probabilities(self, size: int) -> np.ndarray:
        """Return the last column of `compute_transitions`, without computing the others."""
        return np.array(
            [
                self._compute_kept_distribution(overlap)
                @ self.rho ** (size - np.arange(overlap + 1))
                for overlap in range(size + 1)
            ]
        )

    def compute_weights(self, size: int) -> np.ndarray:
        """Return what a randomized basket with 0, 1, … items of an itemset adds to its estimate.

        This is the last column of the inverse of the transition matrix, in a closed form that
        stays exact where the matrix is nearly singular.
        """
        powers = (-self.rho / (1 - self.rho)) ** np.arange(size, -1, -1)
        return powers / self.compute_retention(size)

    def randomize_rows(
        self, matrix: sp.csr_array, random: RandomSource, progress: Progress = ignore_progress
    ) -> sp.csr_array:
        """Randomize each row of a boolean matrix, keeping the row order."""
        expected_sizes = np.diff(matrix.indptr) + self.rho * matrix.shape[1]
        if expected_sizes.sum() > MAX_ENTRIES:
            raise PrivacyError(
                f"The randomized baskets would contain about {expected_sizes.sum():,.0f} items, "
                f"and the limit is {MAX_ENTRIES:,}. Use a lower rho, or fewer baskets."
            )
        items, sizes = [], [np.zeros(1, dtype=np.int32)]
        for rows in iterate_batches(expected_sizes, 1 << 20):
            progress(0.8 * rows.start / len(expected_sizes))
            block = matrix[rows].copy()
            block.data = self._sample_kept_entries(block, random)
            block = block + self._sample_insertions(block.shape[0], block.shape[1], random)
            items.append(block.indices)
            sizes.append(np.diff(block.indptr))
        indices = concatenate_with_progress(items, np.int32, scale_progress(progress, 0.8, 1))
        indptr = np.concatenate(sizes).cumsum(dtype=np.int32)
        return sp.csr_array((np.ones(len(indices), dtype=bool), indices, indptr), matrix.shape)

    def _sample_insertions(self, n_rows: int, n_items: int, random: RandomSource) -> sp.csr_array:
        """Sample the geometric gaps between inserted items, in time linear in their number."""
        cells = np.array([-1])
        while self.rho and cells[-1] < n_rows * n_items:
            count = int((n_rows * n_items - cells[-1]) * self.rho) + 64
            gaps = np.minimum(np.log(random(count)) / math.log1p(-self.rho), n_rows * n_items)
            cells = np.append(cells, cells[-1] + np.cumsum(gaps.astype(np.int64) + 1))
        indptr = np.searchsorted(cells[1:], np.arange(n_rows + 1) * n_items).astype(np.int32)
        items = (cells[1 : indptr[-1] + 1] % n_items).astype(np.int32)
        return sp.csr_array((np.ones(len(items), dtype=bool), items, indptr), (n_rows, n_items))


@dataclass(frozen=True)
class CutAndPaste(Randomization):
    """Pad each basket to `padded_size` slots, and keep from 0 to `cutoff` random slots.

    With padding, all baskets share one transition matrix, so their sizes, which would disclose
    common items, need not be published.
    """

    cutoff: int
    padded_size: int

    @override
    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.cutoff <= self.padded_size:
            raise PrivacyError(
                f"The cut-off must be from 1 to {self.padded_size}, the size of the longest "
                f"basket, not {self.cutoff}."
            )

    @override
    def compute_retention(self, size: int) -> float:
        if size > self.cutoff:
            return 0.0
        return math.comb(self.cutoff, size) / math.comb(self.padded_size, size) / (size + 1)

    @override
    def _compute_kept_distribution(self, size: int) -> np.ndarray:
        # Rows: the number of items kept so far. Columns: the number of slots to keep.
        probabilities = np.zeros((size + 1, self.cutoff + 1))
        probabilities[0] = 1
        remaining = np.arange(self.cutoff + 1) - np.arange(size + 1)[:, None]
        for slot in range(min(size, self.padded_size)):
            selected = probabilities * remaining / (self.padded_size - slot)
            probabilities -= selected
            probabilities[1:] += selected[:-1]
        return probabilities.mean(axis=1)

    @override
    def _sample_kept_entries(self, matrix: sp.csr_array, random: RandomSource) -> np.ndarray:
        sizes = np.diff(matrix.indptr)
        remaining = (random(len(sizes)) * (self.cutoff + 1)).astype(np.int64)
        draws, is_kept = random(matrix.nnz), np.zeros(matrix.nnz, dtype=bool)
        rows = np.arange(len(sizes))
        # Selection sampling: the probability is slots still to keep / slots still to visit.
        for slot in range(sizes.max(initial=0)):
            rows = rows[sizes[rows] > slot]
            entries = matrix.indptr[rows] + slot
            is_kept[entries] = draws[entries] * (self.padded_size - slot) < remaining[rows]
            remaining[rows] -= is_kept[entries]
        return is_kept

    @override
    def _format_method(self) -> str:
        return f"cut-and-paste, cut-off {self.cutoff} of {self.padded_size}"


@dataclass(frozen=True)
class Uniform(Randomization):
    """Keep each item independently with probability `keep`."""

    keep: float

    @override
    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.keep <= 1:
            raise PrivacyError(f"keep must be greater than 0 and at most 1, not {self.keep}.")

    @classmethod
    def from_density(cls, keep: float, density: float) -> Uniform:
        """Choose the `rho` that preserves `density`, the fraction of true matrix cells."""
        dropped = density * (1 - keep)
        return cls(round_probability(dropped / (1 - density * keep)) if dropped > 0 else 0.0, keep)

    @override
    def compute_retention(self, size: int) -> float:
        return self.keep**size

    @override
    def _compute_kept_distribution(self, size: int) -> np.ndarray:
        return _compute_binomial(size, self.keep)

    @override
    def _sample_kept_entries(self, matrix: sp.csr_array, random: RandomSource) -> np.ndarray:
        return random(matrix.nnz) < self.keep

    @override
    def _format_method(self) -> str:
        return f"uniform, keep {self.keep}"


def round_probability(probability: float) -> float:
    """Round up to three significant digits, at most 0.999, so that it is easy to type."""
    digits = 2 - math.floor(math.log10(probability))
    return min(0.999, round(math.ceil(probability * 10**digits) / 10**digits, digits))


def _compute_binomial(trials: int, p: float) -> np.ndarray:
    """Return the probabilities of 0, 1, … `trials` successes."""
    return np.array(
        [math.comb(trials, k) * p**k * (1 - p) ** (trials - k) for k in range(trials + 1)]
    )


def _parse_probability(number: str, percent_sign: str) -> float:
    return float(number.replace(",", ".")) / (100 if percent_sign else 1)
