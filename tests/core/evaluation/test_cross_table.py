import numpy as np
import pytest

from orangecontrib.privacy.core.evaluation.secrets import CrossTable


@pytest.mark.parametrize("confidence", [0.2, 0.5])
def test_the_interval_covers_the_true_lift_in_95_percent_of_samples(confidence):
    shares = [0.3 * confidence, 0.3 * (1 - confidence), 0.7 * 0.2, 0.7 * 0.8]
    lift = confidence / (shares[0] + shares[2])
    samples = np.random.default_rng(0).multinomial(500, shares, size=2000).tolist()
    low, high = np.transpose(
        [CrossTable(a, a + b, a + c, 500).lift_interval for a, b, c, _ in samples]
    )
    assert 0.93 < np.mean((low <= lift) & (lift <= high)) < 0.98


def test_empty_cells_give_an_interval_and_empty_margins_give_none():
    low, high = CrossTable(0, 50, 50, 200).lift_interval
    assert low == pytest.approx(0)
    assert 0 < high < 1
    assert CrossTable(0, 0, 50, 200).lift_interval is None
