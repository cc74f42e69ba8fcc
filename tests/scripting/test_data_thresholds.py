import pytest
from Orange.data import Table
from support.shop import build_clinic, build_shop

from orangecontrib.privacy import mine
from orangecontrib.privacy.core.utils.errors import PrivacyError
from orangecontrib.privacy.scripting.data_thresholds import SUPPORTS, propose_data_thresholds


@pytest.mark.parametrize("build_data", [build_clinic, build_shop, lambda: Table("titanic")])
def test_proposal_gives_rules_of_at_least_20_rows(build_data):
    data = build_data()
    thresholds = propose_data_thresholds(data)
    assert 0 < len(mine(data, thresholds.support, thresholds.confidence)) <= 5000
    assert thresholds.support >= min(20 / len(data), 0.1)


def test_dense_table_gets_the_lowest_support_with_at_most_5000_rules():
    data = Table("zoo")
    thresholds = propose_data_thresholds(data)
    lower_support = SUPPORTS[SUPPORTS.index(thresholds.support) + 1]
    assert len(mine(data, thresholds.support, 0.8)) <= 5000 < len(mine(data, lower_support, 0.8))


def test_weights_count_as_repeated_rows():
    data = build_clinic()
    weighted = Table.from_numpy(data.domain, data.X, W=[10] * len(data))
    repeated = Table.from_numpy(data.domain, data.X.repeat(10, axis=0))
    assert propose_data_thresholds(weighted) == propose_data_thresholds(repeated)
    assert propose_data_thresholds(weighted).support < propose_data_thresholds(data).support


def test_empty_data_is_an_error():
    with pytest.raises(PrivacyError, match="no rows"):
        propose_data_thresholds(build_clinic()[:0])
