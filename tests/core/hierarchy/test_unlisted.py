import random
from pathlib import Path

import pytest
from Orange.data import Table

import tutorials
from orangecontrib.privacy import Hierarchy, Node
from orangecontrib.privacy.core.data.transactions import Item
from orangecontrib.privacy.core.hierarchy.unlisted import (
    describe_unlisted_values,
    find_similar_values,
)
from orangecontrib.privacy.tables.data import list_items

TUTORIAL_DATA = Path(tutorials.__file__).parent / "data"


def find_unlisted_ratings(listed, values, attribute="dx"):
    """Return the Privacy rating of each unlisted value. In `listed`, "" rates the column."""
    hierarchy = Hierarchy(
        {
            Node(attribute, (), value): {} if rating is None else {"Privacy": rating}
            for value, rating in listed.items()
        }
    )
    completed, unlisted = hierarchy.rate_unlisted([Item(attribute, value) for value in values])
    return {value.item.value: completed.rate_items([value.item])[0, 0] for value in unlisted}


@pytest.mark.parametrize("attribute", ["dx", ""])
@pytest.mark.parametrize(
    ("rated", "value", "is_unlisted"),
    [
        ("Depression", "depression", True),
        ("Back pain", "Backpain ", True),
        ("Depression", "Depresion", True),
        ("Depression", "depressiom", True),
        ("Depression", "Deperssion", True),
        ("Type 2 diabetes", "Type 2 diabetess", True),
        ("HIV", "HIW", True),
        ("Depression", "Depreson", False),
        ("F32", "F33", False),
        ("F32", "E32", False),
        ("Type 1 diabetes", "Type 2 diabetes", False),
        ("Hepatitis B", "Hepatitis A", False),
        ("Stage III", "Stage II", False),
        ("F", "M", False),
        ("Female", "Male", False),
        (">50K", "<50K", False),
    ],
)
def test_value_that_resembles_a_rated_value(attribute, rated, value, is_unlisted):
    expected = {value: 9} if is_unlisted else {}
    assert find_unlisted_ratings({rated: 9}, [rated, value], attribute) == expected
    assert find_unlisted_ratings({rated: 9, value: None}, [rated, value], attribute) == {}


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        ({"HIV": 9, "Flu": None, "Cold": None}, {"Syphilis": 9}),
        ({"HIV": 9, "Flu": 1, "Cold": 2}, {"Syphilis": 9}),
        ({"": 6, "HIV": 10, "Flu": None, "Cold": None}, {"Syphilis": 10}),
        ({"HIV": 9, "flu": 0, "COLD": 0}, {"Syphilis": 9}),
        ({"Absent": 9, "HIV": 6, "Flu": 0, "Cold": 0}, {"Syphilis": 9}),
        ({"HIV": 9, "Flu": None}, {}),
        ({"HIV": 9, "Flu": 8, "Cold": 7}, {}),
        ({"HIV": None, "Flu": None, "Cold": None}, {}),
    ],
)
def test_new_value_in_an_enumerated_column(listed, expected):
    assert find_unlisted_ratings(listed, ["HIV", "Flu", "Cold", "Syphilis"]) == expected


def test_basket_items_are_not_a_column():
    listed = {"gin": 9, "bread": None, "milk": None}
    assert find_unlisted_ratings(listed, [*listed, "tea"], attribute="") == {}


def test_resemblance_never_lowers_the_inherited_rating():
    listed = {"": 8, "Iran": 0, "Peru": 0}
    assert find_unlisted_ratings(listed, ["Iran", "Peru", "Iraq"]) == {"Iraq": 8}


def test_ambiguous_case_takes_the_highest_rating():
    assert find_unlisted_ratings({"aa": 5, "AA": None}, ["aa", "AA", "Aa"]) == {"Aa": 5}


def test_similar_values_agree_with_brute_force():
    def list_edits(word):
        splits = [(word[:index], word[index:]) for index in range(len(word) + 1)]
        edits = {left + letter + right for left, right in splits for letter in "abc"}
        edits |= {left + letter + right[1:] for left, right in splits for letter in ["", *"abc"]}
        return edits | {left + right[:2][::-1] + right[2:] for left, right in splits}

    generator = random.Random(0)
    words = ["".join(generator.choices("abc", k=generator.randint(4, 10))) for _ in range(400)]
    for word in words[:20]:
        values = {*words, *list_edits(word)}
        assert find_similar_values(values, [Node(value=word)]).keys() == list_edits(word)


def test_clinic_ratings_catch_a_new_and_a_misspelt_diagnosis():
    hierarchy = Hierarchy.from_file(TUTORIAL_DATA / "clinic-ratings.csv")
    items = list_items(Table(str(TUTORIAL_DATA / "clinic.csv")))
    assert hierarchy.rate_unlisted(items) == (hierarchy, [])
    added = [Item("diagnosis", "Syphilis"), Item("diagnosis", "Anxeity"), Item("work", "Student")]
    completed, unlisted = hierarchy.rate_unlisted(items + added)
    assert completed.rate_items(added).tolist() == [[10, 9], [9, 6], [0, 0]]
    assert completed.get_groups(added[1]) == ("Mental", "Mood")
    assert "“diagnosis=Anxeity” (rated like “Anxiety”)" in describe_unlisted_values(unlisted)


def test_adult_ratings_leave_no_value_unlisted(shared):
    hierarchy = Hierarchy.from_file(shared / "data" / "adult-ratings.csv")
    items = list_items(Table(str(shared / "data" / "adult.csv")))
    assert hierarchy.rate_unlisted(items) == (hierarchy, [])
