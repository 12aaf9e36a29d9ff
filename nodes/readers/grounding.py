"""Holding a model's sentence against its evidence: it may invent no address, path, quotation, name or figure."""

import re
from collections.abc import Iterator

from nodes.common.text_patterns import IDENTIFIER_IN_PROSE, URL_OF_ANY_SCHEME
from nodes.common.wording import one_line
from nodes.common.words import terms

LONGEST_SENTENCE = 400
_FEWEST_WORDS = 2

_IDS = re.compile(r" ?[\[(][EFP]\d{1,3}(?:[,;] ?[EFP]\d{1,3}){0,9}[\])]")
_CODE = re.compile(r"`([^`]+)`")
_QUOTATION = re.compile(r"\"([^\"]+)\"|[“„]([^“”]+)[”“]|«([^»]+)»|(?<!\w)['‘](\S.*?)['’](?!\w)")
_NAME = re.compile(r"[\w@~./\\-]+")
_FILE_OR_HOST = re.compile(r"[^\W\d][\w-]*\.[a-z]{1,4}$")
_IN_PROSE = re.compile(r"e\.g|i\.e|a\.m|p\.m|[A-Z][a-z]+\.js")
_FIGURE = re.compile(r"(?<![\w.])v?(\d+(?:\.\d+)+|\d{2,})")
_LINE_NUMBERS = re.compile(r"(?<=\w):\d+(?:[-–]\d+)?|\blines? \d+(?:(?:[-–]| to | and )\d+)?", re.I)
_THOUSANDS = re.compile(r"(?<=\d)[,_](?=\d{3}\b)")


def tidied(text: str) -> str:
    """One line, without the ids that models write into their sentences."""
    return one_line(_IDS.sub("", text))


def without_line_numbers(sentence: str) -> str:
    """They are no figures that the cited code would hold."""
    return _LINE_NUMBERS.sub("", sentence)


def flaw_in(sentence: str, cited: str, background: str = "", *, is_question: bool = False) -> str | None:
    """Why the sentence may not be shown. `cited` is its evidence; `background` is what else the model may name."""
    if len(sentence) > LONGEST_SENTENCE or (sentence.isascii() and len(sentence.split()) < _FEWEST_WORDS):
        return "it is not one sentence"
    if invented := invented_in(sentence, f"{cited}\n{background}"):
        return f"{invented} is not in its evidence"
    # A good question may share no word with what prompts it. Scripts without spaces cannot be compared so.
    if " " in sentence and not is_question and set(terms(sentence)).isdisjoint(terms(cited)):
        return "it shares no word with its evidence"
    return None


def invented_in(sentence: str, known: str) -> str | None:
    """The first thing that the sentence names and `known` does not hold."""
    known = _plain(known)
    names = set(re.findall(r"\w+", known))
    prose = _CODE.sub(" ", sentence)
    if source := invented_source(sentence, known):
        return source
    in_code = re.findall(r"[^\W\d]\w*", " ".join(_CODE.findall(sentence)))
    for name in (*in_code, *IDENTIFIER_IN_PROSE.findall(prose)):
        if name.casefold() not in names:
            return f"the name {name}"
    for figure in _FIGURE.findall(_THOUSANDS.sub("", sentence)):
        if not re.search(rf"(?<!\d)(?<!\d\.){re.escape(figure)}(?!\d)", known):
            return f"the figure {figure}"
    return None


def invented_source(sentence: str, known: str) -> str | None:
    """The first quotation, address or path that the sentence has and `known` does not hold."""
    known = _plain(known)
    for quotation in _QUOTATION.finditer(_CODE.sub(" ", sentence)):
        if _plain(quotation[quotation.lastindex or 0]).strip(" .,;:!?…") not in known:
            return f"the quotation {quotation[0]}"
    for kind, place in _places(sentence):
        if not re.search(rf"(?<![\w-]){re.escape(_plain(place))}(?![\w-])", known):
            return f"the {kind} {place}"
    return None


def without_invented_addresses(query: str, known: str) -> str:
    return " ".join(
        URL_OF_ANY_SCHEME.sub(lambda found: "" if invented_source(found[0], known) else found[0], query).split()
    )


def _places(sentence: str) -> Iterator[tuple[str, str]]:
    yield from (("address", address.rstrip(".,;:!?/")) for address in URL_OF_ANY_SCHEME.findall(sentence))
    in_code = " ".join(_CODE.findall(sentence))
    for written in _NAME.findall(URL_OF_ANY_SCHEME.sub(" ", sentence)):
        name = written.rstrip("./-").removeprefix("./")
        slashes = name.count("/") + name.count("\\")
        # One slash between plain words, as in "and/or", is prose.
        is_path = slashes > 1 or (slashes and (name in in_code or name[0] in "/~." or written.endswith("/")))
        if is_path or (_FILE_OR_HOST.search(name) and not _IN_PROSE.fullmatch(name)):
            yield "path", name


def _plain(text: str) -> str:
    return " ".join(_THOUSANDS.sub("", text).replace("`", "").replace("’", "'").casefold().split())
