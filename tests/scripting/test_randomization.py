import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from Orange.data import Table
from support.brute import to_rule_sets

from orangecontrib.privacy import (
    Hierarchy,
    PrivacyError,
    estimate_supports,
    mine,
    randomize,
    read_baskets,
    write_baskets,
)
from orangecontrib.privacy.core.hierarchy.tree import Node
from orangecontrib.privacy.core.randomization.operators import create_random_source
from orangecontrib.privacy.core.rules.thresholds import Thresholds
from orangecontrib.privacy.scripting.mining_job import MiningJob
from orangecontrib.privacy.scripting.mining_options import MiningOptions
from orangecontrib.privacy.tables.data import build_basket_table
from orangecontrib.privacy.tables.rules import parse_rules_table
from tools.synthetic import DATA

pytestmark = pytest.mark.filterwarnings("ignore:Left out", "ignore:Too few baskets")

NAMES = ["tea", "milk", "jam", "eggs", "bread", *(f"other-{n}" for n in range(15))]


@pytest.fixture(scope="module")
def shop():
    """Synthetic baskets: bread is in most of them, and tea, milk and jam are associated."""
    rng = np.random.default_rng(0)
    cells = rng.random((20_000, len(NAMES))) < 0.05
    cells[rng.random(20_000) < 0.15, :3] = True
    cells[:, 4] = rng.random(20_000) < 0.7
    return build_basket_table(
        NAMES, sp.csr_array(cells), {"Order": [f"#{n}" for n in range(20_000)]}
    )


@pytest.fixture(scope="module")
def lesson_shop():
    return read_baskets(DATA / "shop.csv")


def get_rule_sets(table):
    return set(to_rule_sets(parse_rules_table(table, None))) if len(table) else set()


@pytest.mark.parametrize("method", ["cut-and-paste", "uniform"])
def test_tuned_breach_is_just_under_the_level(shop, method):
    with pytest.warns(UserWarning, match="bread"):
        result = randomize(shop, 0.6, method=method, seed=0)
    assert 0.55 < result.breaches.level <= 0.6
    assert result.common_items == ("bread",)
    assert "bread" not in result.data.domain


def test_counted_breaches_stay_under_the_level_but_not_with_uniform(shop):
    original = sp.csr_array(shop.X[:, :3], dtype=bool)

    def count_breach(parameters):
        randomized = parameters.randomize_rows(original, create_random_source(0))
        return shop.get_column("tea")[randomized.toarray().all(axis=1)].mean()

    parameters = randomize(shop, seed=0).parameters
    uniform = randomize(shop, method="uniform", keep=parameters.compute_retention(1)).parameters
    assert count_breach(parameters) < 0.52
    assert count_breach(uniform) > 0.9


@pytest.mark.parametrize("seed", [None, 0])
def test_rows_are_shuffled(seed):
    data = build_basket_table(["a", "b"], sp.csr_array(np.repeat(np.eye(2, dtype=bool), 2000, 0)))
    column = randomize(data, method="uniform", keep=1, seed=seed).data.get_column("a")
    assert column.sum() == 2000
    assert column[:2000].mean() == pytest.approx(0.5, abs=0.06)
    assert np.mean(column[1:] == column[:-1]) == pytest.approx(0.5, abs=0.06)


def test_a_seeded_release_does_not_depend_on_the_input_order(shop):
    permuted = shop[np.random.default_rng(0).permutation(len(shop))]
    assert not (randomize(shop, seed=1).data.X != randomize(permuted, seed=1).data.X).nnz


def test_the_release_contains_only_items_and_public_parameters(shop):
    result = randomize(shop, seed=987654321)
    assert result.data.attributes == {"Randomization": str(result.parameters)}
    assert not result.data.domain.metas
    assert not set(result.data.ids) & set(shop.ids)
    assert b"#19999" not in pickle.dumps(result.data)
    # The order of columns or of stored entries could distinguish true items from false ones.
    assert [v.name for v in result.data.domain.attributes] == sorted(set(NAMES) - {"bread"})
    assert (result.data.X.indices == result.data.X.toarray().nonzero()[1]).all()


def test_noise_repeats_only_with_a_seed(shop):
    assert (randomize(shop).data.X != randomize(shop).data.X).nnz
    assert not (randomize(shop, seed=1).data.X != randomize(shop, seed=1).data.X).nnz


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", [{}, {"cutoff": 4, "rho": 0.02}])
@pytest.mark.parametrize("suffix", [".csv", ".basket", ".dat", ".pkl"])
def test_a_saved_release_gives_the_same_estimates(shop, tmp_path, options, suffix):
    release, path = randomize(shop, 0.7, seed=0, **options).data, tmp_path / f"release{suffix}"
    if suffix == ".pkl":
        release.save(str(path))
        received = Table(str(path))
    else:
        write_baskets(release, path)
        received = read_baskets(path)
    assert received.attributes["Randomization"] == release.attributes["Randomization"]
    assert len(received) == len(release)
    assert get_rule_sets(mine(received, 0.03, 0.3)) == get_rule_sets(mine(release, 0.03, 0.3))
    (support,), (error,) = estimate_supports(received, [["tea", "jam"]])
    assert support == pytest.approx(estimate_supports(release, [["tea", "jam"]])[0][0])
    assert abs(support - (shop.get_column("tea") * shop.get_column("jam")).mean()) < 3 * error


def test_parameters_can_be_passed_or_ignored(shop):
    result = randomize(shop, 0.7, seed=0)
    assert "Support SE" not in mine(result.data, 0.3, 0.5, randomization="").domain
    expected = estimate_supports(result.data, [["tea"]])
    result.data.attributes = {}
    assert estimate_supports(result.data, [["tea"]], str(result.parameters)) == expected
    with pytest.raises(PrivacyError, match="no randomization parameters"):
        estimate_supports(result.data, [["tea"]])


@pytest.mark.filterwarnings("ignore:Rules left out")
def test_a_subset_of_the_rows_gives_a_warning(shop):
    release = randomize(shop, 0.7, seed=0).data
    subset = release[release.get_column("tea") > 0]
    with pytest.warns(UserWarning, match="had 20,000 baskets"):
        mine(subset)
    with pytest.warns(UserWarning, match="had 20,000 baskets"):
        estimate_supports(subset, [["milk"]])
    with pytest.raises(PrivacyError, match="at least one row"):
        estimate_supports(release[:0], [["milk"]])


def test_row_weights_are_counted(shop):
    weights = np.arange(5000) % 3
    weighted = Table.from_numpy(shop.domain, shop.X[:5000], metas=shop.metas[:5000], W=weights)
    repeated = shop[np.repeat(np.arange(5000), weights)]
    release = randomize(weighted, 0.7, seed=0).data
    assert not release.has_weights()
    assert not (release.X != randomize(repeated, 0.7, seed=0).data.X).nnz
    text = "uniform, keep 0.9, rho 0.01"
    estimates = [estimate_supports(table, [["tea"]], text) for table in (weighted, repeated)]
    assert estimates[0] == estimates[1]
    with pytest.raises(PrivacyError, match="whole numbers"):
        randomize(Table.from_numpy(shop.domain, weighted.X, metas=weighted.metas, W=weights / 2))


@pytest.mark.filterwarnings("ignore:(Rule|Itemset)s left out")
@pytest.mark.parametrize(("breach", "min_rule_count"), [(0.5, 0), (0.9, 100)])
def test_at_most_one_estimated_rule_in_ten_is_false(lesson_shop, breach, min_rule_count):
    releases = [randomize(lesson_shop, breach, seed=seed).data for seed in range(20)]
    for thresholds in ((0.05, 0.8), (0.08, 0.5), (0.1, None), (0.05, 0.3)):
        true_rules = get_rule_sets(mine(lesson_shop, *thresholds))
        rules = [rule for data in releases for rule in get_rule_sets(mine(data, *thresholds))]
        assert sum(rule not in true_rules for rule in rules) <= 0.1 * len(rules)
    assert len(rules) >= min_rule_count


def test_uncertain_rules_are_counted_and_can_be_included(lesson_shop):
    release = randomize(lesson_shop, 0.9, seed=0).data
    all_rules = mine(release, 0.05, 0.3, include_uncertain=True)
    with pytest.warns(UserWarning, match="too uncertain") as record:
        rules = mine(release, 0.05, 0.3)
    assert f"uncertain: {len(all_rules) - len(rules)}." in str(record[0].message)
    assert set() < get_rule_sets(rules) < get_rule_sets(all_rules)
    assert (rules.get_column("Support") - 1.64 * rules.get_column("Support SE") > 0.05).all()


def test_itemsets_of_uncertain_sensitive_rules_are_withheld(shop):
    ratings = Hierarchy({Node(value="tea"): {"Privacy": 9}})
    options = MiningOptions(
        thresholds=Thresholds(0.05, 0.7), hierarchy=ratings, threshold=7, function="highest-value"
    )
    itemsets = MiningJob(randomize(shop, 0.7, seed=0).data, options).find_itemsets().to_table()
    names = {items for _, items in get_rule_sets(itemsets)}
    assert {"jam", "milk"} in names and not any("tea" in items for items in names)
    assert (itemsets.get_column("Support SE") > 0).all()


def test_data_too_small_for_any_rule_gives_a_warning(lesson_shop):
    with pytest.warns(UserWarning, match="Too few baskets.* 14.6% of the baskets"):
        randomize(lesson_shop)
    with pytest.warns(UserWarning, match="Too few baskets.* 0% of the baskets"):
        randomize(build_basket_table(list("abcd"), sp.eye_array(4, format="csr")))
    with warnings.catch_warnings(action="error"):
        randomize(lesson_shop, 0.9)


def test_mine_recovers_the_true_rules(shop):
    rules = mine(randomize(shop, 0.7, seed=0).data, support=0.08, confidence=0.4)
    assert len(rules) == 12
    np.testing.assert_allclose(rules.get_column("Support"), 0.15, atol=0.03)
    assert (rules.get_column("Support SE") > 0).all()


def test_rare_items_beyond_the_first_500_are_dropped():
    cells = np.random.default_rng(0).random((2000, 700)) < 0.3 / np.arange(1, 701)
    data = build_basket_table([f"item {n}" for n in range(700)], sp.csr_array(cells))
    assert len(randomize(data).rare_items) == 200
    item_count = len(set(data.X.indices))
    assert len(randomize(data, drop_rare=False).data.domain.attributes) == item_count > 500


def test_categorical_values_become_items():
    assert "sex=female" in randomize(Table("titanic"), 0.8).data.domain


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"breach": 50}, "between 0 and 1"),
        ({"breach": 0.01}, "too common"),
        ({"method": "other"}, "Unknown method"),
        ({"rho": 0.1}, "cutoff"),
        ({"cutoff": 99}, "longest basket"),
        ({"keep": 0.5}, "not keep"),
    ],
)
def test_invalid_options_are_rejected(shop, options, message):
    with pytest.raises(PrivacyError, match=message):
        randomize(shop, **options)


def test_invalid_data_is_rejected(shop):
    for data in (Table("housing"), shop[:0]):
        with pytest.raises(PrivacyError, match="no items"):
            randomize(data)
    with pytest.raises(PrivacyError, match="already"):
        randomize(randomize(shop).data)
