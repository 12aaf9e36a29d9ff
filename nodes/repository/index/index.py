"""The questions that the index answers. It is asked in the thread that opened it."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal

from configs.parsing import FileProblem, UnreadReason
from nodes.common.evidence import Ledger
from nodes.common.wording import counted, listed
from nodes.common.words import fts_quote, inflection_prefix, mentions, stems_of, words
from nodes.repository.index.contents import DOCUMENT_KINDS, KINDS_WITH_DEFINITIONS, IndexedFile
from nodes.repository.index.history import COMMIT_LIMIT, History, load_history
from nodes.repository.index.updater import IndexUpdater
from nodes.repository.kinds import RANKED_KINDS, language_of
from nodes.repository.listing import ALWAYS_HIDDEN
from nodes.repository.repository import MANIFEST_SIZE_LIMIT, Repository
from state.code import Definition

Field = Literal["code", "prose", "paths", "names", "messages"]
"""The words of source and configuration; of other files; of paths; of defined names; of commit messages."""

OFFSET_BITS = 20


class SearchIndex:
    def __init__(self, keeper: IndexUpdater) -> None:
        self._keeper, self._repository = keeper, keeper.repository
        self.on_change: Callable[[], None] = lambda: None
        keeper.on_change = self._take_contents
        self._take_contents()

    @property
    def timed_out(self) -> bool:
        return len(self.by_path) < len(self._repository.listing.blobs)

    @property
    def rebuilds(self) -> int:
        """Ids from before a rebuild mean nothing after it."""
        return self._keeper.rebuilds

    @cached_property
    def files_searched(self) -> int:
        return sum(not file.unread for file in self.files.values())

    @cached_property
    def complete(self) -> bool:
        """Every file that may be read is in the index, so an absence may be claimed."""
        listing = self._repository.listing
        is_absent = any(map(self._repository.is_in_scope, listing.absent))
        is_garbled = any(file.kind == "source" for file in self.unread(UnreadReason.BINARY))
        unreadable = self.unread(UnreadReason.UNREADABLE) or listing.unreadable_folders
        return not (self.timed_out or unreadable or is_absent or is_garbled)

    @cached_property
    def by_kind(self) -> dict[str, list[IndexedFile]]:
        """Each in the order of their paths; empty for a kind that does not occur."""
        found = defaultdict(list)
        for file in self.files.values():
            found[file.kind].append(file)
        return found

    @cached_property
    def history(self) -> History:
        return self._keeper.ask(lambda database: load_history(database, self._keeper.ancestors))

    def kind_of(self, path: str) -> str:
        """As the repository has it, but a generated file is known by its content too."""
        file = self.by_path.get(path)
        return file.kind if file else self._repository.kind_of(path)

    def unread(self, reason: UnreadReason) -> list[IndexedFile]:
        return [file for file in self.files.values() if file.unread == reason]

    def paths_with(self, phrase: str) -> list[str]:
        """The files where these words stand side by side, in any inflection or identifier style."""
        return sorted(file.path for file in self.having("code", stems_of(phrase)) + self.unranked_with(phrase))

    def code_with(self, phrase: str) -> list[str]:
        """Likewise, but with no documents."""
        return [path for path in self.paths_with(phrase) if self.by_path[path].kind not in DOCUMENT_KINDS]

    def unranked_with(self, phrase: str) -> list[IndexedFile]:
        """The tests, documents, translations and generated files that hold the phrase."""
        return self.having("prose", stems_of(phrase))

    def occurs(self, phrase: str) -> bool:
        """Whether any file holds it. Source that is too large for the index is read for the answer."""
        large = (file for file in self.unread(UnreadReason.TOO_LARGE) if file.kind == "source")
        return bool(self.paths_with(phrase)) or any(self._may_hold(file.path, phrase) for file in large)

    def having(self, field: Field, phrase: Sequence[str]) -> list[IndexedFile]:
        """The files with these stems side by side in `field`."""
        return [self.files[number] for number in self.ids_with(field, phrase) if number in self.files]

    def ids_with(self, field: Field, phrase: Sequence[str]) -> list[int]:
        """Likewise, as ids. Some may be out of date."""
        query = f"SELECT json_group_array(rowid) FROM {field} WHERE {field} MATCH ?"
        return self._numbers(query, fts_quote(" ".join(phrase))) if phrase else []

    def places(self, field: Field, stem: str) -> list[int]:
        """Each occurrence as `id << OFFSET_BITS | offset`, in order. Ids that are out of date are among them."""
        query = f"SELECT json_group_array(doc << {OFFSET_BITS} | offset) FROM {field}_places WHERE term = ?"
        return self._numbers(query, stem)

    def stems_beginning(self, start: str) -> dict[str, int]:
        """The stems of source and configuration that begin so, each with its number of files."""
        return dict(self._rows("SELECT term, doc FROM code_words WHERE term >= ? AND term < ?", start, f"{start}~"))

    def definitions(self, name: str, *, in_tests: bool = True) -> list[Definition]:
        """Where exactly this name is defined, the project's own source first. Tests and examples cost a reading."""
        found = self._stored_definitions("name", name)
        for file in self.unranked_with(name) if in_tests else ():
            if file.kind in ("test", "example", "doc"):
                found += [definition for definition in self.defined_in(file.path) if definition.name == name]
        return sorted(found, key=lambda each: (self.kind_of(each.path) not in RANKED_KINDS, each.path, each.line))

    def defined_in(self, path: str) -> list[Definition]:
        """All that one file defines."""
        if path not in self._definitions:
            self._definitions[path] = self._read_definitions(self.by_path[path]) if path in self.by_path else []
        return self._definitions[path]

    def symbols(self, path: str) -> list[Definition]:
        """Its classes, functions and constants, without single fields."""
        return [definition for definition in self.defined_in(path) if definition.is_major]

    def _take_contents(self) -> None:
        self.by_path: dict[str, IndexedFile] = self._keeper.contents.by_path
        self.files: dict[int, IndexedFile] = {file.id: file for file in self.by_path.values()}
        self._definitions: dict[str, list[Definition]] = {}
        self._answers: dict[tuple[str, str], list[int]] = {}
        for derived in ("by_kind", "history", "complete", "files_searched"):
            self.__dict__.pop(derived, None)
        self.on_change()

    def _may_hold(self, path: str, phrase: str) -> bool:
        try:
            text = self._repository.unmasked(path, MANIFEST_SIZE_LIMIT)
        except FileProblem:
            return True
        root = max(map(inflection_prefix, words(phrase)), key=len, default="")
        return any(root in line.lower() and mentions(line, phrase) for line in text.split("\n"))

    def _read_definitions(self, file: IndexedFile) -> list[Definition]:
        if file.kind in KINDS_WITH_DEFINITIONS:
            return self._stored_definitions("file", file.id)
        text = "" if file.kind == "vendored" else self._repository.read(file.path)
        return self._keeper.definitions_in(file.path, text or "") or []

    def _stored_definitions(self, column: str, value: object) -> list[Definition]:
        rows = self._rows(f"SELECT * FROM definitions WHERE {column} = ? ORDER BY rowid", value)
        return [
            Definition(name, self.files[file].path, line, kind, owner, first, last, bool(is_test))
            for file, name, line, kind, owner, first, last, is_test in rows
            if file in self.files
        ]

    def _numbers(self, query: str, argument: str) -> list[int]:
        if (query, argument) not in self._answers:
            answer = json.loads(self._rows(query, argument)[0][0])
            self._answers[query, argument] = answer
        return self._answers[query, argument]

    def _rows(self, query: str, *arguments: object) -> list[Any]:
        return self._keeper.ask(lambda database: database.execute(query, arguments).fetchall())


# Naming what the index could not search.


_NAMED = 3


def report_gaps(index: SearchIndex, repository: Repository, ledger: Ledger) -> None:
    for file in index.unread(UnreadReason.UNREADABLE)[:5]:
        try:
            repository.raw(file.path)
        except FileProblem as problem:
            ledger.warn(problem)
    listing = repository.listing
    large = [file.path for file in index.unread(UnreadReason.TOO_LARGE) if file.kind != "other"]
    binary = [
        file.path for file in index.unread(UnreadReason.BINARY) if file.kind == "source" and language_of(file.path)
    ]
    unparsed = [file.path for file in index.files.values() if file.is_unparsed]
    skipped = [folder for folder in listing.skipped if folder.split("/")[-2] not in ALWAYS_HIDDEN]
    gaps = {
        "the content of {} (over the limit of 1 MiB)": large,
        "the content of {} (not readable as text)": binary,
        "the definitions in {} (not parsed, so searched as text)": unparsed,
        "{} (hidden by research.scout.skip_dirs)": list(filter(repository.is_in_scope, skipped)),
        "{} (not checked out)": _outermost(list(filter(repository.is_in_scope, listing.absent)), repository),
    }
    for sentence, paths in gaps.items():
        if paths:
            ledger.record_not_covered(sentence.format(listed(paths, _NAMED)))
    if index.timed_out:
        unread = len(listing.blobs) - len(index.by_path)
        ledger.record_not_covered(f"{unread:,} files that the index did not reach in time (the next run goes on)")
    if repository.shallow_commits and (known := len(index.history.commits)) < COMMIT_LIMIT - 1:
        extent = f"before the last {counted(known, 'commit')}" if known else "of this shallow clone"
        ledger.record_not_covered(f"the history {extent} (`git fetch --unshallow` brings it)")


def _outermost(absent: list[str], repository: Repository) -> list[str]:
    """A folder of which nothing is on disk stands for all its files."""
    present = {path[: place + 1] for path in repository.paths if absent for place in _slashes(path)}
    folders = ([path[: place + 1] for place in _slashes(path)] + [path] for path in absent)
    return list(dict.fromkeys(next((each for each in way if each not in present), way[-1]) for way in folders))


def _slashes(path: str) -> list[int]:
    return [place for place, character in enumerate(path) if character == "/"]
