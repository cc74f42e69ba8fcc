"""The effect of hiding on the strong rules: which are hidden, still minable, lost or false."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..rules.ruleset import Rules
from ..rules.thresholds import Thresholds
from ..utils.progress import Progress, scale_progress
from .pairing import MatchedPair
from .secrets import Secrets, find_rules_with


@dataclass(frozen=True, eq=False)
class Effects:
    """The strong rules of the original (`before`) and of the release (`after`), compared.

    `sensitive` is counted in the original. `was_minable` marks those of them that are in `before`,
    and `is_minable` those in `after`. `forms` are the rules of the release that contain a
    sensitive one. `kept` and `kept_after` are the other rules that both have, in the same order.
    """

    before: Rules
    after: Rules
    sensitive: Rules
    was_minable: np.ndarray
    is_minable: np.ndarray
    forms: Rules
    lost: Rules
    ghost: Rules
    kept: Rules
    kept_after: Rules

    def compute_scores(self) -> dict[str, float]:
        """Return the measures that follow from the rules alone, by their keys."""
        kept, after = self.kept, self.kept_after
        failure_count = (self.is_minable & self.was_minable).sum()
        return {
            "hiding_failure": _compute_ratio(failure_count, self.was_minable.sum()),
            "misses_cost": _compute_ratio(len(self.lost), len(self.lost) + len(kept)),
            "artifactual_patterns": _compute_ratio(len(self.ghost), len(self.after)),
            "still_minable": int(self.is_minable.sum()),
            "specific_forms": len(self.forms),
            "lost": len(self.lost),
            "ghost": len(self.ghost),
            "support_drift": _compute_ratio(abs(after.support - kept.support).sum(), len(kept)),
            "confidence_drift": _compute_ratio(
                abs(after.confidence - kept.confidence).sum(), len(kept)
            ),
        }


def compare_rules(
    pair: MatchedPair,
    before: Rules,
    after: Rules,
    secrets: Secrets,
    thresholds: Thresholds,
    progress: Progress,
) -> Effects:
    """Compare the strong rules of both tables. A rule with a withheld value is never lost."""
    sensitive, after_indices = secrets.rules, before.find_in(after)
    progress(0.3)
    is_harmless = (before.find_in(sensitive) < 0) & ~find_rules_with(before, secrets.values)
    is_new = np.ones(len(after), dtype=bool)
    is_new[after_indices[after_indices >= 0]] = False
    ghost = after[is_new]
    if pair.expanded_original is not pair.original:
        recounted = ghost.recount(pair.expanded_original, scale_progress(progress, 0.4, 0.6))
        ghost = ghost[~recounted.is_strong(thresholds)]
    progress(0.6)
    is_kept = is_harmless & (after_indices >= 0)
    return Effects(
        before=before,
        after=after,
        sensitive=sensitive,
        was_minable=sensitive.is_strong(thresholds),
        is_minable=sensitive.find_in(after) >= 0,
        forms=after[after.is_specific_form_of(sensitive, scale_progress(progress, 0.7, 1))],
        lost=before[is_harmless & ~is_kept],
        ghost=ghost,
        kept=before[is_kept],
        kept_after=after[after_indices[is_kept]],
    )


def _compute_ratio(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator else 0.0
