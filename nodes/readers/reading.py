"""A model as the scout: one turn of looking things up in the repository, or its conclusion."""

import asyncio
import json
from itertools import islice

from pydantic import BaseModel, ValidationError

from nodes.common.evidence.ledger import Ledger
from nodes.common.evidence.quoting import clip
from nodes.common.wording import one_line
from nodes.readers.facts import Ids
from nodes.readers.judgement import OpenTerrain
from nodes.readers.models.failures import Unusable
from nodes.readers.models.model import Tool, ToolCall
from nodes.readers.models.prompts import as_data
from nodes.readers.models.shapes import Schema, many, one_of, record, text
from nodes.readers.panel import Panel
from nodes.readers.reading_budget import ReadingBudget, reason_to_end
from nodes.readers.repository_tools import TOOLS, RepositoryTools
from nodes.readers.situation import map_of, request_of
from nodes.readers.verifying import MOST
from state.change import Candidate, ChosenFile
from state.conclusion import Conclusion, Lookup
from state.run import RunState
from state.scout import ScoutReport

CONCLUDE = "conclude"
_CALLS_IN_A_TURN = 8
_LONGEST_RESULT = 6000
_CONCLUSION_TRIES = 3
_ERRORS_SHOWN = 5
_REFUSED = "was refused"
_INCONCLUSIVE = "left the request open"


class _Picks(BaseModel):
    files: Ids
    unrelated: Ids = []


async def read_on(
    panel: Panel, state: RunState, report: ScoutReport, open_repository: OpenTerrain, ledger: Ledger
) -> list[Lookup] | Conclusion:
    """Give the model one turn, and return all its lookups so far, or its conclusion.

    Each turn is a prompt of its own with all that was looked up, so the state alone says how to go on.
    Why the reading ended is noted in `report.search`.
    """
    budget = ReadingBudget.of(report, panel.model.connection.choice.room_to_read)
    turn = max((lookup.turn for lookup in state.lookups), default=0) + 1
    looked_up = [lookup for lookup in state.lookups if lookup.tool != CONCLUDE]
    allowed = [name for name in TOOLS if turn <= budget.turns and budget.allows(name, looked_up)]
    prompts = panel.prompts
    prompt = prompts.prompt(
        "read",
        "",
        request=as_data(request_of(state)),
        found=as_data(map_of(state)),
        candidates=as_data("\n".join(map(_described, report.candidates or _listed(report)))),
        lookups="\n".join(as_data(f"{each.tool} {each.argument}\n{each.result}") for each in state.lookups) or "(none)",
        next=prompts.text("read_more", turns=str(budget.turns - turn + 1)) if allowed else prompts.text("read_end"),
    )
    tools = [Tool(name, one_line(TOOLS[name].__doc__ or ""), record(query=text(300))) for name in allowed]
    ending = Tool(CONCLUDE, "Give your reading. It ends the work.", _conclusion_shape())
    calls = await panel.model.tool_calls(prompt, [*tools, ending]) if panel.model.calls_tools else []
    if wanted := [call for call in calls if call.name in allowed][:_CALLS_IN_A_TURN]:
        return [
            *state.lookups,
            *await asyncio.to_thread(_look_up, wanted, turn, looked_up, budget, report, open_repository),
        ]
    if concluding := next((call for call in calls if call.name == CONCLUDE), None):
        conclusions = [lookup.argument for lookup in state.lookups if lookup.tool == CONCLUDE]
        try:
            conclusion = _conclusion_in(concluding)
        except ValidationError as error:
            if conclusions.count(_REFUSED) + 1 >= _CONCLUSION_TRIES:
                raise Unusable(f"its conclusion was not valid in {_CONCLUSION_TRIES} tries") from error
            return [*state.lookups, _refusal_of(concluding, error, turn)]
        rounds = 1 + conclusions.count(_INCONCLUSIVE)
        can_go_on = bool(allowed) and turn < budget.turns
        report.search.model_reading = reason_to_end(conclusion, report, looked_up, rounds, can_go_on)
        if report.search.model_reading:
            return conclusion
        again = prompts.text("read_again", given=conclusion.model_dump_json(exclude_none=True))
        return [
            *state.lookups,
            Lookup(turn=turn, tool=CONCLUDE, argument=_INCONCLUSIVE, result=clip(again, _LONGEST_RESULT)),
        ]
    cause = "it did not call `conclude`" if calls else "it made no tool call"
    if len(report.candidates) < 2 or report.search.is_question:
        raise Unusable(cause)
    conclusion = await _pick(panel, state, report)
    ledger.warn(f"{panel.model.connection.choice} only picked among the files that the rules found: {cause}.")
    return conclusion


def _look_up(
    calls: list[ToolCall],
    turn: int,
    earlier: list[Lookup],
    budget: ReadingBudget,
    report: ScoutReport,
    open_repository: OpenTerrain,
) -> list[Lookup]:
    done = list(earlier)
    with open_repository() as repository:
        tools = RepositoryTools(repository, {entry.path: entry.score for entry in report.files})
        for call in calls:
            argument = one_line(str(next(iter(call.arguments.values()), "")), 300)
            is_allowed = budget.allows(call.name, done, argument)
            result = (
                clip(tools.use(call.name, argument), min(_LONGEST_RESULT, budget.characters_left(done)))
                if is_allowed
                else "Refused: the budget is spent."
            )
            done.append(Lookup(turn=turn, tool=call.name, argument=argument, result=result))
    return done[len(earlier) :]


def _conclusion_in(call: ToolCall) -> Conclusion:
    """Read a call of `conclude`, or raise ValidationError. The tool's schema has a list for `already_exists`."""
    given = {name: value for name, value in call.arguments.items() if value}
    if isinstance(exists := given.get("already_exists"), list):
        given["already_exists"] = exists[0]
    return Conclusion.model_validate(given)


def _refusal_of(call: ToolCall, error: ValidationError, turn: int) -> Lookup:
    """Tell the model what is wrong with its conclusion. It is shown the call too, since a turn has no history."""
    errors = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:_ERRORS_SHOWN])
    given = json.dumps(call.arguments, ensure_ascii=False)
    result = f"{errors}. Correct that, and call {CONCLUDE} again with the whole conclusion. You gave: {given}"
    return Lookup(turn=turn, tool=CONCLUDE, argument=_REFUSED, result=clip(result, _LONGEST_RESULT))


def _conclusion_shape() -> Schema:
    claim = record(cites=many(text(300), 3), text=text(400))
    return record(
        files=many(record(path=text(300), line={"type": "integer"}, why=text(200)), MOST["files"]),
        drop=many(text(300), 20),
        like=many(text(200), MOST["like"]),
        claims=many(claim, 4),
        questions=many(claim, 3),
        already_exists=many(claim, 1),
    )


async def _pick(panel: Panel, state: RunState, report: ScoutReport) -> Conclusion:
    """For a model that cannot call tools. So small a model does not move a file that code is sure of."""
    by_id = {f"F{number}": each for number, each in enumerate(report.candidates, 1)}
    shown = "\n".join(as_data(_described(candidate), name) for name, candidate in by_id.items())
    prompt = panel.prompts.prompt("pick", "", request=as_data(request_of(state)), files=shown, most=str(MOST["files"]))
    ids = many(one_of(by_id), MOST["files"])
    reply = await panel.model.value(prompt, record(files=ids, unrelated=ids), _Picks)
    sure = [entry.path for entry in report.files if entry.sure]
    picked = [by_id[name].path for name in reply.files if name in by_id]
    chosen = list(islice(dict.fromkeys([*sure, *picked] if picked else []), MOST["files"]))
    unrelated = [by_id[name].path for name in reply.unrelated if name in by_id]
    return Conclusion(
        files=[ChosenFile(path=path) for path in chosen], drop=[path for path in unrelated if path not in sure + chosen]
    )


def _listed(report: ScoutReport) -> list[Candidate]:
    return [Candidate(path=entry.path, line=entry.line, text=entry.why) for entry in report.files]


def _described(candidate: Candidate) -> str:
    inside = f" in {candidate.symbol}" if candidate.symbol else ""
    return f"{candidate.path}:{candidate.line}{inside}: {one_line(candidate.text, 90)}"
