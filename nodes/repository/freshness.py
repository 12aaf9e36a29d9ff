"""Holding quotes against the repository's files and history."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping

from configs.parsing import FileProblem
from nodes.common.evidence import Verdict, verify
from nodes.repository.git import GitError
from nodes.repository.repository import MANIFEST_SIZE_LIMIT, Repository
from state.evidence import Evidence

# Telling whether a repository has changed.


def fingerprint_of(repository: Repository) -> str:
    """Changes with HEAD and with any listed file. No file is opened for it."""
    digest = hashlib.sha256((repository.head or "").encode())
    for path, blob in repository.listing.blobs.items():
        digest.update(f"{path}\0{blob or _last_change(repository, path)}\0".encode())
    return digest.hexdigest()


def _last_change(repository: Repository, path: str) -> str:
    try:
        status = os.lstat(repository.root / path)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


LOCAL_KINDS = ("file", "commit")


def verify_local(evidence: Mapping[str, Evidence], repository: Repository) -> dict[str, Verdict]:
    """A verdict for each file and commit quote."""
    messages = _messages(repository, {item.commit or "" for item in evidence.values() if item.kind == "commit"})
    texts = {
        path: _file_text(repository, path) for path in {item.path for item in evidence.values() if item.kind == "file"}
    }
    return {
        key: verify(item, texts[item.path] if item.kind == "file" else messages.get(item.commit or ""))
        for key, item in evidence.items()
        if item.kind in LOCAL_KINDS
    }


def _file_text(repository: Repository, path: str | None) -> str | None:
    try:
        return (repository.read(path) or repository.load(path, MANIFEST_SIZE_LIMIT)) if path else None
    except FileProblem:
        return None


def _messages(repository: Repository, commits: Iterable[str]) -> dict[str, str]:
    names = sorted(commit for commit in commits if re.fullmatch(r"[0-9a-f]{40,64}", commit))
    if not names or not repository.git:
        return {}
    try:
        log = repository.git.text("log", "--no-walk", "--ignore-missing", "-z", "--format=%H %B", *names, "--")
    except GitError:
        return {}
    return {commit: message for commit, _, message in (entry.partition(" ") for entry in log.split("\0"))}
