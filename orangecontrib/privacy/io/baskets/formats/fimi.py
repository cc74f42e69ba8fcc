"""The FIMI format and SPMF's extensions of it: item names, utilities and sequences.

Items are separated by whitespace, and an empty line is an empty basket.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ....core.utils.errors import PrivacyError
from ....tables.cells import format_names

_COMMENT_PREFIXES = ("#", "%", "@", "```")
_UTILITIES = re.compile(r"(\d[\d ]*):-?[\d.]+:[-\d. ]+(:[\d. ]+)?\s*")  # items:total:utilities
_SEQUENCE = re.compile(r"(.* -1) +-2( +SUtility:\S+)?\s*")
_SEQUENCE_MARKUP = re.compile(r"<\d+>|\[[-\d.]+\]|(?<!\S)-1(?!\S)")  # times, utilities, separators


def has_signature(text: str) -> bool:
    """Return whether `text` has SPMF's metadata, or starts with utilities or sequences."""
    lines = _get_data_lines(text[:10_000])[:5]
    is_extended = all(_UTILITIES.fullmatch(line) or _SEQUENCE.fullmatch(line) for line in lines)
    return bool(lines and is_extended or re.search(r"(?m)^@(CONVERTED_FROM_|ITEM=)", text))


def is_csv(text: str, separator: str) -> bool:
    """Return whether half of the lines of a .dat file have a comma, a semicolon or a bar."""
    lines = _get_data_lines(text[:20_000])
    return separator not in " \t" and sum(separator in n for n in lines) * 2 >= len(lines) > 0


def _get_data_lines(text: str) -> list[str]:
    return [n for n in text.splitlines() if n.strip() and not n.startswith(_COMMENT_PREFIXES)]


def parse_lines(lines: Iterable[str]) -> Iterator[list[str]]:
    """Yield the items of each line. A sequence is one basket of all its items."""
    names: dict[str, str] = {}
    for line in lines:
        if line.startswith("@ITEM="):
            number, _, name = line.removeprefix("@ITEM=").partition("=")
            names[number] = name.strip()
        elif not line.startswith(_COMMENT_PREFIXES):
            if ":" in line and (match := _UTILITIES.fullmatch(line)):
                line = match[1]
            elif "-2" in line and (match := _SEQUENCE.fullmatch(line)):
                line = _SEQUENCE_MARKUP.sub(" ", match[1])
            yield [names.get(item, item) for item in line.split()] if names else line.split()


def format_lines(names: list[str], baskets: Iterable[list[int]]) -> Iterator[str]:
    """Yield a line for each basket, which is a list of indices into `names`."""
    if invalid := [name for name in names if " " in name]:
        raise PrivacyError(
            f"A .dat file cannot hold names with spaces, such as {format_names(invalid[:1])}. "
            "Save as CSV."
        )
    for items in baskets:
        line = " ".join([names[item] for item in items])
        yield " " + line if line.startswith(_COMMENT_PREFIXES) else line
