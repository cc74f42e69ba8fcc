"""Conversion of questions and responses to and from the literals that a workflow stores."""

from collections.abc import Mapping
from typing import Any

from ...core.data.transactions import Item
from ...core.scoring.calibration.survey import Question, Response


def pack_questions(values: Mapping[Question, Any]) -> list:
    """Convert a mapping from questions to values into [antecedent, consequent, value] lists."""
    return [[*(list(map(list, side)) for side in rule), value] for rule, value in values.items()]


def unpack_questions(packed: list) -> dict[Question, Any]:
    return {
        Question.from_sides(map(Item._make, left), map(Item._make, right)): value
        for left, right, value in packed
    }


def pack_response(response: Response) -> dict[str, Any]:
    return {
        "name": response.name,
        "dimension": response.dimension,
        "synthetic": response.synthetic,
        "items": [[*item, rating] for item, rating in response.items.items()],
        "rules": pack_questions(response.rules),
    }


def unpack_response(packed: dict[str, Any]) -> Response:
    items = {Item(attribute, value): rating for attribute, value, rating in packed["items"]}
    rules = unpack_questions(packed["rules"])
    return Response(packed["name"], packed["dimension"], items, rules, packed["synthetic"])
