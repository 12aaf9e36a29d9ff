"""The fitted models. `python -m benchmarks.fit` writes their weights."""

import json
import math
from collections.abc import Mapping
from functools import cache
from operator import mul
from typing import Literal, TypeVar

from configs.data_files import DATA

WEIGHTS = DATA / "ranking" / "weights.json"

Stage = Literal[
    "terms",
    "opening",
    "commits",
    "patterns",
    "final",
    "no_history",
    "semantic",
    "files",
    "located",
    "missing",
]
Features = dict[str, float]
_Key = TypeVar("_Key")


class FittedModel:
    """A weighted sum of named signals, plus one layer of rectified units that lets a signal depend on the request."""

    def __init__(self, signals: list[str], weights: list[float], units: list[list[float]]) -> None:
        """Each unit is its output weight, its bias, and a weight for each signal."""
        self._signals, self._weights = signals, weights
        self._units = [(output, bias, rest) for output, bias, *rest in units]

    def score(self, features: Features) -> float:
        values = [features.get(signal, 0.0) for signal in self._signals]
        total: float = sum(map(mul, self._weights, values))
        for output, bias, weights in self._units:
            total += output * max(bias + sum(map(mul, weights, values)), 0)
        return total

    def chance(self, features: Features) -> float:
        """For a model that was fitted to yes or no."""
        return 1 / (1 + math.exp(-max(self.score(features), -30)))

    def chances(self, rows: Mapping[_Key, Features]) -> dict[_Key, float]:
        """Each row's own chance, largest first."""
        return dict(sorted(((key, self.chance(row)) for key, row in rows.items()), key=lambda pair: -pair[1]))

    def shares(self, rows: Mapping[_Key, Features]) -> dict[_Key, float]:
        """Each row's share of the belief, largest first. Equal rows keep their order."""
        scores = {key: self.score(features) for key, features in rows.items()}
        best = max(scores.values(), default=0)
        odds = {key: math.exp(score - best) for key, score in scores.items()}
        total = sum(odds.values())
        return {key: odds[key] / total for key in sorted(odds, key=lambda key: -odds[key])}


@cache
def fitted_model(stage: Stage) -> FittedModel:
    stored = _weights()[stage]
    return FittedModel(stored["signals"], stored["weights"], stored["units"])


def forget_weights() -> None:
    """For a program that has just written new ones."""
    fitted_model.cache_clear()
    _weights.cache_clear()


@cache
def _weights() -> dict[str, dict]:  # type: ignore[type-arg]
    return dict(json.loads(WEIGHTS.read_text(encoding="utf-8")))


# The shape that all signals share.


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
