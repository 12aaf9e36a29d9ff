"""Reading the places that a reader cites, with the same care as any path from a stranger."""

import posixpath
import re
from collections.abc import Mapping
from difflib import get_close_matches

from configs.reading import FileProblem
from nodes.common.evidence.ledger import Ledger
from nodes.repository.files import is_secret_file
from nodes.repository.git import GitError
from nodes.repository.repository import Repository
from state.evidence import Evidence

_PLACE = re.compile(r"(?P<path>.+?)(?::|#L)(?P<first>\d{1,9})(?:(?:[-–]L?(?P<last>\d{1,9}))|:\d+)?")
_EVIDENCE_ID = re.compile(r"\[?(E\d{1,5})\]?", re.I)
_COMMIT = re.compile(r"(?:commit )?([0-9a-f]{7,64})", re.I)


class Refused(Exception):
    """Its message says how to mend the input."""


class CitationChecker:
    """Checks that a path, line, commit or evidence id that a model cites exists, and raises `Refused` if not."""

    def __init__(self, repository: Repository, shown: Mapping[str, Evidence], ledger: Ledger) -> None:
        """`shown` is the evidence of the brief that the reader saw, by id."""
        self._repository, self._shown, self._ledger = repository, shown, ledger

    def read(self, cite: str) -> Evidence:
        cite = cite.strip().strip("`")
        if item := self.shown(cite):
            self._ledger.add(item)
            return item
        if _EVIDENCE_ID.fullmatch(cite):
            raise Refused("the latest brief has no such id; cite path:line, or an id from its page")
        if place := _PLACE.fullmatch(cite):
            return self._lines(self.path(place["path"]), int(place["first"]), int(place["last"] or place["first"]))
        if commit := commit_in(cite):
            return self._commit(commit)
        raise Refused(f"give its lines too, as in {self.path(cite)}:10-14")

    def shown(self, cite: str) -> Evidence | None:
        named = _EVIDENCE_ID.fullmatch(cite)
        return self._shown.get(named[1].upper()) if named else None

    def path(self, written: str) -> str:
        """Only a file that the scout itself may read."""
        path = self.normal(written)
        if path.startswith(("/", "../")):
            raise Refused("it is outside the repository; give a path from the repository's root")
        if is_secret_file(path):
            raise Refused("that file may hold secrets, so it is never opened; cite the code that reads it")
        if path not in self._repository:
            namesakes = [
                other for other in self._repository.paths if f"/{other}".endswith(f"/{posixpath.basename(path)}")
            ]
            close = get_close_matches(
                path, namesakes[:200] or self._repository.paths[:20_000], 1, 0 if namesakes else 0.85
            )
            advice = (
                f"did you mean {close[0]}?" if close else "name only files that exist, and say in a claim what is new"
            )
            raise Refused(f"it is not among the files that were scouted; {advice}")
        try:
            self._repository.load(path)
        except FileProblem as problem:
            raise Refused(f"{problem}; leave it out") from problem
        return path

    def normal(self, written: str) -> str:
        path = written.strip().strip("`").replace("\\", "/").removeprefix(f"{self._repository.root}/")
        return posixpath.normpath(path)

    def check_line(self, path: str, line: int) -> None:
        count = len(self._repository.text(path).removesuffix("\n").split("\n"))
        if not 1 <= line <= count:
            raise Refused(f"{path} has lines 1 to {count}; give one of those")

    def _lines(self, path: str, first: int, last: int) -> Evidence:
        for line in (first, last):
            self.check_line(path, line)
        if not (keys := self._ledger.cite(path, self._repository.text(path), *sorted((first, last)))):
            raise Refused("those lines are blank; cite the lines that show the claim")
        return self._ledger.evidence[keys[0]]

    def _commit(self, start: str) -> Evidence:
        git = self._repository.git
        try:
            if not git:
                raise GitError
            git.run("merge-base", "--is-ancestor", start, "HEAD")
            sha, _, message = git.text("log", "-1", "--format=%H %B", start, "--").partition(" ")
        except GitError as error:
            raise Refused("no such commit is in this branch's history; check the id") from error
        if not (keys := self._ledger.cite_commit(sha, message.strip().partition("\n")[0])):
            raise Refused("that commit has no message to quote; cite a line instead")
        return self._ledger.evidence[keys[0]]


def commit_in(text: str) -> str | None:
    found = _COMMIT.fullmatch(text.strip())
    return found[1].lower() if found else None


def split_place(text: str) -> tuple[str, int | None]:
    """A path, and its line if it has one."""
    place = _PLACE.fullmatch(text.strip())
    return (place["path"], int(place["first"])) if place else (text, None)
