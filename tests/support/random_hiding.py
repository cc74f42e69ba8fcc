"""Random cases of threshold hiding, checked against its guarantee by an independent miner.

`python -m support.random_hiding 10000`, run in tests/, checks that many against the judge.
"""

import re
import sys
from collections import Counter
from fractions import Fraction
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from orangecontrib.privacy import Hierarchy, Node, PrivacyError, hide
from orangecontrib.privacy.tables.data import build_basket_table

from . import brute
from .judging import load_judge, to_label_rows
from .releases import build_table
from .shop import build_typed_rules


def draw_table(rng):
    """Draw rows from a few latent classes. Some columns are copies, or have unknowns."""
    row_count = int(rng.choice([1, 3, 8, 20, 50, 120, 300]))
    latent_class = rng.integers(3, size=row_count)
    if rng.random() < 0.35:
        has_item = rng.random((row_count, 6)) < rng.beta(0.6, 0.9, size=(3, 6))[latent_class]
        return build_basket_table(list("abcdef"), sp.csr_array(has_item))
    columns = {}
    for name in "ABCDE"[: rng.integers(2, 6)]:
        size = rng.integers(1, 5)
        shares = rng.dirichlet(np.full(size, 0.8), size=3)[latent_class].cumsum(axis=1)
        values = np.array(list("wxyz"))[(rng.random((row_count, 1)) > shares).sum(axis=1) % size]
        values[rng.random(row_count) < rng.choice([0, 0, 0.1, 0.4])] = "?"
        columns[name] = columns["A"] if columns and rng.random() < 0.1 else values
    return build_table(**columns)


def _get_rating(label, ratings, rows):
    """Return a label's rating; for a merged one, the mean over its rows."""
    if label in ratings or " or " not in label:
        return ratings.get(label, 0)
    column, values = label.split("=")
    members = [f"{column}={value}" for value in values.split(" or ")]
    counts = [sum(member in row for row in rows) for member in members]
    return np.average([ratings.get(member, 0) for member in members], weights=counts)


def check_threshold_case(seed, find_strong_rules):
    """Hide in one random case, and assert the guarantee. Return the kind of outcome."""
    rng = np.random.default_rng(seed)
    data = draw_table(rng)
    rows = to_label_rows(data)
    support, confidence = rng.choice([0.05, 0.1, 0.25]), rng.choice([0.4, 0.6, 0.8, 1.0])
    before = sorted(
        find_strong_rules(rows, support, confidence), key=lambda r: [sorted(s) for s in r]
    )
    if not before:
        return "no rules"
    options = {
        "edit": rng.choice(["replace"] * 4 + ["blank", "remove-rows"]),
        "margin": rng.choice([0.1, 0.1, 0.1, 0, 0.3]),
        "specific_forms": rng.random() < 0.8,
        "seed": seed,
        "shuffle_rows": False,
    }
    labels = sorted({label for row in rows for label in row})
    ratings = {label: int(rng.integers(1, 11)) for label in labels if rng.random() < 0.3}
    listed_ratings = dict.fromkeys(labels, 0) | ratings
    nodes = {
        Node(label.rpartition("=")[0], (), label.rpartition("=")[2]): {"Privacy": rating}
        for label, rating in listed_ratings.items()
    }

    def is_flagged(rule):
        rated = [r for label in rule[0] | rule[1] if (r := _get_rating(label, ratings, rows))]
        return bool(rated) and np.mean(rated) >= 7

    by_policy = rng.random() < 0.3
    if by_policy:
        sensitive, listed = set(filter(is_flagged, before)), None
        options["threshold"] = 7
    else:
        sensitive = {before[index] for index in rng.integers(len(before), size=rng.integers(1, 6))}
        listed = build_typed_rules(
            *([", ".join(sorted(s)) for s in r] for r in before if r in sensitive)
        )
    try:
        release = hide(
            data,
            listed,
            hierarchy=Hierarchy(nodes),
            support=support,
            confidence=confidence,
            **options,
        )
    except PrivacyError as error:
        # Blanking always can; the other edits may run out of rows or columns.
        assert options["edit"] != "blank", error
        assert re.search("every column|removing rows|Other columns give away", str(error)), error
        return "refused"

    assert to_label_rows(data) == rows
    released = to_label_rows(release.data)
    kept = 1 - Fraction(str(options["margin"]))
    lowered = (float(Fraction(str(share)) * kept) for share in (support, confidence))
    for rule in find_strong_rules(released, *lowered):
        assert rule not in sensitive
        assert not (options["specific_forms"] and brute.is_specific_form(rule, sensitive))
        assert not (by_policy and is_flagged(rule))
    after = set(find_strong_rules(released, support, confidence))
    assert release.cost.lost == len(set(before) - after - sensitive)
    assert release.cost.unavoidable <= release.cost.lost
    if options["edit"] == "replace":
        _check_replacements(data, rows, released, ratings)
    return f"hidden by {options['edit']}"


def _check_replacements(data, rows, released, ratings):
    """Assert no new unknowns, no higher ratings, and at most a third of any value replaced."""
    shown = {label for row in released for label in row}
    columns = {label.partition("=")[0] for label in shown}
    replaced = Counter()
    for old_row, new_row in zip(rows, released, strict=True):
        new_of = {label.partition("=")[0]: label for label in new_row}
        assert len(new_row) <= len(old_row)
        for old in old_row - new_row:
            column, _, value = old.partition("=")
            if value and column in columns and len(data.domain[column].values) > 1:
                new = new_of[column]
                if old in shown:
                    replaced[old] += 1
                    assert _get_rating(new, ratings, rows) <= ratings.get(old, 0) + 1e-9
    for label, count in replaced.items():
        assert 3 * count <= sum(label in row for row in rows)


if __name__ == "__main__":
    judge = load_judge(Path(__file__).resolve().parents[3] / "shared")
    print(
        Counter(
            check_threshold_case(seed, judge.strong_rules)
            for seed in range(*map(int, sys.argv[1:]))
        )
    )
