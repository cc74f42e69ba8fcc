"""The text of the note for the recipient. It contains no name or number from the data."""

from ..core.hiding.registry import get_method
from .anonymity_job import Anonymized
from .provenance import Provenance
from .release import Release

ORDER_LINES_NOTE = "The order numbers are new, and sums over the lines can be too low."
_FALSE_CELLS = (
    "Some cells can be false, and they are not marked. Do not treat a row as a fact about a "
    "person or an order, and do not base a decision about anyone on it."
)
_TRUE_CELLS = (
    "No false value was written. Rows, columns, values or items may have been left out, so the "
    "absence of something here does not show that it was absent."
)
_ABSENT_PATTERNS = (
    "Not reliable: exact counts, and any conclusion that two things are unrelated or that "
    "something never occurs. Some true patterns are weaker or missing."
)
_ASSOCIATION_REMOVAL = (
    "Still valid: an association between two values or items that is significant, after a "
    "correction for testing many pairs, is in the original too. "
    "Shares, patterns of three or more values, and models are approximate."
)
_THRESHOLD_HIDING = (
    "Usable for exploration: frequent patterns and strong rules. The changes can also create "
    "patterns that the original lacks, so confirm important findings with the owner."
)
_ANONYMIZED = (
    "Values were replaced by wider groups or intervals, and some rows may have been left out.",
    "Usable: counts, cross-tabulations and models at the level of those groups. Not reliable: "
    "finer detail, and rare combinations, whose rows are the first to be left out.",
)
_RANDOMIZED = (
    "This data was randomized to protect confidential information: true items were dropped from "
    "the baskets, and false ones inserted.",
    _FALSE_CELLS,
    "Direct counts are wrong. Supports and rules can be estimated from the parameters in the "
    "first line of the file: open it with Baskets and connect Mine Rules, in the Privacy add-on "
    "for Orange. Keep that line and all the rows, and mind the standard errors of the estimates.",
)


def list_note_paragraphs(provenance: Provenance | None, is_randomized: bool) -> tuple[str, ...]:
    """Return the paragraphs of the note. A plain table has none."""
    if is_randomized:
        return _RANDOMIZED
    if provenance is None:
        return ()
    paragraphs = [
        "This data was modified to protect confidential information. It is not the original.",
        _FALSE_CELLS if provenance.has_false_cells else _TRUE_CELLS,
    ]
    match provenance.result:
        case Release(options=options):
            is_complete = get_method(options.method).removes_associations
            paragraphs += [_ASSOCIATION_REMOVAL if is_complete else _THRESHOLD_HIDING]
            paragraphs += [_ABSENT_PATTERNS]
        case Anonymized(hiding=hiding):
            paragraphs += [*_ANONYMIZED, *([_ABSENT_PATTERNS] if hiding else [])]
    return tuple(paragraphs)
