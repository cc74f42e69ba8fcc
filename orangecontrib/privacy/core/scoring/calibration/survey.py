"""Questionnaires, responses, and simulation of responses."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from ...data.itemsets import pad_itemsets
from ...data.transactions import Item
from ...hierarchy.tree import MAX_RATING
from ...rules.ruleset import ARROW, Rules
from ..functions import score_rules


class Question(NamedTuple):
    """A rule to rate. Each side is sorted, so that equal rules compare equal."""

    left: tuple[Item, ...]
    right: tuple[Item, ...]

    @classmethod
    def from_sides(cls, left: Iterable[Item], right: Iterable[Item]) -> Self:
        return cls(tuple(sorted(left)), tuple(sorted(right)))

    @property
    def items(self) -> tuple[Item, ...]:
        return self.left + self.right

    @property
    def label(self) -> str:
        return ARROW.join(", ".join(item.label for item in side) for side in self)


@dataclass(frozen=True)
class Questionnaire:
    """The rules to rate in one dimension. `questions` maps each to its sampling category."""

    dimension: str
    questions: Mapping[Question, str]

    @property
    def items(self) -> list[Item]:
        return list_question_items(self.questions)


@dataclass(frozen=True)
class Response:
    """One respondent's ratings in one dimension. Unanswered questions have no entry."""

    name: str
    dimension: str
    items: Mapping[Item, float] = field(default_factory=dict)
    rules: Mapping[Question, float] = field(default_factory=dict)
    synthetic: bool = False

    @classmethod
    def from_ratings(
        cls,
        name: str,
        dimension: str,
        ratings: Mapping[Item | Question, float],
        synthetic: bool = False,
    ) -> Self:
        items = {key: rating for key, rating in ratings.items() if isinstance(key, Item)}
        rules = {key: rating for key, rating in ratings.items() if isinstance(key, Question)}
        return cls(name, dimension, items, rules, synthetic)

    @property
    def ratings(self) -> dict[Item | Question, float]:
        return dict([*self.items.items(), *self.rules.items()])

    @property
    def complete_rules(self) -> list[Question]:
        """The rated rules whose items are all rated too."""
        return [rule for rule in self.rules if all(item in self.items for item in rule.items)]


def list_question_items(questions: Iterable[Question]) -> list[Item]:
    """Return the distinct items of `questions`, sorted."""
    return sorted({item for question in questions for item in question.items})


def to_rules(questions: Sequence[Question]) -> Rules:
    """Convert `questions` to rules over `list_question_items(questions)`."""
    indices = {item: index for index, item in enumerate(list_question_items(questions))}
    left = pad_itemsets([indices[item] for item in question.left] for question in questions)
    right = pad_itemsets([indices[item] for item in question.right] for question in questions)
    return Rules.from_sides(list(indices), left, right)


def simulate_responses(
    questionnaire: Questionnaire,
    prior_ratings: np.ndarray,
    function: str,
    respondent_count: int,
    noise: float,
    seed: int,
) -> list[Response]:
    """Return synthetic responses whose rule ratings are `function` of their item ratings.

    Item ratings are drawn around `prior_ratings`, which is aligned with `questionnaire.items`;
    if it is all 0, random priors are used. Rule ratings get a bias per respondent with standard
    deviation `noise / 2`, and an error per rule with standard deviation `noise`.
    """
    random = np.random.default_rng(seed)
    items, questions = questionnaire.items, list(questionnaire.questions)
    if not prior_ratings.any():
        prior_ratings = random.permutation(np.resize([9, 0, 4, 0, 7, 0, 2], len(items)))

    def round_to_scale(ratings: np.ndarray) -> np.ndarray:
        return np.clip(np.round(ratings), 0, MAX_RATING) + 0.0  # adding 0.0 normalizes -0.0

    priors = prior_ratings[:, None]
    item_ratings = round_to_scale(priors + random.normal(0, 1.5, (len(items), respondent_count)))
    item_ratings[(priors == 0) & (random.random(item_ratings.shape) < 0.6)] = 0
    scores = score_rules(to_rules(questions), item_ratings, function)
    biases = random.normal(0, noise / 2, respondent_count)
    rule_ratings = round_to_scale(scores + biases + random.normal(0, noise, scores.shape))
    return [
        Response(
            f"Synthetic {index + 1}",
            questionnaire.dimension,
            dict(zip(items, item_ratings[:, index].tolist(), strict=True)),
            dict(zip(questions, rule_ratings[:, index].tolist(), strict=True)),
            synthetic=True,
        )
        for index in range(respondent_count)
    ]
