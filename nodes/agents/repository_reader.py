"""A model that reads the repository: its search terms, its read-only tools, its budget, and one turn of its loop."""

import asyncio
import json
import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

from pydantic import BaseModel, ValidationError

from nodes.agents.context import ModelContext, request_for_prompt, scout_summary
from nodes.agents.facts import Ids
from nodes.agents.judgement import RepositoryOpener
from nodes.agents.models.connection import UnusableReply
from nodes.agents.models.model import (
    Schema,
    Tool,
    ToolCall,
    array_schema,
    as_data,
    enum_schema,
    object_schema,
    string_schema,
)
from nodes.agents.verification import MAX_ITEMS, CitationChecker, Refused, split_place
from nodes.change_map.siblings import TracedSibling, find_named_member
from nodes.code.outline import outline_of
from nodes.common.evidence import EvidenceLog, clip
from nodes.common.wording import one_line
from nodes.common.words import mentions, terms
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import RANKED_KINDS, language_of
from nodes.scout.questions.answering import ScoutProgress, confidence, reason_to_stop
from state.conclusion import Conclusion, Lookup
from state.ranked import Candidate, ChosenFile
from state.run import RunState
from state.scout import ModelReading, ScoutReport

logger = logging.getLogger("blueprint")

# The model's tools.


SEARCH_TOOLS = ("search", "references", "footprint")
"""The tools that count as a search. Each of the others counts as opening one file."""

# Limits on what one tool call shows.
_MAX_FILES_SHOWN = 25
_MAX_MATCHES_PER_FILE = 3
_MAX_LINES_SHOWN = 120
_MAX_COMMITS_SHOWN = 10
_MAX_LINE_CHARS = 200
_LAST_LINE = re.compile(r"[-–](\d{1,9})$")


class RepositoryTools:
    """The read-only tools with which a model explores the repository. Each takes a string and returns one.

    A tool's docstring is the description that the model is given. Secrets in what they return are masked.
    """

    def __init__(self, repository: IndexedRepository, file_scores: dict[str, float]) -> None:
        """Take in `file_scores` each file's score for the request, by which results are ordered."""
        self._repository = repository
        self._file_scores = file_scores
        self._checker = CitationChecker(repository, {}, EvidenceLog())

    def use(self, name: str, argument: str) -> str:
        """Run the tool called `name`, and return its output or the reason for refusing, as text for the model."""
        try:
            return TOOLS[name](self, argument) or "Nothing was found."
        except Refused as refusal:
            return f"Refused: {refusal}"

    def search(self, words: str) -> str:
        """The lines where these words stand side by side, in any inflection or identifier style. It ignores
        punctuation, and shows three lines of a file at most."""
        paths = self._most_relevant_first(self._repository.index.paths_with(words))
        output = []
        for path in paths[:_MAX_FILES_SHOWN]:
            lines = enumerate(self._repository.text(path).split("\n"), 1)
            matching = (number for number, line in lines if mentions(line[:1000], words))
            output += [self._format_line(path, number) for number in islice(matching, _MAX_MATCHES_PER_FILE)]
        if len(paths) > _MAX_FILES_SHOWN:
            output.append(f"{len(paths) - _MAX_FILES_SHOWN} more files have it.")
        return "\n".join(output)

    def outline(self, path: str) -> str:
        """What a file defines, with lines. For a folder, its files."""
        folder = f"{self._checker.normalise(path)}/".removeprefix("./")
        if inside := [*self._repository.folders_in(folder), *self._repository.files_in(folder)]:
            return "\n".join(sorted(inside)[:_MAX_LINES_SHOWN])
        definitions = self._repository.index.defined_in(self._checker.path(path))
        return "\n".join(
            f"{definition.line}-{definition.last_line} {definition.kind} {definition.label}"
            for definition in definitions[:_MAX_LINES_SHOWN]
        )

    def read(self, place: str) -> str:
        """Lines of a file, given as path:first-last. It shows 120 at most."""
        written, first = split_place(place)
        path = self._checker.path(written)
        first = first or 1
        last = _LAST_LINE.search(place.strip())
        self._checker.check_line(path, first)
        lines = self._repository.text(path).split("\n")[first - 1 : int(last[1]) if last else None][:_MAX_LINES_SHOWN]
        return "\n".join(f"{number} {line[:_MAX_LINE_CHARS]}" for number, line in enumerate(lines, first))

    def references(self, name: str) -> str:
        """Where exactly this name is defined, called, written and read."""
        name = name.strip("`() ").rpartition(".")[2]
        output = [
            f"defined at {definition.place} as {definition.label}"
            for definition in self._repository.index.definitions(name)[:10]
        ]
        for path in self._most_relevant_first(self._repository.index.code_with(name))[:_MAX_FILES_SHOWN]:
            uses = islice(outline_of(path, self._repository.text(path)).references_to(name), _MAX_MATCHES_PER_FILE)
            output += [f"{use.access} at {self._format_line(path, use.line)}" for use in uses]
        return "\n".join(output)

    def footprint(self, name: str) -> str:
        """Every file where an existing thing stands, in any spelling: a name, Owner.name, or a path."""
        member = find_named_member(name, self._file_scores, self._repository)
        sites = TracedSibling(*member, self._repository).places.values() if member else []
        return "\n".join(self._format_line(site.path, site.line) for site in islice(sites, 2 * _MAX_FILES_SHOWN))

    def history(self, path: str) -> str:
        """A file's latest commits, each with the other files that it changed."""
        commits = self._repository.history.touching.get(self._checker.path(path), [])[:_MAX_COMMITS_SHOWN]
        return "\n".join(
            f"{commit.sha[:8]} {one_line(commit.subject, 100)}: {', '.join((commit.added + commit.changed)[:8])}"
            for commit in commits
        )

    def _most_relevant_first(self, paths: list[str]) -> list[str]:
        """Sort the paths with source and configuration files first, and then by their score for the request."""
        kind_of = self._repository.index.kind_of
        return sorted(paths, key=lambda path: (kind_of(path) not in RANKED_KINDS, -self._file_scores.get(path, 0)))

    def _format_line(self, path: str, line: int) -> str:
        """Return `path:line` followed by the text of that line."""
        return f"{path}:{line} {self._repository.line(path, line)[:_MAX_LINE_CHARS]}"


TOOLS: dict[str, Callable[[RepositoryTools, str], str]] = {
    name: getattr(RepositoryTools, name) for name in ("search", "outline", "read", "references", "footprint", "history")
}


# More search terms.


MAX_TERMS = 7
_FOLDERS_SHOWN = 50

_TERM = re.compile(r"[\w-]{2,40}(?: [\w-]{2,30})?")


class _TermsReply(BaseModel):
    """The search terms that the model suggests."""

    terms: list[str]


async def search_terms(context: ModelContext, state: RunState, paths: Sequence[str]) -> list[str]:
    """Ask the model for words that the code may use for what the request describes, other than the request's own."""
    counts = Counter("/".join(path.split("/")[:-1][:2]) for path in paths if language_of(path))
    folders = " ".join(sorted(folder for folder, _ in counts.most_common(_FOLDERS_SHOWN)))
    prompt = context.prompts.prompt(
        "search_terms", "", request=as_data(request_for_prompt(state)), folders=as_data(folders), most=str(MAX_TERMS)
    )
    reply = await context.model.ask_for_json(
        prompt, object_schema(terms=array_schema(string_schema(40), MAX_TERMS)), _TermsReply
    )
    request_terms = set(terms(state.parsed.searched))
    offered = (term.strip() for term in reply.terms if _TERM.fullmatch(term.strip()))
    added = list(dict.fromkeys(term for term in offered if not request_terms.issuperset(terms(term))))[:MAX_TERMS]
    logger.debug("the model adds to the scout's terms: %s", ", ".join(added) or "nothing")
    return added


# The reading budget.


_TURNS_BY_STRATEGY = {"NEEDLE": 2, "PATTERN": 3, "BOUNDED": 4, "SURVEY": 4, "EXHAUSTIVE": 6}
"""Each turn is one call or import further from what the scout found. The modes that follow code get two more."""

_DEFAULT_MAX_SEARCHES = 15
_DEFAULT_MAX_FILES = 20
_MAX_ROUNDS = 2


@dataclass(frozen=True)
class ReadingBudget:
    """How much of the repository a model may read: turns, searches, files opened, and characters of tool output."""

    turns: int
    searches: int
    files: int
    characters: int

    @classmethod
    def of(cls, report: ScoutReport, characters: int) -> "ReadingBudget":
        """Derive the model's budget from the strategy and the limits of the repository search in `report`."""
        limits = report.search.budget.limits
        turns = _TURNS_BY_STRATEGY[report.strategy] + 2 * (report.mode in ("trace", "deep"))
        return cls(
            turns=min(turns, limits.get("max_depth", turns)),
            searches=limits.get("max_searches", _DEFAULT_MAX_SEARCHES),
            files=limits.get("max_files_to_read", _DEFAULT_MAX_FILES),
            characters=characters,
        )

    def characters_left(self, done: Sequence[Lookup]) -> int:
        """Return how many more characters of tool output the model may read after the lookups in `done`."""
        return max(self.characters - sum(len(lookup.result) for lookup in done), 0)

    def allows(self, tool: str, done: Sequence[Lookup], argument: str = "") -> bool:
        """Tell whether the budget has room for this tool call after those in `done`.

        An opened file may be read further.
        """
        opened = {split_place(lookup.argument)[0] for lookup in done if lookup.tool not in SEARCH_TOOLS}
        if tool in SEARCH_TOOLS:
            has_room = sum(lookup.tool in SEARCH_TOOLS for lookup in done) < self.searches
        else:
            has_room = len(opened) < self.files or split_place(argument)[0] in opened
        return has_room and self.characters_left(done) > 0


def reason_to_end(
    conclusion: Conclusion, report: ScoutReport, lookups: Sequence[Lookup], rounds: int, can_go_on: bool
) -> ModelReading | None:
    """Say why a model's conclusion (its final account of the code) ends its reading, or return None if it should go
    round again with wider terms.
    """
    is_question = report.search.is_question
    has_answer = bool(conclusion.claims if is_question else conclusion.files or conclusion.already_exists)
    answered = has_answer and not conclusion.questions
    item_count = len(conclusion.files or []) + len(conclusion.claims or [])
    progress = ScoutProgress(
        answered=answered,
        components=item_count,
        documented=bool(report.stack.dependencies),
        items=item_count,
        hops=len({lookup.turn for lookup in lookups}),
        blocked=any(rule.blocker for rule in report.rules),
        unblocked=answered and rounds > 1,
        critical_question=bool(conclusion.questions) or (is_question and not has_answer),
    )
    points, _ = confidence(report.mode, progress)
    reason = reason_to_stop(points, progress, can_go_on and rounds < _MAX_ROUNDS)
    return ModelReading(rounds=rounds, confidence=points / 100, reason=reason) if reason else None


# One turn of reading.

CONCLUDE = "conclude"
_MAX_CALLS_PER_TURN = 8
_MAX_RESULT_CHARS = 6000
_MAX_CONCLUSION_TRIES = 3
_ERRORS_SHOWN = 5
_REFUSED = "was refused"
_INCONCLUSIVE = "left the request open"


class _PickReply(BaseModel):
    """The ids of the candidate files that the model picked, and of those that it calls unrelated."""

    files: Ids
    unrelated: Ids = []


async def read_one_turn(
    context: ModelContext,
    state: RunState,
    report: ScoutReport,
    open_repository: RepositoryOpener,
    evidence_log: EvidenceLog,
) -> list[Lookup] | Conclusion:
    """Give the model one turn with the repository tools, and return all its lookups so far, or its final account of the
    code.

    Each turn is a fresh prompt with all earlier lookups, so a run can resume from its state alone. An invalid or
    inconclusive conclusion goes back to the model as a lookup. A model that cannot call tools only picks among the
    candidate files. Why the reading ended is noted in `report.search`.
    """
    budget = ReadingBudget.of(report, context.model.connection.choice.max_reading_chars)
    turn = max((lookup.turn for lookup in state.lookups), default=0) + 1
    looked_up = [lookup for lookup in state.lookups if lookup.tool != CONCLUDE]
    allowed = [name for name in TOOLS if turn <= budget.turns and budget.allows(name, looked_up)]
    prompts = context.prompts
    prompt = prompts.prompt(
        "read",
        "",
        request=as_data(request_for_prompt(state)),
        found=as_data(scout_summary(state)),
        candidates=as_data("\n".join(map(_describe_candidate, report.candidates or _files_as_candidates(report)))),
        lookups="\n".join(as_data(f"{lookup.tool} {lookup.argument}\n{lookup.result}") for lookup in state.lookups)
        or "(none)",
        next=prompts.text("read_more", turns=str(budget.turns - turn + 1)) if allowed else prompts.text("read_end"),
    )
    tools = [
        Tool(name, one_line(TOOLS[name].__doc__ or ""), object_schema(query=string_schema(300))) for name in allowed
    ]
    conclude_tool = Tool(CONCLUDE, "Give your reading. It ends the work.", _conclusion_schema())
    calls = await context.model.tool_calls(prompt, [*tools, conclude_tool]) if context.model.calls_tools else []
    if tool_calls := [call for call in calls if call.name in allowed][:_MAX_CALLS_PER_TURN]:
        return [
            *state.lookups,
            *await asyncio.to_thread(_run_tool_calls, tool_calls, turn, looked_up, budget, report, open_repository),
        ]
    if concluding := next((call for call in calls if call.name == CONCLUDE), None):
        conclusions = [lookup.argument for lookup in state.lookups if lookup.tool == CONCLUDE]
        try:
            conclusion = _parse_conclusion(concluding)
        except ValidationError as error:
            if conclusions.count(_REFUSED) + 1 >= _MAX_CONCLUSION_TRIES:
                raise UnusableReply(f"its conclusion was not valid in {_MAX_CONCLUSION_TRIES} tries") from error
            return [*state.lookups, _validation_feedback(concluding, error, turn)]
        rounds = 1 + conclusions.count(_INCONCLUSIVE)
        can_go_on = bool(allowed) and turn < budget.turns
        report.search.model_reading = reason_to_end(conclusion, report, looked_up, rounds, can_go_on)
        if report.search.model_reading:
            return conclusion
        retry_prompt = prompts.text("read_again", given=conclusion.model_dump_json(exclude_none=True))
        return [
            *state.lookups,
            Lookup(turn=turn, tool=CONCLUDE, argument=_INCONCLUSIVE, result=clip(retry_prompt, _MAX_RESULT_CHARS)),
        ]
    cause = "it did not call `conclude`" if calls else "it made no tool call"
    if len(report.candidates) < 2 or report.search.is_question:
        raise UnusableReply(cause)
    conclusion = await _pick_among_candidates(context, state, report)
    evidence_log.warn(
        f"{context.model.connection.choice} only picked among the files that the built-in logic found: {cause}."
    )
    return conclusion


def _run_tool_calls(
    calls: list[ToolCall],
    turn: int,
    earlier: list[Lookup],
    budget: ReadingBudget,
    report: ScoutReport,
    open_repository: RepositoryOpener,
) -> list[Lookup]:
    """Run the model's tool calls against the repository while the budget lasts, and return a record of each."""
    done = list(earlier)
    with open_repository() as repository:
        tools = RepositoryTools(repository, {entry.path: entry.score for entry in report.files})
        for call in calls:
            argument = one_line(str(next(iter(call.arguments.values()), "")), 300)
            is_allowed = budget.allows(call.name, done, argument)
            result = (
                clip(tools.use(call.name, argument), min(_MAX_RESULT_CHARS, budget.characters_left(done)))
                if is_allowed
                else "Refused: the budget is spent."
            )
            done.append(Lookup(turn=turn, tool=call.name, argument=argument, result=result))
    return done[len(earlier) :]


def _parse_conclusion(call: ToolCall) -> Conclusion:
    """Read a call of `conclude`, or raise ValidationError. The tool's schema has a list for `already_exists`."""
    given = {name: value for name, value in call.arguments.items() if value}
    if isinstance(exists := given.get("already_exists"), list):
        given["already_exists"] = exists[0]
    return Conclusion.model_validate(given)


def _validation_feedback(call: ToolCall, error: ValidationError, turn: int) -> Lookup:
    """Tell the model what is wrong with its conclusion (its final account of the code).

    It is shown the call too, since a turn has no history.
    """
    errors = "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()[:_ERRORS_SHOWN]
    )
    given = json.dumps(call.arguments, ensure_ascii=False)
    result = f"{errors}. Correct that, and call {CONCLUDE} again with the whole conclusion. You gave: {given}"
    return Lookup(turn=turn, tool=CONCLUDE, argument=_REFUSED, result=clip(result, _MAX_RESULT_CHARS))


def _conclusion_schema() -> Schema:
    """Return the JSON Schema of the arguments of `conclude`, the tool with which a model ends its reading."""
    claim = object_schema(cites=array_schema(string_schema(300), 3), text=string_schema(400))
    return object_schema(
        files=array_schema(
            object_schema(path=string_schema(300), line={"type": "integer"}, why=string_schema(200)), MAX_ITEMS["files"]
        ),
        drop=array_schema(string_schema(300), 20),
        like=array_schema(string_schema(200), MAX_ITEMS["like"]),
        claims=array_schema(claim, 4),
        questions=array_schema(claim, 3),
        already_exists=array_schema(claim, 1),
    )


async def _pick_among_candidates(context: ModelContext, state: RunState, report: ScoutReport) -> Conclusion:
    """Have a model that cannot call tools choose among the candidate files.

    Files that the built-in logic is sure of stay first.
    """
    by_id = {f"F{number}": candidate for number, candidate in enumerate(report.candidates, 1)}
    shown = "\n".join(as_data(_describe_candidate(candidate), name) for name, candidate in by_id.items())
    prompt = context.prompts.prompt(
        "pick", "", request=as_data(request_for_prompt(state)), files=shown, most=str(MAX_ITEMS["files"])
    )
    ids = array_schema(enum_schema(by_id), MAX_ITEMS["files"])
    reply = await context.model.ask_for_json(prompt, object_schema(files=ids, unrelated=ids), _PickReply)
    sure = [entry.path for entry in report.files if entry.sure]
    picked = [by_id[name].path for name in reply.files if name in by_id]
    chosen = list(islice(dict.fromkeys([*sure, *picked] if picked else []), MAX_ITEMS["files"]))
    unrelated = [by_id[name].path for name in reply.unrelated if name in by_id]
    return Conclusion(
        files=[ChosenFile(path=path) for path in chosen], drop=[path for path in unrelated if path not in sure + chosen]
    )


def _files_as_candidates(report: ScoutReport) -> list[Candidate]:
    """Present the report's ranked files as candidates for a model to choose among."""
    return [Candidate(path=entry.path, line=entry.line, text=entry.why) for entry in report.files]


def _describe_candidate(candidate: Candidate) -> str:
    """Describe a candidate file in one line of a prompt: its path, line, enclosing definition and text."""
    inside = f" in {candidate.symbol}" if candidate.symbol else ""
    return f"{candidate.path}:{candidate.line}{inside}: {one_line(candidate.text, 90)}"
