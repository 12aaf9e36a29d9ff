"""Measuring on a repository's own commits: each is asked for against its parent, and reviewed with a file left out."""

import random
import re
import tempfile
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from configs.errors import InputError
from nodes.change_map.change_map import Guidance, map_change
from nodes.code.indexing import open_index
from nodes.common.evidence import Ledger
from nodes.common.request_parser import parse_request
from nodes.diff_review.findings import DiffFinding
from nodes.diff_review.partial_commit import PartialCommit
from nodes.diff_review.review import ALARM, find_lacks
from nodes.repository.git import Git, GitError
from nodes.repository.index.history import LoggedCommit, read_commits
from nodes.repository.kinds import kind_of
from nodes.repository.repository import Repository
from nodes.repository.snapshots import Snapshot
from state.diff_review import Measurement, OmissionTrial, Replay

# Turning commits into cases: the message is the request, and the files that it changed are the answer.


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


def request_from_message(message: str) -> str:
    """The message without its type label, links and ticket numbers."""
    return "\n".join(line.rstrip() for line in _REFERENCE.sub("", _LABEL.sub("", message)).split("\n")).strip()


def _case_of(commit: LoggedCommit, base: str) -> Case | None:
    request = request_from_message(commit.message)
    if commit.renamed or _HOUSEKEEPING.search(commit.message.partition("\n")[0]):
        return None
    added = [path for path in commit.added if kind_of(path) == "source"]
    files = [path for path in commit.changed if kind_of(path) == "source"]
    if not files and not added:
        files = [path for path in commit.changed if kind_of(path) == "config"]
    fits = 0 < len(files) <= (MOST_FILES_OF_AN_ADDITION if added else MOST_FILES)
    return Case(commit.sha, base, request, files, added) if fits and len(request.split()) >= _FEWEST_WORDS else None


_COMMITS_PER_CASE = 20


def measure(
    repository: Repository, count: int, scratch: Path, *, semantic: bool, tell: Callable[[int, int], None]
) -> Measurement:
    """Files are read from git's objects, into an index of their own under `scratch` that is removed afterwards."""
    git, head = repository.git, repository.head
    if not git or not head:
        raise InputError(f"{repository.root} has no git history to measure on")
    try:
        usable = (case for case in cases_before(git, head, count * _COMMITS_PER_CASE) if _is_visible(case, repository))
        cases = list(islice(usable, count))
        if not cases:
            raise InputError(
                "no recent commit can be replayed: one needs a parent, three words, and 1 to 6 source files"
            )
        replays = []
        with tempfile.TemporaryDirectory(prefix="measure-", dir=scratch) as folder:
            for number, case in enumerate(cases, 1):
                tell(number, len(cases))
                replays.append(_replay(case, git, repository, Path(folder), semantic))
    except GitError as error:
        raise InputError(f"the history cannot be read ({error})") from error
    return Measurement.of(replays)


def _is_visible(case: Case, repository: Repository) -> bool:
    return all(map(repository.is_in_scope, case.files))


def _replay(case: Case, git: Git, repository: Repository, folder: Path, semantic: bool) -> Replay:
    request, ledger = parse_request(case.request), Ledger()
    with Snapshot(git, case.base, repository.skip_dirs, repository.scope) as before:  # noqa: SIM117
        with open_index(before, folder, ledger) as indexed:
            found = map_change(request, indexed, ledger, Guidance(semantic=semantic))
    return Replay(
        commit=case.commit,
        title=request.title,
        changed=case.files,
        listed=[entry.path for entry in found.files],
        sure=[entry.path for entry in found.files if entry.sure],
        confident=found.confident,
        review=_forgetting(case, git, folder) if len(case.files) > 1 else None,
    )


def _forgetting(case: Case, git: Git, folder: Path) -> OmissionTrial:
    left_out = random.Random(case.commit).choice(sorted(case.files))
    lacking, whole = (_lacks(case, forgotten, git, folder) for forgotten in (left_out, None))
    return OmissionTrial(
        left_out=left_out,
        named=[lack.path for lack in lacking[:3]],
        alarms=[lack.path for lack in lacking if lack.chance >= ALARM],
        alarms_on_the_whole=[lack.path for lack in whole if lack.chance >= ALARM],
    )


def _lacks(case: Case, forgotten: str | None, git: Git, folder: Path) -> list[DiffFinding]:
    with (
        Snapshot(git, case.base) as before,
        PartialCommit(git, case.base, case.commit, forgotten) as work,
        open_index(work, folder, Ledger()) as indexed,
    ):
        edits = work.edits(before)
        return find_lacks(edits, {edit.path for edit in edits}, before, indexed, Ledger())
