"""The rules that hiding affected, in one list."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..data.itemsets import stack_members
from ..rules.ruleset import Rules
from ..utils.progress import Progress, scale_progress
from .evaluation import Evaluation
from .recovery import CHECKS

HIDDEN, BROUGHT_BACK, STILL_MINABLE = "Hidden", "Brought back", "Still minable"
SPECIFIC_FORM, LOST, GHOST = "Specific form", "Lost", "Ghost"
STATUSES = (STILL_MINABLE, BROUGHT_BACK, HIDDEN, SPECIFIC_FORM, GHOST, LOST)


@dataclass(frozen=True, eq=False)
class AffectedRules:
    """`rules` are counted in the original, with the sensitive ones first.

    `statuses` are indices into `STATUSES`. A specific form that the original lacks is a ghost.
    Bit i of `check_bits` is set if `CHECKS[i]` brings the rule back.
    """

    rules: Rules
    statuses: np.ndarray
    support_after: np.ndarray
    confidence_after: np.ndarray
    check_bits: np.ndarray

    def get_columns(self, are_itemsets: bool) -> dict[str, np.ndarray]:
        """Return the output columns other than the measures in the original, by name."""
        columns = {"Status": np.array(STATUSES, dtype=object)[self.statuses]}
        columns["Support after"] = self.support_after
        if not are_itemsets:
            columns["Confidence after"] = self.confidence_after
        combinations, inverse = np.unique(self.check_bits, return_inverse=True)
        names = [
            "; ".join(check.name for bit, check in enumerate(CHECKS) if bits >> bit & 1)
            for bits in combinations
        ]
        return columns | {"Brought back by": np.array(names, dtype=object)[inverse]}


def list_affected_rules(evaluation: Evaluation, progress: Progress) -> AffectedRules:
    """Collect the sensitive rules, their specific forms, and the ghost and lost rules."""
    effects, pair, forms = evaluation.effects, evaluation.pair, evaluation.effects.forms
    forms = forms[(forms.find_in(effects.sensitive) < 0) & (forms.find_in(effects.ghost) < 0)]
    progress(0.1)
    by_status = {
        HIDDEN: effects.sensitive,
        SPECIFIC_FORM: forms,
        GHOST: effects.ghost,
        LOST: effects.lost,
    }
    groups = [group.reindex(pair.items) for group in by_status.values()]
    progress(0.2)
    rules = Rules.from_sides(
        pair.items,
        stack_members(*(group.left_members for group in groups)),
        stack_members(*(group.right_members for group in groups)),
    )
    statuses = np.repeat(list(map(STATUSES.index, by_status)), list(map(len, groups)))
    check_bits = np.zeros(len(rules), dtype=np.uint16)
    if recovery := evaluation.recovery:
        for bit, check in enumerate(CHECKS):
            is_recovered = recovery.recovered_by[check.key][: len(recovery.rule_indices)]
            check_bits[recovery.rule_indices[is_recovered]] |= 1 << bit
    statuses[check_bits > 0] = STATUSES.index(BROUGHT_BACK)
    statuses[np.flatnonzero(effects.is_minable)] = STATUSES.index(STILL_MINABLE)

    if evaluation.is_estimated:
        indices = rules.find_in(effects.after)
        support = np.append(effects.after.support, np.nan)[indices]
        confidence = np.append(effects.after.confidence, np.nan)[indices]
    else:
        released = rules.recount(pair.released, scale_progress(progress, 0.4, 0.7))
        support, confidence = released.support, released.confidence
    rules = rules.recount(pair.expanded_original, scale_progress(progress, 0.7, 1))
    return AffectedRules(rules, statuses, support, confidence, check_bits)
