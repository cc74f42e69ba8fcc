"""Typed or printed lists: `- a, b`, `1. a, b`, `T1: a, b`, `{a, b}`, `['a', 'b']`, `('a',)`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ..joined import split_items

_PREFIX = re.compile(r" *(?:[-*•–]|\d+[.)]|([^\W\d]{0,12} ?#?\d+) ?:) +(?=[^\s,;|])")
_LIST = re.compile(r"""[\[ ]*(\[[^\[\]]*\]|\{[^{}]*\}|\((?:['"]|\d+,).*\)|\(\)|'.*')[\], ]*""")


def has_signature(text: str) -> bool:
    """Return whether nearly all lines of `text` have a list prefix or are in brackets."""
    lines = [line for line in map(str.strip, text[:20_000].splitlines()) if line.strip("[] ")]
    match_count = sum(bool(_PREFIX.match(line) or _LIST.fullmatch(line)) for line in lines)
    return match_count >= max(2, 0.7 * len(lines))


def parse_lines(lines: Iterable[str]) -> Iterator[list[str]]:
    """Yield the items of each line, after its label (such as T1) if it has one."""
    for line in map(str.strip, lines):
        prefix = _PREFIX.match(line)
        text = line[prefix.end() :] if prefix else line
        if literal := _LIST.fullmatch(text):
            text = f"[{literal[1]}]" if literal[1][0] == "'" else literal[1]
        joiner = "," if literal else next((mark for mark in "\t;|" if mark in text), ",")
        items = [] if text in ("[", "]") else split_items(text, joiner)
        yield [prefix[1], *items] if prefix and prefix[1] else items
