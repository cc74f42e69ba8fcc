"""The parts of the review report that describe a result of `hide`."""

from collections.abc import Iterator

import numpy as np
from scipy.stats.contingency import association, crosstab

from ..core.data.transactions import Transactions
from ..core.hiding.registry import get_method
from ..core.rules.ruleset import ARROW
from ..core.rules.significance import SIGNIFICANCE, compute_rule_p_values
from ..io.review_report import NOT_MET, NOT_TESTED, PASSED, Bar, Evidence, Review
from .release import Release

MAX_RULE_CHARTS = 1000
NO_ANONYMITY = "It does not anonymise people."


def add_hiding_sections(review: Review, release: Release) -> None:
    """Add the method, secrets, checks, cost and limits of `release` to `review`."""
    method, problem, cost = get_method(release.options.method), release.problem, release.cost
    actions = {secret.label: secret.action for secret in release.secrets}
    p_values = compute_rule_p_values(release.after, release.released)
    # A rule with a withheld value is in no row, and the chart of that value covers it.
    before = release.before
    indices = np.flatnonzero(
        ~before.itemsets.gather_values(problem.is_withheld).any(axis=1)[before.union]
    )

    review.conclusion = release.verdict
    review.facts += [("Method", method.title), ("Thresholds", str(release.thresholds))]
    review.evidence += _list_value_evidence(release)
    review.evidence += _list_rule_evidence(release, indices[:MAX_RULE_CHARTS], p_values, actions)
    review.evidence += _list_link_evidence(release, actions)
    review.checks += _list_checks(release, int((p_values < SIGNIFICANCE).sum()))
    review.cost += [
        ("Other rules that remain", f"{cost.kept:,} of {cost.kept + cost.lost:,}"),
        ("Other rules that were lost", f"{cost.lost:,}"),
        ("Ghost rules, which only the release has", f"{cost.ghost:,}"),
        ("Changed cells and removed rows", f"{cost.edits:,}"),
    ]
    for candidate in release.candidates:
        outcome = candidate.violation or f"{candidate.side_effects or 0:,} lost and ghost rules"
        state = "Chosen" if candidate.is_chosen else "Not chosen"
        review.cost.append((f"{state} for {candidate.secret_kind}: {candidate.title}", outcome))
    secret_notes = set(map(str, release.secrets))
    review.notes += [note for note in release.notes if note not in secret_notes]
    if len(indices) > MAX_RULE_CHARTS:
        review.notes.append(
            f"{MAX_RULE_CHARTS:,} of the {len(indices):,} secret rules are charted. "
            "The checks cover all of them."
        )
    review.limits += [
        *([] if method.removes_associations else [method.exposes]),
        NO_ANONYMITY,
        "A recipient who knows from other data what goes with a secret can still guess it.",
        "Only the secrets in this report are protected.",
    ]


def _list_value_evidence(release: Release) -> Iterator[Evidence]:
    for secret in release.secrets:
        if secret.kind in ("value", "proxy"):
            counts = {"Original": secret.rows_before or 0, "Release": secret.rows_after or 0}
            kind = "A secret value" if secret.kind == "value" else "It predicts a secret value"
            bars = [Bar(label, count, f"{count:,}") for label, count in counts.items()]
            yield Evidence(secret.label, f"{kind}: {secret.action}.", "Rows that have it", bars)


def _list_rule_evidence(
    release: Release, indices: np.ndarray, p_values: np.ndarray, actions: dict[str, str]
) -> Iterator[Evidence]:
    before, after = release.before[indices], release.after[indices]
    is_minable = after.is_strong(release.thresholds)
    for index, label in enumerate(before.labels()):
        is_rule, p_value = before.itemsets.sizes[before.left[index]] > 0, p_values[indices[index]]
        bars = [
            _build_share_bar(
                name, rules.count[index], rules.left_count[index] if is_rule else rules.n_rows
            )
            for name, rules in (("Original", before), ("Release", after))
        ]
        measure = "Share of the rows that have all its items"
        if is_rule:
            measure = "Of the rows with the left side, the share that has the right side"
            bars.append(
                _build_share_bar("All released rows", after.right_count[index], after.n_rows)
            )
        description = (
            f"In the release it {'can still' if is_minable[index] else 'cannot'} be mined, and is "
            f"{'still' if p_value < SIGNIFICANCE else 'not'} significant (p = {p_value:.2g})."
        )
        if label in actions:
            description += f" What was done: {actions[label]}."
        yield Evidence(label, description, measure, bars)


def _build_share_bar(label: str, count: int, total: int) -> Bar:
    share = count / total if total else 0.0
    return Bar(label, share, f"{share:.1%} ({count:,} of {total:,})")


def _list_link_evidence(release: Release, actions: dict[str, str]) -> Iterator[Evidence]:
    for link in release.problem.links:
        label, views = ARROW.join(link), (release.problem.data, release.released)
        strengths = [_compute_cramers_v(data, link) for data in views]
        yield Evidence(
            label,
            f"A link between two columns: {actions[label]}.",
            "Strength of the association (Cramér's V), from 0 to 1",
            [
                Bar(n, v, f"{v:.2f}")
                for n, v in zip(("Original", "Release"), strengths, strict=True)
            ],
        )


def _compute_cramers_v(data: Transactions, link: tuple[str, str]) -> float:
    """Return Cramér's V of two columns, or 0 if either has fewer than two values."""
    cells = data.cells[:, [data.attributes.index(name) for name in link]]
    counts = crosstab(*cells[(cells >= 0).all(axis=1)].T).count
    return float(association(counts)) if min(counts.shape) > 1 else 0.0


def _list_checks(release: Release, significant_count: int) -> Iterator[tuple[str, str]]:
    """Yield the checks. Those marked `PASSED` without a condition are `Method.verify`'s."""
    method, problem = get_method(release.options.method), release.problem
    yield f"Verified on the file as it was read back: {method.guarantee}", PASSED
    if problem.secret_values:
        yield "No row has a secret value or a proxy of one.", PASSED
    if rule_count := len(release.after):
        for description, count in (
            (f"No secret can be mined at {release.thresholds}.", int(release.still_minable.sum())),
            ("No secret is significant in Fisher's exact test.", significant_count),
        ):
            yield description, f"{NOT_MET} for {count:,} of {rule_count:,}" if count else PASSED
    if problem.links:
        yield "No pair of values of two linked columns is associated.", PASSED
    for description in (
        "No pair of values is associated, or occurs together, against the original's evidence.",
        "No value's share is distorted, and no column has a larger share of unknown cells.",
    ):
        yield description, PASSED if method.removes_associations else NOT_TESTED
    yield "The rows are shuffled.", PASSED if release.options.shuffle_rows else NOT_MET
    yield "A classifier cannot predict a secret. Evaluate Hiding runs this test.", NOT_TESTED
