"""A repository and its index, as the map of a change asks about them."""

import math
from collections import defaultdict
from functools import cached_property

from nodes.common.words import stems_of, words
from nodes.repository.index.index import Index
from nodes.repository.kinds import RANKED_KINDS
from nodes.repository.paths import folder_prefix
from nodes.repository.repository import Repository

_FEWEST_FILES = 40


class Terrain:
    def __init__(self, repository: Repository, index: Index) -> None:
        self.repository, self.index = repository, index
        self._holders: dict[str, frozenset[str]] = {}

    @property
    def is_small(self) -> bool:
        """Smaller than any that the models were fitted on."""
        return len(self.index.by_kind["source"]) < _FEWEST_FILES

    def text(self, path: str) -> str:
        return self.repository.read(path) or ""

    def line(self, path: str, number: int) -> str:
        return "".join(self.text(path).split("\n", number)[number - 1 : number]).strip()

    def is_editable(self, path: str) -> bool:
        """Whether it is source or configuration of the project's own."""
        return path in self.index.by_path and self.index.by_path[path].kind in RANKED_KINDS

    def holders(self, name: str) -> frozenset[str]:
        """The source and configuration files that have the words of `name` side by side. No file is read."""
        if name not in self._holders:
            self._holders[name] = frozenset(file.path for file in self.index.having("code", stems_of(name)))
        return self._holders[name]

    def all_holders(self, name: str) -> set[str]:
        """Likewise of any kind, with those that have its words joined, and those that are named for it."""
        phrases = {name, "".join(words(name))}
        named = {file.path for phrase in phrases for file in self.index.having("paths", stems_of(phrase))}
        found = named.union(*map(self.index.paths_with, phrases))
        return {path for path in found if self.index.kind_of(path) != "vendored"}

    def age_of(self, path: str) -> float:
        """How many commits ago the file was added."""
        first = self.index.history.touching.get(path, [])[-1:]
        return first[0].age if first and path in first[0].added else math.inf

    def files_in(self, folder: str) -> list[str]:
        """A folder ends in a slash, and the root is empty."""
        return self._files.get(folder, [])

    def files_under(self, folder: str) -> list[str]:
        return [
            *self.files_in(folder),
            *(path for inner in self.folders_in(folder) for path in self.files_under(inner)),
        ]

    def folders_in(self, folder: str) -> list[str]:
        return self._folders.get(folder, [])

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for path in self.index.by_path:
            files[folder_prefix(path)].append(path)
        return files

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = defaultdict(list)
        seen = {""}
        for folder in self._files:
            while folder not in seen:
                seen.add(folder)
                folders[parent := folder_prefix(folder[:-1])].append(folder)
                folder = parent
        return folders
