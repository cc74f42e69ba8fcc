"""Locate the rules in a table from Associate, arules or mlxtend, or typed by hand."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd
from Orange.data import ContinuousVariable, Domain, StringVariable, Table, Variable
from Orange.data.util import get_unique_names_duplicates

from ..core.rules.parsing import Vocabulary
from ..core.utils.errors import PrivacyError
from .data import format_column

ANTECEDENT, CONSEQUENT, ITEMSET = "Antecedent", "Consequent", "Itemset"

_ANTECEDENT_NAMES = (
    "antecedent lhs if left leftside lefthandside premise condition body when from cause source"
)
_CONSEQUENT_NAMES = (
    "consequent rhs then right rightside righthandside conclusion consequence head to effect target"
)
# Arrows in order of precedence. Names such as "income=>50K" contain the last kind.
_ARROWS = (
    re.compile(r"(?<=\})\s*=>\s*(?=\{)"),
    re.compile(r"\s+(?:={1,3}|[-–—]{1,3})>\s+|\s*[→⇒⟶⟹➔➜➡]\ufe0f?\s*"),
    re.compile(r"(?i),?\s+(?:then|implies)\s+"),
    re.compile(r"\s*(?<![-–—<])[-–—]{1,3}>\s*"),
    re.compile(r"\s*(?<![=<])={1,3}>\s*"),
)
_REVERSED_ARROW = re.compile(r"\s+(?:<--?|<==)\s+|\s*[←⇐⟵]\s*")
_RULE_PREFIX = re.compile(r"(?i)^(?:[-*•] +|\d+[.)] +|(?:r|rule) ?\d+ ?[:.] +)?(?:(?:if|when) +)?")
_MEASURE = r"(?:[a-zA-Z. ]+[=:] ?)?\d[\d.]* ?%?"
_NAMED_MEASURE = r"(?i:sup(?:p|port)?|conf(?:idence)?|lift) ?[=:] ?\d[\d.]* ?%?"
_TRAILING_MEASURES = re.compile(
    rf"(?<![=,\s])\s+(?:[(\[](?:{_MEASURE}(?:[,;/] ?{_MEASURE})+|{_NAMED_MEASURE})[)\]]"
    rf"|{_NAMED_MEASURE}(?:[,; ]+{_NAMED_MEASURE})*)$"
)
_MAX_TITLE_ROWS = 10
_MAX_UNNAMED_COLUMNS = 20
_DELIMITER_ADVICE = "Open the file with CSV File Import and set the delimiter, or use read_rules."


def _normalize_name(name: str) -> str:
    """Return "antecedent" for names such as "Antecedents" and "antecedent_items"."""
    letters = "".join(filter(str.isalpha, name.casefold()))
    return re.sub(r"(?<!frequent)(?<=.)(itemset|item)s?$", "", letters).removesuffix("s")


def _find_named_columns(names: Sequence[str]) -> list[int]:
    """Return the indices of the two, one or no columns whose names denote rules."""
    keys = list(map(_normalize_name, names))

    def find_first(candidates: str) -> list[int]:
        matches = [key for key in map(_normalize_name, candidates.split()) if key in keys]
        return [keys.index(key) for key in matches[:1]]

    sides = find_first(_ANTECEDENT_NAMES) + find_first(_CONSEQUENT_NAMES)
    if len(sides) == 2:
        return sides
    single = find_first("rule associationrule itemset frequentitemset")
    return single or (find_first("item") if "support" in keys else [])


def _get_variables(table: Table) -> list[Variable]:
    return [*table.domain.variables, *table.domain.metas]


def _get_texts(table: Table, variable: Variable) -> np.ndarray:
    if variable.is_continuous:
        return np.array(format_column(table, variable), dtype=object)
    column = table.get_column(variable)
    if variable.is_discrete:
        codes = np.nan_to_num(column.astype(float), nan=-1).astype(int)
        return np.array([*variable.values, ""], dtype=object)[codes]
    if pd.api.types.infer_dtype(column, skipna=False) == "string":
        return column
    return np.array(["" if pd.isna(cell) else str(cell) for cell in column], dtype=object)


def get_rule_texts(table: Table) -> dict[str, np.ndarray]:
    """Return the cells of the columns whose names denote rules, by column name."""
    columns = _get_variables(table)
    return {
        columns[index].name: _get_texts(table, columns[index])
        for index in _find_named_columns([v.name for v in columns])
    }


def is_verbatim(table: Table) -> bool:
    """Return whether the text is exactly as Associate or Mine Rules writes it."""
    names = {variable.name for variable in _get_variables(table)}
    return {ANTECEDENT, CONSEQUENT, "Coverage"} <= names or {ITEMSET, "Support"} <= names


def normalize_rules_table(table: Table) -> Table:
    """Return `table` without empty rows and without title rows above its header."""
    if table.is_sparse():
        raise _create_no_rules_error()
    columns = _get_variables(table)
    named = _find_named_columns([variable.name for variable in columns])
    for index in named:
        _check_lost_rows(table, columns[index])
    if len(named) < 2:
        head = table[:_MAX_TITLE_ROWS]
        first_rows = list(zip(*(_get_texts(head, variable) for variable in columns), strict=True))
        if any(len(_find_named_columns(row)) > len(named) for row in first_rows) or (
            named and any(_find_named_columns(row) for row in first_rows)
        ):
            cells = zip(*(_get_texts(table, variable) for variable in columns), strict=True)
            return table_from_cells(list(cells))
    if not named:
        return table
    is_filled = np.zeros(len(table), dtype=bool)
    for index in named:
        is_filled |= _get_texts(table, columns[index]) != ""
        if is_filled.all():
            return table
    return table[is_filled]


def _check_lost_rows(table: Table, variable: Variable) -> None:
    """Refuse a column whose first two rules File read as its values and its attributes."""
    has_lost_values = False
    if variable.is_discrete:
        codes = table.get_column(variable).astype(float)
        is_unknown = np.isnan(codes)
        has_lost_values = is_unknown.any() and len(set(codes[~is_unknown])) < len(variable.values)
    if variable.attributes or has_lost_values:
        raise PrivacyError(
            "The File widget took the first rules for header rows, so rules are missing. "
            "Open the file with CSV File Import, or use read_rules."
        )


def find_header_row(rows: Sequence[Sequence[str]]) -> int | None:
    """Return the index of the header. It is never below a rule, which would then be skipped."""
    header = None
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        if len(named := _find_named_columns(row)) == 2:
            return index
        if any(len(split_rule(cell)) == 2 for cell in row):
            break
        header = index if named else header  # An earlier match is a title, such as "Rules".
    return header


def table_from_cells(rows: Sequence[Sequence[str]]) -> Table:
    """Convert rows of text to a table of rules. Rows above the header are skipped."""
    if (start := find_header_row(rows)) is None:
        raise PrivacyError(
            "No header names the rules. Put Antecedent and Consequent above the two columns, "
            "or write each rule with an arrow, as in a, b -> c."
        )
    # Concatenated files repeat the header, and Markdown puts dashes below it.
    body = (row for row in rows[start:] if row != rows[start] and "".join(row).strip("-:"))
    cells = np.array(list(zip_longest(rows[start], *body, fillvalue="")), dtype=object)
    names, sides = cells[:, 0].tolist(), _find_named_columns(rows[start])
    columns = cells[:, 1:][:, (cells[sides, 1:] != "").any(axis=0)]
    unique_names = get_unique_names_duplicates([name or "Column" for name in names])
    numbers, texts = {}, {}
    for index, (name, column) in enumerate(zip(unique_names, columns, strict=True)):
        values = _parse_numbers(column)
        if index in sides or (np.isnan(values) & (column != "")).any():
            texts[name] = column
        elif names[index] and (not len(column) or any(column)):
            numbers[name] = np.where(np.isinf(values), np.nan, values)  # Orange rejects infinity.
    domain = Domain(list(map(ContinuousVariable, numbers)), metas=list(map(StringVariable, texts)))
    x = np.column_stack([np.empty((columns.shape[1], 0)), *numbers.values()])
    return Table.from_numpy(domain, x, metas=np.column_stack(list(texts.values())))


def _parse_numbers(texts: np.ndarray) -> np.ndarray:
    decimals = pd.Series(texts, dtype=object).str.replace(",", ".")
    return pd.to_numeric(decimals, errors="coerce").to_numpy(dtype=float)


def get_measure(table: Table, name: str) -> np.ndarray | None:
    """Return the column `name`, in any letter case, of a normalized table of rules."""
    for variable in _get_variables(table):
        if variable.name.strip().casefold() == name.casefold():
            if variable.is_continuous:
                return table.get_column(variable).astype(float)
            return _parse_numbers(_get_texts(table, variable))
    return None


def get_side_texts(table: Table, vocabulary: Vocabulary) -> tuple[np.ndarray, np.ndarray]:
    """Return the text of each antecedent and consequent. An itemset has no antecedent."""
    columns = _get_variables(table)
    selected = [
        columns[index] for index in _find_named_columns([variable.name for variable in columns])
    ]
    selected = selected or _find_unnamed_columns(table, vocabulary)
    if len(selected) == 2:
        left, right = _get_texts(table, selected[0]), _get_texts(table, selected[1])
        if not is_verbatim(table) and (is_empty := left == "").any():
            raise PrivacyError(f"The rule in row {is_empty.argmax() + 1:,} has no antecedent.")
        return left, right
    texts = _get_texts(table, selected[0])
    if _normalize_name(selected[0].name) in ("item", "itemset", "frequentitemset"):
        return np.full(len(texts), "", dtype=object), texts
    sides = np.empty((2, len(texts)), dtype=object)
    for row, text in enumerate(texts):
        if len(parts := split_rule(text)) != 2:
            raise PrivacyError(
                f"“{text[:60]}” in row {row + 1:,} is no rule. A rule has one arrow, as in "
                "{a,b} => {c}."
                + (f" {_DELIMITER_ADVICE}" if text.count("{") > text.count("}") else "")
            )
        sides[:, row] = parts
    return sides[0], sides[1]


def split_rule(text: str) -> list[str]:
    """Split a typed rule at its arrows, antecedent first. Numbering and measures are removed."""
    text = _TRAILING_MEASURES.sub("", _RULE_PREFIX.sub("", text.strip()))
    if len(parts := _REVERSED_ARROW.split(text)) > 1:
        return parts[::-1]
    return next((parts for arrow in _ARROWS if len(parts := arrow.split(text)) > 1), [text])


def _find_unnamed_columns(table: Table, vocabulary: Vocabulary) -> list[Variable]:
    """Return the column whose cells have arrows. Which column is which side is never guessed."""
    columns = [variable for variable in _get_variables(table) if not variable.is_continuous]
    if len(_get_variables(table)) > _MAX_UNNAMED_COLUMNS:
        raise _create_no_rules_error()
    head = table[:_MAX_TITLE_ROWS]
    lines = [text for v in _get_variables(table) for text in (v.name, *_get_texts(head, v))]
    if any(len(_find_named_columns(re.split(r"[;,\t|]", line))) == 2 for line in lines):
        raise PrivacyError(
            f"The header of the rules was not split into columns. {_DELIMITER_ADVICE}"
        )
    if not len(table):
        raise _create_no_rules_error()

    def has_arrow(text: str) -> bool:
        return any(arrow.search(text) for arrow in _ARROWS[:2])

    selected = [v for v in columns if all(map(has_arrow, _get_texts(head, v)))][:1]

    def starts_with_item(text: str) -> bool:
        token = text.strip("{} ").partition(",")[0]
        return "=" in token.strip("<=>≥≤") or token in (item.label for item in vocabulary.items)

    if not selected and len(columns) == 2:
        first_cells = [_get_texts(head, variable) for variable in columns]
        if all(any(map(starts_with_item, texts)) for texts in first_cells):
            selected = columns
    if not selected:
        raise _create_no_rules_error()
    if any(starts_with_item(v.name) or has_arrow(v.name) for v in selected):
        raise PrivacyError(
            f"The first rule, “{selected[0].name[:60]}”, was taken for the header. Add a line "
            f"above it that says {'Antecedent and Consequent' if len(selected) == 2 else 'Rule'}."
        )
    if len(selected) == 2:
        raise PrivacyError(
            f"It is not clear which of “{selected[0].name}” and “{selected[1].name}” is the "
            "condition of the rules. Name the columns Antecedent and Consequent."
        )
    return selected


def _create_no_rules_error() -> PrivacyError:
    return PrivacyError(
        "This table holds no rules: it has no columns Antecedent and Consequent. If it is the "
        "Matching Data of Association Rules, double-click the link and connect Rules instead. "
        "If it is from a file, make the header its first line."
    )
