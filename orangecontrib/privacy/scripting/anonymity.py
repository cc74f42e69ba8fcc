"""The public function `anonymize`: k-anonymity with l-diversity and t-closeness."""

from __future__ import annotations

from collections.abc import Sequence

from Orange.data import Table

from ..core.utils.progress import Progress, ignore_progress, scale_progress
from ..tables.column_roles import Roles
from ..tables.inputs import to_column_names
from .anonymity_job import AnonymityJob, Anonymized
from .generalized_hiding import Secrets
from .hierarchy import Hierarchy


def anonymize(
    data: Table,
    columns: Sequence[str],
    k: int = 5,
    hierarchy: Hierarchy | None = None,
    max_suppressed: float = 0.05,
    *,
    identifying: Sequence[str] = (),
    sensitive: Sequence[str] = (),
    harmless: Sequence[str] = (),
    keep_columns: Sequence[str] = (),
    drop_columns: Sequence[str] = (),
    diversity: int | None = None,
    closeness: float | None = None,
    choice: int = 0,
    rules: Table | Sequence[str] | None = None,
    threshold: float | None = None,
    function: str | None = None,
    dimension: str | None = None,
    min_lift: float | None = None,
    support: float | None = None,
    confidence: float | None = None,
    seed: int | None = None,
    progress: Progress = ignore_progress,
) -> Anonymized:
    """Generalize and suppress as little as possible, until every group has at least `k` people.

    A column that no argument names is released unchanged, unless it is an identifier, free text,
    derived from an identifying column, or makes nearly every released row unique. The result's
    `notes` name the columns that were left out.

    Parameters
    ----------
    data : Table
        Row weights must be whole numbers, and count as repeated rows.
    columns : sequence of str
        The quasi-identifiers: what an outsider may know about a person.
    k : int
        The minimum number of people who share their quasi-identifiers.
    hierarchy : Hierarchy, optional
        Its groups are the levels of generalization. Numbers and dates without groups get
        intervals, and any column can become "any".
    max_suppressed : float
        The share of rows that may be left out.
    identifying : sequence of str
        Identifiers. They are left out, and rows with the same value count as one person.
    sensitive : sequence of str
        Columns that are released unchanged, and to which `diversity` and `closeness` apply.
    harmless : sequence of str
        Columns that are released unchanged, unless they are derived from an identifying column.
    keep_columns, drop_columns : sequence of str
        Columns that are released unchanged, or left out, in any case.
    diversity : int, optional
        l-diversity: the minimum number of distinct known values of each sensitive column in a
        group. The default is 2 if a column is sensitive; 1 turns it off.
    closeness : float, optional
        t-closeness: the maximum distance, from 0 to 1, between the distribution of a sensitive
        column in a group and in the whole table.
    choice : int
        0 takes the best generalization, 1 the second best, and so on.
    rules : Table or sequence of str, optional
        Secrets of `data` to hide as well, as in `hide`, in their generalized form. Both
        guarantees are verified on the final table.
    threshold : float, optional
        Also hide what `hierarchy` rates at this sensitivity or above, as in `hide`.
    function, dimension, min_lift
        How rules are scored against `threshold`, as in `score`.
    support, confidence : float, optional
        The thresholds at which rules are hidden, as in `hide`.
    seed : int, optional
        Makes the result repeatable.
    progress : callable, optional
        Receives the share of the work that is done, and may raise to cancel.
    """
    arguments = (columns, identifying, sensitive, harmless, drop_columns, keep_columns)
    job = AnonymityJob(
        data,
        Roles(*map(to_column_names, arguments)),
        hierarchy,
        k=k,
        diversity=diversity,
        closeness=closeness,
        max_suppressed=max_suppressed,
        progress=scale_progress(progress, 0, 0.5),
    )
    secrets = None
    if rules is not None or threshold is not None:
        secrets = Secrets(rules, threshold, function, dimension, min_lift, support, confidence)
    return job.create_release(choice, secrets, seed, scale_progress(progress, 0.5, 1))
