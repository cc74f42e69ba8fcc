"""Rule file formats. A signature in the content selects the reader."""

from __future__ import annotations

from pathlib import Path

from Orange.data import Table

from ...core.utils.errors import PrivacyError
from ...core.utils.progress import Progress, ignore_progress
from ...tables.rule_layout import find_header_row, table_from_cells
from ..files import FilePath, open_text, read_text_start
from ..sheets import Sheet, has_orange_annotations, open_sheet
from . import pmml, text

# A regular expression for the start of a file, and a function that converts the file to rows.
_READERS = (
    (pmml.SIGNATURE, pmml.parse_rows),
    (text.WEKA_RULE, text.parse_weka_rows),
    (text.SPMF_RULE, text.parse_spmf_rows),
    (text.ARULES_SIGNATURE, text.parse_arules_rows),
)


def read_rules_file(
    path: FilePath, *, encoding: str = "utf-8", progress: Progress = ignore_progress
) -> Table:
    """Return the rules in the file at `path` as a table. The sides remain unparsed text."""
    sheet = open_sheet(path, encoding=encoding, progress=progress)
    start = read_text_start(sheet.path, encoding).replace("\r", "\n") if sheet.separator else ""
    if parse_rows := next(
        (parse for signature, parse in _READERS if signature.search(start)), None
    ):
        with open_text(sheet.path, encoding) as file:
            table = table_from_cells(list(parse_rows(file.read().replace("\r", "\n"))))
    else:
        table = table_from_cells(_read_sheet_rows(sheet, progress))
    table.name = Path(path).stem
    return table


def _read_sheet_rows(sheet: Sheet, progress: Progress) -> list[list[str]]:
    """Return the header and the rows. Without a header, each line must be a rule with an arrow."""
    rows = [row for row in sheet.iterate_rows(progress) if not row.get_cell(0).startswith("```")]
    start = find_header_row([row.cells for row in rows])
    if start is None:
        return text.parse_typed_rows([", ".join(filter(None, row.cells)) for row in rows])
    if has_orange_annotations([row.cells for row in rows[start:]]):
        del rows[start + 1 : start + 3]
    width = len(rows[start].cells)
    if width == 1:  # The separator that was detected is between the items.
        return [[", ".join(filter(None, row.cells))] for row in rows[start:]]
    if wide_row := next((row for row in rows[start:] if len(row.cells) > width), None):
        raise PrivacyError(
            f"Line {wide_row.line:,} has more cells than the header. "
            "Put a side that has several items in quotation marks."
        )
    return [row.cells for row in rows[start:]]
