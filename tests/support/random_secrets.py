"""Random cases for association removal, checked by the independent disclosure check.

`python -m support.random_secrets 5000`, run in tests/, checks that many cases.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from orangecontrib.privacy import PrivacyError, hide
from orangecontrib.privacy.tables.data import build_basket_table

from .disclosure import build_hide_arguments, load_disclosure
from .judging import to_label_rows
from .releases import build_table


def draw_data(rng):
    """Draw rows from a few latent classes. Some columns are constant, copies, or have unknowns."""
    row_count = int(rng.choice([1, 3, 8, 20, 60, 200, 600, 1500]))
    latent_class = rng.integers(3, size=row_count)
    if rng.random() < 0.3:
        has_item = rng.random((row_count, 7)) < rng.beta(0.6, 1.2, size=(3, 7))[latent_class]
        return build_basket_table(list("abcdefg"), sp.csr_array(has_item))
    columns = {}
    for name in "ABCDEF"[: rng.integers(3, 7)]:
        size = rng.choice([1, 2, 3, 4, 6], p=[0.1, 0.25, 0.25, 0.2, 0.2])
        shares = rng.dirichlet(np.full(size, rng.choice([0.5, 3])), size=3)[latent_class]
        codes = (rng.random((row_count, 1)) > shares.cumsum(axis=1)).sum(axis=1) % size
        values = np.array(list("uvwxyz"))[codes]
        values[rng.random(row_count) < rng.choice([0, 0, 0, 0.1, 0.4])] = "?"
        columns[name] = columns["A"] if columns and rng.random() < 0.08 else values
    return build_table(**columns)


def draw_case(rng, rows, find_strong_rules):
    """Draw thresholds with values, overlapping rules or both, as in association-cases.json."""
    case = {"support": rng.choice([0.03, 0.1, 0.25]), "confidence": rng.choice([0.4, 0.6, 0.9])}
    strong = find_strong_rules(rows, case["support"], case["confidence"])
    rules = sorted([sorted(left), sorted(right)] for left, right in strong)
    labels = sorted(set().union(*rows))
    if rules and rng.random() < 0.7:
        rules = [rule for rule in rules if sum(map(len, rule)) <= rng.choice([2, 3])] or rules
        case["rules"] = [rules[i] for i in set(rng.integers(len(rules), size=rng.integers(1, 5)))]
    if labels and ("rules" not in case or rng.random() < 0.2):
        case["values"] = sorted(set(rng.choice(labels, rng.integers(1, 3)).tolist()))
    return case


def check_random_case(seed, disclosure):
    """Hide in one random case and assert the promise. Return the chosen candidates' edits."""
    rng = np.random.default_rng(seed)
    data = draw_data(rng)
    rows = to_label_rows(data)
    case = draw_case(rng, rows, disclosure.judge.strong_rules)
    if not case.get("rules") and not case.get("values"):
        return "no secret"
    allow_false_cells = rng.random() < 0.8
    try:
        release = hide(
            data, seed=seed, allow_false_cells=allow_false_cells, **build_hide_arguments(case)
        )
    except PrivacyError as error:
        assert "No data would be left" in str(error), error
        return "refused"
    released = to_label_rows(release.data)
    values = set(case.get("values", []))
    # The check takes every item for a proxy where each row has a secret, or a column has no other.
    labels = set().union(*rows)
    other_columns = {disclosure.get_column(label) for label in labels - values}
    is_degenerate = all(values & row for row in rows) or any(
        "=" in value and disclosure.get_column(value) not in other_columns for value in values
    )
    assert not any(values & row for row in released)
    verdict = disclosure.judge_release(
        case | ({"values": []} if is_degenerate else {}), rows, released
    )
    if is_degenerate:
        verdict["violations"].pop("distorted_shares", None)
    else:
        assert (release.cost.lost, release.cost.ghost) == (verdict["lost"], verdict["ghost"])
    assert verdict["violations"] == {}
    if not allow_false_cells:
        assert all(
            new <= rows[row] for row, new in zip(release.original_rows, released, strict=True)
        )
    titles = (candidate.title for candidate in release.candidates if candidate.is_chosen)
    return " + ".join(" ".join(title.split()[:3]).partition(",")[0] for title in titles)


if __name__ == "__main__":
    check, outcomes = load_disclosure(Path(__file__).resolve().parents[3] / "shared"), Counter()
    for case_seed in range(*map(int, sys.argv[1:])):
        outcomes[check_random_case(case_seed, check)] += 1
    print(outcomes)
