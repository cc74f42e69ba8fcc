"""Plain sentences on what a method did."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..data.dependencies import find_sorted_items
from ..rules.ruleset import ARROW, Rules
from ..rules.significance import compute_rule_p_values
from ..utils.progress import Progress
from .registry import get_method
from .result import Cost, HidingResult

MAX_RULE_OUTCOMES, MAX_OUTCOME_NOTES = 1000, 30


class SecretOutcome(NamedTuple):
    """What was done for one secret.

    `kind` is "value", "proxy", "rule", "itemset" or "link". The counts are of the rows that have
    the secret, and None for a link. Only rules and itemsets have p-values.
    """

    kind: str
    label: str
    action: str
    rows_before: int | None = None
    rows_after: int | None = None
    p_before: float | None = None
    p_after: float | None = None

    def __str__(self) -> str:
        subject = (
            f"{self.label}, which predicts a secret value" if self.kind == "proxy" else self.label
        )
        if self.p_after is None or not self.rows_after:
            return f"{subject}: {self.action}."
        return (
            f"{subject}: {self.action}. It was in {self.rows_before:,} rows, and is now in "
            f"{self.rows_after:,}, which is not significant (p = {self.p_after:.2f})."
        )


def list_outcomes(result: HidingResult, progress: Progress) -> tuple[SecretOutcome, ...]:
    """Describe each secret of association removal. Rules with a withheld value are not listed."""
    problem, released, omitted = result.problem, result.released, result.omitted_columns
    data, edited = problem.data, result.find_edited_columns()
    kept_counts = data.take(result.kept_rows).item_counts
    outcomes = []
    for kind, items in (("value", problem.secret_values), ("proxy", problem.proxy_values)):
        for item in items:
            (name, _), count = data.items[item], int(data.item_counts[item])
            if name in omitted:
                action = "its column was left out"
            elif not kept_counts[item]:
                action = f"its {count:,} rows were left out"
            elif name or released.matrix.nnz >= data.matrix[result.kept_rows].nnz:
                action = f"replaced in all its {count:,} rows by the values of donor rows"
            else:
                action = f"removed from all its {count:,} baskets"
            outcomes.append(SecretOutcome(kind, data.items[item].label, action, count, 0))

    chosen = [c.title for c in result.candidates if c.is_chosen and c.secret_kind == "rules"]
    edit = _ACTIONS.get(chosen[0].partition(",")[0], "") if chosen else ""

    def describe_action(names: Sequence[str], is_changed: bool) -> str:
        for name in names:
            if name in omitted:
                return f'the column "{name}" was left out'
        if not is_changed:
            return "no change was needed"
        return edit or "the edits for other secrets were enough"

    rules = problem.sensitive
    rules = rules[~rules.itemsets.gather_values(problem.is_withheld).any(axis=1)[rules.union]]
    p_values = [compute_rule_p_values(rules, table, progress) for table in (data, released)]
    rules = rules[:MAX_RULE_OUTCOMES]
    counts_after, labels = rules.recount(released, progress).count, rules.labels()
    for index, members in enumerate(rules.union_members):
        names = [data.items[item].attribute for item in members[members >= 0]]
        before, after = int(rules.count[index]), int(counts_after[index])
        action = describe_action(names, before != after)
        for item in members[members >= 0]:
            if (
                data.item_counts[item]
                and not released.item_counts[item]
                and data.items[item].attribute not in omitted
            ):
                action = f"no row has {data.items[item].label} any more"
        kind = "rule" if rules.itemsets.sizes[rules.left[index]] else "itemset"
        outcomes.append(
            SecretOutcome(
                kind, labels[index], action, before, after, *(float(p[index]) for p in p_values)
            )
        )
    for link in problem.links:
        is_changed = bool(edited.intersection(link)) or released.n_rows < data.n_rows
        action = describe_action(link, is_changed)
        outcomes.append(
            SecretOutcome(
                "link", ARROW.join(link), f"{action}, and no pair of values is associated"
            )
        )
    return tuple(outcomes)


def describe_result(result: HidingResult, outcomes: Sequence[SecretOutcome]) -> Iterator[str]:
    """Yield the notes of a release: its secrets, its omitted columns, and what it leaves open."""
    problem, released = result.problem, result.released
    data, method = problem.data, get_method(problem.options.method)
    yield from map(str, outcomes[:MAX_OUTCOME_NOTES])
    if len(outcomes) > MAX_OUTCOME_NOTES:
        yield f"{len(outcomes) - MAX_OUTCOME_NOTES:,} more secrets were hidden in the same ways."
    yield from result.notes
    for name, reason in result.omitted_columns.items():
        yield f'The column "{name}" was left out: {reason}.'
    if not problem.options.shuffle_rows:
        edited = result.find_edited_columns()
        if any(
            data.items[item].attribute in edited for item in np.flatnonzero(find_sorted_items(data))
        ):
            yield "The rows are sorted, so edited cells stand out. Shuffle the rows."
    if method.removes_associations:
        return
    if weak_count := int((~problem.sensitive.is_strong(problem.thresholds)).sum()):
        yield (
            f"{weak_count:,} of the {len(problem.sensitive):,} given cannot be mined at "
            f"{problem.thresholds} anyway. If they were mined at lower ones, hide them at those."
        )
    if data.has_uniform_size and not released.has_uniform_size:
        yield (
            "All the original baskets have the same size, so a shorter one shows that it lost an "
            "item. Association removal keeps their size."
        )
    if names := [name for name, _ in problem.numeric_columns if name not in result.omitted_columns]:
        yield f"Numeric columns were not mined, and are as they were: {', '.join(names)}."


def format_verdict(result: HidingResult, after: Rules, cost: Cost) -> str:
    """Summarize a release. `after` has the sensitive rules, counted in it."""
    problem, thresholds = result.problem, result.problem.thresholds
    after = after[~problem.is_single_value]
    total, minable_count = len(after), int(after.is_strong(thresholds).sum())
    sensitive = thresholds.format_count(total, "sensitive")
    clauses = []
    if minable_count:
        clauses.append(f"{minable_count:,} of {sensitive} can still be mined at {thresholds}")
    elif total == 1:
        clauses.append(f"the sensitive {thresholds.pattern_name} cannot be mined at {thresholds}")
    elif total:
        clauses.append(f"none of the {sensitive} can be mined at {thresholds}")
    if total and get_method(problem.options.method).removes_associations:
        clauses.append("it is not significant" if total == 1 else "none is significant")
    if value_count := len(problem.secret_values):
        values = (
            "the secret value" if value_count == 1 else f"any of the {value_count:,} secret values"
        )
        clauses.append(f"no row has {values}{' or a proxy' * bool(problem.proxy_values)}")
    if problem.links:
        clauses.append("the linked columns show no association")
    clauses = clauses or [f"no {thresholds.pattern_name} at {thresholds} is sensitive"]
    sentences = ["; ".join(clauses)]
    if chosen := [c.title[0].lower() + c.title[1:] for c in result.candidates if c.is_chosen]:
        sentences.append(f"What was done: {', then '.join(chosen)}")
    sentences.append(
        f"{cost.kept:,} of {thresholds.format_count(cost.kept + cost.lost, 'other')} "
        f"{'remains' if cost.kept == 1 else 'remain'}, "
        f"and {thresholds.format_count(cost.ghost, 'ghost (false)')} appeared."
    )
    verdict = (". " if len(clauses) > 1 or chosen else "; ").join(sentences)
    return verdict[0].upper() + verdict[1:]


_ACTIONS = {
    "Swap values": "values were swapped between similar rows",
    "Delete items": "items were deleted from some baskets",
    "Leave out rows": "some rows were left out",
    "Leave out all rows of a value": "some rows were left out",
}
