"""The background task of K-Anonymity."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from Orange.data import Table

from ...core.anonymity.risk import UniqueCombination
from ...core.utils.progress import scale_progress
from ...scripting.anonymity_job import AnonymityJob, Anonymized
from ...scripting.generalized_hiding import Secrets
from ...scripting.hierarchy import Hierarchy
from ...tables.column_roles import Roles, propose_roles
from ...tables.data import is_baskets
from ..utils.base import TaskProgress
from .role_editor import ROLES


@dataclass(frozen=True, eq=False)
class SearchRequest:
    """The inputs of a search. `options` are keyword arguments of `AnonymityJob`."""

    data: Table
    hierarchy: Hierarchy | None
    assigned_roles: dict[str, str]
    default_roles: dict[str, str]
    options: dict[str, Any]


class SearchResult(NamedTuple):
    job: AnonymityJob
    combinations: list[UniqueCombination]


def run_task(
    search: SearchRequest | SearchResult,
    selected_levels: dict[str, str],
    secrets: Secrets | None,
    progress: TaskProgress,
) -> Anonymized:
    """Run the search unless it is done, and release the selected choice or else the best one.

    The partial results are the default role of each column, and then the `SearchResult`.
    """
    start = 0.0
    if isinstance(search, SearchRequest):
        search, start = _run_search(search, progress), 0.7
        progress.state.set_partial_result(search)
    choice_index = find_choice_index(search.job, selected_levels)
    return search.job.create_release(
        choice_index, secrets, None, scale_progress(progress, start, 1)
    )


def find_choice_index(job: AnonymityJob, levels: dict[str, str]) -> int:
    """Return the rank of the choice with the level titles `levels`, or 0 if there is none."""
    ranked_levels = [job.get_level_titles(choice) for choice in job.ranking.choices]
    return ranked_levels.index(levels) if levels in ranked_levels else 0


def _run_search(request: SearchRequest, progress: TaskProgress) -> SearchResult:
    default_roles = request.default_roles
    if not default_roles and not is_baskets(request.data):
        default_roles = propose_roles(request.data, scale_progress(progress, 0, 0.05))
        progress.state.set_partial_result(default_roles)
    roles = {name: request.assigned_roles.get(name, role) for name, role in default_roles.items()}
    names_by_role = {role: tuple(name for name in roles if roles[name] == role) for role in ROLES}
    options = request.options
    if not names_by_role["sensitive"]:
        options = options | {"diversity": 1, "closeness": None}
    job = AnonymityJob(
        request.data,
        Roles(**names_by_role),
        request.hierarchy,
        progress=scale_progress(progress, 0.05, 0.6),
        **options,
    )
    return SearchResult(job, job.find_unique_combinations(scale_progress(progress, 0.6, 0.7)))
