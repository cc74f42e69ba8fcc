"""The contract of every hiding method, through the public `hide`."""

import json
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support.brute import (
    confidences,
    find_strong_rules,
    small_data,
    supports,
    to_row_sets,
    to_rule_sets,
)
from support.shop import build_clinic, build_shop, build_typed_rules, pick_rules, to_orange_table

from orangecontrib.privacy import PrivacyError, read_baskets
from orangecontrib.privacy import hide as hide_shuffled
from orangecontrib.privacy.core.hiding.registry import METHODS
from orangecontrib.privacy.core.mining.lattice import mine_rules
from orangecontrib.privacy.core.rules.thresholds import Thresholds
from orangecontrib.privacy.tables.data import to_transactions
from orangecontrib.privacy.tables.rules import build_rules_table

THRESHOLDS = {"support": 0.1, "confidence": 0.7}
PUBLISHED = [name for name, method in METHODS.items() if not method.hides_all_rules]
USE_DISCLOSURE = [name for name, method in METHODS.items() if "disclosure" in method.options]

hide = partial(hide_shuffled, shuffle_rows=False)
every_method = pytest.mark.parametrize("method", METHODS)
both_shapes = pytest.mark.parametrize("build_data", [build_clinic, build_shop])


def get_rows(table):
    return to_row_sets(to_transactions(table))


def get_possible_rows(original, released):
    """Return the labels that each row has or may have, computed from the labels alone."""
    items = to_transactions(original).items
    after = to_transactions(released)
    rows = []
    for index, row in enumerate(to_row_sets(after)):
        known = {label.partition("=")[0] for label in row}
        maybe = {item.label for item in items if item.attribute and item.attribute not in known}
        if after.unknown is not None:
            maybe |= {after.items[i].label for i in after.unknown[[index]].indices}
        rows.append(row | maybe)
    return rows


def assert_guarantee(method, data, release, rules, support, confidence, margin=0.1, psi=0):
    before, after = get_rows(data), get_rows(release.data)
    kept = 1 - Fraction(str(margin))
    support, confidence = Fraction(str(support)) * kept, Fraction(str(confidence)) * kept

    def count_rows(itemset, rows):
        return sum(itemset <= row for row in rows)

    for left, right in rules:
        count = count_rows(left | right, after)
        if method == "gih":
            assert count < support * len(after)
        elif method in ("cr", "cr2"):
            assert not count or count < confidence * count_rows(
                left, get_possible_rows(data, release.data)
            )
        elif method in USE_DISCLOSURE:
            assert count <= Fraction(str(psi)) * count_rows(left | right, before)
        else:
            assert count < support * len(after) or count < confidence * count_rows(left, after)


@every_method
@both_shapes
def test_keeps_its_guarantee_and_says_what_can_still_be_mined(method, build_data):
    data = build_data()
    rules = pick_rules(data)
    release = hide(data, rules, method=method, **THRESHOLDS)
    sensitive = to_rule_sets(release.before)
    assert len(sensitive) == len(release.hidden) == len(rules)
    assert_guarantee(method, data, release, sensitive, **THRESHOLDS)
    minable = find_strong_rules(get_rows(release.data), **THRESHOLDS)
    assert list(release.still_minable) == [rule in minable for rule in sensitive]
    assert ("can still be mined" in release.verdict) == release.still_minable.any()


@every_method
@both_shapes
def test_leaves_the_input_alone_and_repeats_itself(method, build_data):
    data = build_data()
    first, second = (hide(data, pick_rules(data), method=method, **THRESHOLDS) for _ in range(2))
    assert get_rows(data) == get_rows(build_data())
    assert get_rows(first.data) == get_rows(second.data)
    assert first.data.is_sparse() == data.is_sparse()
    assert not set(first.data.ids) & set(data.ids)
    assert not first.data.attributes


@every_method
@both_shapes
def test_logs_exactly_the_rows_that_changed(method, build_data):
    data = build_data()
    release = hide(data, pick_rules(data), method=method, **THRESHOLDS)
    kept = release.original_rows
    omitted = tuple(f"{name}=" for name in release.result.omitted_columns)
    before, after = (
        [
            [{label for label in row if not label.startswith(omitted)} for row in pair]
            for pair in zip(get_rows(table), get_possible_rows(data, table), strict=True)
        ]
        for table in (data, release.data)
    )
    changed = {row + 1 for row, new in zip(kept, after, strict=True) if before[row] != new}
    changed |= set(np.setdiff1d(np.arange(len(data)), kept) + 1)
    assert (changed or omitted) and changed == set(release.changes.get_column("Row"))


@every_method
def test_changes_nothing_if_nothing_is_sensitive(method):
    data = build_shop()
    assert get_rows(hide(data, pick_rules(data)[:0], method=method, **THRESHOLDS).data) == get_rows(
        data
    )


@every_method
def test_can_be_cancelled(method):
    def cancel_task(done):
        if done > 0.1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hide(
            build_shop(),
            pick_rules(build_shop()),
            method=method,
            progress=cancel_task,
            **THRESHOLDS,
        )


@pytest.mark.parametrize("method", [m for m in METHODS if m not in ("cr", "cr2")])
@both_shapes
def test_hides_itemsets(method, build_data):
    data = build_data()
    release = hide(data, pick_rules(data, confidence=None), support=0.1, method=method)
    assert len(release.before) == 3
    for _, itemset in to_rule_sets(release.before):
        assert sum(itemset <= row for row in get_rows(release.data)) < 0.09 * len(data)


@pytest.mark.parametrize("method", PUBLISHED)
@both_shapes
def test_published_methods_invent_nothing(method, build_data):
    data = build_data()
    release = hide(data, pick_rules(data), method=method, **THRESHOLDS)
    assert all(new <= old for old, new in zip(get_rows(data), get_rows(release.data), strict=True))


@pytest.mark.parametrize("method", ["gih", "cr", "cr2"])
def test_unknowns_in_baskets_are_not_stored_as_items(method):
    data = build_shop()
    released = hide(data, pick_rules(data), method=method, **THRESHOLDS).data
    assert (released.X.data == 1).all()
    assert to_transactions(released).unknown.nnz


def test_cr2_leaves_baskets_as_minable_as_they_were():
    release = hide(build_shop(), pick_rules(build_shop()), method="cr2", **THRESHOLDS)
    assert get_rows(release.data) == get_rows(build_shop())
    assert release.still_minable.all()


@pytest.mark.parametrize("method", USE_DISCLOSURE)
def test_full_disclosure_changes_nothing(method):
    release = hide(
        build_shop(), pick_rules(build_shop()), method=method, disclosure=1, **THRESHOLDS
    )
    assert not len(release.changes) and release.still_minable.all()


@every_method
@settings(max_examples=15)
@given(small_data, supports, confidences, st.sampled_from([0, 0.1, 0.5]), st.randoms())
def test_any_small_table_gives_the_guarantee_or_a_reason(
    method, rows, support, confidence, level, random
):
    mined = mine_rules(rows, Thresholds(support, confidence))
    assume(len(mined))
    rules = mined[np.array(random.sample(range(len(mined)), min(3, len(mined))))]
    data, thresholds = to_orange_table(rows), {"support": support, "confidence": confidence}
    try:
        release = hide(
            data,
            build_rules_table(rules),
            method=method,
            margin=level,
            disclosure=level,
            **thresholds,
        )
    except PrivacyError as error:
        assert METHODS[method].hides_all_rules or "too few rows lack the consequent" in str(error)
    else:
        assert_guarantee(
            method, data, release, to_rule_sets(rules), **thresholds, margin=level, psi=level
        )


@pytest.mark.parametrize("method", ["gih", "cr", "iga"])
def test_the_judge_agrees_on_groceries(shared, method, monkeypatch):
    monkeypatch.syspath_prepend(shared)
    import judge

    case = json.loads((shared / "cases" / "groceries-10.json").read_text())
    data = read_baskets(shared / "data" / case["data"])
    rules = build_typed_rules(
        *(rule.replace(" ", ", ").split(", ->, ") for rule in case["sensitive"])
    )
    thresholds = {"support": case["support"], "confidence": case["confidence"]}
    release = hide(data, rules, method=method, **thresholds)
    verdict = judge.judge(case, get_rows(release.data))
    assert verdict["still_minable"] == release.still_minable.sum()
    assert (verdict["lost"], verdict["ghost"]) == (release.cost.lost, release.cost.ghost)
