"""The options of the hiding methods."""

from dataclasses import dataclass
from numbers import Integral, Real
from secrets import randbits

import numpy as np

from ..utils.errors import PrivacyError

ASSOCIATION_REMOVAL = "association-removal"
LEAST_DAMAGE = "least-damage"
EDITS = ("replace", "blank", "remove-rows")


@dataclass(frozen=True)
class HidingOptions:
    """How to hide. `hide` documents each option, and the registry lists those of each method.

    A `seed` of None is replaced by a random one. `choices` has the `secret_kind` and `title` of
    candidates to take if they pass, whatever they cost. With `try_all_candidates`, candidates that
    are unlikely to win are evaluated too, so that their cost can be shown.
    """

    method: str = ASSOCIATION_REMOVAL
    edit: str = "replace"
    margin: float = 0.1
    specific_forms: bool = True
    max_replaced: float = 1 / 3
    disclosure: float = 0.0
    seed: int = 0
    shuffle_rows: bool = True
    allow_false_cells: bool = True
    choices: tuple[tuple[str, str], ...] = ()
    try_all_candidates: bool = False

    def __post_init__(self) -> None:
        if self.seed is None:
            object.__setattr__(self, "seed", randbits(63))
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise PrivacyError(f"seed must be None or a whole number from 0, not {self.seed!r}.")
        if self.edit not in EDITS:
            raise PrivacyError(f'Unknown edit "{self.edit}". Expected one of: {", ".join(EDITS)}.')
        if not isinstance(self.margin, Real) or not 0 <= self.margin < 1:
            raise PrivacyError(f"margin must be a share from 0 to below 1, not {self.margin!r}.")
        for name in ("max_replaced", "disclosure"):
            if not isinstance(value := getattr(self, name), Real) or not 0 <= float(value) <= 1:
                raise PrivacyError(f"{name} must be a share from 0 to 1, not {value!r}.")
        for name in ("specific_forms", "shuffle_rows", "allow_false_cells"):
            if not isinstance(value := getattr(self, name), int | np.bool_):
                raise PrivacyError(f"{name} must be True or False, not {value!r}.")
