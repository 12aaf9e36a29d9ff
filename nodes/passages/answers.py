"""Ranking a corpus for a question, and deciding whether anything in it is an answer.

Both steps are linear models over the signals. benchmarks/passages/fit.py fits their weights.
"""

import heapq
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from operator import attrgetter

from nodes.common.words import without_actor, words
from nodes.passages.claims import sentences_of
from nodes.passages.question import FOLDER, Idea, Question, read_question
from nodes.passages.section import NOT_INDEXED, TRAIL, Corpus, Section, identifiers, stems

# What can be measured of how well a section answers a question.


SHORTLIST = 150
_EXTRA = 15
_NEARBY = 14
_HISTORY = re.compile(r"change(?:s|_?log)|history|releases?[/_.-]|news|whats-?new|migrat|upgrad", re.I)
_INTERNAL = re.compile(r"(?:^|/)(?:_?internals?|_?private|impl|compat|deprecated|legacy|v1|build|backends?)/")

Signals = dict[str, float]


@dataclass
class Candidate:
    section: Section
    signals: Signals
    sentence: str
    """The sentence of the section that has most of the question."""

    ideas: set[tuple[str, ...]]
    """The ideas of the question that it has."""

    names: dict[str, float]
    """The names of the API that it has, each with how well it fits the question."""

    score: float = 0


class Matcher:
    """Finds a question's ideas in text."""

    def __init__(self, question: Question) -> None:
        self.question, self._total = question, question.weight or 1
        self._fits: dict[str, float] = {}
        self._starting: defaultdict[str, list[tuple[tuple[str, ...], int, float]]] = defaultdict(list)
        for number, idea in enumerate(question.ideas):
            for wording, share in idea.wordings.items():
                self._starting[wording[0]].append((wording, number, share))

    def hits(self, text: Sequence[str]) -> list[tuple[int, int, float]]:
        """The position, the idea and its share, for each match in these stems."""
        return [
            (position, number, share)
            for position, term in enumerate(text)
            if term in self._starting
            for wording, number, share in self._starting[term]
            if len(wording) == 1 or tuple(text[position : position + len(wording)]) == wording
        ]

    def coverage(self, hits: Sequence[tuple[int, int, float]]) -> float:
        """The share of the question's weight that the hits earn. One word of the text serves one idea."""
        if len(hits) < 2:
            return sum(share * self.question.ideas[number].weight for _, number, share in hits) / self._total
        used: set[int] = set()
        met: dict[int, float] = {}
        for gain, position, number in sorted(
            ((share * self.question.ideas[number].weight, position, number) for position, number, share in hits),
            reverse=True,
        ):
            if number not in met and position not in used:
                met[number] = gain
                used.add(position)
        return sum(met.values()) / self._total

    def name_fit(self, name: str) -> float:
        """How much of the question a name has, if the question accounts for most of the name."""
        if name not in self._fits:
            parts = stems(name)
            hits = self.hits(parts)
            self._fits[name] = math.sqrt(self.coverage(hits) * _share_met(parts, hits))
        return self._fits[name]

    def frequency(self, hits: Sequence[tuple[int, int, float]], length: int) -> float:
        """BM25 over ideas."""
        counts: defaultdict[int, float] = defaultdict(float)
        for _, number, share in hits:
            counts[number] += share * share
        damping = 1.2 * (0.4 + 0.6 * length / 80)
        return (
            sum(self.question.ideas[n].weight * count / (count + damping) for n, count in counts.items()) / self._total
        )


def candidates(question: Question, corpus: Corpus, familiar: Collection[str] = ()) -> list[Candidate]:
    matcher = Matcher(question)
    shortlist = _shortlist(question, corpus, familiar)
    found = [_measured(corpus.sections[position], matcher, corpus) for position in shortlist]
    _add_votes(found, corpus)
    _add_surroundings(found)
    return found


def _shortlist(question: Question, corpus: Corpus, familiar: Collection[str]) -> list[int]:
    scores: defaultdict[int, float] = defaultdict(float)
    for idea in question.ideas:
        shares: dict[int, float] = {}
        for wording, share in sorted(idea.wordings.items(), key=lambda item: item[1]):
            shares |= dict.fromkeys(corpus.having(wording), share if len(wording) == 1 else share / 2)
        for position, share in shares.items():
            scores[position] += share * idea.weight

    def strength(position: int) -> tuple[float, int]:
        section = corpus.sections[position]
        return scores[position] * (1.2 if section.name else 1) / (300 + len(section.text)) ** 0.3, -position

    best = heapq.nlargest(SHORTLIST, scores, key=strength)
    known = (position for position in scores if corpus.sections[position].name in familiar)
    written = (n for n in scores if any(word in corpus.sections[n].text for word in question.code))
    extra = [position for group in (known, written) for position in heapq.nlargest(_EXTRA, group, key=strength)]
    return list(dict.fromkeys(best + extra))


def _measured(section: Section, matcher: Matcher, corpus: Corpus) -> Candidate:
    body, title, name = stems(section.text), stems(section.title), stems(section.name)
    heading = name or stems(section.title.rpartition(" > ")[2])
    in_body, in_heading = matcher.hits(body), matcher.hits(heading)
    in_title = [(-1 - position, number, share) for position, number, share in matcher.hits(title)]
    said = sentences_of(section)
    by_sentence = [matcher.hits(stems(sentence)) for sentence in said]
    coverages = [matcher.coverage(hits) for hits in by_sentence]
    best = coverages.index(max(coverages)) if said else None
    content = [term for term in (*title, "", *body) if term not in NOT_INDEXED]
    written = sorted(identifiers(f"{section.name} {section.text}"))
    names = {name: matcher.name_fit(name) for name in written if name in corpus.mentions}
    signals = {
        "coverage": matcher.coverage(in_body + in_title),
        "literal": matcher.coverage([hit for hit in in_body + in_title if hit[2] == 1]),
        "frequency": matcher.frequency(in_body, len(body)),
        "nearby": max((matcher.coverage(window) for window in _windows(in_body)), default=0),
        "sentence": 0 if best is None else matcher.coverage(by_sentence[best] + in_title),
        "opening": matcher.coverage((by_sentence[0] if said else []) + in_title),
        "title": matcher.coverage(in_title),
        "heading": matcher.coverage(in_heading),
        "heading_met": _share_met(heading, in_heading),
        "pairs": math.log1p(len(matcher.question.pairs & set(pairwise(content)))),
        "identifier": max(names.values(), default=0),
        "api_names": math.log1p(min(len(names), 6)),
        "breadth": len({number for _, number, _ in in_body + in_title}) / len(matcher.question.ideas),
        "code": _code_met(matcher.question.code, section),
    }
    ideas = {matcher.question.ideas[number].phrase for _, number, _ in in_body + in_title}
    return Candidate(section, signals | _standing(section, corpus), "" if best is None else said[best], ideas, names)


def _windows(hits: list[tuple[int, int, float]]) -> Iterator[list[tuple[int, int, float]]]:
    reached = 0
    for first, (position, _, _) in enumerate(hits):
        window = [hit for hit in hits[first : first + 12] if hit[0] < position + _NEARBY]
        if first + len(window) > reached:
            reached = first + len(window)
            yield window


def _share_met(heading: list[str], hits: list[tuple[int, int, float]]) -> float:
    """How much of a name or heading the question accounts for."""
    met = {position: share for position, _, share in sorted(hits, key=lambda hit: hit[2])}
    return sum(met.values()) / (1 + sum(term not in NOT_INDEXED for term in heading))


def _code_met(code: list[str], section: Section) -> float:
    """Identifiers that the question writes out count most where the section is about them."""
    title = f".{section.title.replace(TRAIL, '.').lower()}"
    met = (1 if title.endswith(f".{word.lower()}") else 0.7 if word in section.text else 0 for word in code)
    return sum(met) / len(code) if code else 0


def _standing(section: Section, corpus: Corpus) -> Signals:
    """What makes a section likely to be useful, whatever the question."""
    everywhere, in_prose = corpus.mentions.get(section.name, (0, 0))
    is_history = bool(_HISTORY.search(section.path))
    return {
        "length": math.log(50 + len(section.text)) - 6,
        "named": bool(section.name),
        "mentioned": math.log1p(min(everywhere, 20)),
        "explained": math.log1p(min(in_prose, 10)),
        "prose": section.kind == "prose" and not is_history,
        "option": section.kind == "option",
        "undocumented": section.kind == "declaration",
        "history": is_history,
        "internal": bool(_INTERNAL.search(section.path)) or section.title.startswith("_"),
        "depth": math.log1p(section.path.count("/")),
        "nesting": math.log1p(section.title.count(".")),
    }


def _add_votes(found: list[Candidate], corpus: Corpus) -> None:
    """An API that several of the matching sections name is likely to be the answer, wherever it is described."""
    strongest = max((candidate.signals["frequency"] for candidate in found), default=0) or 1
    votes: Counter[str] = Counter()
    for candidate in found:
        votes.update(dict.fromkeys(candidate.names, round(1000 * (candidate.signals["frequency"] / strongest) ** 3)))
    support = {name: count / 1000 / math.sqrt(2 + corpus.mentions[name][0]) for name, count in votes.items()}
    for candidate in found:
        candidate.signals["votes"] = support.get(candidate.section.name, 0)
        candidate.signals["votes_within"] = max((support[name] for name in candidate.names), default=0)


def _add_surroundings(found: list[Candidate]) -> None:
    """A file, or a name, that matches in several places is likely to be on the subject."""
    for signal, key in (
        ("file", attrgetter("path")),
        ("namesakes", attrgetter("name")),
        ("siblings", attrgetter("title")),
    ):
        strengths: defaultdict[str, list[float]] = defaultdict(list)
        for candidate in found:
            strengths[key(candidate.section)].append(candidate.signals["frequency"])
        best = {group: heapq.nlargest(3, values) for group, values in strengths.items()}
        for candidate in found:
            own, group = candidate.signals["frequency"], key(candidate.section)
            candidate.signals[signal] = (sum(best[group]) - max(own, best[group][-1])) / 2 if group else 0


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
