import itertools

import numpy as np
import pytest
import scipy.sparse as sp

from orangecontrib.privacy.core.data.transactions import Item, Transactions
from orangecontrib.privacy.core.mining.lattice import mine_rules
from orangecontrib.privacy.core.randomization.breaches import BreachModel
from orangecontrib.privacy.core.randomization.discoverability import compute_discoverable_support
from orangecontrib.privacy.core.randomization.estimation import (
    Estimator,
    estimate_rule_supports,
    mine_estimated,
)
from orangecontrib.privacy.core.randomization.operators import (
    CutAndPaste,
    Randomization,
    Uniform,
    create_random_source,
)
from orangecontrib.privacy.core.rules.ruleset import Rules
from orangecontrib.privacy.core.rules.thresholds import Thresholds
from orangecontrib.privacy.core.utils.errors import PrivacyError

ITEMS = tuple(Item("", name) for name in "abcdefgh")
OPERATORS = [CutAndPaste(0.2, 5, 8), CutAndPaste(0.3, 8, 8), Uniform(0.1, 0.6)]


def build_baskets(n_rows):
    """Return synthetic baskets in which a, b and c are associated, mostly in long baskets."""
    rng = np.random.default_rng(0)
    cells = rng.random((n_rows, 8)) < 0.1
    is_associated = rng.random(n_rows) < 0.2
    cells[is_associated] |= rng.random((is_associated.sum(), 8)) < [1, 0.9, 0.8, 0.3, 0.3, 0, 0, 0]
    return Transactions(ITEMS, sp.csr_array(cells))


def randomize_baskets(data, operator, seed):
    return Transactions(
        data.items, operator.randomize_rows(data.matrix, create_random_source(seed))
    )


@pytest.mark.parametrize("operator", OPERATORS)
def test_sampled_transitions_match_the_transition_matrix(operator):
    for overlap in range(4):
        row = np.zeros(8, dtype=bool)
        row[:overlap] = row[8 - overlap :] = True
        randomized = operator.randomize_rows(
            sp.csr_array(np.tile(row, (40_000, 1))), create_random_source(overlap)
        )
        frequencies = np.bincount(randomized[:, :3].sum(axis=1), minlength=4) / 40_000
        np.testing.assert_allclose(frequencies, operator.compute_transitions(3)[overlap], atol=0.01)


@pytest.mark.parametrize("operator", OPERATORS)
@pytest.mark.parametrize("size", [1, 2, 4])
def test_weights_invert_the_transition_matrix(operator, size):
    transitions = operator.compute_transitions(size)
    np.testing.assert_allclose(operator.compute_weights(size), np.linalg.inv(transitions)[:, -1])
    np.testing.assert_allclose(operator.compute_occurrence_probabilities(size), transitions[:, -1])


def test_the_number_of_kept_items_is_uniform_up_to_the_cutoff():
    full = sp.csr_array(np.ones((20_000, 8), dtype=bool))
    kept = CutAndPaste(0, 3, 8).randomize_rows(full, create_random_source(0))
    np.testing.assert_allclose(np.bincount(np.diff(kept.indptr)) / 20_000, [0.25] * 4, atol=0.015)
    np.testing.assert_allclose(kept.mean(axis=0), 1.5 / 8, atol=0.015)


@pytest.mark.parametrize("operator", OPERATORS)
def test_estimates_are_unbiased_and_their_intervals_cover(operator):
    data, n_seeds = build_baskets(4000), 300
    left = np.array([[-1, -1], [0, -1], [0, 1], [5, -1]])
    rules = Rules.from_sides(ITEMS, left, np.array([[0], [1], [2], [6]])).recount(data)
    supports, errors = np.transpose(
        [
            estimate_rule_supports(randomize_baskets(data, operator, s), operator, rules)
            for s in range(n_seeds)
        ],
        (1, 0, 2),
    )
    assert (abs(supports.mean(axis=0) - rules.support) < 4 * errors.mean(axis=0) / 300**0.5).all()
    covered = (abs(supports - rules.support) <= 1.96 * errors).mean(axis=0)
    assert ((covered > 0.91) & (covered < 0.99)).all()


def test_confidence_standard_error_matches_the_deviation_over_seeds():
    data, operator = build_baskets(4000), OPERATORS[1]
    rules = Rules.from_sides(ITEMS, np.array([[-1], [0]]), np.array([[0], [1]]))
    confidences, errors = [], []
    for seed in range(200):
        noisy = randomize_baskets(data, operator, seed)
        left, whole = estimate_rule_supports(noisy, operator, rules)[0]
        confidences.append(whole / left)
        moments = Estimator(noisy, operator, np.arange(8)).estimate_moments(rules)
        errors.append(moments.compute_standard_errors(noisy.n_rows)[1][1])
    assert np.mean(errors) == pytest.approx(np.std(confidences), rel=0.15)


@pytest.mark.parametrize("operator", OPERATORS)
def test_mining_on_estimates_gives_the_true_rules(operator):
    data, thresholds = build_baskets(200_000), Thresholds(0.11, 0.45)
    estimated = mine_estimated(randomize_baskets(data, operator, 0), operator, thresholds)
    truth = mine_rules(data, thresholds)
    assert sorted(estimated.rules.labels()) == sorted(truth.labels()) != []
    deviation = estimated.rules.support - estimated.rules.recount(data).support
    assert estimated.is_confirmed.any()
    assert (abs(deviation) < 4 * estimated.columns["Support SE"]).all()


@pytest.mark.parametrize("operator", OPERATORS)
@pytest.mark.parametrize("boundary", ["support", "confidence"])
def test_p_values_are_calibrated_for_a_rule_on_a_threshold(operator, boundary):
    data = build_baskets(4000)
    rule = Rules.from_sides(ITEMS, np.array([[0]]), np.array([[1]])).recount(data)
    thresholds = Thresholds(1e-4, rule.confidence[0])
    if boundary == "support":
        thresholds = Thresholds(rule.support[0], 0)
    p_values = [
        Estimator(randomize_baskets(data, operator, seed), operator, np.arange(2))
        .estimate_moments(rule)
        .compute_p_values(thresholds, data.n_rows)
        for seed in range(300)
    ]
    assert np.mean(np.array(p_values) <= 0.05) == pytest.approx(0.05, abs=0.035)


def test_without_noise_every_strong_rule_is_confirmed():
    data, thresholds = build_baskets(2000), Thresholds(0.05, 0.5)
    estimated = mine_estimated(data, Uniform(0, 1), thresholds)
    assert estimated.is_confirmed.sum() == len(mine_rules(data, thresholds)) > 0


def test_noise_alone_gives_no_rules():
    empty = Transactions(ITEMS, sp.csr_array((3000, 8), dtype=bool))
    noisy = randomize_baskets(empty, OPERATORS[1], 0)
    assert not len(mine_estimated(noisy, OPERATORS[1], Thresholds(0.001, 0)).rules)


@pytest.mark.parametrize("operator", OPERATORS)
def test_expected_breaches_match_counts_in_a_release(operator):
    data = build_baskets(2000)
    breaches = BreachModel(data).compute_breaches(operator)
    many = data.take(np.tile(np.arange(2000), 150))
    before, after = many.matrix.toarray(), randomize_baskets(many, operator, 0).matrix.toarray()
    medium = np.isin(before.sum(axis=1), [3, 4])
    assert breaches.basket_sizes[2] == "3–4"
    for row, mask in ((0, True), (2, medium)):
        for size in (1, 2):
            counted = [
                before[after[:, items].all(axis=1) & mask][:, items].mean(axis=0).max()
                for items in itertools.combinations(range(8), size)
            ]
            assert breaches.worst[row, size - 1] == pytest.approx(max(counted), abs=0.02)
            assert breaches.mean[row, size - 1] == pytest.approx(np.mean(counted), abs=0.01)


def test_lowest_discoverable_support():
    operator = CutAndPaste(0.2, 2, 8)
    small, large = (compute_discoverable_support(operator, 1, rows) for rows in (10**6, 10**8))
    assert large == pytest.approx(4 * (0.2 * 0.8 / 10**8) ** 0.5 / (0.8 / 8), rel=0.01)
    assert small == pytest.approx(10 * large, rel=0.02)
    assert compute_discoverable_support(operator, 3, 10**8) > 1


def test_parameters_are_parsed_from_their_text():
    for operator in [*OPERATORS, Uniform(2.5e-05, 1), CutAndPaste(0.0, 1, 2, basket_count=3000)]:
        assert Randomization.parse(str(operator)) == operator
    for typed in (" Cut and paste; cutoff=5 of 8, ρ = 0,2", "cut-and-paste cut-off 5 of 8 rho 20%"):
        assert Randomization.parse(typed) == OPERATORS[0]
    for invalid in ("", "cut-and-paste, cut-off 9 of 8, rho 0.2", "uniform, keep 0.5, rho 20"):
        with pytest.raises(PrivacyError):
            Randomization.parse(invalid)


def test_unseeded_noise_comes_from_the_operating_system(monkeypatch):
    monkeypatch.setattr("os.urandom", lambda count: b"\xff" * count)
    noise = create_random_source(None)(3)
    assert ((noise > 0.999) & (noise < 1)).all()
