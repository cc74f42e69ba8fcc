import numpy as np
import pytest
from scipy.stats import binomtest

from orangecontrib.privacy.core.discrimination.measures import Disparities

MEASURES = ("risk_difference", "risk_ratio", "selection_ratio", "extended_lift")


def build_disparities(*tables):
    return Disparities(*np.array(tables).T)


@pytest.mark.parametrize("count", [0, 1, 7, 20])
def test_rate_has_wilson_interval(count):
    expected = binomtest(count, 20).proportion_ci(method="wilson")
    rate = build_disparities((count, 20, 1, 2)).group_rate
    assert np.ravel(rate) == pytest.approx([count / 20, *expected])


def test_risk_difference_has_newcombe_interval():
    difference = build_disparities((56, 70, 48, 80), (9, 10, 3, 10), (0, 10, 0, 20)).risk_difference
    assert difference.low == pytest.approx([0.0524, 0.1705, -0.1611], abs=1e-4)
    assert difference.high == pytest.approx([0.3339, 0.8090, 0.2775], abs=1e-4)


@pytest.mark.parametrize(("rates", "sizes"), [((0.6, 0.3), (80, 200)), ((0.1, 0.05), (300, 150))])
def test_intervals_have_nominal_coverage(rates, sizes):
    first, second = np.random.default_rng(0).binomial(sizes, rates, (20_000, 2)).T
    disparities = Disparities(first, np.full(20_000, sizes[0]), second, np.full(20_000, sizes[1]))
    p, q = rates
    true_values = p - q, p / q, (1 - p) / (1 - q), p / np.average(rates, weights=sizes)
    for name, expected in zip(MEASURES, true_values, strict=True):
        _, low, high = getattr(disparities, name)
        assert np.mean((low <= expected) & (expected <= high)) == pytest.approx(0.95, abs=0.015)


def test_intervals_contain_the_estimate_for_all_small_tables():
    groups = [(count, size) for size in range(1, 8) for count in range(size + 1)]
    disparities = build_disparities(*(first + second for first in groups for second in groups))
    for name in MEASURES:
        estimate = np.array(getattr(disparities, name))
        value, low, high = estimate[:, ~np.isnan(estimate[0])]
        assert ((low <= value + 1e-12) & (value <= high + 1e-12)).all(), name


def test_four_fifths_boundary_passes():
    disparities = build_disparities((52, 100, 40, 100), (53, 100, 40, 100), (5, 10, 0, 0))
    assert disparities.fails_four_fifths.tolist() == [False, True, False]
