"""Re-identification risk, for a recipient who knows a person's quasi-identifiers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..utils.progress import Progress, ignore_progress
from .groups import Codes, assign_groups, count_people

# The smallest number of people in a group at each risk level, from the highest risk down.
RISK_LEVEL_GROUP_SIZES = (1, 2, 3, 5, 10, 20, 50, 100)
MAX_COMBINATION_SIZE = 4
COMBINATIONS_PER_SIZE = 3
# The number of cells that the beam search may read for each combination size.
_CELL_BUDGET = 30_000_000
_MIN_CELLS_PER_COUNT = 10_000


@dataclass(frozen=True)
class Risk:
    """Statistics of the row risk, which is 1 divided by the number of people in the row's group.

    `row_counts` has the number of rows at each level of `RISK_LEVEL_GROUP_SIZES`.
    """

    unique_rows: int
    highest: float
    mean: float
    row_counts: tuple[int, ...] = field(repr=False)

    @classmethod
    def from_groups(cls, groups: Codes, person_ids: Sequence[np.ndarray] = ()) -> Risk:
        people = count_people(groups, person_ids)[groups.values]
        histogram, _ = np.histogram(people, [*RISK_LEVEL_GROUP_SIZES, np.inf])
        counts = tuple(histogram.tolist())
        return cls(counts[0], 1 / int(people.min()), float((1 / people).mean()), counts)


class UniqueCombination(NamedTuple):
    """Columns, and the number of rows whose values in them belong to one person only."""

    columns: tuple[str, ...]
    unique_rows: int


def count_unique_rows(groups: Codes, person_ids: Sequence[np.ndarray] = ()) -> int:
    """Return the number of rows whose group has one person."""
    is_unique = count_people(groups, person_ids) == 1
    return int(np.count_nonzero(is_unique[groups.values] if person_ids else is_unique))


def find_unique_combinations(
    columns: Mapping[str, Codes],
    person_ids: Sequence[np.ndarray] = (),
    progress: Progress = ignore_progress,
) -> list[UniqueCombination]:
    """Return the column combinations of each size that make the most rows unique, smallest first.

    A combination is omitted if it makes no more rows unique than one of its subsets. This is a
    beam search, which is exhaustive unless the columns and rows exceed `_CELL_BUDGET`.
    """
    names, codes = list(columns), list(columns.values())
    row_count = len(codes[0].values)
    cells_per_parent = len(codes) * max(row_count, _MIN_CELLS_PER_COUNT)
    beam_width = max(COMBINATIONS_PER_SIZE, _CELL_BUDGET // cells_per_parent)
    combinations: list[UniqueCombination] = []
    # For each set of column indices: its unique rows, and its group count, which breaks ties.
    scores: dict[frozenset[int], tuple[int, int]] = {frozenset(): (0, 1)}
    beam: list[frozenset[int]] = [frozenset()]
    for size in range(MAX_COMBINATION_SIZE):
        candidates = []
        for parent_index, parent in enumerate(beam):
            parent_groups = assign_groups([codes[index] for index in parent], row_count)
            for index, column in enumerate(codes):
                if index not in parent and (candidate := parent | {index}) not in scores:
                    progress((size + parent_index / len(beam)) / MAX_COMBINATION_SIZE)
                    groups = assign_groups([parent_groups, column], row_count)
                    group_count = int(np.count_nonzero(np.bincount(groups.values)))
                    scores[candidate] = count_unique_rows(groups, person_ids), group_count
                    candidates.append(candidate)
        candidates.sort(key=scores.__getitem__, reverse=True)
        beam = candidates[:beam_width]
        improving = [
            UniqueCombination(tuple(names[index] for index in sorted(subset)), scores[subset][0])
            for subset in candidates
            if all(scores[subset][0] > scores.get(subset - {index}, (0,))[0] for index in subset)
        ]
        combinations += improving[:COMBINATIONS_PER_SIZE]
    return combinations
