"""The work under review: which files differ from its base, and how."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from configs.errors import InputError
from nodes.common.evidence.ledger import Ledger
from nodes.common.masking import mask
from nodes.common.wording import listed
from nodes.repository.git import Git, GitError
from nodes.repository.repository import Repository
from state.stores.layout import OWN_PREFIXES

_RENAMES_TRIED = 300


@dataclass(frozen=True)
class Edit:
    """One changed file. A text is empty where the file is absent, or is not text."""

    path: str
    old_path: str | None
    """None for a new file."""

    text: str
    old_text: str
    is_deleted: bool = False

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
    git = _git_of(repository)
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
    git = _git_of(repository)
    if not base:
        return dict.fromkeys(repository.paths)
    changed = _differences(git, base) | dict.fromkeys(
        sorted(repository.listing.untracked.intersection(repository.paths))
    )
    if (merged := _merged_heads(git)) and is_own_base:
        theirs = _differences(git, merged[0])
        changed = {path: old for path, old in changed.items() if path in theirs or path in repository.listing.untracked}
        ledger.warn("A merge is in progress, so only the files that differ from both of its sides are reviewed.")
    if conflicts := list(
        dict.fromkeys(entry.partition("\t")[2] for entry in git.names("ls-files", "-z", "--unmerged"))
    ):
        ledger.warn(f"Git still holds these to have conflicts: {listed(conflicts, 5)}.")
    return {path: old for path, old in changed.items() if repository.admits(path) and not path.startswith(OWN_PREFIXES)}


def edits_of(changed: dict[str, str | None], before: Repository | None, after: Repository) -> list[Edit]:
    """A file that was moved but not staged is a deletion and an untracked file to git, and is paired here."""
    edits = [
        Edit(
            path,
            old,
            (path in after and after.read(path)) or "",
            (before and old and before.read(old)) or "",
            path not in after,
        )
        for path, old in changed.items()
    ]
    gone = {edit.old_text: edit for edit in edits if edit.is_deleted and edit.old_text}
    moved = {edit.path: gone[edit.text] for edit in edits if edit.old_path is None and edit.text in gone}
    kept = [edit for edit in edits if edit not in moved.values()]
    return [Edit(e.path, moved[e.path].path, e.text, e.text) if e.path in moved else e for e in kept]


def _differences(git: Git, commit: str) -> dict[str, str | None]:
    try:
        entries = git.names("diff", "-z", "--name-status", "-M", f"-l{_RENAMES_TRIED}", commit, "--")
    except GitError:  # Finding renames reads old files, which a partial clone may lack.
        entries = git.names("diff-index", "-z", "--name-status", "--no-renames", commit, "--")
    changed: dict[str, str | None] = {}
    for status in (fields := iter(entries)):
        old = next(fields)
        changed[next(fields) if status[0] in "RC" else old] = None if status[0] in "AC" else old
    return changed


def _merged_heads(git: Git) -> list[str]:
    try:
        return git.text("rev-parse", "--verify", "--quiet", "MERGE_HEAD").split()
    except GitError:
        return []


def _git_of(repository: Repository) -> Git:
    if not repository.git:
        cause = f" ({repository.git_problem})" if repository.git_problem else ""
        raise InputError(
            f"{repository.root} is no git repository that can be read{cause}, so there is no change to review"
        )
    return repository.git
