"""The validated options of `mine`."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.hierarchy.tree import MAX_RATING
from ..core.rules.thresholds import Thresholds
from ..core.scoring.functions import HIGHEST_VALUE, RANDOM, Policy
from ..core.utils.errors import PrivacyError
from .hierarchy import Hierarchy
from .scoring import resolve_function

ITEMSET_STAGE, RULE_STAGE = 1, 2
ALL_ITEMSETS, CLOSED_ITEMSETS, MAXIMAL_ITEMSETS = "all", "closed", "maximal"
CONSTRAINT_NAMES = ("consequent", "antecedent_contains", "antecedent_excludes")


@dataclass(frozen=True, kw_only=True)
class MiningOptions:
    """The validated parameters of `mine`, which documents them."""

    thresholds: Thresholds
    hierarchy: Hierarchy | None = None
    threshold: float | None = None
    function: str | None = None
    dimension: str | None = None
    min_lift: float | None = None
    stage: int = RULE_STAGE
    top_confidence: float | None = None
    skip_absent: bool = False
    max_antecedent: int | None = None
    max_consequent: int | None = None
    randomization: str | None = None
    include_uncertain: bool = False
    lift: float | None = None
    significant: bool = False
    non_redundant: bool = False
    itemsets: str = ALL_ITEMSETS
    consequent: Sequence[str] = ()
    antecedent_contains: Sequence[str] = ()
    antecedent_excludes: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.stage not in (ITEMSET_STAGE, RULE_STAGE):
            raise PrivacyError(
                f"stage must be 1, to prune itemsets, or 2, to withhold rules, not {self.stage}."
            )
        if self.hierarchy is None and self.threshold is not None:
            raise PrivacyError("A sensitivity threshold requires a hierarchy with ratings.")
        if self.top_confidence is not None:
            if self.hierarchy is None or self.thresholds.confidence is None:
                raise PrivacyError("top_confidence requires a hierarchy and a confidence.")
            Thresholds(self.thresholds.support, self.top_confidence)
        if any(n is not None and n < 1 for n in (self.max_antecedent, self.max_consequent)):
            raise PrivacyError("max_antecedent and max_consequent must be at least 1.")
        if self.hierarchy is None and self.min_lift is not None:
            raise PrivacyError(
                "min_lift limits which rules are sensitive, and requires a hierarchy. "
                f"To mine only the rules with that lift, pass lift={self.min_lift}."
            )
        if self.lift is not None and not self.lift >= 0:
            raise PrivacyError(f"lift must be at least 0, not {self.lift}.")
        if self.itemsets not in (ALL_ITEMSETS, CLOSED_ITEMSETS, MAXIMAL_ITEMSETS):
            raise PrivacyError(
                f'itemsets must be "all", "closed" or "maximal", not {self.itemsets!r}.'
            )
        for name in ("lift", "significant", "non_redundant", *CONSTRAINT_NAMES):
            if getattr(self, name) and self.thresholds.confidence is None:
                raise PrivacyError(f"{name} applies to rules, so it requires a confidence.")

    @property
    def constraint_texts(self) -> list[Sequence[str]]:
        """The values of the options in `CONSTRAINT_NAMES`."""
        return [getattr(self, name) for name in CONSTRAINT_NAMES]

    def create_policy(self) -> Policy | None:
        """Return the scoring policy, or None if there is no hierarchy."""
        if self.hierarchy is None:
            return None
        function = self.function
        if self.stage == ITEMSET_STAGE:
            if function not in (None, HIGHEST_VALUE) or self.min_lift:
                raise PrivacyError(
                    "Itemsets can be pruned only by highest-value and with no minimum lift, since "
                    "otherwise a larger itemset may be less sensitive. Withhold rules instead."
                )
            function = HIGHEST_VALUE
        if function == RANDOM and self.threshold is not None:
            raise PrivacyError("The random function is a baseline, and cannot withhold rules.")
        threshold = MAX_RATING if self.threshold is None else self.threshold
        function = resolve_function(function, self.hierarchy)
        return Policy(threshold, function, self.dimension, self.min_lift)
