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
from nodes.packages.usage import package_aliases, search_request_for
from nodes.passages.answers import (
    RERANK_DEPTH,
    VERDICT_DEPTH,
    ScoredSection,
    Signals,
    Weights,
    add_similarity,
    candidates,
    is_answered,
    pick_distinct,
    rank,
    verdict_signals,
)
from nodes.passages.question import PASSAGE_DATA, ParsedQuery, parse_query

ABOUT = "Fitted by benchmarks/passages/fit.py. Each model is a weight for each signal of a passage."
FOLDS = 6
NEGATIVES_PER_KIND = 2
SIMILAR_PACKAGES = [
    {"requests", "httpx", "aiohttp", "axios", "got", "tenacity"},
    {"django", "flask", "fastapi", "fastify", "aiohttp", "uvicorn", "jinja2", "next-auth", "ws", "socket.io"},
    {"click", "commander", "yargs"},
    {"django", "sqlalchemy", "sqlmodel", "sequelize"},
    {"pydantic", "marshmallow", "zod", "sqlmodel", "fastapi"},
    {"loguru", "pino", "fastify", "rich"},
]
"""Packages that may well answer one another's requests."""

RANK_PENALTY = 6.0  # The strength of L2 regularisation.
VERDICT_PENALTY = 0.7
ANSWERABLE_WEIGHT = 1.5
"""Refusing an answer that is there costs more than showing a weak one."""

NEGATIVE_WEIGHT = 0.15
"""A negative example's label is assumed, not checked, and so counts for less."""


@dataclass
class Example:
    """A case with its parsed query and the sections that were shortlisted for it."""

    case: Case
    query: ParsedQuery
    sections: list[ScoredSection]

    def ranked(self, weights: Weights) -> list[ScoredSection]:
        """Rank the sections. If the weights use similarity, only sections that have one take part."""
        return rank(
            [item for item in self.sections if "similarity" not in weights or "similarity" in item.signals], weights
        )


def read_examples() -> list[Example]:
    """Load the tuning cases, and add negative examples for each release: requests meant for something else."""
    generator = random.Random(0)
    pairs = [pair for name in TUNING for pair in cases_with_releases(name)]
    applications = application_requests(held_out=False)
    for case, release in {case.package: (case, release) for case, release in pairs}.values():
        others = [
            pair for pair in pairs if pair[0].markers and pair[0].addressed and not _similar_packages(pair[0], case)
        ]
        negatives = [
            (without_names(other.request, other_release), True)
            for other, other_release in generator.sample(others, NEGATIVES_PER_KIND)
        ]
        negatives += [(request, False) for request in generator.sample(applications, NEGATIVES_PER_KIND)]
        pairs += [
            (replace(case, id="negative", request=text, markers=[], addressed=addressed), release)
            for text, addressed in negatives
        ]
    examples = []
    for case, release in pairs:
        search_request = search_request_for(case.request, release, case.addressed)
        query = parse_query(search_request.text, release.corpus, search_request.ignored)
        examples.append(Example(case, query, candidates(query, release.corpus)))
    return examples


def _similar_packages(first: Case, other: Case) -> bool:
    """Tell whether the packages of two cases may well answer one another's requests."""
    return first.package == other.package or any({first.package, other.package} <= kind for kind in SIMILAR_PACKAGES)


def without_names(request: str, release: Release) -> str:
    """Remove the package's own name from a request, so that it can be put to another package."""
    names = package_aliases(release)
    return " ".join(word for word in request.split() if word.strip(",.").lower() not in names)


def matrix(rows: list[Signals], names: list[str]) -> numpy.ndarray:
    """Lay the signals out as a matrix, with a column for each name."""
    return numpy.array([[row.get(name, 0) for name in names] for row in rows], dtype=float)


def sample_weight(case: Case) -> float:
    """Return how much a case counts in fitting the verdict model."""
    if case.markers:
        return ANSWERABLE_WEIGHT
    return NEGATIVE_WEIGHT if case.id == "negative" and case.addressed else 1


def fit_rank(examples: list[Example], semantic: bool) -> Weights:
    """Fit the ranking weights by gradient ascent on the softmax probability of picking a right passage."""
    examples = [example for example in examples if example.case.markers]
    lists = [
        [item for item in example.sections if not semantic or "similarity" in item.signals] for example in examples
    ]
    names = sorted(
        {name for sections in lists for item in sections for name in item.signals if semantic or name != "similarity"}
    )
    groups = []
    for example, sections in zip(examples, lists, strict=True):
        right = numpy.array([example.case.is_answered_by(item.section.text) for item in sections])
        if right.any():
            groups.append((matrix([item.signals for item in sections], names), right))
    rows, right = numpy.vstack([rows for rows, _ in groups]), numpy.concatenate([right for _, right in groups])
    group = numpy.repeat(range(len(groups)), [len(right) for _, right in groups])
    scale = rows.std(axis=0) + 0.05
    rows, weights = rows / scale, numpy.zeros(len(names))
    for _ in range(300):
        probabilities = numpy.exp(rows @ weights)
        gradient = (
            probabilities * right / numpy.bincount(group, probabilities * right)[group]
            - probabilities / numpy.bincount(group, probabilities)[group]
        )
        weights += 0.1 * (gradient @ rows - RANK_PENALTY * weights) / len(groups)
    return dict(zip(names, (weights / scale).round(3).tolist(), strict=True))


def fit_verdict(examples: list[Example], ranking: Weights, semantic: bool) -> Weights:
    """Fit a logistic regression, by Newton's method, for whether the release answers the request."""
    examples = [example for example in examples if example.sections]
    signals = [verdict_signals(item.query, item.ranked(ranking), item.case.addressed) for item in examples]
    names = sorted(name for name in signals[0] if name != "similarity" or semantic)
    rows, answerable = matrix(signals, names), numpy.array([bool(example.case.markers) for example in examples])
    scale = rows.std(axis=0) + 0.05
    penalty = numpy.diag([0.001 if name == "bias" else VERDICT_PENALTY for name in names] * scale**2)
    sample_weights = numpy.array([sample_weight(example.case) for example in examples])
    weights = numpy.zeros(len(names))
    for _ in range(30):
        probabilities = 1 / (1 + numpy.exp(-rows @ weights))
        hessian = (rows.T * sample_weights * probabilities * (1 - probabilities)) @ rows + penalty
        weights += numpy.linalg.solve(
            hessian, rows.T @ (sample_weights * (answerable - probabilities)) - penalty @ weights
        )
    return dict(zip(names, weights.round(3).tolist(), strict=True))


def cross_validate(examples: list[Example], plain: Weights, semantic: bool) -> str:
    """Fit and test in folds that are split by package, and return a line of results.

    The verdict looks at the plain ranking's best, which are the ones that have a similarity.
    """
    tally: defaultdict[str, list[bool]] = defaultdict(list)
    for fold in range(FOLDS):
        tested = [item for item in examples if zlib.crc32(item.case.package.encode()) % FOLDS == fold]
        trained = [item for item in examples if zlib.crc32(item.case.package.encode()) % FOLDS != fold]
        ranking, verdict = fit_rank(trained, semantic), fit_verdict(trained, plain, semantic)
        for example in tested:
            case = example.case
            answers = is_answered(example.query, example.ranked(plain), case.addressed, verdict)
            quotes = [item.section.text for item in pick_distinct(example.ranked(ranking), 5)]
            for measure, passed in marks(case, quotes if answers else []).items():
                tally[measure + " (negatives)" * (case.id == "negative")].append(passed)
            if case.markers:
                tally["answered-if-never-refusing"].append(any(map(case.is_answered_by, quotes)))
    return summary(tally)


def embed(examples: list[Example], plain: Weights) -> None:
    """Add the similarity signal to the top sections of each example, as ranked by the `plain` weights."""
    for example in examples:
        shortlist = example.ranked(plain)[: RERANK_DEPTH if example.case.markers else VERDICT_DEPTH]
        add_similarity(example.query, shortlist, similarities)


def write_weights(examples: list[Example], plain: Weights) -> None:
    weights = {
        "rank plain": plain,
        "rank semantic": fit_rank(examples, semantic=True),
        "verdict plain": fit_verdict(examples, plain, semantic=False),
        "verdict semantic": fit_verdict(examples, plain, semantic=True),
    }
    stored = {"about": ABOUT, "origin": origin([*TUNING, "files_plain"]), "weights": weights}
    (PASSAGE_DATA / "weights.json").write_text(json.dumps(stored, indent=2) + "\n", "utf-8")


def main() -> None:
    examples = read_examples()
    plain = fit_rank(examples, semantic=False)
    embed(examples, plain)
    write_weights(examples, plain)
    print(f"plain: {cross_validate(examples, plain, semantic=False)}")
    print(f"semantic: {cross_validate(examples, plain, semantic=True)}")


if __name__ == "__main__":
    main()
