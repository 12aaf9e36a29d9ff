"""Measuring on a repository's own commits: each is asked for against its parent, and reviewed with a file left out."""

import random
import tempfile
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from configs.errors import InputError
from nodes.change.lacking.forgetting import Unfinished
from nodes.change.lacking.lacks import Lack
from nodes.change.lacking.review import ALARM, find_lacks
from nodes.change.mapping import Guidance, map_change
from nodes.code.indexing import open_index
from nodes.common.evidence.ledger import Ledger
from nodes.common.request_parser import parse_request
from nodes.repository.git import Git, GitError
from nodes.repository.repository import Repository
from nodes.repository.snapshot import Snapshot
from nodes.scout.measuring.cases import Case, cases_before
from state.measurement import Forgetting, Measurement, Replay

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
    return all(map(repository.admits, case.files))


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


def _forgetting(case: Case, git: Git, folder: Path) -> Forgetting:
    left_out = random.Random(case.commit).choice(sorted(case.files))
    lacking, whole = (_lacks(case, forgotten, git, folder) for forgotten in (left_out, None))
    return Forgetting(
        left_out=left_out,
        named=[lack.path for lack in lacking[:3]],
        alarms=[lack.path for lack in lacking if lack.chance >= ALARM],
        alarms_on_the_whole=[lack.path for lack in whole if lack.chance >= ALARM],
    )


def _lacks(case: Case, forgotten: str | None, git: Git, folder: Path) -> list[Lack]:
    with (
        Snapshot(git, case.base) as before,
        Unfinished(git, case.base, case.commit, forgotten) as work,
        open_index(work, folder, Ledger()) as indexed,
    ):
        edits = work.edits(before)
        return find_lacks(edits, {edit.path for edit in edits}, before, indexed, Ledger())
