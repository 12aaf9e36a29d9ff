"""Which files a repository has: what git sees, or what it would see."""

import os
import stat
import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pathspec import GitIgnoreSpec

from configs.parsing import FileProblem, read_text
from configs.settings import ALWAYS_SKIPPED, DEFAULT_SKIP_DIRS
from nodes.repository.git import Git, GitError, compare_filtered
from nodes.repository.kinds import MANIFESTS
from nodes.repository.paths import folder_prefix, is_cheap_glob
from state.stores.layout import OWN_PREFIXES, STATE_FOLDER

# Which folders `skip_dirs` hides.


ALWAYS_HIDDEN = (*ALWAYS_SKIPPED, STATE_FOLDER)


class SkippedFolders:
    """The names that a user sets hide every such folder. The default ones hide only a build's output."""

    def __init__(self, skip_dirs: Iterable[str]) -> None:
        self.names = frozenset(name.strip("/") for name in (*skip_dirs, *ALWAYS_HIDDEN))
        is_default = self.names == {*DEFAULT_SKIP_DIRS, *ALWAYS_HIDDEN}
        self._everywhere = frozenset(ALWAYS_HIDDEN) if is_default else self.names

    def hides(self, name: str, *, may_be_output: bool) -> bool:
        return name in self._everywhere or (may_be_output and name in self.names)

    def among(self, paths: Collection[str], untracked: Collection[str]) -> list[str]:
        """The hidden folders of these files. Output stands at the root of a project, and git tracks none of it."""
        projects = {"", *(folder_prefix(path) for path in paths if path.rpartition("/")[2] in MANIFESTS)}
        tracked = {folder_prefix(path) for path in paths if path not in untracked}
        named = {
            (folder[:place], name)
            for folder in {folder_prefix(path) for path in paths}
            for name in self.names
            if (place := f"/{folder}".find(f"/{name}/")) >= 0
        }
        hidden = []
        for above, name in sorted(named):
            folder = f"{above}{name}/"
            may_be_output = above in projects and not any(other.startswith(folder) for other in tracked)
            hidden += [folder] if self.hides(name, may_be_output=may_be_output) else []
        return hidden


_SUBMODULE = "160000"
_ORDINARY = "H 100"
"""A file that is no link, has no conflict, and that git was not told to overlook."""

_SPARSE = "S"
_DEEPEST_NESTING = 5
_CHANGED = "C"
"""The tag with which a file is listed once more, if its content or mode has changed or it is gone."""


@dataclass
class FileListing:
    blobs: dict[str, str | None] = field(default_factory=dict)
    """Each path with its blob id, or None where the work tree may differ from git's index."""

    untracked: set[str] = field(default_factory=set)
    absent: list[str] = field(default_factory=list)
    """Submodules that are not checked out, and files outside a sparse checkout."""

    skipped: list[str] = field(default_factory=list)
    """The folders that `skip_dirs` hides."""

    unreadable_folders: list[str] = field(default_factory=list)
    is_edited: bool = False
    """Some file differs from git's index, or is not in it."""

    modified: set[str] = field(default_factory=set)
    """The tracked files that differ from git's index, without those of submodules."""

    undecided: set[str] = field(default_factory=set)
    """The files with a new timestamp, of which only their clean filter could tell whether they differ."""

    taken_at: float = field(default_factory=time.time)


def list_with_git(git: Git, depth: int = 0) -> FileListing:
    """With the files of submodules and of other repositories inside it."""
    listing = FileListing(taken_at=git.created)
    with git.start("ls-files", "-z", "--others", "--exclude-standard") as untracked:
        nested = _take_tracked(git, listing)
        output, errors = untracked.communicate()
    others = os.fsdecode(output).split("\0")[:-1]
    listing.untracked = {path for path in others if not path.endswith("/")}
    listing.blobs |= dict.fromkeys(listing.untracked)
    complaints = os.fsdecode(errors).split("\n")
    listing.unreadable_folders = [line.split("'")[1] for line in complaints if "could not open directory '" in line]
    # A folder that another run has just made does not hide itself from git yet.
    listing.is_edited |= any(not path.startswith(OWN_PREFIXES) for path in others)
    for folder in nested + [path for path in others if path.endswith("/") and not _is_worktree(git.root / path)]:
        _take_nested(git, folder, listing, depth)
    return listing


def _take_tracked(git: Git, listing: FileListing) -> list[str]:
    """Gives the folders of the submodules."""
    submodules = []
    ordinary: dict[str, str] = {}
    for entry in git.names("ls-files", "-z", "--stage", "-v", "--modified"):
        details, _, path = entry.partition("\t")
        tag, mode, blob, _stage = details.split(" ")
        listing.blobs[path] = blob
        if details.startswith(_ORDINARY):
            ordinary[path] = blob
            continue
        listing.blobs[path] = None
        if mode == _SUBMODULE:
            del listing.blobs[path]
            submodules += [f"{path}/"] if tag != _CHANGED else []
            continue
        if tag == _CHANGED:
            listing.modified.add(path)
        if _is_gone(f"{git.root}/{path}"):
            del listing.blobs[path]
            listing.absent += [path] if tag == _SPARSE else []
    _recheck_filtered(git, listing, ordinary)
    listing.is_edited = bool(listing.modified or listing.undecided)
    return submodules


def _recheck_filtered(git: Git, listing: FileListing, ordinary: dict[str, str]) -> None:
    """Take back the files that look modified only because their clean filter did not run."""
    if not (listing.modified and git.filters):
        return
    # A file that is gone, or has another mode or type, is modified whatever its content.
    fields = git.names("diff-files", "-z", "--raw", "--no-renames", "--diff-filter=M")
    modes = {path: details[1:].split()[:2] for details, path in zip(fields[::2], fields[1::2], strict=True)}
    same_mode = {path for path, (old, new) in modes.items() if old == new}
    filtered = compare_filtered(git, {path: ordinary[path] for path in listing.modified & same_mode & set(ordinary)})
    listing.blobs |= {path: ordinary[path] for path in filtered.unchanged}
    listing.modified -= filtered.unchanged | filtered.undecided
    listing.undecided = filtered.undecided


def _take_nested(git: Git, folder: str, listing: FileListing, depth: int) -> None:
    place = git.root / folder
    if depth >= _DEEPEST_NESTING or place.resolve() != place or not os.path.exists(place / ".git"):
        listing.absent.append(folder)
        return
    try:
        inner = list_with_git(Git(place, outermost=git.outermost), depth + 1)
    except GitError:
        listing.unreadable_folders.append(folder)
        return
    listing.blobs |= {folder + path: blob for path, blob in inner.blobs.items()}
    listing.untracked |= {folder + path for path in inner.untracked}
    listing.absent += [folder + path for path in inner.absent]
    listing.unreadable_folders += [folder + path for path in inner.unreadable_folders]


def _is_worktree(folder: Path) -> bool:
    """A second checkout, as coding agents make them, would only repeat every file."""
    try:
        return (folder / ".git").is_file() and "/worktrees/" in read_text(folder / ".git")
    except (FileProblem, OSError):
        return False


def _is_gone(path: str) -> bool:
    try:
        return stat.S_ISDIR(os.lstat(path).st_mode)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)


def list_commit(git: Git, commit: str) -> FileListing:
    entries = (entry.partition("\t") for entry in git.names("ls-tree", "-r", "-z", "--full-tree", commit))
    return FileListing({path: details.rpartition(" ")[2] for details, _, path in entries if details.startswith("100")})


def list_without_git(root: Path, skipping: SkippedFolders, limit: int) -> FileListing:
    listing = FileListing()
    for path in _walk(root, skipping, listing):
        listing.blobs[path] = None
        if len(listing.blobs) > limit:
            break
    return listing


def _walk(root: Path, skipping: SkippedFolders, listing: FileListing) -> Iterator[str]:
    pending: list[tuple[str, list[tuple[str, GitIgnoreSpec]]]] = [("", [])]
    while pending:
        folder, inherited = pending.pop()
        try:
            entries = list(os.scandir(root / folder))
        except OSError:
            listing.unreadable_folders.append(folder or ".")
            continue
        specs = inherited + [(folder, spec) for entry in entries if (spec := _ignore_file(entry))]
        is_project = not folder or any(entry.name in MANIFESTS for entry in entries)
        for entry in entries:
            path = folder + entry.name + "/" * entry.is_dir(follow_symlinks=False)
            if _is_ignored(path, specs):
                continue
            if not path.endswith("/"):
                yield path
            elif skipping.hides(entry.name, may_be_output=is_project):
                listing.skipped.append(path)
            else:
                pending.append((path, specs))


def _ignore_file(entry: "os.DirEntry[str]") -> GitIgnoreSpec | None:
    if entry.name != ".gitignore" or not entry.is_file(follow_symlinks=False):
        return None
    try:
        return ignore_spec(read_text(Path(entry.path)).split("\n"))
    except FileProblem:
        return None


def ignore_spec(lines: Iterable[str]) -> GitIgnoreSpec:
    valid = []
    for line in filter(is_cheap_glob, lines):
        try:
            GitIgnoreSpec.from_lines([line])
        except ValueError:
            continue  # Git passes over a malformed pattern too.
        valid.append(line)
    return GitIgnoreSpec.from_lines(valid)


def _is_ignored(path: str, specs: list[tuple[str, GitIgnoreSpec]]) -> bool:
    verdicts = (spec.check_file(path.removeprefix(folder)).include for folder, spec in reversed(specs))
    return next((verdict for verdict in verdicts if verdict is not None), False)
