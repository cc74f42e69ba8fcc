"""Public functions that repeat Fule and Roddick's survey and fit a function to the answers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from statistics import fmean, median_high

import numpy as np
from Orange.data import Domain, Table

from ..core.data.transactions import Item
from ..core.hierarchy.tree import Node
from ..core.scoring.calibration.analysis import MEASURES, Fit, fit_functions
from ..core.scoring.calibration.sampling import sample_questionnaire
from ..core.scoring.calibration.survey import Questionnaire, Response, simulate_responses
from ..core.scoring.functions import DEFAULT_FUNCTION, FUNCTIONS, RANDOM, get_function
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress, scale_progress
from ..io.questionnaires import deduplicate_responses, read_responses, write_questionnaire
from ..io.sheets import FilePath
from ..tables.rules import add_columns, parse_rules_table
from .hierarchy import Hierarchy

SYNTHETIC_NOTE = "These results are based on synthetic answers, which no person gave."
# The median is the default because it preserves a majority of 0. A mean of 0.2 would halve the
# non-zero average of a two-item rule.
POOLING_FUNCTIONS: dict[str, Callable[[list[float]], float]] = {
    "median": median_high,
    "mean": fmean,
    "highest": max,
}


@dataclass(frozen=True, eq=False)
class Calibration:
    """The result of `calibrate`.

    Attributes
    ----------
    best : str
        The function with the lowest mean deviation; never "random".
    verdict : str
        The result and its significance, as sentences.
    scores : Table
        A row for each function, the best first.
    hierarchy : Hierarchy
        The pooled ratings, with the chosen function, which `score` and `hide` use by default.
    notes : list of str
        Warnings about the result, such as answers that could not be used.
    fit : Fit
        The measures as arrays, `p_overall`, and the `rivals`: functions not significantly worse.
    """

    fit: Fit
    scores: Table
    hierarchy: Hierarchy
    notes: list[str]
    synthetic: bool

    @property
    def best(self) -> str:
        return self.fit.best

    @property
    def verdict(self) -> str:
        return ("Synthetic answers: " if self.synthetic else "") + self.fit.verdict


def draw_questionnaire(
    rules: Table,
    hierarchy: Hierarchy | None = None,
    *,
    size: int = 24,
    dimension: str = "Privacy",
    seed: int = 0,
    progress: Progress = ignore_progress,
) -> Questionnaire:
    """Sample rules for respondents to rate.

    Parameters
    ----------
    rules : Table
        The rules to sample from.
    hierarchy : Hierarchy, optional
        Prior ratings. Without them, the questionnaire has no rules that contrast a high-rated
        side with a low-rated one.
    size : int
        The number of rules, from 1 to 200.
    dimension : str
        The dimension in which respondents rate.
    seed : int
        The same seed gives the same questionnaire.
    """
    parsed = parse_rules_table(
        rules, None, hierarchy=hierarchy, progress=scale_progress(progress, 0, 0.6)
    )
    priors = _get_prior_ratings(hierarchy, parsed.items, dimension)
    sampling_progress = scale_progress(progress, 0.6, 1)
    return sample_questionnaire(parsed, priors, dimension, size, seed, sampling_progress)


def save_questionnaire(
    questionnaire: Questionnaire, path: FilePath, answers: Sequence[Response] = ()
) -> None:
    """Write an .xlsx, .csv or .tsv file: blank, or filled in with `answers` in its dimension."""
    responses = [response for response in answers if response.dimension == questionnaire.dimension]
    write_questionnaire(path, questionnaire, responses)


def read_answers(
    paths: FilePath | Iterable[FilePath],
    *,
    encoding: str = "utf-8",
    progress: Progress = ignore_progress,
) -> list[Response]:
    """Read filled questionnaires, and return a response per respondent's column in each file."""
    files = [paths] if isinstance(paths, str | PathLike) else list(paths)
    responses = []
    for index, path in enumerate(files):
        file_progress = scale_progress(progress, index / len(files), (index + 1) / len(files))
        responses += read_responses(path, encoding, file_progress)
    return deduplicate_responses(responses)


def synthetic_answers(
    questionnaire: Questionnaire,
    hierarchy: Hierarchy | None = None,
    function: str = DEFAULT_FUNCTION,
    *,
    people: int = 20,
    noise: float = 1.0,
    seed: int = 0,
) -> list[Response]:
    """Simulate the responses of `people` respondents, for lessons and tests.

    Item ratings are drawn around those in `hierarchy`. Each rule rating is `function` of the
    respondent's item ratings, plus an error with standard deviation `noise`.
    """
    if people < 1 or not noise >= 0:
        raise PrivacyError(f"Expected people >= 1 and noise >= 0, got {people=} and {noise=}.")
    priors = _get_prior_ratings(hierarchy, questionnaire.items, questionnaire.dimension)
    return simulate_responses(questionnaire, priors, function, people, noise, seed)


def calibrate(
    answers: Sequence[Response] | FilePath,
    hierarchy: Hierarchy | None = None,
    *,
    dimension: str | None = None,
    function: str | None = None,
    pool: str | None = "median",
    progress: Progress = ignore_progress,
) -> Calibration:
    """Compare the thirteen combination functions on the respondents' answers.

    Parameters
    ----------
    answers : sequence of Response, or path
        From `read_answers` or `synthetic_answers`.
    hierarchy : Hierarchy, optional
        The base ratings, which the pooled ones override. Items with no answer keep theirs.
    dimension : str, optional
        Needed only if the answers are in several dimensions.
    function : str, optional
        The function to store in the resulting hierarchy. Defaults to the best.
    pool : {"median", "mean", "highest", None}
        How the ratings of an item are aggregated. None keeps the ratings of `hierarchy`.
        Synthetic answers never replace the ratings of a hierarchy.

    Raises
    ------
    PrivacyError
        If no respondent has rated a rule together with all of its items.
    """
    if isinstance(answers, str | PathLike):
        answers = read_answers(answers)
    if pool is not None and pool not in POOLING_FUNCTIONS:
        names = ", ".join(POOLING_FUNCTIONS)
        raise PrivacyError(f'Unknown pool "{pool}". Expected None or one of: {names}.')
    if function is not None and get_function(function) is FUNCTIONS[RANDOM]:
        raise PrivacyError(f'function cannot be "{RANDOM}", which is only a baseline.')
    dimensions = list(dict.fromkeys(response.dimension for response in answers))
    if dimension is None and len(dimensions) > 1:
        names = ", ".join(dimensions)
        raise PrivacyError(
            f"The answers have several dimensions. Set dimension to one of: {names}."
        )
    responses = [response for response in answers if dimension in (None, response.dimension)]
    fit = fit_functions(responses, scale_progress(progress, 0, 0.9))

    synthetic = any(response.synthetic for response in responses)
    notes = [SYNTHETIC_NOTE] if synthetic else []
    if count := sum(len(response.rules) for response in responses) - fit.answer_count:
        notes.append(f"Rule ratings left out because an item of the rule is unrated: {count:,}.")
    if count := len(responses) - fit.respondent_count:
        notes.append(f"People left out because they rated no rule with all its items: {count:,}.")
    pooled = base = Hierarchy() if hierarchy is None else hierarchy
    if pool is not None:
        eligible = [
            response for response in responses if hierarchy is None or not response.synthetic
        ]
        ratings = _pool_item_ratings(eligible, pool)
        pooled = base.with_ratings(ratings)
        items = [node.item for node in ratings]
        is_lowered = pooled.rate_items(items)[:, : len(base.dimensions)] < base.rate_items(items)
        if count := is_lowered.any(axis=1).sum():
            notes.append(
                f"The pooled ratings are below the hierarchy's for {count:,} of the items."
            )
    if hierarchy is None:
        notes.append("No hierarchy was given, so items that are not in the answers are rated 0.")
    pooled = pooled.with_function(function or fit.best)
    return Calibration(fit, _build_scores_table(fit, synthetic), pooled, notes, synthetic)


def _get_prior_ratings(
    hierarchy: Hierarchy | None, items: Sequence[Item], dimension: str
) -> np.ndarray:
    """Return the ratings of `items` in `dimension` or, if all are 0, their highest ratings."""
    if hierarchy is None:
        return np.zeros(len(items))
    ratings = hierarchy.rate_items(items)
    in_dimension = ratings[:, [name == dimension for name in hierarchy.dimensions]]
    return (in_dimension if in_dimension.any() else ratings).max(axis=1)


def _pool_item_ratings(responses: Sequence[Response], pool: str) -> dict[Node, dict[str, float]]:
    """Aggregate the respondents' ratings of each item with `POOLING_FUNCTIONS[pool]`."""
    samples: dict[tuple[Item, str], list[float]] = {}
    for response in responses:
        for item, rating in response.items.items():
            samples.setdefault((item, response.dimension), []).append(rating)
    aggregate = POOLING_FUNCTIONS[pool]
    return {
        Node(item.attribute, (), item.value): {dimension: round(float(aggregate(ratings)), 4)}
        for (item, dimension), ratings in samples.items()
    }


def _build_scores_table(fit: Fit, synthetic: bool) -> Table:
    """Return a row of measures per function, the best first."""
    columns = {
        **dict(zip(MEASURES, fit.measures.T, strict=True)),
        "p against best": fit.p_against_best,
        "Function": np.array([function.title for function in FUNCTIONS.values()]),
        "Name": np.array(list(FUNCTIONS)),
    }
    table = Table.from_numpy(Domain([]), np.empty((len(FUNCTIONS), 0)))
    table = add_columns(table, {name: column[fit.ranking] for name, column in columns.items()})
    table.name = "function scores" + " (synthetic answers)" * synthetic
    return table
