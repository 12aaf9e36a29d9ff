"""Choosing and quoting passages from the pages and replies that a run has read."""

import asyncio
import re
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from configs.reading import MIB
from nodes.common.sentences import sentences
from nodes.common.wording import one_line
from nodes.common.words import terms
from nodes.research.passages.answers import Asking, Rerank, find_answers
from nodes.research.passages.corpus import Corpus
from nodes.research.passages.sections.section import TRAIL, Section
from nodes.research.sources.source import Passage
from state.evidence import Evidence
from state.research import Topic

PASSAGE_LIMIT = 5
CLAIM_LIMIT = 220
READ_LIMIT = 2 * MIB
MEMORY_LIMIT = 32 * MIB

_SIGNATURE_TAIL = re.compile(r"(?<=\w)\(.*")
_FENCED = re.compile(r"```.*?(?:```|\Z)", re.S)
_NEXT_FIELD = re.compile(r"\n(?=[\w.]+: |\|)")
_LINE_END = re.compile(r"(?<![.:;,!?\n])\n+(?=[\w.]+: )")


@dataclass(frozen=True)
class Text:
    """A masked page or reply, cut into sections."""

    label: str
    """What a finding calls it."""

    text: str
    sections: Sequence[Section]
    origin: Evidence
    """Its place, with no quote yet."""

    cut: bool = False

    @property
    def warnings(self) -> list[str]:
        return [f"{self.origin.place} was searched only up to the limit of {READ_LIMIT // MIB} MiB"] if self.cut else []


class Quoter:
    """Makes passages, and keeps the texts that they came from, so that the critic can verify each quote."""

    def __init__(self, rerank: Rerank | None = None, limit: int = MEMORY_LIMIT) -> None:
        self._rerank, self._room = rerank, limit
        self._quoted: OrderedDict[str, set[str]] = OrderedDict()

    async def best(self, topic: Topic, query: str, texts: Sequence[Text]) -> list[Passage]:
        """The passages that bear on `query`, best first. None is a gap."""
        owners = {id(section): text for text in texts for section in text.sections}
        # Mirrors and versions of a page repeat each other's sections.
        sections = list({section.text: section for text in reversed(texts) for section in text.sections}.values())
        asking = Asking(query, [topic.package] if topic.package else [], topic.addressed or not topic.package)
        found = await asyncio.to_thread(lambda: find_answers(asking, Corpus.of(sections), PASSAGE_LIMIT, self._rerank))
        return [self.quote(owners[id(answer.section)], answer.section, query) for answer in found]

    def opening(self, text: Text, query: str = "") -> list[Passage]:
        return [self.quote(text, section, query) for section in text.sections[:PASSAGE_LIMIT]]

    def quote(self, text: Text, section: Section, query: str) -> Passage:
        evidence = text.origin.model_copy(update={"quote": section.text.strip("\n")})
        self.keep(evidence, text.text)
        heading = one_line(_SIGNATURE_TAIL.sub("", section.title.rpartition(TRAIL)[2].replace("`", "")), 70)
        where = f"{text.label}, “{heading}”" if heading and heading not in text.label else text.label
        return Passage(evidence, f"{where}: {key_sentence(query, section.text)}")

    def keep(self, evidence: Evidence, text: str) -> None:
        if text not in self._quoted:
            self._room -= len(text)
        self._quoted.setdefault(text, set()).add(evidence.key)
        self._quoted.move_to_end(text)
        while self._room < 0 and len(self._quoted) > 1:
            self._room += len(self._quoted.popitem(last=False)[0])

    def text_at(self, evidence: Evidence) -> str | None:
        key = evidence.key
        return next((text for text, keys in self._quoted.items() if key in keys), None)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def key_sentence(query: str, passage: str) -> str:
    """The passage's sentence that has most to do with `query`, as one line."""
    wanted = set(terms(query))
    prose = [line.strip().removeprefix("- ") for line in _FENCED.sub("", passage).split("\n")]
    body = "\n".join(line for line in prose if not line.startswith("#")).strip() or passage.replace("```", "")
    if len(body) <= CLAIM_LIMIT:
        return one_line(_LINE_END.sub("; ", body.strip()), CLAIM_LIMIT)
    said = [sentence for field in _NEXT_FIELD.split(body) for sentence in sentences(field) if sentence]

    def worth(sentence: str) -> tuple[bool, float]:
        """A statement is worth more than a question or a fragment, and one that names code more than one without."""
        is_statement = len(sentence.split()) > 4 and not sentence.endswith(("?", "|"))
        return is_statement, len(wanted.intersection(terms(sentence))) + 1.5 * ("`" in sentence)

    return one_line(max(said, key=worth), CLAIM_LIMIT).removesuffix(":")
