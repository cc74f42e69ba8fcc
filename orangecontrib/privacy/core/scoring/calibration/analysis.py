"""Error of each combination function in predicting rule ratings from item ratings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...utils.arrays import divide_or_zero
from ...utils.errors import PrivacyError
from ...utils.progress import Progress
from ..functions import DEFAULT_FUNCTION, FUNCTIONS, RANDOM, score_rules
from .survey import Response, to_rules

FUNCTION_NAMES = tuple(FUNCTIONS)
MEASURES = ("Mean deviation", "False negatives", "False positives", "Within ±1", "Correlation")
SIGNIFICANCE_LEVEL = 0.05
MIN_RESPONDENTS = 3  # for confidence intervals and significance tests
_TOLERANCE = 1e-9
_IS_CANDIDATE = np.array(FUNCTION_NAMES) != RANDOM


@dataclass(frozen=True, eq=False)
class Fit:
    """Results per function, aligned with `FUNCTION_NAMES`. Respondents have equal weight."""

    measures: np.ndarray  # functions × MEASURES
    margins: np.ndarray  # half-width of the 95% confidence interval of each mean deviation
    best: str
    p_overall: float  # Friedman test over all functions except RANDOM
    p_against_best: np.ndarray  # paired t-tests, with Holm's correction
    respondent_count: int
    answer_count: int

    @property
    def ranking(self) -> list[int]:
        """Function indices by increasing mean deviation."""
        is_not_best = np.array(FUNCTION_NAMES) != self.best
        return np.lexsort((is_not_best, self.measures[:, 0].round(9))).tolist()

    @property
    def rivals(self) -> list[str]:
        """The functions that do not differ significantly from the best."""
        is_rival = _IS_CANDIDATE & ~(self.p_against_best < SIGNIFICANCE_LEVEL)
        is_rival[FUNCTION_NAMES.index(self.best)] = False
        return [FUNCTION_NAMES[index] for index in self.ranking if is_rival[index]]

    @property
    def verdict(self) -> str:
        """The best function and the significance of the result, as sentences."""
        deviation = self.measures[FUNCTION_NAMES.index(self.best), 0]
        text = (
            f"{FUNCTIONS[self.best].title} fits best, with a mean error of {deviation:.2f} points. "
        )
        if self.measures[FUNCTION_NAMES.index(RANDOM), 0] <= deviation:
            text += "Random scores fit as well, so no function explains these answers. "
        if self.respondent_count < MIN_RESPONDENTS:
            return text + f"A test of significance needs at least {MIN_RESPONDENTS} people."
        test = f"Friedman test, {self.respondent_count:,} people, {format_p_value(self.p_overall)}"
        if not self.p_overall < SIGNIFICANCE_LEVEL:
            return text + f"The functions do not differ significantly ({test})."
        text += f"The functions differ significantly ({test})"
        titles = [FUNCTIONS[name].title.lower() for name in self.rivals]
        if not titles:
            return text + ", and it fits significantly better than each of the others."
        rivals = " or ".join(titles) if len(titles) < 3 else f"{len(titles)} of the others"
        return text + f", but it is not significantly better than {rivals}."


def format_p_value(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def fit_functions(responses: Sequence[Response], progress: Progress) -> Fit:
    """Compare all functions on `responses`: one per respondent, all in the same dimension."""
    from scipy import stats  # imported lazily, because it is slow to load

    per_respondent = _measure_respondents(responses, progress)
    count = per_respondent.shape[2]
    is_defined = ~np.isnan(per_respondent)
    measures = divide_or_zero(np.nansum(per_respondent, axis=2), is_defined.sum(axis=2))
    measures[~is_defined.any(axis=2)] = np.nan
    deviations, names = per_respondent[:, 0].round(9), np.array(FUNCTION_NAMES)
    means = deviations.mean(axis=1)
    tied = names[_IS_CANDIDATE & (means <= means[_IS_CANDIDATE].min() + _TOLERANCE)].tolist()
    best = DEFAULT_FUNCTION if DEFAULT_FUNCTION in tied else tied[0]

    margins, p_against_best = np.full((2, len(names)), np.nan)
    p_overall = np.nan
    if count >= MIN_RESPONDENTS:
        critical_value = stats.t.ppf(1 - SIGNIFICANCE_LEVEL / 2, count - 1)
        margins = critical_value * deviations.std(axis=1, ddof=1) / np.sqrt(count)
        samples = deviations[_IS_CANDIDATE]
        has_differences = np.ptp(samples, axis=0).any()
        p_overall = float(stats.friedmanchisquare(*samples).pvalue) if has_differences else 1.0
        differences = deviations[names != best] - deviations[names == best]
        standard_errors = np.maximum(differences.std(axis=1, ddof=1) / np.sqrt(count), _TOLERANCE)
        p_values = 2 * stats.t.sf(np.abs(differences.mean(axis=1) / standard_errors), count - 1)
        p_against_best[names != best] = apply_holm_correction(p_values)
    answer_count = sum(len(response.complete_rules) for response in responses)
    return Fit(measures, margins, best, p_overall, p_against_best, count, answer_count)


def apply_holm_correction(p_values: np.ndarray) -> np.ndarray:
    """Adjust `p_values` for multiple comparisons by Holm's step-down method."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def _measure_respondents(responses: Sequence[Response], progress: Progress) -> np.ndarray:
    """Return functions × MEASURES × respondents, for the responses that have a complete rule."""
    # Responses to the same set of questions are scored in one batch.
    batches: dict[frozenset, list[Response]] = {}
    for response in responses:
        progress(0)
        if questions := response.complete_rules:
            batches.setdefault(frozenset(questions), []).append(response)
    if not batches:
        raise PrivacyError("Nobody has rated a rule together with all of its items.")
    results = []
    for index, (question_set, batch) in enumerate(batches.items()):
        progress(index / len(batches))
        questions = sorted(question_set)
        rules = to_rules(questions)
        ratings = np.array([[response.items[item] for response in batch] for item in rules.items])
        observed = np.array([[response.rules[rule] for response in batch] for rule in questions])
        # RANDOM hashes the column index, so one column gives all respondents the same score.
        predictions = (
            score_rules(rules, ratings[:, :1] if name == RANDOM else ratings, name)
            for name in FUNCTION_NAMES
        )
        results.append([_measure_errors(predicted, observed) for predicted in predictions])
    return np.concatenate(results, axis=2)


def _measure_errors(predicted: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Return MEASURES × respondents, from two arrays of rules × respondents."""
    x, y = predicted - predicted.mean(axis=0), observed - observed.mean(axis=0)
    norm = np.sqrt((x**2).sum(axis=0) * (y**2).sum(axis=0))
    correlation = np.where(norm > _TOLERANCE, divide_or_zero((x * y).sum(axis=0), norm), np.nan)
    under, over = np.maximum(observed - predicted, 0), np.maximum(predicted - observed, 0)
    means = np.mean([under + over, under, over, under + over <= 1 + _TOLERANCE], axis=1)
    return np.vstack([means, correlation])
