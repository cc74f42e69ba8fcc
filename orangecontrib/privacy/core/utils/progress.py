"""Progress callbacks.

A callback receives the completed fraction, from 0 to 1, and cancels the computation by raising.
"""

from collections.abc import Callable, Iterator, Sequence

type Progress = Callable[[float], None]


def ignore_progress(_fraction: float) -> None:
    """Default progress callback; does nothing."""


def iterate_with_progress[T](
    items: Sequence[T], progress: Progress, step: int = 500
) -> Iterator[T]:
    """Yield `items`, calling `progress` before each batch of `step` items."""
    for start in range(0, len(items), step):
        progress(start / len(items))
        yield from items[start : start + step]


def scale_progress(progress: Progress, start: float, end: float) -> Progress:
    """Return a callback that maps 0..1 to the subrange `start`..`end` of `progress`."""
    return lambda fraction: progress(start + (end - start) * fraction)


def scale_attempt_progress(progress: Progress, attempt_index: int, share: float) -> Progress:
    """Return a callback for one of an unknown number of attempts.

    Each attempt covers the fraction `share` of the range that the earlier attempts left.
    """
    remaining = (1 - share) ** attempt_index
    return scale_progress(progress, 1 - remaining, 1 - (1 - share) ** (attempt_index + 1))
