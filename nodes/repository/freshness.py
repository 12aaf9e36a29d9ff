"""Tell whether a repository has changed since a run, and whether the quotes taken from it are still true."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping

from configs.parsing import FileProblem
from nodes.common.evidence import Verdict, verify
from nodes.repository.git import GitError
from nodes.repository.repository import MANIFEST_SIZE_LIMIT, Repository
from state.evidence import Evidence

# The kinds of evidence that can be checked without a network.
LOCAL_KINDS = ("file", "commit")


def fingerprint_of(repository: Repository) -> str:
    """Compute a hash that changes with HEAD and with any listed file. No file is opened for it."""
    digest = hashlib.sha256((repository.head or "").encode())
    for path, blob in repository.listing.blobs.items():
        digest.update(f"{path}\0{blob or _size_and_mtime(repository, path)}\0".encode())
    return digest.hexdigest()


def _size_and_mtime(repository: Repository, path: str) -> str:
    """Return a file's size and modification time as text, or nothing if the file is gone."""
    try:
        status = os.lstat(repository.root / path)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def verify_local(evidence: Mapping[str, Evidence], repository: Repository) -> dict[str, Verdict]:
    """Check each quote of a file or a commit message against the repository, and return the verdicts by key."""
    messages = _commit_messages(repository, {item.commit or "" for item in evidence.values() if item.kind == "commit"})
    texts = {
        path: _file_text(repository, path) for path in {item.path for item in evidence.values() if item.kind == "file"}
    }
    return {
        key: verify(item, texts[item.path] if item.kind == "file" else messages.get(item.commit or ""))
        for key, item in evidence.items()
        if item.kind in LOCAL_KINDS
    }


def _file_text(repository: Repository, path: str | None) -> str | None:
    """Read a file's masked text, even if it is as large as a lock file. Return None if it cannot be read."""
    try:
        return (repository.read(path) or repository.load(path, MANIFEST_SIZE_LIMIT)) if path else None
    except FileProblem:
        return None


def _commit_messages(repository: Repository, commits: Iterable[str]) -> dict[str, str]:
    """Read the masked messages of these commits, by commit id. Unknown commits are left out."""
    names = sorted(commit for commit in commits if re.fullmatch(r"[0-9a-f]{40,64}", commit))
    if not names or not repository.git:
        return {}
    try:
        log = repository.git.text("log", "--no-walk", "--ignore-missing", "-z", "--format=%H %B", *names, "--")
    except GitError:
        return {}
    return {commit: message for commit, _, message in (entry.partition(" ") for entry in log.split("\0"))}
