"""Split a cell that contains several items: `a; b`, `{a,b}` or a Python list `['a', 'b']`."""

from __future__ import annotations

import csv
import re
from collections import Counter
from itertools import repeat
from operator import contains

from .cell_types import CODE

_BRACKETS = re.compile(
    r"\[(.*)\]|\{(.*)\}|(?:frozenset\(\{|c?\((?=['\"]|\d+,(?: |\))|\)))(.*?)\}?\)", re.DOTALL
)
_STRING_LITERAL = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\"""")
_QUOTED_ITEM = re.compile(r'(?:^|(?<=[;|,\n])) *"(?:[^"]|"")*"')
_ESCAPE = re.compile(r"\\(?:u([\da-fA-F]{4})|x([\da-fA-F]{2})|(.))")


def split_items(cell: str, joiner: str) -> list[str]:
    """Return the items in `cell`. Lists are parsed, never evaluated."""
    cell = cell.strip()
    if joiner == "," and (brackets := _BRACKETS.fullmatch(cell)):
        cell = brackets[brackets.lastindex or 0]
        if cell.lstrip().startswith(("'", '"')):
            return [_decode_escapes("".join(texts)) for texts in _STRING_LITERAL.findall(cell)]
    if '"' not in cell or joiner == "\n":
        return cell.split(joiner)
    return next(csv.reader([" ".join(cell.splitlines())], delimiter=joiner, skipinitialspace=True))


def quote_item(name: str) -> str:
    """Quote `name` if `split_items` could split it with any detectable joiner."""
    if re.search(r'[;|,"]', name) or is_bracketed(name):
        return '"' + name.replace('"', '""') + '"'
    return name


def find_joiner(cells: list[str], *, allow_spaces: bool = True) -> tuple[str, float]:
    """Return the most likely joiner and the fraction of `cells` that contain it."""
    if not cells:
        return ";", 0
    if all(map(is_bracketed, cells)):
        return ",", 1
    masked = [_QUOTED_ITEM.sub("x", cell) if '"' in cell else cell for cell in cells]
    fractions = {j: sum(map(contains, masked, repeat(j))) / len(masked) for j in ";|\n,+/ "}
    # Item names often contain commas, and rarely the other three.
    joiner = max(";|\n,", key=lambda j: fractions[j] / (8 if j == "," else 1))
    if fractions[joiner]:
        return joiner, fractions[joiner]
    # These are joiners only between codes, or if the cells are combinations of fewer parts.
    for joiner in "+/ " if allow_spaces else "":
        parts = {part.strip() for cell in masked for part in cell.split(joiner)}
        are_codes = joiner == " " and all(len(part) == 1 or CODE.match(part) for part in parts)
        if fractions[joiner] and (are_codes or len(parts) < len(set(masked))):
            return joiner, fractions[joiner]
    return ";", 0


def has_repeated_parts(cells: list[str], joiner: str) -> bool:
    """Return whether splitting at `joiner` gives an item that occurs in different cells."""
    item_sets = ({item.strip() for item in split_items(cell, joiner)} for cell in set(cells))
    return max(Counter(item for items in item_sets for item in items).values(), default=0) > 1


def is_bracketed(cell: str) -> bool:
    return bool(_BRACKETS.fullmatch(cell))


def _decode_escapes(text: str) -> str:
    """Decode the backslash escapes of Python and JSON, including surrogate pairs."""
    decoded = _ESCAPE.sub(lambda match: match[3] or chr(int(match[1] or match[2], 16)), text)
    return decoded.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
