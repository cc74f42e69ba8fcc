"""Escape, normalize and format the text of cells."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime, time

from ..core.utils.text import format_list

# Text that a spreadsheet evaluates. Leading apostrophes match, so that escaping is reversible.
_FORMULA = re.compile(r"'*(?:[=@]|[+-](?![\d.]*\Z))")
_INVISIBLE = dict.fromkeys([*range(32), 0x7F, 0x200B, 0xFEFF], " ")


def unescape_cell(raw: str) -> str:
    """Strip surrounding whitespace and the apostrophe that `escape_formula` adds."""
    text = raw.strip()
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text


def escape_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return "'" + text.lstrip() if _FORMULA.match(text.lstrip()) else text


def escape_apostrophe(text: str) -> str:
    """Escape a leading apostrophe that `unescape_cell` would otherwise remove."""
    return escape_formula(text) if text[:1] == "'" else text


def normalize_text(text: str) -> str:
    """Return `text` in Unicode form NFC, with runs of whitespace and controls as one space."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def format_value(value: object) -> str:
    """Format `value` as a spreadsheet displays it."""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else str(value)


def format_names(names: Sequence[str], limit: int = 4) -> str:
    """Format up to `limit` quoted and truncated names for a message."""
    return format_list(names, limit, lambda n: f"“{n if len(n) <= 40 else n[:39] + '…'}”")
