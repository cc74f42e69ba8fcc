"""The background task of Mine Rules, and the text that describes its result."""

from dataclasses import dataclass
from typing import Any

from Orange.data import Table

from ...core.utils.progress import Progress, scale_progress
from ...scripting.mining_job import MinedPatterns, MiningJob
from ...scripting.mining_options import MiningOptions
from ...tables.cells import format_names

_UNSELECTED_LABELS = {
    "lift": "under the minimum lift",
    "non_redundant": "redundant",
    "significant": "not significant",
}


@dataclass(frozen=True, eq=False)
class MiningResult:
    job: MiningJob
    rules: Table
    itemsets: Table
    summary: str


def run_mining(data: Table, options: dict[str, Any], progress: Progress) -> MiningResult:
    job = MiningJob(data, MiningOptions(**options), scale_progress(progress, 0, 0.6))
    rules_table = job.patterns.to_table(scale_progress(progress, 0.6, 0.8))
    itemsets = job.find_itemsets(scale_progress(progress, 0.8, 0.85))
    itemsets_table = itemsets.to_table(scale_progress(progress, 0.85, 1))
    return MiningResult(job, rules_table, itemsets_table, _format_summary(job, itemsets))


def _format_summary(job: MiningJob, itemsets: MinedPatterns) -> str:
    """Return the numbers of rules and itemsets that are output, withheld and too uncertain."""
    rules = job.patterns
    text = f"Rules at {rules.thresholds}: {len(rules.rules):,}. Itemsets: {len(itemsets.rules):,}."
    if counts := {_UNSELECTED_LABELS[k]: n for k, n in rules.unselected_counts.items() if n}:
        text += f" Rules left out: {_format_counts(counts)}."
    if job.analysis.bins:
        text += f" Numeric columns divided into bins: {format_names(list(job.analysis.bins))}."
    if job.pruned_items:
        names = format_names([item.label for item in job.pruned_items])
        text += f" Sensitive items left out: {names}."
    if job.complementary_items:
        names = format_names([item.label for item in job.complementary_items])
        text += f" Also left out, since their counts would reveal those: {names}."
    counts = {
        "sensitive": rules.sensitive_count,
        "more specific": rules.specific_count,
        "that would reveal those": rules.revealing_count,
        "not confident enough for their sensitivity": rules.low_confidence_count,
    }
    if rules.withheld_count:
        text += f" Rules withheld: {rules.withheld_count:,} ({_format_counts(counts)})."
    elif job.options.threshold is not None and not job.pruned_items:
        text += " No rule had to be withheld."
    if job.limits_itemsets:
        text += " Only the itemsets of the listed rules are sent."
    elif itemsets.withheld_count:
        text += f" Itemsets withheld: {itemsets.withheld_count:,}."
    if itemsets.uncertain_count:
        text += f" Itemsets left out as too uncertain: {itemsets.uncertain_count:,}."
    return f"{text} {rules.describe_uncertain()}".strip()


def _format_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.items() if count)


def list_converted_columns(job: MiningJob) -> list[tuple[str, str]]:
    """Return the name of each binned or omitted column, with its bins or the reason."""
    bins, kinds = job.analysis.bins, job.analysis.kinds
    return [(name, "  |  ".join(variable.values)) for name, variable in bins.items()] + [
        (name, f"Not mined: {kind.value}") for name, kind in kinds.items() if kind.is_identifying
    ]
