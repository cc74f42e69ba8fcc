"""Explanations of the result: the counts by status, and the score of one rule."""

from html import escape

import numpy as np

from ...core.data.transactions import Item
from ...core.scoring.functions import FUNCTIONS
from ...core.scoring.triage import Status, find_shortest_generalization
from ...scripting.hierarchy import Hierarchy
from ..utils.colors import get_sensitivity_color, get_text_color
from .tasks import Triage

_STATUS_HTML = {
    Status.SENSITIVE: "<b>Sensitive</b>",
    Status.MARKED: "<b>Sensitive</b>, because you marked it",
    Status.DISMISSED: "<b>Publishable</b>, because you dismissed its alert",
    Status.PUBLISHABLE: "<b>Publishable</b>",
    Status.SENSITIVE_VALUE: "<b>Withheld</b>, because one of its values reaches the threshold",
    Status.REVEALING: "<b>Withheld</b>, as its measures could help to work out a withheld rule",
    Status.SPECIFIC: "<b>Withheld</b> as a more specific form of a sensitive rule",
}


def format_counts(triage: Triage) -> str:
    """Return how many rules are sensitive, withheld for each other reason, and publishable."""
    sensitive, publishable, total = map(len, triage.tables)
    counts = np.bincount(triage.classification.status, minlength=len(Status))
    reasons = {
        Status.SENSITIVE_VALUE: "with a sensitive value",
        Status.SPECIFIC: "more specific",
        Status.REVEALING: "whose measures would reveal the others",
    }
    parts = [f"{counts[status]:,} {reason}" for status, reason in reasons.items() if counts[status]]
    also_withheld = f" Also withheld: {', '.join(parts)}." if parts else ""
    noun = "itemsets" if triage.scored.job.rules.are_itemsets else "rules"
    summary = f"{sensitive:,} of {total:,} {noun} are sensitive."
    return f"{summary}{also_withheld} Publishable: {publishable:,}."


def explain_score(triage: Triage, index: int) -> str:
    """Return the status and scores of rule `index`, and the source of each item's rating."""
    scored, status = triage.scored, triage.classification.status
    job, policy = scored.job, scored.policy
    rule, summary = job.rules[index : index + 1], _STATUS_HTML[Status(status[index])]
    if status[index] in (Status.SPECIFIC, Status.REVEALING):
        related = (
            find_shortest_generalization(rule, job.rules[status >= Status.MARKED])
            if status[index] == Status.SPECIFIC
            else triage.classification.find_revealed_rule(job.rules, index)
        )
        summary += "".join(f", “{escape(label)}”" for label in related.labels())
    decision_index = triage.classification.decision_indices[index]
    if decision_index >= 0:
        if Status.REVEALING <= status[index] < Status.MARKED:
            summary += ", although you dismissed its alert"
        if reason := triage.decisions[decision_index].reason:
            summary += f" (“{escape(reason)}”)"
    scores = zip(job.hierarchy.dimensions, scored.scores.by_dimension[index], strict=True)
    summary += f". {FUNCTIONS[policy.function].title}: "
    summary += ", ".join(f"{escape(dimension)} {score:.3g}" for dimension, score in scores) + "."
    if not scored.scores.meets_min_lift[index]:
        summary += f" Its lift is below {policy.min_lift:g}, so its Sensitivity counts as 0."

    rows, unrated = [], []
    for keyword, members in (("If", rule.left_members[0]), ("Then", rule.right_members[0])):
        for item in (rule.items[member] for member in members if member >= 0):
            if cells := _format_rating_cells(job.hierarchy, item):
                prefix = "" if rule.are_itemsets else f"<td><i>{keyword}</i></td>"
                rows.append(f"<tr>{prefix}<td>{escape(item.label)}</td>{cells}</tr>")
            else:
                unrated.append(escape(item.label))
    table = f"<style>td {{padding-right: 14px}}</style><table>{''.join(rows)}</table>"
    footer = f"<div>Not rated: {', '.join(unrated)}</div>" if unrated else ""
    return f"<div>{summary}</div>{table if rows else ''}{footer}"


def _format_rating_cells(hierarchy: Hierarchy, item: Item) -> str:
    """Return a cell for each dimension that rates `item`, with the node it inherits from."""
    cells = []
    for dimension in hierarchy.dimensions:
        if source := hierarchy.get_rating_source(item, dimension):
            rating, path = source
            fill, color = get_sensitivity_color(rating).name(), get_text_color(rating).name()
            badge = f"<span style='background:{fill}; color:{color}'>&nbsp;{rating:g}&nbsp;</span>"
            is_inherited = path != hierarchy.locate_item(item).path
            origin = f"from {escape(' › '.join(path))}" if is_inherited else ""
            cells.append(f"<td>{escape(dimension)} {badge} {origin}</td>")
    return "".join(cells)
