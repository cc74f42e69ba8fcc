"""Association removal in a generalized table, followed by suppression and verification."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product, takewhile
from typing import Any, NamedTuple

import numpy as np
from Orange.data import Table

from ..core.data.columns import ColumnKind
from ..core.data.itemsets import normalize_members
from ..core.data.transactions import Item
from ..core.hiding.options import HidingOptions
from ..core.hiding.problem import HidingProblem
from ..core.hierarchy.tree import Node
from ..core.rules.ruleset import Rules
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, scale_attempt_progress, scale_progress
from ..tables.anonymized import map_items
from ..tables.columns import ColumnAnalysis
from ..tables.data import to_transactions
from ..tables.rules import build_rules_table
from .hiding_job import HidingJob
from .hierarchy import Hierarchy
from .release import Release

# Suppression after hiding can bring a secret back, so hiding is retried with other options:
# (margin, allow_false_cells).
_ATTEMPTS = ((HidingOptions.margin, True), (0.15, True), (0.3, True), (0.15, False))

type ItemImages = dict[Item, list[Item]]


@dataclass(frozen=True, eq=False)
class Secrets:
    """What to hide, as in `hide`: rules of the original data, a sensitivity threshold or both."""

    rules: Table | Sequence[str] | None = None
    threshold: float | None = None
    function: str | None = None
    dimension: str | None = None
    min_lift: float | None = None
    support: float | None = None
    confidence: float | None = None


class HiddenTable(NamedTuple):
    """A table that has both guarantees. `rows` has the original index of each of its rows."""

    table: Table
    rows: np.ndarray
    verdict: str
    notes: tuple[str, ...]
    release: Release | None = None  # before the last suppression; None if nothing needed hiding


class GeneralizedHiding:
    """The secrets of `original`, translated to `table`: its `rows` with generalized labels."""

    def __init__(
        self,
        original: Table,
        table: Table,
        rows: np.ndarray,
        hierarchy: Hierarchy | None,
        secrets: Secrets,
        progress: Progress,
    ) -> None:
        self._table, self._rows = table, rows
        analysis = ColumnAnalysis.from_table(table, scale_progress(progress, 0, 0))
        options: dict[str, Any] = {
            "threshold": secrets.threshold,
            "function": secrets.function,
            "dimension": secrets.dimension,
            "min_lift": secrets.min_lift,
            "keep_columns": analysis.get_names(ColumnKind.IDENTIFIER, ColumnKind.FREE_TEXT),
            "progress": scale_progress(progress, 0, 0),
        }
        listed = [secrets.rules] if isinstance(secrets.rules, str) else secrets.rules
        original_job = HidingJob(
            original,
            listed if isinstance(listed, Table) else None,
            secrets=() if listed is None or isinstance(listed, Table) else list(listed),
            hierarchy=hierarchy,
            support=secrets.support,
            confidence=secrets.confidence,
            **options,
        )
        problem = original_job.get_problem(HidingOptions(), progress)
        self._thresholds, self._notes = problem.thresholds, list(original_job.notes)

        categorical = set(original_job.analysis.get_names(ColumnKind.CATEGORICAL))
        named_items = [item for item in problem.data.items if item.attribute in categorical]
        view = analysis.with_named_values(table, named_items).encode_table(table)
        images = map_items(original_job.analysis.encode_table(original)[rows], view)
        data = to_transactions(view)
        rules, omitted_count = _translate_rules(problem, images, data.items)
        if omitted_count:
            self._notes.append(
                f"{omitted_count:,} of the rules need no hiding, because a column or value "
                "that they name is not in the release."
            )
        texts = [item.label for item in _translate_values(problem, images)]
        texts += [" -> ".join(link) for link in problem.links if set(link) <= set(data.attributes)]
        self._job = None
        if data.n_items and (len(rules) or texts or secrets.threshold is not None):
            self._job = HidingJob(
                table,
                build_rules_table(rules.recount(data)) if len(rules) else None,
                secrets=texts,
                hierarchy=hierarchy and _translate_hierarchy(hierarchy, problem, images),
                support=problem.thresholds.support,
                confidence=problem.thresholds.confidence,
                **options,
            )

    def hide_secrets(
        self,
        find_violating_rows: Callable[[Table, np.ndarray], np.ndarray],
        suppression_limit: int,
        seed: int,
        progress: Progress,
    ) -> HiddenTable:
        """Hide the secrets, suppress the rows that then violate k-anonymity, and verify the rest.

        `find_violating_rows` receives a table and the original index of each of its rows.
        """
        verdict = f"No secret can be mined at {self._thresholds}, or found by a significance test."
        if self._job is None:
            return HiddenTable(self._table, self._rows, verdict, tuple(self._notes))
        failures = []
        for attempt, (margin, allow_false_cells) in enumerate(_ATTEMPTS):
            step = scale_attempt_progress(progress, attempt, 0.6)
            options = HidingOptions(
                margin=margin, seed=seed + attempt, allow_false_cells=allow_false_cells
            )
            release = self._job.build_release(options, scale_progress(step, 0, 0.9))
            rows = self._rows[release.original_rows]
            is_kept = ~find_violating_rows(release.data, rows)
            suppressed_count = len(rows) - int(is_kept.sum())
            if suppressed_count > min(suppression_limit, len(rows) - 1):
                failures.append(
                    f"Hiding leaves {suppressed_count:,} rows in groups that are not protected, "
                    f"and only {suppression_limit:,} more rows may be suppressed."
                )
                continue
            table = release.data[is_kept]
            verification_progress = scale_progress(step, 0.9, 1)
            if violation := self._job.builder.find_violation(release, table, verification_progress):
                failures.append(f"Suppressing rows after hiding breaks the guarantee. {violation}")
                continue
            notes = [*self._notes, *(n for n in release.notes if n not in self._job.notes)]
            if suppressed_count:
                notes.append(f"After hiding, {suppressed_count:,} more rows were suppressed.")
            return HiddenTable(table, rows[is_kept], verdict, tuple(notes), release)
        raise PrivacyError(
            f"{failures[0]} Allow more suppression, choose a coarser generalization, or lower k."
        )


def _translate_rules(
    problem: HidingProblem, images: ItemImages, items: tuple[Item, ...]
) -> tuple[Rules, int]:
    """Return the secret rules in terms of the released `items`, and how many have no such form.

    Rules with a withheld value are skipped, since the value itself is hidden.
    """
    indices = {item: index for index, item in enumerate(items)}
    choices = [[indices[image] for image in images.get(item, ())] for item in problem.data.items]
    rules, is_withheld = problem.sensitive, problem.is_withheld
    members = rules.itemsets.gather_values(np.arange(problem.data.n_items), -1)
    sides: list[list[int]] = []
    omitted_count, width = 0, members.shape[1]
    for left, right in zip(members[rules.left], members[rules.right], strict=True):
        left, right = left[left >= 0].tolist(), right[right >= 0].tolist()
        if not is_withheld[left + right].any():
            forms = list(product(*(choices[item] for item in left + right)))
            omitted_count += not forms
            for form in forms:
                for side in (form[: len(left)], form[len(left) :]):
                    sides.append([*side, *[-1] * (width - len(side))])
    padded = normalize_members(np.array(sides, dtype=members.dtype).reshape(len(sides), width))
    return Rules.from_sides(items, padded[0::2], padded[1::2]).drop_duplicates(), omitted_count


def _translate_values(problem: HidingProblem, images: ItemImages) -> list[Item]:
    """Return the released values that include a secret value, or consist of proxies only."""
    secret_values, is_withheld = set(problem.secret_values), problem.is_withheld
    return [
        image
        for image, sources in _find_sources(problem, images).items()
        if not secret_values.isdisjoint(sources) or is_withheld[sources].all()
    ]


def _translate_hierarchy(
    hierarchy: Hierarchy, problem: HidingProblem, images: ItemImages
) -> Hierarchy:
    """Give each released value the highest ratings and the common groups of its sources."""
    assert problem.ratings is not None
    nodes = {}
    for image, sources in _find_sources(problem, images).items():
        paths = [hierarchy.get_groups(problem.data.items[source]) for source in sources]
        common_levels = takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))
        node = Node(image.attribute, tuple(names[0] for names in common_levels), image.value)
        ratings = problem.ratings[sources].max(axis=0).tolist()
        nodes[node] = dict(zip(hierarchy.dimensions, ratings, strict=True))
    return Hierarchy(nodes, hierarchy.dimensions).with_function(hierarchy.function)


def _find_sources(problem: HidingProblem, images: ItemImages) -> dict[Item, list[int]]:
    """Invert `images`: return the indices of the original items behind each released value."""
    sources = defaultdict(list)
    for index, item in enumerate(problem.data.items):
        for image in images.get(item, ()):
            sources[image].append(index)
    return sources
