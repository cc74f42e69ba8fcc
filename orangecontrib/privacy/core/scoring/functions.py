"""Sensitivity combination functions (Fule and Roddick, 2004), and the policy that applies them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from ..hierarchy.tree import DIMENSIONS, MAX_RATING
from ..rules.ruleset import Rules
from ..utils.arrays import divide_or_zero
from ..utils.errors import PrivacyError

DEFAULT_THRESHOLD = 7.0
DEFAULT_FUNCTION = "non-zero-average"
HIGHEST_VALUE = "highest-value"
RANDOM = "random"

# Scores are rounded so that floating-point error cannot put a mean of sevens below 7.
_SCORE_DECIMALS = 10


class _SideRatings:
    """Lazy aggregates of the ratings in one side of each rule, as rules × dimensions arrays."""

    def __init__(self, rules: Rules, itemset_indices: np.ndarray, ratings: np.ndarray) -> None:
        self._itemsets, self._indices, self._ratings = rules.itemsets, itemset_indices, ratings

    @property
    def size(self) -> np.ndarray:
        return self._itemsets.sizes[self._indices, None]

    @property
    def total(self) -> np.ndarray:
        return self._reduce_items(np.add, self._ratings)

    @property
    def rated_count(self) -> np.ndarray:
        return self._reduce_items(np.add, (self._ratings > 0).astype(float))

    @property
    def mean(self) -> np.ndarray:
        return divide_or_zero(self.total, self.size)

    @property
    def maximum(self) -> np.ndarray:
        return self._reduce_items(np.maximum, self._ratings)

    def average_powers(self, exponent: float) -> np.ndarray:
        return divide_or_zero(self._reduce_items(np.add, self._ratings**exponent), self.size)

    def hash_labels(self) -> np.ndarray:
        """Return a 64-bit hash that depends only on the item labels and the dimension index."""
        labels = (item.label.encode(errors="replace") for item in self._itemsets.items)
        digests = b"".join(blake2b(label, digest_size=8).digest() for label in labels)
        hashes = self._reduce_items(np.add, np.frombuffer(digests, dtype="<u8")[:, None])
        return _mix_bits(hashes + np.arange(self._ratings.shape[1], dtype="u8"))

    def _reduce_items(self, operation: np.ufunc, item_values: np.ndarray) -> np.ndarray:
        """Reduce `item_values` per rule, or per distinct itemset if there are fewer of those."""
        members = self._itemsets.members
        is_per_rule = len(self._indices) < len(members)
        members = members[self._indices] if is_per_rule else members
        padded = np.pad(item_values, ((0, 1), (0, 0)))  # the padding index -1 selects zeros
        reduced = np.zeros((len(members), item_values.shape[1]), dtype=item_values.dtype)
        for column in members.T:
            operation(reduced, padded.take(column, axis=0), out=reduced)
        return reduced if is_per_rule else reduced.take(self._indices, axis=0)


def _mix_bits(numbers: np.ndarray) -> np.ndarray:
    """Apply the SplitMix64 finalizer."""
    numbers = (numbers ^ numbers >> 30) * 0xBF58476D1CE4E5B9
    numbers = (numbers ^ numbers >> 27) * 0x94D049BB133111EB
    return numbers ^ numbers >> 31


class CombinationFunction(NamedTuple):
    """`formula` takes the paper's a (antecedent), c (consequent) and d (all items of the rule)."""

    title: str
    explanation: str
    formula: Callable[[_SideRatings, _SideRatings, _SideRatings], np.ndarray]


FUNCTIONS = {
    "average": CombinationFunction(
        "Average",
        "The mean rating of all the rule's items.",
        lambda a, c, d: d.mean,
    ),
    "antecedents-average": CombinationFunction(
        "Antecedents average",
        "The mean rating of the items left of the arrow.",
        lambda a, c, d: a.mean,
    ),
    "consequents-average": CombinationFunction(
        "Consequents average",
        "The mean rating of the items right of the arrow.",
        lambda a, c, d: c.mean,
    ),
    DEFAULT_FUNCTION: CombinationFunction(
        "Non-zero average",
        "The mean of the ratings above 0. Items rated 0 do not lower the score.",
        lambda a, c, d: divide_or_zero(d.total, d.rated_count),
    ),
    "weighted-average": CombinationFunction(
        "Weighted average",
        "The mean rating, with items right of the arrow counted twice.",
        lambda a, c, d: divide_or_zero(a.total + 2 * c.total, a.size + 2 * c.size),
    ),
    "weighted-non-zero-average": CombinationFunction(
        "Weighted non-zero average",
        "The mean of the ratings above 0, with those right of the arrow counted twice.",
        lambda a, c, d: divide_or_zero(a.total + 2 * c.total, a.rated_count + 2 * c.rated_count),
    ),
    "heavily-weighted-average": CombinationFunction(
        "Heavily weighted average",
        "Two thirds of the left side's mean and one third of the right side's.",
        lambda a, c, d: (2 * a.mean + c.mean) / 3,
    ),
    HIGHEST_VALUE: CombinationFunction(
        "Highest value",
        "The highest rating of any item. This is the most cautious choice.",
        lambda a, c, d: d.maximum,
    ),
    "weighted-highest-value": CombinationFunction(
        "Weighted highest value",
        "Two thirds of the left side's highest rating and one third of the right side's.",
        lambda a, c, d: (2 * a.maximum + c.maximum) / 3,
    ),
    "exponential-average": CombinationFunction(
        "Exponential average",
        "The mean of the ratings to the power 1.1, so high ones weigh a little more.",
        lambda a, c, d: d.average_powers(1.1) / 1.259,
    ),
    "increased-by-antecedents": CombinationFunction(
        "Increased by antecedents",
        "The mean rating, raised for rules with many conditions.",
        lambda a, c, d: np.minimum(MAX_RATING, (10 + a.size) / 12 * d.mean),
    ),
    "decreased-by-antecedents": CombinationFunction(
        "Decreased by antecedents",
        "The mean rating, lowered for rules with many conditions.",
        lambda a, c, d: np.minimum(MAX_RATING, 13 / (10 + a.size) * d.mean),
    ),
    RANDOM: CombinationFunction(
        "Random",
        "Ignores the ratings. It is a baseline for comparison, and protects nothing.",
        lambda a, c, d: _mix_bits(a.hash_labels() + 3 * c.hash_labels()) / 2.0**64 * MAX_RATING,
    ),
}


def get_function(name: str) -> CombinationFunction:
    """Return the entry of `FUNCTIONS` for `name`, or raise `PrivacyError`."""
    if name not in FUNCTIONS:
        raise PrivacyError(f'Unknown function "{name}". Expected one of: {", ".join(FUNCTIONS)}.')
    return FUNCTIONS[name]


def score_rules(rules: Rules, ratings: np.ndarray, function: str = DEFAULT_FUNCTION) -> np.ndarray:
    """Return rules × dimensions scores from items × dimensions `ratings`.

    The items of an itemset count as both its antecedent and its consequent.
    """
    left = np.where(rules.itemsets.sizes[rules.left] > 0, rules.left, rules.union)
    ratings = np.asarray(ratings, dtype=float)
    sides = (_SideRatings(rules, indices, ratings) for indices in (left, rules.right, rules.union))
    return get_function(function).formula(*sides).round(_SCORE_DECIMALS)


class Scores(NamedTuple):
    """The result of a `Policy`. `sensitivity` is 0 where `meets_min_lift` is False."""

    by_dimension: np.ndarray
    sensitivity: np.ndarray
    meets_min_lift: np.ndarray
    alerts: np.ndarray  # mask of the sensitive rules
    has_sensitive_value: np.ndarray  # mask of the rules with an item that reaches `threshold`
    item_ratings: np.ndarray  # of each item, in the policy's dimension
    threshold: float

    @property
    def needs_decision(self) -> np.ndarray:
        """A mask of the rules that are withheld unless the user dismisses their alert."""
        return self.alerts | self.has_sensitive_value


@dataclass(frozen=True)
class Policy:
    """A rule is sensitive if its score is at least `threshold` and its lift at least `min_lift`.

    If `dimension` is None, the score is the maximum over all dimensions.
    """

    threshold: float
    function: str = DEFAULT_FUNCTION
    dimension: str | None = None
    min_lift: float | None = None

    def __post_init__(self) -> None:
        get_function(self.function)
        if not 0 <= self.threshold <= MAX_RATING:
            raise PrivacyError(f"The threshold must be from 0 to 10, not {self.threshold}.")
        if self.min_lift is not None and not self.min_lift >= 0:
            raise PrivacyError(f"min_lift must be 0 or more, not {self.min_lift}.")

    def __str__(self) -> str:
        title = FUNCTIONS[self.function].title.lower()
        lift = f", and lift {self.min_lift:g} or more" if self.min_lift else ""
        return f"{self.dimension or 'Sensitivity'} {self.threshold:g} or more by {title}{lift}"

    def get_sensitivity(
        self, scores: np.ndarray, dimensions: Sequence[str] = DIMENSIONS
    ) -> np.ndarray:
        """Reduce each row of `scores` (or ratings) to the value compared with `threshold`."""
        if not self.dimension:
            return np.maximum.reduce(list(scores.T))
        if self.dimension not in dimensions:
            raise PrivacyError(
                f"The hierarchy has no dimension “{self.dimension}”, only {', '.join(dimensions)}."
            )
        return scores[:, dimensions.index(self.dimension)]

    def check_lift(self, rules: Rules, lift: np.ndarray | None = None) -> np.ndarray:
        """Return a mask of the rules that meet `min_lift`. Itemsets and unknown lifts do."""
        if not self.min_lift:
            return np.ones(len(rules), dtype=bool)
        if lift is None:
            lift = np.where(rules.count > 0, rules.lift, np.nan)
        return ~(lift < self.min_lift) | (rules.itemsets.sizes[rules.left] == 0)

    def score(
        self,
        rules: Rules,
        ratings: np.ndarray,
        dimensions: Sequence[str] = DIMENSIONS,
        lift: np.ndarray | None = None,
    ) -> Scores:
        """Score `rules`. `dimensions` names the columns of `ratings`; `lift` overrides counts."""
        by_dimension = score_rules(rules, ratings, self.function)
        meets_min_lift = self.check_lift(rules, lift)
        sensitivity = self.get_sensitivity(by_dimension, dimensions) * meets_min_lift
        alerts = (sensitivity >= self.threshold) & meets_min_lift
        item_ratings = self.get_sensitivity(np.asarray(ratings), dimensions)
        highest = _SideRatings(rules, rules.union, item_ratings[:, None]).maximum[:, 0]
        has_value = (highest >= self.threshold) & meets_min_lift
        return Scores(
            by_dimension,
            sensitivity,
            meets_min_lift,
            alerts,
            has_value,
            item_ratings,
            self.threshold,
        )

    def flag_rules(
        self, rules: Rules, ratings: np.ndarray, dimensions: Sequence[str] = DIMENSIONS
    ) -> np.ndarray:
        """Return a mask of the sensitive rules."""
        return self.score(rules, ratings, dimensions).alerts

    def create_flag_function(
        self, dimensions: Sequence[str]
    ) -> Callable[[Rules, np.ndarray], np.ndarray]:
        """Return a picklable function from rules and ratings to the mask of sensitive rules."""
        return partial(self.flag_rules, dimensions=tuple(dimensions))
