from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support.survey import ITEMS, build_response
from support.zoo_rules import RATINGS, load_zoo, mine_zoo_rules

from orangecontrib.privacy import (
    PrivacyError,
    calibrate,
    draw_questionnaire,
    mine,
    score,
    synthetic_answers,
)
from orangecontrib.privacy.core.data.transactions import Item
from orangecontrib.privacy.core.scoring.calibration import sampling
from orangecontrib.privacy.core.scoring.calibration.analysis import (
    FUNCTION_NAMES,
    apply_holm_correction,
)
from orangecontrib.privacy.core.scoring.calibration.survey import (
    to_rules,
)
from orangecontrib.privacy.core.scoring.functions import score_rules

# These four rarely differ by more than the rounding error of a rating.
SIMILAR_FUNCTIONS = {
    "average",
    "exponential-average",
    "increased-by-antecedents",
    "decreased-by-antecedents",
}


@pytest.fixture(scope="module")
def questionnaire():
    return draw_questionnaire(mine_zoo_rules(), RATINGS)


def test_questionnaire_has_the_three_published_categories(questionnaire):
    categories, table = questionnaire.questions, mine_zoo_rules()
    mined_rules = {tuple(frozenset(side.split(", ")) for side in row) for row in table.metas}
    assert len(categories) == 24
    assert set(categories.values()) == {
        sampling.SAME_ITEMSET,
        sampling.ONE_ITEM_APART,
        sampling.CONTRAST,
    }
    for rule, category in categories.items():
        assert tuple(frozenset(item.label for item in side) for side in rule) in mined_rules
        others = [other for other in categories if other != rule]
        if category == sampling.SAME_ITEMSET:
            assert any(set(other.items) == set(rule.items) for other in others)
        elif category == sampling.ONE_ITEM_APART:
            pairs = [
                (set(rule.left), set(other.left)) for other in others if other.right == rule.right
            ]
            assert any(len(a - b) <= 1 and len(b - a) <= 1 for a, b in pairs)
        else:
            low, high = sorted(RATINGS.rate_items(side)[:, 0].max() for side in rule)
            assert low < 3 and high >= 6
    assert questionnaire == draw_questionnaire(table, RATINGS)
    assert questionnaire != draw_questionnaire(table, RATINGS, seed=1)


def test_questionnaire_from_few_rules_and_from_none():
    assert len(draw_questionnaire(mine_zoo_rules()[:3]).questions) == 3
    assert len(draw_questionnaire(mine_zoo_rules()[:1]).questions) == 1
    assert sampling.CONTRAST not in draw_questionnaire(mine_zoo_rules()).questions.values()
    with pytest.raises(PrivacyError, match="no rules"):
        draw_questionnaire(mine_zoo_rules()[:0])
    with pytest.raises(PrivacyError, match="itemsets"):
        draw_questionnaire(mine(load_zoo(), 0.5, None))


@pytest.mark.parametrize("true_function", FUNCTION_NAMES[:-1])
def test_generating_function_is_recovered_from_noisy_answers(questionnaire, true_function):
    for seed in range(3):
        result = calibrate(
            synthetic_answers(questionnaire, RATINGS, true_function, people=30, seed=seed)
        )
        assert result.fit.p_overall < 0.001
        assert result.verdict.startswith("Synthetic")
        if true_function in SIMILAR_FUNCTIONS:
            assert result.best in SIMILAR_FUNCTIONS and true_function in [
                result.best,
                *result.fit.rivals,
            ]
        else:
            assert result.best == true_function


@pytest.mark.parametrize("true_function", sorted(SIMILAR_FUNCTIONS))
def test_similar_functions_are_distinguished_by_unrounded_answers(questionnaire, true_function):
    random, questions = np.random.default_rng(0), list(questionnaire.questions)
    answers = []
    for response in synthetic_answers(questionnaire, RATINGS):
        item_ratings = np.array([[response.items[item]] for item in questionnaire.items])
        exact = score_rules(to_rules(questions), item_ratings, true_function)[:, 0]
        rule_ratings = np.clip(exact + random.normal(0, 0.3, len(exact)), 0, 10)
        answers.append(replace(response, rules=dict(zip(questions, rule_ratings, strict=True))))
    assert calibrate(answers).best == true_function


def test_measures_match_a_manual_calculation():
    # The average predicts 5, 4, 6 for the first respondent and 2, 0, 3 for the second.
    answers = [build_response("p"), build_response("q", (0, 0, 6), (1, 0))]
    fit = calibrate(answers).fit
    correlation = (stats.pearsonr([5, 4, 6], [6, 4, 8]).statistic + 1) / 2
    expected = [(1 + 0.5) / 2, 0.5, 0.25, (2 / 3 + 1) / 2, correlation]
    assert fit.measures[FUNCTION_NAMES.index("average")] == pytest.approx(expected)
    assert (fit.respondent_count, fit.answer_count) == (2, 5)
    assert "at least 3 people" in fit.verdict


def test_significance_tests_use_one_observation_per_respondent(questionnaire):
    answers = synthetic_answers(questionnaire, RATINGS, "average", people=5, noise=2)
    fit = calibrate(answers).fit
    deviations = (
        np.array([calibrate([response]).fit.measures[:, 0] for response in answers]).round(9).T
    )
    assert fit.p_overall == pytest.approx(stats.friedmanchisquare(*deviations[:-1]).pvalue)
    best = FUNCTION_NAMES.index(fit.best)
    p_values = [
        stats.ttest_rel(row, deviations[best]).pvalue for row in np.delete(deviations, best, axis=0)
    ]
    assert np.delete(fit.p_against_best, best) == pytest.approx(
        apply_holm_correction(np.array(p_values))
    )
    assert apply_holm_correction(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])


def test_uninformative_answers_select_the_default_function():
    result = calibrate([build_response(name, (0, 0, 0), (0, 0, 0)) for name in "pqr"])
    assert result.best == "non-zero-average" and "do not differ" in result.verdict
    with pytest.raises(PrivacyError, match="Nobody"):
        calibrate([build_response("p", items=(3,))])


def test_score_uses_the_calibrated_hierarchy(questionnaire):
    result = calibrate(synthetic_answers(questionnaire, RATINGS, "highest-value"), RATINGS)
    columns = (
        score(mine_zoo_rules(), result.hierarchy, function).get_column("Sensitivity")
        for function in (None, "highest-value")
    )
    assert np.array_equal(*columns)
    assert result.scores.get_column("Name")[0] == "highest-value" and len(result.scores) == 13
    assert result.hierarchy.get_groups(Item("type", "mammal")) == ("warm",)
    assert result.hierarchy.rate_items([Item("hair", "1")])[0, 1] == 8


def test_synthetic_answers_do_not_change_the_hierarchy(questionnaire):
    answers = synthetic_answers(questionnaire, RATINGS)
    assert calibrate(answers, RATINGS).hierarchy == RATINGS
    assert calibrate(answers).hierarchy.rated_count == len(questionnaire.items)


@pytest.mark.parametrize(("pool", "expected"), [("median", 0), ("mean", 1), ("highest", 3)])
def test_pool_selects_the_aggregate_of_item_ratings(pool, expected):
    answers = [build_response("p", (0, 5, 7)), build_response("q", (0, 5, 7)), build_response("r")]
    assert calibrate(answers, pool=pool).hierarchy.rate_items(ITEMS[:1])[0, 0] == expected
    assert calibrate(answers, RATINGS, pool=None).hierarchy == RATINGS
