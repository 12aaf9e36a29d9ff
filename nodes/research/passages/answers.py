"""Ranking a corpus for a question, and deciding whether anything in it is an answer.

Both steps are linear models over the signals. benchmarks/passages/fit.py fits their weights.
"""

import json
import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from nodes.common.words import without_actor, words
from nodes.research.passages.corpus import Corpus
from nodes.research.passages.question import Idea, Question, read_question
from nodes.research.passages.sections.section import Section
from nodes.research.passages.sentences import sentences_of
from nodes.research.passages.signals import Candidate, Signals, candidates
from nodes.research.passages.vocabulary import FOLDER

Rerank = Callable[[str, Sequence[str]], list[float]]
Weights = Mapping[str, float]

JUDGED, RERANKED = 5, 40
_GIST_LENGTH = 280
_IN_USE_SHARE = 0.2
_WRITTEN_BONUS = 3.0
_LARGEST_DROP = 3.0
_SAME_APIS_PENALTY = 4.0
_DEPRECATED_PENALTY = 0.5
_FAMILIAR_BONUS = 1.0
_SAME_NAME_LIMIT = 2


@dataclass(frozen=True)
class Asking:
    text: str
    ignored: Collection[str] = ()
    """Words that say nothing in this corpus, such as the library's own name."""

    addressed: bool = True
    """The question is put to this corpus. If not, it may well be about something else, and the bar is higher."""

    familiar: Collection[str] = ()
    """Names that the asker already uses."""


def find_answers(asking: Asking, corpus: Corpus, limit: int = 5, rerank: Rerank | None = None) -> list[Candidate]:
    """The passages that are good enough, best first."""
    question = read_question(asking.text if asking.addressed else without_actor(asking.text), corpus, asking.ignored)
    ranked = rank(candidates(question, corpus, asking.familiar), weights()["rank plain"])
    if rerank:
        add_similarity(question, ranked[:JUDGED], rerank)
    if not is_answered(
        question, ranked, asking.addressed, weights()["verdict semantic" if rerank else "verdict plain"]
    ):
        return []
    in_use = [one for one in ranked if one.section.name in asking.familiar and one.signals["title"] >= _IN_USE_SHARE]
    if rerank:
        add_similarity(question, ranked[JUDGED:RERANKED], rerank)
        ranked = rank(ranked[:RERANKED], weights()["rank semantic"])
    for candidate in ranked:
        candidate.score += _FAMILIAR_BONUS * (candidate.section.name in asking.familiar)
        candidate.score += (
            _WRITTEN_BONUS * candidate.signals["code"] - _DEPRECATED_PENALTY * candidate.section.deprecated
        )
    best = distinct(sorted(ranked, key=lambda candidate: -candidate.score), limit)
    # What the asker already calls for this purpose is worth a place, however the question is worded.
    if (
        in_use
        and limit > 1
        and not any(one.section.name == in_use[0].section.name or _repeats(in_use[0], one) for one in best)
    ):
        best = [*best[: limit - 1], in_use[0]]
    return best


@cache
def weights() -> dict[str, Weights]:
    table: dict[str, Weights] = json.loads((FOLDER / "weights.json").read_text("utf-8"))["weights"]
    return table


def weigh(signals: Signals, weighting: Weights) -> float:
    return sum(weight * signals.get(name, 0) for name, weight in weighting.items())


def rank(found: list[Candidate], weighting: Weights) -> list[Candidate]:
    for candidate in found:
        candidate.score = weigh(candidate.signals, weighting)
    return sorted(found, key=lambda candidate: -candidate.score)


def add_similarity(question: Question, shortlist: list[Candidate], rerank: Rerank) -> None:
    gists = [_gist(candidate) for candidate in shortlist]
    for candidate, similarity in zip(shortlist, rerank(question.text, gists) if gists else [], strict=True):
        candidate.signals["similarity"] = similarity


def _gist(candidate: Candidate) -> str:
    """A short text embeds faster than the whole passage, and says its point more clearly."""
    section = candidate.section
    heading = " ".join(words(" ".join(re.split(r" > |\.", section.title)[-2:])))
    said = " ".join(dict.fromkeys([*sentences_of(section)[:1], candidate.sentence]))
    said = said if len(said) < _GIST_LENGTH else candidate.sentence
    return f"{heading}: {said or ' '.join(words(section.text))}"[:_GIST_LENGTH]


def is_answered(question: Question, ranked: Sequence[Candidate], addressed: bool, weighting: Weights) -> bool:
    if not ranked or question.asks_for_missing_feature:
        return False
    return weigh(verdict_signals(question, ranked, addressed), weighting) >= 0


def verdict_signals(question: Question, ranked: Sequence[Candidate], addressed: bool) -> Signals:
    """What tells a question that the corpus answers from one that it does not."""
    best, total = ranked[:JUDGED], question.weight or 1
    specific = [idea for idea in question.ideas if idea.is_specific]
    strongest = {
        name: max(candidate.signals.get(name, 0) for candidate in best)
        for name in ("coverage", "sentence", "nearby", "heading", "identifier", "pairs", "code", "similarity")
    }
    return strongest | {
        "bias": 1,
        "addressed": addressed,
        "lacks_specific": any(idea.is_absent for idea in specific),
        "absent": sum(idea.weight for idea in question.ideas if idea.is_absent) / total,
        "matched": math.log1p(max(candidate.signals["coverage"] for candidate in best) * total),
        "misses_specific": max((idea.weight for idea in specific if not _has(best, idea)), default=0) / total,
    }


def _has(best: Sequence[Candidate], idea: Idea) -> bool:
    return any(idea.phrase in candidate.ideas for candidate in best)


def distinct(ranked: Sequence[Candidate], limit: int) -> list[Candidate]:
    """The best that neither overlap nor repeat one another, and are not far behind the first.

    One that names the same APIs as a better one is set back, since it would be right or wrong together with it.
    """
    kept: list[Candidate] = []
    left = [each for each in ranked[:RERANKED] if each.score >= ranked[0].score - _LARGEST_DROP]
    while left and len(kept) < limit:
        best = max(left, key=lambda each: each.score - _SAME_APIS_PENALTY * _sameness(each, kept))
        kept.append(best)
        name = best.section.name
        is_spent = name and sum(other.section.name == name for other in kept) >= _SAME_NAME_LIMIT
        left = [
            each
            for each in left
            if each is not best and not _repeats(each, best) and not (is_spent and each.section.name == name)
        ]
    return kept


def _sameness(candidate: Candidate, others: Sequence[Candidate]) -> float:
    own = candidate.names.keys()
    return max((len(own & other.names.keys()) / (len(own | other.names.keys()) or 1) for other in others), default=0)


def _repeats(one: Candidate, other: Candidate) -> bool:
    return _overlap(one.section, other.section) or bool(one.sentence and one.sentence == other.sentence)


def _overlap(one: Section, other: Section) -> bool:
    """Sections that a caller made itself have no offsets, so their lines must meet as well."""
    if one.path != other.path or one.first > other.last or other.first > one.last:
        return False
    return one.start < other.start + len(other.text) and other.start < one.start + len(one.text)
