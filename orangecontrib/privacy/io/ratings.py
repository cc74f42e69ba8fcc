"""Ratings as rows of cells: Attribute, Group, Group 2, …, Value, and one column per dimension."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, islice
from math import nan

from ..core.hierarchy.editing import GroupNormalizer
from ..core.hierarchy.tree import (
    DIMENSIONS,
    MAX_DEPTH,
    MAX_RATING,
    Node,
    SensitivityTree,
    find_cycle,
    format_group_header,
)
from ..core.utils.errors import PrivacyError
from ..core.utils.names import fold_name
from ..core.utils.progress import Progress
from . import sheets

MAX_ROWS = 500_000
MAX_BYTES = 100_000_000
MAX_DIMENSIONS = 50

type Row = tuple[int, Sequence[str]]  # the row number that the user sees, and the cells

_MAX_HEADER_ROW = 50
_HEADER_PATTERNS = {
    "attribute": re.compile(r"(attribute|column|variable|feature)s?"),
    "value": re.compile(r"(value|item)s?"),
    "group": re.compile(r"(sub)?(?:groups?|category)[_.-]?(\d{0,3})"),
    "note": re.compile(r"(note|comment|remark|reason|description)s?|why|id|no\.?|#|selected"),
    "source": re.compile(r"sources?"),  # a dimension if it has mostly ratings, or else a note
}
# Marks the header of a dimension whose name would otherwise be read as something else.
_DIMENSION_SUFFIX = " (dimension)"
_STANDARD_DIMENSION = re.compile(r"(privacy|ethics)(rating|score)?([(\[]?0[-–.to]+10[)\]]?)?")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_BLANKS = {"", "?", "-", "–", "—", "na", "n/a", "nan"}
_ORANGE_TYPES = {"string", "continuous", "discrete"}
_ORANGE_ROLES = {"", "meta", "class"}


@lru_cache(maxsize=1024)
def parse_rating(text: str) -> float | None:
    """Parse a rating with a decimal point or comma. Return None if `text` is blank."""
    text = unicodedata.normalize("NFKC", text).strip()
    if text.lower() in _BLANKS:
        return None
    if not _NUMBER.fullmatch(text):
        raise PrivacyError(f"“{text[:40]}” is not a number from 0 to 10.")
    rating = float(text.replace(",", "."))
    if not 0 <= rating <= MAX_RATING:
        raise PrivacyError(f"{text[:40]} is outside 0 to 10.")
    return rating


def format_names(tree: SensitivityTree) -> tuple[list[str], list[list[str]]]:
    """Return the headers of the name columns, and one row of names per node."""
    depth = max([1, *(len(node.groups) for node in tree.nodes)])
    rows = [
        [node.attribute, *node.groups, *[""] * (depth - len(node.groups)), node.value]
        for node in tree.nodes
    ]
    return ["Attribute", *map(format_group_header, range(depth)), "Value"], rows


def format_ratings(tree: SensitivityTree) -> tuple[list[str], list[list[float]]]:
    """Return the headers of the dimensions, and one row of own ratings per node (NaN inherits)."""
    dimensions = tree.dimensions
    headers = [
        name
        if _classify_header(name) == "dimension" and _parse_dimension(name) == name
        else name + _DIMENSION_SUFFIX
        for name in dimensions
    ]
    return headers, [[own.get(name, nan) for name in dimensions] for own in tree.nodes.values()]


def read_rows(path: sheets.FilePath, encoding: str, progress: Progress) -> Iterator[sheets.Row]:
    """Yield the non-empty rows of a file, up to `MAX_BYTES` and `MAX_ROWS`."""
    sheet = sheets.open_sheet(path, encoding=encoding, max_bytes=MAX_BYTES, progress=progress)
    for row_count, row in enumerate(sheet.iterate_non_empty_rows(progress), 1):
        check_row_count(row_count)
        yield row


@contextmanager
def prefix_row_number(row_number: int) -> Iterator[None]:
    """Prefix the message of a `PrivacyError` with `row_number`."""
    try:
        yield
    except PrivacyError as error:
        raise PrivacyError(f"Row {row_number}: {error}") from None


def parse_rows(rows: Iterable[Row]) -> SensitivityTree:
    """Build a tree from a header and rows of ratings. An error names the invalid row."""
    rows = iter(rows)
    first_rows = list(islice(rows, _MAX_HEADER_ROW))
    header_index = find_header_index(first_rows)
    if header_index is None:
        raise PrivacyError(
            "No header was found. Ratings need a row that names the columns: "
            "Attribute, Group, Value, Privacy, Ethics."
        )
    header_number, header = first_rows[header_index]
    body: Iterable[Row] = _skip_headers(chain(first_rows[header_index + 1 :], rows), header)
    kinds = list(map(_classify_header, header))
    for index, kind in enumerate(kinds):
        if kind == "source":
            body = list(body)
            column = [cells[index] for _, cells in body if index < len(cells)]
            kinds[index] = "dimension" if _are_mostly_ratings(column) else "note"
    with prefix_row_number(header_number):
        parser = _RowParser(header, kinds)
    builder = TreeBuilder()
    for row_number, cells in body:
        with prefix_row_number(row_number):
            builder.add_node(row_number, *parser.parse_cells(cells))
    return builder.build_tree(list(parser.dimension_columns))


def check_row_count(row_count: int) -> None:
    if row_count > MAX_ROWS:
        raise PrivacyError(f"A hierarchy may have at most {MAX_ROWS:,} rows, and this has more.")


def find_header_index(rows: Sequence[Row]) -> int | None:
    """Return the index of the header in `rows`, which may start with a title, or None."""
    best_index, best_score = None, 1.0
    for index, (_, cells) in enumerate(rows):
        name_kinds = set(map(_classify_header, cells)) & {"attribute", "group", "value"}
        known_count = len(name_kinds) + len(set(map(_parse_dimension, cells)) & set(DIMENSIONS))
        score = known_count + (sum(map(bool, cells)) > known_count) / 2
        if name_kinds and score > best_score:
            best_index, best_score = index, score
            if known_count > 1:
                break
    return best_index


def _classify_header(header: str) -> str:
    name = fold_name(header)
    kinds = (kind for kind, pattern in _HEADER_PATTERNS.items() if pattern.fullmatch(name))
    return next(kinds, "dimension")


def _parse_dimension(header: str) -> str:
    """Return the dimension that `header` names: "privacy rating (0-10)" is Privacy."""
    match = _STANDARD_DIMENSION.fullmatch(fold_name(header))
    return match[1].capitalize() if match else header.removesuffix(_DIMENSION_SUFFIX)


def _are_mostly_ratings(cells: Iterable[str]) -> bool:
    """Return whether over half of the non-blank `cells` are valid ratings."""
    rating_count = invalid_count = 0
    for cell in cells:
        try:
            rating_count += parse_rating(cell) is not None
        except PrivacyError:
            invalid_count += 1
    return rating_count > invalid_count


def _skip_headers(rows: Iterator[Row], header: Sequence[str]) -> Iterator[Row]:
    """Skip the type and role rows that Save Data adds, and repetitions of `header`."""
    first = list(islice(rows, 2))
    if len(first) == 2 and _ORANGE_TYPES & set(first[0][1]) and set(first[1][1]) <= _ORANGE_ROLES:
        first = []
    return (row for row in chain(first, rows) if any(row[1]) and row[1] != header)


class _RowParser:
    """Parses the rows under `header`, whose columns have the given `kinds`."""

    def __init__(self, header: Sequence[str], kinds: Sequence[str]) -> None:
        self.dimension_columns: dict[str, int] = {}
        self._columns = {index for index, text in enumerate(header) if text}
        name_columns: dict[tuple[str, int], int] = {}  # by kind and group level
        spellings: dict[str, str] = {}
        for index in sorted(self._columns):
            text, kind, first_index = header[index], kinds[index], index
            if kind == "dimension":
                name = _parse_dimension(text)
                name = spellings.setdefault(fold_name(name), name)
                first_index = self.dimension_columns.setdefault(name, index)
            elif kind != "note":
                match = _HEADER_PATTERNS["group"].fullmatch(fold_name(text))
                level = int(match[2] or 1) + bool(match[1]) if match else 0
                first_index = name_columns.setdefault((kind, level), index)
            if first_index != index:
                raise PrivacyError(
                    f"the columns “{header[first_index]}” and “{text}” mean the same."
                )
        if len(self.dimension_columns) > MAX_DIMENSIONS or len(name_columns) > MAX_DEPTH + 2:
            raise PrivacyError(
                f"ratings may have at most {MAX_DIMENSIONS} dimensions and "
                f"{MAX_DEPTH} levels of groups. Is this a table of data?"
            )
        self._name_columns = dict(sorted(name_columns.items()))

    def parse_cells(self, cells: Sequence[str]) -> tuple[Node, dict[str, float]]:
        """Return the node that a row names, and its own ratings."""
        filled = {index: cell for index, cell in enumerate(cells) if cell}
        for index in filled.keys() - self._columns:
            if index or not filled[index].isdigit():  # pandas and R write row numbers first
                raise PrivacyError(
                    f"“{filled[index][:40]}” is in a column without a header. In a file "
                    "separated by commas, a name or number with a comma needs quotation marks."
                )
        names = {key: filled[index] for key, index in self._name_columns.items() if index in filled}
        groups = tuple(name for (kind, _), name in names.items() if kind == "group")
        ratings = {}
        for name, index in self.dimension_columns.items():
            try:
                rating = parse_rating(filled.get(index, ""))
            except PrivacyError as error:
                hint = "" if name in DIMENSIONS else " A column of remarks must be headed Notes."
                raise PrivacyError(f"under {name}, {error}{hint}") from None
            if rating is not None:
                ratings[name] = rating
        return Node(names.get(("attribute", 0), ""), groups, names.get(("value", 0), "")), ratings


class TreeBuilder:
    """Builds a tree from rows, and keeps their numbers so that a conflict can name both rows."""

    def __init__(self) -> None:
        # All keys come from `_get_key`. `_row_numbers` adds the dimension, or "" for the groups.
        self._nodes: dict[tuple, Node] = {}
        self._ratings: dict[tuple, dict[str, float]] = {}
        self._row_numbers: dict[tuple, int] = {}
        self._normalizer = GroupNormalizer()

    def add_node(self, row_number: int, node: Node, ratings: dict[str, float]) -> None:
        """Add one row, or raise `PrivacyError` if it contradicts an earlier one."""
        if not any(node):
            if ratings:
                raise PrivacyError("there is a rating, but no attribute, group or value.")
            return
        groups = self._normalizer.normalize_path(node.attribute, node.groups)
        node = Node(node.attribute, groups, node.value)
        key = _get_key(node)
        existing = self._nodes.get(key)
        # A row may rate a value without repeating its groups.
        if existing is None or (groups and not existing.groups):
            self._nodes[key], self._row_numbers[key, ""] = node, row_number
        elif groups and groups != existing.groups:
            raise PrivacyError(
                f"“{node.value}” is put in “{' › '.join(groups)}”, but row "
                f"{self._row_numbers[key, '']} puts it in “{' › '.join(existing.groups)}”."
            )
        own = self._ratings.setdefault(key, {})
        for dimension, rating in ratings.items():
            first_row = self._row_numbers.setdefault((key, dimension), row_number)
            if own.setdefault(dimension, rating) != rating:
                raise PrivacyError(
                    f"“{node.label}” is rated {rating:g} for {dimension}, "
                    f"but row {first_row} rates it {own[dimension]:g}."
                )

    def build_tree(self, dimensions: Sequence[str]) -> SensitivityTree:
        """Return the tree, or raise `PrivacyError` if its groups form a cycle."""
        if cycle := find_cycle(self._nodes.values()):
            edges = [(edge, self._row_numbers[_get_key(node), ""]) for node, edge in cycle]
            raise PrivacyError(
                f"Row {max(row for _, row in edges)}: the groups form a cycle: "
                f"{', '.join(f'{edge} (row {row})' for edge, row in edges[:5])}."
            )
        nodes = dict(zip(self._nodes.values(), self._ratings.values(), strict=True))
        return SensitivityTree(nodes, dimensions)


def _get_key(node: Node) -> tuple:
    return node[::2] if node.value else node[:2]
