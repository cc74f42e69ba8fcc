"""Orange's .basket format: `milk, "eggs, large", bread=2 | class; meta  # comment`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

_EMPTY_BASKET = "# empty basket"  # The format itself cannot represent one.
_TOKEN = re.compile(r'\s*(?:(#.*)|"([^"]*)"([^,|;\t#]*)|((?:[^,|;\t#]|(?<=\S)#)+))')
_QUANTITY = re.compile(r"(.*?)\s*=\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")


def parse_lines(lines: Iterable[str]) -> Iterator[list[str]]:
    """Yield the items of each basket, without those whose quantity is 0 or less."""
    for line in map(str.strip, lines):
        if line == _EMPTY_BASKET:
            yield []
        elif line and not line.startswith(("#", "```")):
            yield _parse_items(line) if re.search(r'["#|;\t=\\]', line) else line.split(",")


def _parse_items(line: str) -> list[str]:
    items = []
    for _comment, quoted, after_quote, unquoted in _TOKEN.findall(line):
        quantity = _QUANTITY.fullmatch(after_quote or unquoted)
        if not quantity or float(quantity[2]) > 0:
            items.append(quoted or (quantity[1] if quantity else unquoted).replace('\\"', '"'))
    return items


def format_lines(names: list[str], baskets: Iterable[list[int]]) -> Iterator[str]:
    """Yield a line for each basket, which is a list of indices into `names`."""
    tokens = list(map(_quote_name, names))
    return (", ".join([tokens[item] for item in items]) or _EMPTY_BASKET for items in baskets)


def _quote_name(name: str) -> str:
    if '"' in name:
        return name.replace('"', '\\"')
    return f'"{name}"' if re.search(r"[,;|=#\\`]", name) else name
