"""One file's entry: its role, the line that matters, and any exact fact for which it is listed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from configs.data_files import data_lines
from nodes.code.outline import outline_of
from nodes.common.evidence import Ledger
from nodes.common.wording import one_line
from nodes.common.words import stem, stems_of, words
from nodes.ranking.query import Query, plain_stems
from nodes.ranking.ranker import Ranking
from nodes.repository.index.history import changed_together
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import extension_of, is_migration, language_of, text_kind_of
from state.code import Definition
from state.findings import ChosenByReader, ExistingMigration, FileReason, InStackTrace, NamedInRequest
from state.ranked import MAX_CANDIDATES, Candidate, ChosenFile, FileEntry

# The part that a file plays, in a word.


_ENTRY_POINT = re.compile(r"(?:^|/)(?:main|__main__|Program|manage|wsgi|asgi|[A-Z]\w+Application)\.\w+$")
_COMPLETIONS = re.compile(r"(?:^|/)(?:completions?|complete)/")
_HANDLERS = ("(c echo.Context) error {", "(c *gin.Context) {", "(c *fiber.Ctx) error {", "r *http.Request) {\n")
_BY_LANGUAGE = {"CSS": "style", "HTML": "template", "Shell": "script", "SQL": "SQL"}
_BY_EXTENSION = {"tf": "infrastructure", **dict.fromkeys(("proto", "graphql", "gql", "prisma"), "schema")}
_BY_KIND = {"doc": "docs", "other": "file"}
_SUBJECTS = ("integration", "settings", "page", "job")
"""These may be what a file is about and not what it is: `model/page.go` is a model."""

_COMPONENTS = ("vue", "svelte", "jsx", "tsx", "astro")


def role_of(path: str, kind: str, text: str) -> str:
    if is_migration(path):
        return "migration"
    if text_kind_of(path) == "messages" and kind != "translation":
        return "catalogue"
    if kind in ("source", "config") and _COMPLETIONS.search(path):
        return "completions"
    if kind != "source":
        return _BY_KIND.get(kind, kind)
    language = language_of(path)
    if path.endswith(".blade.php"):
        return "template"
    if language is None:
        return _BY_EXTENSION.get(extension_of(path), "logic")
    if language in _BY_LANGUAGE:
        return _BY_LANGUAGE[language]
    if _ENTRY_POINT.search(path):
        return "entry point"
    if "middleware" not in path.lower() and (any(sign in text for sign in _HANDLERS) or _has_routes(path, text)):
        return "route"
    if extension_of(path) in _COMPONENTS:
        return "page" if re.search(r"(?:^|/)(?:pages|routes|views)/|/page\.", path) else "component"
    return _by_words(path) or "logic"


def _has_routes(path: str, text: str) -> bool:
    return extension_of(path) not in _COMPONENTS and bool(outline_of(path, text).routes)


def _by_words(path: str) -> str | None:
    *folders, name = path.split("/")
    last_words = [stem((words(part) or [""])[-1]) for part in [name.partition(".")[0], *folders[:-4:-1]]]
    roles = [_roles()[word] for word in last_words if word in _roles()]
    return min(roles, key=lambda role: role in _SUBJECTS, default=None)


@cache
def _roles() -> dict[str, str]:
    lines = [line.partition(":") for line in data_lines("ranking/roles.txt")]
    return {stem(word): role for role, _, listed in reversed(lines) for word in listed.split()}


_QUOTED_LINES = 3
_RECENT_COMMITS = 30
_LINE_LIMIT = 100
_MIN_MESSAGE_MATCH = 0.3
_SMALL_COMMIT_FILES = 8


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
        found = (t.code.counts or t.paths.counts or t.word.stem not in plain_stems() for t in ranking.terms)
        return bool(ranking.mentions.frames) or any(found)

    def with_order(self, files: dict[str, float], runners_up: Sequence[str] = ()) -> "RankingResult":
        """Return a copy in which the files have this order and these scores."""
        return replace(self, ranking=replace(self.ranking, files=files), runners_up=runners_up)


class Reason(NamedTuple):
    """Why a file is listed, where a rule and not the ranking knows best."""

    finding: FileReason | None
    line: int | None = None


def describe(
    path: str,
    result: RankingResult,
    repository: IndexedRepository,
    ledger: Ledger,
    leader: str,
    given: Reason | None = None,
) -> FileEntry | None:
    """Make a file's entry. Gives None if nothing ties the file to the request, or it has nothing to quote."""
    index, text = repository.index, repository.text(path)
    spot = result.ranking.spots[path]
    reason = given or _from_request(path, result) or Reason(None)
    if not (
        any(reason)
        or path in result.shortlist
        or _has_words(path, result)
        or _has_history(path, leader, result, repository)
    ):
        return None
    role = role_of(path, index.by_path[path].kind, text)
    line = reason.line or spot.line
    if role == "route" and not reason.line and line > 1 and repository.line(path, line - 1).startswith("@"):
        line -= 1  # The decorator holds the address.
    evidence = repository.cite(ledger, path, line, line + _QUOTED_LINES - 1)
    if not evidence and text.strip():
        line = text.count("\n", 0, len(text) - len(text.lstrip())) + 1
        evidence = repository.cite(ledger, path, line, line + _QUOTED_LINES - 1)
    commits = index.history.touching.get(path, [])
    if not evidence and commits:
        evidence = ledger.cite_commit(commits[0].sha, commits[0].subject)
    if not evidence:
        return None
    reasons: list[FileReason] = [reason.finding] if reason.finding else []
    if is_migration(path) and commits:
        reasons.append(ExistingMigration())
    code = _shown_line(path, line, repository)
    symbols = [found.name for found in [*_named_here(path, result), *spot.named]]
    return FileEntry(
        path=path,
        line=line,
        code=code,
        role=role,
        reasons=reasons,
        score=round(result.ranking.files.get(path, 0), 4),
        symbols=list(dict.fromkeys(symbols))[:5],
        evidence=evidence,
    )


def describe_chosen(
    file: ChosenFile, result: RankingResult, repository: IndexedRepository, ledger: Ledger
) -> FileEntry | None:
    if file.path not in repository.index.by_path:
        return None
    line = file.line or _line_named_by(file, repository) or result.ranking.spots[file.path].line
    chosen = ChosenByReader(why=file.why)
    entry = describe(file.path, result, repository, ledger, file.path, Reason(chosen, line))
    if entry and file.why:
        entry.reasons = [chosen]  # The page shows `why` as the reader's sentence, so nothing is added to it.
    return entry and entry.model_copy(update={"chosen": bool(file.why), "sure": True, "score": 1.0})


def _line_named_by(file: ChosenFile, repository: IndexedRepository) -> int | None:
    """A reader who gives no line often names a definition in its reason."""
    said = re.findall(r"\w+", file.why)
    named = [found for found in repository.index.defined_in(file.path) if found.name in said]
    return max(named, key=lambda found: len(found.name)).line if named else None


def candidates_after(
    entries: list[FileEntry], others: list[str], result: RankingResult, repository: IndexedRepository
) -> list[Candidate]:
    lines = {entry.path: entry.line for entry in entries}
    paths = list(dict.fromkeys([*lines, *others]))[:MAX_CANDIDATES]
    return [_candidate(path, lines.get(path) or result.ranking.spots[path].line, repository) for path in paths]


def _candidate(path: str, line: int, repository: IndexedRepository) -> Candidate:
    around = [found.label for found in repository.index.symbols(path) if found.first_line <= line <= found.last_line]
    return Candidate(path=path, line=line, symbol="".join(around[-1:]), text=one_line(repository.line(path, line), 160))


def _shown_line(path: str, number: int, repository: IndexedRepository) -> str:
    return one_line(repository.line(path, number), _LINE_LIMIT)


def _from_request(path: str, result: RankingResult) -> Reason | None:
    mentions = result.ranking.mentions
    own = [frame for frame in mentions.frames if frame.path]
    if frame := next((frame for frame in own if frame.path == path), None):
        return Reason(InStackTrace(is_innermost=frame is own[0]), frame.line or None)
    if named := _named_here(path, result):
        return Reason(None, named[0].line)  # The line itself shows the definition.
    return Reason(NamedInRequest()) if path in mentions.paths or path in mentions.modules else None


def _named_here(path: str, result: RankingResult) -> list[Definition]:
    """The definitions that the request names as code: those of its title first, then the rarer."""
    names, definitions = result.query.names, result.ranking.mentions.definitions
    sure = [name for name, found in definitions.items() if names[name] >= 1 and len(found) <= 2 * names[name] ** 2]
    sure.sort(key=lambda name: (-names[name], len(definitions[name])))
    return [found for name in sure for found in definitions[name] if found.path == path]


def _has_words(path: str, result: RankingResult) -> bool:
    """Tell whether the file's text or path has a word of the request."""
    spot, path_stems = result.ranking.spots[path], stems_of(path)
    return bool(spot.named or spot.terms) or any(term.word.stem in path_stems for term in result.ranking.terms)


def _has_history(path: str, leader: str, result: RankingResult, repository: IndexedRepository) -> bool:
    """Tell whether the file changed with the top file, in a commit with the request's words, or lately."""
    commits = repository.history.touching.get(path, [])
    if len(changed_together(commits, with_added=True).get(leader, [])) >= 2:
        return True
    for commit in commits:
        is_alike = result.ranking.messages.get(commit.id, 0) >= _MIN_MESSAGE_MATCH
        if is_alike and len(commit.changed) <= _SMALL_COMMIT_FILES:
            return True
    return any(commit.age < _RECENT_COMMITS and commit.changed for commit in commits)
