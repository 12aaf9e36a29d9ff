"""What the ranked pass over the index finds."""

from typing import Self

from pydantic import BaseModel, Field, model_validator

from state.change import Candidate, NewFile, Sibling, Subject, Tie
from state.evidence import Statement
from state.findings import FileReason, ObservationFinding, StoredReason
from state.occurrences import Occurrence

NO_TEXT = "has no text to show"
LIKELY_SCORE = 0.5
"""From this score on, about three listed files in four really change."""


class Observation(Statement):
    """Something that the scout saw in the code or its history."""

    finding: ObservationFinding | None = Field(None, description="The facts that `text` states.")


class FileEntry(BaseModel):
    path: str
    line: int = Field(1, description="The line that matters most.")
    code: str = Field("", description="The text of that line.")
    role: str
    why: str = Field(
        "", description="An exact fact for which it is listed, or a reader's sentence. Otherwise its `code`."
    )
    reasons: list[FileReason] = Field([], description="The facts that `why` states.")
    score: float = Field(0, description="From 0 to 1: roughly the chance that it changes.")
    sure: bool = Field(False, description="It will almost certainly change.")
    chosen: bool = Field(False, description="A reader chose it, and `why` is the reader's sentence.")
    symbols: list[str] = Field([], description="Its definitions that match the request, best first.")
    tests: list[str] = []
    callers: list[str] = Field([], description="Each as path:line.")
    generated_by: str | None = Field(None, description="For a generated file, what regenerates it.")
    evidence: list[str] = []

    @model_validator(mode="after")
    def _upgrade_stored_entry(self) -> Self:
        """Give `reasons` to an entry that was stored before they existed, when `why` alone held the reason."""
        if "reasons" not in self.model_fields_set and self.why not in ("", f"`{self.code}`", NO_TEXT):
            self.reasons = [StoredReason(text=self.why)]
        return self

    @property
    def has_reason(self) -> bool:
        """Whether an exact fact or a reader lists it, and not the ranking alone."""
        return bool(self.reasons)

    @property
    def is_likely(self) -> bool:
        return self.sure or self.score >= LIKELY_SCORE


class Match(BaseModel):
    path: str
    lines: list[int] = []


class Precedent(BaseModel):
    commit: str
    subject: str
    date: str = ""
    files: list[str] = Field([], description="Under their present names.")
    score: float = Field(1, description="From 0 to 1: how much it resembles the change.")
    is_checklist: bool = Field(True, description="It can serve as a checklist for this change, so the page shows it.")
    evidence: list[str] = []


class Absence(BaseModel):
    terms: list[str]
    files_searched: int


class FileFindings(BaseModel):
    """What the ranked pass over the index gives."""

    files: list[FileEntry] = Field([], description="Ten at most, likeliest to change first.")
    candidates: list[Candidate] = Field([], description="Forty at most, beginning with `files`.")
    located: bool = Field(True, description="The request was tied to this repository's code.")
    unmatched: list[str] = Field([], description="The request's phrases that could be tied to nothing.")
    missing_paths: list[str] = Field([], description="Those of them that name a file.")
    occurrences: list[Occurrence] = Field([], description="Where the request's names and the terms are in the code.")
    subjects: list[Subject] = []
    siblings: list[Sibling] = Field([], description="Three at most, the best to copy first.")
    new_files: list[NewFile] = Field([], description="Five at most.")
    ties: list[Tie] = Field([], description="What else reads, writes, calls or extends the subjects.")
    confident: bool = Field(False, description="The best files stand clearly above the rest.")
    likely_files: int = Field(0, description="How many files the change probably touches.")
    matches: list[Match] = []
    matches_command: str | None = Field(None, description="A command that finds all the matches.")
    precedents: list[Precedent] = []
    precedents_agree: bool = Field(False, description="Two or more share most of their files.")
    shared_files: list[str] = Field([], description="The files that the precedents share.")
    pattern_changed: Observation | None = Field(None, description="A later commit that moved the checklist's files.")
    absences: list[Absence] = []
    already_exists: Statement | None = Field(None, description="An agent's or a model's claim that it is there.")
    observations: list[Observation] = Field([], description="What exists, in sentences, most useful first.")
    trace_libraries: list[str] = Field([], description="Installed packages that a stack trace runs through.")
