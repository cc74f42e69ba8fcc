"""`hide`: from a table and its secrets to a release."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from Orange.data import Table

from ..core.hiding.options import ASSOCIATION_REMOVAL, LEAST_DAMAGE, HidingOptions
from ..core.hiding.registry import get_method
from ..core.utils.progress import Progress, ignore_progress, scale_progress
from ..tables.inputs import to_table
from .hiding_job import HidingJob
from .hierarchy import Hierarchy
from .release import Release

type Secrets = Table | Sequence[str] | str | None


def hide(
    data: Table,
    rules: Secrets = None,
    *,
    hierarchy: Hierarchy | None = None,
    threshold: float | None = None,
    function: str | None = None,
    dimension: str | None = None,
    min_lift: float | None = None,
    support: float | None = None,
    confidence: float | None = None,
    method: str | None = None,
    edit: str | None = None,
    margin: float = HidingOptions.margin,
    specific_forms: bool = HidingOptions.specific_forms,
    max_replaced: float | None = None,
    disclosure: float = HidingOptions.disclosure,
    seed: int | None = HidingOptions.seed,
    shuffle_rows: bool = True,
    allow_false_cells: bool = True,
    keep_columns: Iterable[str] = (),
    drop_columns: Iterable[str] = (),
    progress: Progress = ignore_progress,
) -> Release:
    """Make a table that no longer shows the secrets.

    Parameters
    ----------
    data : Table
        A table or baskets; also a pandas DataFrame or a list of baskets. It is not changed.
    rules : Table or sequence of str, optional
        A table of the rules or itemsets to hide, or secrets as text: a rule ("a=x, b=y -> c=z"),
        an itemset ("a=x, b=y"), a value ("a=x") or a link between two columns ("a -> b").
    hierarchy : Hierarchy, optional
        Ratings and groups. A rule is also hidden at the level of its items' groups.
    threshold : float, optional
        Withhold every value that is rated this high, with its proxies, and hide every rule that
        scores this high.
    function, dimension, min_lift
        How rules are scored against `threshold`, as in `score`. With `min_lift`, the rated values
        are kept, and only the rules are hidden.
    support, confidence : float, optional
        The thresholds, as shares, at which a recipient must not find the rules. If left out,
        they are taken from `rules`. A support alone hides itemsets.
    method : str, optional
        "association-removal", "least-damage" (threshold hiding), or one of "gih", "cr", "cr2",
        "naive", "minfia", "maxfia" and "iga". The default is the first, or the second if `edit`,
        `max_replaced` or `specific_forms=False` is given.
    edit : str, optional
        For least damage: "replace", "blank" or "remove-rows". Baskets lose items under the
        first two.
    margin : float
        Rules end this share of a threshold's value below it.
    specific_forms : bool
        For least damage: also hide each rule that has all of a sensitive rule's items, each on its
        side. Association removal always does.
    max_replaced : float, optional
        For least damage: the largest share of a value's rows that may be replaced, by default a
        third. Past it, values are merged.
    disclosure : float
        The threshold ψ of Naive, MinFIA, MaxFIA and IGA: the share of rows left unchanged.
    seed : int or None
        The same seed gives the same release. None draws a new seed.
    shuffle_rows : bool
        Whether to put the rows in a random order, which the seed cannot undo.
    allow_false_cells : bool
        If False, rows, columns and basket items are only left out, so every cell is true.
    keep_columns, drop_columns : sequence of str
        Columns to keep or to leave out, whatever their kind. By default, identifiers and free text
        are left out. If one is kept, every cell stays true.

    Returns
    -------
    Release

    Raises
    ------
    PrivacyError
        If the input is invalid, or the finished table fails a check.
    """
    if method is None:
        is_threshold_hiding = edit is not None or max_replaced is not None or not specific_forms
        method = LEAST_DAMAGE if is_threshold_hiding else ASSOCIATION_REMOVAL
    get_method(method)
    options = HidingOptions(
        method,
        HidingOptions.edit if edit is None else edit,
        margin,
        specific_forms,
        HidingOptions.max_replaced if max_replaced is None else max_replaced,
        disclosure,
        seed,  # type: ignore[arg-type]
        shuffle_rows,
        allow_false_cells,
    )
    job = create_job(
        data,
        rules,
        hierarchy=hierarchy,
        threshold=threshold,
        function=function,
        dimension=dimension,
        min_lift=min_lift,
        support=support,
        confidence=confidence,
        keep_columns=keep_columns,
        drop_columns=drop_columns,
        progress=scale_progress(progress, 0, 0),
    )
    return job.build_release(options, progress)


def create_job(data: Table, rules: Secrets, **arguments: Any) -> HidingJob:
    """Create the job of a public function, and warn its caller of doubts about the input."""
    data = to_table(data)
    if rules is None or isinstance(rules, Table):
        job = HidingJob(data, rules, **arguments)
    else:
        job = HidingJob(
            data, secrets=[rules] if isinstance(rules, str) else list(rules), **arguments
        )
    for note in job.notes:
        warnings.warn(note, stacklevel=3)
    return job
