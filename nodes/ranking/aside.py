"""The ranked pass on another core, while the scout opens the index and does what does not depend on the ranking."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from nodes.common.evidence.ledger import Ledger
from nodes.common.forking import Forked
from nodes.ranking.confirming import in_postponed_files, without_terms
from nodes.repository.index.index import Index, follow_index
from nodes.repository.repository import Repository
from state.evidence import Evidence
from state.ranked import Absence, FileFindings
from state.request import Request


class Asked(NamedTuple):
    request: Request
    extra_terms: list[str]
    shortlist: list[str]
    semantic: bool


class _Answer(BaseModel):
    findings: FileFindings
    evidence: dict[str, Evidence]


class ComingFindings:
    """Make it before the index is opened, and before any thread is started."""

    def __init__(self, asked: Asked | None, repository: Repository, folder: Path, deadline: float) -> None:
        self._asked, self._repository, self._folder, self._deadline = asked, repository, folder, deadline
        _ = repository.head  # Only one of the two processes may read git's answers.
        self._forked = Forked(self._answer) if asked and not asked.semantic else None

    def begin(self, index: Index) -> None:
        if self._forked:
            self._forked.send(index.handed_over)

    def leaders(self) -> list[str]:
        """A forecast of the files, to read ahead by. Ask once, before `result`. It is empty with no other core."""
        return list(json.loads(self._next_answer() or "[]"))

    def result(self, index: Index, ledger: Ledger) -> FileFindings:
        """Its absences hold only for what is indexed, until they are `confirmed`."""
        if not (text := self._next_answer()):
            return self._find(index, ledger, lambda _: None)
        answer = _Answer.model_validate_json(text)
        ledger.evidence |= answer.evidence
        return answer.findings

    def confirmed(self, absences: list[Absence], index: Index, ledger: Ledger) -> list[Absence]:
        if not absences or not index.had_postponed:
            return absences
        text = self._next_answer()
        held = json.loads(text) if text else in_postponed_files(absences, index)
        index.count_reading()
        if held is None:
            ledger.leave_out("whether the request's terms occur nowhere (the time ran out)")
        return [] if held is None else without_terms(absences, held)

    def _answer(self, wait: Callable[[], bytes], tell: Callable[[str], None]) -> None:
        from nodes.ranking.findings import load_data

        load_data()
        index = follow_index(self._repository, self._folder, self._deadline, wait)
        with index.held():
            findings = self._find(index, ledger := Ledger(), lambda paths: tell(json.dumps(paths)))
        tell(_Answer(findings=findings, evidence=ledger.evidence).model_dump_json())
        tell(json.dumps(in_postponed_files(findings.absences, index)))

    def _find(self, index: Index, ledger: Ledger, on_ranked: Callable[[list[str]], object]) -> FileFindings:
        if not self._asked:
            return FileFindings()
        from nodes.ranking.findings import find_files

        request, terms, shortlist, semantic = self._asked
        return find_files(
            request,
            self._repository,
            index,
            ledger,
            extra_terms=terms,
            shortlist=shortlist,
            semantic=semantic,
            on_ranked=on_ranked,
        )

    def _next_answer(self) -> str | None:
        return self._forked.next_answer() if self._forked else None
