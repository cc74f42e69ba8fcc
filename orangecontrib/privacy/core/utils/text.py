"""Counts and lists of names, formatted for messages."""

from collections.abc import Callable, Sequence

import numpy as np


def format_count(count: int | np.integer, noun: str) -> str:
    """Format `count` with the singular or plural of `noun`, as in "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_list[Entry](
    entries: Sequence[Entry],
    limit: int,
    format_entry: Callable[[Entry], str] = str,
    separator: str = ", ",
) -> str:
    """Join the first `limit` entries and count the others, as in "a, b and 3 more"."""
    text = separator.join(map(format_entry, entries[:limit]))
    return f"{text} and {len(entries) - limit:,} more" if len(entries) > limit else text
