"""Evaluations formatted as tables of text, for the screen and for the report."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from Orange.data import Table

from ...core.evaluation.affected import AffectedRules
from ...core.evaluation.evaluation import Evaluation
from ...core.evaluation.measures import MEASURES, format_percent
from ...core.evaluation.prediction import Accuracy
from ...core.evaluation.recovery import CHECKS, Recovery
from ...core.evaluation.secrets import Evidence

_THRESHOLD_DROPS = (0.01, 0.05, 0.1, 0.2, 0.5)
MAX_FINDINGS = 100  # Of each kind.


class TextGrid(NamedTuple):
    header: list[str]
    rows: list[list[str]]


class ReleaseResult(NamedTuple):
    """All that the widget shows and outputs for one release."""

    release: Table
    evaluation: Evaluation
    affected: AffectedRules
    affected_table: Table
    findings: TextGrid


def format_measures(names: Sequence[str], evaluations: Sequence[Evaluation]) -> TextGrid:
    """Return a row for each measure and a column for each release."""
    rows = []
    for measure in MEASURES:
        values = [getattr(evaluation, measure.key) for evaluation in evaluations]
        meaning = measure.explanation
        if all(value is None for value in values):
            meaning = evaluations[0].not_applicable[measure.key]
        rows.append([measure.name, *map(measure.format_value, values), meaning])
    return TextGrid(["Measure", *(names if len(names) > 1 else ["Value"]), "Meaning"], rows)


def format_checks(recovery: Recovery) -> TextGrid:
    """Return the number of secrets that each check brings back."""
    rows = [
        [check.name, f"{recovery.recovered_by[check.key].sum():,}", check.explanation]
        for check in CHECKS
    ]
    return TextGrid(["Check", "Brings back", "What the recipient does"], rows)


def format_threshold_drops(recovery: Recovery, noun: str) -> TextGrid:
    """Return the number of sensitive rules that are strong at several lower thresholds."""
    counts = [f"{recovery.count_strong_rules(drop):,}" for drop in _THRESHOLD_DROPS]
    return TextGrid(
        ["Thresholds lowered by", *(f"{drop:.0%}" for drop in _THRESHOLD_DROPS)],
        [[f"Sensitive {noun}s that appear, of {len(recovery.drops):,}", *counts]],
    )


def format_recovering_checks(recovery: Recovery, index: int) -> str:
    """Return the names of the checks that bring back the secret at `index`."""
    return "; ".join(check.name for check in CHECKS if recovery.recovered_by[check.key][index])


def format_cross_tables(evidence: Evidence) -> TextGrid:
    """Return the cross-tabulations of a secret in the original and in the release."""
    rows = []
    for name, table in (("Original", evidence.before), ("Release", evidence.after)):
        for group, counts in zip(("with the condition", "other rows"), table.cells, strict=True):
            share = format_percent(counts[0] / sum(counts)) if sum(counts) else "no rows"
            rows.append([f"{name}, {group}", *(f"{count:,}" for count in counts), share])
    return TextGrid(["Rows", "With outcome", "Without", "Share with"], rows)


def format_findings(evaluation: Evaluation) -> TextGrid:
    """Return the false findings, with the number of rows that have them in both tables."""
    pair, findings = evaluation.pair, evaluation.findings
    rows = []
    if findings is not None:
        changes = np.abs(findings.total_changes)
        most_changed = changes.argmax(keepdims=True)
        for kind, itemsets in (
            ("Impossible combination", findings.impossible_pairs),
            ("False finding", findings.false_pairs),
            ("Distorted share", findings.distorted_items[:, None]),
            ("Largest change in a total", most_changed[changes[most_changed] > 0, None]),
        ):
            for items in itemsets[:MAX_FINDINGS]:
                label = " with ".join(pair.items[item].label for item in items)
                counts = (len(t.find_rows_with(items)) for t in (pair.generalized, pair.released))
                rows.append([kind, label, *(f"{count:,}" for count in counts)])
    return TextGrid(["Kind", "Values", "Rows in the original", "Rows in the release"], rows)


def format_accuracies(title: str, accuracies: Sequence[Accuracy]) -> TextGrid:
    rows = [[accuracy.name, *map(format_percent, accuracy[1:])] for accuracy in accuracies]
    return TextGrid([title, "From the original", "From the release", "By base rate"], rows)


def format_distribution(evaluation: Evaluation, indices: Iterable[int]) -> TextGrid:
    """Return the shares before and after of the values at `indices` of the distribution."""
    rows, shares = [], evaluation.distribution
    for index in indices:
        before, after = shares.before[index], shares.after[index]
        change = "" if before == after else f"{100 * (after - before):+.2f}".replace("-", "−")
        names = shares.columns[index], shares.values[index]
        rows.append([*names, f"{before:.2%}", f"{after:.2%}", change])
    return TextGrid(["Column or item", "Value", "Before", "After", "Change in points"], rows)
