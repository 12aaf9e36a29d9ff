"""A worker's desk: the tools that it is offered, and the passages that they have given."""

import json
import re
from collections.abc import Iterable
from typing import Any

from nodes.briefs.text import code
from nodes.common.wording import counted, one_line
from nodes.readers.facts import Facts
from nodes.readers.grounding import without_invented_addresses
from nodes.readers.models.model import Tool
from nodes.readers.models.shapes import object_in, record, text
from nodes.readers.situation import is_settled
from nodes.research.inquiry import MOST_FINDINGS, Inquiry
from nodes.research.sources.source import Passage, Source
from nodes.research.sources.tools.source import ToolSource
from state.conclusion import Claim
from state.research import Finding

REPORT = "report_findings"
QUERY_LIMIT = 300
_MOST_TOOLS = 40
_MOST_PASSAGES = 20


class Desk:
    """It reaches sources only through the inquiry, which enforces the agent's tools and budget."""

    def __init__(self, inquiry: Inquiry, kept: Iterable[Finding] = (), barred: Iterable[str] = ()) -> None:
        """`kept` are findings that stand whatever the model says; `barred` is evidence that code has ruled out."""
        self.inquiry, self.kept = inquiry, list(kept)
        self.passages = Facts[Finding]("P", inquiry.ledger.evidence)
        self.log = [*inquiry.queries]
        self._seen = {*barred, *(finding.evidence[0] for finding in self.kept)}
        self._sources: dict[str, Source] = {}
        # These two give the same whatever they are asked, and have been asked.
        fixed = ("advisories", "packages") if inquiry.topic.purpose == "upgrade" else ("advisories",)
        for source in [source for source in inquiry.sources if source.kind not in fixed][:_MOST_TOOLS]:
            name = re.sub(r"[^A-Za-z0-9_-]", "_", source.name)[:60]
            is_taken = name == REPORT or name in self._sources
            self._sources[f"{name}_{len(self._sources)}" if is_taken else name] = source

    @property
    def room(self) -> int:
        return MOST_FINDINGS - len(self.kept)

    @property
    def tools(self) -> list[Tool]:
        """Under names that every provider accepts."""
        if self.inquiry.queries_left <= 0 or len(self.passages) >= _MOST_PASSAGES:
            return []
        return [
            Tool(name, one_line(source.description, 400) or name, _parameters(source))
            for name, source in self._sources.items()
        ]

    async def search(self, source: Source, query: str) -> None:
        self._lay_out(source, query, await self.inquiry.search(source, query))

    async def use(self, name: str, asked: str | dict[str, Any]) -> None:
        """Do what the model asked of a tool, as words or as arguments, if it has that tool."""
        inquiry = self.inquiry
        source = self._sources.get(name) or next((each for each in self._sources.values() if each.name == name), None)
        if source is None:
            name = re.sub(r"[^\w:-]", "", name)[:40]
            inquiry.note(f"refused {name}: not its tool")
            inquiry.ledger.warn(
                f"{inquiry.agent.name} asked for {code(name)}, which is not its tool; it was not called."
            )
            self.log.append(f"{name}: refused, since it is not one of your tools")
        elif isinstance(source, ToolSource):
            await self._call(source, _arguments(source, asked))
        else:
            words = asked if isinstance(asked, str) else " ".join(map(str, asked.values()))
            query = one_line(without_invented_addresses(words, self._known()), QUERY_LIMIT)
            await self.search(source, query or inquiry.topic.question)

    def lay_out(self, finding: Finding) -> None:
        if finding.evidence[0] not in self._seen:
            self._seen.add(finding.evidence[0])
            if is_settled(self.inquiry.topic, finding):
                self.kept.append(finding)
            else:
                self.passages.add(finding)

    def findings(self, claims: Iterable[Claim]) -> list[Finding]:
        """The claims that keep to their passages."""
        topic, found = self.inquiry.topic, dict[str, Finding]()
        # The question may be a model's own, so that of its words only the figures may go unsupported.
        background = " ".join([topic.package or "", topic.version or "", *re.findall(r"\d[\d.,]*", topic.question)])
        for claim in claims:
            if statement := self.passages.statement(claim, background):
                source = self.passages.cited(claim)[0].source
                found.setdefault(statement.text, Finding(**dict(statement), source=source))
        return [finding for finding in found.values() if all(finding.text != each.text for each in self.kept)]

    def with_kept(self, findings: list[Finding]) -> list[Finding]:
        """Blockers come first, and a deprecation or advisory after the answers. A model's findings push none out."""
        kept = sorted(self.kept, key=lambda finding: not finding.blocker)
        is_usage = self.inquiry.topic.purpose == "usage"
        asides = [
            each for each in kept if is_usage and not each.blocker and (each.deprecated or each.source == "advisories")
        ]
        return [each for each in kept if each not in asides] + findings[: max(self.room, 0)] + asides

    async def _call(self, tool: ToolSource, arguments: dict[str, Any]) -> None:
        required = tool.input_schema.get("required")
        if lacking := [str(name) for name in (required if isinstance(required, list) else []) if name not in arguments]:
            self.inquiry.note(f"did not call {tool.name}, for lack of {', '.join(lacking)}")
            self.log.append(f"{tool.name}: not called, since its arguments lack {', '.join(lacking)}")
        else:
            self._lay_out(tool, json.dumps(arguments, ensure_ascii=False), await self.inquiry.call(tool, arguments))

    def _lay_out(self, source: Source, query: str, passages: list[Passage]) -> None:
        before = len(self._seen)
        # Advisories can be many, and must leave room for an answer.
        for passage in passages[: 2 if source.kind == "advisories" else MOST_FINDINGS]:
            self.lay_out(self.inquiry.finding(passage))
        self.log.append(f"{source.name}: {one_line(query, 200)} ({counted(len(self._seen) - before, 'new passage')})")

    def _known(self) -> str:
        return "\n".join([self.inquiry.topic.question, *map(self.passages.text_of, self.passages.by_id.values())])


def _parameters(source: Source) -> dict[str, Any]:
    if isinstance(source, ToolSource):
        return {"properties": {}} | source.input_schema | {"type": "object"}
    return record(query=text(QUERY_LIMIT))


def _arguments(tool: ToolSource, asked: str | dict[str, Any]) -> dict[str, Any]:
    """Words are the tool's arguments in JSON, or else the value of its one required parameter."""
    if isinstance(asked, dict):
        return asked
    properties, required = tool.input_schema.get("properties"), tool.input_schema.get("required")
    names = list(properties) if isinstance(properties, dict) else []
    needed = required if isinstance(required, list) and required else names
    return object_in(asked, names) or ({str(needed[0]): asked} if len(needed) == 1 else {})
