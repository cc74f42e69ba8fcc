"""Classify the text of a cell."""

from __future__ import annotations

import re
from enum import IntEnum
from functools import lru_cache

_PRESENT = re.compile(r"1|1\.0|true|t|yes|y|x|✓|✔|ja|oui|si|sí|sim|wahr|vrai|verdadero|vero|waar")
_ABSENT = re.compile(r"0|0\.0|false|f|no|n|nein|non|nee|não|falsch|faux|falso|onwaar|✗|✘|")
MISSING = {"?", "-", "–", "—", ".", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "\\n"}
_NUMBER = re.compile(r"[-+−]?(\d[\d., ]*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?(\d\d?|[a-z]{3})[-/.] ?\d{2,4}\b|\d\d?:\d\d"
    r"|\d\d? [a-z]{3,9},? \d{4}|[a-z]{3,9} \d\d?, \d{4}",
    re.IGNORECASE,
)
PRICE = re.compile(r"[-$€£¥ ]*\d[\d,. ]*[.,]\d\d?[ $€£¥]*$|[$€£¥] ?\d+$")
CODE = re.compile(r"[^\W\d]{0,12}[-_# ]?\d[-\d/_]*[A-Z]?$|(?=.*\d)[-\da-fA-F]{8,}$")
_SCIENTIFIC = re.compile(r"(?<!\S)(\d(?:[.,](\d+))?[Ee]\+(\d\d))(?!\S)")


class CellType(IntEnum):
    """Ordered from the most to the least restricted text."""

    FLAG = 0
    NUMBER = 1
    ALPHANUMERIC = 2
    TEXT = 3


@lru_cache(maxsize=50_000)
def classify_cell(cell: str) -> CellType:
    text = cell.lower()
    if _PRESENT.fullmatch(text) or _ABSENT.fullmatch(text) or text in MISSING:
        return CellType.FLAG
    if _NUMBER.fullmatch(text):
        return CellType.NUMBER
    return CellType.ALPHANUMERIC if re.search(r"\d", text) else CellType.TEXT


def parse_presence(cell: str) -> bool | None:
    """Return whether a flag or a quantity denotes a present item, or None for other text."""
    text = cell.lower()
    if classify_cell(cell) == CellType.FLAG:
        return bool(_PRESENT.fullmatch(text))
    if number := _NUMBER.fullmatch(text):
        return text[0] not in "-−" and any(digit.isdigit() and int(digit) for digit in number[1])
    return None


def strip_time(cell: str) -> str:
    """Return a date without its time of day."""
    return re.sub(r" ?T?\d\d?:\d\d.*", "", cell)


def describe_rounding(text: str, subject: str) -> list[str]:
    """Return an error, or none, for codes in `text` that a spreadsheet rounded to 2.02403E+13."""
    start = exponent.start() if (exponent := re.search(r"\+(?<=\d[Ee]\+)", text)) else len(text)
    numbers = _SCIENTIFIC.findall(text, max(0, start - 30), start + 100_000)
    if not numbers or any(len(decimals) >= int(power) for _, decimals, power in numbers):
        return []
    return [
        f"{subject} such as “{numbers[0][0]}” were rounded by a spreadsheet, so different ones "
        "have become the same. Export the file again, with that column as text."
    ]
