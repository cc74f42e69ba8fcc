"""Matching of the names in a release with those in the original, as people retype them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from ..utils.names import find_nearest_names, fold_name, is_misspelling

# Beside a digit, a hyphen or period is a sign, a range or a decimal point.
_WORD_SEPARATOR = re.compile(r"_|(?<!\d)[-.](?!\d)")


def match_names(names: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    """Map each of `names` that is another spelling of exactly one of `known` to that name.

    Spellings may differ in letter case, spaces and word separators. A misspelling is matched only
    with a known name that `names` otherwise lack.
    """
    unmatched = sorted(set(names).difference(known))
    matches: dict[str, str] = {}
    for get_key in (fold_name, _remove_separators) if unmatched else ():
        key_counts = Counter(map(get_key, known))
        by_key = {get_key(name): name for name in known if key_counts[get_key(name)] == 1}
        matches |= {name: by_key[get_key(name)] for name in unmatched if get_key(name) in by_key}
        unmatched = [name for name in unmatched if get_key(name) not in key_counts]
    missing = sorted(set(known).difference(names, matches.values())) if unmatched else []
    for name, (index, _) in zip(unmatched, find_nearest_names(unmatched, missing), strict=True):
        if index >= 0 and is_misspelling(name, missing[index]):
            matches[name] = missing[index]
    return matches


def _remove_separators(name: str) -> str:
    return _WORD_SEPARATOR.sub("", fold_name(name))
