"""Which files a repository has: what git sees, or what it would see."""

import os
import re
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from configs.reading import FileProblem, read_text
from nodes.repository import queries
from nodes.repository.git import Git
from state.stores.layout import OWN_PREFIXES

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_SUBMODULE = "160000"
_ORDINARY = "H 100"
"""A file that is no link, has no conflict, and that git was not told to overlook."""

_CHANGED = "C"
"""The tag with which a file is listed once more, if its content or mode has changed or it is gone."""


@dataclass
class Listing:
    blobs: dict[str, str | None] = field(default_factory=dict)
    """Each path with its blob id, or None where the work tree may differ from git's index."""

    submodules: list[str] = field(default_factory=list)
    unreadable_folders: list[str] = field(default_factory=list)
    is_edited: bool = False
    """Some file differs from git's index, or is not in it."""

    taken_at: float = field(default_factory=time.time)


def list_with_git(git: Git) -> Listing:
    listing = Listing(taken_at=git.created)
    with git.start(*queries.UNTRACKED) as untracked:
        _take_tracked(git, listing)
        output, errors = untracked.communicate()
    others = os.fsdecode(output).split("\0")[:-1]
    listing.submodules += [path.rstrip("/") for path in others if path.endswith("/")]
    listing.blobs |= dict.fromkeys(path for path in others if not path.endswith("/"))
    complaints = os.fsdecode(errors).split("\n")
    listing.unreadable_folders = [line.split("'")[1] for line in complaints if "could not open directory '" in line]
    # A folder that another run has just made does not hide itself from git yet.
    listing.is_edited |= any(not path.startswith(OWN_PREFIXES) for path in others)
    return listing


def _take_tracked(git: Git, listing: Listing) -> None:
    entries = git.names(*queries.TRACKED)
    tab = entries[0].index("\t") if entries else 0  # Before it stand a tag, the mode, the blob id and the stage.
    name, blob = slice(tab + 1, None), slice(len("H 100644 "), tab - len(" 0"))
    listing.blobs = {entry[name]: entry[blob] for entry in entries}
    for entry in [entry for entry in entries if entry[:5] != _ORDINARY]:
        (tag, mode, _), path = entry.split(" ", 2), entry[name]
        listing.blobs[path] = None
        if mode == _SUBMODULE or _is_gone(f"{git.root}/{path}"):
            del listing.blobs[path]
        if tag == _CHANGED:
            listing.is_edited |= mode != _SUBMODULE
        elif mode == _SUBMODULE:
            listing.submodules.append(path)


def _is_gone(path: str) -> bool:
    try:
        return stat.S_ISDIR(os.lstat(path).st_mode)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)


def list_commit(git: Git, commit: str) -> Listing:
    entries = (entry.partition("\t") for entry in git.names("ls-tree", "-r", "-z", "--full-tree", commit))
    return Listing({path: details.rpartition(" ")[2] for details, _, path in entries if details.startswith("100")})


def list_without_git(root: Path, skip_dirs: frozenset[str], limit: int) -> Listing:
    listing = Listing()
    for path in _walk(root, skip_dirs, listing):
        listing.blobs[path] = None
        if len(listing.blobs) > limit:
            break
    return listing


def _walk(root: Path, skip_dirs: frozenset[str], listing: Listing) -> Iterator[str]:
    pending: list[tuple[str, list[tuple[str, GitIgnoreSpec]]]] = [("", [])]
    while pending:
        folder, inherited = pending.pop()
        try:
            entries = list(os.scandir(root / folder))
        except OSError:
            listing.unreadable_folders.append(folder or ".")
            continue
        specs = inherited + [(folder, spec) for entry in entries if (spec := _ignore_file(entry))]
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if entry.name not in skip_dirs and not _is_ignored(f"{folder}{entry.name}/", specs):
                    pending.append((f"{folder}{entry.name}/", specs))
            elif not _is_ignored(folder + entry.name, specs):
                yield folder + entry.name


def _ignore_file(entry: "os.DirEntry[str]") -> "GitIgnoreSpec | None":
    if entry.name != ".gitignore" or not entry.is_file(follow_symlinks=False):
        return None
    from pathspec import GitIgnoreSpec

    try:
        lines = read_text(Path(entry.path)).split("\n")
    except FileProblem:
        return None
    valid = []
    for line in filter(_is_cheap, lines):
        try:
            GitIgnoreSpec.from_lines([line])
        except ValueError:
            continue  # Git passes over a malformed pattern too.
        valid.append(line)
    return GitIgnoreSpec.from_lines(valid)


def _is_cheap(pattern: str) -> bool:
    """pathspec matches by backtracking, which takes a power of the name's length for each further wildcard."""
    return len(pattern) <= 500 and len(re.findall(r"\*+", pattern)) <= 4


def _is_ignored(path: str, specs: list[tuple[str, "GitIgnoreSpec"]]) -> bool:
    verdicts = (spec.check_file(path.removeprefix(folder)).include for folder, spec in reversed(specs))
    return next((verdict for verdict in verdicts if verdict is not None), False)
