"""The comment lines at the start of a file of randomized baskets.

Support estimates depend on the randomization parameters and on the full set of items. Each line
is one text cell, so it survives a re-save in a spreadsheet and is valid in every format.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import compress, takewhile
from typing import NamedTuple

import numpy as np

from ...tables.baskets import Baskets

RANDOMIZATION_PREFIX = "# Randomization: "
_UNUSED_ITEM_PREFIX = "# Item in no basket: "


class Metadata(NamedTuple):
    randomization: str = ""
    unused_items: tuple[str, ...] = ()


def format_metadata(baskets: Baskets) -> list[str]:
    """Return the comment lines, of which there are none for data that is not randomized."""
    if not baskets.randomization:
        return []
    is_unused = np.bincount(baskets.matrix.indices, minlength=len(baskets.names)) == 0
    unused = (_UNUSED_ITEM_PREFIX + name for name in compress(baskets.names, is_unused))
    return [RANDOMIZATION_PREFIX + baskets.randomization, *unused]


def parse_metadata(lines: Iterable[str]) -> Metadata:
    """Parse the leading lines that `format_metadata` wrote, and stop after them."""
    remaining = map(str.strip, lines)
    if not (first_line := next(remaining, "")).startswith(RANDOMIZATION_PREFIX):
        return Metadata()
    unused = takewhile(lambda line: line.startswith(_UNUSED_ITEM_PREFIX), remaining)
    names = tuple(line.removeprefix(_UNUSED_ITEM_PREFIX) for line in unused)
    return Metadata(first_line.removeprefix(RANDOMIZATION_PREFIX), names)
