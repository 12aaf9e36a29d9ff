"""The shape that all signals share."""

from collections.abc import Mapping

Signal = Mapping[str, float]
"""A number for each path. A path that is left out has 0."""

Signals = dict[str, Signal]


def relative(signal: Signal) -> dict[str, float]:
    """As a share of the best file's value, so that requests and repositories can be compared."""
    best = max(signal.values(), default=0)
    return {path: value / best for path, value in signal.items()} if best > 0 else {}


def strongest(signal: Signal, count: int) -> list[str]:
    """Equals stand in the order of their paths."""
    return sorted(sorted(signal), key=signal.__getitem__, reverse=True)[:count]
