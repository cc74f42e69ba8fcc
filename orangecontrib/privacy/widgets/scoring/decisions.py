"""Decisions as a workflow stores them, and as text."""

from collections.abc import Iterable, Sequence

from ...core.scoring.alerts import Decision, Scope
from ..utils.text_table import format_html_table

MARKED, DISMISSED = "marked", "dismissed"


def deserialize_decisions(rows: Iterable[list]) -> list[Decision]:
    """Read rows of `serialize_decisions`. Those of 0.1.0 and 0.2.0 lack the value and reason."""
    decisions = []
    for left, right, kind, *optional in rows:
        value, reason = optional or ("", "")
        scope = Scope((tuple(sorted(left)), tuple(sorted(right))), value)
        decisions.append(Decision(scope, kind == MARKED, reason))
    return decisions


def serialize_decisions(decisions: Iterable[Decision]) -> list[list]:
    """Return `[antecedent, consequent, MARKED or DISMISSED, value, reason]` for each decision."""
    return [
        [*map(list, scope.rule), MARKED if is_marked else DISMISSED, scope.value, reason]
        for scope, is_marked, reason in decisions
    ]


def format_decision(decision: Decision) -> str:
    kind = "Marked" if decision.is_marked else "Dismissed"
    return f"{kind}: {decision.reason}" if decision.reason else kind


def format_decisions_table(decisions: Sequence[Decision]) -> str:
    """Return an HTML table of all `decisions`, including those that match no current rule."""
    rows = (
        [scope.description, "Marked as sensitive" if is_marked else "Alert dismissed", reason]
        for scope, is_marked, reason in decisions
    )
    return format_html_table(["Rules", "Decision", "Reason"], rows)
