"""The output of a hiding method, and the form that every method has."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..data.transactions import Transactions
from ..rules.ruleset import Rules
from ..utils.progress import Progress
from .problem import HidingProblem


class Cost(NamedTuple):
    """The side effects of a release.

    Of the strong rules that are not sensitive, `kept` remain and `lost` do not. At least
    `unavoidable` of those losses occur with any way of hiding. `ghost` rules are strong in the
    release alone. `edits` is the number of changed cells and removed rows.
    """

    kept: int
    lost: int
    ghost: int
    unavoidable: int
    edits: int


class Candidate(NamedTuple):
    """A way of hiding one kind of secret that was tried.

    `side_effects` counts lost and ghost rules, or is None if a check failed.
    `violation` is the first check that the candidate failed, or "".
    """

    secret_kind: str
    title: str
    side_effects: int | None
    has_false_cells: bool
    violation: str
    is_chosen: bool = False


@dataclass(frozen=True, eq=False)
class HidingResult:
    """The rows of a release, before they are converted to a table.

    Attributes
    ----------
    problem : HidingProblem
        The input of the method.
    released : Transactions
        Its items start with those of `problem.data`. Merged values follow.
    kept_rows : array
        The index in `problem.data` of each row of `released`.
    merged : HidingProblem, optional
        If values were merged: the problem on the merged data, against which rules are verified.
    source_rows : array of rows × columns, optional
        The row of `problem.data` from which each cell was copied. Numbers follow their bins.
    omitted_columns : mapping from name to reason
    other_rules : Rules, optional
        The strong rules that are not secret. By default, all but `problem.sensitive`.
    """

    problem: HidingProblem
    released: Transactions
    kept_rows: np.ndarray
    merged: HidingProblem | None = None
    source_rows: np.ndarray | None = None
    omitted_columns: Mapping[str, str] = field(default_factory=dict)
    other_rules: Rules | None = None
    candidates: tuple[Candidate, ...] = ()
    notes: tuple[str, ...] = ()

    def find_edited_columns(self) -> set[str]:
        """Return the names of the columns in which a kept row has another value than before."""
        data = self.problem.data
        is_edited = (data.cells[self.kept_rows] != self.released.cells).any(axis=0)
        if self.source_rows is not None:
            is_edited |= (self.source_rows != self.kept_rows[:, None]).any(axis=0)
        return set(compress(data.attributes, is_edited))


@dataclass(frozen=True)
class Method:
    """An entry of the registry.

    Attributes
    ----------
    run : callable
        Hides the secrets of a problem.
    verify : callable
        Takes the result and the finished data, and returns a sentence that names a violation of
        `guarantee`, or "".
    guarantee, exposes : str
        What the method verifies, and what it leaves open, in a sentence each.
    options : frozenset of str
        The fields of `HidingOptions` that it reads, besides `seed` and `shuffle_rows`.
    removes_associations : bool
        Whether it withholds values, hides column links and analyses numeric columns. Otherwise it
        only lowers the support or confidence of rules.
    hides_all_rules : bool
        Whether no sensitive rule is ever strong in its releases.
    """

    title: str
    run: Callable[[HidingProblem, Progress], HidingResult]
    verify: Callable[[HidingResult, Transactions, Progress], str]
    guarantee: str
    exposes: str
    options: frozenset[str]
    removes_associations: bool = False
    hides_all_rules: bool = False
