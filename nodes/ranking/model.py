"""The fitted models. `python -m benchmarks.fit` writes their weights."""

import json
import math
from collections.abc import Mapping
from functools import cache
from itertools import repeat
from operator import mul
from typing import Literal, TypeVar

from configs.data_files import DATA

WEIGHTS = DATA / "ranking" / "weights.json"

Stage = Literal["terms", "opening", "commits", "patterns", "final", "no_history", "semantic"]
Features = dict[str, float]
_Key = TypeVar("_Key")


class Model:
    """A weighted sum of named signals, plus one layer of rectified units that lets a signal depend on the request."""

    def __init__(self, signals: list[str], weights: list[float], units: list[list[float]]) -> None:
        """Each unit is its output weight, its bias, and a weight for each signal."""
        self._signals, self._weights = signals, weights
        self._units = [(output, bias + math.hypot(*rest) ** 2 / 2, tuple(rest)) for output, bias, *rest in units]

    def score(self, features: Features) -> float:
        values = tuple(map(features.get, self._signals, repeat(0.0)))
        total: float = sum(map(mul, self._weights, values))
        squared = math.hypot(*values) ** 2
        for output, offset, weights in self._units:
            # 2(w·x) = |w|² + |x|² - |w - x|², and `dist` is several times quicker than a sum of products.
            if (activation := offset + (squared - math.dist(weights, values) ** 2) / 2) > 0:
                total += output * activation
        return total

    def shares(self, rows: Mapping[_Key, Features]) -> dict[_Key, float]:
        """Each row's share of the belief, largest first. Equal rows keep their order."""
        scores = {key: self.score(features) for key, features in rows.items()}
        best = max(scores.values(), default=0)
        odds = {key: math.exp(score - best) for key, score in scores.items()}
        total = sum(odds.values())
        return {key: odds[key] / total for key in sorted(odds, key=lambda key: -odds[key])}


@cache
def fitted(stage: Stage) -> Model:
    return Model(**_weights()[stage])


@cache
def _weights() -> dict[str, dict]:  # type: ignore[type-arg]
    return dict(json.loads(WEIGHTS.read_text(encoding="utf-8")))
