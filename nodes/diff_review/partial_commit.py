"""A real commit with one of its files left out, to see whether a review notices."""

from nodes.diff_review.diff import Edit, edits_of
from nodes.repository.git import Git
from nodes.repository.listing import FileListing, list_commit
from nodes.repository.snapshots import Snapshot


class PartialCommit(Snapshot):
    """The files of `commit`, as uncommitted work on `base`. The file `forgotten` is as it was before."""

    def __init__(self, git: Git, base: str, commit: str, forgotten: str | None) -> None:
        super().__init__(git, base)
        self._commit, self._forgotten = commit, forgotten

    def edits(self, before: Snapshot) -> list[Edit]:
        then, now = before.listing.blobs, self.listing.blobs
        paths = sorted(path for path in then.keys() | now.keys() if then.get(path) != now.get(path))
        return edits_of({path: path if path in then else None for path in paths}, before, self)

    def _list(self) -> FileListing:
        listing = list_commit(self._git, self._commit)
        if self._forgotten:
            listing.blobs[self._forgotten] = super()._list().blobs.get(self._forgotten)
        return listing
