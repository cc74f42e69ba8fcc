"""The input that Hide Rules and Compare Methods pass to their tasks."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from Orange.data import Domain, Table

from ...core.rules.secret_text import parse_secrets
from ...core.rules.thresholds import Thresholds
from ...core.utils.errors import PrivacyError
from ...core.utils.progress import Progress, scale_progress
from ...scripting.data_thresholds import propose_data_thresholds
from ...scripting.hiding_job import HidingJob
from ...scripting.hierarchy import Hierarchy
from ...scripting.matching import matching_itemsets
from ...scripting.secrets import resolve_listed_secrets
from ...scripting.thresholds import propose_thresholds
from ...tables.columns import ColumnAnalysis
from ...tables.data import expand_weights, list_items
from ..utils.base import TaskProgress

UNRATED_MESSAGE = (
    "Nothing in this data has a rating above 0. Rate what is sensitive in the hierarchy."
)
EMPTY_RULES_MESSAGE = (
    "The list of rules is empty, so a release would be the original.\n"
    "Rate what is sensitive, or lower the threshold in Score Rules."
)


@dataclass(frozen=True, eq=False)
class HidingRequest:
    """A snapshot of a widget's inputs, and of its settings that select what to hide.

    Attributes
    ----------
    proposes_thresholds : bool
        Whether `thresholds` are to be replaced by those that are proposed from `rules`, or from
        `data` if there are no rules.
    hides_rules : bool
        Whether `rules` are secrets. Otherwise they only supply the thresholds.
    rules_are_rows : bool
        Whether `rules` holds rows of `data`, which are to be converted to itemsets.
    policy : dict
        The policy arguments of `HidingJob`, or empty if the hierarchy selects no secrets.
    matched_secrets : tuple of str
        The `secrets` that earlier data had. They are skipped if `data` lacks one of their values.
    bin_columns : tuple of str
        The numeric columns that are released as bins.
    """

    data: Table
    rules: Table | None
    secrets: tuple[str, ...]
    hierarchy: Hierarchy | None
    thresholds: Thresholds
    proposes_thresholds: bool
    hides_rules: bool
    rules_are_rows: bool
    policy: dict[str, Any]
    keep_columns: tuple[str, ...] = ()
    drop_columns: tuple[str, ...] = ()
    matched_secrets: tuple[str, ...] = ()
    bin_columns: tuple[str, ...] = ()

    def resolve_rules(self, progress: Progress) -> HidingRequest:
        """Return a copy with rows converted to itemsets, and with the final thresholds."""
        rules, thresholds = self.rules, self.thresholds
        if rules is None:
            if self.proposes_thresholds:
                thresholds = propose_data_thresholds(self.data, progress=progress)
        elif self.rules_are_rows:
            support = None if self.proposes_thresholds else thresholds.support
            rules = matching_itemsets(self.data, rules, support, progress=progress)
            thresholds = propose_thresholds(self.data, rules)
        elif self.proposes_thresholds:
            encoded = ColumnAnalysis.from_table(self.data, progress).encode_table(self.data)
            thresholds = propose_thresholds(encoded, rules, progress=progress)
        return replace(self, rules=rules, thresholds=thresholds)

    def create_job(self, progress: Progress) -> HidingJob:
        """Return the job. Raise `PrivacyError` if the inputs cannot select any secret."""
        rules = self.rules if self.hides_rules else None
        if not rules and not self.secrets:  # The original must not be sent as a release.
            ratings = self.hierarchy.nodes.values() if self.hierarchy is not None else None
            if ratings is not None and not any(any(rating.values()) for rating in ratings):
                raise PrivacyError(UNRATED_MESSAGE)
            if not self.policy:
                raise PrivacyError(EMPTY_RULES_MESSAGE)
        create_job = partial(
            HidingJob,
            _bin_columns(self.data, self.bin_columns, progress),
            rules,
            secrets=self.secrets,
            hierarchy=self.hierarchy,
            support=self.thresholds.support,
            confidence=self.thresholds.confidence,
            keep_columns=self.keep_columns,
            drop_columns=self.drop_columns,
            **self.policy,
            progress=progress,
        )
        try:
            return create_job()
        except PrivacyError:
            if self.matched_secrets:
                self._refuse_unskippable_secrets(progress)
                with suppress(PrivacyError):  # The first error names the absent value.
                    return create_job(skip_absent=True)
            raise

    def _refuse_unskippable_secrets(self, progress: Progress) -> None:
        """Raise `PrivacyError` if an absent value is of a new secret, of `rules`, or is a bin.

        The bounds of bins change with the data, so the rows of an absent bin are still there.
        """
        table, rules = expand_weights(self.data), self.rules if self.hides_rules else None
        new_secrets = [text for text in self.secrets if text not in self.matched_secrets]
        listed = resolve_listed_secrets(table, rules, new_secrets, self.hierarchy, False, progress)
        items = list_items(listed.view)
        for item in parse_secrets(self.matched_secrets, items).rules.items[len(items) :]:
            if item.attribute in listed.analysis.bins:
                raise PrivacyError(
                    f'The secrets name "{item.label}", but the bins of that column differ in this '
                    "data. Pick the bin again."
                )


def _bin_columns(data: Table, names: tuple[str, ...], progress: Progress) -> Table:
    """Replace each numeric column in `names` by the bins in which it is analysed."""
    if not names:
        return data
    bins, domain = ColumnAnalysis.from_table(expand_weights(data), progress).bins, data.domain
    roles = [
        [bins.get(column.name, column) if column.name in names else column for column in columns]
        for columns in (domain.attributes, domain.class_vars, domain.metas)
    ]
    return data.transform(Domain(*roles))


@dataclass(frozen=True, eq=False)
class PreparedRequest:
    """A resolved request with its job, which is reused while only the method's options change."""

    request: HidingRequest
    job: HidingJob | None = None


def prepare_job(source: HidingRequest | PreparedRequest, progress: TaskProgress) -> HidingJob:
    """Return the job of `source`, sending each new `PreparedRequest` as a partial result."""
    check_cancelled = scale_progress(progress, 0, 0)
    if isinstance(source, HidingRequest):
        source = PreparedRequest(source.resolve_rules(check_cancelled))
        progress.state.set_partial_result(source)
    if source.job is not None:
        return source.job
    job = source.request.create_job(check_cancelled)
    progress.state.set_partial_result(PreparedRequest(source.request, job))
    return job
