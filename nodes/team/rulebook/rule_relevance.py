"""How much each line of a rule file bears on a change."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from nodes.common.sentences import sentences
from nodes.common.wording import one_line
from nodes.common.words import terms
from nodes.repository.globs import covers
from nodes.team.prose import CROSS, Block, blocks, plain
from nodes.team.rulebook.blockers import discourages, forbids
from nodes.team.rulebook.change import Change
from nodes.team.rulebook.files import RuleFile
from nodes.team.vocabulary import distinctive_terms, listed_stems, vocabulary
from state.findings import Guide, RuleFinding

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
    prose = blocks(file.text, with_rules_in_headings=True)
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


def _guide(file: RuleFile, section: list[Block]) -> Candidate:
    """A section such as "Adding a provider", for a request that adds one."""
    steps = sum(block.listed for block in section)
    opening = one_line(sentences(plain(section[0].text))[0].rstrip(":"), 160)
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

    def may_bear(self, block: Block) -> bool:
        said = block.text.lower()
        return self.is_local or any(clue in said for clue in self.change.clues)

    def best_sentence(self, block: Block, in_heading: set[str], aside: bool) -> Candidate | None:
        context = block.lead_in or block.heading
        refusal = context if block.listed and _REFUSING.search(context) else ""
        parts = sentences(plain(block.text))
        found = (self._candidate(block, parts, place, refusal, in_heading, aside) for place in range(len(parts)))
        return max(filter(None, found), key=lambda candidate: (candidate.blocker, candidate.points), default=None)

    def _candidate(
        self, block: Block, parts: list[str], place: int, refusal: str, in_heading: set[str], aside: bool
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
            if "*" in named and not covers(f"**/{named}", path):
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
