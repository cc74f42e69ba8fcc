"""Nested intervals for numbers and dates, split at round values near the median."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import pairwise

import numpy as np

from .generalization import Level

_MAX_DEPTH = 7
# How far from the median a rounder cut point may be, as a share of the interval's rows.
_MEDIAN_TOLERANCE = 0.15
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MIN_TIMESTAMP = datetime(1, 1, 1, tzinfo=UTC).timestamp()
_MAX_TIMESTAMP = datetime(9999, 12, 31, tzinfo=UTC).timestamp()

# Yields a number rounded down to successively smaller units.
type Rounder = Callable[[float], Iterator[float]]


def are_valid_timestamps(values: np.ndarray) -> bool:
    """Return whether all `values`, read as seconds since 1970, are in the years 1 to 9999."""
    return not ((values < _MIN_TIMESTAMP) | (values > _MAX_TIMESTAMP)).any()


def build_interval_levels(
    values: np.ndarray, counts: np.ndarray, k: int, is_time: bool = False
) -> list[Level]:
    """Return levels, finest first, for the sorted distinct `values` with their row `counts`.

    The outer intervals are open and the cut points are round, so that no label discloses one
    person's value. If `is_time`, the values must be valid timestamps.
    """
    rounder: Rounder = _round_timestamp if is_time else _round_number
    cumulative_counts = np.append(0, np.cumsum(counts))
    cut_points: list[float] = []
    levels = []
    # Intervals of k rows would minimize discernibility and force all other columns to "any".
    depth = math.ceil(math.log2(max(1, cumulative_counts[-1] / k)) / 2)
    for _ in range(min(max(depth, 2), _MAX_DEPTH)):
        edges = [0, *np.searchsorted(values, cut_points), len(values)]
        candidates = (
            _find_cut_point(values[start:stop], cumulative_counts[start : stop + 1], k, rounder)
            for start, stop in pairwise(edges)
        )
        if not (new_points := [point for point in candidates if point is not None]):
            break
        cut_points = sorted(cut_points + new_points)
        labels = _format_intervals(cut_points, is_time)
        indices = np.searchsorted(cut_points, values, side="right")
        levels.append(Level.from_known_values(f"{len(labels)} intervals", labels, indices))
    return levels[::-1]


def parse_interval(label: str, is_time: bool) -> tuple[float, float] | None:
    """Return the inclusive lower and exclusive upper bound, or None if `label` is no interval."""
    if label.startswith(("< ", "≥ ")):
        bounds = [None, label[2:]] if label[0] == "<" else [label[2:], None]
    else:
        bounds = list(label.split(" - "))
    parse_bound = _parse_timestamp if is_time else float
    try:
        low, high = bounds
        return parse_bound(low) if low else -math.inf, parse_bound(high) if high else math.inf
    except ValueError:
        return None


def _find_cut_point(
    values: np.ndarray, cumulative_counts: np.ndarray, k: int, rounder: Rounder
) -> float | None:
    """Return the roundest value near the median of `values` with `k` rows on each side."""
    row_count = cumulative_counts[-1] - cumulative_counts[0]
    left_counts = cumulative_counts[1:-1] - cumulative_counts[0]
    is_allowed = np.minimum(left_counts, row_count - left_counts) >= k
    if not is_allowed.any():
        return None
    imbalance = np.where(is_allowed, abs(left_counts / row_count - 0.5), np.inf)
    balanced = np.flatnonzero(imbalance <= max(_MEDIAN_TOLERANCE, imbalance.min()))
    low, high = float(values[balanced[0]]), float(values[balanced[-1] + 1])
    median = float(values[imbalance.argmin() + 1])
    if not math.isfinite(high) or not math.isfinite(median):
        return None
    for rounded_median, rounded_high in zip(rounder(median), rounder(high), strict=False):
        if rounded_median > low or rounded_high > low:
            return rounded_median if rounded_median > low else rounded_high
    return None


def _round_number(number: float) -> Iterator[float]:
    exact = Decimal(repr(number))
    for power in range(18, -19, -1):
        for unit in (Decimal(1).scaleb(power), Decimal(5).scaleb(power - 1)):
            yield float(math.floor(exact / unit) * unit)


def _round_timestamp(seconds: float) -> Iterator[float]:
    time = _convert_to_datetime(seconds)
    for months in (1200, 120, 60, 12, 6, 3, 1):
        year, month = divmod((12 * time.year + time.month - 1) // months * months, 12)
        yield datetime(max(year, 1), month + 1, 1, tzinfo=UTC).timestamp()
    for unit in (86400, 6 * 3600, 3600, 900, 60, 1):
        yield seconds // unit * unit


def _convert_to_datetime(seconds: float) -> datetime:
    # `fromtimestamp` rejects dates before 1970 on Windows.
    return _EPOCH + timedelta(seconds=seconds)


def _parse_timestamp(text: str) -> float:
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def _format_intervals(cut_points: Sequence[float], is_time: bool) -> list[str]:
    """Return the label of each interval, in the format of Orange's Discretize."""
    if is_time:
        length = 19 if any(point % 86400 for point in cut_points) else 10
        texts = [_convert_to_datetime(point).isoformat(" ")[:length] for point in cut_points]
    else:
        texts = [np.format_float_positional(point, trim="-") for point in cut_points]
    inner_labels = [f"{low} - {high}" for low, high in pairwise(texts)]
    return [f"< {texts[0]}", *inner_labels, f"≥ {texts[-1]}"]
