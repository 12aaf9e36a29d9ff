"""Parse a question into weighted query terms, each with the synonyms that a corpus may use for it."""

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
from nodes.passages.section import Corpus, without_urls

Phrase = tuple[str, ...]
"""The stems of one or more words."""

PASSAGE_DATA = DATA / "passages"

# How far a match of another word counts, where the query's own word counts 1.
_SYNONYM_STRENGTH = 0.8
_RELATED_STRENGTH = 0.55

# Factors on the weight of a number, and of an ordinary word that the corpus lacks.
_NUMBER_WEIGHT = 0.4
_UNKNOWN_WEIGHT = 0.6

_TOKEN = re.compile(r"\w{1,80}(?:[.-]\w{1,80}){0,4}")
_AFFIX = re.compile(r"^(?:un|re|non|sub|pre|mis|over|under)(?=\w{4})|(?<=\w{4})(?:abl|er|less)$")
_EMPTY_OPENING = re.compile(r"^\w+ , ")
_MAX_QUERY_LENGTH = 1500
_MAX_TERMS = 24
_MAX_PHRASE_WORDS = 3


def _stem_phrase(text: str) -> Phrase:
    """Split text into words, and stem each."""
    return tuple(map(stem, words(text)))


@cache
def _synonyms() -> dict[Phrase, dict[Phrase, float]]:
    """Map each phrase to what documentation may say instead, with how far that counts as the same."""
    table: defaultdict[Phrase, dict[Phrase, float]] = defaultdict(dict)
    for group in synonym_groups("in_docs"):
        same = [_stem_phrase(entry) for entry in group.same]
        related = [_stem_phrase(entry) for entry in group.related]
        for phrase in same:
            for others, strength in ((related, _RELATED_STRENGTH), (same, _SYNONYM_STRENGTH)):
                for other in others:
                    table[phrase][other] = max(strength, table[phrase].get(other, 0))
    return dict(table)


@cache
def _filler_words() -> frozenset[str]:
    """Load the words that frame a request without saying what it is about."""
    return frozenset(word for line in data_lines("passages/filler_words.txt") for word in line.split())


@cache
def _feature_names() -> frozenset[Phrase]:
    """Load the stemmed names of whole features. Documentation that never names one does not offer it."""
    return frozenset(
        _stem_phrase(name)
        for line in data_lines("passages/feature_names.txt")
        for name in line.split(",")
        if name.strip()
    )


@dataclass(frozen=True)
class QueryTerm:
    """A word or phrase of a query, with its weight in one corpus."""

    phrase: Phrase
    weight: float
    """How much it tells sections apart."""

    wordings: dict[Phrase, float]
    """Each wording that the corpus has, with the share of `weight` that it earns."""

    is_specific: bool
    """It names a technology or a feature, so no other word can replace it."""

    is_absent: bool
    """The corpus has neither the phrase nor one that means the same."""


@dataclass(frozen=True)
class ParsedQuery:
    """A question, parsed for searching one corpus."""

    text: str
    """Without the ignored words."""

    terms: list[QueryTerm]
    code: list[str]
    """Identifiers, as the question writes them."""

    pairs: set[tuple[str, str]]
    """Stems that follow one another in the question."""

    @property
    def asks_for_missing_feature(self) -> bool:
        """Tell whether the query names a feature that the corpus never mentions."""
        return any(term.is_absent and term.phrase in _feature_names() for term in self.terms)

    @property
    def weight(self) -> float:
        """The sum of the terms' weights."""
        return sum(term.weight for term in self.terms)


def parse_query(text: str, corpus: Corpus, ignored: Iterable[str] = ()) -> ParsedQuery:
    """Parse a question into query terms that are weighted by their rarity in the corpus.

    `ignored` holds words that say nothing in this corpus, such as the library's own name.
    """
    text = without_urls(text[:_MAX_QUERY_LENGTH])
    skipped = {word.lower() for word in ignored}
    tokens = [token for token in _TOKEN.findall(text) if token.lower() not in skipped]
    terms: dict[Phrase, QueryTerm] = {}
    sequence: list[str] = []
    for phrase, is_specific in _meaningful_phrases(tokens):
        terms.setdefault(phrase, _weigh_term(phrase, is_specific, corpus))
        sequence += phrase
    kept = list(terms.values())[:_MAX_TERMS]
    code = [token for token in dict.fromkeys(tokens) if looks_like_code_in_docs(token) and not token[0].isdigit()]
    text = _TOKEN.sub(lambda token: "" if token[0].lower() in skipped else token[0], text)
    return ParsedQuery(
        text=_EMPTY_OPENING.sub("", " ".join(text.split())),
        terms=kept,
        code=code[:_MAX_TERMS],
        pairs=set(pairwise(sequence)),
    )


def _meaningful_phrases(tokens: list[str]) -> Iterator[tuple[Phrase, bool]]:
    """Yield the stemmed phrases and words of a query that carry meaning, each with whether it is specific.

    A specific one names a technology or a feature. The words of a feature's name are not also yielded singly.
    """
    parts = [(word, token, token_index) for token_index, token in enumerate(tokens) for word in _split_token(token)]
    stems = tuple(stem(word) for word, _, _ in parts)
    known = _synonyms()
    feature_end = 0
    for position, (word, token, token_index) in enumerate(parts):
        for length in range(_MAX_PHRASE_WORDS, 1, -1):
            phrase = stems[position : position + length]
            if len(phrase) == length and (phrase in known or phrase in _feature_names()):
                yield phrase, phrase in _feature_names()
                feature_end = position + length if phrase in _feature_names() else feature_end
                break
        is_noise = word in _filler_words() or (word in STOP_WORDS and (stems[position],) not in known)
        is_plain_number = word.isdigit() and len(word) != 3  # Three digits may be an HTTP status.
        if position >= feature_end and not is_noise and len(word) > 1 and not is_plain_number:
            yield (stems[position],), _is_specific(word, token, is_first=token_index == 0)


def _split_token(token: str) -> list[str]:
    """Split a token into lower-case words. `GraphQL` and `OAuth` are one word; `maxRetries` is two."""
    is_name = token.isalpha() and token[0].isupper() and len(parts := words(token)) == 2
    return [token.lower()] if is_name and not set(map(stem, parts)) <= ordinary_stems() else words(token)


def _is_specific(word: str, token: str, is_first: bool) -> bool:
    """Tell whether a word of a query names a technology or a feature, rather than being ordinary English.

    `token` is the text that it was split from. The first word's capital letter says nothing.
    """
    phrase = (stem(word),)
    if phrase in _feature_names():
        return True
    if token.lower() != word and looks_like_code_in_docs(token):
        return False  # An identifier is as likely to be the asker's own.
    if not word.isalpha() or len(word) < 3 or phrase in _synonyms():
        return False
    is_capitalised = token.lower() == word and token[0].isupper() and not is_first
    return is_capitalised or not _is_common_word(phrase[0])


def _is_common_word(term: str) -> bool:
    """Tell whether a stem is of a common English word, or of one made from it, such as `readable` or `unpaid`."""
    bases = {term, _american_stem(term), stem(_AFFIX.sub("", term)), stem(_AFFIX.sub("", term) + "e")}
    return any(len(base) > 2 and base in ordinary_stems() for base in bases)


def _american_stem(term: str) -> str:
    """Convert a British stem to the American one, since `pluralise` and `pluralize` stem differently."""
    return stem(f"{term[:-2]}ize") if term.endswith("is") and len(term) > 6 else term


def _weigh_term(phrase: Phrase, is_specific: bool, corpus: Corpus) -> QueryTerm:
    """Make a query term: weigh the phrase by inverse document frequency, and find its synonyms in the corpus."""
    spellings = {phrase, (*phrase[:-1], _american_stem(phrase[-1]))}
    strengths = {
        wording: share for spelling in sorted(spellings) for wording, share in _synonyms().get(spelling, {}).items()
    }
    strengths |= dict.fromkeys(sorted(spellings), 1.0)
    counts = {wording: count for wording in strengths if (count := corpus.count(wording))}
    rarity = {wording: math.log(1 + (len(corpus.sections) + 20) / (count + 1)) for wording, count in counts.items()}
    synonyms_found = [wording for wording in counts if strengths[wording] >= _SYNONYM_STRENGTH]
    # A word is no rarer than what it means: an unusual synonym of a common word tells little.
    pooled = counts.get(phrase, 0) + sum(counts[wording] for wording in synonyms_found if wording != phrase) / 4
    weight = math.log(1 + (len(corpus.sections) + 20) / (pooled + 1))
    if phrase[0].isdigit():
        weight *= _NUMBER_WEIGHT
    elif not synonyms_found and not is_specific:
        weight *= _UNKNOWN_WEIGHT
    wordings = {wording: strengths[wording] * min(1, rarity[wording] / weight) for wording in counts}
    if phrase in counts:
        wordings[phrase] = 1.0
    return QueryTerm(phrase, weight, wordings, is_specific=is_specific, is_absent=not synonyms_found)
