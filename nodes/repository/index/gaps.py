"""Naming what the index could not search."""

from configs.reading import FileProblem, Unread
from nodes.common.evidence.ledger import Ledger
from nodes.common.wording import counted, listed
from nodes.repository.index.history import COMMIT_LIMIT
from nodes.repository.index.index import Index
from nodes.repository.kinds import language_of
from nodes.repository.repository import Repository
from nodes.repository.skipping import NEVER_THE_PROJECTS

_NAMED = 3


def report_gaps(index: Index, repository: Repository, ledger: Ledger) -> None:
    for file in index.unread(Unread.UNREADABLE)[:5]:
        try:
            repository.raw(file.path)
        except FileProblem as problem:
            ledger.warn(problem)
    listing = repository.listing
    large = [file.path for file in index.unread(Unread.TOO_LARGE) if file.kind != "other"]
    binary = [file.path for file in index.unread(Unread.BINARY) if file.kind == "source" and language_of(file.path)]
    unparsed = [file.path for file in index.files.values() if file.is_unparsed]
    skipped = [folder for folder in listing.skipped if folder.split("/")[-2] not in NEVER_THE_PROJECTS]
    gaps = {
        "the content of {} (over the limit of 1 MiB)": large,
        "the content of {} (not readable as text)": binary,
        "the definitions in {} (not parsed, so searched as text)": unparsed,
        "{} (hidden by research.scout.skip_dirs)": list(filter(repository.admits, skipped)),
        "{} (not checked out)": _outermost(list(filter(repository.admits, listing.absent)), repository),
    }
    for sentence, paths in gaps.items():
        if paths:
            ledger.leave_out(sentence.format(listed(paths, _NAMED)))
    if index.timed_out:
        unread = len(listing.blobs) - len(index.by_path)
        ledger.leave_out(f"{unread:,} files that the index did not reach in time (the next run goes on)")
    if repository.shallow_commits and (known := len(index.history.commits)) < COMMIT_LIMIT - 1:
        extent = f"before the last {counted(known, 'commit')}" if known else "of this shallow clone"
        ledger.leave_out(f"the history {extent} (`git fetch --unshallow` brings it)")


def _outermost(absent: list[str], repository: Repository) -> list[str]:
    """A folder of which nothing is on disk stands for all its files."""
    present = {path[: place + 1] for path in repository.paths if absent for place in _slashes(path)}
    folders = ([path[: place + 1] for place in _slashes(path)] + [path] for path in absent)
    return list(dict.fromkeys(next((each for each in way if each not in present), way[-1]) for way in folders))


def _slashes(path: str) -> list[int]:
    return [place for place, character in enumerate(path) if character == "/"]
