"""Read baskets from a file or a dense table, and check the result for signs of misreading."""

from __future__ import annotations

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from unicodedata import normalize

import numpy as np
from Orange.data import Table

from ...core.utils.errors import PrivacyError
from ...core.utils.progress import Progress, ignore_progress, scale_progress
from ...tables.baskets import Baskets
from ...tables.cells import format_names
from ..files import FilePath
from .basket_rows import read_basket_rows
from .cell_types import CellType, classify_cell, describe_rounding
from .header import TITLE
from .inference import infer_layout
from .layout import SINGLE_ITEM_COLUMN_SHAPES, Candidate, Layout, LayoutOptions
from .metadata import RANDOMIZATION_PREFIX
from .orders import read_order_lines
from .registry import Source, open_file, open_table
from .rows import DataRows
from .sample import Sample, read_sample

_PREVIEW_ROWS = 200
_SINGLE_ITEM_ADVICE = {
    "lines": "If items share a line, choose the separator. If a basket takes several lines, "
    "add a column of order ids.",
    "long": "Give the role Order id to a column whose values repeat.",
    "joined": "Choose what the items are joined by.",
}


@dataclass
class BasketReader:
    """Reads one input. The intermediate results remain after an error, for a preview."""

    origin: FilePath | Table
    options: LayoutOptions = field(default_factory=LayoutOptions)
    encoding: str = "utf-8"
    separator: str | None = None
    worksheet: str | None = None

    source: Source | None = field(default=None, init=False)
    sample: Sample | None = field(default=None, init=False)
    layout: Layout | None = field(default=None, init=False)

    def read_baskets(self, progress: Progress = ignore_progress) -> Baskets:
        """Return the baskets. Errors, warnings and notes about them are added to `layout`."""
        origin, check_cancelled = self.origin, scale_progress(progress, 0, 0)
        if isinstance(origin, Table):
            source = open_table(origin)
        else:
            source = open_file(
                origin, self.encoding, self.separator, self.worksheet, check_cancelled
            )
        self.source, sheet = source, source.sheet
        self.sample = read_sample(source, check_cancelled)
        self.layout = layout = infer_layout(source, self.sample, self.options)
        if sheet and len(sheet.worksheets) > 1:
            layout.notes.append(f"Only the sheet “{sheet.worksheet}” was read.")
        if any(row[0].startswith(RANDOMIZATION_PREFIX) for row in self.sample.rows):
            layout.errors.append(
                f"The line “{RANDOMIZATION_PREFIX}…” must be the first line of the file, followed "
                "by any other lines that start with “#”. Move them there."
            )
        baskets = _read_layout(source, layout, progress)
        is_list = layout.shape == "lines" or len(layout.names) == 1
        is_specified = self.separator or self.options.joiner or layout.is_exact
        if sheet and sheet.separator and is_list and not is_specified:
            _check_separators(baskets, sheet.separator, layout)
        if not layout.is_exact:
            _check_basket_sizes(baskets, layout, self.sample.follows_empty_row(1))
        elif source.format_name == "FIMI" and not (
            baskets.randomization or baskets.matrix[[-1]].nnz
        ):
            layout.warnings.append("The file ends in an empty line, which here is a basket.")
        _check_item_names(baskets.names, layout)
        return baskets

    def preview_candidates(self) -> list[tuple[Candidate, Baskets]]:
        """Return the baskets that the first rows give with each of `layout.candidates`."""
        if not (self.source and self.sample and self.layout and self.layout.candidates):
            return []
        rows = dict(zip(self.sample.row_indices, self.sample.rows[:_PREVIEW_ROWS], strict=False))
        chunk = [rows.get(index, []) for index in range(max(rows) + 1)]
        source = replace(self.source, iterate_chunks=lambda _: iter([chunk]), sheet=None)
        previews = []
        for candidate in self.layout.candidates:
            with suppress(PrivacyError):
                layout = infer_layout(source, self.sample, self.options.apply_candidate(candidate))
                previews.append((candidate, _read_layout(source, layout, ignore_progress)))
        return previews


def _read_layout(source: Source, layout: Layout, progress: Progress) -> Baskets:
    if not layout.roles:
        raise PrivacyError("There are no baskets: the file is empty.")
    item_count = len(layout.get_columns("item"))
    if not item_count or item_count > 1 and layout.shape in SINGLE_ITEM_COLUMN_SHAPES:
        raise PrivacyError("Give one column the role Item, or choose another shape.")
    if layout.shape == "long" and not layout.get_columns("order"):
        raise PrivacyError("One line an item needs a column with the role Order id.")
    read_shape = read_order_lines if layout.shape == "long" else read_basket_rows
    rows = DataRows(source, layout, scale_progress(progress, 0, 0.85))
    baskets = read_shape(rows, scale_progress(progress, 0.85, 1))
    baskets.randomization = source.metadata.randomization
    if not baskets.matrix.shape[0]:
        raise PrivacyError("There are no baskets: no row holds any.")
    progress(1)
    return baskets


def _check_item_names(names: list[str], layout: Layout) -> None:
    text = "\n".join([*names, ""])
    layout.errors += describe_rounding(text, "Items")
    keys = normalize("NFKC", text).casefold().replace(".\n", "\n").split("\n")[:-1]
    if len(counts := Counter(keys)) < len(keys):
        variants = format_names([n for n, key in zip(names, keys, strict=True) if counts[key] > 1])
        layout.warnings.append(
            f"Names that differ only in letter case or form are kept apart: {variants}."
        )


def _check_separators(baskets: Baskets, separator: str, layout: Layout) -> None:
    """Report names that seem to be several items joined by another separator."""
    marks, names = ";,|，；、".replace(separator, ""), set(baskets.names)
    # A name has a space after its comma, unless a till has printed it in capitals.
    split_name, find_mark = (
        re.compile(f" *[{marks}] *").split,
        re.compile(rf"[^\W\d][{marks}][^\W\d]").search,
    )
    if compounds := [
        name
        for name in baskets.names
        if len(parts := split_name(name)) > 1
        if names.intersection(parts[1:]) or find_mark(name) and not name.isupper()
    ]:
        layout.errors.append(
            f"{format_names(compounds, 2)} may be several items or one. If several, use one "
            "separator throughout; if one, choose the separator."
        )
    elif layout.joiner == " " and set(np.diff(baskets.matrix.indptr)) == {2}:
        layout.errors.append(
            "Each line has two words. If they are an order id and an item, choose the separator "
            "Space. If both are items, choose Space as what the items are joined by."
        )


def _check_basket_sizes(baskets: Baskets, layout: Layout, has_gap: bool) -> None:
    """Report baskets of which none has two items, or of which some could be titles."""
    matrix = baskets.matrix
    sizes = np.diff(matrix.indptr)
    if not matrix.nnz:
        layout.errors.append("Every basket is empty. Give the role Item to the right column.")
    elif len(sizes) < 4 or layout.shape not in _SINGLE_ITEM_ADVICE:
        return
    elif sizes.max() < 2:
        layout.errors.append(
            f"No basket has more than one item. {_SINGLE_ITEM_ADVICE[layout.shape]}"
        )
    elif not baskets.metas:
        _check_titles(baskets, layout, has_gap)


def _check_titles(baskets: Baskets, layout: Layout, has_gap: bool) -> None:
    """Report baskets that may be titles: none of their items occurs in another basket."""
    matrix, sizes = baskets.matrix, np.diff(baskets.matrix.indptr)
    counts = np.bincount(matrix.indices, minlength=matrix.shape[1])
    rows = np.flatnonzero((matrix @ counts == sizes) & (sizes > 0))[:1000]
    names = {row: baskets.names[matrix.indices[matrix.indptr[row]]] for row in rows}
    are_capitalized = [baskets.names[i][:1].isupper() for i in np.flatnonzero(counts > 1)]
    is_lower_case = sum(are_capitalized) < 0.1 * len(are_capitalized)
    first_name = names.get(0, "")
    is_first = layout.may_have_title and len(rows) - 1 < 0.2 * (len(sizes) - 1)
    is_unusual = has_gap or sizes[0] == 1 or first_name.istitle() and is_lower_case
    if is_first and is_unusual and classify_cell(first_name) > CellType.NUMBER:
        layout.errors.append(
            f"{format_names([first_name])} is on the first line and occurs nowhere else. "
            "If it is a title or a header, set Title rows."
        )
        layout.add_candidates("title_rows", {"It is a title": 1, "It is a basket": 0})
    elif titles := [
        name
        for row, name in names.items()
        if sizes[row] <= 2 and (row or layout.may_have_title or layout.title_rows)
        if TITLE.search(name) or is_lower_case and name[0].isupper()
    ]:
        layout.warnings.append(
            f"Read as baskets, but possibly titles: {format_names(titles)}. Remove any title from "
            "the file, or set Title rows for those at its top."
        )
