"""A request, taken apart into what can be searched for."""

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

# General knowledge about words, from configs/data.


Stems = tuple[str, ...]


@cache
def plain_stems() -> frozenset[str]:
    """Words that talk about a change and seldom say where it belongs."""
    return frozenset(stem(word) for line in data_lines("ranking/plain_words.txt") for word in line.split())


@cache
def stop_stems() -> frozenset[str]:
    return frozenset(map(stem, STOP_WORDS))


@cache
def related_words() -> dict[Stems, list[str]]:
    """What code may call the thing that a word or a short phrase names."""
    related: dict[Stems, list[str]] = {}
    for group in synonym_groups("in_code"):
        suggested = [entry for entry in group.related or group.same if " " not in entry]
        for entry in group.same:
            related.setdefault(tuple(map(stem, entry.split())), []).extend(suggested)
    return related


_READ_AT_MOST = 20_000
_NAME = re.compile(r"(?<![\w$])[A-Za-z_$][\w$]{1,80}+")
_USED_AS_CODE = re.compile(r"(?:\w\.|::|->|#|@|`)([A-Za-z_]\w{1,80}+)|(?<!\w)([A-Za-z_]\w{1,80}+)(?:\(|\.\w|::|`)")
_QUOTED = re.compile(
    r"""["“`]([^"”`\n]{5,200})["”`]|(?<!\w)'([^'\n]{5,200})'"""
    r"""|(?:Error|Exception|Warning): (.{8,200})"""
)
_FLAG = re.compile(r"(?<![\w-])-{0,2}[A-Za-z]{2,30}(?:-[A-Za-z]{2,30}){1,6}")
_NOUN = re.compile(r"\b(?:the|an?|my|our|their|its|each|every) (\w+(?: \w+)?)", re.I)
_ASIDE = re.compile(r"\b(?:with|without|when|if|after|before|while|using|like) ([^,.;]{1,60})", re.I)
_PURPOSE = re.compile(r"\b(?:so|because|since|instead|rather|to avoid|to prevent) ([^,.;]{1,80})", re.I)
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
    is_aside: bool = False
    is_purpose: bool = False
    suggested_by: str = ""
    joined: bool = False
    is_hint: bool = False
    """It is from a reader's terms, which steer the search and are no part of what is asked for."""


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
    asks_for_more: bool
    """Whether it reads as a new feature and not as a fault or a tidy-up."""

    ruled_out: list[str]


def parse_query(request: Request, extra_terms: Sequence[str] = ()) -> Query:
    """Take a request apart into words, pairs, names and phrases. `extra_terms` count as part of its title."""
    is_feature = request.purpose in (Purpose.FEATURE, Purpose.UPGRADE)
    whole = without_actor(without_politeness(request.searched))
    own_title = URL.sub(" ", title_of(whole) or request.title)[:TITLE_LIMIT]
    if len(whole) > _READ_AT_MOST:  # A long trace or log has its point at the end.
        whole = f"{whole[: _READ_AT_MOST // 2]}\n{whole[-_READ_AT_MOST // 2 :]}"
    title = " ".join([own_title, *extra_terms])
    text = " ".join([URL.sub(" ", whole), *extra_terms])
    prose = without_code(whole)
    names = _names(text, title)
    found = _words(text, title, prose, names)
    for word in _suggestions(title if len(prose) > 2 * TITLE_LIMIT else f"{title}\n{prose}", found):
        found.setdefault(word.stem, word)
    said = set(stems_of(whole))
    for word in found.values():
        word.is_hint = word.stem not in said and not word.suggested_by
    pairs = dict.fromkeys(_pairs(text), False) | dict.fromkeys(_pairs(title), True)
    cues = {name: min(len(pattern.findall(own_title)), 2) / 2 for name, pattern in _CUE_PATTERNS.items()}
    phrases = _phrases(text, names)
    return Query(request, whole, own_title, found, pairs, names, phrases, cues, is_feature, request.ruled_out)


def _words(text: str, title: str, prose: str, names: dict[str, float]) -> dict[str, Word]:
    in_title, in_prose = set(words(title)), set(words(prose))
    in_names = set(words(" ".join(name for name, sureness in names.items() if sureness >= 1)))
    capitalised = set(words(" ".join(PROPER_NAME.findall(f"{title}\n{prose}"))))
    nouns, asides, purposes = (set(words(" ".join(pattern.findall(title)))) for pattern in (_NOUN, _ASIDE, _PURPOSE))
    found: dict[str, Word] = {}
    small_words = STOP_WORDS | _foreign_small_words(f"{title} {prose}")
    for written, count in Counter(words(text)).items():
        if (
            written in small_words
            or len(written) < 2
            or is_unspaced_grammar(written)
            or (written.isdigit() and (len(written) < 3 or written not in in_title))
        ):
            continue
        word = found.setdefault(stem(written), Word(stem(written), written, len(found), 0))
        word.count += count
        word.in_title |= written in in_title
        word.in_prose |= written in in_prose
        word.in_name |= written in in_names
        word.capitalised |= written in capitalised
        word.is_noun |= written in nouns
        word.is_aside |= written in asides
        word.is_purpose |= written in purposes
    for product in MIXED_CASE_NAME.findall(title):  # Code writes GitHub and SQLite as one word more often than as two.
        parts = [found[stem(part)] for part in words(product) if stem(part) in found]
        if len(words(product)) == 2 and parts:
            for part in parts:
                part.written = product
            whole = stem(product.lower())
            found.setdefault(whole, replace(parts[-1], stem=whole))
    return found


def _foreign_small_words(text: str) -> set[str]:
    """None in an English request, where "de" is a locale and "die" a verb."""
    small = {word for listed in REQUEST_WORDS["small_words"].values() for word in listed.split()}
    said = [word for word in words(text) if not (word in small and word in STOP_WORDS) and len(word) > 1]
    english = sum(word in STOP_WORDS or stem(word) in plain_stems() for word in said)
    return small if sum(word in small for word in said) > english else set()


def _suggestions(text: str, found: dict[str, Word]) -> Iterator[Word]:
    said = words(text)
    stems = [stem(word) for word in said]
    for start in range(len(said)):
        for size in (3, 2, 1):
            source = " ".join(said[start : start + size])
            for written in related_words().get(tuple(stems[start : start + size]), []):
                yield Word(stem(written), written, start, suggested_by=source)
    for position, (first, second) in enumerate(pairwise(said)):
        if (stem(first) in found or stem(second) in found) and min(len(first), len(second)) > 1:
            yield Word(stem(first + second), first + second, position, suggested_by=f"{first} {second}", joined=True)


def _pairs(text: str) -> Iterator[tuple[str, str]]:
    for line in text.split("\n"):
        yield from pairwise(stem(word) for word in words(line) if word not in STOP_WORDS)


def _names(text: str, title: str) -> dict[str, float]:
    as_code = {name for match in _USED_AS_CODE.findall(text) for name in match}
    in_title = set(_NAME.findall(title))
    names = {}
    for name in _NAME.findall(text):
        if name in as_code or LOOKS_LIKE_CODE.search(name):
            names[name] = 2.0 if name in in_title else 1.0
        elif name in in_title and name.lower() not in STOP_WORDS:
            names[name] = 0.5
    return dict(sorted(names.items(), key=lambda item: -(item[1] if item[1] >= 1 else 1.5))[:60])


def _phrases(text: str, names: dict[str, float]) -> list[str]:
    quoted = [piece for match in _QUOTED.findall(text) for piece in match if piece]
    pieces = [part for piece in quoted for part in re.split(r"""['"][^'"]*['"]|\d+""", piece)]
    phrases = [phrase.strip() for phrase in [*list(names)[:30], *_FLAG.findall(text)[:8], *pieces[:15]]]
    return [phrase for phrase in dict.fromkeys(phrases) if len(words(phrase)) > 1]


# Mending a request's typos by the words of the code.


_SHORTEST = 5
_MOST_TRIED = 12


def with_typos_mended(query: Query, repository: IndexedRepository) -> Query:
    """A word that is not English, not a name and nowhere in the repository gives way to one that is one slip away."""
    doubtful = [word for word in query.words.values() if _may_be_a_typo(word)][:_MOST_TRIED]
    meant = {
        word.stem: stem
        for word in doubtful
        if not repository.index.paths_with(word.written) and (stem := _meant(word, repository))
    }
    words = {meant.get(stem, stem): word for stem, word in query.words.items()}
    words |= {stem: replace(words[stem], stem=stem, written=stem) for stem in meant.values()}
    pairs = {(meant.get(first, first), meant.get(second, second)): v for (first, second), v in query.pairs.items()}
    return replace(query, words=words, pairs=pairs)


def _may_be_a_typo(word: Word) -> bool:
    is_plain_word = word.written.isalpha() and word.written.isascii() and len(word.written) >= _SHORTEST
    is_own = word.in_title and not (word.suggested_by or word.capitalised or word.in_name)
    return is_plain_word and is_own and word.stem not in ordinary_stems()


def _meant(word: Word, repository: IndexedRepository) -> str | None:
    """A slip may hide an ending from the stemmer, so the word's beginnings are tried too."""
    files_with = repository.index.stems_beginning(word.stem[0])
    typed = {
        word.stem,
        word.written,
        *(word.written[:-cut] for cut in (1, 2, 3) if len(word.written) - cut > _SHORTEST),
    }
    near = [stem for stem in files_with if len(stem) >= _SHORTEST - 1 and any(_one_slip(each, stem) for each in typed)]
    return max(near, key=lambda stem: (_one_slip(word.stem, stem), files_with[stem]), default=None)


def _one_slip(typed: str, meant: str) -> bool:
    """One letter is missing, extra or wrong, or two have changed places."""
    if abs(len(typed) - len(meant)) > 1 or typed == meant:
        return False
    same = next(
        (place for place, (a, b) in enumerate(zip(typed, meant, strict=False)) if a != b), min(len(typed), len(meant))
    )
    typed, meant = typed[same:], meant[same:]
    return meant in (typed[1:], meant[:1] + typed, meant[:1] + typed[1:], typed[1::-1] + typed[2:])
