"""The interfaces between the optimizer and a set of candidate edits.

The optimizer sees binary *switches*, each of which makes one edit in one or more rows. A `Model`
gives the counts of the objective's itemsets as a function of the switches.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import scipy.sparse as sp

from ...utils.progress import Progress
from .objective import Objective
from .tracking import TrackedRules

# Annealing takes one step for each block, so large models still get many steps.
BLOCK_ENTRIES = 250_000


class Relaxation(NamedTuple):
    """A block's switches, each on with some probability.

    `log_odds` are those of each switch being on, and `counts` is the block's term of the expected
    counts. `compute_gradient` maps the objective's gradient by the counts, and the cost of one
    edit, to the effect of each switch on one row.
    """

    log_odds: np.ndarray
    counts: np.ndarray
    compute_gradient: Callable[[np.ndarray, float], np.ndarray]


class Block(Protocol):
    """Consecutive switches that annealing updates together."""

    @property
    def switches(self) -> slice: ...

    @property
    def entry_count(self) -> int: ...

    def relax_switches(self, logits: np.ndarray) -> Relaxation: ...


class SearchState(Protocol):
    """Switches that are on or off, with the exact `counts` of the itemsets.

    `size` has the rows that each switch edits, and `uncertainty` is higher where annealing was
    less decided. `work` counts the entries read so far: a budget that does not depend on the clock.
    """

    on: np.ndarray
    counts: np.ndarray
    size: np.ndarray
    uncertainty: np.ndarray
    edit_count: int
    work: int

    def flip_switch(self, switch: int) -> None: ...

    def can_flip(self, switch: int) -> bool: ...

    def filter_flippable(self, switches: np.ndarray) -> np.ndarray: ...

    def count_entries(self, switches: np.ndarray) -> np.ndarray: ...

    def compute_flip_effects(self, switches: np.ndarray, *gradients: np.ndarray) -> np.ndarray:
        """Return gradients × switches: the change in counts by each flip, times each gradient."""


class Incidence(Protocol):
    """Which switches can change the count of which constraints' itemsets."""

    def find_switches(self, constraints: np.ndarray, progress: Progress) -> np.ndarray: ...

    def find_constraints(self, switches: np.ndarray) -> np.ndarray: ...


class Model(Protocol):
    """Expected counts as `fixed_counts` plus the terms of `blocks`.

    `removed` is switches × items, true where a switch removes an item, and `caps` has the number
    of rows that each item may lose. `switch_of` has the switch that makes each candidate edit.
    """

    size: np.ndarray
    fixed_counts: np.ndarray
    removed: sp.csr_array
    caps: np.ndarray
    switch_of: np.ndarray
    initial_logit: float

    @property
    def blocks(self) -> Sequence[Block]: ...

    def create_state(self, logits: np.ndarray, progress: Progress) -> SearchState: ...

    def create_incidence(self, itemsets: np.ndarray, progress: Progress) -> Incidence: ...


class CandidateEdits(Protocol):
    def __len__(self) -> int: ...

    def build_model(
        self, tracked: TrackedRules, start: np.ndarray, max_entries: int, progress: Progress
    ) -> tuple[Model, Objective]:
        """Return the model and its objective, with rules sampled to fit in `max_entries`.

        `start` is a mask of the edits that are already made.
        """
