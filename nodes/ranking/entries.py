"""Describe a ranked file for the brief: its role, the line that matters, and any exact fact for which it is listed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from configs.data_files import data_lines
from nodes.code.outline import outline_of
from nodes.common.evidence import EvidenceLog
from nodes.common.wording import one_line
from nodes.common.words import stem, stems_of, words
from nodes.ranking.query import NAME_AS_CODE, Query, generic_stems
from nodes.ranking.ranker import Ranking
from nodes.repository.index.history import changed_together
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import extension_of, is_migration, language_of, text_kind_of
from state.code import Definition
from state.findings import ChosenByReader, ExistingMigration, FileReason, InStackTrace, NamedInRequest
from state.ranked import MAX_CANDIDATES, Candidate, ChosenFile, FileEntry

_QUOTED_LINES = 3
_RECENT_COMMITS = 30
_MAX_LINE_LENGTH = 100
_MAX_CANDIDATE_LINE_LENGTH = 160
_MAX_SYMBOLS = 5
_MIN_MESSAGE_MATCH = 0.3
_SMALL_COMMIT_FILES = 8

# A file's role: the part that it plays, in a word.


_ENTRY_POINT = re.compile(r"(?:^|/)(?:main|__main__|Program|manage|wsgi|asgi|[A-Z]\w+Application)\.\w+$")
_COMPLETIONS = re.compile(r"(?:^|/)(?:completions?|complete)/")
_GO_HANDLER_SIGNATURES = (
    "(c echo.Context) error {",
    "(c *gin.Context) {",
    "(c *fiber.Ctx) error {",
    "r *http.Request) {\n",
)
_ROLE_BY_LANGUAGE = {"CSS": "style", "HTML": "template", "Shell": "script", "SQL": "SQL"}
_ROLE_BY_EXTENSION = {"tf": "infrastructure", **dict.fromkeys(("proto", "graphql", "gql", "prisma"), "schema")}
_ROLE_BY_KIND = {"doc": "docs", "other": "file"}
_AMBIGUOUS_ROLES = ("integration", "settings", "page", "job")
"""These may be what a file is about and not what it is: `model/page.go` is a model."""

_COMPONENT_EXTENSIONS = ("vue", "svelte", "jsx", "tsx", "astro")


def role_of(path: str, kind: str, text: str) -> str:
    """Name the part that a file plays, such as "route", "model" or "template", from its path, kind and text."""
    if is_migration(path):
        return "migration"
    if text_kind_of(path) == "messages" and kind != "translation":
        return "catalogue"
    if kind in ("source", "config") and _COMPLETIONS.search(path):
        return "completions"
    if kind != "source":
        return _ROLE_BY_KIND.get(kind, kind)
    language = language_of(path)
    if path.endswith(".blade.php"):
        return "template"
    if language is None:
        return _ROLE_BY_EXTENSION.get(extension_of(path), "logic")
    if language in _ROLE_BY_LANGUAGE:
        return _ROLE_BY_LANGUAGE[language]
    if _ENTRY_POINT.search(path):
        return "entry point"
    if "middleware" not in path.lower() and (
        any(sign in text for sign in _GO_HANDLER_SIGNATURES) or _has_routes(path, text)
    ):
        return "route"
    if extension_of(path) in _COMPONENT_EXTENSIONS:
        return "page" if re.search(r"(?:^|/)(?:pages|routes|views)/|/page\.", path) else "component"
    return _role_from_path(path) or "logic"


def _has_routes(path: str, text: str) -> bool:
    """Tell whether a file that is not a UI component declares HTTP routes."""
    return extension_of(path) not in _COMPONENT_EXTENSIONS and bool(outline_of(path, text).routes)


def _role_from_path(path: str) -> str | None:
    """Guess a role from the last word of the file's name and of its three nearest folders, as in `user_service.py`."""
    *folders, name = path.split("/")
    last_words = [stem((words(part) or [""])[-1]) for part in [name.partition(".")[0], *folders[:-4:-1]]]
    roles = [_role_by_stem()[word] for word in last_words if word in _role_by_stem()]
    return min(roles, key=lambda role: role in _AMBIGUOUS_ROLES, default=None)


@cache
def _role_by_stem() -> dict[str, str]:
    """Load the words that signal each role. If two roles list a word, the first wins."""
    lines = [line.partition(":") for line in data_lines("ranking/roles.txt")]
    return {stem(word): role for role, _, listed in reversed(lines) for word in listed.split()}


# A listed file's entry.


@dataclass(frozen=True)
class RankingResult:
    """The result of ranking the files for one request."""

    query: Query
    ranking: Ranking
    shortlist: Sequence[str] = ()
    runners_up: Sequence[str] = ()
    """Files that are too unlikely to list, the likeliest first."""

    @property
    def is_grounded(self) -> bool:
        """Whether anything in the request ties it to a file. Otherwise the ranking would only list the busiest."""
        ranking = self.ranking
        return bool(ranking.mentions.frames) or any(
            term.code.counts or term.paths.counts or term.word.stem not in generic_stems() for term in ranking.terms
        )

    def with_order(self, files: dict[str, float], runners_up: Sequence[str] = ()) -> "RankingResult":
        """Return a copy in which the files have this order and these scores."""
        return replace(self, ranking=replace(self.ranking, files=files), runners_up=runners_up)


class Reason(NamedTuple):
    """Why a file is listed, where a rule and not the ranking knows best."""

    finding: FileReason | None
    line: int | None = None


def describe_file(
    path: str,
    result: RankingResult,
    repository: IndexedRepository,
    evidence_log: EvidenceLog,
    top_file: str,
    given: Reason | None = None,
) -> FileEntry | None:
    """Make the brief's entry for a file, with a cited line. `given` is a reason that a rule already found for it.

    Return None if nothing ties the file to the request, or if it has nothing to quote.
    """
    index, text = repository.index, repository.text(path)
    best_line = result.ranking.best_lines[path]
    reason = given or _reason_from_request(path, result) or Reason(None)
    if not (
        any(reason)
        or path in result.shortlist
        or _has_request_words(path, result)
        or _is_linked_by_history(path, top_file, result, repository)
    ):
        return None
    role = role_of(path, index.by_path[path].kind, text)
    line = reason.line or best_line.line
    if role == "route" and not reason.line and line > 1 and repository.line(path, line - 1).startswith("@"):
        line -= 1  # The decorator holds the address.
    evidence = repository.cite(evidence_log, path, line, line + _QUOTED_LINES - 1)
    if not evidence and text.strip():
        line = text.count("\n", 0, len(text) - len(text.lstrip())) + 1
        evidence = repository.cite(evidence_log, path, line, line + _QUOTED_LINES - 1)
    commits = index.history.touching.get(path, [])
    if not evidence and commits:
        evidence = evidence_log.cite_commit(commits[0].sha, commits[0].subject)
    if not evidence:
        return None
    reasons: list[FileReason] = [reason.finding] if reason.finding else []
    if is_migration(path) and commits:
        reasons.append(ExistingMigration())
    code = line_of_code(path, line, repository)
    symbols = [definition.name for definition in [*_definitions_named(path, result), *best_line.named]]
    return FileEntry(
        path=path,
        line=line,
        code=code,
        role=role,
        reasons=reasons,
        score=round(result.ranking.files.get(path, 0), 4),
        symbols=list(dict.fromkeys(symbols))[:_MAX_SYMBOLS],
        evidence=evidence,
    )


def describe_chosen(
    file: ChosenFile, result: RankingResult, repository: IndexedRepository, evidence_log: EvidenceLog
) -> FileEntry | None:
    """Make the entry for a file that an agent chose, with the agent's explanation. Return None if there is no such
    file.
    """
    if file.path not in repository.index.by_path:
        return None
    line = file.line or _line_from_explanation(file, repository) or result.ranking.best_lines[file.path].line
    chosen = ChosenByReader(why=file.why)
    entry = describe_file(file.path, result, repository, evidence_log, file.path, Reason(chosen, line))
    if entry and file.why:
        entry.reasons = [chosen]  # The page shows `why` as the agent's sentence, so nothing is added to it.
    return entry and entry.model_copy(update={"chosen": bool(file.why), "sure": True, "score": 1.0})


def _line_from_explanation(file: ChosenFile, repository: IndexedRepository) -> int | None:
    """Return the line of the longest-named definition that an agent's explanation for choosing a file mentions."""
    mentioned = re.findall(r"\w+", file.why)
    named = [definition for definition in repository.index.defined_in(file.path) if definition.name in mentioned]
    return max(named, key=lambda definition: len(definition.name)).line if named else None


def candidates_after(
    entries: list[FileEntry], others: list[str], result: RankingResult, repository: IndexedRepository
) -> list[Candidate]:
    """List the files that an agent may choose from, each with its best line: the listed entries, then the `others`."""
    lines = {entry.path: entry.line for entry in entries}
    paths = list(dict.fromkeys([*lines, *others]))[:MAX_CANDIDATES]
    return [_candidate(path, lines.get(path) or result.ranking.best_lines[path].line, repository) for path in paths]


def _candidate(path: str, line: int, repository: IndexedRepository) -> Candidate:
    """Describe one line of a file by its text and the innermost definition around it."""
    around = [
        definition.label
        for definition in repository.index.symbols(path)
        if definition.first_line <= line <= definition.last_line
    ]
    return Candidate(
        path=path,
        line=line,
        symbol="".join(around[-1:]),
        text=one_line(repository.line(path, line), _MAX_CANDIDATE_LINE_LENGTH),
    )


def line_of_code(path: str, number: int, repository: IndexedRepository) -> str:
    """Return a line of a file, shortened for the page."""
    return one_line(repository.line(path, number), _MAX_LINE_LENGTH)


def _reason_from_request(path: str, result: RankingResult) -> Reason | None:
    """Return a reason to list a file if the request names it: in a stack trace, by a definition, or by its path."""
    mentions = result.ranking.mentions
    project_frames = [frame for frame in mentions.frames if frame.path]
    if frame := next((frame for frame in project_frames if frame.path == path), None):
        return Reason(InStackTrace(is_innermost=frame is project_frames[0]), frame.line or None)
    if named := _definitions_named(path, result):
        return Reason(None, named[0].line)  # The line itself shows the definition.
    return Reason(NamedInRequest()) if path in mentions.paths or path in mentions.modules else None


def _definitions_named(path: str, result: RankingResult) -> list[Definition]:
    """List the file's definitions that the request names as code: those in its title first, then the rarer."""
    confidence = result.query.names
    definitions = result.ranking.mentions.definitions
    # A name may have up to eight definitions if it is in the title, and otherwise two.
    names = [
        name
        for name in definitions
        if confidence[name] >= NAME_AS_CODE and len(definitions[name]) <= 2 * confidence[name] ** 2
    ]
    names.sort(key=lambda name: (-confidence[name], len(definitions[name])))
    return [definition for name in names for definition in definitions[name] if definition.path == path]


def _has_request_words(path: str, result: RankingResult) -> bool:
    """Tell whether the file's text or path has a word of the request."""
    best_line, path_stems = result.ranking.best_lines[path], stems_of(path)
    return bool(best_line.named or best_line.terms) or any(
        term.word.stem in path_stems for term in result.ranking.terms
    )


def _is_linked_by_history(path: str, top_file: str, result: RankingResult, repository: IndexedRepository) -> bool:
    """Tell whether the file changed with the top file, in a commit with the request's words, or lately."""
    commits = repository.history.touching.get(path, [])
    if len(changed_together(commits, with_added=True).get(top_file, [])) >= 2:
        return True
    for commit in commits:
        is_alike = result.ranking.messages.get(commit.id, 0) >= _MIN_MESSAGE_MATCH
        if is_alike and len(commit.changed) <= _SMALL_COMMIT_FILES:
            return True
    return any(commit.age < _RECENT_COMMITS and commit.changed for commit in commits)
