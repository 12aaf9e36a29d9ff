"""Fitting the ranking's models to dumped cases, with numpy alone."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

BATCH = 64


@dataclass
class Example:
    case: dict
    values: np.ndarray
    """A row for each candidate, and a column for each signal."""

    labels: np.ndarray


@dataclass(frozen=True)
class Recipe:
    units: int
    members: int = 1
    """Nets fitted from different starts. Their mean is one wider net."""

    epochs: int = 14
    decay: float = 0.002
    rate: float = 0.01
    any_one: float = 0.5
    """How far it is enough to rank any one right answer first, and not all of them."""

    yes_or_no: bool = False


def load(work: Path, sets: list[str], stage: str) -> tuple[list[str], list[Example]]:
    dumps = [(json.loads((work / f"{name}.json").read_text()), np.load(work / f"{name}.npz")) for name in sets]
    signals = sorted({signal for cases, _ in dumps for case in cases for signal in case["signals"][stage]})
    examples = []
    for cases, arrays in dumps:
        for number, case in enumerate(cases):
            dumped = arrays[f"{number}.{stage}"]
            values = np.zeros((len(dumped), len(signals)), np.float32)
            values[:, [signals.index(signal) for signal in case["signals"][stage]]] = dumped
            examples.append(Example(case, values, np.array(case[stage], np.float32)))
    return signals, examples


@dataclass
class Net:
    weights: np.ndarray
    inner: np.ndarray
    biases: np.ndarray
    outer: np.ndarray

    def scores(self, values: np.ndarray) -> np.ndarray:
        return values @ self.weights + np.maximum(values @ self.inner + self.biases, 0) @ self.outer

    def as_json(self, signals: list[str]) -> dict:
        units = np.column_stack([self.outer, self.biases, self.inner.T]).astype(float)
        return {
            "signals": signals,
            "weights": self.weights.astype(float).round(3).tolist(),
            "units": units.round(3).tolist(),
        }


def fit_ranking(examples: list[Example], importance: Callable[[dict], float], recipe: Recipe) -> Net:
    """Minimise the cross-entropy between each case's shares and its right answers."""
    usable = [example for example in examples if example.labels.sum() > 0 and importance(example.case)]
    weights = np.array([importance(example.case) * min(example.labels.max() * 3, 1) for example in usable], np.float32)
    return _fit([Example(e.case, e.values, e.labels / e.labels.sum()) for e in usable], weights, recipe)


def fit_chances(examples: list[Example], importance: Callable[[dict], float], recipe: Recipe) -> Net:
    """Fit each row's own chance of being right. The rows need a signal that is always 1."""
    weights = np.array([importance(example.case) for example in examples], np.float32)
    return _fit(examples, weights, replace(recipe, yes_or_no=True))


def _fit(usable: list[Example], weights: np.ndarray, recipe: Recipe) -> Net:
    everything = np.concatenate([example.values for example in usable])
    mean, scale = everything.mean(0), 1 / (everything.std(0) + 0.15)
    mean *= not recipe.yes_or_no  # Only shares are the same wherever the scores are centred.
    scaled = [Example(e.case, (e.values - mean) * scale, e.labels) for e in usable]
    nets = [_descend(scaled, weights / weights.mean(), recipe, seed) for seed in range(recipe.members)]
    inner = np.hstack([net.inner for net in nets]) * scale[:, None]
    return Net(
        np.mean([net.weights for net in nets], 0) * scale,
        inner,
        np.concatenate([net.biases for net in nets]) - mean @ inner,
        np.concatenate([net.outer for net in nets]) / len(nets),
    )


def fit_topicality(examples: list[Example], importance: Callable[[dict], float]) -> Net:
    """A changed file holds a term either because of the topic or by accident; fit the first chance."""
    usable = [example for example in examples if len(example.values)]
    values = np.concatenate([example.values for example in usable])
    held, accident = np.concatenate([example.labels for example in usable]).T
    weights = np.concatenate([np.full(len(e.values), importance(e.case) / len(e.values) ** 0.5) for e in usable])
    accident = accident.clip(0.001, 0.98)
    fitted = np.zeros(values.shape[1])
    for _ in range(40):  # Fisher scoring.
        topical = 1 / (1 + np.exp(-values @ fitted))
        chance = topical + (1 - topical) * accident
        slope, variance = (1 - accident) * topical * (1 - topical), chance * (1 - chance) + 1e-6
        gradient = values.T @ (weights * slope * (held - chance) / variance) - fitted
        information = (values.T * (weights * slope**2 / variance)) @ values + np.eye(len(fitted))
        fitted += 0.5 * np.linalg.solve(information, gradient)
    return Net(fitted, np.zeros((len(fitted), 0)), np.zeros(0), np.zeros(0))


def _descend(examples: list[Example], weights: np.ndarray, recipe: Recipe, seed: int) -> Net:
    chance, width = np.random.default_rng(seed), examples[0].values.shape[1]
    starts = [np.zeros(width), chance.normal(0, 0.1, (width, recipe.units)), np.zeros(recipe.units)]
    parts = [start.astype(np.float32) for start in (*starts, chance.normal(0, 0.1, recipe.units))]
    moments = [(np.zeros_like(part), np.zeros_like(part)) for part in parts]
    batches = [
        batch
        for _ in range(recipe.epochs)
        for batch in np.array_split(chance.permutation(len(examples)), len(examples) // BATCH + 1)
    ]
    for step, batch in enumerate(batches, 1):
        gradients = _gradients(Net(*parts), [examples[number] for number in batch], weights[batch], recipe)
        rate = recipe.rate * min(1, 2 * (1 - step / (len(batches) + 1))) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for part, gradient, (first, second) in zip(parts, gradients, moments, strict=True):  # Adam.
            gradient += recipe.decay * part
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient**2 - second)
            part -= rate * first / (np.sqrt(second) + 1e-6)
    return Net(*parts)


def _gradients(net: Net, batch: list[Example], weights: np.ndarray, recipe: Recipe) -> list[np.ndarray]:
    values, labels = np.concatenate([e.values for e in batch]), np.concatenate([e.labels for e in batch])
    sizes = np.array([len(example.labels) for example in batch])
    starts = np.cumsum(sizes) - sizes
    hidden = np.maximum(values @ net.inner + net.biases, 0)
    scores = values @ net.weights + hidden @ net.outer
    odds = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes))

    def shares(amounts: np.ndarray) -> np.ndarray:
        return amounts / np.repeat(np.add.reduceat(amounts, starts) + 1e-30, sizes)

    if recipe.yes_or_no:
        error = 1 / (1 + np.exp(-scores.clip(-30, 30))) - labels
    else:
        error = shares(odds) - (1 - recipe.any_one) * labels - recipe.any_one * shares(labels * odds)
    error *= np.repeat(weights / len(batch), sizes)
    back = np.outer(error, net.outer) * (hidden > 0)
    return [error @ values, values.T @ back, back.sum(0), error @ hidden]


def measures(example: Example, scores: np.ndarray) -> dict[str, float]:
    right = example.labels[np.argsort(-scores, kind="stable")] > 0
    wanted = example.case["wanted"]
    return {
        "hit@1": right[:1].any(),
        "hit@3": right[:3].any(),
        "hit@5": right[:5].any(),
        "all@10": right[:10].sum() == wanted,
        "recall@10": right[:10].sum() / wanted,
        "reach": right.sum() / wanted,
        "mrr": 1 / (1 + right.argmax()) if right.any() else 0,
    }
