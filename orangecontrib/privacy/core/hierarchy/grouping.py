"""Automatic grouping by code prefix or by interval. The result maps values to group paths."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cache
from itertools import batched, pairwise
from math import floor, inf
from typing import NamedTuple

from ..utils.errors import PrivacyError
from .tree import Groups, Node, find_cycle

_NUMBER = re.compile(r"(?:(?<![\w.])-)?\d+(?:\.\d+)?(?:e[+-]?\d+)?")
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_AT_MOST = re.compile(r"<=|≤|up to|or (less|under|younger)|and under", re.IGNORECASE)
_BELOW = re.compile(r"<|under|below|less", re.IGNORECASE)
_ABOVE = re.compile(r"[>≥]|\d\s*\+|over|above|more|older", re.IGNORECASE)


class _Interval(NamedTuple):
    low: str  # a bound is empty if the interval is open on that side
    high: str
    high_operator: str = "≤"

    @property
    def sort_key(self) -> tuple[float, float]:
        return float(self.low or -inf), float(self.high or inf)


def group_by_prefix(values: Sequence[str], lengths: Sequence[float]) -> dict[str, Groups]:
    """Group codes by prefix: with `lengths` 1 and 3, E11.9 is in E* and E11*."""
    levels = _validate_levels(lengths, integers=True)

    @cache
    def build_path(prefix: str) -> Groups:
        return tuple(f"{prefix[:length].upper()}*" for length in levels if length <= len(prefix))

    return {value: build_path(value.strip()[: levels[-1]]) for value in values}


def group_by_interval(values: Sequence[str], steps: Sequence[float]) -> dict[str, Groups]:
    """Group ordered values. A step is an interval width for numbers, or else a count of values."""
    return (_group_by_width if are_numbers(values) else _group_neighbours)(values, steps)


def break_cycles(paths: Mapping[str, Groups]) -> Mapping[str, Groups]:
    """Return `paths`, with repeated group names qualified by their parents if they form a cycle."""
    if not find_cycle(Node("", path, value) for value, path in paths.items()):
        return paths
    # Only the outermost use of a name is kept, so that every edge leads to a deeper level.
    min_depths = dict.fromkeys(paths, -1)
    for path in paths.values():
        for depth, name in enumerate(path):
            min_depths[name] = min(depth, min_depths.get(name, depth))
    renamed = {
        path: tuple(
            name if min_depths[name] == depth else f"{name} ({' › '.join(path[:depth]) or 'group'})"
            for depth, name in enumerate(path)
        )
        for path in set(paths.values())
    }
    return {value: renamed[path] for value, path in paths.items()}


def are_numbers(values: Sequence[str]) -> bool:
    """Return whether `values` are plain numbers, apart from a few words such as "unknown"."""
    with_digits = list(filter(_NUMBER.search, values))
    return 2 * len(with_digits) > len(values) and all(map(_is_number, with_digits))


def are_ordered(values: Sequence[str]) -> bool:
    """Return whether most `values` are numbers or intervals, as opposed to codes or words."""
    candidates = (value for value in values if not re.match(r"[^\W\d]|0\d", value))
    return 2 * sum(_parse_interval(value) is not None for value in candidates) > len(values)


def propose_widths(values: Sequence[str]) -> list[str]:
    """Return two round, nested widths that split the numbers in `values` into a few intervals."""
    numbers = [Decimal(value) for value in values if _is_number(value)]
    spread = max(numbers) - min(numbers)
    unit = Decimal(10) ** (spread / 2).adjusted() if spread else Decimal(1)
    width = unit if spread < 10 * unit else 2 * unit
    return [f"{step.normalize():f}" for step in (width, 2 * width)]


def _group_by_width(values: Sequence[str], widths: Sequence[float]) -> dict[str, Groups]:
    """Group numbers into intervals of the given `widths`. Other values get no group."""
    steps = [Decimal(str(width)) for width in _validate_levels(widths, nested=True)][::-1]
    numbers = {value: Decimal(value) for value in values if _is_number(value)}
    are_integers = all(number == floor(number) for number in (*numbers.values(), *steps))

    def format_interval(number: Decimal, step: Decimal) -> str:
        low = floor(number / step) * step
        high = low + step - are_integers
        return f"{low.normalize():f} - {high.normalize():f}"

    @cache
    def build_path(index: int) -> Groups:
        """The widths nest, so the `index` of the narrowest interval determines the others."""
        return tuple(format_interval(index * steps[-1], step) for step in steps)

    ordered = sorted(numbers, key=numbers.__getitem__)
    return {value: build_path(floor(numbers[value] / steps[-1])) for value in ordered}


def _group_neighbours(values: Sequence[str], sizes: Sequence[float]) -> dict[str, Groups]:
    """Group runs of consecutive values, with one level for each run length in `sizes`.

    If most values are intervals, they are sorted and the rest, such as "unknown", get no group.
    Otherwise `values` are taken in the given order.
    """
    intervals = {value: interval for value in values if (interval := _parse_interval(value))}
    if 2 * len(intervals) > len(values):
        values = sorted(intervals, key=lambda value: intervals[value].sort_key)
    else:
        intervals = {}
    share_bounds = bool(intervals) and all(
        intervals[lower].high == intervals[upper].low for lower, upper in pairwise(values)
    )
    paths: dict[str, Groups] = dict.fromkeys(values, ())
    for size in _validate_levels(sizes, integers=True, nested=True)[::-1]:
        for run in batched(values, size):
            if len(run) > 1:
                name = f"{run[0]} to {run[-1]}"
                if intervals:
                    name = _format_union(intervals[run[0]], intervals[run[-1]], share_bounds)
                if name not in paths[run[0]]:
                    paths.update({value: (*paths[value], name) for value in run})
    return paths


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text)) and abs(float(text)) < 1e25


def _parse_interval(value: str) -> _Interval | None:
    numbers = _NUMBER.findall(_THOUSANDS_SEPARATOR.sub("", value.replace("−", "-")))
    if len(numbers) != 1:
        return _Interval(numbers[0], numbers[1]) if len(numbers) == 2 else None
    if operator := "≤" if _AT_MOST.search(value) else "<" if _BELOW.search(value) else "":
        return _Interval("", numbers[0], operator)
    return _Interval(numbers[0], "" if _ABOVE.search(value) else numbers[0])


def _format_union(first: _Interval, last: _Interval, share_bounds: bool) -> str:
    if first.low:
        return f"{first.low} - {last.high}" if last.high else f"≥ {first.low}"
    if not last.high:
        return "any"
    # Discretize writes "< 30", "30 - 40", "≥ 40"; people write "< 30", "30-39", "40+".
    return f"{first.high_operator if share_bounds else '≤'} {last.high}"


def _validate_levels(sizes: Sequence[float], integers: bool = False, nested: bool = False) -> list:
    """Return the distinct `sizes` in ascending order. If `nested`, each must divide the next."""
    if not sizes or not all(0 < size < 1e15 and (not integers or size % 1 == 0) for size in sizes):
        raise PrivacyError(f"Enter one or more {'whole ' * integers}numbers above 0.")
    ordered = sorted({int(size) if integers else size for size in sizes})
    for small, large in pairwise(ordered):
        if nested and Decimal(str(large)) % Decimal(str(small)):
            raise PrivacyError(f"Levels must nest, but {large:g} is not a multiple of {small:g}.")
    return ordered
