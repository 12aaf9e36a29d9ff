"""What following code needs of its caller, who may hold it to a budget."""

from typing import Protocol

from nodes.repository.indexed import IndexedRepository


class Sources(Protocol):
    repository: IndexedRepository

    def skim(self, path: str) -> str:
        """A file's unmasked text, or nothing if it is refused or unreadable."""

    def may_search(self, query: str) -> bool: ...
