"""The background tasks of Score Rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from Orange.data import Table

from ...core.rules.significance import SIGNIFICANCE, compute_rule_p_values
from ...core.scoring.alerts import Decision, RuleKey
from ...core.scoring.functions import Policy
from ...core.scoring.grouping import AlertGroups, group_alerts
from ...core.scoring.triage import Classification, Status, classify_rules, match_rule_keys
from ...core.utils.progress import Progress, scale_progress
from ...scripting.hierarchy import Hierarchy
from ...scripting.scoring import ScoredRules, ScoringJob
from ...tables.randomized import get_randomization


@dataclass(frozen=True, eq=False)
class Triage:
    """The part of a task's result that does not depend on the selection."""

    scored: ScoredRules
    decisions: Sequence[Decision]
    classification: Classification
    groups: AlertGroups
    is_significant: np.ndarray | None  # of each subgroup's rule; None without the data
    tables: tuple[Table, Table, Table]  # the sensitive rules, the publishable ones, and all
    sorted_scores: np.ndarray


class TaskResult(NamedTuple):
    triage: Triage
    selected: np.ndarray  # rule indices
    matching_data: Table | None


def triage_rules(
    job: ScoringJob | None,
    inputs: tuple[Table, Hierarchy, Table | None],
    policy: Policy,
    decisions: Sequence[Decision],
    selected: np.ndarray | list[RuleKey],
    progress: Progress,
) -> TaskResult:
    """Score the rules of `job`, or of a new job for `inputs` if it is None."""
    job = job or ScoringJob(*inputs, scale_progress(progress, 0, 0.5))
    scored = job.apply_policy(policy)
    result = classify_rules(job.rules, scored.scores, decisions, scale_progress(progress, 0.5, 0.6))
    groups = group_alerts(job.rules, result, scale_progress(progress, 0.6, 0.7))
    general_rules = result.causes.rule_indices[groups.general_causes]
    is_significant = _test_significance(job, general_rules, scale_progress(progress, 0.7, 0.8))
    table = scored.to_table(result.status)
    progress(0.85)
    tables = table[result.status >= Status.MARKED], table[result.is_publishable], table
    progress(0.9)
    sorted_scores = np.sort(scored.scores.sensitivity)
    triage = Triage(scored, decisions, result, groups, is_significant, tables, sorted_scores)
    if isinstance(selected, list):
        selected = np.flatnonzero(match_rule_keys(job.rules, selected))
    return match_selection(triage, selected, scale_progress(progress, 0.9, 1))


def _test_significance(
    job: ScoringJob, rule_indices: np.ndarray, progress: Progress
) -> np.ndarray | None:
    """Return a mask of the significant rules, with the Bonferroni correction for their number."""
    if job.transactions is None or get_randomization(job.data):
        return None
    distinct, inverse = np.unique(rule_indices, return_inverse=True)
    p_values = compute_rule_p_values(job.rules[distinct], job.transactions, progress)
    return (p_values * len(distinct) < SIGNIFICANCE)[inverse]


def match_selection(triage: Triage, selected: np.ndarray, progress: Progress) -> TaskResult:
    """Find the data rows that match the rules with the indices `selected`."""
    return TaskResult(triage, selected, triage.scored.job.select_matching_data(selected, progress))
