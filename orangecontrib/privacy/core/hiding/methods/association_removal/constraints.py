"""The promise as constraints of the optimizer.

They are stricter than the checks, which leaves room for the normal approximation, and keeps a
release well away from the boundary of significance.
"""

import numpy as np
from scipy.special import ndtri

from ....attacks.findings import LIFT_TOLERANCE, MIN_EXPECTED_COUNT, compute_expected_counts
from ....data.transactions import Transactions
from ....rules.ruleset import Rules
from ....rules.significance import SIGNIFICANCE, AssociationTests
from ...optimizer.limits import CountLimits
from .promise import Promise

# A secret's count ends within this many standard deviations of independence: p is about 0.15.
SECRET_DEVIATIONS = 1.0
CONTINUITY_CORRECTION = 0.5
# Other pairs stay within this lift, or within this share of the critical deviation.
MAX_PAIR_LIFT, PAIR_DEVIATION_SHARE = 1.18, 0.75
MAX_GUARDED_ITEMS, MAX_GUARDED_PAIRS = 1000, 4000
SHARE_STRICTNESS = 1.25
# A row of a false finding counts as this many of a secret, which a later round can still hide.
PAIR_PRIORITY = 3


def build_secret_limits(promise: Promise, joining_rules: Rules) -> list[CountLimits]:
    """Build limits that keep the secret rules insignificant, and the unmined ones weak."""
    secrets, target = promise.secrets, promise.problem.target
    bounds = {"z": SECRET_DEVIATIONS, "offset": CONTINUITY_CORRECTION}
    tests = AssociationTests.from_rules(secrets.tested)
    pairs = _build_tables(secrets.link_pairs)
    limits = [
        CountLimits.from_tables(
            list(tests.itemsets.members[tests.tables.T]), tests.owner, **bounds
        ),
        CountLimits.from_tables(_build_tables(promise.non_negative_rules), sign=-1, **bounds),
        CountLimits.from_tables(pairs, sign=-1, **bounds),
        _build_either(
            CountLimits.from_tables(pairs, **bounds),
            CountLimits.from_tables(pairs, ratio=0, offset=1),
        ),
    ]
    whole, left, _, empty = _build_tables(Rules.merge(secrets.unmined, joining_rules))
    infrequent = CountLimits.from_tables(
        [whole, empty, empty, empty], ratio=target.support, offset=-1e-6
    )
    confidence = target.confidence or 0
    unconfident = CountLimits.from_tables(
        [whole, left, empty, empty], ratio=confidence, offset=-1e-6
    )
    return [*limits, _build_either(infrequent, unconfident)]


def build_finding_limits(
    promise: Promise, data: Transactions, is_changed: np.ndarray
) -> list[CountLimits]:
    """Build limits that prevent false findings about the items in the mask `is_changed`."""
    findings, counts = promise.findings, data.item_counts
    items = np.flatnonzero(findings.original.item_counts >= MIN_EXPECTED_COUNT)
    items = items[counts[items] > 0]
    pair_count = max(1, len(items) * (len(items) - 1) // 2)
    z = -PAIR_DEVIATION_SHARE * ndtri(SIGNIFICANCE / pair_count)

    # Only frequent items can be significantly associated, so those are guarded first.
    items = items[np.argsort(-counts[items], kind="stable")]
    changed = items[is_changed[items]][:MAX_GUARDED_ITEMS]
    first, second = (grid.ravel() for grid in np.meshgrid(changed, items[:MAX_GUARDED_ITEMS]))
    column, other_column = data.item_columns[first], data.item_columns[second]
    is_pair = ((first < second) | ~is_changed[second]) & ((column != other_column) | (column < 0))
    first, second = first[is_pair], second[is_pair]
    top = np.argsort(-compute_expected_counts(data, first, second), kind="stable")[
        :MAX_GUARDED_PAIRS
    ]
    first, second = first[top, None], second[top, None]
    old_lift = findings.compute_lifts(first.ravel(), second.ravel())

    # A pair is no finding if it is weak or insignificant. The looser of the two bounds is used.
    expected = compute_expected_counts(data, first, second).ravel()
    shares = counts[np.hstack([first, second])] / data.n_rows
    deviation = z * np.sqrt(expected * (1 - shares).prod(axis=1))
    limits = []
    for sign in (1, -1):
        is_guarded = (sign * (old_lift - 1) < LIFT_TOLERANCE) & (expected + sign * deviation > 0)
        is_weak = (abs(MAX_PAIR_LIFT**sign - 1) * expected > deviation)[is_guarded]
        sides = [first[is_guarded], second[is_guarded]]
        tables = [np.sort(np.hstack(sides), axis=1), *sides, sides[0][:, :0]]
        ratio = np.where(is_weak, MAX_PAIR_LIFT**sign, 1)
        limits.append(
            CountLimits.from_tables(
                tables, sign=PAIR_PRIORITY * sign, ratio=ratio, z=PAIR_PRIORITY * z * ~is_weak
            )
        )

    values = np.flatnonzero(is_changed & (data.item_columns >= 0))[:, None]
    bounds = findings.compute_share_bounds(
        promise.problem.is_withheld, data.n_rows, SHARE_STRICTNESS
    )
    tables = [values, *[values[:, :0]] * 3]
    for sign, shares in zip((-1, 1), bounds, strict=True):
        limits.append(CountLimits.from_tables(tables, sign=sign, ratio=shares[values.ravel()]))
    return limits


def _build_tables(rules: Rules) -> list[np.ndarray]:
    return [rules.union_members, rules.left_members, rules.right_members, rules.left_members[:, :0]]


def _build_either(first: CountLimits, second: CountLimits) -> CountLimits:
    return CountLimits.from_parts([first, second], is_disjunction=True)
