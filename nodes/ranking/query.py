"""Take a request apart into what can be searched for: words, synonyms, word pairs, names and phrases."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

from configs.data_files import data_lines, ordinary_stems
from nodes.common.request_parser import REQUEST_WORDS, TITLE_LIMIT, title_of, without_code, without_politeness
from nodes.common.text_patterns import LOOKS_LIKE_CODE, MIXED_CASE_NAME, PROPER_NAME, URL
from nodes.common.words import STOP_WORDS, is_unspaced_grammar, stem, stems_of, synonym_groups, without_actor, words
from nodes.repository.indexed import IndexedRepository
from state.request import Purpose, Request

# How surely a word of the request is meant as the name of a definition.
PLAIN_WORD_IN_TITLE = 0.5
NAME_AS_CODE = 1.0
NAME_AS_CODE_IN_TITLE = 2.0


_MAX_REQUEST_LENGTH = 20_000
_MAX_NAMES = 60
_MAX_NAME_PHRASES = 30
_MAX_FLAG_PHRASES = 8
_MAX_QUOTED_PHRASES = 15
_MIN_TYPO_LENGTH = 5
_MAX_TYPOS_TRIED = 12

Stems = tuple[str, ...]

# Patterns for the parts of a request.
_NAME = re.compile(r"(?<![\w$])[A-Za-z_$][\w$]{1,80}+")
_USED_AS_CODE = re.compile(r"(?:\w\.|::|->|#|@|`)([A-Za-z_]\w{1,80}+)|(?<!\w)([A-Za-z_]\w{1,80}+)(?:\(|\.\w|::|`)")
_QUOTED = re.compile(
    r"""["“`]([^"”`\n]{5,200})["”`]|(?<!\w)'([^'\n]{5,200})'"""
    r"""|(?:Error|Exception|Warning): (.{8,200})"""
)
_FLAG = re.compile(r"(?<![\w-])-{0,2}[A-Za-z]{2,30}(?:-[A-Za-z]{2,30}){1,6}")
_NOUN = re.compile(r"\b(?:the|an?|my|our|their|its|each|every) (\w+(?: \w+)?)", re.I)
_SIDE_CLAUSE = re.compile(r"\b(?:with|without|when|if|after|before|while|using|like) ([^,.;]{1,60})", re.I)
_PURPOSE = re.compile(r"\b(?:so|because|since|instead|rather|to avoid|to prevent) ([^,.;]{1,80})", re.I)

# Words in a title that hint at the kind of change, and so at the kind of file.
_CUES = {
    "adds": r"\b(?:add(?:s|ed|ing)?|new|another"
    r"|implement\w*|support|introduc\w+|allow|let|offer|give|want|need|like)\b",
    "fixes": r"\b(?:fix\w*|bug|crash\w*|error|fail\w*|wrong\w*|broken?|breaks?|incorrect\w*|\w+n't|cannot"
    r"|regression)\b",
    "looks": r"\b(?:css|styl\w+|colou?rs?|dark|theme|fonts?|align\w*|margin|padding|spacing|width|height|size|looks?"
    r"|layout|overflow\w*|mobile|phones?|screens?|responsive|borders?|background|scroll\w*|icons?)\b",
    "shows": r"\b(?:pages?|buttons?|show\w*|display\w*|see|links?|forms?|menus?|dialog|modal|ui|text|label|click\w*"
    r"|templates?|views?|word\w*|explain|hide|tabs?)\b",
    "configures": r"\b(?:ci|docker\w*|workflows?|build\w*|compose|ya?ml|json|toml|makefile|actions|release|deploy\w*"
    r"|upgrade|version|packag\w+)\b",
    "serves": r"\b(?:endpoints?|api|backend|server[ -]side|middleware|webhooks?|handlers?|controllers?|cron|cli|sql"
    r"|quer(?:y|ies)|database|http|headers?)\b",
    "offers_option": r"\b(?:options?|optional\w*|settings?|config\w*|preferences?|flags?|choose"
    r"|customi[sz]\w+|disable)\b",
}
_CUE_PATTERNS = {name: re.compile(pattern, re.I) for name, pattern in _CUES.items()}


@cache
def generic_stems() -> frozenset[str]:
    """Return the stems of words that talk about any change, and seldom say where it belongs."""
    return frozenset(stem(word) for line in data_lines("ranking/plain_words.txt") for word in line.split())


@cache
def stop_stems() -> frozenset[str]:
    """Return the stems of the stop words."""
    return frozenset(map(stem, STOP_WORDS))


@cache
def _synonyms_in_code() -> dict[Stems, list[str]]:
    """Map the stems of a word or a short phrase to what code may call the same thing."""
    related: dict[Stems, list[str]] = {}
    for group in synonym_groups("in_code"):
        suggested = [entry for entry in group.related or group.same if " " not in entry]
        for entry in group.same:
            related.setdefault(tuple(map(stem, entry.split())), []).extend(suggested)
    return related


@dataclass
class Word:
    """One stem of the request, or one that the request suggests."""

    stem: str
    written: str
    position: int
    count: int = 1
    in_title: bool = False
    in_prose: bool = False
    in_name: bool = False
    capitalised: bool = False
    is_noun: bool = False
    is_in_side_clause: bool = False
    """It follows a word such as "when" or "without" in the title, so it gives a circumstance."""

    is_purpose: bool = False
    """It follows a word such as "so" or "because" in the title."""

    suggested_by: str = ""
    """The request's words from which it was derived, if the request does not have it itself."""

    joined: bool = False
    """It is two adjacent words of the request, written as one."""

    is_hint: bool = False
    """It is from an agent's terms, which steer the search and are no part of what is asked for."""


@dataclass
class Query:
    """What the ranking searches for, and the request that it came from."""

    request: Request
    text: str
    title: str
    words: dict[str, Word]
    pairs: dict[tuple[str, str], bool]
    """Stems that stand side by side, and whether they do so in the title."""

    names: dict[str, float]
    """Words that may be the names of definitions, with how surely they are meant as such."""

    phrases: list[str]
    """Identifiers of several words, quotations and error messages, to be found word for word."""

    cues: dict[str, float]
    """How strongly the title hints at each kind of change in `_CUES`, from 0 to 1."""

    asks_for_feature: bool
    """Whether it reads as a new feature and not as a fault or a tidy-up."""

    ruled_out: list[str]
    """The things that the request says not to touch."""


def parse_query(request: Request, extra_terms: Sequence[str] = ()) -> Query:
    """Take a request apart into words, pairs, names and phrases. `extra_terms` count as part of its title."""
    is_feature = request.purpose in (Purpose.FEATURE, Purpose.UPGRADE)
    whole = without_actor(without_politeness(request.searched))
    own_title = URL.sub(" ", title_of(whole) or request.title)[:TITLE_LIMIT]
    if len(whole) > _MAX_REQUEST_LENGTH:  # A long trace or log has its point at the end.
        whole = f"{whole[: _MAX_REQUEST_LENGTH // 2]}\n{whole[-_MAX_REQUEST_LENGTH // 2 :]}"
    title = " ".join([own_title, *extra_terms])
    text = " ".join([URL.sub(" ", whole), *extra_terms])
    prose = without_code(whole)
    names = _possible_names(text, title)
    by_stem = _words_by_stem(text, title, prose, names)
    for word in _suggested_words(title if len(prose) > 2 * TITLE_LIMIT else f"{title}\n{prose}", by_stem):
        by_stem.setdefault(word.stem, word)
    request_stems = set(stems_of(whole))
    for word in by_stem.values():
        word.is_hint = word.stem not in request_stems and not word.suggested_by
    pairs = dict.fromkeys(_adjacent_stems(text), False) | dict.fromkeys(_adjacent_stems(title), True)
    cues = {name: min(len(pattern.findall(own_title)), 2) / 2 for name, pattern in _CUE_PATTERNS.items()}
    return Query(
        request=request,
        text=whole,
        title=own_title,
        words=by_stem,
        pairs=pairs,
        names=names,
        phrases=_exact_phrases(text, names),
        cues=cues,
        asks_for_feature=is_feature,
        ruled_out=request.ruled_out,
    )


def _words_by_stem(text: str, title: str, prose: str, names: dict[str, float]) -> dict[str, Word]:
    """Collect the request's searchable words by stem, noting how often and in what part of it each occurs."""
    in_title, in_prose = set(words(title)), set(words(prose))
    in_names = set(words(" ".join(name for name, confidence in names.items() if confidence >= NAME_AS_CODE)))
    capitalised = set(words(" ".join(PROPER_NAME.findall(f"{title}\n{prose}"))))
    nouns, side_clauses, purposes = (
        set(words(" ".join(pattern.findall(title)))) for pattern in (_NOUN, _SIDE_CLAUSE, _PURPOSE)
    )
    by_stem: dict[str, Word] = {}
    stop_words = STOP_WORDS | _foreign_stop_words(f"{title} {prose}")
    for written, count in Counter(words(text)).items():
        if (
            written in stop_words
            or len(written) < 2
            or is_unspaced_grammar(written)
            or (written.isdigit() and (len(written) < 3 or written not in in_title))
        ):
            continue
        word = by_stem.setdefault(stem(written), Word(stem(written), written, len(by_stem), 0))
        word.count += count
        word.in_title |= written in in_title
        word.in_prose |= written in in_prose
        word.in_name |= written in in_names
        word.capitalised |= written in capitalised
        word.is_noun |= written in nouns
        word.is_in_side_clause |= written in side_clauses
        word.is_purpose |= written in purposes
    for product in MIXED_CASE_NAME.findall(title):  # Code writes GitHub and SQLite as one word more often than as two.
        parts = [by_stem[stem(part)] for part in words(product) if stem(part) in by_stem]
        if len(words(product)) == 2 and parts:
            for part in parts:
                part.written = product
            whole = stem(product.lower())
            by_stem.setdefault(whole, replace(parts[-1], stem=whole))
    return by_stem


def _foreign_stop_words(text: str) -> set[str]:
    """Return other languages' stop words if the text is not in English, where "de" is a locale and "die" a verb."""
    foreign = {word for listed in REQUEST_WORDS["small_words"].values() for word in listed.split()}
    text_words = [word for word in words(text) if not (word in foreign and word in STOP_WORDS) and len(word) > 1]
    english = sum(word in STOP_WORDS or stem(word) in generic_stems() for word in text_words)
    return foreign if sum(word in foreign for word in text_words) > english else set()


def _suggested_words(text: str, by_stem: dict[str, Word]) -> Iterator[Word]:
    """Yield words that the code may use in place of the text's: synonyms, and two adjacent words written as one."""
    text_words = words(text)
    stems = [stem(word) for word in text_words]
    for start in range(len(text_words)):
        for size in (3, 2, 1):
            source = " ".join(text_words[start : start + size])
            for written in _synonyms_in_code().get(tuple(stems[start : start + size]), []):
                yield Word(stem(written), written, start, suggested_by=source)
    for position, (first, second) in enumerate(pairwise(text_words)):
        if (stem(first) in by_stem or stem(second) in by_stem) and min(len(first), len(second)) > 1:
            yield Word(stem(first + second), first + second, position, suggested_by=f"{first} {second}", joined=True)


def _adjacent_stems(text: str) -> Iterator[tuple[str, str]]:
    """Yield each pair of adjacent stems within a line, skipping stop words."""
    for line in text.split("\n"):
        yield from pairwise(stem(word) for word in words(line) if word not in STOP_WORDS)


def _possible_names(text: str, title: str) -> dict[str, float]:
    """Find the words that may name definitions, each with the confidence that it is meant so."""
    as_code = {name for match in _USED_AS_CODE.findall(text) for name in match}
    in_title = set(_NAME.findall(title))
    names = {}
    for name in _NAME.findall(text):
        if name in as_code or LOOKS_LIKE_CODE.search(name):
            names[name] = NAME_AS_CODE_IN_TITLE if name in in_title else NAME_AS_CODE
        elif name in in_title and name.lower() not in STOP_WORDS:
            names[name] = PLAIN_WORD_IN_TITLE
    # If there are too many, the title's are kept before the body's.
    order = [NAME_AS_CODE_IN_TITLE, PLAIN_WORD_IN_TITLE, NAME_AS_CODE]
    return dict(sorted(names.items(), key=lambda item: order.index(item[1]))[:_MAX_NAMES])


def _exact_phrases(text: str, names: dict[str, float]) -> list[str]:
    """List what to search for word for word: names and flags of several words, quotations and error messages.

    A quotation is cut at numbers and inner quotes, since a program fills those in.
    """
    quoted = [piece for match in _QUOTED.findall(text) for piece in match if piece]
    pieces = [part for piece in quoted for part in re.split(r"""['"][^'"]*['"]|\d+""", piece)]
    flags = _FLAG.findall(text)
    kept = [*list(names)[:_MAX_NAME_PHRASES], *flags[:_MAX_FLAG_PHRASES], *pieces[:_MAX_QUOTED_PHRASES]]
    phrases = [phrase.strip() for phrase in kept]
    return [phrase for phrase in dict.fromkeys(phrases) if len(words(phrase)) > 1]


# Correcting a request's typos by the words of the code.


def with_typos_fixed(query: Query, repository: IndexedRepository) -> Query:
    """Return the query with its likely typos replaced by words of the code.

    A typo is not English, not a name and nowhere in the repository, but is one edit away from a word that is there.
    """
    suspects = [word for word in query.words.values() if _may_be_a_typo(word)][:_MAX_TYPOS_TRIED]
    corrections = {
        word.stem: stem
        for word in suspects
        if not repository.index.paths_with(word.written) and (stem := _intended_stem(word, repository))
    }
    words = {corrections.get(stem, stem): word for stem, word in query.words.items()}
    words |= {stem: replace(words[stem], stem=stem, written=stem) for stem in corrections.values()}
    pairs = {
        (corrections.get(first, first), corrections.get(second, second)): in_title
        for (first, second), in_title in query.pairs.items()
    }
    return replace(query, words=words, pairs=pairs)


def _may_be_a_typo(word: Word) -> bool:
    """Tell whether a word is a lower-case word of the title that the English word list lacks."""
    is_plain_word = word.written.isalpha() and word.written.isascii() and len(word.written) >= _MIN_TYPO_LENGTH
    is_ordinary_title_word = word.in_title and not (word.suggested_by or word.capitalised or word.in_name)
    return is_plain_word and is_ordinary_title_word and word.stem not in ordinary_stems()


def _intended_stem(word: Word, repository: IndexedRepository) -> str | None:
    """Find the stem in the code that a mistyped word is one edit away from, preferring a common one.

    A typo may hide an ending from the stemmer, so the word is also tried without its last letters.
    """
    file_counts = repository.index.stems_beginning(word.stem[0])
    typed = {
        word.stem,
        word.written,
        *(word.written[:-cut] for cut in (1, 2, 3) if len(word.written) - cut > _MIN_TYPO_LENGTH),
    }
    near = [
        stem
        for stem in file_counts
        if len(stem) >= _MIN_TYPO_LENGTH - 1 and any(_is_one_edit_apart(spelling, stem) for spelling in typed)
    ]
    return max(near, key=lambda stem: (_is_one_edit_apart(word.stem, stem), file_counts[stem]), default=None)


def _is_one_edit_apart(typed: str, meant: str) -> bool:
    """Tell whether two words differ by one letter that is missing, extra or wrong, or by two swapped letters."""
    if abs(len(typed) - len(meant)) > 1 or typed == meant:
        return False
    common_prefix = next(
        (index for index, (a, b) in enumerate(zip(typed, meant, strict=False)) if a != b), min(len(typed), len(meant))
    )
    typed, meant = typed[common_prefix:], meant[common_prefix:]
    return meant in (typed[1:], meant[:1] + typed, meant[:1] + typed[1:], typed[1::-1] + typed[2:])
