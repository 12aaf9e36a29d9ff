"""The work under review: which files differ from its base, and how."""

import os
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from configs.errors import InputError
from configs.parsing import FileProblem
from nodes.common.evidence import EvidenceLog
from nodes.common.masking import mask
from nodes.common.wording import listed, printable
from nodes.repository.git import Git, GitError
from nodes.repository.repository import Repository
from nodes.repository.snapshots import StagedSnapshot
from state.stores.paths import OWN_PREFIXES

_MAX_RENAME_CANDIDATES = 300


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
        """The new lines, stripped, by line number. A line that only moved within the file is not new."""
        old = Counter(map(str.strip, self.old_text.split("\n")))
        lines = {}
        for number, line in enumerate(map(str.strip, self.text.split("\n")), 1):
            old[line] -= 1
            if line and old[line] < 0:
                lines[number] = line
        return lines


def find_base_commit(repository: Repository, ref: str | None) -> str | None:
    """Return the commit to compare with: the merge base with `ref`, or else HEAD, which is None before the first
    commit.
    """
    git = require_git(repository)
    if not ref:
        return repository.head
    shown = mask(ref)
    is_shallow = bool(repository.shallow_commits)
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
    repository: Repository, base: str | None, evidence_log: EvidenceLog, *, base_is_head: bool
) -> dict[str, str | None]:
    """Map each path that differs from `base` to its path there (None for a new file), and warn of what is left out.

    During a merge, if the base is HEAD, only the files that differ from both sides count as changed.
    """
    git = require_git(repository)
    if not base:
        return dict.fromkeys(repository.paths)
    changed = _differences(repository, base) | dict.fromkeys(
        path for path in sorted(repository.listing.untracked) if not path.startswith(tuple(repository.listing.skipped))
    )
    if (merged := _merged_heads(git)) and base_is_head:
        theirs = _differences(repository, merged[0])
        changed = {path: old for path, old in changed.items() if path in theirs or path in repository.listing.untracked}
        evidence_log.warn("A merge is in progress, so only the files that differ from both of its sides are reviewed.")
    unmerged = git.names("ls-files", "-z", "--unmerged")
    if conflicts := list(dict.fromkeys(entry.partition("\t")[2] for entry in unmerged)):
        evidence_log.warn(f"Git still holds these to have conflicts: {listed(conflicts, 5)}.")
    if undecided := sorted(repository.listing.undecided.difference(changed)):
        evidence_log.warn(
            f"Not reviewed: {listed(undecided, 5)}. Only a git filter could tell an edit from a new timestamp, and "
            "Blueprint runs none. `git add` settles it."
        )
    if not_utf8 := [path for path in changed if path != path.encode("utf-8", "replace").decode()]:
        evidence_log.warn(f"Not read, since the name is not UTF-8: {printable(listed(not_utf8, 5))}.")
    return {
        path: old for path, old in changed.items() if repository.is_in_scope(path) and not path.startswith(OWN_PREFIXES)
    }


def read_edits(changed: dict[str, str | None], before: Repository | None, after: Repository) -> list[Edit]:
    """Read the old and the new text of each changed file.

    Git shows an unstaged move as a deletion and an untracked file. Those with the same text become one edit.
    """
    edits = [_read_edit(path, old, before, after) for path, old in changed.items()]
    deleted_by_text = {edit.old_text: edit for edit in edits if edit.is_deleted and edit.old_text}
    moved = {
        edit.path: deleted_by_text[edit.text]
        for edit in edits
        if edit.old_path is None and edit.text in deleted_by_text
    }
    kept = [edit for edit in edits if edit not in moved.values()]
    return [
        Edit(edit.path, moved[edit.path].path, edit.text, edit.text) if edit.path in moved else edit for edit in kept
    ]


def _read_edit(path: str, old_path: str | None, before: Repository | None, after: Repository) -> Edit:
    """Read both versions of one changed file. If either cannot be read, return an empty edit that has the problem."""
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
    git = require_git(repository)
    if isinstance(repository, StagedSnapshot):
        return {
            entry.path: entry.old_path for entry in _diff_index(git, commit, "--cached", "--ita-invisible-in-index")
        }
    # Git may not refresh its index, so it also lists the files that only have a new timestamp.
    entries = _diff_index(git, commit)
    staged = set(git.names("diff-index", "-z", "--cached", "--name-only", commit, "--"))
    modified = repository.listing.modified
    only_touched = {entry.path for entry in entries if entry.status == "M"} - staged - modified
    undone = _edited_back(git, [entry for entry in entries if entry.path in staged and entry.path in modified])
    return {
        entry.path: entry.old_path for entry in entries if entry.path not in only_touched and entry.path not in undone
    }


class _Difference(NamedTuple):
    """One entry of the output of `git diff-index`."""

    path: str
    old_path: str | None
    status: str
    old_blob: str
    keeps_its_mode: bool
    """It is a regular file on both sides, with the same mode."""


def _diff_index(git: Git, commit: str, *flags: str) -> list[_Difference]:
    """Run `git diff-index` against the commit, with rename detection where it works, and parse its entries."""
    try:
        entries = git.names("diff-index", "-z", *flags, "-M", f"-l{_MAX_RENAME_CANDIDATES}", commit, "--")
    except GitError:  # Finding renames reads old files, which a partial clone may lack.
        entries = git.names("diff-index", "-z", *flags, "--no-renames", commit, "--")
    differences = []
    fields = iter(entries)
    for details in fields:
        old_mode, mode, old_blob, _blob, status = details.removeprefix(":").split(" ")
        old_path = next(fields)
        path = next(fields) if status.startswith("R") else old_path
        keeps_its_mode = mode == old_mode and mode.startswith("100")
        differences.append(_Difference(path, None if status == "A" else old_path, status, old_blob, keeps_its_mode))
    return differences


def _edited_back(git: Git, differences: list[_Difference]) -> set[str]:
    """Find the files whose unstaged edits undo their staged or committed ones."""
    files = [
        entry
        for entry in differences
        if entry.status == "M"
        and entry.keeps_its_mode
        and entry.path.isprintable()
        and os.access(git.root / entry.path, os.R_OK)
    ]
    if not files:
        return set()
    paths = os.fsencode("".join(f"./{entry.path}\n" for entry in files))
    blobs = git.run("hash-object", "--stdin-paths", stdin=paths).decode().split()
    return {entry.path for entry, blob in zip(files, blobs, strict=True) if blob == entry.old_blob}


def _merged_heads(git: Git) -> list[str]:
    """Return the commit that is being merged in, as a list that is empty if no merge is in progress."""
    try:
        return git.text("rev-parse", "--verify", "--quiet", "MERGE_HEAD").split()
    except GitError:
        return []


def require_git(repository: Repository) -> Git:
    """Return the repository's git, or raise InputError that says why it has none."""
    if not repository.git:
        cause = f" ({repository.git_problem})" if repository.git_problem else ""
        raise InputError(
            f"{repository.root} is no git repository that can be read{cause}, so there is no change to review"
        )
    return repository.git
