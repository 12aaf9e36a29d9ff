"""One file's entry: its role, a reason that a person can check, and the lines that matter."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nodes.common.evidence.ledger import Ledger
from nodes.common.wording import one_line
from nodes.common.words import stems_of
from nodes.ranking.query import Query
from nodes.ranking.ranker import Ranking
from nodes.ranking.roles import role_of
from nodes.ranking.spots import Spot
from nodes.ranking.vocabulary import plain_stems
from nodes.repository.index.history import Commit
from nodes.repository.index.index import Index
from nodes.repository.kinds import is_migration
from nodes.repository.repository import Repository
from state.change import MOST_CANDIDATES, Candidate, ChosenFile
from state.code import Definition
from state.ranked import FileEntry

_QUOTED_LINES = 3
_RECENT_COMMITS = 30
_SUBJECT_LIMIT, _LINE_LIMIT = 60, 80


@dataclass
class Search:
    """One ranked pass, as the parts that report on it need it."""

    query: Query
    ranking: Ranking
    repository: Repository
    index: Index
    ledger: Ledger
    shortlist: Sequence[str] = ()
    runners_up: Sequence[str] = ()
    """Files that are too unlikely to list, the likeliest first."""

    @property
    def is_grounded(self) -> bool:
        """Whether anything in the request ties it to a file. Otherwise the ranking would only list the busiest."""
        ranking = self.ranking
        found = (t.code.counts or t.paths.counts or t.word.stem not in plain_stems() for t in ranking.terms)
        return bool(ranking.mentions.frames) or any(found)

    def cite(self, path: str, line: int, lines: int = 1) -> list[str]:
        return self.ledger.cite(path, self.repository.read(path) or "", line, line + lines - 1)

    def cite_commit(self, commit: Commit) -> list[str]:
        return self.ledger.cite_commit(commit.sha, commit.subject)


class Reason(NamedTuple):
    """Why a file is listed, where a rule and not the ranking knows best."""

    text: str
    line: int | None = None


def describe(path: str, search: Search, leader: str, given: Reason | None = None) -> FileEntry | None:
    """None for a file with no reason to give, or nothing to quote."""
    index, text = search.index, search.repository.read(path) or ""
    spot = search.ranking.spots[path]
    reason = given if given and given.line else _from_request(path, search) or _from_words(path, spot, search)
    role = role_of(path, index.by_path[path].kind, text)
    line = reason.line or spot.line
    if role == "route" and not reason.line and line > 1 and text.split("\n", line)[line - 2].lstrip().startswith("@"):
        line -= 1  # The decorator holds the address.
    evidence = search.cite(path, line, _QUOTED_LINES)
    if not evidence and text.strip():
        line = text.count("\n", 0, len(text) - len(text.lstrip())) + 1
        evidence = search.cite(path, line, _QUOTED_LINES)
    past, commit = (
        ("" if given.line else given.text, None) if given else _from_history(path, leader, not reason.text, search)
    )
    if not (reason.text or past or path in search.shortlist):
        return None
    if commit := commit or (None if evidence else next(iter(index.history.touching.get(path, [])), None)):
        evidence += search.cite_commit(commit)
    if not evidence:
        return None
    caution = "an existing migration, not to be edited" if is_migration(path) and path in index.history.touching else ""
    symbols = [found.name for found in [*_named_here(path, search), *spot.named]]
    return FileEntry(
        path=path,
        line=line,
        role=role,
        why="; ".join(filter(None, [reason.text, past, caution])) or "it is on the task's shortlist",
        score=round(search.ranking.files.get(path, 0), 4),
        symbols=list(dict.fromkeys(symbols))[:5],
        evidence=evidence,
    )


def describe_chosen(file: ChosenFile, search: Search) -> FileEntry | None:
    if file.path not in search.index.by_path:
        return None
    line = file.line or _line_named_by(file, search) or search.ranking.spots[file.path].line
    entry = describe(file.path, search, file.path, Reason(file.why or _shown_line(file.path, line, search), line))
    why = {"why": file.why} if file.why else {}
    return entry and entry.model_copy(update={"chosen": bool(file.why), "sure": True, "score": 1.0} | why)


def _line_named_by(file: ChosenFile, search: Search) -> int | None:
    """A reader who gives no line often names a definition in its reason."""
    said = re.findall(r"\w+", file.why)
    named = [found for found in search.index.defined_in(file.path) if found.name in said]
    return max(named, key=lambda found: len(found.name)).line if named else None


def candidates_after(entries: list[FileEntry], others: list[str], search: Search) -> list[Candidate]:
    lines = {entry.path: entry.line for entry in entries}
    paths = list(dict.fromkeys([*lines, *others]))[:MOST_CANDIDATES]
    return [_candidate(path, lines.get(path) or search.ranking.spots[path].line, search) for path in paths]


def _candidate(path: str, line: int, search: Search) -> Candidate:
    around = [found.label for found in search.index.symbols(path) if found.first_line <= line <= found.last_line]
    return Candidate(path=path, line=line, symbol="".join(around[-1:]), text=one_line(_line(path, line, search), 160))


def _line(path: str, number: int, search: Search) -> str:
    return "".join((search.repository.read(path) or "").split("\n", number)[number - 1 : number]).strip()


def _shown_line(path: str, number: int, search: Search) -> str:
    return f"`{one_line(_line(path, number, search).replace('`', chr(39)), _LINE_LIMIT)}`"


def quoted_subject(sha: str, subject: str) -> str:
    subject = subject.replace("`", "")
    if len(subject) > _SUBJECT_LIMIT:
        subject = subject[:_SUBJECT_LIMIT].rpartition(" ")[0] + "…"
    return f'`{sha[:8]}` ("{subject}")'


def _from_request(path: str, search: Search) -> Reason | None:
    mentions = search.ranking.mentions
    own = [frame for frame in mentions.frames if frame.path]
    if frame := next((frame for frame in own if frame.path == path), None):
        where = "the innermost of this project's frames in the trace" if frame is own[0] else "in the stack trace"
        return Reason(where, frame.line or None)
    if named := _named_here(path, search):
        names = list(dict.fromkeys(f"`{found.name}`" for found in named))
        return Reason(f"defines {' and '.join(names[:2])}", named[0].line)
    return Reason("the request names it") if path in mentions.paths or path in mentions.modules else None


def _named_here(path: str, search: Search) -> list[Definition]:
    """The definitions that the request names as code: those of its title first, then the rarer."""
    names, definitions = search.query.names, search.ranking.mentions.definitions
    sure = [name for name, found in definitions.items() if names[name] >= 1 and len(found) <= 2 * names[name] ** 2]
    sure.sort(key=lambda name: (-names[name], len(definitions[name])))
    return [found for name in sure for found in definitions[name] if found.path == path]


def _from_words(path: str, spot: Spot, search: Search) -> Reason:
    """The definition that is named with the request's words, or else the line that has them."""
    if spot.named:
        verb = "styles" if spot.named[0].kind == "selector" else "defines"
        return Reason(f"{verb} `{spot.named[0].name}`")
    path_stems = stems_of(path)
    if not spot.terms and not any(term.word.stem in path_stems for term in search.ranking.terms):
        return Reason("")
    holder = f"in `{spot.inside.name}`: " if spot.inside and spot.inside.line != spot.line else ""
    return Reason(holder + _shown_line(path, spot.line, search) if _line(path, spot.line, search) else "is empty")


def _from_history(path: str, leader: str, needed: bool, search: Search) -> tuple[str, Commit | None]:
    """History is told only where it is a strong reason, or the only one."""
    history, ranking = search.index.history, search.ranking
    commits = history.touching.get(path, [])
    if not commits:
        return "", None
    if leader != path:
        of_leader = history.touching.get(leader, [])
        together = sum(path in commit.changed or path in commit.added for commit in of_leader)
        if together >= (2 if needed else max(4, len(of_leader) / 2)):
            name = leader.rpartition("/")[2]
            name = leader if path.endswith(f"/{name}") else name
            return f"changed in {together} of the {len(of_leader)} latest commits to `{name}`", None
    if not needed:
        return "", None
    alike = max(commits, key=lambda commit: ranking.messages.get(commit.id, 0))
    if ranking.messages.get(alike.id, 0) >= 0.3 and len(alike.changed) <= 8:
        return f"changed by {quoted_subject(alike.sha, alike.subject)}", alike
    if (lately := sum(commit.age < _RECENT_COMMITS for commit in commits)) > 1:
        return f"changed in {lately} of the last {min(_RECENT_COMMITS, len(history.commits))} commits", None
    if commits[0].age >= _RECENT_COMMITS or not commits[0].changed:
        return "", None
    return f"last changed by {quoted_subject(commits[0].sha, commits[0].subject)}", commits[0]
