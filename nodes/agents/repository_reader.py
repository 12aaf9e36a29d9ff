"""A model as the scout: one turn of looking things up in the repository, or its conclusion."""

import asyncio
import json
import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

from pydantic import BaseModel, ValidationError

from nodes.agents.context import Panel, map_of, request_of
from nodes.agents.facts import Ids
from nodes.agents.judgement import OpenTerrain
from nodes.agents.models.connection import Unusable
from nodes.agents.models.model import Schema, Tool, ToolCall, as_data, many, one_of, record, text
from nodes.agents.verification import MOST, CitationChecker, Refused, split_place
from nodes.change_map.siblings import TracedSibling, find_named_member
from nodes.code.outline import outline_of
from nodes.common.evidence import Ledger, clip
from nodes.common.wording import one_line
from nodes.common.words import mentions, terms
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import RANKED_KINDS, language_of
from nodes.scout.questions.answering import ScoutProgress, confidence, reason_to_stop
from state.conclusion import Conclusion, Lookup
from state.ranked import Candidate, ChosenFile
from state.run import RunState
from state.scout import ModelReading, ScoutReport

# The read-only tools with which a model reads the repository. They see what the scout sees, masked.


SEARCHES = ("search", "references", "footprint")
"""The others open one file."""

_MOST_FILES, _LINES_PER_FILE, _MOST_LINES, _MOST_COMMITS, _LINE_LIMIT = 25, 3, 120, 10, 200
_LAST_LINE = re.compile(r"[-–](\d{1,9})$")


class RepositoryTools:
    """Each takes one text and gives one. Its docstring is what the model is told of it."""

    def __init__(self, repository: IndexedRepository, beliefs: dict[str, float]) -> None:
        self._repository, self._beliefs = repository, beliefs
        self._checker = CitationChecker(repository, {}, Ledger())

    def use(self, name: str, argument: str) -> str:
        try:
            return TOOLS[name](self, argument) or "Nothing was found."
        except Refused as refusal:
            return f"Refused: {refusal}"

    def search(self, words: str) -> str:
        """The lines where these words stand side by side, in any inflection or identifier style. It ignores
        punctuation, and shows three lines of a file at most."""
        paths, found = self._in_order(self._repository.index.paths_with(words)), []
        for path in paths[:_MOST_FILES]:
            lines = enumerate(self._repository.text(path).split("\n"), 1)
            holding = (number for number, line in lines if mentions(line[:1000], words))
            found += [self._shown(path, number) for number in islice(holding, _LINES_PER_FILE)]
        return "\n".join(found + [f"{len(paths) - _MOST_FILES} more files have it."] * (len(paths) > _MOST_FILES))

    def outline(self, path: str) -> str:
        """What a file defines, with lines. For a folder, its files."""
        folder = f"{self._checker.normal(path)}/".removeprefix("./")
        if inside := [*self._repository.folders_in(folder), *self._repository.files_in(folder)]:
            return "\n".join(sorted(inside)[:_MOST_LINES])
        found = self._repository.index.defined_in(self._checker.path(path))
        return "\n".join(f"{each.line}-{each.last_line} {each.kind} {each.label}" for each in found[:_MOST_LINES])

    def read(self, place: str) -> str:
        """Lines of a file, given as path:first-last. It shows 120 at most."""
        written, first = split_place(place)
        path, last = self._checker.path(written), _LAST_LINE.search(place.strip())
        self._checker.check_line(path, first := first or 1)
        lines = self._repository.text(path).split("\n")[first - 1 : int(last[1]) if last else None][:_MOST_LINES]
        return "\n".join(f"{number} {line[:_LINE_LIMIT]}" for number, line in enumerate(lines, first))

    def references(self, name: str) -> str:
        """Where exactly this name is defined, called, written and read."""
        name = name.strip("`() ").rpartition(".")[2]
        found = [f"defined at {each.place} as {each.label}" for each in self._repository.index.definitions(name)[:10]]
        for path in self._in_order(self._repository.index.code_with(name))[:_MOST_FILES]:
            uses = islice(outline_of(path, self._repository.text(path)).references_to(name), _LINES_PER_FILE)
            found += [f"{use.access} at {self._shown(path, use.line)}" for use in uses]
        return "\n".join(found)

    def footprint(self, name: str) -> str:
        """Every file where an existing thing stands, in any spelling: a name, Owner.name, or a path."""
        given = find_named_member(name, self._beliefs, self._repository)
        sites = TracedSibling(*given, self._repository).sites.values() if given else []
        return "\n".join(self._shown(site.path, site.line) for site in islice(sites, 2 * _MOST_FILES))

    def history(self, path: str) -> str:
        """A file's latest commits, each with the other files that it changed."""
        commits = self._repository.history.touching.get(self._checker.path(path), [])[:_MOST_COMMITS]
        return "\n".join(
            f"{c.sha[:8]} {one_line(c.subject, 100)}: {', '.join((c.added + c.changed)[:8])}" for c in commits
        )

    def _in_order(self, paths: list[str]) -> list[str]:
        kind_of = self._repository.index.kind_of
        return sorted(paths, key=lambda path: (kind_of(path) not in RANKED_KINDS, -self._beliefs.get(path, 0)))

    def _shown(self, path: str, line: int) -> str:
        return f"{path}:{line} {self._repository.line(path, line)[:_LINE_LIMIT]}"


TOOLS: dict[str, Callable[[RepositoryTools, str], str]] = {
    name: getattr(RepositoryTools, name) for name in ("search", "outline", "read", "references", "footprint", "history")
}


# A model's help to the scout: more words to search for.


MOST_TERMS = 7
_FOLDERS_SHOWN = 50

_TERM = re.compile(r"[\w-]{2,40}(?: [\w-]{2,30})?")

logger = logging.getLogger("blueprint")


class _Terms(BaseModel):
    terms: list[str]


async def search_terms(panel: Panel, state: RunState, paths: Sequence[str]) -> list[str]:
    counts = Counter("/".join(path.split("/")[:-1][:2]) for path in paths if language_of(path))
    folders = " ".join(sorted(folder for folder, _ in counts.most_common(_FOLDERS_SHOWN)))
    prompt = panel.prompts.prompt(
        "search_terms", "", request=as_data(request_of(state)), folders=as_data(folders), most=str(MOST_TERMS)
    )
    reply = await panel.model.value(prompt, record(terms=many(text(40), MOST_TERMS)), _Terms)
    said = set(terms(state.parsed.searched))
    offered = (term.strip() for term in reply.terms if _TERM.fullmatch(term.strip()))
    added = list(dict.fromkeys(term for term in offered if not said.issuperset(terms(term))))[:MOST_TERMS]
    logger.debug("the model adds to the scout's terms: %s", ", ".join(added) or "nothing")
    return added


# How much of the repository a model may still read: the scout's own budgets, spent by its tools.


_TURNS = {"NEEDLE": 2, "PATTERN": 3, "BOUNDED": 4, "SURVEY": 4, "EXHAUSTIVE": 6}
"""Each turn is one hop further from what the scout found. The modes that follow code get two more."""

_SEARCHES = 15
_FILES = 20
_MAX_ROUNDS = 2


@dataclass(frozen=True)
class ReadingBudget:
    turns: int
    searches: int
    files: int
    characters: int

    @classmethod
    def of(cls, report: ScoutReport, characters: int) -> "ReadingBudget":
        limits = report.search.budget.limits
        turns = _TURNS[report.strategy] + 2 * (report.mode in ("trace", "deep"))
        return cls(
            min(turns, limits.get("max_depth", turns)),
            limits.get("max_searches", _SEARCHES),
            limits.get("max_files_to_read", _FILES),
            characters,
        )

    def characters_left(self, done: Sequence[Lookup]) -> int:
        return max(self.characters - sum(len(lookup.result) for lookup in done), 0)

    def allows(self, tool: str, done: Sequence[Lookup], argument: str = "") -> bool:
        """A file that was opened may be read further."""
        opened = {split_place(lookup.argument)[0] for lookup in done if lookup.tool not in SEARCHES}
        if tool in SEARCHES:
            has_room = sum(lookup.tool in SEARCHES for lookup in done) < self.searches
        else:
            has_room = len(opened) < self.files or split_place(argument)[0] in opened
        return has_room and self.characters_left(done) > 0


def reason_to_end(
    conclusion: Conclusion, report: ScoutReport, lookups: Sequence[Lookup], rounds: int, can_go_on: bool
) -> ModelReading | None:
    """Say why a model's conclusion ends its reading, or return None if it should go round again with wider terms."""
    is_question = report.search.is_question
    has_answer = bool(conclusion.claims if is_question else conclusion.files or conclusion.already_exists)
    answered = has_answer and not conclusion.questions
    found = len(conclusion.files or []) + len(conclusion.claims or [])
    progress = ScoutProgress(
        answered=answered,
        components=found,
        documented=bool(report.stack.dependencies),
        items=found,
        hops=len({lookup.turn for lookup in lookups}),
        blocked=any(rule.blocker for rule in report.rules),
        unblocked=answered and rounds > 1,
        critical_question=bool(conclusion.questions) or (is_question and not has_answer),
    )
    points, _ = confidence(report.mode, progress)
    reason = reason_to_stop(points, progress, can_go_on and rounds < _MAX_ROUNDS)
    return ModelReading(rounds=rounds, confidence=points / 100, reason=reason) if reason else None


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
