"""A question as the ideas that it asks about, each with the ways in which a text may put it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from configs.data_files import DATA, data_lines, ordinary_stems
from nodes.common.text_patterns import looks_like_code_in_docs
from nodes.common.words import STOP_WORDS, stem, synonym_groups, words
from nodes.passages.section import Corpus, without_addresses

# General programming vocabulary: which words may stand for one another, and which are ordinary English.


Phrase = tuple[str, ...]
"""The stems of one or more words."""

SAME, RELATED = 0.8, 0.55
FOLDER = DATA / "passages"


def phrase_of(text: str) -> Phrase:
    return tuple(map(stem, words(text)))


@cache
def alternatives() -> dict[Phrase, dict[Phrase, float]]:
    """For a phrase of a question, what documentation may say instead, and how far that counts as the same."""
    table: defaultdict[Phrase, dict[Phrase, float]] = defaultdict(dict)
    for group in synonym_groups("in_docs"):
        same = [phrase_of(entry) for entry in group.same]
        related = [phrase_of(entry) for entry in group.related]
        for phrase in same:
            for others, strength in ((related, RELATED), (same, SAME)):
                for other in others:
                    table[phrase][other] = max(strength, table[phrase].get(other, 0))
    return dict(table)


@cache
def filler() -> frozenset[str]:
    """Words that frame a request without saying what it is about."""
    return frozenset(word for line in data_lines("passages/filler_words.txt") for word in line.split())


@cache
def features() -> frozenset[Phrase]:
    """Names of whole features. A text that never names one does not offer it."""
    return frozenset(
        phrase_of(name) for line in data_lines("passages/feature_names.txt") for name in line.split(",") if name.strip()
    )


_TOKEN = re.compile(r"\w{1,80}(?:[.-]\w{1,80}){0,4}")
_AFFIX = re.compile(r"^(?:un|re|non|sub|pre|mis|over|under)(?=\w{4})|(?<=\w{4})(?:abl|er|less)$")
_EMPTY_OPENING = re.compile(r"^\w+ , ")
_LONGEST_QUESTION = 1500
_MOST_IDEAS = 24
_LONGEST_PHRASE = 3
_NUMBER_WEIGHT, _UNKNOWN_WEIGHT = 0.4, 0.6


@dataclass(frozen=True)
class Idea:
    phrase: Phrase
    weight: float
    """How much it tells sections apart."""

    wordings: dict[Phrase, float]
    """Each wording that the corpus has, with the share of `weight` that it earns."""

    is_specific: bool
    """It names a technology or a feature, so no other word can stand in for it."""

    is_absent: bool
    """The corpus has neither the phrase nor one that means the same."""


@dataclass(frozen=True)
class Question:
    text: str
    """Without the ignored words."""

    ideas: list[Idea]
    code: list[str]
    """Identifiers, as the question writes them."""

    pairs: set[tuple[str, str]]
    """Stems that follow one another in the question."""

    @property
    def asks_for_missing_feature(self) -> bool:
        return any(idea.is_absent and idea.phrase in features() for idea in self.ideas)

    @property
    def weight(self) -> float:
        return sum(idea.weight for idea in self.ideas)


def read_question(text: str, corpus: Corpus, ignored: Iterable[str] = ()) -> Question:
    """`ignored` holds words that say nothing in this corpus, such as the library's own name."""
    text = without_addresses(text[:_LONGEST_QUESTION])
    skipped = {word.lower() for word in ignored}
    tokens = [token for token in _TOKEN.findall(text) if token.lower() not in skipped]
    ideas: dict[Phrase, Idea] = {}
    sequence: list[str] = []
    for phrase, is_specific in _phrases(tokens):
        ideas.setdefault(phrase, _idea(phrase, is_specific, corpus))
        sequence += phrase
    kept = list(ideas.values())[:_MOST_IDEAS]
    code = [token for token in dict.fromkeys(tokens) if looks_like_code_in_docs(token) and not token[0].isdigit()]
    text = _TOKEN.sub(lambda token: "" if token[0].lower() in skipped else token[0], text)
    return Question(_EMPTY_OPENING.sub("", " ".join(text.split())), kept, code[:_MOST_IDEAS], set(pairwise(sequence)))


def _phrases(tokens: list[str]) -> Iterator[tuple[Phrase, bool]]:
    """Known phrases, and the other words that carry meaning; each with whether it names something specific."""
    parts = [(word, token, number) for number, token in enumerate(tokens) for word in _words(token)]
    stems = tuple(stem(word) for word, _, _ in parts)
    known, in_phrase = alternatives(), 0
    for position, (word, token, number) in enumerate(parts):
        for length in range(_LONGEST_PHRASE, 1, -1):
            phrase = stems[position : position + length]
            if len(phrase) == length and (phrase in known or phrase in features()):
                yield phrase, phrase in features()
                in_phrase = position + length if phrase in features() else in_phrase
                break
        is_noise = word in filler() or (word in STOP_WORDS and (stems[position],) not in known)
        if position >= in_phrase and not is_noise and len(word) > 1 and not (word.isdigit() and len(word) != 3):
            yield (stems[position],), _is_specific(word, token, opens=number == 0)


def _words(token: str) -> list[str]:
    """`GraphQL` and `OAuth` are one word; `maxRetries` is two."""
    is_name = token.isalpha() and token[0].isupper() and len(parts := words(token)) == 2
    return [token.lower()] if is_name and not set(map(stem, parts)) <= ordinary_stems() else words(token)


def _is_specific(word: str, token: str, opens: bool) -> bool:
    phrase = (stem(word),)
    if phrase in features():
        return True
    if token.lower() != word and looks_like_code_in_docs(token):
        return False  # An identifier is as likely to be the asker's own.
    if not word.isalpha() or len(word) < 3 or phrase in alternatives():
        return False
    is_capitalised = token.lower() == word and token[0].isupper() and not opens
    return is_capitalised or not _is_ordinary(phrase[0])


def _is_ordinary(term: str) -> bool:
    """A common word, or one made from it, such as `readable` or `unpaid`."""
    bases = {term, _american(term), stem(_AFFIX.sub("", term)), stem(_AFFIX.sub("", term) + "e")}
    return any(len(base) > 2 and base in ordinary_stems() for base in bases)


def _american(term: str) -> str:
    """`pluralise` and `pluralize` have different stems."""
    return stem(f"{term[:-2]}ize") if term.endswith("is") and len(term) > 6 else term


def _idea(phrase: Phrase, is_specific: bool, corpus: Corpus) -> Idea:
    spellings = {phrase, (*phrase[:-1], _american(phrase[-1]))}
    strengths = {wording: share for one in sorted(spellings) for wording, share in alternatives().get(one, {}).items()}
    strengths |= dict.fromkeys(sorted(spellings), 1.0)
    counts = {wording: count for wording in strengths if (count := corpus.count(wording))}
    rarity = {wording: math.log(1 + (len(corpus.sections) + 20) / (count + 1)) for wording, count in counts.items()}
    same = [wording for wording in counts if strengths[wording] >= SAME]
    # A word is no rarer than what it means: an unusual synonym of a common word tells little.
    pooled = counts.get(phrase, 0) + sum(counts[wording] for wording in same if wording != phrase) / 4
    weight = math.log(1 + (len(corpus.sections) + 20) / (pooled + 1))
    if phrase[0].isdigit():
        weight *= _NUMBER_WEIGHT
    elif not same and not is_specific:
        weight *= _UNKNOWN_WEIGHT
    wordings = {wording: strengths[wording] * min(1, rarity[wording] / weight) for wording in counts}
    return Idea(phrase, weight, wordings | ({phrase: 1.0} if phrase in counts else {}), is_specific, not same)
