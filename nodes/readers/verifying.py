"""The one way in for a reader's conclusions: each item is checked by code, and kept or refused with a reason."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from nodes.common.evidence.ledger import Ledger
from nodes.common.masking import mask
from nodes.common.wording import one_line
from nodes.readers.citations import CitationChecker, Refused, commit_in, split_place
from nodes.readers.grounding import LONGEST_SENTENCE, invented_in, invented_source, tidied, without_line_numbers
from nodes.repository.repository import Repository
from state.change import ChosenFile
from state.conclusion import Claim, Conclusion, Rejection, Verified
from state.evidence import Evidence, Statement
from state.run import RunState

MOST = {"files": 10, "like": 3, "claims": 6, "questions": 5, "drop": 100}
_MOST_CITES = 4

_Item = TypeVar("_Item")


class Verifier:
    def __init__(self, state: RunState, repository: Repository, ledger: Ledger) -> None:
        self._state, self._repository = state, repository
        self._checker = CitationChecker(repository, state.brief.evidence if state.brief else {}, ledger)
        self._rejected: list[Rejection] = []

    def verify(self, conclusion: Conclusion) -> Verified:
        verified = self._state.verified.model_copy(deep=True)
        reading = verified.reading
        self._drop(conclusion.drop or [], verified)
        if conclusion.files is not None:
            reading.files = list({file.path: file for file in self._files(conclusion.files)}.values())
            reading.drop = [path for path in reading.drop if all(path != file.path for file in reading.files)]
        reading.files = [file for file in reading.files if file.path not in reading.drop]
        if conclusion.like is not None:
            reading.like = [one_line(mask(name), 300) for _, name in self._within_limit("like", conclusion.like)]
        for kind in ("claims", "questions"):
            if (claims := getattr(conclusion, kind)) is not None:
                numbered = self._within_limit(kind, claims)
                found = (self._sentence(item, claim, is_question=kind == "questions") for item, claim in numbered)
                setattr(verified, kind, list(filter(None, found)))
        if conclusion.already_exists:
            verified.already_exists = self._sentence("already_exists", conclusion.already_exists, is_question=False)
        verified.rejected = self._rejected
        return verified

    def _drop(self, names: list[str], verified: Verified) -> None:
        blockers = {key for each in blockers_of(self._state) for key in each.evidence}
        for item, name in self._within_limit("drop", names):
            with self._checking(item, name):
                evidence = self._checker.shown(name.strip())
                if evidence and evidence.key in blockers:
                    raise Refused("it is the evidence of a blocker, which cannot be dropped; raise a question instead")
                if evidence:
                    verified.dropped_evidence.append(evidence.key)
                    verified.reading.drop += self._rows_resting_on(evidence)
                else:
                    verified.reading.drop.append(
                        commit_in(name) or one_line(mask(self._checker.normal(split_place(name)[0])), 500)
                    )

    def _rows_resting_on(self, evidence: Evidence) -> list[str]:
        entries = self._state.scout.files if self._state.scout else []
        return (
            [evidence.commit]
            if evidence.commit
            else [each.path for each in entries if each.evidence[:1] == [evidence.key]]
        )

    def _files(self, files: list[ChosenFile]) -> Iterator[ChosenFile]:
        """A file stays even if its line or its reason is refused."""
        for item, file in self._within_limit("files", files):
            written, stated = split_place(file.path)
            chosen = None
            with self._checking(item, file.path):
                chosen = ChosenFile(path=self._checker.path(written))
            if chosen and (line := stated if file.line is None else file.line) is not None:
                with self._checking(f"{item}.line", line):
                    self._checker.check_line(chosen.path, line)
                    chosen.line = line
            if chosen and file.why.strip():
                with self._checking(f"{item}.why", file.why):
                    chosen.why = self._text(file.why, [self._repository.text(chosen.path)], may_propose=True)
            yield from filter(None, [chosen])

    def _sentence(self, item: str, claim: Claim, *, is_question: bool) -> Statement | None:
        with self._checking(item, claim.text):
            if not claim.cites and not is_question:
                raise Refused('it cites nothing; add "cites" with the path:line that shows it')
            cited = list(map(self._cited, claim.cites[:_MOST_CITES]))
            sources = [self._repository.text(each.path or "") if each.kind == "file" else each.quote for each in cited]
            text = self._text(claim.text, [*sources, *(each.place for each in cited)], may_propose=is_question)
            return Statement(text=text, evidence=list(dict.fromkeys(each.key for each in cited)), by_reader=True)
        return None

    def _cited(self, cite: str) -> Evidence:
        try:
            return self._checker.read(cite)
        except Refused as refusal:
            raise Refused(f"its citation {one_line(cite, 120)} was refused: {refusal}") from refusal

    def _text(self, written: str, sources: list[str], *, may_propose: bool) -> str:
        """What proposes something may name new code, but no file, address or quotation that is not there."""
        text = tidied(mask(written[: 4 * LONGEST_SENTENCE].encode(errors="replace").decode(), "request"))
        if not 0 < len(text) <= LONGEST_SENTENCE:
            raise Refused(f"write one sentence of at most {LONGEST_SENTENCE} characters")
        report = self._state.scout
        new = [file.path for file in report.new_files] if report else []
        known = "\n".join([*sources, self._state.parsed.text, *new, *self._repository.paths])
        if invented := (invented_source if may_propose else invented_in)(without_line_numbers(text), known):
            raise Refused(
                f"{invented} is in none of the files that it cites; cite the file that has it, or leave it out"
            )
        return text

    def _within_limit(self, kind: str, items: Sequence[_Item]) -> list[tuple[str, _Item]]:
        if extra := len(items[MOST[kind] :]):
            reason = f"at most {MOST[kind]} are taken; put the most important first"
            self._rejected.append(Rejection(item=f"{kind}[{MOST[kind]}:]", value=f"{extra} more", reason=reason))
        return [(f"{kind}[{number}]", each) for number, each in enumerate(items[: MOST[kind]])]

    @contextmanager
    def _checking(self, item: str, value: object) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            self._rejected.append(rejection(item, value, str(refusal)))


def rejection(item: str, value: object, reason: str) -> Rejection:
    shown, why = (mask(text[:2000].encode(errors="replace").decode(), "request") for text in (str(value), reason))
    return Rejection(item=item, value=one_line(shown, 120), reason=one_line(why, 400))


def blockers_of(state: RunState) -> list[Statement]:
    rules = state.scout.rules if state.scout else []
    findings = [finding for result in state.research for finding in result.findings if finding.blocker]
    return [*(rule for rule in rules if rule.blocker), *findings]
