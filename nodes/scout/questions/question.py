"""Work out what a question asks the scout to search for, where, and with which strategy."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from configs.data_files import DATA
from configs.options import Options, Strategy
from configs.parsing import parse_toml
from nodes.code.code_map import CodeMap
from nodes.common.evidence import EvidenceLog, lines_containing
from nodes.common.masking import mask
from nodes.common.request_parser import without_code
from nodes.common.text_patterns import LOOKS_LIKE_CODE, PROPER_NAME
from nodes.common.words import STOP_WORDS, inflection_prefix, mentions, terms, words
from nodes.repository.indexed import IndexedRepository
from nodes.repository.repository import Repository
from nodes.scout.budget import ScoutBudget
from nodes.scout.folders import FolderOrder
from state.code import Definition
from state.findings import MatchKind, Searched
from state.ranked import FileEntry, Match, Observation
from state.request import Request
from state.scout import Hop

_STRATEGY_PHRASES: list[tuple[Strategy, str]] = [
    ("EXHAUSTIVE", r"\b(?:(?:find|list|show me|locate|are) all|every(?:where)?)\b|^all\b"),
    ("NEEDLE", r"\b(?:where(?:'s| is| are| do| does| can)|locate|(?:which|what) files?)\b|^find\b"),
    ("SURVEY", r"\b(?:architecture|overview)\b"),
    (
        "PATTERN",
        (
            r"\b(?:how (?:does|do|is|are)\b.*\bhandled?|how do we|conventions?|patterns? for"
            r"|how (?:is|are)\b.*\b(?:done|written|logged|named|raised|reported|tested|validated|declared))\b"
        ),
    ),
]
_ASKS_USES = r"\b(?:(?:who|what|which \w+) (?:calls?|uses?|imports?|depends?)|called|callers?|used)\b"
_IN_FOLDER = (
    r"(?<!logged )(?<!signed )(?<!built )\b(?:in|under|inside|within) (?P<article>the )?(?P<tick>[`'\"])?"
    r"(?P<folder>(?(tick)[^`'\"]++|[\w@./-]*[\w/]))[`'\"]?"
    r"(?P<noun> (?:folder|directory|dir|package|module)\b)?(?= (?P<next>\w+)|)"
)
_NAME = re.compile(r"""`([^`\n]{1,100})`|"([^"\n]{2,100})"|([\w$@/-]++(?>(?:\.|::|#)[\w$/-]++)*+)(\(\))?""")
_ASKING_WORDS = frozenset(
    """find search locate list show tell give explain describe summarize summarise trace inventory survey audit every
    everywhere everything anything file files folder directory code codebase repo repository project defined definition
    declared implemented located live lives handle handles handled convention conventions pattern patterns use uses used
    usage usages call calls called caller callers reference references occurrence occurrences mention mentions place
    places work works happen happens get gets exist exists architecture overview structure structured
    organised organized layout stack depend depends""".split()  # noqa: SIM905
)
_WORDS_FOR_KINDS_OF_CODE = frozenset({"function", "method", "class", "constant", "symbol", "comments"})
_MAX_NAMES = 4
_MAX_WORDS = 8
_LINE_LIMIT = 2000
_ALL_LINES = 1_000_000
_CALLED = re.compile(r"@?[\w$]++(?>(?:\.|::|->)[\w$]++)*+!?(?=\()|@[\w.]++")


@dataclass
class ScoutQuestion:
    """A request as the scout searches for it: its strategy, its folders, and its names and words."""

    strategy: Strategy = "SURVEY"
    reason: str = "the default"

    is_question: bool = False
    """False for a change request, whose ranking no strategy alters."""

    scope: list[str] = field(default_factory=list)

    names: list[str] = field(default_factory=list)
    """Identifiers, file names and quoted text, as written."""

    words: list[str] = field(default_factory=list)
    """The rest of its subject, without the words that only ask."""

    asks_uses: bool = False

    asks_for_library: bool = False
    """No file answers it, so it has no names or words to search for."""

    @property
    def is_overview(self) -> bool:
        """Whether it asks about the project as a whole, and names nothing to search for."""
        return self.is_question and not (self.names or self.words or self.asks_for_library)

    @property
    def seeks_a_place(self) -> bool:
        """Whether it asks where something is. Rules and earlier commits are then beside the point."""
        return self.is_question and (self.strategy in ("NEEDLE", "EXHAUSTIVE") or bool(self.names))

    @property
    def searched(self) -> Searched:
        """What the question asks about, for a finding to hold."""
        return Searched(names=self.names, words=self.words)

    @property
    def subject(self) -> str:
        """Its names, or else its words, quoted for a message."""
        return ", ".join(f"`{name}`" for name in self.names) or f'"{" ".join(self.words)}"'


def read_question(request: Request, options: Options, repository: Repository) -> ScoutQuestion:
    """Decide how and where the scout searches, and for what."""
    text = request.plain_title
    names_its_mode = options.mode in ("trace", "audit") and text.lower().startswith(f"{options.mode} ")
    question = ScoutQuestion(
        is_question=request.is_question or names_its_mode, scope=[path for path in options.paths if path != "."]
    )
    if request.asks_for_library and not options.strategy:
        question.reason, question.asks_for_library = "the question is which library to choose", True
        return question
    if not question.is_question:
        question.reason = "a change request"
    else:
        text, folders = _without_scope(text, repository)
        question.scope = folders or question.scope
        question.asks_uses = bool(re.search(_ASKS_USES, text, re.I))
    prose = without_code(text)
    cues = _STRATEGY_PHRASES if question.is_question else []
    cue = next(((name, match[0]) for name, cue in cues if (match := re.search(cue, prose, re.I))), None)
    if options.strategy:
        question.strategy, question.reason = options.strategy, "set with --strategy"
    elif cue:
        question.strategy, question.reason = cue[0], f'the question says "{cue[1].lower()}"'
    elif question.scope:
        question.strategy, question.reason = "BOUNDED", "a folder is named"
    question.names, question.words = names_and_words(text)
    return question


def names_and_words(text: str) -> tuple[list[str], list[str]]:
    """Split a question into the names to search for as written, and its other meaningful words."""
    names: list[str] = []
    plain: list[str] = []
    for match in _NAME.finditer(text):
        in_backticks, in_quotes, bare_word, call_brackets = match.groups()
        token = (in_backticks or in_quotes or bare_word).removesuffix("()")
        is_proper = (
            PROPER_NAME.match(text, match.start())
            and token.istitle()
            and token.isalpha()
            and token.lower() not in STOP_WORDS
        )
        if not bare_word or call_brackets or "/" in token or LOOKS_LIKE_CODE.search(token):
            names.append(token)
        else:
            plain += [token] if is_proper else words(token)
    meaningful = [word for word in plain if word.lower() not in STOP_WORDS]
    about = [word for word in meaningful if word not in _ASKING_WORDS]
    kept = [word for word in about if word not in _WORDS_FOR_KINDS_OF_CODE] or ([] if names else about)
    return list(dict.fromkeys(names))[:_MAX_NAMES], list(dict.fromkeys(kept))[:_MAX_WORDS]


def _without_scope(text: str, repository: Repository) -> tuple[str, list[str]]:
    """Cut a phrase such as "in src/api" out of a question. Returns the rest, and the folders that it names."""
    for match in re.finditer(_IN_FOLDER, text, re.I):
        name = match["folder"].removeprefix("./").strip("/")
        is_marked = bool(match["tick"] or match["noun"] or "/" in match["folder"])
        if not is_marked and (match["article"] or (match["next"] and match["next"].lower() not in STOP_WORDS)):
            continue
        if folders := _folders_named(name, repository, anywhere=is_marked):
            return text[: match.start()].rstrip() + text[match.end() :], folders
    return text, []


def _folders_named(name: str, repository: Repository, anywhere: bool) -> list[str]:
    """Find the folder with this path from the root, or, if `anywhere`, all folders with this name at any depth."""
    if name in repository or any(path.startswith(f"{name}/") for path in repository.paths):
        return [name]
    inner = f"/{name}/"
    found = {path[: path.index(inner) + len(inner) - 1] for path in repository.paths if anywhere and inner in path}
    return sorted(found)


@dataclass(frozen=True)
class SearchTarget:
    """One thing to search for in lines of text: an exact `literal`, a `marker` pattern, or `phrases` in any
    inflection.
    """

    label: str
    """How the report refers to it."""

    paths: list[str]
    """The files that may hold it."""

    literal: str = ""
    phrases: tuple[str, ...] = ()
    marker: re.Pattern[str] | None = None

    def lines(self, text: str) -> Iterator[tuple[int, str]]:
        """Yield the number and text of each line that matches."""
        if self.marker:
            numbered = enumerate(text.split("\n"), 1)
            return ((number, line) for number, line in numbered if self.marker.search(line, 0, _LINE_LIMIT))
        if self.literal:
            whole = re.compile(rf"(?<!\w(?=\w)){re.escape(self.literal)}(?!(?<=\w)\w)")
            return (found for found in lines_containing(text, self.literal, _ALL_LINES) if whole.search(found[1]))
        return self._lines_with_phrases(text)

    def shape(self, line: str) -> str:
        """Return the part of a matching line by which examples are compared: the marker's text, or the name that is
        called.
        """
        if self.marker:
            return mask(found[0].strip()) if (found := self.marker.search(line, 0, _LINE_LIMIT)) else ""
        calls = _CALLED.findall(line[:_LINE_LIMIT])
        return next((call for call in calls if any(mentions(call, p) for p in self.phrases or [self.literal])), "")

    def command(self, scope: list[str]) -> str | None:
        """Write a `git grep` that finds the same lines. Only an exact literal has one."""
        arguments = ["-e", self.literal, "--", *scope] if scope else ["-e", self.literal]
        return f"git grep -nwF --untracked {shlex.join(arguments)}" if self.literal else None

    def _lines_with_phrases(self, text: str) -> Iterator[tuple[int, str]]:
        """Yield the lines that have every phrase. A quick search for the longest word picks the lines to test."""
        anchor = max(
            (inflection_prefix(word) for phrase in self.phrases for word in words(phrase)), key=len, default=""
        )
        numbers = [number for number, _ in lines_containing(text.lower(), anchor, _ALL_LINES)] if anchor else []
        lines = text.split("\n") if numbers else []
        for number in numbers:
            if all(mentions(lines[number - 1][:_LINE_LIMIT], phrase) for phrase in self.phrases):
                yield number, lines[number - 1]


def search_targets(
    question: ScoutQuestion, repository: IndexedRepository, budget: ScoutBudget, wider: bool = False
) -> Iterator[SearchTarget]:
    """Yield the ways to search for a question, the strictest first. Each spends a search only when it is reached."""
    if wider:
        yield from _wider_targets(question, repository, budget)
        return
    for name in question.names:
        paths = budget.search(repository, name) if terms(name) else repository.paths
        yield SearchTarget(f"`{name}`", paths, literal=name)
    if question.names or not question.words:
        return
    if known := _catalogue_target(question.words, repository, budget):
        yield known
    phrase = " ".join(question.words)
    yield SearchTarget(f'a form of "{phrase}"', budget.search(repository, phrase), phrases=(phrase,))
    if len(question.words) > 1:
        shared = set.intersection(*(set(budget.search(repository, word)) for word in question.words))
        yield SearchTarget(
            "a form of " + " and of ".join(f'"{word}"' for word in question.words),
            sorted(shared),
            phrases=(*question.words,),
        )


def _wider_targets(
    question: ScoutQuestion, repository: IndexedRepository, budget: ScoutBudget
) -> Iterator[SearchTarget]:
    """Yield looser searches for a question that found nothing: its names in any spelling, or else pairs of its words
    and then single ones, the rarest first.
    """
    for name in question.names:
        yield SearchTarget(f'a form of "{" ".join(words(name))}"', budget.search(repository, name), phrases=(name,))
    plain = [] if question.names else question.words
    for length in range(min(len(plain) - 1, 2), 0, -1):
        phrases = [" ".join(plain[start : start + length]) for start in range(len(plain) - length + 1)]
        for phrase in sorted(phrases, key=lambda phrase: len(budget.search(repository, phrase))):
            yield SearchTarget(f'a form of "{phrase}"', budget.search(repository, phrase), phrases=(phrase,))


def _catalogue_target(asked: list[str], repository: IndexedRepository, budget: ScoutBudget) -> SearchTarget | None:
    """Recognise a well-known kind of code that the question ends with, such as routes or TODO comments.

    The question's other words narrow the files: "billing routes" are the routes in files that mention billing.
    """
    stems = terms(" ".join(asked))
    for entry in _catalogue():
        for kind_stems in map(terms, entry["words"]):
            ends_with_kind = stems[-len(kind_stems) :] == kind_stems
            asks_how_it_is_handled = stems[:-1] == kind_stems and stems[-1] in ("handl", "rais", "thrown")
            if not (ends_with_kind or asks_how_it_is_handled):
                continue
            other_words = " ".join(asked[: -len(kind_stems)]) if ends_with_kind else ""
            file_kind = entry.get("kind", "source")
            paths = budget.search(repository, other_words) if other_words else repository.paths
            paths = [path for path in paths if file_kind in ("any", repository.index.kind_of(path))]
            label = entry["label"] + (f' in files that mention "{other_words}"' if other_words else "")
            may_search = budget.take_search(label)
            return SearchTarget(label, paths if may_search else [], marker=re.compile(entry["marker"]))
    return None


@cache
def _catalogue() -> list[dict[str, Any]]:
    """Load the well-known kinds of code that a question may ask for."""
    path = DATA / "scout" / "subjects.toml"
    return list(parse_toml(path.read_text(encoding="utf-8"), path.name)["subject"])


class ScoutContext(NamedTuple):
    """The arguments that every way of answering a question is given."""

    question: ScoutQuestion
    files: list[FileEntry]
    order: FolderOrder
    code: CodeMap
    repository: IndexedRepository
    budget: ScoutBudget
    evidence_log: EvidenceLog

    def best_first(self, paths: list[str]) -> list[str]:
        """Sort paths with the ranked files first, and the others by their folder's score."""
        ranks = {entry.path: place for place, entry in enumerate(self.files)}
        return sorted(paths, key=lambda path: (ranks.get(path, len(ranks)), -self.order.score_of(path), path))

    def source_first(self, paths: list[str]) -> list[str]:
        """Sort paths as `best_first` does, but with source before tests, docs and the rest."""
        return sorted(self.best_first(paths), key=lambda path: self.repository.index.kind_of(path) != "source")


@dataclass
class Answer:
    """What one round of searching found for a question, and why it stopped."""

    stop_reason: str = ""
    answered: bool = False
    observations: list[Observation] = field(default_factory=list)
    matches: list[Match] = field(default_factory=list)
    matches_command: str | None = None

    noun: MatchKind = "matching line"
    """What each line in `matches` is."""

    places: list[Definition] = field(default_factory=list)
    """Definitions or files that the question names exactly; they lead the list of files."""

    starts: list[Definition] = field(default_factory=list)
    """Where a trace or an impact analysis begins."""

    hops: list[Hop] = field(default_factory=list)
