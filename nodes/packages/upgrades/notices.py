"""Read a sentence of a changelog or a warning: which names it removes, deprecates or changes, and what it advises."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from configs.data_files import ordinary_stems
from nodes.common.text_patterns import looks_like_code_in_docs
from nodes.common.words import stem, words

_MIN_RARE_WORD_LENGTH = 6
_MAX_SENTENCE_LENGTH = 1500


class Effect(IntEnum):
    """What a release does to a name, from the least to the most likely to break its users."""

    NONE = 0
    CHANGES = 1
    DEPRECATES = 2
    REMOVES = 3


@dataclass(frozen=True)
class Notice:
    """A statement that one name is removed, deprecated or changed."""

    name: str
    """As it is written, such as `Meta.index_together`."""

    effect: Effect
    is_call: bool = False
    """It is written with parentheses."""

    is_argument: bool = False
    owners: tuple[str, ...] = ()
    """What the name is said to be part of, as `load` in "the `safe` argument of `load`"."""

    replacement: str | None = None

    @property
    def word(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def qualifiers(self) -> list[str]:
        """The modules or classes that are written before the name. Sphinx abbreviates some to `_module`."""
        return [part for part in self.name.split(".")[:-1] if not part.startswith("_")]


def is_distinctive(word: str) -> bool:
    """Tell whether a name is more than one ordinary word, so that it is unlikely to be something else's too."""
    if word.startswith("__"):
        return False
    return len(words(word)) > 1 or (len(word) >= _MIN_RARE_WORD_LENGTH and stem(word.lower()) not in ordinary_stems())


# The names in a sentence


_NAME = r"[A-Za-z_$][\w$]*(?:(?:\.|::?|#)[A-Za-z_$][\w$]*)*"
_CODE = re.compile(rf"`([^`]+)`|(?<!\w)['\"]({_NAME}(?:\(\))?)['\"]|(?<![\w./@-])({_NAME}(?:\(\))?)")
_NAME_IN_CODE = re.compile(rf"[@.#]?({_NAME})(\((?:\.\.\.)?\))?=?")
_JOINS_NAMES = re.compile(r"(?:,|,? and|,? or| ?/) ?(?:the )?")
_LIST = "§"  # Stands for a name, or a list of names, in the patterns below.


class _Written(NamedTuple):
    name: str
    """Empty for code that is more than a name, such as `load(safe=True)`."""

    is_call: bool


def _split_names(sentence: str) -> tuple[list[str], list[list[_Written]]]:
    """Split a sentence into its lists of names, and the prose before, between and after them."""
    prose: list[str] = []
    lists: list[list[_Written]] = []
    end = 0
    for found in _CODE.finditer(sentence):
        if found[3] and (not looks_like_code_in_docs(found[3]) or found[3] in ("e.g", "i.e")):
            continue
        if not (lists and _JOINS_NAMES.fullmatch(sentence, end, found.start())):
            prose.append(sentence[end : found.start()])
            lists.append([])
        name = _NAME_IN_CODE.fullmatch(found[1] or found[2] or found[3])
        lists[-1].append(_Written(name[1], bool(name[2])) if name else _Written("", False))
        end = found.end()
    return [*prose, sentence[end:]], lists


# What a sentence says of them


_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.) (?=[A-Z`])|; ")
_LINKING_WORDS = r"of|from|in|on|to|for|with|without|by|when|as|if|into|than|that|which|via|and|or|not|use|like|\w+ing"
_KIND = (
    "(?:method|function|class|attribute|propert(?:y|ie)|arg(?:ument)?|kwarg|keyword|param(?:eter)?|option|setting|flag"
    "|decorator|module|package|constant|variable|alias|field|hook|helper|type|export|component|prop|signal|exception"
    "|mixin|filter|constructor|member|API)(?:e?s)?"
)
_NOUN = rf"(?!(?:{_LINKING_WORDS})\b)[\w'-]+|setting|string"
_NOUNS = rf"(?:(?: (?:{_NOUN})){{0,2}}? {_KIND})?"  # Words for what kind of thing a name is.
_OWNER = rf"(?: (?:of|in|to|for|from|on)(?: the)?{_NOUNS} (?P<owner>{_LIST}){_NOUNS})?"
_OPENING = r"(?:^|[:|,.\]] |\band |\bbut )\W*"

_BEFORE_A_SUBJECT = re.compile(rf"(?:{_OPENING}|\bdeprecation (?:of|for) )(?:(?:{_NOUN}) ){{0,4}}$", re.I)
_BEFORE_AN_OBJECT = re.compile(
    rf"(?:{_OPENING}|\bwe (?:have )?)(?P<verb>(?:remov|renam|deprecat|delet|mov|expir|replac)e[ds]?|drop(?:ped|s)?):? "
    rf"(?:(?:{_NOUN}) ){{0,4}}$",
    re.I,
)
_AFTER_AN_OBJECT = re.compile(rf"{_NOUNS}{_OWNER}(?:[.,]| \(| -|$| (?:in favou?r|to|with|from|as|and|which)\b)")
_PASSIVE = re.compile(
    rf"{_NOUNS}{_OWNER}(?: \([^()]*\)|, [^,]*,)?(?: (?:is|are|was|were|has|have|will|be|been|now|also|finally))+ "
    r"(?P<verb>removed|renamed|deprecated|deleted|dropped|moved|expired|replaced|no longer (?:available|supported))"
)
_BEHAVIOUR = re.compile(
    rf"{_NOUNS}{_OWNER} (?:(?:now|always) (?:\w+ )?(?:requires?|returns?|raises?|throws?|defaults?|expects?)"
    r"|(?:is|are) now (?:required|keyword|async)|no longer (?:accepts?|returns?|supports?|takes?|allows?)"
    r"|(?:\w+ ){0,2}changed from)\b"
)
_ARGUMENT = re.compile(r"\b(?:arg(?:ument)?|kwarg|keyword|param(?:eter)?)s?\b", re.I)
_REMOVAL_HEADING = re.compile(r"\b(?:remov(?:e[ds]?|als?)|renam(?:e[ds]?)|expired)\b", re.I)


def notices_in(text: str, heading: str = "") -> Iterator[tuple[Notice, str]]:
    """Yield what a text on one line says of each name, with the sentence that says it.

    A name counts only as the subject or the object of the verb: "`load` is removed" is about `load`, and "the warning
    in `load` is removed" is not. The `heading` supplies the verb for an item that only lists names.
    """
    sentences = [sentence[:_MAX_SENTENCE_LENGTH] for sentence in _SENTENCE_END.split(text)]
    for number, sentence in enumerate(sentences):
        following = "".join(sentences[number + 1 : number + 2])
        for notice in _notices_in_sentence(sentence, following, "" if number else heading):
            yield notice, sentence


def _notices_in_sentence(sentence: str, following: str, heading: str) -> Iterator[Notice]:
    """Yield the notices of one sentence. The `following` one may give the replacement."""
    prose, lists = _split_names(sentence)
    statements = []
    for index in range(len(lists)):
        before, after = _LIST.join(prose[: index + 1]), _LIST.join(prose[index + 1 :])
        if statement := _statement(before, after, heading):
            statements.append((index, *statement))
    for index, effect, match in statements:
        has_owner = bool(match.groupdict().get("owner")) and prose[index + 1] != " to "  # As in "renamed x to y".
        owners = tuple(each.name for each in lists[index + 1] if each.name) if has_owner else ()
        around = " ".join([*prose[index].split()[-2:], *prose[index + 1].split()[:2]])
        advised = _advice(prose[index + 1 :], lists[index + 1 :]) or _opening_advice(following)
        is_clear = len(statements) == 1 and effect != Effect.CHANGES and len(advised) == len(lists[index])
        if len(advised) > 1 and "respectively" not in sentence + following:
            is_clear = False
        for position, written in enumerate(lists[index]):
            if written.name:
                yield Notice(
                    name=re.sub(r"::?|#", ".", written.name),
                    effect=effect,
                    is_call=written.is_call,
                    is_argument=bool(_ARGUMENT.search(around)),
                    owners=owners,
                    replacement=(advised[position].name or None) if is_clear else None,
                )


def _statement(before: str, after: str, heading: str) -> tuple[Effect, re.Match[str]] | None:
    """Tell what is said of the names between `before` and `after`, and return that with the match of `after`."""
    if (verb := _BEFORE_AN_OBJECT.search(before)) and (match := _AFTER_AN_OBJECT.match(after)):
        return (Effect.DEPRECATES if verb["verb"].lower().startswith("deprecat") else Effect.REMOVES), match
    if not _BEFORE_A_SUBJECT.search(before):
        return None
    if match := _PASSIVE.match(after):
        is_deprecation = match["verb"] == "deprecated" or " will " in match[0]
        return (Effect.DEPRECATES if is_deprecation else Effect.REMOVES), match
    if match := _BEHAVIOUR.match(after):
        return Effect.CHANGES, match
    if _ARGUMENT.search(heading):  # The item may be a function that only loses an argument.
        return None
    if not before and (match := re.match(r"\.?$|:| \(| ?(?:→|->|=>|\|)| [A-Z]", after)):
        if _REMOVAL_HEADING.search(heading):
            return Effect.REMOVES, match
        if "deprecat" in heading.lower():
            return Effect.DEPRECATES, match
    return None


# What a sentence advises


_BEFORE_ADVICE = re.compile(
    r"(?:(?<!not )(?<!n't )(?<!to )\b(?:use|prefer|call)|\b(?:renamed?|moved?|migrate|switch) to|^ to"
    r"|\b(?:replaced|superseded) (?:by|with)|\bin favou?r of|\breplacement is|→|->|=>)"
    r" ?(?:the )?(?:new )?(?:\w+ (?=$))??$",
    re.I,
)
_AFTER_ADVICE = re.compile(
    r"(?: (?:method|function|option|class|argument|parameter|property|attribute|setting|decorator|hook)s?)?"
    r"(?:,? respectively|(?: with [\w ]{1,30})? instead\b(?! (?:of|for|if|when)\b)"
    r"|\)?\.?(?:$|\")|\)?[.,] | \(| and will\b)"
)
_OPENS_WITH_ADVICE = re.compile(r"(?:please |instead,? |you (?:should|can) )?use |the (?:\w+ )?replacement is", re.I)
_LINK = re.compile(r"\{@link(?:code)? ([^\s{}]+)[^{}]*\}|:\w+:`~?([^`]+)`|``([^`]+)``|\[`([^`]+)`\]")
_UNQUOTED_ADVICE = re.compile(r"\b([Uu]se )(?!the |this |it |that |them )([\w.]*\w)(?= instead)")
_CONDITION = re.compile(r"\b(?:if|when|unless|otherwise|either)\b|^\W*(?:for|to) \w", re.I)


def replacement_named_in(text: str, name: str = "") -> str | None:
    """Return the one name that a deprecation notice says to use instead, if it gives one. `name` is the old one."""
    flat = " ".join(re.sub(r"\n\s*(?:\*(?!/)|//+|#)|[\"']\s*\n\s*f?[\"']|\*/", " ", text).split())
    flat = _LINK.sub(lambda link: f"`{link[link.lastindex or 0]}`", flat)
    flat = _UNQUOTED_ADVICE.sub(r"\1`\2`", flat)
    for sentence in _SENTENCE_END.split(flat[:_MAX_SENTENCE_LENGTH]):
        prose, lists = _split_names(sentence)
        advised = _advice([f".{prose[0]}", *prose[1:]], lists)
        if len(advised) == 1 and advised[0].name and advised[0].name.partition(".")[0] != name:
            return advised[0].name
    return None


def _opening_advice(sentence: str) -> list[_Written]:
    """Return the names that a sentence such as "Use `x` instead" advises, if it is about nothing else."""
    prose, lists = _split_names(sentence)
    return _advice(prose, lists) if _OPENS_WITH_ADVICE.match(sentence) else []


def _advice(prose: list[str], lists: list[list[_Written]]) -> list[_Written]:
    """Return the names that this part of a sentence advises. Advice with a condition or an alternative gives none."""
    if _CONDITION.search(_LIST.join(prose).removeprefix(f" to {_LIST}")):
        return []
    for index, names in enumerate(lists):
        if _BEFORE_ADVICE.search(prose[index]):
            after = _LIST.join(prose[index + 1 :])
            return names if _AFTER_ADVICE.match(after) and not re.search(rf"\bor\b.*{_LIST}", after) else []
    return []
