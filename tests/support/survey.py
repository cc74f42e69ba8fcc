"""A small questionnaire whose item names need escaping in every file format."""

from orangecontrib.privacy.core.data.transactions import Item
from orangecontrib.privacy.core.scoring.calibration.survey import Question, Questionnaire, Response

ITEMS = A, B, C = Item("dx", "a, b=c"), Item("", "=1+1"), Item("age > 9", "007 <b>é")
RULES = [Question.from_sides(*sides) for sides in (([A, B], [C]), ([A], [B]), ([C], [B]))]
QUESTIONNAIRE = Questionnaire("Privacy", dict.fromkeys(RULES, "Other"))


def build_response(name, items=(3, 5, 7), rules=(6, 4, 8), synthetic=False):
    """Return a response that rates the first `len(items)` ITEMS and `len(rules)` RULES."""
    ratings = zip(ITEMS, items, strict=False), zip(RULES, rules, strict=False)
    return Response(name, "Privacy", *map(dict, ratings), synthetic)
