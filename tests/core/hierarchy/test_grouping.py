import pytest

from orangecontrib.privacy.core.hierarchy import grouping
from orangecontrib.privacy.core.utils.errors import PrivacyError


def test_prefix_groups():
    assert grouping.group_by_prefix(["E11.9", "e10", "I"], [3, 1]) == {
        "E11.9": ("E*", "E11*"),
        "e10": ("E*", "E10*"),
        "I": ("I*",),
    }


@pytest.mark.parametrize(
    ("values", "steps", "innermost"),
    [
        (["< 30", "30 - 40", "40 - 50", "≥ 50"], [2], ["< 40", "< 40", "≥ 40", "≥ 40"]),
        (["26-45", "46-65", "<=25", ">65"], [2], ["≤ 45", "≥ 46", "≤ 45", "≥ 46"]),
        (["-5 - -2", "-2 - 0", "unknown"], [2], ["-5 - 0", "-5 - 0", None]),
        (["under 18", "18-64", "65+"], [2], ["≤ 64", "≤ 64", None]),
        (["low", "middle", "high"], [2], ["low to middle", "low to middle", None]),
        (["39", "40", "-1"], [10, 20], ["30 - 39", "40 - 49", "-10 - -1"]),
        (["0.3", "0.45"], [0.1], ["0.3 - 0.4", "0.4 - 0.5"]),
    ],
)
def test_interval_groups(values, steps, innermost):
    groups = grouping.group_by_interval(values, steps)
    assert [(groups.get(value) or [None])[-1] for value in values] == innermost


@pytest.mark.parametrize("steps", [[], [0], [2, 3], [float("nan")]])
def test_invalid_levels_are_rejected(steps):
    with pytest.raises(PrivacyError):
        grouping.group_by_interval(["1", "2"], steps)
