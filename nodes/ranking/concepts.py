"""What a short request wishes for, as the concepts that code would have to account for."""

import re
from functools import cache
from typing import NamedTuple

from nodes.common.words import stem, words
from nodes.ranking.features import Feature, features_in
from nodes.ranking.query import Query
from nodes.ranking.vocabulary import Stems, plain_stems, related_words, stop_stems

_PEOPLE = r"(?:me|us|people|(?:an? |the )?\w+s|\w*one)"
_ADDS = re.compile(
    r"(?:feat(?:\([^)]{0,40}\))?: |please )?(?:add(?:s|ed)?|implement(?:s|ed)?|introduce|create|build|support|provide"
    r"|offer|show|display|(?:i|we) (?:want|need|would like)|i'd like) (?:support for )?(?P<rest>.*)",
    re.I,
)
_LETS = re.compile(
    rf"(?:please )?(?:let {_PEOPLE}|(?:allow|enable) {_PEOPLE} to|{_PEOPLE} should be able to|make it possible to"
    r"|(?:add|provide|offer) (?:an? |the )?(?:way|ability|option|possibility) to"
    r"|(?:i want|we want|i need|i'd like)(?: to be able)? to) (?P<rest>.*)",
    re.I,
)
_NOT_THE_FIRST = re.compile(
    r"\b(?:(?:another|other)(?! (?:user|people|member|account|project|team))|more|second|extra|additional|missing"
    r"|better|also|too|back|again|not|without|instead|only when|tests?)\b",
    re.I,
)
_ATTACHES = re.compile(r"\b(?:to|in|into|on|for|from|of|with|by|as|via|when)\b", re.I)
_PRODUCT = re.compile(r"\b[A-Z][a-z]{1,20}[A-Z][A-Za-z]{1,20}\b")
"""Code writes GitHub as one word or as two."""

_ONE_THING = re.compile(r"[Aa]dd [a-z]+(?<!s)(?<!ing)")
_MOST_CONCEPTS = 5

_FRAMING = frozenset(map(stem, ["support", "feature", "functionality", "basic", "simple"]))
SORTS = frozenset(
    map(stem, "endpoint route page screen form button command function method module class integration api".split())  # noqa: SIM905
)
"""These say in what shape the thing is wanted. It exists if it is there in any."""

_ROUNDS_OFF = frozenset(map(stem, "authentication auth login metric feed notification".split()))  # noqa: SIM905
"""After the name of a well-known feature these add nothing, as in "RSS feed"."""


class Concept(NamedTuple):
    spellings: list[Stems]
    """The request's own first, then its synonyms."""

    hints: list[Stems]
    """Words that only suggest it."""

    feature: Feature | None = None
    written: str = ""


class Wish(NamedTuple):
    action: Concept | None
    thing: list[Concept]
    setting: list[Concept]
    """What it is attached to, as in "to the items list"."""

    sorts: frozenset[str]

    @property
    def concepts(self) -> list[Concept]:
        return [*filter(None, [self.action]), *self.thing, *self.setting]


def wish_of(query: Query) -> Wish | None:
    """None for a fault, a tidy-up, one more of a kind, and a request that says too much to be accounted for."""
    title = query.title.rstrip(".!")
    if _NOT_THE_FIRST.search(title) or len(query.text) > 4 * len(title) + 200 or query.cues["fixes"]:
        return None
    lets, adds = _LETS.fullmatch(title), _ADDS.fullmatch(title)
    asked = lets or adds
    if not asked and (not query.asks_for_more or stem((words(title) or [""])[0]) in plain_stems()):
        return None
    thing, *rest = _ATTACHES.split(re.sub(r"(?i)\b(log|sign|opt)[ -]in\b", r"\1in", asked["rest"] if asked else title))
    has_action = bool(lets or not adds)
    concepts, setting = _concepts(thing, opens_with_a_verb=has_action), _concepts(" ".join(rest))
    action = concepts.pop(0) if concepts and has_action else None
    wish = Wish(action, concepts, setting, SORTS.intersection(map(stem, words(thing))))
    # "Translate" says too little, and "Add item" is what a button says.
    is_bare = len(wish.concepts) < 2 and (
        not asked or (_ONE_THING.fullmatch(title) and not any(c.feature for c in concepts))
    )
    return wish if (action or concepts) and len(wish.concepts) <= _MOST_CONCEPTS and not is_bare else None


def _concepts(text: str, *, opens_with_a_verb: bool = False) -> list[Concept]:
    products = {stem(word.lower()): tuple(map(stem, words(word))) for word in _PRODUCT.findall(text)}
    text = _PRODUCT.sub(lambda product: product[0].lower(), text)
    stems, concepts = [stem(word) for word in words(text)], []
    known = {tuple(map(stem, words(name))): (name, feature) for name, feature in features_in(text)}
    while stems:
        phrases = (tuple(stems[:size]) for size in (4, 3, 2))
        phrase = next((each for each in phrases if each in known or each in related_words()), (stems[0],))
        stems = stems[len(phrase) :]
        if phrase in known:
            concepts.append(_as_feature(*known[phrase]))
            stems = stems[1:] if stems and stems[0] in _ROUNDS_OFF else stems
        elif phrase[0] in products:
            concepts.append(Concept([phrase, products[phrase[0]]], []))
        elif phrase[1:] or (opens_with_a_verb and not concepts) or phrase[0] not in _says_nothing():
            concepts.append(_as_words(phrase))
    return concepts


@cache
def _says_nothing() -> frozenset[str]:
    """To a search "like" is a stop word, but it also names a feature."""
    return (stop_stems() | _FRAMING | SORTS) - {"like"}


def _as_feature(name: str, feature: Feature) -> Concept:
    names = [tuple(map(stem, words(each))) for each in (name, *feature.names)]
    joined = [(stem("".join(words(each))),) for each in (name, *feature.names)]
    signs = [tuple(map(stem, words(sign))) for sign in feature.signs]
    return Concept(list(dict.fromkeys([*names, *joined, *signs])), [], feature, name)


def _as_words(phrase: Stems) -> Concept:
    """A word is a synonym if it suggests the request's in turn, or if a whole phrase leads to it."""
    related: list[Stems] = [(stem(word),) for word in related_words().get(phrase, [])]
    mutual = [other for other in related if phrase[0] in map(stem, related_words().get(other, []))]
    return Concept(list(dict.fromkeys([phrase, *(related[:1] if phrase[1:] else mutual)])), related)
