"""Score each sentence of a rule file for its relevance to a change."""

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
    CROSS_MARK,
    ProseBlock,
    distinctive_terms,
    listed_stems,
    prose_blocks,
    rule_vocabulary,
    strip_markup,
)
from nodes.team.rule_files import RuleFile
from state.findings import Guide, RuleFinding
from state.ranked import FileEntry
from state.request import Purpose, Request

_MAX_LIKELY_FILES = 4
_MAX_REQUEST_CHARS = 4000
MIN_RULE_SCORE = 4  # A rule that scores less is not shown.
MAX_RULE_CHARS = 260
_MAX_SHORT_FILE_BLOCKS = 40
_MAX_FOLDER_NOTE_BLOCKS = 15
_GUIDE_SCORE = 9
_FOLDER_FILE_BONUS = 1.5  # For a rule whose file was written for the part of the repository that changes.

_STRICT_WORDING = re.compile(
    r"\b(?:must|never|always|do not|don['’]t|not allowed|not permitted|forbidden|prohibited|banned|shall|required|"
    r"(?:will not|won['’]t|cannot|may not) (?:be )?(?:accept|add|support|merg|use)\w*"
    r"|will be (?:closed|rejected)|not accepted|out of scope|disallowed|off.limits|under no circumstances)\b|^no \w"
    rf"|n['’]t (?:allowed|permitted)\b|\bmustn['’]t\b|(?:^|; ){CROSS_MARK}|(?:^|; )(?:bad|wrong|avoid|instead of|not):"
)
_ADVICE_WORDING = re.compile(
    r"\b(?:should|avoid|prefer|only|make sure|ensure|needs? to|have to|instead of|rather than|please|requires?)\b"
    r"|(?:^|[:,;] )(?:use|add|run|update|keep|put|place|write|follow|wrap|call|register|create|include|document"
    r"|regenerate|define|validate|return|store|edit|pin|name|mark|check|ask|discuss|open an)\b"
)
_PROHIBITING_HEADING = re.compile(
    r"avoid|don['’]?t|do not|never|not be accepted|not accept|forbidden|non.goals|out of scope"
    rf"|banned|prohibited|not allowed|anti.?patterns|\bnot to (?:do|use)\b|{CROSS_MARK}",
    re.I,
)
_EXEMPTION = re.compile(r"\bnot (?:every|all|always|necessary|needed|required)\b|\b(?:no|not|n['’]t) need\b")
_HOW_TO_HEADING = re.compile(r"\b(?:add|adding|new|creat\w+|writing|implement\w*|developing|how to)\b", re.I)
_OPENER = re.compile(r"^(?:(?:Please n|N)ote that|Note:|Furthermore,|Also,|Additionally,) ")
_EXAMPLES = re.compile(r"\((?:e\.g|for example|such as|like)\b[^()]*\)")
_LONG_CODE = re.compile(r"`\w*[^\w`][^`]*`")


class RuleTopic(NamedTuple):
    """A topic, such as dependencies, whose rules can be relevant to a request that shares no word with them.

    It is an entry of `subjects` in rule_words.toml, which explains the fields.
    """

    name: str
    hints: list[str]
    rule: str
    points: float
    best: str = ""
    request: Sequence[str] = ()
    when: str = ""

    def matches(self, lowered: str) -> bool:
        """Return whether a sentence, given in lower case, is about this topic."""
        return any(hint in lowered for hint in self.hints) and bool(re.compile(self.rule).search(lowered))

    def score_for(self, lowered: str) -> float:
        """Return the topic's score for a sentence in lower case, with 2 more if it matches the `best` pattern."""
        return self.points + 2 * bool(self.best and re.compile(self.best).search(lowered))


class PlannedChange:
    """The words of a request and the files that it is likely to change, prepared for matching with rules."""

    def __init__(self, request: Request, repository: Repository, files: list[FileEntry]) -> None:
        self.repository = repository
        self.title = request.plain_title
        self.proper_names = [name for name in PROPER_NAME.findall(self.title) if len(name) > 2]
        self.title_matcher = PhraseMatcher(self.title)
        self.terms = distinctive_terms(self.title)
        self.title_terms = set(terms(self.title))
        self.purpose = request.purpose
        self.is_question = request.asks_about_code
        self.all_terms = self.title_terms | set(terms(request.searched[:_MAX_REQUEST_CHARS]))
        self.asking_sentences = request.wishes
        """The title, and the sentences of the body that ask for something."""

        named = [*request.paths, *request.names]
        ranked = (entry.path for entry in files[:_MAX_LIKELY_FILES])
        self.paths = list(dict.fromkeys([*filter(repository.__contains__, named), *ranked]))
        symbols = (symbol for entry in files[:2] for symbol in entry.symbols[:2])
        # A plain lower-case word, such as `total`, would match by chance.
        self.symbols = {symbol for symbol in symbols if not (symbol.isalpha() and symbol.islower())}

    @cached_property
    def is_feature(self) -> bool:
        """Return whether the request asks for a feature, an adjustment or an upgrade."""
        return not self.is_question and self.purpose in (Purpose.FEATURE, Purpose.ADJUSTMENT, Purpose.UPGRADE)

    @cached_property
    def added_terms(self) -> set[str]:
        """Return the stems that name what the request adds. "Add a field to the model" adds no model."""
        if not self.is_feature or not self.title_matcher.has("add|new|create|implement|support|write"):
            return set()
        return set(terms(re.split(r" (?:to|for|in|on|that|which) ", self.title.replace("upport for", ""))[0]))

    @cached_property
    def key_terms(self) -> set[str]:
        """Return the stems of the proper names in the title, and of the names of the two top files."""
        names = [*self.proper_names, *(path.rpartition("/")[2] for path in self.paths[:2])]
        return set(terms(" ".join(names)))

    @cached_property
    def topics(self) -> list[RuleTopic]:
        """Return the rule topics, such as dependencies, that this request raises."""
        topics = [RuleTopic(**entry) for entry in rule_vocabulary()["subjects"]]
        return [topic for topic in topics if self._raises_topic(topic)]

    @cached_property
    def prefilter_substrings(self) -> set[str]:
        """Return the substrings of which a relevant rule must contain one, so that others are skipped quickly."""
        # A stem such as "librari" does not occur in "library", so its final "i" is dropped.
        substrings = {term.rstrip("i") for term in self.all_terms}
        substrings.update(hint for topic in self.topics for hint in topic.hints)
        for path in self.paths:
            *folders, name = path.lower().split("/")
            substrings.update([name, *(f"{folder}/" for folder in folders)])
        return substrings | {symbol.lower() for symbol in self.symbols}

    def is_small_folder(self, folder: str) -> bool:
        """Return whether a folder holds at most a quarter of the repository's files, or at most 12.

        A rule for a folder that holds most of the code is no closer to this change than to any other.
        """
        paths = self.repository.paths
        return count_below(paths, folder) <= max(len(paths) // 4, 12)

    def _raises_topic(self, topic: RuleTopic) -> bool:
        """Return whether the team's rules on a topic, such as new dependencies or upgrades, concern the request."""
        if self.is_question:
            return False
        if topic.when == "upgrade":
            return self.purpose == Purpose.UPGRADE
        return self.title_matcher.has_any(topic.request) or (
            self.purpose == Purpose.FEATURE and self._names_new_library()
        )

    def _names_new_library(self) -> bool:
        """Return whether the title names a known library that the two top files do not mention."""
        top_files_text = " ".join(f"{path} {self.repository.read(path) or ''}" for path in self.paths[:2]).lower()
        return any(library.name.lower() not in top_files_text for library in libraries_named(self.title))


class ScoredRule(NamedTuple):
    """A rule that may be shown in the brief, with its lines and a score for its relevance to the change."""

    file: RuleFile
    text: str
    first_line: int
    last_line: int
    score: float
    topic: str = ""
    max_per_topic: int = 0
    """How many rules on its topic may be shown."""

    blocker: bool = False
    """It forbids the request outright."""

    finding: RuleFinding | None = None
    """Set for a guide or a decision record. Any other rule is quoted as `text` has it."""


def score_rules_in(file: RuleFile, change: PlannedChange) -> Iterator[ScoredRule]:
    """Yield the rules of one file that are relevant to the change: how-to sections, and each block's best sentence."""
    blocks = prose_blocks(file.text, with_rules_in_headings=True)
    scorer = _SentenceScorer(file, change, len(blocks))
    for _, group in groupby(blocks, lambda block: block.heading_line):
        section = list(group)
        if section[0].is_heading:
            section[0] = section[0]._replace(explanation=" ".join(block.text for block in section[1:]))
        heading = section[-1].heading
        is_off_topic = bool(re.compile(rule_vocabulary()["housekeeping"]).search(heading.lower()))
        if not is_off_topic and _HOW_TO_HEADING.search(heading):
            guide_terms = distinctive_terms(_HOW_TO_HEADING.sub("", heading)).keys()
            if guide_terms:
                if guide_terms <= change.added_terms and not section[0].is_heading:
                    yield _guide_rule(file, section)
                # The steps for adding something else name many files, but are no rules for them.
                is_off_topic = not guide_terms & change.added_terms
        heading_terms = scorer.term_weights.keys() & set(terms(heading))
        for block in section:
            if not heading_terms and not scorer.may_be_relevant(block):
                continue
            if rule := scorer.best_sentence(block, heading_terms, is_off_topic):
                yield rule


def _guide_rule(file: RuleFile, section: list[ProseBlock]) -> ScoredRule:
    """Make a rule that points to a how-to section, such as "Adding a provider" for a request that adds one."""
    steps = sum(block.is_list_item for block in section)
    first_sentence = one_line(sentences(strip_markup(section[0].text))[0].rstrip(":"), 160)
    guide = Guide(
        heading=section[0].heading,
        points=steps,
        opening=first_sentence if len(first_sentence.split()) > 4 else "",
        path=file.path,
        line=section[0].heading_line,
    )
    text = f"{guide.heading} {guide.opening}"
    return ScoredRule(file, text, first_line=guide.line, last_line=section[-1].last, score=_GUIDE_SCORE, finding=guide)


class _SentenceScorer:
    """Scores the sentences of one rule file for their relevance to one change."""

    def __init__(self, file: RuleFile, change: PlannedChange, block_count: int) -> None:
        self.file = file
        self.change = change
        self.is_short_file = block_count <= _MAX_SHORT_FILE_BLOCKS
        # In a short note written for the very folder that changes, every strict rule is relevant.
        self.is_folder_note = file.narrow and file.can_block and block_count <= _MAX_FOLDER_NOTE_BLOCKS
        lowered = file.text.lower()
        # A word that runs through the whole file, such as the project's name, ties no line of it to the request.
        max_occurrences = max(block_count // 8, 6)
        self.term_weights = {
            term: self._term_weight(term)
            for term in change.terms
            if 0 < lowered.count(term.rstrip("i")) <= max_occurrences
        }

    def _term_weight(self, term: str) -> float:
        """Return the score, from 1 to 3, that a rule earns for sharing this word with the request."""
        if term in listed_stems("ambiguous"):
            return 1
        # The shorter the file and the request are, the less likely it is that they share a word by chance.
        both_are_short = self.is_short_file and len(self.change.terms) <= 4
        return 3 if term in self.change.key_terms or both_are_short else 2

    def may_be_relevant(self, block: ProseBlock) -> bool:
        """Return whether a block passes a quick substring test, and so is worth scoring sentence by sentence."""
        lowered = block.text.lower()
        return self.is_folder_note or any(substring in lowered for substring in self.change.prefilter_substrings)

    def best_sentence(self, block: ProseBlock, heading_terms: set[str], is_off_topic: bool) -> ScoredRule | None:
        """Return the block's most relevant sentence, preferring one that blocks the request, or None if none is."""
        label = block.lead_in or block.heading
        ban_label = label if block.is_list_item and _PROHIBITING_HEADING.search(label) else ""
        block_sentences = sentences(strip_markup(block.text))
        rules = (
            self._score_sentence(block, block_sentences, index, ban_label, heading_terms, is_off_topic)
            for index in range(len(block_sentences))
        )
        return max(filter(None, rules), key=lambda rule: (rule.blocker, rule.score), default=None)

    def _score_sentence(
        self,
        block: ProseBlock,
        block_sentences: list[str],
        index: int,
        ban_label: str,
        heading_terms: set[str],
        is_off_topic: bool,
    ) -> ScoredRule | None:
        """Score the sentence at `index`, or return None if it is no rule or is not relevant to the change.

        `ban_label` is a line such as "Never:" above the sentence's list. `heading_terms` are the request's words in
        the section's heading, and `is_off_topic` says that the section is about something else, such as releases.
        """
        file, change = self.file, self.change
        sentence = block_sentences[index]
        lowered = sentence.lower()
        has_strict_wording = bool(
            _STRICT_WORDING.search(lowered) or re.search(rule_vocabulary()["firm_in_other_languages"], lowered)
        )
        is_strict = has_strict_wording or bool(ban_label)
        discourages_request = discourages(sentence, block, change.all_terms)
        if sentence.endswith("?") or _EXEMPTION.search(lowered):
            return None
        if not (is_strict or discourages_request or _ADVICE_WORDING.search(lowered)):
            return None
        topic = next((topic for topic in change.topics if topic.matches(lowered)), None)
        is_clearly_on_topic = topic and (is_strict or topic.matches(block.heading.lower()))
        if is_off_topic and not discourages_request and not is_clearly_on_topic:
            return None

        score = self._overlap_score(sentence, heading_terms) + (topic.score_for(lowered) if topic else 0)
        if is_strict:
            score += 1
        score += _FOLDER_FILE_BONUS * file.narrow
        topic_name = topic.name if topic else ""
        max_per_topic = 1 if topic else 0
        if score < MIN_RULE_SCORE and is_strict and self.is_folder_note and not lowered.startswith(("if ", "when ")):
            # Up to two such rules of a folder's note are shown, though they share little with the request.
            score = MIN_RULE_SCORE
            topic_name = file.path
            max_per_topic = 2
        if discourages_request:
            score = max(score, MIN_RULE_SCORE)

        may_block = (is_strict or discourages_request) and file.can_block and not change.is_question
        is_blocker = may_block and any(forbids(sentence, block, asked) for asked in change.asking_sentences)
        if is_blocker:
            topic_name = ""  # No limit on a topic may hide a blocker.
        elif score < MIN_RULE_SCORE or (not topic and re.search(rule_vocabulary()["etiquette"], lowered)):
            return None
        return ScoredRule(
            file=file,
            text=_with_context(block_sentences, index, "" if has_strict_wording else ban_label),
            first_line=block.first,
            last_line=block.last,
            score=score,
            topic=topic_name,
            max_per_topic=max_per_topic,
            blocker=is_blocker,
        )

    def _overlap_score(self, sentence: str, heading_terms: set[str]) -> float:
        """Score what a rule's sentence shares with the change: words, names of code, and paths."""
        text = _EXAMPLES.sub("", sentence)
        shared_terms = self.term_weights.keys() & set(terms(text if self.is_short_file else _LONG_CODE.sub("", text)))
        score = sum(self.term_weights[term] for term in shared_terms)
        score += sum(min(self.term_weights[term], 2) for term in heading_terms - shared_terms)
        if any(f"`{symbol}" in sentence for symbol in self.change.symbols):
            score += 3
        paths = (word.strip("`'\",:;()").rstrip(".`") for word in text.split() if "/" in word or "." in word[:-1])
        return score + max((_path_score(path, self.change) for path in paths), default=0)


def _path_score(rule_path: str, change: PlannedChange) -> float:
    """Score a path or glob that a rule mentions, from 0 to 4, by how closely it matches a file likely to change.

    The file itself scores most, then a small folder above it, then a large one. Higher-ranked files score more.
    """
    rule_path = rule_path.removeprefix("./").lstrip("/")
    for rank, path in enumerate(change.paths):
        if f"/{path}".endswith(f"/{rule_path}"):
            return 4 if rank < 2 else 3
        folder = rule_path.partition("*")[0].rstrip("/")
        start = f"/{path}".find(f"/{folder}/")
        if "/" in rule_path and folder and start >= 0:
            if "*" in rule_path and not glob_covers(f"**/{rule_path}", path):
                continue
            is_small = change.is_small_folder(path[: start + len(folder)])
            return max(4 - rank, 2) if is_small else 1.5
    return 0


def _with_context(block_sentences: list[str], index: int, ban_label: str) -> str:
    """Return a rule's sentence for display, with the one before if it refers back, or else the next if it fits.

    The next sentence often says what to do instead. `ban_label`, such as "Never:", is put in front.
    """
    text = block_sentences[index]
    if index and (re.search(r"\b(?:these|this one|them|those)\b|^(?:it|they|this|instead|otherwise)\b", text, re.I)):
        text = f"{block_sentences[index - 1]} {text}"
    elif index + 1 < len(block_sentences) and len(text) + len(block_sentences[index + 1]) < MAX_RULE_CHARS - 80:
        text = f"{text} {block_sentences[index + 1]}"
    text = _OPENER.sub("", text)
    label = ban_label.rstrip(": ")
    return one_line(f"{label}: {text}" if label else text, MAX_RULE_CHARS)
