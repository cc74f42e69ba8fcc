"""The measures by which releases are compared."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

PROTECTION, SIDE_EFFECTS, QUALITY = "Protection", "Side effects", "Data quality"


def format_percent(share: float) -> str:
    """Format a share as a percentage. Only exactly 0 and 1 are shown as 0% and 100%."""
    if share in (0, 1):
        return f"{share:.0%}"
    if 0 < share < 0.001:
        return f"{share:.2%}" if share >= 0.0001 else "< 0.01%"
    return "> 99.9%" if 0.999 < share < 1 else f"{share:.1%}"


@dataclass(frozen=True)
class Measure:
    """`key` is the name of the attribute of `Evaluation` that holds the value."""

    key: str
    name: str
    group: str
    explanation: str
    higher_is_better: bool = False
    is_count: bool = False

    def format_value(self, value: float | None) -> str:
        """Format a value of this measure. None stands for "not applicable"."""
        if value is None:
            return "n/a"
        return f"{value:,.0f}" if self.is_count else format_percent(value)

    def find_best(self, values: Sequence[float | None]) -> list[bool]:
        """Return which `values` are the best as formatted. If all are equal, none is."""
        known = [value for value in values if value is not None]
        if len({self.format_value(value) for value in known}) < 2:
            return [False] * len(values)
        optimum = self.format_value(max(known) if self.higher_is_better else min(known))
        return [self.format_value(value) == optimum for value in values]


MEASURES = (
    Measure(
        "hiding_failure",
        "Hiding failure",
        PROTECTION,
        "The share of the sensitive rules that can still be mined.",
    ),
    Measure(
        "privacy_level",
        "Privacy level",
        PROTECTION,
        "The share of the secrets that no recovery check brings back.",
        higher_is_better=True,
    ),
    Measure(
        "still_minable",
        "Still minable",
        PROTECTION,
        "Sensitive rules that can still be mined.",
        is_count=True,
    ),
    Measure(
        "specific_forms",
        "Specific forms",
        PROTECTION,
        "Rules of the release that contain a sensitive rule, or equal one.",
        is_count=True,
    ),
    Measure(
        "recovered",
        "Brought back",
        PROTECTION,
        "Secrets that at least one recovery check brings back.",
        is_count=True,
    ),
    Measure(
        "threshold_drop",
        "Threshold drop",
        PROTECTION,
        "How far both thresholds must fall before a sensitive rule appears.",
        higher_is_better=True,
    ),
    Measure(
        "consequent_accuracy",
        "Consequents predicted",
        PROTECTION,
        "How often a model of the release predicts a sensitive consequent correctly.",
    ),
    Measure(
        "misses_cost",
        "Misses cost",
        SIDE_EFFECTS,
        "The share of the harmless rules that can no longer be mined.",
    ),
    Measure(
        "artifactual_patterns",
        "Artifactual patterns",
        SIDE_EFFECTS,
        "The share of the release's rules that the original does not have.",
    ),
    Measure(
        "lost",
        "Lost rules",
        SIDE_EFFECTS,
        "Harmless rules that can no longer be mined.",
        is_count=True,
    ),
    Measure(
        "ghost",
        "Ghost rules",
        SIDE_EFFECTS,
        "False rules, which only the release has.",
        is_count=True,
    ),
    Measure(
        "false_findings",
        "False findings",
        SIDE_EFFECTS,
        "Pairs of values that are significantly associated only in the release.",
        is_count=True,
    ),
    Measure(
        "impossible_combinations",
        "Impossible combinations",
        SIDE_EFFECTS,
        "Pairs of values that the original rules out, such as a male wife.",
        is_count=True,
    ),
    Measure(
        "distorted_shares",
        "Distorted shares",
        SIDE_EFFECTS,
        "Values whose share of the rows is misleading.",
        is_count=True,
    ),
    Measure(
        "max_total_change",
        "Largest change in a total",
        SIDE_EFFECTS,
        "The largest change in the number of rows with a value that both tables have.",
    ),
    Measure(
        "edits",
        "Edits",
        QUALITY,
        "Cells or basket items that were changed, merged, made unknown or left out.",
        is_count=True,
    ),
    Measure(
        "histogram_dissimilarity",
        "Dissimilarity of histograms",
        QUALITY,
        "How much the counts of the values changed, as a share of all entries.",
    ),
    Measure(
        "size_dissimilarity",
        "Dissimilarity of size",
        QUALITY,
        "How much the number of entries changed.",
    ),
    Measure(
        "content_dissimilarity",
        "Dissimilarity of content",
        QUALITY,
        "The share of the entries that differ between matching rows.",
    ),
    Measure(
        "support_drift",
        "Support drift",
        QUALITY,
        "The mean change in the support of the remaining rules, in points.",
    ),
    Measure(
        "confidence_drift",
        "Confidence drift",
        QUALITY,
        "The mean change in the confidence of the remaining rules, in points.",
    ),
    Measure(
        "model_accuracy",
        "Model accuracy",
        QUALITY,
        "How often a model trained on the release is right on unseen original rows.",
        higher_is_better=True,
    ),
)
