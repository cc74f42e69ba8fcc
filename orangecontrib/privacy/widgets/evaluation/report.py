"""The report of Evaluate Hiding, written for an ethics committee."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape

import numpy as np

from ...core.evaluation.evaluation import Evaluation
from ...core.evaluation.measures import format_percent
from ..utils.text_table import format_html_table
from . import summary
from .summary import ReleaseResult

_MAX_RULES, _MAX_VALUES = 200, 60

_CONFIDENTIAL_NOTICE = (
    "Confidential: this report names the secrets and the values that were changed. "
    "It must not travel with the release."
)
_ANONYMOUS_NOTICE = "This report does not name the secrets or the changed values."
_LIMITS = (
    "Hiding protects patterns, not people. By itself it is not anonymization: "
    "a row may still be traced to a person.",
    "A recipient who knows from other data what goes with a secret can still guess it.",
    "Rules that were not declared sensitive may say much the same as those that were.",
    "The checks are those listed here. Other methods, or a second release of the same table, "
    "may bring back more.",
    "The release may differ from the true data, so some of its rules and figures may be false.",
)


def iterate_sections(
    names: Sequence[str], results: Sequence[ReleaseResult], names_secrets: bool
) -> Iterator[tuple[str, str]]:
    """Yield the heading and the HTML of each section. Items appear only if `names_secrets`."""
    evaluations = [result.evaluation for result in results]
    first = evaluations[0]
    names_secrets = names_secrets and len(first.secrets) > 0
    yield "", f"<p><b>{_CONFIDENTIAL_NOTICE if names_secrets else _ANONYMOUS_NOTICE}</b></p>"

    secret_count = "not given" if first.hiding_failure is None else first.format_secret_count()
    facts = (
        f"The original has {first.pair.original.n_rows:,} rows. Both tables were mined at "
        f"{first.thresholds}, where the original has {len(first.effects.before):,} "
        f"{first.thresholds.pattern_name}s. Secrets: {secret_count}."
    )
    yield "What was hidden", _format_paragraph(facts)
    verdicts = (
        f"{name} ({result.pair.released.n_rows:,} rows): "
        + " ".join([result.verdict, *result.notes])
        for name, result in zip(names, evaluations, strict=True)
    )
    yield "Result", "".join(map(_format_paragraph, verdicts))
    yield "Protection and cost", format_html_table(*summary.format_measures(names, evaluations))
    for name, result in zip(names, results, strict=True):
        evaluation, suffix = result.evaluation, f": {escape(name)}" if len(names) > 1 else ""
        sections = {
            "What was checked": _format_checks(evaluation, names_secrets),
            "Data quality": _format_model(evaluation),
        }
        if names_secrets:
            sections["Data quality"] += _format_changed_values(evaluation)
            sections["False findings"] = _format_grid(result.findings)
            sections[f"The sensitive {evaluation.thresholds.pattern_name}s"] = _format_rules(result)
            sections["Withheld values and column links"] = _format_other_secrets(evaluation)
        yield from ((heading + suffix, html) for heading, html in sections.items() if html)
    yield "What is not promised", f"<ul>{''.join(f'<li>{line}</li>' for line in _LIMITS)}</ul>"


def _format_paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _format_grid(grid: summary.TextGrid) -> str:
    return format_html_table(*grid) if grid.rows else ""


def _format_checks(evaluation: Evaluation, names_secrets: bool) -> str:
    if (recovery := evaluation.recovery) is None:
        reason = evaluation.not_applicable["privacy_level"]
        return _format_paragraph(f"The checks do not apply. {reason}")
    grids = [summary.format_checks(recovery)]
    if len(recovery.drops):
        grids.append(summary.format_threshold_drops(recovery, evaluation.thresholds.pattern_name))
    accuracies = [
        accuracy if names_secrets else accuracy._replace(name=f"No. {number}")
        for number, accuracy in enumerate(evaluation.consequents, start=1)
    ]
    grids.append(summary.format_accuracies("Consequent predicted", accuracies))
    return "<br/>".join(map(_format_grid, grids))


def _format_model(evaluation: Evaluation) -> str:
    if (model := evaluation.model) is None:
        return ""
    before, after, base_rate = map(format_percent, model[1:])
    return _format_paragraph(
        f"A model for {model.name} that is trained on the release is right on {after} of unseen "
        f"original rows. Trained on the original it scores {before}, and the base rate is "
        f"{base_rate}."
    )


def _format_changed_values(evaluation: Evaluation) -> str:
    changed = np.flatnonzero(evaluation.distribution.before != evaluation.distribution.after)
    limit = f" The first {_MAX_VALUES} follow." if len(changed) > _MAX_VALUES else ""
    heading = _format_paragraph(f"Values whose share of the rows changed: {len(changed):,}.{limit}")
    return heading + _format_grid(summary.format_distribution(evaluation, changed[:_MAX_VALUES]))


def _format_rules(result: ReleaseResult) -> str:
    thresholds, count = result.evaluation.thresholds, len(result.evaluation.effects.sensitive)
    rules = result.affected.rules[: min(count, _MAX_RULES)]
    measures = {"Support": rules.support}
    if thresholds.confidence is not None:
        measures["Confidence"] = rules.confidence
    lifts = {} if thresholds.confidence is None else {"Lift": rules.lift}
    columns = result.affected.get_columns(thresholds.confidence is None)

    def format_change(name: str, index: int) -> str:
        after = columns[f"{name} after"][index]
        text = "not found" if np.isnan(after) else format_percent(after)
        return f"{format_percent(measures[name][index])} → {text}"

    rows = [
        [
            label,
            *(format_change(name, index) for name in measures),
            *(f"{lift[index]:.2f}" for lift in lifts.values()),
            columns["Status"][index],
            columns["Brought back by"][index],
        ]
        for index, label in enumerate(rules.labels())
    ]
    header = [thresholds.pattern_name.capitalize(), *measures, *lifts, "Status", "Brought back by"]
    remainder = _format_paragraph(f"… and {count - len(rows):,} more, in Affected Rules.")
    return _format_grid(summary.TextGrid(header, rows)) + remainder * (count > len(rows))


def _format_other_secrets(evaluation: Evaluation) -> str:
    if (recovery := evaluation.recovery) is None:
        return ""
    rows = [
        [recovery.labels[index], summary.format_recovering_checks(recovery, index) or "No check"]
        for index in range(len(recovery.secrets.rules), len(recovery.secrets))
    ]
    return _format_grid(summary.TextGrid(["Secret", "Brought back by"], rows))
