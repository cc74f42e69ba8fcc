"""Read whole columns of a delimited text file without creating a Python string for each cell."""

from __future__ import annotations

import csv
from collections import deque
from itertools import islice

import numpy as np
import pandas as pd

from ...core.utils.progress import Progress, ignore_progress, scale_progress
from ..files import get_fraction_read, open_text
from ..sheets import Sheet
from .encoding import BATCH_SIZE, EncodedColumn, check_counts
from .layout import Layout

_MAX_CELL_BYTES = 330

type _Block = tuple[np.ndarray, np.ndarray]  # codes and distinct byte strings


def read_csv_columns(
    sheet: Sheet, layout: Layout, indices: list[int], progress: Progress
) -> dict[int, EncodedColumn] | None:
    """Read the columns `indices` with the C parser of pandas.

    Return None if a cell is very long, or a row is too wide or malformed. The caller then reads
    row by row, which can report the line number.
    """
    sizes = {index: 2 * layout.max_cell_lengths[index] + 32 for index in indices}
    if not "" < sheet.separator < "~" or max(sizes.values()) > _MAX_CELL_BYTES:
        return None
    width = layout.width  # One extra column detects rows that are too wide.
    types = {index: f"S{sizes.get(index, 1)}" for index in range(width + 1)}
    blocks: dict[int, list[_Block]] = {index: [] for index in sizes}
    row_count = 0
    with open_text(sheet.path, sheet.encoding) as file:
        rows = csv.reader(file, delimiter=sheet.separator, skipinitialspace=True)
        try:
            deque(islice(rows, sheet.skipped_lines + layout.first_data_row), maxlen=0)
            for frame in pd.read_csv(
                file,
                sep=sheet.separator,
                names=list(types),
                dtype=types,
                na_filter=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                engine="c",
                chunksize=max(100, 20_000_000 // (sum(sizes.values()) + 20 * width)),
            ):
                progress(0.7 * get_fraction_read(file))
                check_counts(row_count := row_count + len(frame))
                if not isinstance(frame.index, pd.RangeIndex) or frame[width].to_numpy("S1").any():
                    return None
                for index, size in sizes.items():
                    cells = frame[index].to_numpy(types[index])
                    max_length = np.strings.str_len(cells).max(initial=1)
                    if max_length >= size:
                        return None
                    blocks[index].append(_factorize_bytes(cells.astype(f"S{max_length}")))
        except (pd.errors.ParserError, pd.errors.EmptyDataError, csv.Error):
            return None
    merge_progress = scale_progress(progress, 0.7, 0.7)
    return {index: _merge_blocks(blocks.pop(index), merge_progress) for index in sizes if row_count}


def _factorize_bytes(cells: np.ndarray, progress: Progress = ignore_progress) -> _Block:
    """Factorize fixed-width byte strings, eight bytes at a time, in order of first occurrence."""
    word_count = -(-cells.itemsize // 8)
    words = cells.astype(f"S{8 * word_count}").view(np.uint64).reshape(len(cells), word_count)
    codes, distinct = pd.factorize(words[:, 0].byteswap())
    for index in range(1, word_count):
        progress(0)
        word_codes, distinct_words = pd.factorize(words[:, index].byteswap())
        codes, distinct = pd.factorize(codes * len(distinct_words) + word_codes)
    representatives = np.empty(len(distinct), dtype=np.intp)
    representatives[codes] = np.arange(len(codes))
    return codes.astype(np.int32), cells[representatives]


def _merge_blocks(blocks: list[_Block], progress: Progress) -> EncodedColumn:
    """Concatenate blocks that were factorized separately."""
    all_values = np.concatenate([[b""], *(cells for _, cells in blocks)])
    mapping, distinct = _factorize_bytes(all_values, progress)
    merged_codes, offset = [], 1
    for codes, cells in blocks:
        merged_codes.append(mapping[offset + codes])
        offset += len(cells)
    values: list[str] = []
    for start in range(0, len(distinct), BATCH_SIZE):
        progress(0)
        values += map(bytes.decode, distinct[start : start + BATCH_SIZE].tolist())
    return EncodedColumn(np.concatenate(merged_codes), values)
