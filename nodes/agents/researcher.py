"""A worker, or the refiner, at its desk: it searches for a few turns, and then writes findings on passages."""

import json
import re
import time
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import BaseModel, ValidationError

from nodes.agents.context import Panel, is_settled, question_shown
from nodes.agents.facts import Claims, Facts
from nodes.agents.models.connection import Unusable
from nodes.agents.models.model import Prompt, Schema, Tool, ToolCall, as_data, many, object_in, one_of, record, text
from nodes.agents.verification import without_invented_addresses
from nodes.briefs.text import code
from nodes.common.wording import counted, one_line
from nodes.passages.source import Passage, Source
from nodes.research.researcher import MOST_FINDINGS, Inquiry, always_asked
from nodes.research.tools.user_tools import ToolSource
from state.conclusion import Claim
from state.research import Finding

# A worker's desk: the tools that it is offered, and the passages that they have given.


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


SEARCH_TURNS = 3
_SEARCHES_IN_A_TURN = 3
# The rest of the topic's time is the rules', should the model hang.
_SHARE_OF_THE_TIME = 0.6


class _Search(BaseModel):
    tool: str
    query: str | dict[str, Any] = ""


class _Move(BaseModel):
    findings: Claims = []
    searches: list[_Search] = []


def rules_may_ask(source: Source) -> bool:
    return not (isinstance(source, ToolSource) and source.needs_model)


async def research(panel: Panel, desk: Desk) -> list[Finding]:
    """The library is searched before the model has a say, so that no blocker or deprecation depends on its words."""
    inquiry = desk.inquiry
    for source in inquiry.sources:
        if source.kind == "packages" or always_asked(source, inquiry):
            await desk.search(source, inquiry.topic.question)
    return await work(panel, desk)


async def work(panel: Panel, desk: Desk, objections: Sequence[str] = ()) -> list[Finding]:
    inquiry = desk.inquiry
    until = time.monotonic() + _SHARE_OF_THE_TIME * inquiry.seconds_left
    for turn in range(SEARCH_TURNS + 1):
        # With a source at fault the topic will be tried again anyway, and other words would meet the same fault.
        tools = desk.tools if turn < SEARCH_TURNS and not inquiry.failures else []
        if desk.room <= 0 or not (tools or desk.passages):
            break
        move = await _next_move(panel, desk, tools, objections, until)
        searches = move.searches[:_SEARCHES_IN_A_TURN] if tools else []
        if move.findings and inquiry.queries and (_cites(desk, move) or not searches):
            return _reported(desk, move.findings)
        for search in searches:
            await desk.use(search.tool, search.query)
        if not inquiry.queries and (not searches or turn == SEARCH_TURNS - 1):
            inquiry.ledger.warn(f"The rules searched for {panel.model.connection.choice}: it made no search.")
            await _search_as_the_rules_do(desk)
            if not desk.passages:
                break
        elif not searches:
            break
    inquiry.note("reports no finding of its own")
    return desk.with_kept([])


def _cites(desk: Desk, move: _Move) -> bool:
    return any(desk.passages.cited(claim) for claim in move.findings)


def _reported(desk: Desk, claims: list[Claim]) -> list[Finding]:
    findings = desk.findings(claims)
    if desk.passages.dropped and not findings:
        raise Unusable("none of its findings kept to the passages")
    desk.passages.report_dropped(desk.inquiry.ledger, "in research")
    for finding in findings:
        desk.inquiry.note(f"finds: {finding.text}")
    return desk.with_kept(findings)


async def _search_as_the_rules_do(desk: Desk) -> None:
    """A gap may be admitted only after a search."""
    for source in filter(rules_may_ask, desk.inquiry.sources):
        if not desk.passages:
            await desk.search(source, desk.inquiry.topic.question)


async def _next_move(panel: Panel, desk: Desk, tools: list[Tool], objections: Sequence[str], until: float) -> _Move:
    report: dict[str, Schema] = {"findings": desk.passages.claims(desk.room)} if desk.passages else {}
    if tools and panel.model.calls_tools:
        ending = Tool(REPORT, panel.prompts.text("research_end"), record(**report))
        prompt = _prompt(panel, desk, tools, objections, described=False)
        if move := _move_in(await panel.model.tool_calls(prompt, [*tools, ending], until)):
            return move
    search = record(tool=one_of(tool.name for tool in tools), query=text(QUERY_LIMIT))
    schema = record(**report, **({"searches": many(search, _SEARCHES_IN_A_TURN)} if tools else {}))
    return await panel.model.value(_prompt(panel, desk, tools, objections, described=True), schema, _Move, until)


def _move_in(calls: list[ToolCall]) -> _Move | None:
    try:
        reports = [_Move.model_validate(call.arguments) for call in calls if call.name == REPORT]
    except ValidationError:
        return None
    searches = [_Search(tool=call.name, query=call.arguments) for call in calls if call.name != REPORT]
    return _Move(findings=[claim for each in reports for claim in each.findings], searches=searches) if calls else None


def _prompt(panel: Panel, desk: Desk, tools: list[Tool], objections: Sequence[str], described: bool) -> Prompt:
    """Each turn is a prompt of its own, with all that is on the desk: it costs no more than a history would."""
    prompts, inquiry = panel.prompts, desk.inquiry
    choices = [prompts.text("research_report", most=str(desk.room))] if desk.passages else []
    if tools:
        listing = as_data("\n".join(map(_described, tools))) if described else ", ".join(tool.name for tool in tools)
        choices.append(prompts.text("research_search", queries=str(inquiry.queries_left), tools=listing))
    if tools and desk.passages:
        choices.append(prompts.text("research_either"))
    review = prompts.text("research_review", objections=as_data("\n".join(objections))) if objections else ""
    return prompts.prompt(
        "research",
        inquiry.agent.system_prompt,
        task="refine" if objections else "research",
        question=as_data(question_shown(inquiry.topic)),
        review=review and f"\n{review}\n",
        recorded=as_data("\n".join(one_line(finding.text, 300) for finding in desk.kept)),
        searches=as_data("\n".join(desk.log)),
        passages=desk.passages.shown(),
        next="\n\n".join(choices),
    )


def _described(tool: Tool) -> str:
    properties = tool.parameters["properties"]
    if not isinstance(properties, dict) or list(properties) == ["query"] or not properties:
        return f"- {tool.name}: {tool.description}"
    shape = one_line(json.dumps({"properties": properties, "required": tool.parameters.get("required", [])}), 600)
    return f"- {tool.name}: {tool.description} (as its query, write a JSON object of its arguments: {shape})"
