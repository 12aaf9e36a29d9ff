"""The work under review: which files differ from its base, and how."""

import os
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from configs.errors import InputError
from configs.parsing import FileProblem
from nodes.common.evidence import Ledger
from nodes.common.masking import mask
from nodes.common.wording import listed, printable
from nodes.repository.git import Git, GitError
from nodes.repository.repository import Repository
from nodes.repository.snapshots import StagedSnapshot
from state.stores.layout import OWN_PREFIXES

_RENAMES_TRIED = 300


@dataclass(frozen=True)
class Edit:
    """One changed file. A text is empty where the file is absent, and both are if either could not be read."""

    path: str
    old_path: str | None
    """None for a new file."""

    text: str
    old_text: str
    is_deleted: bool = False
    problem: FileProblem | None = None
    """Why it could not be read."""

    @cached_property
    def added(self) -> dict[int, str]:
        """The lines that are new, by number. One that only moved is not."""
        old = Counter(map(str.strip, self.old_text.split("\n")))
        lines = {}
        for number, line in enumerate(map(str.strip, self.text.split("\n")), 1):
            old[line] -= 1
            if line and old[line] < 0:
                lines[number] = line
        return lines


def base_of(repository: Repository, ref: str | None) -> str | None:
    """None before the first commit."""
    git = git_of(repository)
    if not ref:
        return repository.head
    shown, is_shallow = mask(ref), bool(repository.shallow_commits)
    try:
        commit = git.text("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").strip()
    except GitError as error:
        branch = shown.removeprefix("origin/")
        fetch = f"git fetch {'--unshallow ' * is_shallow}origin {branch}:refs/remotes/origin/{branch}"
        raise InputError(
            f"--base: this clone has no {shown}; check the name, or run `{fetch}` and give origin/{branch}"
        ) from error
    try:
        return git.text("merge-base", commit, "HEAD", *_merged_heads(git)).strip()
    except GitError as error:
        advice = (
            "this clone is shallow: run `git fetch --unshallow`" if is_shallow else "give the branch that it came from"
        )
        raise InputError(f"--base: {shown} shares no commit with HEAD here; {advice}") from error


def changed_paths(
    repository: Repository, base: str | None, ledger: Ledger, *, is_own_base: bool
) -> dict[str, str | None]:
    """Each changed path with the one that it had before. A merge's own changes are those that neither side has."""
    git = git_of(repository)
    if not base:
        return dict.fromkeys(repository.paths)
    changed = _differences(repository, base) | dict.fromkeys(
        path for path in sorted(repository.listing.untracked) if not path.startswith(tuple(repository.listing.skipped))
    )
    if (merged := _merged_heads(git)) and is_own_base:
        theirs = _differences(repository, merged[0])
        changed = {path: old for path, old in changed.items() if path in theirs or path in repository.listing.untracked}
        ledger.warn("A merge is in progress, so only the files that differ from both of its sides are reviewed.")
    if conflicts := list(
        dict.fromkeys(entry.partition("\t")[2] for entry in git.names("ls-files", "-z", "--unmerged"))
    ):
        ledger.warn(f"Git still holds these to have conflicts: {listed(conflicts, 5)}.")
    if undecided := sorted(repository.listing.undecided.difference(changed)):
        ledger.warn(
            f"Not reviewed: {listed(undecided, 5)}. Only a git filter could tell an edit from a new timestamp, and "
            "Blueprint runs none. `git add` settles it."
        )
    if garbled := [path for path in changed if path != path.encode("utf-8", "replace").decode()]:
        ledger.warn(f"Not read, since the name is not UTF-8: {printable(listed(garbled, 5))}.")
    return {
        path: old for path, old in changed.items() if repository.is_in_scope(path) and not path.startswith(OWN_PREFIXES)
    }


def edits_of(changed: dict[str, str | None], before: Repository | None, after: Repository) -> list[Edit]:
    """A file that was moved but not staged is a deletion and an untracked file to git, and is paired here."""
    edits = [_read_edit(path, old, before, after) for path, old in changed.items()]
    gone = {edit.old_text: edit for edit in edits if edit.is_deleted and edit.old_text}
    moved = {edit.path: gone[edit.text] for edit in edits if edit.old_path is None and edit.text in gone}
    kept = [edit for edit in edits if edit not in moved.values()]
    return [Edit(e.path, moved[e.path].path, e.text, e.text) if e.path in moved else e for e in kept]


def _read_edit(path: str, old_path: str | None, before: Repository | None, after: Repository) -> Edit:
    if path in after.listing.absent:
        return Edit(path, old_path, "", "", problem=FileProblem(path, "is not checked out"))
    is_deleted = path not in after
    try:
        text = "" if is_deleted else after.load(path)
        old_text = before.load(old_path) if before and old_path and old_path in before else ""
    except FileProblem as problem:
        # With only one side, every line would seem to be added or removed.
        return Edit(path, old_path, "", "", is_deleted, problem)
    return Edit(path, old_path, text, old_text, is_deleted)


def _differences(repository: Repository, commit: str) -> dict[str, str | None]:
    """Find the tracked files that differ from the commit, each with its path there."""
    git = git_of(repository)
    if isinstance(repository, StagedSnapshot):
        return {each.path: each.old_path for each in _diff_index(git, commit, "--cached", "--ita-invisible-in-index")}
    # Git may not refresh its index, so it also lists the files that only have a new timestamp.
    found = _diff_index(git, commit)
    staged = set(git.names("diff-index", "-z", "--cached", "--name-only", commit, "--"))
    modified = repository.listing.modified
    touched = {each.path for each in found if each.status == "M"} - staged - modified
    undone = _edited_back(git, [each for each in found if each.path in staged and each.path in modified])
    return {each.path: each.old_path for each in found if each.path not in touched and each.path not in undone}


class _Difference(NamedTuple):
    path: str
    old_path: str | None
    status: str
    old_blob: str
    keeps_its_mode: bool
    """It is a regular file on both sides, with the same mode."""


def _diff_index(git: Git, commit: str, *flags: str) -> list[_Difference]:
    try:
        entries = git.names("diff-index", "-z", *flags, "-M", f"-l{_RENAMES_TRIED}", commit, "--")
    except GitError:  # Finding renames reads old files, which a partial clone may lack.
        entries = git.names("diff-index", "-z", *flags, "--no-renames", commit, "--")
    found = []
    for details in (fields := iter(entries)):
        old_mode, mode, old_blob, _blob, status = details.removeprefix(":").split(" ")
        old_path = next(fields)
        path = next(fields) if status.startswith("R") else old_path
        keeps_its_mode = mode == old_mode and mode.startswith("100")
        found.append(_Difference(path, None if status == "A" else old_path, status, old_blob, keeps_its_mode))
    return found


def _edited_back(git: Git, differences: list[_Difference]) -> set[str]:
    """Find the files whose unstaged edits undo their staged or committed ones."""
    files = [
        each
        for each in differences
        if each.status == "M"
        and each.keeps_its_mode
        and each.path.isprintable()
        and os.access(git.root / each.path, os.R_OK)
    ]
    if not files:
        return set()
    paths = os.fsencode("".join(f"./{each.path}\n" for each in files))
    blobs = git.run("hash-object", "--stdin-paths", stdin=paths).decode().split()
    return {each.path for each, blob in zip(files, blobs, strict=True) if blob == each.old_blob}


def _merged_heads(git: Git) -> list[str]:
    try:
        return git.text("rev-parse", "--verify", "--quiet", "MERGE_HEAD").split()
    except GitError:
        return []


def git_of(repository: Repository) -> Git:
    """Give the repository's git, or say why there is none."""
    if not repository.git:
        cause = f" ({repository.git_problem})" if repository.git_problem else ""
        raise InputError(
            f"{repository.root} is no git repository that can be read{cause}, so there is no change to review"
        )
    return repository.git
