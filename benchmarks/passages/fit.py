"""Fit configs/data/passages/weights.json on the tuning cases, and report a cross-validation by package.

python -m benchmarks.passages.fit
"""

import json
import random
import zlib
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy

from benchmarks.corpus import origin
from benchmarks.passages.cases import TUNING, Case, application_requests, cases_with_releases
from benchmarks.passages.measure import marks, summary
from nodes.common.embeddings import similarities
from nodes.packages.release import Release
from nodes.packages.usage import asking_of, own_names
from nodes.passages.answers import (
    JUDGED,
    RERANKED,
    Candidate,
    Signals,
    Weights,
    add_similarity,
    candidates,
    distinct,
    is_answered,
    rank,
    verdict_signals,
)
from nodes.passages.question import FOLDER, Question, read_question

ABOUT = "Fitted by benchmarks/passages/fit.py. Each model is a weight for each signal of a passage."
FOLDS = 6
STRAYS = 2
KINDS = [
    {"requests", "httpx", "aiohttp", "axios", "got", "tenacity"},
    {"django", "flask", "fastapi", "fastify", "aiohttp", "uvicorn", "jinja2", "next-auth", "ws", "socket.io"},
    {"click", "commander", "yargs"},
    {"django", "sqlalchemy", "sqlmodel", "sequelize"},
    {"pydantic", "marshmallow", "zod", "sqlmodel", "fastapi"},
    {"loguru", "pino", "fastify", "rich"},
]
"""Packages that may well answer one another's requests."""

RANK_PENALTY, VERDICT_PENALTY = 6.0, 0.7
ANSWER_WORTH = 1.5
"""Refusing an answer that is there costs more than showing a weak one."""

STRAY_WORTH = 0.15
"""A stray request's label is assumed, not checked, and so counts for less."""


@dataclass
class Example:
    case: Case
    question: Question
    found: list[Candidate]

    def ranked(self, weights: Weights) -> list[Candidate]:
        return rank([one for one in self.found if "similarity" not in weights or "similarity" in one.signals], weights)


def read_examples() -> list[Example]:
    """The cases, and for each release some requests that are not for it: an application's, and other packages'."""
    chance = random.Random(0)
    pairs = [pair for name in TUNING for pair in cases_with_releases(name)]
    applications = application_requests(held_out=False)
    for case, release in {case.package: (case, release) for case, release in pairs}.values():
        others = [pair for pair in pairs if pair[0].markers and pair[0].addressed and not _alike(pair[0], case)]
        strays = [(without_names(other.request, own), True) for other, own in chance.sample(others, STRAYS)]
        strays += [(request, False) for request in chance.sample(applications, STRAYS)]
        pairs += [(replace(case, id="stray", request=text, markers=[], addressed=to), release) for text, to in strays]
    examples = []
    for case, release in pairs:
        asking = asking_of(case.request, release, case.addressed)
        question = read_question(asking.text, release.corpus, asking.ignored)
        examples.append(Example(case, question, candidates(question, release.corpus)))
    return examples


def _alike(one: Case, other: Case) -> bool:
    return one.package == other.package or any({one.package, other.package} <= kind for kind in KINDS)


def without_names(request: str, release: Release) -> str:
    names = own_names(release)
    return " ".join(word for word in request.split() if word.strip(",.").lower() not in names)


def matrix(rows: list[Signals], names: list[str]) -> numpy.ndarray:
    return numpy.array([[row.get(name, 0) for name in names] for row in rows], dtype=float)


def worth(case: Case) -> float:
    if case.markers:
        return ANSWER_WORTH
    return STRAY_WORTH if case.id == "stray" and case.addressed else 1


def fit_rank(examples: list[Example], semantic: bool) -> Weights:
    """Maximise the chance, under a softmax over each shortlist, of picking a right passage."""
    examples = [example for example in examples if example.case.markers]
    lists = [[one for one in example.found if not semantic or "similarity" in one.signals] for example in examples]
    names = sorted(
        {name for found in lists for one in found for name in one.signals if semantic or name != "similarity"}
    )
    groups = []
    for example, found in zip(examples, lists, strict=True):
        right = numpy.array([example.case.is_answered_by(one.section.text) for one in found])
        if right.any():
            groups.append((matrix([one.signals for one in found], names), right))
    rows, right = numpy.vstack([rows for rows, _ in groups]), numpy.concatenate([right for _, right in groups])
    group = numpy.repeat(range(len(groups)), [len(right) for _, right in groups])
    scale = rows.std(axis=0) + 0.05
    rows, weights = rows / scale, numpy.zeros(len(names))
    for _ in range(300):
        chances = numpy.exp(rows @ weights)
        pull = (
            chances * right / numpy.bincount(group, chances * right)[group]
            - chances / numpy.bincount(group, chances)[group]
        )
        weights += 0.1 * (pull @ rows - RANK_PENALTY * weights) / len(groups)
    return dict(zip(names, (weights / scale).round(3).tolist(), strict=True))


def fit_verdict(examples: list[Example], ranking: Weights, semantic: bool) -> Weights:
    """Logistic regression: does the release answer the request?"""
    examples = [example for example in examples if example.found]
    signals = [verdict_signals(one.question, one.ranked(ranking), one.case.addressed) for one in examples]
    names = sorted(name for name in signals[0] if name != "similarity" or semantic)
    rows, answerable = matrix(signals, names), numpy.array([bool(example.case.markers) for example in examples])
    scale = rows.std(axis=0) + 0.05
    penalty = numpy.diag([0.001 if name == "bias" else VERDICT_PENALTY for name in names] * scale**2)
    worths = numpy.array([worth(example.case) for example in examples])
    weights = numpy.zeros(len(names))
    for _ in range(30):
        chances = 1 / (1 + numpy.exp(-rows @ weights))
        curvature = (rows.T * worths * chances * (1 - chances)) @ rows + penalty
        weights += numpy.linalg.solve(curvature, rows.T @ (worths * (answerable - chances)) - penalty @ weights)
    return dict(zip(names, weights.round(3).tolist(), strict=True))


def cross_validate(examples: list[Example], plain: Weights, semantic: bool) -> str:
    """The verdict looks at the plain ranking's best, which are the ones that have a similarity."""
    tally: defaultdict[str, list[bool]] = defaultdict(list)
    for fold in range(FOLDS):
        tested = [one for one in examples if zlib.crc32(one.case.package.encode()) % FOLDS == fold]
        trained = [one for one in examples if zlib.crc32(one.case.package.encode()) % FOLDS != fold]
        ranking, verdict = fit_rank(trained, semantic), fit_verdict(trained, plain, semantic)
        for example in tested:
            case = example.case
            answers = is_answered(example.question, example.ranked(plain), case.addressed, verdict)
            quotes = [one.section.text for one in distinct(example.ranked(ranking), 5)]
            for measure, passed in marks(case, quotes if answers else []).items():
                tally[measure + " (strays)" * (case.id == "stray")].append(passed)
            if case.markers:
                tally["answered-if-never-refusing"].append(any(map(case.is_answered_by, quotes)))
    return summary(tally)


def embed(examples: list[Example], plain: Weights) -> None:
    for example in examples:
        shortlist = example.ranked(plain)[: RERANKED if example.case.markers else JUDGED]
        add_similarity(example.question, shortlist, similarities)


def write_weights(examples: list[Example], plain: Weights) -> None:
    weights = {
        "rank plain": plain,
        "rank semantic": fit_rank(examples, semantic=True),
        "verdict plain": fit_verdict(examples, plain, semantic=False),
        "verdict semantic": fit_verdict(examples, plain, semantic=True),
    }
    stored = {"about": ABOUT, "origin": origin([*TUNING, "files_plain"]), "weights": weights}
    (FOLDER / "weights.json").write_text(json.dumps(stored, indent=2) + "\n", "utf-8")


def main() -> None:
    examples = read_examples()
    plain = fit_rank(examples, semantic=False)
    embed(examples, plain)
    write_weights(examples, plain)
    print(f"plain: {cross_validate(examples, plain, semantic=False)}")
    print(f"semantic: {cross_validate(examples, plain, semantic=True)}")


if __name__ == "__main__":
    main()
