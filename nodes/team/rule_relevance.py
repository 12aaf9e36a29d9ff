"""How much each line of a rule file bears on a change."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from nodes.common.text_patterns import PROPER_NAME
from nodes.common.wording import one_line, sentences
from nodes.common.words import PhraseMatcher, terms
from nodes.project.libraries import libraries_named
from nodes.repository.paths import count_below, glob_covers
from nodes.repository.repository import Repository
from nodes.team.blockers import discourages, forbids
from nodes.team.documents import (
    CROSS,
    ProseBlock,
    distinctive_terms,
    listed_stems,
    prose_blocks,
    strip_markup,
    vocabulary,
)
from nodes.team.rule_files import RuleFile
from state.findings import Guide, RuleFinding
from state.ranked import FileEntry
from state.request import Purpose, Request

# The request and its likely files, in the form in which rules are held against them.


LIKELY_FILES = 4

_READ = 4000


class Subject(NamedTuple):
    """An entry of `subjects` in rule_words.toml."""

    name: str
    hints: list[str]
    rule: str
    points: float
    best: str = ""
    request: Sequence[str] = ()
    when: str = ""

    def is_in(self, lowered: str) -> bool:
        return any(hint in lowered for hint in self.hints) and bool(re.compile(self.rule).search(lowered))

    def points_for(self, lowered: str) -> float:
        return self.points + 2 * bool(self.best and re.compile(self.best).search(lowered))


class Change:
    def __init__(self, request: Request, repository: Repository, files: list[FileEntry]) -> None:
        self.repository = repository
        self.title = request.plain_title
        self.proper_names = [name for name in PROPER_NAME.findall(self.title) if len(name) > 2]
        self.phrasing = PhraseMatcher(self.title)
        self.terms = distinctive_terms(self.title)
        self.title_terms = set(terms(self.title))
        self.purpose = request.purpose
        self.is_question = request.asks_about_code
        self.all_terms = self.title_terms | set(terms(request.searched[:_READ]))
        self.wishes = request.wishes
        """The title, and the sentences of the body that ask for something."""

        named = [*request.paths, *request.names]
        ranked = (entry.path for entry in files[:LIKELY_FILES])
        self.paths = list(dict.fromkeys([*filter(repository.__contains__, named), *ranked]))
        symbols = (symbol for entry in files[:2] for symbol in entry.symbols[:2])
        self.symbols = {symbol for symbol in symbols if not (symbol.isalpha() and symbol.islower())}

    @cached_property
    def is_feature(self) -> bool:
        return not self.is_question and self.purpose in (Purpose.FEATURE, Purpose.ADJUSTMENT, Purpose.UPGRADE)

    @cached_property
    def added(self) -> set[str]:
        """What the request adds. "Add a field to the model" adds no model."""
        if not self.is_feature or not self.phrasing.has("add|new|create|implement|support|write"):
            return set()
        return set(terms(re.split(r" (?:to|for|in|on|that|which) ", self.title.replace("upport for", ""))[0]))

    @cached_property
    def central(self) -> set[str]:
        """The terms that are a product's name, or in the name of a likeliest file."""
        names = [*self.proper_names, *(path.rpartition("/")[2] for path in self.paths[:2])]
        return set(terms(" ".join(names)))

    @cached_property
    def subjects(self) -> list[Subject]:
        return list(filter(self._brings_up, (Subject(**entry) for entry in vocabulary()["subjects"])))

    @cached_property
    def clues(self) -> set[str]:
        """A line that holds none of these pieces of text cannot bear on the change, and is not read closely."""
        clues = {term.rstrip("i") for term in self.all_terms}
        clues.update(hint for subject in self.subjects for hint in subject.hints)
        for path in self.paths:
            *folders, name = path.lower().split("/")
            clues.update([name, *(f"{folder}/" for folder in folders)])
        return clues | {symbol.lower() for symbol in self.symbols}

    def is_small_folder(self, folder: str) -> bool:
        """A rule for a folder that holds most of the code is no closer to this change than to any other."""
        paths = self.repository.paths
        return count_below(paths, folder) <= max(len(paths) // 4, 12)

    def _brings_up(self, subject: Subject) -> bool:
        if self.is_question:
            return False
        if subject.when == "upgrade":
            return self.purpose == Purpose.UPGRADE
        return self.phrasing.has_any(subject.request) or (self.purpose == Purpose.FEATURE and self._names_new_library())

    def _names_new_library(self) -> bool:
        """Whether the title names a known library that the leading files do not mention."""
        known = " ".join(f"{path} {self.repository.read(path) or ''}" for path in self.paths[:2]).lower()
        return any(library.name.lower() not in known for library in libraries_named(self.title))


ENOUGH = 4
TEXT_LIMIT = 260
SHORT_FILE, BRIEF_NOTE = 40, 15

_FIRM = re.compile(
    r"\b(?:must|never|always|do not|don['’]t|not allowed|not permitted|forbidden|prohibited|banned|shall|required|"
    r"(?:will not|won['’]t|cannot|may not) (?:be )?(?:accept|add|support|merg|use)\w*"
    r"|will be (?:closed|rejected)|not accepted|out of scope|disallowed|off.limits|under no circumstances)\b|^no \w"
    rf"|n['’]t (?:allowed|permitted)\b|\bmustn['’]t\b|(?:^|; ){CROSS}|(?:^|; )(?:bad|wrong|avoid|instead of|not):"
)
_ADVISES = re.compile(
    r"\b(?:should|avoid|prefer|only|make sure|ensure|needs? to|have to|instead of|rather than|please|requires?)\b"
    r"|(?:^|[:,;] )(?:use|add|run|update|keep|put|place|write|follow|wrap|call|register|create|include|document"
    r"|regenerate|define|validate|return|store|edit|pin|name|mark|check|ask|discuss|open an)\b"
)
_REFUSING = re.compile(
    r"avoid|don['’]?t|do not|never|not be accepted|not accept|forbidden|non.goals|out of scope"
    rf"|banned|prohibited|not allowed|anti.?patterns|\bnot to (?:do|use)\b|{CROSS}",
    re.I,
)
_EXEMPTS = re.compile(r"\bnot (?:every|all|always|necessary|needed|required)\b|\b(?:no|not|n['’]t) need\b")
_HOW_TO = re.compile(r"\b(?:add|adding|new|creat\w+|writing|implement\w*|developing|how to)\b", re.I)
_OPENER = re.compile(r"^(?:(?:Please n|N)ote that|Note:|Furthermore,|Also,|Additionally,) ")
_EXAMPLES = re.compile(r"\((?:e\.g|for example|such as|like)\b[^()]*\)")
_LONG_CODE = re.compile(r"`\w*[^\w`][^`]*`")


class Candidate(NamedTuple):
    file: RuleFile
    text: str
    first: int
    last: int
    points: float
    subject: str = ""
    most: int = 0
    """How many rules on its subject may be shown."""

    blocker: bool = False
    finding: RuleFinding | None = None
    """Set for a guide or a decision record. Any other rule is quoted as `text` has it."""


def candidates_in(file: RuleFile, change: Change) -> Iterator[Candidate]:
    prose = prose_blocks(file.text, with_rules_in_headings=True)
    judge = _Judge(file, change, len(prose))
    for _, group in groupby(prose, lambda block: block.heading_line):
        section = list(group)
        if section[0].is_heading:
            section[0] = section[0]._replace(explanation=" ".join(block.text for block in section[1:]))
        heading = section[-1].heading
        aside = bool(re.compile(vocabulary()["housekeeping"]).search(heading.lower()))
        if not aside and _HOW_TO.search(heading) and (about := distinctive_terms(_HOW_TO.sub("", heading)).keys()):
            if about <= change.added and not section[0].is_heading:
                yield _guide(file, section)
            # The steps for adding something else name many files, and bind none of them.
            aside = not about & change.added
        in_heading = judge.weights.keys() & set(terms(heading))
        for block in section:
            if (in_heading or judge.may_bear(block)) and (best := judge.best_sentence(block, in_heading, aside)):
                yield best


def _guide(file: RuleFile, section: list[ProseBlock]) -> Candidate:
    """A section such as "Adding a provider", for a request that adds one."""
    steps = sum(block.listed for block in section)
    opening = one_line(sentences(strip_markup(section[0].text))[0].rstrip(":"), 160)
    guide = Guide(
        heading=section[0].heading,
        points=steps,
        opening=opening if len(opening.split()) > 4 else "",
        path=file.path,
        line=section[0].heading_line,
    )
    return Candidate(file, f"{guide.heading} {guide.opening}", guide.line, section[-1].last, 9, finding=guide)


class _Judge:
    """Holds the sentences of one file against one change."""

    def __init__(self, file: RuleFile, change: Change, length: int) -> None:
        self.file, self.change, self.is_short = file, change, length <= SHORT_FILE
        # In a brief note written for the very folder, every firm rule bears.
        self.is_local = file.narrow and file.binding and length <= BRIEF_NOTE
        lowered = file.text.lower()
        # A word that runs through the whole file, such as the project's name, ties no line of it to the request.
        counts = {term: lowered.count(term.rstrip("i")) for term in change.terms}
        self.weights = {term: self._weight(term) for term, count in counts.items() if 0 < count <= max(length // 8, 6)}

    def _weight(self, term: str) -> float:
        """The longer a file and the request are, the likelier one shared word is chance."""
        if term in listed_stems("ambiguous"):
            return 1
        return 3 if term in self.change.central or (self.is_short and len(self.change.terms) <= 4) else 2

    def may_bear(self, block: ProseBlock) -> bool:
        said = block.text.lower()
        return self.is_local or any(clue in said for clue in self.change.clues)

    def best_sentence(self, block: ProseBlock, in_heading: set[str], aside: bool) -> Candidate | None:
        context = block.lead_in or block.heading
        refusal = context if block.listed and _REFUSING.search(context) else ""
        parts = sentences(strip_markup(block.text))
        found = (self._candidate(block, parts, place, refusal, in_heading, aside) for place in range(len(parts)))
        return max(filter(None, found), key=lambda candidate: (candidate.blocker, candidate.points), default=None)

    def _candidate(
        self, block: ProseBlock, parts: list[str], place: int, refusal: str, in_heading: set[str], aside: bool
    ) -> Candidate | None:
        file, change, sentence = self.file, self.change, parts[place]
        lowered = sentence.lower()
        says_so = bool(_FIRM.search(lowered) or re.search(vocabulary()["firm_in_other_languages"], lowered))
        firm = says_so or bool(refusal)
        is_run_into = discourages(sentence, block, change.all_terms)
        if sentence.endswith("?") or _EXEMPTS.search(lowered) or not (firm or is_run_into or _ADVISES.search(lowered)):
            return None
        subject = next((subject for subject in change.subjects if subject.is_in(lowered)), None)
        if aside and not is_run_into and not (subject and (firm or subject.is_in(block.heading.lower()))):
            return None
        points = self._points(sentence, in_heading) + (subject.points_for(lowered) if subject else 0) + firm
        topic, most = (subject.name, 1) if subject else ("", 0)
        points += 1.5 * file.narrow
        if points < ENOUGH and firm and self.is_local and not lowered.startswith(("if ", "when ")):
            points, topic, most = ENOUGH, file.path, 2
        points = max(points, ENOUGH * is_run_into)
        may_block = (firm or is_run_into) and file.binding and not change.is_question
        if blocker := may_block and any(forbids(sentence, block, wish) for wish in change.wishes):
            subject, topic = None, ""
        elif points < ENOUGH or (not subject and re.search(vocabulary()["etiquette"], lowered)):
            return None
        text = _in_context(parts, place, "" if says_so else refusal)
        return Candidate(file, text, block.first, block.last, points, topic, most, blocker)

    def _points(self, sentence: str, in_heading: set[str]) -> float:
        said = _EXAMPLES.sub("", sentence)
        shared = self.weights.keys() & set(terms(said if self.is_short else _LONG_CODE.sub("", said)))
        points = sum(self.weights[term] for term in shared)
        points += sum(min(self.weights[term], 2) for term in in_heading - shared)
        points += 3 * any(f"`{symbol}" in sentence for symbol in self.change.symbols)
        named = (word.strip("`'\",:;()").rstrip(".`") for word in said.split() if "/" in word or "." in word[:-1])
        return points + max((_path_points(path, self.change) for path in named), default=0)


def _path_points(named: str, change: Change) -> float:
    named = named.removeprefix("./").lstrip("/")
    for rank, path in enumerate(change.paths):
        if f"/{path}".endswith(f"/{named}"):
            return 4 if rank < 2 else 3
        folder = named.partition("*")[0].rstrip("/")
        if "/" in named and folder and (place := f"/{path}".find(f"/{folder}/")) >= 0:
            if "*" in named and not glob_covers(f"**/{named}", path):
                continue
            small = change.is_small_folder(path[: place + len(folder)])
            return max(4 - rank, 2) if small else 1.5
    return 0


def _in_context(parts: list[str], place: int, refusal: str) -> str:
    """The sentence, with the one that it leans on, or the one that says what to do instead."""
    text = parts[place]
    if place and (re.search(r"\b(?:these|this one|them|those)\b|^(?:it|they|this|instead|otherwise)\b", text, re.I)):
        text = f"{parts[place - 1]} {text}"
    elif place + 1 < len(parts) and len(text) + len(parts[place + 1]) < TEXT_LIMIT - 80:
        text = f"{text} {parts[place + 1]}"
    text = _OPENER.sub("", text)
    label = refusal.rstrip(": ")
    return one_line(f"{label}: {text}" if label else text, TEXT_LIMIT)
