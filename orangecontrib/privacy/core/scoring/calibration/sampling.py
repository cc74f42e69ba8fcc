"""Sampling of a questionnaire from mined rules, in the categories of Fule and Roddick's survey."""

from itertools import cycle

import numpy as np

from ...data.itemsets import normalize_members
from ...rules.ruleset import Rules
from ...utils.arrays import factorize_rows
from ...utils.errors import PrivacyError
from ...utils.progress import Progress
from .survey import Question, Questionnaire

# The category names are stored in saved workflows.
SAME_ITEMSET = "From one itemset"
ONE_ITEM_APART = "One item apart"
CONTRAST = "Sensitive against harmless"
OTHER = "Other"
MAX_QUESTIONS = 200

_MAX_RULE_LENGTH = 5  # longer rules are hard to rate, and are used only if short ones are scarce
_MAX_CANDIDATES = 30_000
_HIGH_RATING, _LOW_RATING = 0.6, 0.25  # fractions of the highest rating among the candidates


def sample_questionnaire(
    rules: Rules, ratings: np.ndarray, dimension: str, size: int, seed: int, progress: Progress
) -> Questionnaire:
    """Return up to `size` of `rules` in random order. `ratings` is each item's prior rating."""
    if not 1 <= size <= MAX_QUESTIONS:
        raise PrivacyError(f"A questionnaire's size must be from 1 to {MAX_QUESTIONS}, not {size}.")
    if rules.are_itemsets:
        raise PrivacyError("A questionnaire needs rules with two sides, but these are itemsets.")
    rules = rules[rules.itemsets.sizes[rules.left] > 0].drop_duplicates()
    if not len(rules):
        raise PrivacyError("There are no rules to draw a questionnaire from.")
    rules, random = _select_candidates(rules, ratings, size), np.random.default_rng(seed)
    sampler = _RuleSampler(rules, ratings, random)
    categories = sampler.categories
    steps = cycle(
        [sampler.add_same_itemset, sampler.add_contrast, sampler.add_pair, sampler.add_contrast]
    )
    failure_count = 0
    while (remaining := min(size, len(rules)) - len(categories)) > 0:
        previous_count = len(categories)
        progress(previous_count / size)
        if failure_count < 4:  # a full cycle without a new rule exhausts the three categories
            next(steps)(remaining)
            failure_count = 0 if len(categories) > previous_count else failure_count + 1
        else:
            sampler.add_rule(np.ones(len(rules), dtype=bool), OTHER)
    order = random.permutation(list(categories))
    return Questionnaire(dimension, {_to_question(rules, rule): categories[rule] for rule in order})


def _to_question(rules: Rules, index: int) -> Question:
    sides = rules.itemsets.members[[rules.left[index], rules.right[index]]]
    return Question.from_sides(*([rules.items[item] for item in side[side >= 0]] for side in sides))


def _select_candidates(rules: Rules, ratings: np.ndarray, size: int) -> Rules:
    """Return at most `_MAX_CANDIDATES` short rules, preferring itemsets with a rated item."""
    lengths = rules.itemsets.sizes[rules.union]
    required_length = np.sort(lengths)[min(3 * size, len(lengths)) - 1]
    rules = rules[lengths <= max(_MAX_RULE_LENGTH, required_length)]
    is_unrated = rules.itemsets.gather_values(ratings).max(axis=1) == 0
    order = np.lexsort((rules.union, rules.itemsets.sizes[rules.union], is_unrated[rules.union]))
    return rules[np.sort(order[:_MAX_CANDIDATES])].drop_unused_itemsets()


def _compute_neighbor_keys(rules: Rules) -> tuple[np.ndarray, np.ndarray]:
    """Return rule indices and keys: one key per rule, and one per rule minus an antecedent item.

    Two rules share a key if their antecedents differ by one added or replaced item.
    """
    left = rules.left_members
    antecedents, indices = [left], [np.arange(len(left))]
    for column in range(left.shape[1]):
        indices.append(np.flatnonzero(left[:, column] >= 0))
        reduced = normalize_members(np.delete(left[indices[-1]], column, axis=1))
        antecedents.append(np.full((len(reduced), left.shape[1]), -1))
        antecedents[-1][:, : reduced.shape[1]] = reduced
    rule_indices = np.concatenate(indices)
    key_rows = np.column_stack([rules.right[rule_indices], np.vstack(antecedents)])
    return rule_indices, factorize_rows(key_rows)[0]


class _RuleSampler:
    """Samples without replacement, favoring rules on which the combination functions disagree.

    The argument `remaining` of the `add_` methods is the maximum number of rules to add.
    """

    def __init__(self, rules: Rules, ratings: np.ndarray, random: np.random.Generator) -> None:
        self.categories: dict[int, str] = {}  # by the index of each sampled rule
        self._rules, self._members, self._random = rules, rules.union_members, random
        self._is_available = np.ones(len(rules), dtype=bool)
        self._key_rules, self._keys = _compute_neighbor_keys(rules)
        # In both arrays, the last element is for the padding index -1.
        self._ratings, self._item_counts = np.append(ratings, 0), np.zeros(len(ratings) + 1)

        member_ratings = rules.itemsets.gather_values(ratings, np.nan)
        highest = np.fmax.reduce(member_ratings, axis=1, initial=0)
        scale = highest.max() or 1
        # The functions disagree on itemsets that mix zero with non-zero, or low with high ratings.
        lowest = np.fmin.reduce(member_ratings, axis=1, initial=scale)
        non_zero = np.where(member_ratings > 0, member_ratings, np.nan)
        lowest_non_zero = np.fmin.reduce(non_zero, axis=1, initial=scale)
        disagreement = 3 * (highest - lowest) / scale + 1.2 * (highest > lowest_non_zero)
        lengths = rules.itemsets.sizes[rules.union]
        self._priorities = disagreement[rules.union] + 0.8 * (lengths > 2) - 0.4 * (lengths > 4)
        high, low = highest >= _HIGH_RATING * scale, highest <= _LOW_RATING * scale
        self._contrasts = [high[rules.left] & low[rules.right], low[rules.left] & high[rules.right]]

    def add_same_itemset(self, remaining: int) -> None:
        """Add two or three rules that are different splits of one itemset."""
        whole = self._rules.union
        counts = np.bincount(whole[self._is_available], minlength=len(self._rules.itemsets))
        first = self.add_rule(counts[whole] > 1, SAME_ITEMSET) if remaining > 1 else None
        if first is not None:
            for _ in range(min(remaining, 3) - 1):
                self.add_rule(whole == whole[first], SAME_ITEMSET)

    def add_pair(self, remaining: int) -> None:
        """Add two rules that differ in one antecedent item, if possible in its rating too."""
        is_available, all_rules = self._is_available[self._key_rules], np.arange(len(self._rules))
        key_rules, keys = self._key_rules[is_available], self._keys[is_available]
        has_neighbor = np.isin(all_rules, key_rules[np.bincount(keys)[keys] > 1])
        first = self.add_rule(has_neighbor, ONE_ITEM_APART) if remaining > 1 else None
        if first is not None:
            neighbors = np.isin(all_rules, key_rules[np.isin(keys, keys[key_rules == first])])
            totals = self._ratings[self._members].sum(axis=1)
            preferred = neighbors & self._is_available & (totals != totals[first])
            self.add_rule(preferred if preferred.any() else neighbors, ONE_ITEM_APART)

    def add_contrast(self, _remaining: int) -> None:
        """Add a rule with one high-rated and one low-rated side. The sides alternate."""
        if self.add_rule(self._contrasts[0], CONTRAST) is None:
            self.add_rule(self._contrasts[1], CONTRAST)
        self._contrasts.reverse()

    def add_rule(self, mask: np.ndarray, category: str) -> int | None:
        """Add an available rule from `mask` and return its index, or None if there is none."""
        candidates = np.flatnonzero(mask & self._is_available)
        if not len(candidates):
            return None
        # A new unrated item lengthens the questionnaire; a repeated one adds little information.
        counts = self._item_counts
        penalties = np.where(counts == 0, 0.6 * (self._ratings == 0), 0.18 * counts)
        penalties[-1] = 0
        priorities = self._priorities[candidates] - penalties[self._members[candidates]].sum(axis=1)
        priorities += self._random.gumbel(0, 0.15, len(candidates))
        rule = int(candidates[priorities.argmax()])
        self.categories[rule] = category
        self._is_available[rule] = False
        counts[self._members[rule]] += 1
        return rule
