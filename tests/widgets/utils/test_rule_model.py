"""The table model that the rule views share."""

from orangecontrib.privacy.widgets.utils.rule_model import get_column_title


def test_only_measure_names_are_abbreviated():
    assert get_column_title("Max. confidence") == "Max. conf"
    assert get_column_title("Social support") == "Social support"  # a user-defined dimension
