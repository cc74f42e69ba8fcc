"""The layout of baskets in rows of text: the user's options and the inferred result."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ...core.utils.errors import PrivacyError
from ...tables.data import UNKNOWN_ITEMS

SHAPES = {
    "lines": "One basket a line",
    "long": "One line an item",
    "joined": "Items joined in one cell",
    "wide": "One column an item",
    "values": "One column an attribute",
}
ROLES = {
    "order": "Order id",
    "item": "Item",
    "group": "Category",
    "quantity": "Quantity",
    "skip": "Skip",
}
JOINERS = {";": "Semicolon", "|": "Bar", "\n": "Line break", ",": "Comma", " ": "Space"}
SINGLE_ITEM_COLUMN_SHAPES = ("long", "joined")


def get_allowed_roles(shape: str) -> list[str]:
    """Return the roles that a column can have in `shape`."""
    return list(ROLES) if shape == "long" else ["order", "item", "skip"]


@dataclass(frozen=True)
class LayoutOptions:
    """The layout parameters of `read_baskets`. None means that the value is inferred."""

    shape: str | None = None
    header: bool | None = None
    title_rows: int | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    joiner: str | None = None
    empty_rows: bool | None = None

    def __post_init__(self) -> None:
        if self.shape is not None and self.shape not in SHAPES:
            raise PrivacyError(f"The shape “{self.shape}” is not one of {', '.join(SHAPES)}.")
        if unknown := set(self.columns.values()) - set(ROLES):
            raise PrivacyError(f"The role “{unknown.pop()}” is not one of {', '.join(ROLES)}.")
        if self.joiner is not None and (len(self.joiner) != 1 or self.joiner == '"'):
            raise PrivacyError("The joiner must be one character, other than a quotation mark.")

    def apply_candidate(self, candidate: Candidate) -> LayoutOptions:
        """Return the options that select `candidate`. Another shape discards the roles."""
        _, option, value = candidate
        if option == "columns":
            return replace(self, columns={**self.columns, **value})
        return replace(self, **{option: value}, columns={} if option == "shape" else self.columns)


class Candidate(NamedTuple):
    """One interpretation of an ambiguous file, and the option value that selects it."""

    label: str
    option: str  # a field of `LayoutOptions`
    value: Any


@dataclass
class Layout:
    """How rows of text are converted to baskets. The lists have an entry for each column."""

    shape: str
    title_rows: int
    header_width: int  # 0 if there is no header
    names: list[str]
    roles: list[str]
    max_cell_lengths: list[int]  # in the sample
    annotation_rows: int = 0  # between the header and the data
    empty_rows: bool = False  # whether an empty row is an empty basket
    joiner: str = ";"
    padding: str = ""  # the text that fills short rows
    has_float_items: bool = False  # whether 7.0 is the item 7
    is_exact: bool = False  # whether the format or Save Release' header defines the layout
    may_have_title: bool = False  # whether the first basket could be a title
    scope_columns: list[int] = field(default_factory=list)  # within which ids may be unique
    has_scope_conflict: bool = False  # whether an id has several scope values in the sample
    errors: list[str] = field(default_factory=list)  # why the result is probably wrong
    warnings: list[str] = field(default_factory=list)  # why another layout could be right
    notes: list[str] = field(default_factory=list)  # what was skipped
    candidates: list[Candidate] = field(default_factory=list)

    @property
    def has_header(self) -> bool:
        return self.header_width > 0

    @property
    def first_data_row(self) -> int:
        return self.title_rows + self.has_header + self.annotation_rows

    @property
    def width(self) -> int:
        """The number of columns up to the last that has a name or a role."""
        used = (index + 1 for index, role in enumerate(self.roles) if role != "skip")
        return max(self.header_width or len(self.names), *used)

    @property
    def id_name(self) -> str:
        name = " / ".join(self.names[index] for index in self.get_columns("order"))
        return "Order" if name.startswith("Column ") else name

    @property
    def unknown_column(self) -> int | None:
        return self.names.index(UNKNOWN_ITEMS) if UNKNOWN_ITEMS in self.names else None

    def add_candidates(self, option: str, values: Mapping[str, Any]) -> None:
        """Offer alternative `values` of an option, by label."""
        self.candidates += [Candidate(label, option, value) for label, value in values.items()]

    def get_columns(self, role: str) -> list[int]:
        """Return the indices of the columns that have `role`."""
        return [index for index, column_role in enumerate(self.roles) if column_role == role]
