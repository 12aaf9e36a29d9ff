"""Close reading: one ordered pass in chunks, and an overflow pass for what it does not reach."""

from dataclasses import dataclass, field
from typing import Protocol

from nodes.common.wording import counted, listed_as_code
from nodes.scout.reading.folders import FolderOrder, across_folders, top_folders
from nodes.scout.reading.reader import Reader

CHUNKED_FROM, CHUNK_FILES, CHUNKS_PER_MERGE, MOST_CHUNKS = 1000, 500, 3, 10
CHARACTER_LIMIT, OVERFLOW_AT = 400_000, 320_000
OVERFLOW_CHARACTERS, OVERFLOW_LINES = 80_000, 50
HEAD = 4000
_SMALLEST_SHARE = 1000
_ALIKE_IN_A_ROW, _ALIKE_PERCENT = 3, 80
_SAMPLE, _SAMPLE_OF_SMALL = 12, 64
_SUBSTANTIAL_WORDS = 40


class Findings(Protocol):
    def see(self, path: str, text: str) -> set[str]: ...
    def named_among(self, paths: list[str]) -> set[str]: ...
    def merge(self) -> None: ...


@dataclass
class Pass:
    stop_reason: str = ""
    chunks: int = 0
    chunks_read: int = 0
    merges: int = 0
    overflow: list[str] = field(default_factory=list)
    unreached: list[str] = field(default_factory=list)


class CloseReading:
    def __init__(self, reader: Reader, order: FolderOrder, findings: Findings, depth_limit: int) -> None:
        self._reader, self._order, self._findings = reader, order, findings
        self._budget, self._depth_limit = reader.budget, depth_limit
        size = CHUNK_FILES if len(order.paths) >= CHUNKED_FROM else CHUNKED_FROM
        self._chunks = [order.paths[start : start + size] for start in range(0, len(order.paths), size)]
        self._looks: dict[int, tuple[list[str], set[str]]] = {}

    def survey(self) -> Pass:
        """Shallow and everywhere: every name, and the start of a few files from each chunk's folders."""
        return self._read(is_whole=False)

    def whole(self) -> Pass:
        """Every file, each with an equal share of the budget."""
        return self._read(is_whole=True)

    def _read(self, *, is_whole: bool) -> Pass:
        paths, chunks = self._order.paths, self._chunks
        done = Pass("the scope is done" if is_whole else "every folder was surveyed", len(chunks))
        before, alike = None, 0
        share = max((OVERFLOW_AT - self._budget.characters) // (len(paths) + 1), _SMALLEST_SHARE)
        for number, chunk in enumerate(chunks, 1):
            sample, by_name = self._look(number)
            found, unread = self._open(chunk, share) if is_whole else self._open(sample, HEAD)
            found |= by_name
            alike, before = alike + 1 if before is not None and _are_alike(found, before) else 0, found
            done.chunks_read = number
            if number % CHUNKS_PER_MERGE == 0:
                self._findings.merge()
                done.merges += 1
            rest = unread + paths[number * len(chunks[0]) :]
            if rest and not unread and not is_whole and alike == _ALIKE_IN_A_ROW:
                done.stop_reason = "three chunks in a row found 80% the same patterns as the one before"
                break
            if rest and (unread or number == MOST_CHUNKS or self._budget.characters >= OVERFLOW_AT):
                self._stop_early(done, rest, is_whole)
                break
        return done

    def _look(self, number: int) -> tuple[list[str], set[str]]:
        """A chunk's sample, and the patterns that the names of its files show."""
        if number not in self._looks:
            chunk = self._chunks[number - 1]
            self._looks[number] = self._sample(chunk), self._findings.named_among(chunk)
        return self._looks[number]

    def _sample(self, chunk: list[str]) -> list[str]:
        by_path, depth_limit, chunks = self._reader.index.by_path, self._depth_limit, len(self._chunks)
        shallow = [path for path in chunk if self._order.depth_of(path.rpartition("/")[0]) <= depth_limit]
        substantial = [path for path in shallow if by_path[path].length >= _SUBSTANTIAL_WORDS]
        return across_folders(substantial, _SAMPLE) if chunks > 1 else across_folders(shallow, _SAMPLE_OF_SMALL)

    def _open(self, paths: list[str], length: int) -> tuple[set[str], list[str]]:
        """The patterns in these files, and those of them that a budget left unread."""
        found: set[str] = set()
        for place, path in enumerate(paths):
            if path in self._reader.trusted:
                continue
            if self._budget.characters >= OVERFLOW_AT or not self._budget.take_file(path):
                return found, paths[place:]
            text = self._reader.skim(path)[: min(length, CHARACTER_LIMIT - self._budget.characters)]
            self._budget.characters += len(text)
            found |= self._findings.see(path, text)
        return found, []

    def _stop_early(self, done: Pass, rest: list[str], is_whole: bool) -> None:
        done.unreached = rest
        if self._budget.out_of_files:
            done.stop_reason = self._budget.cut_short
            return
        is_full = self._budget.characters >= OVERFLOW_AT
        cause = f"{OVERFLOW_AT:,} characters were read" if is_full else "ten chunks were read"
        done.stop_reason = f"{cause}, and the overflow pass took the remaining folders"
        done.overflow = self._overflow(rest)
        if is_whole:
            self._budget.refuse("characters")

    def _overflow(self, rest: list[str]) -> list[str]:
        lines, left = [], OVERFLOW_CHARACTERS
        by_path = self._reader.index.by_path
        for folder, paths in list(top_folders(rest).items())[:OVERFLOW_LINES]:
            largest = max(paths, key=lambda path: by_path[path].length)
            if left > 0 and largest not in self._reader.trusted:
                text = self._reader.skim(largest)[: min(HEAD, left)]
                left -= len(text)
                self._findings.see(largest, text)
            names = [found.name for found in self._reader.index.symbols(largest)]
            defines = f"; `{largest}` defines {listed_as_code(names, 3)}" if names else ""
            lines.append(f"`{folder}`: {counted(len(paths), 'file')}{defines}")
        return lines


def _are_alike(found: set[str], before: set[str]) -> bool:
    return 100 * len(found & before) >= _ALIKE_PERCENT * len(found | before)
