"""All the measures of one release."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from ..rules.ruleset import Rules
from ..rules.thresholds import Thresholds
from ..utils.errors import PrivacyError
from ..utils.progress import Progress, scale_progress
from ..utils.text import format_count
from .effects import Effects, compare_rules
from .measures import MEASURES, PROTECTION
from .pairing import MatchedPair
from .prediction import Accuracy, Predictor
from .quality import (
    Distribution,
    FalseFindings,
    compute_dissimilarities,
    compute_distribution,
    find_false_findings,
)
from .recovery import Recovery, run_checks
from .secrets import Evidence, Secrets, compute_evidence

_PROTECTION_KEYS = tuple(measure.key for measure in MEASURES if measure.group == PROTECTION)
_CHECK_KEYS = ("privacy_level", "recovered", "threshold_drop")
_MODEL_KEYS = ("consequent_accuracy", "model_accuracy")
_FINDING_KEYS = (
    "false_findings",
    "impossible_combinations",
    "distorted_shares",
    "max_total_change",
)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What a release still discloses, and what hiding cost.

    There is an attribute for each of `MEASURES`: a share from 0 to 1, or a count. It is None if
    the measure does not apply.

    Attributes
    ----------
    not_applicable : dict
        For the key of each measure that is None, the reason in a sentence.
    verdict : str
        The result in a few sentences.
    notes : tuple of str
        Warnings about the input, and about disclosures that the measures leave out.
    effects : Effects
        The hidden, kept, lost and ghost rules.
    recovery : Recovery or None
        The secrets that each check brings back.
    findings : FalseFindings or None
        The pairs of values and the shares that the release misrepresents.
    consequents : tuple of Accuracy
        How well each sensitive consequent is predicted: before, after and by its base rate.
    model : Accuracy or None
        The same for the target column.
    distribution : Distribution
        The share of each value before and after.
    """

    thresholds: Thresholds
    effects: Effects
    pair: MatchedPair
    secrets: Secrets
    is_estimated: bool
    recovery: Recovery | None
    findings: FalseFindings | None
    consequents: tuple[Accuracy, ...]
    model: Accuracy | None
    not_applicable: dict[str, str]
    notes: tuple[str, ...]
    hiding_failure: float | None = None
    privacy_level: float | None = None
    still_minable: int | None = None
    specific_forms: int | None = None
    recovered: int | None = None
    threshold_drop: float | None = None
    consequent_accuracy: float | None = None
    misses_cost: float | None = None
    artifactual_patterns: float | None = None
    lost: int | None = None
    ghost: int | None = None
    false_findings: int | None = None
    impossible_combinations: int | None = None
    distorted_shares: int | None = None
    max_total_change: float | None = None
    edits: int | None = None
    histogram_dissimilarity: float | None = None
    size_dissimilarity: float | None = None
    content_dissimilarity: float | None = None
    support_drift: float | None = None
    confidence_drift: float | None = None
    model_accuracy: float | None = None

    def __repr__(self) -> str:
        return "\n".join(f"{m.name}: {m.format_value(getattr(self, m.key))}" for m in MEASURES)

    @cached_property
    def distribution(self) -> Distribution:
        return compute_distribution(self.pair)

    @property
    def verdict(self) -> str:
        return " ".join([*self._describe_protection(), *self._describe_cost()])

    def get_evidence(self, secret: str) -> Evidence:
        """Cross-tabulate a secret in both tables. `secret` is one of `recovery.labels`."""
        if self.recovery is None or secret not in self.recovery.labels:
            raise PrivacyError(f"“{secret}” is not among the secrets that were checked.")
        return compute_evidence(
            self.pair, self.recovery.secrets, self.recovery.labels.index(secret)
        )

    def format_secret_count(self) -> str:
        """Return the number of secrets of each kind, as in "2 sensitive rules and 1 value"."""
        rules, values, links = self.secrets.rules, self.secrets.values, self.secrets.links
        parts = [self.thresholds.format_count(len(rules), "sensitive")] if len(rules) else []
        parts += [format_count(len(values), "withheld value")] if values else []
        parts += [format_count(len(links), "column link")] if links else []
        return _join_phrases(parts) or "none"

    def _describe_protection(self) -> Iterator[str]:
        if not len(self.secrets):
            return
        start = f"Of {self.format_secret_count()}, "
        if self.still_minable:
            extra_count = (self.recovered or 0) - self.still_minable
            extra = f", and a recipient can bring back {extra_count:,} more" * (extra_count > 0)
            yield f"{start}{self.still_minable:,} can still be mined{extra}."
        elif self.recovered:
            yield f"{start}none can be mined, but a recipient can bring back {self.recovered:,}."
        else:
            yield f"{start}none can be mined{' or brought back by a check' * bool(self.recovery)}."

    def _describe_cost(self) -> Iterator[str]:
        effects, format_count = self.effects, self.thresholds.format_count
        lost_count, kind = len(effects.lost), "other" if len(effects.sensitive) else "original"
        yield (
            f"{lost_count:,} of {format_count(lost_count + len(effects.kept), kind)} "
            f"{'was' if lost_count == 1 else 'were'} lost, "
            f"and {format_count(len(effects.ghost), 'ghost (false)')} appeared."
        )
        counts = {
            "false finding": self.false_findings,
            "impossible combination": self.impossible_combinations,
            "distorted share": self.distorted_shares,
        }
        if parts := [format_count(count, noun) for noun, count in counts.items() if count]:
            yield f"The release has {_join_phrases(parts)}."


class ReleaseEvaluator:
    """Evaluates releases of one original, whose strong rules at `thresholds` are `before`.

    The rules of `secrets` are counted in the original. It is None if no secrets were given.
    `target` is an item of the column that the model of data quality predicts.
    """

    def __init__(
        self, before: Rules, secrets: Secrets | None, thresholds: Thresholds, target: int
    ) -> None:
        self._before, self._secrets, self._thresholds = before, secrets, thresholds
        self._target, self._predictor = target, Predictor()

    def evaluate(
        self,
        pair: MatchedPair,
        after: Rules,
        *,
        is_estimated: bool,
        checks: bool,
        notes: list[str],
        progress: Progress,
    ) -> Evaluation:
        """Evaluate `pair.released`, from which a recipient mines or estimates the rules `after`."""
        thresholds = self._thresholds
        secrets = Secrets(self._before[:0]) if self._secrets is None else self._secrets
        step = scale_progress(progress, 0, 0.15)
        effects = compare_rules(pair, self._before, after, secrets, thresholds, step)
        skipped = self._find_inapplicable_measures(pair, effects, is_estimated, checks)
        progress(0.16)
        scores: dict[str, Any] = effects.compute_scores() | compute_dissimilarities(pair)

        findings, recovery, consequents, model = None, None, [], None
        if "false_findings" not in skipped:
            findings = find_false_findings(
                pair, secrets.values, scale_progress(progress, 0.18, 0.25)
            )
            scores |= findings.get_scores()
        if "privacy_level" not in skipped:
            step = scale_progress(progress, 0.25, 0.75)
            recovery = run_checks(pair, secrets, effects.forms, thresholds, step)
        if recovery:
            scores["recovered"] = int(recovery.recovered.sum())
            scores["privacy_level"] = 1 - float(recovery.recovered.mean())
            if len(recovery.drops):
                scores["threshold_drop"] = float(recovery.drops.min())
            notes = [*notes, *_describe_visible_edits(pair, recovery)]
        if "consequent_accuracy" not in skipped:
            rules, step = secrets.rules[effects.was_minable], scale_progress(progress, 0.75, 0.95)
            if consequents := self._predictor.measure_consequents(pair, rules, step):
                scores["consequent_accuracy"] = fmean(accuracy.after for accuracy in consequents)
        if "model_accuracy" not in skipped:
            step = scale_progress(progress, 0.95, 1)
            if model := self._predictor.measure_column(pair, self._target, step):
                scores["model_accuracy"] = model.after
        for keys, reason in (
            (_CHECK_KEYS, "The original itself shows none of the secrets."),
            (_MODEL_KEYS, "There are too few known values to test on."),
        ):
            skipped = {key: reason for key in keys if key not in scores} | skipped
        return Evaluation(
            thresholds=thresholds,
            effects=effects,
            pair=pair,
            secrets=secrets,
            is_estimated=is_estimated,
            recovery=recovery,
            findings=findings,
            consequents=tuple(consequents),
            model=model,
            not_applicable=skipped,
            notes=tuple(notes),
            **{key: value for key, value in scores.items() if key not in skipped},
        )

    def _find_inapplicable_measures(
        self, pair: MatchedPair, effects: Effects, is_estimated: bool, checks: bool
    ) -> dict[str, str]:
        """Return the keys of the measures to skip, each with the first reason that applies."""
        are_itemsets = self._thresholds.confidence is None
        conditions = (
            (self._secrets is None, _PROTECTION_KEYS, "No hidden rules were given."),
            (
                is_estimated,
                (*_CHECK_KEYS, *_MODEL_KEYS, *_FINDING_KEYS, "edits", "content_dissimilarity"),
                "Randomized baskets are meant to give rules back, and to hide single rows.",
            ),
            (not checks, (*_CHECK_KEYS, *_MODEL_KEYS), "The checks were not run."),
            (not pair.released.n_rows, _FINDING_KEYS, "The release has no rows."),
            (
                not effects.was_minable.any(),
                ("threshold_drop", "consequent_accuracy"),
                "No sensitive rule can be mined from the original.",
            ),
            (are_itemsets, ("consequent_accuracy",), "Itemsets have no consequent."),
            (are_itemsets, ("confidence_drift",), "Itemsets have no confidence."),
            (not len(effects.kept), ("support_drift", "confidence_drift"), "No rule remains."),
        )
        return {key: reason for holds, keys, reason in conditions[::-1] if holds for key in keys}


def _describe_visible_edits(pair: MatchedPair, recovery: Recovery) -> Iterator[str]:
    """Yield notes on edits that the row order or basket sizes disclose."""
    if count := int(recovery.recovered_by_order.sum()):
        yield (
            "The rows are sorted, so edited cells stand out from their neighbours. That brings "
            f"back {count:,} of the sensitive rules. Shuffle the rows before you hand them out."
        )
    if pair.original.has_uniform_size and not pair.released.has_uniform_size:
        yield (
            "All the original baskets have the same size, so a shorter one shows that it lost an "
            "item. If they are the rows of a table, hide the rules in the table."
        )


def _join_phrases(phrases: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))
