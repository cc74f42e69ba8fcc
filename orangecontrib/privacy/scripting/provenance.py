"""How a released table was made, stored outside the table.

Widgets exchange only tables, and a released table must carry nothing about its original. So the
record is in a registry of this process, keyed by the identity of the table, and lives as long as
the table does. A copy, a pickle or a modified table has no record.
"""

from __future__ import annotations

import weakref
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from Orange.data import Domain, Table

from ..core.utils.progress import Progress
from ..io.baskets.reader import BasketReader

type Verifier = Callable[[Any, Table, Progress], str]


@dataclass(frozen=True, eq=False)
class Provenance:
    """The confidential record of a release.

    Attributes
    ----------
    result : Release, Anonymized or RandomizedRelease
        Its `data` is None, since a reference to the table would keep the record alive.
    source : Table
        The input of the method.
    find_violation : callable, optional
        Takes `result`, a table with the release's rows and a progress callback. Returns a sentence
        that names a violation of the guarantee, or "".
    has_false_cells : bool
        Whether this method, or the one that released `source`, may have written a false value.
    domain, row_count
        Of the released table.
    """

    result: Any
    source: Table
    find_violation: Verifier | None
    has_false_cells: bool
    domain: Domain
    row_count: int


class TableRegistry[Record]:
    """A record for each table object, which is deleted with the table and must not refer to it."""

    def __init__(self) -> None:
        self._entries: dict[int, tuple[int, Record]] = {}

    def add_record(self, table: Table, record: Record) -> None:
        self._entries[id(table)] = _compute_checksum(table), record
        weakref.finalize(table, self._entries.pop, id(table), None)

    def get_record(self, table: Table) -> Record | None:
        """Return None if `table` has no record or was modified in place."""
        entry = self._entries.get(id(table))
        return entry[1] if entry and entry[0] == _compute_checksum(table) else None


RELEASES = TableRegistry[Provenance]()
# For baskets that were read from order lines: the reader, and `Baskets.line_rows`.
LINE_SOURCES = TableRegistry[tuple[BasketReader, np.ndarray]]()


def register_release[Result](
    result: Result, source: Table, find_violation: Verifier | None, *, has_false_cells: bool
) -> Result:
    """Record the provenance of the table `result.data`, and return `result`."""
    fields: Any = result
    table, previous = fields.data, RELEASES.get_record(source)
    has_false_cells |= previous is not None and previous.has_false_cells
    record = Provenance(
        replace(fields, data=None),
        source,
        find_violation,
        has_false_cells,
        table.domain,
        len(table),
    )
    RELEASES.add_record(table, record)
    return result


def _compute_checksum(table: Table) -> int:
    """Return the CRC-32 of the column names, labels, cells and weights of `table`."""
    variables = (*table.domain.variables, *table.domain.metas)
    header = [(v.name, v.values if v.is_discrete else ()) for v in variables]
    checksum = zlib.crc32(ascii((header, table.attributes)).encode())
    for part in (table.X, table.Y, table.W, table.metas):
        if sp.issparse(part):
            # SciPy sorts indices in place, so a row's hash is a sum over its columns.
            part = part @ (pd.util.hash_array(np.arange(1, part.shape[1] + 1)) >> 32).astype(float)
        elif part.dtype == object:
            part = pd.util.hash_array(part.ravel())
        checksum = zlib.crc32(np.ascontiguousarray(part).tobytes(), checksum)
    return checksum
