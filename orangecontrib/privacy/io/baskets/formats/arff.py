"""Weka's ARFF format, dense and sparse. SciPy's reader supports neither sparse rows nor strings.

A numeric attribute, or one with values such as t and f, is an item. Any other nominal attribute
gives items such as `total=high`. String and date attributes and numeric ids are skipped.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import NamedTuple

from ....core.utils.errors import PrivacyError
from ..cell_types import CellType, classify_cell, parse_presence
from ..column_names import is_key_name

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
_MAX_WEIGHT = 1_000_000


class _Attribute(NamedTuple):
    name: str
    kind: str  # "item", "nominal" or "skipped"
    default: str  # the value of an attribute that a sparse row omits

    def get_item(self, value: str) -> str:
        """Return the item that `value` denotes, or "" for none."""
        if self.kind == "item":
            return self.name if parse_presence(value) else ""
        return f"{self.name}={value}" if self.kind == "nominal" and value != "?" else ""


def has_signature(text: str) -> bool:
    return bool(re.match(r"(?i)(?:%.*+|\s)*+@relation\s", text))


def parse_lines(lines: Iterable[str]) -> Iterator[list[str]]:
    """Yield the items of each instance, as many times as its weight."""
    attributes: list[_Attribute] = []
    default_items: dict[int, str] | None = None  # None until the line @data
    for number, line in enumerate(lines, 1):
        tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
        try:
            if tokens and default_items is not None:
                yield from _parse_instance(tokens, attributes, default_items)
            elif tokens and tokens[0].lower() == "@attribute":
                attributes.append(_parse_attribute(*map(_unquote_token, tokens[1:])))
            elif tokens and tokens[0].lower() == "@data":
                items = (attribute.get_item(attribute.default) for attribute in attributes)
                default_items = {index: item for index, item in enumerate(items) if item}
        except (ValueError, IndexError, TypeError):
            raise PrivacyError(
                f"Line {number:,} is not valid ARFF: it must match the declared attributes, and a "
                f"weight must be a whole number up to {_MAX_WEIGHT:,}."
            ) from None


def _parse_attribute(name: str, type_name: str, *values: str) -> _Attribute:
    if type_name == "{":
        is_flag = all(classify_cell(value) == CellType.FLAG for value in values[:-1])
        is_flag = is_flag and any(map(parse_presence, values[:-1]))
        # An omitted value is the first one, unless that would put the item in every basket.
        return _Attribute(
            name, "item" if is_flag else "nominal", "?" if values[1:] == ("}",) else values[0]
        )
    if type_name.lower() == "relational":
        raise PrivacyError(f"The ARFF attribute “{name}” is relational, which is not supported.")
    is_quantity = type_name.lower() in ("numeric", "real", "integer") and not is_key_name(name)
    return _Attribute(name, "item" if is_quantity else "skipped", "0")


def _parse_instance(
    tokens: list[str], attributes: list[_Attribute], default_items: dict[int, str]
) -> Iterator[list[str]]:
    weight = 1.0
    if len(tokens) > 3 and tokens[-3] == "{":
        tokens, weight = tokens[:-3], float(tokens[-2])
    if not (weight.is_integer() and 0 <= weight <= _MAX_WEIGHT):
        raise ValueError(weight)
    indices = map(int, tokens[1:-1:2]) if tokens[0] == "{" else range(len(attributes))
    values = zip(indices, tokens[2:-1:2] if tokens[0] == "{" else tokens, strict=True)
    items = default_items | {
        i: attributes[i].get_item(_unquote_token(value)) for i, value in values
    }
    return repeat(list(filter(None, items.values())), int(weight))


def _unquote_token(token: str) -> str:
    return re.sub(r"\\(['\"%\\])", r"\1", token[1:-1]) if token[0] in "'\"" else token
