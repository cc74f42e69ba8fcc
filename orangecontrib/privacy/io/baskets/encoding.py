"""Dictionary encoding of text columns, so that each distinct cell is processed once."""

from __future__ import annotations

import csv
from collections import defaultdict
from collections.abc import Iterable
from itertools import batched, compress, count, repeat
from typing import NamedTuple
from unicodedata import is_normalized

import numpy as np
import pandas as pd

from ...core.data.transactions import build_incidence
from ...core.utils.errors import PrivacyError
from ...core.utils.progress import Progress, ignore_progress, iterate_with_progress
from ...tables.baskets import Baskets, sort_names
from ...tables.cells import normalize_text, unescape_cell
from ...tables.data import UNKNOWN_ITEMS

MAX_ITEMS = 500_000
MAX_ENTRIES = 50_000_000
BATCH_SIZE = 50_000


def check_counts(entry_count: int, item_count: int = 0) -> None:
    """Raise `PrivacyError` if a count exceeds its limit."""
    if item_count > MAX_ITEMS:
        raise PrivacyError(
            f"The number of different items exceeds the limit of {MAX_ITEMS:,}. "
            "Are ids or dates being read as items?"
        )
    if entry_count > MAX_ENTRIES:
        raise PrivacyError(f"The number of entries or lines exceeds the limit of {MAX_ENTRIES:,}.")


def are_normalized(cells: Iterable[str]) -> bool:
    """Return True only if `normalize_cells` would leave all `cells` unchanged."""
    text = f"|{'|'.join(cells)}|"
    needs_stripping = any(pattern in text for pattern in ("  ", " |", "| ", "|'"))
    return not needs_stripping and text.isprintable() and is_normalized("NFC", text)


def normalize_cells(cells: list[str]) -> list[str]:
    """Apply `unescape_cell` and `normalize_text` to each cell."""
    return cells if are_normalized(cells) else [normalize_text(unescape_cell(c)) for c in cells]


class EncodedColumn(NamedTuple):
    """Cell i contains `values[codes[i]]`. Value 0 is the empty string."""

    codes: np.ndarray
    values: list[str]

    def decode_cells(self) -> list[str]:
        return np.array(self.values, dtype=object)[self.codes].tolist()

    def replace_values(
        self, values: Iterable[str], progress: Progress = ignore_progress
    ) -> EncodedColumn:
        """Return a column with one new value for each old one. Equal values share a code."""
        encoder = Encoder()
        for batch in batched(values, BATCH_SIZE):
            progress(encoder.cell_count / len(self.values))
            encoder.add_cells(batch)
        mapping, new_values = encoder.get_column()
        return EncodedColumn(mapping[self.codes], new_values)

    def normalize_values(self, progress: Progress) -> EncodedColumn:
        values: list[str] = []
        for start in range(0, len(self.values), BATCH_SIZE):
            progress(0)
            values += normalize_cells(self.values[start : start + BATCH_SIZE])
        return self if values == self.values else self.replace_values(values, progress)


class Encoder:
    """Encodes a stream of cells. Codes are assigned in order of first occurrence."""

    def __init__(self, *, limit_items: bool = False) -> None:
        self.cell_count = 0
        self._limit_items = limit_items
        self._codes: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
        self._batches = [np.empty(0, np.int32)]

    def add_cells(self, cells: Iterable[str]) -> None:
        self._batches.append(np.fromiter(map(self._codes.__getitem__, cells), np.int32))
        self.cell_count += len(self._batches[-1])
        check_counts(self.cell_count, len(self._codes) - 1 if self._limit_items else 0)

    def get_column(self) -> EncodedColumn:
        return EncodedColumn(np.concatenate(self._batches), list(self._codes))


def combine_columns(columns: list[EncodedColumn], progress: Progress) -> EncodedColumn:
    """Combine columns into a composite key with values such as "Till 2 / 1001"."""
    key, *others = columns
    for codes, values in others:
        progress(0)
        pair_codes, pairs = pd.factorize(key.codes.astype(np.int64) * len(values) + codes)
        names = [
            " / ".join(filter(None, (key.values[pair // len(values)], values[pair % len(values)])))
            for pair in iterate_with_progress(pairs.tolist(), progress, BATCH_SIZE)
        ]
        key = EncodedColumn(pair_codes, names).replace_values(names, progress)
    return key


def build_baskets(
    rows: np.ndarray,
    items: EncodedColumn,
    basket_count: int,
    metas: dict[str, list[str]],
    unused_items: Iterable[str],
) -> Baskets:
    """Build baskets from the basket index and the item of each entry.

    An item without entries is dropped unless it is in `unused_items` or listed as unknown.
    """
    check_counts(0, len(items.values) - 1)
    kept = set(compress(items.values, np.bincount(items.codes).tolist()))
    kept.update(unused_items, *csv.reader(filter(None, metas.get(UNKNOWN_ITEMS, ()))))
    names = sort_names(kept)
    indices = dict(zip(names, range(len(names)), strict=True))
    mapping = np.fromiter(map(indices.get, items.values, repeat(-1)), np.int32)
    matrix = build_incidence(rows, mapping[items.codes], (basket_count, len(names)))
    return Baskets(names, matrix, metas)
