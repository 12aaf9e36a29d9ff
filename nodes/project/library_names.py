"""Which libraries a text names."""

import re

from configs.catalogue import KnownLibrary, libraries
from configs.word_lists import ordinary_stems
from nodes.common.words import stem

_WORD = re.compile(r"[A-Za-z0-9]+")
_LEADS_TO_A_LIBRARY = re.compile(
    r"(?:\b(?:with|using|use|uses|via|adopt|install|upgrade|bump|update|replace|pin|import)\s+(?:the\s+)?)\Z", re.I
)
_CALLED_A_LIBRARY = re.compile(
    r"[`'\"]?(?:'s)?\s+(?:librar(?:y|ies)|lib|package|sdk|crate|gem|framework|dependency)\b", re.I
)
_VERSION_FOLLOWS = re.compile(r"(?:\s*(?:@|[=>~]=)\s*|\s+(?:to\s+|from\s+)?(?:version\s+|v(?=\d)|(?=\d+\.[\dx])))\d")
_ENDS_A_PHRASE = re.compile(r"\s*(?:[,.;:)!?](?!\w)|\Z|\n|\s(?:to|for|and|with|instead|in|so|as|from)\b)")
_VARIANT = re.compile(r"^(?:python|node)-|[-_.](?:core|binary|headless|lite|slim|sdk|client|js|py|python|rs|go)$")
_IN_A_LIST = re.compile(r"\b(?:with|using|use|via) (?:[\w.@/-]+(?:, and |, | and )){2,6}\Z")


def is_plain_word(name: str) -> bool:
    """Whether a package's name is also an everyday word, as `click` and `requests` are."""
    return name.isalpha() and stem(name.lower()) in ordinary_stems()


def product_of(package: str) -> str:
    """What people call a package such as `puppeteer-core` or `psycopg2-binary`."""
    return _VARIANT.sub("", package)


def libraries_named(text: str) -> list[KnownLibrary]:
    """The catalogue's entries that the text really names ("with Rich", not "a rich editor"), in its order.

    A name that several ecosystems have, such as Stripe, gives an entry for each.
    """
    names = Names(text)
    places = [(names.find(entry.package, entry.spellings, entry.plain_word), entry) for entry in libraries()]
    found = [(place, entry) for place, entry in places if place]
    return [
        entry
        for place, entry in sorted(found, key=lambda pair: pair[0])
        if not inside_another(place, [p for p, _ in found])
    ]


def inside_another(place: tuple[int, int], places: list[tuple[int, int]]) -> bool:
    """In "React Hook Form", React is not named."""
    return any(other != place and other[0] <= place[0] and place[1] <= other[1] for other in places)


class Names:
    """Finds names in a text, however they are cased, spaced or hyphenated: Next.js, nextjs, "react query"."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._places: dict[str, list[tuple[int, int]]] = {}
        words = list(_WORD.finditer(text))
        for number, first in enumerate(words):
            joined, end = "", first.start()
            for word in words[number : number + 5]:
                if word.start() - end > 1 or text[end : word.start()] not in " -_./:":
                    break
                joined, end = joined + word[0].lower(), word.end()
                self._places.setdefault(joined, []).append((first.start(), end))

    def find(self, package: str, spellings: tuple[str, ...], plain_word: bool) -> tuple[int, int] | None:
        """Where the text first names the package.

        A name that could be ordinary words counts only where the text treats it as a name: that is `package` if it is
        a `plain_word`, and anything written with a space that its usual spelling lacks, such as "slow API".
        """
        places = []
        for spelling in (package, *spellings):
            for start, end in self._places.get(_key(spelling), [])[:50]:
                spaced = " " in self._text[start:end] and (spelling == package or not re.search("[ .]", spelling))
                doubtful = spaced or (plain_word and _key(spelling) == _key(package))
                if self._stands_alone(start, end) and (not doubtful or self._is_name(start, end)):
                    places.append((start, end))
        return min(places, key=lambda place: (place[0], -place[1]), default=None)

    def _stands_alone(self, start: int, end: int) -> bool:
        """Not a piece of a path, an identifier or another package's name."""
        before, after = self._text[max(start - 2, 0) : start], self._text[end : end + 7]
        return not re.search(r"\w[-_./]\Z|/\Z", before) and not re.match(
            r"_|/\w|-(?!based|style|backed)\w|\.(?:py|tsx?|rb|go)\b", after
        )

    def _is_name(self, start: int, end: int) -> bool:
        text, before = self._text, self._text[max(start - 40, 0) : start]
        if _CALLED_A_LIBRARY.match(text, end) or _VERSION_FOLLOWS.match(text, end):
            return True
        word = text[start:end]
        if " " not in word and re.search(r"[-_./:]|[a-z][A-Z]", word):
            return True
        led = bool(_LEADS_TO_A_LIBRARY.search(before.rstrip("`")))
        if led and (before.endswith("`") or (word[0].isupper() and not self._is_title(start))):
            return True
        if word[0].isupper():
            return (
                bool(re.search(r"(?:(?:^|[.!?] )\w+|\b[a-z]\w*|,) \Z", before))
                and not self._is_title(start)
                and not re.match(r" [A-Z]", text[end : end + 2])
            )
        if _IN_A_LIST.search(text, max(start - 120, 0), start) and _ENDS_A_PHRASE.match(text, end):
            return True
        verb = re.search(r"(?i)\b(?:using|use|via|upgrade|bump|install|adopt|replace|pin) \Z", before)
        return bool(verb and _ENDS_A_PHRASE.match(text, end))

    def _is_title(self, position: int) -> bool:
        """In A Title Like This, a capital says nothing."""
        line = (
            self._text[max(position - 100, 0) : position].rpartition("\n")[2]
            + self._text[position : position + 100].partition("\n")[0]
        )
        words = [word for word in line.split() if len(word) > 3 and word.lower() not in ("with", "from", "into")]
        return len(words) > 3 and all(word[0].isupper() for word in words)


def _key(spelling: str) -> str:
    is_one_word = spelling.isalnum() and spelling.isascii()
    return (spelling if is_one_word else "".join(_WORD.findall(spelling))).lower()
