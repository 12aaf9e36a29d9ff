"""What a stack trace in the request says about the code."""

from nodes.common.evidence.ledger import Ledger
from nodes.ranking.entries import RankingResult
from nodes.repository.git import GitError
from nodes.repository.indexed import IndexedRepository
from state.findings import CommitTitle, InnermostFrame
from state.ranked import Observation

_BLAME_SECONDS = 10


def innermost_frame(result: RankingResult, repository: IndexedRepository, ledger: Ledger) -> list[Observation]:
    """Say which line of the project a pasted trace ends in, and which commit last changed it."""
    frame = next((frame for frame in result.ranking.mentions.frames if frame.path and frame.line), None)
    if not frame or not frame.path:
        return []
    finding = InnermostFrame(path=frame.path, line=frame.line)
    evidence = repository.cite(ledger, frame.path, frame.line)
    if evidence and (blamed := _last_commit_of(frame.path, frame.line, repository, ledger)):
        finding.last_change, cited = blamed
        evidence += cited
    return [Observation(finding=finding, evidence=evidence)] if evidence else []


def _last_commit_of(
    path: str, line: int, repository: IndexedRepository, ledger: Ledger
) -> tuple[CommitTitle, list[str]] | None:
    git = repository.git
    if not git or not repository.is_work_tree:
        return None
    try:
        flags = ["--porcelain", "--no-ignore-revs-file", f"-L{line},{line}"]
        sha = git.text("blame", *flags, "--", path, timeout=_BLAME_SECONDS).partition(" ")[0]
        subject = git.text("log", "-1", "--format=%B", sha, "--").strip().partition("\n")[0]
    except GitError:  # The line is not committed yet, or this copy lacks the file's past.
        return None
    return CommitTitle(sha=sha, subject=subject), ledger.cite_commit(sha, subject)
