"""The lower bound and the search, against every possible way of deleting items."""

from itertools import product

import numpy as np
import pytest
from support import brute

from orangecontrib.privacy.core.hiding.bound import find_unavoidable_losses
from orangecontrib.privacy.core.hiding.methods.least_damage import hide_rules
from orangecontrib.privacy.core.hiding.options import HidingOptions
from orangecontrib.privacy.core.hiding.problem import HidingProblem
from orangecontrib.privacy.core.hiding.verification import compute_cost
from orangecontrib.privacy.core.mining.lattice import mine_rules
from orangecontrib.privacy.core.rules.thresholds import Thresholds
from orangecontrib.privacy.core.utils.progress import ignore_progress


def build_tiny_case(seed):
    """Return a problem of at most ten entries, and the rules of each feasible release."""
    rng = np.random.default_rng(seed)
    rows = [frozenset("abc")] + [
        frozenset(rng.choice(list("abcd"), size, replace=False)) for size in (3, 2, 2)
    ]
    support, confidence = rng.choice([0.25, 0.5]), rng.choice([0.5, 0.6, 1.0])
    data, thresholds = brute.build_transactions(rows, "abcd"), Thresholds(support, confidence)
    original = mine_rules(data, thresholds)
    if not len(original):
        return build_tiny_case(seed + 1000)
    sensitive = original[rng.integers(len(original), size=1)]
    forms = bool(seed % 2)
    problem = HidingProblem(
        data, sensitive, thresholds, original, HidingOptions(margin=0, specific_forms=forms)
    )
    (secret,) = brute.to_rule_sets(sensitive)
    releases = []
    for choice in product(*([frozenset(), *brute.iterate_subsets(row)] for row in rows)):
        rules = set(brute.find_strong_rules(choice, support, confidence))
        if secret not in rules and not (
            forms and any(brute.is_specific_form(rule, [secret]) for rule in rules)
        ):
            releases.append(rules)
    return problem, secret, releases


@pytest.fixture(scope="module")
def cases():
    return [build_tiny_case(seed) for seed in range(24)]


def test_unavoidable_losses_are_in_no_release(cases):
    found = forced = 0
    for problem, secret, releases in cases:
        bound = set(
            brute.to_rule_sets(problem.original[find_unavoidable_losses(problem, problem.original)])
        ) - {secret}
        exact = set(brute.to_rule_sets(problem.original)) - set().union(*releases) - {secret}
        assert bound <= exact
        found, forced = found + len(bound), forced + len(exact)
    assert found >= 0.8 * forced > 0


def test_the_search_lies_between_the_bound_and_near_the_optimum(cases):
    reached = optimum = 0
    for problem, secret, releases in cases:
        before = set(brute.to_rule_sets(problem.original)) - {secret}
        cost = compute_cost(hide_rules(problem, ignore_progress), 0, True)
        best = min(len(before ^ rules) for rules in releases)
        assert cost.unavoidable <= min(len(before - rules) for rules in releases)
        assert best <= cost.lost + cost.ghost
        reached, optimum = reached + cost.lost + cost.ghost, optimum + best
    # The search only edits items of the sensitive rule, so it can miss a clever optimum.
    assert reached <= 1.4 * optimum
