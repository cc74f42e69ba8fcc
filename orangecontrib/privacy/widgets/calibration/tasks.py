"""The background tasks of Calibrate Scoring."""

from collections.abc import Sequence
from typing import NamedTuple

from Orange.data import Table

from ...core.scoring.calibration.survey import Questionnaire, Response
from ...core.utils.progress import Progress, scale_progress
from ...io.questionnaires import deduplicate_responses
from ...scripting.calibration import (
    Calibration,
    calibrate,
    draw_questionnaire,
    read_answers,
    synthetic_answers,
)
from ...scripting.hierarchy import Hierarchy
from .serialization import pack_response

_MIN_USER_RULES = 10  # with fewer rated rules, chance would decide which function fits best


class SurveyResult(NamedTuple):
    questionnaire: Questionnaire | None = None
    calibration: Calibration | None = None
    ratings: Table | None = None


def load_responses(
    paths: Sequence[str], existing: Sequence[Response], encoding: str, progress: Progress
) -> tuple[list[Response], list[dict], str]:
    """Return `existing` plus the responses in `paths`, their packed form, and the new dimension."""
    new = read_answers(paths, encoding=encoding, progress=progress)
    responses = deduplicate_responses([*existing, *new])
    return responses, list(map(pack_response, responses)), new[0].dimension


def analyze_survey(
    questionnaire: Questionnaire | None,
    rules: Table | None,
    hierarchy: Hierarchy | None,
    group_responses: Sequence[Response],
    user_response: Response,
    *,
    size: int,
    seed: int,
    simulated_function: str | None,
    selected_function: str | None,
    pool: str | None,
    progress: Progress,
) -> SurveyResult:
    """Draw a questionnaire if there is none, and calibrate if there are responses.

    If `simulated_function` is given, synthetic responses replace the real ones.
    """
    dimension = user_response.dimension
    if questionnaire is None and rules is not None:
        draw_progress = scale_progress(progress, 0, 0.7)
        questionnaire = draw_questionnaire(
            rules, hierarchy, size=size, dimension=dimension, seed=seed, progress=draw_progress
        )
    responses = [response for response in group_responses if response.dimension == dimension]
    question_count = len(questionnaire.questions) if questionnaire else _MIN_USER_RULES
    if len(user_response.complete_rules) >= min(_MIN_USER_RULES, question_count):
        responses.append(user_response)
    if simulated_function:
        responses = (
            synthetic_answers(questionnaire, hierarchy, simulated_function) if questionnaire else []
        )
    if not responses:
        return SurveyResult(questionnaire)
    fit_progress = scale_progress(progress, 0.7, 1)
    result = calibrate(
        responses, hierarchy, function=selected_function, pool=pool, progress=fit_progress
    )
    return SurveyResult(questionnaire, result, result.hierarchy.to_table())
