"""Turning commits into cases: the message is the request, and the files that it changed are the answer."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nodes.repository.git import Git
from nodes.repository.index.log import LoggedCommit, read_commits
from nodes.repository.kinds import kind_of

MOST_FILES = 6
MOST_FILES_OF_AN_ADDITION = 10
_BATCH = 200
_FEWEST_WORDS = 3

_LABEL = re.compile(r"^(?:[*-] )?(?:feat|fix|perf|refactor|chore|build|ci)(?:\([^)\n]{0,40}\))?!?: *", re.I | re.M)
_REFERENCE = re.compile(r"https?://\S+|\(?(?:\b(?:fix(?:e[sd])?|close[sd]?|resolves?|refs?):? )?#\d+\)?", re.I)
_HOUSEKEEPING = re.compile(
    r"^(?:merge|revert|bump|release|prepare|version|v?\d+\.\d+|wip|docs?|tests?|style|chore|build\(deps)\b"
    r"|\b(?:typos?|lint(?:er|ing)?|clippy|(?:go|rust|cargo )fmt|prettier|whitespace|formatting|changelog|clean ?up"
    r"|translations?|weblate|review (?:comments|feedback)|dependenc(?:y|ies)|deps)\b",
    re.I,
)


class Case(NamedTuple):
    commit: str
    base: str
    request: str
    files: list[str]
    """The existing source files that changed or, if there is none, the configuration files."""

    added: list[str]


def cases_before(git: Git, head: str, commit_limit: int) -> Iterator[Case]:
    """The usable ones among the latest commits, newest first."""
    listed = git.run("rev-list", "--parents", "--no-merges", f"--max-count={commit_limit}", head, "--").decode()
    parents = {pair[0]: pair[1] for line in listed.splitlines() if len(pair := line.split()) == 2}
    shas = list(parents)
    for start in range(0, len(shas), _BATCH):
        for commit in read_commits(git, shas[start : start + _BATCH], None):
            if case := _case_of(commit, parents[commit.sha]):
                yield case


def request_of(message: str) -> str:
    """The message without its type label, links and ticket numbers."""
    return "\n".join(line.rstrip() for line in _REFERENCE.sub("", _LABEL.sub("", message)).split("\n")).strip()


def _case_of(commit: LoggedCommit, base: str) -> Case | None:
    request = request_of(commit.message)
    if commit.renamed or _HOUSEKEEPING.search(commit.message.partition("\n")[0]):
        return None
    added = [path for path in commit.added if kind_of(path) == "source"]
    files = [path for path in commit.changed if kind_of(path) == "source"]
    if not files and not added:
        files = [path for path in commit.changed if kind_of(path) == "config"]
    fits = 0 < len(files) <= (MOST_FILES_OF_AN_ADDITION if added else MOST_FILES)
    return Case(commit.sha, base, request, files, added) if fits and len(request.split()) >= _FEWEST_WORDS else None
