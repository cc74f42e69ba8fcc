"""Generates the lessons' data: python -m tools.synthetic

The patients and the baskets are synthetic, and the ratings are model-labelled.
"""

from __future__ import annotations

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random

from . import TUTORIALS

DATA = TUTORIALS / "data"

AGES = ("18-34", "35-49", "50-64", "65+")
DISTRICTS = ("Centre", "Harbour", "Hillside", "Riverside")

# Diagnosis: its groups, its weight at each age, and its usual treatment.
DIAGNOSES = {
    "Hypertension": (("Cardiac",), (2, 12, 30, 44), "Beta blocker"),
    "Angina": (("Cardiac",), (0, 3, 10, 22), "Beta blocker"),
    "Asthma": (("Respiratory",), (20, 14, 9, 7), "Inhaler"),
    "Common cold": (("Respiratory",), (30, 22, 12, 8), "Rest"),
    "Diabetes": (("Metabolic",), (2, 8, 20, 20), "Metformin"),
    "Back pain": (("Bones and joints",), (8, 22, 18, 12), "Physiotherapy"),
    "Depression": (("Mental", "Mood"), (10, 9, 6, 4), "Counselling"),
    "Anxiety": (("Mental", "Mood"), (8, 6, 4, 2), "Counselling"),
    "Alcohol dependence": (("Mental", "Addiction"), (3, 5, 4, 2), "Counselling"),
    "Chlamydia": (("Infectious", "Sexually transmitted"), (7, 2, 1, 0), "Antibiotic"),
    "Ear infection": (("Infectious",), (10, 8, 5, 4), "Antibiotic"),
}

# Attribute, groups, value, Privacy and Ethics. An empty rating is inherited.
CLINIC_RATINGS = [
    ("diagnosis", (), "", 3, ""),
    ("diagnosis", ("Mental",), "", 9, 6),
    ("diagnosis", ("Mental", "Addiction"), "", "", 9),
    ("diagnosis", ("Infectious", "Sexually transmitted"), "", 10, 7),
    ("treatment", (), "Counselling", 6, ""),
    ("work", (), "Unemployed", "", 5),
]

# Each kind of shopping trip: its weight, and the probability of each product on such a trip.
TRIPS = [
    (22, {"bread": 0.8, "butter": 0.6, "milk": 0.75, "eggs": 0.5, "jam": 0.35}),
    (16, {"pasta": 0.9, "tomato sauce": 0.8, "parmesan": 0.5, "red wine": 0.3, "onions": 0.4}),
    (14, {"apples": 0.7, "bananas": 0.7, "yogurt": 0.6, "muesli": 0.55, "milk": 0.4}),
    (12, {"beer": 0.85, "crisps": 0.75, "peanuts": 0.45, "frozen pizza": 0.4}),
    (10, {"coffee": 0.85, "milk": 0.6, "biscuits": 0.6, "sugar": 0.35}),
    (8, {"nappies": 0.9, "baby wipes": 0.8, "bananas": 0.35, "milk": 0.4}),
    (8, {"rice": 0.8, "chicken": 0.75, "onions": 0.6, "peppers": 0.5}),
    # The shop's trade secret: a cheap cheese is associated with an expensive wine.
    (10, {"goat cheese": 0.9, "reserve wine": 0.75, "olives": 0.55, "bread": 0.5}),
]


def generate_visit(random: Random) -> dict[str, str]:
    """Draw a visit. Depression depends on unemployment, and alcohol on night shifts in Harbour."""

    def draw_value(values: Iterable[str], weights: Iterable[float]) -> str:
        return random.choices(list(values), list(weights))[0]

    age = random.choices(range(len(AGES)), (28, 27, 25, 20))[0]
    district = draw_value(DISTRICTS, (30, 24, 22, 24))
    is_harbour = district == "Harbour"
    work = draw_value(
        ("Day job", "Night shifts", "Unemployed", "Retired"),
        (4, 0, 0, 96) if age == 3 else (45, 40, 12, 3) if is_harbour else (72, 7, 16, 5),
    )
    weights = {name: by_age[age] for name, (_, by_age, _) in DIAGNOSES.items()}
    if work == "Unemployed":
        weights["Depression"] = 220
    if work == "Night shifts" and is_harbour:
        weights["Alcohol dependence"] = 260
    diagnosis = draw_value(weights, weights.values())
    groups, _, usual_treatment = DIAGNOSES[diagnosis]
    treatment = draw_value((usual_treatment, "Rest", "Referral"), (78, 10, 12))
    is_chronic = groups[0] in ("Cardiac", "Metabolic", "Mental")
    smoker_percent = 70 if groups[-1] == "Addiction" else 55 if diagnosis == "Angina" else 18
    return {
        "age": AGES[age],
        "sex": draw_value(("Female", "Male"), (25, 75) if work == "Night shifts" else (54, 46)),
        "district": district,
        "work": work,
        "smoker": draw_value(("Smoker", "Non-smoker"), (smoker_percent, 100 - smoker_percent)),
        "diagnosis": diagnosis,
        "treatment": treatment,
        "follow-up": draw_value(
            ("Monthly", "Yearly", "Not needed"), (55, 40, 5) if is_chronic else (5, 15, 80)
        ),
    }


def generate_basket(random: Random) -> list[str]:
    """Draw the products of one or two kinds of trip, and a few unrelated products."""
    weights, trips = zip(*TRIPS, strict=True)
    probabilities = dict.fromkeys((product for trip in trips for product in trip), 0.015)
    for trip in random.choices(trips, weights, k=random.choice((1, 1, 2))):
        probabilities |= trip
    products = [
        product for product, probability in probabilities.items() if random.random() < probability
    ]
    return sorted(products) or generate_basket(random)


def build_ratings_rows() -> list[Sequence[object]]:
    leaf_rows = [("diagnosis", groups, name, "", "") for name, (groups, *_) in DIAGNOSES.items()]
    return [("Attribute", "Group", "Group 2", "Value", "Privacy", "Ethics")] + [
        (attribute, *(*groups, "", "")[:2], *rest)
        for attribute, groups, *rest in CLINIC_RATINGS + leaf_rows
    ]


def write_datasets(output_directory: Path) -> None:
    random = Random(2004)
    visits = [generate_visit(random) for _ in range(2000)]
    files: dict[str, Iterable[Iterable[object]]] = {
        "clinic.csv": [visits[0], *(row.values() for row in visits)],
        "clinic-ratings.csv": build_ratings_rows(),
        "shop.csv": [generate_basket(random) for _ in range(3000)],
    }
    for name, rows in files.items():
        with open(output_directory / name, "w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    write_datasets(DATA)
