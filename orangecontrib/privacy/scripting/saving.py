"""`save_release`: write a release, verify what reads back, and add the recipient's note."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from Orange.data import Domain, Table

from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress, scale_progress
from ..core.utils.text import format_count
from ..io.baskets import writer
from ..io.baskets.metadata import format_metadata
from ..io.baskets.registry import get_format
from ..io.files import FilePath
from ..io.recipient_note import get_note_path, remove_note, write_note
from ..io.saving import compute_sha256, replace_atomically
from ..io.table_files import check_table_format, format_table_rows, write_verified_table
from ..tables.baskets import (
    Baskets,
    describe_baskets,
    extract_baskets,
    has_only_item_flags,
)
from ..tables.cells import format_names, normalize_text
from ..tables.data import UNKNOWN_ITEMS, expand_weights, get_value_columns, is_baskets
from ..tables.randomized import get_randomization
from .anonymity_job import Anonymized
from .order_lines import OrderLines, has_order_lines, parse_order_lines
from .provenance import RELEASES, Provenance
from .randomization import RandomizedRelease
from .recipient_note import ORDER_LINES_NOTE, list_note_paragraphs
from .release import Release


@dataclass(frozen=True, eq=False)
class SavedRelease:
    """The result of `save_release`, and the input of `save_review_report`.

    Attributes
    ----------
    path : Path
        The absolute path of the file.
    note_path : Path or None
        The note for the recipient. A plain table has none.
    sha256 : str
        The digest of the file.
    summary : str
        The size of the data, in a sentence.
    treatments : dict
        What saving did with the columns beside the items of baskets, by name.
    """

    path: Path
    note_path: Path | None
    sha256: str
    summary: str
    treatments: dict[str, str]
    provenance: Provenance | None = field(repr=False)

    @property
    def is_verified(self) -> bool:
        """Whether the file holds the unchanged output of `hide`, `anonymize` or `randomize`."""
        return self.provenance is not None


def holds_baskets(table: Table) -> bool:
    """Return whether `table` is saved as baskets: it is sparse, or was made dense."""
    return is_baskets(table) or not table.domain.class_vars and has_only_item_flags(table)


class ReleaseFile:
    """The content of a file, checked against its format. The parameters are `save_release`'s.

    Attributes
    ----------
    baskets : Baskets or None
        None if the file holds a table, or order lines with their columns.
    header_row : int or None
        The index of the header among the rows of `format_rows`.
    note : tuple of str
        The paragraphs of the note for the recipient.
    """

    def __init__(
        self,
        data: Table,
        path: FilePath,
        shape: str | None,
        order_ids: bool | str,
        unknown: str | None,
        progress: Progress = ignore_progress,
    ) -> None:
        self.provenance = RELEASES.get_record(data)
        self._table, self._path, self._shape = expand_weights(data), path, shape or "lines"
        self.note = list_note_paragraphs(self.provenance, bool(get_randomization(data)))
        self.baskets: Baskets | None = None
        self.header_row: int | None = 0
        self.treatments: dict[str, str] = {}
        self._lines: Table | None = None
        is_automatic = shape is None and not order_ids and get_format(path) is None
        if is_automatic and self.provenance and has_order_lines(data, self.provenance):
            self._prepare_order_lines(OrderLines.from_release(data, self.provenance, progress))
            return
        # A released table of 0/1 columns was verified as a table.
        if is_baskets(data) or self.provenance is None and holds_baskets(data):
            self._prepare_baskets(order_ids, unknown)
            return
        check_table_format(self._table, path)
        row_count, column_count = len(self._table), len(get_value_columns(data))
        self.summary = f"{format_count(row_count, 'row')}, {format_count(column_count, 'column')}."

    def format_rows(self) -> Iterator[Sequence[str | float]]:
        """Yield the rows of the file."""
        if self.baskets is None:
            return format_table_rows(self._table if self._lines is None else self._lines)
        return writer.format_rows(self.baskets, self._shape)

    def save_files(self, progress: Progress = ignore_progress) -> SavedRelease:
        """Write the file and its note. Neither replaces an existing file unless both are ready."""
        path, note_path = Path(self._path).absolute(), get_note_path(self._path).absolute()
        source_path = self.provenance and self.provenance.source.__file__
        if source_path and path.resolve() == Path(source_path).resolve():
            raise PrivacyError(f"{self._path} holds the original data. Choose another file name.")
        with ExitStack() as note_context, replace_atomically(self._path) as temporary:
            actual = self._write_file(temporary, scale_progress(progress, 0, 0.7))
            self._verify_guarantee(actual, scale_progress(progress, 0.7, 1))
            sha256 = compute_sha256(temporary)
            progress(1)
            if self.note:
                temporary_note = note_context.enter_context(replace_atomically(note_path))
                write_note(temporary_note, path.name, sha256, self.note)
            else:
                remove_note(path)
        return SavedRelease(
            path,
            note_path if self.note else None,
            sha256,
            self.summary,
            self.treatments,
            self.provenance,
        )

    def _prepare_order_lines(self, lines: OrderLines) -> None:
        check_table_format(lines.table, self._path)
        self._lines, self.treatments = lines.table, lines.treatments
        self.note += (ORDER_LINES_NOTE,)
        orders = format_count(len(self._table), "renumbered order")
        self.summary = f"{format_count(len(lines.table), 'line')} of {orders}."
        omitted = [name for name, text in self.treatments.items() if text.startswith("left out")]
        if omitted:
            names = format_names(omitted, 10)
            self.summary += f" Left out, as they could reveal a person or a removed line: {names}."

    def _prepare_baskets(self, order_ids: bool | str, unknown: str | None) -> None:
        extracted = extract_baskets(self._table, order_ids, unknown)
        self.baskets = baskets = writer.prepare_baskets(extracted, self._path, self._shape)
        has_header = baskets.metas or self._shape != "lines"
        self.header_row = len(format_metadata(baskets)) if has_header else None
        self.summary = describe_baskets(baskets.matrix)
        domain = self._table.domain
        if order_ids is True:
            order_ids = next(variable.name for variable in domain.metas if variable.is_string)
        names = [variable.name for variable in (*domain.class_vars, *domain.metas)]
        if names := [name for name in names if name not in (order_ids, UNKNOWN_ITEMS)]:
            self.treatments = dict.fromkeys(names, "left out: a basket file holds only items")
            self.summary += f" Columns that are not saved: {format_names(names)}."
        if self._shape == "lines" and baskets.metas and not extracted.metas:
            self.summary += " The baskets are numbered, so that each one reads back as it is."
        if baskets.randomization:
            self.summary += " The first line holds the randomization parameters."

    def _write_file(self, path: Path, progress: Progress) -> Table | Baskets:
        """Write the file, and return what was read back from it."""
        if self._lines is not None:
            return parse_order_lines(write_verified_table(self._lines, path, progress))
        if self.baskets is None:
            return write_verified_table(self._table, path, progress)
        return writer.write_verified_baskets(self.baskets, path, self._shape, progress)

    def _verify_guarantee(self, actual: Table | Baskets, progress: Progress) -> None:
        provenance = self.provenance
        if provenance is None or provenance.find_violation is None:
            return
        table = _restore_names(actual, self._table) if isinstance(actual, Baskets) else actual
        if violation := provenance.find_violation(provenance.result, table, progress):
            raise PrivacyError(
                f"The file would not keep the promise, and was not saved. {violation}"
            )


def _restore_names(actual: Baskets, release: Table) -> Table:
    """Convert baskets that were read back to a table with the variables of `release`.

    Columns that the file does not hold are taken from `release`, since the method verifies them.
    """
    domain = release.domain
    variables = {normalize_text(variable.name): variable for variable in domain.attributes}
    metas = release.metas.copy()
    if UNKNOWN_ITEMS in domain:
        metas[:, domain.metas.index(domain[UNKNOWN_ITEMS])] = actual.metas.get(UNKNOWN_ITEMS, "")
    domain = Domain([variables[name] for name in actual.names], domain.class_vars, domain.metas)
    return Table.from_numpy(
        domain, sp.csr_matrix(actual.matrix, dtype=np.float64), release.Y, metas
    )


def save_release(
    release: Release | Anonymized | RandomizedRelease | Table,
    path: FilePath,
    *,
    shape: str | None = None,
    order_ids: bool | str = False,
    unknown: str | None = None,
    progress: Progress = ignore_progress,
) -> SavedRelease:
    """Write a release, verify its guarantee on what reads back, and add a note for the recipient.

    The note is saved at `path` plus ".note.txt". If anything fails, existing files are unchanged.

    Parameters
    ----------
    release : the result of `hide`, `anonymize` or `randomize`, or a Table
        The `data` of a result is equivalent to the result. Any other table, a modified release
        included, is a plain table: its cells are read back, but it has no guarantee and no note.
    path : path
        ``.csv``, ``.tsv`` or ``.xlsx``; for baskets also ``.basket`` or ``.dat``.
    shape, order_ids, unknown
        For baskets, as in `write_baskets`. Without `shape` and `order_ids`, what `hide` has left of
        order lines is saved as order lines, with those of their columns that reveal no removal.
    progress : callable
        Called with the completed fraction. It may raise to cancel.

    Raises
    ------
    PrivacyError
        If the format cannot hold the data, the file cannot be written, or verification fails.
    """
    data = release if isinstance(release, Table) else getattr(release, "data", None)
    if not isinstance(data, Table):
        raise PrivacyError(f"release must be a release or a Table, not {type(release).__name__}.")
    file = ReleaseFile(data, path, shape, order_ids, unknown, scale_progress(progress, 0, 0.2))
    saved = file.save_files(scale_progress(progress, 0.2, 1))
    if data is not release and not saved.is_verified:
        message = "The release was modified or copied, so it was saved as a plain table."
        warnings.warn(message, stacklevel=2)
    return saved
