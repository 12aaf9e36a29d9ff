"""A repository as it was at one commit, read from git's objects. Nothing is checked out or written."""

import subprocess
from collections.abc import Iterable
from functools import cached_property
from typing import Self

from configs.reading import FileProblem, too_large
from configs.settings import DEFAULT_SKIP_DIRS
from nodes.repository.files import SOURCE_SIZE_LIMIT, is_secret_file, secret_file
from nodes.repository.git import Git
from nodes.repository.listing import Listing, list_commit
from nodes.repository.repository import Repository


class Snapshot(Repository):
    """Use it in a `with` block, which ends the git process that serves the files."""

    is_work_tree = False

    def __init__(
        self, git: Git, commit: str | None, skip_dirs: Iterable[str] = DEFAULT_SKIP_DIRS, scope: Iterable[str] = ()
    ) -> None:
        super().__init__(git.root, skip_dirs, scope)
        self._git = git
        self.git, self.head, self.dirty = git, commit, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if server := self.__dict__.pop("_server", None):
            server.kill()
            server.communicate()

    def raw(self, path: str, limit: int = SOURCE_SIZE_LIMIT) -> bytes:
        if is_secret_file(path):
            raise secret_file(path)
        if path not in self:
            raise FileProblem(path, "is not in that commit")
        requests, replies = self._server.stdin, self._server.stdout
        assert requests and replies
        requests.write(f"{self.listing.blobs[path]}\n".encode())
        requests.flush()
        header = replies.readline().split()
        if len(header) != 3:
            if not header:  # A partial clone's git stops at an object that it may not fetch.
                self.__exit__()
            raise FileProblem(path, "is missing from this copy")
        size = int(header[2])
        if size > limit:
            self.__exit__()
            raise too_large(path, limit)
        return replies.read(size + 1)[:-1]

    def _list(self) -> Listing:
        return list_commit(self._git, str(self.head))

    @cached_property
    def _server(self) -> "subprocess.Popen[bytes]":
        return self._git.start("cat-file", "--batch")
