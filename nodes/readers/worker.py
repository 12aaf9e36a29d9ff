"""A worker, or the refiner, at its desk: it searches for a few turns, and then writes findings on passages."""

import json
import time
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ValidationError

from nodes.common.wording import one_line
from nodes.readers.facts import Claims
from nodes.readers.models.failures import Unusable
from nodes.readers.models.model import Prompt, Tool, ToolCall
from nodes.readers.models.prompts import as_data
from nodes.readers.models.shapes import Schema, many, one_of, record, text
from nodes.readers.notebook import QUERY_LIMIT, REPORT, Desk
from nodes.readers.panel import Panel
from nodes.readers.situation import question_shown
from nodes.research.researcher import always_asked
from nodes.research.sources.source import Source
from nodes.research.sources.tools.source import ToolSource
from state.conclusion import Claim
from state.research import Finding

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
