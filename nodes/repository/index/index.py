"""The index as the rest of Blueprint sees it: refreshed on opening, and asked in the thread that opened it."""

import json
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Literal

from nodes.common.evidence.ledger import Ledger
from nodes.common.words import fts_quote
from nodes.repository.index import history, store
from nodes.repository.index.contents import UNREADABLE
from nodes.repository.index.documents import DOCUMENT_KINDS, KINDS_WITH_SYMBOLS, listing_of
from nodes.repository.index.history import Activity, History
from nodes.repository.index.keeper import Keeper
from nodes.repository.index.phrases import query_for
from nodes.repository.index.postponed import can_be_read_for, phrases_held
from nodes.repository.index.rows import IndexedFile
from nodes.repository.index.tokens import Tokenizer
from nodes.repository.index.view import View
from nodes.repository.kinds import RANKED_KINDS
from nodes.repository.repository import Repository
from nodes.repository.symbols import Definition, definitions_in, has_definitions

Field = Literal["code", "paths", "names", "messages"]
"""The words of source and configuration; of paths; of defined names; of commit messages."""

OFFSET_BITS = 20


@contextmanager
def open_index(
    repository: Repository, folder: Path, ledger: Ledger, deadline: float | None = None, *, may_postpone: bool = False
) -> Iterator["Index"]:
    """`deadline` is on the clock of `time.monotonic`. What was read by then is kept for the next run.

    With `may_postpone`, a large first index leaves out the words of documents until a query needs them.
    """
    keeper = Keeper(repository, folder, ledger, deadline, may_postpone)
    try:
        index = Index(keeper)
        keeper.open()
        yield index
    finally:
        keeper.database.close()


def follow_index(repository: Repository, folder: Path, deadline: float | None, wait: Callable[[], bytes]) -> "Index":
    """In a forked copy, the index that its parent is opening. The history is loaded before the `wait` for that."""
    view, early = View(repository, deadline), None
    with suppress(sqlite3.DatabaseError, OSError):
        view.connect(store.current_file(folder), patience=0)
        if history.is_stored(view.database, view.head):
            early = view.file, history.load_history(view.database, view.head)
    index = Index(view)
    view.take_over(wait())
    if early and early[0] == view.file:
        index.history = early[1]
    return index


class Index:
    def __init__(self, view: View) -> None:
        self.files: dict[int, IndexedFile] = {}
        self.by_path: dict[str, IndexedFile] = {}
        self._view, self._repository, self._deadline = view, view.repository, view.deadline
        self._tokenizer = Tokenizer()
        self._listings: dict[str, str] = {}
        self._answers: dict[tuple[str, str], list[int]] = {}
        self._holders: dict[str, list[str]] = {}
        self._ever_postponed: list[str] = []
        view.on_change = self._take_contents

    @property
    def timed_out(self) -> bool:
        return self._view.timed_out

    @property
    def rebuilds(self) -> int:
        """Ids from before a rebuild mean nothing after it."""
        return self._view.rebuilds

    @property
    def had_postponed(self) -> bool:
        return bool(self._ever_postponed)

    @cached_property
    def files_searched(self) -> int:
        return sum([not file.problem for file in self.files.values()])

    @cached_property
    def complete(self) -> bool:
        """Every file that may be read is in the index, so an absence may be claimed."""
        unreadable = any(file.problem.startswith(UNREADABLE) for file in self.files.values() if file.problem)
        return not (self.timed_out or unreadable or self._repository.listing.unreadable_folders)

    @cached_property
    def by_kind(self) -> dict[str, list[IndexedFile]]:
        """Each in the order of their paths; empty for a kind that does not occur."""
        found = defaultdict(list)
        for file in self.files.values():
            found[file.kind].append(file)
        return found

    @cached_property
    def history(self) -> History:
        return self._view.ask(lambda database: history.load_history(database, self._view.head))

    @cached_property
    def activity(self) -> dict[str, Activity]:
        """For each file that the history touches. It is far quicker to load than `history`."""
        return self._view.ask(lambda database: history.load_activity(database, self._view.head))

    def stems(self, text: str) -> list[str]:
        return self._tokenizer.stems(text).split()

    def paths_with(self, phrase: str) -> list[str]:
        """The files where these words stand side by side, in any inflection or identifier style."""
        self._catch_up()
        return self.indexed_with(phrase)

    def indexed_with(self, phrase: str) -> list[str]:
        """Likewise, but without the documents that are postponed."""
        if phrase not in self._holders:
            files = self.having("code", self.stems(phrase)) + self._in_prose(phrase)
            self._holders[phrase] = sorted([file.path for file in files])
        return list(self._holders[phrase])

    def code_with(self, phrase: str) -> list[str]:
        """Likewise, but with no document at all."""
        return [path for path in self.indexed_with(phrase) if self.by_path[path].kind not in DOCUMENT_KINDS]

    def unranked_with(self, phrase: str) -> list[IndexedFile]:
        """The tests, documents, translations and generated files that hold the phrase."""
        self._catch_up()
        return self._in_prose(phrase)

    def in_postponed(self, phrases: Collection[str]) -> set[str] | None:
        """Those that a document holds which was postponed on opening. None if the time ran out."""
        if not all(map(can_be_read_for, phrases)):
            held = set(filter(self.paths_with, phrases))
        else:
            held = phrases_held(self._repository, takewhile(lambda _: self._has_time, self._ever_postponed), phrases)
        return held if self._has_time else None

    def count_reading(self) -> None:
        """A count that is missed costs nothing, so it waits for no lock."""
        if self._view.file and self._view.file.exists():
            with suppress(sqlite3.DatabaseError), closing(store.connect(self._view.file, patience=0)) as database:
                database.execute("INSERT INTO readings VALUES (?)", [int(time.time())])

    def having(self, field: Field, stems: Sequence[str]) -> list[IndexedFile]:
        """The files with these stems side by side in `field`."""
        return [self.files[number] for number in self.ids_with(field, stems) if number in self.files]

    def ids_with(self, field: Field, stems: Sequence[str]) -> list[int]:
        """Likewise, as ids. Some may be out of date."""
        query = f"SELECT group_concat(rowid) FROM {field} WHERE {field} MATCH ?"
        return self._numbers(query, fts_quote(" ".join(stems))) if stems else []

    def places(self, field: Field, stem: str) -> list[int]:
        """Each occurrence as `id << OFFSET_BITS | offset`, in order. Ids that are out of date are among them."""
        query = f"SELECT group_concat(doc << {OFFSET_BITS} | offset) FROM {field}_places WHERE term = ?"
        return self._numbers(query, stem)

    def definitions(self, name: str, *, in_tests: bool = True) -> list[Definition]:
        """Where exactly this name is defined, the project's own source first. Tests and examples cost a reading."""
        files = self.having("names", self.stems(name))
        if in_tests:
            files += self.unranked_with(name)
        elif any(file.names for file in self.by_kind["generated"]):
            files += [file for file in self._in_prose(name) if file.names]
        return [found for file in sorted(files, key=_source_first) for found in self.defined_in(file, name)]

    def defined_in(self, file: IndexedFile, name: str) -> list[Definition]:
        listing = self._listing(file.path)
        return _parse_listing(file.path, listing, f"{name} ") if f"\n{name} " in listing else []

    def symbols(self, path: str) -> list[Definition]:
        """All that one file defines."""
        return _parse_listing(path, self._listing(path)) if path in self.by_path else []

    @contextmanager
    def held(self) -> Iterator[None]:
        """In a forked copy: one lock for many queries. Whoever writes must wait until it ends."""
        with self._view.database:
            self._view.database.execute("BEGIN")
            yield

    def handed_over(self) -> bytes | None:
        """What `follow_index` waits for."""
        return self._view.handed_over()

    @property
    def _has_time(self) -> bool:
        return self._deadline is None or time.monotonic() < self._deadline

    def _take_contents(self) -> None:
        contents = self._view.contents
        # A document that the time did not reach while catching up is still known by name.
        self.by_path = self.by_path | contents.by_path if self.by_path and self.timed_out else contents.by_path
        self.files = {file.id: file for file in contents.by_path.values()}
        self._ever_postponed = self._ever_postponed or contents.postponed
        self._answers, self._holders = {}, {}
        for derived in ("by_kind", "history", "activity", "complete", "files_searched"):
            self.__dict__.pop(derived, None)

    def _catch_up(self) -> None:
        if self._view.contents.postponed:
            self._view.catch_up()

    def _in_prose(self, phrase: str) -> list[IndexedFile]:
        query = "SELECT group_concat(rowid) FROM prose WHERE prose MATCH ?"
        numbers = self._numbers(query, query_for(phrase, self._prose_words))
        return [self.files[number] for number in numbers if number in self.files]

    def _prose_words(self, start: str) -> list[str]:
        query = "SELECT term FROM prose_words WHERE term >= ? AND term <= ?"
        rows = self._view.ask(lambda database: database.execute(query, [start, start + "~"]).fetchall())
        return [word for (word,) in rows]

    def _listing(self, path: str) -> str:
        if path not in self._listings:
            self._listings[path] = f"\n{listing}" if (listing := self._find_listing(path)) else ""
        return self._listings[path]

    def _find_listing(self, path: str) -> str:
        if (kind := self.by_path[path].kind) not in KINDS_WITH_SYMBOLS:
            has_code = kind != "vendored" and has_definitions(path)
            return listing_of(definitions_in(path, self._repository.read(path) or "")) if has_code else ""
        query = "SELECT listing FROM symbols WHERE id = ?"
        row = self._view.ask(lambda database: database.execute(query, [self.by_path[path].id]).fetchone())
        return row[0] if row else ""

    def _numbers(self, query: str, argument: str) -> list[int]:
        """One joined row is several times quicker to take over from SQLite than a row for each number."""
        if (query, argument) not in self._answers:
            (joined,) = self._view.ask(lambda database: database.execute(query, [argument]).fetchone())
            self._answers[query, argument] = json.loads(f"[{joined or ''}]")
        return self._answers[query, argument]


def _source_first(file: IndexedFile) -> tuple[bool, str]:
    return file.kind not in RANKED_KINDS, file.path


def _parse_listing(path: str, listing: str, start: str = "") -> list[Definition]:
    entries = [line.split(" ") for line in listing.split("\n")[1:] if line.startswith(start)]
    return [Definition(name, path, int(line), kind) for name, line, kind in entries]
